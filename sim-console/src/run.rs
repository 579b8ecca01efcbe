//! The console's side of a run: it resumes the debugger, and serves it at each pause.

mod breakpoints;
mod tracing;

use std::convert::Infallible;
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Instant;

use blessim_debug::arrival::Arrival;
use blessim_debug::findings::Finding;
use blessim_debug::machine_stops::open_goal;
use blessim_debug::time::Span;
use blessim_debug::time_limit::OutOfTime;
use blessim_debug::{Progress, Reason, Request, Run, describe, frames};

use crate::attend::attend;
use crate::console::Console;
use crate::console::analysis::{Suspect, find_causes};
use crate::console::deliver::deliver_events;
use crate::console::ending::{diagnosed_whereabouts, judge_run};
use crate::console::error_classes::ErrorClasses;
use crate::console::operator::Occasion;
use crate::console::runs::Mode;
use crate::console::tracing::Tracing;
use crate::console::vcd;
use crate::error::{Error, Result};
use crate::findings::{is_seeking, open_console_at};
use crate::outcome::Ending;
use crate::repl::{serve_ready, wait_for_news};
use crate::show::report::{report, stop_number};

/// Carries out `run`. Among a breakpoint's commands, it lets the run go on after them.
pub fn run_until(console: &mut Console, address: Option<u32>) -> Result {
    if address.is_none()
        && let Some(resume) = &mut console.runs.resume
    {
        *resume = true;
        return Ok(());
    }
    console.runs.check_stopped()?;
    if !console.runs.is_unreported {
        say!(console, "Simulation started, PC={:#08x}", console.machine().pc());
    }
    console.runs.completed_run = true;
    let run = Run::new(open_goal(console.machine()));
    go(
        console,
        match address {
            Some(address) => run.with(Arrival::at(address)),
            None => run,
        },
    )
}

/// Runs, and reports the stop.
pub fn go(console: &mut Console, mut run: Run) -> Result {
    console.runs.check_stopped()?;
    let (goal, before) = (run.goal(), console.machine().counters());
    let single = goal.instructions == before.instructions + 1;
    let started = (!single && !console.options.quiet).then(Instant::now);
    let reason = complete(console, &mut run).into_result()?;
    // A span that is not counted in instructions ends as at a breakpoint.
    let timed = reason == Reason::Goal && goal.instructions == u64::MAX;
    report(
        console,
        if timed { &Reason::Breakpoint } else { &reason },
        console.machine().counters().clocks - before.clocks,
        started,
    );
    judge_stop(console, &reason)?;
    judge_run(console, &reason)
}

/// Fails for a stop that must not pass with a report alone. In a `test` block, or with no baseline,
/// nobody may read that.
pub fn judge_stop(console: &mut Console, reason: &Reason) -> Result {
    match *reason {
        Reason::Fault(fault, pc) if console.debugger.hooks.get::<ErrorClasses>().is_fatal(fault) => {
            let what = describe::fault(&console.debugger.target, fault, pc);
            let what = what.trim_start_matches("error: ");
            Err(Error::failure(format!("{what}\nif that is meant, `set error` turns it off")))
        }
        _ if !(console.script.is_in_test() || console.runs.lacks_baseline) || console.runs.is_running() => Ok(()),
        Reason::Fault(..) => {
            Err(Error::failure("the firmware stopped with an error; if that is meant, `set error` turns it off"))
        }
        Reason::Watchdog => Err(Error::failure("the watchdog reset the chip")),
        _ => frames::refuse_failed_assertion(&mut console.debugger.target),
    }
}

/// Carries a run to its end, and reports nothing.
pub fn complete(console: &mut Console, run: &mut Run) -> Reason {
    complete_as(console, run, Mode::Foreground)
}

/// The same, in either mode.
pub fn complete_as(console: &mut Console, run: &mut Run, mode: Mode) -> Reason {
    let (outer, resume) = (console.runs.mode.replace(mode), console.runs.resume.take());
    console.runs.taken_over = false;
    console.ports.feed(&mut console.debugger.target.machine, &mut console.out);
    let Break(mut reason) = serve(console, run, mode);
    console.debugger.end_run(run);
    deliver_events(console);
    if matches!(reason, Reason::Fault(..) | Reason::Watchdog) {
        let no_limit = Span::Time(Default::default());
        attend(console, |console| {
            Occasion::Crashed(describe::why_stopped(&mut console.debugger.target, &reason, no_limit))
        });
    }
    if reason.downcast::<OutOfTime>().is_some() {
        let place = diagnosed_whereabouts(console);
        console.end(Ending::TimeLimit(place));
        reason = Reason::Abandoned;
    }
    console.runs.taken_over = outer.is_some() && resume.is_none();
    (console.runs.mode, console.runs.resume, console.runs.stop_asked) = (outer, resume, false);
    if let Some(finding) = reason.downcast::<Finding>().filter(|_| is_seeking(console)) {
        open_console_at(console, finding);
        reason = Reason::Abandoned;
    }
    console.endings.note(&reason);
    console.runs.last_reason = stop_number(&reason);
    reason
}

/// Resumes a run again and again, and does what it needs in between.
fn serve(console: &mut Console, run: &mut Run, mode: Mode) -> ControlFlow<Reason, Infallible> {
    loop {
        if console.is_leaving() {
            run.give_up();
        }
        vcd::look(console);
        *console.debugger.hooks.get_mut() = console.vcd.needs();
        *console.debugger.hooks.get_mut() = Tracing::new(&console.options);
        find_causes(console, Suspect::Script);
        let progress = console.debugger.resume(run);
        deliver_events(console);
        vcd::look(console);
        find_causes(console, Suspect::LastInstruction);
        match progress {
            Progress::Stopped(reason) => return Break(reason),
            Progress::Asked(request) => answer(console, run, request),
            Progress::Paused if pause(console)? => run.wake(),
            Progress::Paused => {}
            Progress::Idle(reason) => await_news(console, mode, reason)?,
        }
    }
}

/// Does what a hook has asked for.
fn answer(console: &mut Console, run: &mut Run, mut request: Request) {
    if let Some(reached) = request.downcast_ref() {
        breakpoints::answer(console, run, reached);
    } else if let Some(traced) = request.downcast_ref() {
        tracing::answer(console, run, traced);
    } else if let Some(suspended) = request.downcast_mut() {
        attend(console, |_| Occasion::Suspended(std::mem::take(suspended)));
    } else if !request.is::<vcd::Play>() {
        console.in_mid_run(|console| blessim_script::answer(console, run, request));
    } else if vcd::play(console) {
        run.stop(Reason::Breakpoint);
    }
}

/// Sees to the outside world, and says whether it had news for the machine.
fn pause(console: &mut Console) -> ControlFlow<Reason, bool> {
    // Commands that come before a finding is reached are meant for the console that opens there.
    let news = console.ports.feed(&mut console.debugger.target.machine, &mut console.out)
        | (console.terminals.may_speak() && !is_seeking(console) && serve_ready(console));
    console.out.flush();
    console.check_health();
    if console.is_leaving() || console.runs.taken_over {
        return Break(Reason::Abandoned);
    }
    if console.terminals.is_told_to_stop(&mut console.out) || console.runs.stop_asked {
        Break(Reason::User)
    } else {
        Continue(news)
    }
}

/// Waits for news that may wake firmware that can do no more by itself. If none can come, the
/// run ends for `reason`.
fn await_news(console: &mut Console, mode: Mode, reason: Reason) -> ControlFlow<Reason> {
    while !pause(console)? {
        let patient = mode == Mode::Background { patient: true } && console.terminals.may_speak();
        if !patient && console.ports.sources().next().is_none() {
            return Break(reason);
        }
        wait_for_news(console, true);
    }
    Continue(())
}
