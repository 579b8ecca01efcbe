//! Verdicts: from what the runs of a test did to its cases, and to what may be blessed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::Instant;

use rayon::prelude::*;

use crate::files::{self, Files};
use crate::plan::{Run, Test};
use crate::process::quote;
use crate::result::{Block, Case, Failure, Verdict};
use crate::run::{self, Context, Observed};
use crate::{baseline, transcript};

/// What became of a test.
pub struct Judged {
    /// One for each run, in order, and then those of `test` blocks.
    pub cases: Vec<Case>,
    pub(crate) blessings: Vec<Blessing>,
}

impl Judged {
    /// Whether no case has failed. An expected failure is not one.
    pub fn has_passed(&self) -> bool {
        self.cases.iter().all(|case| case.verdict != Verdict::Failed)
    }
}

/// Outputs that may become a baseline: nothing else is wrong with the runs that share it.
pub struct Blessing {
    pub folder: PathBuf,
    pub outputs: Files,
    /// The cases that fail for want of it.
    pub cases: Vec<usize>,
    /// Whether they pass without it all the same, so that nobody need be asked.
    pub optional: bool,
}

/// A case for each run of a test, with nothing known yet.
pub fn blank_cases(test: &Test) -> Vec<Case> {
    let case = |config| Case { test: test.name.clone(), folder: test.folder.clone(), config, ..Case::default() };
    test.runs
        .as_ref()
        .map_or_else(|_| vec![case(None)], |runs| runs.iter().map(|run| case(run.config.clone())).collect())
}

/// Runs a test and judges it. `out` is a folder that no other run uses, in place of the test's `out/`.
pub fn test(context: &Context, test: &Test, out: Option<&Path>) -> Judged {
    guarded(|| {
        let runs = test.runs.as_ref().map_err(Failure::clone)?;
        let _lock = out.is_none().then(|| files::lock(&test.folder));
        run::prepare(out.unwrap_or(&test.folder.join("out")), runs)?;
        let observe = |run: &Run| {
            let (start, mut observed) = (Instant::now(), Observed::default());
            if let Err(failure) = guarded(|| run::run(context, run, runs, &mut observed)) {
                observed.failures.push(failure);
            }
            Observed { time: start.elapsed(), ..observed }
        };
        // Outside programs all write to out/ itself, so they take turns.
        let observed = match runs.len() == 1 || runs.iter().any(Run::is_outside) {
            true => runs.iter().map(observe).collect(),
            false => runs.par_iter().map(observe).collect(),
        };
        let mut judged = judge(test, runs, observed);
        if context.options.wanted.causes {
            runs.iter().zip(&mut judged.cases).for_each(|(run, case)| _ = crate::cause::explain(context, run, case));
        }
        Ok(judged)
    })
    .unwrap_or_else(|failure| {
        let cases = blank_cases(test).into_iter().map(|case| Case { failures: vec![failure.clone()], ..case });
        Judged { cases: cases.collect(), blessings: Vec::new() }
    })
}

/// Leaves out each run whose blocks say all that it would. Its first block takes over what it found.
pub fn drop_implied(cases: &mut Vec<Case>) {
    let implied: Vec<_> = cases.extract_if(.., |case| case.is_implied && case.verdict != Verdict::Blessed).collect();
    for Case { config, analysis, notes, log, time, .. } in implied {
        if let Some(block) = cases.iter_mut().find(|block| block.block.is_some() && block.config == config) {
            (block.analysis, block.notes, block.log, block.time) = (analysis, notes, log, time);
        }
    }
}

/// Turns a panic into a failure, so that the other tests go on.
fn guarded<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Failure::Panic(message.unwrap_or("no message").into()))
    })
}

fn judge(test: &Test, runs: &[Run], observed: Vec<Observed>) -> Judged {
    let mut cases = blank_cases(test);
    let (mut outputs, mut blocks, mut self_checking) = (Vec::new(), Vec::new(), Vec::new());
    for ((case, run), mut observed) in cases.iter_mut().zip(runs).zip(observed) {
        case.failures = misconduct(run, &mut observed);
        case.has_mistakes = observed.mistakes > run.errors;
        if let Some(xfail) = &run.xfail {
            xfail.apply(&mut observed.blocks, run.blocks.is_empty());
            if run.blocks.is_empty() && case.failures.is_empty() {
                case.failures.extend(xfail.check_names(&observed.blocks).err().map(Failure::from));
            }
        }
        // Like `stdout`, the pictures of displays are written whether or not the script wants them.
        let has_only_stdout = |files| {
            let files = transcript::without_blocks(files, &run.rules.excused_blocks);
            files.keys().filter(|file| !observed.screens.contains(file)).count() == 1
        };
        self_checking.push(observed.checks_itself && observed.outputs.as_ref().is_some_and(has_only_stdout));
        // A test that holds none of the selected blocks has shown nothing.
        if !run.blocks.is_empty() && observed.blocks.is_empty() && case.failures.is_empty() {
            case.verdict = Verdict::Skipped;
        }
        let count = |verdict| observed.blocks.iter().filter(|block| block.verdict == verdict).count();
        let (failed, excused) = (count(Verdict::Failed), count(Verdict::ExpectedFailure));
        (case.excuse, case.time) = (run.excuse().filter(|_| failed == 0).cloned(), observed.time);
        let is_blameless = case.failures.is_empty() && case.excuse.is_none();
        case.is_implied = is_blameless && !observed.blocks.is_empty() && (failed > 0 || run.baseline.is_none());
        if failed > 0 || (excused > 0 && case.excuse.is_some()) {
            case.failures.push(Failure::Check(format!("{} of its test blocks failed", failed + excused)));
        }
        blocks.extend(observed.blocks.into_iter().map(|Block { name, verdict, failures, excuse }| Case {
            test: case.test.clone(),
            config: case.config.clone(),
            folder: case.folder.clone(),
            block: Some(name),
            verdict,
            failures,
            excuse,
            ..Case::default()
        }));
        case.losses = observed.losses;
        (case.notes, case.log, case.analysis) = (observed.notes, observed.log, observed.analysis.into());
        // What could not start has no outputs to speak of.
        let has_started = !case.failures.iter().any(|failure| matches!(failure, Failure::Unusable(_)));
        let mut written = observed.outputs.filter(|files| has_started || files.values().any(|bytes| !bytes.is_empty()));
        written.iter_mut().for_each(|files| run.rules.redact(files));
        outputs.push(written);
    }

    let mut blessings = Vec::new();
    for (at, run) in runs.iter().enumerate() {
        let sharing: Vec<_> = (0..runs.len()).filter(|&other| runs[other].baseline == run.baseline).collect();
        if let Some(folder) = run.baseline.clone().filter(|_| sharing[0] == at) {
            blessings.extend(compare(
                Group { folder, members: sharing, runs, outputs: &outputs, self_checking: &self_checking },
                &mut cases,
            ));
        }
    }
    for ((case, run), outputs) in cases.iter_mut().zip(runs).zip(&outputs) {
        if case.verdict != Verdict::Skipped {
            // A known wrong result may be in a block that was not selected.
            case.excuse.take_if(|_| !run.blocks.is_empty() && case.failures.is_empty());
            conclude(case);
        }
        let is_shown = case.failures.iter().any(|failure| matches!(failure, Failure::Differs(..) | Failure::New(..)));
        if let Some(outputs) = outputs.as_ref().filter(|_| !case.failures.is_empty() && !is_shown) {
            let is_telling =
                |failure: &Failure| !matches!(failure, Failure::Disagrees(..) | Failure::UnexpectedPass(_));
            if case.failures.iter().any(is_telling) {
                case.evidence = run.rules.differences(&Files::new(), outputs);
            }
        }
    }
    cases.extend(blocks);
    Judged { cases, blessings }
}

/// All that is wrong with a run, apart from its outputs.
fn misconduct(run: &Run, observed: &mut Observed) -> Vec<Failure> {
    let mut failures = std::mem::take(&mut observed.failures);
    // What a run that was cut short should have ended with says nothing new.
    let has_ended = failures.iter().all(|failure| matches!(failure, Failure::Unreached(_) | Failure::Finding(..)));
    if has_ended && observed.status.unwrap_or(0) != i32::from(run.status) {
        failures.push(Failure::Status { expected: run.status, actual: observed.status });
    }
    if observed.errors > run.errors || (has_ended && observed.errors < run.errors && run.blocks.is_empty()) {
        failures.push(Failure::ScriptErrors { expected: run.errors, actual: observed.errors });
    }
    if run.excuse().is_some() && observed.mistakes > run.errors {
        failures.push(Failure::Mistake("the script has a mistake, which `xfail` does not excuse".into()));
    }
    if failures.is_empty() && observed.outputs.as_ref().is_none_or(Files::is_empty) {
        failures.push(crate::error::Error::at(&run.out, "the test wrote no outputs").into());
    }
    failures
}

/// The runs that share a baseline.
struct Group<'a> {
    folder: PathBuf,
    members: Vec<usize>,
    runs: &'a [Run],
    outputs: &'a [Option<Files>],
    /// Which runs need no baseline.
    self_checking: &'a [bool],
}

fn compare(Group { folder, members, runs, outputs, self_checking }: Group, cases: &mut [Case]) -> Option<Blessing> {
    let ran: Vec<_> = members.iter().filter_map(|&at| Some((at, outputs[at].as_ref()?))).collect();
    let expected = match baseline::read(&folder, ran.first()?.1) {
        Ok(expected) => expected,
        Err(error) => {
            ran.iter().for_each(|&(at, _)| cases[at].failures.push(Failure::UnreadableBaseline(error.clone())));
            return None;
        }
    };
    let nothing = Files::new();
    let from_baseline = |at: usize, files| runs[at].rules.differences(expected.as_ref().unwrap_or(&nothing), files);

    // A known wrong result has no say in what the baseline should be.
    let voters: Vec<_> = members.iter().copied().filter(|&at| runs[at].excuse().is_none()).collect();
    let sound = ran.iter().copied().filter(|&(at, _)| voters.contains(&at) && cases[at].failures.is_empty());
    let sound: Vec<_> = sound.collect();
    // The others are held against a strict run, and if possible one that is right.
    let model = sound.iter().copied().min_by_key(|&(at, files)| {
        let rules = &runs[at].rules;
        (
            !rules.excused_blocks.is_empty(),
            sound.len() > 1 && !from_baseline(at, files).is_empty(),
            rules.ignore_spacing,
        )
    });

    let is_outdated = model.is_some_and(|(at, files)| !from_baseline(at, files).is_empty());
    let mut blessable = sound.len() == voters.len();
    for &(at, files) in &ran {
        let (is_known, is_sound) = (runs[at].excuse().is_some(), sound.iter().any(|run| run.0 == at));
        let dissent = || {
            let (model, theirs) = model?;
            let dissent = runs[at].rules.differences(theirs, files);
            (!dissent.is_empty()).then(|| Failure::Disagrees(runs[model].variant().into(), dissent))
        };
        let differences = from_baseline(at, files);
        let failure = if is_known && is_outdated {
            // Its verdict must still be true once the baseline is blessed.
            dissent()
        } else if differences.is_empty() {
            None
        } else if is_sound && let Some(dissent) = dissent() {
            blessable = false;
            Some(dissent)
        } else if expected.is_some() {
            Some(Failure::Differs(folder.clone(), differences))
        } else {
            ((is_sound || is_known) && !self_checking[at]).then(|| Failure::New(folder.clone(), differences))
        };
        cases[at].failures.extend(failure);
    }

    let optional = expected.is_none() && voters.iter().all(|&at| cases[at].failures.is_empty());
    let waiting: Vec<_> = voters.into_iter().filter(|&at| optional || !cases[at].failures.is_empty()).collect();
    let (_, outputs) = model.filter(|_| blessable && !waiting.is_empty())?;
    waiting.iter().for_each(|&at| cases[at].is_implied = optional);
    for &at in waiting.iter().filter(|_| !optional) {
        let path = files::slashed(&runs[at].folder);
        let only =
            runs[at].config.iter().filter(|_| members.len() < runs.len()).flat_map(|config| ["--config", config]);
        cases[at].remedy = Some(quote(["blessim", "test", "--bless", &path].into_iter().chain(only)));
    }
    Some(Blessing { folder, outputs: outputs.clone(), cases: waiting, optional })
}

fn conclude(case: &mut Case) {
    case.verdict = match &case.excuse {
        None if case.failures.is_empty() => Verdict::Passed,
        Some(excuse) if case.failures.is_empty() => {
            case.failures.push(Failure::UnexpectedPass(excuse.clone()));
            Verdict::Failed
        }
        Some(_) if case.failures.iter().all(Failure::is_wrong_result) => Verdict::ExpectedFailure,
        _ => Verdict::Failed,
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_failure_that_xfail_does_not_excuse() {
        let failure = guarded::<()>(|| panic!("index {} out of range", 3)).unwrap_err();
        assert!(matches!(&failure, Failure::Panic(message) if message == "index 3 out of range"));
        let mut case = Case { failures: vec![failure], excuse: Some("known".into()), ..Case::default() };
        conclude(&mut case);
        assert_eq!(case.verdict, Verdict::Failed);
    }
}
