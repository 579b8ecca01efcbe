//! From lines to statements. A block is read whole before any of it runs.

mod grammar;
mod statement;

use std::sync::Arc;

use blessim_debug::expr::{Node, Op, Tokens, expression};
use blessim_debug::{Error, Result};
use blessim_program::declarations::quoted_length;
pub use grammar::{KEYWORDS, Start, invoked, start, starts_test_or_check};
pub use statement::{Block, Fate, Gesture, Kind, Line, Moment, Parameter, Range, Statement, Time};

/// The most bytes in a line.
pub const LONGEST_LINE: usize = 1 << 20;
/// How deeply blocks may nest.
const DEEPEST: usize = 32;

/// Where a script's lines come from, and the front end's own commands that may stand among them.
pub trait Input {
    /// The line after the one that is running.
    fn next_line(&mut self) -> Option<Line>;

    /// Whether a word is one of the front end's commands, or short for one.
    fn is_command(&self, _word: &str) -> bool {
        false
    }

    /// Where the next command starts, after the front end's command at `from`.
    fn end_of_command(&self, line: &str, from: usize) -> Result<Option<usize>> {
        Ok(line[from..].find(';').map(|offset| from + offset + 1))
    }
}

/// Reads one statement with all its blocks. It goes on after an error, to find where they end.
pub struct Parser<'a> {
    input: &'a mut dyn Input,
    /// Whether a statement may go on in later lines.
    pub reads_on: bool,
    pub line: Arc<Line>,
    /// Where the next command starts in the line, if there is one.
    pub next: Option<usize>,
    pub error: Option<(Arc<Line>, Error)>,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(input: &'a mut dyn Input, line: &Line) -> Self {
        Self { input, reads_on: true, line: Arc::new(line.clone()), next: None, error: None, depth: 0 }
    }

    fn note(&mut self, line: &Arc<Line>, error: Error) {
        self.error.get_or_insert_with(|| (line.clone(), error));
    }

    pub fn statement(&mut self, from: usize) -> Statement {
        let mut tokens = Tokens::new(&self.line.text, from);
        // Whether a booked command goes on is up to that command.
        if !matches!(start(tokens), Start::Other | Start::Word("after" | "every")) {
            self.join_lines(from);
        }
        let line = self.line.clone();
        tokens = Tokens::new(&line.text, from);
        let (at, start) = (tokens.at, grammar::start(tokens));
        let mut statement = Statement { kind: Kind::Other, line: line.clone(), at, body: None, furthest: 0.into() };
        let kind = match start {
            Start::Word(word @ ("end" | "else")) => Err(Error::new(format!("this `{word}` belongs to no block"))),
            Start::Word(word) => tokens.name().and_then(|_| grammar::after_keyword(&mut tokens, word)),
            _ if self.depth > 0 && self.only_compares(tokens) => {
                Err(Error::new("this checks nothing; put `assert` or `print` before it"))
            }
            Start::Bare => grammar::bare(&mut tokens),
            Start::Other => Ok(Kind::Other),
        };
        let mut opens = matches!(start, Start::Word("test" | "on" | "for" | "proc" | "if" | "sweep" | "fuzz"));
        match kind.and_then(|kind| self.finish(kind, &mut tokens, &mut opens)) {
            Ok(kind) => statement.kind = kind,
            Err(error) => {
                opens |= start == Start::Word("stub")
                    && tokens.rest().split([';', '#']).next().is_some_and(|rest| rest.trim_end().ends_with(" do"));
                self.next = self.input.end_of_command(&line.text, at).unwrap_or(None);
                self.note(&line, error.at(at));
            }
        }
        if self.depth == DEEPEST && (opens || matches!(statement.kind, Kind::Book { .. })) {
            self.note(&line, Error::new(format!("blocks nest more than {DEEPEST} deep")).at(at));
            self.next = None;
            return statement;
        }
        self.depth += 1;
        if matches!(statement.kind, Kind::Book { .. }) {
            statement.body = Some([self.statement(tokens.at)].into());
        } else if opens {
            let (body, has_else) = self.block(&statement, start == Start::Word("if"));
            let rest = has_else.then(|| self.otherwise(&statement));
            if let Kind::If { otherwise, .. } = &mut statement.kind {
                *otherwise = rest;
            }
            statement.body = Some(body);
        }
        self.depth -= 1;
        statement
    }

    /// Whether the whole command is a comparison, which would only print its truth.
    fn only_compares(&self, mut tokens: Tokens) -> bool {
        let redirects = tokens.peek_name().is_some_and(|word| self.input.is_command(word));
        match expression(&mut tokens).map(|expr| expr.node) {
            Ok(Node::Binary(Op::Gt, _)) => tokens.is_done() && !redirects,
            Ok(Node::Binary(operator, _)) => {
                tokens.is_done() && (operator.compares() || matches!(operator, Op::And | Op::Or | Op::In))
            }
            _ => false,
        }
    }

    /// Sees that nothing more follows, and finds the next command.
    fn finish(&mut self, kind: Kind, tokens: &mut Tokens, opens: &mut bool) -> Result<Kind> {
        match &kind {
            Kind::Other => {
                return self.input.end_of_command(tokens.line, tokens.at).map(|next| self.next = next).map(|()| kind);
            }
            Kind::Book { .. } if tokens.is_done() => return Err(tokens.error("a command")),
            Kind::Book { .. } => return Ok(kind),
            Kind::Stub { returns, .. } if returns.is_empty() => *opens = tokens.take("do"),
            _ => {}
        }
        self.end_command(tokens).map(|()| kind)
    }

    fn end_command(&mut self, tokens: &Tokens) -> Result {
        self.next = tokens.rest().starts_with(';').then_some(tokens.at + 1);
        if tokens.is_done() { Ok(()) } else { Err(tokens.error("the end of the command")) }
    }

    /// What follows `else`. After `else if`, one `end` closes both.
    fn otherwise(&mut self, opener: &Statement) -> Block {
        match self.next.filter(|&next| !self.line.text[..next].ends_with(';')) {
            Some(next) => [self.statement(next)].into(),
            None => self.block(opener, false).0,
        }
    }

    /// The statements up to `end` or, if that may come, `else`; and whether it was `else`.
    fn block(&mut self, opener: &Statement, may_else: bool) -> (Block, bool) {
        let mut statements = Vec::new();
        while let Some(from) = self.next.or_else(|| self.next_line()) {
            let line = self.line.clone();
            let mut tokens = Tokens::new(&line.text, from);
            let closer = match start(tokens) {
                _ if tokens.is_done() => None,
                Start::Word(word) if word == "end" || (word == "else" && may_else) => tokens.name().ok(),
                _ => {
                    statements.push(self.statement(from));
                    continue;
                }
            };
            if closer == Some("else") && tokens.peek_name() == Some("if") {
                self.next = Some(tokens.at);
            } else if let Err(error) = self.end_command(&tokens) {
                self.note(&line, error);
            }
            if let Some(closer) = closer {
                return (statements.into(), closer == "else");
            }
        }
        self.note(&opener.line, Error::new("this block has no `end`").at(opener.at));
        (statements.into(), false)
    }

    fn read_on(&mut self) -> Option<Line> {
        if self.reads_on { self.input.next_line() } else { None }
    }

    fn next_line(&mut self) -> Option<usize> {
        self.line = Arc::new(self.read_on()?);
        Some(0)
    }

    /// A command goes on in the next line while a brace is open, or after a comma or an opening bracket.
    fn join_lines(&mut self, from: usize) {
        let mut braces = 0;
        let mut end = from + code_length(&self.line.text[from..], &mut braces);
        while (braces > 0 || self.line.text[..end].trim_end().ends_with([',', '(']))
            && !self.line.text[end..].starts_with(';')
            && end <= LONGEST_LINE
            && let Some(more) = self.read_on()
        {
            let text = &mut Arc::make_mut(&mut self.line).text;
            text.truncate(end);
            text.extend([" ", more.text.trim()]);
            end += 1 + code_length(more.text.trim(), &mut braces);
        }
    }
}

/// The length of the first command in a text, without its comment. Counts the braces that it leaves open.
fn code_length(text: &str, braces: &mut i32) -> usize {
    let mut at = 0;
    while let Some(byte) = text.as_bytes().get(at).filter(|&&byte| byte != b'#' && (byte != b';' || *braces > 0)) {
        *braces += i32::from(*byte == b'{') - i32::from(*byte == b'}');
        at += if matches!(byte, b'"' | b'\'') { quoted_length(&text[at..]).unwrap_or(1) } else { 1 };
    }
    at
}
