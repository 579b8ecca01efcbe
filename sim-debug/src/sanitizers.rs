//! The sanitizers: `uninitialised`, `clobber`, `race` and `reentry`.
//!
//! A `monitor` in the machine keeps a `shadow` of memory, in which each bit is written or not. It holds whole `block`s
//! of instructions against that, and follows one `exact`ly only if it touches an unwritten bit. The shadow also flags
//! the variables that handlers use. An access to one is examined now and then, by running the code `ahead` and the
//! `handlers` speculatively. All of it works on lifted instructions, and so knows no instruction set.

mod ahead;
mod block;
mod clobber;
mod code;
mod exact;
mod handlers;
mod locals;
mod monitor;
mod overlay;
mod partial;
mod race;
mod reentry;
mod shadow;
mod sites;
mod uninitialised;
mod variables;

use std::sync::Arc;

use blessim_core::forecast::{Interrupt, Outlook, Writes};
use blessim_core::{Goal, Machine, Reg, Regs, Stop};
use rustc_hash::FxHashMap;

use self::code::Code;
use self::exact::Misuse;
use self::monitor::{Alert, Monitor};
use self::partial::Origin;
use self::shadow::{Shadow, UNSHARED_READ, UNSHARED_WRITE};
use crate::calls::{Calls, return_address};
use crate::debugger::Debugger;
use crate::findings::Finding;
use crate::hook::{Hook, Stops, Verdict};
use crate::lines;
use crate::reason::Reason;
use crate::target::Target;

/// The kinds of their findings.
pub const KINDS: [&str; 4] = ["uninitialised", "clobber", "race", "reentry"];

/// Adds what it finds to [`Target::findings`].
#[derive(Clone, Default)]
pub struct Sanitizers {
    /// The kinds and the names of the findings that are not reported.
    allowed: Vec<(String, String)>,
    /// How often firmware has been loaded, and whether the monitor knows of the last time.
    loads: u32,
    knows_program: bool,
    code: Code,
    /// By the address of each handler, the bytes that it may use and how.
    surveys: FxHashMap<u32, Arc<[(usize, u16)]>>,
    /// The alerts that have been judged, each with the count of takes that the findings had then.
    judged: FxHashMap<(u32, Option<(Misuse, Origin)>), u64>,
    /// The registers as the last run has left them.
    regs: Regs,
}

impl Sanitizers {
    /// Switches them on for good, before any firmware is loaded. A finding is `allowed` by its kind and a name: that of
    /// its subject, that of the function that it happens in, or `*`.
    pub fn attach(debugger: &mut Debugger, allowed: Vec<(String, String)>) {
        let machine = &mut debugger.target.machine;
        machine.set_monitor(Box::new(Monitor::default()), Box::new(Shadow::new(machine)));
        debugger.hooks.add_before::<Calls>(Self { allowed, loads: 1, ..Self::default() });
    }

    fn is_allowed(&self, finding: &Finding) -> bool {
        let function = finding.sites.first().and_then(|site| site.function.as_deref());
        let names = [Some(&*finding.subject), finding.subject.rsplit("::").next(), function, Some("*")];
        self.allowed.iter().any(|(kind, name)| *kind == finding.kind && names.contains(&Some(name)))
    }

    /// Says `true` the first time that it is asked of an alert at an address, since findings were last taken.
    fn is_new(&mut self, target: &Target, address: u32, misuse: Option<(Misuse, Origin)>) -> bool {
        self.judged.insert((address, misuse), target.findings.takes()) != Some(target.findings.takes())
    }

    fn judge(&mut self, target: &mut Target, shadow: &mut Shadow, alert: Alert) -> Vec<Finding> {
        let address = target.machine.linked_pc();
        match alert {
            Alert::Entry => {
                let (locals, allocations) = locals::look_up(target, &mut self.code);
                let at = target.machine.state().map().locate(target.machine.code(), target.machine.pc());
                parts(&mut target.machine).0.learn(at, address, locals, allocations);
            }
            Alert::Survey => self.survey(target, shadow),
            Alert::Unwritten(misuse, origin) if self.is_new(target, address, Some((misuse, origin))) => {
                let places = sites::running(target);
                return uninitialised::finding(target, misuse, origin, &places).into_iter().collect();
            }
            Alert::Clobber(clobber) if self.is_new(target, clobber.vector, None) => {
                return vec![clobber::finding(target, &clobber)];
            }
            Alert::Shared(accesses) => {
                let examine = |(at, direction)| race::examine(target, &mut self.code, shadow, at, direction);
                return accesses.into_iter().filter_map(examine).collect();
            }
            Alert::Unwritten(..) | Alert::Clobber(_) => {}
        }
        Vec::new()
    }

    /// Flags the variables of the handlers that are new: those of C, those that are enabled and those that have run.
    fn survey(&mut self, Target { machine, program, .. }: &mut Target, shadow: &mut Shadow) {
        let sources = machine.interrupts(&Writes::default());
        let enabled = sources.iter().filter(|source| source.is_enabled).filter_map(|source| source.handler);
        let in_c = program.functions().iter().filter(|function| function.interrupt).map(|it| it.addresses.start);
        for address in in_c.chain(enabled).chain(shadow.vectors.clone()) {
            if shadow.surveyed.contains(&address) || address >= machine.code().size() {
                continue;
            }
            let survey = self.surveys.entry(address).or_insert_with(|| {
                let behaviour = handlers::survey(machine, program, &mut self.code, shadow, address);
                let reads = behaviour.reads.keys().map(|&at| (at, UNSHARED_READ));
                reads.chain(behaviour.writes.keys().map(|&at| (at, UNSHARED_WRITE))).collect()
            });
            survey.iter().for_each(|&(at, ways)| shadow.share(at, ways));
            shadow.surveyed.push(address);
        }
        shadow.needs_survey = false;
        shadow.surveyed_masks.push(machine.interrupt_mask());
    }

    /// Takes in what the front end has done since the last run.
    fn catch_up(&mut self, target: &mut Target) {
        if !std::mem::replace(&mut self.knows_program, true) {
            let entries = target.program.functions().iter().map(|function| function.addresses.start);
            *parts(&mut target.machine).0 = Monitor::new(entries);
        }
        if parts(&mut target.machine).1.load != self.loads {
            with_shadow(target, |target, shadow| {
                let pc = target.machine.pc();
                shadow.catch_up(&mut target.machine, pc);
                (shadow.load, shadow.surveyed, shadow.surveyed_masks) = (self.loads, Vec::new(), Vec::new());
                variables::flag(target, shadow);
            });
        }
        let machine = &mut target.machine;
        let (regs, mask) = (machine.state().regs, machine.interrupt_mask());
        // A script that enables an interrupt means that it can come, though it may not have started its device.
        if parts(machine).1.mask != mask && !machine.in_interrupt() {
            let is_still = |it: &&Interrupt| it.is_enabled && matches!(it.outlook, Outlook::Never(_));
            let vectors =
                machine.interrupts(&Writes::default()).iter().filter(is_still).filter_map(|it| it.handler).collect();
            parts(machine).1.presumed = vectors;
        }
        let (monitor, shadow) = parts(machine);
        (monitor.takes_alerts, shadow.mask) = (true, mask);
        if shadow.unwritten_registers != 0 && regs != self.regs {
            let changed = (0..32).map(Reg).filter(|&reg| regs[reg] != self.regs[reg]);
            changed.for_each(|reg| shadow.set_register(reg, 0, Origin::Unknown));
        }
    }

    /// The finding for a function that has returned an unwritten value to the script, if one has.
    fn judge_result(&mut self, target: &mut Target) -> Option<Finding> {
        let address = parts(&mut target.machine).1.called.pop()?;
        let origin = with_shadow(target, |target, shadow| {
            shadow.take_written(&mut target.machine);
            uninitialised::in_result(target, shadow, address)
        })?;
        let Target { machine, program, code_map, .. } = target;
        let exit = code_map.unwinder.returns_from(machine, program, address).pop_last().unwrap_or(address);
        let place = lines::describe(target, exit);
        uninitialised::finding(target, Misuse::Result, origin, &[place])
    }
}

fn parts(machine: &mut Machine) -> (&mut Monitor, &mut Shadow) {
    machine.monitor().expect("the hook and the monitor are attached together")
}

/// Lends out the shadow beside the machine that holds it.
fn with_shadow<T>(target: &mut Target, body: impl FnOnce(&mut Target, &mut Shadow) -> T) -> T {
    let mut shadow = std::mem::take(parts(&mut target.machine).1);
    let result = body(target, &mut shadow);
    *parts(&mut target.machine).1 = shadow;
    result
}

impl Hook for Sanitizers {
    fn start(&mut self, target: &mut Target, _: &mut Goal) -> Verdict {
        let machine = &mut target.machine;
        let address = machine.linked_pc();
        if machine.frame().return_address == return_address(machine)
            && target.program.entry_of(address) == Some(address)
        {
            parts(machine).1.called.push(address);
        }
        Verdict::Go
    }

    fn before(&mut self, target: &mut Target, _: &mut Goal) -> Verdict {
        self.catch_up(target);
        Verdict::Go
    }

    fn after(&mut self, target: &mut Target, stops: &mut Stops) -> Verdict {
        let mask = target.machine.interrupt_mask();
        self.regs = target.machine.state().regs;
        let (monitor, shadow) = parts(&mut target.machine);
        (monitor.takes_alerts, shadow.mask) = (false, mask);
        let found = match monitor.alert.take().filter(|_| stops.list.contains(&Stop::Monitor)) {
            Some(alert) => with_shadow(target, |target, shadow| self.judge(target, shadow, alert)),
            None if stops.at_trap() && target.machine.pc() == return_address(&target.machine) => {
                self.judge_result(target).into_iter().collect()
            }
            None => return Verdict::Go,
        };
        let mut reason = None;
        for mut finding in found.into_iter().filter(|finding| !self.is_allowed(finding)) {
            let is_bare = finding.subject.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let name = if is_bare { finding.subject.clone() } else { format!("\"{}\"", finding.subject) };
            finding.notes.push(format!("if that is meant, set `allow.{}.{name} = \"the reason\"`", finding.kind));
            if target.findings.add(finding.clone()) {
                reason.get_or_insert(Reason::of_hook(finding));
            }
        }
        reason.into()
    }

    fn program_changed(&mut self, _: &mut Target) {
        *self = Self { allowed: std::mem::take(&mut self.allowed), loads: self.loads + 1, ..Self::default() };
    }

    fn time_changed(&mut self, target: &mut Target) {
        self.regs = target.machine.state().regs;
    }

    fn is_lasting(&self) -> bool {
        true
    }
}
