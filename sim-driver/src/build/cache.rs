//! The cache in `.blessim/`: the results of whole builds and of their steps, each with a [`Record`].
//!
//! A result is in `KIND/KEY/HASH/`. The key covers what is known before a tool has run, and the
//! record all else that the tool turned out to read.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};
use std::time::Duration;

use walkdir::WalkDir;

use super::recipe::Recipe;
use super::record::{Products, Record};
use crate::error::{At, Result};
use crate::files::{self, slashed};
use crate::result::Failure;
use crate::suite::Suite;

pub const BUILDS: &str = "builds";
pub const PREPROCESSED: &str = "preprocessed";
pub const OBJECTS: &str = "objects";

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// A result goes once nothing has used it for so long.
const UNUSED: Duration = DAY.saturating_mul(14);

pub struct Cache {
    pub suite: Arc<Suite>,
    trimmed: Once,
}

/// A folder of products.
pub struct Stored {
    pub folder: PathBuf,
    pub record: Record,
}

impl Stored {
    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        fs::read(self.folder.join(name)).at(self.folder.join(name))
    }
}

impl Cache {
    pub fn new(suite: Arc<Suite>) -> Self {
        Self { suite, trimmed: Once::new() }
    }

    /// A folder in the cache as a path from the suite's root.
    pub fn within_suite<'a>(&self, folder: &'a Path) -> &'a Path {
        folder.strip_prefix(&self.suite.real_root).or(folder.strip_prefix(&self.suite.root)).unwrap_or(folder)
    }

    /// A folder in the cache as a path from the recipe's folder, which holds nothing that SDCC would need quoted.
    pub fn way_to(&self, folder: &Path, recipe: &Recipe) -> String {
        format!("{}{}", recipe.up, slashed(self.within_suite(folder)))
    }

    /// The stored result of a recipe. If there is none, `make` makes it in the scratch folder that it is given.
    pub fn get(
        &self,
        kind: &str,
        key: &[String],
        recipe: &Recipe,
        make: impl FnOnce(&Path) -> Result<(Record, Products), Failure>,
    ) -> Result<Stored, Failure> {
        let name = format!("{kind}/{:032x}", files::hash(recipe.command().iter().chain(key)));
        let candidates = self.suite.cache().join(&name);
        let search = || {
            fs::read_dir(&candidates).ok()?.find_map(|entry| {
                let folder = entry.ok()?.path();
                let record = Record::read(&folder).ok()??.fresh(&folder, recipe).ok()?;
                mark_as_used(&folder);
                Some(Stored { folder, record })
            })
        };
        if let Some(found) = search() {
            return Ok(found);
        }
        self.trimmed.call_once(|| self.trim());
        // Whoever held the lock may have made the same thing.
        let _lock = files::lock(&self.suite.create_in_cache(&name)?);
        if let Some(found) = search() {
            return Ok(found);
        }
        let scratch = self.suite.scratch()?;
        let (mut record, products) = make(scratch.path())?;
        let kept = scratch.path().join("kept");
        record.store(&kept, &products)?;
        let folder = candidates.join(format!("{:032x}", files::hash([record.text()?])));
        files::remove(&folder)?;
        // Another driver may have trimmed the folder away.
        self.suite.create_in_cache(&name)?;
        fs::rename(&kept, &folder).at(&folder)?;
        Ok(Stored { folder, record })
    }

    /// Deletes results that are no longer used, and the scratch files of drivers that were killed.
    /// Whatever fails here costs only space.
    fn trim(&self) {
        for (name, depth) in [(BUILDS, 2), (PREPROCESSED, 2), (OBJECTS, 2), ("scratch", 1)] {
            // This refuses a symbolic link, and the walk follows none.
            let Ok(top) = self.suite.create_in_cache(name) else { continue };
            let entries: Vec<_> = WalkDir::new(top).min_depth(depth).max_depth(depth).into_iter().flatten().collect();
            for entry in entries.iter().filter(|entry| is_older(entry.path(), UNUSED)) {
                _ = files::remove(entry.path());
                // A key's folder goes with its last result.
                _ = entry.path().parent().filter(|_| depth > 1).map(fs::remove_dir);
            }
        }
    }
}

fn is_older(path: &Path, age: Duration) -> bool {
    let modified = fs::symlink_metadata(path).and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed > age))
}

fn mark_as_used(result: &Path) {
    if is_older(result, DAY) {
        _ = blessim_host::touch_folder(result);
    }
}
