//! Stepping by line: a run with a trap wherever another line starts.

use std::collections::HashSet;

use blessim_core::Goal;
use blessim_core::trace::Trigger;
use blessim_program::flow::edges;
use blessim_program::{Activation, Link};

use crate::calls::is_return_address;
use crate::error::{Result, fail};
use crate::hook::{Hook, Stops, Verdict};
use crate::long_sleep::LongSleep;
use crate::reason::Reason;
use crate::target::Target;
use crate::{frames, lines};

/// A hook for one run, which it ends with [`Reason::Breakpoint`] when the step is done.
#[derive(Clone)]
pub struct Step {
    addresses: HashSet<u32>,
    depth: Depth,
    /// Handlers that start during the step are passed over.
    began_in_interrupt: bool,
    has_arrived: bool,
    sleep: LongSleep,
}

/// How deep in the stack a step may end.
#[derive(Clone, Copy)]
enum Depth {
    Any,
    /// In the function that was entered with this stack pointer, or in a caller. `None` if nothing called it.
    Frame(Option<u32>),
    /// With no more on the stack than at this stack pointer.
    Pointer(u32),
}

impl Step {
    /// To the next line, in a function that is called if it has lines.
    pub fn into(target: &mut Target) -> Result<Self> {
        Ok(Self::new(other_lines(target)?.into_iter().collect(), Depth::Any, target))
    }

    /// To the next line of this function or a caller.
    pub fn over(target: &mut Target) -> Result<Self> {
        let mut step = Self::into(target)?;
        if lines::ranges(target).at(target.machine.linked_pc()).is_some() {
            let activations = frames::activations(target, frames::ALL);
            step.depth = Depth::Frame(activations[0].entry_sp);
            // What is called runs at full speed, unless it is assembler or also among the callers.

            let running: HashSet<_> =
                activations.iter().map(|activation| target.program.entry_of(activation.address)).collect();
            step.addresses.retain(|&address| running.contains(&target.program.entry_of(address)));
        }
        Ok(step)
    }

    /// To the return of this function.
    pub fn out(target: &mut Target) -> Result<Self> {
        let activations = frames::activations(target, frames::ALL);
        // The script's call ends the run when its function returns.
        if is_called_by_script(target, &activations) {
            return Ok(Self::new(HashSet::new(), Depth::Any, target));
        }
        let is_called = activations.iter().skip(1).any(|caller| caller.link != Link::TailCall);
        let (Some(home), Some(sp), true) = (activations[0].return_address, activations[0].entry_sp, is_called) else {
            fail!("nothing is known to have called {}", lines::describe(target, activations[0].address));
        };
        let sp = target.machine.stack().frame(target.machine.state(), sp).stack_pointer;
        Ok(Self::new(HashSet::from([home]), Depth::Pointer(sp), target))
    }

    /// To the instruction after the call that is next.
    pub fn over_call(target: &Target) -> Self {
        let machine = &target.machine;
        let after = edges(machine, machine.linked_pc()).after;
        Self::new(HashSet::from([after]), Depth::Pointer(machine.stack_pointer()), target)
    }

    /// Whether the step is done. If it is not when the run ends, something else has ended that.
    pub fn has_arrived(&self) -> bool {
        self.has_arrived
    }

    fn new(addresses: HashSet<u32>, depth: Depth, target: &Target) -> Self {
        let began_in_interrupt = target.machine.in_interrupt();
        Self { addresses, depth, began_in_interrupt, has_arrived: false, sleep: LongSleep::default() }
    }

    fn is_too_deep(&self, target: &mut Target) -> bool {
        let stack = target.machine.stack();
        match self.depth {
            Depth::Any => false,
            Depth::Pointer(sp) => stack.is_deeper(target.machine.stack_pointer(), sp),
            Depth::Frame(own) => frames::activations(target, 1)[0]
                .entry_sp
                .is_some_and(|entry| own.is_none_or(|own| stack.is_deeper(entry, own))),
        }
    }
}

impl Hook for Step {
    fn start(&mut self, target: &mut Target, _: &mut Goal) -> Verdict {
        self.addresses.iter().for_each(|&address| target.traps.hold_lasting(Trigger::Fetch(address)));
        Verdict::Go
    }

    fn after(&mut self, target: &mut Target, stops: &mut Stops) -> Verdict {
        self.has_arrived = stops.at_trap()
            && self.addresses.contains(&target.machine.linked_pc())
            && (self.began_in_interrupt || !target.machine.in_interrupt())
            && !self.is_too_deep(target);
        if self.has_arrived { Verdict::Stop(Reason::Breakpoint) } else { self.sleep.judge(target, stops) }
    }

    fn end(&mut self, target: &mut Target) {
        self.addresses.iter().for_each(|&address| target.traps.release_lasting(Trigger::Fetch(address)));
    }
}

/// Whether the innermost function returns to a script's `call`.
fn is_called_by_script(Target { machine, .. }: &Target, activations: &[Activation]) -> bool {
    let frame = activations[0].entry_sp.map(|sp| machine.stack().frame(machine.state(), sp));
    frame.is_some_and(|frame| is_return_address(machine, frame.return_address))
}

/// The addresses at which a line other than the present one starts.
pub(crate) fn other_lines(target: &mut Target) -> Result<Vec<u32>> {
    let ranges = lines::require(target)?;
    let here = ranges.at(target.machine.linked_pc());
    let others = ranges.all().iter().filter(|range| here.is_none_or(|here| !here.is_same_line(range)));
    Ok(others.map(|range| range.addresses.start).collect())
}
