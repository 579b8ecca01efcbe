//! Finding the tests: any folder under `tests/` with something to run.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use walkdir::WalkDir;

use crate::contents::{Contents, SETTINGS, code_of, is_own_baseline};
use crate::error::{Error, Result};
use crate::files::slashed;
use crate::plan::{self, Run, Test};
use crate::result::Failure;
use crate::suite::Suite;

/// What is under `tests/`.
#[derive(Default)]
pub struct Found {
    /// In name order. A folder that cannot be understood is a test that fails.
    pub tests: Vec<Test>,
    /// Folders named like a test's own baseline, whether or not a test uses them.
    pub own_baselines: Vec<PathBuf>,
}

pub fn discover(suite: &Suite) -> Result<Found> {
    let folder = suite.tests();
    if folder.is_symlink() {
        return Err(Error::at(&folder, LINKED));
    }
    if !folder.exists() {
        return Err(Error("there are no tests yet; start one with `blessim new NAME`".into()));
    }
    Ok(search_below(suite, "", &Contents::of(&folder)?))
}

const LINKED: &str = "a symbolic link, which is not searched for tests; start its name with _ if it holds shared files";

pub const NAMED_OUT: &str = "no test can be in a folder called out, as runs empty those and git ignores them";

fn search_below(suite: &Suite, prefix: &str, contents: &Contents) -> Found {
    let mut names: Vec<_> = contents.folders.iter().chain(&contents.links).collect();
    names.retain(|name| !name.starts_with('_'));
    names.sort_unstable();
    let parts = names.into_par_iter().map(|child| {
        let name = format!("{prefix}{child}");
        let folder = suite.tests().join(&name);
        let linked = contents.links.contains(child);
        let found = if linked { Err(Error::at(&folder, LINKED)) } else { search(suite, &name, &folder) };
        found.unwrap_or_else(|error| Found {
            tests: vec![Test { name, folder, runs: Err(Failure::Unusable(error)) }],
            own_baselines: Vec::new(),
        })
    });
    parts.reduce(Found::default, |mut all, part| {
        all.tests.extend(part.tests);
        all.own_baselines.extend(part.own_baselines);
        all
    })
}

fn search(suite: &Suite, name: &str, folder: &Path) -> Result<Found> {
    let contents = Contents::of(folder)?;
    if !contents.is_test(folder)? {
        let mut found = search_below(suite, &format!("{name}/"), &contents);
        if found.tests.is_empty() {
            found.own_baselines.extend(contents.own_baselines().map(|name| folder.join(name)));
        }
        return Ok(found);
    }
    if name.split('/').any(|part| part == "out") {
        return Err(Error::at(folder, NAMED_OUT));
    }
    let runs = plan::runs(suite, name, &contents);
    // A stray file is the likelier cause of a mistake, so that is said first.
    check_data(folder, &contents, runs.as_deref().unwrap_or_default())?;
    Ok(Found {
        tests: vec![Test { name: name.into(), folder: folder.into(), runs: Ok(runs?) }],
        own_baselines: contents.own_baselines().map(|name| folder.join(name)).collect(),
    })
}

/// Refuses subfolders that look like tests, unless the test uses them.
fn check_data(folder: &Path, contents: &Contents, runs: &[Run]) -> Result<()> {
    let mut unused = Vec::new();
    let is_data = |name: &&String| !["out", "pinned"].contains(&name.as_str()) && !is_own_baseline(name);
    for child in contents.folders.iter().filter(is_data) {
        let walk = WalkDir::new(folder.join(child)).sort_by_file_name().into_iter().filter_entry(|entry| {
            entry.file_type().is_dir() && !entry.file_name().to_string_lossy().starts_with(['_', '.'])
        });
        for entry in walk {
            let path = entry?.into_path();
            let inner = Contents::of(&path)?;
            if inner.is_test(&path)? {
                unused.push((slashed(path.strip_prefix(folder).unwrap_or(&path)), inner));
            }
        }
    }
    if unused.is_empty() {
        return Ok(());
    }
    let mut mentions = mentions_in(folder, contents)?;
    for run in runs {
        let (paths, folders) = (run.firmware.paths(), crate::build::folders_in(&run.cflags));
        let folders = folders.map(|folder| format!("{folder}/"));
        paths.iter().chain(&run.args).cloned().chain(folders).for_each(|path| mentions += &format!(" {path}"));
    }
    let mut scripts = Vec::new();
    // Nothing can use a test.toml, so a folder that has one was meant as a test.
    while let Some(at) = unused.iter().position(|(path, inner)| !inner.has_settings && names(&mentions, path)) {
        let (path, inner) = unused.remove(at);
        mentions += &mentions_in(&folder.join(&path), &inner)?;
        scripts.extend(inner.scripts.iter().map(|name| (folder.join(&path).join(name), name.clone())));
    }
    for (path, name) in scripts {
        if ![&name, "%.cmd", "*.cmd"].iter().any(|name| mentions.contains(name)) && has_checks(&code_of(&path)?) {
            return Err(Error::at(&path, "holds checks, but no script of the test runs it; `exec` it, or move it up"));
        }
    }
    let Some((hidden, _)) = unused.first() else { return Ok(()) };
    let files = contents.sources.iter().chain(&contents.images).chain(&contents.scripts).map(String::as_str);
    let cause = files.chain(contents.has_settings.then_some(SETTINGS)).next().unwrap_or("its Makefile");
    let (folder, more) = (slashed(folder), if unused.len() > 1 { " (and others like it)" } else { "" });
    Err(Error(format!(
        "{folder}/{hidden}{more} looks like a test, but would never run: {cause} makes {folder} a test, \
         which does not use it\nMove one of the two, or start the subfolder's name with _"
    )))
}

fn has_checks(script: &str) -> bool {
    let mut commands = script.split(['\n', ';']).filter_map(|command| command.split_whitespace().next());
    commands.any(|command| ["test", "assert", "expect"].contains(&command))
}

/// Whether some text has a path that goes through the last part of `folder`.
fn names(text: &str, folder: &str) -> bool {
    let name = folder.rsplit('/').next().unwrap_or(folder);
    let in_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    text.match_indices(&format!("{name}/")).any(|(at, _)| !text[..at].ends_with(in_name))
}

fn mentions_in(folder: &Path, contents: &Contents) -> Result<String> {
    let files = contents.sources.iter().chain(&contents.scripts).chain(&contents.makefile);
    files.map(|name| code_of(&folder.join(name))).collect()
}
