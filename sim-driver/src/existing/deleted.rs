//! The files that may have gone into an image, and that have been deleted or renamed since.
//!
//! A build would miss them. Under `--frozen` it does not run, so they are looked for in the history.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{git, suspects};
use crate::files::extension;
use crate::plan::BuildCommand;
use crate::suite::Suite;

/// What is left of the files of an image.
pub struct Remains<'a> {
    pub suite: &'a Suite,
    pub build: &'a BuildCommand,
    pub image: &'a Path,
    /// The contents of its sources, headers and build files.
    pub files: &'a BTreeMap<&'a Path, Vec<u8>>,
    /// Whether any source of the project may have gone into it.
    pub lacks_listings: bool,
}

impl Remains<'_> {
    /// The first that is gone, of the files that an earlier run has held the image against.
    pub fn lost_from<'a>(&self, mut seen: impl Iterator<Item = &'a PathBuf>) -> Option<PathBuf> {
        seen.find(|file| !file.exists() && (!suspects::is_header(file) || self.is_included(file))).cloned()
    }

    /// The first that is gone, of the files that were there at the image's commit. Submodules count too.
    pub fn lost_since(&self, commit: &str) -> Option<PathBuf> {
        let files = self.files.keys().copied().chain([self.image]);
        let folders: BTreeSet<_> = files.flat_map(|file| file.ancestors().skip(1)).collect();
        folders.into_iter().filter(|folder| folder.join(".git").exists()).find_map(|root| {
            let commit = git::matching_commit(&root.join(".git"), self.image, commit)?;
            let mut deleted = git::deleted_since(root, &commit).into_iter();
            let name = deleted.find(|name| self.may_have_been_read(root, name, &commit))?;
            Some(root.join(name))
        })
    }

    /// `name` is the path of a deleted file from the root of its repository.
    fn may_have_been_read(&self, root: &Path, name: &str, commit: &str) -> bool {
        let file = root.join(name);
        let is_namesake = |path: &Path| path.file_name() == file.file_name();
        let is_hidden = name.split('/').any(|part| part.starts_with('.'));
        if file == self.image || suspects::is_only_for_tests(self.suite, self.build, &file) {
            return false;
        } else if self.is_included(&file) || suspects::words(self.build).iter().any(|word| is_namesake(word)) {
            return true;
        } else if is_hidden {
            return false;
        } else if suspects::is_build_file(&file) {
            let sources = self.files.keys().copied().filter(|it| !suspects::is_build_file(it));
            return suspects::may_direct(self.build, &file, sources);
        }
        let old_text = || String::from_utf8_lossy(&git::contents_in(root, name, commit).unwrap_or_default()).into();
        let has_moved = || self.files.keys().any(|it| is_namesake(it) && git::contents(it, commit).is_none());
        suspects::is_module(&file, old_text) && (self.lacks_listings || has_moved())
    }

    /// Whether a source or a makefile still asks for a file of that name.
    fn is_included(&self, file: &Path) -> bool {
        let Some(name) = file.file_name().filter(|_| !extension(file).is_empty()) else { return false };
        let asks_for_it = |line: &str| {
            let mut words = line.split(|c: char| c.is_whitespace() || "#\"<>()/\\".contains(c));
            words.any(|word| word.to_lowercase().ends_with("include")) && words.any(|it| name.eq_ignore_ascii_case(it))
        };
        self.files.values().any(|text| String::from_utf8_lossy(text).lines().any(asks_for_it))
    }
}
