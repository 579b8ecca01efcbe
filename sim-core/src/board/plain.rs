//! Bits of a device's register that are plain memory, such as a pin that nothing listens to.
//!
//! An access that concerns only such bits need not reach the board, though the cell is marked. The board finds their
//! values in the cell when it wants them, and calls [`Bus::heed`] before it starts to depend on one.

use std::ops::Range;

use super::Bus;
use crate::{Access, Space};

/// How far apart the cells with plain bits may be.
const WINDOW: usize = 128;

/// What the cell of a register can do without the board.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PlainBits {
    /// The bits that read as the cell has them.
    pub read: u8,
    /// The bits that a write may change unseen.
    pub written: u8,
    /// Whether the first half of a read-modify-write reads the cell, whatever `read` is.
    pub is_latch: bool,
}

impl PlainBits {
    /// A port that nothing listens to.
    pub const ALL: Self = Self { read: 0xff, written: 0xff, is_latch: true };

    /// Whether the cell answers a read, of which only the bits `used` matter.
    #[inline]
    pub(crate) fn answers(self, access: Access, used: u8) -> bool {
        if access == Access::Latch { self.is_latch } else { used & !self.read == 0 }
    }

    fn and(self, other: Self) -> Self {
        let (read, written) = (self.read & other.read, self.written & other.written);
        Self { read, written, is_latch: self.is_latch && other.is_latch }
    }
}

/// The plain bits of all cells. They only ever get fewer, so that code is not compiled again after each snapshot.
#[derive(Clone)]
pub(crate) struct PlainCells {
    /// The home of the first cell.
    first: usize,
    cells: [PlainBits; WINDOW],
    /// Whether compiled code may take a bit for plain that no longer is.
    pub has_shrunk: bool,
}

impl PlainCells {
    pub fn new(list: &[(Space, u32, PlainBits)]) -> Self {
        let first = list.iter().map(|(space, address, _)| space.home(*address)).min().unwrap_or(0);
        let mut cells = [PlainBits::default(); WINDOW];
        list.iter().for_each(|&(space, address, bits)| cells[space.home(address) - first] = bits);
        Self { first, cells, has_shrunk: false }
    }

    /// The plain bits of the cell with this home.
    #[inline]
    pub fn at(&self, home: usize) -> PlainBits {
        self.cells.get(home.wrapping_sub(self.first)).copied().unwrap_or_default()
    }

    /// Leaves a cell no more than these plain bits.
    fn limit(&mut self, home: usize, most: PlainBits) {
        if let Some(bits) = self.cells.get_mut(home.wrapping_sub(self.first)) {
            self.has_shrunk |= bits.and(most) != *bits;
            *bits = bits.and(most);
        }
    }

    /// Leaves some cells none.
    pub fn exclude(&mut self, homes: &Range<usize>) {
        for home in homes.start.max(self.first)..homes.end.min(self.first + WINDOW) {
            self.limit(home, PlainBits::default());
        }
    }

    /// Keeps only the bits that are plain in a snapshot too.
    pub fn limit_to(&mut self, snapshot: &Self) {
        if self.cells != snapshot.cells {
            (self.first..).zip(snapshot.cells).for_each(|(home, most)| self.limit(home, most));
        }
    }
}

impl Bus<'_> {
    /// From now on the board answers reads of some bits of a cell, and sees writes that change some.
    pub fn heed(&mut self, space: Space, address: u32, read: u8, written: u8) {
        self.wiring.plain.limit(space.home(address), PlainBits { read: !read, written: !written, is_latch: true });
    }
}
