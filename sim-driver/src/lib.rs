//! The golden-baseline test driver.
//!
//! Data flows one way: `discover` finds the tests of a `suite`, `plan` turns their `settings` into
//! runs, `build` makes the images, `run` produces the outputs, `judge` holds them against the
//! `baseline`, and each `report` shows the `result`. [`Driver::run`] does all that for
//! one test, and `runner` calls it for `blessim test`.

mod baseline;
mod board;
mod build;
mod cause;
mod compare;
mod contents;
mod debug;
mod discover;
mod driver;
mod error;
mod existing;
mod files;
mod fuzz;
mod init;
mod judge;
mod line_ends;
mod mutate;
mod new;
mod once;
mod options;
mod plan;
mod portable;
mod process;
mod relative;
mod report;
mod result;
mod run;
mod runner;
mod screens;
mod select;
mod settings;
mod suite;
mod transcript;
mod watch;
mod xfail;

use std::io::Write;
use std::process::ExitCode;

use blessim_core::Family;
use blessim_core::backend::Factory;
pub use build::{Mode, Overlay};
pub use compare::{Difference, Finding};
pub use debug::with_test;
pub use driver::{Driver, Request};
pub use error::Error;
pub use fuzz::FuzzArgs;
pub use judge::Judged;
pub use mutate::MutateArgs;
pub use options::{DebugArgs, InitArgs, NewArgs, TestArgs};
pub use plan::Test;
pub use report::describe;
pub use result::{Case, Failure, Verdict};
pub use run::{Options, Wanted};

/// The simulators that a suite may use.
pub type Families = &'static [&'static Family];

/// `blessim test`.
pub fn test(args: TestArgs, families: Families, backend: Factory) -> ExitCode {
    let passed = if !args.make_step.is_empty() {
        run::make::step(&args.make_step, families, backend)
    } else if args.watch {
        watch::watch(&args, families, backend)
    } else {
        runner::run(&args, families, backend, |_, _| Vec::new())
    };
    exit(passed.map(|passed| if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }))
}

/// `blessim fuzz`. If Ctrl-C ends a search that has found nothing, so does the process.
pub fn fuzz(args: FuzzArgs, families: Families, backend: Factory) -> ExitCode {
    exit(fuzz::run(&args, families, backend).map(|ended| {
        if ended.has_passed && ended.is_interrupted {
            blessim_host::ctrl_c::die();
        }
        if ended.has_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }))
}

/// `blessim mutate`.
pub fn mutate(args: MutateArgs, families: Families, backend: Factory) -> ExitCode {
    exit(mutate::run(&args, families, backend))
}

/// `blessim init`.
pub fn init(args: InitArgs, families: Families, backend: Factory) -> ExitCode {
    exit(
        init::create(&args, families, backend).map(|passed| if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
    )
}

/// `blessim new`.
pub fn new(args: NewArgs, families: Families) -> ExitCode {
    exit(new::create(&args, families).map(|()| ExitCode::SUCCESS))
}

/// `blessim debug`.
pub fn debug(args: DebugArgs, families: Families, backend: Factory) -> ExitCode {
    exit(with_test(&args, &[], families, backend, |embedding| match &args.stop_at {
        Some(id) => embedding.debug_finding(id),
        None => embedding.debug(),
    }))
}

fn exit(result: error::Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        // The status says it all if the message cannot be written either.
        let _ = anstream::stderr().write_all(&report::without_commands(format!("error: {error}\n").as_bytes()));
        ExitCode::from(2)
    })
}
