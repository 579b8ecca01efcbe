//! Programs read from files: ones that the installed SDCC has built, and ones written here.

mod builds;
mod elf;
mod newer_code;
mod records;
mod stale;

use std::path::Path;
use std::process::Command;

use blessim_core::Model;

fn model(name: &str) -> &'static Model {
    blessim_s51::FAMILY.model(name).or(blessim_z80::FAMILY.model(name)).expect("there is such a chip")
}

/// Whether SDCC is installed. A test that needs it passes without.
fn sdcc(folder: &Path, arguments: &str) {
    let output = Command::new("sdcc").args(arguments.split_whitespace()).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "sdcc {arguments}: {}", String::from_utf8_lossy(&output.stderr));
}
