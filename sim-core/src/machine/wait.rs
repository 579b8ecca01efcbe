//! Skipping loops that only wait.
//!
//! A *probe* runs a few instructions and keeps a journal. If it comes back to where it started
//! with nothing changed, every further pass is the same until a device has news, so those passes are
//! added to the counters in one step. Probes are made now and then, and at each address where one
//! has succeeded.

use std::collections::HashSet;

use crate::interpret::Journal;
use crate::{Clocks, Counters, Goal, Machine, Pace, Reg, Regs, Stop, marks};

/// The length of a probe, in the shortest instructions. The first pass of a loop often changes a
/// register, so a loop needs room for two.
const PROBE_LENGTH: u64 = 96;
/// The most slices between two probes. A prime does not keep step with a pattern of interrupts.
const LONGEST_PAUSE: u32 = 251;
/// A marked address that fails this often in a row is no wait after all.
const MOST_FAILURES: u32 = 4096;

/// When to probe.
#[derive(Default)]
pub(crate) struct Waits {
    /// Kept between probes, for its memory.
    journal: Option<Box<Journal>>,
    /// See [`crate::Isa::TICKING`].
    ticking: &'static [Reg],
    /// Slices until the next probe, and between the last two.
    countdown: u32,
    pause: u32,
    probes: u32,
    failures: u32,
    /// The clocks of the longest pass that has been skipped.
    longest_pass: u64,
    /// Addresses that lost their mark. Marking throws compiled code away, so it is done once.
    dismissed: HashSet<u32>,
}

impl Waits {
    pub fn new(ticking: &'static [Reg]) -> Self {
        Self { ticking, ..Self::default() }
    }

    /// Whether the next slice is a probe, and how much of `fuel` it gets.
    #[inline]
    pub fn plan(&mut self, mark: u8, fuel: u64, pace: Pace) -> (bool, u64) {
        let instruction = u64::from(pace.instruction);
        if fuel < 4 * instruction {
            return (false, fuel);
        }
        if mark & marks::WAIT != 0 {
            return (true, fuel.min(self.longest_pass.max(1)));
        }
        if self.countdown == 0 {
            self.pause = (self.pause + 1).min(LONGEST_PAUSE);
            (self.countdown, self.probes) = (self.pause, self.probes.wrapping_add(1));
            return (true, fuel.min(PROBE_LENGTH * instruction));
        }
        (false, self.approach(fuel, pace))
    }

    /// How much of `fuel` a slice gets that is no probe.
    #[inline]
    pub fn approach(&mut self, fuel: u64, pace: Pace) -> u64 {
        self.countdown = self.countdown.saturating_sub(1);
        // Slices start at events, which is just when waits end. So probes start at varying distances from them.
        if self.countdown == 0 { fuel.min(u64::from(pace.instruction) << 3 + self.probes % 9) } else { fuel }
    }
}

impl Machine {
    /// Runs a probe within `fuel`. Says whether it ended in a jump to itself.
    #[inline(never)]
    pub(crate) fn probe(&mut self, fuel: u64, (due, in_interrupt): (Clocks, bool), goal: &Goal) -> bool {
        let (head, end) = (self.state.pc, self.state.counters.clocks + Clocks(fuel));
        let home = self.code().home(head);
        let marked = self.marks[home] & marks::WAIT;
        // The mark ends each pass. No compiled code runs before it is taken off again.
        self.marks[home] |= marks::WAIT;
        let mut journal = self.waits.journal.take().unwrap_or_default();
        let (spun, waits) = loop {
            let (regs, counters) = (self.state.regs, self.state.counters);
            journal.stored.clear();
            journal.steady_until = due;
            self.observation.iter_mut().for_each(|observation| observation.insists = false);
            let spun = self.slice((end - counters.clocks).0, in_interrupt, |machine, meter, slice| {
                machine.run_tiers(meter, slice, Some(&mut journal));
            });
            let came_back = self.state.pc == head
                && self.marks[home] & marks::BREAK == 0
                && !self.state.wiring.is_pending()
                && self.state.board.status() == (due, in_interrupt);
            if came_back && self.is_unchanged(&regs, &journal) && !(spun && goal.stop_at_self_jump) {
                self.skip(&regs, self.state.counters.since(counters), journal.steady_until, goal);
                break (false, true);
            }
            if !came_back || spun || self.state.counters.clocks >= end {
                break (spun, false);
            }
        };
        self.waits.journal = Some(journal);
        self.marks[home] &= marked | !marks::WAIT;
        self.learn(head, waits);
        spun
    }

    fn is_unchanged(&self, before: &Regs, journal: &Journal) -> bool {
        let mut changes: [u32; 32] = std::array::from_fn(|n| self.state.regs.0[n] ^ before.0[n]);
        self.waits.ticking.iter().for_each(|reg| changes[usize::from(reg.0)] = 0);
        journal.steady_until != Clocks::ZERO
            && changes.into_iter().fold(0, |all, change| all | change) == 0
            && journal.stored.iter().all(|&(at, old)| self.state.bytes[at] == old)
    }

    /// Adds the passes that end before `steady_until` and before the goal.
    fn skip(&mut self, before: &Regs, pass: Counters, steady_until: Clocks, goal: &Goal) {
        self.waits.longest_pass = self.waits.longest_pass.max(pass.clocks.0);
        let bounded = Goal { clocks: goal.clocks.min(steady_until), ..*goal };
        let stuck = steady_until == Clocks::NEVER && goal.stop_when_stuck;
        let Some(passes) = bounded.passes(&self.state.counters, &pass).filter(|_| !stuck) else {
            return self.state.wiring.stops.push(Stop::Stuck);
        };
        if passes == 0 || self.observation.as_ref().is_some_and(|observation| observation.insists) {
            return;
        }
        self.state.counters.repeat(pass, passes);
        for &reg in self.waits.ticking {
            let now = self.state.regs[reg];
            self.state.regs[reg] = now.wrapping_add(now.wrapping_sub(before[reg]).wrapping_mul(passes as u32));
        }
    }

    fn learn(&mut self, head: u32, waits: bool) {
        let marked = self.marks[self.code().home(head)] & marks::WAIT != 0;
        if waits {
            self.waits.failures = 0;
            if !marked {
                (self.waits.pause, self.waits.countdown) = (0, 0);
                let wanted = !self.waits.dismissed.contains(&head);
                self.set_fetch_mark(head, marks::WAIT, wanted);
            }
        } else if marked {
            self.waits.failures += 1;
            if self.waits.failures == MOST_FAILURES {
                self.waits.failures = 0;
                self.waits.dismissed.insert(head);
                self.set_fetch_mark(head, marks::WAIT, false);
            }
        }
    }
}
