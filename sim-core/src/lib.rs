//! What every simulated MCU shares.
//!
//! An MCU crate supplies an [`Isa`], whose instructions are written once in terms of [`Ops`], and a
//! [`Board`], which holds its devices. [`Machine`] runs the pair: it interprets cold code and
//! hands hot code to a [`Backend`].

mod area;
pub mod backend;
mod board;
pub mod chip;
pub mod circuit;
mod counters;
mod cpu;
mod files;
pub mod image;
mod interpret;
mod isa;
pub mod lift;
mod machine;
pub mod marks;
pub mod memory;
pub mod numbers;
pub mod observe;
mod ops;
mod pipeline;
mod quiet;
mod serial;
mod slice;
pub mod spelling;
mod stack;
mod state;
mod stop;
mod time;
pub mod units;
mod value;

pub use area::{Area, AreaInfo, Cell, Name};
pub use backend::Backend;
pub use board::forecast;
pub use board::{
    Action, Board, Bus, DeviceSetting, Driver, Event, Hardware, Output, PlainBits, Reading, Register, Request,
    SettingValue, Simif, Stimulus, Wiring,
};
pub use chip::{Parts, PowerUp};
pub use counters::{Counters, Pace, Tally};
pub use cpu::Cpu;
pub use isa::{Isa, Listing, Names};
pub use machine::{Architecture, BankSwitch, Family, Machine, Model, Parked, Setting, Setup, Wire, monitor, trace};
pub use memory::Space;
pub use ops::{Access, BlockCopy, Flow, Ops, Reg, Regs, V};
pub use pipeline::Issue;
pub use serial::{Line, Receiver};
pub use stack::{Frame, Slot, Stack};
pub use state::State;
pub use stop::{Direction, Fault, Goal, Hit, Record, Stop, Unmodelled};
pub use time::{Clocks, Time, Timebase};
pub use value::{Op, Value, Word};

#[doc(hidden)]
pub use seq_macro::seq;
