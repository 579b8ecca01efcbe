//! The lines that a finding shows.

use blessim_core::Machine;
use blessim_program::Link;
use blessim_program::flow::{Edge, edges};

use crate::findings::Site;
use crate::lines::{self, Position};
use crate::target::Target;
use crate::{describe, frames};

/// The most callers that are shown for one place.
const MOST_CALLERS: usize = 2;
/// The most jumps from a vector to its handler.
const MOST_JUMPS: usize = 3;

/// The linked address that one of the CPU's has now.
pub fn linked(machine: &Machine, pc: u32) -> u32 {
    machine.state().map().linked(machine.code(), pc)
}

/// The next instruction and the calls that have led to it, innermost first, as far as the handler that they are in.
pub fn running(target: &mut Target) -> Vec<Position> {
    let frames = frames::backtrace(target).0.into_iter().take_while(|frame| frame.link != Link::Interrupt);
    frames.map(|frame| frame.position).collect()
}

/// The innermost of some nested places that is the user's own, and its callers.
pub fn of_chain(label: &str, places: &[Position]) -> Vec<Site> {
    let is_own = |place: &Position| place.line.as_ref().is_some_and(|line| line.text().is_some());
    let first = places.iter().position(is_own).or_else(|| places.iter().position(|it| it.line.is_some())).unwrap_or(0);
    let callers = places[first..].windows(2).take(MOST_CALLERS).filter(|pair| pair[1].line.is_some()).map(|pair| {
        let called = pair[0].routine.as_ref().map_or("it", |(name, _)| name);
        Site::new(format!("{called} is called here"), &pair[1])
    });
    places.get(first).map(|place| Site::new(label, place)).into_iter().chain(callers).collect()
}

/// The name of the function that a vector leads to.
pub fn handler_name(target: &mut Target, vector: u32) -> String {
    let mut address = linked(&target.machine, vector);
    for _ in 0..MOST_JUMPS {
        match edges(&target.machine, address).ways[..] {
            [Edge::Jump(to)] if describe::function_at(target, address).is_none() => address = to,
            _ => break,
        }
    }
    let routine = lines::describe(target, address).routine.filter(|&(_, entry)| entry == address);
    routine.map_or_else(|| format!("handler_{vector:#06x}"), |(name, _)| name)
}
