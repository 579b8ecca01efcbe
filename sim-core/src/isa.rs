//! What an instruction set gives the core.

use std::borrow::Cow;
use std::ops::Range;

use crate::{Cell, Ops, Pace, Reg, Space, State};

/// An instruction set. The value says which variant it is.
pub trait Isa: Send + Sync + 'static {
    /// Every address space, in the order in which they were declared.
    const SPACES: &'static [Space];
    /// The space that instructions come from.
    const CODE: Space;
    /// The cells that instructions reach with [`crate::Access::Register`].
    const REGISTER_CELLS: &'static [(Space, Range<u32>)] = &[];
    /// Registers that only ever grow by a fixed step per instruction, so that a skipped loop can
    /// advance them. An instruction that does anything else with one must be [`Ops::rare`].
    const TICKING: &'static [Reg] = &[];

    /// The most bytes that a listing makes room for.
    const LONGEST_INSTRUCTION: usize = 4;

    /// The clocks in a machine cycle.
    const CYCLE: u32 = 1;

    /// Whether [`Isa::interrupt`] is so little code that the fast interpreter can have a copy of its own.
    const HAS_SHORT_INTERRUPT: bool = true;

    /// [`Isa::CYCLE`], for an instruction set whose chips differ in it.
    fn cycle(&self) -> u32 {
        Self::CYCLE
    }

    /// The same for [`Isa::REGISTER_CELLS`].
    fn register_cells(&self) -> &'static [(Space, Range<u32>)] {
        Self::REGISTER_CELLS
    }

    /// The bits that a register can hold. Compiled code needs fewer masks if it knows that others are always 0.
    fn register_bits(&self, _: Reg) -> u32 {
        u32::MAX
    }

    /// How fast the counters can advance.
    fn pace(&self) -> Pace;

    /// Fetches, decodes and executes one instruction.
    fn step<M: Ops>(&self, m: &mut M);

    /// The same as `step`, for the interpreter's hot loop: see [`crate::specialise`].
    #[inline(always)]
    fn step_specialised<M: Ops>(&self, m: &mut M) {
        self.step(m);
    }

    /// Enters the interrupt that the board asked for with [`crate::Action::Interrupt`].
    fn interrupt<M: Ops>(&self, m: &mut M, request: u32);

    /// The instruction at `address`, whose bytes `fetch` gives one after another.
    fn disassemble(&self, address: u32, fetch: &mut dyn FnMut() -> u8, names: &dyn Names) -> Listing;

    /// The stack pointer.
    fn stack_pointer(&self, state: &State) -> u32;
}

/// Runs `$body` with `$instr` bound to `$table[$opcode]`, in a `match` whose every arm sees a
/// constant, so that decoding folds away. `$table` is a `const` array of 256 values of at most
/// eight bytes, and what `$body` calls should be `#[inline(always)]`.
#[macro_export]
macro_rules! specialise {
    ($table:expr, $opcode:expr, |$instr:ident| $body:expr) => {{
        let opcode: u8 = $opcode;
        // Without an optimiser nothing folds, and the copies would only slow the build.
        #[cfg(debug_assertions)]
        {
            let $instr = (&$table)[usize::from(opcode)];
            $body
        }
        #[cfg(not(debug_assertions))]
        {
            $crate::seq!(N in 0..=255 {
                match opcode {
                    #(N => {
                        let $instr = const { $table[N] };
                        $body
                    })*
                }
            })
        }
    }};
}

/// A disassembled instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Listing {
    pub mnemonic: Cow<'static, str>,
    pub operands: String,
}

/// Names for the addresses in a listing.
pub trait Names {
    /// What `cell` is called, or that one bit of it.
    fn name(&self, cell: Cell, bit: Option<u8>) -> Option<&str>;
}

/// No names at all.
impl Names for () {
    fn name(&self, _: Cell, _: Option<u8>) -> Option<&str> {
        None
    }
}
