//! Whether the setting `build` is still the one that an image was made with.

use std::fs;
use std::path::{Path, PathBuf};

use blessim_host::real_path;

use super::{git, meaning};
use crate::files::{self, stamp};
use crate::plan::{BuildCommand, Run};
use crate::suite::Suite;
use crate::{contents, suite};

const FOLDER: &str = "commands";

/// The command that the image of a run was made with, if that is known to be another than `build`.
/// A build that `has_run` was made to take a checked-out image for an old one, so the history is not asked then.
pub fn other_command(suite: &Suite, run: &Run, image: &Path, build: &BuildCommand, has_run: bool) -> Option<String> {
    let old = recorded(suite, run, image).or_else(|| if has_run { None } else { committed(suite, run, image) })?;
    meaning::has_other_words(old.as_bytes(), build.text.as_bytes()).then_some(old)
}

/// Notes that an image, as it is now, is up to date under a command. A suite that cannot be written to keeps no note.
pub fn record(suite: &Suite, run: &Run, image: &Path, build: &BuildCommand) {
    if recorded(suite, run, image).as_ref() != Some(&build.text)
        && let Ok(folder) = suite.create_in_cache(FOLDER)
    {
        _ = files::replace(&folder, &record_name(run, image), format!("{}\n{}", stamp(image), build.text).as_bytes());
    }
}

fn recorded(suite: &Suite, run: &Run, image: &Path) -> Option<String> {
    let text = fs::read_to_string(suite.cache().join(FOLDER).join(record_name(run, image))).ok()?;
    text.strip_prefix(&format!("{}\n", stamp(image))).map(String::from)
}

fn record_name(run: &Run, image: &Path) -> String {
    let folder = real_path(&run.folder).unwrap_or_default();
    let paths = [image, &folder].map(|path| path.as_os_str().as_encoded_bytes());
    format!("{:032x}", files::hash(paths.into_iter().chain([run.variant().as_bytes()])))
}

/// The run's command at the image's commit. If the image is older than the setting, it is the first that the setting had.
fn committed(suite: &Suite, run: &Run, image: &Path) -> Option<String> {
    if !git::is_committed(image) {
        return None;
    }
    let files = [real_path(&run.folder).ok()?.join(contents::SETTINGS), suite.real_root.join(suite::SETTINGS)];
    let built = git::last_commit(&[image.into()])?;
    let built = git::matching_commit(&files[1], image, &built)?;
    let command = |commit: &str| command_at(&files, run.config.as_deref(), commit);
    command(&built).or_else(|| git::commits_after(&files, &built).iter().find_map(|commit| command(commit)))
}

/// The command that a test's file of settings and its suite's gave at a commit.
fn command_at(files: &[PathBuf; 2], config: Option<&str>, commit: &str) -> Option<String> {
    // Read as plain TOML, since the other settings need not be valid any more.
    let layers = files.iter().filter_map(|file| {
        let text = String::from_utf8_lossy(&git::contents(file, commit)?).into_owned();
        text.trim_start_matches('\u{feff}').parse::<toml::Table>().ok()
    });
    let command = |file: toml::Table| {
        let of_config = config.and_then(|name| file.get("config")?.get(name)?.get("build"));
        of_config.or(file.get("build"))?.as_str().map(String::from)
    };
    layers.filter_map(command).next().filter(|text| !text.trim().is_empty())
}
