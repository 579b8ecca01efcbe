//! The devices for a Z80's bus. They take part in its interrupts, so the Z80's family holds their logic.

use blessim_core::circuit::{Io, Part};

use crate::board_file::{Error, Keys, Kind};

const AT: (&str, &str) = ("at", "Its first port, such as `\"ports[0x80]\"`");
const DECODE: (&str, &str) = ("decode", "16, if it looks at all the bits of a port's address. Left out: 8 below 0x100");
const LINE: (&str, &str) = ("line", "Its serial line, from 0 to 3. Left out: the first that is free");
const VECTOR: (&str, &str) = ("vector", "The byte that its interrupt puts on the bus. Left out: 0xff");

pub static ACIA: Kind = Kind {
    names: &["acia", "mc6850", "6850"],
    about: "Motorola's serial port, on two ports of a Z80. `--attach acia@0x80` is a short way to write one.",
    keys: &[AT, ("clock", "Its clock. Left out: the CPU's"), LINE, VECTOR, DECODE],
    values: &[],
    outputs: &[],
    example: "at = \"ports[0x80]\"",
    build: |keys| attach(keys, 2),
};

pub static PC16550: Kind = Kind {
    names: &["pc16550", "16550", "uart16550"],
    about: "The PC's serial port, on eight ports of a Z80.",
    keys: &[AT, ("clock", "Its crystal. Left out: 1.8432 MHz"), LINE, VECTOR, DECODE],
    build: |keys| attach(keys, 8),
    ..ACIA
};

pub static CTC: Kind = Kind {
    names: &["ctc"],
    about: "Zilog's four counters and timers, on four ports of a Z80.",
    keys: &[
        AT,
        ("clock", "What drives every CLK/TRG input that has no key of its own"),
        ("trg0", "A frequency for CLK/TRG0"),
        ("trg1", "The same for CLK/TRG1, or `\"zc0\"` for the output of an earlier channel"),
        ("trg2", "The same for CLK/TRG2"),
        ("trg3", "The same for CLK/TRG3"),
        DECODE,
    ],
    build: |keys| attach(keys, 4),
    ..ACIA
};

/// What stands for a device in the circuit. It has no wires.
#[derive(Clone)]
struct Attached;

fn attach(keys: &mut Keys, ports: u32) -> Result<Box<dyn Part>, Error> {
    keys.attach_device(ports)?;
    Ok(Box::new(Attached))
}

impl Part for Attached {
    fn start(&mut self, _: &mut Io) {}
}
