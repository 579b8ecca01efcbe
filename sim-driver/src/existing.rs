//! Firmware that the project builds itself: running that build, and making sure that its image is up to date.

mod command;
mod dates;
mod deleted;
mod dry_run;
pub mod git;
mod meaning;
mod setting;
mod staleness;
pub mod suspects;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use blessim_host::{real_path, slashed};
use blessim_program::Program;
use blessim_program::project::Compilation;

pub use self::command::run as run_command;
use self::dates::Backdated;
pub use self::dates::modified;
pub use self::dry_run::DryRun;
pub use self::meaning::without_comments;
use crate::build::Mode;
use crate::error::{Error, Result};
use crate::files;
use crate::once::Once;
use crate::plan::{BuildCommand, Firmware, Run};
use crate::result::Failure;
use crate::suite::Suite;

const NEVER_PINNED: &str = "A project's own image is never pinned. Install its compiler, and leave --frozen out";

/// The builds and the images of a suite. Each is seen to once, however many tests need it.
pub struct Projects {
    suite: Arc<Suite>,
    mode: Mode,
    /// Whether build commands are run.
    may_build: bool,
    builds: Once<BuildCommand, Finished>,
    /// The command that each image comes from.
    makers: Once<PathBuf, BuildCommand>,
    /// Why each image is out of date, if it is. The key also has the build that `--frozen` has left out.
    images: Once<(PathBuf, Option<BuildCommand>), Result<Option<String>>>,
}

/// What came of a build command.
#[derive(Clone)]
struct Finished {
    /// The test that needed it first, which shows what it printed.
    first_test: PathBuf,
    outcome: command::Outcome,
}

impl Projects {
    pub fn new(suite: Arc<Suite>, mode: Mode) -> Self {
        let may_build = mode != Mode::Frozen && !command::is_within_build(&suite.real_root);
        Self { suite, mode, may_build, builds: Once::new(), makers: Once::new(), images: Once::new() }
    }

    /// Runs the builds that some runs need, one at a time. A failure is kept for those runs.
    pub fn build_all(&self, runs: &[&Run]) {
        let built = runs.iter().filter(|run| self.may_build && run.build.is_some());
        let images: BTreeSet<_> = built.flat_map(|run| images(run)).filter_map(|(_, image)| image).collect();
        // A checkout dates its files in name order, so make may take an old image for a new one.
        let checked_out = images.iter().flat_map(|image| checked_out_forms(image));
        let _backdated: Vec<_> = BTreeSet::from_iter(checked_out).into_iter().filter_map(Backdated::new).collect();
        runs.iter().for_each(|run| _ = self.build(run, &mut Vec::new()));
    }

    /// Runs the build that a run needs, unless that has been done, and gives the compiler's commands that are known.
    pub fn build(&self, run: &Run, log: &mut Vec<String>) -> Result<Arc<[Compilation]>, Failure> {
        let Some(build) = run.build.as_ref().filter(|_| self.may_build) else { return Ok([].into()) };
        let Finished { first_test, outcome } = self.builds.get(build, || {
            // Two builds in one tree would get in each other's way, even if two drivers start them.
            let _lock = self.suite.create_in_cache("building").ok().and_then(|folder| files::lock(&folder));
            Finished { first_test: run.folder.clone(), outcome: command::run(&self.suite.real_root, build) }
        });
        let is_first = first_test == run.folder;
        if let Some(how) = outcome.failure {
            let said =
                if is_first { outcome.said } else { format!("Its output is shown for {}", slashed(&first_test)) };
            return Err(Failure::Build(format!("`{}` {how}\n{said}", build.text).trim_end().into()));
        }
        log.push(build.text.clone());
        log.extend(Some(outcome.said).filter(|said| is_first && !said.is_empty()));
        for (name, image) in images(run) {
            let image = image.ok_or_else(|| Error(format!("`{}` succeeded, but did not make {name}", build.text)))?;
            let maker = self.makers.get(&image, || build.clone());
            if maker != *build {
                let (first, second) = (&maker.text, &build.text);
                let advice = "Give each build an image of its own";
                return Err(Error(format!("{name} is the image of both `{first}` and `{second}`\n{advice}")).into());
            }
        }
        Ok(outcome.compilations)
    }

    /// Builds what a run needs, and gives all that is known of the compiler's flags.
    pub fn compilations(&self, run: &Run, log: &mut Vec<String>) -> Result<Arc<[Compilation]>, Failure> {
        Ok(self.build(run, log)?.iter().cloned().chain(given_flags(run)).collect())
    }

    /// The same for ready images, and refuses one that is out of date.
    pub fn prepare(&self, run: &Run, log: &mut Vec<String>) -> Result<Arc<[Compilation]>, Failure> {
        let compilations = self.compilations(run, log)?;
        if run.has_bare_images {
            return Ok(compilations);
        }
        for (name, image) in images(run) {
            match (image, self.skipped_build(run)) {
                (Some(image), _) => self.check(run, &image, &compilations)?,
                (None, Some(BuildCommand { text, .. })) => {
                    let why = format!("{name} is missing, and --frozen keeps `{text}` from making it");
                    return Err(Error(format!("{why}\n{NEVER_PINNED}")).into());
                }
                (None, None) => {}
            }
        }
        Ok(compilations)
    }

    /// Refuses an image of a run's build that is out of date, if a script, an argument or a Makefile has `loaded` it.
    pub fn check_loaded(&self, run: &Run, loaded: &[PathBuf], compilations: &Arc<[Compilation]>) -> Result<()> {
        let is_of_suite =
            |image: &PathBuf| ["tests", ".blessim"].iter().any(|it| image.starts_with(self.suite.real_root.join(it)));
        let resolved = loaded.iter().filter(|_| run.build.is_some()).filter_map(|image| real_path(image).ok());
        resolved.filter(|image| !is_of_suite(image)).try_for_each(|image| self.check(run, &image, compilations))
    }

    /// The build of a run, if `--frozen` leaves it out.
    fn skipped_build<'a>(&self, run: &'a Run) -> Option<&'a BuildCommand> {
        run.build.as_ref().filter(|_| self.mode == Mode::Frozen)
    }

    /// Fails if the image at a resolved path is out of date.
    fn check(&self, run: &Run, image: &Path, compilations: &Arc<[Compilation]>) -> Result<()> {
        let skipped = self.skipped_build(run);
        let modules = || program_of(run, image, compilations.clone()).modules().map_err(Error);
        let why_stale = || staleness::why_stale(&self.suite, image, skipped, modules);
        let build = run.build.as_ref().filter(|_| self.may_build || skipped.is_some());
        let edited_setting = || {
            let old = setting::other_command(&self.suite, run, image, build?, self.may_build)?;
            Some(format!("{} is out of date: it was built when `build` was `{old}`", slashed(&self.suite.shown(image))))
        };
        let edited_file = self.images.get(&(image.into(), skipped.cloned()), why_stale)?;
        let remedy = if edited_file.is_some() { ", and add the file to the build's dependencies" } else { "" };
        let Some(stale) = edited_file.or_else(edited_setting) else {
            if let Some(build) = build {
                setting::record(&self.suite, run, image, build);
            }
            return Ok(());
        };
        let advice = match &run.build {
            Some(BuildCommand { text, .. }) if skipped.is_some() => {
                format!("--frozen keeps `{text}` from making it again\n{NEVER_PINNED}")
            }
            Some(BuildCommand { text, .. }) if self.may_build => {
                format!("`{text}` did not rebuild it. Build from clean{remedy}")
            }
            _ => "Rebuild it, or have that done before the tests, as with build = \"make\"".into(),
        };
        Err(Error(format!("{stale}\n{advice}")))
    }
}

/// An image and those that it may have been made from, as far as they come from git and have not been built since.
fn checked_out_forms(image: &Path) -> Vec<PathBuf> {
    if !git::is_committed(image) {
        return Vec::new();
    }
    let moves = git::Moves::around(image);
    let others = ["ihx", "hex", "elf"].into_iter().map(|kind| image.with_extension(kind));
    others.chain([image.into()]).filter(|file| moves.have_dated(file) && git::is_committed(file)).collect()
}

/// The name of each ready image of a run, and its resolved path if it is there.
fn images(run: &Run) -> impl Iterator<Item = (&String, Option<PathBuf>)> {
    let names = if let Firmware::Images(names) = &run.firmware { &names[..] } else { &[] };
    names.iter().map(|name| (name, real_path(run.folder.join(name)).ok()))
}

/// A run's `cflags`, as flags that all the sources of its image were compiled with.
fn given_flags(run: &Run) -> Option<Compilation> {
    if run.cflags.is_empty() {
        return None;
    }
    let folder = real_path(&run.folder).ok()?;
    Some(Compilation { folder, file: None, arguments: run.cflags.clone() })
}

/// What the files beside a ready image say of it.
pub fn program_of(run: &Run, image: &Path, compilations: Arc<[Compilation]>) -> Program {
    let mut program = Program::new(run.model);
    program.set_compilations(compilations);
    program.add_image(image);
    program
}

/// The sources and headers that a run's ready images were built from, as far as that can be found out.
pub fn sources_of(run: &Run) -> Vec<PathBuf> {
    let modules_of = |image: PathBuf| program_of(run, &image, given_flags(run).into_iter().collect()).modules();
    let modules = images(run).filter_map(|(_, image)| modules_of(image?).ok()).flatten();
    modules.flat_map(|module| module.files).collect()
}
