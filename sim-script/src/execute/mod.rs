//! Running statements. Each child has the statements of one subject.

mod blocks;
mod board;
mod call;
mod cases;
mod check;
mod effects;
mod fuzz;
mod interrupt;
mod later;
mod loops;
mod react;
mod spy;
mod stub;
mod sweep;
mod unreached;
mod wait;

use std::sync::Arc;

use blessim_debug::data::{self, Style};
use blessim_debug::describe::count;
use blessim_debug::eval::{Evaluator, part_named};
use blessim_debug::expr::{Expr, Op};
use blessim_debug::value::Binding;
use blessim_debug::{Error, Reason, Request, Run};
pub use blocks::refuse;
pub use call::of_last_call;
pub use fuzz::judge_stored;
pub use stub::count_calls;

use crate::flow::{Flow, Halt, halt};
use crate::host::Host;
use crate::names::Procedure;
use crate::report::{complain, complain_of_check};
use crate::runs::{has_not_started, start_up};
use crate::script::Context;
use crate::syntax::{Fate, Kind, Statement};

/// How deeply loops, procedures and stubs may run inside one another.
const DEEPEST: usize = 64;
/// The same for all statements.
const DEEPEST_STATEMENT: usize = 256;
/// The statements and turns between two looks at the session's limits.
const STEPS_UNCHECKED: u64 = 64;

/// Runs a statement, and reports it if it fails.
pub fn execute(host: &mut dyn Host, statement: &Statement) -> Flow {
    take_step(host, statement)?;
    statement.note(Fate::Ran);
    let nesting = &mut host.script().nesting;
    nesting.too_deep = nesting.statements >= DEEPEST_STATEMENT;
    nesting.statements += 1;
    let (too_deep, is_outermost) = (nesting.too_deep, nesting.contexts.is_empty());
    host.target().temporaries.begin(is_outermost);
    let flow = if too_deep {
        Err(Error::new(format!("statements run inside one another more than {DEEPEST_STATEMENT} deep")).into())
    } else {
        perform(host, statement)
    };
    host.script().nesting.statements -= 1;
    if !matches!(flow, Ok(()) | Err(Halt::Return(_))) && !host.script().is_silent() {
        statement.note(Fate::CutShort);
    }
    let Err(Halt::Error(error)) = flow else { return flow };
    let report = if statement.kind.is_check() { complain_of_check } else { complain };
    report(host, &statement.line, error.at(statement.at));
    Err(Halt::Failed)
}

/// Every statement and every turn of a loop passes here, so that none goes on after the session's time is up.
fn take_step(host: &mut dyn Host, statement: &Statement) -> Flow {
    let steps = &mut host.script().steps;
    *steps += 1;
    if steps.is_multiple_of(STEPS_UNCHECKED) {
        host.check_limits();
    }
    if host.ending().is_none() {
        return Ok(());
    }
    // A test says for itself that it was cut short.
    if !host.script().is_in_test() {
        host.note_unreached(&statement.line);
    }
    Err(Halt::Leaving)
}

fn execute_all(host: &mut dyn Host, block: &[Statement]) -> Flow {
    block.iter().try_for_each(|statement| execute(host, statement))
}

/// Runs something inside a context, which the reports of its failures name.
fn execute_in(host: &mut dyn Host, context: Context, body: impl FnOnce(&mut dyn Host) -> Flow) -> Flow {
    let nesting = &mut host.script().nesting;
    if nesting.contexts.len() >= DEEPEST {
        nesting.too_deep = true;
        halt!("loops, procedures and stubs run inside one another more than {DEEPEST} deep");
    }
    nesting.contexts.push(context);
    let flow = body(host);
    host.script().nesting.contexts.pop();
    flow
}

/// Runs a block whose `let`s end with it, and that also sees `given`.
fn execute_scoped(
    host: &mut dyn Host,
    context: Context,
    given: impl IntoIterator<Item = (Arc<str>, Binding)>,
    block: &[Statement],
) -> Flow {
    let names = &mut host.script().names;
    let start = names.locals.len();
    names.locals.extend(given);
    let outer = names.frame.replace(names.locals.len());
    let flow = execute_in(host, context, |host| execute_all(host, block));
    let names = &mut host.script().names;
    names.locals.truncate(start);
    names.frame = outer;
    flow
}

fn perform(host: &mut dyn Host, statement: &Statement) -> Flow {
    match &statement.kind {
        Kind::Test { .. } => blocks::test(host, statement)?,
        Kind::On(moment) => blocks::add_hook(host, *moment, statement)?,
        Kind::React { occasion, subject } => react::add(host, statement, *occasion, subject)?,
        Kind::For { name, source } => loops::repeat(host, statement, name, source)?,
        Kind::Let { name, value } => {
            let value = Evaluator::new(host).value(value)?;
            host.script().names.define(name, value)?;
        }
        Kind::Proc { .. } => {
            host.script().recording.note_block(statement);
            host.script().procedures.define(statement);
        }
        Kind::Invoke { name, arguments } => invoke(host, statement, name, arguments)?,
        Kind::If { condition, otherwise } => {
            check::refuse_function(host, condition)?;
            let holds = check::holds(host, condition)?;
            execute_all(host, if holds { statement.block() } else { otherwise.as_deref().unwrap_or_default() })?;
        }
        Kind::Return(value) => {
            return Err(Halt::Return(value.as_ref().map(|value| Evaluator::new(host).value(value)).transpose()?));
        }
        Kind::Assign { target, operator, value } => assign(host, target, *operator, value)?,
        Kind::Print { values, hex }
            if let [only] = &values[..]
                && let Some(part) = part_named(host, only) =>
        {
            board::print(host, part, Style { hex: *hex, ..Style::default() })
        }
        Kind::Print { values, hex } => {
            let mut text = String::new();
            for (n, value) in Evaluator::new(host).values(values)?.iter().enumerate() {
                text.push_str(if n > 0 { ", " } else { "" });
                data::show_into(host.target(), &mut text, value, Style { hex: *hex, ..Style::default() });
            }
            host.print(&text);
        }
        Kind::Header { file, flags } => {
            host.read_header(file, flags)?;
            host.target().declarations_changed();
        }
        Kind::Declare(text) => host.target().declare(text)?,
        Kind::Call { function, arguments, limit } => call::call(host, function, arguments, limit.as_ref())?,
        Kind::Stub { target, returns, times } => stub::stub(host, statement, target, returns, times.as_ref())?,
        Kind::Unstub(targets) => stub::unstub(host, targets)?,
        Kind::Spy { targets, on, clocked } => spy::spy(host, statement, targets, *on, *clocked)?,
        Kind::Expect(pattern) => spy::expect(host, pattern)?,
        Kind::Assert { condition, tolerance } => check::assert(host, statement, condition, tolerance.as_ref())?,
        Kind::Only { direction, allowed } => effects::assert_only(host, *direction, allowed)?,
        Kind::Send(text) => wait::send(host, text)?,
        Kind::Wait { serial: true, what, limit } => wait::for_serial(host, statement, what, limit)?,
        Kind::Wait { what, limit, .. } => wait::until(host, statement, what, limit)?,
        Kind::Book { time, repeats } => later::book(host, statement, time, *repeats)?,
        Kind::RunFor(time) => board::run_for(host, time)?,
        Kind::Touch { gesture, part, key } => board::touch(host, statement, gesture, part, key.as_ref())?,
        Kind::Interrupt { handler, limit } => interrupt::interrupt(host, statement, handler, limit.as_ref())?,
        Kind::Sweep { handler, flag } => sweep::sweep(host, statement, handler, flag.as_ref())?,
        Kind::Fuzz(parameters) => fuzz::fuzz(host, statement, parameters)?,
        Kind::Other => {
            let failures = host.script().failures;
            host.run_command(&statement.line, statement.at)?;
            if host.script().failures != failures {
                return Err(Halt::Failed);
            }
        }
    }
    Ok(())
}

fn invoke(host: &mut dyn Host, statement: &Statement, name: &Arc<str>, arguments: &[Expr]) -> Flow {
    let Some(Procedure { parameters, body }) = host.script().procedures.get(name).cloned() else {
        if host.target().program.symbol(name).is_ok() {
            halt!("{name} is the firmware's; write `call {name}(…)`");
        }
        return Err(Error::unknown("procedure", name, host.script().procedures.names()).into());
    };
    if parameters.len() != arguments.len() {
        halt!("{name} takes {}, not {}", count(parameters.len(), "argument"), arguments.len());
    }
    let values = Evaluator::new(host).values(arguments)?.into_iter().map(|value| value.bind());
    let context = Context::Procedure(name.clone(), statement.line.clone());
    match execute_scoped(host, context, parameters.iter().cloned().zip(values), &body) {
        Err(Halt::Return(None)) => Ok(()),
        Err(Halt::Return(Some(_))) => halt!("only a stub's block returns a value, and {name} is a procedure"),
        flow => flow,
    }
}

fn assign(host: &mut dyn Host, target: &Expr, operator: Option<Op>, value: &Expr) -> Flow {
    // Start-up code would undo the assignment.
    if has_not_started(host) && check::variable(host, target).is_some() {
        start_up(host)?;
    }
    let mut evaluator = Evaluator::new(host);
    let mut new = evaluator.value(value)?;
    if let Some(operator) = operator {
        let old = evaluator.value(target)?;
        new = evaluator.apply(operator, &old, &new)?;
    }
    Ok(evaluator.assign(target, new).map_err(|error| error.at(value.span.start))?)
}

/// Does what one of the language's hooks has asked for in the middle of a run. It ignores any other request.
pub fn answer(host: &mut dyn Host, run: &mut Run, request: Request) {
    let flow = match request.downcast() {
        Ok(call) => stub::answer(host, *call),
        Err(request) => match request.downcast() {
            Ok(due) => later::run(host, *due),
            Err(request) => request.downcast().map_or(Ok(()), |occurrence| react::run(host, *occurrence)),
        },
    };
    match flow {
        Ok(()) => {}
        Err(Halt::Error(error)) => run.stop(Reason::of_hook(error)),
        Err(_) => run.stop(Reason::Abandoned),
    }
}

/// Judges the stubs and bookings that were in force in no test, unless they may be for tests that were not selected.
pub fn judge_leftovers(host: &mut dyn Host) {
    spy::flush(host);
    if !host.script().suite.selection.is_empty() {
        return;
    }
    let first = host.script().suite.judged_stubs;
    _ = stub::judge(host, first, true);
    _ = later::judge(host);
}
