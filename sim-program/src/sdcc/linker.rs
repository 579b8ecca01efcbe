//! The linker's own files: the `.map`, the `.noi` and the `.mem`.

use std::collections::HashMap;

use crate::symbols::Segment;
use crate::types::Storage;

/// The `.map` cuts labels to this length.
pub(super) const LONGEST_LABEL: usize = 32;

/// A label with its final address.
#[derive(Clone, Copy, Debug)]
pub(super) struct Label<'a> {
    pub name: &'a str,
    pub address: u32,
    pub storage: Storage,
    pub module: &'a str,
}

/// What a `.map` says.
#[derive(Default)]
pub(super) struct Map<'a> {
    pub labels: Vec<Label<'a>>,
    /// The labels `s_AREA` and `l_AREA`, for the start and the length of each area.
    pub bounds: Vec<Label<'a>>,
    /// The labels that `--debug` adds for variables, functions and lines of C, unless they may have been cut.
    pub debug_labels: Vec<(&'a str, u32)>,
    /// Whether it is as the linker writes it for SDCC, with one label to a line.
    pub is_whole: bool,
    /// The areas that are not empty.
    pub segments: Vec<Segment>,
    /// The paths of the object files, as the linker was given them.
    pub objects: Vec<&'a str>,
    /// The text that lists what was taken from libraries.
    pub libraries: &'a str,
}

/// The addresses of the globals of a `.map`, by their names in C.
pub(super) struct Globals<'a>(HashMap<&'a str, u32>);

impl<'a> Globals<'a> {
    pub fn of(map: &Map<'a>) -> Self {
        let whole = map.labels.iter().filter(|label| label.name.starts_with('_') && label.name.len() < LONGEST_LABEL);
        Self(whole.map(|label| (c_name(label.name), label.address)).collect())
    }

    /// The first of some globals that the `.map` has elsewhere.
    pub fn moved<'b>(&self, mut globals: impl Iterator<Item = (&'b str, u32)>) -> Option<&'b str> {
        globals.find(|(name, address)| self.0.get(name).is_some_and(|own| own != address)).map(|(name, _)| name)
    }
}

/// The lines of a text, each with any carriage return. This is quicker than [`str::lines`], and these files are long.
pub(super) fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text.as_bytes())
        .chain([text.len()])
        .map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

/// The lines that start so.
pub(super) fn lines_with<'a>(text: &'a str, start: &'a str) -> impl Iterator<Item = &'a str> {
    let found =
        memchr::memmem::find_iter(text.as_bytes(), start).filter(|&at| at == 0 || text.as_bytes()[at - 1] == b'\n');
    found.filter_map(|at| lines(&text[at..]).next())
}

pub(super) fn hex(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits, 16).ok()
}

/// The name that C knows a label by.
pub(super) fn c_name(label: &str) -> &str {
    label.strip_prefix('_').unwrap_or(label)
}

/// Whether the path of an object file or a library is that of one that comes with SDCC, such as
/// `share/sdcc/lib/z80/crt0.rel`. A user's `blink-sdcc/lib/uart.rel` is not.
pub(super) fn is_sdccs_own(object: &str) -> bool {
    /// How the names of the folders for SDCC's memory models and ports start.
    const FOLDERS: [&str; 10] = ["small", "medium", "large", "huge", "stm8", "z80", "z180", "ez80", "sm83", "gbz80"];
    let path = object.trim().to_ascii_lowercase().replace('\\', "/");
    let mut parts = path.rsplit('/').filter(|part| !part.is_empty());
    let (name, folder) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    path.contains("sdcc/")
        && path.contains("/lib/")
        && FOLDERS.iter().any(|start| folder.starts_with(start))
        && (name.ends_with(".lib") || name == "crt0.rel")
}

/// Whether one of the object files that come with SDCC was linked.
pub(super) fn has_own_object(map: &Map, name: &str) -> bool {
    map.objects.iter().any(|path| is_sdccs_own(path) && path.ends_with(name))
        || map.libraries.split_ascii_whitespace().any(|word| word == name)
}

/// Each object file that was taken from a library, behind the path of that library.
pub(super) fn members<'a>(map: &Map<'a>) -> impl Iterator<Item = (&'a str, &'a str)> {
    map.libraries.split(']').skip(1).filter_map(|entry| {
        let (library, member) = entry.rsplit_once('[')?;
        Some((library.trim().lines().last()?, member.trim()))
    })
}

/// What an area with these attributes holds.
pub(super) fn storage_of(name: &str, attributes: &str) -> Storage {
    let has = |attribute| attributes.split(['(', ',', ')', ' ']).any(|word| word == attribute);
    match name {
        _ if has("CODE") => Storage::Code,
        _ if has("XDATA") && has("PAG") => Storage::Paged,
        _ if has("XDATA") => Storage::External,
        _ if has("BIT") => Storage::Bit,
        ".ABS." => Storage::Absolute,
        "ISEG" => Storage::Indirect,
        // Ports with one address space mark no area, and start their names with an underscore.
        "_DATA" | "_INITIALIZED" | "_BSS" | "_BSEG" | "_HEAP" | "_DABS" => Storage::Data,
        // The STM8's port has no such underscore.
        "HOME" | "GSINIT" | "GSFINAL" | "CODE" | "CONST" | "INITIALIZER" | "CABS" => Storage::Code,
        _ if name.starts_with('_') => Storage::Code,
        _ => Storage::Data,
    }
}

/// Whether a label is one that a person or the compiler gave to code or data.
fn is_symbol(label: &str) -> bool {
    !label.contains('$') && !label.starts_with('.')
}

/// Takes out the labels `s_AREA` and `l_AREA`, which come in pairs.
fn take_bounds<'a>(labels: &mut Vec<Label<'a>>) -> Vec<Label<'a>> {
    let with = |prefix| labels.iter().filter_map(move |label| label.name.strip_prefix(prefix));
    let starts: Vec<_> = with("s_").chain(["IRAM"]).collect();
    let areas: Vec<_> = with("l_").filter(|area| starts.contains(area)).collect();
    let is_bound = |name: &str| matches!(name.get(..2), Some("s_" | "l_")) && areas.contains(&&name[2..]);
    labels.extract_if(.., |label| is_bound(label.name)).collect()
}

/// An area's line of a `.map`.
fn segment(line: &str) -> Option<Segment> {
    // Few lines end so, and the search is slow to start.
    let (head, attributes) = line.trim_end().strip_suffix(')')?.split_once(". bytes")?;
    let mut words = head.split_ascii_whitespace().rev().skip(2);
    let (size, start, name) = (hex(words.next()?)?, hex(words.next()?)?, words.next()?);
    let (storage, addresses) = (storage_of(name, attributes), start..start.saturating_add(size));
    Some(Segment {
        name: name.into(),
        storage,
        addresses,
        overlaid: attributes.contains("OVR"),
        scratch: matches!(name, "OSEG" | "BIT_BANK"),
        has_constants: matches!(name, "CONST" | "XINIT" | "INITIALIZER" | "_INITIALIZER"),
        is_stack: name == "SSEG",
    })
}

/// Whether a line of a `.map` has a label such as `A$main$120`.
fn is_of_assembler(line: &str) -> bool {
    memchr::memchr(b'$', line.as_bytes()).is_some_and(|at| line[..at].ends_with(" A"))
}

/// Reads a `.map`, with the `.mem` that goes with it.
pub(super) fn parse_map<'a>(text: &'a str, mem: &str) -> Map<'a> {
    let mut map = Map::default();
    let mut storage = Storage::Absolute;
    let (body, files) = text.rsplit_once("Files Linked").unwrap_or((text, ""));
    map.is_whole = body.contains("ASxxxx Linker") && !body.contains(" | ");
    // Most lines are those of the labels for lines of assembler.
    for line in lines(body).filter(|line| !is_of_assembler(line)) {
        if let Some(segment) = segment(line) {
            storage = segment.storage;
            map.segments.extend(Some(segment).filter(|segment| !segment.addresses.is_empty()));
            continue;
        }
        let mut words = line.split_ascii_whitespace().skip_while(|word| word.ends_with(':'));
        if let Some(address) = words.next().and_then(hex)
            && let Some(name) = words.next()
        {
            if is_symbol(name) {
                map.labels.push(Label { name, address, storage, module: words.next().unwrap_or_default() });
            } else if name.matches('$').count() >= 3 && name.len() < LONGEST_LABEL {
                map.debug_labels.push((name, address));
            }
        }
    }
    map.bounds = take_bounds(&mut map.labels);
    map.segments.dedup();
    place_scattered(&mut map.segments, mem);
    let objects;
    (objects, map.libraries) = files.split_once("Libraries Linked").unwrap_or((files, ""));
    map.objects = objects.lines().filter_map(|line| line.rfind(".rel").map(|end| &line[..end + 4])).collect();
    map
}

pub(super) fn parse_noi(text: &str) -> Vec<Label<'_>> {
    // Most lines are those of the labels for lines of assembler.
    let definitions = lines(text).filter(|line| !line.starts_with("DEF A$")).filter_map(|line| {
        let (name, address) = line.strip_prefix("DEF ")?.split_once(' ').filter(|(name, _)| is_symbol(name))?;
        Some(Label { name, address: hex(address.trim().strip_prefix("0x")?)?, storage: Storage::Absolute, module: "" })
    });
    let mut labels = definitions.collect();
    take_bounds(&mut labels);
    labels
}

/// Replaces `DSEG`, whose pieces the linker scatters and whose bounds in the `.map` mean nothing,
/// with the pieces that the `.mem` draws in lower case.
fn place_scattered(segments: &mut Vec<Segment>, mem: &str) {
    let Some(at) = segments.iter().position(|segment| segment.name == "DSEG") else { return };
    let whole = segments.remove(at);
    let rows = mem.lines().filter_map(|line| line.strip_prefix("0x")?.split_once(":|"));
    let cells = rows.filter_map(|(start, row)| Some((hex(start)?..0x100).zip(row.split('|')))).flatten();
    let used: Vec<u32> = cells.filter(|(_, cell)| cell.starts_with(char::is_lowercase)).map(|(at, _)| at).collect();
    let pieces = used.chunk_by(|a, b| a + 1 == *b).map(|piece| piece[0]..piece[0] + piece.len() as u32);
    segments.extend(pieces.map(|addresses| Segment { addresses, ..whole.clone() }));
    if mem.is_empty() {
        let stack = segments.iter().find(|segment| segment.is_stack).map(|stack| 0..stack.addresses.start);
        segments.push(Segment { addresses: stack.unwrap_or(whole.addresses.clone()), ..whole });
    }
}
