//! The counter behind pulse-width modulation.

use super::Train;
use crate::Clocks;

/// It counts from 0 to `top` and starts again, or if it is `centred` up to `top` and back down.
#[derive(Clone, Copy, Debug)]
pub struct PwmCounter {
    /// The pulses that it counts.
    pub clock: Train,
    /// The highest count.
    pub top: u32,
    /// Whether it counts down as well.
    pub centred: bool,
    /// The steps since its cycle began.
    pub phase: u32,
}

impl PwmCounter {
    /// One that stands at 0.
    pub const fn stopped(top: u32) -> Self {
        Self { clock: Train::NONE, top, centred: false, phase: 0 }
    }

    /// The steps in a cycle.
    #[inline]
    pub fn steps(&self) -> u32 {
        if self.centred { (2 * self.top).max(1) } else { self.top + 1 }
    }

    /// Counts up to `now`, and says how many cycles have ended.
    #[inline]
    pub fn pass(&mut self, now: Clocks) -> u64 {
        let (phase, steps) = (u64::from(self.phase) + self.clock.pass(now), u64::from(self.steps()));
        self.phase = (phase % steps) as u32;
        phase / steps
    }

    /// What it stands at.
    #[inline]
    pub fn count(&self) -> u32 {
        if self.is_falling() { self.steps().saturating_sub(self.phase) } else { self.phase }
    }

    /// Whether its next step is down.
    #[inline]
    pub fn is_falling(&self) -> bool {
        self.centred && self.phase >= self.top && self.top != 0
    }

    /// Gives it a count, from which it goes on up.
    pub fn set_count(&mut self, count: u32) {
        self.phase = count.min(self.top);
    }

    /// When its cycle ends.
    #[inline]
    pub fn cycle_end(&self) -> Clocks {
        self.reaches_phase(0)
    }

    /// When it next steps to this phase.
    #[inline]
    pub fn reaches_phase(&self, phase: u32) -> Clocks {
        let steps = self.steps();
        if phase >= steps {
            return Clocks::NEVER;
        }
        self.clock.nth(((phase + steps - 1 - self.phase % steps) % steps).into())
    }

    /// When it next steps to this count, up or down.
    pub fn reaches(&self, count: u32) -> Clocks {
        if count > self.top {
            return Clocks::NEVER;
        }
        let falling = if self.centred { self.reaches_phase(self.steps() - count) } else { Clocks::NEVER };
        self.reaches_phase(count).min(falling)
    }

    /// Whether an output with this compare value is active. It is so for `compare` steps in each direction.
    #[inline]
    pub fn is_below(&self, compare: u32) -> bool {
        if self.is_falling() { self.count() <= compare } else { self.phase < compare }
    }

    /// When the answer of [`Self::is_below`] next changes.
    pub fn next_edge(&self, compare: u32) -> Clocks {
        let is_always_active = if self.centred { compare >= self.top } else { compare > self.top };
        if compare == 0 || is_always_active {
            Clocks::NEVER
        } else if self.is_below(compare) {
            self.reaches_phase(compare)
        } else {
            self.reaches_phase(if self.centred { self.steps() - compare } else { 0 })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_are_where_stepping_finds_them() {
        for (centred, compare) in [false, true].into_iter().flat_map(|it| (0..8).map(move |compare| (it, compare))) {
            let mut counter = PwmCounter { clock: Train::every(Clocks::ZERO, 3), centred, ..PwmCounter::stopped(5) };
            let (mut active, mut cycles, steps) = (0, 0, u64::from(counter.steps()));
            for now in (1..=2 * steps).map(|step| Clocks(3 * step)) {
                let (before, edge, two) = (counter.is_below(compare), counter.next_edge(compare), counter.reaches(2));
                cycles += counter.pass(now);
                assert_eq!(counter.is_below(compare) != before, edge == now);
                assert_eq!(counter.count() == 2, two == now);
                active += u32::from(before);
            }
            assert_eq!((cycles, active), (2, if centred { 4 * compare.min(5) } else { 2 * compare.min(6) }));
        }
    }
}
