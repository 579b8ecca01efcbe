//! Special files and folders.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, thread};

use crate::names::why_windows_forbids;
use crate::paths::real_path;

/// The file that is always empty.
pub const NULL_DEVICE: &str = r"\\.\NUL";
/// What stands between the folders in a variable such as `CPATH`.
pub const PATH_LIST_SEPARATOR: &str = ";";

const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
/// Without this flag, no folder can be opened.
const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
const FILE_FLAG_DELETE_ON_CLOSE: u32 = 0x0400_0000;
const ERROR_SHARING_VIOLATION: i32 = 32;

/// Where programs keep such things as their history.
pub fn state_folder() -> Option<PathBuf> {
    env::var_os("LOCALAPPDATA").map(PathBuf::from)
}

/// Whether writing to this relative path makes an ordinary file of that name. The error says why not.
/// What is written to `aux` goes to a device, and what is written to `a:b` into a hidden part of the file `a`.
pub fn can_name_a_file(path: &Path) -> Result<(), String> {
    why_windows_forbids(path).map_or(Ok(()), Err)
}

/// Keeps other drivers and threads out of a folder until the result is dropped.
///
/// Windows cannot lock a folder. A temporary file stands for it, which only one can have open at a time.
pub fn lock(folder: &Path) -> Option<File> {
    let mut hasher = DefaultHasher::new();
    real_path(folder).ok()?.hash(&mut hasher);
    let path = env::temp_dir().join(format!("blessim-{:016x}.lock", hasher.finish()));
    let mut options = File::options();
    options.write(true).create(true).truncate(true).share_mode(0).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    // Access is also denied for a moment while the last holder's file is being deleted.
    let mut denials_left = 200;
    loop {
        match options.open(&path) {
            Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => {}
            Err(error) if error.kind() == ErrorKind::PermissionDenied && denials_left > 0 => denials_left -= 1,
            opened => return opened.ok(),
        }
        thread::sleep(Duration::from_millis(5));
    }
}

/// Sets a folder's date to now.
pub fn touch_folder(folder: &Path) -> io::Result<()> {
    let mut options = File::options();
    options.access_mode(FILE_WRITE_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    options.open(folder)?.set_modified(SystemTime::now())
}
