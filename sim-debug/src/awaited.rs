//! Running until something may have changed.

use blessim_core::trace::Trigger;
use blessim_core::{Cell, Direction, Goal, Stop, Time};

use crate::hook::{Hook, Stops, Verdict};
use crate::reason::Reason;
use crate::target::Target;
use crate::wires::wire_of;

/// A hook for one run, which it ends with [`Reason::Goal`] once one of some cells may have changed.
///
/// That is after a write to one of them, and also after any other stop of the machine, as a stub or a
/// booked command may have run there.
#[derive(Clone)]
pub struct AwaitedWrites {
    triggers: Vec<Trigger>,
    has_stopped: bool,
    writer: Option<u32>,
}

impl AwaitedWrites {
    /// Waits for a write to any of `cells`.
    pub fn new(target: &mut Target, cells: &[Cell]) -> Self {
        let wires = cells.iter().filter_map(|&cell| wire_of(&mut target.machine, cell, Direction::Write));
        let triggers = wires.map(|wire| Trigger::Access(wire.space, wire.address, Direction::Write)).collect();
        Self { triggers, has_stopped: false, writer: None }
    }

    /// The address of the instruction that wrote one of them, if one did.
    pub fn writer(&self) -> Option<u32> {
        self.writer
    }
}

impl Hook for AwaitedWrites {
    fn start(&mut self, target: &mut Target, _: &mut Goal) -> Verdict {
        self.triggers.iter().for_each(|&trigger| target.traps.hold_lasting(trigger));
        Verdict::Go
    }

    /// The run ends here and not in `after`, so that a pause that is due comes first.
    fn before(&mut self, _: &mut Target, _: &mut Goal) -> Verdict {
        self.has_stopped.then_some(Reason::Goal).into()
    }

    fn after(&mut self, target: &mut Target, stops: &mut Stops) -> Verdict {
        self.has_stopped = true;
        for stop in &stops.list {
            if let Stop::Watch(hit) = stop
                && self.triggers.contains(&Trigger::Access(hit.space, hit.address, hit.direction))
            {
                self.writer = Some(target.instruction_of(hit));
            }
        }
        Verdict::Go
    }

    fn end(&mut self, target: &mut Target) {
        self.triggers.iter().for_each(|&trigger| target.traps.release_lasting(trigger));
    }
}

/// A hook for one run, in which the machine stops whenever one of these parts may have a new value.
#[derive(Clone)]
pub struct AwaitedParts(pub Vec<usize>);

impl Hook for AwaitedParts {
    fn before(&mut self, target: &mut Target, goal: &mut Goal) -> Verdict {
        if !self.0.is_empty() {
            target.machine.await_parts(&self.0);
            // A real-time clock counts without being called.
            let soon = target.machine.counters().clocks + target.machine.timebase().span(Time::ms(1));
            goal.clocks = goal.clocks.min(soon);
        }
        Verdict::Go
    }

    fn end(&mut self, target: &mut Target) {
        if !self.0.is_empty() {
            target.machine.await_parts(&[]);
        }
    }
}
