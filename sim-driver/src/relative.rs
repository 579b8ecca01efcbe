//! The way from one folder to a file or another folder.

use std::path::Path;

use blessim_host::slashed;

/// The path that leads from a resolved folder to a resolved path. On another drive, it is that path itself.
pub fn relative(from: &Path, to: &Path) -> String {
    let shared = from.ancestors().enumerate().find_map(|(ups, above)| Some((ups, to.strip_prefix(above).ok()?)));
    let way = shared.map_or_else(|| slashed(to), |(ups, rest)| "../".repeat(ups) + &slashed(rest));
    if way.is_empty() { ".".into() } else { way.trim_end_matches('/').into() }
}
