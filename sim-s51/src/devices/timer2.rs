//! Timer 2 of the 8052.

use blessim_core::Clocks;

use super::clock::{Count, Counter, Train};
use super::ports::{Inputs, T2EX};
use crate::sfr::{RCAP2H, RCAP2L, Sfrs, T2CON, T2MOD, TH2, TL2};

/// The bits of T2CON.
pub const TF2: u8 = 0x80;
pub const EXF2: u8 = 0x40;
pub const RCLK: u8 = 0x20;
pub const TCLK: u8 = 0x10;
pub const EXEN2: u8 = 0x08;
pub const TR2: u8 = 0x04;
pub const COUNTS_PIN: u8 = 0x02;
const CAPTURES: u8 = 0x01;

/// The bits of T2MOD.
const T2OE: u8 = 0x02;
const DCEN: u8 = 0x01;

pub const COUNT: [u32; 2] = [TL2, TH2];
pub const RELOAD: [u32; 2] = [RCAP2L, RCAP2H];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Reload,
    UpDown,
    Capture,
    /// A baud rate, the clock on P1.0, or both.
    Generator,
}

#[inline]
pub fn mode(sfr: &Sfrs) -> Mode {
    if sfr.has(T2CON, RCLK | TCLK) || clocks_out(sfr) {
        Mode::Generator
    } else if sfr.has(T2CON, CAPTURES) {
        Mode::Capture
    } else if sfr.has(T2MOD, DCEN) {
        Mode::UpDown
    } else {
        Mode::Reload
    }
}

#[inline]
pub fn clocks_out(sfr: &Sfrs) -> bool {
    sfr.has(T2MOD, T2OE) && !sfr.has(T2CON, COUNTS_PIN)
}

/// When counting up and down, EXF2 is a 17th bit and no request.
#[inline]
pub fn has_only_a_17th_bit(sfr: &Sfrs) -> bool {
    !sfr.has(T2CON, TF2) && mode(sfr) == Mode::UpDown
}

pub fn uses_pins(sfr: &Sfrs) -> bool {
    sfr.has(T2CON, EXEN2 | COUNTS_PIN) || sfr.has(T2MOD, T2OE | DCEN)
}

#[derive(Clone)]
pub struct Timer2 {
    counter: Counter,
    down: bool,
    /// The flip-flop behind the clock on P1.0.
    pub clock_out: bool,
    /// When TF2 is set, if it is clear.
    pub flag_at: Clocks,
    /// The clocks in a step, unless it is a generator; 0 while it gets no clock.
    pub tick: u8,
    /// The same if it is one.
    pub generator_tick: u8,
}

impl Timer2 {
    pub const RESET: Self = Self {
        counter: Counter::STOPPED,
        down: false,
        clock_out: true,
        flag_at: Clocks::NEVER,
        tick: 0,
        generator_tick: 0,
    };

    fn count(&self, sfr: &Sfrs) -> Count {
        let (value, reload) = (sfr.word(COUNT), if mode(sfr) == Mode::Capture { 0 } else { sfr.word(RELOAD) });
        // Going down, it passes from the reload value to FFFF.
        let left = if self.down { value.wrapping_sub(reload) } else { !value };
        Count { left: u32::from(left) + 1, span: 0x10000 - u32::from(reload) }
    }

    fn store(&mut self, sfr: &mut Sfrs, left: u32, overflows: u64) {
        let steps = (left - 1) as u16;
        sfr.set_word(COUNT, if self.down { sfr.word(RELOAD).wrapping_add(steps) } else { !steps });
        if overflows & 1 != 0 {
            self.clock_out ^= clocks_out(sfr);
            sfr[T2CON] ^= if mode(sfr) == Mode::UpDown { EXF2 } else { 0 };
        }
    }

    /// Brings its registers and its output up to `now`.
    #[inline]
    pub fn sync(&mut self, sfr: &mut Sfrs, now: Clocks) {
        let overflows = self.counter.overflows.pass(now);
        if let Some(left) = self.counter.left(now) {
            self.store(sfr, left, overflows);
        }
    }

    /// Goes on from what its registers say.
    pub fn restart(&mut self, sfr: &Sfrs, now: Clocks, inputs: Inputs) {
        let mode = mode(sfr);
        self.down = mode == Mode::UpDown && inputs & T2EX == 0;
        let tick = if mode == Mode::Generator { self.generator_tick } else { self.tick };
        self.counter = if sfr[T2CON] & (TR2 | COUNTS_PIN) == TR2 && tick != 0 {
            Counter::running(now, tick, self.count(sfr))
        } else {
            Counter::STOPPED
        };
        let flags = mode != Mode::Generator && !sfr.has(T2CON, TF2);
        self.flag_at = if flags { self.counter.overflows.next } else { Clocks::NEVER };
    }

    /// Clears TF2, if the count is all that depends on the overflows. Says whether it has.
    #[inline]
    pub fn clear_flag(&mut self, sfr: &mut Sfrs, now: Clocks) -> bool {
        let only_counts = !sfr.has(T2CON, RCLK | TCLK) && !sfr.has(T2MOD, T2OE | DCEN);
        if only_counts {
            sfr[T2CON] &= !TF2;
            self.counter.overflows.pass(now);
            self.flag_at = self.counter.overflows.next;
        }
        only_counts
    }

    /// Counts an edge on T2, and says whether the timer overflowed.
    pub fn count_edge(&mut self, sfr: &mut Sfrs, now: Clocks) -> bool {
        if sfr[T2CON] & (TR2 | COUNTS_PIN) != TR2 | COUNTS_PIN || self.tick == 0 {
            return false;
        }
        let (left, overflowed) = self.count(sfr).step();
        self.store(sfr, left, overflowed.into());
        if overflowed && mode(sfr) != Mode::Generator && !sfr.has(T2CON, TF2) {
            self.flag_at = now;
        }
        overflowed
    }

    /// T2EX has fallen.
    pub fn trigger(sfr: &mut Sfrs) {
        match mode(sfr) {
            _ if !sfr.has(T2CON, EXEN2) => return,
            Mode::UpDown => return,
            Mode::Capture => sfr.set_word(RELOAD, sfr.word(COUNT)),
            Mode::Reload => sfr.set_word(COUNT, sfr.word(RELOAD)),
            Mode::Generator => {}
        }
        sfr[T2CON] |= EXF2;
    }

    /// Its overflows after `now`.
    #[inline]
    pub fn overflows(&self, now: Clocks) -> Train {
        let mut overflows = self.counter.overflows;
        overflows.pass(now);
        overflows
    }

    /// When counting next changes one of its registers, TF2 apart.
    pub fn steady_until(&self, sfr: &Sfrs, now: Clocks, address: u32) -> Clocks {
        match address {
            TH2 if !self.down => self.counter.next_carry(now, 0x100),
            TL2 | TH2 => self.counter.next_carry(now, 1),
            T2CON if mode(sfr) == Mode::UpDown => self.overflows(now).next,
            _ => Clocks::NEVER,
        }
    }
}
