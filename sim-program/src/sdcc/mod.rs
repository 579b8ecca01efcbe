//! SDCC: its ports, and the files that it leaves beside an image.

mod banking;
mod beside;
mod cdb;
mod cdb_types;
mod files;
mod flags;
mod join;
mod linker;
mod listing;
mod listings;
mod mcs51;
mod mismatch;
mod object;
mod origin;
mod placing;
mod release;
mod sdcccall;
mod stm8;
mod units;
mod xstack;
mod z80;

use blessim_core::Model;
use blessim_core::image::Image;

pub(crate) use self::files::FORMAT;
pub(crate) use self::mcs51::{Sdcc51, size_of_space};
use self::mismatch::StartUp;
pub(crate) use self::stm8::MEDIUM as STM8;
use crate::declarations;
pub use crate::symbols::PLACEHOLDERS;
use crate::toolchain::Toolchain;

/// The extensions of the files beside an image that are read. Listings are named after their modules.
pub const EXTENSIONS: [&str; 7] = ["map", "noi", "mem", "cdb", "rst", declarations::EXTENSION, MISSING];

/// The extension of the file that lists those functions of [`PLACEHOLDERS`] that must not be reached.
pub const MISSING: &str = "missing";

/// The linker puts the number of a bank in one byte above an address.
const BANKS: u32 = 0x100;

/// One of SDCC's ports.
pub struct Port {
    /// The name of the [`blessim_core::Architecture`] that it builds for. It is the port's own in today's SDCC.
    architecture: &'static str,
    /// Its name, as after `-m` in SDCC 4.2. Pins record this one; run the compiler with [`Port::name_in`].
    pub name: &'static str,
    /// Its assembler.
    pub assembler: &'static str,
    /// Where tests have the simulator interface, as after `-I if=`.
    pub simif: &'static str,
    /// How it lays C out, unless an image shows otherwise.
    pub toolchain: &'static dyn Toolchain,
    /// The toolchain of an image that was built for another memory model.
    other_model: fn(&Image) -> Option<&'static dyn Toolchain>,
    start_up: &'static [StartUp],
}

const fn zilog(name: &'static str) -> Port {
    Port {
        architecture: name,
        name,
        assembler: "sdasz80",
        simif: "outputs[0xff]",
        toolchain: &z80::Z80,
        other_model: |_| None,
        start_up: z80::START_UP,
    }
}

static PORTS: &[Port] = &[
    Port {
        architecture: "mcs51",
        name: "mcs51",
        assembler: "sdas8051",
        simif: "xram[0xffff]",
        toolchain: &mcs51::Sdcc51,
        other_model: |_| None,
        start_up: mcs51::START_UP,
    },
    Port {
        architecture: "stm8",
        name: "stm8",
        assembler: "sdasstm8",
        simif: "rom[0x7fff]",
        toolchain: &stm8::MEDIUM,
        other_model: stm8::large_model,
        // It is in the module of `main`, whose object file says more.
        start_up: &[],
    },
    zilog("z80"),
    zilog("z180"),
    zilog("z80n"),
    Port { name: "ez80_z80", toolchain: &z80::EZ80, ..zilog("ez80") },
    Port { assembler: "sdasgb", simif: "xram[0xff03]", toolchain: &z80::SM83, ..zilog("sm83") },
];

/// The port that builds for a chip.
pub fn port(model: &Model) -> &'static Port {
    PORTS.iter().find(|port| port.architecture == model.architecture.name()).expect("every CPU has a port")
}

impl Port {
    /// How C is laid out in an image, if its bytes are known.
    pub fn toolchain_of(&self, image: Option<&Image>) -> &'static dyn Toolchain {
        image.and_then(self.other_model).unwrap_or(self.toolchain)
    }

    /// Whether its name depends on the version of SDCC.
    pub fn was_renamed(&self) -> bool {
        self.name != self.architecture
    }

    /// Its name in the SDCC that says `version` to `--version`, which lists the ports.
    pub fn name_in(&self, version: &str) -> &'static str {
        let is_listed = version.split(['/', ' ']).any(|word| word == self.architecture);
        if is_listed { self.architecture } else { self.name }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_chip_has_a_port() {
        for model in
            blessim_s51::FAMILY.models.iter().chain(blessim_z80::FAMILY.models).chain(blessim_stm8::FAMILY.models)
        {
            assert!(port(model).name.starts_with(model.architecture.name()));
        }
    }

    #[test]
    fn the_port_of_the_ez80_has_the_name_that_the_compiler_lists() {
        let ez80 = port(blessim_z80::FAMILY.model("EZ80").unwrap());
        assert_eq!(ez80.name_in("SDCC : mcs51/z80/ez80_z80/z80n 4.2.0 #13081 (Linux)"), "ez80_z80");
        assert_eq!(ez80.name_in("SDCC : mcs51/z80/ez80/z80n 4.6.0 #16555 (Linux)"), "ez80");
    }
}
