//! Which bits of the devices may still change, and why the others will not.

use blessim_core::chip::Field;
use blessim_core::forecast::{Consequence, Forecast, Interrupt, Outlook, Writes};
use blessim_core::{Bus, Clocks, Space};

use super::Board51;
use crate::chip::places::{FIRST_WITHOUT_CELL, Owner, Place};
use crate::chip::serial::BaudSource;
use crate::chip::sources::{Flag, Source};
use crate::cpu::{SFR, XRAM};
use crate::devices::ports::{INT0, T0, T2};
use crate::devices::timer2::{EXEN2, TR2};
use crate::devices::timers::{COUNTS_PIN, GATE, IE0, TF0, TR0};
use crate::devices::uart::{RB8, REN, RI, TI};
use crate::sfr::{IDL, PCON, PD, T2CON, TCON, TH0, TL0, TMOD};
use crate::units::pin::{Pins, in_port, of_port, ports_of};
use crate::units::{Placed, members};

const UNDRIVEN: Outlook = Outlook::Outside("a pin that nothing drives");
const NO_CLOCK: Outlook = Outlook::Never("but the UART has no clock");

/// The chip as it is, and what the firmware may still write to it.
struct Future<'a> {
    board: &'a Board51,
    bus: &'a Bus<'a>,
    writes: &'a Writes,
}

impl Future<'_> {
    /// Whether any of these bits is set, or may be.
    fn may_have(&self, address: u32, bits: u8) -> bool {
        self.board.devices.sfr.has(address, bits) || self.may_change(address, bits)
    }

    /// Where firmware finds the register with this index.
    fn cell(&self, index: u32) -> Option<(Space, u32)> {
        if index < FIRST_WITHOUT_CELL {
            return Some((SFR, index));
        }
        let register = self.board.devices.chip.registers.at(index)?;
        Some((register.space, register.address?))
    }

    fn may_change(&self, index: u32, bits: u8) -> bool {
        // What firmware writes at a paged address is compared with what one page has there.
        let is_paged = |(space, address)| space == SFR && self.board.devices.chip.places.is_paged(address);
        match self.cell(index) {
            Some(cell) if is_paged(cell) => bits != 0 && self.may_write(index),
            cell => cell.is_some_and(|(space, address)| self.writes.changed(space, address) & bits != 0),
        }
    }

    fn may_write(&self, index: u32) -> bool {
        self.cell(index).is_some_and(|(space, address)| self.writes.has(space, address))
    }

    fn may_change_any(&self, fields: impl IntoIterator<Item = Field>) -> bool {
        fields.into_iter().any(|field| self.may_change(field.index, field.mask))
    }

    /// Whether firmware may change the latch of one of these pins.
    fn may_move(&self, pins: Pins) -> bool {
        let chip = self.board.devices.chip;
        chip.ports.iter().any(|port| self.may_change(port.latch.index, of_port(pins, port.number)))
    }

    /// Whether firmware may change a field. Any write to a whole register may be a command.
    fn may_use(&self, field: Field) -> bool {
        self.may_change(field.index, field.mask) || field.mask == 0xff && self.may_write(field.index)
    }

    /// Whether a unit does something, or firmware may make it.
    fn is_working(&self, unit: usize) -> bool {
        let plan = &self.board.devices.units.plans[unit];
        let fields = &self.board.devices.chip.units.placed[unit].fields;
        plan.is_active || plan.next != Clocks::NEVER || fields.iter().any(|&field| self.may_use(field))
    }

    /// Whether a unit or a change of mode may yet move one of these pins.
    fn may_unit_move(&self, pins: Pins) -> bool {
        let units = &self.board.devices.units;
        // A sleep mode only pauses a unit.
        let may_start = |unit: &Placed| unit.fields.iter().any(|field| field.index != PCON && self.may_use(*field));
        let moves = |(n, unit): (usize, &Placed)| {
            units.plans[n].drives & pins != 0 && self.is_working(n) || unit.unit.pins() & pins != 0 && may_start(unit)
        };
        units.list.placed.iter().enumerate().any(moves)
    }

    /// Whether anything but their latches may yet change one of these pins.
    fn is_driven(&self, pins: Pins) -> bool {
        let circuit = &self.bus.wiring.circuit;
        let used = ports_of(!0).fold(0, |all, port| all | in_port(port, circuit.wired_pins(port)));
        let is_stirred =
            self.may_move(used) || self.may_unit_move(used) || self.writes.reach(circuit) || self.may_send();
        let by_part = members(pins).any(|pin| circuit.may_change(pin / 8, pin as u8 % 8, is_stirred));
        by_part || !self.board.stimuli.is_empty() || self.may_unit_move(pins)
    }

    fn may_send(&self) -> bool {
        self.board.devices.chip.uarts.iter().any(|layout| self.may_write(layout.sbuf))
    }

    /// For something that follows pins.
    fn input_pins(&self, pins: Pins, otherwise: Outlook) -> Outlook {
        let has_moved = self.board.devices.ports.next != Clocks::NEVER;
        if has_moved || self.may_move(pins) || self.is_driven(pins) { Outlook::Changes } else { otherwise }
    }

    /// What a unit does to its bits, if it has any that firmware waits for.
    fn unit(&self, unit: usize) -> Option<Outlook> {
        let units = &self.board.devices.units;
        let (plan, kind) = (&units.plans[unit], units.list.placed[unit].kind);
        if self.is_working(unit) {
            return Some(Outlook::Changes);
        }
        match plan.listens | plan.counts[0] | plan.counts[1] {
            0 => kind.when_idle.map(Outlook::Never),
            pins => Some(self.input_pins(pins, Outlook::Outside("but nothing drives the pins that set it"))),
        }
    }

    /// What the units that name a bit do to it.
    fn units(&self, index: u32, mask: u8) -> Option<Outlook> {
        let list = &self.board.devices.chip.units;
        let names_it =
            |&unit: &usize| list.placed[unit].fields.iter().any(|it| it.index == index && it.mask & mask != 0);
        let outlooks = members(list.watchers(index)).filter(names_it).filter_map(|unit| self.unit(unit));
        outlooks.min_by_key(|outlook| (*outlook != Outlook::Changes, matches!(outlook, Outlook::Never(_))))
    }

    /// The count and the flag of timer 0 or 1.
    fn timer(&self, timer: u8) -> Outlook {
        let sfr = &self.board.devices.sfr;
        let ports = &self.board.devices.ports;
        let (control, gate_pin, count_pin) =
            (sfr[TMOD] >> 4 * timer, ports.pins_of(INT0 << timer), ports.pins_of(T0 << timer));
        // In mode 3 of timer 0, the two timers trade their control bits.
        if self.board.devices.timers.is_split(sfr) || self.may_change(TMOD, 0xff) {
            Outlook::Changes
        } else if !self.may_have(TCON, TR0 << 2 * timer) || timer == 1 && control & 3 == 3 {
            Outlook::Never(["but timer 0 is stopped", "but timer 1 is stopped"][usize::from(timer)])
        } else if control & COUNTS_PIN != 0 {
            self.input_pins(gate_pin | count_pin, Outlook::Outside("but the timer counts a pin that nothing drives"))
        } else if control & GATE != 0 && ports.inputs() & INT0 << timer == 0 {
            self.input_pins(gate_pin, Outlook::Outside("but a pin holds the timer's gate shut"))
        } else {
            Outlook::Changes
        }
    }

    fn timer2(&self) -> Outlook {
        if self.may_have(T2CON, TR2 | EXEN2) { Outlook::Changes } else { Outlook::Never("but timer 2 is stopped") }
    }

    /// The flag of INT0 or INT1.
    fn external(&self, number: u8) -> Outlook {
        self.input_pins(
            self.board.devices.ports.pins_of(INT0 << number),
            Outlook::Outside("but nothing drives the interrupt's pin"),
        )
    }

    /// Whether the receiver (0) or the transmitter (1) has a clock, or may get one.
    fn has_clock(&self, n: usize, direction: usize) -> bool {
        let devices = &self.board.devices;
        let uart = &devices.uarts[n];
        let source = match uart.rates[direction].0 {
            _ if uart.mode(&devices.sfr) == 0 || self.may_change_any(uart.layout.rate_fields()) => Outlook::Changes,
            BaudSource::Timer1 => self.timer(1),
            BaudSource::Timer2 => self.timer2(),
            BaudSource::Unit(name) if let Some(unit) = devices.chip.units.find(name) => {
                self.unit(unit).unwrap_or(NO_CLOCK)
            }
            BaudSource::Clock | BaudSource::Unit(_) => Outlook::Changes,
        };
        !devices.unclocked.uarts[n] && !matches!(source, Outlook::Never(_))
    }

    fn is_busy(&self, uart: usize) -> bool {
        let uart = &self.board.devices.uarts[uart];
        uart.next != Clocks::NEVER || self.may_change(uart.layout.scon, !(TI | RI))
    }

    fn transmitter(&self, uart: usize) -> Outlook {
        if !self.has_clock(uart, 1) {
            NO_CLOCK
        } else if self.is_busy(uart) || self.may_write(self.board.devices.uarts[uart].layout.sbuf) {
            Outlook::Changes
        } else {
            Outlook::Never("but the UART has nothing to send")
        }
    }

    fn receiver(&self, uart: usize) -> Outlook {
        let layout = self.board.devices.uarts[uart].layout;
        let has_input = !self.bus.wiring.lines[usize::from(layout.line)].is_empty();
        if !self.may_have(layout.scon, REN) {
            Outlook::Never("but the UART's receiver is not enabled")
        } else if !self.has_clock(uart, 0) {
            NO_CLOCK
        } else if has_input || self.is_busy(uart) {
            Outlook::Changes
        } else {
            self.input_pins(self.board.devices.ports.routes.uarts[uart][0], Outlook::Serial(layout.line))
        }
    }

    fn pin(&self, pin: Pins) -> Outlook {
        let devices = &self.board.devices;
        for (n, (uart, [rxd, txd])) in devices.uarts.iter().zip(devices.ports.routes.uarts).enumerate() {
            let has_input = !self.bus.wiring.lines[usize::from(uart.layout.line)].is_empty();
            if (rxd | txd) & pin != 0 && (has_input || self.is_busy(n) || self.may_write(uart.layout.sbuf)) {
                return Outlook::Changes;
            } else if pin == rxd && uart.line_has_own_rate() {
                return Outlook::Serial(uart.layout.line);
            }
        }
        let may_clock_out =
            pin == devices.ports.pins_of(T2) && devices.chip.timer2.is_some() && self.may_have(T2CON, TR2);
        if may_clock_out || self.is_driven(pin) { Outlook::Changes } else { UNDRIVEN }
    }

    fn register(&self, Place { owner, index: address, exists, .. }: Place, bit: u8) -> Outlook {
        let (devices, mask) = (&self.board.devices, 1 << bit);
        match owner {
            Owner::Cpu if !exists => Outlook::Missing,
            Owner::Port(port) => self.pin(in_port(port.into(), mask)),
            Owner::Power if mask & (IDL | PD) != 0 => Outlook::Changes,
            Owner::Timers if address == TCON && mask & 5 * TF0 != 0 => self.timer(u8::from(mask != TF0)),
            Owner::Timers if address == TCON && mask & 5 * IE0 != 0 => self.external(u8::from(mask != IE0)),
            Owner::Timers if address != TCON && address != TMOD => self.timer(u8::from(![TL0, TH0].contains(&address))),
            Owner::Timer2 if address != T2CON || bit >= 6 => self.timer2(),
            Owner::Uart(n) => {
                let uart = usize::from(n);
                match (address == devices.uarts[uart].layout.scon, mask) {
                    (true, TI) => self.transmitter(uart),
                    (true, RI | RB8) | (false, _) => self.receiver(uart),
                    _ => Outlook::Memory,
                }
            }
            Owner::Mdu => Outlook::Changes,
            _ => self.units(address, mask).unwrap_or(Outlook::Memory),
        }
    }

    /// What makes a source's flags rise. Of those that only wait, the first has the say.
    fn interrupt(&self, source: &Source) -> Outlook {
        let devices = &self.board.devices;
        let may_pass =
            |flag: &&Flag| !flag.gate.exists() || flag.gate.is_set(&devices.sfr) || self.may_change_any([flag.gate]);
        let flags = || source.flags.iter().filter(may_pass);
        if !source.flags.is_empty() && flags().next().is_none() {
            return Outlook::Never("but none of the interrupt's flags is enabled");
        }
        let outlooks: Vec<_> = flags()
            .map(|flag| self.register(devices.chip.places.at(flag.bit.index), flag.bit.mask.trailing_zeros() as u8))
            .filter(|&outlook| outlook != Outlook::Memory)
            .collect();
        let is_requested = devices.requests() & source.bit != 0;
        if is_requested
            || self.may_change_any(flags().flat_map(|flag| [flag.bit, flag.gate]))
            || outlooks.contains(&Outlook::Changes)
        {
            return Outlook::Changes;
        }
        outlooks.first().copied().unwrap_or(Outlook::Never("but nothing sets the interrupt's flag"))
    }
}

impl Forecast for Board51 {
    fn outlook(&self, bus: &Bus, (space, address): (Space, u32), bit: u8, writes: &Writes) -> Outlook {
        let place = self.place_for_cpu(space, address);
        if space == SFR || place.exists {
            Future { board: self, bus, writes }.register(place, bit)
        } else {
            Outlook::Memory
        }
    }

    fn interrupts(&self, bus: &Bus, writes: &Writes) -> Vec<Interrupt> {
        let (future, devices) = (Future { board: self, bus, writes }, &self.devices);
        let (sources, sfr) = (&devices.chip.sources, &devices.sfr);
        let may_enable_all = future.may_change_any(sources.enable.fields());
        let describe = |source: &Source| {
            let is_unmaskable = source.unmaskable.as_ref().is_some_and(|when| when.holds(sfr));
            let is_enabled = (sources.enable.holds(sfr) || may_enable_all || is_unmaskable)
                && (source.is_enabled(sfr) || future.may_change_any([source.enable]));
            let may_open = may_enable_all || future.may_change(source.enable.index, 0xff);
            let outlook = if !is_enabled || devices.interrupts.open & source.bit != 0 || may_open {
                future.interrupt(source)
            } else if sfr.has(PCON, PD) {
                Outlook::Never("but the chip is powered down")
            } else {
                Outlook::Never("but a handler is running, and holds the interrupt off")
            };
            Interrupt { handler: Some(source.vector), is_enabled, outlook }
        };
        // A unit that ends power-down has no handler: the next instruction runs.
        let wakers = members(devices.units.those(|plan| plan.wakes && sfr.has(PCON, PD)));
        let wakers =
            wakers.filter_map(|unit| future.unit(unit)).filter(|outlook| !matches!(outlook, Outlook::Never(_)));
        let wakers = wakers.map(|outlook| Interrupt { handler: None, is_enabled: true, outlook });
        sources.list.iter().map(describe).chain(wakers).collect()
    }

    fn consequence(&self, (space, address): (Space, u32), changed: u8) -> Consequence {
        let place = self.place_for_cpu(space, address);
        let units = &self.devices.units;
        let by_unit = |unit: usize| {
            let Placed { kind, fields, .. } = &units.list.placed[unit];
            let is_reached =
                fields.iter().any(|it| it.index == place.index && (it.mask & changed != 0 || it.mask == 0xff));
            let counts = kind.consequence == Consequence::Remapping || units.plans[unit].drives != 0;
            Some(kind.consequence).filter(|&it| is_reached && counts && it != Consequence::Nothing)
        };
        match place.owner {
            Owner::Cpu if space == XRAM && units.sum.takes_movx => Consequence::Remapping,
            _ if place.has_units
                && let Some(consequence) = members(units.list.watchers(place.index)).find_map(by_unit) =>
            {
                consequence
            }
            Owner::Uart(n) if place.index == self.devices.uarts[usize::from(n)].layout.sbuf => Consequence::Output,
            _ if changed == 0 => Consequence::Nothing,
            Owner::Port(_) => Consequence::Output,
            _ if changed & place.mode_bits != 0 => Consequence::Remapping,
            _ => Consequence::Nothing,
        }
    }
}
