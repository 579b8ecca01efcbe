//! `sweep`: a body once for each instruction of its calls, with an interrupt requested just there.

use blessim_debug::calls::is_return_address;
use blessim_debug::describe::count;
use blessim_debug::eval::Evaluator;
use blessim_debug::expr::Expr;
use blessim_debug::findings::Site;
use blessim_debug::sweep::{Conflict, Injection, Source, Taken};
use blessim_debug::{Error, Target, lines};

use super::cases::{Cases, Report};
use super::interrupt::{finish_running_handler, handler_address};
use crate::flow::{Flow, halt};
use crate::host::Host;
use crate::runs::start_up_if_needed;
use crate::syntax::{Kind, Statement};
use crate::trial::{Failure, Sweeping};

/// The most instructions in a sweep, whose time grows with their square.
const MOST_INSTRUCTIONS: u64 = 100_000;

struct Sweep<'a> {
    cases: Cases<'a>,
    handler: &'a str,
    source: Source,
    only_calls: bool,
}

pub fn sweep(host: &mut dyn Host, statement: &Statement, handler: &Expr, flag: Option<&Expr>) -> Flow {
    let (procedures, body) = (&host.script().procedures, statement.block());
    if procedures.leads_to(body, |kind| matches!(kind, Kind::Sweep { .. } | Kind::Fuzz(_))) {
        halt!("a sweep cannot hold another, or a `fuzz` block; a `fuzz` block may hold a sweep");
    }
    let only_calls = procedures.leads_to(body, |kind| matches!(kind, Kind::Call { .. }));
    start_up_if_needed(host)?;
    let address = handler_address(host, handler)?;
    let flag = flag.map(|flag| Evaluator::new(host).place(flag)).transpose()?;
    finish_running_handler(host)?;
    let source = Source::of(host.target(), address, flag).map_err(|error| error.at(handler.at))?;
    let mut sweep =
        Sweep { cases: Cases::begin(host, statement)?, handler: statement.quote(handler), source, only_calls };
    let outcome = sweep.each_position(host);
    let (report, error) = outcome.map_or_else(|error| (None, Some(error)), |report| (report, None));
    sweep.cases.finish(host, report)?;
    error.map_or(Ok(()), |error| Err(error.into()))
}

impl Sweep<'_> {
    /// Runs the body with a request after so many instructions. If there are not so many, that was no case, and the
    /// script's variables are put back.
    fn attempt(&mut self, host: &mut dyn Host, position: u64) -> (Injection, Option<Failure>) {
        let values = host.script().names.save_values();
        self.cases.rewind(host, None);
        self.arm(host, position);
        let failure = self.cases.run(host, Vec::new());
        let injection = disarm(host);
        if !injection.is_requested() {
            values.into_iter().for_each(|(binding, value)| drop(binding.replace(value)));
        }
        (injection, failure)
    }

    fn arm(&self, host: &mut dyn Host, position: u64) {
        let (injection, only_calls) = (Injection::new(self.source, position), self.only_calls);
        host.script().sweeping = Some(Sweeping { injection, only_calls });
    }

    /// Gives the first case that fails, or else says why the sweep has checked nothing, if it has not.
    fn each_position(&mut self, host: &mut dyn Host) -> Result<Option<Report>, Error> {
        let handler = self.handler;
        let (undisturbed, plain_failure) = self.attempt(host, MOST_INSTRUCTIONS);
        if undisturbed.is_requested() {
            let advice = "stub what takes long, such as a delay";
            return Err(Error::new(format!(
                "a sweep may have {MOST_INSTRUCTIONS} instructions, and this has more\n{advice}"
            )));
        }
        let plain_symptom = plain_failure.as_ref().map(Failure::symptom);
        let is_hopeless = undisturbed.passed() == 0 || host.ending().is_some();
        if let Some(failure) = plain_failure.filter(|failure| is_hopeless || failure.is_mistake()) {
            return Ok(Some(self.report(host, MOST_INSTRUCTIONS, failure, false)));
        }
        let (mut position, mut entries, mut has_effect) = (0, 0, false);
        while let (injection, failure) = self.attempt(host, position)
            && injection.is_requested()
        {
            if let Some(failure) = failure.filter(|_| injection.taken().is_some() || entries > 0) {
                // A body may count on the interrupt, and then fails without it for no fault.
                let is_plain = entries == 0 && plain_symptom == Some(failure.symptom());
                return Ok(Some(self.report(host, position, failure, is_plain)));
            }
            // Requests that wait for the same instruction all come to the same, as do those that wait in vain.
            let Some(taken) = injection.taken() else { break };
            if !has_effect {
                has_effect = self.conflict(host.target(), &injection).is_none_or(|conflict| conflict.has_effect());
            }
            (position, entries) = (taken.position.max(position + 1), entries + 1);
        }
        let instructions = count(undisturbed.passed(), "instruction");
        Err(Error::failure(match (undisturbed.passed(), entries) {
            _ if has_effect => return Ok(None),
            (0, _) => format!("{handler} never ran: the body of this sweep runs no instruction"),
            (_, 0) => format!(
                "{handler} never ran: its interrupt was masked in all {instructions}\nenable it before the sweep"
            ),
            _ => format!(
                "{handler} ran, but never wrote a variable or a register, so this sweep has checked nothing\n\
                 if it looks at a flag, `stub` that"
            ),
        }))
    }

    fn conflict(&self, target: &mut Target, injection: &Injection) -> Option<Conflict> {
        Conflict::find(target, self.cases.start.state.counters.instructions, injection)
    }

    /// `is_plain` says that the body fails in this way with no interrupt, too.
    fn report(&mut self, host: &mut dyn Host, position: u64, failure: Failure, is_plain: bool) -> Report {
        self.arm(host, position);
        let failure = self.cases.retell(host, Vec::new(), failure);
        let (injection, handler, target) = (disarm(host), self.handler, host.target());
        let (mut sites, mut notes) = (Vec::new(), Vec::new());
        if let Some(taken) = injection.taken() {
            sites.push(entry_site(target, handler, taken));
            if let Some(conflict) = self.conflict(target, &injection) {
                sites.extend(conflict.sites(target));
                notes.extend(conflict.notes(handler));
            }
        }
        if injection.is_requested() {
            let waited = injection.taken().is_none_or(|taken| taken.position > position);
            let waited = if waited { ", and had to wait" } else { "" };
            notes.push(format!("{handler} was requested before instruction {} of the sweep{waited}", position + 1));
        }
        notes.extend(is_plain.then(|| "it fails in the same way when the sweep requests no interrupt".into()));
        // At its own moment the handler has been entered already, and the interrupted line is not to be seen.
        let moment = injection.taken().map(|taken| taken.moment - u64::from(taken.position > 0));
        Report { failure, kind: "sweep", subject: handler.into(), sites, notes, moment }
    }
}

fn disarm(host: &mut dyn Host) -> Injection {
    host.script().sweeping.take().expect("every run gives it back").injection
}

/// The instruction that the interrupt has put off.
fn entry_site(target: &mut Target, handler: &str, taken: Taken) -> Site {
    if is_return_address(&target.machine, taken.address) {
        return Site {
            label: format!("{handler} came as the call returned"),
            name: "the call".into(),
            ..Site::default()
        };
    }
    let (listing, _) = target.machine.disassemble(taken.address, &());
    let instruction = format!("{} {}", listing.mnemonic, listing.operands);
    let position = lines::describe(target, taken.address);
    let routine = position.routine.as_ref().map_or(String::new(), |(name, _)| format!(" in {name}"));
    Site::new(format!("{handler} came before `{}`, at {:#06x}{routine}", instruction.trim(), taken.address), &position)
}
