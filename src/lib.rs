//! Simulators for 8-bit microcontrollers, to test firmware from Rust.
//!
//! [`load`] gives a [`Debugger`]. It runs the unmodified image, calls and stubs its C functions, and reads
//! and writes its variables by name.
//!
//! ```
//! # fn main() -> blessim::Result {
//! # std::env::set_current_dir("tests/core/unit/pinned/small").unwrap();
//! let mut chip = blessim::load("image.ihx", "8052")?;
//! chip.start_up()?; // runs as far as `main`
//! assert_eq!(chip.evaluate("total")?.int()?, -70000);
//! assert_eq!(chip.call("clamp", &[300.into(), 0.into(), 255.into()])?.int()?, 255);
//! chip.stub("adc_read", &[250.into()])?;
//! let millivolts = chip.call("measure", &[2.into(), 4.into()])?.int()?;
//! assert_eq!(chip.evaluate("last_mv")?.int()?, millivolts);
//! # Ok(())
//! # }
//! ```
//!
//! Names and types come from the compiler's files beside the image. A call also needs the function's
//! prototype, which `blessim test` keeps with each image that it builds. For any other image, give it with
//! [`debug::Target::declare`].
//!
//! To run the firmware freely, give [`Debugger::complete`] a [`Run`]. [`debug`] has breakpoints, stepping,
//! backtraces, coverage and the rest, and [`driver`] runs the tests of a suite.

pub mod cli;

use std::path::{Path, PathBuf};

pub use blessim_core::{Clocks, Family, Goal};
use blessim_core::{Setup, backend::Engine};
pub use blessim_debug as debug;
pub use blessim_debug::value::Value;
pub use blessim_debug::{Debugger, Error, Reason, Result, Run, Snapshot};
pub use blessim_driver as driver;
pub use blessim_jit::backend;
use blessim_parts::assemble;

/// The simulators. A new MCU is one more entry here.
pub static FAMILIES: &[&Family] = &[&blessim_s51::FAMILY, &blessim_z80::FAMILY, &blessim_stm8::FAMILY];

/// Switches a chip on and loads an image into it. `chip` is a name as after `-t`, such as `8052` or `z180`.
pub fn load(image: impl AsRef<Path>, chip: &str) -> Result<Debugger> {
    let mut debugger = Hardware { chip: Some(chip.into()), ..Hardware::default() }.switch_on()?;
    debugger.load(image)?;
    Ok(debugger)
}

/// A chip, and the board that it is on.
#[derive(Clone, Debug, Default)]
pub struct Hardware {
    /// A name as after `-t`, or that of a family for its usual chip. It goes before the board's.
    pub chip: Option<String>,
    /// A board file.
    pub board: Option<PathBuf>,
    /// The oscillator, in hertz. It goes before the board's.
    pub frequency: Option<f64>,
    /// Decides what RAM holds at power-up.
    pub seed: u64,
}

impl Hardware {
    /// A debugger on such a machine, with no firmware yet.
    pub fn switch_on(&self) -> Result<Debugger> {
        let Self { chip, board, frequency, seed } = self;
        let setup = Setup { seed: *seed, frequency: *frequency, backend: backend(Engine::Auto), ..Setup::default() };
        let mut machine = assemble(FAMILIES, chip.as_deref(), board.as_deref(), setup).map_err(Error::new)?;
        machine.keep_timeline(backend, Engine::Auto);
        Ok(Debugger::new(machine))
    }
}
