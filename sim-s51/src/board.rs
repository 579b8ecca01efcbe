//! The chip around the CPU: what the core asks of it, passed on to the devices.

mod absent;
mod banked;
mod cells;
mod forecast;
mod parts;
mod registers;
mod reports;

use std::collections::VecDeque;
use std::ops::Range;

use blessim_core::chip::Field;
use blessim_core::circuit::ChipPort;
use blessim_core::forecast::Forecast;
use blessim_core::marks::{DEVICE_READ, DEVICE_WRITE};
use blessim_core::{
    Access, Action, AreaInfo, Board, Bus, Cell, Clocks, DeviceSetting, Driver, Fault, Hardware, Name, Output, Reading,
    Register, Regs, Space, Stimulus,
};

use self::banked::Banks;
pub use self::cells::BITS;
use self::cells::Settings;
use self::parts::PartsLink;
pub use self::registers::register_block;
use crate::chip::Chip;
use crate::chip::memory::Beyond;
use crate::chip::places::{FIRST_WITHOUT_CELL, Owner, Place};
use crate::chip::sources::Source;
use crate::cpu::{IRAM, SFR, STACK_PEAK, XRAM, notice};
use crate::devices::Devices;
use crate::devices::interrupts::Cause;
use crate::devices::uart::RI;
use crate::sfr::{IDL, PCON, PD, SP};
use crate::units::Write;
use crate::units::pin::{in_port, of_port};
use crate::units::routing::PORT_NAMES;

#[derive(Clone)]
pub struct Board51 {
    devices: Devices,
    banks: Banks,
    /// Whether the first reset is over.
    is_powered: bool,
    settings: Settings,
    /// [`blessim_core::Wiring::observed`] as it last was, and the value last reported for each cell.
    observed: Vec<Cell>,
    reported: Vec<u32>,
    /// When one of those cells may next change by itself.
    observe_at: Clocks,
    /// Whether the machine must be there at that moment, for [`blessim_core::Wiring::awaited`].
    is_awaited: bool,
    /// What will drive the pins, and when the first of it comes.
    stimuli: VecDeque<Stimulus>,
    stimulus_at: Clocks,
    parts: PartsLink,
    /// What stands for `due` when the CPU has just been told to sleep or wait, and while it waits for the flash.
    held_until: Option<Clocks>,
    /// On the 80C517, the bits of PCON that the last write chose a sleep with, and when that was.
    armed: (u8, Clocks),
}

impl Board51 {
    pub fn new(chip: &'static Chip) -> Self {
        Self {
            devices: Devices::new(chip),
            banks: Banks::new(chip),
            is_powered: false,
            settings: Settings::default(),
            observed: Vec::new(),
            reported: Vec::new(),
            observe_at: Clocks::NEVER,
            is_awaited: false,
            stimuli: VecDeque::new(),
            stimulus_at: Clocks::NEVER,
            parts: PartsLink::UNUSED,
            held_until: None,
            armed: (0, Clocks::ZERO),
        }
    }

    /// The register at an address, as a debugger finds it.
    #[inline]
    fn place(&self, space: Space, address: u32) -> Place {
        match space {
            SFR if address >= 0x80 => self.banks.page[address as usize & 0x7f],
            XRAM => self.devices.chip.places.in_xdata(address),
            _ => Place::MEMORY,
        }
    }

    /// The same for the CPU, which may have to switch the registers in xdata on.
    #[inline(always)]
    fn place_for_cpu(&self, space: Space, address: u32) -> Place {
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

    /// Works through what has happened up to now.
    #[inline]
    fn catch_up(&mut self, bus: &mut Bus) {
        if self.next() <= bus.now {
            self.work_through(bus);
        }
    }

    #[inline]
    fn next(&self) -> Clocks {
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
    #[inline]
    fn observe(&mut self, bus: &mut Bus, now: Clocks) {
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
    fn notice_line(&mut self, bus: &mut Bus, n: usize) {
        self.devices.wire_uart(bus, n);
        self.devices.change_uart(bus, n, |uart, _, bus| uart.notice(bus));
        self.devices.settle(bus.now, Cause::Hardware);
        self.observe(bus, bus.now);
        self.catch_up(bus);
    }

    #[cold]
    fn notice_observers(&mut self, bus: &mut Bus) {
        let observed = bus.wiring.observed.clone();
        observed.iter().for_each(|&cell| self.wire_port_of(bus, cell));
        self.reported = observed.iter().map(|&cell| self.look(bus, bus.now, cell).0).collect();
        self.observed = observed;
        self.report_changes(bus, bus.now);
    }

    fn wire_port_of(&mut self, bus: &mut Bus, cell: Cell) {
        if let Some(port) = self.port_of(bus, cell) {
            self.devices.wire(bus, in_port(port, 0xff));
            self.devices.book();
        }
    }

    /// Firmware reads a device's register.
    #[inline(never)]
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
    #[inline(never)]
    fn write_for_cpu(&mut self, bus: &mut Bus, place: Place, (space, address): (Space, u32), value: u8) {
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
    fn write_register(&mut self, bus: &mut Bus, place: Place, value: u8) {
        self.write_unless_refused(bus, place, value, 0);
    }

    /// The same, but for the bits that a lock has refused.
    #[inline]
    fn write_unless_refused(&mut self, bus: &mut Bus, place: Place, written: u8, refused: u8) {
        self.catch_up(bus);
        if place.has_units {
            self.devices.sync_units(bus, bus.now, self.devices.chip.units.watchers(place.index));
        }
        let (old, kept) = (self.devices.sfr[place.index], place.read_only | refused);
        let value = old & kept | written & !kept;
        self.devices.write(bus, place.owner, place.index, value);
        if place.index < FIRST_WITHOUT_CELL {
            bus.set(SFR, place.index, value);
        }
        if place.has_units {
            self.devices.written_to_units(bus, Write { index: place.index, old, value: written, refused });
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
    fn set_field(&mut self, bus: &mut Bus, field: Field, value: u8) {
        let others = self.devices.sfr[field.index] & !field.mask;
        let byte = others | value.wrapping_shl(field.mask.trailing_zeros()) & field.mask;
        self.write_register(bus, self.devices.chip.places.at(field.index), byte);
    }

    /// The devices have acknowledged an interrupt. Gives its vector.
    #[inline]
    fn enter_handler(&mut self, bus: &mut Bus, source: &Source) -> u32 {
        let memory = &self.devices.chip.memory;
        if memory.sfr_page.exists() && memory.interrupts_select_page.holds(&self.devices.sfr) {
            self.banks.earlier_pages.push(memory.sfr_page.get(&self.devices.sfr));
            self.set_field(bus, memory.sfr_page, source.page);
        }
        self.observe(bus, bus.now);
        source.vector
    }

    fn leave_handler(&mut self, bus: &mut Bus) {
        self.catch_up(bus);
        self.devices.interrupts.finish(self.devices.chip, bus.now);
        self.devices.book_interrupts();
        if let Some(page) = self.banks.earlier_pages.pop() {
            self.set_field(bus, self.devices.chip.memory.sfr_page, page);
        }
    }

    /// An instruction has used a data pointer that it may move or switch.
    #[inline(never)]
    fn follow_pointer(&mut self, bus: &mut Bus, what: u32) -> u32 {
        let (pointers, sfr) = (&self.devices.chip.pointers, &self.devices.sfr);
        let before = self.banks.move_pointer(bus, sfr, what);
        if what != notice::TAKE_SECOND_POINTER && pointers.toggles.as_ref().is_some_and(|when| when.holds(sfr)) {
            self.set_field(bus, pointers.select, pointers.select.get(sfr) ^ 1);
        }
        before.into()
    }

    #[inline]
    fn is_asleep(&self) -> bool {
        self.devices.sfr.has(PCON, IDL | PD)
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

impl Board for Board51 {
    fn areas(&self) -> Vec<AreaInfo> {
        cells::areas(self.devices.chip)
    }

    fn names(&self) -> Vec<Name> {
        cells::names(self.devices.chip)
    }

    fn ports(&self) -> Vec<ChipPort> {
        let chip = self.devices.chip;
        let pins = |number| chip.ports.iter().find(|port| port.number == number).map_or(0, |port| port.pins());
        (0..chip.port_count()).map(|number| ChipPort { name: PORT_NAMES[number], pins: pins(number) }).collect()
    }

    fn reset(&mut self, bus: &mut Bus) -> u32 {
        self.catch_up(bus);
        *bus.regs = Regs::default();
        self.held_until = None;
        self.banks.reset();
        self.devices.reset(bus, !std::mem::replace(&mut self.is_powered, true));
        (0x80..FIRST_WITHOUT_CELL).for_each(|address| bus.set(SFR, address, self.devices.sfr[address]));
        bus.regs[STACK_PEAK] = bus.get(SFR, SP).into();
        self.banks.follow(bus, &self.devices.sfr);
        self.observe(bus, bus.now);
        0
    }

    fn claim(&self, claim: &mut dyn FnMut(Space, Range<u32>, u8)) {
        let Chip { places, memory, .. } = self.devices.chip;
        places.claim(
            claim,
            |place| matches!(place.owner, Owner::Port(port) if !self.devices.ports.is_wired(port.into())),
        );
        if self.devices.units.sum.takes_movx {
            claim(XRAM, 0..XRAM.size(), DEVICE_WRITE);
        }
        if memory.iram < IRAM.size() {
            claim(IRAM, memory.iram..IRAM.size(), DEVICE_READ | DEVICE_WRITE);
        }
        if memory.beyond_xram != Beyond::ExternalRam && memory.xram < XRAM.size() {
            claim(XRAM, memory.xram..XRAM.size(), DEVICE_READ | DEVICE_WRITE);
        }
    }

    fn lacking(&self) -> Vec<(Space, Range<u32>)> {
        absent::lacking(self.devices.chip)
    }

    fn read(&mut self, bus: &mut Bus, space: Space, address: u32, access: Access) -> Reading {
        let place = self.place_for_cpu(space, address);
        match place.owner {
            Owner::Cpu if place.exists => Reading::steady(bus.get(space, address)),
            Owner::Cpu => absent::read(self.devices.chip, &self.devices.sfr, bus, space, address),
            Owner::Port(_) if access == Access::Latch => Reading::steady(bus.get(SFR, address)),
            _ => self.read_register(bus, place),
        }
    }

    fn write(&mut self, bus: &mut Bus, space: Space, address: u32, value: u8) {
        let place = self.place_for_cpu(space, address);
        // Firmware that talks to parts toggles pins all the time, and mostly those that no device cares about.
        if let Owner::Port(port) = place.owner
            && !place.has_units
            && place.read_only | place.switch_bits | place.clock_bits | place.mode_bits == 0
            && self.next() > bus.now
            && self.observed.is_empty()
            && let Some(changed) = self.devices.write_plain_pins(port.into(), value)
        {
            bus.set(SFR, address, value);
            return self.parts.follow_latches(&mut self.devices, bus, port.into(), changed);
        }
        self.write_for_cpu(bus, place, (space, address), value);
    }

    fn notify(&mut self, bus: &mut Bus, what: u32, _: u32) -> u32 {
        if what != notice::RETI {
            return self.follow_pointer(bus, what);
        }
        self.leave_handler(bus);
        0
    }

    #[inline]
    fn due(&self) -> Clocks {
        let due = self.devices.due.min(self.stimulus_at).min(self.parts.next);
        let due = if self.is_awaited { due.min(self.observe_at) } else { due };
        self.held_until.unwrap_or(due)
    }

    fn notice(&mut self, bus: &mut Bus) {
        self.catch_up(bus);
        for n in 0..self.devices.uarts.len() {
            if self.devices.uarts[n].has_news(bus) {
                self.notice_line(bus, n);
            }
        }
        if !bus.wiring.circuit.is_empty() {
            self.parts.connect(&mut self.devices, bus);
            self.devices.follow_voltages(bus);
            self.observe(bus, bus.now);
        }
        self.is_awaited = !bus.wiring.awaited.is_empty();
        if self.observed != bus.wiring.observed {
            self.notice_observers(bus);
        }
    }

    fn attend(&mut self, bus: &mut Bus) -> Action {
        self.catch_up(bus);
        self.held_until = None;
        let shared = &self.devices.units.shared;
        if let Some(restart) = shared.restart {
            if restart.is_watchdog {
                bus.fault(Fault::Watchdog);
            }
            return Action::Restart(self.reset(bus));
        }
        if shared.stalled_until > bus.now {
            self.held_until = Some(shared.stalled_until);
            return Action::Sleep(self.devices.chip.cycle.into());
        }
        match self.devices.take_interrupt(bus) {
            Some(source) => Action::Interrupt(self.enter_handler(bus, source)),
            None if self.is_asleep() => Action::Sleep(self.devices.chip.cycle.into()),
            None => Action::Run,
        }
    }

    fn begin_interrupt(&mut self, bus: &mut Bus, vector: u32) -> Option<u32> {
        self.catch_up(bus);
        let source = self.devices.chip.sources.list.iter().find(|source| source.vector == vector)?;
        self.devices.interrupts.begin(source.bit, source.level(&self.devices.sfr).into(), bus.pc);
        self.devices.acknowledge(bus, source);
        Some(self.enter_handler(bus, source))
    }

    fn accepts_interrupt(&self, bus: &Bus, vector: u32) -> bool {
        let Devices { chip, interrupts, units, .. } = &self.devices;
        let is_it = |source: &Source| source.vector == vector && interrupts.accepts(source.bit, bus.now);
        units.shared.stalled_until <= bus.now && chip.sources.list.iter().any(is_it)
    }

    fn raise_flag(&mut self, bus: &mut Bus, vector: u32) {
        self.catch_up(bus);
        let (devices, now) = (&mut self.devices, bus.now);
        // No handler sees a flag that the hardware clears.
        let source = devices.chip.sources.list.iter().find(|it| it.vector == vector && it.clears.is_empty());
        let flags = source.map_or(&[][..], |source| &source.flags);
        if let Some(flag) = flags.iter().find(|flag| !flag.gate.exists() || flag.gate.is_set(&devices.sfr)) {
            let watchers = devices.chip.units.watchers(flag.bit.index);
            devices.sync_units(bus, now, watchers);
            flag.bit.put(&mut devices.sfr, true);
            devices.update_units(bus, now, watchers);
            devices.settle(now, Cause::Hardware);
        }
    }

    fn in_interrupt(&self) -> bool {
        self.devices.interrupts.in_service()
    }

    fn interrupt_mask(&self, _: &Regs) -> u64 {
        self.devices.interrupts.open
    }

    fn peek(&mut self, bus: &mut Bus, cell: Cell) -> u32 {
        // Memory is peeked a lot, and no device has a hand in it.
        if self.is_a_device(bus, cell) {
            self.catch_up(bus);
        }
        self.look(bus, bus.now, cell).0
    }

    fn latch(&mut self, bus: &mut Bus, cell: Cell) -> u32 {
        match self.backing(bus, cell) {
            Some((space, address))
                if cell == space.cell(address) && matches!(self.place(space, address).owner, Owner::Port(_)) =>
            {
                bus.get(space, address).into()
            }
            _ => self.peek(bus, cell),
        }
    }

    fn poke(&mut self, bus: &mut Bus, cell: Cell, value: u32) {
        self.set(bus, cell, value);
    }

    fn backing(&self, bus: &Bus, cell: Cell) -> Option<(Space, u32)> {
        self.home(bus, cell)
    }

    fn driver(&self, bus: &Bus, cell: Cell) -> Driver {
        match self.port_of(bus, cell) {
            Some(port) if cell == cells::outside(port as u8) => Driver::Outside,
            _ if self.is_a_device(bus, cell) => Driver::Device,
            _ => Driver::Cpu,
        }
    }

    fn sync(&mut self, bus: &mut Bus) {
        self.catch_up(bus);
    }

    fn stimulate(&mut self, bus: &mut Bus, changes: Vec<Stimulus>) {
        self.catch_up(bus);
        for stimulus in &changes {
            self.wire_port_of(bus, stimulus.cell);
        }
        self.stimulus_at = changes.first().map_or(Clocks::NEVER, |stimulus| stimulus.at);
        self.stimuli = changes.into();
    }

    fn forecast(&self) -> &dyn Forecast {
        self
    }

    fn registers(&mut self, bus: &mut Bus) -> Vec<Register> {
        registers::list(self, bus)
    }

    fn stack_peak(&self, bus: &Bus) -> u32 {
        bus.regs[STACK_PEAK]
    }

    fn hardware(&mut self, bus: &mut Bus) -> Vec<Hardware> {
        self.catch_up(bus);
        self.device_reports(bus)
    }

    fn configure(
        &mut self,
        bus: &mut Bus,
        name: &str,
        id: Option<u8>,
        settings: &[DeviceSetting],
    ) -> Result<(), String> {
        if name != "port" {
            return Err(format!("{name} has no settings"));
        }
        let pins = if let [DeviceSetting { name: None, value }] = settings { value.number(0xff) } else { None };
        let (Some(port), Some(pins)) = (id.filter(|&id| usize::from(id) < self.devices.chip.port_count()), pins) else {
            return Err("give a port and the byte that drives its pins, as in `port[1] 0x0f`".into());
        };
        self.set(bus, cells::outside(port), pins);
        Ok(())
    }
}
