//! Code is compiled for one *context*: a CPU mode and a mapping of the code space.
//! Switching a register bank or a code bank selects another context, and drops nothing.

use blessim_core::backend::Target;
use blessim_core::{Reg, Space};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::frame::Exit;
use crate::native::{Region, Runner};

/// Past this many contexts the cache starts again.
const MOST_CONTEXTS: usize = 96;
/// The number of an entry has its place in its region in these low bits, and above them one more than the region's.
const ENTRY_BITS: u32 = 16;

/// What is known and compiled for one context.
#[derive(Default)]
pub struct Context {
    /// Its [`Target::heat`], while it is not the current context.
    heat: Vec<i32>,
    /// The instructions interpreted since compiling last started.
    pub waste: u64,
    /// The moves between regions since much was last compiled.
    pub hops: u64,
    /// Whether the last look for hot code has found little that was new.
    pub is_covered: bool,
    /// How many more instructions are to be interpreted, to learn what a join should hold.
    pub unsampled: Option<u64>,
    /// How often its regions were joined since new code was compiled.
    pub joins: u32,
    /// Whether the last region was made for short slices.
    pub has_singles: bool,
    /// For each address, the number of its entry; 0 for none.
    entries: Vec<u32>,
    /// Where two have an entry at one address, the later counts.
    regions: Vec<Region>,
    /// For each region with copies, a table like `entries` of its own, so that it stays in those. Else nothing.
    own_entries: Vec<Vec<u32>>,
}

impl Context {
    #[inline(always)]
    pub fn has_entry(&self, address: u32) -> bool {
        self.entries.get(address as usize).is_some_and(|&entry| entry != 0)
    }

    /// Runs the region that has an entry at the program counter, if one has.
    #[inline(always)]
    pub fn enter(&self, runner: &mut Runner) -> Option<Exit> {
        let number = self.entries.get(runner.pc() as usize)? >> ENTRY_BITS;
        let index = (number as usize).wrapping_sub(1);
        let (region, own_entries) = (self.regions.get(index)?, &self.own_entries[index]);
        Some(runner.call(
            region,
            number << ENTRY_BITS,
            if own_entries.is_empty() { &self.entries } else { own_entries },
        ))
    }

    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    /// The addresses that have an entry.
    pub fn entries(&self) -> FxHashSet<u32> {
        self.regions.iter().flat_map(|region| &region.doors.entries).copied().collect()
    }

    /// The fixed addresses at which regions leave for other code.
    pub fn exits(&self) -> FxHashSet<u32> {
        let exits = self.regions.iter().flat_map(|region| &region.doors.exits);
        exits.filter(|way_out| way_out.exit == Exit::Elsewhere).filter_map(|way_out| way_out.address).collect()
    }

    pub fn add(&mut self, region: Region, code: Space) {
        if self.entries.is_empty() {
            self.entries = vec![0; code.size() as usize];
        }
        let first = (self.regions.len() as u32 + 1) << ENTRY_BITS;
        let mut own_entries = vec![0; if region.own.is_some() { code.size() as usize } else { 0 }];
        for (entry, &address) in (first..first + (1 << ENTRY_BITS)).zip(&region.doors.entries) {
            let shared = &mut self.entries[address as usize];
            if *shared == 0 || region.own.as_ref().is_none_or(|own| own.contains(&address)) {
                *shared = entry;
            }
            own_entries.get_mut(address as usize).into_iter().for_each(|own| *own = entry);
        }
        self.own_entries.push(own_entries);
        self.regions.push(region);
    }

    /// Takes out the chosen regions.
    pub fn remove(&mut self, code: Space, is_chosen: impl Fn(&Region) -> bool) -> Vec<Region> {
        let removed: Vec<_> = self.regions.extract_if(.., |region| is_chosen(region)).collect();
        if !removed.is_empty() {
            // The others get new numbers, so their entries go too.
            let entries = removed.iter().chain(&self.regions).flat_map(|region| &region.doors.entries);
            entries.for_each(|&address| self.entries[address as usize] = 0);
            self.own_entries.clear();
            std::mem::take(&mut self.regions).into_iter().for_each(|region| self.add(region, code));
        }
        removed
    }
}

/// Counts a jump to the program counter.
#[inline]
pub fn warm(target: &mut Target) {
    let heat = &mut target.heat[target.state.pc as usize];
    *heat = heat.wrapping_add(1);
}

/// All contexts, and the one that the machine is in.
#[derive(Default)]
pub struct Contexts {
    pub all: Vec<Context>,
    /// A number for each way that the code space has been paged.
    mappings: FxHashMap<Box<[u32]>, usize>,
    /// For each of those, each mode and the number of its context.
    modes: Vec<Vec<(u32, usize)>>,
    current: usize,
    mapping: usize,
    mode: u32,
}

impl Contexts {
    #[inline]
    pub fn current(&mut self) -> &mut Context {
        &mut self.all[self.current]
    }

    pub fn number(&self) -> usize {
        self.current
    }

    #[inline]
    pub fn mode(&self) -> u32 {
        self.mode
    }

    pub fn is_full(&self) -> bool {
        self.all.len() > MOST_CONTEXTS
    }

    /// The number of the context for a mode, with the present mapping.
    #[inline]
    pub fn find(&self, mode: u32) -> Option<usize> {
        self.modes[self.mapping].iter().find(|known| known.0 == mode).map(|known| known.1)
    }

    /// The heat of a context.
    pub fn heat<'a>(&'a mut self, number: usize, target: &'a mut Target) -> &'a mut [i32] {
        if number == self.current { target.heat } else { &mut self.all[number].heat }
    }

    /// Selects the machine's context.
    pub fn follow_map(&mut self, target: &mut Target) {
        let pages = target.state.map().pages(target.cpu.code());
        self.mapping = self.mappings.get(pages).copied().unwrap_or(self.modes.len());
        if self.mapping == self.modes.len() {
            self.mappings.insert(pages.into(), self.mapping);
            self.modes.push(Vec::new());
        }
        self.follow_mode(target);
    }

    /// Selects the machine's context, if only the mode has changed.
    pub fn follow_mode(&mut self, target: &mut Target) {
        self.mode = target.state.regs[Reg::MODE];
        let number = self.find(self.mode).unwrap_or_else(|| self.add(target.heat.len()));
        // The current context has lent its heat to the machine.
        std::mem::swap(target.heat, &mut self.current().heat);
        self.current = number;
        std::mem::swap(target.heat, &mut self.current().heat);
        // Coming from another context is like a jump: code must be able to start here.
        warm(target);
    }

    #[cold]
    fn add(&mut self, addresses: usize) -> usize {
        let number = self.all.len();
        self.modes[self.mapping].push((self.mode, number));
        // The first has the heat that the machine came with.
        self.all.push(Context { heat: vec![0; if number == 0 { 0 } else { addresses }], ..Context::default() });
        number
    }
}
