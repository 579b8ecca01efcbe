//! Tests with a Makefile. `test-lib.mk` calls back for each build and each simulation, and every
//! such step leaves its result in a journal, so no recipe can hide a failure.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use blessim_core::backend::{Engine, Factory};
use blessim_script::CaseNames;
use serde::{Deserialize, Serialize};

use super::{Context, Launch, Observed, Options, Wanted};
use crate::Families;
use crate::build::{Built, Mode, Recipe};
use crate::contents::{Contents, code_of};
use crate::error::{At, Error, Result};
use crate::files::{self, extension, slashed};
use crate::plan::{self, Run};
use crate::process::{self, End};
use crate::result::{Block, Failure};
use crate::suite::Suite;

const LIBRARY: &str = include_str!("../../include/test-lib.mk");
const VARIABLE: &str = "BLESSIM_STEP";
const ENGINES: [Engine; 3] = [Engine::Auto, Engine::Interpret, Engine::Compile];

/// What a step needs to know of the run that it is part of.
#[derive(Deserialize, Serialize)]
struct Brief {
    root: PathBuf,
    test: String,
    config: Option<String>,
    scratch: PathBuf,
    mode: Mode,
    engine: usize,
    wanted: Wanted,
    limit: Duration,
    timeout: Duration,
    substitutes: BTreeMap<String, Built>,
}

/// A line of the journal.
#[derive(Default, Deserialize, Serialize)]
struct Entry {
    observed: Observed,
    built: Option<Target>,
    /// The images of a simulation that no step has built.
    ready: Vec<String>,
    /// The scripts and the flags of a simulation.
    simulated: Option<Vec<String>>,
}

/// An image that a step has built.
#[derive(Deserialize, Serialize)]
struct Target {
    name: String,
    sources: Vec<String>,
    flags: Vec<String>,
    built: Built,
}

/// The recipe of a target. Make puts the prerequisite of the pattern rule first, so its sources are in no order.
fn recipe(run: &Run, sources: &[String], flags: &[String]) -> Recipe {
    run.recipe(sources, sources, &plan::rebase_flags(flags, ""))
}

fn journal(scratch: &Path) -> Result<Vec<Entry>> {
    let path = scratch.join("journal");
    let text = fs::read_to_string(&path).at(&path)?;
    text.lines().map(|line| serde_json::from_str(line).at(&path)).collect()
}

fn append(path: &Path, bytes: &[u8]) -> Result<()> {
    File::options().create(true).append(true).open(path).and_then(|mut file| file.write_all(bytes)).at(path)
}

/// Runs make. Gives how it ended, what it printed, and the journal.
fn make(context: &Context, run: &Run) -> Result<(End, String, Vec<Entry>)> {
    let scratch = context.suite.scratch()?;
    append(&scratch.path().join("test-lib.mk"), LIBRARY.as_bytes())?;
    append(&scratch.path().join("journal"), b"")?;
    let brief = Brief {
        root: context.suite.real_root.clone(),
        test: slashed(run.folder.strip_prefix(context.suite.tests()).at(&run.folder)?),
        config: run.config.clone(),
        scratch: scratch.path().into(),
        mode: context.options.mode,
        engine: ENGINES.iter().position(|&engine| engine == context.options.engine).unwrap_or_default(),
        wanted: context.options.wanted,
        limit: run.limit,
        timeout: run.timeout,
        substitutes: run.substitutes.clone(),
    };
    let built = slashed(scratch.path());
    let mut make = Command::new("make");
    // No file's date may let a recipe be skipped.
    make.current_dir(&run.folder).args(["--always-make", "--no-print-directory", "-I"]).arg(&built);
    make.env(VARIABLE, serde_json::to_string(&brief).at(&run.folder)?).env("BLESSIM_BUILT", &built);
    make.env("BLESSIM", slashed(&process::own_program().at("blessim")?));
    // These are meant for an outer make or the host's compiler.
    for name in ["MAKEFLAGS", "GNUMAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEFILES", "CFLAGS", "CPPFLAGS", "LDFLAGS"] {
        make.env_remove(name);
    }
    // Each step has the same limit, and gets the time to say where the firmware was.
    let finished = process::run(&mut make, run.timeout.saturating_mul(2), run.max_output)?;
    let said = finished.text().replace(&format!("{built}/"), "");
    Ok((finished.end, said, journal(scratch.path())?))
}

/// Runs a test to find its images: the name and the recipe of each that it builds, and the paths of the ready ones.
pub fn images(context: &Context, run: &Run) -> Result<(BTreeMap<String, Recipe>, Vec<String>)> {
    let _lock = files::lock(&run.folder);
    files::empty_folder(&run.folder.join("out"), |_, _| false)?;
    let (.., entries) = make(context, run)?;
    let targets = entries.iter().filter_map(|entry| entry.built.as_ref());
    let recipes = targets.map(|it| (it.name.clone(), recipe(run, &it.sources, &it.flags))).collect();
    Ok((recipes, entries.into_iter().flat_map(|entry| entry.ready).collect()))
}

pub(super) fn run(context: &Context, run: &Run, observed: &mut Observed) -> Result<(), Failure> {
    observed.log.push("make".into());
    let (end, said, entries) = make(context, run)?;
    let simulated = entries.iter().any(|entry| entry.simulated.is_some());
    let given: Vec<_> = entries.iter().flat_map(|entry| entry.simulated.iter().flatten()).cloned().collect();
    let mut names = CaseNames::default();
    for Entry { observed: step, .. } in entries {
        observed.failures.extend(step.failures);
        observed.status = observed.status.filter(|&status| status != 0).or(step.status).or(observed.status);
        observed.errors += step.errors;
        observed.mistakes += step.mistakes;
        observed.printed += step.printed;
        observed.blocks.extend(step.blocks.into_iter().map(|block| Block { name: names.unique(&block.name), ..block }));
        observed.losses.extend(step.losses);
        observed.notes.extend(step.notes);
        observed.log.extend(step.log);
        observed.analysis.coverage.add(&step.analysis.coverage);
        observed.analysis.profile.merge(&step.analysis.profile);
    }
    match end {
        End::TimedOut => observed.failures.push(Failure::Timeout(run.timeout, None)),
        End::OverCap => observed.failures.push(Failure::OutputCap(run.max_output)),
        End::Exited(status) if status.success() => observed.log.extend(Some(said).filter(|said| !said.is_empty())),
        End::Exited(_) if observed.failures.is_empty() => observed.failures.push(Failure::Make(said)),
        End::Exited(_) => {}
    }
    if observed.failures.is_empty() {
        refuse_idle_scripts(run, &given)?;
    }
    // With nothing simulated there are no outputs worth comparing.
    match observed.failures.pop_if(|_| !simulated) {
        Some(failure) => Err(failure),
        None => Ok(()),
    }
}

/// Fails if a script in the test's folder was not run, and nothing could have run it unseen.
/// `given` are the scripts and the flags of all simulations.
fn refuse_idle_scripts(run: &Run, given: &[String]) -> Result<()> {
    let mut mentions = given.join(" ");
    if run.scripts.iter().all(|script| mentions.contains(script)) {
        return Ok(());
    }
    mentions += &run.args.join(" ");
    for script in &run.scripts {
        mentions += &code_of(&run.folder.join(script))?;
    }
    let makefile = code_of(&run.folder.join(Contents::of(&run.folder)?.makefile.unwrap_or_default()))?;
    let has_own_recipes = makefile.lines().any(|line| line.starts_with('\t') && !line.contains("run-sim"));
    let may_run = |script: &str| has_own_recipes && [script, "%.cmd", "*.cmd"].iter().any(|it| makefile.contains(it));
    match run.scripts.iter().find(|script| !mentions.contains(*script) && !may_run(script)) {
        Some(idle) => {
            let why = "never ran: make it a prerequisite of a target in OUTPUTS that calls run-sim";
            Err(Error::at(&run.folder.join(idle), why))
        }
        None => Ok(()),
    }
}

/// `build TARGET SOURCE... with FLAG...` or `run TARGET PREREQUISITE... with FLAG...`.
pub fn step(words: &[String], families: Families, backend: Factory) -> Result<bool> {
    let misuse = || Error("--make-step is for test-lib.mk, under `blessim test`".into());
    let brief = std::env::var(VARIABLE).ok().and_then(|brief| serde_json::from_str::<Brief>(&brief).ok());
    let brief = brief.ok_or_else(misuse)?;
    let (head, flags) = words.split_at(words.iter().position(|word| word == "with").ok_or_else(misuse)?);
    let ([verb, target, files @ ..], flags) = (head, &flags[1..]) else { return Err(misuse()) };

    let suite = Suite::open(&brief.root, families)?;
    let runs = plan::runs(&suite, &brief.test, &Contents::of(&suite.tests().join(&brief.test))?)?;
    let run = runs.into_iter().find(|run| run.config == brief.config).ok_or_else(misuse)?;
    let run = &Run { limit: brief.limit, timeout: brief.timeout, substitutes: brief.substitutes, ..run };
    let engine = *ENGINES.get(brief.engine).ok_or_else(misuse)?;
    let context = Context::new(suite.into(), backend, Options { engine, mode: brief.mode, wanted: brief.wanted });

    let step = Step { context: &context, run, scratch: &brief.scratch, target, files, flags };
    let mut entry = Entry::default();
    let done = if verb == "build" { step.build(&mut entry) } else { step.simulate(&mut entry) };
    let succeeded = done.is_ok();
    entry.observed.failures.extend(done.err());
    let line = serde_json::to_string(&entry).at(target)? + "\n";
    append(&brief.scratch.join("journal"), line.as_bytes())?;
    Ok(succeeded)
}

struct Step<'a> {
    context: &'a Context,
    run: &'a Run,
    scratch: &'a Path,
    target: &'a str,
    files: &'a [String],
    flags: &'a [String],
}

impl Step<'_> {
    fn files_of_kind(&self, kinds: &[&str]) -> Vec<String> {
        self.files.iter().filter(|file| kinds.contains(&extension(file).as_str())).cloned().collect()
    }

    fn build(&self, entry: &mut Entry) -> Result<(), Failure> {
        let (run, sources) = (self.run, self.files_of_kind(&["c", "asm", "s", "rel", "lib"]));
        let name = self.target.replace(['/', '\\'], "-");
        let pin = format!("{}-{}", run.variant(), name.trim_end_matches(".ihx"));
        let mut built = match run.substitutes.get(self.target) {
            Some(substitute) => substitute.clone(),
            None => self.context.builder.build(&recipe(run, &sources, self.flags), &pin, &mut entry.observed.log)?,
        };
        entry.observed.notes.extend(built.note.take());
        fs::copy(run.folder.join(&built.image), self.scratch.join(name)).at(self.target)?;
        entry.built = Some(Target { name: self.target.into(), sources, flags: self.flags.into(), built });
        Ok(())
    }

    fn simulate(&self, entry: &mut Entry) -> Result<(), Failure> {
        let run = self.run;
        let targets = journal(self.scratch)?.into_iter().filter_map(|entry| entry.built);
        let built = run.substitutes.clone().into_iter().chain(targets.map(|it| (it.name, it.built)));
        let (built, images): (BTreeMap<_, _>, _) = (built.collect(), self.files_of_kind(&["ihx", "hex"]));
        entry.ready = images.iter().filter(|image| !built.contains_key(*image)).cloned().collect();
        let (out, scripts) = (run.folder.join("out"), self.files_of_kind(&["cmd"]));
        if images.is_empty() && scripts.is_empty() && !plan::gives_work(self.flags) {
            return Err(Error(format!("{} has no image and no script among its prerequisites", self.target)).into());
        }
        let args = [&run.args, self.flags].concat();
        // An outside simulator may have flags that ours lacks.
        let flags = match run.simulator {
            Some(_) => run.flags.clone(),
            None => blessim_console::parse_flags(run.family, &args, &run.folder).map_err(Error)?.0,
        };
        let launch =
            Launch { args: &args, flags: &flags, scripts: &scripts, ..Launch::of_named(run, images, &built, &out) };
        let printed = launch.simulate(self.context, &mut entry.observed)?;
        entry.observed.printed = (printed.stdout.len() + printed.stderr.len()) as u64;
        entry.simulated = Some([&scripts, self.flags].concat());

        for (name, bytes) in [(self.target, printed.stdout), ("stderr", printed.stderr)] {
            let path = out.join(name);
            files::create_under(&run.folder, path.parent().unwrap_or(&out))?;
            if path.is_symlink() {
                files::remove(&path)?;
            }
            if name == self.target || !bytes.is_empty() {
                append(&path, &bytes)?;
            }
        }
        Ok(())
    }
}
