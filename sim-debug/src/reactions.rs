//! Reactions: the front end is asked to act when a pin moves, a value changes, or a cell is written or read.
//!
//! A device's cell is observed and awaited, so the machine stops after the instruction in which it changes. Memory is
//! watched. A read is foreseen, so that a reaction comes before it and can say what it gives.

mod foresight;

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;

use blessim_core::trace::Trigger;
use blessim_core::{Clocks, Direction, Driver, Event, Goal, Hit, Output, Stop, Wire};
use blessim_program::Type;

use self::foresight::Foresight;
use crate::data;
use crate::error::{Error, Result, fail};
use crate::hook::{Hook, Stops, Verdict};
use crate::reason::Reason;
use crate::target::{Message, Target};
use crate::value::{Object, Value, decode};
use crate::watches::Watches;
use crate::wires::wire_of;

/// The most reactions that may follow one another with no time between them.
pub const MOST_AT_ONCE: usize = 4096;

/// What is reacted to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Occasion {
    Rise,
    Fall,
    Change,
    Write,
    Read,
}

/// Something that the front end does each time that an occasion comes.
#[allow(missing_docs)]
pub struct Reaction {
    pub occasion: Occasion,
    /// What messages call the object.
    pub name: String,
    pub object: Object,
    /// Whatever the front end needs to act.
    pub context: Box<dyn Any + Send + Sync>,
}

impl Reaction {
    /// The object to react to. A bit that has an address is known by that, and so told from its neighbours.
    pub fn subject(target: &Target, object: Object) -> Object {
        let bit = object.field.filter(|field| field.width == 1);
        let cell = bit.and_then(|bit| target.machine.architecture().bit_cell(object.cell, bit.shift));
        cell.map_or(object, |cell| Object::new(cell, Type::Bit))
    }
}

/// The request to carry a reaction out.
pub struct Occurrence {
    /// The reaction.
    pub reaction: Arc<Reaction>,
    /// The new value, the one that was written, or the one that is about to be read.
    pub value: Value,
}

#[derive(Clone)]
struct Active {
    reaction: Arc<Reaction>,
    /// Where the CPU reads or writes the object. With none, a device reports its changes.
    wires: Vec<Wire>,
    /// The object as it was last seen.
    bytes: Vec<u8>,
    /// Whether the firmware has written some of its bytes, and is about to write more.
    is_half_written: bool,
}

impl Active {
    fn triggers(&self) -> impl Iterator<Item = Trigger> {
        let direction = if self.reaction.occasion == Occasion::Read { Direction::Read } else { Direction::Write };
        self.wires.iter().map(move |wire| Trigger::Access(wire.space, wire.address, direction))
    }

    fn peek(&self, target: &mut Target) -> Vec<u8> {
        self.reaction.object.cells().map(|cell| target.machine.peek(cell) as u8).collect()
    }

    fn value(&self, target: &Target, bytes: &[u8]) -> Value {
        decode(&target.program, &self.reaction.object.ty, self.reaction.object.field, bytes, None)
    }

    /// Takes in the object's new bytes, and gives its value if that is the occasion.
    fn change(&mut self, target: &Target, bytes: Vec<u8>) -> Option<Value> {
        let before = std::mem::replace(&mut self.bytes, bytes);
        let (old, new) = (self.value(target, &before), self.value(target, &self.bytes));
        let is_occasion = match self.reaction.occasion {
            _ if before == self.bytes || self.reaction.object.field.is_some() && old.as_int() == new.as_int() => false,
            Occasion::Rise => new.as_int() != Some(0),
            Occasion::Fall => new.as_int() == Some(0),
            _ => true,
        };
        is_occasion.then_some(new)
    }

    /// The same, after the firmware has written a watched cell.
    fn written(&mut self, target: &mut Target, watches: &Watches, hit: &Hit) -> Option<Value> {
        let wire = *self.wires.iter().find(|wire| (wire.space, wire.address) == (hit.space, hit.address))?;
        let Reaction { occasion, object, .. } = &*self.reaction;
        let is_whole = watches.completes_write(target, hit, object);
        self.is_half_written = !is_whole && object.size() > 1;
        // A device may read as something else than was written to it.
        let bytes = match (object.size(), wire.mask) {
            (1, 0xff) => vec![hit.value],
            (1, bit) => vec![u8::from(hit.value & bit != 0)],
            _ => self.peek(target),
        };
        match occasion {
            Occasion::Write => is_whole.then(|| self.value(target, &bytes)),
            _ if self.is_half_written => None,
            _ => self.change(target, bytes),
        }
    }

    /// Whether an access reads the object, and not just its byte on the way to something else.
    fn is_read_by(&self, target: &Target, hit: &Hit) -> bool {
        let architecture = target.machine.architecture();
        let cell = architecture.accessed(target.machine.state(), hit, &target.program);
        let mask = cell.and_then(|cell| architecture.wire(cell, Direction::Read)).map_or(0, |wire| wire.mask);
        let is_it = |wire: &Wire| (wire.space, wire.address) == (hit.space, hit.address) && wire.mask & mask != 0;
        self.reaction.occasion == Occasion::Read && self.wires.iter().any(is_it)
    }
}

/// The reactions that are in force.
#[derive(Clone, Default)]
pub struct Reactions {
    active: Vec<Active>,
    due: VecDeque<(Arc<Reaction>, Value)>,
    /// The clock of the last request, and how many were made at it.
    asked: (Clocks, usize),
    foresight: Foresight,
    /// It has no watches. It tells the last of the stores that write a number.
    watches: Watches,
}

impl Reactions {
    /// Puts a reaction in force, after all the others.
    pub fn add(&mut self, target: &mut Target, reaction: Reaction) -> Result {
        let Reaction { occasion, name, object, .. } = &reaction;
        let is_bit = matches!(object.ty, Type::Bit) || object.field.is_some_and(|field| field.width == 1);
        match occasion {
            _ if matches!(object.ty, Type::Function(_)) => fail!("{name} is a function; `stub` it, or `spy` on it"),
            Occasion::Rise | Occasion::Fall if !is_bit => fail!("{name} is not one pin or bit; use `on change`"),
            Occasion::Read if object.size() > 1 => fail!("{name} has more than one byte; name the one that is read"),
            _ => {}
        }
        let is_access = matches!(occasion, Occasion::Write | Occasion::Read);
        let direction = if *occasion == Occasion::Read { Direction::Read } else { Direction::Write };
        let (bytes, mut wires) = (data::bytes(target, object)?, Vec::new());
        if is_access || target.machine.driver(object.cell) == Driver::Cpu {
            let all = object.cells().map(|cell| wire_of(&mut target.machine, cell, direction)).collect::<Option<_>>();
            wires = all.ok_or_else(|| Error::new(format!("the CPU does not reach {name} at an address")))?;
        }
        let active = Active { reaction: Arc::new(reaction), wires, bytes, is_half_written: false };
        active.triggers().for_each(|trigger| target.traps.hold(trigger));
        self.active.push(active);
        self.look_at_objects(target);
        Ok(())
    }

    /// Ends the chosen reactions, and says whether there were any.
    pub fn remove(&mut self, target: &mut Target, is_chosen: impl Fn(&Reaction) -> bool) -> bool {
        let before = self.active.len();
        for active in self.active.extract_if(.., |active| is_chosen(&active.reaction)) {
            active.triggers().for_each(|trigger| target.traps.release(trigger));
        }
        self.due.retain(|(reaction, _)| !is_chosen(reaction));
        self.active.len() != before
    }

    /// While a reaction to a read is carried out: makes that read give a value.
    pub fn answer_read(&mut self, target: &mut Target, reaction: &Reaction, value: &Value) -> Result {
        let Reaction { occasion, object, .. } = reaction;
        let wire = wire_of(&mut target.machine, object.cell, Direction::Read);
        let Some(wire) = wire.filter(|_| *occasion == Occasion::Read) else {
            fail!("only the block of `on read` or of a stub returns a value")
        };
        let mut byte = [0];
        data::encode(target, value, &object.ty, object.field, &mut byte)?;
        let (mask, bits) = match (wire.mask, object.field) {
            (0xff, Some(field)) => ((((1u16 << field.width) - 1) << field.shift) as u8, byte[0]),
            (0xff, None) => (0xff, byte[0]),
            (bit, _) => (bit, bit * (byte[0] & 1)),
        };
        self.foresight.answer(Wire { mask, ..wire }, bits);
        Ok(())
    }

    /// Has devices report their changes. Takes in what the script has assigned to memory, which is no occasion.
    fn look_at_objects(&mut self, target: &mut Target) {
        for active in &mut self.active {
            let mut cells = active.reaction.object.cells();
            if !active.wires.is_empty() {
                if !active.is_half_written && !matches!(active.reaction.occasion, Occasion::Write | Occasion::Read) {
                    active.bytes = active.peek(target);
                }
            } else if !cells.all(|cell| target.machine.is_observed(cell)) {
                // A fresh machine observes nothing, and a script may already have moved a pin of it.
                let (reaction, bytes) = (active.reaction.clone(), active.peek(target));
                reaction.object.cells().for_each(|cell| target.machine.observe(cell, true));
                target.machine.with_board(|board, bus| board.notice(bus));
                self.due.extend(active.change(target, bytes).map(|value| (reaction, value)));
            }
        }
        let of_devices = self.active.iter().filter(|active| active.wires.is_empty());
        target.machine.await_cells(of_devices.flat_map(|active| active.reaction.object.cells()));
    }

    /// Lets the machine run up to the next read that is reacted to. If that is next, its reactions are due.
    fn foresee_reads(&mut self, target: &mut Target, goal: &mut Goal) {
        let readers = self.active.iter().filter(|active| active.reaction.occasion == Occasion::Read);
        let triggers: Vec<_> = readers.flat_map(Active::triggers).collect();
        if triggers.is_empty() {
            return;
        }
        let hits = self.foresight.next_reads(&mut target.machine, &triggers, goal);
        for active in &self.active {
            if hits.iter().any(|hit| active.is_read_by(target, hit)) {
                let bytes = active.peek(target);
                self.due.push_back((active.reaction.clone(), active.value(target, &bytes)));
            }
        }
    }

    fn ask(&mut self, target: &Target) -> Verdict {
        let Some((reaction, value)) = self.due.pop_front() else { return Verdict::Go };
        let now = target.machine.counters().clocks;
        self.asked = (now, if self.asked.0 == now { self.asked.1 + 1 } else { 1 });
        if self.asked.1 > MOST_AT_ONCE {
            self.due.clear();
            let message = format!("more than the limit of {MOST_AT_ONCE} `on` blocks ran with no time between them");
            return Verdict::Stop(Reason::of_hook(Error::new(format!("{message}\nthe last was on {}", reaction.name))));
        }
        Verdict::ask(Occurrence { reaction, value })
    }
}

impl Hook for Reactions {
    fn before(&mut self, target: &mut Target, goal: &mut Goal) -> Verdict {
        if self.active.is_empty() && target.machine.wiring().awaited.is_empty() {
            return Verdict::Go;
        }
        self.look_at_objects(target);
        if self.due.is_empty() {
            self.foresee_reads(target, goal);
        }
        self.ask(target)
    }

    fn sent(&mut self, target: &mut Target, messages: &mut Vec<Message>) {
        if self.active.is_empty() {
            return;
        }
        for message in &*messages {
            let &Message::Event(Event { output: Output::Change { cell, value }, .. }) = message else { continue };
            for active in self.active.iter_mut().filter(|active| active.wires.is_empty()) {
                let Some(offset) = active.reaction.object.offset_of(cell) else { continue };
                let mut bytes = active.bytes.clone();
                bytes[offset as usize] = value as u8;
                self.due.extend(active.change(target, bytes).map(|value| (active.reaction.clone(), value)));
            }
        }
    }

    fn after(&mut self, target: &mut Target, stops: &mut Stops) -> Verdict {
        if !self.active.is_empty() && stops.is_first_call() {
            self.foresight.note_run(&mut target.machine, stops);
            for stop in &stops.list {
                let Stop::Watch(hit @ Hit { direction: Direction::Write, .. }) = stop else { continue };
                for active in self.active.iter_mut().filter(|active| active.reaction.occasion != Occasion::Read) {
                    let value = active.written(target, &self.watches, hit);
                    self.due.extend(value.map(|value| (active.reaction.clone(), value)));
                }
            }
        }
        if !self.due.is_empty() {
            // What the reaction does may end the wait.
            stops.list.retain(|stop| !matches!(stop, Stop::Stuck | Stop::Halted));
        }
        self.ask(target)
    }

    fn time_changed(&mut self, target: &mut Target) {
        (self.due, self.asked) = Default::default();
        self.foresight.forget();
        for active in &mut self.active {
            (active.bytes, active.is_half_written) = (active.peek(target), false);
        }
    }

    fn is_unused(&self) -> bool {
        self.active.is_empty()
    }
}
