//! Other names for a program. They are symbolic links.

use std::path::Path;
use std::{fs, io};

/// Whether a program that was started by this path was started by this name.
pub fn is_called(program: &Path, name: &str) -> bool {
    program.ends_with(name)
}

/// Whether `path` is what [`link`] has made of some copy of the program.
pub fn is_link_to(path: &Path, program: &Path) -> bool {
    fs::read_link(path).is_ok_and(|target| target.file_name() == program.file_name())
}

/// Makes `path` start the program, in place of any earlier link.
pub fn link(program: &Path, path: &Path) -> io::Result<()> {
    if path.is_symlink() {
        fs::remove_file(path)?;
    }
    std::os::unix::fs::symlink(program, path)
}
