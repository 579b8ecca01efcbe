//! The compiler against the interpreter.

mod auto_tiers;
mod changes;
mod safety;
