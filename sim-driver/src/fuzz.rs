//! `blessim fuzz`: a search of each `fuzz` block on all threads, and then an ordinary run of the tests that have
//! them. That runs what has been stored, and so reports it as `blessim test` will from then on.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use blessim_console::{Embedding, Outcome, parse_time};
use blessim_core::backend::Factory;
use blessim_debug::describe::count;
use blessim_host::{STACK, ctrl_c, slashed};
use blessim_script::{BlockId, FOUND, Fuzzing, Progress, Search};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

use crate::error::{At, Error, Result};
use crate::options::TestArgs;
use crate::plan::{Run, Test};
use crate::report::{visible, without_commands};
use crate::result::Case;
use crate::run::{self, Context, Launch, Observed};
use crate::{Families, contents, files, runner};

const USUAL_TIME: Duration = Duration::from_secs(60);
/// How long the wait for a search lasts between two looks at the clock and at Ctrl-C.
const GLANCE: Duration = Duration::from_millis(5);
/// How often a log that is no terminal gets a line of progress.
const LOG_INTERVAL: Duration = Duration::from_secs(10);
/// The flags of `blessim test` that make no sense here.
const NOT_FOR_FUZZING: [&str; 6] = ["list", "bless", "review", "prune", "pin", "watch"];

/// Search the `fuzz` blocks of a suite for inputs that fail, and store them
#[derive(Args, Clone, Debug)]
pub struct FuzzArgs {
    /// How long to search, for all blocks together [default: 60s, or no limit with --inputs]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    time: Option<Duration>,
    /// End the search of each block after about this many inputs
    #[arg(long, value_name = "N")]
    inputs: Option<u64>,
    /// Decides the inputs; the same seed gives the same search on any number of threads
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    #[command(flatten)]
    test: TestArgs,
}

impl FuzzArgs {
    /// Hides a flag of `blessim test` that does not apply.
    pub fn adapt(arg: clap::Arg) -> clap::Arg {
        if NOT_FOR_FUZZING.contains(&arg.get_id().as_str()) { arg.hide(true) } else { arg }
    }
}

/// How a search has ended.
pub struct Ended {
    pub has_passed: bool,
    pub is_interrupted: bool,
}

pub fn run(args: &FuzzArgs, families: Families, backend: Factory) -> Result<Ended> {
    let TestArgs { list, bless, review, prune, pin, watch, .. } = args.test;
    if let Some((name, _)) = NOT_FOR_FUZZING.iter().zip([list, bless, review, prune, pin, watch]).find(|it| it.1) {
        return Err(Error(format!("--{name} is for `blessim test`")));
    }
    let (interrupted, mut has_found) = (Arc::<AtomicBool>::default(), false);
    let pool = args.test.common.pool()?;
    let has_passed = runner::run(&args.test, families, backend, |context, tests| {
        ctrl_c::catch_first(&interrupted);
        pool.install(|| search_all(args, context, tests, &interrupted, &mut has_found))
    })?;
    // A new finding is news even in a test that is known to fail.
    Ok(Ended { has_passed: has_passed && !has_found, is_interrupted: interrupted.load(Relaxed) })
}

/// One `fuzz` block, under one configuration.
struct Block<'a> {
    test: &'a Test,
    run: &'a Run,
    id: BlockId,
}

impl Block<'_> {
    fn case(&self) -> Case {
        let (test, config, block) = (self.test.name.clone(), self.run.config.clone(), self.id.test.clone());
        Case { test, config, block, folder: self.test.folder.clone(), ..Case::default() }
    }
}

/// Searches every block, and keeps only the tests that may have one. Gives the failures that running those will not show.
fn search_all(
    args: &FuzzArgs,
    context: &Context,
    tests: &mut Vec<Test>,
    interrupted: &AtomicBool,
    has_found: &mut bool,
) -> Vec<Case> {
    let runs: Vec<_> = tests.iter().flat_map(|test| test.runs.iter().flatten().map(move |run| (test, run))).collect();
    let listings: Vec<_> = runs.par_iter().map(|&(_, run)| list(context, run)).collect();
    let (mut blocks, mut kept) = (Vec::new(), HashSet::new());
    for (&(test, run), Listing { ids, has_failed }) in runs.iter().zip(listings) {
        // A test that could not come to its block must show why.
        if !ids.is_empty() || has_failed || has_word(run, &["fuzz"]) {
            kept.insert(test.name.clone());
        }
        blocks.extend(ids.into_iter().map(|id| Block { test, run, id }));
    }
    let time = args.time.or(args.inputs.is_none().then_some(USUAL_TIME));
    let (end, mut troubles) = (time.and_then(|time| Instant::now().checked_add(time)), Vec::new());
    for (done, block) in blocks.iter().enumerate() {
        let name = format!("{} ({})", visible(block.case().name().as_bytes()), visible(block.id.place.as_bytes()));
        if interrupted.load(Relaxed) {
            say(&format!("{name}: not searched"));
            continue;
        }
        // What an earlier block has left of its share goes to the later ones.
        let share = end.map(|end| end.saturating_duration_since(Instant::now()) / (blocks.len() - done) as u32);
        match search(args, context, block, &name, share, interrupted) {
            Ok(progress) => {
                *has_found |= progress.found.is_some();
                if progress.has_failed && args.test.fail_fast {
                    break;
                }
            }
            Err(error) => troubles.push(Case { failures: vec![error.into()], ..block.case() }),
        }
    }
    let has_blocks = !blocks.is_empty();
    tests.retain(|test| kept.contains(&test.name) || test.runs.is_err());
    for run in tests.iter().flat_map(|test| test.runs.iter().flatten()).filter(|run| run.is_outside()) {
        say(&format!(
            "{}: not searched, as make or another simulator runs it",
            visible(slashed(&run.folder).as_bytes())
        ));
    }
    // The blocks may all be in the other shards.
    if !has_blocks && args.test.shard.is_none() {
        troubles.push(Case::of_error("(selection)", Error("nothing was searched: no `fuzz` block has run".into())));
    }
    troubles
}

/// Whether a command in a run's scripts starts with one of these words.
fn has_word(run: &Run, words: &[&str]) -> bool {
    run.scripts.iter().filter_map(|script| contents::code_of(&run.folder.join(script)).ok()).any(|text| {
        // A script in UTF-16 has a NUL beside each letter.
        let text = text.replace(['\0', '\u{feff}', '\u{fffd}'], "");
        text.split(['\n', ';']).filter_map(|command| command.split_whitespace().next()).any(|it| words.contains(&it))
    })
}

/// Lends out a run's session, whose outputs go nowhere.
fn with_session<T>(context: &Context, run: &Run, body: impl FnOnce(&Embedding) -> Result<T>) -> Result<T> {
    let out = tempfile::tempdir().at("a temporary folder")?;
    let launch = Launch::of(context, run, out.path(), &mut Observed::default());
    let launch = launch.map_err(|failure| Error(crate::report::describe(&failure)))?;
    let mut session = run::embedding(context, &launch);
    (session.analysis.coverage, session.analysis.profile) = (false, false);
    body(&session)
}

fn run_session(session: &Embedding, out: PathBuf, fuzzing: Fuzzing) -> Outcome {
    let mut session = Embedding { out, ..session.clone() };
    session.analysis.fuzzing = fuzzing;
    session.run(Box::new(io::sink()), Box::new(io::sink()))
}

/// The blocks that a run comes to.
#[derive(Default)]
struct Listing {
    ids: Vec<BlockId>,
    /// Whether something went wrong on the way, so that there may be more.
    has_failed: bool,
}

fn list(context: &Context, run: &Run) -> Listing {
    if run.is_outside() || !has_word(run, &["fuzz", "exec", "exe"]) {
        return Listing::default();
    }
    let shared = Arc::<Mutex<Vec<BlockId>>>::default();
    let fuzzing = Fuzzing::List(shared.clone());
    let outcome = with_session(context, run, |session| Ok(run_session(session, session.out.clone(), fuzzing)));
    let ids = std::mem::take(&mut *shared.lock().unwrap_or_else(PoisonError::into_inner));
    Listing { ids, has_failed: !outcome.is_ok_and(|outcome| outcome.exit_code() == 0) }
}

/// Searches one block and stores what fails.
fn search(
    args: &FuzzArgs,
    context: &Context,
    block: &Block,
    name: &str,
    time: Option<Duration>,
    interrupted: &AtomicBool,
) -> Result<Progress> {
    let search = Arc::new(Search::new(block.id.clone(), args.seed, args.inputs.unwrap_or(u64::MAX)));
    let start = Instant::now();
    with_session(context, block.run, |session| {
        let session = &Embedding { cases: Vec::from_iter(block.id.test.clone()), deadline: None, ..session.clone() };
        thread::scope(|scope| {
            let spawn = |number: usize| {
                let (out, search) = (session.out.join(number.to_string()), search.clone());
                let take_part = move || {
                    let _guard = AbortOnPanic(&search);
                    run_session(session, out, Fuzzing::Search(search.clone()));
                };
                thread::Builder::new().stack_size(STACK).spawn_scoped(scope, take_part)
            };
            let workers: Vec<_> = (0..args.test.common.threads()).map_while(|number| spawn(number).ok()).collect();
            watch(&search, name, time, interrupted, || workers.iter().all(|worker| worker.is_finished()));
            let panics = workers.into_iter().filter_map(|worker| worker.join().err()).count();
            if panics == 0 {
                Ok(())
            } else {
                Err(Error("blessim crashed in the search, which is a bug in blessim".into()))
            }
        })
    })?;
    let progress = search.progress();
    let verdict = match &progress.found {
        Some(found) => {
            let folder = block.test.folder.join(FOUND);
            files::create_under(&block.test.folder, &folder)?;
            files::replace(&folder, &found.name, found.text.as_bytes())?;
            format!("found {}", visible(slashed(&folder.join(&found.name)).as_bytes()))
        }
        None if progress.has_failed => "it fails already".into(),
        None if progress.inputs == 0 && !interrupted.load(Relaxed) => {
            return Err(Error("the search has run no input; give it more --time".into()));
        }
        None if progress.is_whole => "nothing found, and there are no more".into(),
        None => "nothing found".into(),
    };
    say(&format!("{name}: {}; {verdict}", figures(&progress, start.elapsed())));
    Ok(progress)
}

/// The other threads would wait for ever for the job of one that has crashed.
struct AbortOnPanic<'a>(&'a Search);

impl Drop for AbortOnPanic<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.abort();
        }
    }
}

/// Shows the progress of a search until it `is_over`, and ends it when it is time.
fn watch(search: &Search, name: &str, time: Option<Duration>, interrupted: &AtomicBool, is_over: impl Fn() -> bool) {
    let style = ProgressStyle::with_template("{wide_msg}").expect("the template is valid");
    let (bar, start) = (ProgressBar::no_length().with_style(style), Instant::now());
    let interval = if io::stderr().is_terminal() { Duration::from_millis(200) } else { LOG_INTERVAL };
    let mut due = interval;
    while !is_over() {
        thread::sleep(GLANCE);
        let (elapsed, progress) = (start.elapsed(), search.progress());
        if interrupted.load(Relaxed) {
            search.abort();
        } else if time.is_some_and(|time| elapsed >= time) && progress.inputs > 0 {
            search.stop();
        }
        if elapsed >= due {
            due += interval;
            let line = format!("{name}: {}", figures(&progress, elapsed));
            if io::stderr().is_terminal() { bar.set_message(line) } else { say(&line) }
        }
    }
    bar.finish_and_clear();
}

fn figures(Progress { inputs, kept, edges, .. }: &Progress, elapsed: Duration) -> String {
    let (seconds, inputs_text) = (elapsed.as_secs_f64(), count(*inputs, "input"));
    format!(
        "{inputs_text} in {seconds:.1} s ({:.0} a second), {kept} kept, {}",
        *inputs as f64 / seconds,
        count(*edges, "edge")
    )
}

/// Writes a line of progress. Standard output may be taken by a report.
fn say(line: &str) {
    _ = io::Write::write_all(&mut anstream::stderr(), &without_commands(format!("{line}\n").as_bytes()));
}
