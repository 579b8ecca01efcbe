//! Paths that can be compared, shown and handed to other programs on every system.

use std::env::{self, consts::EXE_SUFFIX};
use std::io;
use std::path::{self, MAIN_SEPARATOR, Path, PathBuf};

/// The absolute path with every link resolved. Use it in place of `canonicalize`, whose results on Windows
/// start with `\\?\`, which editors, git and compilers do not take.
pub fn real_path(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

/// The same path however its folder was written. A link keeps its own name, as files are looked for beside it.
pub fn in_resolved_folder(path: &Path) -> PathBuf {
    let folder = real_path(path.with_file_name("."));
    folder.map_or_else(|_| path.into(), |folder| folder.join(path.file_name().unwrap_or_default()))
}

/// A path as names, reports and stored files have it: with `/` between its parts.
pub fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// The program of this name that the `PATH` leads to.
pub fn on_path(name: &str) -> Option<PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH")?).collect();
    let found = folders.iter().map(|folder| folder.join(format!("{name}{EXE_SUFFIX}"))).find(|path| path.is_file());
    path::absolute(found?).ok()
}

/// The path of this program. As installed by pip it runs inside Python, and is given the path of its script.
pub fn own_program() -> io::Result<PathBuf> {
    env::var_os("BLESSIM_PROGRAM").map_or_else(env::current_exe, |path| Ok(path.into()))
}
