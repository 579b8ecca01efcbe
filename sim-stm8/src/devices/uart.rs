//! A UART, in its asynchronous modes.
//!
//! It trades whole bytes with its serial line, and shows their bits on its pins. It also receives what anything
//! else sends to its pin.

mod frame;

use blessim_core::forecast::Outlook;
use blessim_core::{Clocks, Output, Reading, Receiver};

use self::frame::{Format, Frame};
use crate::device::{Clock, Device, Future, Io, Kind, Registers, Signals, Status};

const SR: usize = 0;
const DR: usize = 1;
const BRR1: usize = 2;
const BRR2: usize = 3;
const CR1: usize = 4;
const CR2: usize = 5;
const CR3: usize = 6;
const CR4: usize = 7;
const CR5: usize = 8;

// The upper four enable bits of CR2 lie where their flags do in SR.
const TXE: u8 = 0x80;
const TC: u8 = 0x40;
const RXNE: u8 = 0x20;
const IDLE: u8 = 0x10;
const OR: u8 = 0x08;
const FE: u8 = 0x02;
const PE: u8 = 0x01;
const R8: u8 = 0x80;
const T8: u8 = 0x40;
const UARTD: u8 = 0x20;
const M: u8 = 0x10;
const WAKE: u8 = 0x08;
const PCEN: u8 = 0x04;
const PS: u8 = 0x02;
const PIEN: u8 = 0x01;
const TEN: u8 = 0x08;
const REN: u8 = 0x04;
const RWU: u8 = 0x02;
const SBK: u8 = 0x01;
const HDSEL: u8 = 0x08;

const UNMODELLED: [(usize, u8, &str); 4] = [
    (CR3, 0x40, "the UART's LIN mode"),
    (CR3, 0x08, "the UART's clock output"),
    (CR5, 0x20, "the UART's smartcard mode"),
    (CR5, 0x02, "the UART's IrDA mode"),
];

const TX: usize = 0;
const RX: usize = 1;

pub static KIND: Kind = Kind {
    name: "uart",
    registers: &["SR", "DR", "BRR1", "BRR2", "CR1", "CR2", "CR3", "CR4", "CR5"],
    outputs: &[DR, CR2],
    signals: &["TX", "RX"],
    clock: Clock::Master,
    build: |registers, io| {
        Box::new(Uart {
            registers,
            line: io.unit.line,
            now: io.now,
            divider: 0,
            seen: 0,
            to_send: 0,
            owes_idle_frame: false,
            sending: None,
            arriving: None,
            next_arrival: Clocks::NEVER,
            sampling: None,
            idle_at: Clocks::NEVER,
        })
    },
};

/// What a frame that is sent stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sent {
    Idle,
    Break,
    /// The byte that the far end takes it for.
    Data(u8),
}

#[derive(Clone)]
struct Uart {
    /// DR is the byte that was received.
    registers: Registers,
    line: u8,
    now: Clocks,
    /// The clocks in a bit, as of the last write of BRR1.
    divider: u32,
    /// The flags that a read of SR has shown. The next access of DR clears some of them.
    seen: u8,
    to_send: u8,
    owes_idle_frame: bool,
    sending: Option<(Frame, Sent)>,
    /// What the serial line is sending, and when it starts its next byte.
    arriving: Option<Frame>,
    next_arrival: Clocks,
    /// A frame that something else sends to the pin, and how many of its bits have been sampled.
    sampling: Option<(Frame, u32)>,
    /// When the wire will have been idle for a frame.
    idle_at: Clocks,
}

impl Uart {
    fn format(&self) -> Format {
        let has = |bits| self.registers.has(CR1, bits);
        let stop_bits = 1 + u32::from(self.registers.has(CR3, 0x20));
        Format { word_bits: 8 + u32::from(has(M)), parity: has(PCEN).then_some(has(PS)), stop_bits }
    }

    fn is_clocked(&self) -> bool {
        self.divider >= 16 && !self.registers.has(CR1, UARTD)
    }

    fn frame(&self, start: Clocks, levels: u32) -> Frame {
        Frame { start, bit_time: self.divider.into(), levels, bits: self.format().frame_bits() }
    }

    /// The signal that it receives on.
    fn input(&self) -> usize {
        if self.registers.has(CR5, HDSEL) { TX } else { RX }
    }

    /// The clocks in a bit of the serial line, if that has a rate of its own.
    fn line_bit_time(&self, io: &Io) -> Option<f64> {
        io.bus.wiring.lines[usize::from(self.line)].bit_time(io.system.clocking.master_hertz)
    }

    /// Starts the next frame, if the shift register is free and there is one.
    fn start_sending(&mut self, io: &Io, now: Clocks) {
        if self.sending.is_some() || !self.registers.has(CR2, TEN) || !self.is_clocked() {
            return;
        }
        let format = self.format();
        self.sending = if std::mem::take(&mut self.owes_idle_frame) {
            Some((self.frame(now, !0), Sent::Idle))
        } else if self.registers.has(CR2, SBK) {
            let low_bits = format.word_bits + 2;
            Some((Frame { bits: low_bits + 1, ..self.frame(now, !0 << low_bits) }, Sent::Break))
        } else if !self.registers.has(SR, TXE) {
            self.registers[SR] |= TXE;
            let data = u32::from(self.to_send) | u32::from(self.registers.has(CR1, T8)) << 8;
            let frame = self.frame(now, format.levels(data));
            let levels = self.line_bit_time(io).map_or(frame.levels, |bit_time| frame.sampled(bit_time));
            Some((frame, Sent::Data(format.data(levels >> 1) as u8)))
        } else {
            None
        };
    }

    fn advance_transmitter(&mut self, io: &mut Io) {
        while let Some((frame, sent)) = self.sending.take_if(|(frame, _)| frame.end() <= io.now) {
            match sent {
                Sent::Data(byte) => io.emit(Output::Serial { line: self.line, byte }),
                Sent::Break => self.registers[CR2] &= !SBK,
                Sent::Idle => {}
            }
            self.start_sending(io, frame.end());
            if self.sending.is_none() && self.registers.has(SR, TXE) {
                self.registers[SR] |= TC;
            }
        }
    }

    /// Takes in a frame that has ended at `end`.
    fn receive(&mut self, levels: u32, end: Clocks) {
        if !self.registers.has(CR2, REN) || !self.is_clocked() {
            return;
        }
        let format = self.format();
        let word = levels >> 1 & (1 << format.word_bits) - 1;
        self.idle_at = self.frame(end, !0).end();
        if self.registers.has(CR1, WAKE) && word >> format.word_bits - 1 != 0 && self.registers.has(CR2, RWU) {
            // An address wakes a receiver that is mute, if it is its own.
            self.registers.put(CR2, RWU, word as u8 & 15 != self.registers[CR4] & 15);
        }
        if self.registers.has(CR2, RWU) {
            return;
        }
        if self.registers.has(SR, RXNE) {
            self.registers[SR] |= OR;
            return;
        }
        self.registers[DR] = word as u8;
        self.registers.put(CR1, R8, word > 0xff);
        let framing = if levels >> format.word_bits + 1 & 1 == 0 { FE } else { 0 };
        self.registers[SR] |= RXNE | framing | if format.word(word) != word { PE } else { 0 };
    }

    fn advance_receiver(&mut self, io: &mut Io) {
        if let Some(frame) = self.arriving.take_if(|frame| frame.end() <= io.now) {
            let is_own_rate = frame.bit_time == self.divider.into();
            self.receive(if is_own_rate { frame.levels } else { frame.sampled(self.divider.into()) }, frame.end());
        }
        while let Some((mut frame, bit)) = self.sampling.take_if(|(frame, bit)| frame.middle(*bit) <= io.now) {
            frame.levels |= u32::from(io.is_high(self.input())) << bit;
            if bit > self.format().word_bits {
                self.receive(frame.levels, frame.middle(bit));
            } else if frame.levels & 1 == 0 {
                self.sampling = Some((frame, bit + 1));
            }
        }
        if self.idle_at <= io.now {
            self.idle_at = Clocks::NEVER;
            if !self.registers.has(CR2, RWU) {
                self.registers[SR] |= IDLE;
            } else if !self.registers.has(CR1, WAKE) {
                self.registers[CR2] &= !RWU;
            }
        }
        self.ask_line(io);
    }

    /// Lets the serial line start its next byte, if it will.
    fn ask_line(&mut self, io: &mut Io) {
        let receiver = Receiver {
            bits: self.format().frame_bits(),
            bit_time: self.is_clocked().then_some(Clocks(self.divider.into())),
            ready: self.registers.has(CR2, REN) && !self.registers.has(SR, RXNE),
        };
        let bit_time = self.line_bit_time(io).unwrap_or(self.divider.into()).max(1.0);
        let line = &mut io.bus.wiring.lines[usize::from(self.line)];
        self.next_arrival = line.next_start(io.now, io.system.clocking.master_hertz, receiver);
        if self.arriving.is_none()
            && self.next_arrival <= io.now
            && let Some(byte) = line.take()
        {
            self.arriving = Some(Frame { bit_time, ..self.frame(io.now, self.format().levels(byte.into())) });
            (self.sampling, self.idle_at) = (None, Clocks::NEVER);
        }
    }

    /// Clears those of some flags that a read of SR has shown.
    fn clear_seen(&mut self, flags: u8) {
        self.registers[SR] &= !(self.seen & flags);
        self.seen &= !flags;
    }

    fn transmitter_outlook(&self, future: &Future) -> Outlook {
        if self.sending.is_some() {
            return Outlook::Changes;
        }
        let why = match () {
            () if !self.registers.has(CR2, TEN) => "but the UART's transmitter is not enabled",
            () if !self.is_clocked() => "but the UART has no baud rate",
            () => "but the UART has nothing to send",
        };
        future.while_busy(false, why)
    }

    fn receiver_outlook(&self, future: &Future) -> Outlook {
        let is_busy = self.arriving.is_some() || self.sampling.is_some() || self.registers.has(SR, RXNE);
        let has_input = !future.bus.wiring.lines[usize::from(self.line)].is_empty();
        let hears_itself = self.input() == TX && future.is_written(DR);
        if !future.may_have(&self.registers, CR2, REN) {
            Outlook::Never("but the UART's receiver is not enabled")
        } else if !self.is_clocked() && !future.is_written(BRR1) && !future.is_written(CR1) {
            Outlook::Never("but the UART has no baud rate")
        } else if is_busy
            || has_input
            || hears_itself
            || future.moving >> self.input() & 1 != 0
            || self.idle_at != Clocks::NEVER
        {
            Outlook::Changes
        } else {
            Outlook::Serial(self.line)
        }
    }
}

impl Device for Uart {
    fn advance(&mut self, io: &mut Io) {
        self.now = io.now;
        self.advance_transmitter(io);
        self.advance_receiver(io);
    }

    fn peek(&self, register: usize) -> Reading {
        Reading::steady(self.registers[register])
    }

    fn was_read(&mut self, io: &mut Io, register: usize) -> bool {
        let before = (self.registers[SR], self.seen);
        if register == SR {
            self.seen = self.registers[SR];
        } else if register == DR {
            self.registers[SR] &= !RXNE;
            self.clear_seen(IDLE | OR | FE | PE);
            self.ask_line(io);
        }
        before != (self.registers[SR], self.seen)
    }

    fn forgets(&self, register: usize) -> bool {
        register == DR
    }

    fn write(&mut self, io: &mut Io, register: usize, value: u8) {
        match register {
            SR => self.registers[SR] &= value | !(TC | RXNE),
            DR => {
                self.to_send = value;
                self.registers[SR] &= !TXE;
                self.clear_seen(TC);
            }
            CR1 => self.registers.merge(CR1, !R8, value),
            _ => {
                self.owes_idle_frame |= register == CR2 && value & !self.registers[CR2] & TEN != 0;
                self.registers[register] = value;
            }
        }
        if register == BRR1 {
            let [middle, outer] = [value, self.registers[BRR2]].map(u32::from);
            self.divider = (outer & 0xf0) << 8 | middle << 4 | outer & 0x0f;
        }
        for (_, _, what) in UNMODELLED.iter().filter(|&&(own, bit, _)| own == register && value & bit != 0) {
            io.unmodelled(what, register);
        }
        self.start_sending(io, io.now);
        self.ask_line(io);
    }

    fn heard(&mut self, io: &mut Io, _: Signals) {
        if self.arriving.is_none() && self.sampling.is_none() && self.is_clocked() && !io.is_high(self.input()) {
            (self.sampling, self.idle_at) = (Some((self.frame(io.now, 0), 0)), Clocks::NEVER);
        }
    }

    fn status(&self) -> Status {
        let (flags, enabled) = (self.registers[SR], self.registers[CR2]);
        let is_error = flags & OR != 0 && enabled & RXNE != 0 || flags & PE != 0 && self.registers.has(CR1, PIEN);
        let requests = [flags & enabled & (TXE | TC) != 0, flags & enabled & (RXNE | IDLE) != 0 || is_error];
        let mut status = Status { due: self.idle_at, requests, ..Status::IDLE };
        let mut is_high = true;
        if let Some((frame, _)) = &self.sending {
            (is_high, status.next_edge) = frame.level(self.now);
            // On one wire it hears itself, so it is due at each of its edges.
            status.due = status.due.min(if self.input() == TX { status.next_edge } else { frame.end() });
        }
        if self.input() == TX {
            status.outputs.drain(TX, is_high);
        } else if self.sending.is_some() || enabled & TEN != 0 {
            status.outputs.drive(TX, is_high);
        }
        if let Some(frame) = &self.arriving {
            let (is_high, next_edge) = frame.level(self.now);
            status.outputs.low |= Signals::from(!is_high) << self.input();
            (status.due, status.next_edge) = (status.due.min(frame.end()), status.next_edge.min(next_edge));
        } else {
            status.due = status.due.min(self.next_arrival);
        }
        if let Some((frame, _)) = &self.sampling {
            status.due = status.due.min(frame.middle(self.format().word_bits + 1));
        }
        status.hears = Signals::from(enabled & REN != 0) << self.input();
        status
    }

    fn outlook(&self, future: &Future, register: usize, bits: u8) -> Outlook {
        match (register, bits) {
            (SR, TXE | TC) | (CR2, SBK) => self.transmitter_outlook(future),
            (SR | DR, _) | (CR1, R8) | (CR2, RWU) => self.receiver_outlook(future),
            _ => Outlook::Memory,
        }
    }

    fn interrupt(&self, future: &Future, number: usize) -> (bool, Outlook) {
        let may_have = |register, bits| future.may_have(&self.registers, register, bits);
        match number {
            0 => (may_have(CR2, TXE | TC), self.transmitter_outlook(future)),
            _ => (may_have(CR2, RXNE | IDLE) || may_have(CR1, PIEN), self.receiver_outlook(future)),
        }
    }

    fn summary(&self) -> String {
        let [transmitter, receiver] = [TEN, REN].map(|bit| if self.registers.has(CR2, bit) { "on" } else { "off" });
        format!("{} clocks a bit, transmitter {transmitter}, receiver {receiver}", self.divider)
    }
}
