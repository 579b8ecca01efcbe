//! The operations that instructions are written in.
//!
//! With numbers behind [`Ops`], an instruction's code is the interpreter. With formulas behind
//! it, the same code describes the instruction to the compiler (see [`crate::lift`]). Whatever
//! is a plain Rust value here (operand bytes, the program counter, the mode) is a constant in
//! compiled code.

use std::ops::{Index, IndexMut};

use crate::{Fault, Issue, Space, Value, Word};

/// The value type of some [`Ops`].
pub type V<M> = Value<<M as Ops>::Word>;

/// A register that no address names. An instruction set gives them their meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg(pub u8);

impl Reg {
    /// What [`Ops::mode`] reads.
    pub const MODE: Reg = Reg(0);
    /// What [`Ops::issue`] keeps from one instruction to the next.
    pub const PIPELINE: Reg = Reg(31);
}

/// The contents of every [`Reg`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Regs(pub [u32; 32]);

impl Index<Reg> for Regs {
    type Output = u32;

    #[inline(always)]
    fn index(&self, reg: Reg) -> &u32 {
        &self.0[usize::from(reg.0)]
    }
}

impl IndexMut<Reg> for Regs {
    #[inline(always)]
    fn index_mut(&mut self, reg: Reg) -> &mut u32 {
        &mut self.0[usize::from(reg.0)]
    }
}

/// Why an instruction touches a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// As an operand. It is counted, and a device there answers.
    Data,
    /// Like `Data`, but as the first half of a read-modify-write: a port gives its latch.
    Latch,
    /// As a register that the opcode implies. It is not counted, and no device sees it. The cell
    /// must be one of [`crate::Isa::REGISTER_CELLS`].
    Register,
}

/// How control leaves an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Flow {
    Next,
    Jump,
    Call,
    Return,
}

/// An instruction that copies one byte, moves both addresses up by one and jumps to itself.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct BlockCopy<V> {
    pub space: Space,
    pub from: V,
    pub to: V,
    /// The most passes to make.
    pub passes: V,
    /// The bytes that one pass fetches.
    pub length: u32,
    /// The clocks that one pass takes.
    pub clocks: u32,
}

/// What an instruction can do. Addresses wrap at the end of their space.
pub trait Ops {
    /// What stands behind this implementation's values.
    type Word: Word;

    /// The address of the next byte to fetch.
    fn pc(&self) -> u32;

    /// Takes the next byte of the instruction.
    fn fetch(&mut self) -> u8;

    /// Lets time pass. A device sees the clocks charged before it is accessed.
    fn charge(&mut self, clocks: u32);

    /// The same on a CPU with a pipeline, where the time depends on the instructions before.
    fn issue(&mut self, issue: Issue);

    /// Reads a register.
    fn get(&mut self, reg: Reg) -> V<Self>;

    /// Writes a register, all 32 bits of it.
    fn set(&mut self, reg: Reg, value: impl Into<V<Self>>);

    /// State that seldom changes, such as a register bank. Code is compiled for one mode.
    fn mode(&self) -> u32;

    /// Changes the mode, which the rest of the instruction must not depend on.
    fn set_mode(&mut self, mode: impl Into<V<Self>>);

    /// Reads a byte.
    fn load(&mut self, space: Space, address: impl Into<V<Self>>, access: Access) -> V<Self>;

    /// Writes the low byte of `value`.
    fn store(&mut self, space: Space, address: impl Into<V<Self>>, value: impl Into<V<Self>>, access: Access);

    /// Says that the rest of the instruction uses only one bit of the byte that it reads as data, and changes no
    /// other. That lets an access to a pin that nothing listens to go past the board: see [`crate::PlainBits`].
    fn concerns_bit(&mut self, bit: u32);

    /// Whether `condition` is not zero: the way for an instruction to branch on a value.
    fn holds(&mut self, condition: V<Self>) -> bool;

    /// Makes `target` the next instruction.
    fn go(&mut self, flow: Flow, target: impl Into<V<Self>>);

    /// Leaves this path through the instruction to the interpreter. A loop that takes it is never
    /// skipped as a wait.
    fn rare(&mut self);

    /// Says that the instruction does nothing but jump to itself.
    fn spin(&mut self);

    /// Calls [`crate::Board::notify`] and gives its answer. A loop that does so is never skipped.
    fn notify(&mut self, what: u32, value: impl Into<V<Self>>) -> V<Self>;

    /// Stops the run after this instruction. Implies [`Ops::rare`].
    fn fault(&mut self, fault: Fault);

    /// Makes some passes of this instruction ahead of the present one, perhaps none, and gives how
    /// many. They are charged and counted. Implies [`Ops::rare`].
    #[inline(always)]
    fn copy(&mut self, _: BlockCopy<V<Self>>) -> V<Self> {
        self.rare();
        0.into()
    }

    /// Reads a byte of data.
    #[inline(always)]
    fn read(&mut self, space: Space, address: impl Into<V<Self>>) -> V<Self> {
        self.load(space, address, Access::Data)
    }

    /// Writes a byte of data.
    #[inline(always)]
    fn write(&mut self, space: Space, address: impl Into<V<Self>>, value: impl Into<V<Self>>) {
        self.store(space, address, value, Access::Data);
    }

    /// Jumps if `condition` is not zero, and says whether it did.
    #[inline(always)]
    fn jump_if(&mut self, condition: V<Self>, target: u32) -> bool {
        let taken = self.holds(condition);
        self.go(Flow::Jump, if taken { target } else { self.pc() });
        taken
    }
}
