//! A serial line on any two pins.

use std::sync::Arc;

use blessim_core::Time;
use blessim_core::circuit::{Io, Part, Picture, Report, Value, Wire};

use crate::board_file::{Error, Keys, Kind};
use crate::pulses::Pulses;
use crate::values;

pub static KIND: Kind = Kind {
    names: &["serial"],
    about: "The far end of a serial line on any two pins, for a UART in software. Each line that it receives is a \
            picture, with `\\xNN` for a byte that is not text. A byte with a wrong stop or parity bit is lost. A spy \
            gets `received 0x41`. `strict` checks that no edge strays by more than a quarter of a bit.",
    keys: &[
        ("tx", "The pin on which the firmware sends, if it does"),
        ("rx", "The pin on which it receives, if it does"),
        ("baud", "Left out: 9600"),
        ("format", "Data bits from 5 to 8, parity N, E or O, and stop bits. Left out: `\"8N1\"`"),
    ],
    values: &[
        ("send", "Set it to a text or to bytes, to send them after any that are waiting"),
        ("received", "The last 65536 bytes at most that the firmware has sent. Set it to `\"\"` to forget them"),
        ("text", "The same as a text"),
    ],
    outputs: &[],
    example: "tx = \"P1.0\"\nrx = \"P1.1\"\nbaud = 2400",
    build,
};

const MOST_KEPT: usize = 0x1_0000;
const LONGEST_LINE: usize = 1024;
/// Bytes that no line feed follows become a picture after this much silence.
const QUIET: Time = Time::ms(83);

#[derive(Clone)]
struct Line {
    tx: Wire,
    sender: Pulses,
    bit_time: Time,
    data_bits: u32,
    /// 0 for even and 1 for odd.
    parity: Option<u32>,
    stop_bits: u32,
    frame: Option<Frame>,
    received: Arc<Vec<u8>>,
    /// The bytes since the last picture, and when the last of them came.
    line: Vec<u8>,
    heard: Time,
}

/// The frame that is coming in.
#[derive(Clone, Copy)]
struct Frame {
    began: Time,
    /// The bits that have been sampled, with the start bit in bit 0.
    bits: u32,
    count: u32,
}

fn build(keys: &mut Keys) -> Result<Box<dyn Part>, Error> {
    let (tx, rx) = (keys.optional_wire("tx")?, keys.optional_wire("rx")?);
    tx.or(rx).ok_or_else(|| keys.missing("tx"))?;
    let format = keys.text("format")?.unwrap_or("8N1".into()).to_uppercase();
    let &[data @ b'5'..=b'8', parity @ (b'N' | b'E' | b'O'), stop @ (b'1' | b'2')] = format.as_bytes() else {
        return Err(keys.error("format", "`format` must be like \"8N1\" or \"7E2\""));
    };
    Ok(Box::new(Line {
        tx: tx.unwrap_or(Wire::HIGH),
        sender: Pulses::new(rx.unwrap_or(Wire::HIGH)),
        bit_time: Time(1_000_000_000 / keys.number("baud", 10..=4_000_000)?.unwrap_or(9600) as u64),
        data_bits: (data - b'0').into(),
        parity: (parity != b'N').then_some((parity == b'O').into()),
        stop_bits: (stop - b'0').into(),
        frame: None,
        received: Arc::default(),
        line: Vec::new(),
        heard: Time::ZERO,
    }))
}

impl Line {
    /// The bits of a byte's frame up to its first stop bit, the start bit in bit 0.
    fn frame_of(&self, byte: u8) -> u32 {
        let data = u32::from(byte) & ((1 << self.data_bits) - 1);
        let parity = self.parity.map_or(0, |odd| (data.count_ones() + odd) % 2);
        data << 1 | parity << (1 + self.data_bits) | 1 << (self.frame_length() - 1)
    }

    fn frame_length(&self) -> u32 {
        2 + self.data_bits + u32::from(self.parity.is_some())
    }

    fn next_sample(&self) -> Time {
        let Some(Frame { began, count, .. }) = self.frame else { return Time::NEVER };
        // In the middle of the next bit.
        began + Time(self.bit_time.0 * (2 * u64::from(count) + 1) / 2)
    }

    fn sample(&mut self, io: &mut Io) {
        let Some(Frame { began, bits, count }) = self.frame.take() else { return };
        let bits = bits | u32::from(io.is_high(self.tx)) << count;
        if count + 1 < self.frame_length() {
            self.frame = (bits & 1 == 0).then_some(Frame { began, bits, count: count + 1 });
            return;
        }
        let byte = (bits >> 1 & ((1 << self.data_bits) - 1)) as u8;
        if bits != self.frame_of(byte) {
            return io.lose(|| "a byte was lost: its stop or parity bit was wrong".into());
        }
        io.transaction(|| format!("received {byte:#04x}"));
        let received = Arc::make_mut(&mut self.received);
        if received.len() >= MOST_KEPT {
            received.drain(..MOST_KEPT / 2);
        }
        received.push(byte);
        self.line.push(byte);
        self.heard = io.now;
    }

    fn draw(&self) -> Picture {
        let line =
            self.line.strip_suffix(b"\n").map_or(&self.line[..], |line| line.strip_suffix(b"\r").unwrap_or(line));
        let spell = |&byte: &u8| match byte {
            b' '..=b'~' => char::from(byte).to_string(),
            _ => format!("\\x{byte:02x}"),
        };
        Picture::Text(vec![line.iter().map(spell).collect()])
    }

    fn book(&self, io: &mut Io) {
        let quiet = if self.line.is_empty() { Time::NEVER } else { self.heard + QUIET };
        io.wake_at(self.sender.due().min(if self.frame.is_some() { self.next_sample() } else { quiet }));
    }
}

impl Part for Line {
    fn start(&mut self, io: &mut Io) {
        io.listen(self.tx.nets());
        self.wake(io);
    }

    fn changed(&mut self, io: &mut Io) {
        match self.frame {
            None if io.fell(self.tx) => self.frame = Some(Frame { began: io.now, bits: 0, count: 0 }),
            Some(Frame { began, .. }) if io.is_strict() && io.moved(self.tx) => {
                let late = (io.now - began).0 % self.bit_time.0;
                if late.min(self.bit_time.0 - late) > self.bit_time.0 / 4 {
                    io.forbid(|| "an edge strayed by more than a quarter of a bit".into());
                }
            }
            _ => {}
        }
        self.book(io);
    }

    fn wake(&mut self, io: &mut Io) {
        self.sender.play(io);
        if self.next_sample() <= io.now {
            self.sample(io);
        }
        let is_quiet = self.frame.is_none() && !self.line.is_empty() && io.now >= self.heard + QUIET;
        if is_quiet || self.line.ends_with(b"\n") || self.line.len() == LONGEST_LINE {
            io.report(Report::Picture(self.draw()));
            self.line.clear();
        }
        self.book(io);
    }

    fn get(&self, _: Time, name: &str) -> Option<Value> {
        match name {
            "received" => Some(Value::Bytes(self.received.to_vec())),
            "text" => Some(Value::Text(String::from_utf8_lossy(&self.received).into())),
            _ => Some(Value::Bytes(Vec::new())),
        }
    }

    fn set(&mut self, io: &mut Io, name: &str, index: Option<usize>, value: &Value) -> Result<(), String> {
        if name == "received" && index.is_some() {
            return values::store(Arc::make_mut(&mut self.received).as_mut_slice(), name, index, value);
        }
        let bytes = values::bytes(name, value)?;
        if name != "send" {
            self.received = bytes.into();
            return Ok(());
        }
        for byte in bytes {
            let (length, frame) = (self.frame_length(), self.frame_of(byte));
            for n in 0..length + self.stop_bits - 1 {
                self.sender.push(n >= length || frame >> n & 1 != 0, self.bit_time);
            }
        }
        self.wake(io);
        Ok(())
    }

    fn picture(&self, _: Time) -> Option<Picture> {
        Some(self.draw())
    }
}
