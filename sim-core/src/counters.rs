//! What a run is measured in. Baselines depend on these definitions, so they never change.

use std::ops::{Add, Mul, Sub};

use crate::Clocks;

/// The work that a machine has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// All time, asleep or awake.
    pub clocks: Clocks,
    /// Instructions run. Entering an interrupt counts as one.
    pub instructions: u64,
    /// Bytes of instructions fetched.
    pub fetches: u64,
    /// Bytes of data read. Registers that an opcode implies do not count.
    pub reads: u64,
    /// Bytes of data written, counted like reads.
    pub writes: u64,
    /// The part of `clocks` spent in interrupt handlers.
    pub in_interrupts: Clocks,
    /// The part of `clocks` spent asleep: idle, powered down or halted.
    pub asleep: Clocks,
}

impl Counters {
    /// Fetches, reads and writes together: µCsim's virtual clocks.
    pub fn accesses(&self) -> u64 {
        self.fetches + self.reads + self.writes
    }

    pub(crate) fn absorb(&mut self, Tally(tally): Tally) {
        self.instructions += tally & Tally::LIMIT;
        self.fetches += tally >> 16 & Tally::LIMIT;
        self.reads += tally >> 32 & Tally::LIMIT;
        self.writes += tally >> 48;
    }

    /// What has been added to them since an earlier moment.
    #[inline]
    pub(crate) fn since(self, earlier: Self) -> Self {
        self.zip(earlier, u64::wrapping_sub)
    }

    /// Adds the work of a pass through a loop, which fits in a slice, so many times.
    #[inline]
    pub(crate) fn repeat(&mut self, pass: Self, times: u64) {
        // Only an endless loop gets near the end of a counter.
        if (times | self.clocks.0 >> 24) >> 32 == 0 && pass.clocks.0 >> 24 == 0 {
            *self = self.zip(pass, |count, step| count + step * times);
        } else {
            std::hint::cold_path();
            *self = *self + pass * times;
        }
    }

    #[inline]
    fn zip(self, other: Self, f: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            clocks: Clocks(f(self.clocks.0, other.clocks.0)),
            instructions: f(self.instructions, other.instructions),
            fetches: f(self.fetches, other.fetches),
            reads: f(self.reads, other.reads),
            writes: f(self.writes, other.writes),
            in_interrupts: Clocks(f(self.in_interrupts.0, other.in_interrupts.0)),
            asleep: Clocks(f(self.asleep.0, other.asleep.0)),
        }
    }
}

impl Add for Counters {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, u64::saturating_add)
    }
}

impl Sub for Counters {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        self.zip(earlier, u64::saturating_sub)
    }
}

impl Mul<u64> for Counters {
    type Output = Self;

    fn mul(self, times: u64) -> Self {
        self.zip(self, |count, _| count.saturating_mul(times))
    }
}

/// Lower bounds that turn a budget of instructions or accesses into one of clocks.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// No instruction takes fewer clocks.
    pub instruction: u32,
    /// No instruction takes fewer clocks for each `burst` of its fetches, reads and writes.
    pub access: u32,
    /// How many of those can share that time: 1, unless there are several in a clock.
    pub burst: u32,
}

impl Pace {
    /// For how many clocks instructions can start while fewer than `count` accesses have been made.
    #[inline]
    pub(crate) fn of_accesses(self, count: u64) -> u64 {
        let clocks = count.saturating_mul(self.access.into());
        if self.burst == 1 { clocks } else { clocks.div_ceil(self.burst.into()) }
    }
}

/// Instructions, fetches, reads and writes in 16 bits each, so that one addition counts them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Tally(pub u64);

impl Tally {
    pub(crate) const INSTRUCTION: u64 = 1;
    pub(crate) const FETCH: u64 = 1 << 16;
    pub(crate) const READ: u64 = 1 << 32;
    pub(crate) const WRITE: u64 = 1 << 48;
    /// The most that a field holds.
    pub(crate) const LIMIT: u64 = 0xffff;

    /// The instructions that it has counted.
    #[inline]
    pub fn instructions(self) -> u64 {
        self.0 & Self::LIMIT
    }
}
