//! What became of a test, as data. The reports put it into words.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use blessim_console::{Analysis, Cause};
use blessim_debug::findings::Finding;
use serde::{Deserialize, Serialize};

use crate::compare::Difference;
use crate::error::Error;

/// A way to fail, with its evidence.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[allow(missing_docs)]
pub enum Failure {
    /// Settings, a folder, an image or a script could not be used.
    Unusable(Error),
    /// What the compiler, the assembler or the linker said.
    Build(String),
    /// What make said.
    Make(String),
    /// A bug in blessim.
    Panic(String),
    /// The firmware did what no firmware should.
    Fault(String),
    /// Simulated time ran out, at this place.
    Limit(Duration, String),
    /// The wall clock ran out, at this place if it is known.
    Timeout(Duration, Option<String>),
    /// The outputs grew past this many bytes.
    OutputCap(u64),
    Status {
        expected: u8,
        actual: Option<i32>,
    },
    ScriptErrors {
        expected: usize,
        actual: usize,
    },
    /// The first command of each script that did not run.
    Unreached(Vec<String>),
    /// A check in a `test` block.
    Check(String),
    /// A bug that a tool has found, and the command that stops at it, if there is one.
    Finding(Box<Finding>, Option<String>),
    /// A mistake in a script, such as an unknown name or a check that can never run.
    Mistake(String),
    /// There is no baseline in this folder.
    #[serde(skip)]
    New(PathBuf, Vec<Difference>),
    /// The outputs are not those in this folder.
    #[serde(skip)]
    Differs(PathBuf, Vec<Difference>),
    /// The outputs are not those of the configuration that is named.
    #[serde(skip)]
    Disagrees(String, Vec<Difference>),
    UnreadableBaseline(Error),
    /// Files of a baseline that no test is compared with.
    Orphan(Vec<PathBuf>),
    /// It is marked `xfail`, for this reason, and passed.
    UnexpectedPass(String),
    NotBlessed(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Unusable(error)
    }
}

impl Failure {
    /// Its name in reports.
    pub fn kind(&self) -> &str {
        match self {
            Self::Unusable(_) => "unusable",
            Self::Build(_) => "build",
            Self::Make(_) => "make",
            Self::Panic(_) => "panic",
            Self::Fault(_) => "fault",
            Self::Limit(..) => "limit",
            Self::Timeout(..) => "timeout",
            Self::OutputCap(_) => "output-cap",
            Self::Status { .. } => "status",
            Self::ScriptErrors { .. } => "script-errors",
            Self::Unreached(_) => "unreached",
            Self::Check(_) => "check",
            Self::Finding(finding, _) => &finding.kind,
            Self::Mistake(_) => "mistake",
            Self::New(..) => "new",
            Self::Differs(..) => "differs",
            Self::Disagrees(..) => "disagrees",
            Self::UnreadableBaseline(_) => "unreadable-baseline",
            Self::Orphan(_) => "orphan",
            Self::UnexpectedPass(_) => "unexpected-pass",
            Self::NotBlessed(_) => "not-blessed",
        }
    }

    /// The bug that a tool has found, if that is what it is.
    pub fn finding(&self) -> Option<&Finding> {
        if let Self::Finding(finding, _) = self { Some(finding) } else { None }
    }

    /// The files that are not as they should be.
    pub fn differences(&self) -> &[Difference] {
        match self {
            Self::New(_, differences) | Self::Differs(_, differences) | Self::Disagrees(_, differences) => differences,
            _ => &[],
        }
    }

    /// Whether the test ran and gave a wrong result, which is all that `xfail` excuses.
    pub fn is_wrong_result(&self) -> bool {
        match self {
            Self::Differs(_, differences) => differences.iter().any(|it| it.rewritten_line_ends().is_none()),
            Self::ScriptErrors { .. } | Self::Status { .. } | Self::Check(_) | Self::Unreached(_) => true,
            Self::Disagrees(..) | Self::Fault(_) | Self::Limit(..) | Self::OutputCap(_) => true,
            Self::Finding(..) => true,
            _ => false,
        }
    }
}

/// How a case went.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Verdict {
    Passed,
    #[default]
    Failed,
    ExpectedFailure,
    /// Its baseline was made equal to its outputs.
    Blessed,
    /// Its baseline, which had no test, was deleted.
    Pruned,
    /// It did not run, because of an earlier failure.
    Skipped,
}

/// What became of a `test` block in a run.
#[derive(Deserialize, Serialize)]
pub struct Block {
    pub name: String,
    pub verdict: Verdict,
    pub failures: Vec<Failure>,
    /// The reason that `xfail` gives, if it excuses the block.
    pub excuse: Option<String>,
}

/// One line of a report: a run, or a `test` block in one.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Case {
    pub test: String,
    pub config: Option<String>,
    pub block: Option<String>,
    pub folder: PathBuf,
    pub verdict: Verdict,
    pub failures: Vec<Failure>,
    /// The reason that `xfail` gives.
    pub excuse: Option<String>,
    /// The outputs, of a run that failed, that no difference shows.
    pub evidence: Vec<Difference>,
    /// What the parts on its board have lost, which may be why it failed.
    pub losses: Vec<String>,
    /// What the user should know even if it passed.
    pub notes: Vec<String>,
    /// The commands that it ran, and what they warned of.
    pub log: Vec<String>,
    /// The command that would bless it, if it can be blessed.
    pub remedy: Option<String>,
    pub time: Duration,
    /// Its coverage and profile, if they were wanted.
    pub analysis: Arc<Analysis>,
    /// Where its differences came from.
    pub causes: Vec<Cause>,
    /// Whether more commands outside its checks and blocks were mistakes, such as an unknown name, than it expects.
    pub has_mistakes: bool,
    /// Whether the cases of its blocks say all that it would.
    pub is_implied: bool,
}

impl Case {
    /// A failure that belongs to no test.
    pub(crate) fn of_error(name: &str, error: Error) -> Self {
        Self { test: name.into(), failures: vec![error.into()], ..Self::default() }
    }

    /// Unique in a suite.
    pub fn name(&self) -> String {
        let config = self.config.iter().map(|config| format!("@{config}"));
        let block = self.block.iter().map(|block| format!(": {block}"));
        [self.test.clone()].into_iter().chain(config).chain(block).collect()
    }
}

/// How many cases had each verdict.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    pub passed: usize,
    pub failed: usize,
    pub expected_failures: usize,
    pub blessed: usize,
    pub pruned: usize,
    pub skipped: usize,
}

impl Summary {
    pub fn count(&mut self, verdict: Verdict) {
        *match verdict {
            Verdict::Passed => &mut self.passed,
            Verdict::Failed => &mut self.failed,
            Verdict::ExpectedFailure => &mut self.expected_failures,
            Verdict::Blessed => &mut self.blessed,
            Verdict::Pruned => &mut self.pruned,
            Verdict::Skipped => &mut self.skipped,
        } += 1;
    }

    pub fn total(&self) -> usize {
        self.passed + self.failed + self.expected_failures + self.blessed + self.pruned + self.skipped
    }
}
