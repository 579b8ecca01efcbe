//! Special files and folders.

use std::env;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The file that is always empty.
pub const NULL_DEVICE: &str = "/dev/null";
/// What stands between the folders in a variable such as `CPATH`.
pub const PATH_LIST_SEPARATOR: &str = ":";

/// Where programs keep such things as their history.
pub fn state_folder() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    chosen.or_else(|| Some(env::home_dir()?.join(".local/state")))
}

/// Whether writing to this relative path makes an ordinary file of that name. The error says why not.
pub fn can_name_a_file(_: &Path) -> Result<(), String> {
    Ok(())
}

/// Keeps other drivers and threads out of a folder until the result is dropped, where folders can be locked.
pub fn lock(folder: &Path) -> Option<File> {
    File::open(folder).ok().filter(|file| file.lock().is_ok())
}

/// Sets a folder's date to now.
pub fn touch_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.set_modified(SystemTime::now())
}
