//! The far end of a serial line.

use std::borrow::Cow;

use blessim_core::{Clocks, Goal};
use blessim_debug::awaited::AwaitedByte;
use blessim_debug::value::quote;
use blessim_debug::{Error, Run};
use pyo3::prelude::*;

use crate::convert::span;
use crate::error::Result;
use crate::handle::Handle;

/// How long the firmware runs on after the bytes that `read_until` waits for.
const AFTER_BYTES: Clocks = Clocks(1024);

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
            let last_byte = *expected.last().expect("no bytes are found at once");
            let run = Run::exact(Goal::until(Clocks::NEVER)).until(deadline, &session.debugger.target.machine);
            drop(session);
            py.check_signals()?;
            goes_on =
                self.handle.run(py, run.with(AwaitedByte::new(self.line as u8, last_byte, AFTER_BYTES)))? == "time";
        }
    }
}
