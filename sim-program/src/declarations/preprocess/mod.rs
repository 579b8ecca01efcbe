//! C's preprocessor, for sources whose compiler is not at hand.
//!
//! It is for reading declarations, and so refuses nothing: a header that is missing, an `#error` and a macro that cannot
//! be expanded are all passed over.

mod conditions;
mod lines;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use blessim_host::real_path;

use self::conditions::Conditions;
use super::macros::Macros;
use super::tokens::{nesting, tokens};
use crate::foreign_files::{find_in, read_source_bytes};
use crate::toolchain::Toolchain;

/// Headers include each other no deeper than this.
const DEEPEST: usize = 64;
/// No more lines are read for one source, however often its headers include each other.
const MOST_LINES: usize = 2_000_000;
/// The arguments of a macro are looked for no further than this many bytes.
const LONGEST_USE: usize = 1 << 16;

/// What stands for a header that is in none of the folders.
pub enum Header {
    /// This file.
    File(PathBuf),
    /// This text.
    Text(&'static str),
}

/// Preprocesses sources, and reads each file once for all of them.
pub struct Preprocessor<'a> {
    /// The macros that are defined at the start, each as `NAME` or `NAME=TEXT`.
    pub defines: Vec<String>,
    /// Where headers are looked for, in order.
    pub folders: Vec<PathBuf>,
    toolchain: &'a dyn Toolchain,
    fallback: &'a dyn Fn(&str) -> Option<Header>,
    /// The logical lines of each file that has been read.
    texts: HashMap<PathBuf, Rc<str>>,
    /// What each name of a header has led to from each folder.
    headers: HashMap<(PathBuf, String), Option<PathBuf>>,
}

/// One source with its headers.
#[derive(Default)]
pub struct Translation {
    /// What `cpp -dD` would write, without line markers: the code with its macros expanded, and their definitions.
    pub text: String,
    /// The files that were read, the source first.
    pub files: Vec<PathBuf>,
    /// The headers that were not found, as they were named.
    pub missing: Vec<String>,
}

impl<'a> Preprocessor<'a> {
    /// `fallback` is asked for each header that is in none of the folders.
    pub fn new(toolchain: &'a dyn Toolchain, fallback: &'a dyn Fn(&str) -> Option<Header>) -> Self {
        Self {
            defines: Vec::new(),
            folders: Vec::new(),
            toolchain,
            fallback,
            texts: HashMap::new(),
            headers: HashMap::new(),
        }
    }

    /// Preprocesses one source. If it cannot be read, the translation has no files.
    pub fn run(&mut self, source: &Path) -> Translation {
        let definitions: Vec<_> = self.defines.iter().map(|define| definition_of(define)).collect();
        let (macros, output, pending, once) = Default::default();
        let mut run = Run { preprocessor: self, macros, output, pending, once, lines: 0 };
        definitions.iter().for_each(|definition| run.define(definition));
        run.read_file(source, 0);
        run.flush();
        run.output
    }

    /// Looks for a header in the includer's `own` folder, and then in the others.
    fn find(&mut self, name: &str, own: Option<&Path>) -> Option<PathBuf> {
        own.into_iter().chain(self.folders.iter().map(PathBuf::as_path)).find_map(|folder| {
            let find = || find_in(folder, name).filter(|path| path.is_file());
            self.headers.entry((folder.into(), name.into())).or_insert_with(find).clone()
        })
    }

    fn text_of(&mut self, path: &Path) -> Option<Rc<str>> {
        if !self.texts.contains_key(path) {
            self.texts.insert(path.into(), lines::logical(&read_source_bytes(path).ok()?).into());
        }
        self.texts.get(path).cloned()
    }
}

/// What would follow `#define` for a macro of the command line.
fn definition_of(define: &str) -> String {
    let (name, text) = define.split_once('=').unwrap_or((define, "1"));
    format!("{} {text}", name.trim())
}

/// The work on one source.
struct Run<'r, 'a> {
    preprocessor: &'r mut Preprocessor<'a>,
    macros: Macros,
    output: Translation,
    /// Code that ends inside the use of a macro.
    pending: String,
    /// The files that have said `#pragma once`.
    once: Vec<PathBuf>,
    lines: usize,
}

impl Run<'_, '_> {
    fn read_file(&mut self, path: &Path, depth: usize) {
        let is_done = depth > DEEPEST || !self.once.is_empty() && self.once.contains(&real(path));
        if let Some(text) = self.preprocessor.text_of(path).filter(|_| !is_done) {
            if !self.output.files.iter().any(|known| known == path) {
                self.output.files.push(path.into());
            }
            self.read_text(&text, path, depth);
        }
    }

    fn read_text(&mut self, text: &str, path: &Path, depth: usize) {
        let (mut conditions, mut in_assembler) = (Conditions::default(), false);
        for line in text.lines() {
            self.lines += 1;
            if self.lines > MOST_LINES {
                return;
            }
            let Some(directive) = line.strip_prefix('#').map(str::trim_start) else {
                if conditions.is_active() && !in_assembler {
                    self.add_code(line);
                }
                continue;
            };
            let (word, rest) =
                directive.split_at(directive.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(directive.len()));
            let rest = rest.trim();
            let is_sure = self.output.missing.is_empty();
            let holds = || conditions::holds(word, rest, &self.macros, is_sure, self.preprocessor.toolchain);
            match word {
                "if" | "ifdef" | "ifndef" => conditions.open(holds),
                "elif" | "elifdef" | "elifndef" | "else" => conditions.otherwise(holds),
                "endif" => conditions.close(),
                _ if !conditions.is_active() => {}
                "define" => self.define(rest),
                "undef" => {
                    self.macros.undefine(rest);
                    self.output.text.extend(["#undef ", rest, "\n"]);
                }
                "include" => self.include(rest, path, depth),
                "pragma" if rest == "once" => self.once.push(real(path)),
                "pragma" if rest.eq_ignore_ascii_case("asm") => in_assembler = true,
                "pragma" if rest.eq_ignore_ascii_case("endasm") => in_assembler = false,
                "pragma" => self.output.text.extend(["#pragma ", rest, "\n"]),
                _ => {}
            }
        }
    }

    fn define(&mut self, definition: &str) {
        self.macros.define(definition);
        self.output.text.extend(["#define ", definition, "\n"]);
    }

    fn include(&mut self, operand: &str, includer: &Path, depth: usize) {
        let expanded = || self.macros.expand_text(operand).unwrap_or_default().concat();
        let operand = if operand.starts_with(['"', '<']) { operand.into() } else { expanded() };
        let Some(name) = operand.get(1..).and_then(|rest| rest.split(['"', '>']).next()).map(str::trim) else { return };
        let own = includer.parent().filter(|_| operand.starts_with('"'));
        let found = self.preprocessor.find(name, own);
        match found.map(Header::File).or_else(|| (self.preprocessor.fallback)(name)) {
            Some(Header::File(path)) => self.read_file(&path, depth + 1),
            Some(Header::Text(text)) if depth < DEEPEST => self.read_text(text, includer, depth + 1),
            _ if self.output.missing.iter().any(|known| known == name) => {}
            _ => self.output.missing.push(name.into()),
        }
    }

    fn add_code(&mut self, line: &str) {
        if self.pending.is_empty() && !tokens(line).any(|token| self.macros.has(token)) {
            return self.output.text.extend([line, "\n"]);
        }
        self.pending.extend([line, " "]);
        let open: i32 = tokens(&self.pending).filter(|token| matches!(*token, "(" | ")")).map(nesting).sum();
        let awaits_arguments = tokens(line).last().is_some_and(|last| self.macros.takes_arguments(last));
        if open <= 0 && !awaits_arguments || self.pending.len() > LONGEST_USE {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let code = std::mem::take(&mut self.pending);
        let expanded = self.macros.expand_text(&code).map_or(code, |tokens| tokens.join(" "));
        self.output.text.extend([&expanded, "\n"]);
    }
}

fn real(path: &Path) -> PathBuf {
    real_path(path).unwrap_or_else(|_| path.into())
}

#[cfg(test)]
mod tests;
