//! Running one body many times from the same state, as `sweep` and `fuzz` do, and reporting the case that fails.

use std::sync::Arc;

use blessim_core::Clocks;
use blessim_debug::calls::Calls;
use blessim_debug::findings::{Finding, Site, StopAt};
use blessim_debug::frames::refuse_failed_assertion;
use blessim_debug::history::Destination;
use blessim_debug::value::Binding;
use blessim_debug::{Debugger, Error, Snapshot};

use super::{execute_scoped, later, spy, stub};
use crate::bookings::Bookings;
use crate::flow::{Flow, Halt, halt};
use crate::heard::Heard;
use crate::host::Host;
use crate::names::Procedures;
use crate::report::{complain_of_check, context_notes, reported};
use crate::runs::start_up_if_needed;
use crate::script::Context;
use crate::syntax::{Kind, Statement};
use crate::trial::{Failure, Trial};

/// The names that a case is given.
pub type Given = Vec<(Arc<str>, Binding)>;

/// A block that is under way. Until it is finished, nothing is printed.
pub struct Cases<'a> {
    pub statement: &'a Statement,
    /// What the block began with, and what each case begins with.
    outer: Snapshot,
    pub start: Snapshot,
    heard: Heard,
    released: Option<Clocks>,
    procedures: Procedures,
    first_stub: u64,
    /// What its body may do: use the front end's commands, run the firmware outside calls, and `expect`.
    has_commands: bool,
    pub runs_freely: bool,
    expects: bool,
    /// What is set aside: the trial of a block around it, the findings so far, and which of them end a run.
    outer_trial: Option<Trial>,
    findings: Vec<Finding>,
    stop_at: StopAt,
    failures: u64,
    /// Whether to find out if a case has left the firmware stuck, which takes far longer than most cases.
    pub looks_for_stuck: bool,
    /// How many instructions its cases have run.
    pub instructions: u64,
}

/// A case that has failed, and what the block has to say of it.
pub struct Report {
    pub failure: Failure,
    pub kind: &'static str,
    pub subject: String,
    pub sites: Vec<Site>,
    pub notes: Vec<String>,
    /// The count of instructions at which a debugger should open, if not at the failure.
    pub moment: Option<u64>,
}

impl<'a> Cases<'a> {
    pub fn begin(host: &mut dyn Host, statement: &'a Statement) -> Flow<Self> {
        let (script, body) = (host.script(), statement.block());
        let procedures = script.procedures.clone();
        if script.nesting.runs > 0 {
            halt!("this block cannot start in the middle of a run");
        } else if procedures.leads_to(body, |kind| matches!(kind, Kind::Test { .. } | Kind::On(_))) {
            halt!("a test or a hook cannot stand inside this block; is an `end` missing?");
        }
        start_up_if_needed(host)?;
        spy::flush(host);
        let first_stub = stub::next_number(host);
        let debugger = host.debugger();
        let outer = debugger.snapshot();
        // A check that was booked before the block is not owed by each case.
        debugger.hooks.get_mut::<Bookings>().settle();
        let (calls, target) = debugger.hook::<Calls>();
        calls.prepare(target);
        calls.forget_last();
        calls.is_silent = true;
        let (findings, stop_at) = (target.findings.take(), std::mem::take(&mut target.findings.stop_at));
        let (start, heard) = (debugger.snapshot(), debugger.hooks.get::<Heard>().clone());
        let has_commands = procedures.leads_to(body, |kind| matches!(kind, Kind::Other));
        let runs = |kind: &Kind| matches!(kind, Kind::RunFor(_) | Kind::Wait { .. } | Kind::Touch { .. });
        host.mute(true);
        let script = host.script();
        script.checks += 1;
        Ok(Self {
            statement,
            outer,
            start,
            heard,
            released: script.released,
            first_stub,
            has_commands,
            runs_freely: has_commands || procedures.leads_to(body, runs),
            expects: procedures.leads_to(body, |kind| matches!(kind, Kind::Expect(_))),
            procedures,
            outer_trial: script.trial.take(),
            findings,
            stop_at,
            failures: script.failures,
            looks_for_stuck: true,
            instructions: 0,
        })
    }

    /// Goes back to the start. If `pages` are given, no other memory is put back.
    pub fn rewind(&self, host: &mut dyn Host, pages: Option<&[usize]>) {
        let debugger = host.debugger();
        match pages {
            Some(pages) => debugger.restore_pages(&self.start, pages),
            None => debugger.restore(&self.start),
        }
        debugger.hooks.get_mut::<Heard>().clone_from(&self.heard);
        let script = host.script();
        (script.released, script.procedures) = (self.released, self.procedures.clone());
    }

    /// Runs the body in silence, from where the machine stands.
    pub fn run(&mut self, host: &mut dyn Host, given: Given) -> Option<Failure> {
        self.trial(host, given, false)
    }

    /// Runs a case that has failed once more, with its output and with all that can be said of its failure.
    pub fn retell(&mut self, host: &mut dyn Host, given: Given, failure: Failure) -> Failure {
        if host.ending().is_some() || self.is_inside_silent_trial() {
            return failure;
        }
        self.rewind(host, None);
        host.mute(false);
        let (calls, target) = host.debugger().hook::<Calls>();
        calls.is_silent = false;
        // A debugger that is looking for a sanitizer's finding opens in this run, and then looks no more.
        let is_seeking = matches!(self.stop_at, StopAt::One(_));
        if is_seeking {
            target.findings.stop_at = self.stop_at.clone();
        }
        let told = self.trial(host, given, true);
        if is_seeking {
            self.stop_at = host.target().findings.stop_at.clone();
        }
        // It may pass now, if the body changes a variable of the script's.
        told.unwrap_or(failure)
    }

    /// Whether this is a sweep in a `fuzz` block, whose failure nobody will read.
    pub fn is_inside_silent_trial(&self) -> bool {
        self.outer_trial.as_ref().is_some_and(|trial| !trial.is_told)
    }

    fn trial(&mut self, host: &mut dyn Host, given: Given, is_told: bool) -> Option<Failure> {
        let Statement { line, at, .. } = self.statement;
        let settings = self.has_commands.then(|| host.save_settings());
        let script = host.script();
        script.trial = Some(Trial { is_told, depth: script.nesting.contexts.len(), ..Trial::default() });
        let flow = match execute_scoped(host, Context::Handler, given, self.statement.block()) {
            // It leaves the case, as it would a procedure.
            Ok(()) | Err(Halt::Return(None)) => self.judge(host),
            Err(Halt::Return(Some(_))) => Err(Error::new("only a stub's block returns a value").into()),
            Err(Halt::Leaving) => Err(host.ending().map_or(Halt::Leaving, Halt::Error)),
            flow => flow,
        };
        _ = reported(host, line, *at, flow);
        settings.into_iter().for_each(|mut settings| host.swap_settings(&mut *settings));
        let script = host.script();
        script.failures = self.failures;
        let failure = script.trial.take().and_then(|trial| trial.failure);
        let target = host.target();
        self.instructions +=
            target.machine.counters().instructions.saturating_sub(self.start.state.counters.instructions);
        // What a sanitizer has found came first, and may be the cause of the rest.
        let found = target.findings.take().into_iter().next().map(Failure::Found);
        if failure.as_ref().is_some_and(Failure::is_mistake) { failure } else { found.or(failure) }
    }

    /// Judges how a case has left things, as the end of a test does.
    fn judge(&self, host: &mut dyn Host) -> Flow {
        stub::judge(host, self.first_stub, true)?;
        later::judge(host)?;
        if self.runs_freely {
            refuse_failed_assertion(host.target())?;
            host.judge_case(self.looks_for_stuck)?;
        }
        if self.expects {
            spy::flush(host);
            spy::check_none_left(host)?;
        }
        Ok(())
    }

    /// Reports a case that has failed, and puts all as it was before the block.
    pub fn finish(mut self, host: &mut dyn Host, report: Option<Report>) -> Flow {
        host.mute(self.is_inside_silent_trial());
        host.script().trial = self.outer_trial.take();
        let findings = &mut host.target().findings;
        std::mem::take(&mut self.findings).into_iter().for_each(|finding| _ = findings.add(finding));
        findings.stop_at = self.stop_at.clone();
        host.debugger().hooks.get_mut::<Calls>().is_silent = false;
        let flow = report.map_or(Ok(()), |report| self.report(host, report));
        // A script that has been left at a breakpoint leaves the machine there.
        if host.ending().is_none() {
            host.debugger().restore(&self.outer);
            *host.debugger().hooks.get_mut() = self.heard;
            (host.script().released, host.script().procedures) = (self.released, self.procedures);
        }
        flow
    }

    fn report(&self, host: &mut dyn Host, report: Report) -> Flow {
        let Report { failure, kind, subject, sites, notes, mut moment } = report;
        let follows_case = moment.is_some();
        let mut finding = match failure {
            Failure::Statement(line, error, _) if !error.is_failure || host.ending().is_some() => {
                let message = [&[error.message], &notes[..]].concat().join("\n");
                complain_of_check(host, &line, Error { message, ..error });
                return Err(Halt::Failed);
            }
            Failure::Statement(line, error, stop) => {
                let (mut lines, now) = (error.message.lines().map(String::from), host.target().machine.counters());
                // A call that is given up puts the CPU back.
                moment = moment.or(stop.as_ref().map(|_| now.instructions.saturating_sub(1)));
                let in_script = Site::in_script("in this call", &line.file, line.number, &line.text);
                let (message, sites) =
                    (lines.next().unwrap_or_default(), stop.into_iter().chain([in_script]).collect());
                Finding { kind: kind.into(), subject, message, sites, notes: lines.collect() }
            }
            Failure::Found(finding) => finding,
        };
        finding.sites.extend(sites);
        finding.notes.extend(notes);
        let script = host.script();
        script.failures += 1;
        let depth = script.trial.as_ref().map_or(0, |trial| trial.depth);
        finding.notes.extend(context_notes(host, depth));
        if let Some(moment) = moment.filter(|_| self.stop_at == StopAt::One(finding.id())) {
            let Debugger { target, hooks, .. } = host.debugger();
            let ago = target.machine.counters().instructions.saturating_sub(moment);
            _ = Destination::instructions_ago(target, ago).go(target, hooks);
            // Any change drops the rest of the history, in which the call is given up.
            if !follows_case {
                target.machine.wiring_mut();
            }
            host.report_finding(finding);
            return Err(Halt::Failed);
        }
        match &mut host.script().trial {
            Some(trial) => _ = trial.failure.get_or_insert(Failure::Found(finding)),
            None => host.report_finding(finding),
        }
        Err(Halt::Failed)
    }
}
