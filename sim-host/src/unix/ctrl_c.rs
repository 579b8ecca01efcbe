//! Catching Ctrl-C. Programs that were started as a [`ProcessTree`](crate::ProcessTree) never get it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::SIGINT;

/// From now on, Ctrl-C sets the flag and does not end the process.
pub fn catch_each(flag: &Arc<AtomicBool>) {
    _ = signal_hook::flag::register(SIGINT, flag.clone());
}

/// From now on, Ctrl-C sets the flag. If the flag is set already, Ctrl-C ends the process at once.
pub fn catch_first(flag: &Arc<AtomicBool>) {
    _ = signal_hook::flag::register_conditional_default(SIGINT, flag.clone());
    catch_each(flag);
}

/// Ends the process as Ctrl-C does when nothing catches it. Only then does a shell end its own loop too.
pub fn die() {
    _ = signal_hook::low_level::emulate_default_handler(SIGINT);
}
