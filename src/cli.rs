//! The command line.

mod help;
mod link;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use blessim_console::{Flags, simulate};
use blessim_host::{is_called, with_large_stack};
use clap::{Args, Command, CommandFactory, FromArgMatches, Subcommand};

use crate::{FAMILIES, Family, backend};

#[derive(Subcommand)]
enum Tool {
    /// Run a suite of tests against their baselines
    Test(blessim_driver::TestArgs),
    /// Search `fuzz` blocks for inputs that fail, and store them
    #[command(mut_args = blessim_driver::FuzzArgs::adapt)]
    Fuzz(blessim_driver::FuzzArgs),
    /// Make small changes to the firmware's C, and report those that no test notices
    Mutate(blessim_driver::MutateArgs),
    /// Start a suite for the project in this folder
    Init(blessim_driver::InitArgs),
    /// Start a test
    New(blessim_driver::NewArgs),
    /// Open the console on a test's firmware
    Debug(blessim_driver::DebugArgs),
    /// Serve an editor's debugger, by the Debug Adapter Protocol on standard input and output
    Dap,
    /// Watch firmware run on its board, in real time
    Run(blessim_live::RunArgs),
    /// Link the program names of µCsim to this program
    Link(link::LinkArgs),
    /// Print a script with which a shell completes these commands
    Completions(help::CompletionsArgs),
    /// Write the manual pages
    Man(help::ManArgs),
}

/// Does what a command line asks for. Its first word is the name that the program was started by.
pub fn run(args: Vec<OsString>) -> ExitCode {
    with_large_stack(|| dispatch(args))
}

fn dispatch(args: Vec<OsString>) -> ExitCode {
    let program = args.first().map_or(Path::new(""), Path::new);
    // A simulator starts without the other commands being built.
    if let Some(family) = FAMILIES.iter().find(|family| family.links.iter().any(|link| is_called(program, link))) {
        return simulator(family, &program.to_string_lossy(), &args);
    }
    if let Some(family) = FAMILIES.iter().find(|family| args.get(1).is_some_and(|first| first == family.name)) {
        return simulator(family, &format!("blessim {}", family.name), &args[1..]);
    }
    match Tool::from_arg_matches(&command().get_matches_from(&args)).unwrap_or_else(|error| error.exit()) {
        Tool::Test(args) => blessim_driver::test(args, FAMILIES, backend),
        Tool::Fuzz(args) => blessim_driver::fuzz(args, FAMILIES, backend),
        Tool::Mutate(args) => blessim_driver::mutate(args, FAMILIES, backend),
        Tool::Init(args) => blessim_driver::init(args, FAMILIES, backend),
        Tool::New(args) => blessim_driver::new(args, FAMILIES),
        Tool::Debug(args) => blessim_driver::debug(args, FAMILIES, backend),
        Tool::Dap => {
            blessim_dap::serve(std::io::stdin(), std::io::stdout(), FAMILIES, backend);
            ExitCode::SUCCESS
        }
        Tool::Run(args) => status(args.run(FAMILIES, backend)),
        Tool::Link(args) => status(args.run(FAMILIES)),
        Tool::Completions(args) => status(args.run(command())),
        Tool::Man(args) => status(args.run(command())),
    }
}

fn command() -> Command {
    let simulators = FAMILIES.iter().map(|family| Flags::augment_args(Command::new(family.name)).about(family.about));
    Tool::augment_subcommands(Command::new("blessim").bin_name("blessim"))
        .subcommands(simulators)
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .version(env!("CARGO_PKG_VERSION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
}

fn status(result: Result<(), String>) -> ExitCode {
    let Err(message) = result else { return ExitCode::SUCCESS };
    eprintln!("error: {message}");
    ExitCode::from(2)
}

fn simulator(family: &'static Family, program: &str, args: &[OsString]) -> ExitCode {
    let mut matches = Flags::command().bin_name(program).about(family.about).get_matches_from(args);
    let flags = Flags::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| error.exit());
    simulate(program, family, backend, &flags)
}
