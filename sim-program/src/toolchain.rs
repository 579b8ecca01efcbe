//! How a compiler lays C out on a CPU: where objects live, and how functions are called.

use std::ops::Range;

use blessim_core::chip::Sizes;
use blessim_core::image::Image;
use blessim_core::{AreaInfo, Cell, Machine, Reg, Slot, Space, Stack, State};

use crate::byte_order::ByteOrder;
use crate::convention::{Callee, Convention};
use crate::symbols::{Local, Location};
use crate::types::Storage;
use crate::{Activation, Program};

/// Whose keywords the sources are written in, and whose rules lay their types out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Compiler {
    #[default]
    Sdcc,
    KeilC51,
}

/// One compiler for one CPU. What is provided suits an MCU with one space for code and data.
pub trait Toolchain: Sync {
    /// Whose dialect of C it takes.
    fn compiler(&self) -> Compiler {
        Compiler::Sdcc
    }

    /// The order of the bytes of a number in memory.
    fn byte_order(&self) -> ByteOrder;

    /// The cell at an address, if the MCU has such storage.
    fn cell(&self, storage: Storage, address: u32) -> Option<Cell>;

    /// The bytes in a pointer to this storage, or in a generic pointer.
    fn pointer_size(&self, _storage: Option<Storage>) -> u8 {
        2
    }

    /// Where a generic pointer points.
    fn untag(&self, pointer: u32) -> (Storage, u32) {
        (Storage::Data, pointer)
    }

    /// The generic pointer to a cell, if there can be one.
    fn tag(&self, cell: Cell) -> Option<u32> {
        (self.cell(Storage::Data, cell.address) == Some(cell)).then_some(cell.address)
    }

    /// The flags, each with its value, that tell the linker of a chip's memories.
    fn link_flags(&self, _areas: &[AreaInfo], _sizes: &Sizes) -> Vec<[String; 2]> {
        Vec::new()
    }

    /// The stack as its calls use it, where the CPU has more kinds of call than the `usual` one.
    fn stack(&self, usual: Stack) -> Stack {
        usual
    }

    /// Where a function that has one keeps the address of its locals on the stack.
    fn frame_pointer(&self, program: &Program) -> Option<Slot>;

    /// The address of the routine that banked functions are called through, if it was linked, and how many bytes it
    /// leaves on top of the caller's return address.
    fn trampoline(&self, _program: &Program) -> Option<(u32, u32)> {
        None
    }

    /// The cell that selects a bank of code, and perhaps its bits that do, if an image's trampoline shows them.
    fn bank_switch(&self, _image: &Image) -> Option<((Space, u32), Option<u8>)> {
        None
    }

    /// The cell that [`crate::Location::ExternalStack`] counts from, in the last of some activations. The first is running.
    fn second_frame(&self, _machine: &Machine, _program: &Program, _activations: &[Activation]) -> Option<Cell> {
        None
    }

    /// Where a function takes its arguments and leaves its result, or why that is not certain.
    fn convention(&self, callee: &Callee) -> Result<Convention, String>;

    /// The registers that a function may change and the code that it interrupts may still need.
    fn scratch(&self) -> &'static [Slot];

    /// Where a local is, now that its type is known. The address that it has been given may stand for registers.
    fn locate(&self, local: &Local) -> Location {
        local.location.clone()
    }

    /// Where a register is that the debug information names for a variable.
    fn register(&self, name: &str, state: &State) -> Option<Slot>;

    /// What a C function has just returned as an `int`.
    fn int_result(&self, machine: &Machine) -> u32;

    /// Whether locals that are not `static` can have fixed addresses.
    fn has_fixed_locals(&self) -> bool {
        false
    }

    /// Whether its optimiser moves instructions that are repeated into routines with no names. They count as their callers'.
    fn shares_code(&self) -> bool {
        false
    }

    /// Whether the instruction at an address is a push that it uses to make room on the stack, whatever that stores.
    /// The instruction is near the start of the function at `entry`.
    fn makes_room(&self, _state: &State, _entry: u32, _address: u32) -> bool {
        false
    }

    /// Whether a local that is in memory always has its newest value there.
    fn stores_every_assignment(&self) -> bool {
        false
    }

    /// Whether compiled code keeps its working values in a cell.
    fn is_working_register(&self, _cell: Cell, _program: &Program) -> bool {
        false
    }

    /// Memory that the image does not use and that such a pointer can reach.
    fn spare(&self, pointer: Option<Storage>, machine: &Machine, program: &Program) -> (Storage, Range<u32>);
}

/// All four bytes of each of some registers, which makes `N` in all.
pub(crate) const fn bytes_of<const N: usize>(registers: &[Reg]) -> [Slot; N] {
    let (mut slots, mut n) = ([Slot::Stack(0); N], 0);
    while n < N {
        slots[n] = Slot::Register(registers[n / 4], n as u8 % 4);
        n += 1;
    }
    slots
}
