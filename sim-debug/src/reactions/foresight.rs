//! Stopping before an instruction that reads a cell. A watch stops only after it, so a second machine runs ahead.

use std::sync::{Arc, Mutex, PoisonError};

use blessim_core::trace::Trigger;
use blessim_core::{Clocks, Counters, Direction, Goal, Hit, Machine, Setup, Stop, Wire};

use crate::hook::Stops;

/// The bounds of how far the second machine runs ahead. Any other stop of the first makes that work useless.
const NEAREST: u64 = 1 << 10;
const FARTHEST: u64 = 1 << 22;

#[derive(Clone, Default)]
pub struct Foresight {
    spare: Arc<Mutex<Option<Machine>>>,
    /// How many clocks the machine last ran.
    last_run: u64,
    /// The reads of the instruction that follows this count of instructions.
    expected: Option<(u64, Vec<Hit>)>,
    /// The count of instructions at which the next one's reads have been given.
    announced: Option<u64>,
    /// The bits that those reads give in place of the cells'.
    answers: Vec<(Wire, u8)>,
    /// What the machine's answers for those cells were before.
    displaced: Vec<(Wire, Option<(u8, u8)>)>,
}

impl Foresight {
    /// Gives the reads of `triggers` that the next instruction makes, once, and brings `goal` before any later ones.
    pub fn next_reads(&mut self, machine: &mut Machine, triggers: &[Trigger], goal: &mut Goal) -> Vec<Hit> {
        let now = machine.counters();
        let mut hits = Vec::new();
        if self.announced != Some(now.instructions) {
            let is_next = |(at, hits): &(u64, Vec<Hit>)| *at == now.instructions && hits[0].pc == machine.pc();
            hits = match self.expected.take().filter(is_next) {
                Some((_, hits)) if !self.may_be_asleep(machine) => hits,
                _ => self.look_ahead(machine, triggers, goal),
            };
            if hits.is_empty() {
                return hits;
            }
            (self.announced, self.answers) = (Some(now.instructions), Vec::new());
        }
        (goal.instructions, goal.stop_when_stuck) = (goal.instructions.min(now.instructions + 1), false);
        for &(wire, bits) in &self.answers {
            let old = machine.wiring().answers.get(&(wire.space, wire.address)).copied();
            let (mask, others) = old.unwrap_or_default();
            machine.answers_mut().insert((wire.space, wire.address), (mask | wire.mask, others & !wire.mask | bits));
            self.displaced.push((wire, old));
        }
        hits
    }

    /// Whether the CPU slept on the way to the read that was last foreseen.
    fn may_be_asleep(&self, machine: &Machine) -> bool {
        let spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        spare.as_ref().is_some_and(|ahead| ahead.counters().asleep != machine.counters().asleep)
    }

    fn look_ahead(&mut self, machine: &Machine, triggers: &[Trigger], goal: &mut Goal) -> Vec<Hit> {
        let now = machine.counters();
        let end = goal.clocks.min(now.clocks + Clocks(self.last_run.saturating_mul(4).clamp(NEAREST, FARTHEST)));
        let (then, hits) = self.run_spare(machine, triggers, end);
        if hits.is_empty() {
            goal.clocks = goal.clocks.min(then.clocks.max(now.clocks + Clocks(1)));
        } else if then.instructions > now.instructions + 1 {
            goal.instructions = goal.instructions.min(then.instructions - 1);
            self.expected = Some((then.instructions - 1, hits));
        } else if then.asleep > now.asleep {
            goal.clocks = goal.clocks.min(now.clocks + (then.asleep - now.asleep));
        } else {
            return hits;
        }
        Vec::new()
    }

    fn run_spare(&self, machine: &Machine, triggers: &[Trigger], end: Clocks) -> (Counters, Vec<Hit>) {
        let mut spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let ahead = spare.get_or_insert_with(|| Machine::new(machine.model(), Setup::default()));
        ahead.restore(machine.state());
        triggers.iter().for_each(|trigger| trigger.set(ahead, true));
        let stops = ahead.run(&Goal::until(end));
        triggers.iter().for_each(|trigger| trigger.set(ahead, false));
        let read = |stop| match stop {
            Stop::Watch(hit @ Hit { direction: Direction::Read, .. }) => Some(hit),
            _ => None,
        };
        (ahead.counters(), stops.into_iter().filter_map(read).collect())
    }

    /// Makes the read that has been announced give these bits.
    pub fn answer(&mut self, wire: Wire, bits: u8) {
        self.answers.push((wire, bits));
    }

    /// The machine has run.
    pub fn note_run(&mut self, machine: &mut Machine, stops: &Stops) {
        self.last_run = (machine.counters().clocks - stops.before.clocks).0;
        // After another stop, a script may change what comes next.
        self.expected.take_if(|_| !stops.list.is_empty());
        while let Some((wire, old)) = self.displaced.pop() {
            match old {
                Some(old) => machine.answers_mut().insert((wire.space, wire.address), old),
                None => machine.answers_mut().remove(&(wire.space, wire.address)),
            };
        }
    }

    /// The machine has been put at another moment.
    pub fn forget(&mut self) {
        (self.last_run, self.expected, self.announced) = Default::default();
        self.answers.clear();
        self.displaced.clear();
    }
}
