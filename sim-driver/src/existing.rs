//! Firmware that the project builds itself: running that build, and making sure that its image is up to date.

mod command;
mod dates;
mod dry_run;
pub mod git;
mod meaning;
mod staleness;

use std::collections::HashMap;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use blessim_host::{real_path, slashed};
use blessim_program::project::{Compilation, recorded_compilations};
use blessim_program::{Module, Program};

pub use self::command::run as run_command;
pub use self::dry_run::DryRun;
use crate::build::Mode;
use crate::error::{Error, Result};
use crate::files;
use crate::plan::{BuildCommand, Firmware, Run};
use crate::result::Failure;
use crate::suite::Suite;

/// The builds and the images of a suite. Each is seen to once, however many tests need it.
pub struct Projects {
    suite: Arc<Suite>,
    /// Whether build commands are run.
    may_build: bool,
    builds: Once<BuildCommand, Finished>,
    /// The command that each image comes from.
    makers: Once<PathBuf, BuildCommand>,
    /// Whether the `compile_commands.json` of each image can be read, if it has one.
    databases: Once<PathBuf, Result<()>>,
    images: Once<PathBuf, Result<()>>,
}

/// What came of a build command.
#[derive(Clone)]
struct Finished {
    /// The test that needed it first, which shows what it printed.
    first_test: PathBuf,
    outcome: command::Outcome,
}

/// Values that are each worked out by the first thread that asks, while the others wait.
struct Once<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K: Clone + Eq + Hash, V: Clone> Once<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get(&self, key: &K, make: impl FnOnce() -> V) -> V {
        let cell = self.0.lock().expect("nothing panics under the lock").entry(key.clone()).or_default().clone();
        cell.get_or_init(make).clone()
    }
}

impl Projects {
    pub fn new(suite: Arc<Suite>, mode: Mode) -> Self {
        let may_build = mode != Mode::Frozen && !command::is_within_build(&suite.real_root);
        Self { suite, may_build, builds: Once::new(), makers: Once::new(), databases: Once::new(), images: Once::new() }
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

    /// Builds what a run needs, and refuses an image that is out of date. Gives what is known of the compiler's flags.
    pub fn prepare(&self, run: &Run, log: &mut Vec<String>) -> Result<Arc<[Compilation]>, Failure> {
        let found = self.build(run, log)?;
        if !matches!(run.firmware, Firmware::Images(_)) {
            return Ok([].into());
        }
        let compilations: Arc<[_]> = found.iter().cloned().chain(given_flags(run)).collect();
        for image in images(run).filter_map(|(_, image)| image) {
            let read = || recorded_compilations(image.parent().unwrap_or(&image)).map(drop).map_err(Error);
            // Without the linker's files no source is looked for, and the flags do not matter.
            if image.with_extension("map").exists() {
                self.databases.get(&image, read)?;
            }
            let modules = || modules_of(run, &image, &compilations);
            self.images.get(&image, || staleness::check(&self.suite, &image, modules)).map_err(|stale| {
                let advice = match run.build.as_ref().filter(|_| self.may_build) {
                    Some(build) => format!(
                        "`{}` did not rebuild it. Build from clean, and add the file to the build's dependencies",
                        build.text
                    ),
                    None => "Rebuild it, or have that done before the tests, as with build = \"make\"".into(),
                };
                Error(format!("{stale}\n{advice}"))
            })?;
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

fn modules_of(run: &Run, image: &Path, compilations: &Arc<[Compilation]>) -> Vec<Module> {
    let mut program = Program::new(run.model);
    program.set_compilations(compilations.clone());
    program.add_image(image);
    program.modules()
}

/// The sources and headers that a run's ready images were built from.
pub fn sources_of(run: &Run) -> Vec<PathBuf> {
    let compilations = given_flags(run).into_iter().collect();
    let modules = images(run).filter_map(|(_, image)| image).flat_map(|image| modules_of(run, &image, &compilations));
    modules.flat_map(|module| module.files).collect()
}
