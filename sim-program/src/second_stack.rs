//! A stack that compiled code keeps itself, because the CPU's own is small.

use blessim_core::{Cell, Machine, Slot};

use crate::ByteOrder;

/// The part that such a stack has in the call of one function.
#[derive(Clone, Debug)]
pub struct SecondStack {
    /// Its pointer, low byte first.
    pub pointer: Vec<Slot>,
    /// The cell that a pointer of 0 means.
    pub base: Cell,
    /// Whether a push raises the pointer.
    pub grows_up: bool,
    /// How many bytes the caller pushes.
    pub pushed: u32,
    /// Whether the function takes those off the stack.
    pub callee_pops: bool,
}

impl SecondStack {
    /// The value of its pointer.
    pub fn top(&self, machine: &mut Machine) -> u32 {
        let mut bytes = Vec::new();
        machine.read_slots(&self.pointer, 0, &mut bytes);
        ByteOrder::Little.decode(&bytes) as u32
    }

    /// Gives its pointer a value.
    pub fn set_top(&self, machine: &mut Machine, top: u32) {
        machine.write_slots(&self.pointer, 0, &top.to_le_bytes());
    }

    /// Moves its pointer as pushing so many bytes does; as popping does, if they are negative.
    pub fn push(&self, machine: &mut Machine, bytes: i32) {
        let top = self.top(machine).wrapping_add_signed(if self.grows_up { bytes } else { -bytes });
        self.set_top(machine, top);
    }

    /// The cell at an offset from a value of its pointer, which wraps.
    pub fn cell(&self, top: u32, offset: i32) -> Cell {
        let within = top.wrapping_add_signed(offset) & ((1 << (8 * self.pointer.len())) - 1);
        Cell { address: self.base.address + within, ..self.base }
    }
}
