//! What scripts can address, and the names that they know it by.

use blessim_core::{Area, AreaInfo, Cell, Name};

use crate::chip::{Chip, Owner};
use crate::cpu::ROM;
use crate::peripherals::ports::IDR;
use crate::pins::{PORT_NAMES, in_port};
use crate::registers::{self, FIRST_FREE_VIEW, HALTED};

/// For each port: what drives it from outside, and its pins.
const PINS: Area = Area::View(FIRST_FREE_VIEW);
/// For each unit, whether a script has left it its clock.
const SWITCHES: Area = Area::View(FIRST_FREE_VIEW + 1);
const SUPPLY: Area = Area::View(FIRST_FREE_VIEW + 2);
/// Settings that do nothing. They are there for scripts that tune µCsim with them.
const IDLE_SETTINGS: Area = Area::View(FIRST_FREE_VIEW + 3);
pub const IDLE_SETTING_COUNT: usize = 32;

/// The end of the space `rom`, as scripts see it.
const ROM_SIZE: u32 = 0x28000;

/// What stands behind a cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Memory(u32),
    Register(u32, Owner),
    /// A register or a setting of the CPU.
    Cpu,
    Sleep,
    Outside(usize),
    Pins(usize),
    Switch(usize),
    Supply,
    IdleSetting(usize),
}

impl Contents {
    #[inline]
    pub fn of(chip: &Chip, cell: Cell) -> Self {
        let index = cell.address as usize;
        match cell.area {
            Area::Space(_) => match chip.owner(cell.address) {
                None | Some(Owner::Plain | Owner::Missing) => Self::Memory(cell.address),
                Some(owner) => Self::Register(cell.address, owner),
            },
            PINS => [Self::Outside, Self::Pins][index % 2](index / 2),
            SWITCHES => Self::Switch(index),
            SUPPLY => Self::Supply,
            IDLE_SETTINGS => Self::IdleSetting(index),
            _ if cell == HALTED => Self::Sleep,
            _ => Self::Cpu,
        }
    }

    /// The port whose ODR may change it.
    pub fn port_of_latch(self) -> Option<usize> {
        if let Self::Register(_, Owner::Port(port, _)) = self { Some(port.into()) } else { self.port() }
    }

    /// The port whose pins it shows or drives.
    pub fn port(self) -> Option<usize> {
        match self {
            Self::Outside(port) | Self::Pins(port) => Some(port),
            Self::Register(_, Owner::Port(port, IDR)) => Some(port.into()),
            _ => None,
        }
    }
}

pub fn areas(chip: &Chip) -> Vec<AreaInfo> {
    let view =
        |area, name, size: usize, width| AreaInfo { area, name, start: 0, size: size as u32, width, listed: false };
    let rom = AreaInfo { listed: true, ..view(Area::Space(ROM), "rom", ROM_SIZE as usize, 8) };
    let own = [
        view(PINS, "port_cfg", 2 * chip.package.ports, 8),
        view(SWITCHES, "device_cfg", chip.units.len(), 32),
        view(SUPPLY, "supply_cfg", 1, 16),
        view(IDLE_SETTINGS, "other_cfg", IDLE_SETTING_COUNT, 32),
    ];
    [&[rom][..], &registers::areas(), &own].concat()
}

/// All the names of a chip's cells. They are made once, as they are kept for good.
pub fn names(chip: &Chip) -> Vec<Name> {
    let mut names = registers::names();
    let mut add = |parts: &[&str], cell, bit| names.push(Name { name: parts.concat().leak(), cell, bit });
    let cell = |area, index: usize| Cell { area, address: index as u32 };
    let mut idle = (0..IDLE_SETTING_COUNT).map(|index| cell(IDLE_SETTINGS, index));
    let mut idle = || idle.next().unwrap_or(cell(IDLE_SETTINGS, 0));
    for (register, address) in chip.registers.iter().filter_map(|register| Some((register, register.address?))) {
        add(&[register.name], ROM.cell(address), None);
        let unit = register.name.split('_').next().unwrap_or_default();
        for (bit, mask) in register.bits.iter().filter(|(_, mask)| mask.is_power_of_two()) {
            add(&[unit, "_", bit], ROM.cell(address), Some(mask.trailing_zeros() as u8));
        }
    }
    for (port, name) in PORT_NAMES.into_iter().enumerate().take(chip.package.ports) {
        let (lower, pins) = (&name.to_lowercase(), cell(PINS, 2 * port + 1));
        add(&[lower, "_pins"], cell(PINS, 2 * port), None);
        add(&[lower, "_pin"], cell(PINS, 2 * port), None);
        add(&[name], pins, None);
        for (register, offset) in ["_odr", "_idr", "_ddr"].into_iter().zip(0..) {
            add(&[lower, register], ROM.cell(Chip::port_register(port, offset)), None);
        }
        for (bit, digit) in (0..8).zip(["0", "1", "2", "3", "4", "5", "6", "7"]) {
            if in_port(chip.package.pins, port) >> bit & 1 != 0 {
                add(&[name, digit], pins, Some(bit));
            }
        }
        add(&[lower, "0_on"], idle(), None);
    }
    for (index, unit) in chip.units.iter().enumerate() {
        let name = &format!("{}{}", unit.listed_name, unit.number());
        add(&[name, "_on"], cell(SWITCHES, index), None);
        if unit.kind.name == "uart" {
            for setting in ["_check_often", "_flowctrl", "_able_receive", "_esc_char", "_nl"] {
                add(&[name, setting], idle(), None);
            }
            if let Some(data) = chip.registers.iter().find(|it| it.name.strip_prefix(unit.name) == Some("_DR")) {
                add(&[name, "_received_char"], ROM.cell(data.address.unwrap_or_default()), None);
            }
        }
    }
    add(&["itc0_on"], idle(), None);
    add(&["vdd_mv"], cell(SUPPLY, 0), None);
    names
}
