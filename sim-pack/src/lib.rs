//! TOML in a form that is ten times as quick to read.
//!
//! Parsing the files of a large chip would add half to the time of a tiny run. So a family's build script packs
//! them, and a user's file is packed when it is read. The form lasts only as long as one build of blessim.
//!
//! A value is a letter for its type, its line, and then a number or a text. A list or a table gives the count of its
//! items, which follow. Numbers are written in ASCII, six bits to a character, so that the whole is still a `str`.

use std::path::Path;
use std::{env, fs};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// What every packed file starts with, and no TOML does.
const MARK: char = '\0';
/// The bit of a number's character that says that more follow.
const MORE: u8 = 0x40;

/// What is wrong with a text.
#[derive(Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Mistake {
    pub line: u32,
    pub message: String,
}

/// Packs a TOML text. The keys of each table stay in the order of the text.
pub fn pack(text: &str) -> Result<String, Mistake> {
    let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
    let mut packer = Packer { packed: MARK.into(), line_ends };
    let table = DeTable::parse(text).map_err(|error| {
        let at = error.span().map_or(0, |span| span.start);
        packer.mistake(at, explain_syntax(text, at, error.message()))
    })?;
    packer.value(&Spanned::new(0..0, DeValue::Table(table.into_inner())))?;
    Ok(packer.packed)
}

/// What to say of a TOML text that the parser has refused at the byte `at`, with `message`.
///
/// Text that is copied from a web page or a word processor has characters that look right and are not, and the
/// parser's message does not name them.
pub fn explain_syntax<'a>(text: &str, at: usize, message: &'a str) -> &'a str {
    let rest = &text[text.floor_char_boundary(at)..];
    let rest_of_code = rest.split(['\n', '#']).next().unwrap_or_default();
    if rest_of_code.contains(['“', '”', '‘', '’']) {
        "write straight quotes (\"), not curly ones"
    } else if rest_of_code.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        "this line has a no-break or wide space; write a plain one"
    } else {
        message
    }
}

/// For a build script: packs each file of a folder into `OUT_DIR`, under its own name.
///
/// # Panics
/// If one is no TOML, or cannot be read or written.
pub fn pack_folder(folder: &str) {
    println!("cargo::rerun-if-changed={folder}");
    let out = env::var_os("OUT_DIR").expect("a build script calls this");
    for entry in fs::read_dir(folder).expect("the folder can be listed").flatten() {
        let path = entry.path();
        if path.extension().is_some_and(|extension| extension == "toml") {
            let packed = pack(&fs::read_to_string(&path).expect("the file can be read"));
            let packed = packed.unwrap_or_else(|it| panic!("{}:{}: {}", path.display(), it.line, it.message));
            fs::write(Path::new(&out).join(entry.file_name()), packed).expect("OUT_DIR can be written");
        }
    }
}

struct Packer {
    packed: String,
    line_ends: Vec<usize>,
}

impl Packer {
    fn line(&self, at: usize) -> u32 {
        self.line_ends.partition_point(|&end| end < at) as u32 + 1
    }

    fn mistake(&self, at: usize, message: &str) -> Mistake {
        Mistake { line: self.line(at), message: message.into() }
    }

    fn number(&mut self, mut number: u64) {
        while number >= MORE.into() {
            self.packed.push((number as u8 % MORE | MORE).into());
            number /= u64::from(MORE);
        }
        self.packed.push((number as u8).into());
    }

    fn value(&mut self, value: &Spanned<DeValue>) -> Result<(), Mistake> {
        let at = value.span().start;
        let (letter, number) = match value.get_ref() {
            DeValue::Boolean(switch) => ('b', Some(u64::from(*switch))),
            DeValue::Integer(it) => ('i', i64::from_str_radix(it.as_str(), it.radix()).ok().map(i64::cast_unsigned)),
            DeValue::Float(float) => ('f', float.as_str().parse().ok().map(f64::to_bits)),
            DeValue::String(text) => ('s', Some(text.len() as u64)),
            DeValue::Array(items) => ('l', Some(items.len() as u64)),
            DeValue::Table(table) => ('t', Some(table.len() as u64)),
            DeValue::Datetime(_) => return Err(self.mistake(at, "a chip has no use for a date")),
        };
        self.packed.push(letter);
        self.number(self.line(at).into());
        self.number(number.ok_or_else(|| self.mistake(at, "the number is too large"))?);
        match value.get_ref() {
            DeValue::String(text) => self.packed.push_str(text),
            DeValue::Array(items) => items.iter().try_for_each(|item| self.value(item))?,
            DeValue::Table(table) => self.table(table)?,
            _ => {}
        }
        Ok(())
    }

    fn table(&mut self, table: &DeTable) -> Result<(), Mistake> {
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(_, value)| value.span().start);
        for (key, value) in entries {
            self.number(key.get_ref().len() as u64);
            self.packed.push_str(key.get_ref());
            self.value(value)?;
        }
        Ok(())
    }
}

/// A value, or the start of one.
#[derive(Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Item<'a> {
    Switch(bool),
    Integer(i64),
    Float(f64),
    Text(&'a str),
    /// So many items follow.
    List(usize),
    /// So many keys follow, each with its item.
    Table(usize),
}

/// Reads what [`pack`] has made. It panics at anything else.
pub struct Unpacker<'a> {
    packed: &'a str,
    at: usize,
}

impl<'a> Unpacker<'a> {
    /// Starts at the top table, if the text is a packed one.
    pub fn new(packed: &'a str) -> Option<Self> {
        Some(Self { packed: packed.strip_prefix(MARK)?, at: 0 })
    }

    /// The next item, after its line.
    #[inline]
    pub fn item(&mut self) -> (u32, Item<'a>) {
        let (letter, line, number) = (self.byte(), self.number() as u32, self.number());
        let item = match letter {
            b'b' => Item::Switch(number != 0),
            b'i' => Item::Integer(number.cast_signed()),
            b'f' => Item::Float(f64::from_bits(number)),
            b's' => Item::Text(self.text(number)),
            b'l' => Item::List(number as usize),
            _ => Item::Table(number as usize),
        };
        (line, item)
    }

    /// The next key of a table.
    #[inline]
    pub fn key(&mut self) -> &'a str {
        let length = self.number();
        self.text(length)
    }

    #[inline]
    fn byte(&mut self) -> u8 {
        self.at += 1;
        self.packed.as_bytes()[self.at - 1]
    }

    #[inline]
    fn number(&mut self) -> u64 {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = self.byte();
            number |= u64::from(byte % MORE) << shift;
            if byte < MORE {
                return number;
            }
            shift += MORE.trailing_zeros();
        }
    }

    #[inline]
    fn text(&mut self, length: u64) -> &'a str {
        let start = self.at;
        self.at += length as usize;
        &self.packed[start..self.at]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_come_back_in_order_with_their_lines() {
        let packed = pack("z = -1\n\na = [0xffff, 1.5,\n true]\n[t]\n'µ' = \"µs\\n\"").unwrap();
        let mut it = Unpacker::new(&packed).unwrap();
        assert_eq!(it.item(), (1, Item::Table(3)));
        assert_eq!((it.key(), it.item()), ("z", (1, Item::Integer(-1))));
        assert_eq!((it.key(), it.item()), ("a", (3, Item::List(3))));
        let items = [it.item(), it.item(), it.item()];
        assert_eq!(items, [(3, Item::Integer(0xffff)), (3, Item::Float(1.5)), (4, Item::Switch(true))]);
        assert_eq!((it.key(), it.item()), ("t", (5, Item::Table(1))));
        assert_eq!((it.key(), it.item()), ("µ", (6, Item::Text("µs\n"))));
    }

    #[test]
    fn a_mistake_has_its_line() {
        assert_eq!(pack("\na = 1979-05-27").unwrap_err().line, 2);
        assert_eq!(pack("a = 1\n\nb = \n").unwrap_err().line, 3);
    }
}
