//! Firmware images: Intel HEX and raw binaries, in and out.
//!
//! An image is checked as a whole before any of it is loaded, so a bad file changes nothing.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};
use std::{fmt, mem};

use ihex::{ReaderError, Record};

pub use crate::files::{LARGEST_FILE, read_file, read_text};
use crate::{Area, Cell, Machine, Model};

/// What is wrong with an image.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Problem {
    #[error("{0}")]
    Unreadable(#[from] io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("this is not an Intel HEX file")]
    NotHex,
    #[error("a record must start with a colon")]
    NoColon,
    #[error("the checksum is {found:#04x}, but the record's bytes give {computed:#04x}")]
    Checksum { found: u8, computed: u8 },
    #[error("the record is cut off")]
    CutOff,
    #[error("bad record: {0}")]
    Record(ReaderError),
    #[error("the end record is missing, so the file may be cut off; if it is whole, add the line :00000001FF")]
    NoEnd,
    #[error("a record follows the end record; if these are two images, remove the first one's end record")]
    AfterEnd,
    #[error("address {address:#06x} is outside {memory}, which is {start:#06x} to {:#06x}", end - 1)]
    Outside { address: u64, memory: String, start: u64, end: u64 },
    #[error("the image does not fit: it reaches {last:#06x}, and the flash of the {chip} ends at {:#06x}", end - 1)]
    TooLarge { last: u64, chip: &'static str, end: u32 },
    #[error("this is a file of Motorola S-records; convert it to Intel HEX, as `objcopy -I srec -O ihex` does")]
    SRecords,
    #[error("address {address:#06x} gets {second:#04x} here, in place of {first:#04x} on line {line}")]
    Overlap { address: u64, first: u8, second: u8, line: usize },
}

/// A problem, and where it is.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub struct Error {
    pub file: PathBuf,
    /// From 1; 0 if the problem is with the whole file.
    pub line: usize,
    pub problem: Problem,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}: {}", self.file.display(), self.problem),
            line => write!(f, "{}:{line}: {}", self.file.display(), self.problem),
        }
    }
}

/// The data of one record.
#[derive(Clone, Debug, PartialEq)]
struct Run {
    address: u64,
    bytes: Vec<u8>,
    line: usize,
}

impl Run {
    fn end(&self) -> u64 {
        self.address + self.bytes.len() as u64
    }
}

/// Bytes with their addresses.
#[derive(Clone, Debug, Default)]
pub struct Image {
    name: PathBuf,
    /// In order of address. Where two overlap, they agree.
    runs: Vec<Run>,
    start: Option<u32>,
    /// The first byte that a later record replaces.
    overlap: Option<Overlap>,
}

#[derive(Clone, Copy, Debug)]
struct Overlap {
    address: u64,
    /// The line and the byte of the record that lost, and of the one that won.
    claims: [(usize, u8); 2],
}

impl Image {
    /// Reads the Intel HEX file at `path`. Errors call it `name`.
    pub fn read_hex(path: &Path, name: &Path) -> Result<Self, Error> {
        Self::parse_hex(&read_image(path, name)?, name)
    }

    /// Reads the file at `path` as the bytes from `address` on. Errors call it `name`.
    pub fn read_binary(path: &Path, name: &Path, address: u32) -> Result<Self, Error> {
        Ok(Self::binary(read_image(path, name)?, name, address))
    }

    /// The bytes from `address` on.
    pub fn binary(bytes: Vec<u8>, name: &Path, address: u32) -> Self {
        Self { name: name.into(), runs: vec![Run { address: address.into(), bytes, line: 0 }], ..Self::default() }
    }

    /// Some runs of bytes, each from its address on.
    pub fn of_runs(runs: Vec<(u32, Vec<u8>)>, name: &Path) -> Self {
        let runs = runs.into_iter().filter(|(_, bytes)| !bytes.is_empty());
        let runs = runs.map(|(address, bytes)| Run { address: address.into(), bytes, line: 0 }).collect();
        Self { name: name.into(), runs, ..Self::default() }.sorted()
    }

    /// Parses the contents of an Intel HEX file.
    pub fn parse_hex(contents: &[u8], name: &Path) -> Result<Self, Error> {
        let text = encoding_rs::UTF_8.decode(contents).0;
        // Ctrl-Z ends a text file on CP/M and DOS, and the rest of the block is padding.
        let text = text.split('\x1a').next().unwrap_or_default();
        let mut reader = HexReader::new(name);
        // Paper tape has NULs around its lines, and some tools still write them.
        let lines = || text.lines().flat_map(|line| line.split('\r')).map(|line| line.trim_matches('\0'));
        if text.starts_with('S') && text.split_whitespace().all(|line| line.starts_with('S') && is_hex(&line[1..])) {
            return Err(reader.error(Problem::SRecords));
        } else if !text.contains(':') || text.contains('\0') && lines().any(|line| line.contains('\0')) {
            return Err(reader.error(if lines().all(|line| line.trim().is_empty()) {
                Problem::Empty
            } else {
                Problem::NotHex
            }));
        }
        // Some assemblers start with a title, or a list of their symbols. A damaged record is not taken for one.
        let is_heading = |line: &str| !line.contains(':') && !line.split(|c: char| !c.is_ascii_hexdigit()).any(is_hex);
        let first = lines().enumerate().find(|(_, line)| !is_heading(line));
        reader.line = first.filter(|(_, line)| line.trim_start().starts_with(':')).map_or(0, |(number, _)| number);
        for line in lines().skip(reader.line) {
            reader.feed(line)?;
        }
        reader.finish()
    }

    /// How many bytes of data its records hold.
    pub fn size(&self) -> usize {
        self.runs.iter().map(|run| run.bytes.len()).sum()
    }

    /// Whether another has the same records.
    pub fn has_records_of(&self, other: &Self) -> bool {
        self.runs == other.runs
    }

    /// The start address that the file gave. A chip starts at its reset vector all the same.
    pub fn start(&self) -> Option<u32> {
        self.start
    }

    /// Something about the file that did not keep it from loading, but may be a mistake.
    pub fn warning(&self) -> Option<Error> {
        let Overlap { address, claims: [(line, first), (here, second)] } = self.overlap?;
        Some(Error { file: self.name.clone(), line: here, problem: Problem::Overlap { address, first, second, line } })
    }

    /// Each record's address and bytes, in order of address.
    pub fn runs(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.runs.iter().map(|run| (run.address, &run.bytes[..]))
    }

    /// Writes the image to the space that instructions come from.
    pub fn load(&self, machine: &mut Machine) -> Result<(), Error> {
        self.load_into(machine, Area::Space(machine.code()))
    }

    /// Writes the image to an area: all of it or, if some does not fit, none.
    pub fn load_into(&self, machine: &mut Machine, area: Area) -> Result<(), Error> {
        let (memory, start, end) = match area {
            Area::Chip(chip) => {
                let chip = &machine.state().map().chips()[chip];
                (chip.name.as_str(), 0, chip.bytes.len() as u64)
            }
            _ => {
                let info = machine.areas().iter().find(|info| info.area == area).expect("the machine has this area");
                (info.name, info.start.into(), info.addresses().end.into())
            }
        };
        if let Some(run) = self.runs.iter().find(|run| run.address < start || run.end() > end) {
            let address = if run.address < start { run.address } else { run.address.max(end) };
            let problem = Problem::Outside { address, memory: memory.into(), start, end };
            return Err(Error { file: self.name.clone(), line: run.line, problem });
        }
        if area == Area::Space(machine.code()) {
            self.check_fit(machine.model())?;
        }
        self.runs.iter().for_each(|run| machine.poke_all(Cell { area, address: run.address as u32 }, &run.bytes));
        Ok(())
    }

    /// Refuses code beyond the end of a chip's flash.
    fn check_fit(&self, model: &Model) -> Result<(), Error> {
        let (Some(flash), data) = (model.sizes().flash, model.data_flash()) else { return Ok(()) };
        // A program that has grown into the data flash behind its own is too large.
        let fills = |address: u64| self.runs.iter().any(|run| (run.address..run.end()).contains(&address));
        let runs_on = fills(flash.end.saturating_sub(1).into()) && fills(flash.end.into());
        let is_data = |run: &Run| !runs_on && run.address >= data.start.into() && run.end() <= data.end.into();
        let mut beyond = self.runs.iter().filter(|run| run.end() > flash.end.into() && !is_data(run));
        let Some(first) = beyond.next() else { return Ok(()) };
        let last = beyond.fold(first.end(), |end, run| end.max(run.end())) - 1;
        let problem = Problem::TooLarge { last, chip: model.names[0], end: flash.end };
        Err(Error { file: self.name.clone(), line: first.line, problem })
    }

    /// Puts the runs in order. Where they overlap, all get the bytes of the one that came last in the file.
    fn sorted(mut self) -> Self {
        self.runs.sort_by_key(|run| run.address);
        let mut rest = &mut self.runs[..];
        while let Some(first) = rest.first() {
            let (start, mut end, mut count) = (first.address, first.end(), 1);
            while let Some(run) = rest.get(count).filter(|run| run.address < end) {
                (end, count) = (end.max(run.end()), count + 1);
            }
            let overlapping;
            (overlapping, rest) = rest.split_at_mut(count);
            if count > 1 {
                let mut winners = vec![(0, 0); (end - start) as usize];
                let within = |run: &Run| (run.address - start) as usize..(run.end() - start) as usize;
                overlapping.sort_by_key(|run| run.line);
                for run in overlapping.iter() {
                    winners[within(run)].iter_mut().zip(&run.bytes).for_each(|(it, &byte)| *it = (run.line, byte));
                }
                for run in overlapping.iter_mut() {
                    let won = &winners[within(run)];
                    for ((address, byte), &winner) in (run.address..).zip(&mut run.bytes).zip(won) {
                        if *byte != winner.1 {
                            self.overlap.get_or_insert(Overlap { address, claims: [(run.line, *byte), winner] });
                            *byte = winner.1;
                        }
                    }
                }
                overlapping.sort_by_key(|run| run.address);
            }
        }
        self
    }
}

fn is_hex(text: &str) -> bool {
    text.len() >= 8 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn without_spaces_and_comment(line: &str) -> Cow<'_, str> {
    // Nearly every line has neither. With no early exit, the compiler can look at many bytes at once.
    if line.bytes().fold(true, |is_bare, byte| is_bare & matches!(byte, b'0'..=b':' | b'A'..=b'f')) {
        return line.into();
    }
    line.chars().take_while(|c| !"#;/".contains(*c)).filter(|c| !c.is_whitespace()).collect()
}

/// Builds an [`Image`] from Intel HEX, a line at a time.
#[derive(Debug)]
pub struct HexReader {
    image: Image,
    line: usize,
    base: u64,
    /// Whether the base is a segment, inside which offsets wrap.
    segmented: bool,
    ended: bool,
    /// Whether the last record had no data, which is how the assemblers of CP/M end a file.
    was_empty: bool,
}

impl HexReader {
    /// Starts an image that errors call `name`.
    pub fn new(name: &Path) -> Self {
        Self {
            image: Image { name: name.into(), ..Image::default() },
            line: 0,
            base: 0,
            segmented: false,
            ended: false,
            was_empty: false,
        }
    }

    /// Takes the next line, and says whether the end record has come.
    pub fn feed(&mut self, line: &str) -> Result<bool, Error> {
        self.line += 1;
        let code = without_spaces_and_comment(line);
        // Some assemblers list their symbols after the end.
        let is_trailer = (self.ended || self.was_empty) && !code.starts_with(':') && !is_hex(&code);
        if code.is_empty() || is_trailer {
            return Ok(self.ended || self.was_empty);
        }
        let record = match &*code {
            // Early tools wrote the end record with no checksum.
            ":00000001" => Record::EndOfFile,
            _ => Record::from_record_string(&code).map_err(|error| self.error(explain(error, &code)))?,
        };
        self.was_empty = matches!(&record, Record::Data { value, .. } if value.is_empty());
        match record {
            Record::EndOfFile => self.ended = true,
            _ if self.was_empty => {}
            _ if self.ended => return Err(self.error(Problem::AfterEnd)),
            Record::Data { offset, mut value } => {
                let room = 0x10000 - usize::from(offset);
                if self.segmented && value.len() > room {
                    self.add(0, value.split_off(room));
                }
                self.add(offset, value);
            }
            Record::ExtendedSegmentAddress(segment) => (self.base, self.segmented) = (u64::from(segment) << 4, true),
            Record::ExtendedLinearAddress(high) => (self.base, self.segmented) = (u64::from(high) << 16, false),
            Record::StartSegmentAddress { cs, ip } => self.image.start = Some((u32::from(cs) << 4) + u32::from(ip)),
            Record::StartLinearAddress(address) => self.image.start = Some(address),
        }
        Ok(self.ended || self.was_empty)
    }

    /// The image, if it is whole.
    pub fn finish(mut self) -> Result<Image, Error> {
        if self.ended || self.was_empty {
            Ok(mem::take(&mut self.image).sorted())
        } else {
            Err(self.error(Problem::NoEnd))
        }
    }

    fn add(&mut self, offset: u16, bytes: Vec<u8>) {
        if !bytes.is_empty() {
            self.image.runs.push(Run { address: self.base + u64::from(offset), bytes, line: self.line });
        }
    }

    fn error(&self, problem: Problem) -> Error {
        Error { file: self.image.name.clone(), line: self.line, problem }
    }
}

/// The `ihex` crate tests the checksum first, and so blames it for a record that is too short.
fn explain(error: ReaderError, record: &str) -> Problem {
    let count = record.get(1..3).and_then(|count| usize::from_str_radix(count, 16).ok());
    match error {
        ReaderError::MissingStartCode => Problem::NoColon,
        ReaderError::ContainsInvalidCharacters => Problem::Record(error),
        _ if count.is_none_or(|count| record.len() < 11 + 2 * count) => Problem::CutOff,
        ReaderError::ChecksumMismatch(computed, found) => Problem::Checksum { found, computed },
        _ => Problem::Record(error),
    }
}

/// `bytes` from `address` on as Intel HEX, with at most `width` in a record, and an end record.
pub fn to_hex(mut address: u32, mut bytes: &[u8], width: u8) -> String {
    let (mut records, mut high) = (Vec::new(), 0);
    while !bytes.is_empty() {
        if address >> 16 != high {
            high = address >> 16;
            records.push(Record::ExtendedLinearAddress(high as u16));
        }
        let count = bytes.len().min(width.max(1).into()).min(0x10000 - (address & 0xffff) as usize);
        records.push(Record::Data { offset: address as u16, value: bytes[..count].to_vec() });
        (address, bytes) = (address.wrapping_add(count as u32), &bytes[count..]);
    }
    records.push(Record::EndOfFile);
    ihex::create_object_file_representation(&records).expect("the records are short, and end once")
}

fn read_image(path: &Path, name: &Path) -> Result<Vec<u8>, Error> {
    let bytes = read_file(path).map_err(Problem::from);
    bytes.and_then(|bytes| if bytes.is_empty() { Err(Problem::Empty) } else { Ok(bytes) }).map_err(|problem| Error {
        file: name.into(),
        line: 0,
        problem,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = ":02000000AABB99";
    const SECOND: &str = ":01001000CC23";
    const END: &str = ":00000001FF";
    const CLEAN: &str = "0=[aa, bb] 10=[cc]";

    fn check(contents: impl AsRef<[u8]>, expected: &str) {
        let shown = match Image::parse_hex(contents.as_ref(), Path::new("t@x é.HEX")) {
            Ok(image) => image.runs().map(|(at, bytes)| format!("{at:x}={bytes:x?}")).collect::<Vec<_>>().join(" "),
            Err(error) => error.to_string().replace("t@x é.HEX", ""),
        };
        assert_eq!(shown, expected);
    }

    #[test]
    fn untidy_files_load_like_clean_ones() {
        let clean = format!("{FIRST}\n{SECOND}\n{END}\n");
        check(&clean, CLEAN);
        check(clean.replace('\n', "\r\n"), CLEAN);
        check(clean.replace('\n', "\r"), CLEAN);
        check(clean.to_lowercase(), CLEAN);
        check(clean.trim_end(), CLEAN);
        check(format!("\u{feff}{clean}"), CLEAN);
        check(format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), CLEAN);
        check(format!("{clean}\x1a\x1a\0junk"), CLEAN);
        check(format!("{clean}\0\0\0"), CLEAN);
        check(format!("# a: b\n\n; c\n// d\n \t{SECOND} \n:02 0000 00 AABB 99 ; e\n{END}\n\n"), CLEAN);
        check(clean.replace('\n', "\r\n\0\0"), CLEAN);
        check(format!("MONITOR V1\n 0 START 0100H\n$\n{clean}"), CLEAN);
        check([b"; caf\xe9\n", clean.as_bytes()].concat(), CLEAN);
    }

    #[test]
    fn the_ends_of_older_tools_are_ends() {
        for end in [":0000000000", ":00010000FF\r\n\x1a\x1a", ":00000001", ":00010001FE", ":0000000000\n:00000001FF"] {
            check(format!("\0\0{FIRST}\n{SECOND}\n{end}"), CLEAN);
        }
        check(format!("{FIRST}\n:0000000000\n{SECOND}\n{END}\n 0 START 0100H\n$\n"), CLEAN);
    }

    #[test]
    fn bases_apply() {
        check(format!(":020000021000EC\n{FIRST}\n{END}"), "10000=[aa, bb]");
        check(format!(":020000040002F8\n{SECOND}\n{END}"), "20010=[cc]");
        check(format!(":020000021000EC\n:02FFFF00AABB9B\n{END}"), "10000=[bb] 1ffff=[aa]");
        check(format!(":0400000300000100F8\n:0400000500000100F6\n{FIRST}\n{SECOND}\n{END}"), CLEAN);
    }

    #[test]
    fn damage_is_named_with_its_line() {
        check(format!("\r\n:02000000AABB98\r\n{END}"), ":2: the checksum is 0x98, but the record's bytes give 0x99");
        check(format!("{FIRST}\r:02000000AABB\r{END}"), ":2: the record is cut off");
        check(format!("{FIRST}\n:02000"), ":2: the record is cut off");
        check(format!("{}\n{END}", &FIRST[1..]), ":1: a record must start with a colon");
        check(format!("title\n.{}\n{END}", &FIRST[1..]), ":1: a record must start with a colon");
        check(format!("{FIRST}\n"), &format!(":1: {}", Problem::NoEnd));
        check(format!(":0000000000\n{FIRST}\n"), &format!(":2: {}", Problem::NoEnd));
        check("S00600004844521B\r\nS9030000FC\r\n", &format!(": {}", Problem::SRecords));
        check(format!("{FIRST}\n{END}\n{SECOND}\n{END}"), &format!(":3: {}", Problem::AfterEnd));
        check(" \n", ": the file is empty");
        check("int main;", ": this is not an Intel HEX file");
        check(b"\x7fELF\0\0:\x01", ": this is not an Intel HEX file");
    }

    #[test]
    fn the_later_record_wins_an_overlap() {
        check(format!("{FIRST}\n:01000100BB43\n{END}"), "0=[aa, bb] 1=[bb]");
        check(format!(":01000100CC32\n{FIRST}\n{END}"), "0=[aa, bb] 1=[bb]");
        check(format!("{FIRST}\n:01000100CC32\n{SECOND}\n{END}"), "0=[aa, cc] 1=[cc] 10=[cc]");
        let warning = |text: String| Image::parse_hex(text.as_bytes(), Path::new("t")).unwrap().warning();
        assert!(warning(format!("{FIRST}\n:01000100BB43\n{END}")).is_none());
        let told = warning(format!(":01000100CC32\n{FIRST}\n{END}")).unwrap().to_string();
        assert_eq!(told, "t:2: address 0x0001 gets 0xbb here, in place of 0xcc on line 1");
    }

    #[test]
    fn output_reads_back() {
        assert_eq!(to_hex(0, &[0xaa, 0xbb], 32), format!("{FIRST}\n{END}\n"));
        check(to_hex(0xfffd, &[1, 2, 3, 4, 5, 6], 2), "fffd=[1, 2] ffff=[3] 10000=[4, 5] 10002=[6]");
    }
}
