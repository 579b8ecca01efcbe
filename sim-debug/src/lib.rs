//! The debugger under every front end of blessim. It returns values, and never prints.
//!
//! A [`Debugger`] is a [`Target`] and a list of [`Hook`]s. A [`Run`] drives the two, and returns to
//! the front end whenever that has something to do.

pub mod arrival;
pub mod awaited;
pub mod banks;
mod bits;
pub mod breakpoints;
pub mod callable;
pub mod calls;
pub mod causes;
pub mod coverage;
pub mod data;
mod debugger;
pub mod describe;
pub mod effects;
pub mod endings;
pub mod error;
pub mod eval;
pub mod expr;
pub mod findings;
pub mod frames;
pub mod guidance;
pub mod harness;
pub mod history;
mod hook;
pub mod interrupts;
pub mod lines;
pub mod load;
pub mod locals;
pub mod long_sleep;
pub mod losses;
pub mod machine_stops;
pub mod meanings;
pub mod measurements;
pub mod memory;
pub mod meter;
mod overruns;
pub mod parts;
pub mod pictures;
pub mod profile;
pub mod pulses;
pub mod reactions;
mod reason;
mod run;
pub mod sanitizers;
pub mod spies;
pub mod stack_guard;
pub mod stepping;
pub mod stubs;
pub mod suspensions;
pub mod sweep;
mod target;
pub mod temporaries;
pub mod time;
pub mod time_limit;
mod traps;
mod undefined;
pub mod unmodelled;
pub mod value;
pub mod watches;
pub mod wires;

#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;

pub use blessim_core::trace::Trigger;
pub use debugger::{Debugger, Snapshot};
pub use error::{Error, Result};
pub use hook::{Hook, Hooks, Overwrite, Request, SavedHooks, Stops, Verdict};
pub use reason::{HookReason, Reason};
pub use run::{PauseButton, Progress, Run};
pub use target::{GivenBanks, Message, Target};
pub use traps::Traps;
