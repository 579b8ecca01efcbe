//! The shift register and the clock of an SPI master.

use crate::Clocks;

/// How a byte is put on the wires.
#[derive(Clone, Copy, Debug, Default)]
pub struct SpiFormat {
    /// Whether SCK rests high.
    pub cpol: bool,
    /// Whether data is sampled on the second edge of each bit, and not the first.
    pub cpha: bool,
    /// Whether bit 0 goes first.
    pub lsb_first: bool,
}

/// The edges of SCK in a byte.
const EDGES: u8 = 16;

/// An SPI master, which sends one byte and receives another meanwhile.
#[derive(Clone, Copy, Debug)]
pub struct SpiMaster {
    format: SpiFormat,
    started_at: Clocks,
    /// The clocks in a bit.
    period: u64,
    /// The edges that have passed.
    edges: u8,
    /// The bits to send, the first in bit 7, and those received, the last in bit 0.
    sending: u8,
    received: u8,
    mosi: bool,
}

impl SpiMaster {
    /// One with nothing to send.
    pub const IDLE: Self = Self {
        format: SpiFormat { cpol: false, cpha: false, lsb_first: false },
        started_at: Clocks::ZERO,
        period: 2,
        edges: EDGES,
        sending: 0,
        received: 0,
        mosi: true,
    };

    /// Starts a byte, each bit of which takes `period` clocks.
    pub fn start(&mut self, now: Clocks, byte: u8, format: SpiFormat, period: u64) {
        let sending = if format.lsb_first { byte.reverse_bits() } else { byte };
        let mosi = if format.cpha { self.mosi } else { sending & 0x80 != 0 };
        *self = Self { format, started_at: now, period: period.max(2), edges: 0, sending, received: 0, mosi };
    }

    /// Drops the byte in progress.
    pub fn abort(&mut self) {
        self.edges = EDGES;
    }

    /// Whether a byte is in progress.
    #[inline]
    pub fn is_busy(&self) -> bool {
        self.edges < EDGES
    }

    /// When SCK next moves.
    #[inline]
    pub fn next(&self) -> Clocks {
        self.edge_at(self.edges + 1)
    }

    /// When the byte ends.
    #[inline]
    pub fn end(&self) -> Clocks {
        self.edge_at(EDGES)
    }

    #[inline]
    fn edge_at(&self, edge: u8) -> Clocks {
        if self.is_busy() {
            self.started_at + Clocks(self.period.saturating_mul(edge.into()) / 2)
        } else {
            Clocks::NEVER
        }
    }

    /// Passes the edges up to `now`, with MISO as it stood before them. Gives the byte received, at its end.
    #[inline]
    pub fn advance(&mut self, now: Clocks, miso: bool) -> Option<u8> {
        while self.is_busy() && self.next() <= now {
            let is_second_of_bit = self.edges % 2 == 1;
            self.edges += 1;
            if is_second_of_bit == self.format.cpha {
                self.received = self.received << 1 | u8::from(miso);
                self.sending <<= 1;
            } else if self.is_busy() {
                self.mosi = self.sending & 0x80 != 0;
            }
            if !self.is_busy() {
                return Some(if self.format.lsb_first { self.received.reverse_bits() } else { self.received });
            }
        }
        None
    }

    /// The level of SCK, given the one at which it rests.
    #[inline]
    pub fn sck(&self, cpol: bool) -> bool {
        cpol != (self.edges % 2 == 1)
    }

    /// The level of MOSI, which keeps the last bit between bytes.
    #[inline]
    pub fn mosi(&self) -> bool {
        self.mosi
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slave_sees_each_bit_at_its_sampling_edge_and_a_loop_gives_the_byte_back() {
        for mode in 0..8 {
            let format = SpiFormat { cpha: mode & 1 != 0, cpol: mode & 2 != 0, lsb_first: mode & 4 != 0 };
            let (mut master, mut seen, mut received) = (SpiMaster::IDLE, 0u8, None);
            master.start(Clocks(100), 0xc5, format, 5);
            assert_eq!(master.end(), Clocks(140));
            while master.is_busy() {
                let mosi = master.mosi();
                received = master.advance(master.next(), mosi);
                // Modes 0 and 3 sample on the rising edge.
                if master.sck(format.cpol) == (format.cpol == format.cpha) {
                    assert_eq!(master.mosi(), mosi);
                    seen = seen << 1 | u8::from(mosi);
                }
            }
            assert_eq!((seen, received), (if format.lsb_first { 0xa3 } else { 0xc5 }, Some(0xc5)));
            assert_eq!(master.sck(format.cpol), format.cpol);
        }
    }
}
