//! Running the firmware for a statement.

use blessim_core::Clocks;
use blessim_debug::calls::Calls;
use blessim_debug::eval::Evaluator;
use blessim_debug::guidance::Tracer;
use blessim_debug::sweep::Injection;
use blessim_debug::time::Span;
use blessim_debug::value::Value;
use blessim_debug::{Debugger, Error, Reason, Result, Run, harness, time};

use crate::flow::{Flow, Halt};
use crate::host::Host;
use crate::syntax::Time;
use crate::trial::Sweeping;

/// Carries a run to its end. Whatever fails on the way fails the statement.
pub fn drive(host: &mut dyn Host, run: &mut Run) -> Flow<Reason> {
    let failures = host.script().failures;
    host.script().nesting.runs += 1;
    let reason = if host.script().trial.is_some() { run_in_trial(host, run) } else { host.run(run) };
    host.script().nesting.runs -= 1;
    let reason = reason.into_result()?;
    if host.script().failures != failures {
        Err(Halt::Failed)
    } else if host.ending().is_some() {
        Err(Halt::Leaving)
    } else {
        Ok(reason)
    }
}

/// Carries out a run of a case, which may be swept or traced.
fn run_in_trial(host: &mut dyn Host, run: &mut Run) -> Reason {
    Tracer::begin_run(&mut host.target().machine);
    // A run inside this one finds no interrupt to request.
    let Some(Sweeping { mut injection, only_calls }) = host.script().sweeping.take() else { return host.run(run) };
    injection.is_swept = !only_calls || host.debugger().hooks.get::<Calls>().depth() > 0;
    run.add(injection);
    let reason = host.run(run);
    host.script().sweeping = Some(Sweeping { injection: run.hook::<Injection>().clone(), only_calls });
    reason
}

pub fn now(host: &mut dyn Host) -> Clocks {
    host.target().machine.counters().clocks
}

pub fn has_not_started(host: &mut dyn Host) -> bool {
    let Debugger { target, hooks, .. } = host.debugger();
    hooks.get::<Calls>().has_not_started(target) && host.script().nesting.runs == 0
}

pub fn start_up_if_needed(host: &mut dyn Host) -> Flow {
    if has_not_started(host) { start_up(host) } else { Ok(()) }
}

/// Runs the start-up code as far as `main`, if there is one.
pub fn start_up(host: &mut dyn Host) -> Flow {
    if host.target().machine.counters().instructions == 0 && !host.script().is_in_test() {
        let before = host.debugger().snapshot().state;
        host.script().suite.origin.get_or_insert(before);
    }
    let ended = harness::start_up_run(host.target()).map(|mut run| drive(host, &mut run)).transpose()?;
    let Debugger { target, hooks, .. } = host.debugger();
    Ok(harness::finish_start_up(target, hooks, ended)?)
}

/// How long a time is.
pub fn span_of(host: &mut dyn Host, time: &Time) -> Result<Span> {
    let amount = Evaluator::new(host).value_as(&time.amount, Value::float)?;
    if amount < 0.0 || amount.is_nan() {
        return Err(Error::new("a time cannot be negative").at(time.amount.span.start));
    }
    Ok(time::span(amount, &time.unit).map_or(Span::Clocks(Clocks(amount.ceil() as u64)), Span::Time))
}
