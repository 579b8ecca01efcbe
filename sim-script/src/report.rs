//! Reporting an error, with the way by which the script came to it.

use blessim_debug::error::clip;
use blessim_debug::losses::Losses;
use blessim_debug::value::Value;
use blessim_debug::{Error, data};

use crate::flow::{Flow, Halt};
use crate::host::{Audience, Host};
use crate::results::MOST_QUOTED;
use crate::script::{Context, Script};
use crate::syntax::Line;
use crate::trial::Failure;

/// A value in a message is cut to this many bytes.
const LONGEST_VALUE: usize = 400;

/// Cuts the text of a value to the length for a message.
pub fn shorten(text: String) -> String {
    if text.len() <= LONGEST_VALUE { text } else { format!("{}…", &text[..text.floor_char_boundary(LONGEST_VALUE)]) }
}

/// A value for a message.
pub fn brief(host: &mut dyn Host, value: &Value) -> String {
    shorten(data::show(host.target(), value))
}

/// Shows the error of a command, fails the running test, and counts the error unless a person typed the line.
pub fn complain(host: &mut dyn Host, line: &Line, error: Error) {
    report(host, line, error, false);
}

/// The same for a check, which no count of expected errors excuses.
pub fn complain_of_check(host: &mut dyn Host, line: &Line, error: Error) {
    report(host, line, error, true);
}

/// Reports the error in a flow, if it has one that has not been.
pub fn reported<T>(host: &mut dyn Host, line: &Line, at: usize, flow: Flow<T>) -> Flow<T> {
    let Err(Halt::Error(error)) = flow else { return flow };
    complain(host, line, error.at(at));
    Err(Halt::Failed)
}

fn report(host: &mut dyn Host, line: &Line, mut error: Error, is_check: bool) {
    let mut notes: Vec<String> = error.message.lines().skip(1).map(String::from).collect();
    let mut diagnosis = Vec::from_iter(error.diagnosis.take());
    if error.is_failure {
        let (losses, target) = host.debugger().hook::<Losses>();
        diagnosis.extend(losses.take(target));
    }
    notes.extend(diagnosis.clone());
    error.message.truncate(error.message.find('\n').unwrap_or(error.message.len()));
    let depth = host.script().trial.as_ref().map_or(0, |trial| trial.depth);
    notes.extend(context_notes(host, depth));
    if let Script { trial: Some(trial), failures, .. } = host.script() {
        *failures += 1;
        error.message = [&[error.message], &notes[..]].concat().join("\n");
        trial.failure.get_or_insert_with(|| Failure::Statement(line.clone().into(), error, trial.stop.take()));
        return;
    }
    let reason = [std::slice::from_ref(&error.message), &notes].concat().join("\n  ");
    let told = format!("{}:{}: {reason}", line.file, line.number);
    let counts = host.audience() != Audience::Person;
    let Script { running, results, failures, .. } = host.script();
    *failures += 1;
    let is_expected = running.as_ref().is_some_and(|test| test.is_meant_to_fail());
    notes.retain(|note| !is_expected || !diagnosis.contains(note));
    if let Some(test) = running {
        test.note(&told, &reason, !error.is_failure);
        notes.extend((!is_expected).then(|| format!("in test \"{}\"", clip(&test.name))));
    }
    if counts && !is_expected {
        results.errors += 1;
        if running.is_some() {
            results.judged += 1;
        } else if is_check {
            results.judged += 1;
            let list = if error.is_failure { &mut results.failed_checks } else { &mut results.mistakes };
            list.extend((list.len() < MOST_QUOTED).then_some(told));
        } else if !error.is_failure {
            results.mistaken_commands += 1;
        }
    }
    host.show_error(line, &error, &notes, is_expected);
}

/// How the script came to the running statement, innermost first. The `outer` contexts are left out.
pub fn context_notes(host: &mut dyn Host, outer: usize) -> Vec<String> {
    let mut notes = Vec::new();
    for context in host.script().nesting.contexts.clone().iter().skip(outer).rev() {
        notes.push(match context {
            Context::Turn(name, value) => format!("with {name} = {}", brief(host, value)),
            Context::Row(file, number, cells) => format!("in row {number} of {file}: {}", brief(host, cells)),
            Context::Procedure(name, from) => format!("in {name}, called at {}:{}", from.file, from.number),
            Context::Handler => continue,
        });
    }
    notes.dedup();
    notes
}

/// Moves what has been found outside `test` blocks to the results.
pub fn keep_loose_findings(host: &mut dyn Host) {
    for finding in host.target().findings.take() {
        let kept = &mut host.script().results.findings;
        if kept.iter().all(|known| known.id() != finding.id()) {
            kept.push(finding);
        }
    }
}

/// Runs what a person types while a script is suspended. Its errors fail neither that script nor its test.
pub fn aside<H: Host + ?Sized, T>(host: &mut H, body: impl FnOnce(&mut H) -> T) -> T {
    let (failures, running) = (host.script().failures, host.script().running.take());
    let (trial, sweeping) = (host.script().trial.take(), host.script().sweeping.take());
    let result = accounted(host, body);
    (host.script().trial, host.script().sweeping) = (trial, sweeping);
    (host.script().failures, host.script().running) = (failures, running);
    result
}

/// Runs something whose output needs no baseline to vouch for it.
pub fn accounted<H: Host + ?Sized, T>(host: &mut H, body: impl FnOnce(&mut H) -> T) -> T {
    let (before, accounted) = (host.printed(), host.script().accounted);
    let result = body(host);
    host.script().accounted = accounted + host.printed() - before;
    result
}
