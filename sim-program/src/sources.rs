//! Finding the source files that line records name.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use blessim_host::real_path;

use crate::declarations::Body;
use crate::foreign_files::{entries_of, read_source};
use crate::last_statement::{LastStatement, last_statement};
use crate::statements::{LineTokens, Statements};
use crate::{Line, Program};

const ASSEMBLER: [&str; 4] = ["asm", "s", "inc", "a51"];

/// A file of C or of assembler. There is one value for each file, so [`Arc::ptr_eq`] compares them.
#[derive(Debug, Default)]
pub struct SourceFile {
    /// Its base name.
    pub name: String,
    /// Its full path, if it was found.
    pub path: Option<PathBuf>,
    /// Whether it is assembler.
    pub is_assembler: bool,
    lines: Vec<String>,
    statements: OnceLock<Statements>,
}

impl SourceFile {
    /// The text of a line, counted from 1.
    pub fn line(&self, number: u32) -> Option<&str> {
        self.lines.get((number as usize).checked_sub(1)?).map(String::as_str)
    }

    /// How many lines it has.
    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    /// The statements on a line, if it is C and is there.
    pub fn tokens(&self, number: u32) -> Option<LineTokens<'_>> {
        self.line(number).filter(|_| !self.is_assembler).map(|_| self.statements().on_line(number))
    }

    /// Whether a user may call it so. The name of an assembler file that was not found has no certain extension.
    pub fn is_called(&self, name: &Path) -> bool {
        let own = Path::new(&self.name);
        let [own, name] = [own, name].map(|path| if self.is_assembler { path.file_stem() } else { path.file_name() });
        own.zip(name).is_some_and(|(own, name)| is_same_name(&own.to_string_lossy(), &name.to_string_lossy()))
    }

    /// How a function ends, if that can be told without the preprocessor.
    pub fn last_statement(&self, function: &str) -> Option<LastStatement> {
        let (tokens, lines): (Vec<_>, Vec<_>) = self.statements().tokens().unzip();
        let (kind, following) = last_statement(&tokens, function)?;
        let [first, last] = following.map(|count| lines[lines.len() - count]);
        let has_directive = (first..last).filter_map(|line| self.line(line)).any(|it| it.trim_start().starts_with('#'));
        (!has_directive).then_some(kind)
    }

    fn statements(&self) -> &Statements {
        self.statements.get_or_init(|| Statements::parse(&self.lines.join("\n")))
    }
}

/// Where source files are looked for.
#[derive(Clone, Debug, Default)]
pub struct SearchPath {
    /// The folders that are searched first, in order.
    pub folders: Vec<PathBuf>,
    /// The files that the image was built from. If they are known, nothing is guessed.
    pub files: Vec<PathBuf>,
    /// The folder that is searched last.
    pub working_folder: PathBuf,
}

/// Finds the file of each line record, and reads each file once.
pub(crate) struct Finder<'a> {
    program: &'a Program,
    /// Every file that may be a source, a group at a time from the likeliest.
    groups: Vec<Vec<PathBuf>>,
    /// Each module with the full path of each of its files, as far as the debug information tells.
    recorded: HashSet<(String, PathBuf)>,
    by_path: HashMap<PathBuf, Arc<SourceFile>>,
    /// For each recorded name, and whether it is an assembler module's, the files that have it.
    by_name: HashMap<(Arc<str>, bool), Namesakes>,
}

struct Namesakes {
    found: Vec<Arc<SourceFile>>,
    /// Stands for the file where none of those can be told to be it.
    missing: Arc<SourceFile>,
}

impl<'a> Finder<'a> {
    pub fn new(program: &'a Program, search: &SearchPath) -> Self {
        let mut groups: Vec<_> = search.folders.iter().map(|folder| entries_of(folder)).collect();
        let mut recorded = HashSet::new();
        if search.files.is_empty() {
            for (image, reader) in program.images().iter().rev().zip(program.readers()) {
                let folder = image.parent().unwrap_or(image);
                // The folder in which the compiler ran is not recorded.
                let starts = [folder.into(), folder.join(".."), folder.join("../.."), search.working_folder.clone()];
                let on_disk = |(module, path): (String, PathBuf)| {
                    Some((module, starts.iter().find_map(|start| real_path(start.join(&path)).ok())?))
                };
                let own: Vec<_> = reader.source_paths().into_iter().filter_map(on_disk).collect();
                groups.push(own.iter().map(|(_, path)| path.clone()).collect());
                groups.extend([entries_of(folder), entries_of(&folder.join(".."))]);
                recorded.extend(own);
            }
            groups.push(entries_of(&search.working_folder));
        } else {
            groups.push(search.files.clone());
        }
        Self { program, groups, recorded, by_path: HashMap::new(), by_name: HashMap::new() }
    }

    pub fn file_of(&mut self, line: &Line, is_assembler: bool) -> Arc<SourceFile> {
        let Namesakes { found, missing } = self.by_name.entry((line.file.clone(), is_assembler)).or_insert_with(|| {
            let in_group = |group: &Vec<PathBuf>| {
                let paths = group.iter().filter(|path| has_recorded_name(path, &line.file, is_assembler));
                let mut files: Vec<_> = paths.filter_map(|path| read(&mut self.by_path, path, is_assembler)).collect();
                files.sort_by(|a, b| a.path.cmp(&b.path));
                files.dedup_by(|a, b| Arc::ptr_eq(a, b));
                files
            };
            // A format that records whole paths needs no search.
            let whole = Vec::from_iter(Some(PathBuf::from(&*line.file)).filter(|path| path.is_absolute()));
            let found = [&whole]
                .into_iter()
                .chain(&self.groups)
                .map(in_group)
                .find(|files| !files.is_empty())
                .unwrap_or_default();
            let name = format!("{}{}", line.file, if is_assembler { ".asm" } else { "" });
            Namesakes { found, missing: Arc::new(SourceFile { name, is_assembler, ..SourceFile::default() }) }
        });
        // Of several files with one name, it is the one of the function's module, or else the one that has the function.
        let function = self.program.function_at(line.address);
        let is_recorded = |file: &&Arc<SourceFile>| {
            function.zip(file.path.clone()).is_some_and(|(it, path)| self.recorded.contains(&(it.module.clone(), path)))
        };
        let defines = |file: &&Arc<SourceFile>| function.is_some_and(|it| file.statements().defines(&it.name));
        let file = only(found.iter()).or_else(|| only(found.iter().filter(is_recorded)));
        // Static functions may share a name too, but not all the functions of two modules can.
        let has_most_of_module = || {
            let own = self.program.functions().iter().filter(|it| function.is_some_and(|own| own.module == it.module));
            let count = |file: &Arc<SourceFile>| own.clone().filter(|it| file.statements().defines(&it.name)).count();
            let most = found.iter().map(count).max().filter(|&most| most > 0)?;
            only(found.iter().filter(|file| count(file) == most))
        };
        file.or_else(|| only(found.iter().filter(defines))).or_else(has_most_of_module).unwrap_or(missing).clone()
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

fn read(known: &mut HashMap<PathBuf, Arc<SourceFile>>, path: &Path, is_assembler: bool) -> Option<Arc<SourceFile>> {
    let full = real_path(path).ok().filter(|full| full.is_file())?;
    if !known.contains_key(&full) {
        let lines = read_source(&full).ok()?.lines().map(String::from).collect();
        let name = path.file_name()?.to_string_lossy().into();
        let file = SourceFile { name, path: Some(full.clone()), is_assembler, lines, statements: OnceLock::new() };
        known.insert(full.clone(), Arc::new(file));
    }
    known.get(&full).cloned()
}

/// SDCC makes a label of a file's name, and so loses its punctuation.
pub(crate) fn is_same_name(a: &str, b: &str) -> bool {
    let plain = |c: u8| if c.is_ascii_alphanumeric() { c } else { b'_' };
    a.bytes().map(plain).eq(b.bytes().map(plain))
}

fn has_recorded_name(path: &Path, name: &str, is_assembler: bool) -> bool {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let own =
        if is_assembler { path.file_stem().filter(|_| ASSEMBLER.contains(&&*extension)) } else { path.file_name() };
    let recorded = Path::new(name);
    match recorded.parent() {
        Some(folder) if folder != "" => path.ends_with(recorded),
        _ => own.is_some_and(|own| is_same_name(&own.to_string_lossy(), name)),
    }
}

/// The locals that the C files declare `static`, each with the module and the name of its function.
pub(crate) fn static_locals(program: &Program) -> HashSet<[String; 3]> {
    let (mut finder, mut statics) = (Finder::new(program, &SearchPath::default()), HashSet::new());
    for function in program.functions() {
        let Some(line) = program.line_at(function.addresses.start) else { continue };
        let file = finder.file_of(line, false);
        let body = Body::search(&file.statements().body_of(&function.name), &[], &|_| false);
        statics.extend(body.statics.into_iter().map(|name| [function.module.clone(), function.name.clone(), name]));
    }
    statics
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::LastStatement::*;

    #[test]
    fn the_last_statement_is_found_among_comments_and_texts() {
        for (body, expected) in [
            ("if (a) return; /* if (b) {\n */ puts(\"}/*\"); for (;;); // }", Some(EmptyLoop)),
            ("do { a(); } while (b); end: while (1) {} return 0;", Some(EmptyLoop)),
            ("int a[] = { 1, 2 }; if (a) b(); else if (c) { for (;;); }", Some(Choice)),
            ("for (;;) { a(); if (b) while (1); }", Some(LastStatement::NestedLoops)),
            ("while (1) { CHECK(a); }", Some(OnlyLoop)),
            ("while (a) b(); while (1) { IDLE(); }", None),
            ("#if A\n if (a)\n#endif\n for (;;);", None),
            ("HALT();", None),
            ("if (", None),
            ("", None),
        ] {
            let source = format!("void main(void);\nvoid main(void)\n{{\n{body}\n}}\n");
            let file = SourceFile { lines: source.lines().map(String::from).collect(), ..SourceFile::default() };
            assert_eq!(file.last_statement("main"), expected, "{body}");
        }
    }
}
