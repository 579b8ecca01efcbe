//! A run on our own simulator, on the calling thread.

use std::time::Instant;

use blessim_console::{AnalysisOptions, Captured, Embedding, Ending};

use super::{Context, Launch, Observed, Printed, STDOUT, findings};
use crate::error::Error;
use crate::process::quote;
use crate::result::{Block, Failure, Verdict};

pub fn embedding(context: &Context, launch: &Launch) -> Embedding {
    let (run, mut flags) = (launch.run, launch.flags.clone());
    flags.sanitize(run.is_sanitized(context.options.wanted.sanitizers), run.allowed.clone());
    Embedding {
        family: run.family,
        backend: context.backend,
        engine: context.options.engine,
        flags,
        images: launch.images.iter().map(Into::into).collect(),
        simif: launch.simif.map(Into::into),
        scripts: launch.scripts.iter().map(Into::into).collect(),
        cases: run.blocks.clone(),
        folder: run.folder.clone(),
        out: launch.out.into(),
        leftover: (!run.is_outside()).then_some(STDOUT),
        output_cap: run.max_output,
        run_for: run.run_for,
        ending: run.ending.clone(),
        limit: Some(run.limit),
        deadline: Instant::now().checked_add(run.timeout),
        echo: run.echo,
        plain_registers: run.plain_registers.clone(),
        baseline: run.baseline.clone(),
        analysis: AnalysisOptions {
            sources: launch.sources.iter().map(|source| run.folder.join(source)).collect(),
            compilations: launch.compilations.clone(),
            debug_files: (!run.has_bare_images).then(|| context.debug_files.clone()),
            coverage: context.options.wanted.coverage,
            profile: context.options.wanted.profile,
            ..AnalysisOptions::default()
        },
    }
}

pub(super) fn simulate(context: &Context, launch: &Launch, observed: &mut Observed) -> Printed {
    let run = launch.run;
    let program = ["blessim", run.family.name, "-q"].map(String::from);
    observed.log.push(quote(program.into_iter().chain(launch.ucsim_args())));

    let (stdout, stderr) = (Captured::default(), Captured::default());
    let outcome = embedding(context, launch).run(Box::new(stdout.clone()), Box::new(stderr.clone()));
    observed
        .failures
        .extend(context.projects.check_loaded(run, &outcome.images, &launch.compilations).err().map(Failure::from));
    observed.status = outcome.status.map(i32::from);
    observed.errors = outcome.results.errors - outcome.results.judged;
    observed.checks_itself = outcome.results.is_all_checked();
    observed.mistakes = outcome.results.mistaken_commands;
    observed.failures.extend(outcome.results.failed_checks.into_iter().map(Failure::Check));
    observed.failures.extend(outcome.results.mistakes.into_iter().map(Failure::Mistake));
    observed.failures.extend(outcome.results.findings.into_iter().map(|it| findings::failure(context, run, None, it)));
    (observed.screens, observed.losses) = (outcome.screens, outcome.losses);
    observed.analysis = outcome.analysis;
    observed.failures.extend(outcome.stalled.filter(|_| run.must_exit).map(|place| {
        let advice = "If that is how it is meant to end, set `ending` or `run_for`";
        Failure::Fault(format!(
            "the firmware neither exited nor returned from `main`; it came to rest {place}\n{advice}"
        ))
    }));
    observed.failures.extend(match outcome.ending {
        Ending::Finished if outcome.unreached.is_empty() => None,
        Ending::Finished => Some(Failure::Unreached(outcome.unreached.iter().map(ToString::to_string).collect())),
        Ending::Unusable(why) => Some(Failure::Unusable(Error(why))),
        Ending::Fault(what) => Some(Failure::Fault(what)),
        Ending::TimeLimit(place) => Some(Failure::Limit(run.limit, place.to_string())),
        Ending::Deadline(place) => Some(Failure::Timeout(run.timeout, Some(place.to_string()))),
        Ending::Interrupted => Some(Failure::Unusable(Error(outcome.ending.to_string()))),
        Ending::OutputCap => Some(Failure::OutputCap(run.max_output)),
    });
    let mut follows_failure = false;
    for block in outcome.results.cases {
        let (verdict, mut failures) = match block.verdict {
            blessim_script::Verdict::Passed => (Verdict::Passed, vec![]),
            blessim_script::Verdict::Failed(why) if why.is_empty() => (Verdict::Failed, vec![]),
            blessim_script::Verdict::Failed(why) => (Verdict::Failed, vec![Failure::Check(why)]),
            blessim_script::Verdict::Mistaken(why) => (Verdict::Failed, vec![Failure::Mistake(why)]),
            blessim_script::Verdict::Skipped if follows_failure => (Verdict::Skipped, vec![]),
            blessim_script::Verdict::Skipped => (Verdict::Failed, vec![Failure::Mistake("it never ran".into())]),
        };
        let found = block.findings.into_iter().map(|it| findings::failure(context, run, Some(&block.name), it));
        failures.splice(..0, found);
        follows_failure |= verdict == Verdict::Failed;
        observed.blocks.push(Block { name: block.name, verdict, failures, excuse: None });
    }
    Printed { stdout: stdout.take(), stderr: stderr.take(), has_used_out: outcome.has_used_out }
}
