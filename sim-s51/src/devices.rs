//! The devices of a chip, and the wires between them.
//!
//! Each device names the next moment at which it does more than count. Those moments are worked
//! through, in order, only when somebody looks or one of them may interrupt the CPU. Within a machine
//! cycle, counters step first, then the pins are sampled, and last an instruction makes its accesses.

pub mod clock;
pub mod interrupts;
pub mod mdu;
mod pins;
pub mod ports;
mod registers;
pub mod timer2;
pub mod timers;
pub mod uart;
mod units;

use blessim_core::chip::{Field, Formula};
use blessim_core::{Bus, Clocks};

use self::clock::Train;
use self::interrupts::{Cause, Interrupts};
use self::mdu::Mdu;
use self::ports::{Ports, T2, T2EX, set_port};
use self::timer2::{RCLK, TCLK, TF2, Timer2};
use self::timers::{Timers, UNIT_1, Units};
use self::uart::Uart;
use crate::chip::Chip;
use crate::chip::serial::BaudSource;
use crate::chip::sources::{Source, SourceSet, TIMER_0, TIMER_1, TIMER_2};
use crate::cpu::SFR;
use crate::sfr::{IDL, PCON, PD, Sfrs, T2CON, TCON};
use crate::units::pin::MOST_UARTS;

/// The devices that a script has taken the clock from.
#[derive(Clone, Copy, Default)]
pub struct Unclocked {
    pub timers: [bool; 3],
    pub uarts: [bool; MOST_UARTS],
}

#[derive(Clone)]
pub struct Devices {
    pub chip: &'static Chip,
    pub sfr: Sfrs,
    pub interrupts: Interrupts,
    pub ports: Ports,
    pub timers: Timers,
    pub timer2: Timer2,
    pub uarts: Vec<Uart>,
    pub units: crate::units::Units,
    pub mdu: Option<Mdu>,
    pub unclocked: Unclocked,
    /// When `happen` is to be called.
    pub next: Clocks,
    /// When the CPU may be interrupted or reset, or a byte goes out or comes in.
    pub due: Clocks,
    /// What `next` and `due` would be with no timers and no interrupts.
    others_next: Clocks,
    others_due: Clocks,
}

impl Devices {
    pub fn new(chip: &'static Chip) -> Self {
        Self {
            chip,
            sfr: Sfrs::CLEAR,
            interrupts: Interrupts::RESET,
            ports: Ports::default(),
            timers: Timers::new(&chip.timers),
            timer2: Timer2::RESET,
            uarts: chip.uarts.iter().map(|layout| Uart::new(chip, layout)).collect(),
            units: crate::units::Units::new(&chip.units),
            mdu: chip.mdu.map(Mdu::new),
            unclocked: Unclocked::default(),
            next: Clocks::NEVER,
            due: Clocks::NEVER,
            others_next: Clocks::NEVER,
            others_due: Clocks::NEVER,
        }
    }

    pub fn reset(&mut self, bus: &mut Bus, is_power_up: bool) {
        self.uarts.iter_mut().for_each(|uart| uart.reset(bus));
        let uarts = std::mem::take(&mut self.uarts);
        let mut sfr = self.sfr.clone();
        self.chip.registers.reset(&mut sfr, is_power_up);
        let shared = std::mem::take(&mut self.units.shared);
        shared.restart.inspect(|restart| restart.record.0.set(&mut sfr, restart.record.1));
        *self = Self { sfr, uarts, ports: self.ports.reset(), unclocked: self.unclocked, ..Self::new(self.chip) };
        self.units.shared.voltages = shared.voltages;
        for port in self.chip.ports {
            bus.set(SFR, port.latch.index, port.latch.get(&self.sfr));
            set_port(&mut self.ports.latches, port.number, port.latch.get(&self.sfr));
        }
        self.update_units(bus, bus.now, self.chip.units.all());
        self.reclock(bus, |_| {});
        self.follow_levels(bus.now);
        self.settle(bus.now, Cause::Software);
    }

    /// The sources whose flags are set.
    #[inline]
    pub fn requests(&self) -> SourceSet {
        let requests = self.chip.sources.requests(&self.sfr);
        let is_void = requests & TIMER_2 != 0 && self.chip.timer2.is_some() && timer2::has_only_a_17th_bit(&self.sfr);
        if is_void { requests & !TIMER_2 } else { requests }
    }

    /// Follows any change: shows the controller the flags, and books what comes next.
    #[inline(never)]
    pub fn settle(&mut self, now: Clocks, cause: Cause) {
        self.interrupts.note(self.chip, now, self.requests(), cause);
        self.book();
    }

    #[inline]
    pub fn book(&mut self) {
        let units = &self.units.sum;
        let mut next = units.next.min(self.ports.next);
        let mut due = if self.units.shared.restart.is_some() { Clocks::ZERO } else { units.due };
        if self.ports.next < due && self.is_sample_urgent() {
            due = self.ports.next;
        }
        for uart in &self.uarts {
            (next, due) = (next.min(uart.next), due.min(uart.steady_until + self.cycle()));
        }
        (self.others_next, self.others_due) = (next, due);
        self.book_interrupts();
    }

    /// The same, if only the timers and the interrupt controller have changed.
    #[inline(always)]
    pub fn book_interrupts(&mut self) {
        let open = |source, at| if self.interrupts.open & source != 0 { at } else { Clocks::NEVER };
        let ([tf0, tf1], tf2) = (self.timers.flag_at, self.timer2.flag_at);
        self.next = self.others_next.min(tf0).min(tf1).min(tf2);
        self.due = self.others_due;
        if self.interrupts.open != 0 {
            // A poll sees these flags one cycle after they are set.
            let flag = open(TIMER_0, tf0).min(open(TIMER_1, tf1)).min(self.units.sum.flags_at);
            let polled = self.interrupts.due(self.chip).min(open(TIMER_2, tf2));
            self.due = self.due.min(polled).min(flag + self.cycle());
        }
    }

    #[inline]
    fn cycle(&self) -> Clocks {
        Clocks(self.chip.cycle.into())
    }

    /// Does what was booked for `now`, which is `next`.
    #[inline(always)]
    pub fn happen(&mut self, bus: &mut Bus, now: Clocks) {
        let has_flagged = self.timers.happen(&mut self.sfr, now);
        if self.timer2.flag_at <= now {
            self.flag_timer2(now);
        }
        if self.others_next <= now {
            return self.happen_to_others(bus, now);
        }
        if has_flagged {
            // Each of TF0 and TF1 is four bits above its source's.
            let requests = SourceSet::from(self.sfr[TCON] >> 4);
            self.interrupts.set(self.chip, now, requests & (TIMER_0 | TIMER_1), requests, Cause::Hardware);
        }
        self.book_interrupts();
    }

    #[inline(never)]
    fn happen_to_others(&mut self, bus: &mut Bus, now: Clocks) {
        for uart in self.uarts.iter_mut().filter(|uart| uart.next <= now) {
            uart.happen(&mut self.sfr, bus, now);
        }
        if self.units.sum.next <= now {
            self.update_units(bus, now, self.units.those(|plan| plan.next <= now));
        }
        if self.ports.next <= now {
            self.sample(bus, now);
        }
        self.settle(now, Cause::Hardware);
    }

    #[inline]
    fn flag_timer2(&mut self, now: Clocks) {
        self.sfr[T2CON] |= TF2;
        self.timer2.flag_at = Clocks::NEVER;
        self.interrupts.set(self.chip, now, TIMER_2, TIMER_2, Cause::Timer2);
    }

    /// Changes what some of the counters of timers 0 and 1 depend on.
    #[inline(always)]
    fn change_timers(&mut self, bus: &mut Bus, now: Clocks, units: Units, change: impl FnOnce(&mut Timers, &mut Sfrs)) {
        self.timers.sync(&mut self.sfr, now, units);
        change(&mut self.timers, &mut self.sfr);
        self.timers.restart(&self.sfr, now, units, self.ports.sampled);
        if units & UNIT_1 != 0 {
            self.retime_uarts(bus, now, [false; 2]);
        }
        if self.chip.units.counts_timers {
            self.retime_units(bus, now);
        }
    }

    fn change_timer2<T>(&mut self, bus: &mut Bus, now: Clocks, change: impl FnOnce(&mut Sfrs) -> T) {
        let clocked_uart = self.sfr.has(T2CON, RCLK | TCLK);
        self.timer2.sync(&mut self.sfr, now);
        change(&mut self.sfr);
        if timer2::uses_pins(&self.sfr) {
            self.listen(bus, T2 | T2EX);
        }
        self.timer2.restart(&self.sfr, now, self.ports.sampled);
        if clocked_uart || self.sfr.has(T2CON, RCLK | TCLK) {
            self.retime_uarts(bus, now, [false; 2]);
        }
    }

    /// Gives the serial ports their clocks. `counted` says whether an edge on a pin has just made
    /// timer 1 or timer 2 overflow.
    fn retime_uarts(&mut self, bus: &mut Bus, now: Clocks, counted: [bool; 2]) {
        let timer1 = if counted[0] { Train::once(now) } else { self.timers.overflows(1, now) };
        for n in 0..self.uarts.len() {
            let is_clocked = !self.unclocked.uarts[n] && !self.sfr.has(PCON, PD);
            let sources = self.uarts[n].rates.map(|(source, _)| match source {
                _ if !is_clocked => Train::NONE,
                BaudSource::Clock => Train::oscillator(now, 1),
                BaudSource::Timer1 => timer1,
                BaudSource::Timer2 if counted[1] => Train::once(now),
                BaudSource::Timer2 => self.timer2.overflows(now),
                BaudSource::Unit(name) => self.units.overflows(name, now),
            });
            let uart = &mut self.uarts[n];
            uart.sync(&mut self.sfr, bus, now);
            uart.retime(now, timer1, sources);
            uart.plan(&self.sfr, bus, now);
        }
    }

    /// Changes a serial port now.
    #[inline]
    pub fn change_uart<T>(
        &mut self,
        bus: &mut Bus,
        n: usize,
        change: impl FnOnce(&mut Uart, &mut Sfrs, &mut Bus) -> T,
    ) -> T {
        let (uart, now) = (&mut self.uarts[n], bus.now);
        uart.sync(&mut self.sfr, bus, now);
        let result = change(uart, &mut self.sfr, bus);
        uart.plan(&self.sfr, bus, now);
        result
    }

    /// Makes a change that may start, stop or retime any device.
    pub fn reclock(&mut self, bus: &mut Bus, change: impl FnOnce(&mut Self)) {
        let now = bus.now;
        change(self);
        let running = !self.sfr.has(PCON, PD);
        let (chip, sfr, unclocked) = (self.chip, &self.sfr, self.unclocked);
        let tick = |timer: usize, divider: Option<&Formula>| match divider {
            Some(divider) if running && !unclocked.timers[timer] => divider.value(sfr).try_into().unwrap_or(0),
            _ => 0,
        };
        self.timers.ticks = [0, 1].map(|timer| tick(timer, chip.timers.dividers.get(timer)));
        self.uarts.iter_mut().for_each(|uart| uart.rates = uart.layout.rates(sfr));
        if let Some(options) = &chip.timer2 {
            self.timer2.tick = tick(2, Some(&options.divider));
            self.timer2.generator_tick = tick(2, Some(&options.generator_divider));
            self.change_timer2(bus, now, |_| {});
        }
        self.change_timers(bus, now, timers::ALL, |_, _| {});
        self.configure_interrupts();
    }

    fn configure_interrupts(&mut self) {
        let sfr = &self.sfr;
        let awake = if sfr.has(PCON, PD) { self.chip.sources.select(|source| source.wakes.holds(sfr)) } else { !0 };
        self.interrupts.configure(self.chip, &self.sfr, awake);
    }

    #[inline(never)]
    fn set_power(&mut self, bus: &mut Bus, pcon: u8) {
        let changed = self.sfr[PCON] ^ pcon;
        if changed & !IDL != 0 {
            self.reclock(bus, |devices| devices.sfr[PCON] = pcon);
        }
        self.sfr[PCON] = pcon;
        bus.set_register(SFR, PCON, pcon);
        let units = &self.chip.units;
        self.update_units(bus, bus.now, if changed & PD != 0 { units.all() } else { units.watchers(PCON) });
    }

    /// Writes PCON, and says whether the devices must then be settled.
    #[inline(always)]
    pub fn write_power(&mut self, bus: &mut Bus, pcon: u8) -> bool {
        // Going into idle mode and out of it is common, and only the units that name its bit care.
        let concerns_devices = (self.sfr[PCON] ^ pcon) & !IDL != 0 || self.chip.units.watchers(PCON) != 0;
        if concerns_devices {
            self.set_power(bus, pcon);
        } else {
            self.sfr[PCON] = pcon;
            bus.set_register(SFR, PCON, pcon);
        }
        concerns_devices
    }

    /// Polls at the end of an instruction, and gives the source of the interrupt that is taken.
    #[inline(always)]
    pub fn take_interrupt(&mut self, bus: &mut Bus) -> Option<&'static Source> {
        let was_wanted = self.interrupts.is_wanted();
        let Some(bit) = self.interrupts.take(self.chip, bus.now, bus.pc) else {
            if was_wanted {
                self.book_interrupts();
            }
            return None;
        };
        let source = self.chip.sources.get(bit);
        self.acknowledge(bus, source);
        Some(source)
    }

    /// A handler begins. The hardware clears some flags, and wakes the CPU.
    #[inline(always)]
    pub fn acknowledge(&mut self, bus: &mut Bus, source: &Source) {
        let now = bus.now;
        let cleared = if source.clears_if.holds(&self.sfr) { &source.clears[..] } else { &[] };
        match *cleared {
            [] => {}
            // This is common, and then the source has no other flag.
            [flag] if flag.index == TCON => {
                flag.put(&mut self.sfr, false);
                self.timers.book(&self.sfr, now);
                self.interrupts.set(self.chip, now, source.bit, 0, Cause::Hardware);
            }
            _ => self.clear_flags(bus, cleared),
        }
        if self.sfr.has(PCON, IDL | PD) && self.write_power(bus, self.sfr[PCON] & !(IDL | PD)) {
            self.settle(now, Cause::Hardware);
        } else {
            self.book_interrupts();
        }
    }

    #[inline(never)]
    fn clear_flags(&mut self, bus: &mut Bus, flags: &[Field]) {
        let watchers = flags.iter().fold(0, |set, flag| set | self.chip.units.watchers(flag.index));
        self.sync_units(bus, bus.now, watchers);
        flags.iter().for_each(|flag| flag.put(&mut self.sfr, false));
        self.update_units(bus, bus.now, watchers);
        self.settle(bus.now, Cause::Hardware);
    }
}
