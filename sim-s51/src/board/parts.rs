//! The chip's end of the wires to the parts on a board.

use blessim_core::circuit::{Circuit, Drive, Nets};
use blessim_core::{Bus, Clocks, Time};

use crate::devices::Devices;
use crate::devices::ports::set_port;
use crate::units::pin::{MOST_PORTS, Pins, in_port, of_port, ports_of};

/// Keeps the ports and the circuit in step.
#[derive(Clone, Copy)]
pub struct PartsLink {
    /// When a part has booked something, or a device moves a pin that a part may see.
    pub next: Clocks,
    /// The pins that anything is wired to.
    wired: Pins,
    /// Until when no device moves one of them.
    steady_until: Clocks,
    /// The pins that the circuit was last told are low, and floating.
    told: [Pins; 2],
    /// The nets that the parts last pulled low, and the levels that this gives the pins.
    heard: Option<(Nets, Pins)>,
    /// The moment that the parts last booked and the frequency at that time, and the clock that this comes to.
    booked: ((Time, f64), Clocks),
}

impl PartsLink {
    pub const UNUSED: Self = Self {
        next: Clocks::NEVER,
        wired: 0,
        steady_until: Clocks::NEVER,
        told: [0; 2],
        heard: None,
        booked: ((Time::NEVER, 0.0), Clocks::NEVER),
    };

    /// Looks at which pins the circuit uses.
    pub fn connect(&mut self, devices: &mut Devices, bus: &mut Bus) {
        self.wired = (0..MOST_PORTS).fold(0, |all, port| all | in_port(port, bus.wiring.circuit.wired_pins(port)));
        self.heard = None;
        devices.wire(bus, self.wired);
        devices.book();
    }

    /// Whether anything is wired to one of these pins.
    #[inline]
    pub fn has_any(&self, pins: Pins) -> bool {
        self.wired & pins != 0
    }

    /// Passes on what has changed on either side by `now`, which the devices have been brought up to.
    #[inline(never)]
    pub fn follow(&mut self, devices: &mut Devices, bus: &mut Bus, now: Clocks) {
        let time = bus.wiring.timebase.time(now);
        bus.wiring.circuit.advance(time);
        let (low, steady_until) = devices.outputs(bus, now, self.wired);
        let (low, routes) = ((low | !devices.ports.outside) & self.wired, &devices.ports.routes);
        let floating = (routes.inputs | routes.open_drain) & self.wired;
        let [was_low, was_floating] = std::mem::replace(&mut self.told, [low, floating]);
        let circuit = &mut bus.wiring.circuit;
        for port in ports_of(was_low ^ low | was_floating ^ floating) {
            circuit.drive_port(time, port, Drive { low: of_port(low, port), floating: of_port(floating, port) });
        }
        self.steady_until = steady_until;
        self.listen(devices, bus, now);
    }

    /// The same, if nothing has changed but the latches of some pins of one port, on which no device has a say.
    #[inline(always)]
    pub fn follow_latches(&mut self, devices: &mut Devices, bus: &mut Bus, port: usize, changed: Pins) {
        let changed = changed & self.wired & devices.ports.outside;
        if changed != 0 {
            self.told[0] ^= changed;
            let ([low, floating], time) = (self.told.map(|pins| of_port(pins, port)), bus.time());
            bus.wiring.circuit.drive_port(time, port, Drive { low, floating });
            self.listen(devices, bus, bus.now);
        }
    }

    /// Takes in what the parts have answered and booked.
    #[inline(always)]
    fn listen(&mut self, devices: &mut Devices, bus: &mut Bus, now: Clocks) {
        let levels = self.levels(&bus.wiring.circuit);
        if std::mem::replace(&mut devices.ports.from_parts, levels) != levels {
            let present = std::mem::replace(&mut bus.now, now);
            devices.wire(bus, !levels);
            if devices.drive(bus) {
                devices.book();
            }
            bus.now = present;
        }
        self.next = self.steady_until.min(self.due(bus)).max(now + Clocks(1));
    }

    /// What the parts do to the pins. Most edges get no answer, so it is only worked out when it has changed.
    #[inline]
    fn levels(&mut self, circuit: &Circuit) -> Pins {
        if let Some((_, levels)) = self.heard.filter(|&(nets, _)| nets == circuit.pulled_low()) {
            return levels;
        }
        let mut levels = !0;
        ports_of(self.wired).for_each(|port| set_port(&mut levels, port, circuit.port_input(port)));
        self.heard = Some((circuit.pulled_low(), levels));
        levels
    }

    /// [`Bus::parts_due`], in the same way.
    #[inline]
    fn due(&mut self, bus: &Bus) -> Clocks {
        let booking = (bus.wiring.circuit.due(), bus.frequency());
        if self.booked.0 != booking {
            self.booked = (booking, bus.parts_due());
        }
        self.booked.1
    }
}
