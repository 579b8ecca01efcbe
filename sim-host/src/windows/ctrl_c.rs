//! Catching Ctrl-C. Programs that were started as a [`ProcessTree`](crate::ProcessTree) never get it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const STATUS_CONTROL_C_EXIT: u32 = 0xc000_013a;

struct Catcher {
    flag: Arc<AtomicBool>,
    /// Whether a press that finds the flag set ends the process.
    catches_once: bool,
}

/// A process can have only one handler, which serves them all.
fn catchers() -> MutexGuard<'static, Vec<Catcher>> {
    static CATCHERS: Mutex<Vec<Catcher>> = Mutex::new(Vec::new());
    CATCHERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn add(catcher: Catcher) {
    let mut catchers = catchers();
    if catchers.is_empty() {
        _ = ctrlc::set_handler(on_press);
    }
    catchers.push(catcher);
}

fn on_press() {
    for Catcher { flag, catches_once } in catchers().iter() {
        if flag.swap(true, Ordering::SeqCst) && *catches_once {
            die();
        }
    }
}

/// From now on, Ctrl-C sets the flag and does not end the process.
pub fn catch_each(flag: &Arc<AtomicBool>) {
    add(Catcher { flag: flag.clone(), catches_once: false });
}

/// From now on, Ctrl-C sets the flag. If the flag is set already, Ctrl-C ends the process at once.
pub fn catch_first(flag: &Arc<AtomicBool>) {
    add(Catcher { flag: flag.clone(), catches_once: true });
}

/// Ends the process as Ctrl-C does when nothing catches it.
pub fn die() {
    std::process::exit(STATUS_CONTROL_C_EXIT.cast_signed());
}
