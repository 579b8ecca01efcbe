//! The STM8 family.

mod cpu;
mod devices;
mod files;
