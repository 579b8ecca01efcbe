//! Reads the keys of a chip's file.

use blessim_core::chip::{ChipFile, Entry, Keys, Register, Result};
use blessim_core::spelling::unknown;

use crate::chip::{Chip, IRQS, Owner, Package};
use crate::cpu::FLASH_START;
use crate::device::{Placed, Unit};
use crate::devices::KINDS;
use crate::memory::{CPU_PAGE, EEPROM_START, IO_PAGE, Memory, OPTION_PAGE};
use crate::peripherals::ports::PORT_REGISTERS;
use crate::pins::{PORT_NAMES, Pin, Pins, Route, of_port};
use crate::registers::MAPPED;

const MOST_UNITS: usize = 64;

pub fn read(file: &ChipFile) -> Result<Chip> {
    let root = file.root();
    let mut chip = Chip {
        memory: read_memory(root.get("memory")?)?,
        millivolts: read_supply(root.get("supply")?)?,
        package: read_package(root.get("ports")?)?,
        units: Vec::new(),
        registers: file.registers,
        owners: vec![Owner::Missing; IO_PAGE.len() + CPU_PAGE.len()],
        names: Default::default(),
        starts_on_crystal: false,
        interrupt_line_is_high: root.or("interrupt_line", true)?,
    };
    for (name, entry) in root.get::<Keys>("units")?.entries() {
        if chip.units.len() == MOST_UNITS {
            return Err(entry.error(format_args!("a chip can have {MOST_UNITS} units at most")));
        }
        chip.units.push(read_unit(name, entry.read()?)?);
    }
    if chip.units.iter().filter(|unit| unit.kind.name == "clock_tree").count() != 1 {
        return Err(root.error("the chip needs one unit of the kind `clock_tree`"));
    }
    assign_owners(&mut chip, root.get("registers")?)?;
    Ok(chip)
}

/// A number from `least` to `most`.
fn number(entry: Entry, least: u32, most: u32) -> Result<u32> {
    let number = Some(entry.read()?).filter(|number| (least..=most).contains(number));
    number.ok_or_else(|| entry.must_be(format_args!("from {least} to {most}")))
}

/// Reads volts, and gives millivolts.
fn read_supply(entry: Entry) -> Result<u32> {
    let volts = Some(entry.read::<f64>()?).filter(|volts| (1.0..=12.0).contains(volts));
    Ok((volts.ok_or_else(|| entry.must_be("in volts, from 1 to 12"))? * 1000.0).round() as u32)
}

fn read_memory(keys: Keys) -> Result<Memory> {
    let size = |key, least, most| number(keys.get(key)?, least, most);
    let ram = size("ram", 1, EEPROM_START)?;
    let block = size("block", 4, 128)?;
    if !block.is_power_of_two() {
        return Err(keys.get::<Entry>("block")?.must_be("a power of two"));
    }
    let unique_id = keys.optional("unique_id")?.map(|entry| number(entry, OPTION_PAGE.start, OPTION_PAGE.end - 12));
    Ok(Memory {
        ram: 0..ram,
        stack: ram - size("stack", 1, ram)?..ram,
        eeprom: EEPROM_START..EEPROM_START + size("eeprom", 0, OPTION_PAGE.start - EEPROM_START)?,
        flash: FLASH_START..FLASH_START + size("flash", 128, 128 << 10)?,
        block,
        page: size("page", block, 4096)?,
        reads_while_writing: keys.or("reads_while_writing", false)?,
        has_boot_rom: keys.or("boot_rom", false)?,
        unique_id: unique_id.transpose()?,
    })
}

fn read_package(keys: Keys) -> Result<Package> {
    Ok(Package {
        ports: number(keys.get("count")?, 1, PORT_NAMES.len() as u32)? as usize,
        pins: read_pins(keys.get("pins")?)?,
        open_drains: read_pins(keys.get("open_drain")?)?,
        tli: read_route(keys.get("tli")?)?,
    })
}

/// Reads pins and runs of them, as in `"PA1-3 PB4"`.
fn read_pins(entry: Entry) -> Result<Pins> {
    entry.read::<&str>()?.split_whitespace().try_fold(0, |pins, word| {
        let (first, last) = word.split_once('-').map_or((word, None), |(first, last)| (first, Some(last)));
        let run = Pin::parse(first).and_then(|first| {
            let last = last.map_or(Some(first.bit()), |last| last.parse().ok())?;
            (first.bit()..8).contains(&last).then(|| of_port(first.port(), 0xff << first.bit() & 0xff >> 7 - last))
        });
        Ok(pins | run.ok_or_else(|| entry.must_be("pins such as \"PA1-3 PB4\""))?)
    })
}

/// Reads a pin, perhaps with the option that moves it, as in `"PA3, AFR1: PD2"`. `-` is no pin.
fn read_route(entry: Entry) -> Result<Route> {
    let pin = |name: &str| if name.trim() == "-" { Some(Pin::NONE) } else { Pin::parse(name.trim()) };
    let text: &str = entry.read()?;
    let route = || {
        let Some((usual, moved)) = text.split_once(',') else {
            return Some(Route { usual: pin(text)?, ..Route::NONE });
        };
        let (option, remapped) = moved.trim().strip_prefix("AFR")?.split_once(':')?;
        Some(Route {
            usual: pin(usual)?,
            remap: 1 << option.parse().ok().filter(|&bit: &u8| bit < 8)?,
            remapped: pin(remapped)?,
        })
    };
    route().ok_or_else(|| entry.must_be("a pin such as \"PA3\", or \"PA3, AFR1: PD2\" if an option moves it"))
}

fn read_unit(name: &'static str, keys: Keys) -> Result<Unit> {
    let (entry, kinds) = (keys.get::<Entry>("kind")?, KINDS.iter().map(|kind| kind.name));
    let wanted: &str = entry.read()?;
    let kind =
        *KINDS.iter().find(|kind| kind.name == wanted).ok_or_else(|| entry.error(unknown("kind", wanted, kinds)))?;
    let mut registers = vec![None; kind.registers.len()];
    for register in keys.file().registers.iter() {
        let own = register.name.strip_prefix(name).and_then(|rest| rest.strip_prefix('_'));
        let is_it = |names: &&str| names.split('|').any(|name| Some(name) == own);
        if let Some((own, address)) = own.zip(register.address)
            && let Some(place) = kind.registers.iter().position(is_it)
        {
            registers[place] = Some(Placed { name: own, address, reset: register.reset, bits: named_bits(register) });
        }
    }
    if registers.iter().all(Option::is_none) {
        return Err(keys.error(format_args!("the unit has no registers, such as `{name}_{}`", kind.registers[0])));
    }
    let mut routes = vec![Route::NONE; kind.signals.len()];
    for (signal, entry) in keys.optional::<Keys>("pins")?.iter().flat_map(Keys::entries) {
        let place = kind.signals.iter().position(|&known| known == signal);
        routes[place.ok_or_else(|| entry.error(unknown("signal", signal, kind.signals.iter().copied())))?] =
            read_route(entry)?;
    }
    let irqs: Vec<Entry> = keys.or("irqs", Vec::new())?;
    if let Some(third) = irqs.get(2) {
        return Err(third.must_be("one interrupt or two"));
    }
    let irqs = irqs.into_iter().map(|irq| Ok(number(irq, 1, u32::from(IRQS) - 1)? as u8));
    let gate = keys.optional("gate")?.map(|bit| number(bit, 0, 15)).transpose()?;
    let line = keys.optional("line")?.map(|line| number(line, 0, 3)).transpose()?;
    Ok(Unit {
        name,
        listed_name: if kind.name == "uart" { "uart" } else { name.to_lowercase().leak() },
        kind,
        registers,
        routes,
        irqs: irqs.collect::<Result<_>>()?,
        gate: gate.map_or(0, |bit| 1 << bit),
        line: line.unwrap_or(0) as u8,
    })
}

/// The bits that have names; all, if none has.
fn named_bits(register: &Register) -> u8 {
    register.bits.iter().map(|(_, mask)| *mask).reduce(|all, mask| all | mask).unwrap_or(0xff)
}

/// Says what answers at each address. `table` is the file's `[registers]`, for the line of a mistake.
fn assign_owners(chip: &mut Chip, table: Keys) -> Result<()> {
    let refuse = |register: &Register, why: &str| {
        let entry = table.entries().find(|(name, _)| *name == register.name);
        entry.map_or_else(|| table.error(why), |(_, entry)| entry.error(why))
    };
    let mut owned = Vec::new();
    for register in chip.registers.iter() {
        if register.read_only | register.kept != 0 || register.power_up != register.reset {
            return Err(refuse(register, "`read_only`, `kept` and `power_up` are only for the registers of an 8051"));
        }
        let Some(address) = register.address else { continue };
        let owner = match register.name.as_bytes() {
            _ if OPTION_PAGE.contains(&address) => continue,
            _ if Chip::place(address).is_none() => {
                return Err(refuse(register, "registers lie from 0x4800 to 0x57ff, and from 0x7f00 to 0x7fff"));
            }
            [b'E', b'X', b'T', b'I', b'_', b'C', b'R', digit @ b'1'..=b'2'] => Owner::Exti(digit - b'1'),
            [b'I', b'T', b'C', b'_', b'S', b'P', b'R', digit @ b'1'..=b'8'] => Owner::Priorities(digit - b'1'),
            _ if register.is_alias => continue,
            _ => Owner::Plain,
        };
        owned.push((address, owner));
    }
    owned.extend(MAPPED.map(|address| (address, Owner::Cpu)));
    for port in 0..chip.package.ports {
        for register in 0..PORT_REGISTERS.len() as u8 {
            owned.push((Chip::port_register(port, register), Owner::Port(port as u8, register)));
        }
    }
    for (unit, number) in chip.units.iter().zip(0..) {
        for (placed, register) in unit.registers.iter().zip(0..) {
            owned.extend(placed.map(|placed| (placed.address, Owner::Unit(number, register))));
        }
    }
    for (address, owner) in owned {
        let refusal =
            || table.error(format_args!("a unit's register cannot be at {address:#x}, among the option bytes"));
        chip.owners[Chip::place(address).ok_or_else(refusal)?] = owner;
    }
    Ok(())
}
