//! The debug information that machines share, so that a fresh machine for each test costs little.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use blessim_program::Cache;

/// The cache, and the date of the newest folder that it has served.
static SHARED: Mutex<Option<(Cache, Option<SystemTime>)>> = Mutex::new(None);

/// The cache to load an image with. It notices a new image by itself, but not a debug file that is put beside an old
/// one. That changes the folder's date, so a newer folder starts a new cache.
pub fn cache_for(image: &Path) -> Cache {
    let date = image.with_file_name(".").metadata().and_then(|folder| folder.modified()).ok();
    let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    shared.take_if(|(_, newest)| *newest < date);
    shared.get_or_insert_with(|| (Cache::default(), date)).0.clone()
}
