//! The inputs of `fuzz` blocks. Nothing here runs a statement: `execute` does that.
//!
//! - `domain` is what a block's names range over, and `field` one number or one string of bytes in that.
//! - `sample` has the inputs that `blessim test` tries, and `stored` those that are kept in `found/`.
//! - `search` shares rounds of `job`s among threads. A job makes inputs with `mutate` and `solve`, and `knowledge` is
//!   what the rounds so far have learnt.
//! - `shrink` makes a failing input simpler.

mod domain;
mod field;
mod job;
mod knowledge;
mod mutate;
mod random;
mod sample;
mod search;
mod shrink;
mod solve;
mod stored;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex};

pub use domain::Domain;
pub use field::Input;
pub use job::Subject;
pub use sample::Sample;
pub use search::{Progress, Search};
pub use shrink::shrink;
pub use stored::{FOUND, FoundFile, Stored};

/// What a session does with its `fuzz` blocks.
#[derive(Clone, Debug, Default)]
pub enum Fuzzing {
    /// It runs the stored findings and the fixed sample of each.
    #[default]
    Sample,
    /// It runs none, and adds each to this list.
    List(Arc<Mutex<Vec<BlockId>>>),
    /// It takes part in the search of one, and then leaves its scripts.
    Search(Arc<Search>),
}

/// One run of a `fuzz` block, which is the same in every session of a test.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockId {
    /// The name of the `test` block that it is in.
    pub test: Option<String>,
    /// How many have run before it in that.
    pub number: usize,
    /// Its file and line.
    pub place: String,
}

/// What the language keeps about `fuzz` blocks.
#[derive(Default)]
pub struct Blocks {
    pub fuzzing: Fuzzing,
    pub stored: Stored,
    /// The name of the running `test` block, and how many have run in it.
    pub test: Option<(String, usize)>,
    /// How many have run outside `test` blocks.
    pub loose: usize,
}

impl Blocks {
    /// Counts a block that starts to run.
    pub fn next(&mut self, place: String) -> BlockId {
        let (test, count) = match &mut self.test {
            Some((name, count)) => (Some(name.clone()), count),
            None => (None, &mut self.loose),
        };
        *count += 1;
        BlockId { test, number: *count - 1, place }
    }
}
