//! The far end of a serial line.

use std::borrow::Cow;

use blessim_core::Clocks;
use blessim_debug::value::quote;
use blessim_debug::{Error, Run};
use pyo3::prelude::*;

use crate::convert::span;
use crate::error::Result;
use crate::handle::Handle;

/// How long the firmware runs between two looks at the line.
const LISTEN: Clocks = Clocks(1024);

/// The far end of one of the chip's serial lines.
#[pyclass(frozen, module = "blessim")]
pub struct Serial {
    pub handle: Handle,
    pub line: usize,
}

#[pymethods]
impl Serial {
    /// Queues bytes for the firmware. They arrive while it runs.
    fn write(&self, data: Cow<[u8]>) {
        self.handle.lock().debugger.target.machine.feed_line(self.line, data.into());
    }

    /// Takes all that the firmware has sent.
    fn read(&self) -> Vec<u8> {
        std::mem::take(&mut self.handle.lock().received.serial[self.line])
    }

    /// Runs the firmware until it has sent `expected`, and takes all up to the end of that.
    fn read_until(&self, py: Python, expected: Cow<[u8]>, within: &Bound<PyAny>) -> Result<Vec<u8>> {
        let deadline = span(within)?.after_now(&self.handle.lock().debugger.target.machine);
        let (mut searched, mut goes_on) = (0, true);
        loop {
            let mut session = self.handle.lock();
            let is_over = !goes_on || deadline.has_come(&session.debugger.target.machine);
            let heard = &mut session.received.serial[self.line];
            if let Some(end) = (searched..=heard.len()).find(|&end| heard[..end].ends_with(&expected)) {
                return Ok(heard.drain(..end).collect());
            } else if is_over {
                let (wanted, came) = (quote(&expected), quote(&heard[heard.len().saturating_sub(200)..]));
                return Err(Error::failure(format!("{wanted} did not come in time; what came was {came}")).into());
            }
            searched = heard.len();
            let run = Run::polling(LISTEN, deadline.clock(&session.debugger.target.machine));
            drop(session);
            py.check_signals()?;
            goes_on = self.handle.run(py, run)? == "time";
        }
    }
}
