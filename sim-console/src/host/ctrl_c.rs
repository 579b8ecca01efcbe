//! What Ctrl-C does.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use blessim_host::ctrl_c;

/// Until it is told otherwise, Ctrl-C ends the process at once.
#[derive(Default)]
pub struct CtrlC {
    /// Set by a press, where that stops a run.
    stops_run: Option<Arc<AtomicBool>>,
    /// Set by a press, where that ends the session. It is never cleared.
    ends_session: Arc<AtomicBool>,
}

impl CtrlC {
    /// From now on, Ctrl-C stops the run and not the process.
    pub fn stop_runs(&mut self) {
        self.stops_run.get_or_insert_with(|| {
            let flag = Arc::default();
            ctrl_c::catch_each(&flag);
            flag
        });
    }

    /// With no terminal to go back to, Ctrl-C ends the session in good order. A second one does not wait for that.
    pub fn end_session(&self) {
        if self.stops_run.is_none() {
            ctrl_c::catch_first(&self.ends_session);
        }
    }

    pub fn has_ended_session(&self) -> bool {
        self.ends_session.load(Ordering::Relaxed)
    }

    /// Whether it has been pressed to stop a run since the last call.
    pub fn take(&self) -> bool {
        self.stops_run.as_ref().is_some_and(|flag| flag.swap(false, Ordering::Relaxed))
    }
}
