//! The Python module: a thin front end on the debugger.
//!
//! `handle` holds a debugger and carries its runs out. `machine` and `serial` are Python's classes, and `convert`
//! turns values into Python's and back.

mod convert;
mod debug_files;
mod error;
mod handle;
mod machine;
mod serial;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use pyo3::prelude::*;

/// Runs the `blessim` program, and gives its exit status.
#[pyfunction]
fn run_program(arguments: Vec<OsString>) -> u8 {
    let code = blessim::cli::run(arguments);
    // Python, and not Rust, ends this process.
    _ = std::io::stdout().flush();
    (0..=u8::MAX).find(|&status| ExitCode::from(status) == code).unwrap_or(1)
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("Error", module.py().get_type::<error::Error>())?;
    module.add("FirmwareError", module.py().get_type::<error::FirmwareError>())?;
    module.add_class::<machine::Machine>()?;
    module.add_class::<machine::Snapshot>()?;
    module.add_class::<convert::Pointer>()?;
    module.add_class::<serial::Serial>()?;
    module.add_function(wrap_pyfunction!(run_program, module)?)
}
