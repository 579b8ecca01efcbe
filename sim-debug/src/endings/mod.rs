//! How firmware ends, and whether firmware that does not is at its normal end, idle, or stuck.
//!
//! [`diagnose`] follows the code from the machine's present state, with the bits that can still change
//! left open (`paths`, `handlers`). If all that remains is one loop, it finds the bits that keep the
//! firmware in it (`awaited`), and where the loop stands in its function (`shape`).

mod awaited;
mod board;
mod diagnose;
mod expected;
mod handlers;
mod loops;
mod main_watch;
mod paths;
mod rest;
mod shape;
mod step;
mod world;

pub use awaited::{Awaited, Subject, Why};
pub use diagnose::diagnose;
pub use expected::{Expected, Finish};
pub use main_watch::{MainWatch, NoStatus, OnReturn};
pub use rest::{Rest, Standing};
