//! Bringing the board up to now: the devices, the parts, stimuli, and the cells that are observed.

use blessim_core::{Bus, Cell, Clocks, Output, Stimulus};

use super::Board51;
use crate::devices::interrupts::Cause;
use crate::units::pin::{in_port, of_port};

impl Board51 {
    /// Works through what has happened up to now.
    #[inline]
    pub(super) fn catch_up(&mut self, bus: &mut Bus) {
        if self.next() <= bus.now {
            self.work_through(bus);
        }
    }

    #[inline]
    pub(super) fn next(&self) -> Clocks {
        self.devices.next.min(self.observe_at).min(self.stimulus_at).min(self.parts.next)
    }

    #[inline(never)]
    fn work_through(&mut self, bus: &mut Bus) {
        while let moment = self.next()
            && moment <= bus.now
        {
            while self.devices.next <= moment {
                self.devices.happen(bus, moment);
            }
            if self.stimulus_at == moment {
                self.apply_stimulus(bus);
            }
            self.observe(bus, moment);
        }
    }

    #[cold]
    fn apply_stimulus(&mut self, bus: &mut Bus) {
        if let Some(Stimulus { at, cell, mask, value }) = self.stimuli.pop_front()
            && let Some(port) = self.port_of(bus, cell)
        {
            let (levels, now) =
                (u32::from(of_port(self.devices.ports.outside, port)), std::mem::replace(&mut bus.now, at));
            self.devices.drive_from_outside(bus, port, (levels & !mask | value & mask) as u8);
            bus.now = now;
        }
        self.stimulus_at = self.stimuli.front().map_or(Clocks::NEVER, |stimulus| stimulus.at);
    }

    /// Shows a change of the devices to the parts, and to those who observe cells.
    #[inline(always)]
    pub(super) fn observe(&mut self, bus: &mut Bus, now: Clocks) {
        if !bus.wiring.circuit.is_empty() {
            self.parts.follow(&mut self.devices, bus, now);
        }
        if !self.observed.is_empty() {
            self.report_changes(bus, now);
        }
    }

    #[cold]
    fn report_changes(&mut self, bus: &mut Bus, now: Clocks) {
        self.observe_at = Clocks::NEVER;
        for n in 0..self.observed.len() {
            let cell = self.observed[n];
            if self.is_a_device(bus, cell) {
                let (value, steady_until) = self.look(bus, now, cell);
                self.observe_at = self.observe_at.min(steady_until);
                if std::mem::replace(&mut self.reported[n], value) != value {
                    bus.emit(now, Output::Change { cell, value });
                }
            }
        }
    }

    #[cold]
    pub(super) fn notice_line(&mut self, bus: &mut Bus, n: usize) {
        self.devices.wire_uart(bus, n);
        self.devices.change_uart(bus, n, |uart, _, bus| uart.notice(bus));
        self.devices.settle(bus.now, Cause::Hardware);
        self.observe(bus, bus.now);
        self.catch_up(bus);
    }

    #[cold]
    pub(super) fn notice_observers(&mut self, bus: &mut Bus) {
        let observed = bus.wiring.observed.clone();
        observed.iter().for_each(|&cell| self.wire_port_of(bus, cell));
        self.reported = observed.iter().map(|&cell| self.look(bus, bus.now, cell).0).collect();
        self.observed = observed;
        self.report_changes(bus, bus.now);
    }

    pub(super) fn wire_port_of(&mut self, bus: &mut Bus, cell: Cell) {
        if let Some(port) = self.port_of(bus, cell) {
            self.devices.wire(bus, in_port(port, 0xff));
            self.devices.book();
        }
    }
}
