//! The CPU's face towards the core, and the fast interpreter's way through the prefixes.

use std::ops::Range;

use blessim_core::{Isa, Listing, Names, Ops, Pace, Reg, Space, State, specialise};

use crate::chips::Chip;
use crate::cpu::{self, BEYOND, DECODING, FAR_PAGES, INPUTS, NEXTREG, OUTPUTS, REFRESH, ROM, SP};
use crate::decode::{self, Fetched, Opened, Pages};
use crate::execute::execute;
use crate::instruction::{Instruction, Mnemonic, Operand, Page};
use crate::{interrupt, timing};

/// The instruction set of the [`Chip`] with this number.
pub struct Z80<const CHIP: usize>;

impl<const CHIP: usize> Z80<CHIP> {
    pub const CHIP: Chip = Chip::from_repr(CHIP).unwrap();
    const PAGES: &'static Pages = &decode::pages(Self::CHIP);
    /// For each page, the instructions that have an arm in the fast interpreter.
    const COMMON: &'static [[Option<Instruction>; 256]; 5] = &[
        common(Self::CHIP, Self::PAGES, Page::Main),
        common(Self::CHIP, Self::PAGES, Page::Bits),
        common(Self::CHIP, Self::PAGES, Page::Extended),
        common(Self::CHIP, Self::PAGES, Page::Indexed),
        common(Self::CHIP, Self::PAGES, Page::IndexedBits),
    ];

    /// Fetches the rest of any instruction, and runs it.
    #[inline(always)]
    fn finish<M: Ops>(m: &mut M, opened: Opened) {
        let (instruction, fetched) = opened.finish(
            Self::PAGES,
            #[inline(always)]
            || m.fetch(),
        );
        if const { CHIP == Chip::Ez80 as usize } && instruction.mnemonic == Mnemonic::Suffixed {
            // A copy of its own keeps the tests for 24 bits out of the other instructions.
            std::hint::cold_path();
            let (instruction, fetched) = decode::fetch_suffixed(
                Self::PAGES,
                instruction,
                #[inline(always)]
                || m.fetch(),
            );
            return execute(m, Chip::Ez80, instruction, fetched);
        }
        execute(m, Self::CHIP, instruction, fetched);
    }
}

/// Whether a chip's fast interpreter has an arm for an instruction. After a prefix, these are the ones that compilers
/// use. Each arm lengthens the build, so the derivatives have fewer.
const fn is_common(chip: Chip, page: Page, opcode: usize, instruction: Instruction) -> bool {
    use Mnemonic::*;
    let (mnemonic, is_z80) = (instruction.mnemonic, matches!(chip, Chip::Z80));
    let is_shift = matches!(mnemonic, Rl | Rr | Sla | Sra | Srl);
    match page {
        Page::Extended | Page::Indexed | Page::IndexedBits if matches!(chip, Chip::Sm83) => false,
        _ if instruction.is_prefix() || matches!(mnemonic, Undefined | Unsupported | Suffixed) => false,
        Page::Main => is_z80 || !matches!(mnemonic, Rst | Halt | Stop | Daa),
        Page::Bits => is_z80 || is_shift || matches!(mnemonic, Bit) && instruction.number == 7,
        Page::Extended => matches!(mnemonic, Adc16 | Sbc16 | Ld16 | Ldi | Ldir | Mlt | Mul | Lea) || opcode == 0x44,
        Page::Indexed => instruction.has(Operand::Index) || instruction.has(Operand::AtIndex),
        Page::IndexedBits => opcode & 7 == 6 && (is_z80 || is_shift || matches!(mnemonic, Bit)),
    }
}

const fn common(chip: Chip, pages: &Pages, page: Page) -> [Option<Instruction>; 256] {
    let (mut table, mut opcode) = ([None; 256], 0);
    while opcode < 256 {
        let instruction = pages[page as usize][opcode];
        if is_common(chip, page, opcode, instruction) {
            table[opcode] = Some(instruction);
        }
        opcode += 1;
    }
    table
}

/// Fetches an opcode of one page. If it is common, this runs it and returns from the caller.
macro_rules! dispatch {
    ($m:ident, $opened:ident, $page:expr) => {{
        let opcode = $m.fetch();
        specialise!(Self::COMMON[$page as usize], opcode, |common| if let Some(instruction) = common {
            let fetched = close($m, $page, instruction, $opened.index, $opened.displacement);
            return execute($m, Self::CHIP, instruction, fetched);
        });
        $opened.instruction = Self::PAGES[$page as usize][usize::from(opcode)];
    }};
}

#[inline(always)]
fn close<M: Ops>(m: &mut M, page: Page, instruction: Instruction, index: Reg, displacement: u32) -> Fetched {
    Opened { page, instruction, index, displacement, overruled: 0 }.close(
        #[inline(always)]
        || m.fetch(),
    )
}

impl<const CHIP: usize> Isa for Z80<CHIP> {
    const SPACES: &'static [Space] = match Self::CHIP {
        Chip::Z180 => &[INPUTS, OUTPUTS, DECODING, ROM, BEYOND],
        Chip::Z80n => &[INPUTS, OUTPUTS, DECODING, ROM, NEXTREG],
        Chip::Ez80 => &[INPUTS, OUTPUTS, DECODING, ROM, FAR_PAGES],
        _ => &[INPUTS, OUTPUTS, DECODING, ROM],
    };
    const CODE: Space = ROM;
    /// See [`crate::ports`].
    const REGISTER_CELLS: &'static [(Space, Range<u32>)] =
        &[(INPUTS, 0..0x10000), (OUTPUTS, 0..0x10000), (DECODING, 0..0x200)];
    const TICKING: &'static [Reg] = &[REFRESH];
    /// Mode 0 runs any instruction.
    const HAS_SHORT_INTERRUPT: bool = false;
    const CYCLE: u32 = if matches!(Self::CHIP, Chip::Sm83) { 4 } else { 1 };

    fn register_bits(&self, reg: Reg) -> u32 {
        match reg {
            cpu::CARRY => 1,
            cpu::A => 0xff,
            cpu::BC | cpu::DE | cpu::HL | SP | cpu::IX | cpu::IY if Self::CHIP != Chip::Ez80 => 0xffff,
            _ => u32::MAX,
        }
    }

    fn pace(&self) -> Pace {
        // The Z180 skips the last byte of a jump that it does not take, which still counts as fetched.
        let [instruction, access] = [timing::PREFIX, [3, 2, 1, 4]].map(|row| timing::of(Self::CHIP, row).into());
        Pace { instruction, access, burst: 1 }
    }

    #[inline(always)]
    fn step<M: Ops>(&self, m: &mut M) {
        let first = Self::PAGES[Page::Main as usize][usize::from(m.fetch())];
        Self::finish(m, Opened::first(first));
    }

    #[inline(always)]
    fn step_specialised<M: Ops>(&self, m: &mut M) {
        let mut opened = Opened::first(Instruction::plain(Mnemonic::Nop));
        dispatch!(m, opened, Page::Main);
        if opened.instruction.is_prefix() {
            opened.turn(|| 0);
            if const { CHIP == Chip::Sm83 as usize } || opened.page == Page::Bits {
                dispatch!(m, opened, Page::Bits);
            } else if opened.page == Page::Extended {
                dispatch!(m, opened, Page::Extended);
            } else {
                dispatch!(m, opened, Page::Indexed);
                if opened.instruction.mnemonic == Mnemonic::Cb {
                    let displacement = m.fetch();
                    opened.turn(|| displacement);
                    dispatch!(m, opened, Page::IndexedBits);
                }
            }
        }
        Self::finish(m, opened);
    }

    fn interrupt<M: Ops>(&self, m: &mut M, request: u32) {
        interrupt::enter(m, Self::CHIP, Self::PAGES, request);
    }

    fn disassemble(&self, address: u32, fetch: &mut dyn FnMut() -> u8, names: &dyn Names) -> Listing {
        crate::disassemble::disassemble(Self::PAGES, address, fetch, names)
    }

    fn stack_pointer(&self, state: &State) -> u32 {
        state.regs[SP]
    }
}
