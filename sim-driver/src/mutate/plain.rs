//! C as it is written for SDCC, made plain enough to parse. Every byte keeps its offset.
//!
//! The source is not preprocessed, as changes are made where a person can read them. But what the preprocessor made of
//! it tells which branches of an `#if` are compiled, and which macros only stand for a keyword.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::LazyLock;

use blessim_program::declarations::tokens;
use regex::bytes::Regex;

use crate::build::pattern;

static COMMENT_OR_LITERAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?s)//(?:\\\r?\n|[^\n])*|/\*.*?\*/|"(?:\\\r?.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#));
static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[ \t]*#[ \t]*(\w*)(?:\\\r?\n|[^\n])*"));
static ASSEMBLER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)\b__?asm\b\s*[^\s(].*?\b__?endasm\b"));
/// A name, and the number or the simple brackets that may be its argument.
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(\w+)(\s*(?:\d\w*|\((?:[^()]|\([^()]*\))*\)))?"));
static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"\w+"));
static AGGREGATE: LazyLock<Regex> = LazyLock::new(|| pattern(r"=|\b(struct|union|enum)\b[\w\s:]*\z"));

/// The keywords of SDCC that can be left out of a declaration or a statement, and those that also have an argument.
#[rustfmt::skip]
const QUALIFIERS: [&str; 16] = [
    "__data", "__idata", "__pdata", "__xdata", "__code", "__near", "__far", "__critical", "__reentrant", "__banked",
    "__nonbanked", "__naked", "__smallc", "__z88dk_fastcall", "__z88dk_callee", "__raisonance",
];
const WITH_ARGUMENT: [&str; 5] = ["__at", "__interrupt", "__using", "__preserves_regs", "__sdcccall"];
/// A statement, but for its semicolon, that does nothing and that SDCC does not drop.
pub const NOP: &[u8] = b"__asm__(\"nop\")";
/// A macro that stands for another is followed this far.
const DEEPEST_MACRO: usize = 8;

/// One file, as one translation unit sees it.
pub struct Plain {
    /// The text with spaces for comments, directives and what is not compiled, and `x` for what is in quotes.
    pub code: Vec<u8>,
    /// The same with spaces for SDCC's keywords and for inline assembler too.
    pub standard: Vec<u8>,
    pub functions: Vec<Function>,
    /// The line of a brace that is never closed, as a macro may leave it. No function is found after it.
    pub unclosed: Option<u32>,
    /// The numbers of the lines that the preprocessor has left something of.
    pub compiled: BTreeSet<u32>,
    /// The offset at which each line starts.
    starts: Vec<usize>,
}

/// The definition of a function.
#[derive(Clone)]
pub struct Function {
    /// The name before its parameters, which may be that of a macro.
    pub name: String,
    /// The offset of those.
    pub parameters: usize,
    /// From brace to brace.
    pub body: Range<usize>,
    /// Whether its code may be in that of other functions.
    pub is_inline: bool,
}

/// The text of each macro that has no parameters.
struct Macros<'a>(HashMap<&'a str, &'a str>);

impl<'a> Macros<'a> {
    fn of(preprocessed: &'a str) -> Self {
        let definitions = preprocessed.lines().filter_map(|line| line.strip_prefix("#define "));
        Self(definitions.map(|it| it.split_once(' ').unwrap_or((it, ""))).collect())
    }

    /// What a word stands for in the end.
    fn expand(&self, word: &'a str, depth: usize) -> Vec<&'a str> {
        match self.0.get(word).filter(|_| depth < DEEPEST_MACRO) {
            Some(text) => tokens(text).take(4).flat_map(|inner| self.expand(inner, depth + 1)).collect(),
            None => vec![word],
        }
    }
}

fn blank(bytes: &mut [u8], with: u8) {
    bytes.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = with);
}

/// The function that some braces at file scope are the body of, unless what stands before them shows that they are none.
fn function(head: &[u8], body: Range<usize>, macros: &Macros) -> Option<Function> {
    let head = str::from_utf8(head).ok().filter(|_| !AGGREGATE.is_match(head))?;
    let before = head.split('(').next().unwrap_or_default();
    Some(Function {
        name: tokens(before).last().unwrap_or_default().into(),
        parameters: body.start - head.len() + before.len(),
        is_inline: tokens(head).flat_map(|word| macros.expand(word, 0)).any(|word| word.trim_matches('_') == "inline"),
        body,
    })
}

impl Plain {
    pub fn new(text: &[u8], compiled: BTreeSet<u32>, preprocessed: &[u8]) -> Self {
        let ends_line = |at: usize| text[at] == b'\n' || text[at] == b'\r' && text.get(at + 1) != Some(&b'\n');
        let code: Vec<_> = (0..text.len()).map(|at| if ends_line(at) { b'\n' } else { text[at] }).collect();
        let starts = [0].into_iter().chain((0..text.len()).filter(|&at| ends_line(at)).map(|at| at + 1)).collect();
        let mut plain = Self { code, standard: Vec::new(), functions: Vec::new(), unclosed: None, compiled, starts };
        let preprocessed = String::from_utf8_lossy(preprocessed);
        let macros = Macros::of(&preprocessed);
        plain.blank_comments();
        plain.blank_directives();
        plain.blank_keywords(&macros);
        plain.find_functions(&macros);
        plain
    }

    /// The number of the line that an offset is in, from 1.
    pub fn line_of(&self, offset: usize) -> u32 {
        self.starts.partition_point(|&start| start <= offset) as u32
    }

    /// The offsets of the line that an offset is in.
    pub fn line_around(&self, offset: usize) -> Range<usize> {
        let next = self.line_of(offset) as usize;
        self.starts[next - 1]..self.starts.get(next).copied().unwrap_or(self.code.len())
    }

    fn blank_comments(&mut self) {
        for found in COMMENT_OR_LITERAL.find_iter(&self.code.clone()) {
            match found.as_bytes()[0] {
                b'/' => blank(&mut self.code[found.range()], b' '),
                _ => blank(&mut self.code[found.start() + 1..found.end() - 1], b'x'),
            }
        }
        self.code.iter_mut().filter(|byte| !byte.is_ascii()).for_each(|byte| *byte = b'_');
    }

    fn blank_directives(&mut self) {
        let mut branch = 0;
        for found in DIRECTIVE.captures_iter(&self.code.clone()) {
            let directive = found.get_match().range();
            if [&b"if"[..], b"el", b"endif"].iter().any(|start| found[1].starts_with(start)) {
                let lines = self.line_of(branch)..=self.line_of(directive.start);
                if self.compiled.range(lines).next().is_none() {
                    blank(&mut self.code[branch..directive.start], b' ');
                }
                branch = directive.end;
            }
            blank(&mut self.code[directive], b' ');
        }
    }

    fn blank_keywords(&mut self, macros: &Macros) {
        self.standard = self.code.clone();
        for found in ASSEMBLER.find_iter(&self.code) {
            blank(&mut self.standard[found.range()], b' ');
        }
        let is_qualifier = |word: &&str| QUALIFIERS.contains(word) || ["const", "volatile"].contains(word);
        for name in NAME.find_iter(&self.code) {
            let words = macros.expand(str::from_utf8(name.as_bytes()).unwrap_or_default(), 0);
            if words.iter().all(is_qualifier) {
                blank(&mut self.standard[name.range()], b' ');
            } else if let [word] = words[..]
                && WITH_ARGUMENT.contains(&word)
            {
                blank(&mut self.standard[WORD.find_at(&self.code, name.start()).unwrap_or(name).range()], b' ');
            }
        }
    }

    /// Counts braces, so that a head which is a macro, or anything else at file scope, need not be understood.
    fn find_functions(&mut self, macros: &Macros) {
        let (mut head, mut opened, mut depth) = (0, 0, 0usize);
        for (at, &byte) in self.standard.iter().enumerate() {
            match (byte, depth) {
                (b';', 0) => head = at + 1,
                (b'{', 0) => (opened, depth) = (at, 1),
                (b'{', _) => depth += 1,
                (b'}', 1) => {
                    self.functions.extend(function(&self.standard[head..opened], opened..at + 1, macros));
                    (head, depth) = (at + 1, 0);
                }
                (b'}', _) => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        self.unclosed = (depth > 0).then(|| self.line_of(opened));
    }

    /// The file's text before and after a function's body, with stubs for the bodies of the others. Lines stay in place.
    pub fn around(&self, text: &[u8], kept: usize) -> [Vec<u8>; 2] {
        let (mut parts, mut done) = ([Vec::new(), Vec::new()], 0);
        for (number, Function { body, is_inline, .. }) in self.functions.iter().enumerate() {
            let part = &mut parts[usize::from(number > kept)];
            if number == kept {
                part.extend(&text[done..body.start]);
                done = body.end;
            } else if !is_inline {
                // SDCC would drop the calls of a function that is empty.
                part.extend([&text[done..=body.start], NOP, b";"].concat());
                let without_code = |at: usize| if self.code[at].is_ascii_whitespace() { text[at] } else { b' ' };
                part.extend((body.start + 1..body.end - 1).map(without_code));
                done = body.end - 1;
            }
        }
        parts[1].extend(&text[done..]);
        parts
    }
}
