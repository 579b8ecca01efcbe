//! Projects with a Makefile.

use std::path::{Path, PathBuf};

use blessim_host::slashed;

use super::guess::{Guess, Guesses};
use super::project::{Project, missing};
use crate::contents::MAKEFILES;
use crate::existing::DryRun;
use crate::files::extension;
use crate::plan::BuildCommand;
use crate::process::quote;

/// The targets that may build the firmware. The first is the default.
const TARGETS: [&str; 4] = ["", "all", "build", "hex"];
/// Words in the names of programs that write to a chip, which a test must not do.
const PROGRAMMERS: [&str; 16] = [
    "stcgal", "stc8prog", "flash", "avrdude", "prog", "isp", "ch55", "openocd", "dfu", "fxload", "cc-tool", "ec2",
    "upload", "minipro", "sudo", "stvp",
];

pub fn guess(project: &Project, folder: &Path) -> Option<Guesses> {
    let makefile = MAKEFILES.iter().map(|name| folder.join(name)).find(|path| path.is_file())?;
    if folder.join("CMakeCache.txt").exists() {
        return None;
    }
    let (shown, kind) = (project.shown(folder), format!("a Makefile, {}", project.shown(&makefile)));
    let command = |target: &str| {
        let within = ["-C", &shown].into_iter().filter(|_| shown != ".");
        quote(["make"].into_iter().chain(within).chain([target].into_iter().filter(|it| !it.is_empty())))
    };
    let dry_run = |target: &str| {
        (command(target), DryRun::of(&BuildCommand { text: command(target), folder: project.root.clone() }))
    };
    let (mut build, plan) = TARGETS.into_iter().map(dry_run).find(|(_, plan)| !images(plan).is_empty())?;
    let (mut why, images) = (format!("from {}", project.shown(&makefile)), images(&plan));
    let image = images.iter().min_by_key(|image| super::images::rank(image))?;
    if let Some(harm) = harm(&plan) {
        // The Makefile may have a rule for the linker's image, or for a copy of it.
        let within = image.strip_prefix(folder).unwrap_or(image);
        let targets = ["ihx", "hex", "bin"].map(|kind| slashed(&within.with_extension(kind)));
        let others = targets.iter().map(String::as_str).chain(TARGETS).map(dry_run);
        let mut harmless = others.filter(|(_, plan)| self::images(plan).contains(image) && self::harm(plan).is_none());
        match harmless.next() {
            Some((other, _)) => (why, build) = (format!("{why}; `{build}` {harm}"), other),
            None if programmer(&plan).is_some() => {
                let failure =
                    Some(format!("`{build}` {harm}, so it was not run. Set `build` to a command that only builds"));
                let image = Some(Guess::new(project.shown(image), why));
                return Some(Guesses { kind, folder: folder.into(), image, failure, ..Guesses::default() });
            }
            None => {}
        }
    }
    let compilations = plan.compilations();
    let flags =
        compilations.iter().take(1).map(|it| Guess::new(it.arguments.join(" "), "the flags that make gives SDCC"));
    Some(Guesses {
        kind,
        folder: folder.into(),
        build: Some(Guess::new(build, why)),
        missing_tool: missing("sdcc"),
        image: Some(Guess::new(project.shown(image), "what make links")),
        compiled: compilations.iter().filter_map(|it| it.source()).collect(),
        clues: flags.chain(with_included(makefile, folder).iter().map(|file| project.clue(file))).collect(),
        ..Guesses::default()
    })
}

/// A makefile, and those that it includes by a plain path. Make runs in `folder`.
fn with_included(makefile: PathBuf, folder: &Path) -> Vec<PathBuf> {
    let text = super::project::text(&makefile);
    let names = text.lines().filter_map(|line| line.trim_start_matches('-').strip_prefix("include "));
    let included =
        names.flat_map(str::split_whitespace).filter_map(|name| blessim_host::real_path(folder.join(name)).ok());
    [makefile].into_iter().chain(included).collect()
}

/// The images that SDCC would link.
fn images(plan: &DryRun) -> Vec<PathBuf> {
    let links = plan.calls_of_sdcc().filter(|call| !call.arguments.iter().any(|it| ["-c", "-S"].contains(&&**it)));
    let image = |call: blessim_program::project::Compilation| {
        let first = call.arguments.iter().find(|word| ["c", "rel"].contains(&&*extension(word)))?;
        let named = Path::new(Path::new(first).file_name()?).with_extension("ihx");
        let path = match call.values("-o").next() {
            Some(folder) if folder.ends_with('/') => call.folder.join(folder).join(named),
            Some(file) => call.folder.join(file),
            None => call.folder.join(named),
        };
        Some(path.components().collect())
    };
    links.filter_map(image).collect()
}

fn programmer(plan: &DryRun) -> Option<&str> {
    let mut programs = plan.commands().filter_map(|(_, words)| {
        // A script's name follows that of its interpreter.
        words
            .iter()
            .take(2)
            .map(|word| word.rsplit('/').next().unwrap_or_default())
            .find(|it| !it.starts_with("python"))
    });
    programs.find(|name| PROGRAMMERS.iter().any(|word| name.to_lowercase().contains(word)))
}

/// What a build does that a test cannot have, in words that follow its name.
fn harm(plan: &DryRun) -> Option<String> {
    let commands: Vec<_> = plan.commands().map(|(_, words)| words).collect();
    let after_link = commands.rsplit(|words| words.first().is_some_and(|program| program.contains("sdcc"))).next()?;
    let deletes_map =
        |words: &&[String]| words.first().is_some_and(|it| it == "rm") && words.iter().any(|it| extension(it) == "map");
    let flashes = programmer(plan).map(|name| format!("runs {name}"));
    flashes.or_else(|| after_link.iter().any(deletes_map).then(|| "deletes the debug files".into()))
}
