//! The `.rel`: a module's code before linking, with the places where the linker puts addresses.

use super::linker::{hex, lines};

/// The bits of a relocation's mode.
const BYTE: u32 = 0x01;
const SYMBOL: u32 = 0x02;
/// Either of these says that the line holds a whole address for a byte.
const WIDE: u32 = 0x08 | 0x100;
const HIGH: u32 = 0x80;
/// The bits that change neither the value nor the width: unsigned, and in the direct page.
const HARMLESS: u32 = 0x10 | 0x20;

/// What an object file says of addresses.
#[derive(Default)]
pub(super) struct Object<'a> {
    /// Each symbol's name and, if the module defines it, its area's number and its offset there.
    pub symbols: Vec<(&'a str, Option<(usize, u32)>)>,
    pub areas: Vec<&'a str>,
    pub fixups: Vec<Fixup>,
}

/// One byte of code that the linker makes of an address.
pub(super) struct Fixup {
    /// The number of its area, and its offset in the module's part of that.
    pub at: (usize, u32),
    pub base: Base,
    pub addend: u32,
    /// Which byte of the sum it is, counted from the lowest.
    pub byte: u32,
}

/// What an address is counted from, by its number in the object.
#[derive(Clone, Copy)]
pub(super) enum Base {
    Area(usize),
    Symbol(usize),
}

pub(super) fn parse(text: &str) -> Object<'_> {
    let (mut object, mut layout, mut code) = (Object::default(), None, "");
    for line in lines(text).map(str::trim_ascii_end) {
        match line.split_at_checked(2) {
            Some((order @ ("XH" | "XL"), size)) => {
                layout =
                    Some(Layout { big_endian: order == "XH", address_size: size.parse().unwrap_or(2).clamp(2, 4) });
            }
            Some(("A ", area)) => object.areas.extend(area.split(' ').next()),
            Some(("S ", symbol)) => {
                let (name, value) = symbol.split_once(' ').unwrap_or_default();
                let offset = value.strip_prefix("Def").and_then(hex);
                object.symbols.push((name, object.areas.len().checked_sub(1).zip(offset)));
            }
            Some(("T ", bytes)) => code = bytes,
            Some(("R ", relocations)) if let Some(layout) = layout => {
                layout.read(code, relocations, &mut object.fixups);
            }
            _ => {}
        }
    }
    object
}

/// Whether the linker may change some of an object's code. The text is empty if the object is not at hand.
pub(super) fn may_be_relocated(text: &str) -> bool {
    // The first four bytes of a line of relocations only name the area.
    text.is_empty() || text.lines().any(|line| line.starts_with("R ") && line.split_ascii_whitespace().count() > 5)
}

#[derive(Clone, Copy)]
struct Layout {
    big_endian: bool,
    address_size: usize,
}

impl Layout {
    /// The number in some bytes of a line, in the object's byte order.
    fn number(self, bytes: &[u32]) -> u32 {
        let push = |number: u32, byte: &u32| number << 8 | byte;
        if self.big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rev().fold(0, push) }
    }

    /// Adds the fixups of one line of code, up to the first of a kind that is not known here.
    fn read(self, code: &str, relocations: &str, fixups: &mut Vec<Fixup>) -> Option<()> {
        let bytes = |line: &str| line.split_ascii_whitespace().map(hex).collect::<Option<Vec<_>>>();
        // The first four bytes name the area, and many lines have no more.
        let relocations =
            Some(relocations).filter(|line| line.len() > 12).and_then(bytes).filter(|bytes| bytes.len() > 4)?;
        let (code, area, mut rest) = (bytes(code)?, self.number(&relocations[2..4]) as usize, &relocations[4..]);
        // The line starts with its offset, and holds a whole address where the image gets one byte of it.
        let (start, mut dropped) = (self.number(code.get(..self.address_size)?), self.address_size);
        loop {
            let (mode, operands) = match *rest {
                [escape @ 0xf0..=0xff, low, ..] => ((escape & 0x0f) << 8 | low, &rest[2..]),
                _ => (*rest.first()?, &rest[1..]),
            };
            let (at, number) = (*operands.first()? as usize, self.number(operands.get(1..3)?) as usize);
            let (width, parts): (_, &[u32]) = match (mode & !(SYMBOL | HARMLESS | WIDE), mode & WIDE != 0) {
                (0, false) => (2, if self.big_endian { &[1, 0] } else { &[0, 1] }),
                (BYTE, true) => (self.address_size, &[0]),
                (kind, true) if kind == BYTE | HIGH => (self.address_size, &[1]),
                _ => return None,
            };
            let base = if mode & SYMBOL == 0 { Base::Area(number) } else { Base::Symbol(number) };
            let (addend, offset) = (self.number(code.get(at..at + width)?), at.checked_sub(dropped)? as u32);
            let fixup = |(n, &byte)| Fixup { at: (area, start.wrapping_add(offset + n)), base, addend, byte };
            fixups.extend((0..).zip(parts).map(fixup));
            (rest, dropped) = (&operands[3..], dropped + width - parts.len());
        }
    }
}
