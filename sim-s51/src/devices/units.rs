//! How the units are joined to the other devices, the pins and the CPU.

use blessim_core::{Bus, Clocks};

use super::Devices;
use super::interrupts::Cause;
use super::ports::{INT0, T0, T2, T2EX};
use super::timers::counted_pins;
use crate::sfr::{PCON, PD};
use crate::units::pin::Pins;
use crate::units::{Context, Io, Unit, UnitSet, Write};

impl Devices {
    /// Brings some units up to `now`.
    #[inline]
    pub fn sync_units(&mut self, bus: &mut Bus, now: Clocks, set: UnitSet) {
        let context = &mut Context { now, values: &mut self.sfr, bus, levels: self.ports.levels };
        self.units.each(context, set, |unit, io| unit.sync(io));
    }

    /// Brings some units up to `now`, and has them look at their registers again.
    pub fn update_units(&mut self, bus: &mut Bus, now: Clocks, set: UnitSet) {
        if set != 0 {
            self.change_units(bus, now, set, |unit, io| unit.sync(io));
        }
    }

    /// The same, with something to tell each of them in between.
    pub(super) fn tell_units(
        &mut self,
        bus: &mut Bus,
        now: Clocks,
        set: UnitSet,
        tell: impl Fn(&mut dyn Unit, &mut Io),
    ) {
        if set != 0 {
            self.sync_units(bus, now, set);
            self.change_units(bus, now, set, tell);
        }
    }

    fn change_units(&mut self, bus: &mut Bus, now: Clocks, set: UnitSet, change: impl FnMut(&mut dyn Unit, &mut Io)) {
        let (present, took_movx) = (std::mem::replace(&mut bus.now, now), self.units.sum.takes_movx);
        // A unit may look at a pin as it starts to use it.
        if set & self.chip.units.pin_readers != 0 {
            self.read_latches(bus, !0);
        }
        let context = &mut Context { now, values: &mut self.sfr, bus, levels: self.ports.levels };
        self.units.each(context, set, change);
        if self.units.plan(context, set) {
            self.retime_uarts(bus, now, [false; 2]);
        }
        if self.units.sum.takes_movx != took_movx {
            bus.reclaim();
        }
        self.connect_units(bus);
        if std::mem::take(&mut self.units.shared.has_woken) && self.sfr.has(PCON, PD) {
            self.set_power(bus, self.sfr[PCON] & !PD);
        }
        bus.now = present;
    }

    /// Gives the pins what the units now make of them.
    fn connect_units(&mut self, bus: &mut Bus) {
        let (sum, routes) = (&self.units.sum, &self.units.shared.routes);
        (self.ports.taken_by_units, self.ports.low_by_units) = (sum.takes, sum.low);
        let listens = sum.listens | sum.counts[0] | sum.counts[1];
        let needed = sum.drives | sum.reads | listens;
        if self.ports.routes != *routes || needed & !self.ports.wired != 0 || listens != self.ports.listened_by_units {
            self.ports.routes = *routes;
            let has_modes = routes.inputs | routes.analog | routes.taken;
            self.claim_ports(bus, needed | has_modes | self.ports.pins_of(self.ports.listened | 3 * INT0 | 3 * T0));
            self.heed_routes(bus, has_modes);
            self.ports.work_out_levels();
            self.ports.listen(3 * INT0 | 3 * T0, listens);
            self.follow_pins(bus);
        }
        self.wire(bus, needed);
        self.drive(bus);
    }

    /// Heeds the pins that the 8051's own devices now have, and those that read otherwise than their latches.
    fn heed_routes(&mut self, bus: &mut Bus, has_modes: Pins) {
        let ports = &self.ports;
        // A UART with no mode 0 samples its pin before firmware has touched it.
        let uarts = self.uarts.iter().zip(ports.are_uarts_used).zip(ports.routes.uarts);
        let in_use = uarts.filter(|((uart, is_used), _)| *is_used || uart.layout.no_modes);
        let driven = in_use.fold(ports.pins_of(ports.listened & T2), |all, (_, [rxd, txd])| all | rxd | txd);
        let sampled = ports.pins_of(ports.listened & T2EX | 3 * INT0 | counted_pins(&self.sfr));
        self.heed(bus, driven | has_modes, driven | sampled);
    }

    /// Tells the units that count the overflows of timer 0 or 1 when those now come.
    pub(super) fn retime_units(&mut self, bus: &mut Bus, now: Clocks) {
        for (timer, name) in TIMERS.into_iter().enumerate() {
            if let Some(followers) = self.units.set_overflows(name, now, self.timers.overflows(timer, now)) {
                self.update_units(bus, now, followers);
            }
        }
    }

    /// A register that units watch has been written. They were in sync before that.
    pub fn written_to_units(&mut self, bus: &mut Bus, write: Write) {
        self.change_units(bus, bus.now, self.chip.units.watchers(write.index), |unit, io| unit.written(io, write));
        self.settle(bus.now, Cause::Software);
    }

    /// Firmware has read such a register. Says whether that changed anything.
    pub fn read_from_units(&mut self, bus: &mut Bus, index: u32) -> bool {
        let (watchers, mut has_changed) = (self.chip.units.watchers(index), false);
        let context = &mut Context { now: bus.now, values: &mut self.sfr, bus, levels: self.ports.levels };
        self.units.each(context, watchers, |unit, io| has_changed |= unit.was_read(io, index));
        if has_changed {
            self.update_units(bus, bus.now, watchers);
            self.settle(bus.now, Cause::Software);
        }
        has_changed
    }

    /// A script or a part may have changed a voltage.
    pub fn follow_voltages(&mut self, bus: &mut Bus) {
        let followers = self.units.those(|plan| plan.follows_voltages);
        if followers != 0 {
            self.update_units(bus, bus.now, followers);
            self.settle(bus.now, Cause::Hardware);
        }
    }

    /// MOVX writes a byte while a unit takes them.
    pub fn movx_to_units(&mut self, bus: &mut Bus, address: u32, value: u8) {
        let takers = self.units.those(|plan| plan.takes_movx);
        self.tell_units(bus, bus.now, takers, |unit, io| unit.movx(io, address, value));
    }
}

/// What units call timers 0 and 1.
pub(super) const TIMERS: [&str; 2] = ["timer0", "timer1"];
