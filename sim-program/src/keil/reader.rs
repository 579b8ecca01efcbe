//! The debug information of one image: its link, joined with the sources that are on this machine.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::belonging::Bytes;
use super::c51::C51;
use super::command::Command;
use super::contents::Gatherer;
use super::files::Found;
use super::link::{Link, Mark, Name, SDCCS_LIBRARY, Space};
use super::project::{Project, declared_with};
use super::units::{Definition, Unit, base_name, units};
use super::{library, paged, segments};
use crate::declarations::{Translation, section, tokens};
use crate::foreign_files::read_source_bytes;
use crate::format::{Contents, Loaded, Module, Reader};
use crate::lines::{Language, Line};
use crate::statements::Statements;
use crate::symbols::Segment;
use crate::toolchain::Toolchain;
use crate::types::{Storage, Type};

/// The extensions of files that only SDCC writes, and that say more than its `.omf`.
const SDCCS: [&str; 4] = ["ihx", "cdb", "rst", "noi"];

pub(super) fn open(loaded: &Loaded) -> Option<Box<dyn Reader>> {
    let has_extension = |extension: &str| loaded.path.extension().is_some_and(|own| own == extension);
    if loaded.model.architecture.name() != "mcs51" || SDCCS.into_iter().any(has_extension) {
        return None;
    }
    let Found { mut link, path, problems } = Found::search(loaded)?;
    let is_beside = |extension: &&str| loaded.path.with_extension(extension).is_file();
    let sdccs = if link.is_sdccs() { &SDCCS[1..] } else { &SDCCS };
    if (link.is_sdccs() || path.is_none()) && sdccs.iter().any(is_beside) {
        return None;
    }
    if link.is_sdccs() {
        let own = link.modules.iter_mut().filter(|module| !module.names.is_empty() && module.name != SDCCS_LIBRARY);
        own.for_each(|module| module.source = Some(format!("{}.c", module.name)));
    }
    let path = path.unwrap_or(loaded.path.clone());
    let (project, commands, translations) = Default::default();
    let mut linked = Linked { loaded: loaded.clone(), link, path, problems, project, commands, translations };
    linked.place_paged();
    linked.widen_registers();
    if !linked.link.has_all_segments() {
        linked.link.inferred_segments = segments::inferred(&linked.link);
    }
    Some(Box::new(linked))
}

struct Linked {
    loaded: Loaded,
    link: Link,
    /// The file that the link is from.
    path: PathBuf,
    problems: Vec<String>,
    project: OnceLock<Project>,
    /// Those of the project file, if the link has none.
    commands: OnceLock<Vec<Command>>,
    /// One for each unit in C.
    translations: OnceLock<Vec<Translation>>,
}

impl Linked {
    fn project(&self) -> &Project {
        self.project.get_or_init(|| Project::of(&self.path))
    }

    fn units(&self) -> Vec<Unit<'_>> {
        let of_project = || self.project().commands(&self.path.file_stem().unwrap_or_default().to_string_lossy());
        let has_own = !self.link.commands.is_empty() || self.link.modules.is_empty();
        units(&self.link, if has_own { &self.link.commands } else { self.commands.get_or_init(of_project) })
    }

    /// Each unit in C, with its preprocessed source.
    fn translated(&self) -> impl Iterator<Item = (Unit<'_>, &Translation)> {
        let units: Vec<_> = self.units().into_iter().filter(|unit| unit.module.is_c()).collect();
        let translate = || self.project().translate(&Vec::from_iter(&units), self.toolchain());
        let translations = self.translations.get_or_init(translate);
        units.into_iter().zip(translations)
    }

    /// Without the segments, only the memory model and the sources tell pdata from xdata.
    fn place_paged(&mut self) {
        let is_compact = self.link.commands.iter().any(|command| command.has("COMPACT"));
        let says_pdata = |unit: &Unit| self.text_of(unit).contains("pdata");
        let may_have = !self.link.has_all_segments()
            && self.link.has_low_xdata()
            && (is_compact || self.units().iter().any(says_pdata));
        let mut exceptions = HashMap::new();
        for (unit, translation) in may_have.then(|| self.translated()).into_iter().flatten() {
            let names = declared_with(if is_compact { "xdata" } else { "pdata" }, &translation.text);
            exceptions.insert(unit.module.name.clone(), names);
        }
        let is_exception = |module: &str, name: &str| exceptions.get(module).is_some_and(|it| it.contains(name));
        paged::place(&mut self.link, self.loaded.model, |module, name| is_compact != is_exception(module, name));
    }

    /// Without types, only the sources tell an `sfr16` from an `sfr`.
    fn widen_registers(&mut self) {
        let is_untyped_register =
            |name: &Name| name.space == Space::Memory(Storage::Data) && name.address >= 0x80 && name.ty.is_none();
        let mut in_c = self.link.modules.iter().filter(|module| module.is_c()).flat_map(|module| &module.names);
        if in_c.any(|name| name.is_public && is_untyped_register(name)) && !self.link.is_sdccs() {
            let wide: HashSet<_> = self.translated().flat_map(|(_, own)| declared_with("sfr16", &own.text)).collect();
            let names = self.link.modules.iter_mut().flat_map(|module| &mut module.names);
            for name in names.filter(|name| is_untyped_register(name) && wide.contains(&name.text)) {
                name.ty = Some(Type::unsigned(2));
            }
        }
    }

    /// The text of a unit's source, of which only the ASCII is right.
    fn text_of(&self, unit: &Unit) -> String {
        self.project().source_of(unit).map_or(String::new(), |path| ascii_text(&path))
    }

    /// What [`Line::file`] has for a recorded path: the full one here, if the file is found.
    fn file_name(found: Option<PathBuf>, recorded: &str) -> Arc<str> {
        found.map_or_else(|| base_name(recorded).into(), |path| path.to_string_lossy().into())
    }

    /// BL51 gives a function in an included file the lines of that file, but the name of the module's source.
    fn header_with(&self, unit: &Unit, definition: &Definition, source: &[&str]) -> Option<Arc<str>> {
        let (name, first) = (definition.name(&self.link), definition.procedure.lines.first()?.line as usize);
        let is_head = |line: &&str| tokens(line).any(|token| token == name) && !line.trim_end().ends_with(';');
        if source.is_empty() || source.get(first.saturating_sub(1)).is_some_and(is_head) {
            return None;
        }
        let (_, translation) = self.translated().find(|(other, _)| std::ptr::eq(other.module, unit.module))?;
        let defines = |path: &&PathBuf| {
            let text = ascii_text(path);
            let mut near = text.lines().take(first + 1).skip(first.saturating_sub(16));
            near.any(|line| line.contains(name)) && Statements::parse(&text).defines(name)
        };
        Some(translation.files.iter().find(defines)?.to_string_lossy().into())
    }

    fn lines_of(&self, unit: &Unit, lines: &mut Vec<Line>) {
        let (source, mut files) = (self.project().source_of(unit), HashMap::new());
        let text = LazyCell::new(|| source.as_deref().map_or(String::new(), ascii_text));
        let text_lines = LazyCell::new(|| text.lines().collect::<Vec<_>>());
        let own = Self::file_name(source.clone(), if unit.module.is_c() { &unit.source } else { &unit.name });
        let mut add = |mark: &Mark, usual: &Arc<str>| {
            let is_other = |path: &&Arc<str>| !base_name(path).eq_ignore_ascii_case(base_name(&unit.source));
            let find = |path: &Arc<str>| Self::file_name(self.project().find(path), path);
            let other = mark.file.as_ref().filter(is_other);
            let file = other.map_or(usual, |path| files.entry(path.clone()).or_insert_with_key(find)).clone();
            lines.push(Line { address: mark.address, file, line: mark.line, block: 0, level: 1 });
        };
        if !unit.module.is_c() {
            let inside = unit.module.procedures.iter().flat_map(|procedure| &procedure.lines);
            return unit.module.lines.iter().chain(inside).for_each(|mark| add(mark, &own));
        }
        for definition in unit.definitions() {
            let marks = &definition.procedure.lines;
            let header = marks[0].file.is_none().then(|| self.header_with(unit, &definition, &text_lines)).flatten();
            marks.iter().for_each(|mark| add(mark, header.as_ref().unwrap_or(&own)));
        }
    }
}

fn ascii_text(path: &Path) -> String {
    String::from_utf8_lossy(&read_source_bytes(path).unwrap_or_default()).into_owned()
}

impl Reader for Linked {
    fn toolchain(&self) -> &'static dyn Toolchain {
        if self.link.is_sdccs() { crate::sdcc::port(self.loaded.model).toolchain } else { &C51 }
    }

    fn has_debug_info(&self) -> bool {
        self.link.modules.iter().any(|module| module.source.is_some())
    }

    fn segments(&self) -> Vec<Segment> {
        self.link.segments.iter().chain(&self.link.inferred_segments).cloned().collect()
    }

    fn contents(&self) -> Contents {
        let (units, segments) = (self.units(), self.segments());
        // A51 puts names in upper case.
        let words = LazyCell::new(|| {
            let texts: Vec<_> = units.iter().filter(|unit| unit.module.is_c()).map(|unit| self.text_of(unit)).collect();
            let words: HashSet<_> = texts.iter().flat_map(|text| text.lines().flat_map(tokens)).collect();
            let mut words: Vec<_> = words.into_iter().map(String::from).collect();
            words.sort_unstable_by(|a, b| b.cmp(a));
            words
        });
        let spelling = |text: &str| {
            let plain = [text, text.strip_prefix('_').unwrap_or(text)].into_iter().filter(|_| !text.contains('?'));
            plain.filter_map(|plain| words.iter().find(|word| word.eq_ignore_ascii_case(plain))).next().cloned()
        };
        let code = self.loaded.image.as_ref().map_or_else(|| Bytes::of(&self.link), |image| Bytes::new(image.runs()));
        let contents = Gatherer::new(&self.link, &segments, self.toolchain(), code).gather(&units, &spelling);
        Contents { problems: self.problems.clone(), ..contents }
    }

    fn lines(&self, language: Language) -> Vec<Line> {
        let mut lines = Vec::new();
        for unit in self.units().iter().filter(|unit| unit.module.is_c() == (language == Language::C)) {
            self.lines_of(unit, &mut lines);
        }
        lines
    }

    fn preprocessed(&self) -> String {
        let modules = self.link.modules.iter().filter(|module| module.source.is_none() && !self.link.is_sdccs());
        let labels = modules.flat_map(|module| &module.names).filter(|name| name.is_code());
        let prototypes: String = labels.filter_map(|label| Some(library::function(&label.text)?.1)).collect();
        let own = self.translated().map(|(unit, translation)| section(&unit.name, &translation.text));
        own.chain([section("?library", &prototypes)]).collect()
    }

    fn modules(&self) -> Result<Vec<Module>, String> {
        let module = |unit: &Unit| {
            // A path from a drive is the compiler's own, or else cannot be told from one.
            let headers = unit.command.iter().flat_map(|command| &command.headers).filter(|path| !path.contains(':'));
            let headers = headers.filter_map(|path| self.project().find(path));
            let files = self.project().source_of(unit).into_iter().chain(headers).collect();
            Module {
                products: vec![self.path.clone()],
                files,
                is_built_by_hand: !self.link.is_sdccs(),
                ..Module::default()
            }
        };
        Ok(self.units().iter().map(module).collect())
    }
}
