//! All that the language keeps between statements.

mod recording;
mod running;
mod suite;

use std::sync::Arc;

use blessim_core::Clocks;
use blessim_debug::value::Value;
pub use recording::Recording;
pub use running::Running;
pub use suite::{Carried, Fresh, Settings, Suite, Test};

use crate::audit::Audit;
use crate::fuzz::{Blocks, Fuzzing};
use crate::names::{Names, Procedures};
use crate::results::Results;
use crate::syntax::Line;
use crate::trial::{Sweeping, Trial};

/// The state of a session's scripts. The [`crate::Host`] keeps it.
#[derive(Default)]
pub struct Script {
    pub(crate) names: Names,
    pub(crate) procedures: Procedures,
    pub(crate) nesting: Nesting,
    pub(crate) suite: Suite,
    /// The `test` block that is running.
    pub(crate) running: Option<Running>,
    /// Whether `expect` has run in the part of that test that is running.
    pub(crate) has_expected: bool,
    /// The clock at which the last `press` ended.
    pub(crate) released: Option<Clocks>,
    /// The case of a `sweep` or a `fuzz` block that is running, and the interrupt of a sweep.
    pub(crate) trial: Option<Trial>,
    pub(crate) sweeping: Option<Sweeping>,
    pub(crate) blocks: Blocks,
    pub(crate) recording: Recording,
    pub(crate) audit: Audit,
    pub(crate) results: Results,
    /// How many statements have started, how many checks have run, and how many errors have been reported.
    pub(crate) steps: u64,
    pub(crate) checks: u64,
    pub(crate) failures: u64,
    /// How many bytes of the output are the scripts' own lines, or come from `test` blocks.
    pub(crate) accounted: usize,
}

/// What the running statement is inside of.
#[derive(Default)]
pub struct Nesting {
    /// Outermost first.
    pub contexts: Vec<Context>,
    /// How many statements are running.
    pub statements: usize,
    /// How many of them are running the firmware.
    pub runs: usize,
    /// Whether the last statement met a limit of nesting, which ends every loop around it.
    pub too_deep: bool,
    /// Whether the running command was booked by `every`, or by a command that was.
    pub recurs: bool,
}

/// Something that a failure's report names, as the way by which the script came to it.
#[derive(Clone)]
pub enum Context {
    /// A turn of a loop: its name and its value.
    Turn(Arc<str>, Value),
    /// A row of a table: the file, the row's number and its cells.
    Row(Arc<str>, usize, Value),
    /// A procedure, and the line that called it.
    Procedure(Arc<str>, Arc<Line>),
    /// The block of a stub or of `on rise` and its like, or a booked command.
    Handler,
}

impl Script {
    /// Runs only the tests with these names, in which `*` stands for anything.
    pub fn select(&mut self, names: &[String]) {
        self.suite.selection = names.to_vec();
    }

    /// Says what is done with `fuzz` blocks.
    pub fn set_fuzzing(&mut self, fuzzing: Fuzzing) {
        self.blocks.fuzzing = fuzzing;
    }

    /// Whether a case is running of which nothing is told.
    pub(crate) fn is_silent(&self) -> bool {
        self.trial.as_ref().is_some_and(|trial| !trial.is_told)
    }

    /// Takes note of a text that is about to run, whose later lines may ask about the calls of earlier ones.
    pub fn look_ahead(&mut self, text: &str) {
        self.recording.note_script(text);
    }

    /// Other code has been loaded, so the next test must run its start-up code. What a test loads ends with it.
    pub fn program_changed(&mut self) {
        if self.is_in_test() {
            self.suite.has_loaded = true;
        } else {
            self.forget_start();
        }
    }

    /// The machine on which tests have started is out of date, so the next one starts from a reset of this one.
    pub fn forget_start(&mut self) {
        (self.suite.origin, self.suite.fresh) = (None, None);
    }

    /// The names of its values.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.all().map(|name| &**name)
    }

    /// Whether a `test` block is running, whose output no baseline need vouch for.
    pub fn is_in_test(&self) -> bool {
        self.running.is_some()
    }

    /// The title of that block.
    pub fn running_test(&self) -> Option<&str> {
        self.running.as_ref().map(|test| &*test.name)
    }

    /// Whether a `test` block ended at this count of instructions, and so has judged how the firmware got there.
    pub fn has_judged(&self, instructions: u64) -> bool {
        self.suite.ended == Some(instructions)
    }
}
