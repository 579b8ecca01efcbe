//! When to compile, and what.
//!
//! Hot code is first compiled in small steps, the hottest first, so that it is soon of use. If the program
//! then keeps hopping between these regions, the interpreter samples it, and they are *joined*.

use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use blessim_core::backend::Target;
use blessim_core::marks;

use crate::cache::{Cache, SMALL};
use crate::layout::Memory;
use crate::native::Region;
use crate::patches::Patches;
use crate::survey::{Selection, Survey};
use crate::thresholds::Thresholds;

/// Going from one region to another takes about as long as interpreting this many instructions.
pub const HOP: u64 = 10;
/// After running this many instructions, one that was compiled in vain is forgiven.
const FORGIVEN_AFTER: u64 = 400_000;

/// Regions that are being compiled while the machine goes on.
struct Job {
    context: usize,
    selection: Selection,
    /// The reviews since it was begun.
    age: u32,
    thread: JoinHandle<Option<()>>,
    regions: Receiver<Region>,
    /// The instructions in those that have been taken.
    size: usize,
}

#[derive(Default)]
pub struct Compiler {
    pub thresholds: Thresholds,
    pub memory: Memory,
    pub cache: Cache,
    /// Compiling has failed, so the interpreter runs alone.
    pub has_failed: bool,
    pub short_slices: bool,
    job: Option<Job>,
    patches: Patches,
    /// Instructions that were compiled twice, or thrown away, and have not been forgiven.
    in_vain: usize,
    /// The instructions that the machine has run, whatever snapshots were restored, and its counter when last seen.
    now: u64,
    counter: u64,
    /// The reviews until suspended regions are next looked at, and between the last two times.
    revival: (u32, u32),
}

impl Compiler {
    /// Installs what is ready, or starts on more if the time lost without it would pay for it.
    pub fn review(&mut self, target: &mut Target) {
        self.keep_time(target.state.counters.instructions);
        self.try_revival(target);
        if !self.collect(target) {
            return;
        }
        let Thresholds { patience, patience_per_instruction, first_region, .. } = self.thresholds;
        let patience = patience + patience_per_instruction * self.in_vain as u64;
        let (size, context) = (self.cache.size(), self.cache.contexts.current());
        let join_cost = patience + patience_per_instruction * size as u64;
        let wants_join = context.hops * HOP > join_cost << (2 * context.joins);
        match context.unsampled {
            Some(0) => self.start(target, Selection::Everything),
            Some(_) => {}
            None if context.waste > patience && !(context.is_covered && wants_join) => {
                self.start(target, Selection::Hottest(first_region.max(size / 2)));
            }
            None if wants_join => {
                context.unsampled = Some(self.thresholds.patience / 2 + patience_per_instruction * size as u64 / 2);
                target.heat.iter_mut().filter(|heat| **heat != 0).for_each(|heat| *heat = 0);
            }
            None => {}
        }
    }

    /// Installs the regions that are ready, and says whether those were the last.
    fn collect(&mut self, target: &mut Target) -> bool {
        let Some(mut job) = self.job.take() else { return true };
        job.age = job.age.saturating_add(1);
        let is_due = self.thresholds.install_after.map_or_else(|| job.thread.is_finished(), |age| job.age >= age);
        let takes_early = self.thresholds.install_after.is_none();
        while let Some(region) =
            if is_due { job.regions.recv().ok() } else { takes_early.then(|| job.regions.try_recv().ok()).flatten() }
        {
            job.size += region.covers.len();
            self.install(job.context, job.selection, region, target);
        }
        if is_due {
            self.finish(job.context, job.selection, job.thread.join().ok().flatten().map(|()| job.size));
        } else {
            self.job = Some(job);
        }
        is_due && !self.has_failed
    }

    fn keep_time(&mut self, counter: u64) {
        let run = counter.saturating_sub(std::mem::replace(&mut self.counter, counter));
        let forgiven = (self.now + run) / FORGIVEN_AFTER - self.now / FORGIVEN_AFTER;
        (self.now, self.in_vain) = (self.now + run, self.in_vain.saturating_sub(forgiven as usize));
    }

    /// Looks at the suspended regions now and then, and ever less often.
    fn try_revival(&mut self, target: &mut Target) {
        let (countdown, pause) = &mut self.revival;
        *countdown = countdown.saturating_sub(1);
        if *countdown == 0 && self.cache.suspended() > 0 {
            *pause = (*pause + *pause / 2 + 1).min(1000);
            *countdown = *pause;
            let revived = self.cache.revive(target);
            self.in_vain = self.in_vain.saturating_sub(revived);
        }
    }

    /// Compiles from the program counter, and waits for it. The code is to run at most `room` instructions at once.
    pub fn compile_now(&mut self, target: &mut Target, room: usize) {
        let (survey, context) = (self.survey(target, Selection::FirstVisit(room)), self.cache.contexts.number());
        let mut size = 0;
        let outcome = Region::compile(&survey, |region| {
            size += region.covers.len();
            self.install(context, survey.selection, region, target);
            true
        });
        self.finish(context, survey.selection, outcome.map(|()| size));
    }

    fn start(&mut self, target: &mut Target, selection: Selection) {
        let (survey, context) = (self.survey(target, selection), self.cache.contexts.number());
        let (sender, regions) = mpsc::channel();
        let thread =
            thread::Builder::new().spawn(move || Region::compile(&survey, |region| sender.send(region).is_ok()));
        self.job = thread.ok().map(|thread| Job { context, selection, age: 0, thread, regions, size: 0 });
    }

    fn survey(&mut self, target: &mut Target, selection: Selection) -> Survey {
        if self.cache.size() > self.thresholds.cache {
            self.forget(target.marks);
        }
        let context = self.cache.contexts.current();
        (context.waste, context.unsampled) = (0, None);
        let heat = if let Selection::FirstVisit(_) = selection { &[][..] } else { &target.heat[..] };
        // A join replaces the regions that there are, so it need not fit in with them.
        let exits = if let Selection::Hottest(_) = selection { context.exits() } else { Default::default() };
        context.has_singles = if let Selection::FirstVisit(room) = selection { room < 50 } else { self.short_slices };
        Survey {
            cpu: target.cpu.clone(),
            state: target.state.clone(),
            marks: target.marks.to_vec(),
            quiet: target.quiet.cloned(),
            layout: self.memory.layout().clone(),
            thresholds: self.thresholds,
            selection,
            short_slices: context.has_singles,
            heat: (0..).zip(heat).filter(|&(_, &heat)| heat > 0).map(|(at, &heat)| (at, heat as u32)).collect(),
            entries: context.entries(),
            exits,
            patched: self.patches.recent(self.now),
        }
    }

    fn install(&mut self, context: usize, selection: Selection, region: Region, target: &mut Target) {
        // The machine may have moved on since the survey.
        let patched: Vec<_> = region.assumptions.patched(target.state.bytes()).collect();
        self.patches.count(&patched, self.now);
        let bytes = &region.assumptions.bytes;
        let again = bytes.iter().filter(|&&(at, _)| target.marks[at] & marks::CODE != 0).count();
        let (size, again) = (region.covers.len(), region.covers.len() * again / bytes.len().max(1));
        if self.cache.install(context, region, target) {
            self.cache.statistics.installed.add(1);
            self.cache.statistics.joined.add((selection == Selection::Everything).into());
            self.in_vain += if selection == Selection::Everything { 0 } else { again / 2 };
        } else {
            self.cache.statistics.outdated.add(1);
            self.in_vain += size;
        }
    }

    /// A job has compiled so many instructions, or has failed.
    fn finish(&mut self, context: usize, selection: Selection, size: Option<usize>) {
        let Some(size) = size else { return self.give_up() };
        self.in_vain += SMALL + if size == 0 { self.in_vain.min(self.thresholds.cache) / 4 } else { 0 };
        let (is_little, context) = (size <= self.cache.size() / 8, &mut self.cache.contexts.all[context]);
        if selection == Selection::Everything {
            (context.hops, context.joins) = (0, (context.joins + 1).min(10));
        } else if is_little {
            context.is_covered = true;
        } else {
            (context.hops, context.joins, context.is_covered) = (0, 0, false);
        }
    }

    pub fn give_up(&mut self) {
        self.cache.statistics.failed.add(1);
        self.has_failed = true;
    }

    /// See [`blessim_core::backend::Backend::recheck`].
    pub fn recheck(&mut self, target: &mut Target, overwritten: &[usize]) {
        self.patches.count(overwritten, self.now);
        let suspended = self.cache.recheck(target);
        if suspended > 0 {
            let bytes = target.state.bytes();
            self.cache.give_up_on(|region| region.assumptions.patched(bytes).any(|at| self.patches.is_restless(at)));
            // Looking at them costs about as much as interpreting each of their instructions a few times.
            let reviews = 4 + 8 * suspended as u32 / self.thresholds.review_interval as u32;
            (self.in_vain, self.revival) = (self.in_vain + suspended, (reviews, reviews));
        }
    }

    /// Drops all compiled code, and any that is being compiled.
    pub fn forget(&mut self, marks: &mut [u8]) {
        self.in_vain += self.cache.size() + self.job.take().map_or(0, |_| 10 * SMALL);
        self.cache.empty(self.memory.layout().code(), marks);
    }
}
