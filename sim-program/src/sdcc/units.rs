//! The source that each module of somebody's own build was compiled from, and what the preprocessor makes of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use blessim_core::image::read_text;
use blessim_host::real_path;

use super::beside::{Linked, folder_of, portable};
use super::flags::{Flags, written_in_build_files};
use super::linker::{Map, c_name};
use super::listing::{Listing, Quote};
use super::listings::Parsed;
use super::port;
use crate::declarations::{self, Header, Preprocessor, Translation};
use crate::format::{Loaded, Module};
use crate::project::{self, Compilation, Tree, root_around};
use crate::sources::is_same_name;
use crate::types::Storage;

const ASSEMBLER: [&str; 4] = ["asm", "s", "a51", "S"];

/// The modules whose sources are found.
#[derive(Default)]
pub(super) struct Units {
    found: Vec<Unit>,
    /// Why the project's `compile_commands.json` cannot be read. The flags in it are then unknown.
    error: Option<String>,
}

struct Unit {
    name: String,
    /// What the preprocessor makes of it. Empty for assembler.
    text: String,
    module: Module,
}

/// What all the modules of an image share.
struct Finder<'a> {
    loaded: &'a Loaded,
    map: &'a Map<'a>,
    map_path: PathBuf,
    tree: Tree,
    recorded: Vec<Compilation>,
    has_records: bool,
}

impl Units {
    pub fn find(
        loaded: &Loaded,
        map_path: &Path,
        map: &Map,
        modules: &[Linked],
        listings: &[Option<Parsed>],
        has_records: bool,
    ) -> Self {
        if modules.is_empty() {
            return Self::default();
        }
        let folder = folder_of(map_path);
        let root = root_around(&folder);
        let (recorded, error) = match project::recorded_compilations(&folder) {
            Ok(recorded) => (recorded, None),
            Err(error) => (Vec::new(), Some(error)),
        };
        let map_path = folder.join(map_path.file_name().unwrap_or_default());
        let finder = Finder { loaded, map, map_path, tree: Tree::new(root), recorded, has_records };
        let found = modules.iter().zip(listings).filter_map(|(module, listing)| finder.unit(module, listing.as_ref()));
        Self { found: found.collect(), error }
    }

    pub fn has_sources(&self) -> bool {
        self.found.iter().any(|unit| !unit.text.is_empty())
    }

    pub fn source_paths(&self) -> Vec<(String, PathBuf)> {
        self.found
            .iter()
            .flat_map(|unit| unit.module.files.iter().map(|file| (unit.name.clone(), file.clone())))
            .collect()
    }

    pub fn sections(&self) -> String {
        self.found
            .iter()
            .filter(|unit| !unit.text.is_empty())
            .map(|unit| declarations::section(&unit.name, &unit.text))
            .collect()
    }

    pub fn modules(&self) -> Result<Vec<Module>, String> {
        self.error.clone().map_or_else(|| Ok(self.found.iter().map(|unit| unit.module.clone()).collect()), Err)
    }
}

/// The first of some quotes that a file does not bear out.
fn first_edited(path: &Path, quotes: &[&Quote]) -> Option<u32> {
    let text = read_text(path).ok()?;
    let lines: Vec<_> = text.lines().collect();
    // Only ASCII is the same in every encoding. The compiler cuts a long line short.
    let plain = |text: &str| Vec::from_iter(text.bytes().filter(u8::is_ascii_graphic));
    let is_there = |quote: &&&Quote| {
        let (quoted, own) =
            (plain(quote.text), lines.get((quote.line as usize).wrapping_sub(1)).map(|line| plain(line)));
        own.is_some_and(|own| own == quoted || quote.text.len() > 200 && own.starts_with(&quoted))
            || quote.text.starts_with("ERROR: no line number")
    };
    quotes.iter().filter(|quote| !is_there(quote)).map(|quote| quote.line).min()
}

impl Finder<'_> {
    fn compilations(&self) -> impl Iterator<Item = &Compilation> {
        self.loaded.compilations.iter().chain(&self.recorded)
    }

    fn unit(&self, linked: &Linked, known: Option<&Parsed>) -> Option<Unit> {
        // The `.rst` is written by the link, and so is the image's even if the module was compiled again.
        let texts = ["rst", "lst", "asm"].into_iter().filter_map(|kind| read_text(&linked.file(kind)?).ok());
        let text =
            known.is_none().then(|| texts.into_iter().find(|text| !text.is_empty())).flatten().unwrap_or_default();
        let parsed = Listing::parse(&text);
        let listing = known.map_or(&parsed, Parsed::borrow_dependent);
        let stem = linked.name.trim_end_matches(".c");
        let name = if listing.module.is_empty() { stem } else { listing.module };
        let compiled = ["lst", "rel"].into_iter().find_map(|kind| linked.file(kind));
        let near = compiled.as_ref().unwrap_or(&self.map_path);
        let linker_files = ["map", "cdb"].map(|kind| self.map_path.with_extension(kind));
        let products = compiled.iter().cloned().chain(linker_files.into_iter().find(|path| path.is_file())).collect();
        let mut module = Module { products, ..Module::default() };
        if !listing.is_compiled() && (known.is_some() || !text.is_empty()) {
            let named = |kind| {
                self.tree.nearest(
                    Path::new(&format!("{}.{kind}", stem.trim_end_matches(".asm").trim_end_matches(".s"))),
                    near,
                )
            };
            module.files.extend(ASSEMBLER.into_iter().find_map(named));
            return Some(Unit { name: name.into(), text: String::new(), module });
        }

        let command = self.command(linked, name);
        module.compilation = command.cloned();
        let mut quotes = BTreeMap::<_, Vec<_>>::new();
        listing.quotes.iter().for_each(|quote| quotes.entry(quote.file).or_default().push(quote));
        let quoted: Vec<_> = quotes
            .into_iter()
            .filter_map(|(file, quotes)| Some((self.locate(file, &quotes, command, near)?, quotes)))
            .collect();
        let is_own = |path: &&PathBuf| {
            path.extension().is_some_and(|it| it.eq_ignore_ascii_case("c"))
                && path.file_stem().is_some_and(|own| is_same_name(&own.to_string_lossy(), name))
        };
        let source = quoted.iter().map(|(path, _)| path).find(is_own).cloned();
        let source = source.or_else(|| command?.source()).or_else(|| self.guess(name, stem, near))?;

        let guessed = command.is_none().then(|| written_in_build_files(&source, self.tree.root()));
        let shared = self.compilations().filter(|it| it.file.is_none());
        let commands = command.into_iter().chain(&guessed).chain(shared).collect();
        let port = port(self.loaded.model).name;
        let flags = Flags { commands, listing, map: self.map, port, has_records: self.has_records };
        let system = flags.system_folders();
        let seen = quoted.iter().map(|(path, _)| path.clone()).chain(self.dependencies(linked, &source));
        let folders = flags.folders().into_iter().chain(seen.filter_map(|path| Some(path.parent()?.into())));
        let Translation { text, files: read, .. } =
            self.preprocess(&source, flags.defines(), folders.chain(system.clone()).collect());
        let is_users = |path: &PathBuf| !system.iter().any(|folder| path.starts_with(folder));
        let files = [source].into_iter().chain(read).chain(quoted.iter().map(|(path, _)| path.clone()));
        for file in files.filter_map(|path| real_path(path).ok()).filter(is_users) {
            module.files.extend((!module.files.contains(&file)).then_some(file));
        }
        let mut own = quoted.iter().filter(|(path, _)| is_users(path));
        module.edited = own.find_map(|(path, quotes)| Some((path.clone(), first_edited(path, quotes)?)));
        let text = if command.is_some() { text } else { format!("{}{text}", declarations::GUESSED) };
        Some(Unit { name: name.into(), text, module })
    }

    /// Without the compiler's command, a header is often in none of the folders. It is then looked for in the project.
    fn preprocess(&self, source: &Path, defines: Vec<String>, folders: Vec<PathBuf>) -> Translation {
        let search = |name: &str| self.tree.nearest(&portable(name), source).map(Header::File);
        let mut preprocessor = Preprocessor::new(port(self.loaded.model).toolchain, &search);
        (preprocessor.defines, preprocessor.folders) = (defines, folders);
        preprocessor.folders.dedup();
        preprocessor.run(source)
    }

    /// The command that made a module's object or, failing that, the only source of its name that any command has.
    fn command(&self, linked: &Linked, name: &str) -> Option<&Compilation> {
        let is_named = |it: &&Compilation| {
            it.file
                .as_ref()
                .and_then(|file| file.file_stem())
                .is_some_and(|own| is_same_name(&own.to_string_lossy(), name))
        };
        let object = linked.file("rel").and_then(|path| real_path(path).ok());
        let makes_object = |it: &&Compilation| {
            let mut outputs = it.values("-o").chain(["."]).filter_map(|output| real_path(it.folder.join(output)).ok());
            outputs.next().zip(object.as_ref()).is_some_and(|(output, object)| {
                output == *object || Some(&*output) == object.parent() || output.with_extension("rel") == *object
            })
        };
        let named: Vec<_> = self.compilations().filter(is_named).collect();
        let only = || named.first().filter(|first| named.iter().all(|other| other.source() == first.source())).copied();
        named.iter().copied().find(makes_object).or_else(only)
    }

    /// The file that a listing quotes. The folder in which the compiler ran is not recorded.
    fn locate(&self, file: &str, quotes: &[&Quote], command: Option<&Compilation>, near: &Path) -> Option<PathBuf> {
        let path = portable(file);
        let starts = command.map(|it| &*it.folder).into_iter().chain(near.ancestors().chain(self.map_path.ancestors()));
        // A build folder with no sign of a project around it may lie beside the sources.
        let highest = self.tree.root().parent().unwrap_or(self.tree.root());
        let guesses =
            starts.filter(|start| start.starts_with(highest)).filter_map(|start| real_path(start.join(&path)).ok());
        let guesses: Vec<_> = guesses.filter(|guess| guess.is_file()).collect();
        let is_quoted = |path: &Path| first_edited(path, quotes).is_none();
        if let Some(first) = guesses.first() {
            let is_alone = guesses.iter().all(|other| other == first);
            return Some(guesses.iter().find(|it| is_alone || is_quoted(it)).unwrap_or(first).clone());
        }
        // The project has moved, or was built on another machine. A namesake must have some of the lines.
        let namesakes = self.tree.ending_in(Path::new(path.file_name()?), near);
        let lines_found = |path: &Path| {
            let text = read_text(path).unwrap_or_default();
            quotes.iter().filter(|quote| quote.text.len() > 8 && text.contains(quote.text)).count()
        };
        let likeliest =
            || namesakes.iter().rev().max_by_key(|it| lines_found(it)).filter(|it| lines_found(it) * 3 > quotes.len());
        namesakes.iter().find(|it| is_quoted(it)).or_else(likeliest).map(|&it| it.into())
    }

    /// The source of a module that quotes none: the nearest of its name, if it has all the names in the module's code.
    fn guess(&self, name: &str, stem: &str, near: &Path) -> Option<PathBuf> {
        let source = self.tree.nearest(Path::new(&format!("{stem}.c")), near)?;
        let text = read_text(&source).ok()?;
        let own = self.map.labels.iter().filter(|it| it.module == name && it.storage != Storage::Absolute);
        let mut names =
            own.map(|it| c_name(it.name)).filter(|it| !it.starts_with('_') && !it.contains("_PARM_")).peekable();
        (names.peek().is_some() && names.all(|name| text.contains(name))).then_some(source)
    }

    /// The headers that `-MD` or `-MMD` has listed beside a module's object.
    fn dependencies(&self, linked: &Linked, source: &Path) -> Vec<PathBuf> {
        let text = ["d", "rel.d"].into_iter().find_map(|kind| read_text(&linked.file(kind)?).ok()).unwrap_or_default();
        let headers = text.split_ascii_whitespace().filter(|word| word.ends_with(".h"));
        let find = |header| source.ancestors().map(|start| start.join(portable(header))).find(|path| path.is_file());
        headers.filter_map(find).collect()
    }
}
