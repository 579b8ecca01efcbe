//! The Cranelift back end: it compiles hot code, a region at a time. It knows no instruction set.
//!
//! This file runs the regions, and [`compiler`] decides when to make more. A region goes through these steps:
//!
//! | Step | Does |
//! |---|---|
//! | [`gather`], [`divide`], [`plan`] | Pick instructions from what the interpreter has run, and find the heads of blocks |
//! | [`translate`] | Turns them into [`ir`], with simplified [`expr`]essions and few guards |
//! | [`fuel`], [`liveness`], [`carry`] | Decide where fuel is checked, what is stored, and what stays in registers |
//! | [`emit`], [`native`] | Write Cranelift's instructions, compile them and call the result |

mod assumptions;
mod cache;
mod carry;
mod compiler;
mod context;
mod divide;
mod emit;
mod expr;
mod frame;
mod fuel;
mod gather;
mod gauge;
mod ir;
mod layout;
mod liveness;
mod native;
mod operand;
mod patches;
mod plan;
mod statistics;
mod survey;
mod thresholds;
mod translate;
mod variables;

use std::sync::Arc;

use blessim_core::backend::{Backend, Engine, Meter, Resume, Target};
use blessim_core::{Reg, marks};

use crate::compiler::{Compiler, HOP};
use crate::context::{Contexts, warm};
use crate::frame::Exit;
use crate::layout::Memory;
use crate::native::Runner;
pub use crate::statistics::{Count, Statistics};
pub use crate::thresholds::Thresholds;

/// Going to the interpreter and back takes about as long as interpreting this many instructions.
const RESUMPTION: u64 = 12;
/// A slice that has done so this often may be better off in the interpreter.
const STUTTER: u64 = 32;
/// While the interpreter samples the program, it gets one slice in this many.
const SAMPLED: u64 = 5;

/// The backend for an engine: none if it only interprets.
pub fn backend(engine: Engine) -> Option<Box<dyn Backend>> {
    backend_with(engine, Thresholds::default(), Arc::default())
}

/// The same with other thresholds. It keeps its counts in `statistics`.
pub fn backend_with(engine: Engine, thresholds: Thresholds, statistics: Arc<Statistics>) -> Option<Box<dyn Backend>> {
    (engine != Engine::Interpret).then(|| {
        let mut jit = Box::new(Jit { eager: engine == Engine::Compile, ..Jit::default() });
        (jit.compiler.thresholds, jit.compiler.cache.statistics) = (thresholds, statistics);
        jit as _
    })
}

#[derive(Default)]
struct Jit {
    compiler: Compiler,
    /// Compile everything at its first visit, and wait for it.
    eager: bool,
    /// The time until the next review.
    slack: i64,
    /// The slices that were begun.
    slices: u64,
    /// The counts of slices and of instructions when the length of slices was last measured.
    measured_at: (u64, u64),
    /// How often the interpreter has handed back in this slice.
    resumptions: u64,
    /// The slices that the interpreter could have had for sampling, the last of them, and whether it has got that.
    turns: u64,
    sampled_slice: u64,
    is_sampling: bool,
}

impl Backend for Jit {
    fn run(&mut self, target: &mut Target, meter: &mut Meter, interpreted: u64) -> Resume {
        let contexts = &mut self.compiler.cache.contexts;
        if interpreted > 0 {
            contexts.current().waste += interpreted;
        }
        self.slack -= (interpreted + RESUMPTION) as i64;
        // A slice may begin with the entry to an interrupt.
        let fresh = meter.tally.instructions() <= 1;
        self.slices += u64::from(fresh);
        self.resumptions = if fresh { 0 } else { self.resumptions + 1 };
        let is_usual = self.slack > 0 && self.resumptions < STUTTER && contexts.mode() == target.state.regs[Reg::MODE];
        if !is_usual && let Some(resume) = self.take_stock(target, meter) {
            return resume;
        }
        match self.run_regions(target, meter) {
            Some(Exit::Short) => Resume::ToEnd,
            _ => Resume::ToEntry,
        }
    }

    fn remap(&mut self, target: &mut Target) {
        let compiler = &mut self.compiler;
        if !compiler.memory.layout().describes(target.state.map()) || compiler.cache.contexts.is_full() {
            compiler.forget(target.marks);
            compiler.cache.contexts = Contexts::default();
            compiler.memory = Memory::of(&**target.cpu, target.state.map()).unwrap_or_else(|| {
                compiler.give_up();
                self.slack = 0;
                Memory::default()
            });
        }
        compiler.memory.follow(target.state.map());
        compiler.cache.contexts.follow_map(target);
    }

    fn recheck(&mut self, target: &mut Target, overwritten: &[usize]) {
        self.compiler.recheck(target, overwritten);
    }

    fn forget(&mut self, marks: &mut [u8]) {
        self.compiler.forget(marks);
    }
}

impl Jit {
    /// Goes from region to region for as long as it can. Says why the last one left, if there was one.
    #[inline(always)]
    fn run_regions(&mut self, target: &mut Target, meter: &mut Meter) -> Option<Exit> {
        let contexts = &mut self.compiler.cache.contexts;
        let mut number = contexts.number();
        if !contexts.all[number].has_entry(target.state.pc) {
            return None;
        }
        let (mut runner, mut exit) = (Runner::new(&self.compiler.memory, target, *meter), Exit::Elsewhere);
        while let Some(taken) = contexts.all[number].enter(&mut runner) {
            exit = taken;
            match exit {
                Exit::Elsewhere => {
                    contexts.all[number].hops += 1;
                    self.slack -= HOP as i64;
                }
                Exit::Mode if let Some(other) = contexts.find(runner.mode()) => number = other,
                _ => break,
            }
        }
        *meter = runner.finish();
        if contexts.mode() != target.state.regs[Reg::MODE] {
            contexts.follow_mode(target);
        } else if matches!(exit, Exit::Elsewhere | Exit::Mode) {
            warm(target);
        } else if exit == Exit::Interpret {
            // A new region might do without: it could have this state of the pipeline, or the observer's consent.
            contexts.current().hops += 1;
        }
        Some(exit)
    }

    /// All that need not be done at each call. Says how to go on, unless that is with compiled code.
    #[inline(never)]
    fn take_stock(&mut self, target: &mut Target, meter: &mut Meter) -> Option<Resume> {
        if self.compiler.has_failed {
            self.slack = 0;
            return Some(Resume::ToEnd);
        }
        if self.compiler.cache.contexts.mode() != target.state.regs[Reg::MODE] {
            self.compiler.cache.contexts.follow_mode(target);
        }
        if self.slack <= 0 {
            self.measure_slices(target.state.counters.instructions);
            if self.eager {
                return Some(self.run_eagerly(target, meter));
            }
            self.compiler.review(target);
            if self.samples(target, meter) {
                return Some(Resume::ToEnd);
            }
        }
        self.stutters(target, meter).then_some(Resume::ToEnd)
    }

    /// Whether the interpreter is to run this slice, to sample the program. Also sets the time of the next review.
    fn samples(&mut self, target: &Target, meter: &Meter) -> bool {
        let unsampled = &mut self.compiler.cache.contexts.current().unsampled;
        self.is_sampling &= self.resumptions > 0;
        if let Some(unsampled) = unsampled.as_mut().filter(|_| !self.is_sampling && self.sampled_slice != self.slices) {
            (self.sampled_slice, self.turns) = (self.slices, self.turns + 1);
            self.is_sampling = self.turns.is_multiple_of(SAMPLED);
            *unsampled =
                unsampled.saturating_sub(if self.is_sampling { room(target, meter) as u64 / 2 + 1 } else { 0 });
        }
        // With no slack, the next call comes here again.
        let is_busy = self.is_sampling || unsampled.is_some() || self.compiler.has_failed;
        self.slack = if is_busy { 0 } else { self.compiler.thresholds.review_interval };
        self.is_sampling
    }

    fn run_eagerly(&mut self, target: &mut Target, meter: &mut Meter) -> Resume {
        loop {
            let pc = target.state.pc;
            let marked = target.marks[target.cpu.code().home(pc)] & marks::ON_FETCH != 0;
            if !marked && !self.compiler.has_failed && !self.compiler.cache.contexts.current().has_entry(pc) {
                // A short slice gets a short region, or it would be left to the interpreter.
                self.compiler.compile_now(target, room(target, meter));
            }
            let exit = self.run_regions(target, meter);
            self.slack = 0;
            match exit {
                Some(Exit::Elsewhere | Exit::Mode) if meter.fuel > 0 => {}
                Some(Exit::Short) => return Resume::ToEnd,
                _ => return Resume::Once,
            }
        }
    }

    fn measure_slices(&mut self, instructions: u64) {
        let compiler = &mut self.compiler;
        let (slices, run) = (self.slices - self.measured_at.0, instructions.abs_diff(self.measured_at.1));
        if slices >= compiler.thresholds.sample {
            self.measured_at = (self.slices, instructions);
            compiler.short_slices = run < compiler.thresholds.short_slice * slices;
            let context = compiler.cache.contexts.current();
            if compiler.short_slices && !context.has_singles && !context.regions().is_empty() {
                context.hops += 8 * slices;
            }
        }
    }

    /// Whether this slice changes tier so often that the fast interpreter alone would be faster.
    fn stutters(&mut self, target: &Target, meter: &Meter) -> bool {
        let stutters = self.resumptions >= STUTTER && meter.tally.instructions() < self.resumptions * RESUMPTION;
        let stutters = stutters && target.quiet.is_none() && target.state.map().is_flat();
        if stutters {
            // The cause may be code that is not compiled yet.
            self.compiler.cache.contexts.current().waste += room(target, meter) as u64 / 4;
        }
        stutters
    }
}

/// The most instructions that the rest of a slice can hold.
fn room(target: &Target, meter: &Meter) -> usize {
    meter.fuel as usize / target.cpu.pace().instruction as usize
}
