//! The ports: what makes each pin high or low.
//!
//! A pin is high unless the chip, the outside world or a part pulls it low. The chip does so for a 0 in the latch or
//! for a unit, if the pin's mode lets it. The pins that feed devices are sampled once in a machine cycle.

use blessim_core::Clocks;

use crate::units::pin::{MOST_UARTS, Pins, Routes, in_port, of_port};

/// The inputs of the 8051's own devices, in the order of [`Routes::signals`].
pub type Inputs = u8;
pub const T2: Inputs = 0x01;
pub const T2EX: Inputs = 0x02;
/// INT1 is the next one up.
pub const INT0: Inputs = 0x04;
/// T1 is the next one up.
pub const T0: Inputs = 0x10;

#[derive(Clone)]
pub struct Ports {
    /// The latches of the ports that are `wired`. Those of pins that nothing heeds may be behind their cells.
    pub latches: Pins,
    /// What the outside world drives.
    pub outside: Pins,
    /// What the parts on the board do.
    pub from_parts: Pins,
    /// The pins whose latches units override, and those that units pull low.
    pub taken_by_units: Pins,
    pub low_by_units: Pins,
    pub routes: Routes,
    /// The levels that all of these make, as of `work_out_levels`. The chip's own outputs are no inputs of
    /// its devices, so what units, UARTs and timer 2 pull low is left out.
    pub levels: Pins,
    /// The ports on which anything but the CPU depends, so that accesses to them must be seen.
    pub wired: Pins,
    /// Pins among those whose every access is known to reach the board.
    pub tracked: Pins,
    /// The serial ports that firmware or a line has used. The pins of the others are plain memory.
    pub are_uarts_used: [bool; MOST_UARTS],
    /// The pins that a UART may pull low, or timer 2 once it has used its pins.
    pub of_devices: Pins,
    /// The inputs that a device samples.
    pub listened: Inputs,
    /// Their last sample. All others are high.
    pub sampled: Inputs,
    /// The edges of the last sample, which counters count in the next cycle.
    pub edges: Inputs,
    /// The same for the units: their pins, the last sample, and its falling and rising edges.
    pub listened_by_units: Pins,
    pub sampled_for_units: Pins,
    pub edges_for_units: [Pins; 2],
    /// The pins whose every change a device must be told of.
    pub heeded: Pins,
    /// The next sample that may differ from the last, or that follows edges.
    pub next: Clocks,
}

impl Default for Ports {
    fn default() -> Self {
        Self {
            latches: !0,
            outside: !0,
            from_parts: !0,
            taken_by_units: 0,
            low_by_units: 0,
            routes: Routes::default(),
            levels: !0,
            wired: 0,
            tracked: 0,
            are_uarts_used: [false; _],
            of_devices: 0,
            listened: 0,
            sampled: !0,
            edges: 0,
            listened_by_units: 0,
            sampled_for_units: !0,
            edges_for_units: [0; 2],
            heeded: 0,
            next: Clocks::NEVER,
        }
    }
}

/// Gives one port's byte of a set of pins a new value.
#[inline]
pub fn set_port(pins: &mut Pins, port: usize, byte: u8) {
    *pins = *pins & !in_port(port, 0xff) | in_port(port, byte);
}

impl Ports {
    /// The state after a reset, which leaves the outside world alone.
    pub fn reset(&self) -> Self {
        let Self { outside, from_parts, wired, tracked, are_uarts_used, .. } = *self;
        Self { outside, from_parts, wired, tracked, are_uarts_used, levels: outside & from_parts, ..Self::default() }
    }

    #[inline]
    pub fn is_wired(&self, port: usize) -> bool {
        of_port(self.wired, port) != 0
    }

    #[inline]
    fn low_by_latches(&self) -> Pins {
        !self.latches & !(self.routes.taken | self.taken_by_units | self.routes.inputs)
    }

    /// The pins that the latches and the units pull low.
    #[inline]
    pub fn pulled_low(&self) -> Pins {
        self.low_by_latches() | self.low_by_units & !self.routes.inputs
    }

    /// Follows a change of anything that drives a pin, and gives the pins that have moved.
    #[inline]
    pub fn work_out_levels(&mut self) -> Pins {
        let levels = !self.low_by_latches() & self.outside & self.from_parts;
        std::mem::replace(&mut self.levels, levels) ^ levels
    }

    /// Flips latches that no device has needed to follow. T0 and T1 are not counted then, and make no edges.
    #[inline]
    pub fn flip_unheeded(&mut self, pins: Pins) {
        self.latches ^= pins;
        self.levels = self.levels & !pins | !self.low_by_latches() & self.outside & self.from_parts & pins;
        for (pin, input) in [(self.routes.signals[4], T0), (self.routes.signals[5], T0 << 1)] {
            if pins & pin != 0 {
                self.sampled = self.sampled & !input | if self.levels & pin != 0 { input } else { 0 };
            }
        }
    }

    /// The pins of some inputs.
    #[inline]
    pub fn pins_of(&self, inputs: Inputs) -> Pins {
        self.routes.signals.iter().enumerate().fold(0, |all, (n, pin)| all | Pins::from(inputs >> n & 1) * pin)
    }

    /// What a sample would give now.
    #[inline]
    pub fn inputs(&self) -> Inputs {
        let high = self.routes.signals.iter().rfold(0xff, |high, pin| high << 1 | u8::from(pin & !self.levels == 0));
        high ^ self.routes.inverted | !self.listened
    }

    /// The pins of units that a sample would find changed.
    #[inline]
    pub fn moved_for_units(&self) -> Pins {
        (self.levels ^ self.sampled_for_units) & self.listened_by_units
    }

    /// Samples these inputs too from now on, and these pins for the units. Where they stand is no edge.
    pub fn listen(&mut self, inputs: Inputs, for_units: Pins) {
        let new = inputs & !self.listened;
        self.listened |= new;
        self.sampled &= self.inputs() | !new;
        let new = for_units & !std::mem::replace(&mut self.listened_by_units, for_units);
        self.sampled_for_units = self.sampled_for_units & !new | self.levels & new;
        let of_uarts = self.routes.uarts.as_flattened().iter().fold(0, |all, pin| all | pin);
        self.heeded = self.pins_of(self.listened & !(3 * T0)) | for_units | of_uarts;
        self.of_devices = of_uarts | self.pins_of(self.listened & T2);
    }
}
