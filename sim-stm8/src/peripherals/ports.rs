//! The ports, and the levels on their pins.
//!
//! A pin that the chip drives has that level. Any other is high unless the outside world or a part pulls it low.

use blessim_core::Time;
use blessim_core::circuit::{Circuit, Drive};

use crate::device::Outputs;
use crate::pins::{PORT_NAMES, Pins, in_port, of_port};

/// The registers of a port, in the order of their addresses.
pub const PORT_REGISTERS: [&str; 5] = ["ODR", "IDR", "DDR", "CR1", "CR2"];
pub const ODR: u8 = 0;
pub const IDR: u8 = 1;
pub const DDR: u8 = 2;
pub const CR1: u8 = 3;
pub const CR2: u8 = 4;

#[derive(Clone)]
pub struct Ports {
    /// Each register of all the ports at once.
    registers: [Pins; 5],
    open_drains: Pins,
    /// What the devices do to the pins.
    pub alternate: Outputs<Pins>,
    /// The pins that a script or a waveform pulls low.
    pub outside_low: Pins,
    /// The pins that are high.
    pub levels: Pins,
    /// Those among them that the chip drives or pulls high.
    pub raised: Pins,
    /// The pins that parts are joined to.
    pub wired: Pins,
    /// A bit for each port that has any of them.
    wired_ports: u16,
    /// What the circuit was last told: the pins that are low, and those that float.
    told: [Option<Drive>; PORT_NAMES.len()],
}

impl Ports {
    pub fn new(open_drains: Pins) -> Self {
        Self {
            registers: [0, !0, 0, 0, 0],
            open_drains,
            alternate: Outputs { taken: 0, low: 0, high: 0, analog: 0 },
            outside_low: 0,
            levels: !0,
            raised: 0,
            wired: 0,
            wired_ports: 0,
            told: [None; _],
        }
    }

    #[inline]
    pub fn read(&self, port: usize, register: u8) -> u8 {
        in_port(self.registers[usize::from(register)], port)
    }

    #[inline]
    pub fn write(&mut self, port: usize, register: u8, value: u8) {
        if register != IDR {
            let bits = &mut self.registers[usize::from(register)];
            *bits = *bits & !of_port(port, 0xff) | of_port(port, value);
        }
    }

    /// ODR of each port in turn.
    #[inline]
    pub fn latches(&self) -> [u8; 16] {
        self.registers[usize::from(ODR)].to_le_bytes()
    }

    /// The pins that read as high, in IDR and for the devices.
    #[inline]
    pub fn inputs(&self) -> Pins {
        self.registers[usize::from(IDR)]
    }

    #[inline]
    pub fn set_inputs(&mut self, inputs: Pins) {
        self.registers[usize::from(IDR)] = inputs;
    }

    /// The inputs whose interrupt is enabled.
    pub fn interrupting(&self) -> Pins {
        self.registers[usize::from(CR2)] & !self.registers[usize::from(DDR)]
    }

    /// Looks at what the parts are joined to. They may be others than before.
    pub fn connect(&mut self, circuit: &Circuit) {
        let layout = circuit.layout();
        let ports = layout.first_nets.iter().enumerate().filter_map(|(port, first)| Some((port, (*first)?)));
        self.wired = ports.fold(0, |pins, (port, first)| pins | of_port(port, (layout.wired >> first) as u8));
        self.wired_ports = (0..PORT_NAMES.len()).map(|port| u16::from(in_port(self.wired, port) != 0) << port).sum();
        self.told = [None; _];
    }

    /// Tells the parts what the chip now does to its pins, and gives what [`Ports::inputs`] is to become.
    #[inline]
    pub fn drive(&mut self, circuit: &mut Circuit, now: impl Fn() -> Time) -> Pins {
        let [odr, _, ddr, cr1, _] = self.registers;
        let Outputs { taken, low, high, analog } = self.alternate;
        let low = ddr & !odr & !taken | low;
        let high = (ddr & odr & cr1 & !taken | high) & !self.open_drains;
        let pulled_up = !ddr & cr1 & !taken & !self.open_drains;
        let mut pulled_low = self.outside_low;
        if self.wired != 0 {
            let [lows, highs] = [low | self.outside_low & !high, high | pulled_up].map(Pins::to_le_bytes);
            let ports = ports_in(self.wired_ports);
            for port in ports.clone() {
                let drive = Drive { low: lows[port], floating: !(lows[port] | highs[port]) };
                if self.told[port].replace(drive) != Some(drive) {
                    circuit.drive_port(now(), port, drive);
                }
            }
            pulled_low |= ports.fold(0, |pins, port| pins | of_port(port, !circuit.port_input(port)));
        }
        self.levels = !low & (high | !pulled_low);
        self.raised = self.levels & (high | pulled_up);
        self.levels & !analog
    }
}

/// The ports whose bits are set.
#[inline]
fn ports_in(set: u16) -> impl Iterator<Item = usize> + Clone {
    let rests = std::iter::successors(Some(set), |&rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}
