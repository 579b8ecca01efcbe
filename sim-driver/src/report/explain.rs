//! Failures in words. Every report uses the same ones.

use std::path::Path;

use blessim_debug::describe::count;
use blessim_host::slashed;

use super::diff::{self, Look};
use super::visible::message;
use crate::compare::Difference;
use crate::compare::image::is_png;
use crate::result::{Case, Failure};

const TAIL: usize = 12;

/// What is wrong, without the differences. The first line can stand alone.
pub fn describe(failure: &Failure) -> String {
    message(&match failure {
        Failure::Unusable(error) => error.to_string(),
        Failure::Build(said) => format!("it does not build\n{said}"),
        Failure::Make(said) => format!("make failed\n{said}"),
        Failure::Panic(said) => format!("blessim crashed, which is a bug in blessim: {said}"),
        Failure::Fault(what) | Failure::Check(what) | Failure::Mistake(what) => what.clone(),
        Failure::Finding(finding, None) => finding.to_string(),
        Failure::Finding(finding, Some(command)) => format!("{finding}\nTo stop there: {command}"),
        Failure::Limit(limit, place) => {
            format!(
                "still running at its limit of {limit:?}: {place}\nRaise `limit`, or set `run_for` if it never ends"
            )
        }
        Failure::Timeout(timeout, place) => {
            let place = place.as_ref().map(|place| format!(": {place}")).unwrap_or_default();
            format!("still running after {timeout:?} of the host's time{place}\nRaise `timeout` if it needs longer")
        }
        Failure::OutputCap(cap) => {
            format!("stopped for writing more than {cap} bytes\nRaise `max_output` if it should")
        }
        Failure::Status { expected, actual: Some(actual) } => format!("exit status {actual}, expected {expected}"),
        Failure::Status { expected, actual: None } => format!("it ended without an exit status, expected {expected}"),
        Failure::ScriptErrors { expected, actual } => {
            format!("{}, expected {expected}", count(*actual, "script error"))
        }
        Failure::Unreached(places) => format!("it ended before reaching {}", places.join(", ")),
        Failure::New(folder, _) => format!("new: there is no baseline in {}", slashed(folder)),
        Failure::Differs(folder, _) => format!("the outputs differ from {}", slashed(folder)),
        Failure::Disagrees(other, _) => format!("it disagrees with {other}, whose baseline it shares"),
        Failure::UnreadableBaseline(error) => format!("the baseline cannot be read: {error}"),
        Failure::Orphan(files) => {
            let files: String = files.iter().map(|file| format!("\n  {}", slashed(file))).collect();
            format!("no test has this baseline{files}\nTo delete it: blessim test --prune")
        }
        Failure::UnexpectedPass(why) => format!("it passes, but is marked xfail = {why:?}"),
        Failure::NotBlessed(error) => format!("it could not be blessed: {error}"),
    })
}

/// One line for a failed case.
pub fn headline(case: &Case) -> String {
    case.failures.first().map(describe).unwrap_or_default().lines().next().unwrap_or_default().into()
}

/// All that is known of why a case failed, line by line.
pub fn explain(case: &Case, look: Look) -> Vec<String> {
    let mut lines = Vec::new();
    for failure in &case.failures {
        lines.extend(describe(failure).lines().map(String::from));
        let rival = if let Failure::Disagrees(other, _) = failure { Some(other.as_str()) } else { None };
        for difference in failure.differences() {
            show(difference, rival, look, &mut lines);
            for cause in case.causes.iter().filter(|cause| cause.file == difference.file) {
                lines.push(message(&cause.how));
                lines.extend(cause.lines.iter().map(|line| format!("  {}", message(line))));
            }
        }
    }
    lines.extend(case.losses.iter().map(|loss| message(loss)));
    for Difference { file, new, .. } in case.evidence.iter().filter(|it| is_printed(&it.file)) {
        let rows = diff::tail(new.as_deref().unwrap_or_default(), TAIL.max(look.rows / 100), look);
        lines.extend((!rows.is_empty()).then(|| format!("the end of its {}:", slashed(file))));
        lines.extend(rows);
    }
    lines.extend(case.remedy.iter().map(|command| format!("To accept these outputs: {}", message(command))));
    lines
}

fn is_printed(file: &Path) -> bool {
    file == Path::new("stdout") || file == Path::new("stderr")
}

/// Shows a difference from the baseline, or else from a rival configuration.
fn show(difference: &Difference, rival: Option<&str>, mut look: Look, lines: &mut Vec<String>) {
    let file = message(&slashed(&difference.file));
    if let Some(ends) = difference.rewritten_line_ends().filter(|_| rival.is_none()) {
        lines.extend([
            format!("{file}: only the line ends differ; all of the baseline's are {ends}"),
            "Unless the firmware changed them, git has rewritten the baseline (core.autocrlf). To stop that,".into(),
            "put `baselines/** -text` in .gitattributes, and check the baselines out or bless them again".into(),
        ]);
        look.rows = look.rows.min(8);
    } else {
        let old = rival.unwrap_or("the baseline");
        let empty = |bytes: &[u8]| if bytes.is_empty() { ", empty" } else { "" };
        lines.push(match (&difference.old, &difference.new) {
            (None, Some(bytes)) => format!("{file} (only in this run{})", empty(bytes)),
            (Some(bytes), None) => format!("{file} (only in {old}{})", empty(bytes)),
            _ => format!("{file} (- {old}, + this run)"),
        });
    }
    let [old, new] = [&difference.old, &difference.new].map(|bytes| bytes.as_deref().unwrap_or_default());
    match &difference.finding {
        Some(finding) => lines.extend(finding.text.lines().map(|line| format!("     {}", message(line)))),
        None if is_png(old) || is_png(new) => {}
        None => lines.extend(diff::diff(old, new, look)),
    }
}

/// The same as plain text, for reports that programs read.
pub fn details(case: &Case) -> String {
    explain(case, Look::BRIEF).join("\n")
}
