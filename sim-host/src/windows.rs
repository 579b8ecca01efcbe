//! Windows 10 and later.

pub mod ctrl_c;
pub mod files;
pub mod input;
mod keyboard;
pub mod links;
pub mod output;
pub mod process;
