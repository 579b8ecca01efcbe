//! Reading baselines, and the only code that changes them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use blessim_host::real_path;
use walkdir::WalkDir;

use crate::compare::Rules;
use crate::discover::{self, Found};
use crate::error::{At, Error, Result};
use crate::files::{self, Files, Staged, slashed};
use crate::plan::Test;
use crate::result::Failure;
use crate::suite::Suite;
use crate::{line_ends, portable};

/// Files that git, a file manager or an interrupted blessing may leave in a baseline.
fn is_litter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    files::is_partial((*name).as_ref())
        || [".DS_Store", "Thumbs.db", "desktop.ini", ".gitattributes", ".gitignore", ".gitkeep"].contains(&&*name)
}

/// The baseline for some outputs, or `None` if there is none yet.
pub fn read(folder: &Path, outputs: &Files) -> Result<Option<Files>> {
    let mut baseline = read_as_it_is(folder, outputs)?;
    baseline.iter_mut().for_each(|baseline| line_ends::undo_checkout(folder, baseline, outputs));
    Ok(baseline)
}

fn read_as_it_is(folder: &Path, outputs: &Files) -> Result<Option<Files>> {
    let mut files = match files::read_all(folder, u64::MAX) {
        Ok(files) => files,
        Err(_) if files::optional(fs::symlink_metadata(folder)).at(folder)?.is_none() => return Ok(None),
        Err(_) if !folder.is_dir() => return Err(Error::at(folder, "not a folder")),
        Err(error) => return Err(error),
    };
    files.retain(|name, _| !is_litter(name) || outputs.contains_key(name));
    Ok(Some(files).filter(|files| !files.is_empty()))
}

/// Makes a baseline equal to some outputs, and says what changed.
pub fn bless(suite: &Suite, test: &Test, folder: &Path, outputs: &Files) -> Result<Vec<String>> {
    let _lock = files::lock(&test.folder);
    files::create_under(&suite.root, folder)?;
    for entry in fs::read_dir(folder).at(folder)? {
        let entry = entry.at(folder)?;
        if files::is_partial(&entry.file_name()) {
            files::remove(&entry.path())?;
        }
    }
    // Read again, as another driver may have been here since the comparison.
    let differences = Rules::default().differences(&read_as_it_is(folder, outputs)?.unwrap_or_default(), outputs);
    for added in differences.iter().filter(|difference| difference.old.is_none()) {
        portable::check_new_name(folder, &added.file, outputs)?;
    }
    // All is written before anything is replaced, so that a full disk changes nothing.
    let (staging, mut staged) = (suite.staging_for(folder), Vec::new());
    for (file, new) in differences.iter().filter_map(|it| Some((&it.file, it.new.as_ref()?))) {
        staged.push((folder.join(file), Staged::new(&staging, folder.join(file), new)?));
    }
    for gone in differences.iter().filter(|difference| difference.new.is_none()) {
        delete(&folder.join(&gone.file), folder)?;
    }
    for (path, file) in staged {
        files::create_under(folder, path.parent().unwrap_or(folder))?;
        file.commit()?;
    }
    let changes = differences.iter().map(|difference| {
        let change = match (&difference.old, &difference.new) {
            (None, _) => "created",
            (_, None) => "deleted",
            _ => "updated",
        };
        format!("{change} {}", slashed(&folder.join(&difference.file)))
    });
    let attributes = line_ends::keep_line_ends(folder, outputs)?;
    Ok(changes.chain(attributes.map(|path| format!("created {}", slashed(&path)))).collect())
}

/// Deletes a file, and the folders below `keep` that this leaves empty.
fn delete(file: &Path, keep: &Path) -> Result<()> {
    files::optional(fs::remove_file(file)).at(file)?;
    // Removing stops at the first folder that holds something else.
    _ = file.ancestors().skip(1).take_while(|&folder| folder != keep).try_for_each(fs::remove_dir);
    Ok(())
}

/// Deletes the files of a baseline that has no test.
pub fn prune(suite: &Suite, orphans: &[PathBuf]) -> Result<Vec<String>> {
    let prune = |file: &PathBuf| {
        // This refuses a way that leads through a link.
        files::create_under(&suite.root, file.parent().unwrap_or(&suite.root))?;
        delete(file, &if file.starts_with(suite.tests()) { suite.tests() } else { suite.baselines() })?;
        Ok(format!("deleted {}", slashed(file)))
    };
    orphans.iter().map(prune).collect()
}

/// The suite's tests, and after them a failing one for each baseline that nothing is compared with.
pub fn tests_and_orphans(suite: &Suite) -> Result<Vec<Test>> {
    let Found { mut tests, own_baselines } = discover::discover(suite)?;
    refuse_clashes(&mut tests);
    let runs = tests.iter().filter_map(|test| test.runs.as_ref().ok()).flatten();
    let used: HashSet<_> = runs.filter_map(|run| run.baseline.as_deref()).collect();
    // What a broken test would use is not known, so all that it might is kept.
    let broken = tests.iter().filter(|test| test.runs.is_err()).map(|test| suite.baselines().join(&test.name));
    let broken: HashSet<_> = broken.collect();
    let is_used = |path: &Path| {
        let shared =
            || path.to_string_lossy().rsplit_once('@').is_some_and(|(test, _)| broken.contains(Path::new(test)));
        used.contains(path) || broken.contains(path) || shared()
    };

    let mut orphans = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
    for top in own_baselines.into_iter().chain(suite.baselines().exists().then(|| suite.baselines())) {
        for entry in WalkDir::new(&top).sort_by_file_name().into_iter().filter_entry(|entry| !is_used(entry.path())) {
            let entry = entry?;
            let (path, folder) = (entry.path(), entry.path().parent().unwrap_or(&top));
            // A file at the very top, such as a README, is no test's baseline.
            let is_expected = folder == suite.baselines() || entry.depth() == 0 || is_litter(path);
            let leads_to_used = || entry.path_is_symlink() && used.iter().any(|used| used.starts_with(path));
            if !entry.file_type().is_dir() && !is_expected && !leads_to_used() {
                orphans.entry(folder.into()).or_default().push(path.into());
            }
        }
    }
    let orphans = orphans.into_iter().map(|(folder, files)| {
        let name = folder.strip_prefix(suite.baselines()).or(folder.strip_prefix(suite.tests())).unwrap_or(&folder);
        let failure = used_in_other_case(&folder, &used).map_or(Failure::Orphan(files), |used| {
            Error::at(&folder, format!("Linux would not find it; rename it to {}", slashed(used))).into()
        });
        Test { name: slashed(name), folder, runs: Err(failure) }
    });
    let orphans: Vec<_> = orphans.collect();
    tests.extend(orphans);
    Ok(tests)
}

/// The baseline that holds `folder` on a system that ignores case. Such a folder looks unused, but must not be pruned.
fn used_in_other_case<'a>(folder: &Path, used: &HashSet<&'a Path>) -> Option<&'a Path> {
    let lower = |path: &Path| PathBuf::from(slashed(path).to_lowercase());
    let (name, real) = (lower(folder), real_path(folder).ok()?);
    let holds = |used: &&Path| name.starts_with(lower(used)) && real_path(used).is_ok_and(|it| real.starts_with(it));
    used.iter().copied().find(holds)
}

/// A test called `a@b` would share its baseline with the configuration `b` of a test `a`.
fn refuse_clashes(tests: &mut [Test]) {
    let mut owners = HashMap::new();
    for test in tests.iter().filter(|test| !test.name.contains('@')) {
        let baselines = test.runs.iter().flatten().filter_map(|run| run.baseline.clone());
        owners.extend(baselines.filter(|path| slashed(path).contains('@')).map(|path| (path, test.name.clone())));
    }
    for test in tests.iter_mut().filter(|test| test.name.contains('@')) {
        let baselines = test.runs.iter().flatten().filter_map(|run| run.baseline.as_deref());
        if let Some(owner) = baselines.flat_map(Path::ancestors).find_map(|path| owners.get(path)) {
            test.runs = Err(Error::at(&test.folder, format!("its baseline would be one of {owner}; rename it")).into());
        }
    }
}
