//! The CPU's face towards the core.

use std::hint::cold_path;
use std::ops::Range;

use blessim_core::{Fault, Isa, Listing, Names, Ops, Pace, Reg, Space, State, specialise};

use crate::cpu::{self, Entry, FLASH_START, ROM, SP, WAIT_STATE};
use crate::decode::{self, MAIN, PAGE_72, PAGE_90, Page};
use crate::execute::{enter_handler, execute, refuse};
use crate::instruction::{Instruction, Mnemonic, Operand};
use crate::timing::{STACKING, Supply};

/// The most flash that a chip has.
const FLASH: Range<u32> = FLASH_START..FLASH_START + 0x2_0000;
/// The vector of the interrupt with the number 0.
const FIRST_VECTOR: u32 = FLASH_START + 8;

/// The STM8's instruction set.
#[derive(Debug)]
pub struct Stm8;

/// The instructions of a page for which the fast interpreter has an arm: all but the slow ones
/// that go through a pointer, and the rare ones.
const fn common(page: &Page) -> [Option<Instruction>; 256] {
    let (mut table, mut opcode) = ([None; 256], 0);
    while opcode < 256 {
        let instruction = page[opcode];
        table[opcode] = match (instruction.mnemonic, instruction.first, instruction.second) {
            (Mnemonic::Prefix | Mnemonic::Illegal | Mnemonic::Trap, ..) => None,
            (_, Operand::Memory(base, _), _) | (_, _, Operand::Memory(base, _)) if base.is_pointer() => None,
            _ => Some(instruction),
        };
        opcode += 1;
    }
    table
}

/// Fetches an opcode of one page. If it is common, this runs it and returns from the caller. Else it gives the opcode.
macro_rules! dispatch {
    ($m:ident, $start:ident, $page:expr) => {{
        const COMMON: [Option<Instruction>; 256] = common(&$page);
        let opcode = $m.fetch();
        specialise!(COMMON, opcode, |common| if let Some(instruction) = common {
            return execute($m, instruction, $start, Supply::Flash);
        });
        opcode
    }};
}

/// Runs an instruction at the pace of the memory that it is in.
#[inline(always)]
fn execute_anywhere<M: Ops>(m: &mut M, instruction: Instruction, start: u32) {
    let supply = match start {
        ..0x4000 => Supply::Ram,
        // The registers of the devices, and beyond the flash.
        0x5000..0x6000 | 0x2_8000.. => {
            m.charge(1);
            return refuse(m, start, Fault::InvalidAddress);
        }
        _ if m.mode() & WAIT_STATE != 0 => Supply::SlowFlash,
        _ => Supply::Flash,
    };
    execute(m, instruction, start, supply);
}

#[inline(always)]
fn fetch<M: Ops>(m: &mut M) -> Instruction {
    decode::fetch(
        #[inline(always)]
        || m.fetch(),
    )
}

impl Isa for Stm8 {
    const SPACES: &'static [Space] = &[ROM];
    const CODE: Space = ROM;
    const LONGEST_INSTRUCTION: usize = 5;

    fn register_bits(&self, reg: Reg) -> u32 {
        match reg {
            cpu::CARRY | cpu::OVERFLOW | cpu::HALF_CARRY => 1,
            cpu::A => 0xff,
            cpu::X | cpu::Y | cpu::SP => 0xffff,
            _ => u32::MAX,
        }
    }

    fn pace(&self) -> Pace {
        // MOV between long addresses makes five fetches, a read and a write in one cycle.
        Pace { instruction: 1, access: 1, burst: 7 }
    }

    #[inline(always)]
    fn step<M: Ops>(&self, m: &mut M) {
        let (start, instruction) = (m.pc(), fetch(m));
        execute_anywhere(m, instruction, start);
    }

    #[inline(always)]
    fn step_specialised<M: Ops>(&self, m: &mut M) {
        let start = m.pc();
        let instruction = if FLASH.contains(&start) && m.mode() == 0 {
            match dispatch!(m, start, MAIN) {
                0x90 => decode::look_up(0x90, dispatch!(m, start, PAGE_90)),
                0x72 => decode::look_up(0x72, dispatch!(m, start, PAGE_72)),
                prefix @ (0x91 | 0x92) => decode::look_up(prefix, m.fetch()),
                opcode => decode::look_up(0, opcode),
            }
        } else {
            cold_path();
            fetch(m)
        };
        execute_anywhere(m, instruction, start);
    }

    #[inline(always)]
    fn interrupt<M: Ops>(&self, m: &mut M, request: u32) {
        let Entry { irq, mask, wakes } = Entry::decode(request);
        m.charge(if wakes { 1 } else { STACKING.into() });
        enter_handler(m, FIRST_VECTOR + 4 * u32::from(irq), mask.into());
    }

    fn disassemble(&self, address: u32, fetch: &mut dyn FnMut() -> u8, names: &dyn Names) -> Listing {
        crate::disassemble::disassemble(address, fetch, names)
    }

    fn stack_pointer(&self, state: &State) -> u32 {
        state.regs[SP]
    }
}
