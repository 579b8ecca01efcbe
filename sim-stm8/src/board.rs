//! The chip around the CPU: what the core asks of it, passed on to the memories and the devices.

pub mod cells;
mod forecast;
mod interrupts;
mod on_chip;
mod reports;

use std::collections::VecDeque;
use std::ops::Range;

use blessim_core::circuit::ChipPort;
use blessim_core::forecast::Forecast;
use blessim_core::marks::{DEVICE_READ, DEVICE_WRITE};
use blessim_core::{
    Access, Action, AreaInfo, Board, Bus, Cell, Clocks, Driver, Fault, Hardware, Name, Output, PlainBits, Reading,
    Register, Regs, Space, Stimulus,
};

use self::cells::Contents;
use self::interrupts::vector;
use self::on_chip::OnChip;
use crate::chip::{Chip, IRQS, Owner};
use crate::cpu::{MASK, Notice, REQUESTED, ROM, SP_LOWEST};
use crate::device::{ResetCause, Unit};
use crate::memory::{CPU_PAGE, IO_PAGE, REMAP_OPTION, WAIT_STATE_OPTION, WATCHDOG_OPTION};
use crate::peripherals::Peripherals;
use crate::peripherals::ports::{IDR, ODR};
use crate::pins::{PORT_NAMES, in_port, of_port};
use crate::registers;
use crate::skips::is_skip;

#[derive(Clone)]
pub struct BoardStm8 {
    chip: &'static Chip,
    on_chip: OnChip,
    /// When the CPU must next be stopped. It is the past if there is an interrupt to take, a reset or a sleep.
    due: Clocks,
    /// The moment of the last reset, and the options that only a reset reads. Nothing before power-up.
    started: Option<(Clocks, [u8; 2])>,
    /// The cells whose changes are reported, each with its last value, and when one may next change by itself.
    observed: Vec<(Cell, u32)>,
    observe_at: Clocks,
    /// What will drive the pins.
    stimuli: VecDeque<Stimulus>,
}

impl BoardStm8 {
    pub fn new(chip: &'static Chip) -> Self {
        Self {
            chip,
            on_chip: OnChip::new(chip),
            due: Clocks::NEVER,
            started: None,
            observed: Vec::new(),
            observe_at: Clocks::NEVER,
            stimuli: VecDeque::new(),
        }
    }

    #[inline]
    fn stimulus_at(&self) -> Clocks {
        self.stimuli.front().map_or(Clocks::NEVER, |stimulus| stimulus.at)
    }

    /// Works through what has happened up to now.
    #[inline]
    fn catch_up(&mut self, bus: &mut Bus) {
        self.on_chip.peripherals.read_latches(bus);
        let now = self.on_chip.peripherals.tick(bus.now);
        while let outside = self.on_chip.peripherals.tick(self.observe_at.min(self.stimulus_at()))
            && let moment = self.on_chip.peripherals.next.min(outside)
            && moment <= now
        {
            self.on_chip.peripherals.go_to(bus, moment);
            let cycle = self.on_chip.peripherals.cycle(moment);
            if let Some(Stimulus { cell, mask, value, .. }) = self.stimuli.pop_front_if(|it| it.at <= cycle) {
                self.on_chip.drive(bus, cell, mask as u8, value as u8);
            }
            self.observe(bus, cycle);
        }
        self.on_chip.peripherals.go_to(bus, now);
        self.on_chip.peripherals.follow_clock_tree(bus);
    }

    /// Does something to the devices now.
    #[inline]
    fn change<T>(&mut self, bus: &mut Bus, change: impl FnOnce(&mut Self, &mut Bus) -> T) -> T {
        self.catch_up(bus);
        let result = change(self, bus);
        self.on_chip.peripherals.follow_clock_tree(bus);
        self.observe(bus, bus.now);
        self.book(bus);
        result
    }

    #[inline]
    fn book(&mut self, bus: &mut Bus) {
        let Peripherals { requests, system, .. } = &self.on_chip.peripherals;
        bus.regs[REQUESTED] = u32::from(*requests != 0);
        let is_interrupted = *requests != 0 && !system.is_stalled && self.on_chip.chosen_interrupt(bus).is_some();
        self.due = if is_interrupted || system.reset.is_some() {
            Clocks::ZERO
        } else {
            let awaited_at = if bus.wiring.awaited.is_empty() { Clocks::NEVER } else { self.observe_at };
            self.on_chip.peripherals.due.min(self.stimulus_at()).min(awaited_at)
        };
    }

    #[inline]
    fn observe(&mut self, bus: &mut Bus, now: Clocks) {
        if !self.observed.is_empty() {
            self.report_changes(bus, now);
        }
    }

    #[cold]
    fn report_changes(&mut self, bus: &mut Bus, now: Clocks) {
        self.observe_at = Clocks::NEVER;
        for n in 0..self.observed.len() {
            let cell = self.observed[n].0;
            let (value, steady_until) = self.on_chip.look(bus, Contents::of(self.chip, cell), cell);
            self.observe_at = self.observe_at.min(steady_until.max(now + Clocks(1)));
            if std::mem::replace(&mut self.observed[n].1, value) != value {
                bus.emit(now, Output::Change { cell, value });
            }
        }
    }

    /// Takes an interrupt, and gives the number for the CPU.
    fn interrupt(&mut self, bus: &mut Bus, irq: u8) -> u32 {
        let request = self.on_chip.enter(bus, irq);
        // The handler's mask is what counts from here on, though the CPU must first stack the old one.
        let mask = std::mem::replace(&mut bus.regs[MASK], self.on_chip.interrupts.mask_of(irq));
        self.change(bus, |_, _| {});
        bus.regs[MASK] = mask;
        request
    }

    fn options_of_reset(bus: &Bus) -> [u8; 2] {
        [WATCHDOG_OPTION, WAIT_STATE_OPTION].map(|address| bus.get(ROM, address))
    }
}

impl Board for BoardStm8 {
    fn areas(&self) -> Vec<AreaInfo> {
        cells::areas(self.chip)
    }

    fn names(&self) -> Vec<Name> {
        self.chip.names.get_or_init(|| cells::names(self.chip)).clone()
    }

    fn ports(&self) -> Vec<ChipPort> {
        let port = |port| ChipPort { name: PORT_NAMES[port], pins: in_port(self.chip.package.pins, port) };
        (0..self.chip.package.ports).map(port).collect()
    }

    fn reset(&mut self, bus: &mut Bus) -> u32 {
        let is_power_up = self.started.replace((bus.now, Self::options_of_reset(bus))).is_none();
        if !is_power_up {
            self.catch_up(bus);
        }
        self.on_chip.reset(bus, is_power_up);
        self.change(bus, |_, _| {});
        self.chip.memory.flash.start
    }

    fn claim(&self, claim: &mut dyn FnMut(Space, Range<u32>, u8)) {
        let (memory, ports) = (&self.chip.memory, self.chip.package.ports);
        claim(ROM, memory.ram.end..ROM.size(), DEVICE_WRITE);
        // The other registers of the ports hold what was written, so their cells can answer reads.
        let inputs = (0..ports).map(|port| Chip::port_register(port, IDR)).map(|address| address..address + 1);
        let others = [Chip::port_register(ports, 0)..IO_PAGE.end, CPU_PAGE];
        for cells in inputs.chain(others).chain(memory.gaps(ROM.size())).filter(|cells| !cells.is_empty()) {
            claim(ROM, cells, DEVICE_READ);
        }
    }

    fn plain_bits(&self) -> Vec<(Space, u32, PlainBits)> {
        (0..self.chip.package.ports).map(|port| (ROM, Chip::port_register(port, ODR), PlainBits::ALL)).collect()
    }

    fn read(&mut self, bus: &mut Bus, _: Space, address: u32, _: Access) -> Reading {
        match self.chip.owner(address) {
            None | Some(Owner::Missing) if is_skip(bus.pc, |at| bus.get(ROM, at)) => Reading::steady(0),
            None if self.chip.memory.gaps(ROM.size()).iter().any(|gap| gap.contains(&address)) => {
                bus.fault(Fault::InvalidAddress);
                Reading::passing(0)
            }
            None => Reading::steady(bus.get(ROM, address)),
            Some(owner) => self.change(bus, |board, bus| board.on_chip.read_register(bus, address, owner, true)),
        }
    }

    fn write(&mut self, bus: &mut Bus, _: Space, address: u32, value: u8) {
        self.change(bus, |board, bus| match board.chip.owner(address) {
            Some(owner) => board.on_chip.write_register(bus, address, owner, value, true),
            None => board.on_chip.write_memory(bus, address, value),
        });
        if self.on_chip.peripherals.system.is_stalled {
            self.due = Clocks::ZERO;
        }
    }

    fn notify(&mut self, bus: &mut Bus, what: u32, _: u32) -> u32 {
        if let Some(notice) = Notice::from_repr(what) {
            self.change(bus, |board, bus| board.on_chip.take_notice(bus, notice));
        }
        if self.on_chip.is_idle() {
            self.due = Clocks::ZERO;
        }
        u32::from(self.chip.interrupt_line_is_high)
    }

    #[inline]
    fn due(&self) -> Clocks {
        self.due
    }

    fn notice(&mut self, bus: &mut Bus) {
        // An image or a script may set the options before the first instruction runs.
        if self.started.is_some_and(|(at, options)| at == bus.now && options != Self::options_of_reset(bus)) {
            self.reset(bus);
        }
        self.change(bus, |board, bus| {
            board.on_chip.follow_remapping(bus);
            board.on_chip.peripherals.notice(bus);
            let is_devices = |cell: &Cell| board.driver(bus, *cell) != Driver::Cpu;
            let wanted: Vec<_> = bus.wiring.observed.iter().copied().filter(is_devices).collect();
            if !wanted.iter().eq(board.observed.iter().map(|(cell, _)| cell)) {
                let ports = wanted.iter().filter_map(|&cell| Contents::of(board.chip, cell).port_of_latch());
                board.on_chip.peripherals.heed(bus, ports.fold(0, |pins, port| pins | of_port(port, 0xff)));
                let seen = wanted
                    .into_iter()
                    .map(|cell| (cell, board.on_chip.look(bus, Contents::of(board.chip, cell), cell).0));
                (board.observed, board.observe_at) = (seen.collect(), Clocks::NEVER);
            }
        });
    }

    fn attend(&mut self, bus: &mut Bus) -> Action {
        self.catch_up(bus);
        let system = &mut self.on_chip.peripherals.system;
        if let Some(cause) = system.reset {
            system.reset_flags |= cause.flag();
            if matches!(cause, ResetCause::WindowWatchdog | ResetCause::IndependentWatchdog) {
                bus.fault(Fault::Watchdog);
            }
            return Action::Restart(self.reset(bus));
        }
        let Some(irq) = self.on_chip.chosen_interrupt(bus).filter(|_| !self.on_chip.peripherals.system.is_stalled)
        else {
            self.book(bus);
            return if self.on_chip.is_idle() { Action::Sleep(1) } else { Action::Run };
        };
        Action::Interrupt(self.interrupt(bus, irq))
    }

    fn begin_interrupt(&mut self, bus: &mut Bus, handler: u32) -> Option<u32> {
        let irq = (0..IRQS).find(|&irq| vector(irq) == handler)?;
        self.catch_up(bus);
        Some(self.interrupt(bus, irq))
    }

    fn accepts_interrupt(&self, bus: &Bus, handler: u32) -> bool {
        let OnChip { interrupts, peripherals, .. } = &self.on_chip;
        let requests = (0..IRQS).find(|&irq| vector(irq) == handler).map_or(0, |irq| 1 << irq);
        !peripherals.system.is_stalled && interrupts.choose(requests, bus.regs[MASK]).is_some()
    }

    fn serial_line(&self, uart: usize) -> Option<usize> {
        let is_it = |unit: &&Unit| unit.kind.name == "uart" && (uart == 0 || usize::from(unit.number()) == uart);
        self.chip.units.iter().find(is_it).map(|unit| unit.line.into())
    }

    fn in_interrupt(&self) -> bool {
        self.on_chip.interrupts.depth > 0
    }

    fn interrupt_mask(&self, regs: &Regs) -> u64 {
        regs[MASK].into()
    }

    fn peek(&mut self, bus: &mut Bus, cell: Cell) -> u32 {
        match Contents::of(self.chip, cell) {
            // These are peeked a lot, and no device has a hand in them.
            contents @ (Contents::Memory(_) | Contents::Cpu | Contents::Sleep) => {
                self.on_chip.look(bus, contents, cell).0
            }
            contents => self.change(bus, |board, bus| board.on_chip.look(bus, contents, cell).0),
        }
    }

    fn latch(&mut self, bus: &mut Bus, cell: Cell) -> u32 {
        match Contents::of(self.chip, cell).port() {
            Some(port) => self.on_chip.look(bus, Contents::Outside(port), cell).0,
            None => self.peek(bus, cell),
        }
    }

    fn poke(&mut self, bus: &mut Bus, cell: Cell, value: u32) {
        let contents = Contents::of(self.chip, cell);
        match contents {
            Contents::Memory(address) if address != REMAP_OPTION => return bus.set(ROM, address, value as u8),
            Contents::Cpu => return registers::poke(bus.regs, cell, value),
            _ => {}
        }
        self.change(bus, |board, bus| board.on_chip.set(bus, contents, cell, value));
    }

    fn driver(&self, _: &Bus, cell: Cell) -> Driver {
        match Contents::of(self.chip, cell) {
            Contents::Outside(_) | Contents::Pins(_) => Driver::Outside,
            Contents::Memory(_) | Contents::Cpu | Contents::Register(_, Owner::Cpu) => Driver::Cpu,
            _ => Driver::Device,
        }
    }

    fn forgets_writes(&self, _: Space, address: u32) -> bool {
        let Some(Owner::Unit(unit, register)) = self.chip.owner(address) else { return false };
        self.on_chip.peripherals.get(unit.into()).1.forgets(register.into())
    }

    fn forecast(&self) -> &dyn Forecast {
        self
    }

    fn sync(&mut self, bus: &mut Bus) {
        self.change(bus, |board, bus| board.on_chip.peripherals.sync(bus));
    }

    fn stimulate(&mut self, bus: &mut Bus, changes: Vec<Stimulus>) {
        self.change(bus, |board, _| board.stimuli = changes.into());
    }

    fn registers(&mut self, bus: &mut Bus) -> Vec<Register> {
        registers::list(bus.regs)
    }

    fn stack_peak(&self, bus: &Bus) -> u32 {
        bus.regs[SP_LOWEST]
    }

    fn hardware(&mut self, bus: &mut Bus) -> Vec<Hardware> {
        self.sync(bus);
        reports::hardware(self.chip, &self.on_chip.peripherals, &self.on_chip.interrupts, bus)
    }
}
