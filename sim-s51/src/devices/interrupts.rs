//! The interrupt controller.
//!
//! The flags are sampled at S5P2 of each machine cycle, and the samples are polled in the next. If
//! that is the last cycle of an instruction, and the instruction is not RETI or a write to the
//! controller's registers, the request with the highest priority is taken.

use blessim_core::Clocks;

use super::clock::periods;
use crate::chip::Chip;
use crate::chip::sources::SourceSet;
use crate::sfr::Sfrs;

/// What changed a flag. The number is how many machine cycles later a poll sees it.
#[derive(Clone, Copy)]
pub enum Cause {
    /// TF2 is set at S2P2, and polled in the same cycle.
    Timer2 = 0,
    Hardware = 1,
    /// An instruction writes after the sample of its last cycle.
    Software = 2,
}

/// A handler that has not returned.
#[derive(Clone, Copy)]
pub struct Service {
    pub source: SourceSet,
    /// Where it will return to.
    pub interrupted: u32,
}

#[derive(Clone)]
pub struct Interrupts {
    /// The requests that a poll sees in the machine cycle that ends at `cycle_end`, in the next, and from then on.
    polls: [SourceSet; 3],
    cycle_end: u64,
    /// For each level, the sources that have it or a higher one, and whose own enable bits are set.
    at_least: [SourceSet; 5],
    /// The sources that EA does not mask, and those that it lets through now.
    unmaskable: SourceSet,
    allowed: SourceSet,
    /// The handler in progress at each level, which counts only if its bit of `active` is set.
    services: [Service; 4],
    active: u8,
    /// The sources that would be taken.
    pub open: SourceSet,
    /// The end of the last instruction after which another must run.
    blocked: Clocks,
}

impl Interrupts {
    pub const RESET: Self = Self {
        polls: [0; 3],
        cycle_end: 0,
        at_least: [0; 5],
        unmaskable: 0,
        allowed: 0,
        services: [Service { source: 0, interrupted: 0 }; 4],
        active: 0,
        open: 0,
        blocked: Clocks::NEVER,
    };

    /// Follows the enable and priority registers. Only `awake` sources can be taken.
    pub fn configure(&mut self, chip: &Chip, sfr: &Sfrs, awake: SourceSet) {
        let sources = &chip.sources;
        self.unmaskable = match sources.has_unmaskable {
            true => sources.select(|source| source.unmaskable.as_ref().is_some_and(|when| when.holds(sfr))),
            false => 0,
        };
        let enabled = sources.enabled(sfr) & awake;
        let [low, high] = [0, 1].map(|bit| sources.priorities[bit].get(sfr) | self.unmaskable);
        self.at_least = [!0, low | high, high, low & high, 0].map(|sources| sources & enabled);
        self.follow_ea(chip, sfr);
    }

    /// The same, if only EA has changed.
    #[inline]
    pub fn follow_ea(&mut self, chip: &Chip, sfr: &Sfrs) {
        self.allowed = if chip.sources.enable.holds(sfr) { !0 } else { self.unmaskable };
        self.set_active(self.active);
    }

    #[inline]
    fn set_active(&mut self, active: u8) {
        self.active = active;
        self.open = self.at_least[8 - (active & 0xf).leading_zeros() as usize] & self.allowed;
    }

    #[inline(always)]
    fn advance(&mut self, chip: &Chip, now: Clocks) {
        if now.0 <= self.cycle_end {
            return;
        }
        let cycle = u64::from(chip.cycle);
        if now.0 - self.cycle_end <= cycle {
            self.polls[0] = self.polls[1];
            self.cycle_end += cycle;
        } else {
            self.polls[0] = self.polls[2];
            self.cycle_end = (periods(Clocks(now.0 - 1), chip.cycle) + 1) * cycle;
        }
        self.polls[1] = self.polls[2];
    }

    /// Says which sources have their flags set from `now` on.
    #[inline]
    pub fn note(&mut self, chip: &Chip, now: Clocks, requests: SourceSet, cause: Cause) {
        self.note_some(chip, now, !0, requests, cause);
    }

    /// The same for some sources.
    #[inline]
    pub fn note_some(&mut self, chip: &Chip, now: Clocks, sources: SourceSet, requests: SourceSet, cause: Cause) {
        let changed = (requests ^ self.polls[2]) & sources;
        if changed != 0 {
            self.set(chip, now, changed, requests, cause);
        }
    }

    /// Sets the requests of `sources` as in `requests`.
    #[inline(always)]
    pub fn set(&mut self, chip: &Chip, now: Clocks, sources: SourceSet, requests: SourceSet, cause: Cause) {
        self.advance(chip, now);
        for poll in &mut self.polls[cause as usize..] {
            *poll = *poll & !sources | requests & sources;
        }
    }

    /// The instruction that ends now must be followed by another.
    #[inline]
    pub fn block(&mut self, now: Clocks) {
        self.blocked = now;
    }

    /// RETI.
    #[inline]
    pub fn finish(&mut self, chip: &Chip, now: Clocks) {
        self.advance(chip, now);
        self.set_active(self.active & !0x80u8.unbounded_shr(self.active.leading_zeros()));
        self.block(now);
    }

    /// Polls at the end of an instruction, and gives the source whose handler begins.
    #[inline]
    pub fn take(&mut self, chip: &Chip, now: Clocks, pc: u32) -> Option<SourceSet> {
        self.advance(chip, now);
        let wanted = self.polls[0] & self.open;
        if wanted == 0 || self.blocked == now {
            return None;
        }
        let level = self.at_least[1..4].iter().take_while(|&sources| wanted & sources != 0).count();
        let rivals = wanted & self.at_least[level];
        let first = || chip.sources.list.iter().map(|source| source.bit).find(|source| rivals & source != 0);
        let source = if rivals.is_power_of_two() { rivals } else { first()? };
        self.begin(source, level, pc);
        Some(source)
    }

    /// Whether a poll at the end of an instruction would take a source, if that were requested.
    pub fn accepts(&self, source: SourceSet, now: Clocks) -> bool {
        self.open & source != 0 && self.blocked != now
    }

    /// A handler begins, and will return to `pc`.
    #[inline]
    pub fn begin(&mut self, source: SourceSet, level: usize, pc: u32) {
        self.services[level] = Service { source, interrupted: pc };
        self.set_active(self.active | 1 << level);
    }

    /// The first poll that sees a request which can be taken.
    #[inline]
    pub fn due(&self, chip: &Chip) -> Clocks {
        if !self.is_wanted() {
            return Clocks::NEVER;
        }
        let later = self.polls.iter().take_while(|&poll| poll & self.open == 0).count();
        Clocks(self.cycle_end + later as u64 * u64::from(chip.cycle))
    }

    /// Whether there is such a poll.
    #[inline]
    pub fn is_wanted(&self) -> bool {
        (self.polls[0] | self.polls[1] | self.polls[2]) & self.open != 0
    }

    #[inline]
    pub fn in_service(&self) -> bool {
        self.active != 0
    }

    /// The handlers in progress, with their levels, innermost first.
    pub fn services(&self) -> impl Iterator<Item = (usize, Service)> {
        self.services.into_iter().enumerate().rev().filter(|(level, _)| self.active >> level & 1 != 0)
    }
}
