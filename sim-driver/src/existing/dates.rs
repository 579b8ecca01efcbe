//! What the dates of files say of the order in which they were written.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// A copy of a project writes the files of one folder within this time.
const COPYING: Duration = Duration::from_secs(1);
/// No build gets from a listing to a linked image in less.
const QUICKEST_BUILD: Duration = Duration::from_millis(2);
/// A date before that of any source, which every file system can hold.
const LONG_AGO: Duration = Duration::from_secs(400_000_000);

pub fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

fn set_modified(path: &Path, date: SystemTime) -> Option<()> {
    File::options().write(true).open(path).and_then(|file| file.set_modified(date)).ok()
}

/// A file that looks old, so that a build makes it again. If none has, it gets its date back when this is dropped.
pub struct Backdated {
    path: PathBuf,
    date: SystemTime,
}

impl Backdated {
    pub fn new(path: PathBuf) -> Option<Self> {
        let date = modified(&path)?;
        set_modified(&path, UNIX_EPOCH + LONG_AGO)?;
        Some(Self { path, date })
    }
}

impl Drop for Backdated {
    fn drop(&mut self) {
        if modified(&self.path) == Some(UNIX_EPOCH + LONG_AGO) {
            set_modified(&self.path, self.date);
        }
    }
}

/// When the first and the last of the files that one module went into were written.
#[derive(Clone, Copy)]
pub struct BuildDates {
    pub first: SystemTime,
    last: SystemTime,
    is_one_file: bool,
}

impl BuildDates {
    pub fn of(products: &[PathBuf]) -> Option<Self> {
        let dates: Vec<_> = products.iter().filter_map(|product| modified(product)).collect();
        Some(Self { first: *dates.iter().min()?, last: *dates.iter().max()?, is_one_file: dates.len() == 1 })
    }

    pub fn is_before(self, source: &Path) -> bool {
        modified(source).is_some_and(|date| date > self.first)
    }

    /// Whether a source is newer only because the project was copied or unpacked, one file after another.
    pub fn was_copied_with(self, source: &Path, is_built_by_hand: bool) -> bool {
        let within = |limit, from, to: SystemTime| to.duration_since(from).map_or(true, |gap| gap < limit);
        let born = |path: &Path| path.metadata().and_then(|metadata| metadata.created()).ok();
        let Some(date) = modified(source) else { return false };
        // Nothing can have been built from a folder that did not exist yet.
        let came_with_folder =
            source.parent().and_then(born).is_some_and(|folder| folder >= self.first && within(COPYING, folder, date));
        let is_too_quick = !self.is_one_file && within(QUICKEST_BUILD, self.first, self.last);
        came_with_folder || (is_too_quick || is_built_by_hand) && within(COPYING, self.first, date)
    }
}
