//! ELF files for the STM8, with their symbols and their DWARF.

mod other_compiler;
mod scopes;
mod tree;
mod types;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use blessim_core::image::{Image, read_file};
use gimli::{EndianSlice, RunTimeEndian};
use object::elf::{EM_FX66, EM_STM8, ET_EXEC, PT_LOAD, SHF_ALLOC};
use object::read::elf::{ElfFile32, FileHeader, ProgramHeader, SectionHeader};
use object::{BigEndian, Object, ObjectSection, ObjectSymbol};

use self::scopes::{Described, is_by_sdcc};
use self::tree::{Dwarf, Unit};
use crate::declarations::{self, Preprocessor};
use crate::format::{Code, Contents, Format, Loaded, Module, Reader};
use crate::lines::{Language, Line};
use crate::sdcc;
use crate::symbols::{Scope, Segment, Symbol};
use crate::toolchain::Toolchain;
use crate::types::Storage;

pub(crate) const FORMAT: Format = Format { code, open };

/// Below this address the STM8 has RAM. SDCC's files have bytes for it, which no programmer would load.
const END_OF_RAM: u32 = 0x4000;
const START_OF_FLASH: u32 = 0x8000;

type File<'a> = ElfFile32<'a, BigEndian>;

fn parse(contents: &[u8]) -> Result<File<'_>, String> {
    let file =
        File::parse(contents).map_err(|error| format!("this ELF file is damaged, or not for the STM8: {error}"))?;
    // Cosmic's tools give the number of another CPU.
    match (file.elf_header().e_machine(BigEndian), file.elf_header().e_type(BigEndian)) {
        (EM_STM8 | EM_FX66, ET_EXEC) => Ok(file),
        (EM_STM8 | EM_FX66, _) => Err("this ELF file is not linked".into()),
        _ => Err("this ELF file is not for the STM8".into()),
    }
}

fn code(contents: &[u8]) -> Option<Result<Code, String>> {
    let read = || {
        let file = parse(contents)?;
        let loaded = file.elf_program_headers().iter().filter(|segment| segment.p_type(BigEndian) == PT_LOAD);
        let run = |segment: &object::elf::ProgramHeader32<BigEndian>| {
            let bytes = segment.data(BigEndian, contents).map_err(|_| "this ELF file is cut short".to_owned())?;
            Ok((segment.p_paddr(BigEndian), bytes.to_vec()))
        };
        let code =
            loaded.filter(|it| it.p_paddr(BigEndian) >= END_OF_RAM).map(run).collect::<Result<Code, String>>()?;
        if code.iter().all(|(_, bytes)| bytes.is_empty()) { Err("this ELF file has no code".into()) } else { Ok(code) }
    };
    contents.starts_with(&object::elf::ELFMAG).then(read)
}

/// Takes the image if it is an ELF file, or else the one beside it from which it was made.
fn open(loaded: &Loaded) -> Option<Box<dyn Reader>> {
    let image = loaded.image.as_deref().filter(|_| loaded.model.architecture.name() == "stm8")?;
    let is_source = |contents: &Vec<u8>| code(contents).is_some_and(|code| code.is_ok_and(|code| holds(image, &code)));
    let beside = || Some(loaded.path.with_extension("elf")).filter(|_| !loaded.path.with_extension("cdb").exists());
    let contents =
        [Some(loaded.path.clone()), beside()].into_iter().filter_map(|path| read_file(&path?).ok()).find(is_source)?;
    let file = parse(&contents).ok()?;
    let has_dwarf = file.section_by_name(".debug_info").is_some();
    let is_sdcc = match with_units(&file, |units| Ok(units.iter().any(is_by_sdcc))) {
        Ok(is_sdcc) if has_dwarf => is_sdcc,
        _ => file.section_by_name("GSINIT").is_some(),
    };
    // The linker's own files tell more than the symbols alone.
    if is_sdcc && !has_dwarf && loaded.path.with_extension("map").exists() {
        return None;
    }
    let toolchain =
        if is_sdcc { sdcc::port(loaded.model).toolchain_of(Some(image)) } else { &other_compiler::OtherCompiler };
    let (path, loaded) = (loaded.path.clone(), loaded.clone());
    let linker_files = LazyLock::new(Box::new(move || (sdcc::FORMAT.open)(&loaded).filter(|_| is_sdcc)) as _);
    Some(Box::new(Elf { path, contents, toolchain, has_dwarf, linker_files, places: OnceLock::new() }))
}

/// Whether an image has all of some code.
fn holds(image: &Image, code: &Code) -> bool {
    let bytes: HashMap<_, _> = image.runs().flat_map(|(start, bytes)| (start..).zip(bytes)).collect();
    code.iter().flat_map(|(start, own)| (u64::from(*start)..).zip(own)).all(|(at, own)| bytes.get(&at) == Some(&own))
}

fn with_units<T>(file: &File, body: impl FnOnce(&[Unit]) -> gimli::Result<T>) -> gimli::Result<T> {
    let section = |id: gimli::SectionId| {
        let bytes = file.section_by_name(id.name()).and_then(|section| section.data().ok());
        Ok::<_, gimli::Error>(EndianSlice::new(bytes.unwrap_or_default(), RunTimeEndian::Big))
    };
    body(&Unit::all(&Dwarf::load(section)?)?)
}

type LinkerFiles = Option<Box<dyn Reader>>;

struct Elf {
    path: PathBuf,
    contents: Vec<u8>,
    toolchain: &'static dyn Toolchain,
    has_dwarf: bool,
    /// What SDCC has left beside it, which leads to the sources' declarations and macros.
    linker_files: LazyLock<LinkerFiles, Box<dyn FnOnce() -> LinkerFiles + Send>>,
    /// The lines, and the paths of the sources.
    places: OnceLock<Described>,
}

impl Elf {
    fn file(&self) -> File<'_> {
        parse(&self.contents).expect("it has been parsed before")
    }

    /// Damaged DWARF is not used at all.
    fn describe(&self) -> Described {
        let read = |units: &[Unit]| {
            let mut described = Described::default();
            units.iter().try_for_each(|unit| described.add(unit, self.toolchain)).map(|()| described)
        };
        with_units(&self.file(), read).unwrap_or_else(|error| {
            let problems = vec![format!("the DWARF of the ELF file is damaged: {error}")];
            Described { contents: Contents { problems, ..Contents::default() }, ..Described::default() }
        })
    }

    fn places(&self) -> &Described {
        self.places.get_or_init(|| Described { contents: Contents::default(), ..self.describe() })
    }

    /// The sources that lie where the DWARF says, for what SDCC leaves out of that: enumerators, macros and the signs
    /// of bit-fields. The build's flags are not known.
    fn preprocess_sources(&self) -> String {
        let mut preprocessor = Preprocessor::new(self.toolchain, &|_| None);
        preprocessor.defines = vec!["__SDCC".into(), "__SDCC_stm8".into()];
        let own = self.places().paths.iter().filter(|(_, path)| path.extension().is_some_and(|end| end == "c"));
        let section = |(module, path): &(String, PathBuf)| {
            let source = self.path.ancestors().skip(1).take(3).map(|it| it.join(path)).find(|it| it.is_file())?;
            Some(declarations::section(module, &preprocessor.run(&source).text))
        };
        BTreeSet::from_iter(own).into_iter().filter_map(section).collect()
    }

    /// The linker's labels, without those for the bounds of areas and for debugging.
    fn labels(&self) -> Vec<Symbol> {
        let (file, mut seen) = (self.file(), HashSet::new());
        let names: HashSet<_> = file.symbols().filter_map(|symbol| symbol.name().ok()).collect();
        let is_bound = |name: &str| {
            let area = name.strip_prefix("s_").or(name.strip_prefix("l_"));
            area.is_some_and(|area| ["s_", "l_"].iter().all(|prefix| names.contains(&*format!("{prefix}{area}"))))
        };
        let label = |symbol: object::read::elf::ElfSymbol32<BigEndian>| {
            let (name, address) = (symbol.name().ok()?, symbol.address() as u32);
            let is_plain = !name.is_empty() && !name.contains(['$', '.']) && !is_bound(name) && !symbol.is_undefined();
            let storage = if address >= START_OF_FLASH { Storage::Code } else { Storage::Data };
            (is_plain && seen.insert((name.to_owned(), address))).then(|| Symbol {
                name: name.strip_prefix('_').unwrap_or(name).into(),
                module: String::new(),
                scope: if symbol.is_global() { Scope::Global } else { Scope::Module },
                storage,
                address,
                cell: self.toolchain.cell(storage, address),
                ty: None,
                is_static: None,
            })
        };
        file.symbols().filter_map(label).collect()
    }
}

impl Reader for Elf {
    fn toolchain(&self) -> &'static dyn Toolchain {
        self.toolchain
    }

    fn has_debug_info(&self) -> bool {
        self.has_dwarf
    }

    fn segments(&self) -> Vec<Segment> {
        let file = self.file();
        let filled = file
            .sections()
            .filter(|it| it.size() > 0 && it.elf_section_header().sh_flags(BigEndian).contains(SHF_ALLOC));
        let segment = |section: object::read::elf::ElfSection32<BigEndian>| {
            let (name, start) = (section.name().unwrap_or_default(), section.address() as u32);
            Segment {
                name: name.into(),
                storage: if start >= START_OF_FLASH { Storage::Code } else { Storage::Data },
                addresses: start..start.saturating_add(section.size() as u32),
                overlaid: false,
                scratch: false,
                has_constants: matches!(name, "CONST" | "INITIALIZER" | ".const" | ".rodata"),
                is_stack: name == "SSEG",
            }
        };
        filled.map(segment).collect()
    }

    fn contents(&self) -> Contents {
        let mut contents = self.describe().contents;
        let described: HashSet<_> = contents.symbols.iter().map(|it| (it.name.clone(), it.address)).collect();
        contents
            .symbols
            .extend(self.labels().into_iter().filter(|it| !described.contains(&(it.name.clone(), it.address))));
        // A function with no end of its own ends where the next thing starts.
        let ends = self.segments().into_iter().map(|segment| segment.addresses.end);
        let bounds: Vec<_> = contents.symbols.iter().map(|symbol| symbol.address).chain(ends).collect();
        for addresses in contents.functions.iter_mut().map(|it| &mut it.addresses).filter(|it| it.end == it.start) {
            addresses.end =
                bounds.iter().copied().filter(|&bound| bound > addresses.start).min().unwrap_or(addresses.end);
        }
        contents
    }

    fn lines(&self, language: Language) -> Vec<Line> {
        match language {
            Language::C => self.places().lines.clone(),
            Language::Assembler => self.linker_files.as_ref().map(|files| files.lines(language)).unwrap_or_default(),
        }
    }

    fn source_paths(&self) -> Vec<(String, PathBuf)> {
        let found = self.linker_files.iter().flat_map(|files| files.source_paths());
        found.chain(self.places().paths.iter().cloned()).collect()
    }

    fn preprocessed(&self) -> String {
        let of_build = self.linker_files.as_ref().map(|files| files.preprocessed());
        of_build.map_or_else(String::new, |text| if text.is_empty() { self.preprocess_sources() } else { text })
    }

    fn modules(&self) -> Result<Vec<Module>, String> {
        self.linker_files.as_ref().map_or(Ok(Vec::new()), |files| files.modules())
    }
}
