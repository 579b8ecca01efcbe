//! Timers 0 and 1, and the external interrupts that share TCON with them.

use blessim_core::Clocks;

use super::clock::{Count, Counter, Train};
use super::ports::{INT0, Inputs, T0};
use crate::chip::TimerOptions;
use crate::sfr::{Sfrs, TCON, TH0, TL0, TMOD};

/// The bits of TCON for timer 0 and for INT0. Those for timer 1 and INT1 are two places higher.
pub const IT0: u8 = 0x01;
pub const IE0: u8 = 0x02;
pub const TR0: u8 = 0x10;
pub const TF0: u8 = 0x20;
const TR1: u8 = TR0 << 2;

/// The bits of a timer's half of TMOD.
pub const COUNTS_PIN: u8 = 0x4;
pub const GATE: u8 = 0x8;

/// A set of the three counters.
pub type Units = u8;
/// Timer 0, or TL0 in mode 3.
pub const UNIT_0: Units = 1;
pub const UNIT_1: Units = 2;
/// TH0 in mode 3.
const SPLIT: Units = 4;
pub const ALL: Units = UNIT_0 | UNIT_1 | SPLIT;

#[derive(Clone)]
pub struct Timers {
    counters: [Counter; 3],
    /// When TF0 and TF1 are set, if they are clear.
    pub flag_at: [Clocks; 2],
    /// The clocks in a step of each timer; 0 while it gets no clock.
    pub ticks: [u8; 2],
    /// The hidden reload registers, low byte first, on a chip whose mode 0 has them.
    reloads: Option<[[u8; 2]; 2]>,
    interrupts_on_both_edges: bool,
}

/// How a counter counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Bits13,
    Bits16,
    Reload8,
    /// Each half of timer 0 in mode 3. Timer 1 stops in it.
    Bits8,
    /// With the value that it starts again from.
    Reload16(u16),
}

/// A timer's half of TMOD.
#[inline]
pub fn control(sfr: &Sfrs, timer: usize) -> u8 {
    sfr[TMOD] >> 4 * timer & 0xf
}

/// The pins whose falling edges the timers count.
#[inline]
pub fn counted_pins(sfr: &Sfrs) -> Inputs {
    counted_with(sfr[TMOD])
}

/// The same for a value of TMOD.
#[inline]
pub fn counted_with(tmod: u8) -> Inputs {
    (0..2).filter(|&timer| tmod >> 4 * timer & COUNTS_PIN != 0).map(|timer| T0 << timer).sum()
}

/// A counter's low and high registers.
#[inline]
fn registers(unit: usize) -> [u32; 2] {
    if unit == 2 { [TH0, TH0] } else { [TL0, TH0].map(|first| first + unit as u32) }
}

impl Timers {
    pub fn new(options: &TimerOptions) -> Self {
        Self {
            counters: [Counter::STOPPED; 3],
            flag_at: [Clocks::NEVER; 2],
            ticks: [0; 2],
            reloads: options.reloads_in_mode_0.then_some([[0; 2]; 2]),
            interrupts_on_both_edges: options.interrupts_on_both_edges,
        }
    }

    #[inline]
    pub fn is_split(&self, sfr: &Sfrs) -> bool {
        sfr[TMOD] & 3 == 3 && self.reloads.is_none()
    }

    /// The counters that a write to a register disturbs.
    #[inline]
    pub fn disturbed(&self, sfr: &Sfrs, address: u32, value: u8) -> Units {
        let split = if self.is_split(sfr) { SPLIT } else { 0 };
        let toggles = |bit| (sfr[TCON] ^ value) & bit != 0;
        match address {
            TCON => u8::from(toggles(TR0)) * UNIT_0 | u8::from(toggles(TR1)) * (UNIT_1 | split),
            TMOD => ALL,
            TL0 | TH0 => UNIT_0 | split,
            _ => UNIT_1,
        }
    }

    /// Writes a register, between `sync` and `restart`.
    #[inline]
    pub fn write(&mut self, sfr: &mut Sfrs, address: u32, value: u8) {
        let timer = (address & 1) as usize;
        if let Some(reloads) = self.reloads.as_mut().filter(|_| address >= TL0) {
            reloads[timer][usize::from(address >= TH0)] = value;
            if sfr.has(TCON, TR0 << 2 * timer) && matches!(self.mode(sfr, timer), Mode::Reload16(_)) {
                return;
            }
        }
        sfr[address] = value;
    }

    #[inline(always)]
    pub fn mode(&self, sfr: &Sfrs, unit: usize) -> Mode {
        match (if unit == 2 { 3 } else { control(sfr, unit) & 3 }, self.reloads, unit) {
            (0, Some(reloads), _) | (3, Some(reloads), 0) => Mode::Reload16(u16::from_le_bytes(reloads[unit & 1])),
            (0, ..) => Mode::Bits13,
            (1, ..) => Mode::Bits16,
            (2, ..) => Mode::Reload8,
            _ => Mode::Bits8,
        }
    }

    #[inline(always)]
    fn count(&self, sfr: &Sfrs, unit: usize) -> Count {
        let [low, high] = registers(unit).map(|register| u32::from(sfr[register]));
        match self.mode(sfr, unit) {
            Mode::Bits13 => Count { left: 0x2000 - (high << 5 | low & 0x1f), span: 0x2000 },
            Mode::Bits16 => Count { left: 0x10000 - (high << 8 | low), span: 0x10000 },
            Mode::Reload16(reload) => Count { left: 0x10000 - (high << 8 | low), span: 0x10000 - u32::from(reload) },
            Mode::Reload8 => Count { left: 0x100 - low, span: 0x100 - high },
            Mode::Bits8 => Count { left: 0x100 - low, span: 0x100 },
        }
    }

    #[inline(always)]
    fn store(&self, sfr: &mut Sfrs, unit: usize, left: u32) {
        let ([low, high], value) = (registers(unit), left.wrapping_neg());
        match self.mode(sfr, unit) {
            Mode::Bits13 => (sfr[low], sfr[high]) = (sfr[low] & 0xe0 | value as u8 & 0x1f, (value >> 5) as u8),
            Mode::Bits16 | Mode::Reload16(_) => sfr.set_word([low, high], value as u16),
            Mode::Reload8 | Mode::Bits8 => sfr[low] = value as u8,
        }
    }

    /// Whether timer 0 or 1 is switched on, and its gate is open.
    #[inline]
    pub fn is_running(&self, sfr: &Sfrs, timer: usize, inputs: Inputs) -> bool {
        let control = control(sfr, timer);
        // With timer 0 in mode 3, only its own mode 3 stops timer 1.
        let on = match timer {
            0 => sfr.has(TCON, TR0),
            _ => control & 3 != 3 && (self.is_split(sfr) || sfr.has(TCON, TR1)),
        };
        on && (control & GATE == 0 || inputs & INT0 << timer != 0)
    }

    /// TCON after a sample of the pins gave `inputs`, and the one before it gave `before`.
    #[inline]
    pub fn sampled_requests(&self, tcon: u8, inputs: Inputs, before: Inputs) -> u8 {
        (0..2).fold(tcon, |tcon, n| {
            let (flag, pin) = (IE0 << 2 * n, INT0 << n);
            let (kept, raised) = match tcon & IT0 << 2 * n {
                0 if self.interrupts_on_both_edges => (tcon, before ^ inputs),
                0 => (tcon & !flag, !inputs),
                _ => (tcon, before & !inputs),
            };
            kept | if raised & pin != 0 { flag } else { 0 }
        })
    }

    /// Brings the registers of some counters up to `now`.
    #[inline(always)]
    pub fn sync(&mut self, sfr: &mut Sfrs, now: Clocks, units: Units) {
        for unit in 0..3 {
            if units >> unit & 1 != 0
                && let Some(left) = self.counters[unit].left(now)
            {
                self.store(sfr, unit, left);
            }
        }
    }

    /// Lets some counters go on from what their registers say.
    #[inline(always)]
    pub fn restart(&mut self, sfr: &Sfrs, now: Clocks, units: Units, inputs: Inputs) {
        for unit in 0..3 {
            if units >> unit & 1 != 0 {
                let tick = self.ticks[unit & 1];
                let runs = match unit {
                    2 => self.is_split(sfr) && sfr.has(TCON, TR1),
                    _ => self.is_running(sfr, unit, inputs) && control(sfr, unit) & COUNTS_PIN == 0,
                };
                self.counters[unit] = if runs && tick != 0 {
                    Counter::running(now, tick, self.count(sfr, unit))
                } else {
                    Counter::STOPPED
                };
            }
        }
        self.book(sfr, now);
    }

    /// Follows a change of TF0 or TF1.
    #[inline]
    pub fn book(&mut self, sfr: &Sfrs, now: Clocks) {
        self.book_flag(sfr, now, 0);
        self.book_flag(sfr, now, 1);
    }

    #[inline(always)]
    fn book_flag(&mut self, sfr: &Sfrs, now: Clocks, flag: usize) {
        self.flag_at[flag] = if sfr.has(TCON, TF0 << 2 * flag) {
            Clocks::NEVER
        } else {
            self.overflows(if flag == 1 && self.is_split(sfr) { 2 } else { flag }, now).next
        };
    }

    /// Sets the flags whose moment has come, and says whether there were any.
    #[inline]
    pub fn happen(&mut self, sfr: &mut Sfrs, now: Clocks) -> bool {
        let mut has_flagged = false;
        for (flag, at) in self.flag_at.iter_mut().enumerate() {
            if *at <= now {
                sfr[TCON] |= TF0 << 2 * flag;
                (*at, has_flagged) = (Clocks::NEVER, true);
            }
        }
        has_flagged
    }

    /// Counts an edge on a timer's pin, and says whether the timer overflowed.
    pub fn count_edge(&mut self, sfr: &mut Sfrs, now: Clocks, timer: usize, inputs: Inputs) -> bool {
        if !self.is_running(sfr, timer, inputs) || control(sfr, timer) & COUNTS_PIN == 0 || self.ticks[timer] == 0 {
            return false;
        }
        let (left, overflowed) = self.count(sfr, timer).step();
        self.store(sfr, timer, left);
        if overflowed && (timer == 0 || !self.is_split(sfr)) {
            sfr[TCON] |= TF0 << 2 * timer;
            self.book(sfr, now);
        }
        overflowed
    }

    /// A counter's overflows after `now`.
    #[inline]
    pub fn overflows(&mut self, unit: usize, now: Clocks) -> Train {
        self.counters[unit].overflows.pass(now);
        self.counters[unit].overflows
    }

    /// When counting next changes TL0, TL1, TH0 or TH1.
    pub fn steady_until(&self, sfr: &Sfrs, now: Clocks, address: u32) -> Clocks {
        let unit = if address == TH0 && self.is_split(sfr) { 2 } else { (address & 1) as usize };
        match self.mode(sfr, unit) {
            _ if address == registers(unit)[0] => self.counters[unit].next_carry(now, 1),
            Mode::Bits13 => self.counters[unit].next_carry(now, 0x20),
            Mode::Bits16 | Mode::Reload16(_) => self.counters[unit].next_carry(now, 0x100),
            _ => Clocks::NEVER,
        }
    }
}
