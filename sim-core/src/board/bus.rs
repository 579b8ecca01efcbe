//! The way by which a device reaches memory, the clock and the outside world.

use std::ops::Range;

use super::{Event, Output, Wiring};
use crate::memory::Map;
use crate::{Clocks, Fault, Regs, Space, Stop, Time, marks};

/// The machine, as a device sees it during one call.
pub struct Bus<'a> {
    /// The present moment.
    pub now: Clocks,
    /// The address of the instruction that is running, or of the next one.
    pub pc: u32,
    /// The CPU's registers.
    pub regs: &'a mut Regs,
    /// What is wired to the outside.
    pub wiring: &'a mut Wiring,
    pub(crate) bytes: &'a mut [u8],
    pub(crate) map: &'a mut Map,
    pub(crate) marks: &'a [u8],
}

impl Bus<'_> {
    /// The byte that is stored behind an address.
    #[inline(always)]
    pub fn get(&self, space: Space, address: u32) -> u8 {
        self.bytes[self.map.locate(space, address)]
    }

    /// Stores a byte behind an address. No device or watch sees it.
    #[inline]
    pub fn set(&mut self, space: Space, address: u32, value: u8) {
        self.set_byte(self.map.locate(space, address), value);
    }

    /// The same for a device's register, which holds no code while the map is flat.
    #[inline(always)]
    pub fn set_register(&mut self, space: Space, address: u32, value: u8) {
        if self.map.is_flat() {
            self.bytes[space.home(address)] = value;
        } else {
            std::hint::cold_path();
            self.set(space, address, value);
        }
    }

    /// The byte at a place in the array, whether or not it is mapped.
    #[inline]
    pub fn byte(&self, at: usize) -> u8 {
        self.bytes[at]
    }

    /// Stores such a byte. No device or watch sees it.
    #[inline]
    pub fn set_byte(&mut self, at: usize, value: u8) {
        if self.marks[at] & marks::CODE != 0 && self.bytes[at] != value {
            self.wiring.overwritten.push(at);
        }
        if let Some(written) = &mut self.wiring.written {
            note_written(written, at);
        }
        self.bytes[at] = value;
    }

    /// Puts the bytes of the array from `start` on behind `window`. This is the only way to change the map.
    ///
    /// # Panics
    /// If the window leaves the space, or the bytes leave the array.
    pub fn decode(&mut self, space: Space, window: Range<u32>, start: usize) {
        self.map.decode(space, window, start);
        self.wiring.remapped = true;
    }

    /// Lets the bankers that a cell switches follow its new value.
    #[inline]
    pub(crate) fn follow_switch(&mut self, space: Space, address: u32, value: u8) {
        self.wiring.remapped |= self.map.switch(space, address, value);
    }

    /// The present moment, as parts know it.
    #[inline]
    pub fn time(&self) -> Time {
        self.wiring.timebase.time(self.now)
    }

    /// The system clock's present frequency, in hertz.
    #[inline]
    pub fn frequency(&self) -> f64 {
        self.wiring.timebase.frequency()
    }

    /// From now on the system clock has this frequency. What is booked for a time must then be booked again.
    pub fn set_frequency(&mut self, hertz: f64) {
        if hertz != self.frequency() {
            self.wiring.timebase.change(self.now, hertz);
            self.stop(Stop::FrequencyChanged);
        }
    }

    /// The clock of the next moment that a part has booked.
    #[inline]
    pub fn parts_due(&self) -> Clocks {
        self.wiring.timebase.clocks(self.wiring.circuit.due())
    }

    /// Sends something out. `at` is not in the future, and not before the last event's.
    #[inline]
    pub fn emit(&mut self, at: Clocks, output: Output) {
        self.wiring.events.push(Event { at, output });
        if matches!(output, Output::Change { cell, .. } if self.wiring.awaited.contains(&cell)) {
            self.stop(Stop::Change);
        }
    }

    /// Ends the run after this instruction.
    pub fn stop(&mut self, stop: Stop) {
        self.wiring.stops.push(stop);
    }

    /// Ends the run after this instruction, and blames it.
    pub fn fault(&mut self, fault: Fault) {
        self.stop(Stop::Fault { fault, pc: self.pc });
    }

    /// Says that [`super::Board::claim`] would now answer differently.
    pub fn reclaim(&mut self) {
        self.wiring.reclaim = true;
    }
}

#[cold]
#[inline(never)]
fn note_written(written: &mut Vec<usize>, at: usize) {
    written.push(at);
}
