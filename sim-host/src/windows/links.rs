//! Other names for a program. A symbolic link needs a privilege, and not every program can start a batch file.
//! So they are hard links, or copies on another drive.

use std::path::Path;
use std::{fs, io};

/// Whether a program that was started by this path was started by this name.
pub fn is_called(program: &Path, name: &str) -> bool {
    program.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(name))
}

/// Whether `path` is what [`link`] has made of some copy of the program: any release has its own name in it.
pub fn is_link_to(path: &Path, _program: &Path) -> bool {
    fs::read(path).is_ok_and(|bytes| bytes.starts_with(b"MZ") && memchr::memmem::find(&bytes, b"blessim").is_some())
}

/// Makes `path` start the program, in place of any earlier link.
pub fn link(program: &Path, path: &Path) -> io::Result<()> {
    if path.exists() {
        // No name of a program that is running can be deleted.
        if same_file::is_same_file(program, path)? {
            return Ok(());
        }
        fs::remove_file(path)?;
    }
    fs::hard_link(program, path).or_else(|_| fs::copy(program, path).map(drop))
}
