//! What the SM83 needs of the Game Boy: the start of a cartridge, and the interrupt controller,
//! which is two cells of memory with a bit for each of five sources.

use blessim_core::Bus;

use crate::cpu::ROM;

const IF: u32 = 0xff0f;
const IE: u32 = 0xffff;
/// The cells whose writes matter.
pub const REGISTERS: [u32; 2] = [IF, IE];
const SOURCES: u8 = 0x1f;
const JOYPAD: u8 = 0x10;

/// Where the Game Boy's boot ROM hands over.
pub const CARTRIDGE_ENTRY: u32 = 0x100;

/// Whether memory holds a program that expects the boot ROM to have run. A cartridge has its logo
/// after the entry, and SDCC's start-up code has RETI at 0, where no program could begin.
pub fn has_cartridge(bus: &Bus) -> bool {
    [0x104, 0x105, 0x106, 0x107].map(|at| bus.get(ROM, at)) == [0xce, 0xed, 0x66, 0x66]
        || [0, CARTRIDGE_ENTRY].map(|at| bus.get(ROM, at)) == [0xd9, 0xc3]
}

pub fn reset(bus: &mut Bus) {
    REGISTERS.into_iter().for_each(|address| bus.set(ROM, address, 0));
}

/// The sources that are both requested and enabled.
pub fn pending(bus: &Bus) -> u8 {
    bus.get(ROM, IF) & bus.get(ROM, IE) & SOURCES
}

/// Whether IE has the bit of the interrupt whose handler is at `vector`.
pub fn is_enabled(bus: &Bus, vector: u32) -> bool {
    bus.get(ROM, IE) >> (vector - 0x40) / 8 & 1 != 0
}

/// Whether the one thing that ends STOP has happened.
pub fn key_pressed(bus: &Bus) -> bool {
    bus.get(ROM, IF) & JOYPAD != 0
}

pub fn raise(bus: &mut Bus, sources: u8) {
    bus.set(ROM, IF, bus.get(ROM, IF) | sources & SOURCES);
}

/// Clears the most urgent request, and gives its handler's address.
pub fn acknowledge(bus: &mut Bus) -> u8 {
    let source = pending(bus).trailing_zeros() as u8;
    bus.set(ROM, IF, bus.get(ROM, IF) & !(1 << source));
    0x40 + 8 * source
}

pub fn report(bus: &Bus) -> String {
    format!("IE={:#04x} IF={:#04x}", bus.get(ROM, IE), bus.get(ROM, IF))
}
