//! Room for the text, lists and structs that a script passes by pointer.
//!
//! It is memory that the image does not use. A value stays until the room runs out; then the room
//! that the running loop or call has filled is used again. Each value has unused bytes on both sides,
//! in which an overrun is caught.

use std::collections::BTreeMap;
use std::ops::Range;

use blessim_core::{Cell, Machine};
use blessim_program::{Program, Storage};

use crate::error::{Result, fail};
use crate::value::{Binding, Object};

/// No more is used, unless one value needs it: further off there may be devices that no file names.
const USUAL_ROOM: u32 = 8 << 10;
/// The unused bytes ahead of a value, if there is room for so many.
const GAP: u32 = 16;

/// How far past the end of a value an access is taken for an overrun of it. That covers a second value like it.
fn reach(size: u32) -> u32 {
    size.max(256)
}

#[derive(Clone)]
struct Pool {
    storage: Storage,
    room: Range<u32>,
    next: u32,
    /// What lies below was there before the outermost loop or call.
    floor: u32,
    /// Where the running statement's first value is.
    first: Option<u32>,
}

impl Pool {
    /// Where so many bytes can go, without touching the running statement's values.
    fn find(&self, needed: u32) -> Option<u32> {
        let usual_end = self.room.end.min(self.room.start + USUAL_ROOM);
        let choices = [
            (self.next, usual_end),
            (self.floor, usual_end),
            (self.next, self.room.end),
            (self.room.start, self.room.end),
        ];
        let fits = |&(start, end): &(u32, u32)| {
            let last = start.saturating_add(needed);
            last <= end && self.first.is_none_or(|first| last <= first || (start == self.next && start > first))
        };
        choices.into_iter().find(fits).map(|(start, _)| start)
    }
}

/// The copies that a script has made in the firmware's memory.
#[derive(Clone, Default)]
pub struct Temporaries {
    pools: Vec<Pool>,
    /// The pool of each kind of pointer.
    kinds: Vec<(Option<Storage>, usize)>,
    /// Each value's first cell, and its size.
    live: BTreeMap<Cell, u32>,
    /// The script's variables whose addresses the next call takes, and their copies.
    lent: Vec<(Binding, Object)>,
    /// The copies that are not guarded yet: each one's first cell, its size, and its addresses with those around it.
    new: Vec<(Cell, u32, Range<u32>)>,
}

impl Temporaries {
    /// Forgets every copy.
    pub fn clear(&mut self) {
        // Unlike `clear`, this keeps the map's memory for the next input of a fuzzer.
        while self.live.pop_last().is_some() {}
        self.new.clear();
        self.pools.iter_mut().for_each(|pool| (pool.next, pool.floor) = (pool.room.start, pool.room.start));
    }

    /// A statement starts. If it is outermost, all that there is now is to be kept.
    pub fn begin(&mut self, outermost: bool) {
        for pool in &mut self.pools {
            pool.first = None;
            pool.floor = if outermost { pool.next } else { pool.floor };
        }
    }

    /// The size of the value that starts at a cell.
    pub fn size_at(&self, cell: Cell) -> Option<u32> {
        self.live.get(&cell).copied()
    }

    /// Whether a cell is part of a copy.
    pub fn holds(&self, cell: Cell) -> bool {
        self.copy_at(cell).is_some()
    }

    /// The first cell and the size of the copy that a cell is part of.
    pub fn copy_at(&self, cell: Cell) -> Option<(Cell, u32)> {
        let (&start, &size) = self.live.range(..=cell).next_back()?;
        (start.area == cell.area && cell.address - start.address < size).then_some((start, size))
    }

    /// The first cell and the size of the nearest copy, if a cell is just outside it.
    pub(crate) fn copy_beside(&self, cell: Cell) -> Option<(Cell, u32)> {
        let around = self.live.range(..=cell).next_back().into_iter().chain(self.live.range(cell..).next());
        let distances = around.filter(|(start, _)| start.area == cell.area).filter_map(|(&start, &size)| {
            let after = cell.address.checked_sub(start.address + size).filter(|&distance| distance < reach(size));
            let before = start.address.checked_sub(cell.address + 1).filter(|&distance| distance < GAP);
            Some((after.or(before)?, start, size))
        });
        distances.min().filter(|_| !self.holds(cell)).map(|(_, start, size)| (start, size))
    }

    /// The copies that have been made since this was last asked, each with its size and the addresses to guard.
    pub(crate) fn take_new(&mut self) -> impl Iterator<Item = (Cell, u32, Range<u32>)> {
        self.new.drain(..)
    }

    /// Goes back to the copies that there were at a snapshot, which must then be guarded again.
    pub(crate) fn restore(&mut self, saved: &Self, program: &Program) {
        // A pool takes long to find, so those that have been found since are kept.
        let is_later = self.kinds.starts_with(&saved.kinds);
        self.clear();
        self.lent.clone_from(&saved.lent);
        if is_later && saved.pools.iter().zip(&self.pools).all(|(old, new)| old.room == new.room) {
            self.pools[..saved.pools.len()].clone_from_slice(&saved.pools);
        } else {
            (self.pools, self.kinds) = (saved.pools.clone(), saved.kinds.clone());
        }
        self.live.extend(&saved.live);
        let around = |cell: Cell, size| {
            let is_in = |pool: &&Pool| program.toolchain().cell(pool.storage, cell.address) == Some(cell);
            let room =
                saved.pools.iter().filter(is_in).map(|pool| &pool.room).find(|room| room.contains(&cell.address))?;
            let previous = saved.live.range(..cell).next_back().filter(|(start, _)| start.area == cell.area);
            let start = previous.map_or(room.start, |(start, size)| start.address + size);
            Some((cell, size, start..room.end.min(cell.address + size + reach(size))))
        };
        self.new.extend(saved.live.iter().filter_map(|(&cell, &size)| around(cell, size)));
    }

    /// Notes that a copy is to be read back into a variable after the next call.
    pub fn lend(&mut self, binding: Binding, copy: Object) {
        self.lent.push((binding, copy));
    }

    /// What has been lent since this was last asked.
    pub fn take_lent(&mut self) -> Vec<(Binding, Object)> {
        std::mem::take(&mut self.lent)
    }

    /// Finds room for `size` bytes that a pointer to this storage, or a generic one, can reach.
    ///
    /// A `void` pointer is shown as its address, and stored transcripts have that. So its copy `is_packed`: only
    /// the one byte that follows the copy before it lies between them.
    pub fn allocate(
        &mut self,
        machine: &Machine,
        program: &Program,
        pointer: Option<Storage>,
        size: u32,
        is_packed: bool,
    ) -> Result<Cell> {
        let (n, toolchain) = (self.pool_for(machine, program, pointer), program.toolchain());
        let Self { pools, live, new, .. } = self;
        let pool = &mut pools[n];
        let gaps = [(pool.room.len() as u32 / 64).clamp(1, GAP), 1, 0];
        let found = gaps
            .into_iter()
            .filter(|&gap| gap == 0 || !is_packed)
            .find_map(|gap| Some((pool.find(size.saturating_add(gap + 1))?, gap)));
        let Some((start, cell)) =
            found.and_then(|(start, gap)| Some((start, toolchain.cell(pool.storage, start + gap)?)))
        else {
            fail!(
                "there is no room for {size} bytes: this kind of pointer reaches {} that the image does not use",
                pool.room.len()
            );
        };
        let overlapped = live
            .range(Cell { address: start, ..cell }..)
            .next()
            .is_some_and(|(old, _)| old.area == cell.area && old.address <= cell.address + size);
        if start != pool.next || overlapped {
            let is_running = |old: &Cell| pool.first.is_some_and(|first| first > start && old.address >= first);
            live.retain(|old, _| {
                old.area != cell.area || !(start..pool.room.end).contains(&old.address) || is_running(old)
            });
        }
        let following = live.range(cell..).next().filter(|(next, _)| next.area == cell.area);
        let end = following
            .map_or(u32::MAX, |(next, _)| next.address)
            .min(pool.room.end)
            .min(cell.address + size + reach(size));
        live.insert(cell, size);
        let is_free = |cell| program.segment_at(cell).is_none() && Object::owner(program, cell).is_none();
        let before = start.checked_sub(1).filter(|_| is_packed && start == pool.room.start);
        new.push((cell, size, before.filter(|&address| is_free(Cell { address, ..cell })).unwrap_or(start)..end));
        (pool.next, pool.first) = (cell.address + size + 1, pool.first.or(Some(start)));
        Ok(cell)
    }

    fn pool_for(&mut self, machine: &Machine, program: &Program, pointer: Option<Storage>) -> usize {
        if let Some(&(_, n)) = self.kinds.iter().find(|(kind, _)| *kind == pointer) {
            return n;
        }
        let toolchain = program.toolchain();
        let (storage, spare) = toolchain.spare(pointer, machine, program);
        let area = toolchain.cell(storage, spare.start).map(|cell| cell.area);
        // The linker does not know of variables at fixed addresses.
        let fixed = program.symbols().iter().filter(|symbol| spare.contains(&symbol.address));
        let fixed = fixed.filter(|symbol| {
            symbol.cell.is_none_or(|cell| Some(cell.area) == area) && (symbol.cell.is_some() || symbol.address > 0xff)
        });
        let mut taken: Vec<_> =
            fixed.map(|symbol| (symbol.address, program.type_of(symbol).map_or(0x100, |ty| ty.size()))).collect();
        taken.extend(
            machine
                .wiring()
                .simif
                .cell()
                .filter(|(space, address)| Some(space.cell(0).area) == area && spare.contains(address))
                .map(|(_, address)| (address, 1)),
        );
        taken.push((spare.end, 0));
        taken.sort_unstable();
        let mut free = spare.start;
        let gaps = taken.into_iter().map(|(start, size)| {
            let gap = free.min(start)..start;
            free = free.max(start + size);
            gap
        });
        let room = gaps.min_by_key(|gap| USUAL_ROOM.saturating_sub(gap.len() as u32)).unwrap_or_default();
        let Self { pools, kinds, .. } = self;
        let shares = |pool: &Pool| toolchain.cell(pool.storage, pool.room.start) == toolchain.cell(storage, room.start);
        let n = pools.iter().position(|pool| pool.storage == storage && shares(pool)).unwrap_or_else(|| {
            pools.push(Pool { storage, next: room.start, floor: room.start, room, first: None });
            pools.len() - 1
        });
        kinds.push((pointer, n));
        n
    }
}
