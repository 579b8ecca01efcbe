//! The HD44780's memories and instructions.

use blessim_core::Time;
use blessim_core::circuit::Io;

use super::glass::Glass;

/// How long instructions take, at the typical 270 kHz.
pub const SHORT: Time = Time::us(37);
const LONG: Time = Time::us(1520);

#[derive(Clone)]
pub struct Controller {
    pub ddram: [u8; 80],
    pub cgram: [u8; 64],
    /// The address counter, and whether it points into CGRAM.
    pub address: u8,
    is_in_cgram: bool,
    /// What a read gives. It is fetched when the address is set, so a read straight after a write is stale.
    pub data_register: u8,
    pub has_eight_bits: bool,
    has_two_lines: bool,
    pub is_on: bool,
    /// The bits C and B of "display control".
    pub cursor_style: u8,
    increments: bool,
    shifts_on_write: bool,
    /// How far the display has been shifted to the left, from 0 to 79.
    shift: usize,
}

impl Default for Controller {
    /// As its own reset leaves it.
    fn default() -> Self {
        Self {
            ddram: [b' '; 80],
            cgram: [0; 64],
            address: 0,
            is_in_cgram: false,
            // So that pins which are high from reset, and look like a read, stay high.
            data_register: 0xff,
            has_eight_bits: true,
            has_two_lines: false,
            is_on: false,
            cursor_style: 0,
            increments: true,
            shifts_on_write: false,
            shift: 0,
        }
    }
}

impl Controller {
    /// Carries out an instruction, and gives how long it takes.
    pub fn command(&mut self, io: &mut Io, glass: &mut Glass, byte: u8) -> Time {
        let bit = |n: u8| byte >> n & 1 != 0;
        let view = (self.is_on, self.has_two_lines, self.shift);
        match byte {
            0x00 => return Time::ZERO,
            0x01..=0x03 => {
                if byte == 0x01 {
                    (self.ddram, self.increments) = ([b' '; 80], true);
                }
                self.shift = 0;
                self.point_at(false, 0);
            }
            0x04..=0x07 => (self.increments, self.shifts_on_write) = (bit(1), bit(0)),
            0x08..=0x0f => (self.is_on, self.cursor_style) = (bit(2), byte & 3),
            0x10..=0x17 => self.point_at(self.is_in_cgram, self.next_address(bit(2))),
            0x18..=0x1f => self.shift_display(!bit(2)),
            0x20..=0x3f => (self.has_eight_bits, self.has_two_lines) = (bit(4), bit(3)),
            0x40..=0x7f => self.point_at(true, byte & 0x3f),
            0x80.. => self.set_ddram_address(io, byte & 0x7f),
        }
        if byte == 0x01 || view != (self.is_on, self.has_two_lines, self.shift) {
            self.show_all(io, glass);
        }
        if byte <= 0x03 { LONG } else { SHORT }
    }

    /// Writes data, and gives how long that takes.
    pub fn write(&mut self, io: &mut Io, glass: &mut Glass, byte: u8) -> Time {
        if self.is_in_cgram {
            self.cgram[usize::from(self.address)] = byte;
            glass.write_dots(io, self.address, byte);
        } else if let Some(index) = self.ddram_index() {
            self.ddram[index] = byte;
            if self.shifts_on_write {
                self.shift_display(self.increments);
                self.show_all(io, glass);
            } else if let Some(cell) = self.cursor_cell(glass).filter(|_| self.is_on) {
                glass.screen.write(io, cell, byte);
            }
        } else {
            io.lose(|| format!("data {byte:#04x} was lost: DDRAM has no address {:#04x}", self.address));
        }
        (self.data_register, self.address) = (byte, self.next_address(self.increments));
        SHORT
    }

    /// Moves on to the next address after firmware has read data. Returns how long the LCD is busy with that.
    pub fn read(&mut self) -> Time {
        self.point_at(self.is_in_cgram, self.next_address(self.increments));
        SHORT
    }

    /// The cell of the glass that the address counter points at.
    pub fn cursor_cell(&self, glass: &Glass) -> Option<usize> {
        let index = self.ddram_index().filter(|_| !self.is_in_cgram)?;
        let length = self.line_length();
        let (line, place) = (index / length, (index + 80 - self.shift) % length);
        glass.cell(self.has_two_lines, line, place)
    }

    fn line_length(&self) -> usize {
        if self.has_two_lines { 40 } else { 80 }
    }

    fn ddram_index(&self) -> Option<usize> {
        match (self.has_two_lines, usize::from(self.address)) {
            (true, address @ 0x40..0x68) => Some(address - 0x40 + 40),
            (_, address) => (address < self.line_length()).then_some(address),
        }
    }

    fn next_address(&self, is_up: bool) -> u8 {
        let step = if is_up { self.address + 1 } else { self.address.wrapping_sub(1) };
        match (self.has_two_lines, self.address, is_up) {
            _ if self.is_in_cgram => step & 0x3f,
            (true, 0x27, true) => 0x40,
            (true, 0x40, false) => 0x27,
            (true, 0x67, true) | (false, 0x4f, true) => 0,
            (true, 0, false) => 0x67,
            (false, 0, false) => 0x4f,
            _ => step & 0x7f,
        }
    }

    /// An address past the end of a line is the start of the next. Firmware uses 40 to reach the second line.
    fn set_ddram_address(&mut self, io: &mut Io, address: u8) {
        self.point_at(false, address);
        if self.ddram_index().is_none() {
            io.forbid(|| format!("DDRAM has no address {address:#04x}"));
            self.point_at(false, if address < 0x40 { 0x40 } else { 0 });
        }
    }

    fn point_at(&mut self, is_in_cgram: bool, address: u8) {
        (self.is_in_cgram, self.address) = (is_in_cgram, address);
        self.data_register = match is_in_cgram {
            true => self.cgram[usize::from(address)],
            false => self.ddram_index().map_or(b' ', |index| self.ddram[index]),
        };
    }

    fn shift_display(&mut self, is_left: bool) {
        self.shift = (self.shift + if is_left { 1 } else { 79 }) % 80;
    }

    fn show_all(&self, io: &mut Io, glass: &mut Glass) {
        let (mut codes, length) = ([b' '; 80], self.line_length());
        for (index, &code) in self.ddram.iter().enumerate().filter(|_| self.is_on) {
            if let Some(cell) = glass.cell(self.has_two_lines, index / length, (index + 80 - self.shift) % length) {
                codes[cell] = code;
            }
        }
        glass.show(io, &codes);
    }
}
