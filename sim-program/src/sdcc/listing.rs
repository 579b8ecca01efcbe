//! A module's listing: the `.rst`, which has final addresses, or the `.lst`, whose addresses start at 0 in each area.
//!
//! Only it has the bits and the static labels. Without `--debug`, it alone has the functions, their locals and the
//! lines of C, all in the comments that the compiler writes for people.

use std::collections::HashSet;

use super::linker::{Label, c_name, hex, lines, storage_of};
use super::object;
use crate::types::Storage;

/// The head of a line is longer than this, unless its spaces are squeezed out.
const SQUEEZED: usize = 20;

/// What a listing says.
#[derive(Default)]
pub(super) struct Listing<'a> {
    pub module: &'a str,
    /// The compiler's release, such as `4.2.0`. A module that a person wrote has none.
    pub version: &'a str,
    /// The compiler's flags that the linker checks, such as `-mmcs51 --model-small`.
    pub options: &'a str,
    pub areas: Vec<Area<'a>>,
    pub labels: Vec<Listed<'a>>,
    /// The names that are given an address with `=`: registers, and variables with `__at`.
    pub equates: Vec<Label<'a>>,
    pub functions: Vec<ListedFunction<'a>>,
    pub quotes: Vec<Quote<'a>>,
    instructions: Vec<Instruction<'a>>,
}

pub(super) struct Area<'a> {
    pub name: &'a str,
    pub storage: Storage,
    /// Whether its addresses are final even in a `.lst`.
    pub is_absolute: bool,
}

/// A label of a listing.
pub(super) struct Listed<'a> {
    pub label: Label<'a>,
    pub area: usize,
    pub global: bool,
    /// The `.cdb`'s name for the same object.
    pub key: Option<&'a str>,
    /// The bytes that are set aside behind it, if it is a variable in RAM.
    pub size: Option<u32>,
}

pub(super) struct ListedFunction<'a> {
    pub name: &'a str,
    pub area: usize,
    /// The addresses of its first and its last instruction.
    pub entry: u32,
    pub last: u32,
    /// Each local's name, and the words after "Allocated". Only some ports write these.
    pub locals: Vec<(&'a str, &'a str)>,
}

/// A line of C, as it stood when it was compiled.
pub(super) struct Quote<'a> {
    /// As the compiler was given it.
    pub file: &'a str,
    pub line: u32,
    pub text: &'a str,
    /// The area and the address where its code starts.
    pub place: Option<(usize, u32)>,
}

struct Instruction<'a> {
    area: usize,
    address: u32,
    /// Each byte as two digits, behind a space or, if the linker will change it, another mark.
    bytes: &'a [u8],
}

impl Instruction<'_> {
    /// The mark and the value of each byte.
    fn bytes(&self) -> impl Iterator<Item = (u8, u8)> {
        let bytes = self.bytes.as_chunks::<3>().0.iter();
        bytes.map_while(|&[mark, high, low]| Some((mark, digit(high)? << 4 | digit(low)?)))
    }
}

impl<'a> Listing<'a> {
    pub fn parse(text: &'a str) -> Self {
        // The text of each line starts in one column, behind its number. The driver's builds squeeze the spaces out.
        let column = Some(text.len() - text.trim_start_matches(' ').len() + 2).filter(|&column| column > SQUEEZED);
        let mut parser = Parser::default();
        for line in lines(text) {
            if let Some((head, text)) = column.map_or_else(|| split_squeezed(line), |it| line.split_at_checked(it)) {
                parser.line(head.as_bytes(), text);
            }
        }
        let Parser { mut listing, visible, .. } = parser;
        let visible: HashSet<_> = visible.into_iter().collect();
        listing.labels.iter_mut().for_each(|listed| listed.global |= visible.contains(listed.label.name));
        listing
    }

    pub fn is_compiled(&self) -> bool {
        !self.version.is_empty()
    }

    /// Gives a `.lst` its final addresses, from where the module's part of each area starts. What lies elsewhere is dropped.
    pub fn place(&mut self, starts: &[Option<u32>]) {
        let moved = |area: usize, address: &mut u32| starts[area].map(|start| *address = address.wrapping_add(start));
        self.labels.retain_mut(|it| moved(it.area, &mut it.label.address).is_some());
        self.functions.retain_mut(|it| moved(it.area, &mut it.entry).and(moved(it.area, &mut it.last)).is_some());
        self.instructions.retain_mut(|it| moved(it.area, &mut it.address).is_some());
        for quote in &mut self.quotes {
            quote.place = quote.place.and_then(|(area, address)| Some((area, address.wrapping_add(starts[area]?))));
        }
    }

    /// Without `-f`, the assembler does not mark the bytes of a `.lst` that await the linker. Unless the module's `object`
    /// has no such bytes, this then drops the instructions that are long enough to hold an address.
    pub fn drop_unmarked(&mut self, object: &str) {
        let is_marked = |it: &Instruction| it.bytes().any(|(mark, _)| mark != b' ');
        if !self.is_compiled() && !self.instructions.iter().any(is_marked) && object::may_be_relocated(object) {
            self.instructions.retain(|instruction| instruction.bytes().count() == 1);
        }
    }

    /// The names in C and the addresses of the labels that other modules can see.
    pub fn globals(&self) -> impl Iterator<Item = (&'a str, u32)> {
        let visible = self.labels.iter().filter(|it| it.global || it.key.is_some_and(|key| key.starts_with('G')));
        visible.map(|listed| (c_name(listed.label.name), listed.label.address))
    }

    /// The address of the first byte of an instruction for which `differs` holds. Those that await the linker are left out.
    pub fn find_byte(&self, differs: impl Fn(u32, u8) -> bool) -> Option<u32> {
        self.instructions.iter().find_map(|instruction| {
            let mut known =
                (instruction.address..u32::MAX).zip(instruction.bytes()).filter(|(_, (mark, _))| *mark == b' ');
            known.find(|&(address, (_, byte))| differs(address, byte)).map(|(address, _)| address)
        })
    }
}

/// The value of each hex digit, and 16 for any other byte.
const DIGITS: [u8; 256] = {
    let (mut digits, mut n) = ([16; 256], 0);
    while n < 16 {
        digits[b"0123456789ABCDEF"[n] as usize] = n as u8;
        n += 1;
    }
    digits
};

#[inline]
fn digit(byte: u8) -> Option<u8> {
    Some(DIGITS[usize::from(byte)]).filter(|&digit| digit < 16)
}

/// The address, the bytes, the `[clocks]` and the number of a line whose columns are lost, and its text.
fn split_squeezed(line: &str) -> Option<(&str, &str)> {
    let is_number = |word: &&str| word.bytes().all(|it| it.is_ascii_hexdigit() || b"[] ".contains(&it));
    let numbers = line.split_inclusive(' ').take_while(is_number);
    line.split_at_checked(numbers.map(str::len).sum())
}

/// The address that a line starts with, and the rest of its head.
#[inline]
fn address_in(head: &[u8]) -> Option<(u32, &[u8])> {
    let (head, mut address, mut length) = (head.trim_ascii_start(), 0u32, 0);
    while let Some(digit) = head.get(length).and_then(|&byte| digit(byte)) {
        (address, length) = (address << 4 | u32::from(digit), length + 1);
    }
    // A line with no address has only its number.
    (length >= 4 && length + 1 < head.len()).then(|| (address, &head[length..]))
}

/// The address and the bytes in the head of a line that has both, and all its columns.
#[inline]
fn code_in(head: &[u8]) -> Option<(u32, &[u8])> {
    let is_early = head.len() > SQUEEZED && head[8] != b' ';
    is_early.then(|| address_in(head))?.filter(|(_, bytes)| digit(bytes[1]).is_some())
}

/// A comment such as `src/a.c:12: x++;`.
fn quote(comment: &str) -> Option<Quote<'_>> {
    // A drive's letter has a colon too.
    let (at, _) = comment.bytes().enumerate().skip(2).find(|&(_, byte)| byte == b':')?;
    let (number, text) = comment[at + 1..].split_once(':')?;
    Some(Quote { file: &comment[..at], line: number.trim_ascii().parse().ok()?, text: text.trim_ascii(), place: None })
}

#[derive(Default)]
struct Parser<'a> {
    listing: Listing<'a>,
    /// The names that `.globl` lists.
    visible: Vec<&'a str>,
    area: usize,
    key: Option<&'a str>,
    /// What the names of the present section are, if they are registers.
    registers: Option<Storage>,
    locals: Vec<(&'a str, &'a str)>,
    /// The function whose label comes next.
    announced: Option<&'a str>,
    in_function: bool,
    /// How many quotes have their places.
    placed: usize,
    /// The quotes that were given the place of the last instruction, if that was a return.
    at_return: std::ops::Range<usize>,
}

impl<'a> Parser<'a> {
    fn line(&mut self, head: &'a [u8], text: &'a str) {
        let (is_indented, text) = (text.starts_with('\t'), text.trim_ascii_start());
        let after_label = || text.split_once(':').map_or(text, |(_, rest)| rest.trim_start_matches([':', ' ', '\t']));
        match text.as_bytes().first() {
            None => {}
            Some(b';') => self.comment(text[1..].trim_ascii()),
            Some(&first)
                if first != b'.'
                    && let Some((address, bytes)) = code_in(head) =>
            {
                // The compiler puts no label before an instruction, but a person may, or before data.
                if is_indented && self.listing.is_compiled() {
                    self.instruction(address, bytes, text);
                } else {
                    self.label(head, text);
                    if !after_label().starts_with('.') {
                        self.instruction(address, bytes, text);
                    }
                }
            }
            Some(b'.') if !text.starts_with(".=") => self.directive(text),
            _ => {
                let text = text.split(';').next().unwrap_or_default().trim_ascii_end();
                if let Some(name) = text.strip_suffix("==.") {
                    self.key = Some(name.trim_ascii()).filter(|name| name.starts_with(['G', 'F', 'L'])).or(self.key);
                } else if text.starts_with('_') && text.contains('=') {
                    self.equate(text);
                } else {
                    self.label(head, text);
                }
            }
        }
    }

    fn comment(&mut self, comment: &'a str) {
        if comment.starts_with('-') {
        } else if let Some(quote) = quote(comment) {
            self.listing.quotes.push(quote);
        } else if let Some(name) = comment.strip_prefix("function ").or(comment.strip_prefix("Function ")) {
            self.announced = Some(name);
        } else if comment.starts_with("Allocation info") {
            self.locals.clear();
        } else if let Some((name, place)) = comment.split_once(" Allocated ") {
            self.locals.push((name.trim_ascii(), place));
        } else if let Some(version) = comment.strip_prefix("Version ").filter(|_| self.listing.module.is_empty()) {
            self.listing.version = version.split(' ').next().unwrap_or_default();
        } else {
            self.registers = match comment {
                "special function registers" => Some(Storage::Register),
                "special function bits" => Some(Storage::RegisterBit),
                _ => None,
            };
        }
    }

    fn directive(&mut self, text: &'a str) {
        let operand = |name| Some(text.strip_prefix(name)?.split(';').next()?.trim_ascii());
        if let Some(name) = operand(".globl") {
            self.visible.push(name);
        } else if let Some(module) = operand(".module") {
            self.listing.module = module;
        } else if let Some(options) = operand(".optsdcc") {
            self.listing.options = options;
        } else if let Some(area) = operand(".area") {
            let (name, attributes) = area.split_once('(').map_or((area, ""), |(name, rest)| (name.trim_ascii(), rest));
            // Only the first mention of an area has its attributes.
            let areas = &mut self.listing.areas;
            self.area = areas.iter().position(|area| area.name == name).unwrap_or_else(|| {
                areas.push(Area {
                    name,
                    storage: storage_of(name, attributes),
                    is_absolute: attributes.contains("ABS"),
                });
                areas.len() - 1
            });
            (self.key, self.placed) = (None, self.listing.quotes.len());
        } else if let Some(size) = operand(".ds")
            && let Some(last) = self
                .listing
                .labels
                .last_mut()
                .filter(|last| last.area == self.area && last.label.storage != Storage::Code)
        {
            last.size = last.size.or(size.parse().ok());
        }
    }

    /// The storage of the present area. Code before the first `.area` is in one of its own.
    fn storage(&mut self) -> Storage {
        if self.listing.areas.is_empty() {
            self.listing.areas.push(Area { name: "_CODE", storage: Storage::Code, is_absolute: false });
        }
        self.listing.areas[self.area].storage
    }

    fn equate(&mut self, text: &'a str) -> Option<()> {
        let (name, value) = text.split_once('=')?;
        let address = hex(value.trim_ascii().strip_prefix("0x")?)?;
        let storage = self.registers.unwrap_or_else(|| self.storage());
        self.listing.equates.push(Label { name: name.trim_ascii(), address, storage, module: self.listing.module });
        Some(())
    }

    fn label(&mut self, head: &[u8], text: &'a str) -> Option<()> {
        let length = text.bytes().position(|byte| !byte.is_ascii_alphanumeric() && byte != b'_')?;
        let (name, tail) = (&text[..length], text[length..].strip_prefix(':')?);
        let (address, _) = address_in(head).filter(|_| name.starts_with(|c: char| !c.is_ascii_digit()))?;
        let (label, area) = (Label { name, address, storage: self.storage(), module: self.listing.module }, self.area);
        self.listing.labels.push(Listed {
            label,
            area,
            global: tail.starts_with(':'),
            key: self.key.take(),
            size: None,
        });
        if let Some(name) = self.announced.take_if(|announced| *announced == c_name(name)) {
            let locals = std::mem::take(&mut self.locals);
            self.listing.functions.push(ListedFunction { name, area, entry: address, last: address, locals });
            (self.in_function, self.at_return) = (true, 0..0);
            // What comes before the line of its head is left over from a function whose last lines have no code.
            self.placed = self.placed.max(self.listing.quotes.len().saturating_sub(1));
        }
        Some(())
    }

    fn instruction(&mut self, address: u32, bytes: &'a [u8], text: &str) -> Option<()> {
        self.storage();
        let (area, listing) = (self.area, &mut self.listing);
        listing.instructions.push(Instruction { area, address, bytes });
        let function = listing.functions.last_mut().filter(|function| self.in_function && function.area == area)?;
        function.last = function.last.max(address);
        if self.at_return.is_empty() && self.placed == listing.quotes.len() {
            return Some(());
        }
        // Where a jump to a function's end has become a return, the lines that follow it are quoted before it.
        let before_return = &mut listing.quotes[std::mem::take(&mut self.at_return)];
        let leaves = |quote: &Quote| ["return", "break", "goto"].iter().any(|word| quote.text.contains(word));
        let own = before_return.iter().position(leaves).map_or(0, |last| last + 1);
        let (_, following) = before_return.split_at_mut(own);
        following.iter_mut().for_each(|quote| quote.place = Some((area, address)));
        let waiting = std::mem::replace(&mut self.placed, listing.quotes.len())..listing.quotes.len();
        if !waiting.is_empty() && matches!(text.trim_ascii_end(), "ret" | "retf") {
            self.at_return = waiting.clone();
        }
        listing.quotes[waiting].iter_mut().for_each(|quote| quote.place = Some((area, address)));
        Some(())
    }
}
