//! `blessim mutate`: small changes to the firmware's C, and whether the tests notice them.
//!
//! - `witness` is one test under one configuration, with the lines that it runs.
//! - `firmware` is an image of such a test, with what it takes to build that again.
//! - `plain` strips SDCC's extensions from the C, so that `changes` can parse it and list what can be changed.
//! - `mutant` is one such change to one file, and `choice` keeps those that the command line asks for.
//! - `workshop` compiles and links a mutant, and `trial` runs the tests that reach it.
//! - `control` discounts a failure that any change to the code would cause, such as an address in a baseline.
//! - `report` shows the results, and `console` opens the debugger on one mutant.

mod args;
mod changes;
mod choice;
mod console;
mod control;
mod firmware;
mod mutant;
mod plain;
mod report;
mod trial;
mod witness;
mod workshop;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use blessim_core::backend::Factory;
use blessim_host::{ctrl_c, slashed};
use rayon::ThreadPool;
use rayon::prelude::*;

pub use self::args::MutateArgs;
use self::firmware::{Firmware, Firmwares};
use self::mutant::{File, Mutant, Outcome, Status, mutants_of};
use self::report::Reports;
use self::trial::Trials;
use self::witness::Witness;
use self::workshop::Workshop;
use crate::contents::code_of;
use crate::driver::{Driver, Request};
use crate::error::{At, Error, Result};
use crate::files::stamp;
use crate::plan::{Run, Test};
use crate::report::describe;
use crate::result::{Case, Verdict};
use crate::run::{Context, Options, Wanted};
use crate::select::Selection;
use crate::{Families, discover};

pub fn run(args: &MutateArgs, families: Families, backend: Factory) -> Result<ExitCode> {
    let reports = Reports::open(args)?;
    let (suite, selection) = Selection::new(&args.filters, &args.configs, families)?;
    let suite = Arc::new(suite);
    let tests = selection.apply(&suite, discover::discover(&suite)?.tests, false)?;
    let pool = args.common.pool()?;
    let options = Options { engine: args.common.engine, ..Options::default() };
    let driver = Driver::new(suite.clone(), backend, options);
    let measuring =
        Context::new(suite, backend, Options { wanted: Wanted { coverage: true, ..options.wanted }, ..options });

    let interrupted = Arc::<AtomicBool>::default();
    if args.debug.is_none() {
        ctrl_c::catch_first(&interrupted);
    }
    let campaign = Campaign { args, driver: &driver, pool, interrupted: interrupted.clone(), reports };
    let status = campaign.run(&tests, &measuring);
    if interrupted.load(Ordering::Relaxed) {
        ctrl_c::die();
    }
    status
}

/// One call of the command.
struct Campaign<'a> {
    args: &'a MutateArgs,
    driver: &'a Driver,
    pool: ThreadPool,
    interrupted: Arc<AtomicBool>,
    reports: Reports,
}

impl<'a> Campaign<'a> {
    fn context(&self) -> &'a Context {
        self.driver.context()
    }

    fn run(mut self, tests: &[Test], measuring: &Context) -> Result<ExitCode> {
        self.driver.build(tests);
        self.check_green(tests)?;
        let (workshop, mut witnesses) = (Workshop::new(), self.witnesses(tests)?);
        let inputs = stamps_of(&witnesses);
        let mutants = self.mutants(&workshop, &witnesses)?;
        if self.args.list {
            return self.reports.list(&mutants).map(|()| ExitCode::SUCCESS);
        }
        witnesses.retain(|witness| mutants.iter().any(|mutant| witness.holds(mutant)));
        let measure =
            |mut witness: Witness<'a>| Ok((witness.name(None), witness.measure(measuring, &mutants).map(|()| witness)));
        let measured = self.each("tests measured", witnesses, measure)?;
        let witnesses = self.keep_usable(measured)?;
        self.check_modules(&workshop, &witnesses, &mutants)?;

        let trials = Trials::new(self.context(), &workshop, &witnesses);
        if self.args.debug.is_some() {
            let mutant = mutants.first().ok_or_else(|| Error("the other flags leave that mutant out".into()))?;
            return console::open(self.context(), &trials, &witnesses, mutant);
        }
        let outcomes = self.try_all(&trials, &mutants);
        // Make and outside simulators have left in `out/` what some mutant printed.
        for test in tests.iter().filter(|test| is_outside(test)) {
            self.driver.run(test, &Request::default())?;
        }
        let outcomes = outcomes?;
        if let Some((edited, _)) = inputs.iter().find(|(path, before)| stamp(path) != **before) {
            let edited = slashed(&self.context().suite.shown(edited));
            return Err(Error(format!("{edited} was edited during the run, so its results may be wrong")));
        }
        let has_passed = self.reports.end(&Vec::from_iter(mutants.iter().zip(&outcomes)))?;
        Ok(if has_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// Works on some items in parallel, under a bar of progress. Ctrl-C makes it fail.
    fn each<T: Send, R: Send>(
        &mut self,
        what: &str,
        items: Vec<T>,
        work: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (bar, interrupted) = (self.reports.progress(what, items.len()), &self.interrupted);
        let step = |item| match interrupted.load(Ordering::Relaxed) {
            true => Err(Error("Ctrl-C ended the run before any mutant was tried".into())),
            false => work(item).inspect(|_| bar.inc(1)),
        };
        // The error is that of the first item, whichever thread is first.
        let results: Vec<_> = self.pool.install(|| items.into_par_iter().map(step).collect());
        bar.finish_and_clear();
        results.into_iter().collect()
    }

    fn check_green(&mut self, tests: &[Test]) -> Result<()> {
        let (driver, suite) = (self.driver, &self.context().suite);
        let judge = |test: &Test| {
            let scratch = suite.scratch()?;
            let out = (!is_outside(test)).then(|| scratch.path().into());
            driver.run(test, &Request { out, ..Request::default() })
        };
        let judged = self.each("tests run", tests.iter().collect(), judge)?;
        let has_failed = |case: &&Case| case.verdict == Verdict::Failed && !case.is_implied;
        let Some(case) = judged.iter().flat_map(|judged| &judged.cases).find(has_failed) else { return Ok(()) };
        let why = case.failures.first().map(describe).unwrap_or_default();
        Err(Error(format!("the suite must pass before it is tried on mutants, and {} fails\n{why}", case.name())))
    }

    fn witnesses(&mut self, tests: &[Test]) -> Result<Vec<Witness<'a>>> {
        let firmwares = Firmwares::new(self.context());
        let runs = tests.iter().flat_map(|test| test.runs.iter().flatten().map(move |run| (test, run)));
        let prepare = |(test, run): (&Test, &Run)| {
            let is_known = run.excuse().map(|_| Err(Error("it is marked xfail".into())));
            let images = is_known.unwrap_or_else(|| firmwares.of(run));
            Ok((Witness::new(test, run, Vec::new()).name(None), images.map(|images| Witness::new(test, run, images))))
        };
        let prepared = self.each("images built", runs.collect(), prepare)?;
        self.keep_usable(prepared)
    }

    /// Tells of the named witnesses that cannot be used. It is an error if that is all of them.
    fn keep_usable(&mut self, all: Vec<(String, Result<Witness<'a>>)>) -> Result<Vec<Witness<'a>>> {
        let (mut usable, mut unusable) = (Vec::new(), Vec::new());
        for (name, witness) in all {
            match witness {
                Ok(witness) => usable.push(witness),
                Err(why) => unusable.push((name, why)),
            }
        }
        if let Some((name, why)) = unusable.first().filter(|_| usable.is_empty()) {
            return Err(Error(format!("no test can be run on mutants\n{name}: {why}")));
        }
        unusable.iter().try_for_each(|(name, why)| self.reports.note(&format!("{name} is left out: {why}")))?;
        Ok(usable)
    }

    fn mutants(&mut self, workshop: &Workshop, witnesses: &[Witness]) -> Result<Vec<Mutant>> {
        let (suite, firmwares) = (&self.context().suite, firmwares_of(witnesses));
        let modules = || firmwares.iter().flat_map(|firmware| &firmware.modules);
        let obstacles = || firmwares.iter().flat_map(|firmware| &firmware.obstacles);
        let all = modules().flat_map(|it| &it.unit.files).chain(obstacles().map(|(source, _)| source));
        let paths = choice::files(self.args, suite, all.cloned().collect())?;
        if let Some((source, why)) = obstacles().find(|(source, _)| paths.contains(source)) {
            return Err(unbuildable(&suite.shown(source), why));
        } else if paths.is_empty() {
            return Err(Error("the firmware of these tests has no C to change".into()));
        }
        let parse = |path: &PathBuf| {
            let file = Arc::new(File::read(path)?);
            let units = modules().map(|module| &module.unit).filter(|unit| unit.files.contains(path));
            let units: BTreeMap<_, _> = units.map(|unit| (unit.identity, unit)).collect();
            // Most headers have no functions.
            let views = units.values().filter(|_| file.text.contains(&b'{')).map(|unit| workshop.view(unit, &file));
            Ok((file.shown.clone(), mutants_of(&file, &views.collect::<Vec<_>>())))
        };
        let mut mutants = Vec::new();
        for (name, (found, unparsed)) in self.each("files parsed", paths.iter().collect(), parse)? {
            mutants.extend(found);
            for line in unparsed {
                self.reports.note(&format!("{name}:{line}: some of this cannot be parsed, and is not changed"))?;
            }
        }
        let scripts: String = scripts_of(witnesses).iter().filter_map(|script| code_of(script).ok()).collect();
        mutants.iter_mut().for_each(|mutant| mutant.keep_line_for(&scripts));
        choice::mutants(self.args, suite, mutants)
    }

    /// Makes sure that each module in which a mutant will be built compiles to what was tested.
    fn check_modules(&mut self, workshop: &Workshop, witnesses: &[Witness], mutants: &[Mutant]) -> Result<()> {
        let is_reached = |mutant: &&Mutant| witnesses.iter().any(|it| !it.parts_reaching(mutant).is_empty());
        let files: BTreeSet<_> = mutants.iter().filter(is_reached).map(|mutant| &mutant.file.path).collect();
        let (suite, mut seen) = (&self.context().suite, HashSet::new());
        let firmwares = firmwares_of(witnesses).into_iter();
        let mut modules: Vec<_> = firmwares.flat_map(|it| it.modules.iter().map(move |module| (it, module))).collect();
        modules
            .retain(|(_, it)| it.unit.files.iter().any(|file| files.contains(file)) && seen.insert(it.unit.identity));
        let check = |(firmware, module)| {
            let checked = workshop.check(firmware, module);
            checked.map_err(|failure| unbuildable(&suite.shown(&module.unit.files[0]), &firmware::in_words(failure)))
        };
        self.each("sources compiled", modules, check).map(drop)
    }

    /// Workers try the mutants in any order, and this thread reports them in theirs, so nothing depends on `-j`.
    fn try_all(&mut self, trials: &Trials, mutants: &[Mutant]) -> Result<Vec<Outcome>> {
        let (bar, (sender, receiver)) = (self.reports.progress("mutants", mutants.len()), mpsc::channel());
        let (interrupted, has_failed) = (&self.interrupted, &AtomicBool::new(false));
        let (mut outcomes, mut early) = (Vec::new(), BTreeMap::new());
        self.pool.in_place_scope(|scope| {
            scope.spawn(move |_| {
                mutants.iter().enumerate().par_bridge().for_each(|(at, mutant)| {
                    let goes_on = || !interrupted.load(Ordering::Relaxed) && !has_failed.load(Ordering::Relaxed);
                    // Ctrl-C may have ended a tool too, so what was under way is not trusted.
                    let outcome = goes_on().then(|| trials.run(mutant)).filter(|_| goes_on());
                    _ = sender.send((at, outcome.unwrap_or(Ok(Status::Untried.into()))));
                    bar.inc(1);
                });
            });
            let mut report_in_order = || {
                for function in mutants.chunk_by(Mutant::is_beside) {
                    let first = outcomes.len();
                    while outcomes.len() < first + function.len() {
                        match early.remove(&outcomes.len()) {
                            Some(outcome) => outcomes.push(outcome),
                            None => {
                                early.extend([receiver.recv().at("a worker").and_then(|(at, it)| Ok((at, it?)))?])
                            }
                        }
                    }
                    self.reports.function(&Vec::from_iter(function.iter().zip(&outcomes[first..])))?;
                }
                Ok(())
            };
            report_in_order().inspect_err(|_: &Error| has_failed.store(true, Ordering::Relaxed))
        })?;
        Ok(outcomes)
    }
}

fn is_outside(test: &Test) -> bool {
    test.runs.iter().flatten().any(Run::is_outside)
}

/// Each image of some witnesses, once.
fn firmwares_of<'a, 'b>(witnesses: &'a [Witness<'b>]) -> Vec<&'a Firmware<'b>> {
    let (all, mut seen) = (witnesses.iter().flat_map(|witness| &witness.images), HashSet::new());
    all.filter(|(_, firmware)| seen.insert(Arc::as_ptr(firmware))).map(|(_, firmware)| &**firmware).collect()
}

fn scripts_of(witnesses: &[Witness]) -> BTreeSet<PathBuf> {
    witnesses.iter().flat_map(|it| it.run.scripts.iter().map(|script| it.run.folder.join(script))).collect()
}

/// The size and date of each source and script, which are read again for every mutant.
fn stamps_of(witnesses: &[Witness]) -> BTreeMap<PathBuf, String> {
    let sources = firmwares_of(witnesses).into_iter().flat_map(|firmware| firmware.files.clone());
    sources.chain(scripts_of(witnesses)).map(|path| (path.clone(), stamp(&path))).collect()
}

fn unbuildable(source: &Path, why: &Error) -> Error {
    Error(format!("{} cannot be rebuilt: {why}\nTo go on without it, name the others with --file", slashed(source)))
}
