//! What a debugger needs to know of the Z80 family: its stack, its ports and HALT.

use blessim_core::{Architecture, Area, Cell, Direction, Hit, Machine, Names, Setting, Slot, Stack, State, Wire};

use crate::chips::Chip;
use crate::cpu::{FAR_PAGES, INPUTS, OUTPUTS, ROM, SP};
use crate::registers::{self, FLOOR, HALTED, SETTINGS};

impl Architecture for Chip {
    fn name(&self) -> &'static str {
        match self {
            Chip::Z80 => "z80",
            Chip::Z180 => "z180",
            Chip::Ez80 => "ez80",
            Chip::Z80n => "z80n",
            Chip::Sm83 => "sm83",
        }
    }

    fn stack(&self) -> Stack {
        Stack {
            space: ROM,
            grows_up: false,
            pointer: &[Slot::Register(SP, 0), Slot::Register(SP, 1)],
            return_address: &[Slot::Stack(0), Slot::Stack(1)],
            interrupted_address: &[Slot::Stack(0), Slot::Stack(1)],
            top: 0,
            floor: Some(FLOOR),
        }
    }

    fn register_block(&self, machine: &mut Machine) -> String {
        registers::block(*self, machine.state())
    }

    fn halted(&self) -> Option<Cell> {
        Some(HALTED)
    }

    fn settings(&self) -> &'static [Setting] {
        if *self == Chip::Sm83 { &SETTINGS[..1] } else { &SETTINGS }
    }

    /// The other set of registers is a handler's own by custom.
    fn preserved(&self) -> &'static [(&'static str, u32)] {
        &[("AF", 0xffd7), ("BC", !0), ("DE", !0), ("HL", !0), ("IX", !0), ("IY", !0)]
    }

    fn wire(&self, cell: Cell, direction: Direction) -> Option<Wire> {
        let ports = if direction == Direction::Read { INPUTS } else { OUTPUTS };
        let space = match cell.area {
            Area::Space(INPUTS | OUTPUTS) => ports,
            Area::Space(space) => space,
            _ => return None,
        };
        Some(Wire { space, address: cell.address, mask: 0xff })
    }

    fn distinguish(&self, machine: &mut Machine, port: Cell) {
        for space in [INPUTS, OUTPUTS].into_iter().filter(|_| matches!(port.area, Area::Space(INPUTS | OUTPUTS))) {
            machine.with_board(|_, bus| crate::ports::decode_fully(bus, space, port.address));
        }
    }

    fn accessed(&self, _: &State, hit: &Hit, names: &dyn Names) -> Option<Cell> {
        Some(match hit.space {
            // From a reset on, and under SDCC, the stack of SPL is in the last page.
            FAR_PAGES if *self == Chip::Ez80 && hit.address == 0xff => return None,
            INPUTS | OUTPUTS if names.name(OUTPUTS.cell(hit.address), None).is_some() => OUTPUTS.cell(hit.address),
            INPUTS | OUTPUTS => OUTPUTS.cell(hit.address & 0xff),
            space => space.cell(hit.address),
        })
    }
}
