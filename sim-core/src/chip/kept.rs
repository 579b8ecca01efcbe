//! What has been made of users' chip files.
//!
//! A chip is kept until the program ends. Without this list, each test of a suite would read its chip again, and
//! keep a copy of it.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use blessim_host::in_resolved_folder;

use crate::files::read_text;

/// Values that each stand for a chip file, for as long as that file and those that it names stay the same.
pub(crate) struct Kept<T>(Mutex<Vec<Entry<T>>>);

struct Entry<T> {
    /// Each file's path and text. The first is the one that names the others.
    files: Vec<(PathBuf, &'static str)>,
    value: T,
}

impl<T: Copy> Kept<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// The value for the file at `path`, unless a file has changed since.
    pub fn get(&self, path: &Path) -> Option<T> {
        let (path, entries) = (in_resolved_folder(path), self.entries());
        let entry = entries.iter().rfind(|entry| entry.files[0].0 == path)?;
        entry.files.iter().all(|(path, text)| read_text(path).is_ok_and(|now| now == *text)).then_some(entry.value)
    }

    /// Keeps what was made of some files, which held these texts.
    pub fn add(&self, paths: &[PathBuf], texts: &[&'static str], value: T) {
        let files = paths.iter().map(|path| in_resolved_folder(path)).zip(texts.iter().copied()).collect();
        self.entries().push(Entry { files, value });
    }

    fn entries(&self) -> MutexGuard<'_, Vec<Entry<T>>> {
        self.0.lock().expect("nothing panics under the lock")
    }
}
