//! The command line of `blessim mutate`.

use std::path::PathBuf;

use clap::Args;

use crate::options::{Common, Shard, percentage, shard};

/// Make small changes to the firmware's C, and report those that no test notices
#[derive(Args, Clone, Debug)]
pub struct MutateArgs {
    /// The tests that are to notice them, as for `blessim test` [default: all]
    #[arg(value_name = "TESTS")]
    pub(crate) filters: Vec<String>,
    /// Run only this configuration; may be repeated
    #[arg(long = "config", value_name = "NAME")]
    pub(crate) configs: Vec<String>,
    /// Change only the files, or those in the folders, that match; may be repeated
    #[arg(long = "file", value_name = "GLOB")]
    pub(crate) files: Vec<String>,
    /// Change only the lines that are new since this branch or commit
    #[arg(long, value_name = "GIT-REF")]
    pub(crate) since: Option<String>,
    /// Try only the mutants at FILE:LINE or FILE:LINE:COLUMN; may be repeated
    #[arg(long, value_name = "PLACE")]
    pub(crate) only: Vec<String>,
    /// Try only the Kth of N stable parts of the mutants
    #[arg(long, value_name = "K/N", value_parser = shard)]
    pub(crate) shard: Option<Shard>,
    /// Fail only if the tests catch less than this share of the mutants
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    pub(crate) fail_under: Option<f64>,
    /// Print the mutants and try none
    #[arg(long, conflicts_with_all = ["debug", "fail_under", "junit", "json", "github", "html"])]
    pub(crate) list: bool,
    /// Open the console on one mutant, in a test that reaches it
    #[arg(long, value_name = "MUTANT", conflicts_with_all = ["only", "fail_under", "junit", "json", "github", "html"])]
    pub(crate) debug: Option<String>,

    #[command(flatten)]
    pub(crate) common: Common,
    /// Show every mutant, and what caught it
    #[arg(short, long)]
    pub(crate) verbose: bool,

    /// Write a JUnit XML report; - is standard output
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub(crate) junit: Option<PathBuf>,
    /// Write a JSON report that follows mutation-testing-report-schema
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub(crate) json: Option<PathBuf>,
    /// Also print the survivors as GitHub Actions annotations
    #[arg(long, help_heading = "Reports")]
    pub(crate) github: bool,
    /// Write a page with each source and its survivors
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub(crate) html: Option<PathBuf>,
}
