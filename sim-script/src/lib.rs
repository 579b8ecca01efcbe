//! The language in which unit tests are written: C's names and values, calls, stubs, spies and checks.
//!
//! It stands on a [`blessim_debug::Debugger`]. A front end keeps a [`Script`],
//! implements [`Host`], offers each command to [`run_statement`], and hands [`answer`] the requests of a run.
//!
//! - `syntax` reads statements, and `execute` runs them.
//! - `script` is what is kept between statements, and `results` what is left at the end.
//! - `report` shows and counts errors, and `audit` finds the checks that never ran.
//! - `bookings` and `heard` are the language's two hooks.
//! - `fuzz` makes the inputs of `fuzz` blocks, and a `trial` is one run of such a block's body, or of a sweep's.
//! - `table` reads CSV, TSV and xlsx.

mod audit;
mod bookings;
mod entry;
mod execute;
mod flow;
mod fuzz;
mod glob;
mod heard;
mod host;
mod names;
mod report;
mod results;
mod runs;
mod script;
mod syntax;
mod table;
mod trial;

#[cfg(test)]
mod tests;

pub use entry::{attach, begin_script, conclude, end_script, expect_commands, own_name, run_statement};
pub use execute::{answer, count_calls};
pub use fuzz::{BlockId, FOUND, FoundFile, Fuzzing, Progress, Search};
pub use glob::matches_glob;
pub use host::{Audience, Host, Output};
pub use report::{accounted, aside, complain};
pub use results::{Case, CaseNames, Results, Verdict};
pub use script::Script;
pub use syntax::{Input, KEYWORDS, LONGEST_LINE, Line, starts_test_or_check};
