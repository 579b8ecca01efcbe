//! The command lines of `test`, `init`, `new` and `debug`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use blessim_core::backend::Engine;
use blessim_host::STACK;
use clap::Args;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::build::Mode;
use crate::error::{At, Result};
use crate::run::{Options, Wanted};

const MOST_THREADS: usize = 256;

/// Run a suite and compare its outputs with the baselines
#[derive(Args, Clone, Debug)]
pub struct TestArgs {
    /// Paths, names, globs or parts of names; NAME@CONFIG picks one configuration, and NAME::BLOCK `test` blocks
    #[arg(value_name = "PATH-OR-FILTER")]
    pub(crate) filters: Vec<String>,
    /// Run only this configuration; may be repeated
    #[arg(long = "config", value_name = "NAME")]
    pub(crate) configs: Vec<String>,
    /// Run only what failed the last time it ran
    #[arg(long)]
    pub(crate) failed: bool,
    /// Run only the Kth of N stable parts of the selection
    #[arg(long, value_name = "K/N", value_parser = shard)]
    pub(crate) shard: Option<Shard>,
    /// Print the names of the selected tests and run nothing
    #[arg(long, conflicts_with_all = ["bless", "review", "prune", "pin", "watch", "junit", "tap", "json", "github", "html", "coverage", "lcov", "fail_under", "profile", "flamegraph"])]
    pub(crate) list: bool,

    /// Make the baselines equal to the outputs
    #[arg(long, conflicts_with = "review")]
    pub(crate) bless: bool,
    /// Show each difference and ask whether to bless it
    #[arg(long)]
    pub(crate) review: bool,
    /// Delete the baselines that belong to no test
    #[arg(long)]
    pub(crate) prune: bool,
    /// Store each image beside its sources, so that the test runs without SDCC
    #[arg(long)]
    pub(crate) pin: bool,
    /// Start no compiler: fail a test whose pinned image is missing or stale
    #[arg(long, conflicts_with = "pin")]
    pub(crate) frozen: bool,

    /// Also fail on uninitialised values, clobbered registers, races with handlers and functions that are entered twice
    #[arg(long)]
    pub(crate) sanitize: bool,
    /// Stop at the first test that fails
    #[arg(long)]
    pub(crate) fail_fast: bool,
    /// Run again whenever a file changes
    #[arg(long, conflicts_with_all = ["bless", "review", "prune", "pin"])]
    pub(crate) watch: bool,
    #[command(flatten)]
    pub(crate) common: Common,
    /// Show every test with the commands that it runs, and differences in full
    #[arg(short, long)]
    pub(crate) verbose: bool,

    /// Write a JUnit XML report; - is standard output
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub(crate) junit: Option<PathBuf>,
    /// Write a TAP report
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub(crate) tap: Option<PathBuf>,
    /// Write a JSON report
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub(crate) json: Option<PathBuf>,
    /// Also print failures as GitHub Actions annotations
    #[arg(long, help_heading = "Reports")]
    pub(crate) github: bool,

    /// Write a page with the verdicts, the differences and the coverage
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub(crate) html: Option<PathBuf>,

    /// Print which lines, branches and functions have run
    #[arg(long, help_heading = "Coverage and profiles")]
    pub(crate) coverage: bool,
    /// Write the coverage as a tracefile for genhtml
    #[arg(long, value_name = "FILE", help_heading = "Coverage and profiles")]
    pub(crate) lcov: Option<PathBuf>,
    /// Fail unless this share of the lines has run
    #[arg(long, value_name = "PERCENT", value_parser = percentage, help_heading = "Coverage and profiles")]
    pub(crate) fail_under: Option<f64>,
    /// Print the calls, clocks and stack of each function
    #[arg(long, help_heading = "Coverage and profiles")]
    pub(crate) profile: bool,
    /// Draw the profile as a flame graph, in SVG
    #[arg(long, value_name = "FILE", help_heading = "Coverage and profiles")]
    pub(crate) flamegraph: Option<PathBuf>,

    /// How test-lib.mk calls back.
    #[arg(long, hide = true, num_args = 1.., allow_hyphen_values = true)]
    pub(crate) make_step: Vec<String>,
}

impl TestArgs {
    /// How the tests are run, with all that the reports need found out.
    pub(crate) fn options(&self) -> Options {
        let mode = match (self.pin, self.frozen) {
            (true, _) => Mode::Pin,
            (_, true) => Mode::Frozen,
            _ => Mode::Build,
        };
        let wanted = Wanted {
            coverage: self.coverage || self.lcov.is_some() || self.fail_under.is_some() || self.html.is_some(),
            profile: self.profile || self.flamegraph.is_some(),
            causes: !self.bless,
            sanitizers: self.sanitize,
        };
        Options { engine: self.common.engine, mode, wanted }
    }
}

// The flags that `test`, `fuzz` and `mutate` share. clap would show a doc comment in place of each command's own.
#[derive(Args, Clone, Debug)]
pub(crate) struct Common {
    /// How many runs at once [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Which tier runs the firmware; no result depends on it
    #[arg(long, default_value = "auto", value_parser = blessim_console::engine_parser())]
    pub engine: Engine,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    pub color: clap::ColorChoice,
}

impl Common {
    pub fn threads(&self) -> usize {
        self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get).min(MOST_THREADS)
    }

    /// That many threads, with stacks on which a session can run.
    pub fn pool(&self) -> Result<ThreadPool> {
        ThreadPoolBuilder::new().num_threads(self.threads()).stack_size(STACK).build().at("-j")
    }
}

pub(crate) fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("expected a number from 0 to 100")
}

/// Look at the project in this folder, and write a blessim.toml and a first test for it
#[derive(Args, Clone, Debug)]
pub struct InitArgs {
    /// The chip, in place of a guess
    #[arg(long, value_name = "NAME")]
    pub(crate) chip: Option<String>,
    /// Run neither the project's build nor the test that needs it
    #[arg(long)]
    pub(crate) no_build: bool,
}

/// Start a test that works
#[derive(Args, Clone, Debug)]
pub struct NewArgs {
    /// Its path under tests/, such as s51/echo
    pub(crate) name: String,
    /// The simulator to run it on, where neither the path nor the suite says
    #[arg(long)]
    pub(crate) mcu: Option<String>,
    /// Start a unit test of this C function
    #[arg(long, value_name = "NAME")]
    pub(crate) function: Option<String>,
    /// A source to build it from; may be repeated [default: the suite's sources or image, or the file that defines it]
    #[arg(long = "source", value_name = "FILE", requires = "function")]
    pub(crate) sources: Vec<PathBuf>,
}

/// Open the REPL on a test's machine
#[derive(Args, Clone, Debug, Default)]
pub struct DebugArgs {
    /// The test's path or name; NAME@CONFIG picks a configuration, and NAME::BLOCK a `test` block
    pub test: String,
    /// The configuration [default: the test's first]
    #[arg(long, value_name = "NAME")]
    pub config: Option<String>,
    /// Which tier runs the firmware
    #[arg(long, default_value = "auto", value_parser = blessim_console::engine_parser())]
    pub engine: Engine,
    /// Stop at each finding of the sanitizers
    #[arg(long)]
    pub sanitize: bool,
    /// First run the test as far as this finding, such as race:ticks
    #[arg(long, value_name = "KIND:NAME")]
    pub stop_at: Option<String>,
}

/// One of several parts of a suite.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shard {
    /// From 1.
    pub number: u64,
    pub of: u64,
}

pub(crate) fn shard(text: &str) -> Result<Shard, &'static str> {
    let numbers = text.split_once('/').and_then(|(number, of)| number.parse().ok().zip(of.parse().ok()));
    let shard = numbers.map(|(number, of)| Shard { number, of });
    shard.filter(|shard| (1..=shard.of).contains(&shard.number)).ok_or("expected K/N with K from 1 to N, such as 2/4")
}
