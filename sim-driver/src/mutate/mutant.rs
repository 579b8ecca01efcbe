//! A change to a file of the user's, and what became of it.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::changes::{Change, Kind, changes_of};
use super::plain::{Function, NOP, Plain};
use crate::error::{At, Result};
use crate::relative::relative;
use crate::report::visible;
use crate::suite::here;

/// A comment with this word keeps its line from being changed or, in a function's first line, that function.
const MARK: &[u8] = b"no-mutate";
/// So many bytes are shown on each side of a change.
const CONTEXT: usize = 36;

/// A source or a header.
pub struct File {
    /// Resolved.
    pub path: PathBuf,
    /// From the working folder.
    pub shown: String,
    /// Without a byte order mark.
    pub text: Vec<u8>,
}

/// A line and a column, from 1.
pub type Position = (u32, usize);

pub struct Mutant {
    pub file: Arc<File>,
    pub change: Change,
    /// What takes the place of the change's bytes. It has their comments, directives and line ends.
    pub replacement: Vec<u8>,
    /// `FILE:LINE:COLUMN`, and a further number if it is not the first there.
    pub id: String,
    pub start: Position,
    pub end: Position,
    /// As in `v < lo  ->  v <= lo`.
    pub description: String,
    pub function: Function,
    pub is_marked: bool,
}

/// What became of a mutant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Caught,
    /// Caught by the limit of time.
    Hung,
    Survived,
    Unreached,
    /// It compiles to the same code.
    Same,
    Unbuilt,
    /// A script cannot run on it, as when it names a variable that the change has optimised away.
    Untestable,
    Marked,
    /// Ctrl-C came first.
    Untried,
}

pub struct Outcome {
    pub status: Status,
    /// The tests and blocks that reach it.
    pub reached_by: Vec<String>,
    pub caught_by: Option<String>,
    /// What more there is to say.
    pub reason: String,
}

impl File {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).at(path)?;
        let text = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes).into();
        Ok(Self { path: path.into(), shown: relative(&here()?, path), text })
    }

    fn position(&self, plain: &Plain, offset: usize) -> Position {
        let before = String::from_utf8_lossy(&self.text[plain.line_around(offset).start..offset]);
        (plain.line_of(offset), before.chars().count() + 1)
    }

    /// Some bytes without their comments.
    fn code(&self, plain: &Plain, bytes: Range<usize>) -> Vec<u8> {
        bytes.map(|at| if plain.code[at].is_ascii_whitespace() { b' ' } else { self.text[at] }).collect()
    }

    fn is_marked(&self, plain: &Plain, offset: usize) -> bool {
        self.text[plain.line_around(offset)].windows(MARK.len()).any(|word| word == MARK)
    }
}

/// The mutants of a file as each of some translation units sees it, and the lines that cannot be parsed.
pub fn mutants_of(file: &Arc<File>, views: &[Arc<Plain>]) -> (Vec<Mutant>, Vec<u32>) {
    let (mut found, mut unparsed) = (BTreeMap::new(), Vec::new());
    for plain in views {
        unparsed.extend(plain.unclosed);
        for function in &plain.functions {
            let (changes, line) = changes_of(plain, function);
            unparsed.extend(line);
            for change in changes {
                let key = (change.bytes.start, change.bytes.end, change.text.clone());
                found.entry(key).or_insert_with(|| Mutant::new(file, plain, function, change));
            }
        }
    }
    let mut mutants: Vec<_> = found.into_values().collect();
    for namesakes in mutants.chunk_by_mut(|a, b| a.start == b.start) {
        (1..).zip(namesakes).skip(1).for_each(|(number, mutant)| mutant.id += &format!(":{number}"));
    }
    unparsed.sort_unstable();
    unparsed.dedup();
    (mutants, unparsed)
}

/// Code on one line.
fn squeezed(code: &[u8]) -> String {
    let words = code.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    words.map(visible).collect::<Vec<_>>().join(" ")
}

impl Mutant {
    fn new(file: &Arc<File>, plain: &Plain, function: &Function, change: Change) -> Self {
        let Change { bytes, context, .. } = &change;
        let mut replacement = change.text.clone().into_bytes();
        // Two signs or two words that come to stand side by side must not become one.
        let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
        let joins = |a: u8, b: u8| is_word(a) && is_word(b) || [a, b].iter().all(|it| b"+-*/&|<>=".contains(it));
        let (before, after) = (plain.code[bytes.start - 1], plain.code[bytes.end]);
        replacement.splice(..0, joins(before, *replacement.first().unwrap_or(&after)).then_some(b' '));
        replacement.extend(replacement.last().is_some_and(|&last| joins(last, after)).then_some(b' '));

        let shown = context.start.max(bytes.start.saturating_sub(CONTEXT))..context.end.min(bytes.end + CONTEXT);
        let dots = |is_cut: bool| if is_cut { &b"..."[..] } else { b"" };
        let head = [dots(shown.start > context.start), &file.code(plain, shown.start..bytes.start)].concat();
        let tail = [&file.code(plain, bytes.end..shown.end), dots(shown.end < context.end)].concat();
        let [old, new] =
            [&file.code(plain, bytes.clone()), &replacement].map(|it| squeezed(&[&head[..], it, &tail].concat()));

        replacement.extend(bytes.clone().filter(|&at| plain.code[at].is_ascii_whitespace()).map(|at| file.text[at]));
        let (start, end) = (file.position(plain, bytes.start), file.position(plain, bytes.end));
        let is_marked = [bytes.start, function.parameters].iter().any(|&offset| file.is_marked(plain, offset));
        Self {
            file: file.clone(),
            id: format!("{}:{}:{}", file.shown, start.0, start.1),
            description: format!("{old}  ->  {new}"),
            function: function.clone(),
            change,
            replacement,
            start,
            end,
            is_marked,
        }
    }

    /// Leaves a `nop` for a deleted statement whose line some scripts name, so that a breakpoint there does not move.
    pub fn keep_line_for(&mut self, scripts: &str) {
        let line = format!("{}:{}", self.file.path.file_name().unwrap_or_default().display(), self.start.0);
        let is_named = || scripts.split(&line).skip(1).any(|rest| !rest.starts_with(char::is_numeric));
        if self.change.kind == Kind::Statement && is_named() {
            self.replacement.splice(..0, NOP.iter().copied());
        }
    }

    /// Some bytes of its file, which include the change, with the change made.
    pub fn applied_to(&self, bytes: Range<usize>) -> Vec<u8> {
        let (text, changed) = (&self.file.text, &self.change.bytes);
        [&text[bytes.start..changed.start], &self.replacement, &text[changed.end..bytes.end]].concat()
    }

    /// The whole of its file, with the change made.
    pub fn source(&self) -> Vec<u8> {
        self.applied_to(0..self.file.text.len())
    }

    /// `FILE:LINE:COLUMN`.
    pub fn place(&self) -> String {
        format!("{}:{}:{}", visible(self.file.shown.as_bytes()), self.start.0, self.start.1)
    }

    /// Whether another is in the same function.
    pub fn is_beside(&self, other: &Self) -> bool {
        self.file.path == other.file.path && self.function.body == other.function.body
    }
}

impl Status {
    /// Whether the tests noticed it. Nothing, if it is not counted.
    pub fn is_noticed(self) -> Option<bool> {
        match self {
            Self::Caught | Self::Hung => Some(true),
            Self::Survived | Self::Unreached => Some(false),
            _ => None,
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Caught => "caught",
            Self::Hung => "caught hanging",
            Self::Survived => "survived",
            Self::Unreached => "not reached",
            Self::Same => "same code",
            Self::Unbuilt => "does not compile",
            Self::Untestable => "breaks a script",
            Self::Marked => "marked no-mutate",
            Self::Untried => "not tried",
        }
    }
}

impl From<Status> for Outcome {
    fn from(status: Status) -> Self {
        Self { status, reached_by: Vec::new(), caught_by: None, reason: String::new() }
    }
}
