//! What takes calls, stubs and spies together: starting a test, counting, and the two ends of a call.

use blessim_core::{Cell, Goal};
use blessim_program::Type;

use crate::arrival::Arrival;
use crate::calls::{Calls, DEFAULT_LIMIT};
use crate::describe::{is_in_library, why_stopped};
use crate::endings::{self, Rest, Standing};
use crate::error::{Error, Result, fail};
use crate::eval::{Evaluator, Scope};
use crate::expr::{self, Dialect, Expr, Node};
use crate::hook::Hooks;
use crate::reason::Reason;
use crate::run::Run;
use crate::spies::Spies;
use crate::stubs::{Stub, StubCall, Stubs, Tally};
use crate::target::Target;
use crate::time::Span;
use crate::value::{Object, Value};

/// The body of a stub, as its [`Stub::context`]. It is given the arguments, and gives the result if there is one.
pub type Body = Box<dyn Fn(&mut Target, &[Value]) -> Result<Option<Value>> + Send + Sync>;

/// The address of the function that an expression names or points to.
pub fn function_address(scope: &mut dyn Scope, function: &Expr) -> Result<u32> {
    Evaluator::new(scope).value_as(function, |value| match value.plain() {
        Value::Pointer(pointer) if matches!(pointer.to, Type::Function(_)) => Ok(pointer.object(0)?.cell.address),
        _ => value.is_no("a function"),
    })
}

/// What an expression names or points to, for a stub or a spy. A function must be one that is really called.
pub fn interceptable(scope: &mut dyn Scope, expr: &Expr) -> Result<Object> {
    if let Node::Name(name) = &expr.node
        && scope.own(name).is_none()
        && let Target { meanings, program, .. } = scope.target()
        && meanings.is_inlined(program, name)
    {
        return Err(Error::new(format!("{name} is inlined, so its calls never reach it")).at(expr.span.start));
    }
    let mut evaluator = Evaluator::new(scope);
    let object = match evaluator.object(expr) {
        Err(error) => match evaluator.value(expr).as_ref().map(Value::plain) {
            Ok(Value::Pointer(pointer)) => pointer.object(0)?,
            _ => return Err(error),
        },
        object => object?,
    };
    if !matches!(object.ty, Type::Function(_)) {
        check_size(&object, expr)?;
    }
    Ok(object)
}

/// The same for an expression as text.
pub fn named(scope: &mut dyn Scope, name: &str) -> Result<Object> {
    interceptable(scope, &expr::parse(name, 0, Dialect::Script)?).map_err(Error::new)
}

/// Fails unless the object that `expr` names can be among those that a call may read or write.
pub fn check_allowable(target: &Target, object: &Object, expr: &Expr) -> Result {
    match object.ty {
        Type::Function(_) if is_in_library(target, object.cell.address) => Ok(()),
        Type::Function(_) => {
            Err(Error::new("this is a function; name its static as FUNCTION::NAME").at(expr.span.start))
        }
        _ => check_size(object, expr),
    }
}

/// Fails unless the size of the object that `expr` names is known.
fn check_size(object: &Object, expr: &Expr) -> Result {
    let what = if let Node::Name(name) = &expr.node { name.to_string() } else { format!("this {}", object.ty) };
    let unknown = || Error::new(format!("the size of {what} is not known; `declare` it with its type"));
    if object.size() == 0 { Err(unknown().at(expr.span.start)) } else { Ok(()) }
}

/// Puts a stub in force, and gives the tally of one that it replaces.
/// If one of its values does not fit, [`Error::at`] is the index of that.
pub fn add_stub(target: &mut Target, hooks: &mut Hooks, stub: Stub) -> Result<Vec<Tally>> {
    let cell = stub.object.cell;
    let replaced = hooks.get_mut::<Stubs>().add(target, stub)?;
    level_counts(hooks, cell);
    Ok(replaced)
}

/// Spies on a function, or on each number and pointer of an object. Its records show their clocks if `shows_clock`.
pub fn add_spy(target: &mut Target, hooks: &mut Hooks, name: &str, object: &Object, shows_clock: bool) -> Result {
    hooks.get_mut::<Spies>().add(target, name, object, shows_clock)?;
    if matches!(object.ty, Type::Function(_)) {
        level_counts(hooks, object.cell);
    }
    Ok(())
}

/// A stub and a spy count for themselves, and the higher count is the true one. So a new one starts from that.
fn level_counts(hooks: &mut Hooks, cell: Cell) {
    let count = count_of(hooks, cell).unwrap_or(0);
    hooks.get_mut::<Stubs>().counts.insert(cell, count);
    hooks.get_mut::<Spies>().counts.insert(cell, count);
}

/// How often a stubbed or spied function was entered, or a stubbed cell read, since the test began.
pub fn count_calls(hooks: &Hooks, name: &str, cell: Cell) -> Result<u64> {
    let uncounted = || Error::new(format!("the calls of {name} are not counted; `stub` it or `spy` on it first"));
    count_of(hooks, cell).ok_or_else(uncounted)
}

fn count_of(hooks: &Hooks, cell: Cell) -> Option<u64> {
    let (stubs, spies) = (hooks.get::<Stubs>(), hooks.get::<Spies>());
    let is_counted = || stubs.has(cell) || spies.has_function(cell);
    stubs.counts.get(&cell).max(spies.counts.get(&cell)).copied().or_else(|| is_counted().then_some(0))
}

/// Forgets the counts, the records and the last call. If the machine `is_fresh`, at the start of `main`, it also
/// forgets the calls that were under way and the copies, and stubs start again with their first values.
pub fn begin_test(target: &mut Target, hooks: &mut Hooks, is_fresh: bool) {
    let spies = hooks.get_mut::<Spies>();
    spies.clear_records();
    spies.counts.clear();
    hooks.get_mut::<Stubs>().counts.clear();
    hooks.get_mut::<Calls>().forget_last();
    if is_fresh {
        hooks.get_mut::<Spies>().restart(target);
        hooks.get_mut::<Stubs>().rewind();
        hooks.get_mut::<Calls>().restart(target);
        target.temporaries.clear();
    }
}

/// A run that lasts no longer than `limit`.
pub fn run_within(target: &Target, limit: Span) -> Run {
    Run::new(Goal::OPEN).until(limit.after_now(&target.machine), &target.machine)
}

fn address_of_main(target: &Target) -> Option<u32> {
    target.program.symbol("main").ok().map(|main| main.address)
}

/// The run through the start-up code, unless there is no `main` or the firmware is at it.
pub fn start_up_run(target: &Target) -> Option<Run> {
    let main = address_of_main(target).filter(|&main| main != target.machine.pc())?;
    Some(run_within(target, DEFAULT_LIMIT).with(Arrival::at(main)))
}

/// Takes note that the firmware has started. Fails if the start-up run, which `ended` so, fell short of `main`.
pub fn finish_start_up(target: &mut Target, hooks: &mut Hooks, ended: Option<Reason>) -> Result {
    // An empty `main` may be taken to have returned at its first instruction.
    let is_at_main = |reason: &Reason| {
        matches!(reason, Reason::Breakpoint | Reason::Requested) && address_of_main(target) == Some(target.machine.pc())
    };
    if let Some(reason) = ended.filter(|reason| !is_at_main(reason)) {
        let why = why_stopped(target, &reason, DEFAULT_LIMIT);
        let error = Error::failure(format!("start-up code did not reach main: {why}"));
        return Err(Error { diagnosis: diagnosis(target, hooks, &reason), ..error });
    }
    hooks.get_mut::<Calls>().note_started(target);
    Ok(())
}

/// Gives up the innermost call, whose run has ended for `reason` within `limit`, and says why it did not return.
pub fn abandon_call(target: &mut Target, hooks: &mut Hooks, reason: &Reason, limit: Span) -> Error {
    let diagnosis = diagnosis(target, hooks, reason);
    let calls = hooks.get_mut::<Calls>();
    let name = calls.running().map_or("", |function| &function.name);
    let error = Error::failure(format!("{name} did not return: {}", why_stopped(target, reason, limit)));
    calls.abandon(target);
    Error { diagnosis, ..error }
}

/// What the firmware waits for in vain, after a run that ended for `reason`, if that can be told.
pub fn diagnosis(target: &mut Target, hooks: &Hooks, reason: &Reason) -> Option<String> {
    let rest = endings::diagnose(target, hooks.get(), reason).filter(|rest| !rest.awaited.is_empty())?;
    Some(format!("it {}", Rest { standing: Standing::Waits, ..rest }))
}

/// Runs the [`Body`] of a stub that has asked, and returns from its function.
pub fn answer(target: &mut Target, call: &StubCall) -> Result {
    let Some(body) = call.stub.context::<Body>() else { fail!("nothing answers for the stub of {}", call.stub.name) };
    let value = body(target, &call.arguments)?;
    call.answer(target, value.as_ref())
}
