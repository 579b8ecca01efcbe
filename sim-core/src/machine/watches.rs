//! Breakpoints and watches, which are marks on memory.

use std::ops::Range;

use super::Machine;
use crate::{Direction, Space, marks};

impl Machine {
    /// Sets or clears a breakpoint.
    pub fn set_breakpoint(&mut self, address: u32, on: bool) {
        self.set_fetch_mark(address, marks::BREAK, on);
    }

    pub(super) fn set_fetch_mark(&mut self, address: u32, mark: u8, on: bool) {
        let code = self.code();
        // In a banked space the address may have compiled code in a bank that is not selected.
        let banked = self.state.map().paging()[code.index()].shift.is_some();
        let marks = &mut self.marks[code.home(address)];
        self.stale |= on && *marks & marks::ON_FETCH == 0 && (banked || *marks & marks::CODE != 0);
        *marks = if on { *marks | mark } else { *marks & !mark };
    }

    /// Sets or clears a watch.
    pub fn set_watch(&mut self, space: Space, address: u32, direction: Direction, on: bool) {
        let mark = if direction == Direction::Read { marks::WATCH_READ } else { marks::WATCH_WRITE };
        let marks = &mut self.marks[space.home(address)];
        if on == (*marks & mark != 0) {
            return;
        }
        *marks ^= mark;
        self.stale |= on;
        if self.cpu.register_cells().iter().any(|(own, cells)| *own == space && cells.contains(&space.wrap(address))) {
            self.register_watches += if on { 1 } else { -1 };
        }
    }

    /// Watches reads and writes of memory that only pointers lead to, or stops doing so. Some of a space must then
    /// stay watched for good: compiled code goes on testing its pointers, and need not be dropped at each change.
    pub fn watch_pointers(&mut self, space: Space, addresses: Range<u32>, on: bool) {
        const BOTH: u8 = marks::WATCH_READ | marks::WATCH_WRITE;
        let first = space.home(addresses.start);
        for marks in &mut self.marks[first..first + addresses.len()] {
            *marks = if on { *marks | BOTH } else { *marks & !BOTH };
        }
        self.stale |= on && self.pointers_watched >> space.index() & 1 == 0;
        self.pointers_watched |= u32::from(on) << space.index();
    }
}
