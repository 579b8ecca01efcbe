//! Requesting an interrupt just before one instruction. A sweep does so for each instruction in turn.

mod conflict;

use blessim_core::forecast::Writes;
use blessim_core::{Goal, Machine};
pub use conflict::Conflict;

use crate::arrival::Arrival;
use crate::calls::is_return_address;
use crate::error::Result;
use crate::hook::{Hook, Stops, Verdict};
use crate::interrupts;
use crate::memory::Place;
use crate::target::Target;

/// The interrupt that a sweep requests.
#[derive(Clone, Copy)]
pub struct Source {
    vector: u32,
    /// Whether it comes from a device that the board knows, whose own enable bit then masks it too.
    has_device: bool,
    /// The flag that is set for the handler, in place of the one that the board would choose.
    flag: Option<Place>,
}

impl Source {
    /// The one whose vector is at `handler`, or leads there.
    pub fn of(target: &mut Target, handler: u32, flag: Option<Place>) -> Result<Self> {
        let vector = interrupts::vector_of(target, handler)?;
        let has_device = target.machine.interrupts(&Writes::default()).iter().any(|it| it.handler == Some(vector));
        Ok(Self { vector, has_device, flag })
    }

    fn is_accepted(self, machine: &mut Machine) -> bool {
        let is_enabled = |machine: &mut Machine| {
            machine.interrupts(&Writes::default()).iter().any(|it| it.handler == Some(self.vector) && it.is_enabled)
        };
        machine.accepts_interrupt(self.vector) && (!self.has_device || is_enabled(machine))
    }

    fn enter(self, machine: &mut Machine) {
        match self.flag {
            Some(flag) => flag.poke(machine, 1),
            None => machine.with_board(|board, bus| board.raise_flag(bus, self.vector)),
        }
        machine.force_interrupt(self.vector);
    }
}

/// Where the CPU took the interrupt.
#[derive(Clone, Copy)]
pub struct Taken {
    /// How many of the swept instructions had run.
    pub position: u64,
    /// The linked address of the instruction that was put off.
    pub address: u32,
    /// The machine's count of instructions.
    pub moment: u64,
    stack_pointer: u32,
}

impl Taken {
    fn return_of_handler(self) -> Arrival {
        Arrival::returning_to(self.address, self.stack_pointer)
    }
}

/// A hook that is handed from one run to the next. It requests an interrupt when so many instructions of the swept
/// runs have passed. While the interrupt is masked, the request waits.
#[derive(Clone)]
pub struct Injection {
    source: Source,
    /// How many instructions run before the request.
    position: u64,
    /// Whether the instructions of the present run count.
    pub is_swept: bool,
    passed: u64,
    is_requested: bool,
    taken: Option<Taken>,
    /// The registers that the handler must put back, as it found them.
    registers: Vec<(&'static str, u32)>,
}

impl Injection {
    /// A request after `position` instructions.
    pub fn new(source: Source, position: u64) -> Self {
        Self { source, position, is_swept: true, passed: 0, is_requested: false, taken: None, registers: Vec::new() }
    }

    /// Whether the runs have had an instruction at its position.
    pub fn is_requested(&self) -> bool {
        self.is_requested
    }

    /// How many of the swept instructions have run.
    pub fn passed(&self) -> u64 {
        self.passed
    }

    /// Where the handler was entered, if it was.
    pub fn taken(&self) -> Option<Taken> {
        self.taken
    }

    /// Enters the handler, if the request is waiting and the CPU accepts it now. Says where, if it has.
    fn deliver(&mut self, machine: &mut Machine) -> Option<Taken> {
        if !self.is_requested || self.taken.is_some() || !self.source.is_accepted(machine) {
            return None;
        }
        self.taken = Some(Taken {
            position: self.passed,
            address: machine.linked_pc(),
            moment: machine.counters().instructions,
            stack_pointer: machine.stack_pointer(),
        });
        self.registers = conflict::registers_of(machine);
        self.source.enter(machine);
        self.taken
    }
}

impl Hook for Injection {
    fn before(&mut self, target: &mut Target, goal: &mut Goal) -> Verdict {
        let has_returned = is_return_address(&target.machine, target.machine.pc());
        self.is_requested |= self.is_swept && self.passed >= self.position && !has_returned;
        if self.deliver(&mut target.machine).is_some() {
            // A trap at the handler's first instruction has not been passed.
            goal.leave_breakpoint = false;
        }
        let ahead = match (self.taken, self.is_requested) {
            (None, true) => 1,
            (None, false) if self.is_swept => self.position.saturating_sub(self.passed).max(1),
            _ => return Verdict::Go,
        };
        goal.instructions = goal.instructions.min(target.machine.counters().instructions.saturating_add(ahead));
        Verdict::Go
    }

    fn after(&mut self, target: &mut Target, stops: &mut Stops) -> Verdict {
        if self.is_swept {
            self.passed += target.machine.counters().instructions.saturating_sub(stops.before.instructions);
        }
        Verdict::Go
    }
}
