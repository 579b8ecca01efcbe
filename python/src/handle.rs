//! A debugger that Python's objects share, and the loop that carries its runs out.
//!
//! Its lock is never held while Python code runs, so a stub can use the machine that called it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use blessim_core::{Event, Output};
use blessim_debug::breakpoints::{Breakpoints, Reached};
use blessim_debug::calls::Calls;
use blessim_debug::machine_stops::Exit;
use blessim_debug::stubs::StubCall;
use blessim_debug::time::Span;
use blessim_debug::{Debugger, Error, Message, Progress, Reason, Run, describe, frames, harness};
use pyo3::prelude::*;

use crate::error::Result;

/// How long a run goes on before it takes the interpreter's lock, to look for Ctrl-C.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// The Python function behind a stub. It is kept as the stub's context.
pub type Answer = Box<dyn Fn(Python, &Handle, &StubCall) -> Result + Send + Sync>;

/// The firmware's output so far.
#[derive(Clone, Default)]
pub struct Received {
    /// What has not been read, for each serial line.
    pub serial: [Vec<u8>; 4],
    /// What was printed through the simulator interface.
    pub printed: Vec<u8>,
    pub status: Option<u8>,
}

pub struct Session {
    pub debugger: Debugger,
    pub received: Received,
    /// The thread that has a run under way.
    runner: Option<ThreadId>,
}

#[derive(Clone)]
pub struct Handle(Arc<Mutex<Session>>);

impl Session {
    /// Runs until the run ends, a stub needs Python to answer it, or it is time to look for Ctrl-C.
    fn resume(&mut self, run: &mut Run) -> Progress {
        let mut since = None;
        loop {
            let progress = self.debugger.resume(run);
            self.take_messages();
            match progress {
                Progress::Paused if since.get_or_insert_with(Instant::now).elapsed() < SIGNAL_INTERVAL => {}
                Progress::Asked(request) if request.is::<Reached>() => {
                    let (breakpoints, target) = self.debugger.hook::<Breakpoints>();
                    let reason = request.downcast().ok().and_then(|reached| breakpoints.judge(target, *reached));
                    reason.into_iter().for_each(|reason| run.stop(reason));
                }
                progress => return progress,
            }
        }
    }

    fn take_messages(&mut self) {
        for message in self.debugger.target.outbox.drain(..) {
            match message {
                Message::Event(Event { output: Output::Serial { line, byte }, .. }) => {
                    self.received.serial[usize::from(line)].push(byte)
                }
                Message::Event(Event { output: Output::Print(byte), .. }) => self.received.printed.push(byte),
                Message::Note(note) if let Some(&Exit(status)) = note.downcast_ref() => {
                    self.received.status = Some(status)
                }
                _ => {}
            }
        }
    }
}

impl Handle {
    pub fn new(debugger: Debugger) -> Self {
        Self(Arc::new(Mutex::new(Session { debugger, received: Received::default(), runner: None })))
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn lock(&self) -> MutexGuard<'_, Session> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Locks the session, or fails if a run is under way.
    pub fn lock_while_stopped(&self) -> Result<MutexGuard<'_, Session>> {
        Ok(Some(self.lock()).filter(|it| it.runner.is_none()).ok_or(Error::new("the firmware is running"))?)
    }

    /// Calls `body` with the debugger, under the lock.
    pub fn with<T>(&self, body: impl FnOnce(&mut Debugger) -> blessim::Result<T>) -> Result<T> {
        Ok(body(&mut self.lock().debugger)?)
    }

    /// Does something that runs the firmware. Only a stub may begin another such thing meanwhile.
    pub fn run_exclusively<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let (own, mut session) = (std::thread::current().id(), self.lock());
        let outer = session.runner;
        if *session.runner.get_or_insert(own) != own {
            return Err(Error::new("another thread is running this machine").into());
        }
        drop(session);
        let result = body();
        self.lock().runner = outer;
        result
    }

    /// Carries a run to its end, without the interpreter's lock.
    pub fn complete(&self, py: Python, mut run: Run) -> Result<Reason> {
        let mut carry_out = || loop {
            match py.detach(|| self.lock().resume(&mut run)) {
                Progress::Stopped(reason) | Progress::Idle(reason) => return Ok(reason.into_result()?),
                Progress::Paused => py.check_signals()?,
                Progress::Asked(request) => request.downcast_ref().map_or(Ok(()), |call| self.answer(py, call))?,
            }
        };
        let ended = self.run_exclusively(&mut carry_out);
        self.lock().debugger.end_run(&mut run);
        ended
    }

    fn answer(&self, py: Python, call: &StubCall) -> Result {
        call.stub.context::<Answer>().expect("only such stubs ask")(py, self, call)
    }

    /// Runs the start-up code as far as `main`, unless the firmware has started.
    pub fn start_up(&self, py: Python) -> Result {
        let run = {
            let Session { debugger: Debugger { target, hooks, .. }, runner, .. } = &*self.lock();
            if !hooks.get::<Calls>().has_not_started(target) || runner.is_some() {
                return Ok(());
            }
            harness::start_up_run(target)
        };
        let ended = run.map(|run| self.complete(py, run)).transpose()?;
        self.with(|Debugger { target, hooks, .. }| harness::finish_start_up(target, hooks, ended))
    }

    /// Lets the firmware run freely, and names the reason for its stop. A crash is an exception.
    pub fn run(&self, py: Python, run: Run) -> Result<&'static str> {
        let reason = self.complete(py, run)?;
        self.with(|Debugger { target, .. }| {
            frames::refuse_failed_assertion(target)?;
            Ok(match reason {
                Reason::Goal => "time",
                Reason::Breakpoint | Reason::Watch(_) => "breakpoint",
                Reason::Requested => "exit",
                Reason::Stuck | Reason::Halted | Reason::SelfJump => "idle",
                _ => return Err(Error::failure(describe::why_stopped(target, &reason, Span::Time(Duration::ZERO)))),
            })
        })
    }

    /// Like [`Self::run`], for a span of time. The time passes even if the firmware only waits.
    pub fn run_for(&self, py: Python, span: Span) -> Result<&'static str> {
        let run = self.with(|debugger| Ok(Run::lasting(span, &debugger.target.machine)))?;
        self.run(py, run)
    }
}
