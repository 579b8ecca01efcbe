//! What is wired to a chip: buses, parts and the board file.
//!
//! A [`BoardFile`] builds the machine's [`blessim_core::circuit::Circuit`] from parts of the [`KINDS`].

mod board_file;
mod bus;
mod calendar;
mod contacts;
mod display;
pub mod manual;
mod parts;
mod plan;
mod pulses;
mod values;

#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;

pub use board_file::{BoardFile, Error, Keys, Kind};
pub use parts::KINDS;
pub use plan::{BoardPlan, assemble};
