//! What the dates of files say of the order in which they were written.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// A copy of a project writes the files of one folder within this time.
const COPYING: Duration = Duration::from_secs(1);
/// No build gets from a listing to a linked image in less.
const QUICKEST_BUILD: Duration = Duration::from_millis(2);

pub fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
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
