//! All that is around the CPU on the chip, and the order in which things happen there.
//!
//! A device is left alone until it is accessed or due. The edges of its outputs are worked through one by one only
//! on pins that something depends on, and they cut the CPU's run short only if they could lead to an interrupt.

pub mod exti;
mod master_clock;
pub mod ports;
mod socket;

use std::hint::cold_path;

use blessim_core::{Bus, Clocks};

use self::exti::Exti;
use self::master_clock::MasterClock;
pub use self::master_clock::Tick;
use self::ports::{IDR, ODR, Ports};
pub use self::socket::Socket;
use self::socket::Watched;
use crate::chip::Chip;
use crate::cpu::ROM;
use crate::device::{Clock, Clocking, Device, Io, Outputs, Registers, System};
use crate::memory::REMAP_OPTION;
use crate::pins::{Pins, in_port, of_port};

/// How often devices may answer one another's edges at one moment.
const MOST_ROUNDS: usize = 16;

#[derive(Clone)]
pub struct Peripherals {
    chip: &'static Chip,
    /// One of each for each of the chip's units.
    devices: Vec<Box<dyn Device>>,
    sockets: Vec<Socket>,
    pub ports: Ports,
    pub exti: Exti,
    pub system: System,
    master: MasterClock,
    /// The clocking that is in force. The clock tree changes the one in `system`.
    clocking: Clocking,
    is_halted: bool,
    /// The moment up to which everything has been worked through.
    now: Tick,
    watched: Watched,
    /// Whether an edge of a device's output may lead to an interrupt.
    edges_are_urgent: bool,
    /// Whether the levels must be worked out again, and whether `watched` must.
    pins_are_stale: bool,
    watched_is_stale: bool,
    /// The earliest `next` and `due` of the sockets and all their requests, unless a device has been called since.
    of_sockets: Option<(Tick, Tick, u32)>,
    /// When something next happens, and when the CPU must next be stopped for it.
    pub next: Tick,
    pub due: Clocks,
    /// A bit for each interrupt that is requested.
    pub requests: u32,
}

impl Peripherals {
    /// It has no devices until it is reset.
    pub fn new(chip: &'static Chip) -> Self {
        let clocking = Clocking { master_hertz: 0.0, cpu_shift: 0, gates: !0 };
        let Chip { memory, millivolts, .. } = chip;
        Self {
            chip,
            devices: Vec::new(),
            sockets: chip.units.iter().map(Socket::new).collect(),
            ports: Ports::new(chip.package.open_drains),
            exti: Exti::AFTER_RESET,
            system: System {
                memory,
                starts_on_crystal: chip.starts_on_crystal,
                clocking,
                millivolts: *millivolts,
                is_stalled: false,
                reset: None,
                reset_flags: 0,
            },
            master: MasterClock::default(),
            clocking,
            is_halted: false,
            now: Tick::default(),
            watched: Watched::default(),
            edges_are_urgent: false,
            pins_are_stale: true,
            watched_is_stale: true,
            of_sockets: None,
            next: Tick::NEVER,
            due: Clocks::NEVER,
            requests: 0,
        }
    }

    /// Makes all devices anew. The ports' registers have been given their values.
    pub fn reset(&mut self, bus: &mut Bus) {
        (self.exti, self.is_halted) = (Exti::AFTER_RESET, false);
        (self.system.is_stalled, self.system.reset) = (false, None);
        self.devices = (self.chip.units.iter().enumerate())
            .map(|(n, unit)| {
                let io = &mut io(bus, &self.sockets[n], &self.master, self.now, &mut self.system, &self.ports);
                (unit.kind.build)(Registers::after_reset(unit), io)
            })
            .collect();
        self.reclock(bus);
        self.reroute(bus);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Socket, &dyn Device)> {
        self.sockets.iter().zip(self.devices.iter().map(Box::as_ref))
    }

    pub fn get(&self, unit: usize) -> (&Socket, &dyn Device) {
        (&self.sockets[unit], &*self.devices[unit])
    }

    #[inline]
    pub fn tick(&self, moment: Clocks) -> Tick {
        self.master.tick(moment)
    }

    #[inline]
    pub fn cycle(&self, tick: Tick) -> Clocks {
        self.master.cycle(tick)
    }

    /// Goes on to a moment at or before [`Peripherals::next`], and works through what happens then.
    #[inline]
    pub fn go_to(&mut self, bus: &mut Bus, moment: Tick) {
        self.now = self.now.max(moment);
        if self.next <= self.now {
            self.happen(bus);
        }
    }

    fn happen(&mut self, bus: &mut Bus) {
        if !bus.wiring.circuit.is_empty() && self.tick(bus.parts_due()) <= self.now {
            let time = self.master.time(self.now, &bus.wiring.timebase);
            bus.wiring.circuit.advance(time);
            self.pins_are_stale = true;
            self.settle_pins(bus);
        }
        for unit in 0..self.sockets.len() {
            if self.sockets[unit].next <= self.now {
                self.call(bus, unit, |_, _| {});
            }
        }
        self.settle(bus);
    }

    /// Brings a device up to now, and lends it out.
    #[inline]
    pub fn with<T>(&mut self, bus: &mut Bus, unit: usize, f: impl FnOnce(&mut dyn Device, &mut Io) -> T) -> T {
        let result = self.call(bus, unit, f);
        self.settle(bus);
        result
    }

    /// The cycle of the CPU in which a device's clock has a count.
    #[inline]
    pub fn cycle_of(&self, bus: &Bus, unit: usize, count: Clocks) -> Clocks {
        if count == Clocks::ZERO {
            return count;
        }
        self.cycle(self.sockets[unit].tick(count, &self.master, &bus.wiring.timebase))
    }

    #[inline]
    fn call<T>(&mut self, bus: &mut Bus, unit: usize, f: impl FnOnce(&mut dyn Device, &mut Io) -> T) -> T {
        let (device, socket) = (&mut *self.devices[unit], &mut self.sockets[unit]);
        let io = &mut io(bus, socket, &self.master, self.now, &mut self.system, &self.ports);
        device.advance(io);
        let result = f(device, io);
        let changes = socket.update(device, self.watched, &self.master, &bus.wiring.timebase);
        if changes.outputs {
            self.follow_outputs();
        }
        self.watched_is_stale |= changes.inputs;
        self.of_sockets = None;
        result
    }

    /// Sums up what the devices do to the pins.
    #[inline(never)]
    fn follow_outputs(&mut self) {
        let mut all = Outputs { taken: 0, low: 0, high: 0, analog: 0 };
        for Socket { outputs: Outputs { taken, low, high, analog }, .. } in &self.sockets {
            all = Outputs {
                taken: all.taken | taken,
                low: all.low | low,
                high: all.high | high,
                analog: all.analog | analog,
            };
        }
        (self.ports.alternate, self.pins_are_stale) = (all, true);
    }

    fn advance_all(&mut self, bus: &mut Bus) {
        (0..self.devices.len()).for_each(|unit| self.call(bus, unit, |_, _| {}));
    }

    /// Brings every device up to now.
    pub fn sync(&mut self, bus: &mut Bus) {
        self.advance_all(bus);
        self.settle(bus);
    }

    /// The serial lines or the circuit may have been changed from outside.
    pub fn notice(&mut self, bus: &mut Bus) {
        let wired = self.ports.wired;
        self.ports.connect(&bus.wiring.circuit);
        self.pins_are_stale = true;
        self.watched_is_stale |= wired != self.ports.wired;
        self.sync(bus);
    }

    /// Follows the remapping option, which takes effect at once.
    pub fn reroute(&mut self, bus: &mut Bus) {
        let option = bus.get(ROM, REMAP_OPTION);
        self.sockets.iter_mut().for_each(|socket| socket.route(option));
        self.exti.tli = self.chip.package.tli.pin(option);
        self.follow_outputs();
        self.watched_is_stale = true;
        self.sync(bus);
    }

    /// Changes a port's registers, or what pulls its pins from outside.
    #[inline]
    pub fn change_ports(&mut self, bus: &mut Bus, change: impl FnOnce(&mut Ports)) {
        change(&mut self.ports);
        self.pins_are_stale = true;
        self.watched_is_stale |= self.ports.interrupting() != self.exti.enabled;
        // A pin that becomes an output does not interrupt with its first edge.
        self.exti.enabled &= self.ports.interrupting();
        self.settle(bus);
    }

    /// Takes in what the firmware has written unseen to the ODR bits of pins that nothing follows.
    #[inline]
    pub fn read_latches(&mut self, bus: &mut Bus) {
        let latches = self.ports.latches();
        let cell = |bus: &Bus, port| bus.byte(ROM.home(Chip::port_register(port, ODR)));
        if (0..self.chip.package.ports).zip(latches).any(|(port, latch)| cell(bus, port) != latch) {
            cold_path();
            (0..self.chip.package.ports).for_each(|port| self.ports.write(port, ODR, cell(bus, port)));
            self.change_ports(bus, |_| {});
        }
    }

    /// From now on each change of these pins' ODR bits is seen.
    pub fn heed(&self, bus: &mut Bus, pins: Pins) {
        for port in 0..self.chip.package.ports {
            bus.heed(ROM, Chip::port_register(port, ODR), 0, in_port(pins, port));
        }
    }

    /// Brings the pins of a port up to now, and says until when they stay as they are.
    pub fn look_at_port(&mut self, bus: &mut Bus, port: usize) -> Clocks {
        let (pins, mut steady_until) = (of_port(port, 0xff), Clocks::NEVER);
        for unit in 0..self.sockets.len() {
            if self.sockets[unit].moves(pins) {
                self.with(bus, unit, |_, _| {});
                steady_until = steady_until.min(self.cycle_of(bus, unit, self.sockets[unit].next_edge));
            }
        }
        if self.ports.wired & pins != 0 { steady_until.min(self.cycle(self.next)) } else { steady_until }
    }

    /// The pins on which a device has an edge to come.
    pub fn moving_pins(&self) -> Pins {
        self.sockets.iter().filter(|socket| socket.moves(!0)).fold(0, |pins, it| pins | it.outputs.taken | it.hears)
    }

    pub fn is_halted(&self) -> bool {
        self.is_halted
    }

    /// HALT stops the master clock and the CPU's.
    pub fn set_halted(&mut self, bus: &mut Bus, is_halted: bool) {
        if std::mem::replace(&mut self.is_halted, is_halted) != is_halted {
            (0..self.devices.len())
                .for_each(|unit| self.call(bus, unit, |device, io| device.set_halted(io, is_halted)));
            self.reclock(bus);
        }
    }

    /// A script takes a device's clock away, or gives it back.
    pub fn set_on(&mut self, bus: &mut Bus, unit: usize, is_on: bool) {
        self.sockets[unit].is_on = is_on;
        self.reclock(bus);
    }

    /// Whether the firmware has left the gate of a device's clock open.
    pub fn is_clocked(&self, unit: usize) -> bool {
        self.chip.units[unit].gate & !self.clocking.gates == 0
    }

    /// Puts in force what the clock tree has changed. The present moment must be the CPU's.
    #[inline]
    pub fn follow_clock_tree(&mut self, bus: &mut Bus) {
        if self.system.clocking != self.clocking {
            self.reclock(bus);
        }
    }

    #[cold]
    fn reclock(&mut self, bus: &mut Bus) {
        self.clocking = self.system.clocking;
        let Clocking { master_hertz, cpu_shift, .. } = self.clocking;
        self.master.divide(bus.now, cpu_shift);
        bus.set_frequency(master_hertz / f64::from(1 << cpu_shift));
        for unit in 0..self.sockets.len() {
            let is_open = self.is_clocked(unit) && !self.is_halted && self.sockets[unit].is_on;
            let socket = &mut self.sockets[unit];
            if socket.unit.kind.clock != Clock::Nanoseconds {
                socket.gate.set_open(socket.source(self.now, &self.master, &bus.wiring.timebase), is_open);
            }
        }
        self.sync(bus);
    }

    /// Lets everything follow a change, and books what comes next.
    #[inline]
    pub fn settle(&mut self, bus: &mut Bus) {
        if self.pins_are_stale {
            self.settle_pins(bus);
        }
        if self.watched_is_stale {
            self.watch(bus);
        }
        let parts_due = if bus.wiring.circuit.is_empty() { Tick::NEVER } else { self.tick(bus.parts_due()) };
        let (next, due, requests) = *self.of_sockets.get_or_insert_with(|| {
            self.sockets.iter().fold((Tick::NEVER, Tick::NEVER, 0), |(next, due, requests), socket| {
                (next.min(socket.next), due.min(socket.due), requests | socket.requests)
            })
        });
        let (next, due) = (next.min(parts_due), due.min(parts_due));
        (self.next, self.requests) = (next, requests | self.exti.requests(self.ports.inputs()));
        self.due = self.cycle(if self.edges_are_urgent { next } else { due });
    }

    fn settle_pins(&mut self, bus: &mut Bus) {
        for _ in 0..MOST_ROUNDS {
            if !std::mem::take(&mut self.pins_are_stale) {
                return;
            }
            let wiring = &mut *bus.wiring;
            let inputs = self.ports.drive(&mut wiring.circuit, || self.master.time(self.now, &wiring.timebase));
            self.take_inputs(bus, inputs);
        }
    }

    /// Gives the pins their new levels, and tells those that follow them.
    #[inline]
    fn take_inputs(&mut self, bus: &mut Bus, inputs: Pins) {
        let changed = inputs ^ self.ports.inputs();
        if changed & self.exti.enabled != 0 {
            self.exti.follow(changed, inputs);
        }
        let followed = changed & self.watched.by_devices;
        let units = if followed == 0 { 0..0 } else { 0..self.sockets.len() };
        for unit in units.clone() {
            if self.sockets[unit].follows & followed != 0 {
                self.call(bus, unit, |_, _| {});
            }
        }
        self.ports.set_inputs(inputs);
        for unit in units {
            let socket = &self.sockets[unit];
            if socket.hears & followed != 0 {
                let signals = socket.signals_on(socket.hears & followed);
                self.call(bus, unit, |device, io| device.heard(io, signals));
            }
        }
    }

    /// Works out anew which edges matter.
    #[cold]
    fn watch(&mut self, bus: &mut Bus) {
        // A pin that nothing has watched may be behind, and its catching up is no edge.
        self.advance_all(bus);
        self.settle_pins(bus);
        self.exti.enabled = self.ports.interrupting();
        let (hears, by_devices) = self.sockets.iter().fold((0, 0), |all, it| (all.0 | it.hears, all.1 | it.follows));
        self.watched = Watched { by_others: self.ports.wired | self.exti.enabled, by_devices };
        self.heed(bus, self.ports.wired | by_devices);
        self.edges_are_urgent = (hears | self.exti.enabled) & (self.ports.wired | self.ports.alternate.taken) != 0;
        self.advance_all(bus);
        self.watched_is_stale = false;
    }

    /// What a port's register holds, and until when.
    #[inline]
    pub fn read_port(&mut self, bus: &mut Bus, port: usize, register: u8) -> (u8, Clocks) {
        let steady_until = if register == IDR { self.look_at_port(bus, port) } else { Clocks::NEVER };
        (self.ports.read(port, register), steady_until)
    }
}

#[inline]
fn io<'a, 'b>(
    bus: &'a mut Bus<'b>,
    socket: &'a Socket,
    master: &MasterClock,
    now: Tick,
    system: &'a mut System,
    ports: &Ports,
) -> Io<'a, 'b> {
    Io {
        now: socket.gate.count(socket.source(now, master, &bus.wiring.timebase)),
        cpu_now: master.cycle(now),
        bus,
        system,
        unit: socket.unit,
        pins: &socket.pins,
        levels: ports.inputs(),
        raised: ports.raised,
    }
}
