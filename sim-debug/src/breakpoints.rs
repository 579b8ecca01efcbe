//! The user's breakpoints, on instructions and on accesses.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use blessim_core::trace::Trigger;
use blessim_core::{Cell, Stop};

use crate::error::Result;
use crate::eval::{Evaluator, Scope};
use crate::expr::Expr;
use crate::hook::{Hook, Stops, Verdict};
use crate::reason::Reason;
use crate::target::Target;
use crate::value::Value;

/// An instruction or an access to stop at.
#[derive(Clone)]
pub struct Breakpoint {
    trigger: Trigger,
    /// If it is on one bit of the trigger's byte, that bit's own cell.
    bit: Option<Cell>,
    /// Whether it goes away when it fires.
    pub temporary: bool,
    /// It fires at every so many hits.
    pub period: u32,
    /// The hits that are left until it fires.
    pub countdown: u32,
    /// Only hits at which this holds count. If it cannot be worked out, the run ends with that [`crate::Error`].
    pub condition: Option<Arc<Expr>>,
    /// Whether the front end judges each hit, as it must to run commands or to add names of its own. See [`Reached`].
    pub asks: bool,
    /// What the front end keeps with it.
    pub details: Option<Arc<dyn Any + Send + Sync>>,
}

/// The request that is made at a breakpoint that asks. If the hit counts, the front end calls
/// [`Breakpoints::count_hit`]. If the run is to end, it gives `reason` to [`crate::Run::stop`].
pub struct Reached {
    /// The breakpoint's number.
    pub number: u32,
    /// What a stop here is reported as.
    pub reason: Reason,
}

/// All breakpoints, by their numbers. An instruction, a byte or a bit has at most one for each kind of access.
#[derive(Clone, Default)]
pub struct Breakpoints {
    by_number: BTreeMap<u32, Breakpoint>,
    /// The numbers of those at each trigger, oldest first.
    numbers: HashMap<Trigger, Vec<u32>>,
    last_number: u32,
}

impl Breakpoint {
    /// One that fires at every hit.
    pub fn new(trigger: Trigger) -> Self {
        Self {
            trigger,
            bit: None,
            temporary: false,
            period: 1,
            countdown: 1,
            condition: None,
            asks: false,
            details: None,
        }
    }

    /// The same on one bit of the byte that `trigger` names. An instruction that names another bit does not reach it.
    pub fn on_bit(trigger: Trigger, bit: Cell) -> Self {
        Self { bit: Some(bit), ..Self::new(trigger) }
    }

    /// Where it is.
    pub fn trigger(&self) -> Trigger {
        self.trigger
    }

    /// Whether a hit counts now. The condition sees the locals of the running function.
    pub fn counts(&self, scope: &mut dyn Scope) -> Result<bool> {
        self.condition.as_ref().map_or(Ok(true), |it| Evaluator::in_frame(scope, 0).value_as(it, Value::holds))
    }

    /// The same, with no effect on anything. A condition that assigns is taken to hold.
    pub fn would_count(&self, scope: &mut dyn Scope) -> Result<bool> {
        if self.condition.as_ref().is_some_and(|it| it.assigns()) { Ok(true) } else { self.counts(scope) }
    }
}

impl Breakpoints {
    /// Each with its number, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &Breakpoint)> {
        self.by_number.iter().map(|(&number, breakpoint)| (number, breakpoint))
    }

    /// The number of the one at a trigger, apart from those on its bits.
    pub fn number(&self, trigger: Trigger) -> Option<u32> {
        self.number_like(&Breakpoint::new(trigger))
    }

    /// The number of the one that is set where `other` is.
    pub fn number_like(&self, other: &Breakpoint) -> Option<u32> {
        self.numbers.get(&other.trigger)?.iter().copied().find(|number| self.by_number[number].bit == other.bit)
    }

    /// The one at a trigger.
    pub fn at(&self, trigger: Trigger) -> Option<&Breakpoint> {
        self.get(self.number(trigger)?)
    }

    /// The one with a number.
    pub fn get(&self, number: u32) -> Option<&Breakpoint> {
        self.by_number.get(&number)
    }

    /// The same, to change it.
    pub fn get_mut(&mut self, number: u32) -> Option<&mut Breakpoint> {
        self.by_number.get_mut(&number)
    }

    /// Adds one, in place of any that is set there, and gives its number.
    pub fn add(&mut self, target: &mut Target, breakpoint: Breakpoint) -> u32 {
        if let Some(old) = self.number_like(&breakpoint) {
            self.delete(target, old);
        }
        target.traps.hold(breakpoint.trigger);
        self.last_number += 1;
        self.numbers.entry(breakpoint.trigger).or_default().push(self.last_number);
        self.by_number.insert(self.last_number, breakpoint);
        self.last_number
    }

    /// Deletes the one with this number, if there is one.
    pub fn delete(&mut self, target: &mut Target, number: u32) {
        if let Some(Breakpoint { trigger, .. }) = self.by_number.remove(&number) {
            self.numbers.entry(trigger).or_default().retain(|&other| other != number);
            target.traps.release(trigger);
        }
    }

    /// Deletes all, and numbers the next from 1 again.
    pub fn clear(&mut self, target: &mut Target) {
        std::mem::take(self).iter().for_each(|(_, breakpoint)| target.traps.release(breakpoint.trigger));
    }

    /// Counts a hit, and says whether the breakpoint fires.
    pub fn count_hit(&mut self, target: &mut Target, number: u32) -> bool {
        let Some(breakpoint) = self.by_number.get_mut(&number) else { return false };
        if breakpoint.countdown > 1 {
            breakpoint.countdown -= 1;
            return false;
        }
        breakpoint.countdown = breakpoint.period;
        if breakpoint.temporary {
            self.delete(target, number);
        }
        true
    }

    /// Judges a hit with no front end, and says why the run ends, if it does.
    pub fn judge(&mut self, target: &mut Target, Reached { number, reason }: Reached) -> Option<Reason> {
        match self.get(number)?.counts(target) {
            Ok(counts) => (counts && self.count_hit(target, number)).then_some(reason),
            Err(error) => Some(Reason::of_hook(error)),
        }
    }

    /// The breakpoints that a stop has reached, each with the reason that it gives.
    pub(crate) fn reached(&self, Target { machine, program, .. }: &Target, stop: Stop) -> Vec<Reached> {
        let (trigger, hit) = match stop {
            Stop::Breakpoint => (Trigger::Fetch(machine.linked_pc()), None),
            Stop::Watch(hit) => (Trigger::Access(hit.space, hit.address, hit.direction), Some(hit)),
            _ => return Vec::new(),
        };
        let is_meant = |number: &&u32| {
            self.by_number[number].bit.zip(hit).is_none_or(|(bit, hit)| {
                let meant = machine.architecture().accessed(machine.state(), &hit, program);
                meant == Some(bit) || meant == Some(hit.space.cell(hit.address))
            })
        };
        let reason = || hit.map_or(Reason::Breakpoint, |hit| Reason::Watch(vec![hit]));
        let numbers = self.numbers.get(&trigger).into_iter().flatten().filter(is_meant);
        numbers.map(|&number| Reached { number, reason: reason() }).collect()
    }
}

impl Hook for Breakpoints {
    fn after(&mut self, target: &mut Target, stops: &mut Stops) -> Verdict {
        if self.by_number.is_empty() {
            return Verdict::Go;
        }
        let reached = stops.list.iter().flat_map(|&stop| self.reached(target, stop));
        let (asking, others): (Vec<_>, Vec<_>) = reached.partition(|reached| self.by_number[&reached.number].asks);
        // The cursor is the number of the last one that was asked about.
        let waiting = asking.into_iter().filter(|reached| reached.number as usize > stops.cursor);
        if let Some(next) = waiting.min_by_key(|reached| reached.number) {
            stops.cursor = next.number as usize;
            return Verdict::ask(next);
        }
        others.into_iter().filter_map(|reached| self.judge(target, reached)).reduce(Reason::or_graver).into()
    }

    fn is_unused(&self) -> bool {
        self.last_number == 0
    }
}

#[cfg(test)]
mod tests {
    use blessim_core::{Direction, Goal};

    use super::*;
    use crate::run::Run;
    use crate::testing::debugger_with;

    #[test]
    fn breakpoints_on_the_bits_of_one_byte_fire_apart() {
        // clr p1.0; clr p1.1; clr p1.7; mov p1, #0; and a jump to itself.
        let mut debugger = debugger_with(&[0xc2, 0x90, 0xc2, 0x91, 0xc2, 0x97, 0x75, 0x90, 0x00, 0x80, 0xfe]);
        let (breakpoints, target) = debugger.hook::<Breakpoints>();
        let area = target.machine.areas().iter().find(|info| info.name == "bits").unwrap().area;
        for bit in [0x97, 0x90].map(|address| Cell { area, address }) {
            let (space, address) = target.machine.backing(bit).unwrap();
            breakpoints.add(target, Breakpoint::on_bit(Trigger::Access(space, address, Direction::Write), bit));
        }
        for next in [2, 6, 9] {
            assert!(matches!(debugger.complete(&mut Run::new(Goal::OPEN)), Reason::Watch(_)));
            assert_eq!(debugger.target.machine.pc(), next);
        }
    }
}
