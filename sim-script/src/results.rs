//! What a session's scripts have found.

use std::collections::HashMap;

use blessim_debug::findings::Finding;

/// How many failures a verdict quotes.
pub const MOST_QUOTED: usize = 10;

/// The verdicts of the `test` blocks, and the errors outside them.
#[derive(Clone, Debug, Default)]
pub struct Results {
    /// The `test` blocks, in the order in which they ran.
    pub cases: Vec<Case>,
    /// How many commands failed.
    pub errors: usize,
    /// How many of those were checks, or were in `test` blocks.
    pub judged: usize,
    /// How many of the others were mistakes in the script, and not failures of the firmware.
    pub mistaken_commands: usize,
    /// The first few checks that failed outside `test` blocks.
    pub failed_checks: Vec<String>,
    /// The first few checks outside `test` blocks that could not be made, and tests and checks that never ran.
    pub mistakes: Vec<String>,
    /// What was found outside `test` blocks.
    pub findings: Vec<Finding>,
    /// Whether the scripts printed anything outside `test` blocks, apart from their own lines.
    pub printed_loosely: bool,
}

impl Results {
    /// Whether the scripts are made of `test` blocks, and none has passed without checking anything.
    pub fn is_all_checked(&self) -> bool {
        !self.cases.is_empty()
            && !self.printed_loosely
            && self.cases.iter().all(|case| case.checked || case.verdict != Verdict::Passed)
    }
}

/// A part of a script that passes or fails by itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    /// No two in a session are the same: the second block called `adds` is `adds (2)`.
    pub name: String,
    /// How it went.
    pub verdict: Verdict,
    /// Whether any check ran in it.
    pub checked: bool,
    /// What was found while it ran, which fails it.
    pub findings: Vec<Finding>,
}

/// How a [`Case`] went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// All its checks held.
    Passed,
    /// The firmware did not do what it should. The text is empty if only findings say so.
    Failed(String),
    /// The script has a mistake, such as an unknown name. Nothing excuses that.
    Mistaken(String),
    /// It goes on from a block that did not pass.
    Skipped,
}

/// Gives each block a name of its own.
#[derive(Default)]
pub struct CaseNames(HashMap<String, usize>);

impl CaseNames {
    /// The title, with a number if it has been given before.
    pub fn unique(&mut self, title: &str) -> String {
        let mut name = title.to_owned();
        while self.0.contains_key(&name) {
            let uses = self.0.get_mut(title).expect("the title was tried first");
            *uses += 1;
            name = format!("{title} ({uses})");
        }
        self.0.insert(name.clone(), 1);
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_names_are_the_same() {
        let mut names = CaseNames::default();
        let given = ["a", "a (2)", "a", "a", "a (3)"].map(|title| names.unique(title));
        assert_eq!(given, ["a", "a (2)", "a (3)", "a (4)", "a (3) (2)"]);
    }
}
