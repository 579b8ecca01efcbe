//! The grammar of each statement, up to its block.

use std::sync::Arc;

use blessim_core::Direction;
use blessim_debug::expr::{self, Expr, Node, Op, Tokens, expression, expressions, unary};
use blessim_debug::reactions::Occasion;
use blessim_debug::value::{Value, escape};
use blessim_debug::{Error, Result, time};

use super::statement::{Gesture, Kind, Moment, Parameter, Range, Time};

/// The words that start a statement.
pub const KEYWORDS: [&str; 27] = [
    "assert",
    "call",
    "print",
    "let",
    "test",
    "end",
    "stub",
    "spy",
    "expect",
    "if",
    "else",
    "for",
    "proc",
    "return",
    "on",
    "send",
    "wait",
    "after",
    "every",
    "header",
    "declare",
    "press",
    "hold",
    "release",
    "interrupt",
    "sweep",
    "fuzz",
];
/// Those that may also be the names of procedures.
const SHARED_KEYWORDS: [&str; 6] = ["press", "hold", "release", "interrupt", "sweep", "fuzz"];

/// What the start of a command says that it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start<'a> {
    /// One of the language's own words.
    Word(&'a str),
    /// An assignment, a value, or the call of a procedure.
    Bare,
    Other,
}

/// Whether the command at an offset in a line is a `test` block or a check, going by its first word.
pub fn starts_test_or_check(line: &str, at: usize) -> bool {
    matches!(start(Tokens::new(line, at)), Start::Word("test" | "assert" | "expect" | "wait" | "sweep" | "fuzz"))
}

/// Firmware's names often match commands, so what follows the first word decides.
pub fn start(mut tokens: Tokens<'_>) -> Start<'_> {
    let Ok(word) = tokens.name() else {
        return if matches!(tokens.peek_sign(), Some("::" | "*" | "(")) { Start::Bare } else { Start::Other };
    };
    match tokens.peek_sign() {
        Some(sign) if assigns(sign) && (sign.ends_with('=') || tokens.touches()) => Start::Bare,
        Some("." | "[" | "->" | "::") if tokens.touches() => Start::Bare,
        Some("(") if tokens.touches() && SHARED_KEYWORDS.contains(&word) => Start::Bare,
        _ if word == "run" && tokens.peek_name() == Some("for") => Start::Word(word),
        _ if KEYWORDS.contains(&word) => Start::Word(word),
        Some("(") if tokens.touches() => Start::Bare,
        _ if word == "p" => Start::Word("print"),
        _ => Start::Other,
    }
}

/// Whether a sign changes what is on its left.
fn assigns(sign: &str) -> bool {
    matches!(sign, "++" | "--") || (sign.ends_with('=') && !["==", "!=", "<=", ">="].contains(&sign))
}

/// Reads what follows one of the language's own words.
pub fn after_keyword(tokens: &mut Tokens, word: &str) -> Result<Kind> {
    Ok(match word {
        "test" => Kind::Test {
            name: String::from_utf8_lossy(&tokens.text()?).into(),
            reset: !tokens.take("noreset"),
            fails: tokens.take("fails").then(|| expected_message(tokens)).transpose()?,
        },
        "on" => on(tokens)?,
        "for" | "let" => {
            let name = new_name(tokens)?;
            tokens.require(if word == "for" { "in" } else { "=" })?;
            let value = expression(tokens)?;
            if word == "for" { Kind::For { name, source: value } } else { Kind::Let { name, value } }
        }
        "proc" => {
            let name = tokens.name()?.into();
            tokens.require("(")?;
            Kind::Proc { name, parameters: tokens.list(")", new_name)?.into() }
        }
        "if" => Kind::If { condition: expression(tokens)?, otherwise: None },
        "return" => Kind::Return(if tokens.is_done() { None } else { Some(expression(tokens)?) }),
        "print" => {
            let hex = tokens.take("/");
            if hex && !tokens.take("x") {
                return Err(tokens.error("`x`, the one format of `print`"));
            }
            Kind::Print { hex, values: expressions(tokens)? }
        }
        "header" => {
            let file = tokens.quoted()?.into();
            let flags = tokens.skip(tokens.rest().find([';', '#']).unwrap_or(tokens.rest().len()));
            Kind::Header { file, flags: flags.split_whitespace().map(String::from).collect() }
        }
        "declare" if tokens.is_done() => return Err(tokens.error("a C declaration")),
        "declare" => {
            let mut depth = 0;
            let mut ends = |c| {
                depth += i32::from(c == '{') - i32::from(c == '}');
                c == '#' || (c == ';' && depth == 0)
            };
            Kind::Declare(tokens.skip(tokens.rest().find(&mut ends).unwrap_or(tokens.rest().len())).into())
        }
        "call" => {
            let function = expr::callee(tokens)?;
            tokens.require("(")?;
            let arguments = tokens.list(")", expression)?;
            Kind::Call { function, arguments, limit: tokens.take("within").then(|| time(tokens)).transpose()? }
        }
        "stub" if tokens.take("off") => Kind::Unstub(if tokens.is_done() { Vec::new() } else { expressions(tokens)? }),
        "stub" => Kind::Stub {
            target: unary(tokens)?,
            returns: if tokens.take("returns") { expressions(tokens)? } else { Vec::new() },
            times: tokens.take("times").then(|| expression(tokens)).transpose()?,
        },
        "spy" => spy(tokens)?,
        "expect" => Kind::Expect(expression(tokens)?),
        "assert" => assertion(tokens)?,
        "send" => Kind::Send(expression(tokens)?),
        "wait" => wait(tokens)?,
        "run" => Kind::RunFor(tokens.require("for").and_then(|()| time(tokens))?),
        "press" | "hold" | "release" => touch(tokens, word)?,
        "interrupt" => {
            Kind::Interrupt { handler: unary(tokens)?, limit: tokens.take("within").then(|| time(tokens)).transpose()? }
        }
        "sweep" => {
            Kind::Sweep { handler: unary(tokens)?, flag: tokens.take("with").then(|| unary(tokens)).transpose()? }
        }
        "fuzz" => fuzz(tokens)?,
        _ => Kind::Book { time: time(tokens)?, repeats: word == "every" },
    })
}

/// The name of the procedure that a command calls, if it has the form of such a call.
pub fn invoked<'a>(tokens: &mut Tokens<'a>) -> Option<&'a str> {
    tokens.name().ok().filter(|_| tokens.take("("))
}

/// Reads an assignment, the call of a procedure, or a value that is to be shown.
pub fn bare(tokens: &mut Tokens) -> Result<Kind> {
    let first = *tokens;
    if let Some(name) = invoked(tokens) {
        let arguments = tokens.list(")", expression)?;
        // If more follows, it is the use of a macro.
        if tokens.is_done() {
            return Ok(Kind::Invoke { name: name.into(), arguments });
        }
    }
    *tokens = first;
    let target = unary(tokens)?;
    let Some(sign) = tokens.peek_sign().filter(|sign| assigns(sign)) else {
        *tokens = first;
        return Ok(Kind::Print { values: vec![expression(tokens)?], hex: false });
    };
    let span = tokens.at..tokens.at + tokens.skip(sign.len()).len();
    let value = if sign.ends_with('=') { expression(tokens)? } else { Expr::new(Node::Literal(Value::Int(1)), span) };
    Ok(Kind::Assign { target, operator: Op::of_sign(&sign[..sign.len() - 1]), value })
}

fn new_name(tokens: &mut Tokens) -> Result<Arc<str>> {
    match (tokens.at, tokens.name()?) {
        (at, name @ ("result" | "clocks" | "stack")) => {
            Err(Error::new(format!("this would hide the last call's `{name}`")).at(at))
        }
        (_, name) => Ok(name.into()),
    }
}

fn expected_message(tokens: &mut Tokens) -> Result<String> {
    let (at, message) = (tokens.at, escape(&tokens.text()?));
    if message.trim_matches(['*', ' ']).is_empty() {
        return Err(Error::new("any failure would match this; give some of the message").at(at));
    }
    Ok(message)
}

fn time(tokens: &mut Tokens) -> Result<Time> {
    let amount = unary(tokens)?;
    let unit = tokens.peek_name().filter(|unit| matches!(*unit, "clk" | "clks") || time::span(1.0, unit).is_some());
    let unit = unit.ok_or_else(|| tokens.error("a unit of time: clk, ns, us, ms, s, min or h"))?;
    Ok(Time { amount, unit: tokens.skip(unit.len()).into() })
}

fn on(tokens: &mut Tokens) -> Result<Kind> {
    use Occasion::*;
    let moments = [("reset", Moment::Reset), ("setup", Moment::Setup), ("teardown", Moment::Teardown)];
    if let Some((_, moment)) = moments.into_iter().find(|(name, _)| tokens.take(name)) {
        return Ok(Kind::On(moment));
    }
    let occasions = [("rise", Rise), ("fall", Fall), ("change", Change), ("write", Write), ("read", Read)];
    match occasions.into_iter().find(|(name, _)| tokens.take(name)) {
        Some((_, occasion)) => Ok(Kind::React { occasion, subject: unary(tokens)? }),
        None => Err(tokens.error("`reset`, `setup`, `teardown`, `rise`, `fall`, `change`, `write` or `read`")),
    }
}

fn touch(tokens: &mut Tokens, word: &str) -> Result<Kind> {
    let (start, name) = (tokens.at, tokens.peek_name().ok_or_else(|| tokens.error("the name of a part"))?);
    let part = Expr::new(Node::Name(tokens.skip(name.len()).into()), start..tokens.end);
    let key = (!tokens.is_done() && tokens.peek_name() != Some("for")).then(|| expression(tokens)).transpose()?;
    let gesture = match word {
        "press" => Gesture::Press(tokens.take("for").then(|| time(tokens)).transpose()?),
        "hold" => Gesture::Hold,
        _ => Gesture::Release,
    };
    Ok(Kind::Touch { gesture, part, key })
}

fn fuzz(tokens: &mut Tokens) -> Result<Kind> {
    let mut parameters = Vec::<Parameter>::new();
    while parameters.is_empty() || tokens.take(",") {
        let (start, name) = (tokens.at, new_name(tokens)?);
        if &*name == "test" || parameters.iter().any(|earlier| earlier.name == name) {
            return Err(Error::new(format!("`{name}` is taken; choose another name")).at(start));
        }
        tokens.require("in")?;
        parameters.push(Parameter { name, at: tokens.at, range: range(tokens)? });
    }
    Ok(Kind::Fuzz(parameters))
}

/// What a name of a `fuzz` block ranges over.
fn range(tokens: &mut Tokens) -> Result<Range> {
    let (start, mut ahead) = (tokens.at, *tokens);
    if ahead.take("bytes") && ahead.take("(") {
        *tokens = ahead;
        let (lengths, alphabet) = (expression(tokens)?, tokens.take(",").then(|| expression(tokens)).transpose()?);
        return tokens.require(")").map(|()| Range::Bytes { lengths, alphabet });
    }
    // Two names in a row can only be a type, as can a name with a star and nothing after it.
    let mut ahead = *tokens;
    let is_type = ahead.name().is_ok_and(|first| first != "sizeof")
        && (ahead.peek_name().is_some() || ahead.take("*") && (ahead.is_done() || ahead.take(",")));
    if !is_type {
        return expression(tokens).map(Range::Set);
    }
    while !tokens.is_done() && tokens.peek_sign() != Some(",") {
        tokens.skip_token();
    }
    Ok(Range::Type(tokens.line[start..tokens.end].into()))
}

fn wait(tokens: &mut Tokens) -> Result<Kind> {
    let mut ahead = *tokens;
    let serial = ahead.take("serial")
        && (ahead.rest().starts_with(|c: char| "\"'{".contains(c) || c.is_ascii_digit())
            || ahead.peek_name().is_some_and(|name| !["in", "within"].contains(&name)));
    if serial {
        *tokens = ahead;
    }
    let what = expression(tokens)?;
    tokens.require("within")?;
    Ok(Kind::Wait { serial, what, limit: time(tokens)? })
}

fn spy(tokens: &mut Tokens) -> Result<Kind> {
    let on = !tokens.take("off");
    let clocked = on && tokens.rest().starts_with("/t") && !tokens.skip(2).is_empty();
    let mut targets = Vec::new();
    while !tokens.is_done() || (on && targets.is_empty()) {
        let word = tokens.rest().split(|c: char| c.is_whitespace() || ",;#".contains(c)).next().unwrap_or_default();
        targets.push(if word.contains(['*', '?']) && !word.contains(['(', '[']) {
            Err(tokens.skip(word.len()).into())
        } else {
            Ok(unary(tokens)?)
        });
        tokens.take(",");
    }
    Ok(Kind::Spy { targets, on, clocked })
}

fn assertion(tokens: &mut Tokens) -> Result<Kind> {
    let mut ahead = *tokens;
    let directions = [("writes", Direction::Write), ("reads", Direction::Read)];
    if let Some((_, direction)) = directions.into_iter().find(|(word, _)| ahead.take(word))
        && let Some(word) = ["only", "nothing"].into_iter().find(|word| ahead.take(word))
    {
        *tokens = ahead;
        return Ok(Kind::Only { direction, allowed: if word == "only" { expressions(tokens)? } else { Vec::new() } });
    }
    let condition = expression(tokens)?;
    if tokens.peek_name() == Some("within") && !matches!(condition.node, Node::Binary(Op::Eq, _)) {
        return Err(Error::new("a tolerance goes with `==`, as in `assert x == 5 within 2`").at(tokens.at));
    }
    Ok(Kind::Assert { condition, tolerance: tokens.take("within").then(|| expression(tokens)).transpose()? })
}
