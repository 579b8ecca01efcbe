//! Whether the firmware runs or is stopped, and which request goes where.

use std::rc::Rc;
use std::sync::mpsc::TryRecvError;

use blessim_console::{Controls, Occasion};
use blessim_debug::suspensions::{Cause, Suspended, Suspensions};
use blessim_debug::time::Span;
use blessim_debug::{Error, Reason, Result, describe, fail};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::breakpoints::Breakpoints;
use crate::frames::{self, Failure, Numbering, THREAD};
use crate::launch::Launch;
use crate::motion::Motion;
use crate::variables::Variables;
use crate::wire::{Client, Request};
use crate::{evaluate, memory};

/// The kinds of exception: each one's name in the protocol, and its label.
const FAULTS: (&str, &str) = ("faults", "Faults of the firmware");
const CHECKS: (&str, &str) = ("checks", "Failed checks");

const CAPABILITIES: &str = "ConfigurationDoneRequest FunctionBreakpoints ConditionalBreakpoints \
    HitConditionalBreakpoints LogPoints InstructionBreakpoints DataBreakpoints BreakpointLocationsRequest \
    ExceptionInfoRequest StepBack SteppingGranularity SetVariable SetExpression EvaluateForHovers \
    ValueFormattingOptions ReadMemoryRequest WriteMemoryRequest DisassembleRequest TerminateRequest";

#[derive(Deserialize)]
struct Filters {
    filters: Vec<String>,
}

/// What is to happen once a request has been answered.
enum FollowUp {
    Nothing,
    Initialized,
    Go,
    /// A command in the debug console has started the firmware. The client must be sent a `continued` event.
    GoUnasked,
    Stop(&'static str),
    Quit,
}

pub struct Adapter {
    client: Rc<Client>,
    numbering: Numbering,
    breakpoints: Breakpoints,
    variables: Variables,
    motion: Motion,
    /// The kinds of exception that stop the firmware.
    filters: Vec<String>,
    /// The exception that it is stopped at.
    failure: Option<Failure>,
    launch: Option<Request>,
    stops_on_entry: bool,
    is_debugged: bool,
    is_configured: bool,
    is_stopped: bool,
    is_disconnected: bool,
    /// Whether the user has been told, since the last stop, that the firmware is idle.
    told_idle: bool,
}

impl Adapter {
    pub fn new(client: Rc<Client>) -> Self {
        Self {
            client,
            numbering: Numbering::default(),
            breakpoints: Breakpoints::default(),
            variables: Variables::default(),
            motion: Motion::new(false),
            filters: vec![FAULTS.0.into(), CHECKS.0.into()],
            failure: None,
            launch: None,
            stops_on_entry: false,
            is_debugged: true,
            is_configured: false,
            is_stopped: false,
            is_disconnected: false,
            told_idle: false,
        }
    }

    pub fn is_disconnected(&self) -> bool {
        self.is_disconnected
    }

    /// A session is about to start. `request` is answered when its images are loaded.
    pub fn expect_start(&mut self, request: Request, launch: &Launch) {
        (self.launch, self.motion, self.is_stopped) = (Some(request), Motion::new(launch.is_test()), false);
        (self.stops_on_entry, self.is_debugged) = (launch.stops_on_entry, launch.is_debugged);
    }

    pub fn take_unanswered_launch(&mut self) -> Option<Request> {
        self.launch.take()
    }

    /// Serves the client until the firmware is to run on.
    pub fn attend(&mut self, controls: &mut dyn Controls, occasion: Occasion) {
        let mut is_idle = false;
        match occasion {
            Occasion::Start => self.start(controls),
            Occasion::Suspended(suspended) => self.report_suspension(controls, suspended),
            Occasion::Crashed(message) => self.raise(controls, Failure { kind: FAULTS.0, message, place: None }),
            Occasion::Failed { file, line, message } => {
                self.raise(controls, Failure { kind: CHECKS.0, message, place: Some((file, line)) })
            }
            Occasion::Stopped(reason) => is_idle = self.take_end_of_run(controls, &reason),
        }
        while !controls.is_over() {
            let request = if self.is_stopped || std::mem::take(&mut is_idle) {
                self.client.requests().recv().map_err(|_| TryRecvError::Disconnected)
            } else {
                self.client.requests().try_recv()
            };
            match request {
                Ok(request) => self.serve(Some(controls), &request),
                Err(TryRecvError::Disconnected) => controls.quit(),
                Err(TryRecvError::Empty) => match self.motion.catch_up(controls.debugger()) {
                    Some(suspended) => self.report_suspension(controls, suspended),
                    None => return,
                },
            }
        }
    }

    fn start(&mut self, controls: &mut dyn Controls) {
        let debugger = controls.debugger();
        debugger.hooks = std::mem::take(&mut debugger.hooks).with(Suspensions::new(self.client.has_request.clone()));
        self.launch.take().iter().for_each(|request| self.client.respond(request, Ok(json!({}))));
        for breakpoint in self.breakpoints.place_all(debugger, self.numbering) {
            self.client.event("breakpoint", json!({ "reason": "changed", "breakpoint": breakpoint }));
        }
        while !self.is_configured && !controls.is_over() {
            match self.client.requests().recv() {
                Ok(request) => self.serve(Some(controls), &request),
                Err(_) => controls.quit(),
            }
        }
        if self.stops_on_entry && !controls.is_over() {
            self.stop(controls, json!({ "reason": "entry" }));
        }
    }

    fn report_suspension(&mut self, controls: &mut dyn Controls, Suspended { logged, cause }: Suspended) {
        logged.iter().for_each(|line| self.client.print("console", &format!("{line}\n")));
        let body = match cause.filter(|_| self.is_debugged) {
            None => return,
            Some(Cause::Step) => json!({ "reason": "step" }),
            Some(Cause::Points(ids)) => json!({ "reason": self.breakpoints.reason(ids[0]), "hitBreakpointIds": ids }),
            Some(Cause::Condition(id, error)) => {
                self.client.print("stderr", &format!("error in the condition of a breakpoint: {error}\n"));
                json!({ "reason": self.breakpoints.reason(id), "hitBreakpointIds": [id], "text": error.message })
            }
        };
        self.stop(controls, body);
    }

    fn raise(&mut self, controls: &mut dyn Controls, failure: Failure) {
        if self.is_debugged && self.filters.iter().any(|kind| kind == failure.kind) {
            let summary = failure.message.lines().next();
            self.stop(controls, json!({ "reason": "exception", "description": summary, "text": failure.message }));
            self.failure = Some(failure);
        }
    }

    /// Tells the client why a run has ended. Returns whether the firmware is idle, which means that it can do nothing
    /// until a request changes something. To the client, idle firmware is still running.
    fn take_end_of_run(&mut self, controls: &mut dyn Controls, reason: &Reason) -> bool {
        let (suspensions, target) = controls.debugger().hook::<Suspensions>();
        let why = describe::why_stopped(target, reason, Span::Time(Default::default()));
        match reason {
            Reason::Fault(..) | Reason::Watchdog => {}
            Reason::Stuck | Reason::Halted if suspensions.is_stepping() => {
                self.stop(controls, json!({ "reason": "step", "description": why }))
            }
            Reason::Stuck | Reason::Halted => {
                if !std::mem::replace(&mut self.told_idle, true) {
                    self.client.print("console", &format!("The firmware is idle: {why}\n"));
                }
                return true;
            }
            _ => self.stop(controls, json!({ "reason": "breakpoint", "description": why })),
        }
        false
    }

    fn stop(&mut self, controls: &mut dyn Controls, mut body: Value) {
        let (suspensions, target) = controls.debugger().hook::<Suspensions>();
        suspensions.note_seen(target);
        (self.is_stopped, self.told_idle, self.failure, self.variables) = (true, false, None, Variables::default());
        (body["threadId"], body["allThreadsStopped"]) = (THREAD.into(), true.into());
        self.client.event("stopped", body);
    }

    /// Answers one request. There are no controls while no firmware is launched.
    pub fn serve(&mut self, mut controls: Option<&mut dyn Controls>, request: &Request) {
        let mut follow_up = FollowUp::Nothing;
        let outcome = self.answer(controls.as_mut().map(|it| &mut **it as _), request, &mut follow_up);
        self.client.respond(request, outcome);
        match (follow_up, controls) {
            (FollowUp::Initialized, _) => self.client.event("initialized", json!({})),
            (FollowUp::Go, _) => self.is_stopped = false,
            (FollowUp::GoUnasked, _) => {
                self.is_stopped = false;
                self.client.event("continued", json!({ "threadId": THREAD, "allThreadsContinued": true }));
            }
            (FollowUp::Stop(reason), Some(controls)) => self.stop(controls, json!({ "reason": reason })),
            (FollowUp::Quit, Some(controls)) => controls.quit(),
            _ => {}
        }
    }

    fn answer(
        &mut self,
        controls: Option<&mut dyn Controls>,
        request: &Request,
        follow_up: &mut FollowUp,
    ) -> Result<Value> {
        request.flaw.as_ref().map_or(Ok(()), |flaw| Err(Error::new(flaw)))?;
        match &*request.command {
            "initialize" => {
                (self.numbering, *follow_up) = (request.arguments()?, FollowUp::Initialized);
                return Ok(capabilities());
            }
            "configurationDone" => self.is_configured = true,
            "setExceptionBreakpoints" => self.filters = request.arguments::<Filters>()?.filters,
            "threads" => return Ok(json!({ "threads": [{ "id": THREAD, "name": "CPU" }] })),
            "terminate" => *follow_up = FollowUp::Quit,
            "disconnect" => (self.is_disconnected, *follow_up) = (true, FollowUp::Quit),
            "setBreakpoints" | "setFunctionBreakpoints" | "setInstructionBreakpoints" | "setDataBreakpoints" => {
                return self.breakpoints.set(controls.map(Controls::debugger), request, self.numbering);
            }
            "attach" => fail!("there is nothing to attach to; use `launch`"),
            command => match controls {
                Some(controls) => return self.answer_in_session(controls, request, follow_up),
                None => fail!("no firmware is launched, so `{}` cannot be served", blessim_debug::error::clip(command)),
            },
        }
        Ok(json!({}))
    }

    fn answer_in_session(
        &mut self,
        controls: &mut dyn Controls,
        request: &Request,
        follow_up: &mut FollowUp,
    ) -> Result<Value> {
        let Self { variables, motion, numbering, failure, .. } = self;
        let target = &mut controls.debugger().target;
        match &*request.command {
            "stackTrace" => frames::stack_trace(target, request, failure.as_ref(), *numbering),
            "exceptionInfo" => frames::exception_info(failure.as_ref()),
            "breakpointLocations" => crate::breakpoints::locations(target, request, *numbering),
            "scopes" => variables.scopes(target, request),
            "variables" => variables.list(controls.scope(), request),
            "dataBreakpointInfo" => self.breakpoints.describe_data(controls.scope(), variables, request),
            "readMemory" => memory::read(target, request),
            "disassemble" => memory::disassemble(target, request, *numbering),
            "setVariable" => motion.change(controls, |controls| variables.set(controls.scope(), request)),
            "setExpression" => motion.change(controls, |controls| evaluate::set(controls.scope(), variables, request)),
            "writeMemory" => {
                motion.change(controls, |controls| memory::write(&mut controls.debugger().target, request))
            }
            "evaluate" => {
                let before = (target.machine.counters(), target.machine.pc());
                let (body, goes_on) = evaluate::evaluate(controls, &self.client, variables, motion, request)?;
                let machine = &controls.debugger().target.machine;
                if self.is_stopped && goes_on {
                    *follow_up = FollowUp::GoUnasked;
                } else if self.is_stopped && before != (machine.counters(), machine.pc()) {
                    *follow_up = FollowUp::Stop("step");
                }
                Ok(body)
            }
            "pause" => {
                *follow_up = if self.is_stopped { FollowUp::Nothing } else { FollowUp::Stop("pause") };
                Ok(json!({}))
            }
            "continue" => {
                *follow_up = FollowUp::Go;
                Ok(json!({ "allThreadsContinued": true }))
            }
            "next" | "stepIn" | "stepOut" => {
                motion.step(controls.debugger(), request)?;
                *follow_up = FollowUp::Go;
                Ok(json!({}))
            }
            "stepBack" | "reverseContinue" => {
                *follow_up = FollowUp::Stop(motion.go_back(controls.debugger(), request)?);
                Ok(json!({}))
            }
            "launch" => fail!("firmware is launched already"),
            command => fail!("the request `{}` is not supported", blessim_debug::error::clip(command)),
        }
    }
}

fn capabilities() -> Value {
    let mut body: Value = CAPABILITIES.split_whitespace().map(|name| (format!("supports{name}"), true)).collect();
    let filter = |(filter, label)| json!({ "filter": filter, "label": label, "default": true });
    body["exceptionBreakpointFilters"] = [FAULTS, CHECKS].map(filter).into();
    body
}
