//! Making the CPU take the interrupt that leads to a handler.

use blessim_core::Machine;
use blessim_program::flow::{Edge, edges};

use crate::arrival::Arrival;
use crate::describe::code_location;
use crate::error::{Error, Result, fail};
use crate::target::Target;

/// The most instructions from a vector to its handler: enough to save the registers.
const LONGEST_WAY: usize = 32;
/// The most vectors that a message lists.
const MOST_LISTED: usize = 24;

/// Enters the interrupt whose vector is at `handler`, or leads there. Gives the hook that ends a run at its return.
pub fn enter(target: &mut Target, handler: u32) -> Result<Arrival> {
    let vector = vector_of(target, handler)?;
    let machine = &mut target.machine;
    if machine.in_interrupt() {
        fail!("another handler is running");
    }
    let arrival = Arrival::returning_to(machine.linked_pc(), machine.stack_pointer());
    if !machine.force_interrupt(vector) {
        fail!("this chip cannot be made to take an interrupt");
    }
    Ok(arrival)
}

/// The vector that is at `handler`, or leads there.
pub fn vector_of(target: &mut Target, handler: u32) -> Result<u32> {
    let mut vectors = target.machine.vectors();
    // A vector that is not in use may run on into the next one, so the nearest is meant.
    let ways = vectors.iter().filter_map(|&vector| Some((distance(&target.machine, vector, handler)?, vector)));
    let Some((_, vector)) = ways.min_by_key(|&(distance, _)| distance) else {
        vectors.sort_unstable();
        let listed: Vec<_> = vectors.iter().map(|vector| format!("{vector:#06x}")).collect();
        let note = (listed.len() <= MOST_LISTED).then(|| format!("\nits interrupts start at {}", listed.join(", ")));
        let (name, note) = (code_location(target, handler), note.unwrap_or_default());
        return Err(Error::failure(format!("no interrupt leads to {name}, as the chip is set up now{note}")));
    };
    Ok(vector)
}

/// How many instructions lead from `start` to `handler`, with no branch on the way.
fn distance(machine: &Machine, start: u32, handler: u32) -> Option<usize> {
    let next = |&address: &u32| {
        let edges = edges(machine, address);
        match edges.ways[..] {
            [Edge::Call(Some(called))] if called != handler => Some(edges.after),
            [Edge::Next(to) | Edge::Jump(to) | Edge::Call(Some(to))] => Some(to),
            _ => None,
        }
    };
    std::iter::successors(Some(start), next).take(LONGEST_WAY).position(|address| address == handler)
}
