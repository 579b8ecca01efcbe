//! Reading an image's debug files once for all the tests that load it.

use std::collections::VecDeque;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use blessim_host::in_resolved_folder;

use crate::format::Loaded;
use crate::known::{Known, LazyReader, open};
use crate::parsed::ParsedTexts;

/// How many images are remembered. What is known of 60 KB of code takes about 10 MB.
const IMAGES: usize = 4;

/// The debug information of the images that were loaded last. A clone is the same cache, and threads may share it.
#[derive(Clone, Default)]
pub struct Cache {
    entries: Arc<Mutex<VecDeque<Entry>>>,
    parsed: ParsedTexts,
}

struct Entry {
    path: PathBuf,
    /// A build that changes only the debug files still writes the image again.
    date: Option<SystemTime>,
    loaded: Loaded,
    shared: (Arc<LazyReader>, Arc<Known>),
}

impl Cache {
    /// The reader of an image, and what has been asked of it in programs that have no other.
    pub(crate) fn get(&self, loaded: &Loaded) -> (Arc<LazyReader>, Arc<Known>) {
        let path = in_resolved_folder(&loaded.path);
        let date = path.metadata().and_then(|metadata| metadata.modified()).ok();
        let is_same = |entry: &Entry| {
            let images = entry.loaded.image.as_ref().zip(loaded.image.as_ref());
            (&entry.path, entry.date, &entry.loaded.compilations) == (&path, date, &loaded.compilations)
                && std::ptr::eq(entry.loaded.model, loaded.model)
                && images.is_some_and(|(old, new)| old.has_records_of(new))
        };
        let mut entries = self.entries.lock().expect("nothing panics under the lock");
        let found = entries.iter().position(is_same).and_then(|position| entries.remove(position));
        let entry = found.unwrap_or_else(|| {
            // The path as it was written may lead through a folder that does not last.
            let reader = open(Loaded { path: path.clone(), ..loaded.clone() });
            let shared = (reader, Arc::new(Known { parsed: self.parsed.clone(), ..Known::default() }));
            Entry { path, date, loaded: loaded.clone(), shared }
        });
        let shared = entry.shared.clone();
        entries.push_front(entry);
        entries.truncate(IMAGES);
        shared
    }
}

impl fmt::Debug for Cache {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Cache").finish_non_exhaustive()
    }
}
