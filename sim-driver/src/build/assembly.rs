//! What SDCC's compiler writes for one source, and how one function in it is exchanged for another.
//!
//! A function that is compiled with the rest of its file left out has the same code as in the whole file, but for two
//! sets of numbers: those of blocks, which are in the names of locals, and those of strings. Each exchange first checks
//! that this is so for the function as it was.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use super::line_symbols::pattern;

/// The number of a block, as in `Lutil.f$n$1_0$7` and `_f_n_65536_7`.
static BLOCK: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\$\d+_\d+\$|_[1-9]\d{4,}_)([1-9]\d{0,8})\b"));
static STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b___str_\d+\b"));
static FUNCTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^;\s+[fF]unction \S+\s*$"));

/// The areas of variables in which a byte can be added.
const VARIABLES: [&str; 4] = ["DSEG", "XSEG", "_DATA", "DATA"];

/// Assembler text, and the debug records that go with it.
pub struct Assembly {
    pub text: Vec<u8>,
    pub records: Vec<u8>,
    chunks: Vec<Chunk>,
}

/// The lines from a label or an `.area` up to the next, with the comments and debug symbols that lead up to it.
#[derive(Default)]
struct Chunk {
    /// Empty if it starts with an `.area`.
    label: String,
    area: String,
    is_function: bool,
    bytes: Range<usize>,
    /// The offset of the line after its label.
    entry: usize,
    /// Its lines without comments and debug symbols.
    code: Vec<u8>,
}

/// For each area and label, the code under it, in which each string is given by its contents.
type Meaning<'a> = BTreeMap<(&'a str, &'a str), Vec<u8>>;

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

/// The symbol that a line defines for a debugger, or exports.
fn declared(line: &[u8]) -> Option<&[u8]> {
    let defined = [&b"==."[..], b"= ."].iter().find_map(|end| line.strip_suffix(*end)).filter(|it| it.contains(&b'$'));
    defined.or(line.strip_prefix(b".globl").map(<[u8]>::trim_ascii))
}

fn label_of(line: &[u8]) -> Option<&str> {
    let name = str::from_utf8(line).ok()?.strip_suffix(':')?.trim_end_matches(':');
    (name.starts_with('_') && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')).then_some(name)
}

/// Text in which the number of each block is greater by `offset`.
fn renumbered(text: &[u8], offset: i64) -> Vec<u8> {
    let moved = |found: &Captures| [&found[1], (block_in(found) + offset).to_string().as_bytes()].concat();
    BLOCK.replace_all(text, moved).into()
}

fn block_in(found: &Captures) -> i64 {
    found[2].iter().fold(0, |number, digit| number * 10 + i64::from(digit - b'0'))
}

impl Chunk {
    fn is_dwarf(&self) -> bool {
        self.area.starts_with(".debug_")
    }
}

impl Assembly {
    pub fn new(text: Vec<u8>, records: Vec<u8>) -> Self {
        let (mut chunks, mut chunk) = (Vec::new(), Chunk::default());
        // Where the lines start that would lead up to a label here, and whether they announce a function.
        let (mut offset, mut lead, mut is_function) = (0, 0, false);
        for whole in lines(&text) {
            offset += whole.len();
            let line = whole.trim_ascii();
            if line.is_empty() || line.starts_with(b";") {
                is_function |= FUNCTION.is_match(line);
                continue;
            }
            if let Some(symbol) = declared(line) {
                // The symbol for the end of a function belongs to that function.
                lead = if symbol.starts_with(b"XG$") || symbol.starts_with(b"XF") { offset } else { lead };
                continue;
            }
            let area = line.strip_prefix(b".area").map(String::from_utf8_lossy);
            let label = label_of(line);
            if area.is_some() || label.is_some() {
                let area = area.as_deref().unwrap_or(&chunk.area).split_whitespace().next().unwrap_or_default().into();
                let label = label.unwrap_or_default().into();
                chunk.bytes.end = lead;
                let next = Chunk { label, area, is_function, bytes: lead..lead, entry: offset, code: Vec::new() };
                chunks.push(std::mem::replace(&mut chunk, next));
            } else {
                chunk.code.extend(line.iter().chain(b"\n"));
            }
            (lead, is_function) = (offset, false);
        }
        chunk.bytes.end = offset;
        chunks.push(chunk);
        Self { text, records, chunks }
    }

    fn strings(&self) -> impl Iterator<Item = &Chunk> {
        self.chunks.iter().filter(|chunk| STRING.is_match(chunk.label.as_bytes()))
    }

    fn functions(&self) -> impl Iterator<Item = &Chunk> {
        self.chunks.iter().filter(|chunk| chunk.is_function && !chunk.label.is_empty())
    }

    fn function(&self, label: &str) -> Option<&Chunk> {
        self.functions().find(|chunk| chunk.label == label)
    }

    /// Some of its text with the label of each string replaced by what `name` makes of the string's contents.
    fn with_strings<'a>(&'a self, text: &[u8], name: impl Fn(&'a [u8]) -> Option<&'a [u8]>) -> Option<Vec<u8>> {
        let mut is_whole = true;
        let replaced = STRING.replace_all(text, |found: &Captures| {
            let string = self.chunks.iter().find(|string| string.label.as_bytes() == &found[0]);
            let name = string.and_then(|string| name(&string.code));
            is_whole &= name.is_some();
            name.unwrap_or_default()
        });
        is_whole.then(|| replaced.into())
    }

    fn meaning_of(&self, chunk: &Chunk) -> Vec<u8> {
        self.with_strings(&chunk.code, Some).unwrap_or_else(|| chunk.code.clone())
    }

    fn meaning(&self) -> Meaning<'_> {
        let mut meaning = Meaning::new();
        for chunk in self.chunks.iter().filter(|it| !it.is_dwarf() && !STRING.is_match(it.label.as_bytes())) {
            meaning.entry((&chunk.area, &chunk.label)).or_default().extend(self.meaning_of(chunk));
        }
        meaning.retain(|(_, label), code| !label.is_empty() || !code.is_empty());
        meaning
    }

    /// Whether both would assemble to the same code and data.
    pub fn means_the_same(&self, other: &Self) -> bool {
        self.meaning() == other.meaning()
    }

    /// Whether both define the same functions.
    pub fn has_functions_of(&self, other: &Self) -> bool {
        self.functions().map(|it| &it.label).eq(other.functions().map(|it| &it.label))
    }

    /// Whether it has tables of DWARF, which name places in every function, so that none can be exchanged.
    pub fn has_dwarf(&self) -> bool {
        self.chunks.iter().any(Chunk::is_dwarf)
    }

    /// The labels of its functions whose code is another in `other`.
    pub fn functions_unlike(&self, other: &Self) -> Vec<String> {
        let theirs: HashMap<_, _> = other.functions().map(|it| (&it.label, other.meaning_of(it))).collect();
        let differs = |own: &&Chunk| theirs.get(&own.label) != Some(&self.meaning_of(own));
        self.functions().filter(differs).map(|own| own.label.clone()).collect()
    }

    /// Whether both set the same room aside for variables.
    pub fn has_variables_of(&self, other: &Self) -> bool {
        let [own, theirs] = [self, other].map(|assembly| {
            let is_variable = |chunk: &&Chunk| chunk.code.starts_with(b".ds");
            assembly.chunks.iter().filter(is_variable).map(|chunk| (&chunk.area, &chunk.code))
        });
        own.eq(theirs)
    }

    /// The debug records of a function and of its locals, and all the others.
    fn part_records(&self, label: &str) -> (Vec<u8>, Vec<u8>) {
        let name = label.strip_prefix('_').unwrap_or(label);
        let (own, others): (Vec<_>, Vec<_>) = lines(&self.records).partition(|record| {
            let mut fields = record.split(|&byte| byte == b'$');
            let (scope, symbol) = (fields.next().unwrap_or_default(), fields.next().unwrap_or_default());
            let function = scope.rsplit(|&byte| byte == b'.').next().filter(|_| scope.starts_with(b"S:L"));
            function.or(scope.starts_with(b"F:").then_some(symbol)) == Some(name.as_bytes())
        });
        (own.concat(), others.concat())
    }

    /// The first number of a block in a function's text or records.
    fn first_block(&self, function: &Chunk) -> i64 {
        let texts = [&self.text[function.bytes.clone()], &self.part_records(&function.label).0];
        texts.iter().find_map(|text| BLOCK.captures(text)).map_or(0, |found| block_in(&found))
    }

    /// This whole file with the change from `before` to `after`, which are of a file with one function of it.
    /// Nothing, unless it is sure that only the code of that function has to be replaced.
    pub fn with_change(&self, before: &Self, after: &Self) -> Option<Self> {
        let [label] = &before.functions_unlike(after)[..] else { return None };
        let known = before.meaning();
        let is_known = |((area, name), code): ((&str, &str), Vec<u8>)| {
            // A function that no longer calls another could overlay its locals, and need not.
            let areas = [area, if area == "OSEG" { "DSEG" } else { area }];
            name == label || areas.iter().any(|area| known.get(&(area, name)) == Some(&code))
        };
        if !after.meaning().into_iter().all(is_known) {
            return None;
        }
        let (own, old, new) = (self.function(label)?, before.function(label)?, after.function(label)?);
        let offset = self.first_block(own) - before.first_block(old);
        let (own_records, other_records) = self.part_records(label);
        if renumbered(&before.meaning_of(old), offset) != self.meaning_of(own)
            || renumbered(&before.part_records(label).0, offset) != own_records
        {
            return None;
        }
        let own_label = |contents: &[u8]| Some(self.strings().find(|it| it.code == contents)?.label.as_bytes());
        let function = renumbered(&after.with_strings(&after.text[new.bytes.clone()], own_label)?, offset);
        let text = [&self.text[..own.bytes.start], &function, &self.text[own.bytes.end..]].concat();
        Some(Self::new(text, [other_records, renumbered(&after.part_records(label).0, offset)].concat()))
    }

    /// The same program at other addresses and clocks: some functions start with a `nop`, and the variables may move up.
    pub fn shifted(&self, is_padded: impl Fn(&str) -> bool, moves_variables: bool) -> Self {
        let (mut text, mut areas) = (Vec::new(), if moves_variables { VARIABLES.to_vec() } else { Vec::new() });
        for Chunk { label, area, is_function, bytes, entry, .. } in &self.chunks {
            if !label.is_empty() && areas.contains(&area.as_str()) {
                areas.retain(|other| other != area);
                text.extend(b"\t.ds 1\n");
            }
            text.extend(&self.text[bytes.start..*entry]);
            if *is_function && is_padded(label) {
                text.extend(b"\tnop\n");
            }
            text.extend(&self.text[*entry..bytes.end]);
        }
        Self::new(text, self.records.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A module in which `f` has this block and this code, and whose strings are these.
    fn module(block: u32, variables: &str, code: &str, strings: &[&str]) -> Assembly {
        let mut text = format!(
            "\t.area DSEG (DATA)\n_f_n_65536_{block}:\n\t.ds 1\n{variables}\t.area CSEG\n;\t function g\n_g:\n\tXG$g$0$0 ==.\n\tret\n\
             \tC$a.c$3$1_0${block} ==.\n;\t function f\n_f:\n\tinc _f_n_65536_{block}\n{code}\tret\n\t.area CONST\n"
        );
        text.extend(strings.iter().enumerate().map(|(n, it)| format!("___str_{n}:\n\t.ascii \"{it}\"\n")));
        Assembly::new(text.into(), format!("M:a\nS:La.f$n$1_0${block}(X)\n").into())
    }

    #[test]
    fn a_function_takes_the_numbers_of_the_whole_file() {
        let whole = module(9, "", "\tcall ___str_1\n\tcall ___str_2\n", &["g's", "a", "b"]);
        let before = module(4, "", "\tcall ___str_0\n\tcall ___str_1\n", &["a", "b"]);
        let changed = whole.with_change(&before, &module(4, "", "\tcall ___str_0\n", &["b"])).unwrap();
        let expected = module(9, "", "\tcall ___str_2\n", &["g's", "a", "b"]);
        assert_eq!((changed.text, changed.records), (expected.text, expected.records));
    }

    #[test]
    fn nothing_is_exchanged_on_a_guess() {
        let (whole, before) = (module(9, "", "\tclr a\n", &[]), module(4, "", "\tclr a\n", &[]));
        assert!(whole.with_change(&before, &module(4, "", "\tcpl a\n", &[])).is_some());
        let needs_room = module(4, "_f_sloc0_1_0:\n\t.ds 2\n", "\tcpl a\n", &[]);
        assert!(whole.with_change(&before, &needs_room).is_none());
        assert!(whole.with_change(&before, &module(4, "", "\tcall ___str_0\n", &["new"])).is_none());
        assert!(whole.with_change(&module(4, "", "\tinc a\n", &[]), &module(4, "", "\tcpl a\n", &[])).is_none());
    }
}
