//! The interpreter's slow paths, and the part of the machine that only they need.

use crate::memory::Map;
use crate::quiet::{Quiet, Step};
use crate::slice::{Detour, Served, Slice};
use crate::{Access, Board, Bus, Clocks, Hit, PlainBits, Regs, Space, Wiring, marks};

/// What only the slow paths need.
pub(crate) struct Outside<'a> {
    pub board: &'a mut dyn Board,
    pub wiring: &'a mut Wiring,
    pub map: &'a mut Map,
    pub marks: &'a [u8],
    pub journal: Option<&'a mut Journal>,
    pub accesses: Option<&'a mut Vec<Hit>>,
    pub quiet: Option<&'a Quiet>,
    /// The last instruction, if the observer must see it.
    pub unseen: Option<Step>,
    pub slice: &'a mut Slice,
    /// Fuel of the slice that the interpreter was not given, or has given back.
    pub spare: i64,
}

/// What some instructions have changed and what they have relied on.
#[derive(Default)]
pub(crate) struct Journal {
    /// Each byte that was stored, and what it held before.
    pub stored: Vec<(usize, u8)>,
    /// Until when the devices would answer alike.
    pub steady_until: Clocks,
}

impl Journal {
    #[inline]
    pub fn note(&mut self, at: usize, old: u8) {
        if self.stored.iter().all(|&(earlier, _)| earlier != at) {
            self.stored.push((at, old));
        }
    }
}

/// An access to a cell that has a mark.
#[derive(Clone, Copy)]
pub(super) struct Marked {
    pub space: Space,
    pub address: u32,
    pub access: Access,
}

impl Outside<'_> {
    /// Gives the byte, of which only the bits `used` matter, and the fuel that is left.
    #[inline(never)]
    pub(super) fn load(
        &mut self,
        regs: &mut Regs,
        bytes: &mut [u8],
        pc: u32,
        fuel: i64,
        cell: Marked,
        used: u8,
    ) -> (u8, i64) {
        let Marked { space, address, access } = cell;
        if self.plain_bits(cell, marks::WATCH_READ).answers(access, used) {
            return (bytes[self.map.locate(space, address)], fuel);
        }
        let (value, fuel) = self.serve(regs, bytes, pc, fuel, Detour::Load(space, address, access));
        (value as u8, fuel)
    }

    /// Gives the fuel that is left.
    #[inline(never)]
    pub(super) fn store(
        &mut self,
        regs: &mut Regs,
        bytes: &mut [u8],
        pc: u32,
        fuel: i64,
        cell: Marked,
        value: u8,
    ) -> i64 {
        let Marked { space, address, access } = cell;
        let plain = self.plain_bits(cell, marks::WATCH_WRITE | marks::CODE).written;
        if plain != 0
            && let byte = &mut bytes[self.map.locate(space, address)]
            && (*byte ^ value) & !plain == 0
        {
            *byte = value;
            return fuel;
        }
        self.serve(regs, bytes, pc, fuel, Detour::Store(space, address, value, access)).1
    }

    /// Gives the result of any other detour, and the fuel that is left.
    #[cold]
    #[inline(never)]
    pub(super) fn detour(
        &mut self,
        regs: &mut Regs,
        bytes: &mut [u8],
        pc: u32,
        fuel: i64,
        detour: Detour,
    ) -> (u32, i64) {
        self.serve(regs, bytes, pc, fuel, detour)
    }

    /// The bits of a cell that go past the board, as in compiled code, unless it has one of the marks `unless`.
    /// A journal needs the board's word on how long a byte stays, and a record needs the whole byte.
    #[inline(always)]
    fn plain_bits(&self, Marked { space, address, .. }: Marked, unless: u8) -> PlainBits {
        let home = space.homes().start + address as usize;
        let is_seen = self.journal.is_some() || self.accesses.is_some() || self.marks[home] & unless != 0;
        if is_seen { PlainBits::default() } else { self.wiring.plain.at(home) }
    }

    #[inline(always)]
    fn serve(&mut self, regs: &mut Regs, bytes: &mut [u8], pc: u32, fuel: i64, detour: Detour) -> (u32, i64) {
        let bus =
            &mut Bus { now: self.now(fuel), pc, regs, wiring: self.wiring, bytes, map: self.map, marks: self.marks };
        let Served { result, steady_until, fuel } = self.slice.serve(self.board, bus, detour);
        self.steady_until(steady_until);
        (result, fuel - self.spare)
    }

    #[inline]
    pub(super) fn now(&self, fuel: i64) -> Clocks {
        self.slice.now(fuel + self.spare)
    }

    #[inline]
    pub(super) fn steady_until(&mut self, moment: Clocks) {
        if let Some(journal) = &mut self.journal {
            journal.steady_until = journal.steady_until.min(moment);
        }
    }
}
