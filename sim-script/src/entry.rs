//! The points at which a front end calls the language: a command, the start and end of a script, and the end of all.

use std::sync::Arc;

use blessim_debug::endings::MainWatch;
use blessim_debug::eval::{Operand, is_c_data};
use blessim_debug::expr::Tokens;
use blessim_debug::{Debugger, Error, Result, parts};

use crate::audit::Finding;
use crate::bookings::Bookings;
use crate::execute::{execute, judge_leftovers, judge_stored, of_last_call, refuse};
use crate::flow::Halt;
use crate::heard::Heard;
use crate::host::{Audience, Host};
use crate::report::{complain, complain_of_check};
use crate::results::Results;
use crate::syntax::{LONGEST_LINE, Line, Parser, Start, invoked, start};

/// Adds the language's hooks to a debugger.
pub fn attach(debugger: &mut Debugger) {
    debugger.hooks.add_first(Heard::default());
    debugger.hooks.add_before::<MainWatch>(Bookings::default());
}

/// The meaning of one of the script's variables, or of `result`, `clocks` or `stack`.
pub fn own_name(host: &mut dyn Host, name: &str) -> Option<Result<Operand>> {
    let bound = host.script().names.binding(name).map(|binding| Ok(Operand::Bound(binding.clone())));
    bound.or_else(|| Some(of_last_call(host.debugger(), name)?.map(Operand::Value)))
}

/// Runs the command at `from` if it is this language's, and then gives the line in which it ended
/// and the offset of the next command there.
pub fn run_statement(host: &mut dyn Host, line: &Line, from: usize) -> Option<(Arc<Line>, Option<usize>)> {
    if line.text.len() > LONGEST_LINE || !is_ours(host, Tokens::new(&line.text, from)) {
        return None;
    }
    let audience = host.audience();
    let mut parser = Parser::new(host, line);
    let statement = Arc::new(parser.statement(from));
    let Parser { line, next, error, .. } = parser;
    if let Some((line, error)) = error {
        refuse(host, &statement, &line, error);
        return Some((line, next));
    }
    let audited = if audience == Audience::Person { None } else { host.script().audit.note(&statement) };
    let outer = host.script().recording.plan(&statement, audience != Audience::Nobody);
    if let Err(Halt::Return(_)) = execute(host, &statement) {
        complain(host, &statement.line, Error::new("`return` is outside any procedure or stub").at(statement.at));
    }
    host.script().recording.is_on = outer;
    audited.into_iter().for_each(|number| host.script().audit.note_end(number));
    Some((line, next))
}

/// What µCsim would understand keeps its meaning there.
fn is_ours(host: &mut dyn Host, mut tokens: Tokens) -> bool {
    let simulators = |host: &mut dyn Host, name: &str| host.simulator(name).filter(|_| own_name(host, name).is_none());
    match start(tokens) {
        Start::Other => false,
        Start::Word("let") => {
            tokens.take("let")
                && tokens.name().is_ok_and(|name| !matches!(simulators(host, name), Some(Operand::Place(_))))
                && tokens.take("=")
        }
        // With nothing or an address after it, µCsim's clients mean `pc`.
        Start::Word("print") if tokens.take("p") && host.audience() != Audience::Person => !is_address(tokens),
        Start::Word(_) => true,
        Start::Bare if let Some(name) = invoked(&mut { tokens }) => {
            host.script().procedures.get(name).is_some()
                || !host.is_command(name)
                || host.target().program.named(name).next().is_some()
        }
        Start::Bare => {
            let first = { tokens }.path().ok();
            let starts_as_its = first.is_some_and(|first| simulators(host, first).is_some());
            tokens.names().any(|name| {
                // µCsim reads a label as the byte there, where it is not the target.
                let is_label = starts_as_its && host.target().program.symbol(name).is_ok();
                own_name(host, name).is_some()
                    || parts::find(&host.target().machine, name).is_some()
                    || (simulators(host, name).is_none() && !is_label && is_c_data(host.target(), name))
            })
        }
    }
}

fn is_address(mut tokens: Tokens) -> bool {
    tokens.is_done()
        || (tokens.rest().starts_with(|c: char| c.is_ascii_digit()) && tokens.number().is_ok() && tokens.is_done())
}

/// A breakpoint has been given the commands from an offset in a line on. The checks among them are now owed.
pub fn expect_commands(host: &mut dyn Host, line: &Line, from: usize) {
    let mut next = Some(from).filter(|_| host.audience() != Audience::Person);
    while let Some(from) = next {
        let is_ours = is_ours(host, Tokens::new(&line.text, from));
        let mut parser = Parser::new(host, line);
        parser.reads_on = false;
        let statement = parser.statement(from);
        next = parser.next;
        if parser.error.is_none() && is_ours {
            host.script().audit.note_command(statement);
        }
    }
}

/// One of the scripts that the session was given starts. Its own hooks are for its own tests.
pub fn begin_script(host: &mut dyn Host, name: &Arc<str>) {
    host.script().suite.last_file = Some(name.clone());
}

/// That script has ended, and its hooks with it. `is_whole` says that nothing cut it short.
pub fn end_script(host: &mut dyn Host, is_whole: bool) {
    if let Some((line, at)) = host.script().suite.end_script().filter(|_| is_whole) {
        complain_of_check(host, &line, Error::new("no test follows this hook, so it never ran").at(at));
    }
}

/// The session ends. Judges what is still open and, if nothing cut the scripts short, what never ran.
pub fn conclude(host: &mut dyn Host, is_whole: bool) -> Results {
    judge_leftovers(host);
    end_script(host, is_whole);
    judge_stored(host, is_whole);
    let script = host.script();
    if is_whole && script.suite.selection.is_empty() {
        let (audit, has_failed) = (std::mem::take(&mut script.audit), script.results.errors > 0);
        let read = |file: &str| String::from_utf8_lossy(&host.read_file(file).unwrap_or_default()).into_owned();
        for Finding { line, at, message } in audit.findings(has_failed, read) {
            complain_of_check(host, &line, Error::new(message).at(at));
        }
    }
    crate::report::keep_loose_findings(host);
    let printed_loosely = host.printed() > host.script().accounted;
    Results { printed_loosely, ..std::mem::take(&mut host.script().results) }
}
