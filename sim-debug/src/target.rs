//! What is being debugged.

use std::any::Any;
use std::ops::Range;

use blessim_core::{Clocks, Event, Hit, Machine, Space};
use blessim_program::{CodeMap, Program};

use crate::callable::Callables;
use crate::error::{Result, clip, fail};
use crate::findings::Findings;
use crate::meanings::Meanings;
use crate::meter::Meter;
use crate::temporaries::Temporaries;
use crate::traps::Traps;

/// A machine, and what is known of its firmware.
pub struct Target {
    /// The chip and its memory.
    pub machine: Machine,
    /// What the files beside the images say.
    pub program: Program,
    /// What has been worked out from its code: lines, and the depths of the stack.
    pub code_map: CodeMap,
    /// What the program's names have been found to mean.
    pub meanings: Meanings,
    /// What has been worked out about calling its functions.
    pub callables: Callables,
    /// The copies of text and lists that have been put in the firmware's memory.
    pub temporaries: Temporaries,
    /// The span over which the frequencies of pins are measured.
    pub meter: Meter,
    /// What the user has said of the banks of code, for the images that are loaded from now on.
    pub banks: Option<GivenBanks>,
    /// Where the machine stops.
    pub traps: Traps,
    /// The bugs that have been found, and not yet reported.
    pub findings: Findings,
    /// What the front end has yet to take, oldest first.
    pub outbox: Vec<Message>,
}

/// What the user has said of the board's banks.
#[derive(Clone, Debug)]
pub struct GivenBanks {
    /// The cell that holds the number of the bank.
    pub cell: (Space, u32),
    /// Its bits that do. By default, as many of the lowest as the image needs.
    pub mask: Option<u8>,
    /// Where the banks appear. By default, where the image has them.
    pub window: Option<Range<u32>>,
}

/// Something for the front end that needs no answer, and so does not pause a run.
pub enum Message {
    /// Something left the machine.
    Event(Event),
    /// A hook has this to tell, in a type of its own.
    Note(Box<dyn Any + Send>),
}

impl Target {
    /// A machine with no firmware yet.
    pub fn new(machine: Machine) -> Self {
        Self {
            program: Program::new(machine.model()),
            machine,
            code_map: CodeMap::default(),
            meanings: Meanings::default(),
            callables: Callables::default(),
            temporaries: Temporaries::default(),
            meter: Meter::default(),
            banks: None,
            traps: Traps::default(),
            findings: Findings::default(),
            outbox: Vec::new(),
        }
    }

    /// Adds a C declaration, such as a prototype that the debug files lack.
    pub fn declare(&mut self, text: &str) -> Result {
        if let Err(unread) = self.program.declare(text) {
            fail!("this is not C, or has a type that is not known here: {}", clip(&unread));
        }
        self.declarations_changed();
        Ok(())
    }

    /// Drops what has been worked out from the program's declarations, as there are new ones.
    pub fn declarations_changed(&mut self) {
        self.meanings.clear();
        self.callables.clear();
    }

    /// Leaves a [`Message::Note`] for the front end.
    pub fn post(&mut self, note: impl Any + Send) {
        self.outbox.push(Message::Note(Box::new(note)));
    }

    /// The system clock's present frequency, in hertz.
    pub fn frequency(&self) -> f64 {
        self.machine.timebase().frequency()
    }

    /// The linked address of the instruction that has just made an access. The hit has only the CPU's address for it.
    pub fn instruction_of(&self, hit: &Hit) -> u32 {
        self.machine.state().map().linked(self.machine.code(), hit.pc)
    }

    /// The seconds since power-up.
    pub fn now(&self) -> f64 {
        self.machine.timebase().seconds(self.machine.counters().clocks)
    }

    /// How long so many of the clocks that have passed took, at the mean frequency since power-up.
    pub fn seconds(&self, clocks: Clocks) -> f64 {
        clocks.0 as f64 / self.machine.timebase().mean_frequency(self.machine.counters().clocks)
    }
}
