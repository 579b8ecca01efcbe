//! How the ports' pins are joined to the other devices, in both directions.

use blessim_core::{Bus, Clocks};

use super::Devices;
use super::clock::Train;
use super::ports::{INT0, Inputs, Ports, T0, T2, T2EX, set_port};
use super::timer2::{self, Timer2};
use super::timers::{self, UNIT_0, UNIT_1};
use super::units::TIMERS;
use crate::chip::sources::{EXTERNAL_0, EXTERNAL_1};
use crate::cpu::SFR;
use crate::sfr::{IE, T2CON, TCON, TMOD};
use crate::units::pin::{Pins, in_port, of_port, ports_of};

impl Devices {
    /// Counts the edges of the last sample, and takes another.
    pub(super) fn sample(&mut self, bus: &mut Bus, now: Clocks) {
        self.count_edges(bus, now);
        let (before, inputs) = (self.ports.sampled, self.ports.inputs());
        let (moved, fallen) = (before ^ inputs, before & !inputs);
        self.ports.sampled = inputs;
        self.sfr[TCON] = self.timers.sampled_requests(self.sfr[TCON], inputs, before);
        if moved & 3 * INT0 != 0 && self.sfr.has(TMOD, timers::GATE * 0x11) {
            self.change_timers(bus, now, UNIT_0 | UNIT_1, |_, _| {});
        }
        if moved & T2EX != 0 {
            self.change_timer2(bus, now, |sfr| (fallen & T2EX != 0).then(|| Timer2::trigger(sfr)));
        }
        let t2 = if self.sfr.has(T2CON, timer2::COUNTS_PIN) { T2 } else { 0 };
        self.ports.edges = fallen & (timers::counted_pins(&self.sfr) | t2);
        let (moved, levels, counts) = (self.ports.moved_for_units(), self.ports.levels, self.units.sum.counts);
        let (rose, fell) = (moved & levels, moved & !levels);
        (self.ports.sampled_for_units, self.ports.edges_for_units) = (levels, [fell & counts[0], rose & counts[1]]);
        let has_edges = self.ports.edges != 0 || self.ports.edges_for_units != [0; 2];
        self.ports.next = if has_edges { now + self.cycle() } else { Clocks::NEVER };
        if moved != 0 {
            let listeners = self.units.those(|plan| plan.listens & moved != 0);
            self.tell_units(bus, now, listeners, |unit, io| unit.pins_moved(io, rose, fell));
        }
    }

    /// The pins that a device looks at.
    #[inline]
    fn pins_in_use(&self) -> Pins {
        match timers::counted_pins(&self.sfr) {
            0 => self.ports.heeded,
            counted => self.ports.heeded | self.ports.pins_of(counted),
        }
    }

    /// Writes a port's latch, if that moves only pins which no device looks at or drives. Gives those pins.
    #[inline(always)]
    pub fn write_plain_pins(&mut self, port: usize, value: u8) -> Option<Pins> {
        let Ports { latches, taken_by_units, low_by_units, ref routes, next, .. } = self.ports;
        let changed = in_port(port, of_port(latches, port) ^ value);
        let of_timers =
            routes.signals[4] | routes.signals[5] | if timer2::clocks_out(&self.sfr) { routes.signals[0] } else { 0 };
        let special = self.ports.heeded | of_timers | routes.taken | routes.inputs | taken_by_units | low_by_units;
        (changed & special == 0 && next == Clocks::NEVER).then(|| {
            self.ports.latches ^= changed;
            self.ports.work_out_levels();
            changed
        })
    }

    /// Whether the next sample may lead to more than a flag that nothing heeds.
    pub(super) fn is_sample_urgent(&self) -> bool {
        let moved = self.ports.inputs() ^ self.ports.sampled | self.ports.edges;
        let heeded = self.sfr.has(IE, (EXTERNAL_0 | EXTERNAL_1) as u8) || self.sfr.has(TMOD, timers::GATE * 0x11);
        let ignored = 3 * T0 & !timers::counted_pins(&self.sfr) | if heeded { 0 } else { 3 * INT0 };
        let concerns_units = self.ports.moved_for_units() != 0 || self.ports.edges_for_units != [0; 2];
        moved & !ignored != 0 || concerns_units || heeded && self.has_stale_level()
    }

    fn count_edges(&mut self, bus: &mut Bus, now: Clocks) {
        let Ports { edges, sampled, .. } = self.ports;
        let [t0, t1] =
            [0, 1].map(|timer| edges & T0 << timer != 0 && self.timers.count_edge(&mut self.sfr, now, timer, sampled));
        let t2 = edges & T2 != 0 && self.timer2.count_edge(&mut self.sfr, now);
        if self.timer2.flag_at <= now {
            self.flag_timer2(now);
        }
        if t1 || t2 {
            self.retime_uarts(bus, now, [t1, t2]);
            // That pulse is now, and must be taken before anything else retimes them.
            self.uarts.iter_mut().for_each(|uart| uart.happen(&mut self.sfr, bus, now));
        }
        let [fell, rose] = self.ports.edges_for_units;
        if t0 || t1 || fell | rose != 0 {
            let has_overflowed = |timer| t0 && timer == TIMERS[0] || t1 && timer == TIMERS[1];
            let counters = self.units.those(|plan| {
                plan.counts[0] & fell | plan.counts[1] & rose != 0 || plan.follows.is_some_and(has_overflowed)
            });
            self.tell_units(bus, now, counters, |unit, io| unit.pulse(io));
        }
    }

    /// From now on a device or the outside world has a say in these pins, or depends on them.
    #[inline]
    pub fn wire(&mut self, bus: &mut Bus, pins: Pins) {
        if pins & !self.ports.tracked != 0 {
            self.wire_more(bus, pins);
        }
    }

    #[cold]
    fn wire_more(&mut self, bus: &mut Bus, pins: Pins) {
        self.claim_ports(bus, pins);
        self.heed(bus, pins, pins);
        self.ports.tracked |= pins;
    }

    /// From now on the ports of these pins are marked as devices, and their latches are kept here as well.
    pub(super) fn claim_ports(&mut self, bus: &mut Bus, pins: Pins) {
        let new = pins & !self.ports.wired;
        if new == 0 {
            return;
        }
        for port in ports_of(new) {
            self.ports.wired |= in_port(port, 0xff);
            set_port(&mut self.ports.latches, port, self.chip.latch(port).map_or(0xff, |latch| bus.get(SFR, latch)));
        }
        bus.reclaim();
        self.drive(bus);
    }

    /// From now on these pins are no plain memory to reads, and those none to writes.
    pub(super) fn heed(&mut self, bus: &mut Bus, read: Pins, written: Pins) {
        self.read_latches(bus, read | written);
        for port in ports_of(read | written) {
            if let Some(latch) = self.chip.latch(port) {
                bus.heed(SFR, latch, of_port(read, port), of_port(written, port));
            }
        }
    }

    /// Takes in what firmware has written unseen to the ports of these pins.
    #[inline]
    pub(super) fn read_latches(&mut self, bus: &mut Bus, pins: Pins) {
        ports_of(pins & self.ports.wired & !self.ports.tracked).for_each(|port| self.read_latch(bus, port));
    }

    #[inline(always)]
    fn read_latch(&mut self, bus: &mut Bus, port: usize) {
        let changed = in_port(port, self.latch(bus, port) ^ of_port(self.ports.latches, port));
        if changed != 0 {
            self.ports.flip_unheeded(changed);
            if changed & self.ports.heeded != 0 {
                // They are the pins of a UART that is not in use yet.
                self.follow_pins(bus);
            }
        }
    }

    /// A serial port is in use from now on.
    #[inline]
    pub fn wire_uart(&mut self, bus: &mut Bus, n: usize) {
        let [rxd, txd] = self.ports.routes.uarts[n];
        self.ports.are_uarts_used[n] = true;
        self.wire(bus, rxd | txd);
    }

    pub(super) fn listen(&mut self, bus: &mut Bus, inputs: Inputs) {
        self.wire(bus, self.ports.pins_of(inputs));
        self.ports.listen(inputs, self.ports.listened_by_units);
    }

    /// Follows a change of a latch, a unit's output, or what drives a pin from outside.
    /// Says whether a device may have noticed.
    #[inline]
    pub fn drive(&mut self, bus: &mut Bus) -> bool {
        let moved = self.ports.work_out_levels();
        if moved & self.pins_in_use() != 0 || self.ports.next != Clocks::NEVER {
            self.follow_pins(bus);
            return true;
        }
        if moved & (self.ports.routes.signals[4] | self.ports.routes.signals[5]) != 0 {
            // T0 or T1 has moved, and is not counted.
            self.ports.sampled = self.ports.inputs();
        }
        false
    }

    /// Shows the devices the levels on their pins.
    pub(super) fn follow_pins(&mut self, bus: &mut Bus) {
        if self.ports.inputs() != self.ports.sampled || self.ports.moved_for_units() != 0 {
            self.ports.next = self.ports.next.min(Train::oscillator(bus.now, self.chip.cycle).next);
        }
        for n in 0..self.uarts.len() {
            let [rxd, txd] = self.ports.routes.uarts[n];
            let driven = [rxd, txd].map(|pin| pin & !self.ports.levels == 0);
            let is_connected = [rxd != 0, txd & !self.ports.routes.inputs != 0];
            if (self.uarts[n].driven, self.uarts[n].is_connected) != (driven, is_connected) {
                self.change_uart(bus, n, |uart, _, _| (uart.driven, uart.is_connected) = (driven, is_connected));
            }
        }
    }

    pub fn drive_from_outside(&mut self, bus: &mut Bus, port: usize, levels: u8) {
        self.wire(bus, in_port(port, 0xff));
        set_port(&mut self.ports.outside, port, levels);
        self.drive(bus);
        self.book();
    }

    /// A level-triggered flag that differs from its pin does so only until the next sample.
    #[inline]
    pub(super) fn follow_levels(&mut self, now: Clocks) {
        if self.has_stale_level() {
            self.ports.next = now + self.cycle();
        }
    }

    #[inline]
    fn has_stale_level(&self) -> bool {
        self.timers.sampled_requests(self.sfr[TCON], self.ports.sampled, self.ports.sampled) != self.sfr[TCON]
    }

    /// The levels on a port's pins, and until when they stay so.
    #[inline(always)]
    pub fn pins(&mut self, bus: &mut Bus, now: Clocks, port: usize) -> (u8, Clocks) {
        if !self.ports.is_wired(port) {
            return (self.latch(bus, port), Clocks::NEVER);
        }
        self.read_latch(bus, port);
        let (low, until) = self.outputs(bus, now, in_port(port, 0xff));
        (of_port(self.ports.levels & !low & !self.ports.routes.analog, port), until.min(self.ports.next))
    }

    #[inline]
    pub fn latch(&self, bus: &Bus, port: usize) -> u8 {
        self.chip.latch(port).map_or(of_port(self.ports.latches, port), |latch| bus.get(SFR, latch))
    }

    /// The pins that the chip or a serial line pulls low, which is up to date for `pins`, and until when those stay so.
    #[inline(always)]
    pub fn outputs(&mut self, bus: &mut Bus, now: Clocks, pins: Pins) -> (Pins, Clocks) {
        if (self.units.sum.drives | self.ports.of_devices) & pins == 0 {
            return (self.ports.pulled_low(), Clocks::NEVER);
        }
        self.outputs_of_devices(bus, now, pins)
    }

    #[inline(never)]
    fn outputs_of_devices(&mut self, bus: &mut Bus, now: Clocks, pins: Pins) -> (Pins, Clocks) {
        if self.units.pins_until(pins) <= now {
            self.update_units(bus, now, self.units.those(|plan| plan.drives & pins != 0 && plan.pins_until <= now));
            self.book();
        }
        let (mut low, mut until) = (self.ports.pulled_low(), self.units.pins_until(pins));
        for (uart, [rxd, txd]) in self.uarts.iter_mut().zip(self.ports.routes.uarts) {
            if (rxd | txd) & pins != 0 {
                let [is_rxd_high, is_txd_high] = uart.outputs(now);
                low |= if is_rxd_high { 0 } else { rxd } | if is_txd_high { 0 } else { txd };
                until = until.min(uart.next).min(uart.outputs_steady_until(now));
            }
        }
        let t2 = self.ports.routes.signals[0] & !self.ports.routes.inputs;
        if t2 & pins != 0 && self.chip.timer2.is_some() && timer2::clocks_out(&self.sfr) {
            self.timer2.sync(&mut self.sfr, now);
            low |= if self.timer2.clock_out { 0 } else { t2 };
            until = until.min(self.timer2.overflows(now).next);
        }
        (low, until)
    }
}
