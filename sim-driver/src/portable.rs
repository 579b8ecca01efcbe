//! Names of files that mean the same on every system.

use std::collections::HashMap;
use std::path::Path;

use blessim_host::{real_path, slashed, why_windows_forbids};
use blessim_program::find_in;

use crate::error::{Error, Result};
use crate::files::Files;

/// A relative path with `/` between its parts, in the case that the files have. Windows takes any, and Linux only that.
pub fn as_on_disk(folder: &Path, path: String) -> String {
    let real = find_in(folder, &path).filter(|_| !Path::new(&path).has_root()).and_then(|it| real_path(it).ok());
    let Some(real) = real else { return path };
    let mut names: Vec<_> = path.split('/').collect();
    for (name, real) in names.iter_mut().rev().zip(real.iter().rev()) {
        match real.to_str() {
            Some(real) if real.eq_ignore_ascii_case(name) => *name = real,
            // This is `..` or a link.
            _ => break,
        }
    }
    names.join("/")
}

/// Refuses to add a file to a baseline that git could then not check out on Windows or macOS.
/// `outputs` are all that the baseline is to hold.
pub fn check_new_name(folder: &Path, name: &Path, outputs: &Files) -> Result<()> {
    let refuse = |why: String| Err(Error::at(&folder.join(name), format!("{why}; give the output another name")));
    if let Some(why) = why_windows_forbids(name) {
        return refuse(why);
    }
    let own: HashMap<_, _> = name.ancestors().map(|path| (slashed(path).to_lowercase(), path)).collect();
    let is_twin = |other: &&Path| own.get(&slashed(other).to_lowercase()).is_some_and(|own| own != other);
    match outputs.keys().flat_map(|other| other.ancestors()).find(is_twin) {
        Some(twin) => refuse(format!("Windows and macOS cannot tell it from {}", slashed(twin))),
        None => Ok(()),
    }
}
