//! Spies on variables, ports and pins. A number that is written a byte at a time makes one change.

use std::collections::HashMap;
use std::sync::Arc;

use blessim_core::trace::Trigger;
use blessim_core::{Cell, Clocks, Direction, Hit, Machine};
use blessim_program::Type;

use crate::data;
use crate::error::Result;
use crate::target::Target;
use crate::value::{self, Object, Value};
use crate::wires::{is_device, wire_of};

/// A new value of a spied number or pointer.
#[derive(Clone)]
pub struct Change {
    pub name: Arc<str>,
    pub value: Value,
    pub at: Clocks,
    pub shows_clock: bool,
}

/// One number or pointer of a spied variable.
#[derive(Clone)]
struct Spied {
    name: Arc<str>,
    object: Object,
    shows_clock: bool,
    is_device: bool,
    /// Whether it is a port that keeps nothing, so that every write is news.
    keeps_nothing: bool,
    /// The bytes at the last change.
    shadow: Vec<u8>,
    writing: Option<Writing>,
}

/// A value of which only some bytes have been written so far.
#[derive(Clone)]
struct Writing {
    bytes: Vec<u8>,
    written: u8,
    /// The line of C that writes it.
    line: Option<u32>,
    in_interrupt: bool,
    at: Clocks,
}

#[derive(Clone, Default)]
pub struct SpiedValues {
    list: Vec<Spied>,
    /// For each watch, the values that it is for: an index in `list`, and an offset in that value.
    watches: HashMap<Trigger, Arc<[(usize, u32)]>>,
    /// The values that are half written, oldest first.
    unfinished: Vec<usize>,
    /// What has changed, for the owner to take.
    pub changes: Vec<Change>,
}

fn peek(machine: &mut Machine, object: &Object) -> Vec<u8> {
    object.cells().map(|cell| machine.peek(cell) as u8).collect()
}

fn line_at(target: &Target, pc: u32) -> Option<u32> {
    target.program.line_at(pc).map(|line| line.line)
}

impl SpiedValues {
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Spies on each number and pointer of an object. No value may be half written.
    pub fn add(&mut self, target: &mut Target, name: &str, object: &Object, shows_clock: bool) -> Result {
        let added = self.add_parts(target, name, object, shows_clock);
        self.hold_watches(target);
        added
    }

    fn add_parts(&mut self, target: &mut Target, name: &str, object: &Object, shows_clock: bool) -> Result {
        let shadow = data::bytes(target, object)?;
        if matches!(object.ty, Type::Array(..) | Type::Record(_)) {
            let mut parts = object.parts().into_iter();
            return parts
                .try_for_each(|(suffix, part)| self.add_parts(target, &format!("{name}{suffix}"), &part, shows_clock));
        }
        let [read, written] =
            [Direction::Read, Direction::Write].map(|way| wire_of(&mut target.machine, object.cell, way));
        self.list.push(Spied {
            name: name.into(),
            object: object.clone(),
            shows_clock,
            is_device: is_device(target, object.cell),
            keeps_nothing: read != written,
            shadow,
            writing: None,
        });
        Ok(())
    }

    /// Stops spying on the chosen values, and says whether there were any. No value may be half written.
    pub fn remove(&mut self, target: &mut Target, is_chosen: impl Fn(&Object) -> bool) -> bool {
        let any = self.list.extract_if(.., |spied| is_chosen(&spied.object)).count() > 0;
        if any {
            self.hold_watches(target);
        }
        any
    }

    fn hold_watches(&mut self, target: &mut Target) {
        let mut watches = HashMap::<_, Vec<_>>::new();
        for (n, spied) in self.list.iter().enumerate() {
            for (cell, offset) in spied.object.cells().zip(0..) {
                if let Some(wire) = wire_of(&mut target.machine, cell, Direction::Write) {
                    let trigger = Trigger::Access(wire.space, wire.address, Direction::Write);
                    watches.entry(trigger).or_default().push((n, offset));
                }
            }
        }
        watches.keys().for_each(|&trigger| target.traps.hold(trigger));
        self.watches.keys().for_each(|&trigger| target.traps.release(trigger));
        self.watches = watches.into_iter().map(|(trigger, values)| (trigger, values.into())).collect();
    }

    /// Takes note of what was assigned from outside, which is no change, and has devices tell of theirs.
    pub fn refresh(&mut self, machine: &mut Machine) {
        for Spied { object, is_device, shadow, writing, .. } in &mut self.list {
            for (byte, cell) in shadow.iter_mut().zip(object.cells()) {
                if *is_device && !machine.is_observed(cell) {
                    machine.observe(cell, true);
                } else if !*is_device && writing.is_none() {
                    *byte = machine.peek(cell) as u8;
                }
            }
        }
    }

    /// Starts again from the values that the machine has now.
    pub fn restart(&mut self, machine: &mut Machine) {
        self.unfinished.clear();
        self.list.iter_mut().for_each(|spied| (spied.shadow, spied.writing) = (peek(machine, &spied.object), None));
    }

    /// The firmware has written a watched byte.
    pub fn note_write(&mut self, target: &mut Target, hit: &Hit) {
        let Some(values) = self.watches.get(&Trigger::Access(hit.space, hit.address, hit.direction)).cloned() else {
            return;
        };
        let (line, in_interrupt) = (line_at(target, target.instruction_of(hit)), target.machine.in_interrupt());
        self.finish_writes(target, |n, writing| {
            let is_next_byte = |&(value, offset): &(usize, u32)| value == n && writing.written & 1 << offset == 0;
            let goes_on = writing.line == line && values.iter().any(is_next_byte);
            !goes_on && (writing.in_interrupt || !in_interrupt || values.iter().any(|&(value, _)| value == n))
        });
        let at = target.machine.counters().clocks;
        if target.machine.forgets_writes(hit.space, hit.address) {
            return values.iter().for_each(|&(n, offset)| self.note_forgotten(target, n, (offset, hit.value), at));
        }
        for &(n, offset) in &*values {
            let spied = &mut self.list[n];
            let before = spied.writing.take().map(|writing| writing.written);
            let (bytes, written) = (peek(&mut target.machine, &spied.object), before.unwrap_or(0) | 1 << offset);
            spied.writing = Some(Writing { bytes, written, line, in_interrupt, at });
            self.unfinished.extend(before.is_none().then_some(n));
        }
        self.finish_writes(target, |_, writing| writing.written.count_ones() as usize == writing.bytes.len());
    }

    /// Records a byte that was written to a register which does not keep it. Each such write is news.
    fn note_forgotten(&mut self, target: &Target, n: usize, (offset, byte): (u32, u8), at: Clocks) {
        let Spied { name, object, shows_clock, shadow, .. } = &self.list[n];
        let mut bytes = shadow.clone();
        bytes[offset as usize] = byte;
        let value = value::decode(&target.program, &object.ty, object.field, &bytes, None);
        self.changes.push(Change { name: name.clone(), value, at, shows_clock: *shows_clock });
    }

    /// A device has changed a cell.
    pub fn note_device(&mut self, target: &Target, at: Clocks, cell: Cell, byte: u8) {
        for n in 0..self.list.len() {
            let Spied { object, is_device, keeps_nothing, .. } = &self.list[n];
            if *is_device && object.cell == cell && object.size() == 1 && !keeps_nothing {
                self.finish_uninterrupted(target);
                self.change(target, n, vec![byte], at);
            }
        }
    }

    /// Takes all half-written values as they are.
    pub fn finish_all(&mut self, target: &Target) {
        self.finish_writes(target, |_, _| true);
    }

    /// The same, but for those whose writing the running interrupt handler has broken into.
    fn finish_uninterrupted(&mut self, target: &Target) {
        self.finish_writes(target, |_, writing| writing.in_interrupt || !target.machine.in_interrupt());
    }

    /// The same, and but for those that the firmware's present line of C may have more bytes of to write.
    pub fn finish_other_lines(&mut self, target: &Target) {
        if self.unfinished.is_empty() {
            return;
        }
        let pc = target.machine.linked_pc();
        let line = line_at(target, pc).filter(|_| target.program.entry_of(pc) != Some(pc));
        self.finish_writes(target, |_, writing| {
            (writing.line != line || line.is_none()) && (writing.in_interrupt || !target.machine.in_interrupt())
        });
    }

    fn finish_writes(&mut self, target: &Target, is_over: impl Fn(usize, &Writing) -> bool) {
        for n in std::mem::take(&mut self.unfinished) {
            match self.list[n].writing.take_if(|writing| is_over(n, writing)) {
                Some(Writing { bytes, at, .. }) => self.change(target, n, bytes, at),
                None => self.unfinished.push(n),
            }
        }
    }

    fn change(&mut self, target: &Target, n: usize, bytes: Vec<u8>, at: Clocks) {
        let Spied { name, object, shows_clock, keeps_nothing, shadow, .. } = &mut self.list[n];
        let before = std::mem::replace(shadow, bytes);
        let [old, value] =
            [&before, &*shadow].map(|bytes| value::decode(&target.program, &object.ty, object.field, bytes, None));
        if *keeps_nothing || (before != *shadow && (object.field.is_none() || old.as_int() != value.as_int())) {
            self.changes.push(Change { name: name.clone(), value, at, shows_clock: *shows_clock });
        }
    }
}
