//! `--watch`. Files are polled, which also works on network drives and in containers.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use blessim_core::backend::Factory;
use blessim_host::real_path;
use walkdir::{DirEntry, WalkDir};

use crate::error::{At, Result};
use crate::existing::suspects::{is_build_file, is_source};
use crate::files::extension;
use crate::options::TestArgs;
use crate::select::Selection;
use crate::suite::Suite;
use crate::{Families, build, discover, existing, runner};

const PAUSE: Duration = Duration::from_millis(200);
/// Outside `tests/` and `baselines/` only sources, build files and these count, so that a log in the tree starts no run.
const OTHER_INPUTS: [&str; 10] = ["asm", "rel", "lib", "ihx", "hex", "bin", "elf", "cmd", "toml", "ini"];

/// The size and the date of each file that is watched.
type Snapshot = BTreeMap<PathBuf, Option<(u64, SystemTime)>>;

pub fn watch(args: &TestArgs, families: Families, backend: Factory) -> Result<bool> {
    let open = || Selection::new(&args.filters, &args.configs, families).map(|(suite, _)| suite);
    let (mut suite, mut rewritten) = (open()?, BTreeSet::new());
    loop {
        suite = open().unwrap_or(suite);
        let mut folders = folders(&suite);
        let before = snapshot(&suite, &folders);
        // What a project's build writes starts no run. An edit while the tests run does.
        let (mut seen, mut stderr) = (before.clone(), anstream::stderr());
        let passed = runner::run(args, families, backend, |_, _| {
            folders = self::folders(&suite);
            seen = snapshot(&suite, &folders);
            Vec::new()
        });
        if let Err(error) = &passed {
            writeln!(stderr, "error: {error}").at("the terminal")?;
        }
        // A file that changed during the build was either edited or generated, and then the next build changes it too.
        let changed = seen.iter().filter(|&(path, stamp)| before.get(path) != Some(stamp)).map(|(path, _)| path);
        let may_be_missed = |path: &&PathBuf| match &*extension(path) {
            // An image that lacks an edit is out of date, and fails.
            _ if is_source(path) => !matches!(passed, Ok(true)),
            kind => ["toml", "mk", "ini"].contains(&kind),
        };
        let is_news =
            changed.clone().filter(may_be_missed).any(|path| before.contains_key(path) && !rewritten.contains(path));
        rewritten = changed.cloned().collect();
        if !is_news {
            writeln!(stderr, "Waiting for a change; Ctrl-C ends this.\n").at("the terminal")?;
            wait_for_change(seen, || snapshot(&suite, &folders));
        }
    }
}

/// An editor or a build may change several files, so this waits for quiet too.
fn wait_for_change(mut seen: Snapshot, look: impl Fn() -> Snapshot) {
    let (mut has_changed, mut pause) = (false, PAUSE);
    loop {
        std::thread::sleep(pause);
        let start = Instant::now();
        let now = look();
        pause = PAUSE.max(start.elapsed() * 4);
        if has_changed && now == seen {
            return;
        }
        has_changed |= now != seen;
        seen = now;
    }
}

/// The root, and the folders outside it that tests take files from.
fn folders(suite: &Suite) -> BTreeSet<PathBuf> {
    let tests = discover::discover(suite).map(|found| found.tests).unwrap_or_default();
    let (mut folders, mut images) = (BTreeSet::new(), BTreeSet::new());
    for run in tests.iter().flat_map(|test| test.runs.iter().flatten()) {
        let files = run.firmware.paths().iter().chain(run.board.iter().map(|board| &board.path));
        let parents = files.filter_map(|path| Path::new(path).parent());
        let named = parents.chain(build::folders_in(&run.cflags).map(Path::new));
        folders.extend(named.filter_map(|folder| real_path(run.folder.join(folder)).ok()));
        folders.extend(run.model.paths().iter().filter_map(|path| Some(real_path(path).ok()?.parent()?.into())));
        if images.insert(Vec::from_iter(run.firmware.paths().iter().map(|path| real_path(run.folder.join(path)).ok())))
        {
            folders.extend(existing::sources_of(run).iter().filter_map(|source| Some(source.parent()?.into())));
        }
    }
    let is_walked =
        |folder: &Path| folder.strip_prefix(&suite.real_root).is_ok_and(|path| !path.iter().any(is_skipped));
    folders.retain(|folder| !is_walked(folder));
    folders.insert(suite.real_root.clone());
    folders
}

fn is_skipped(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
        || ["out", "target", "node_modules"].iter().any(|skipped| name == *skipped)
}

fn is_input(path: &Path) -> bool {
    is_source(path) || is_build_file(path) || OTHER_INPUTS.contains(&&*extension(path))
}

fn snapshot(suite: &Suite, folders: &BTreeSet<PathBuf>) -> Snapshot {
    let own = ["tests", "baselines"].map(|name| suite.real_root.join(name));
    let counts = |entry: &DirEntry| {
        let is_own = own.iter().any(|folder| entry.path().starts_with(folder));
        !entry.file_type().is_dir() && (is_own || is_input(entry.path()))
    };
    let walk =
        |folder| WalkDir::new(folder).min_depth(1).into_iter().filter_entry(|entry| !is_skipped(entry.file_name()));
    let stamp = |path: &Path| path.metadata().and_then(|metadata| Ok((metadata.len(), metadata.modified()?))).ok();
    folders
        .iter()
        .flat_map(walk)
        .flatten()
        .filter(counts)
        .map(|entry| (entry.path().into(), stamp(entry.path())))
        .collect()
}
