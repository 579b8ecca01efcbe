//! What the language needs of the front end that runs it.

use std::any::Any;

use blessim_debug::eval::Scope;
use blessim_debug::findings::Finding;
use blessim_debug::{Debugger, Error, Reason, Result, Run, fail};

use crate::fuzz::FoundFile;
use crate::script::Script;
use crate::syntax::{Input, Line};

/// A front end. Its [`Scope`] gives the simulator's names, and leaves the script's to [`crate::own_name`],
/// [`Script::names`] and [`crate::count_calls`]. The defaults suit one with no commands, limits or console.
pub trait Host: Input + Output + Scope {
    /// The debugger, to which [`crate::attach`] has added the language's hooks.
    fn debugger(&mut self) -> &mut Debugger;

    /// The language's state.
    fn script(&mut self) -> &mut Script;

    /// Carries a run to its end, and hands [`crate::answer`] the requests that it does not know.
    fn run(&mut self, run: &mut Run) -> Reason;

    /// Runs the command of the front end's own that is at an offset in a line.
    fn run_command(&mut self, _line: &Line, _at: usize) -> Result {
        fail!("this is no statement")
    }

    /// Fails the running `test` block, or else the script, with a finding. The machine must stand where a debugger
    /// should open.
    fn report_finding(&mut self, finding: Finding) {
        self.debugger().target.findings.add(finding);
    }

    /// Fails if the runs of a `test` block have left the firmware stuck.
    fn judge_ending(&mut self) -> Result {
        Ok(())
    }

    /// The same for one case of a `sweep` or a `fuzz` block. Unless it `looks_for_stuck`, firmware that was still
    /// running when its time was over is taken to be at work.
    fn judge_case(&mut self, _looks_for_stuck: bool) -> Result {
        self.judge_ending()
    }

    /// The files in the test's `found/`, in the order of their names.
    fn found_files(&mut self) -> Result<Vec<FoundFile>> {
        Ok(Vec::new())
    }

    /// What its own commands have set and no hook holds, so that it can end with a `test` block.
    fn save_settings(&mut self) -> Box<dyn Any> {
        Box::new(())
    }

    /// Exchanges its settings with some that [`Self::save_settings`] gave.
    fn swap_settings(&mut self, _settings: &mut dyn Any) {}

    /// The bytes of a table, or of a script.
    fn read_file(&mut self, path: &str) -> Result<Vec<u8>>;

    /// Takes in the declarations of a C file.
    fn read_header(&mut self, _path: &str, _flags: &[String]) -> Result {
        fail!("headers cannot be read here; use `declare`")
    }

    /// Who is giving the commands.
    fn audience(&self) -> Audience {
        Audience::Nobody
    }

    /// Looks at the session's limits, and ends it if one has been passed.
    fn check_limits(&mut self) {}

    /// Why no more statements may run, if that is so.
    fn ending(&self) -> Option<Error> {
        None
    }

    /// Leaves every script, and goes back to the console.
    fn leave_scripts(&mut self) {}

    /// A statement in this line did not run because the script is ending.
    fn note_unreached(&mut self, _line: &Line) {}
}

/// Who is giving the commands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// Only scripts.
    Nobody,
    /// A console, whose next lines cannot be foreseen.
    Console,
    /// A person at a console, whose errors do not count.
    Person,
}

/// Where a script's output goes.
pub trait Output {
    /// Prints a line, after ending any that the firmware has left open.
    fn print(&mut self, text: &str);

    /// Shows an error in its line, with notes under it. One that a test expects is ordinary output.
    fn show_error(&mut self, line: &Line, error: &Error, notes: &[String], is_expected: bool);

    /// While this is on, all that the script and the firmware write is dropped.
    fn mute(&mut self, _is_on: bool) {}

    /// How many bytes have gone to standard output.
    fn printed(&mut self) -> usize {
        0
    }

    /// Raises any limit on the output by so many bytes.
    fn allow_output(&mut self, _bytes: u64) {}
}
