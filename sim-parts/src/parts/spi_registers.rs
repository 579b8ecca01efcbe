//! Any SPI device that is a plain file of registers.

use blessim_core::Time;
use blessim_core::circuit::{Io, Part, Value, Wire};

use crate::board_file::{Error, Keys, Kind};
use crate::bus::log::Log;
use crate::bus::spi::{Event, Limits, Spi, Wires};
use crate::values;

pub static KIND: Kind = Kind {
    names: &["spi-registers"],
    about: "Stands in for a sensor or another SPI device with registers. The first byte of a transfer has an address \
            and says whether to read or write. Each byte of data moves the address on. A spy gets `write 0x10: 15 16` \
            and `read 0x10: 15`. `strict` checks that the data does not change as it is sampled.",
    keys: &[
        ("cs", "Selects it while low"),
        ("sck", "The clock"),
        ("mosi", "Data in"),
        ("miso", "Data out, if it is wired"),
        ("mode", "From 0 to 3. Left out: 0"),
        ("read", "The bit of the first byte that is set for a read. Left out: 0x80"),
        ("write", "In place of `read`: the bit that is set for a write"),
        ("size", "How many registers there are. The address is the first byte modulo this. Left out: 128"),
    ],
    values: &[("registers", "Its bytes, which can be set. At first they are 0")],
    outputs: &[],
    example: "cs = \"P1.4\"\nsck = \"P1.7\"\nmosi = \"P1.5\"\nmiso = \"P1.6\"",
    build,
};

const LIMITS: Limits =
    Limits { period: 0, pulse: 0, data_setup: 1, data_hold: 0, select_setup: 1, select_hold: 0, deselected: 0 };

#[derive(Clone)]
struct Device {
    bus: Spi,
    /// The bit that tells reads from writes, and its value for a read.
    direction: (u8, u8),
    registers: Vec<u8>,
    /// Once the first byte has come: whether this is a read, and the address.
    transfer: Option<(bool, usize)>,
    log: Log,
}

fn build(keys: &mut Keys) -> Result<Box<dyn Part>, Error> {
    let (select, sck) = (keys.wire("cs")?.inverted(), keys.wire("sck")?);
    let clock = if matches!(keys.number("mode", 0..=3)?, Some(1 | 2)) { sck.inverted() } else { sck };
    let wires = Wires { select, clock, input: keys.wire("mosi")?, output: keys.wire_or("miso", Wire::HIGH)? };
    let direction = match one_bit(keys, "write")? {
        Some(bit) => keys.refuse_with("write", &["read"]).map(|()| (bit, 0))?,
        None => one_bit(keys, "read")?.map_or((0x80, 0x80), |bit| (bit, bit)),
    };
    let registers = vec![0; keys.number("size", 1..=0x100)?.unwrap_or(0x80) as usize];
    Ok(Box::new(Device { bus: Spi::new(wires, &LIMITS), direction, registers, transfer: None, log: Log::default() }))
}

/// The value of a key that is the mask of a single bit.
fn one_bit(keys: &Keys, key: &str) -> Result<Option<u8>, Error> {
    match keys.number(key, 0..=0xff)?.map(|mask| mask as u8) {
        Some(mask) if !mask.is_power_of_two() => {
            Err(keys.error(key, format!("`{key}` must be the mask of one bit, such as 0x80 for bit 7")))
        }
        mask => Ok(mask),
    }
}

impl Device {
    fn take(&mut self, io: &mut Io, byte: u8) {
        let (is_read, address) = match self.transfer {
            None => {
                let (bit, for_read) = self.direction;
                let (is_read, address) = (byte & bit == for_read, usize::from(byte & !bit) % self.registers.len());
                self.log.begin(io, || format!("{} {address:#04x}", if is_read { "read" } else { "write" }));
                (is_read, address)
            }
            Some((is_read, address)) => {
                if !is_read {
                    self.registers[address] = byte;
                }
                self.log.push(self.registers[address]);
                (is_read, (address + 1) % self.registers.len())
            }
        };
        self.transfer = Some((is_read, address));
        if is_read {
            self.bus.send(self.registers[address].into(), 8);
        }
    }
}

impl Part for Device {
    fn start(&mut self, io: &mut Io) {
        self.bus.listen(io);
    }

    fn changed(&mut self, io: &mut Io) {
        match self.bus.changed(io) {
            Some(Event::Word(byte)) => self.take(io, byte),
            Some(Event::Selected | Event::Deselected) => {
                self.transfer = None;
                self.log.end(io);
            }
            None => {}
        }
    }

    fn get(&self, _: Time, _: &str) -> Option<Value> {
        Some(Value::Bytes(self.registers.clone()))
    }

    fn set(&mut self, _: &mut Io, name: &str, index: Option<usize>, value: &Value) -> Result<(), String> {
        values::store(&mut self.registers, name, index, value)
    }
}
