//! `blessim test`. Workers run and judge tests in any order. One thread takes the results in name
//! order and does all the blessing and reporting, so nothing depends on `-j`.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use blessim_core::backend::Factory;
use blessim_debug::coverage::Coverage;
use blessim_host::{ctrl_c, slashed};

use crate::driver::{Driver, Request};
use crate::error::{At, Error, Result};
use crate::judge::{self, Blessing, Judged};
use crate::options::TestArgs;
use crate::plan::Test;
use crate::report::{Answer, Reports, coverage, visible};
use crate::result::{Case, Failure, Summary, Verdict};
use crate::run::Context;
use crate::select::{self, Selection};
use crate::suite::Suite;
use crate::{Families, baseline};

/// The time between two looks for Ctrl-C and for the results of tests that have passed.
const GLANCE: Duration = Duration::from_millis(50);

/// Says whether all went well. `after_builds` is called when the projects' own builds have run, and no test has.
/// It may narrow the tests down, and give cases of its own.
pub fn run(
    args: &TestArgs,
    families: Families,
    backend: Factory,
    after_builds: impl FnOnce(&Context, &mut Vec<Test>) -> Vec<Case>,
) -> Result<bool> {
    let reports = Reports::open(args)?;
    let (suite, selection) = Selection::new(&args.filters, &args.configs, families)?;
    let suite = Arc::new(suite);
    let pool = args.common.pool()?;
    let tests = choose(args, &suite, &selection, pool.install(|| baseline::tests_and_orphans(&suite))?);
    let mut clerk = Clerk {
        args,
        suite: &suite,
        reports,
        summary: Summary::default(),
        coverage: Coverage::default(),
        is_reviewing: args.review,
    };
    let mut tests = match tests {
        Ok(tests) => tests,
        Err(error) => {
            clerk.record(&[Case::of_error("(selection)", error)])?;
            return clerk.finish();
        }
    };
    if args.list {
        return clerk.list(&tests);
    }

    let driver = Driver::new(suite.clone(), backend, args.options());
    driver.build(&tests);
    after_builds(driver.context(), &mut tests).into_iter().try_for_each(|case| clerk.record(&[case]))?;
    let bar = if args.review { indicatif::ProgressBar::hidden() } else { clerk.reports.terminal.progress(tests.len()) };
    let (next, (sender, receiver)) = (AtomicUsize::new(0), mpsc::channel());
    let (mut ran, mut unmatched) = (Vec::new(), selection.blocks().collect::<Vec<_>>());
    let interrupted = catch_interrupt(args);
    let main = thread::current();
    pool.in_place_scope(|scope| {
        let (next, tests, driver) = (&next, &tests, &driver);
        scope.spawn_broadcast(move |_, _| {
            while let at = next.fetch_add(1, Ordering::Relaxed)
                && let Some(test) = tests.get(at)
            {
                let judged = driver.run(test, &Request::default());
                // Waking a thread takes a good part of the time of a small test.
                let is_urgent = !judged.as_ref().is_ok_and(Judged::has_passed);
                _ = sender.send((at, judged));
                bar.inc(1);
                if is_urgent {
                    main.unpark();
                }
            }
            main.unpark();
        });
        let mut early = BTreeMap::<_, Result<Judged>>::new();
        let mut take_in_order = || {
            for (at, test) in tests.iter().enumerate() {
                let judged = loop {
                    match early.remove(&at) {
                        Some(judged) => break judged?,
                        None if interrupted.load(Ordering::Relaxed) => return Ok(()),
                        None => match receiver.try_recv() {
                            Err(mpsc::TryRecvError::Empty) => thread::park_timeout(GLANCE),
                            received => early.extend([received.at(&test.folder)?]),
                        },
                    }
                };
                let names = || judged.cases.iter().filter_map(|case| case.block.as_deref());
                unmatched.retain(|wanted| !names().any(|name| blessim_console::matches_glob(wanted, name)));
                let has_failed = clerk.settle(test, judged)?;
                ran.push((test.name.as_str(), has_failed));
                if has_failed && args.fail_fast {
                    break;
                }
            }
            Ok::<_, Error>(())
        };
        let taken = take_in_order();
        next.store(tests.len(), Ordering::Relaxed);
        taken?;
        for test in &tests[ran.len()..] {
            let skipped = judge::blank_cases(test).into_iter().map(|case| Case { verdict: Verdict::Skipped, ..case });
            clerk.record(&skipped.collect::<Vec<_>>())?;
        }
        for name in unmatched.into_iter().filter(|_| ran.len() == tests.len()) {
            let error = Error(format!("no test block is called \"{name}\""));
            clerk.record(&[Case { block: Some(name.into()), ..Case::of_error("(selection)", error) }])?;
        }
        // One configuration that passes does not clear a failure under another.
        ran.retain(|&(_, has_failed)| has_failed || !selection.may_split_tests());
        let is_cut_short = interrupted.swap(true, Ordering::Relaxed);
        if is_cut_short {
            let error = Error("Ctrl-C ended the run".into());
            clerk.record(&[Case::of_error("(interrupted)", error)])?;
        }
        // The reports are written even if this cannot be.
        let remembered = select::remember(&suite, &ran);
        let passed = clerk.finish();
        if is_cut_short {
            // The tests that are still running are not waited for.
            ctrl_c::die();
        }
        remembered.and(passed)
    })
}

/// A flag that the first Ctrl-C sets, so that the results so far can be reported. Once it is set, Ctrl-C kills.
fn catch_interrupt(args: &TestArgs) -> Arc<AtomicBool> {
    let flag = Arc::<AtomicBool>::default();
    // These two spend their time waiting for the user, who expects Ctrl-C to end them at once.
    if !args.watch && !args.review {
        ctrl_c::catch_first(&flag);
    }
    flag
}

/// Narrows the tests down. Only a shard may be left with none.
fn choose(args: &TestArgs, suite: &Suite, selection: &Selection, tests: Vec<Test>) -> Result<Vec<Test>> {
    let mut tests = selection.apply(suite, tests, args.bless || args.review)?;
    if args.failed {
        let failed = select::last_failed(suite)?;
        tests.retain(|test| failed.contains(&test.name));
        if tests.is_empty() {
            return Err(Error("--failed matches nothing: no test failed the last time it ran".into()));
        }
    }
    tests.retain(|test| args.shard.is_none_or(|shard| shard.holds(&test.name)));
    Ok(tests)
}

/// Acts on results and keeps the score.
struct Clerk<'a> {
    args: &'a TestArgs,
    suite: &'a Suite,
    reports: Reports,
    summary: Summary,
    coverage: Coverage,
    is_reviewing: bool,
}

impl Clerk<'_> {
    /// Says whether the test has failed in the end.
    fn settle(&mut self, test: &Test, Judged { mut cases, blessings }: Judged) -> Result<bool> {
        for Blessing { folder, outputs, cases: waiting, optional } in blessings {
            if optional && !self.args.bless {
                continue;
            }
            let question = format!("Bless {}?", slashed(&folder));
            if self.args.bless
                || self.is_accepted(&waiting.iter().map(|&at| &cases[at]).collect::<Vec<_>>(), &question)?
            {
                let changes = baseline::bless(self.suite, test, &folder, &outputs);
                waiting
                    .iter()
                    .for_each(|&at| amend(&mut cases[at], Verdict::Blessed, changes.clone(), Failure::NotBlessed));
            }
        }
        if let Err(Failure::Orphan(files)) = &test.runs
            && (self.args.prune || self.is_accepted(&[&cases[0]], &format!("Delete {}?", slashed(&test.folder)))?)
        {
            amend(&mut cases[0], Verdict::Pruned, baseline::prune(self.suite, files), Failure::Unusable);
        }
        judge::drop_implied(&mut cases);
        self.record(&cases)?;
        Ok(cases.iter().any(|case| case.verdict == Verdict::Failed))
    }

    fn is_accepted(&mut self, cases: &[&Case], question: &str) -> Result<bool> {
        if !self.is_reviewing {
            return Ok(false);
        }
        let answer = self.reports.terminal.review(cases, question).at("the terminal")?;
        self.is_reviewing = answer != Answer::RejectAll;
        Ok(answer == Answer::Accept)
    }

    fn record(&mut self, cases: &[Case]) -> Result<()> {
        cases.iter().for_each(|case| self.summary.count(case.verdict));
        cases.iter().for_each(|case| self.coverage.add(&case.analysis.coverage));
        self.reports.each(|report| report.test(cases))
    }

    fn finish(mut self) -> Result<bool> {
        if self.args.coverage || self.args.fail_under.is_some() {
            self.reports.terminal.say(&format!("{}\n", coverage::table(&self.coverage))).at("the terminal")?;
        }
        if let Some(case) = self.args.fail_under.and_then(|least| coverage::shortfall(&self.coverage, least)) {
            self.record(&[case])?;
        }
        self.reports.each(|report| report.end(&self.summary))?;
        Ok(self.summary.failed == 0)
    }

    /// A test that cannot be planned is listed as the failure that it would be.
    fn list(mut self, tests: &[Test]) -> Result<bool> {
        for test in tests {
            for case in judge::blank_cases(test) {
                match &test.runs {
                    Ok(_) => self
                        .reports
                        .terminal
                        .say(&format!("{}\n", visible(case.name().as_bytes())))
                        .at("the terminal")?,
                    Err(failure) => self.record(&[Case { failures: vec![failure.clone()], ..case }])?,
                }
            }
        }
        Ok(self.summary.failed == 0)
    }
}

/// Records what came of changing a case's baseline.
fn amend(case: &mut Case, verdict: Verdict, changes: Result<Vec<String>>, failure: fn(Error) -> Failure) {
    case.remedy = None;
    match changes {
        Ok(changes) => {
            (case.verdict, case.failures) = (verdict, Vec::new());
            case.notes.extend(changes);
        }
        Err(error) => {
            // One that needs no baseline has passed so far.
            (case.verdict, case.is_implied) = (Verdict::Failed, false);
            case.failures.insert(0, failure(error));
        }
    }
}
