//! Keeping git's conversion of line ends out of verdicts.

use std::path::{Path, PathBuf};

use blessim_host::real_path;

use crate::error::Result;
use crate::existing::git;
use crate::files::{self, Files, with_unix_line_ends};

const ATTRIBUTES: &str = ".gitattributes";
/// Attributes that have git store and check out the files of a folder byte for byte.
pub const NO_CONVERSION: &str = "* -text\n";

/// Takes each file of a baseline that git has checked out with CR LF, as `core.autocrlf` does, as it was committed.
/// A file that was committed with CR LF, or was changed since, stays as it is: firmware may have lost its CRs.
pub fn undo_checkout(folder: &Path, baseline: &mut Files, outputs: &Files) {
    for (name, bytes) in baseline {
        if has_cr_lf(bytes)
            && outputs.get(name).is_some_and(|output| output != bytes)
            && let Ok(path) = real_path(folder.join(name))
            && let Some(committed) = git::contents(&path, "HEAD")
            && with_unix_line_ends(&committed) == with_unix_line_ends(bytes)
            && git::is_unchanged(&path)
        {
            *bytes = committed.into();
        }
    }
}

/// Keeps git from dropping the CRs of a baseline when it is committed. Gives the file that does so, if that is new.
pub fn keep_line_ends(folder: &Path, baseline: &Files) -> Result<Option<PathBuf>> {
    let attributes = folder.join(ATTRIBUTES);
    let mut with_cr = baseline.iter().filter(|(_, bytes)| has_cr_lf(bytes)).map(|(name, _)| folder.join(name));
    if attributes.exists() || !with_cr.any(|path| real_path(path).is_ok_and(|path| git::may_convert(&path))) {
        return Ok(None);
    }
    files::replace(folder, ATTRIBUTES, NO_CONVERSION.as_bytes())?;
    Ok(Some(attributes))
}

fn has_cr_lf(bytes: &[u8]) -> bool {
    bytes.contains(&b'\r') && bytes.windows(2).any(|pair| pair == b"\r\n")
}
