//! `call`, and the names for what the last call gave.

use std::sync::Arc;

use blessim_debug::calls::{Call, Calls};
use blessim_debug::causes::Origin;
use blessim_debug::describe::code_location;
use blessim_debug::effects::Effects;
use blessim_debug::eval::Evaluator;
use blessim_debug::expr::{Expr, Node};
use blessim_debug::findings::Site;
use blessim_debug::value::Value;
use blessim_debug::{Debugger, Error, Reason, Result, harness};

use crate::flow::{Flow, halt};
use crate::host::{Audience, Host};
use crate::runs::{drive, span_of, start_up_if_needed};
use crate::script::Context;
use crate::syntax::Time;

/// Points an error about the value with some index at the expression for that.
pub fn at_operand(error: Error, operands: &[Expr]) -> Error {
    Error { at: error.at.and_then(|index| operands.get(index)).map(|operand| operand.span.start), ..error }
}

/// A script passes its own variable, even if the firmware has one of that name: `call set_level(level)`.
/// A procedure may not know of its caller's variables, so there this holds only for its parameters.
fn argument(host: &mut dyn Host, expr: &Expr) -> Result<Value> {
    let script = host.script();
    let is_in_sight = |name: &Arc<str>| {
        let innermost = script.nesting.contexts.iter().rev().find_map(|context| match context {
            Context::Procedure(procedure, _) => script.procedures.get(procedure),
            _ => None,
        });
        innermost.is_none_or(|procedure| procedure.parameters.contains(name))
    };
    match &expr.node {
        Node::Name(name) if let Some(binding) = script.names.binding(name).filter(|_| is_in_sight(name)) => {
            Ok(binding.get())
        }
        _ => Evaluator::new(host).value(expr),
    }
}

pub fn call(host: &mut dyn Host, function: &Expr, arguments: &[Expr], limit: Option<&Time>) -> Flow {
    start_up_if_needed(host)?;
    let address = harness::function_address(host, function)?;
    let values = arguments.iter().map(|expr| argument(host, expr)).collect::<Result<Vec<_>>>()?;
    let limit = match limit {
        Some(limit) => span_of(host, limit)?,
        None => blessim_debug::calls::DEFAULT_LIMIT,
    };
    let is_recording = host.script().recording.is_on;
    let (calls, target) = host.debugger().hook::<Calls>();
    calls.is_recording = is_recording;
    calls.enter(target, address, &values).map_err(|error| at_operand(error, arguments))?;
    let (depth, mut run) = (calls.depth(), harness::run_within(target, limit));
    let ended = drive(host, &mut run);

    let calls = host.debugger().hooks.get::<Calls>();
    match ended {
        ended if calls.depth() < depth => {
            if let Some(text) = calls.last().filter(|_| !calls.is_silent).map(Call::text) {
                host.print(&text);
            }
            ended.map(drop)
        }
        Ok(Reason::Breakpoint | Reason::Watch(_) | Reason::User) if may_pause(host, depth) => pause(host),
        Ok(reason) => {
            note_stop(host);
            let Debugger { target, hooks, .. } = host.debugger();
            Err(harness::abandon_call(target, hooks, &reason, limit).into())
        }
        Err(halt) => {
            note_stop(host);
            let (calls, target) = host.debugger().hook::<Calls>();
            calls.abandon(target);
            Err(halt)
        }
    }
}

/// Keeps the place at which a call is given up, for the report of a trial.
fn note_stop(host: &mut dyn Host) {
    if host.script().trial.as_ref().is_some_and(|trial| trial.is_told) {
        let site = Site::new("", Origin::now(host.target()).position());
        host.script().trial.iter_mut().for_each(|trial| trial.stop = Some(site.clone()));
    }
}

fn is_in_block(host: &mut dyn Host) -> bool {
    !host.script().nesting.contexts.is_empty() || host.script().is_in_test()
}

/// Whether anything can come to finish a call that has stopped.
fn may_pause(host: &mut dyn Host, depth: usize) -> bool {
    !is_in_block(host) || (depth == 1 && host.audience() != Audience::Nobody)
}

/// Leaves the running call for `run` to finish.
fn pause(host: &mut dyn Host) -> Flow {
    let (calls, target) = host.debugger().hook::<Calls>();
    calls.pause();
    let name = calls.running().map_or("", |function| &function.name);
    let stopped = format!("{name} has stopped in {}", code_location(target, target.machine.linked_pc()));
    if is_in_block(host) {
        host.leave_scripts();
        halt!("{stopped}, so the script ends here\nits stubs and spies stay, and `run` finishes the call");
    }
    host.print(&format!("{stopped}; `run` finishes the call"));
    Ok(())
}

/// The account of a call.
pub fn effects_of(call: &Call) -> Result<&Arc<Effects>> {
    let unrecorded = || Error::new("the last call was not recorded, because its script did not ask for this");
    call.effects.as_ref().ok_or_else(unrecorded)
}

/// `result`, `clocks` or `stack`, with or without `call::` before it, if that is the name.
pub fn of_last_call(debugger: &Debugger, name: &str) -> Option<Result<Value>> {
    let name = name.strip_prefix("call::").unwrap_or(name);
    if !matches!(name, "result" | "clocks" | "stack") {
        return None;
    }
    let Some(last) = debugger.hooks.get::<Calls>().last() else {
        let is_firmwares = debugger.target.program.symbol(name).is_ok();
        let hint = if is_firmwares { format!("; the firmware's own is `::{name}`") } else { String::new() };
        return Some(Err(Error::new(format!("`{name}` is that of the last call, and none has returned{hint}"))));
    };
    Some(match name {
        "result" => last.result.clone().ok_or_else(|| Error::new(format!("{} returns nothing", last.function.name))),
        "clocks" => Ok(Value::Int(last.clocks.0.into())),
        _ => effects_of(last).map(|effects| Value::Int(effects.stack().into())),
    })
}
