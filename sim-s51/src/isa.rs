//! The CPU's face towards the core.

use std::ops::Range;

use blessim_core::{Isa, Listing, Names, Ops, Pace, Reg, Space, State, specialise};

use crate::chip::Chip;
use crate::cpu::{CY, IRAM, ROM, SFR, XRAM};
use crate::decode::INSTRUCTIONS;
use crate::execute::{call, execute};
use crate::sfr::{ACC, B, DPH, DPL, P2, PSW, SP};

/// The MCS-51 instruction set. A `PLAIN` one is Intel's in all that `execute` would otherwise look up in the chip.
pub struct Mcs51<const PLAIN: bool> {
    pub chip: &'static Chip,
    pub register_cells: &'static [(Space, Range<u32>)],
}

/// Whether a chip's CPU is [`Mcs51<true>`].
pub fn is_plain(Chip { timing, pointers, memory, .. }: &Chip) -> bool {
    let pages_by_port = !memory.movx_page.exists() || (memory.movx_page.index, memory.movx_page.mask) == (P2, 0xff);
    timing.is_intels && pages_by_port && pointers.second.is_none() && !pointers.can_move()
}

/// The cells that a chip's opcodes imply.
pub fn register_cells(Chip { pointers, memory, .. }: &Chip) -> Vec<(Space, Range<u32>)> {
    let second = pointers.second.into_iter().flat_map(|[low, high]| [low, high, pointers.select.index]);
    let page = memory.movx_page.exists().then_some(memory.movx_page.index);
    let sfrs = [SP, DPL, DPH, PSW, ACC, B].into_iter().chain(second).chain(page);
    sfrs.map(|address| (SFR, address..address + 1)).chain([(IRAM, 0..0x20)]).collect()
}

impl<const PLAIN: bool> Isa for Mcs51<PLAIN> {
    const SPACES: &'static [Space] = &[IRAM, SFR, ROM, XRAM];
    const CODE: Space = ROM;
    const LONGEST_INSTRUCTION: usize = 3;

    fn cycle(&self) -> u32 {
        self.chip.cycle.into()
    }

    fn register_cells(&self) -> &'static [(Space, Range<u32>)] {
        self.register_cells
    }

    fn register_bits(&self, reg: Reg) -> u32 {
        if reg == CY { 1 } else { u32::MAX }
    }

    fn pace(&self) -> Pace {
        self.chip.timing.pace
    }

    #[inline(always)]
    fn step<M: Ops>(&self, m: &mut M) {
        let opcode = m.fetch();
        execute::<M, PLAIN>(m, self.chip, opcode, (&INSTRUCTIONS)[usize::from(opcode)]);
    }

    #[inline(always)]
    fn step_specialised<M: Ops>(&self, m: &mut M) {
        let opcode = m.fetch();
        specialise!(INSTRUCTIONS, opcode, |instruction| execute::<M, PLAIN>(m, self.chip, opcode, instruction));
    }

    /// The hardware's own LCALL to the vector.
    #[inline(always)]
    fn interrupt<M: Ops>(&self, m: &mut M, vector: u32) {
        m.charge(self.chip.timing.interrupt.into());
        call(m, vector);
    }

    fn disassemble(&self, address: u32, fetch: &mut dyn FnMut() -> u8, names: &dyn Names) -> Listing {
        crate::disassemble::disassemble(address, fetch, names)
    }

    fn stack_pointer(&self, state: &State) -> u32 {
        state.get(SFR, SP).into()
    }
}
