//! The compiled code, and the marks that go with it.
//!
//! A region whose assumptions fail is *suspended*: set aside, in case they come to hold again. That is
//! what happens when a breakpoint is deleted, a patch is undone or a snapshot is restored.

use std::sync::Arc;

use blessim_core::backend::Target;
use blessim_core::{Space, marks};
use rustc_hash::FxHashSet;

use crate::assumptions::marks_by_space;
use crate::context::{Context, Contexts};
use crate::native::Region;
use crate::statistics::Statistics;

/// The most regions that are kept suspended.
const MOST_SUSPENDED: usize = 32;
/// The fixed cost of a region, in compiled instructions.
pub const SMALL: usize = 20;

#[derive(Default)]
pub struct Cache {
    pub contexts: Contexts,
    pub statistics: Arc<Statistics>,
    /// The instructions in the regions that are in use.
    size: usize,
    /// Each with the number of its context, the oldest first.
    suspended: Vec<(usize, Region)>,
    /// The fixed addresses that regions store to with no test for compiled code.
    written: FxHashSet<usize>,
}

fn size_of(region: &Region) -> usize {
    region.covers.len().max(SMALL)
}

impl Cache {
    pub fn size(&self) -> usize {
        self.size
    }

    /// The instructions in the regions that are suspended.
    pub fn suspended(&self) -> usize {
        self.suspended.iter().map(|(_, region)| size_of(region)).sum()
    }

    /// Puts a region to use if its assumptions hold, and else suspends it. Says which.
    pub fn install(&mut self, context: usize, region: Region, target: &mut Target) -> bool {
        let by_space = marks_by_space(target.cpu.spaces(), target.marks);
        self.install_with(context, region, target, &by_space)
    }

    fn install_with(&mut self, context: usize, region: Region, target: &mut Target, by_space: &[u8]) -> bool {
        if !region.assumptions.hold(target.state.bytes(), target.marks, by_space) {
            self.suspend(context, region);
            return false;
        }
        let code = target.cpu.code();
        // The interpreter went on heating this code while it was being compiled.
        let heat = self.contexts.heat(context, target);
        region.covers.iter().for_each(|&address| heat[address as usize] = 0);
        mark(&region, code, target.marks);
        let is_written = region.assumptions.bytes.iter().any(|(at, _)| self.written.contains(at));
        self.written.extend(region.assumptions.written());
        self.size += size_of(&region);
        self.contexts.all[context].add(region, code);
        if is_written {
            self.recheck(target);
        }
        true
    }

    fn suspend(&mut self, context: usize, region: Region) {
        if self.suspended.len() == MOST_SUSPENDED {
            self.suspended.remove(0);
        }
        self.suspended.push((context, region));
    }

    /// Suspends the regions whose assumptions fail, and gives how many instructions they have.
    pub fn recheck(&mut self, target: &mut Target) -> usize {
        let (code, before) = (target.cpu.code(), self.size);
        let by_space = if before == 0 { Vec::new() } else { marks_by_space(target.cpu.spaces(), target.marks) };
        let mut failed = Vec::new();
        for (number, context) in self.contexts.all.iter_mut().enumerate() {
            let fails = |region: &Region| !region.assumptions.hold(target.state.bytes(), target.marks, &by_space);
            failed.extend(context.remove(code, fails).into_iter().map(|region| (number, region)));
        }
        if failed.is_empty() {
            return 0;
        }
        self.statistics.suspended.add(failed.len() as u64);
        for (context, region) in failed {
            region.assumptions.bytes.iter().for_each(|&(at, _)| target.marks[at] &= !marks::CODE);
            region.doors.entries.iter().for_each(|&address| target.marks[code.home(address)] &= !marks::ENTRY);
            self.size -= size_of(&region);
            self.suspend(context, region);
        }
        // Regions may overlap.
        self.contexts.all.iter().flat_map(Context::regions).for_each(|region| mark(region, code, target.marks));
        before - self.size
    }

    /// Puts to use the suspended regions whose assumptions hold again, and gives how many instructions they have.
    pub fn revive(&mut self, target: &mut Target) -> usize {
        let (by_space, mut revived) = (marks_by_space(target.cpu.spaces(), target.marks), 0);
        for (context, region) in std::mem::take(&mut self.suspended) {
            let size = size_of(&region);
            if self.install_with(context, region, target, &by_space) {
                self.statistics.revived.add(1);
                revived += size;
            }
        }
        revived
    }

    /// Drops the chosen ones of the suspended regions.
    pub fn give_up_on(&mut self, is_chosen: impl Fn(&Region) -> bool) {
        self.suspended.retain(|(_, region)| !is_chosen(region));
    }

    /// Drops all compiled code.
    pub fn empty(&mut self, code: Space, marks: &mut [u8]) {
        self.suspended.clear();
        self.written.clear();
        if std::mem::take(&mut self.size) > 0 {
            self.contexts.all.iter_mut().for_each(|context| _ = context.remove(code, |_| true));
            marks.iter_mut().for_each(|mark| *mark &= !(marks::CODE | marks::ENTRY));
        }
    }
}

fn mark(region: &Region, code: Space, marks: &mut [u8]) {
    region.assumptions.bytes.iter().for_each(|&(at, _)| marks[at] |= marks::CODE);
    region.doors.entries.iter().for_each(|&address| marks[code.home(address)] |= marks::ENTRY);
}
