//! Linux, macOS and their kin.

pub mod files;
pub mod input;
pub mod links;
pub mod output;
pub mod process;
