//! All that some code can still do.
//!
//! The code is followed from the machine's present state, down both ways of each branch whose
//! condition may change. Where paths meet, only what they agree on stays known. So an instruction
//! that is not reached here will never run, as long as the premises hold.

use std::collections::{BTreeSet, HashMap, HashSet};

use blessim_core::forecast::Holder;
use blessim_core::lift::Arg;
use blessim_core::{Flow, Reg};

use super::step::{Deeds, Step, Values, Way};
use super::world::{Activity, Premises, Stores, World};
use crate::Trigger;
use crate::bits::Bits;

/// How many instructions one search may run. Code that needs more is not at rest.
const BUDGET: usize = 4000;
/// The deepest nesting of calls that is followed.
const MOST_CALLS: usize = 16;
/// After this many changes at one point, a value that changes again is given up as a counter.
const PATIENCE: u8 = 2;

/// An instruction, as it is reached through certain calls.
#[derive(Default)]
pub struct Point {
    pub pc: u32,
    /// The return addresses of the calls that have been made since the start.
    pub calls: Vec<u32>,
    /// How many bytes have been pushed since the start.
    pub depth: i32,
    /// The values before it runs.
    pub values: Values,
    pub next: BTreeSet<usize>,
    pub deeds: Deeds,
    /// Whether it ends the handler that is being followed.
    pub is_exit: bool,
    changes: u8,
}

/// How to search.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    /// From the next instruction.
    Here,
    /// The same, but only as long as it goes from one address to another in these ways.
    Within(&'a HashSet<(u32, u32)>),
    /// From the entry of an interrupt handler, up to its return.
    Handler(u32),
}

/// The points that have been reached. The first is the start.
#[derive(Default)]
pub struct Paths {
    pub points: Vec<Point>,
    known: HashMap<(u32, Vec<u32>, i32, Option<Values>), usize>,
    waiting: BTreeSet<usize>,
}

impl Paths {
    /// `None` if the code does too much, or something that cannot be followed.
    pub fn search(world: &mut World, premises: &Premises, start: Start) -> Option<Self> {
        world.assume(premises);
        // A settled machine repeats itself exactly, so its paths need not be merged.
        let merges = premises.activity != Activity::Settled;
        let mut paths = Self::default();
        let entry = if let Start::Handler(entry) = start { entry } else { world.machine.pc() };
        paths.reach(world, entry, Vec::new(), Values::new(), merges)?;
        for _ in 0..BUDGET {
            let Some(n) = paths.waiting.pop_first() else { return Some(paths) };
            let point = &mut paths.points[n];
            let (pc, mode) = (point.pc, value(world, &point.values, Holder::Register(Reg::MODE.0))?);
            let lifted = world.lift(pc, mode);
            let is_return = lifted.outcomes().iter().all(|outcome| outcome.flow == Flow::Return);
            point.is_exit = matches!(start, Start::Handler(_)) && is_return && point.depth == 0;
            if point.is_exit {
                continue;
            }
            let mut ways = Vec::new();
            let mut step = Step { world, premises, deeds: &mut point.deeds, is_return };
            step.run(&lifted.effect, point.values.clone(), Vec::new(), &mut ways)?;
            for Way { outcome, next, values } in ways {
                let mut calls = paths.points[n].calls.clone();
                if outcome.flow == Flow::Call {
                    calls.push(world.machine.code().wrap(pc + lifted.length));
                } else if !matches!(outcome.next, Arg::Constant(_)) {
                    calls.truncate(calls.iter().rposition(|&after| after == next).unwrap_or(calls.len()));
                }
                // A trap may be a stub, which runs in a function's place.
                if merges && outcome.flow != Flow::Next && world.traps.is_held(Trigger::Fetch(next)) {
                    return None;
                }
                if calls.len() > MOST_CALLS || matches!(start, Start::Within(ways) if !ways.contains(&(pc, next))) {
                    return None;
                }
                let reached = paths.reach(world, next, calls, values, merges)?;
                paths.points[n].next.insert(reached);
            }
        }
        None
    }

    /// Comes to an instruction with some values, and gives its point.
    fn reach(&mut self, world: &mut World, pc: u32, calls: Vec<u32>, values: Values, merges: bool) -> Option<usize> {
        let depth = depth(world, &values)?;
        let key = (pc, calls.clone(), depth, (!merges).then(|| values.clone()));
        let n = *self.known.entry(key).or_insert(self.points.len());
        let Some(point) = self.points.get_mut(n) else {
            self.points.push(Point { pc, calls, depth, values, ..Point::default() });
            self.waiting.insert(n);
            return Some(n);
        };
        let holders: BTreeSet<_> = point.values.keys().chain(values.keys()).copied().collect();
        let mut has_changed = false;
        for holder in holders {
            let mut get = |values: &Values| values.get(&holder).copied().unwrap_or(Bits::exact(world.present(holder)));
            let old = get(&point.values);
            let merged = old.or_else(get(&values));
            if merged != old {
                point.values.insert(holder, merged.blurred(if point.changes < PATIENCE { 0 } else { 0xff }));
                has_changed = true;
            }
        }
        if has_changed {
            point.changes = point.changes.saturating_add(1);
            self.waiting.insert(n);
        }
        Some(n)
    }

    /// The points of the one loop that every path ends in, if the start is in it already.
    pub fn cycle(&self) -> Option<Vec<&Point>> {
        let mut previous = vec![Vec::new(); self.points.len()];
        for (n, point) in self.points.iter().enumerate() {
            point.next.iter().for_each(|&next| previous[next].push(n));
        }
        let mut inside = 0;
        let cycle = loop {
            let ahead = closure(inside, |n| self.points[n].next.iter().copied());
            let behind = closure(inside, |n| previous[n].iter().copied());
            match ahead.difference(&behind).last() {
                Some(&further) => inside = further,
                None => break (behind.len() == self.points.len()).then_some(ahead)?,
            }
        };
        let cycle: Vec<_> = cycle.into_iter().map(|n| &self.points[n]).collect();
        cycle.iter().any(|point| (point.pc, point.depth) == (self.points[0].pc, 0)).then_some(cycle)
    }

    /// Each step from one address to another.
    pub fn ways(&self) -> HashSet<(u32, u32)> {
        self.points.iter().flat_map(|point| point.next.iter().map(|&next| (point.pc, self.points[next].pc))).collect()
    }

    pub fn stores(&self) -> Stores {
        let mut stores = Stores::default();
        self.points.iter().for_each(|point| stores.add_all(&point.deeds.stores));
        stores
    }
}

/// All that can be reached from `start`, itself included.
pub fn closure<T: Copy + Ord, I: IntoIterator<Item = T>>(start: T, next: impl Fn(T) -> I) -> BTreeSet<T> {
    let (mut seen, mut waiting) = (BTreeSet::new(), vec![start]);
    while let Some(item) = waiting.pop() {
        if seen.insert(item) {
            waiting.extend(next(item));
        }
    }
    seen
}

fn value(world: &mut World, values: &Values, holder: Holder) -> Option<u32> {
    values.get(&holder).map_or_else(|| Some(world.present(holder)), |bits| bits.known())
}

/// How many bytes have been pushed since the start, if that is known.
fn depth(world: &mut World, values: &Values) -> Option<i32> {
    let pointer = world.machine.stack().pointer[0].holder()?;
    let sp = value(world, values, pointer)?;
    Some(world.depth_of(sp))
}
