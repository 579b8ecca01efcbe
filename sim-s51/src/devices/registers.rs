//! Reads and writes of the registers of the 8051's own devices.
//!
//! A write says whether the devices must be settled after it. Those that firmware makes all the time, to clear a flag,
//! reload a timer or mask interrupts, book the little that they change by themselves.

use blessim_core::{Bus, Clocks};

use super::Devices;
use super::interrupts::Cause;
use super::ports::set_port;
use super::timer2::{self, Mode, TF2};
use super::timers::{self, TF0, TR0, UNIT_0};
use super::uart::TI;
use crate::chip::places::{Owner, Place};
use crate::chip::sources::{SourceSet, TIMER_0, TIMER_1};
use crate::cpu::SFR;
use crate::sfr::{T2CON, TCON, TH0, TL0, TMOD};

impl Devices {
    /// A register at `now`, which is before `next`, and until when it stays so.
    #[inline]
    pub fn value(&mut self, bus: &mut Bus, now: Clocks, place: Place) -> (u8, Clocks) {
        if !place.has_units {
            return self.value_of_owner(bus, now, place.owner, place.index);
        }
        self.sync_units(bus, now, self.chip.units.watchers(place.index));
        let (value, until) = self.value_of_owner(bus, now, place.owner, place.index);
        let (value, until_for_units) = self.units.value(&self.sfr, place.index, value);
        (value, until.min(until_for_units))
    }

    /// The same, if it is one of the registers with the flags that firmware polls and clears.
    #[inline(always)]
    pub fn flags(&self, owner: Owner, address: u32) -> Option<(u8, Clocks)> {
        let until = match owner {
            Owner::Timers if address == TCON => self.timers.flag_at[0].min(self.timers.flag_at[1]),
            Owner::Timer2 if address == T2CON && timer2::mode(&self.sfr) != Mode::UpDown => self.timer2.flag_at,
            Owner::Uart(n)
                if let uart = self.uarts.get(usize::from(n))?
                    && address == uart.layout.scon =>
            {
                return Some((uart.control(&self.sfr), uart.steady_until));
            }
            _ => return None,
        };
        Some((self.sfr[address], until.min(self.ports.next)))
    }

    fn value_of_owner(&mut self, bus: &mut Bus, now: Clocks, owner: Owner, address: u32) -> (u8, Clocks) {
        if let Some(flags) = self.flags(owner, address) {
            return flags;
        }
        let sfr = &mut self.sfr;
        let until = match owner {
            Owner::Port(port) => return self.pins(bus, now, port.into()),
            Owner::Timers if address != TMOD => {
                self.timers.sync(sfr, now, self.timers.disturbed(sfr, address, 0));
                self.timers.steady_until(sfr, now, address)
            }
            Owner::Timer2 => {
                self.timer2.sync(sfr, now);
                self.timer2.steady_until(sfr, now, address).min(self.timer2.flag_at)
            }
            Owner::Uart(n) => return (sfr[address], self.uarts[usize::from(n)].steady_until),
            Owner::Mdu if let Some(mdu) = &mut self.mdu => return (mdu.value(sfr, now, address), mdu.done_at),
            _ => Clocks::NEVER,
        };
        (sfr[address], until.min(self.ports.next))
    }

    /// Firmware or a script writes a register, now. Says whether the devices must then be settled.
    pub fn write(&mut self, bus: &mut Bus, owner: Owner, address: u32, value: u8) -> bool {
        match owner {
            Owner::Port(port) => {
                set_port(&mut self.ports.latches, port.into(), value);
                bus.set_register(SFR, address, value);
                return self.drive(bus);
            }
            Owner::Power => return self.write_power(bus, value),
            Owner::Interrupts => return self.write_interrupts(address, value),
            Owner::Timers => return self.write_timers(bus, address, value),
            Owner::Timer2 => return self.write_timer2(bus, address, value),
            Owner::Uart(n) => return self.write_uart(bus, n.into(), address, value),
            Owner::Mdu if let Some(mdu) = &mut self.mdu => mdu.write(&mut self.sfr, bus.now, address, value),
            _ => self.sfr[address] = value,
        }
        true
    }

    /// Writes enable or priority bits, which changes no flag.
    #[inline(always)]
    pub fn write_interrupts(&mut self, address: u32, value: u8) -> bool {
        let (changed, ea) = (std::mem::replace(&mut self.sfr[address], value) ^ value, self.chip.sources.ea);
        if address == ea.index && changed & !ea.mask == 0 {
            self.interrupts.follow_ea(self.chip, &self.sfr);
        } else {
            self.configure_interrupts();
        }
        self.book_interrupts();
        self.ports.next != Clocks::NEVER
    }

    #[inline(always)]
    pub fn write_timers(&mut self, bus: &mut Bus, address: u32, value: u8) -> bool {
        let (now, changed) = (bus.now, self.sfr[address] ^ value);
        let is_timer_0 = address == TL0 || address == TH0 || address == TCON && changed & !(5 * TF0 | TR0) == 0;
        if !is_timer_0 || self.timers.is_split(&self.sfr) || self.ports.next != Clocks::NEVER {
            self.write_any_timer(bus, address, value);
            return true;
        }
        if address == TCON && changed & TR0 == 0 {
            self.sfr[TCON] = value;
            self.timers.book(&self.sfr, now);
        } else {
            self.change_timers(bus, now, UNIT_0, |timers, sfr| timers.write(sfr, address, value));
            if self.units.sum.follows.is_some() {
                return true;
            }
        }
        // TF0 and TF1 are each four bits above their sources'.
        let requests = SourceSet::from(self.sfr[TCON] >> 4);
        self.interrupts.note_some(self.chip, now, TIMER_0 | TIMER_1, requests, Cause::Software);
        self.book_interrupts();
        false
    }

    #[inline(never)]
    fn write_any_timer(&mut self, bus: &mut Bus, address: u32, value: u8) {
        if address == TMOD {
            self.heed(bus, 0, self.ports.pins_of(timers::counted_with(value)));
        }
        let units = self.timers.disturbed(&self.sfr, address, value);
        self.change_timers(bus, bus.now, units, |timers, sfr| timers.write(sfr, address, value));
        if address == TCON {
            self.follow_levels(bus.now);
        }
    }

    #[inline(always)]
    pub fn write_timer2(&mut self, bus: &mut Bus, address: u32, value: u8) -> bool {
        let clears_flag = address == T2CON && value == self.sfr[T2CON] & !TF2;
        if clears_flag && self.timer2.clear_flag(&mut self.sfr, bus.now) {
            return self.follow_flags(bus.now);
        }
        self.change_timer2(bus, bus.now, |sfr| sfr[address] = value);
        true
    }

    #[inline(always)]
    pub fn write_uart(&mut self, bus: &mut Bus, n: usize, address: u32, value: u8) -> bool {
        self.wire_uart(bus, n);
        let layout = self.uarts[n].layout;
        if address == layout.scon && self.sfr[address] ^ value == TI && !layout.shows_framing_error.is_set(&self.sfr) {
            self.sfr[address] = value;
            return self.follow_flags(bus.now);
        }
        self.change_uart(bus, n, |uart, sfr, bus| uart.write(sfr, bus, address, value));
        if address == layout.sbuf {
            self.book();
        }
        address != layout.sbuf
    }

    /// Follows a write that has changed nothing but flags. Says whether the devices must be settled all the same.
    #[inline(always)]
    fn follow_flags(&mut self, now: Clocks) -> bool {
        self.interrupts.note(self.chip, now, self.requests(), Cause::Software);
        self.book_interrupts();
        self.ports.next != Clocks::NEVER
    }
}
