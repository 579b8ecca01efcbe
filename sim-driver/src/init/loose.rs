//! Sources that have no build, or none that can run here. The driver then builds them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::guess::{Guess, Guesses};
use super::project::{Project, code};
use crate::new::seems_to_define;

/// Folders whose C is not the firmware's.
const ASIDE: [&str; 7] = ["test", "tests", "example", "examples", "demo", "tools", "host"];

fn has_main(file: &Path) -> bool {
    seems_to_define(&code(file, &["//"]), "main")
}

pub fn guess(project: &Project) -> Option<Guesses> {
    let is_aside = |file: &Path| project.shown(file).split('/').any(|part| ASIDE.contains(&part));
    let all: Vec<_> = project.files(&project.root, &["c"]).collect();
    let mains: Vec<_> = all.iter().copied().filter(|file| has_main(file)).collect();
    let main = *mains.iter().min_by_key(|file| (is_aside(file), file.iter().count(), !file.ends_with("main.c")))?;
    // SDCC cannot build what was written for Keil, and its image may be here.
    let is_keils =
        |file: &PathBuf| code(file, &[]).lines().any(|line| line.starts_with("sbit ") || line.contains(") interrupt "));
    if is_keils(main) && project.files(&project.root, &["hex"]).next().is_some() {
        return None;
    }
    // The folder of another program has that program's own files.
    let is_anothers = |file: &Path| {
        file.parent()
            .is_some_and(|folder| !main.starts_with(folder) && mains.iter().any(|other| other.parent() == Some(folder)))
    };
    let is_shared = |file: &&PathBuf| {
        !mains.contains(file) && !is_anothers(file) && (!is_aside(file) || file.parent() == main.parent())
    };
    let compiled = [main].into_iter().chain(all.into_iter().filter(is_shared)).cloned().collect();
    let others = (mains.len() > 1).then(|| format!("{} more files have a main, and were left out", mains.len() - 1));
    let unused = project.folders_with_builds().into_iter().next().map(|folder| {
        let folder = project.shown(&folder);
        format!("the build in {folder} was not seen to link with SDCC; to use it, replace `sources` with `build` and `image`")
    });
    Some(Guesses {
        kind: if unused.is_some() { "sources" } else { "sources with no build" }.into(),
        folder: project.root.clone(),
        compiled,
        notes: unused.into_iter().chain(others).collect(),
        ..Guesses::default()
    })
}

/// Has the driver build the sources, if nothing else gives an image.
pub fn take_over(project: &Project, guesses: &mut Guesses) {
    let has_image = guesses.image.as_ref().is_some_and(|image| project.root.join(&image.value).is_file());
    let why = match guesses.missing_tool {
        Some(tool) if has_image || tool == "sdcc" || guesses.compiled.is_empty() => {
            guesses.notes.push(format!("{tool} is not installed, so `build` is written as a comment"));
            guesses.failure =
                (!has_image).then(|| format!("There is no image yet. Install {tool}, and put `build` in force"));
            return;
        }
        Some(tool) => format!("as {tool} is not installed; `build` and `image` are written as comments"),
        None if guesses.build.is_none() && guesses.image.is_none() => "the C files around main".into(),
        None => return,
    };
    let headers = project
        .sources(guesses)
        .into_iter()
        .map(|source| source.why)
        .filter(|path| path.to_lowercase().ends_with(".h"));
    let folders: BTreeSet<_> =
        headers.map(|path| format!("-I{}", path.rsplit_once('/').map_or(".", |(folder, _)| folder))).collect();
    guesses.cflags.extend(folders);
    guesses.sources = Some(Guess::new(guesses.compiled.iter().map(|file| project.shown(file)).collect(), why));
}
