//! A timer's prescaler and counter.

/// A prescaler and the counter behind it. They take any number of pulses at once.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    pub count: u32,
    /// The value of ARR that is in force.
    pub top: u32,
    /// The most that the counter can hold.
    highest: u32,
    pub is_centred: bool,
    pub is_falling: bool,
    /// The pulses in a step, and how many of them the next step has had.
    pub divider: u64,
    prescaled: u64,
}

impl Counter {
    pub fn new(highest: u32) -> Self {
        Self { count: 0, top: highest, highest, is_centred: false, is_falling: false, divider: 1, prescaled: 0 }
    }

    /// Starts a period afresh.
    pub fn restart(&mut self) {
        self.is_falling &= !self.is_centred;
        (self.count, self.prescaled) = (if self.is_falling { self.top } else { 0 }, 0);
    }

    /// Turns a centred counter round that has been put at one of its ends.
    pub fn face_inwards(&mut self) {
        if self.is_centred && (self.count == 0 || self.count == self.top) {
            self.is_falling = self.count != 0;
        }
    }

    /// The steps until it wraps or turns round.
    #[inline]
    pub fn steps_to_end(&self) -> u32 {
        let wrap = u32::from(!self.is_centred);
        if self.is_falling {
            self.count + wrap
        } else if self.count <= self.top {
            self.top - self.count + wrap
        } else {
            self.highest - self.count + 1
        }
    }

    /// The steps until it has a value, if that lies ahead.
    #[inline]
    pub fn steps_to(&self, value: u32) -> Option<u32> {
        let steps = if self.is_falling { self.count.checked_sub(value) } else { value.checked_sub(self.count) };
        steps.filter(|&steps| steps != 0)
    }

    #[inline]
    pub fn pulses_for(&self, steps: u32) -> u64 {
        u64::from(steps) * self.divider - self.prescaled
    }

    /// Counts pulses that take it no further than the end of its way. Says whether that is an overflow or an underflow.
    #[inline]
    pub fn feed(&mut self, pulses: u64) -> bool {
        let pulses = pulses + self.prescaled;
        let steps = (pulses / self.divider) as u32;
        self.prescaled = pulses % self.divider;
        if steps < self.steps_to_end() {
            self.count = if self.is_falling { self.count - steps } else { self.count + steps };
            return false;
        }
        // A counter that is past its top rolls over unnoticed.
        let has_missed_top = !self.is_falling && self.count > self.top;
        self.count = if self.is_falling != self.is_centred && !has_missed_top { self.top } else { 0 };
        self.face_inwards();
        !has_missed_top
    }
}
