//! The independent watchdog. It runs on half of the low-speed oscillator, also in HALT, and cannot be stopped.

use blessim_core::units::Countdown;
use blessim_core::{Clocks, Reading};

use crate::device::{Clock, Device, Io, Kind, Registers, ResetCause, Status, lsi_periods};
use crate::memory::{IWDG_HW, WATCHDOG_OPTION};

const KR: usize = 0;
const PR: usize = 1;
const RLR: usize = 2;

const KEY_ENABLE: u8 = 0xcc;
const KEY_REFRESH: u8 = 0xaa;
const KEY_ACCESS: u8 = 0x55;

pub static KIND: Kind = Kind {
    name: "independent_watchdog",
    registers: &["KR", "PR", "RLR"],
    outputs: &[],
    signals: &[],
    clock: Clock::Nanoseconds,
    build: |registers, io| {
        let mut watchdog = Watchdog { registers, is_open: false, countdown: Countdown::STOPPED, now: io.now };
        if io.option(WATCHDOG_OPTION) & IWDG_HW != 0 {
            watchdog.count_from(0xff);
        }
        Box::new(watchdog)
    },
};

#[derive(Clone)]
struct Watchdog {
    registers: Registers,
    /// Whether PR and RLR can be written.
    is_open: bool,
    countdown: Countdown,
    now: Clocks,
}

impl Watchdog {
    /// The periods of the oscillator in one step of the count.
    fn step(&self) -> u64 {
        8 << self.registers[PR].min(6)
    }

    fn count_from(&mut self, count: u8) {
        self.countdown.start(self.now, lsi_periods((u64::from(count) + 1) * self.step()));
    }
}

impl Device for Watchdog {
    fn advance(&mut self, io: &mut Io) {
        self.now = io.now;
        if self.countdown.at() <= io.now {
            self.countdown = Countdown::STOPPED;
            io.system.reset = Some(ResetCause::IndependentWatchdog);
        }
    }

    fn peek(&self, register: usize) -> Reading {
        Reading::steady(self.registers[register])
    }

    fn forgets(&self, register: usize) -> bool {
        register == KR
    }

    fn write(&mut self, io: &mut Io, register: usize, value: u8) {
        let is_started = self.countdown.is_started();
        if register == KR {
            self.is_open = value == KEY_ACCESS;
            match value {
                KEY_ENABLE if !is_started => self.count_from(0xff),
                KEY_REFRESH if is_started => self.count_from(self.registers[RLR]),
                _ => {}
            }
        } else if self.is_open {
            let before = self.step();
            self.registers[register] = value;
            self.countdown.rescale(io.now, self.step() as f64 / before as f64);
        }
    }

    fn status(&self) -> Status {
        Status { due: self.countdown.at(), ..Status::IDLE }
    }

    fn summary(&self) -> String {
        match self.countdown.at() {
            Clocks::NEVER => "off".into(),
            moment => format!("resets in {} us", (moment - self.now).0 / 1000),
        }
    }
}
