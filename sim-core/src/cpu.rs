//! An instruction set as the machine and a backend hold it, with no type parameter.

use std::ops::Range;

use crate::interpret::{self, Context};
use crate::lift::{self, Lifted};
use crate::{Isa, Listing, Names, Pace, Reg, Space, State};

/// An [`Isa`] with its interpreters built, behind one type.
#[allow(missing_docs)]
pub trait Cpu: Send + Sync {
    fn spaces(&self) -> &'static [Space];
    fn code(&self) -> Space;
    fn register_cells(&self) -> &'static [(Space, Range<u32>)];
    fn register_bits(&self, reg: Reg) -> u32;
    fn ticking(&self) -> &'static [Reg];
    fn longest_instruction(&self) -> usize;
    fn cycle(&self) -> u32;
    fn pace(&self) -> Pace;
    fn interpret_fast(&self, context: Context, stop_at: u8);
    fn interpret(&self, context: Context, stop_at: u8);
    fn interrupt_fast(&self, context: Context, request: u32);
    fn interrupt(&self, context: Context, request: u32);
    fn lift(&self, state: &State, address: u32) -> Lifted;
    fn lift_whole(&self, state: &State, address: u32) -> Lifted;
    fn disassemble(&self, address: u32, fetch: &mut dyn FnMut() -> u8, names: &dyn Names) -> Listing;
    fn stack_pointer(&self, state: &State) -> u32;
}

impl<I: Isa> Cpu for I {
    fn spaces(&self) -> &'static [Space] {
        I::SPACES
    }

    fn code(&self) -> Space {
        I::CODE
    }

    fn register_cells(&self) -> &'static [(Space, Range<u32>)] {
        Isa::register_cells(self)
    }

    fn register_bits(&self, reg: Reg) -> u32 {
        Isa::register_bits(self, reg)
    }

    fn ticking(&self) -> &'static [Reg] {
        I::TICKING
    }

    fn cycle(&self) -> u32 {
        Isa::cycle(self)
    }

    fn longest_instruction(&self) -> usize {
        I::LONGEST_INSTRUCTION
    }

    fn pace(&self) -> Pace {
        Isa::pace(self)
    }

    fn interpret_fast(&self, context: Context, stop_at: u8) {
        interpret::run::<I, true>(self, context, stop_at);
    }

    fn interpret(&self, context: Context, stop_at: u8) {
        interpret::run::<I, false>(self, context, stop_at);
    }

    fn interrupt_fast(&self, context: Context, request: u32) {
        if const { I::HAS_SHORT_INTERRUPT } {
            interpret::interrupt::<I, true>(self, context, request);
        } else {
            Cpu::interrupt(self, context, request);
        }
    }

    #[inline(never)]
    fn interrupt(&self, context: Context, request: u32) {
        interpret::interrupt::<I, false>(self, context, request);
    }

    fn lift(&self, state: &State, address: u32) -> Lifted {
        lift::lift(self, state, address, false)
    }

    fn lift_whole(&self, state: &State, address: u32) -> Lifted {
        lift::lift(self, state, address, true)
    }

    fn disassemble(&self, address: u32, fetch: &mut dyn FnMut() -> u8, names: &dyn Names) -> Listing {
        Isa::disassemble(self, address, fetch, names)
    }

    fn stack_pointer(&self, state: &State) -> u32 {
        Isa::stack_pointer(self, state)
    }
}
