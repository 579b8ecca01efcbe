//! `interrupt`.

use blessim_core::{Clocks, Goal};
use blessim_debug::arrival::Arrival;
use blessim_debug::calls::{Calls, DEFAULT_LIMIT};
use blessim_debug::describe::why_stopped;
use blessim_debug::eval::Evaluator;
use blessim_debug::expr::Expr;
use blessim_debug::memory::Place;
use blessim_debug::{Debugger, Error, Reason, Run, harness, interrupts};

use crate::flow::Flow;
use crate::host::Host;
use crate::runs::{drive, now, span_of, start_up_if_needed};
use crate::syntax::{Statement, Time};

/// How many instructions a handler that is running is given to return.
const LONGEST_HANDLER: usize = 100_000;

pub fn interrupt(host: &mut dyn Host, statement: &Statement, handler: &Expr, limit: Option<&Time>) -> Flow {
    start_up_if_needed(host)?;
    let address = handler_address(host, handler)?;
    let limit = limit.map_or(Ok(DEFAULT_LIMIT), |limit| span_of(host, limit))?;
    finish_running_handler(host)?;
    let arrival = interrupts::enter(host.target(), address).map_err(|error| error.at(handler.at))?;
    host.debugger().hooks.get_mut::<Calls>().forget_last();
    let mut run = harness::run_within(host.target(), limit).with(arrival);
    let reason = drive(host, &mut run)?;
    let Debugger { target, hooks, .. } = host.debugger();
    if reason == Reason::Breakpoint && run.hook::<Arrival>().is_reached(&target.machine) {
        return Ok(());
    }
    let message = format!("{} did not return: {}", statement.quote(handler), why_stopped(target, &reason, limit));
    Err(Error { diagnosis: harness::diagnosis(target, hooks, &reason), ..Error::failure(message) }.into())
}

/// The address of a function or a label, or one that is given as a number.
pub fn handler_address(host: &mut dyn Host, handler: &Expr) -> Flow<u32> {
    let machine = &host.target().machine;
    let code = Place::of_cell(machine, machine.code().cell(machine.pc())).expect("the CPU is in its code").memory;
    Ok(Evaluator::new(host).address(handler, code)?)
}

/// A run may end inside a handler by chance, and a test must not depend on that.
pub fn finish_running_handler(host: &mut dyn Host) -> Flow {
    for _ in 0..LONGEST_HANDLER {
        if !host.target().machine.in_interrupt() || host.script().nesting.runs > 0 {
            break;
        }
        let mut run = Run::exact(Goal::until(now(host) + Clocks(1)));
        if drive(host, &mut run)? != Reason::Goal {
            break;
        }
    }
    Ok(())
}
