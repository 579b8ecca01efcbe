//! Spies: a record of each call of a function, each change of a value, and each transaction of a part.

mod values;

use std::collections::{HashMap, VecDeque};
use std::fmt::{self, Display};
use std::sync::Arc;

use blessim_core::circuit::Report;
use blessim_core::trace::Trigger;
use blessim_core::{Cell, Clocks, Event, Goal, Machine, Output, Stop};
use blessim_program::Type;
use values::{Change, SpiedValues};

use crate::callable::{Callable, entry_symbol};
use crate::data;
use crate::describe::call_text;
use crate::error::Result;
use crate::hook::{Hook, Stops, Verdict};
use crate::parts::{self, PartReport};
use crate::target::{Message, Target};
use crate::value::{Object, Value};

/// No more records than this wait to be taken.
pub const MOST_RECORDS: usize = 1 << 20;
/// How many of the traps at which runs have ended are remembered.
const MOST_ENDINGS: usize = 16;

/// Something that a spy saw. Each is posted as a note, and also waits for [`Spies::take`].
#[derive(Clone, Debug)]
pub struct SpyRecord {
    /// The function, the part, or the number or pointer, such as `history[1]`.
    pub name: Arc<str>,
    /// What happened to it.
    pub seen: Seen,
    /// When.
    pub at: Clocks,
    /// As in `post(&{sig = TICK})` or `state = ST_OPEN`. It has what pointers pointed to at that moment.
    pub text: Arc<str>,
    shows_clock: bool,
}

/// What a spy saw.
#[derive(Clone, Debug)]
pub enum Seen {
    /// A call, with its arguments if the function's prototype is known.
    Call(Option<Vec<Value>>),
    /// A new value.
    Change(Value),
    /// What a part was told or asked, in its own words.
    Transaction(String),
}

/// Its text, and its clock if the spy was asked for that.
impl Display for SpyRecord {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.shows_clock { write!(f, "{} at {} clk", self.text, self.at) } else { f.write_str(&self.text) }
    }
}

#[derive(Clone)]
struct SpiedFunction {
    entry: Cell,
    name: Arc<str>,
    /// Without it, the arguments cannot be shown.
    callable: Option<Arc<Callable>>,
    shows_clock: bool,
    /// Its own jumps back to its entry, which are no calls.
    jumps: Arc<[u32]>,
}

impl SpiedFunction {
    fn triggers(&self) -> impl Iterator<Item = Trigger> {
        self.jumps.iter().copied().chain([self.entry.address]).map(Trigger::Fetch)
    }
}

/// Where the firmware is: its program counter and its stack pointer.
type Position = (u32, u32);

fn position(machine: &Machine) -> Position {
    (machine.linked_pc(), machine.stack_pointer())
}

/// The spies that are in force, and their records.
#[derive(Clone, Default)]
pub struct Spies {
    /// By the address of their first instruction.
    functions: HashMap<u32, SpiedFunction>,
    values: SpiedValues,
    /// By their numbers, each with whether its records show their clocks.
    parts: HashMap<usize, bool>,
    waiting: VecDeque<SpyRecord>,
    has_lost_records: bool,
    /// How often each function has been entered since the counts were cleared.
    pub(crate) counts: HashMap<Cell, u64>,
    /// The entry that the next instruction may jump back to, and the count of instructions after it.
    may_loop: Option<(u32, u64)>,
    /// Where a function is that has just jumped back to its entry.
    looped: Option<Position>,
    /// The trap that was seen last, if no instruction has run since.
    at_trap: Option<Position>,
    /// The traps at which runs have ended. A run that goes on from one, perhaps after a call, has seen it.
    ended_at: Vec<Position>,
    /// Whether the last stop was one at which the front end may have run commands.
    may_be_assigned: bool,
}

impl Spies {
    /// Spies on a function, or on each number and pointer of an object, in place of any spy that it has.
    pub(crate) fn add(&mut self, target: &mut Target, name: &str, object: &Object, shows_clock: bool) -> Result {
        self.remove(target, object);
        if !matches!(object.ty, Type::Function(_)) {
            return self.values.add(target, name, object, shows_clock);
        }
        let (Target { machine, program, callables, traps, .. }, entry) = (target, object.cell.address);
        let symbol = entry_symbol(machine, program, entry);
        let spied = SpiedFunction {
            entry: object.cell,
            name: symbol.map_or_else(|| format!("{entry:#06x}").into(), |symbol| symbol.name.as_str().into()),
            callable: callables.get(machine, program, entry).ok(),
            shows_clock,
            jumps: callables.jumps_to_entry(machine, program, entry),
        };
        spied.triggers().for_each(|trigger| traps.hold(trigger));
        self.functions.insert(entry, spied);
        Ok(())
    }

    /// Ends the spies on a function, or on the parts of an object, and says whether there were any.
    pub fn remove(&mut self, target: &mut Target, object: &Object) -> bool {
        self.flush(target);
        if matches!(object.ty, Type::Function(_)) {
            return self.remove_functions(target, |entry| entry == object.cell.address);
        }
        self.values.remove(target, |part| {
            object.offset_of(part.cell).is_some() && object.field.is_none_or(|field| part.field == Some(field))
        })
    }

    /// Spies on a part of the board.
    pub fn add_part(&mut self, target: &mut Target, part: usize, shows_clock: bool) {
        self.parts.insert(part, shows_clock);
        self.tell_parts(&mut target.machine);
    }

    /// Ends that spy, and says whether there was one.
    pub fn remove_part(&mut self, part: usize) -> bool {
        self.parts.remove(&part).is_some()
    }

    /// Has the parts that are spied on report their transactions. A fresh machine knows nothing of spies.
    fn tell_parts(&self, machine: &mut Machine) {
        for &part in self.parts.keys() {
            if !machine.circuit().is_spied(part) {
                machine.with_circuit(|circuit, _| circuit.set_spied(part, true));
            }
        }
    }

    fn record_transaction(&mut self, target: &Target, message: &Message) -> Option<SpyRecord> {
        let PartReport { at, part, report: Report::Transaction(what), .. } = parts::report_in(message)? else {
            return None;
        };
        let (name, shows_clock) = (parts::info(&target.machine, *part).name.as_str(), *self.parts.get(part)?);
        let text = format!("{name}: {what}").into();
        Some(self.keep(SpyRecord {
            name: name.into(),
            seen: Seen::Transaction(what.clone()),
            at: *at,
            text,
            shows_clock,
        }))
    }

    /// Ends all spies. Their records stay.
    pub fn remove_all(&mut self, target: &mut Target) {
        self.flush(target);
        self.remove_functions(target, |_| true);
        self.values.remove(target, |_| true);
        self.parts.clear();
    }

    fn remove_functions(&mut self, target: &mut Target, is_chosen: impl Fn(u32) -> bool) -> bool {
        let before = self.functions.len();
        for (_, spied) in self.functions.extract_if(|&entry, _| is_chosen(entry)) {
            spied.triggers().for_each(|trigger| target.traps.release(trigger));
        }
        self.functions.len() != before
    }

    /// Whether there is no spy.
    pub fn is_empty(&self) -> bool {
        self.functions.is_empty() && self.values.is_empty() && self.parts.is_empty()
    }

    /// Whether the function that starts at a cell has a spy.
    pub fn has_function(&self, entry: Cell) -> bool {
        self.functions.get(&entry.address).is_some_and(|spied| spied.entry == entry)
    }

    /// Takes the oldest record.
    pub fn take(&mut self) -> Option<SpyRecord> {
        self.waiting.pop_front()
    }

    /// The records that have not been taken, oldest first.
    pub fn waiting(&self) -> &VecDeque<SpyRecord> {
        &self.waiting
    }

    /// Whether records were dropped because [`MOST_RECORDS`] were waiting.
    pub fn has_lost_records(&self) -> bool {
        self.has_lost_records
    }

    /// Drops the records that are waiting.
    pub fn clear_records(&mut self) {
        self.waiting.clear();
        self.has_lost_records = false;
    }

    /// Records the values that are half written, as no more of them will come. These records are not posted.
    pub fn flush(&mut self, target: &mut Target) -> Vec<SpyRecord> {
        self.values.finish_all(target);
        self.record_changes(target)
    }

    /// Starts again, as the machine has been put at the start of `main`, which is no call.
    pub(crate) fn restart(&mut self, target: &mut Target) {
        self.values.restart(&mut target.machine);
        (self.may_loop, self.looped, self.ended_at) = (None, None, vec![position(&target.machine)]);
    }

    fn keep(&mut self, record: SpyRecord) -> SpyRecord {
        self.has_lost_records |= self.waiting.len() == MOST_RECORDS;
        if !self.has_lost_records {
            self.waiting.push_back(record.clone());
        }
        record
    }

    fn record_changes(&mut self, target: &mut Target) -> Vec<SpyRecord> {
        let changes = std::mem::take(&mut self.values.changes);
        let record = |Change { name, value, at, shows_clock }| {
            let text = format!("{name} = {}", data::show(target, &value)).into();
            self.keep(SpyRecord { name, seen: Seen::Change(value), at, text, shows_clock })
        };
        changes.into_iter().map(record).collect()
    }

    fn post_changes(&mut self, target: &mut Target) {
        if !self.values.changes.is_empty() {
            self.record_changes(target).into_iter().for_each(|record| target.post(record));
        }
    }

    /// The firmware is at a trap that has not been seen.
    fn note_trap(&mut self, target: &mut Target) {
        let pc = target.machine.linked_pc();
        let has_looped = self.looped.take_if(|looped| *looped == position(&target.machine)).is_some();
        if let Some(entry) = target.program.entry_of(pc)
            && self.functions.get(&entry).is_some_and(|spied| spied.jumps.contains(&pc))
        {
            self.may_loop = Some((entry, target.machine.counters().instructions + 1));
        }
        if let Some(spied) = self.functions.get(&pc).filter(|_| !has_looped).cloned() {
            *self.counts.entry(spied.entry).or_default() += 1;
            self.record_call(target, spied);
        }
    }

    fn record_call(&mut self, target: &mut Target, SpiedFunction { name, callable, shows_clock, .. }: SpiedFunction) {
        let is_handler =
            || target.program.function_at(target.machine.linked_pc()).is_some_and(|function| function.interrupt);
        let has_more = callable.as_ref().map_or_else(|| !is_handler(), |callable| callable.signature.variadic);
        let arguments = callable.map(|callable| callable.arguments_on_entry(&mut target.machine, &target.program));
        let text = call_text(target, &name, arguments.as_deref().unwrap_or_default(), has_more).into();
        let at = target.machine.counters().clocks;
        let record = self.keep(SpyRecord { name, seen: Seen::Call(arguments), at, text, shows_clock });
        target.post(record);
    }
}

impl Hook for Spies {
    fn start(&mut self, target: &mut Target, goal: &mut Goal) -> Verdict {
        let here = position(&target.machine);
        self.at_trap = self.ended_at.extract_if(.., |ended| *ended == here).last();
        if !self.is_empty() && self.at_trap.is_none() {
            let is_spied = |(&entry, spied): (&u32, &SpiedFunction)| entry == here.0 || spied.jumps.contains(&here.0);
            goal.leave_breakpoint &= !self.functions.iter().any(is_spied);
        }
        if !self.is_empty() {
            self.values.refresh(&mut target.machine);
            self.tell_parts(&mut target.machine);
        }
        Verdict::Go
    }

    fn before(&mut self, target: &mut Target, goal: &mut Goal) -> Verdict {
        if let Some((_, after)) = self.may_loop {
            goal.instructions = goal.instructions.min(after);
        }
        // A stub's body or a booked command may have assigned to a spied value.
        if std::mem::take(&mut self.may_be_assigned) {
            self.values.refresh(&mut target.machine);
        }
        Verdict::Go
    }

    fn sent(&mut self, target: &mut Target, messages: &mut Vec<Message>) {
        if self.values.is_empty() && self.parts.is_empty() {
            return;
        }
        for message in std::mem::take(messages) {
            if let Message::Event(Event { at, output: Output::Change { cell, value } }) = message {
                self.values.note_device(target, at, cell, value as u8);
                messages.extend(self.record_changes(target).into_iter().map(|record| Message::Note(Box::new(record))));
            } else if let Some(record) = self.record_transaction(target, &message) {
                messages.push(Message::Note(Box::new(record)));
            }
            messages.push(message);
        }
    }

    fn after(&mut self, target: &mut Target, stops: &mut Stops) -> Verdict {
        let (now, here) = (target.machine.counters().instructions, position(&target.machine));
        let is_seen = self.at_trap == Some(here) && now == stops.before.instructions;
        self.at_trap = (is_seen || stops.at_trap()).then_some(here);
        if self.is_empty() {
            return Verdict::Go;
        }
        if self.may_loop.take_if(|(_, after)| now >= *after) == Some((here.0, now)) {
            self.looped = Some(here);
        }
        self.may_be_assigned = stops.list.is_empty() || stops.at_trap();
        for stop in &stops.list {
            match stop {
                Stop::Watch(hit) => self.values.note_write(target, hit),
                Stop::Breakpoint => self.values.finish_other_lines(target),
                _ => {}
            }
        }
        self.post_changes(target);
        if stops.at_trap() && !is_seen {
            self.note_trap(target);
        }
        Verdict::Go
    }

    fn end(&mut self, target: &mut Target) {
        // One stays for good if a script moves the firmware away from it.
        if self.ended_at.len() == MOST_ENDINGS {
            self.ended_at.remove(0);
        }
        self.ended_at.extend(self.at_trap.take().filter(|&trap| trap == position(&target.machine)));
        self.values.finish_other_lines(target);
        self.post_changes(target);
    }

    fn is_unused(&self) -> bool {
        self.is_empty() && self.waiting.is_empty() && self.counts.is_empty() && !self.has_lost_records
    }
}
