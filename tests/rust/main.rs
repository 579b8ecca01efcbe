//! The tests that need the compiler or the binary. They are one program, so that Cranelift is
//! linked once.

mod bad_input;
mod boards;
mod console;
mod console_clients;
mod console_embedded;
mod console_live;
mod console_stm8;
mod conventions;
mod docs;
mod driver;
mod examples;
mod help;
mod keil;
mod modules;
mod programs;
mod trace;
mod zoo;

use blessim_testing as support;
