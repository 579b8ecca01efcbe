//! What a device is, and what it can see and do.
//!
//! A device counts time in periods of its own clock, which stands still while it is gated. It knows its registers
//! and its signals by their places in its [`Kind`], and nothing of addresses, pins or the numbers of interrupts.

use std::ops::{Index, IndexMut};

use blessim_core::forecast::{Outlook, Writes};
use blessim_core::{Bus, Clocks, Output, Reading};
use dyn_clone::DynClone;

use crate::cpu::ROM;
use crate::memory::Memory;
use crate::pins::{Pin, Pins, Route};

/// One device on the chip. A reset makes it anew.
#[allow(unused_variables)]
pub trait Device: DynClone + Send + Sync {
    /// Works out what has happened up to now, however long that is. Every other call comes after this one.
    fn advance(&mut self, io: &mut Io) {}

    /// What a register holds, and until when.
    fn peek(&self, register: usize) -> Reading;

    /// The firmware has read a register. Says whether that had an effect.
    fn was_read(&mut self, io: &mut Io, register: usize) -> bool {
        false
    }

    /// The firmware writes a register.
    fn write(&mut self, io: &mut Io, register: usize, value: u8);

    /// Whether a register acts on what is written to it, and does not keep that.
    fn forgets(&self, register: usize) -> bool {
        false
    }

    /// A script writes a register.
    fn poke(&mut self, io: &mut Io, register: usize, value: u8) {
        self.write(io, register, value);
    }

    /// The firmware writes the flash, the EEPROM or an option byte. Only the flash controller is told.
    fn program(&mut self, io: &mut Io, address: u32, value: u8) {}

    /// Some of the signals that it [`Status::hears`] have changed.
    fn heard(&mut self, io: &mut Io, changed: Signals) {}

    /// The CPU has run HALT, or wakes from it.
    fn set_halted(&mut self, io: &mut Io, is_halted: bool) {}

    /// What it does to the rest of the chip.
    fn status(&self) -> Status {
        Status::IDLE
    }

    /// What it takes to change some bits of a register.
    fn outlook(&self, future: &Future, register: usize, bits: u8) -> Outlook {
        Outlook::Memory
    }

    /// Whether its first or second interrupt is enabled or may be, and what makes it come.
    fn interrupt(&self, future: &Future, number: usize) -> (bool, Outlook) {
        (false, Outlook::Memory)
    }

    /// Its state in a line, for `info hw`.
    fn summary(&self) -> String;
}

dyn_clone::clone_trait_object!(Device);

/// One sort of device.
pub struct Kind {
    /// What a chip file calls it.
    pub name: &'static str,
    /// The names of its registers, after the unit's name and `_`. `|` parts the names that one may have.
    pub registers: &'static [&'static str],
    /// The registers whose writes send something out of the chip.
    pub outputs: &'static [usize],
    pub signals: &'static [&'static str],
    pub clock: Clock,
    pub build: fn(Registers, &mut Io) -> Box<dyn Device>,
}

/// What a device counts time in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// Periods of the master clock.
    Master,
    /// Cycles of the CPU.
    Cpu,
    /// Nanoseconds, for a device with an oscillator of its own. They go on in HALT.
    Nanoseconds,
}

/// One device of a chip, as its file describes it.
#[derive(Clone)]
pub struct Unit {
    /// Such as `TIM2`.
    pub name: &'static str,
    /// What `conf` calls it, as µCsim does.
    pub listed_name: &'static str,
    pub kind: &'static Kind,
    /// For each register of the kind, where it is, if this unit has it.
    pub registers: Vec<Option<Placed>>,
    /// One for each signal of the kind.
    pub routes: Vec<Route>,
    pub irqs: Vec<u8>,
    /// Its bit in PCKENR2 and PCKENR1 together, as a mask; 0 if its clock has no gate.
    pub gate: u16,
    /// The serial line of a UART.
    pub line: u8,
}

impl Unit {
    pub fn has(&self, register: usize) -> bool {
        self.registers[register].is_some()
    }

    /// The number at the end of its name, or 0.
    pub fn number(&self) -> u8 {
        self.name.trim_start_matches(char::is_alphabetic).parse().unwrap_or(0)
    }
}

/// One register of a unit.
#[derive(Clone, Copy, Debug)]
pub struct Placed {
    /// Its name, without the unit's.
    pub name: &'static str,
    pub address: u32,
    pub reset: u8,
    /// The bits that exist. The others stay 0.
    pub bits: u8,
}

/// The bytes of a device's registers.
#[derive(Clone, Copy)]
pub struct Registers([u8; 36]);

impl Registers {
    pub fn after_reset(unit: &Unit) -> Self {
        Self(std::array::from_fn(|n| unit.registers.get(n).copied().flatten().map_or(0, |placed| placed.reset)))
    }

    /// Whether any of these bits is set.
    #[inline]
    pub fn has(&self, register: usize, bits: u8) -> bool {
        self[register] & bits != 0
    }

    /// Sets or clears bits.
    #[inline]
    pub fn put(&mut self, register: usize, bits: u8, is_set: bool) {
        self.merge(register, bits, if is_set { 0xff } else { 0 });
    }

    /// Takes some bits from `value`.
    #[inline]
    pub fn merge(&mut self, register: usize, bits: u8, value: u8) {
        self[register] = self[register] & !bits | value & bits;
    }

    /// A register and the next one, high byte first.
    #[inline]
    pub fn word(&self, high: usize) -> u16 {
        u16::from_be_bytes([self[high], self[high + 1]])
    }

    pub fn set_word(&mut self, high: usize, value: u16) {
        [self[high], self[high + 1]] = value.to_be_bytes();
    }
}

impl Index<usize> for Registers {
    type Output = u8;

    #[inline]
    fn index(&self, register: usize) -> &u8 {
        &self.0[register]
    }
}

impl IndexMut<usize> for Registers {
    #[inline]
    fn index_mut(&mut self, register: usize) -> &mut u8 {
        &mut self.0[register]
    }
}

/// A bit for each signal of a device.
pub type Signals = u32;

/// What a device does to its signals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outputs<T> {
    /// Those that it takes away from the port's registers.
    pub taken: T,
    pub low: T,
    /// Those that it drives high. A signal that is taken and neither low nor high is an open drain.
    pub high: T,
    /// Those whose digital input it switches off.
    pub analog: T,
}

impl Outputs<Signals> {
    pub const NONE: Self = Self { taken: 0, low: 0, high: 0, analog: 0 };

    /// Drives one signal.
    pub fn drive(&mut self, signal: usize, is_high: bool) {
        self.drain(signal, is_high);
        self.high |= Signals::from(is_high) << signal;
    }

    /// Pulls one signal low, or lets it go.
    pub fn drain(&mut self, signal: usize, is_high: bool) {
        self.taken |= 1 << signal;
        self.low |= Signals::from(!is_high) << signal;
    }
}

/// What a device does to the rest of the chip.
#[derive(Clone, Copy, Debug)]
pub struct Status {
    /// When it must next be advanced, because it may then interrupt, reset the chip or send something out.
    pub due: Clocks,
    /// When its outputs may next change. It is advanced then only if anything depends on the pins.
    pub next_edge: Clocks,
    /// Whether it asks for its first and its second interrupt.
    pub requests: [bool; 2],
    pub outputs: Outputs<Signals>,
    /// The signals whose changes it acts on.
    pub hears: Signals,
    /// Those that it only looks at from time to time. It is advanced before they change.
    pub samples: Signals,
}

impl Status {
    pub const IDLE: Self = Self {
        due: Clocks::NEVER,
        next_edge: Clocks::NEVER,
        requests: [false; 2],
        outputs: Outputs::NONE,
        hears: 0,
        samples: 0,
    };
}

/// What the clock tree gives out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Clocking {
    pub master_hertz: f64,
    /// The CPU's clock is the master clock, halved so many times.
    pub cpu_shift: u8,
    /// PCKENR2 and PCKENR1.
    pub gates: u16,
}

/// Why the chip is reset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResetCause {
    WindowWatchdog,
    /// The firmware has set off the window watchdog on purpose.
    Software,
    IndependentWatchdog,
    IllegalOpcode,
}

impl ResetCause {
    /// Its flag in RST_SR.
    pub fn flag(self) -> u8 {
        match self {
            Self::WindowWatchdog | Self::Software => 0x01,
            Self::IndependentWatchdog => 0x02,
            Self::IllegalOpcode => 0x04,
        }
    }
}

/// What devices share with the rest of the chip.
#[derive(Clone)]
pub struct System {
    pub memory: &'static Memory,
    /// Whether the master clock is the crystal's until the firmware sets it.
    pub starts_on_crystal: bool,
    pub clocking: Clocking,
    /// The supply, which is also the ADC's reference.
    pub millivolts: u32,
    /// Whether the CPU waits for the flash.
    pub is_stalled: bool,
    /// A reset that is about to happen.
    pub reset: Option<ResetCause>,
    /// RST_SR, which only power-up clears.
    pub reset_flags: u8,
}

/// The chip, as a device sees it during one call.
pub struct Io<'a, 'b> {
    /// The present moment, by the device's clock.
    pub now: Clocks,
    /// The same by the CPU's. It may be earlier than `bus.now`.
    pub cpu_now: Clocks,
    pub bus: &'a mut Bus<'b>,
    pub system: &'a mut System,
    pub unit: &'static Unit,
    /// The pin of each signal.
    pub pins: &'a [Pin],
    /// The pins that read as high.
    pub levels: Pins,
    /// The pins that the chip drives or pulls high, and that nothing pulls low.
    pub raised: Pins,
}

impl Io<'_, '_> {
    #[inline]
    pub fn is_high(&self, signal: usize) -> bool {
        self.pins[signal].is_in(self.levels)
    }

    /// The voltage of a signal, as a fraction of the supply.
    pub fn analog(&self, signal: usize) -> f64 {
        let pin = self.pins[signal];
        match self.bus.wiring.circuit.volts(pin.port(), pin.bit()) {
            Some(volts) => volts * 1000.0 / f64::from(self.system.millivolts.max(1)),
            None => pin.is_in(self.raised).into(),
        }
    }

    pub fn option(&self, address: u32) -> u8 {
        self.bus.get(ROM, address)
    }

    pub fn emit(&mut self, output: Output) {
        self.bus.emit(self.cpu_now, output);
    }

    /// The firmware has switched on something that is not modelled, with a bit of this register.
    pub fn unmodelled(&mut self, what: &'static str, register: usize) {
        self.bus.switched_on(what, ROM, self.unit.registers[register].map_or(0, |placed| placed.address));
    }
}

/// What may yet happen to a device.
pub struct Future<'a> {
    pub bus: &'a Bus<'a>,
    pub unit: &'a Unit,
    pub writes: &'a Writes,
    /// The signals that may change with no help from outside.
    pub moving: Signals,
}

impl Future<'_> {
    /// Whether the firmware may write a register, if only with the value that it has.
    pub fn is_written(&self, register: usize) -> bool {
        self.unit.registers[register].is_some_and(|placed| self.writes.has(ROM, placed.address))
    }

    /// Whether it may write any of them.
    pub fn is_any_written(&self) -> bool {
        (0..self.unit.registers.len()).any(|register| self.is_written(register))
    }

    /// The bits of a register that it may change.
    pub fn changed(&self, register: usize) -> u8 {
        self.unit.registers[register].map_or(0, |placed| self.writes.changed(ROM, placed.address))
    }

    /// Whether any of these bits is set, or may be.
    pub fn may_have(&self, registers: &Registers, register: usize, bits: u8) -> bool {
        (registers[register] | self.changed(register)) & bits != 0
    }

    /// For something that only changes while the device is busy, or after the firmware has written to it.
    pub fn while_busy(&self, is_busy: bool, otherwise: &'static str) -> Outlook {
        if is_busy || self.is_any_written() { Outlook::Changes } else { Outlook::Never(otherwise) }
    }
}

/// The frequency of the low-speed oscillator.
pub const LSI_HERTZ: f64 = 128e3;

/// So many periods of that oscillator, in nanoseconds.
pub fn lsi_periods(count: u64) -> Clocks {
    Clocks((count as f64 * (1e9 / LSI_HERTZ)) as u64)
}

/// Puts a square wave on a signal of a device that counts nanoseconds.
pub fn square_wave(status: &mut Status, signal: usize, now: Clocks, hertz: f64) {
    let half = 0.5e9 / hertz;
    let halves = ((now.0 as f64 + 0.5) / half).floor();
    status.outputs.drive(signal, halves % 2.0 != 0.0);
    status.next_edge = Clocks(((halves + 1.0) * half).round() as u64).max(now + Clocks(1));
}
