//! Which files and which of their mutants a command line asks for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use blessim_host::real_path;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::args::MutateArgs;
use super::mutant::{File, Mutant};
use crate::error::{Error, Result};
use crate::existing::git;
use crate::files::extension;
use crate::relative::relative;
use crate::suite::{Suite, here};

/// Those of the firmware's files that may be changed. Without `--file`, what is in `tests/` is left alone if anything is not.
pub fn files(args: &MutateArgs, suite: &Suite, all: BTreeSet<PathBuf>) -> Result<BTreeSet<PathBuf>> {
    let tests = suite.real_root.join("tests");
    let places: Vec<_> = args.only.iter().chain(&args.debug).collect();
    let allowed = if args.files.is_empty() { all.clone() } else { matching(&args.files, suite, &all)? };
    if places.is_empty() {
        let has_own_c = all.iter().any(|file| !file.starts_with(&tests) && extension(file) == "c");
        let spares_tests = args.files.is_empty() && has_own_c;
        return Ok(allowed.into_iter().filter(|file| !(spares_tests && file.starts_with(&tests))).collect());
    }
    let mut chosen = BTreeSet::new();
    for place in places {
        let named = matching(&[glob::Pattern::escape(split(place).0)], suite, &all)?;
        if named.is_disjoint(&allowed) {
            return Err(Error(format!("{place} is in none of the files that --file names")));
        }
        chosen.extend(named.intersection(&allowed).cloned());
    }
    Ok(chosen)
}

/// The files that match any of some patterns. A pattern that matches none is an error.
fn matching(patterns: &[String], suite: &Suite, all: &BTreeSet<PathBuf>) -> Result<BTreeSet<PathBuf>> {
    let (here, mut chosen) = (here()?, BTreeSet::new());
    for text in patterns {
        let pattern = glob::Pattern::new(text.replace('\\', "/").trim_start_matches("./").trim_end_matches('/'));
        let pattern = pattern.map_err(|error| Error(format!("--file {text}: {error}")))?;
        let matches = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let names = [relative(&here, path), relative(&suite.real_root, path), name];
            names.iter().any(|name| pattern.matches(name)) || pattern.matches_path(path)
        };
        // A folder stands for all that is in it, but is not found by its name alone.
        let folder = real_path(text).ok();
        let is_chosen = |file: &&PathBuf| matches(file) || folder.as_ref().is_some_and(|it| file.starts_with(it));
        if !all.iter().any(|file| is_chosen(&file)) {
            return Err(Error(format!("\"{text}\" matches no C that the firmware of these tests is built from")));
        }
        chosen.extend(all.iter().filter(is_chosen).cloned());
    }
    Ok(chosen)
}

/// Parts `FILE:LINE:COLUMN` into the file and all from the first colon on.
fn split(place: &str) -> (&str, &str) {
    let mut file = place;
    while let Some((rest, _)) = file.rsplit_once(':').filter(|(_, number)| number.parse::<u32>().is_ok()) {
        file = rest;
    }
    place.split_at(file.len())
}

/// Whether a mutant is at a place, which may be only the start of its name.
fn is_at(mutant: &Mutant, place: &str) -> bool {
    let (file, numbers) = split(place);
    let is_file = real_path(file).map_or_else(|_| mutant.file.path.ends_with(file), |path| path == mutant.file.path);
    is_file && format!("{}:", split(&mutant.id).1).starts_with(&format!("{numbers}:"))
}

/// Narrows the mutants down. A place that has none is an error.
pub fn mutants(args: &MutateArgs, suite: &Suite, mut mutants: Vec<Mutant>) -> Result<Vec<Mutant>> {
    let places: Vec<_> = args.only.iter().chain(&args.debug).collect();
    if let Some(idle) = places.iter().find(|place| !mutants.iter().any(|mutant| is_at(mutant, place))) {
        return Err(Error(format!("there is no mutant at {idle}; `blessim mutate --list` shows all")));
    }
    mutants.retain(|mutant| places.is_empty() || places.iter().any(|place| is_at(mutant, place)));
    if let Some(reference) = &args.since {
        let mut kept = Vec::new();
        for mutants in mutants.chunk_by(|a, b| a.file.path == b.file.path) {
            let new = new_lines(&mutants[0].file, reference, suite)?;
            kept.extend(mutants.iter().map(|mutant| new.range(mutant.start.0..=mutant.end.0).next().is_some()));
        }
        let mut kept = kept.into_iter();
        mutants.retain(|_| kept.next() == Some(true));
    }
    // The mutants of a function share work, so they stay together.
    let name = |mutant: &Mutant| format!("{} {}", relative(&suite.real_root, &mutant.file.path), mutant.function.name);
    mutants.retain(|mutant| args.shard.is_none_or(|shard| shard.holds(&name(mutant))));
    Ok(mutants)
}

/// The numbers of a file's lines that it did not have where the present branch parted from another.
fn new_lines(file: &File, reference: &str, suite: &Suite) -> Result<BTreeSet<u32>> {
    let Some(commit) = git::fork_point(&file.path, reference) else {
        // A file of a submodule or of another repository is not the branch's own work.
        return match git::fork_point(&suite.real_root.join("tests"), reference) {
            Some(_) => Ok(BTreeSet::new()),
            None if git::fork_point(&suite.real_root.join("tests"), "HEAD").is_none() => {
                Err(Error("--since needs git, and a suite that is in a repository with a commit".into()))
            }
            None => Err(Error(format!(
                "--since {reference}: git knows no such commit in the history of this one\nA shallow clone may lack it"
            ))),
        };
    };
    let old = git::contents(&file.path, &commit).unwrap_or_default();
    let [old, new] =
        [&old, &file.text].map(|text| Vec::from_iter(text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii)));
    let changes = capture_diff_slices(Algorithm::Patience, &old, &new);
    let changed = changes.iter().filter(|change| change.tag() != DiffTag::Equal);
    Ok(changed.flat_map(|change| change.new_range()).map(|line| line as u32 + 1).collect())
}
