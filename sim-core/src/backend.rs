//! The interface between the machine and a compiler.

use std::sync::Arc;

use crate::observe::Quiet;
pub use crate::slice::{Detour, Meter};
use crate::slice::{Served, Slice};
use crate::{Bus, Cpu, Reg, State};

/// Which tier runs the firmware. No result depends on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// Interpret cold code and compile hot code.
    #[default]
    Auto,
    /// Never compile.
    Interpret,
    /// Compile all code at its first visit.
    Compile,
}

/// Makes the backend for an engine. The binary hands one to the console and the driver.
pub type Factory = fn(Engine) -> Option<Box<dyn Backend>>;

/// What a backend works on.
#[allow(missing_docs)]
pub struct Target<'a> {
    pub cpu: &'a Arc<dyn Cpu>,
    pub state: &'a mut State,
    pub marks: &'a mut [u8],
    /// One counter for each code address, which the interpreter raises whenever it jumps there.
    /// The backend may exchange it for another of the same length.
    pub heat: &'a mut Vec<i32>,
    /// While there is an observer, what it need not see.
    pub quiet: Option<&'a Quiet>,
    pub(crate) slice: &'a mut Slice,
}

impl Target<'_> {
    /// Takes a detour for the instruction at `pc`, and gives its result. It may take `fuel` away.
    /// Also says whether it has changed the mode or compiled code, which must then be left.
    #[inline(always)]
    pub fn serve(&mut self, pc: u32, fuel: &mut i64, detour: Detour) -> (u32, bool) {
        let State { regs, bytes, map, board, wiring, .. } = self.state;
        let mode = regs[Reg::MODE];
        let bus = &mut Bus { now: self.slice.now(*fuel), pc, regs, wiring, bytes, map, marks: self.marks };
        let Served { result, fuel: left, .. } = self.slice.serve(&mut **board, bus, detour);
        *fuel = left;
        (result, (regs[Reg::MODE] != mode) | !wiring.overwritten.is_empty() | wiring.plain.has_shrunk)
    }
}

/// How far the interpreter should go once compiled code has returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resume {
    /// One instruction.
    Once,
    /// To the next [`crate::marks::ENTRY`].
    ToEntry,
    /// To the end of the slice.
    ToEnd,
}

/// Runs hot code faster, with exactly the interpreter's results.
///
/// It runs no instruction that has a mark of [`crate::marks::ON_FETCH`], touches a watched cell or
/// takes a rare path, and it reaches devices through [`Target::serve`]. It owns the marks `ENTRY` and `CODE`.
pub trait Backend: Send {
    /// Runs as much compiled code as it can from the program counter, which may be none.
    /// `interpreted` is how many instructions the interpreter has run in its place.
    fn run(&mut self, target: &mut Target, meter: &mut Meter, interpreted: u64) -> Resume;

    /// The memory map may have changed.
    fn remap(&mut self, target: &mut Target);

    /// Stops using the compiled code that a new mark or a changed byte concerns. The firmware or a debugger has
    /// written the bytes in `overwritten`; a snapshot may have changed others.
    fn recheck(&mut self, target: &mut Target, overwritten: &[usize]);

    /// Drops all compiled code, because instructions would now be lifted in another way.
    fn forget(&mut self, marks: &mut [u8]);
}
