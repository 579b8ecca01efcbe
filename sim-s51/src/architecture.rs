//! What a debugger needs to know of the 8051: its stack, its bits and its ports' latches.

use blessim_core::{Architecture, Area, Cell, Direction, Hit, Machine, Names, Setting, Slot, Stack, State, Wire};

use crate::board::{BITS, register_block};
use crate::cpu::{BANK, IRAM, ROM, SFR};
use crate::decode::{INSTRUCTIONS, Mnemonic, Operand, locate_bit};
use crate::disassemble::direct;
use crate::sfr::{IDL, PD};
use crate::sfr::{P0, P1, P2, P3, PCON, PSW, SP};

/// It is the same on every chip of the family.
#[derive(Debug)]
pub struct Architecture51;

impl Architecture for Architecture51 {
    fn name(&self) -> &'static str {
        "mcs51"
    }

    fn stack(&self) -> Stack {
        Stack {
            space: IRAM,
            grows_up: true,
            pointer: const { &[Slot::Cell(SFR.cell(SP))] },
            return_address: &[Slot::Stack(-1), Slot::Stack(0)],
            interrupted_address: &[Slot::Stack(-1), Slot::Stack(0)],
            top: 0,
            floor: None,
        }
    }

    /// The register bank, in RS0 and RS1. Compilers use the other bits of PSW as they please, F0 among them.
    fn settings(&self) -> &'static [Setting] {
        const fn in_psw(bit: u32) -> Setting {
            Setting { cell: Cell { area: BITS, address: PSW + bit }, register: None }
        }
        const { &[in_psw(3), in_psw(4)] }
    }

    /// F0 and F1 are the user's, and P follows ACC.
    #[rustfmt::skip]
    fn preserved(&self) -> &'static [(&'static str, u32)] {
        &[
            ("ACC", !0), ("B", !0), ("PSW", 0xdc), ("DPTR", !0), ("DPS", !0),
            ("R0", !0), ("R1", !0), ("R2", !0), ("R3", !0), ("R4", !0), ("R5", !0), ("R6", !0), ("R7", !0),
        ]
    }

    fn bit_cell(&self, byte: Cell, bit: u8) -> Option<Cell> {
        let first = match (byte.area, byte.address) {
            (Area::Space(IRAM), 0x20..0x30) => (byte.address - 0x20) * 8,
            (Area::Space(SFR), 0x80..) if byte.address.is_multiple_of(8) => byte.address,
            _ => return None,
        };
        Some(Cell { area: BITS, address: first + u32::from(bit) })
    }

    fn register_block(&self, machine: &mut Machine) -> String {
        register_block(machine)
    }

    fn wake(&self, machine: &mut Machine) -> u32 {
        let mut clear = |cell, bits: u32| {
            let before = machine.peek(cell);
            if before & bits != 0 {
                machine.poke(cell, before & !bits);
            }
            before & bits
        };
        clear(SFR.cell(PSW), BANK);
        clear(SFR.cell(PCON), (IDL | PD).into())
    }

    fn resume(&self, machine: &mut Machine, asleep: u32) {
        if asleep != 0 {
            let pcon = machine.peek(SFR.cell(PCON));
            machine.poke(SFR.cell(PCON), pcon | asleep);
        }
    }

    fn wire(&self, cell: Cell, _: Direction) -> Option<Wire> {
        let (byte, mask) = match (cell.area, locate_bit(cell.address)) {
            (BITS, (byte, bit)) => (direct(byte), 1 << bit),
            _ => (cell, 0xff),
        };
        let Area::Space(space) = byte.area else { return None };
        Some(Wire { space, address: byte.address, mask })
    }

    fn accessed(&self, state: &State, hit: &Hit, _: &dyn Names) -> Option<Cell> {
        use Mnemonic::*;
        let (cell, instruction) = (hit.space.cell(hit.address), INSTRUCTIONS[usize::from(state.get(ROM, hit.pc))]);
        let is_port = hit.space == SFR && matches!(hit.address, P0 | P1 | P2 | P3);
        let only_writes = match (instruction.mnemonic, instruction.operands[0]) {
            (Setb | Clr | Mov, Operand::Bit(_)) => true,
            // These read a port's latch, not its pins.
            (Anl | Orl | Xrl | Inc | Dec | Djnz | Cpl | Jbc, Operand::Direct(_) | Operand::Bit(_)) => is_port,
            _ => false,
        };
        let bit = instruction.operands.into_iter().find_map(|operand| match operand {
            Operand::Bit(n) | Operand::NotBit(n) => Some(state.get(ROM, hit.pc + 1 + u32::from(n)).into()),
            _ => None,
        });
        let cell =
            bit.filter(|&bit| direct(locate_bit(bit).0) == cell).map_or(cell, |address| Cell { area: BITS, address });
        (hit.direction == Direction::Write || !only_writes).then_some(cell)
    }
}
