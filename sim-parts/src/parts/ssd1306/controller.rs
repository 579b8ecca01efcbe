//! The SSD1306's memory and commands.

use blessim_core::circuit::Io;

use super::panel::{self, RAM_SIZE, RESET_SETTINGS};
use crate::bus::log::{Log, hex};
use crate::display::screen::Screen;

/// The ways in which the address moves on.
const HORIZONTAL: u8 = 0;
const VERTICAL: u8 = 1;
const BY_PAGE: u8 = 2;

#[derive(Clone)]
pub struct Controller {
    pub screen: Screen,
    pub log: Log,
    pub is_on: bool,
    pub contrast: u8,
    has_external_vcc: bool,
    is_pumping: bool,
    is_scrolling: bool,
    /// Whether columns are mirrored. This affects only the data that is written afterwards.
    is_segment_remapped: bool,
    mode: u8,
    column: Counter,
    page: Counter,
    /// A command, and the arguments that it has had so far.
    command: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Counter {
    value: u8,
    first: u8,
    last: u8,
}

impl Counter {
    fn new(first: u8, last: u8) -> Self {
        Self { value: first, first, last }
    }

    /// Moves on, within `mask`. Gives whether it has gone back to the first.
    fn step(&mut self, mask: u8) -> bool {
        let is_at_end = self.value == self.last;
        self.value = if is_at_end { self.first } else { (self.value + 1) & mask };
        is_at_end
    }
}

fn count_arguments(command: u8) -> usize {
    match command {
        0x20 | 0x23 | 0x81 | 0x8d | 0xa8 | 0xd3 | 0xd5 | 0xd6 | 0xd9 | 0xda | 0xdb => 1,
        0x21 | 0x22 | 0xa3 => 2,
        0x29 | 0x2a => 5,
        0x26 | 0x27 => 6,
        _ => 0,
    }
}

impl Controller {
    pub fn new(has_external_vcc: bool) -> Self {
        let noise = (1..=RAM_SIZE as u32).map(|n| ((n * n).wrapping_mul(0x9e37_79b9) >> 24) as u8);
        Self::after_reset(Screen::new(noise.chain(RESET_SETTINGS).collect(), 0), has_external_vcc)
    }

    fn after_reset(screen: Screen, has_external_vcc: bool) -> Self {
        Self {
            screen,
            log: Log::default(),
            is_on: false,
            contrast: 0x7f,
            has_external_vcc,
            is_pumping: false,
            is_scrolling: false,
            is_segment_remapped: false,
            mode: BY_PAGE,
            column: Counter::new(0, 127),
            page: Counter::new(0, 7),
            command: Vec::new(),
        }
    }

    pub fn reset(&mut self, io: &mut Io) {
        (RAM_SIZE..).zip(RESET_SETTINGS).for_each(|(cell, value)| self.screen.set(io, cell, value));
        *self = Self::after_reset(self.screen.clone(), self.has_external_vcc);
    }

    /// The memory, by the addresses that firmware uses.
    pub fn ram(&self) -> Vec<u8> {
        (0..RAM_SIZE).map(|address| self.screen.cells()[self.cell(address)]).collect()
    }

    pub fn write(&mut self, io: &mut Io, byte: u8) {
        let (page, column) = (self.page.value, self.column.value);
        if !self.log.is_open() {
            self.log.begin(io, || format!("data {page},{column}"));
        }
        self.log.push(byte);
        if self.is_scrolling {
            io.forbid(|| "data was written while the display was scrolling".into());
        }
        self.screen.write(io, self.cell(usize::from(page) * 128 + usize::from(column)), byte);
        match self.mode {
            HORIZONTAL if self.column.step(127) => _ = self.page.step(7),
            VERTICAL if self.page.step(7) => _ = self.column.step(127),
            HORIZONTAL | VERTICAL => {}
            _ => self.column.value = (column + 1) & 127,
        }
    }

    pub fn command(&mut self, io: &mut Io, byte: u8) {
        self.log.end(io);
        self.command.push(byte);
        if self.command.len() > count_arguments(self.command[0]) {
            io.transaction(|| format!("command: {}", hex(&self.command)));
            let [command, first, second] = [0, 1, 2].map(|n| self.command.get(n).copied().unwrap_or(0));
            self.command.clear();
            self.execute(io, command, first, second);
        }
    }

    fn cell(&self, address: usize) -> usize {
        if self.is_segment_remapped { address ^ 127 } else { address }
    }

    fn execute(&mut self, io: &mut Io, command: u8, first: u8, second: u8) {
        let (screen, column) = (&mut self.screen, &mut self.column.value);
        match command {
            0x00..=0x0f => *column = *column & 0x70 | command,
            0x10..=0x1f => *column = *column & 0x0f | (command & 7) << 4,
            0x20 => self.mode = first & 3,
            0x21 => self.column = Counter::new(first & 127, second & 127),
            0x22 => self.page = Counter::new(first & 7, second & 7),
            0x2e | 0x2f => self.is_scrolling = command == 0x2f,
            0x40..=0x7f => screen.set(io, panel::START_LINE, command & 63),
            0x81 => self.contrast = first,
            0x8d => self.is_pumping = first & 0x04 != 0,
            0xa0 | 0xa1 => self.is_segment_remapped = command == 0xa1,
            0xa4 | 0xa5 => screen.set(io, panel::IS_ALL_ON, command & 1),
            0xa6 | 0xa7 => screen.set(io, panel::IS_INVERSE, command & 1),
            0xa8 if first & 63 >= 15 => screen.set(io, panel::MULTIPLEX, first & 63),
            0xae | 0xaf => self.is_on = command == 0xaf,
            0xb0..=0xb7 => self.page.value = command & 7,
            0xc0..=0xcf => screen.set(io, panel::IS_COM_REMAPPED, command >> 3 & 1),
            0xd3 => screen.set(io, panel::OFFSET, first & 63),
            0xda => screen.set(io, panel::COM_PINS, first),
            0x23 | 0x26 | 0x27 | 0x29 | 0x2a | 0xa3 | 0xd5 | 0xd6 | 0xd9 | 0xdb | 0xe3 => {}
            _ => io.forbid(|| format!("{command:#04x} is not one of its commands")),
        }
        let has_supply = self.is_pumping || self.has_external_vcc;
        if command == 0xaf && !has_supply {
            io.lose(|| "the display stayed dark when it was switched on: its charge pump was off".into());
        }
        self.screen.set(io, panel::IS_LIT, (self.is_on && has_supply).into());
    }
}
