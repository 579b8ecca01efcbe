//! How compiled code counts.

use std::ops::{Add, Sub};

use blessim_core::{Reg, Regs};

/// The form in which compiled code keeps its fuel.
///
/// If the CPU has a register that only counts, such as the Z80's R, the low bits hold what is to be added to that.
/// One addition then does for both. A slice cannot overflow them, as its tally has fields of the same size.
#[derive(Clone, Copy, Default)]
pub struct Gauge {
    pub ticking: Option<Reg>,
}

const TICK_BITS: u32 = 16;

impl Gauge {
    /// The gauge for this much fuel.
    #[inline(always)]
    pub fn filled(self, fuel: i64) -> i64 {
        if self.ticking.is_some() { fuel << TICK_BITS } else { fuel }
    }

    /// Adds a gauge's ticks to their register, and gives its fuel.
    #[inline(always)]
    pub fn empty(self, gauge: i64, regs: &mut Regs) -> i64 {
        let Some(reg) = self.ticking else { return gauge };
        regs[reg] = regs[reg].wrapping_add(gauge as u32 & ((1 << TICK_BITS) - 1));
        gauge >> TICK_BITS
    }

    pub fn spent(self, clocks: u32, ticks: u32, tally: u64) -> Spent {
        Spent { gauge: i64::from(ticks) - self.filled(clocks.into()), tally: tally as i64 }
    }
}

/// What is to be added to the gauge and to the tally.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Spent {
    pub gauge: i64,
    pub tally: i64,
}

impl Add for Spent {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { gauge: self.gauge + other.gauge, tally: self.tally + other.tally }
    }
}

impl Sub for Spent {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { gauge: self.gauge - other.gauge, tally: self.tally - other.tally }
    }
}
