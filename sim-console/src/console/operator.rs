//! A front end that works a session from outside, while its scripts or its firmware run.

use std::path::PathBuf;

use blessim_debug::eval::Scope;
use blessim_debug::suspensions::Suspended;
use blessim_debug::{Debugger, Reason};

/// Such a front end. The session waits for as long as it is attending.
pub trait Operator {
    /// The session has come to one of the occasions.
    fn attend(&mut self, controls: &mut dyn Controls, occasion: Occasion);
}

/// When an [`Operator`] is called.
pub enum Occasion {
    /// The images are loaded, and nothing has run.
    Start,
    /// The hook of suspensions, which the operator has added, asks.
    Suspended(Suspended),
    /// The firmware has crashed, in this way.
    Crashed(String),
    /// A check or a command of a script has failed.
    #[allow(missing_docs)]
    Failed { file: PathBuf, line: usize, message: String },
    /// With no script, the firmware's run has ended, and it has not exited. Another run begins afterwards.
    Stopped(Reason),
}

/// What an [`Operator`] can do to the session.
pub trait Controls {
    /// The debugger.
    fn debugger(&mut self) -> &mut Debugger;

    /// The names that the session's expressions see.
    fn scope(&mut self) -> &mut dyn Scope;

    /// Runs commands as if a person had typed them. Says whether one of them was `run`, which is left to the operator.
    fn type_in(&mut self, text: &str, answers: Box<dyn std::io::Write>, errors: Box<dyn std::io::Write>) -> bool;

    /// Whether it is certain that some commands change nothing.
    fn only_reads(&self, text: &str) -> bool;

    /// Ends the session.
    fn quit(&mut self);

    /// Whether it has ended.
    fn is_over(&self) -> bool;
}

/// Where a session keeps its operator.
#[derive(Default)]
pub enum Seat {
    #[default]
    Empty,
    Waiting(Box<dyn Operator>),
    /// It is attending, so what is run is typed by a person.
    Attending,
}
