//! Reads and writes of registers. Most of the firmware's concern one device alone, and take a short way to it.

use blessim_core::chip::Field;
use blessim_core::{Access, Bus, Clocks, Reading, Space};

use super::{Board51, absent};
use crate::chip::places::{FIRST_WITHOUT_CELL, Owner, Place};
use crate::cpu::{SFR, XRAM};
use crate::devices::Devices;
use crate::devices::interrupts::Cause;
use crate::devices::uart::RI;
use crate::sfr::{IDL, PD};
use crate::units::Write;

impl Board51 {
    /// The register at an address, as a debugger finds it.
    #[inline]
    pub(super) fn place(&self, space: Space, address: u32) -> Place {
        match space {
            SFR if address >= 0x80 => self.banks.page[address as usize & 0x7f],
            XRAM => self.devices.chip.places.in_xdata(address),
            _ => Place::MEMORY,
        }
    }

    /// The same for the CPU, which may have to switch the registers in xdata on.
    #[inline(always)]
    pub(super) fn place_for_cpu(&self, space: Space, address: u32) -> Place {
        if space == SFR && address >= 0x80 {
            self.banks.page[address as usize & 0x7f]
        } else {
            self.place_in_memory(space, address)
        }
    }

    #[inline(never)]
    fn place_in_memory(&self, space: Space, address: u32) -> Place {
        match &self.devices.chip.memory.xdata_registers {
            Some((_, shown)) if !shown.holds(&self.devices.sfr) => Place::MEMORY,
            _ => self.place(space, address),
        }
    }

    /// The SFR at an address, if nothing has happened that an access would have to wait for.
    #[inline(always)]
    fn ready_place(&self, bus: &Bus, space: Space, address: u32) -> Option<&'static Place> {
        (space.index() == SFR.index() && self.next() > bus.now).then(|| &self.banks.page[address as usize & 0x7f])
    }

    /// Firmware reads a marked cell.
    #[inline(always)]
    pub(super) fn read_for_cpu(&mut self, bus: &mut Bus, space: Space, address: u32, access: Access) -> Reading {
        if let Some(place) = self.ready_place(bus, space, address).filter(|place| !place.has_units) {
            if let Some((value, steady_until)) = self.devices.flags(place.owner, place.index) {
                return Reading { value, steady_until };
            } else if let (Owner::Port(port), Access::Data) = (place.owner, access) {
                return self.read_pins(bus, port.into());
            }
        }
        self.read_any(bus, space, address, access)
    }

    #[inline(never)]
    fn read_pins(&mut self, bus: &mut Bus, port: usize) -> Reading {
        let (value, steady_until) = self.devices.pins(bus, bus.now, port);
        Reading { value, steady_until }
    }

    #[inline(never)]
    fn read_any(&mut self, bus: &mut Bus, space: Space, address: u32, access: Access) -> Reading {
        let place = self.place_for_cpu(space, address);
        match place.owner {
            Owner::Cpu if place.exists => Reading::steady(bus.get(space, address)),
            Owner::Cpu => absent::read(self.devices.chip, &self.devices.sfr, bus, space, address),
            Owner::Port(_) if access == Access::Latch => Reading::steady(bus.get(SFR, address)),
            _ => self.read_register(bus, place),
        }
    }

    #[inline]
    fn read_register(&mut self, bus: &mut Bus, place: Place) -> Reading {
        self.catch_up(bus);
        let (devices, owner, address) = (&mut self.devices, place.owner, place.index);
        let (value, steady_until) = devices.value(bus, bus.now, place);
        if owner == Owner::Mdu && devices.mdu.as_mut().is_some_and(|mdu| mdu.was_read(&mut devices.sfr, address))
            || place.has_units && devices.read_from_units(bus, address)
        {
            self.observe(bus, bus.now);
            return Reading::passing(value);
        }
        if let Owner::Uart(n) = owner
            && let layout = devices.uarts[usize::from(n)].layout
            && (layout.read_clears_ri && address == layout.sbuf && devices.sfr.has(layout.scon, RI))
        {
            devices.change_uart(bus, n.into(), |_, sfr, _| sfr.put(layout.scon, RI, false));
            devices.settle(bus.now, Cause::Software);
            self.observe(bus, bus.now);
            return Reading::passing(value);
        }
        Reading { value, steady_until }
    }

    /// Firmware writes a marked cell.
    #[inline(always)]
    pub(super) fn write_for_cpu(&mut self, bus: &mut Bus, space: Space, address: u32, value: u8) {
        let is_simple = |place: &&Place| {
            let special = (self.devices.sfr[address] ^ value) & !place.simple_bits;
            place.simple_bits != 0 && special == 0 && self.observed.is_empty()
        };
        match self.ready_place(bus, space, address).filter(is_simple).map_or(Owner::Cpu, |place| place.owner) {
            Owner::Port(port) => self.write_port(bus, address, value, port.into()),
            Owner::Interrupts => self.write_simply(bus, address, value, |devices, bus, address, value| {
                devices.interrupts.block(bus.now);
                devices.write_interrupts(address, value)
            }),
            Owner::Timers => self.write_simply(bus, address, value, Devices::write_timers),
            Owner::Timer2 => self.write_simply(bus, address, value, Devices::write_timer2),
            Owner::Uart(n) => self.write_uart(bus, address, value, n.into()),
            Owner::Power if !self.devices.chip.sleeps_in_two_steps => self.write_power(bus, value),
            _ => self.write_any(bus, space, address, value),
        }
    }

    /// Has one device take a write. It says whether the devices must be settled, and else no pin has moved.
    #[inline(never)]
    fn write_simply(
        &mut self,
        bus: &mut Bus,
        address: u32,
        value: u8,
        write: impl FnOnce(&mut Devices, &mut Bus, u32, u8) -> bool,
    ) {
        bus.set_register(SFR, address, value);
        if write(&mut self.devices, bus, address, value) {
            self.settle(bus);
        }
    }

    #[inline(never)]
    fn write_port(&mut self, bus: &mut Bus, address: u32, value: u8, port: usize) {
        // Firmware that talks to parts toggles pins all the time, and mostly those that no device cares about.
        let Some(changed) = self.devices.write_plain_pins(port, value) else {
            return self.write_any(bus, SFR, address, value);
        };
        bus.set_register(SFR, address, value);
        self.parts.follow_latches(&mut self.devices, bus, port, changed);
    }

    #[inline(never)]
    fn write_uart(&mut self, bus: &mut Bus, address: u32, value: u8, n: usize) {
        bus.set_register(SFR, address, value);
        if self.devices.write_uart(bus, n, address, value) {
            self.settle(bus);
        } else if self.parts.has_any(self.devices.ports.of_devices) {
            self.observe(bus, bus.now);
        }
    }

    #[inline(never)]
    fn write_power(&mut self, bus: &mut Bus, value: u8) {
        let is_unsettled = self.devices.write_power(bus, value);
        self.stop_cpu_if_told(bus.now);
        if is_unsettled {
            self.settle(bus);
        }
    }

    #[inline(never)]
    fn settle(&mut self, bus: &mut Bus) {
        self.devices.settle(bus.now, Cause::Software);
        self.stop_cpu_if_told(bus.now);
        self.observe(bus, bus.now);
    }

    #[inline(never)]
    fn write_any(&mut self, bus: &mut Bus, space: Space, address: u32, value: u8) {
        let place = self.place_for_cpu(space, address);
        if (self.devices.sfr[place.index] ^ value) & place.switch_bits != 0 {
            absent::check_switches(self.devices.chip, &self.devices.sfr, bus, (space, address), place.index, value);
        }
        match place.owner {
            Owner::Cpu if space == XRAM && self.devices.units.sum.takes_movx => {
                self.catch_up(bus);
                self.devices.movx_to_units(bus, address, value);
                self.stop_cpu_if_told(bus.now);
            }
            Owner::Cpu if place.exists => bus.set(space, address, value),
            Owner::Cpu => absent::write(self.devices.chip, &self.devices.sfr, bus, (space, address), value),
            Owner::Setting if place.read_only == 0xff && self.devices.units.ignore(place.index, value) => {}
            Owner::Power if self.devices.chip.sleeps_in_two_steps => {
                let value = self.sleep_in_two_steps(bus.now, value);
                self.write_register(bus, place, value);
            }
            owner => {
                if owner == Owner::Interrupts {
                    self.devices.interrupts.block(bus.now);
                }
                let refused = if place.has_units { self.devices.units.guard(bus.now, place.index) } else { 0 };
                self.write_unless_refused(bus, place, value, refused);
            }
        }
    }

    /// Firmware or a script writes a device's register.
    #[inline]
    pub(super) fn write_register(&mut self, bus: &mut Bus, place: Place, value: u8) {
        self.write_unless_refused(bus, place, value, 0);
    }

    /// The same, but for the bits that a lock has refused.
    #[inline(never)]
    fn write_unless_refused(&mut self, bus: &mut Bus, place: Place, written: u8, refused: u8) {
        self.catch_up(bus);
        if place.has_units {
            self.devices.sync_units(bus, bus.now, self.devices.chip.units.watchers(place.index));
        }
        let (old, kept) = (self.devices.sfr[place.index], place.read_only | refused);
        let value = old & kept | written & !kept;
        let is_unsettled = self.devices.write(bus, place.owner, place.index, value);
        if place.index < FIRST_WITHOUT_CELL {
            bus.set_register(SFR, place.index, value);
        }
        if place.has_units {
            self.devices.written_to_units(bus, Write { index: place.index, old, value: written, refused });
        } else if is_unsettled {
            self.devices.settle(bus.now, Cause::Software);
        }
        if (old ^ value) & (place.clock_bits | place.mode_bits) != 0 {
            self.follow_settings(bus, place, old ^ value);
        }
        self.stop_cpu_if_told(bus.now);
        self.observe(bus, bus.now);
    }

    /// Asks to be attended to, if the CPU is to sleep or to wait for the flash.
    #[inline]
    fn stop_cpu_if_told(&mut self, now: Clocks) {
        if self.is_asleep() || self.devices.units.shared.stalled_until > now {
            self.held_until = Some(Clocks::ZERO);
        }
    }

    /// Follows a change of some bits that other parts of the chip depend on.
    #[inline(never)]
    fn follow_settings(&mut self, bus: &mut Bus, place: Place, changed: u8) {
        if changed & place.clock_bits != 0 {
            self.devices.reclock(bus, |_| {});
            self.devices.settle(bus.now, Cause::Software);
        }
        if changed & place.mode_bits != 0 {
            self.banks.follow(bus, &self.devices.sfr);
        }
    }

    /// The hardware itself changes a field.
    pub(super) fn set_field(&mut self, bus: &mut Bus, field: Field, value: u8) {
        let others = self.devices.sfr[field.index] & !field.mask;
        let byte = others | value.wrapping_shl(field.mask.trailing_zeros()) & field.mask;
        self.write_register(bus, self.devices.chip.places.at(field.index), byte);
    }

    /// What a write of the 80C517's PCON comes to. One instruction chooses idle or power-down with
    /// IDLE or PDE, and the next starts it with IDLS or PDS, which are five bits higher.
    fn sleep_in_two_steps(&mut self, now: Clocks, value: u8) -> u8 {
        let (chosen, started) = (value & (IDL | PD), value >> 5 & (IDL | PD));
        let (armed, since) = std::mem::replace(&mut self.armed, (chosen & !started, now));
        let follows = now - since <= Clocks(2 * u64::from(self.devices.chip.cycle));
        value & !(IDL | PD) | if follows { armed & started & !chosen } else { 0 }
    }
}
