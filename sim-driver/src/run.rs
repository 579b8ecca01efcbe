//! Carrying out one run, and collecting what it wrote.

mod embedded;
mod findings;
pub mod make;
mod outside;

use std::collections::BTreeMap;
use std::fs::{self, FileType};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use blessim_console::{Analysis, Flags};
use blessim_core::backend::{Engine, Factory};
use blessim_program::Cache;
use blessim_program::project::Compilation;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

pub use self::embedded::embedding;
use crate::build::{Builder, Built, Mode};
use crate::error::{At, Error, Result};
use crate::existing::Projects;
use crate::files::{self, Files};
use crate::plan::{Firmware, Run};
use crate::process;
use crate::result::{Block, Failure};
use crate::suite::Suite;

/// The output that holds what a simulator prints.
const STDOUT: &str = "stdout";

/// What all runs share.
pub struct Context {
    pub suite: Arc<Suite>,
    pub builder: Builder,
    pub projects: Projects,
    pub debug_files: Cache,
    pub backend: Factory,
    pub options: Options,
}

impl Context {
    pub fn new(suite: Arc<Suite>, backend: Factory, options: Options) -> Self {
        let projects = Projects::new(suite.clone(), options.mode);
        let builder = Builder::new(suite.clone(), options.mode);
        Self { builder, projects, debug_files: Cache::default(), suite, backend, options }
    }
}

/// How all the tests of a suite are run.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// The tier that runs the firmware.
    pub engine: Engine,
    /// What is done about pinned images.
    pub mode: Mode,
    /// What is found out besides the verdicts.
    pub wanted: Wanted,
}

/// What is found out about a run besides its verdict.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Wanted {
    /// Which lines have run.
    pub coverage: bool,
    /// Where the time went.
    pub profile: bool,
    /// Where differences come from.
    pub causes: bool,
    /// What the sanitizers find, unless a test says `sanitize = false`.
    pub sanitizers: bool,
}

/// What a run did.
#[derive(Default, Deserialize, Serialize)]
pub struct Observed {
    pub failures: Vec<Failure>,
    /// The firmware's first status other than 0, or 0, or none if it gave none.
    pub status: Option<i32>,
    /// How many commands failed that were neither checks nor in blocks, and how many of those were mistakes.
    pub errors: usize,
    pub mistakes: usize,
    /// How many bytes under `out/` are what simulators printed, which they have held to `max_output` themselves.
    pub printed: u64,
    /// The outputs that hold the pictures of displays, and what the parts on the board have lost.
    pub screens: Vec<PathBuf>,
    pub losses: Vec<String>,
    pub notes: Vec<String>,
    pub log: Vec<String>,
    pub analysis: Analysis,
    /// `None` if it never got as far as the simulator.
    #[serde(skip)]
    pub outputs: Option<Files>,
    pub blocks: Vec<Block>,
    /// Whether all that it printed came from `test` blocks that each check something.
    #[serde(skip)]
    pub checks_itself: bool,
    #[serde(skip)]
    pub time: Duration,
}

/// One start of a simulator.
pub struct Launch<'a> {
    pub run: &'a Run,
    /// The user's arguments, as written and as read.
    pub args: &'a [String],
    pub flags: &'a Flags,
    /// The cell of the simulator interface, if it has one.
    pub simif: Option<&'static str>,
    pub images: Vec<String>,
    /// What those were built from, where that is known.
    pub sources: Vec<String>,
    /// How the sources of a ready image were compiled, where that is known.
    pub compilations: Arc<[Compilation]>,
    pub scripts: &'a [String],
    pub out: &'a Path,
    /// The folder of an image that lasts only as long as this.
    _scratch: Option<Arc<TempDir>>,
}

/// What a simulator printed.
struct Printed {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    /// Whether it may have written files too.
    has_used_out: bool,
}

impl<'a> Launch<'a> {
    /// The simulator interface is left out for firmware that is known not to use it.
    fn new(run: &'a Run, images: Vec<String>, may_use_simif: bool, out: &'a Path) -> Self {
        let simif = run.simif.unwrap_or(may_use_simif).then(|| blessim_program::sdcc::port(run.model).simif);
        let (args, flags, scripts) = (&run.args, &run.flags, &run.scripts);
        Self {
            run,
            args,
            flags,
            simif,
            images,
            sources: Vec::new(),
            compilations: [].into(),
            scripts,
            out,
            _scratch: None,
        }
    }

    /// One of some images, of which each is among those that were `built` or else is the path of a ready one.
    fn of_named(run: &'a Run, names: Vec<String>, built: &BTreeMap<String, Built>, out: &'a Path) -> Self {
        let found: Vec<_> = names.iter().map(|name| built.get(name)).collect();
        let may_use_simif = names.is_empty() || found.iter().any(|it| it.is_none_or(|built| built.may_use_simif));
        let sources: Option<Vec<_>> = found.iter().map(|it| it.map(|built| &built.sources[..])).collect();
        let images = names.iter().zip(&found).map(|(name, it)| it.map_or(name, |built| &built.image).clone());
        Self { sources: sources.unwrap_or_default().concat(), ..Self::new(run, images.collect(), may_use_simif, out) }
    }

    /// Builds a run's firmware if need be.
    pub fn of(context: &Context, run: &'a Run, out: &'a Path, observed: &mut Observed) -> Result<Self, Failure> {
        if !run.substitutes.is_empty() {
            let names = match &run.firmware {
                Firmware::Images(images) if !run.by_make => images.clone(),
                _ => run.substitutes.keys().cloned().collect(),
            };
            return Ok(Self::of_named(run, names, &run.substitutes, out));
        }
        let compilations = context.projects.prepare(run, &mut observed.log)?;
        Ok(match &run.firmware {
            Firmware::Images(images) => Self { compilations, ..Self::new(run, images.clone(), true, out) },
            Firmware::Sources { paths, unordered } => {
                let recipe = run.recipe(paths, unordered, &[]);
                let Built { image, may_use_simif, sources, note, scratch } = match run.overlay.is_empty() {
                    true => context.builder.build(&recipe, run.variant(), &mut observed.log)?,
                    false => context.builder.build_with(&run.overlay, &recipe, &mut observed.log)?,
                };
                observed.notes.extend(note);
                Self { sources, _scratch: scratch, ..Self::new(run, vec![image], may_use_simif, out) }
            }
        })
    }

    /// The same with other flags.
    pub fn with_flags(self, flags: &'a Flags) -> Self {
        Self { flags, ..self }
    }

    /// The images as another program is told of them: a name that starts with a dash would be taken for a flag.
    fn operands(&self) -> Vec<String> {
        self.images.iter().map(|image| process::as_operand(image)).collect()
    }

    /// All of it as µCsim's command line says it.
    fn ucsim_args(&self) -> Vec<String> {
        let mut args: Vec<_> = self.simif.iter().flat_map(|cell| ["-I".into(), format!("if={cell}")]).collect();
        args.extend_from_slice(self.args);
        args.extend(self.scripts.iter().flat_map(|script| ["-e".into(), format!("exec \"{script}\"")]));
        if self.scripts.is_empty() && !self.args.iter().any(|arg| arg.starts_with("-e")) {
            args.push("-G".into());
        }
        [args, self.operands()].concat()
    }

    fn simulate(&self, context: &Context, observed: &mut Observed) -> Result<Printed> {
        match &self.run.simulator {
            Some(command) => {
                if self.run.is_sanitized(context.options.wanted.sanitizers) {
                    observed.notes.push("it is not sanitized, as it runs on another simulator".into());
                }
                outside::simulate(command, self, observed)
            }
            None => Ok(embedded::simulate(context, self, observed)),
        }
    }
}

/// Empties `out`, and gives each run that has a subfolder of it that subfolder.
///
/// Making a file takes as long as a small test. So the last `stdout` of our own simulator stays, as it may still be right.
pub fn prepare(out: &Path, runs: &[Run]) -> Result<()> {
    let keeps_stdout = !runs.iter().any(Run::is_outside);
    let is_kept = |path: &Path, kind: FileType| {
        let is_stdout = |run: &Run| keeps_stdout && kind.is_file() && path == run.out.join(STDOUT);
        runs.iter().any(|run| kind.is_dir() && path == run.out || is_stdout(run))
    };
    let subfolders = runs.iter().map(|run| &*run.out).filter(|&folder| folder != out);
    [out].into_iter().chain(subfolders).try_for_each(|folder| files::empty_folder(folder, is_kept))
}

/// Carries out one of a test's runs.
pub fn run(context: &Context, run: &Run, all: &[Run], observed: &mut Observed) -> Result<(), Failure> {
    let out = if run.is_outside() { &run.folder.join("out") } else { &run.out };
    let printed = if run.by_make {
        context.projects.build(run, &mut observed.log)?;
        make::run(context, run, observed).map(|()| None)
    } else {
        Launch::of(context, run, out, observed).and_then(|launch| Ok(Some(launch.simulate(context, observed)?)))
    };
    if out != &run.out {
        gather(out, run, all)?;
    }
    if printed.is_err() && !run.is_outside() {
        files::remove(&run.out.join(STDOUT))?;
    }
    let printed = printed?;
    let is_cut = observed.failures.iter().any(|failure| matches!(failure, Failure::OutputCap(_)));
    let mut outputs = match !is_cut && printed.as_ref().is_none_or(|printed| printed.has_used_out) {
        true => files::read_all(&run.out, run.max_output.saturating_add(observed.printed))?,
        false => Files::new(),
    };
    if let Some(Printed { stdout, stderr, .. }) = printed {
        for (name, bytes) in [(STDOUT, stdout), ("stderr", stderr)] {
            if name == "stderr" && bytes.is_empty() {
                continue;
            }
            let path = run.out.join(name);
            if outputs.keys().any(|file| file.starts_with(name)) {
                return Err(Error::at(&path, "the test wrote this file, whose name is taken by what it prints").into());
            }
            files::renew(&path, &bytes)?;
            outputs.insert(name.into(), bytes.into());
        }
    }
    observed.outputs = Some(outputs);
    Ok(())
}

/// Moves what an outside program wrote in `out/` to the folder of its configuration.
fn gather(out: &Path, run: &Run, all: &[Run]) -> Result<()> {
    files::create_under(&run.folder, &run.out)?;
    for entry in fs::read_dir(out).at(out)? {
        let entry = entry.at(out)?;
        if all.iter().all(|run| run.out != entry.path()) {
            fs::rename(entry.path(), run.out.join(entry.file_name())).at(entry.path())?;
        }
    }
    Ok(())
}
