//! Firmware that waits for its board: for a part that will not answer, or for a key that nobody presses.
//!
//! What a part will do cannot be proved from the code, so it is tried on a copy of the machine.

use std::collections::BTreeSet;
use std::sync::Arc;

use blessim_core::circuit::{Act, Value};
use blessim_core::{Direction, Goal, Machine, Setup, Stop, Time};

use super::awaited::{Awaited, Subject, Why};
use super::rest::{Rest, Standing};

/// Longer than any part takes to answer.
const LONGEST_ANSWER: Time = Time::ms(3000);
/// How often the copy is looked at meanwhile.
const CHECK_INTERVAL: Time = Time::ms(10);
/// How long a key is down, and then up, to see whether the firmware notices.
const PRESS: Time = Time::ms(100);

/// A machine in the same state, which can be run on without any effect on this one.
pub fn copy_of(machine: &Machine) -> Machine {
    let mut copy = Machine::new(machine.model(), Setup::default());
    copy.restore(machine.state());
    copy
}

/// Runs for some time, and says whether `is_news` held at any stop.
fn run(copy: &mut Machine, time: Time, mut is_news: impl FnMut(&mut Machine, &[Stop]) -> bool) -> bool {
    let end = copy.timebase().time(copy.counters().clocks) + time;
    while let (now, timebase) = (copy.counters().clocks, *copy.timebase())
        && timebase.time(now) < end
    {
        let stops = copy.run(&Goal::until(timebase.clocks(end).min(now + timebase.span(CHECK_INTERVAL))));
        copy.drain_events().for_each(drop);
        copy.drain_reports().for_each(drop);
        if is_news(copy, &stops) {
            return true;
        }
    }
    false
}

/// Whether only the world outside the chip could end the wait.
pub fn waits_for_outside(rest: &Rest) -> bool {
    let is_outside = |awaited: &Awaited| matches!(awaited.why, Why::Outside(_));
    matches!(rest.standing, Standing::Waits | Standing::Idle) && rest.awaited.iter().any(is_outside)
}

/// Whether the parts leave the chip's pins alone, whatever the firmware goes on doing.
pub fn stays_silent(machine: &Machine) -> bool {
    let mut copy = copy_of(machine);
    let has_answered = |copy: &mut Machine, _: &[Stop]| copy.with_circuit(|circuit, _| circuit.take_has_answered());
    has_answered(&mut copy, &[]);
    !run(&mut copy, LONGEST_ANSWER, has_answered)
}

/// The same rest as a wait for input, if some key of the board would change what the firmware waits for.
pub fn as_wait_for_key(machine: &mut Machine, rest: &Rest) -> Option<Rest> {
    let mut copy = copy_of(machine);
    let undisturbed = readings(&mut copy, &rest.awaited, None)?;
    let noticed = keys(machine).into_iter().find_map(|key| {
        copy.restore(machine.state());
        let pressed = readings(&mut copy, &rest.awaited, Some(key))?;
        pressed.iter().zip(&undisturbed).position(|(pressed, usual)| !pressed.is_subset(usual))
    })?;
    let awaited = vec![Awaited { why: Why::NoPress, ..rest.awaited[noticed].clone() }];
    Some(Rest { standing: Standing::EndOfInput, awaited, ..rest.clone() })
}

/// Each part with each of its keys. A part that cannot be pressed will say so.
fn keys(machine: &mut Machine) -> Vec<(usize, Option<Value>)> {
    fn flatten(value: Value) -> Vec<Value> {
        if let Value::List(items) = value { items.into_iter().flat_map(flatten).collect() } else { vec![value] }
    }
    let mut keys = Vec::new();
    for number in 0..machine.circuit().layout().parts.len() {
        let named =
            machine.look_at_part(number, |part, now| part.get(now, "labels").or_else(|| part.get(now, "codes")));
        keys.push((number, None));
        keys.extend(named.into_iter().flat_map(flatten).map(|key| (number, Some(key))));
    }
    keys
}

/// For each thing that is awaited, the values that the firmware sees of it while a key goes down and up.
fn readings(copy: &mut Machine, awaited: &[Awaited], key: Option<(usize, Option<Value>)>) -> Option<Vec<BTreeSet<u8>>> {
    for Awaited { subject, .. } in awaited {
        if let Subject::Bits { cell, .. } = *subject
            && let Some((space, address)) = copy.backing(cell)
        {
            copy.set_watch(space, address, Direction::Read, true);
        }
    }
    let (instructions, mut seen) = (copy.counters().instructions, vec![BTreeSet::new(); awaited.len()]);
    for is_down in [true, false] {
        if let Some((part, key)) = key.clone() {
            copy.act_on_part(part, Arc::new(Act::Press { key, is_down })).ok()?;
        }
        run(copy, PRESS, |copy, stops| {
            for (Awaited { subject, .. }, seen) in awaited.iter().zip(&mut seen) {
                match *subject {
                    Subject::Interrupt => _ = seen.insert((copy.counters().instructions != instructions).into()),
                    Subject::Bits { cell, mask, .. } => seen.extend(stops.iter().filter_map(|stop| match stop {
                        Stop::Watch(hit) if hit.space.cell(hit.address) == cell => Some(hit.value & mask),
                        _ => None,
                    })),
                }
            }
            false
        });
    }
    Some(seen)
}
