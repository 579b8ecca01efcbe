//! Showing a finding, and opening the console at one.

use std::io;

use blessim_debug::calls::Calls;
use blessim_debug::findings::{Finding, StopAt};
use blessim_debug::time_limit::TimeLimit;

use crate::console::Console;
use crate::console::source::show_position;
use crate::dispatch::on_sink;
use crate::outcome::Ending;
use crate::repl::serve_all;

/// Whether the session runs a test only to get to one of its findings.
pub fn is_seeking(console: &Console) -> bool {
    matches!(console.debugger.target.findings.stop_at, StopAt::One(_))
}

/// Hands the machine to the user, in the middle of the script that has led to a finding. The session ends there.
pub fn open_console_at(console: &mut Console, finding: &Finding) {
    let (calls, target) = console.debugger.hook::<Calls>();
    calls.pause();
    target.findings.stop_at = StopAt::All;
    *console.debugger.hooks.get_mut() = TimeLimit::default();
    (console.source.in_use, console.runs.is_unreported) = (true, false);
    on_sink(console, crate::host::SinkId::STDOUT, |console| {
        console.out.answer().fresh().line(&finding.to_string());
        console.out.answer().text("Stopped in ");
        show_position(console);
        console.out.flush();
        blessim_script::aside(console, serve_all);
    });
    console.end(Ending::Finished);
    // The script that is now left would only complain of that.
    console.out.flush();
    let nowhere = console.out.open("nothing", Box::new(io::sink()));
    (console.out.answers, console.out.errors) = (nowhere, nowhere);
}
