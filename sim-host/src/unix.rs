//! Linux, macOS and their kin.

pub mod ctrl_c;
pub mod files;
pub mod input;
pub mod links;
pub mod output;
pub mod process;
