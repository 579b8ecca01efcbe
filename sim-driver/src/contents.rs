//! What the files in one folder under `tests/` are for.

use std::fs;
use std::path::Path;

use crate::error::{At, Error, Result};
use crate::files::extension;
use crate::suite::{self, ignored, is_meant_as};

pub const SETTINGS: &str = "test.toml";
/// The board file that a test has without naming it.
pub const BOARD: &str = "board.toml";
pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

/// What a folder holds, each list in name order.
#[derive(Default)]
pub struct Contents {
    pub sources: Vec<String>,
    pub images: Vec<String>,
    pub scripts: Vec<String>,
    pub has_settings: bool,
    pub has_board: bool,
    pub makefile: Option<String>,
    /// Whether it holds a link, or a file of none of those kinds.
    pub has_others: bool,
    pub folders: Vec<String>,
    /// Links to folders.
    pub links: Vec<String>,
}

impl Contents {
    pub fn of(folder: &Path) -> Result<Self> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder).at(folder)? {
            let entry = entry.at(folder)?;
            entries.push((entry.file_name().to_string_lossy().into_owned(), entry.file_type().at(folder)?));
        }
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let mut contents = Self::default();
        // Editors and file managers leave hidden files such as .#main.c and ._main.c.
        for (name, kind) in entries.into_iter().filter(|(name, _)| !name.starts_with('.')) {
            contents.has_others |= kind.is_symlink();
            match extension(&name).as_str() {
                _ if kind.is_dir() => contents.folders.push(name),
                _ if kind.is_symlink() && folder.join(&name).is_dir() => contents.links.push(name),
                "c" | "asm" | "s" => contents.sources.push(name),
                "ihx" | "hex" => contents.images.push(name),
                "cmd" => contents.scripts.push(name),
                _ if name == SETTINGS => contents.has_settings = true,
                _ if name == BOARD => contents.has_board = true,
                _ if is_meant_as(&name, BOARD) => return Err(ignored(&folder.join(name), BOARD)),
                _ if is_meant_as(&name, SETTINGS) => return Err(ignored(&folder.join(name), SETTINGS)),
                "txt" if extension(&name[..name.len() - 4]) == "cmd" => {
                    return Err(ignored(&folder.join(&name), &name[..name.len() - 4]));
                }
                _ if is_meant_as(&name, suite::SETTINGS) => {
                    return Err(Error::at(&folder.join(name), "would be ignored; it belongs beside tests/"));
                }
                _ if MAKEFILES.contains(&name.as_str()) => contents.makefile = Some(name),
                _ => contents.has_others = true,
            }
        }
        Ok(contents)
    }

    pub fn is_test(&self, folder: &Path) -> Result<bool> {
        if self.has_settings || [&self.sources, &self.images, &self.scripts].iter().any(|names| !names.is_empty()) {
            return Ok(true);
        }
        let Some(makefile) = &self.makefile else { return Ok(false) };
        Ok(code_of(&folder.join(makefile))?.contains("test-lib.mk"))
    }

    /// The folders called `baseline` or `baseline@CONFIG`.
    pub fn own_baselines(&self) -> impl Iterator<Item = &String> {
        self.folders.iter().chain(&self.links).filter(|name| is_own_baseline(name))
    }
}

pub fn is_own_baseline(name: &str) -> bool {
    name == "baseline" || name.starts_with("baseline@")
}

/// A file without its lines of comment.
pub fn code_of(path: &Path) -> Result<String> {
    let bytes = fs::read(path).at(path)?;
    let is_c = extension(path) == "c";
    let marks: &[&str] = if is_c { &["//", "/*", "*"] } else { &["#", ";"] };
    Ok(without_comment_lines(&String::from_utf8_lossy(&bytes), marks))
}

/// The lines of a text that start with none of some marks, each after a line end.
pub fn without_comment_lines(text: &str, marks: &[&str]) -> String {
    let is_code = |line: &&str| !marks.iter().any(|mark| line.trim_start().starts_with(mark));
    text.lines().filter(is_code).flat_map(|line| ["\n", line]).collect()
}
