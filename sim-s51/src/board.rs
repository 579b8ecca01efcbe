//! The chip around the CPU: what the core asks of it, passed on to the devices.

mod absent;
mod access;
mod banked;
mod cells;
mod events;
mod forecast;
mod parts;
mod registers;
mod reports;

use std::collections::VecDeque;
use std::hint::cold_path;
use std::ops::Range;

use blessim_core::circuit::ChipPort;
use blessim_core::forecast::Forecast;
use blessim_core::marks::{DEVICE_READ, DEVICE_WRITE};
use blessim_core::{
    Access, Action, AreaInfo, Board, Bus, Cell, Clocks, DeviceSetting, Driver, Fault, Hardware, Name, PlainBits,
    Reading, Register, Regs, Space, Stimulus,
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
use crate::sfr::{IDL, PCON, PD, SP};
use crate::units::members;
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

    /// The devices have acknowledged an interrupt. Gives its vector.
    #[inline(always)]
    fn enter_handler(&mut self, bus: &mut Bus, source: &Source) -> u32 {
        let memory = &self.devices.chip.memory;
        if memory.sfr_page.exists() && memory.interrupts_select_page.holds(&self.devices.sfr) {
            cold_path();
            self.banks.earlier_pages.push(memory.sfr_page.get(&self.devices.sfr));
            self.set_field(bus, memory.sfr_page, source.page);
        }
        self.observe(bus, bus.now);
        source.vector
    }

    #[inline]
    fn leave_handler(&mut self, bus: &mut Bus) {
        self.catch_up(bus);
        self.devices.interrupts.finish(self.devices.chip, bus.now);
        self.devices.book_interrupts();
        if let Some(page) = self.banks.earlier_pages.pop() {
            cold_path();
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

    fn plain_bits(&self) -> Vec<(Space, u32, PlainBits)> {
        self.devices.chip.places.plain_bits()
    }

    fn lacking(&self) -> Vec<(Space, Range<u32>)> {
        absent::lacking(self.devices.chip)
    }

    fn read(&mut self, bus: &mut Bus, space: Space, address: u32, access: Access) -> Reading {
        self.read_for_cpu(bus, space, address, access)
    }

    fn write(&mut self, bus: &mut Bus, space: Space, address: u32, value: u8) {
        self.write_for_cpu(bus, space, address, value);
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

    fn forgets_writes(&self, space: Space, address: u32) -> bool {
        let Place { owner, index, read_only, .. } = self.place(space, address);
        let is_sent = matches!(owner, Owner::Uart(n) if self.devices.uarts[usize::from(n)].layout.sbuf == index);
        let units = &self.devices.chip.units;
        let mut watchers = members(units.watchers(index)).map(|n| &units.placed[n].unit);
        is_sent || owner != Owner::Cpu && watchers.any(|unit| read_only == 0xff || unit.forgets(index))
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
