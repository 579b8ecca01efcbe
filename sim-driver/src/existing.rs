//! Firmware that the project builds itself: running that build, and making sure that its image is up to date.

mod command;
mod dates;
mod dry_run;
pub mod git;
mod meaning;
mod staleness;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use blessim_host::{real_path, slashed};
use blessim_program::Program;
use blessim_program::project::Compilation;

pub use self::command::run as run_command;
pub use self::dates::modified;
pub use self::dry_run::DryRun;
use crate::build::Mode;
use crate::error::{Error, Result};
use crate::files;
use crate::once::Once;
use crate::plan::{BuildCommand, Firmware, Run};
use crate::result::Failure;
use crate::suite::Suite;

/// The builds and the images of a suite. Each is seen to once, however many tests need it.
pub struct Projects {
    suite: Arc<Suite>,
    /// Whether build commands are run.
    may_build: bool,
    is_frozen: bool,
    builds: Once<BuildCommand, Finished>,
    /// The command that each image comes from.
    makers: Once<PathBuf, BuildCommand>,
    /// Why each image is out of date, if it is.
    images: Once<PathBuf, Result<Option<String>>>,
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
        Self {
            suite,
            may_build,
            is_frozen: mode == Mode::Frozen,
            builds: Once::new(),
            makers: Once::new(),
            images: Once::new(),
        }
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
        if let Some(BuildCommand { text: build, .. }) = run.build.as_ref().filter(|_| self.is_frozen)
            && let Some((name, _)) = images(run).find(|(_, image)| image.is_none())
        {
            let advice = "A project's own image is never pinned. Install its compiler, and leave --frozen out";
            return Err(
                Error(format!("{name} is missing, and --frozen keeps `{build}` from making it\n{advice}")).into()
            );
        }
        for image in images(run).filter_map(|(_, image)| image) {
            let modules = || program_of(run, &image, compilations.clone()).modules().map_err(Error);
            if let Some(stale) = self.images.get(&image, || staleness::why_stale(&self.suite, &image, modules))? {
                let advice = match run.build.as_ref().filter(|_| self.may_build) {
                    Some(build) => format!(
                        "`{}` did not rebuild it. Build from clean, and add the file to the build's dependencies",
                        build.text
                    ),
                    None => "Rebuild it, or have that done before the tests, as with build = \"make\"".into(),
                };
                return Err(Error(format!("{stale}\n{advice}")).into());
            }
        }
        Ok(compilations)
    }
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
