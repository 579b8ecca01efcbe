//! What a debugger needs to know of a CPU, whichever compiler built its code.

use std::fmt::Debug;

use crate::{Cell, Direction, Hit, Machine, Names, Reg, Space, Stack, State};

/// The stack of a CPU, and how its instructions reach bits and ports.
pub trait Architecture: Debug + Sync {
    /// The name of its instruction set, by which toolchains are matched to it.
    fn name(&self) -> &'static str;

    /// The stack.
    fn stack(&self) -> Stack;

    /// What the CPU keeps of its own that outlasts a function, and that no access shows to be written.
    fn settings(&self) -> &'static [Setting];

    /// The names of those [`Machine::registers`] that a handler must leave as it found them, each with the bits that count.
    fn preserved(&self) -> &'static [(&'static str, u32)] {
        &[]
    }

    /// [`Machine::registers`] as µCsim lays them out in a stop report, without the instruction. Every line is ended.
    fn register_block(&self, machine: &mut Machine) -> String;

    /// The cell that is one bit of a byte's cell, if bits have addresses there.
    fn bit_cell(&self, _byte: Cell, _bit: u8) -> Option<Cell> {
        None
    }

    /// Where the CPU reads or writes a cell.
    fn wire(&self, cell: Cell, direction: Direction) -> Option<Wire>;

    /// The cell that an access was meant for: a bit, if the instruction names one. Nothing for a read
    /// that is only the hardware's way to write.
    fn accessed(&self, state: &State, hit: &Hit, names: &dyn Names) -> Option<Cell>;

    /// Makes the machine tell a register with a wide address from those that share its low byte.
    fn distinguish(&self, _machine: &mut Machine, _register: Cell) {}

    /// The cell that is 0 while the CPU runs and else says why it sleeps, if it has one. It can be written.
    fn halted(&self) -> Option<Cell> {
        None
    }

    /// Makes the CPU fit to run a function, wherever it has stopped. Gives what [`Architecture::resume`] needs.
    fn wake(&self, machine: &mut Machine) -> u32 {
        let Some(halted) = self.halted() else { return 0 };
        let asleep = machine.peek(halted);
        if asleep != 0 {
            machine.poke(halted, 0);
        }
        asleep
    }

    /// Puts the CPU back to sleep, if [`Architecture::wake`] woke it.
    fn resume(&self, machine: &mut Machine, asleep: u32) {
        if let Some(halted) = self.halted().filter(|_| asleep != 0) {
            machine.poke(halted, asleep);
        }
    }
}

/// A setting of the CPU, such as its register bank or whether it takes interrupts.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    /// Where a script finds it.
    pub cell: Cell,
    /// The register that instructions set and read for it, if it has one to itself.
    pub register: Option<Reg>,
}

/// Some bits at an address that the CPU uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Wire {
    pub space: Space,
    pub address: u32,
    pub mask: u8,
}

impl Wire {
    /// The byte that it is part of.
    pub fn cell(self) -> Cell {
        self.space.cell(self.address)
    }
}
