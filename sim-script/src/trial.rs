//! One run of the body of a `sweep` or a `fuzz` block. Its failure is kept for the block to judge, and not shown.

use std::sync::Arc;

use blessim_debug::Error;
use blessim_debug::findings::{Finding, Site};
use blessim_debug::sweep::Injection;

use crate::syntax::Line;

#[derive(Default)]
pub struct Trial {
    /// Whether a failure is to be put into words, and the body's output shown. Most are not, as that takes long.
    pub is_told: bool,
    /// How many contexts are around the block.
    pub depth: usize,
    /// The first failure.
    pub failure: Option<Failure>,
    /// Where the firmware was when a call was given up.
    pub stop: Option<Site>,
}

/// The interrupt of a sweep.
pub struct Sweeping {
    pub injection: Injection,
    /// Whether only the instructions of calls are swept. In a body with no call, all are.
    pub only_calls: bool,
}

/// How a body has failed.
pub enum Failure {
    /// In a statement. The lines of the message after the first are notes.
    Statement(Arc<Line>, Error, Option<Site>),
    /// By what a sanitizer, or a sweep inside it, has found.
    Found(Finding),
}

impl Failure {
    pub fn is_mistake(&self) -> bool {
        matches!(self, Self::Statement(_, error, _) if !error.is_failure)
    }

    /// What went wrong, in one line.
    pub fn headline(&self) -> String {
        match self {
            Self::Statement(line, error, _) => {
                format!("{}:{}: {}", line.file, line.number, error.message.lines().next().unwrap_or_default())
            }
            Self::Found(finding) => format!("{}: {}", finding.kind, finding.message),
        }
    }

    /// What two failures have in common if they are the same bug: their place, and their words without the numbers.
    pub fn symptom(&self) -> String {
        match self {
            Self::Statement(line, error, _) => {
                // Where a loop was when its time ran out is chance, and so is a plural.
                let message = error.message.split(" it is still in ").next().unwrap_or_default();
                let words = message.lines().take(1).flat_map(str::chars).filter(|c| c.is_alphabetic() && *c != 's');
                format!("{}:{}:{}", line.file, line.number, words.take(48).collect::<String>())
            }
            Self::Found(finding) => finding.id(),
        }
    }
}
