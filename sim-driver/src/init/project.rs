//! The files of a project.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use blessim_core::image::read_text;
use blessim_program::project::Tree;

use super::guess::{Guess, Guesses};
use crate::contents::{MAKEFILES, without_comment_lines};
use crate::existing::without_comments;
use crate::files::extension;
use crate::relative::relative;

pub const KEIL_PROJECTS: [&str; 2] = ["uvproj", "uv2"];
/// No more of its sources than this are searched for the chip and the clock.
const MOST_SOURCES: usize = 400;

pub struct Project {
    pub root: PathBuf,
    tree: Tree,
}

/// The text of a file, or none.
pub fn text(path: &Path) -> String {
    read_text(path).unwrap_or_default()
}

/// The same without the lines that are comments from their start.
pub fn code(path: &Path, marks: &[&str]) -> String {
    without_comment_lines(&text(path), marks)
}

/// A build file without the comments at the ends of its lines, and without make's conditionals, which name the chips
/// that are not chosen too. What the chosen branch sets shows in the compiler's flags.
fn settled_lines(text: &str) -> String {
    let (mut settled, mut depth) = (String::new(), 0usize);
    for line in text.lines().filter_map(|line| line.split('#').next()) {
        match line.trim_start().split([' ', '\t', '(']).next() {
            Some("ifeq" | "ifneq" | "ifdef" | "ifndef") => depth += 1,
            Some("endif") => depth = depth.saturating_sub(1),
            _ if depth == 0 => settled.extend([line, "\n"]),
            _ => {}
        }
    }
    settled
}

/// The name of a program, if it is not installed.
pub fn missing(tool: &'static str) -> Option<&'static str> {
    crate::process::on_path(tool).is_none().then_some(tool)
}

impl Project {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), tree: Tree::new(root) }
    }

    /// Its files with one of some extensions under a folder, as they were at the start. What CMake has made is left out.
    pub fn files<'a>(&'a self, folder: &'a Path, extensions: &'a [&str]) -> impl Iterator<Item = &'a PathBuf> {
        let is_wanted = move |file: &&PathBuf| file.starts_with(folder) && extensions.contains(&&*extension(file));
        self.tree.files().iter().filter(is_wanted).filter(|file| !file.iter().any(|part| part == "CMakeFiles"))
    }

    /// The folders that have a build file of any kind, the highest first.
    pub fn folders_with_builds(&self) -> Vec<PathBuf> {
        let is_build_file = |file: &&PathBuf| {
            let named = |name: &&str| file.ends_with(name);
            (MAKEFILES.iter().chain(&["CMakeLists.txt", "platformio.ini"]).any(named)
                || KEIL_PROJECTS.contains(&&*extension(file)))
                && (file.ends_with("CMakeLists.txt")
                    || !file.ancestors().any(|above| above.join("CMakeCache.txt").exists()))
        };
        let folders: BTreeSet<_> =
            self.tree.files().iter().filter(is_build_file).filter_map(|file| file.parent()).collect();
        let mut folders: Vec<_> = folders.into_iter().map(PathBuf::from).collect();
        folders.sort_by_key(|folder| folder.iter().count());
        folders
    }

    /// A path from the root.
    pub fn shown(&self, path: &Path) -> String {
        relative(&self.root, path)
    }

    /// The text of a build file, as a clue to the chip and the clock.
    pub fn clue(&self, file: &Path) -> Guess<String> {
        Guess::new(settled_lines(&code(file, &["#", ";"])), self.shown(file))
    }

    /// The sources that are compiled and the headers that they name, or else all under the build's folder.
    pub fn sources(&self, guesses: &Guesses) -> Vec<Guess<String>> {
        let read = |file: &PathBuf| Guess::new(without_comments(text(file).as_bytes()), self.shown(file));
        let mut compiled = guesses.compiled.clone();
        if compiled.is_empty() {
            compiled.extend(self.files(&guesses.folder, &["c"]).take(MOST_SOURCES).cloned());
        }
        compiled.sort_by_key(|file| !text(file).contains("main("));
        let mut sources: Vec<_> = compiled.iter().map(read).collect();
        let mut headers: Vec<_> = self.files(&self.root, &["h"]).collect();
        headers.sort_by_key(|header| !header.starts_with(&guesses.folder));
        for n in 0..MOST_SOURCES {
            let Some(source) = sources.get(n) else { break };
            let includes = source.value.lines().filter(|line| line.contains("include"));
            let names: Vec<_> =
                includes.filter_map(|line| line.split(['"', '<', '>']).nth(1)).map(String::from).collect();
            for name in names {
                let name = Path::new(name.rsplit(['/', '\\']).next().unwrap_or_default());
                let is_it = |header: &&PathBuf| header.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name));
                sources.extend(headers.iter().position(is_it).map(|found| read(headers[found])));
                headers.retain(|header| !is_it(header));
            }
        }
        sources
    }
}
