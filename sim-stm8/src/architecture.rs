//! What a debugger needs to know of the STM8: its stack and its sleep.

use blessim_core::{Architecture, Area, Cell, Direction, Hit, Machine, Names, Setting, Slot, Stack, State, Wire};

use crate::cpu::{MASK, ROM, SP};
use crate::isa::Stm8;
use crate::registers::{self, FLOOR, HALTED, INTERRUPT_MASK};
use crate::skips::is_skip;

impl Architecture for Stm8 {
    fn name(&self) -> &'static str {
        "stm8"
    }

    fn stack(&self) -> Stack {
        Stack {
            space: ROM,
            grows_up: false,
            pointer: &[Slot::Register(SP, 0), Slot::Register(SP, 1)],
            return_address: &[Slot::Stack(2), Slot::Stack(1)],
            // CC, A, X and Y lie on top of it.
            interrupted_address: &[Slot::Stack(9), Slot::Stack(8), Slot::Stack(7)],
            top: 1,
            floor: Some(FLOOR),
        }
    }

    fn settings(&self) -> &'static [Setting] {
        &[Setting { cell: INTERRUPT_MASK, register: Some(MASK) }]
    }

    /// A handler may change the mask that it returns to, I1 and I0.
    fn preserved(&self) -> &'static [(&'static str, u32)] {
        &[("A", !0), ("CC", 0x97), ("X", !0), ("Y", !0)]
    }

    fn register_block(&self, machine: &mut Machine) -> String {
        registers::block(machine.state())
    }

    fn wire(&self, cell: Cell, _: Direction) -> Option<Wire> {
        (cell.area == Area::Space(ROM)).then_some(Wire { space: ROM, address: cell.address, mask: 0xff })
    }

    fn accessed(&self, state: &State, hit: &Hit, _: &dyn Names) -> Option<Cell> {
        (!is_skip(hit.pc, |address| state.get(ROM, address))).then_some(ROM.cell(hit.address))
    }

    fn halted(&self) -> Option<Cell> {
        Some(HALTED)
    }
}
