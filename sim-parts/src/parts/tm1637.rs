//! The TM1637, which drives digits and scans keys.

use blessim_core::Time;
use blessim_core::circuit::{Io, Part, Picture, Value};

use crate::board_file::{Error, Keys, Kind};
use crate::bus::i2c::{Event, I2c, Limits};
use crate::bus::log::Log;
use crate::display::digits;
use crate::display::screen::Screen;
use crate::values;

pub static KIND: Kind = Kind {
    names: &["tm1637"],
    about: "A driver of up to six digits. The colon of a clock module is the point of its second digit. \
            `press digits 1` presses a key: 1 to 8 are on K1, and 9 to 16 on K2. A spy gets `command 0x8f`, \
            `write 0x00: 3f 06` and `read: f7`. `strict` checks the timing of a 500 kHz clock.",
    keys: &[
        ("clk", "The clock"),
        ("dio", "The data"),
        ("digits", "How many there are, or a list of their addresses from the left. Left out: 4"),
    ],
    values: &[digits::TEXT, digits::SEGMENTS, ("on", "1 if the display is switched on"), ("brightness", "From 0 to 7")],
    outputs: &[],
    example: "clk = \"P1.0\"\ndio = \"P1.1\"",
    build,
};

const LIMITS: Limits = Limits {
    period: 2000,
    low: 400,
    high: 400,
    data_setup: 100,
    start_setup: 0,
    start_hold: 0,
    stop_setup: 0,
    bus_free: 1000,
};
/// The screen's cells are the six digits, and then whether the display is on.
const ON: usize = 6;

#[derive(Clone)]
struct Driver {
    /// It is I2C with the lowest bit first, and a command in place of the address.
    bus: I2c,
    order: Vec<u8>,
    screen: Screen,
    /// Where the next byte goes, after an address command.
    address: Option<usize>,
    is_address_fixed: bool,
    brightness: u8,
    key_code: u8,
    log: Log,
}

fn build(keys: &mut Keys) -> Result<Box<dyn Part>, Error> {
    let digits = keys.value("digits")?.unwrap_or(Value::Int(4));
    let refusal = values::blaming_quotes("`digits` must be from 1 to 6, or a list of 0 to 5", &digits);
    let order = match digits {
        Value::Int(count @ 1..=6) => Some((0..count as u8).collect()),
        list @ Value::List(_) => values::bytes("digits", &list).ok(),
        _ => None,
    };
    let order = order.filter(|order| (1..=6).contains(&order.len()) && order.iter().all(|&address| address < 6));
    Ok(Box::new(Driver {
        bus: I2c::new(keys.wire("clk")?, keys.wire("dio")?, 0..=0x7f, &LIMITS),
        order: order.ok_or_else(|| keys.error("digits", refusal))?,
        screen: Screen::new(vec![0; ON + 1], 0),
        address: None,
        is_address_fixed: false,
        brightness: 0,
        key_code: 0xff,
        log: Log::default(),
    }))
}

fn lit_digits(order: &[u8], cells: &[u8]) -> Vec<u8> {
    order.iter().map(|&address| cells[usize::from(address)] * cells[ON]).collect()
}

impl Driver {
    fn command(&mut self, io: &mut Io, command: u8) {
        let is_read = command & 0xc3 == 0x42;
        self.bus.set_direction(is_read);
        self.address = None;
        match command >> 6 {
            _ if is_read => return self.log.begin(io, || "read".into()),
            1 => self.is_address_fixed = command & 0x04 != 0,
            2 => {
                self.brightness = command & 7;
                self.screen.set(io, ON, command >> 3 & 1);
            }
            3 => {
                self.address = Some(usize::from(command & 0x0f));
                return self.log.begin(io, || format!("write {:#04x}", command & 0x0f));
            }
            _ => {}
        }
        io.transaction(|| format!("command {command:#04x}"));
    }

    fn take(&mut self, io: &mut Io, byte: u8) {
        match self.address {
            Some(address @ ..ON) => self.screen.write(io, address, byte),
            Some(_) => io.lose(|| format!("data {byte:#04x} was lost: there are only six digits")),
            None => io.lose(|| format!("data {byte:#04x} was lost: it did not follow an address command")),
        }
        self.log.push(byte);
        self.address = self.address.map(|address| address + usize::from(!self.is_address_fixed));
    }
}

impl Part for Driver {
    fn start(&mut self, io: &mut Io) {
        self.bus.listen(io);
    }

    fn changed(&mut self, io: &mut Io) {
        match self.bus.changed(io) {
            Some(Event::Addressed(byte)) => self.command(io, byte.reverse_bits()),
            Some(Event::Written(byte)) => self.take(io, byte.reverse_bits()),
            Some(Event::Wanted) => self.bus.send(io, self.key_code.reverse_bits()),
            Some(Event::Sent(byte)) => {
                self.log.push(byte.reverse_bits());
                // There is only the one byte, and the part acknowledges it itself.
                self.bus.acknowledge_and_receive(io);
            }
            Some(Event::Ended { .. }) => self.log.end(io),
            None => {}
        }
    }

    fn wake(&mut self, io: &mut Io) {
        self.screen.wake(io, |cells| digits::picture(&lit_digits(&self.order, cells)));
    }

    fn get(&self, _: Time, name: &str) -> Option<Value> {
        match name {
            "on" => Some(Value::Int(self.screen.cells()[ON].into())),
            "brightness" => Some(Value::Int(self.brightness.into())),
            _ => digits::get(lit_digits(&self.order, self.screen.seen()), name),
        }
    }

    fn press(&mut self, _: &mut Io, key: Option<&Value>, is_down: bool) -> Result<(), String> {
        self.key_code = match key {
            _ if !is_down => 0xff,
            Some(&Value::Int(number @ 1..=16)) => 0xf8 - number as u8,
            _ => return Err("name a key from 1 to 16".into()),
        };
        Ok(())
    }

    fn picture(&self, _: Time) -> Option<Picture> {
        Some(digits::picture(&lit_digits(&self.order, self.screen.seen())))
    }
}
