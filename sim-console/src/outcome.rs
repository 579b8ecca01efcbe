//! How a session went.

use std::fmt;
use std::path::PathBuf;

use blessim_core::Clocks;
use blessim_debug::coverage::Coverage;
use blessim_debug::profile::Profile;
use blessim_script::Results;
use serde::{Deserialize, Serialize};

/// All that is left of a session but its output.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Why it ended.
    pub ending: Ending,
    /// The firmware's exit status, if it gave one. Of several, the first that is not 0.
    pub status: Option<u8>,
    /// Where firmware that ran without a script came to a normal end, if it did not exit and no ending was stated.
    pub stalled: Option<Whereabouts>,
    /// The verdicts of the scripts' tests and checks.
    pub results: Results,
    /// For each script that was cut short or never started, its first command that did not run.
    pub unreached: Vec<Location>,
    /// The files that were loaded as code, to where they were linked.
    pub images: Vec<PathBuf>,
    /// Whether it has read or written anything under `out/`.
    pub has_used_out: bool,
    /// The files under `out/` that hold the pictures of displays.
    pub screens: Vec<PathBuf>,
    /// What the parts on the board have lost, as far as no failure has said so.
    pub losses: Vec<String>,
    /// The simulated time since power-up.
    pub clocks: Clocks,
    /// How many instructions ran as compiled code.
    pub compiled: u64,
    /// The coverage, the profile and the causes that were asked for.
    pub analysis: Analysis,
}

impl Outcome {
    /// The status with which a simulator exits.
    pub fn exit_code(&self) -> u8 {
        let Results { errors, findings, cases, .. } = &self.results;
        let has_failed = *errors != 0 || !findings.is_empty() || cases.iter().any(|case| !case.findings.is_empty());
        let by_errors = if self.ending == Ending::Finished { has_failed.into() } else { 2 };
        self.status.filter(|&status| status != 0 && by_errors != 2).unwrap_or(by_errors)
    }
}

/// Why a session ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Ending {
    /// It ran out of things to do, or was told to end.
    #[default]
    Finished,
    /// A flag, an image or a script could not be used, or an output could not be written.
    Unusable(String),
    /// The firmware crashed, was stuck, or did not end as it should.
    Fault(String),
    /// The limit of simulated time was reached.
    TimeLimit(Whereabouts),
    /// The deadline on the host's clock passed.
    Deadline(Whereabouts),
    /// More was written than is allowed.
    OutputCap,
    /// The process was sent SIGINT.
    Interrupted,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Finished => f.write_str("finished"),
            Self::Unusable(why) | Self::Fault(why) => f.write_str(why),
            Self::TimeLimit(place) => write!(f, "reached the limit of simulated time {place}"),
            Self::Deadline(place) => write!(f, "ran out of wall-clock time {place}"),
            Self::OutputCap => f.write_str("wrote more output than is allowed"),
            Self::Interrupted => f.write_str("interrupted"),
        }
    }
}

/// Where the firmware was.
#[derive(Clone, Debug, PartialEq)]
pub struct Whereabouts {
    /// The address of the next instruction.
    pub pc: u32,
    /// The last label at or before it.
    pub function: Option<String>,
    /// A line for each function that was running, if the image has names.
    pub backtrace: Vec<String>,
    /// The simulated time since power-up.
    pub seconds: f64,
}

impl fmt::Display for Whereabouts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "at {:#06x}", self.pc)?;
        self.function.iter().try_for_each(|function| write!(f, " in {function}"))?;
        write!(f, " after {:.6} s", self.seconds)?;
        self.backtrace.iter().try_for_each(|line| write!(f, "\n  {line}"))
    }
}

/// A line of a script.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Location {
    pub file: String,
    pub line: usize,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// What a session has found out, of what its [`crate::AnalysisOptions`] asked.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[allow(missing_docs)]
pub struct Analysis {
    pub coverage: Coverage,
    pub profile: Profile,
    pub causes: Vec<Cause>,
}

/// Where a byte of output came from.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Cause {
    /// The output.
    pub file: PathBuf,
    /// Who wrote it, and when, to follow "it was".
    pub how: String,
    /// The innermost line of the user's that was running, and the backtrace.
    pub lines: Vec<String>,
}
