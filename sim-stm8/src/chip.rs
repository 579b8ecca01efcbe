//! A chip, as its file describes it.

use std::sync::OnceLock;

use blessim_core::Name;
use blessim_core::chip::Registers;

use crate::device::Unit;
use crate::memory::{CPU_PAGE, IO_PAGE, Memory};
use crate::pins::{Pins, Route};

/// The interrupts that the vectors have room for.
pub const IRQS: u8 = 30;

/// Everything about a chip that never changes.
#[derive(Clone)]
pub struct Chip {
    pub memory: Memory,
    pub millivolts: u32,
    pub package: Package,
    pub units: Vec<Unit>,
    pub registers: &'static Registers,
    /// The owner of each address of [`IO_PAGE`], and then of [`CPU_PAGE`].
    pub owners: Vec<Owner>,
    /// The names that scripts know, once one has asked for them.
    pub names: OnceLock<Vec<Name>>,
    /// Whether the CPU runs at the crystal's frequency until the firmware sets a clock, as in µCsim.
    pub starts_on_crystal: bool,
    /// The level that JRIH and JRIL see.
    pub interrupt_line_is_high: bool,
}

/// The ports, and what is special about their pins.
#[derive(Clone, Debug)]
pub struct Package {
    /// How many ports have registers, from port A on.
    pub ports: usize,
    /// The pins that are brought out.
    pub pins: Pins,
    /// Those that cannot be driven high or pulled up.
    pub open_drains: Pins,
    /// The pin of the top-level interrupt.
    pub tli: Route,
}

/// What answers at a register's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The chip has no such register.
    Missing,
    /// A byte that only keeps what is written.
    Plain,
    /// One of the CPU's own registers.
    Cpu,
    /// A port, and which of its five registers it is.
    Port(u8, u8),
    /// EXTI_CR1 or EXTI_CR2.
    Exti(u8),
    /// One of ITC_SPR1 to ITC_SPR8.
    Priorities(u8),
    /// One of [`Chip::units`], and which of its registers it is.
    Unit(u8, u8),
}

impl Chip {
    /// The address of one of a port's five registers.
    pub fn port_register(port: usize, register: u8) -> u32 {
        IO_PAGE.start + 5 * port as u32 + u32::from(register)
    }

    /// The place of an address in [`Chip::owners`], if a register can be there.
    #[inline]
    pub fn place(address: u32) -> Option<usize> {
        if IO_PAGE.contains(&address) {
            Some((address - IO_PAGE.start) as usize)
        } else {
            CPU_PAGE.contains(&address).then(|| IO_PAGE.len() + (address - CPU_PAGE.start) as usize)
        }
    }

    /// What answers at an address, or `None` if it is memory and not a register.
    #[inline]
    pub fn owner(&self, address: u32) -> Option<Owner> {
        Self::place(address).map(|place| self.owners[place])
    }
}
