//! Time and the outside world: `send` and `wait`.

use blessim_core::{Clocks, Goal};
use blessim_debug::awaited::{AwaitedParts, AwaitedWrites};
use blessim_debug::describe::{code_location, routine_name, why_stopped};
use blessim_debug::eval::{Evaluator, part_named};
use blessim_debug::expr::{Expr, Node};
use blessim_debug::time::{Deadline, Span};
use blessim_debug::value::{Object, Value, quote};
use blessim_debug::wires::is_device;
use blessim_debug::{Debugger, Error, Reason, Result, Run, Target, data, fail, harness};
use blessim_program::Type;

use super::check::{Explanation, refuse_function};
use crate::flow::{Flow, halt};
use crate::heard::{Heard, MOST_HEARD};
use crate::host::Host;
use crate::runs::{drive, now, span_of, start_up_if_needed};
use crate::syntax::{Statement, Time};

/// How often a `wait` looks at the serial line: several times in the fastest usual frame. It decides the clock at which
/// the wait ends, on which baselines depend.
const LISTEN: Clocks = Clocks(192);
/// The most instructions in which a line of C is given the time to finish a write.
const LONGEST_WRITE: usize = 64;

/// The bytes of a text, or of a list of numbers.
fn serial_bytes(host: &mut dyn Host, expr: &Expr) -> Result<Vec<u8>> {
    let value = Evaluator::new(host).value(expr)?;
    let bytes = match (value.plain(), value.as_text()) {
        (Value::List(items), _) => {
            data::encoded(host.target(), &value, &Type::Array(items.len() as u32, Type::unsigned(1).into()))
        }
        (Value::Text(text), _) => Ok(text.to_vec()),
        (_, Some(text)) => Ok(text.to_vec()),
        (Value::Data(data), _) => Ok(data.bytes.clone()),
        _ => data::encoded(host.target(), &value, &Type::unsigned(1)),
    };
    bytes.map_err(|error| error.at(expr.span.start))
}

pub fn send(host: &mut dyn Host, text: &Expr) -> Result {
    let bytes = serial_bytes(host, text)?;
    let machine = &mut host.target().machine;
    if machine.wiring().lines[0].incoming.len() + bytes.len() > MOST_HEARD {
        fail!("more than the limit of {MOST_HEARD} bytes would wait on the serial line");
    }
    machine.feed_line(0, bytes.into());
    Ok(())
}

/// Lets time pass, and says why the firmware can go no further, if it cannot.
fn pass_time(host: &mut dyn Host, statement: &Statement, run: &mut Run) -> Flow<Option<String>> {
    super::take_step(host, statement)?;
    let reason = drive(host, run)?;
    if reason == Reason::Goal {
        return Ok(None);
    }
    let why = why_stopped(host.target(), &reason, Span::Clocks(Clocks::ZERO));
    // What is awaited may have come true on the way, or because of the crash.
    if matches!(reason, Reason::Fault(..) | Reason::Watchdog) { Err(Error::failure(why).into()) } else { Ok(Some(why)) }
}

fn why_waiting_ended(target: &Target, obstacle: Option<String>) -> String {
    let pc = target.machine.linked_pc();
    let place = || routine_name(target, pc).map_or_else(|| code_location(target, pc), str::to_owned);
    obstacle.unwrap_or_else(|| format!("the firmware is in {}", place()))
}

/// The failure of a `wait`, with what the firmware is waiting for in its turn.
fn timed_out(host: &mut dyn Host, message: String) -> Error {
    let Debugger { target, hooks, .. } = host.debugger();
    Error { diagnosis: harness::diagnosis(target, hooks, &Reason::Goal), ..Error::failure(message) }
}

fn in_hex(bytes: &[u8]) -> String {
    format!("{{{}}}", bytes.iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(", "))
}

pub fn for_serial(host: &mut dyn Host, statement: &Statement, text: &Expr, limit: &Time) -> Flow {
    let wanted = serial_bytes(host, text)?;
    if wanted.is_empty() {
        halt!("there is no text to wait for");
    }
    host.script().checks += 1;
    let deadline = span_of(host, limit)?.after_now(&host.target().machine);
    let (mut searched, mut obstacle) = (0, None);
    while !host.debugger().hooks.get_mut::<Heard>().take_through(&wanted, &mut searched) {
        let deadline = deadline.clock(&host.target().machine);
        if now(host) < deadline && obstacle.is_none() {
            obstacle = pass_time(host, statement, &mut Run::polling(LISTEN, deadline))?;
            continue;
        }
        let (heard, target) = host.debugger().hook::<Heard>();
        let (show, most) =
            if matches!(text.node, Node::List(_)) { (in_hex as fn(&[u8]) -> String, 32) } else { (quote as _, 200) };
        let came = match heard.text() {
            [] => "nothing came".into(),
            all if all.len() <= most => format!("what came was {}", show(all)),
            all => format!("what came was …{}", show(&all[all.len() - most..])),
        };
        let (wanted, why) = (show(&wanted), why_waiting_ended(target, obstacle));
        return Err(
            timed_out(host, format!("{wanted} did not come over the serial line in time\n{came}\n{why}")).into()
        );
    }
    Ok(())
}

/// The parts that an expression names.
fn parts_in(host: &mut dyn Host, expr: &Expr) -> Vec<usize> {
    let mut parts = Vec::from_iter(part_named(host, expr));
    expr.parts().for_each(|inner| parts.extend(parts_in(host, inner)));
    parts
}

pub fn until(host: &mut dyn Host, statement: &Statement, condition: &Expr, limit: &Time) -> Flow {
    refuse_function(host, condition)?;
    // Until start-up code has run, variables hold whatever RAM did.
    start_up_if_needed(host)?;
    host.script().checks += 1;
    let deadline = span_of(host, limit)?.after_now(&host.target().machine);
    let (parts, mut obstacle, mut writer) = (parts_in(host, condition), None, None);
    loop {
        let (mut holds, mut sensed) = Evaluator::new(host).sense(condition)?;
        if holds && let Some(pc) = writer.filter(|_| sensed.iter().any(|object| object.size() > 1)) {
            obstacle = finish_line(host, statement, pc)?;
            (holds, sensed) = Evaluator::new(host).sense(condition)?;
        }
        let now = now(host);
        if holds {
            return Ok(());
        } else if deadline.has_come(&host.target().machine) || obstacle.is_some() {
            break;
        }
        // Only a write can change RAM, but a device must be looked at after every instruction.
        let mut cells: Vec<_> = sensed.iter().flat_map(Object::cells).collect();
        let polled = cells.iter().any(|&cell| is_device(host.target(), cell));
        cells.retain(|_| !polled);
        let end = if polled { Deadline::at(now + Clocks(1)) } else { deadline };
        let run = Run::exact(Goal::until(Clocks::NEVER)).until(end, &host.target().machine);
        let mut run = run.with(AwaitedWrites::new(host.target(), &cells)).with(AwaitedParts(parts.clone()));
        obstacle = pass_time(host, statement, &mut run)?;
        writer = run.hook::<AwaitedWrites>().writer();
    }
    let message = format!("{} did not come true in time", statement.quote(condition));
    let mut explanation = Explanation { statement, message };
    explanation.add(host, condition, None)?;
    let why = why_waiting_ended(host.target(), obstacle);
    Err(timed_out(host, format!("{}\n{why}", explanation.message)).into())
}

/// Runs to the end of the line of C that `pc` is in, which may have written half of a number.
fn finish_line(host: &mut dyn Host, statement: &Statement, pc: u32) -> Flow<Option<String>> {
    let line = |host: &mut dyn Host, pc| host.target().program.line_at(pc).map(|line| line.address);
    let (mut last, first) = (pc, line(host, pc));
    for _ in 0..LONGEST_WRITE {
        let pc = host.target().machine.linked_pc();
        if first.is_none() || line(host, pc) != first || pc <= last {
            break;
        }
        last = pc;
        let mut run = Run::exact(Goal::until(now(host) + Clocks(1)));
        if let Some(obstacle) = pass_time(host, statement, &mut run)? {
            return Ok(Some(obstacle));
        }
    }
    Ok(None)
}
