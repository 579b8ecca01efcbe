//! Stopping when a variable of C's changes.

use std::sync::{Arc, Mutex, PoisonError};

use blessim_core::trace::Trigger;
use blessim_core::{Direction, Goal, Hit, Machine, Setup, Stop};
use blessim_program::flow::{Edge, edges};
use blessim_program::{Location, Type};

use crate::error::{Result, fail};
use crate::hook::{Hook, Stops, Verdict};
use crate::lines::{self, Position};
use crate::locals::{self, Home};
use crate::reason::Reason;
use crate::target::Target;
use crate::value::{Object, Value, decode};
use crate::{data, frames};

/// The most instructions between the stores of two bytes of one number.
const SPREAD: usize = 16;

/// The variables that end a run when they change.
#[derive(Clone, Default)]
pub struct Watches {
    watches: Vec<Watch>,
    changes: Vec<Change>,
    /// A machine on which to look a few instructions ahead.
    spare_machine: Arc<Mutex<Option<Machine>>>,
}

/// A change that has ended a run.
#[derive(Clone, Debug)]
pub struct Change {
    /// What the watch is called.
    pub name: String,
    /// The value before.
    pub old: Value,
    /// The value now.
    pub new: Value,
    /// Where it was made.
    pub position: Position,
}

#[derive(Clone)]
struct Watch {
    name: String,
    subject: Subject,
    triggers: Vec<Trigger>,
    /// For a local whose memory has other uses once its function has returned, the entry of that function.
    owner: Option<u32>,
    /// The bytes of its value as last seen.
    bytes: Option<Vec<u8>>,
}

#[derive(Clone)]
enum Subject {
    Memory(Object),
    /// A local in registers. These have other uses too, so it is looked at only where a line starts.
    Registers {
        ty: Type,
        /// The stack pointer with which its function was entered, which tells that call from others.
        entry_sp: Option<u32>,
        /// Where the function was when it was last looked at.
        address: u32,
    },
}

impl Watch {
    fn read(&self, target: &mut Target) -> Option<Vec<u8>> {
        match &self.subject {
            Subject::Memory(object) => {
                let mut bytes = data::bytes(target, object).ok()?;
                if let Some(field) = object.field {
                    bytes.iter_mut().zip(field.masks()).for_each(|(byte, mask)| *byte &= mask);
                }
                Some(bytes)
            }
            Subject::Registers { .. } if !self.is_in_own_call(target) => None,
            Subject::Registers { .. } => match locals::find(target, 0, &self.name)?.home {
                Home::Registers(_, bytes) => Some(bytes),
                _ => None,
            },
        }
    }

    /// Whether the innermost function is the call that a local in registers belongs to.
    fn is_in_own_call(&self, target: &mut Target) -> bool {
        let Subject::Registers { entry_sp, address, .. } = self.subject else { return false };
        target.program.entry_of(address) == target.program.entry_of(target.machine.linked_pc())
            && frames::activations(target, 1)[0].entry_sp == entry_sp
    }

    fn value(&self, target: &Target, bytes: &[u8]) -> Value {
        match &self.subject {
            Subject::Memory(object) => decode(&target.program, &object.ty, object.field, bytes, Some(object.cell)),
            Subject::Registers { ty, .. } => decode(&target.program, ty, None, bytes, None),
        }
    }
}

impl Watches {
    /// Watches an object in memory, unless a watch has that name already.
    pub fn add(&mut self, target: &mut Target, name: &str, object: Object) -> Result {
        let triggers = write_triggers(target, &object);
        if triggers.is_empty() {
            fail!("{name} is not in memory that the firmware writes");
        }
        data::bytes(target, &object)?;
        let owner = owner_of(target, &object);
        self.insert(
            target,
            Watch { name: name.into(), subject: Subject::Memory(object), triggers, owner, bytes: None },
        );
        Ok(())
    }

    /// The same for a local that the running function keeps in registers, during this call of it.
    pub fn add_in_registers(&mut self, target: &mut Target, local: &locals::Variable) {
        let (ranges, address) = (lines::ranges(target), target.machine.linked_pc());
        let own = target.program.function_at(address).map_or(&[][..], |function| ranges.of_function(function));
        let triggers = own.iter().map(|range| Trigger::Fetch(range.addresses.start)).collect();
        let entry_sp = frames::activations(target, 1)[0].entry_sp;
        let subject = Subject::Registers { ty: local.ty.clone(), entry_sp, address };
        self.remove(target, &local.name);
        self.insert(target, Watch { name: local.name.clone(), subject, triggers, owner: None, bytes: None });
    }

    /// Deletes a watch, and says whether there was one.
    pub fn remove(&mut self, target: &mut Target, name: &str) -> bool {
        let gone = self.watches.iter().position(|watch| watch.name == name).map(|n| self.watches.remove(n));
        gone.iter().flat_map(|watch| &watch.triggers).for_each(|&trigger| target.traps.release(trigger));
        gone.is_some()
    }

    /// What each is called, oldest first.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.watches.iter().map(|watch| &*watch.name)
    }

    /// The present value of what a watch is on, if that is available.
    pub fn value(&self, target: &mut Target, name: &str) -> Option<Value> {
        let watch = self.watches.iter().find(|watch| watch.name == name)?;
        watch.read(target).map(|bytes| watch.value(target, &bytes))
    }

    /// The changes that ended the last run.
    pub fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.changes)
    }

    /// The objects in memory that are watched.
    pub(crate) fn objects(&self) -> impl Iterator<Item = &Object> {
        self.watches.iter().filter_map(|it| if let Subject::Memory(object) = &it.subject { Some(object) } else { None })
    }

    fn insert(&mut self, target: &mut Target, watch: Watch) {
        if self.names().all(|name| name != watch.name) {
            watch.triggers.iter().for_each(|&trigger| target.traps.hold(trigger));
            self.watches.push(watch);
        }
    }

    /// Whether an access is the last with which a line writes an object.
    pub(crate) fn completes_write(&self, target: &mut Target, hit: &Hit, object: &Object) -> bool {
        is_write_of(target, hit, object) && (object.size() == 1 || !self.writes_more(target, hit, object))
    }

    /// Whether the same line is about to write more bytes of an object, with no jump back on the way.
    fn writes_more(&self, target: &mut Target, hit: &Hit, object: &Object) -> bool {
        let (ranges, writer) = (lines::ranges(target), target.instruction_of(hit));
        let range_at = |address| ranges.at(address).map(|range| range.addresses.start);
        let mut spare = self.spare_machine.lock().unwrap_or_else(PoisonError::into_inner);
        let ahead = spare.get_or_insert_with(|| Machine::new(target.machine.model(), Setup::default()));
        ahead.restore(target.machine.state());
        let triggers = write_triggers(target, object);
        triggers.iter().for_each(|trigger| trigger.set(ahead, true));
        let mut stops = Vec::new();
        for _ in 0..SPREAD {
            let pc = ahead.linked_pc();
            let leaves = edges(ahead, pc).ways.iter().any(|way| matches!(way, Edge::Call(_) | Edge::Return));
            if leaves || pc <= writer || range_at(pc) != range_at(writer) {
                break;
            }
            stops.extend(ahead.run(&Goal { instructions: ahead.counters().instructions + 1, ..Goal::OPEN }));
        }
        triggers.iter().for_each(|trigger| trigger.set(ahead, false));
        let is_more = |later: &Hit| later.address != hit.address && is_write_of(target, later, object);
        stops.iter().any(|stop| matches!(stop, Stop::Watch(later) if is_more(later)))
    }

    /// Looks at a stop for the sake of one watch, and says whether its value has changed.
    fn has_changed(&mut self, target: &mut Target, n: usize, stop: Stop) -> bool {
        let (watch, pc) = (&self.watches[n], target.machine.linked_pc());
        let writer = match (&watch.subject, stop) {
            (Subject::Memory(object), Stop::Watch(hit))
                if watch.read(target) != watch.bytes && self.completes_write(target, &hit, object) =>
            {
                target.instruction_of(&hit)
            }
            (&Subject::Registers { address, .. }, Stop::Breakpoint) if watch.is_in_own_call(target) => address,
            _ => return false,
        };
        let watch = &mut self.watches[n];
        if let Subject::Registers { address, .. } = &mut watch.subject {
            *address = pc;
        }
        let Some(new) = watch.read(target) else { return false };
        let Some(old) = watch.bytes.replace(new.clone()).filter(|old| *old != new) else { return false };
        if let Some(owner) = watch.owner {
            let activations = frames::activations(target, frames::ALL);
            if activations.iter().all(|it| target.program.entry_of(it.address) != Some(owner)) {
                return false;
            }
        }
        let [old, new] = [old, new].map(|bytes| watch.value(target, &bytes));
        self.changes.push(Change { name: watch.name.clone(), old, new, position: lines::describe(target, writer) });
        true
    }
}

impl Hook for Watches {
    /// Takes in what has changed other than by running.
    fn start(&mut self, target: &mut Target, _: &mut Goal) -> Verdict {
        self.changes.clear();
        self.watches.iter_mut().for_each(|watch| watch.bytes = watch.read(target).or(watch.bytes.take()));
        Verdict::Go
    }

    fn after(&mut self, target: &mut Target, stops: &mut Stops) -> Verdict {
        let mut reasons = Vec::new();
        for &stop in &stops.list {
            for n in 0..self.watches.len() {
                if self.has_changed(target, n, stop) {
                    reasons.push(if let Stop::Watch(hit) = stop {
                        Reason::Watch(vec![hit])
                    } else {
                        Reason::Breakpoint
                    });
                }
            }
        }
        reasons.into_iter().reduce(Reason::or_graver).into()
    }

    fn is_unused(&self) -> bool {
        self.watches.is_empty() && self.changes.is_empty()
    }
}

/// The entry of the running function, if an object is part of a local that it has on the stack or in overlaid memory.
fn owner_of(target: &mut Target, object: &Object) -> Option<u32> {
    let holds = |local: &locals::Variable| matches!(local.home, Home::Memory(cell) if Object::new(cell, local.ty.clone()).offset_of(object.cell).is_some());
    let local = locals::in_frame(target, 0).ok()?.into_iter().find(holds)?;
    let function = target.program.function_at(target.machine.linked_pc())?;
    let is_on_stack =
        function.locals.iter().any(|it| it.name == local.name && matches!(it.location, Location::Stack(_)));
    let is_overlaid = target.program.segment_at(object.cell).is_some_and(|segment| segment.overlaid);
    (is_on_stack || is_overlaid).then_some(function.addresses.start)
}

/// What stops a run after any write of an object.
pub(crate) fn write_triggers(target: &Target, object: &Object) -> Vec<Trigger> {
    let wires = object.cells().filter_map(|cell| target.machine.architecture().wire(cell, Direction::Write));
    wires.map(|wire| Trigger::Access(wire.space, wire.address, Direction::Write)).collect()
}

/// Whether an access was a write that was meant for an object, and not for a bit beside it.
pub(crate) fn is_write_of(Target { machine, program, .. }: &Target, hit: &Hit, object: &Object) -> bool {
    let cpu = machine.architecture();
    let (meant, byte) = (cpu.accessed(machine.state(), hit, program), hit.space.cell(hit.address));
    let holds = |cell| object.offset_of(cell).is_some();
    let is_its_byte = || cpu.wire(object.cell, Direction::Write).is_some_and(|wire| wire.cell() == byte);
    hit.direction == Direction::Write
        && (meant.is_some_and(holds) || holds(byte) || meant == Some(byte) && is_its_byte())
}
