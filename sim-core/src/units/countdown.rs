//! A span of time that runs out, as a watchdog's does.

use crate::Clocks;

/// A timeout, which is stopped, running or paused.
#[derive(Clone, Copy, Debug)]
pub struct Countdown {
    at: Clocks,
    /// The time that was left when it was paused.
    held: Option<Clocks>,
}

impl Countdown {
    /// One that has not been started.
    pub const STOPPED: Self = Self { at: Clocks::NEVER, held: None };

    /// Starts it afresh.
    pub fn start(&mut self, now: Clocks, span: Clocks) {
        *self = Self { at: now + span, held: None };
    }

    /// When it runs out. That is never while it is stopped or paused.
    #[inline]
    pub fn at(&self) -> Clocks {
        self.at
    }

    /// Whether it is running or paused.
    pub fn is_started(&self) -> bool {
        self.at != Clocks::NEVER || self.held.is_some()
    }

    /// The time that it still has to run.
    pub fn left(&self, now: Clocks) -> Clocks {
        self.held.unwrap_or(if self.at == Clocks::NEVER { Clocks::NEVER } else { self.at - now })
    }

    /// Pauses it, or lets it go on.
    pub fn set_running(&mut self, now: Clocks, is_running: bool) {
        if let Some(left) = self.held.take_if(|_| is_running) {
            self.at = now + left;
        } else if !is_running && self.at != Clocks::NEVER {
            *self = Self { at: Clocks::NEVER, held: Some(self.at - now) };
        }
    }

    /// Keeps the real time that is left, when the clock in which it is counted becomes `ratio` times as fast.
    pub fn rescale(&mut self, now: Clocks, ratio: f64) {
        let left = Clocks((self.left(now).0 as f64 * ratio).round() as u64);
        match &mut self.held {
            Some(held) => *held = left,
            None if self.at != Clocks::NEVER => self.at = now + left,
            None => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_and_a_faster_clock_put_the_end_off() {
        let mut countdown = Countdown::STOPPED;
        countdown.start(Clocks(10), Clocks(100));
        countdown.set_running(Clocks(50), false);
        assert_eq!((countdown.at(), countdown.is_started()), (Clocks::NEVER, true));
        countdown.set_running(Clocks(1000), true);
        assert_eq!(countdown.at(), Clocks(1060));
        countdown.rescale(Clocks(1010), 2.0);
        assert_eq!(countdown.at(), Clocks(1110));
    }
}
