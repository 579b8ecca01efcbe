//! The SPI unit, as a master.

use blessim_core::forecast::Outlook;
use blessim_core::units::{SpiFormat, SpiMaster};
use blessim_core::{Clocks, Reading};

use crate::device::{Clock, Device, Future, Io, Kind, Registers, Signals, Status};

const CR1: usize = 0;
const CR2: usize = 1;
const ICR: usize = 2;
const SR: usize = 3;
const DR: usize = 4;

const CPHA: u8 = 0x01;
const CPOL: u8 = 0x02;
const MSTR: u8 = 0x04;
const SPE: u8 = 0x40;
const LSBFIRST: u8 = 0x80;
const SSI: u8 = 0x01;
const SSM: u8 = 0x02;
const RXONLY: u8 = 0x04;
const CRCEN: u8 = 0x20;
const BDOE: u8 = 0x40;
const BDM: u8 = 0x80;
const ERRIE: u8 = 0x20;
const RXIE: u8 = 0x40;
const TXIE: u8 = 0x80;
const RXNE: u8 = 0x01;
const TXE: u8 = 0x02;
const MODF: u8 = 0x20;
const OVR: u8 = 0x40;
const BSY: u8 = 0x80;

const SCK: usize = 0;
const MOSI: usize = 1;
const MISO: usize = 2;
const NSS: usize = 3;

pub static KIND: Kind = Kind {
    name: "spi",
    registers: &["CR1", "CR2", "ICR", "SR", "DR"],
    outputs: &[DR],
    signals: &["SCK", "MOSI", "MISO", "NSS"],
    clock: Clock::Master,
    build: |registers, _| Box::new(Spi { registers, master: SpiMaster::IDLE, to_send: 0, clearable: 0 }),
};

#[derive(Clone)]
struct Spi {
    /// DR is the byte that was received.
    registers: Registers,
    master: SpiMaster,
    to_send: u8,
    /// The flags of errors that have had the first of the two accesses that clear them.
    clearable: u8,
}

impl Spi {
    fn is_master(&self) -> bool {
        self.registers[CR1] & (SPE | MSTR) == SPE | MSTR
    }

    /// Whether it only receives, and so clocks for as long as it is enabled.
    fn only_receives(&self) -> bool {
        self.registers.has(CR2, RXONLY) || self.registers[CR2] & (BDM | BDOE) == BDM
    }

    fn input(&self) -> usize {
        if self.registers.has(CR2, BDM) { MOSI } else { MISO }
    }

    /// Starts the next byte, if the shift register is free and there is one.
    fn start(&mut self, now: Clocks) {
        if self.is_master() && !self.master.is_busy() && (self.only_receives() || !self.registers.has(SR, TXE)) {
            let has = |bit| self.registers.has(CR1, bit);
            let format = SpiFormat { cpol: has(CPOL), cpha: has(CPHA), lsb_first: has(LSBFIRST) };
            self.master.start(now, self.to_send, format, 2 << (self.registers[CR1] >> 3 & 7));
            self.registers[SR] |= TXE;
        }
        self.registers.put(SR, BSY, self.master.is_busy());
    }

    fn receive(&mut self, byte: u8) {
        if self.registers[CR2] & (BDM | BDOE) == BDM | BDOE {
            return;
        }
        if self.registers.has(SR, RXNE) {
            self.registers[SR] |= OVR;
        } else {
            self.registers[DR] = byte;
            self.registers[SR] |= RXNE;
        }
    }

    /// A master that is selected as a slave switches itself off.
    fn check_selection(&mut self, io: &Io) {
        let is_high = if self.registers.has(CR2, SSM) { self.registers.has(CR2, SSI) } else { io.is_high(NSS) };
        if self.is_master() && !is_high {
            self.registers[CR1] &= !(SPE | MSTR);
            self.registers[SR] = self.registers[SR] & !BSY | MODF;
            self.master.abort();
        }
    }

    /// Firmware may pass through slave mode while it sets a master up, so only its use counts.
    fn refuse_slave(&self, io: &mut Io) {
        if self.registers[CR1] & (SPE | MSTR) == SPE {
            io.unmodelled("the SPI unit's slave mode", CR1);
        }
    }

    fn flag_outlook(&self, future: &Future) -> Outlook {
        let why = match self.is_master() {
            true => "but the SPI unit has nothing to send",
            false if self.registers.has(SR, MODF) => "but a mode fault has switched the SPI unit off",
            false => "but the SPI unit is not enabled as a master",
        };
        future.while_busy(self.master.is_busy(), why)
    }
}

impl Device for Spi {
    fn advance(&mut self, io: &mut Io) {
        while self.master.next() <= io.now {
            let end = self.master.end();
            if let Some(byte) = self.master.advance(io.now, io.is_high(self.input())) {
                self.receive(byte);
                self.start(end);
            }
        }
    }

    fn peek(&self, register: usize) -> Reading {
        Reading::steady(self.registers[register])
    }

    fn was_read(&mut self, io: &mut Io, register: usize) -> bool {
        let before = (self.registers[SR], self.clearable);
        if register == DR {
            self.clearable |= self.registers[SR] & OVR;
            self.registers[SR] &= !RXNE;
        } else if register == SR {
            self.registers[SR] &= !(self.clearable & OVR);
            self.clearable = self.registers[SR] & MODF;
            self.refuse_slave(io);
        }
        before != (self.registers[SR], self.clearable)
    }

    fn forgets(&self, register: usize) -> bool {
        register == DR
    }

    fn write(&mut self, io: &mut Io, register: usize, value: u8) {
        match register {
            SR => {}
            DR => {
                self.to_send = value;
                self.registers[SR] &= !TXE;
            }
            CR1 => {
                self.registers[SR] &= !(self.clearable & MODF);
                self.clearable &= !MODF;
                self.registers[CR1] = if self.registers.has(SR, MODF) { value & !(SPE | MSTR) } else { value };
            }
            _ => self.registers[register] = value,
        }
        if register == CR2 && value & CRCEN != 0 {
            io.unmodelled("the SPI unit's CRC", CR2);
        }
        if register == DR || self.registers.has(ICR, RXIE | TXIE) {
            self.refuse_slave(io);
        }
        self.check_selection(io);
        self.start(io.now);
    }

    fn heard(&mut self, io: &mut Io, _: Signals) {
        self.check_selection(io);
    }

    fn status(&self) -> Status {
        let sources = [(TXIE, TXE), (RXIE, RXNE), (ERRIE, OVR | MODF)];
        let is_requested =
            sources.iter().any(|&(enable, flags)| self.registers.has(ICR, enable) && self.registers.has(SR, flags));
        let mut status = Status { requests: [is_requested, false], ..Status::IDLE };
        if self.is_master() || self.master.is_busy() {
            (status.due, status.next_edge) = (self.master.end(), self.master.next());
            status.outputs.drive(SCK, self.master.sck(self.registers.has(CR1, CPOL)));
            if !self.only_receives() {
                status.outputs.drive(MOSI, self.master.mosi());
            }
            status.samples = 1 << self.input();
            status.hears = Signals::from(!self.registers.has(CR2, SSM)) << NSS;
        }
        status
    }

    fn outlook(&self, future: &Future, register: usize, bits: u8) -> Outlook {
        match (register, bits) {
            // Reads clear these.
            (SR, RXNE | OVR) if self.registers.has(SR, bits) => Outlook::Changes,
            (SR | DR, _) => self.flag_outlook(future),
            _ => Outlook::Memory,
        }
    }

    fn interrupt(&self, future: &Future, _: usize) -> (bool, Outlook) {
        (future.may_have(&self.registers, ICR, TXIE | RXIE | ERRIE), self.flag_outlook(future))
    }

    fn summary(&self) -> String {
        if !self.is_master() {
            return "off".into();
        }
        let (mode, period) = (self.registers[CR1] & (CPOL | CPHA), 2 << (self.registers[CR1] >> 3 & 7));
        format!("master in mode {mode}, {period} clocks a bit, {}", if self.master.is_busy() { "busy" } else { "idle" })
    }
}
