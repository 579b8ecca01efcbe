//! What a handler and the code that it interrupted have both used. A replay records their accesses.

use blessim_core::trace::Replay;
use blessim_core::{Cell, Direction, Hit, Machine, Record, Slot};
use blessim_program::{Storage, Type};
use rustc_hash::FxHashSet;

use super::Injection;
use crate::findings::Site;
use crate::lines;
use crate::memory::{chip_label, spell_cell};
use crate::target::Target;
use crate::value::Object;

/// How many instructions are looked at on each side of the handler, and in it.
const AROUND: u64 = 500;
const LONGEST_HANDLER: u64 = 20_000;
/// An access no further than this beyond the stack pointer is to the stack.
const STACK_REACH: u32 = 16;

/// One access, to a bit if its instruction names one.
#[derive(Clone, Copy)]
struct Use {
    cell: Cell,
    is_write: bool,
    pc: u32,
}

/// The accesses around one interrupt. Those of the handler to its registers and to the stack are left out.
pub struct Conflict {
    before: Vec<Use>,
    handler: Vec<Use>,
    after: Vec<Use>,
    /// The CPU's registers that the handler did not put back, each with its old and its new value.
    clobbered: Vec<(&'static str, u32, u32)>,
}

impl Conflict {
    /// Replays an interrupt of the runs since the count of instructions `start`, if the history reaches back to it.
    pub fn find(target: &mut Target, start: u64, injection: &Injection) -> Option<Self> {
        let taken = injection.taken?;
        let (now, mut replay) = (target.machine.counters().instructions, target.machine.replay());
        if replay.earliest() > taken.moment {
            return None;
        }
        replay.seek(taken.moment.saturating_sub(AROUND).max(start));
        let (before, _) = record(&mut replay, taken.moment, |_| false);
        let arrival = taken.return_of_handler();
        let end = now.min(taken.moment + LONGEST_HANDLER);
        let has_returned = |it: &Machine| it.counters().instructions > taken.moment && arrival.is_reached(it);
        let (mut handler, pushed) = record(&mut replay, end, has_returned);
        let mut clobbered = Vec::new();
        if has_returned(&replay.machine) {
            let pairs = injection.registers.iter().copied().zip(registers_of(&mut replay.machine));
            clobbered.extend(pairs.filter(|(old, new)| old != new).map(|((name, old), (_, new))| (name, old, new)));
        }
        let end = now.min(replay.now() + AROUND);
        let (after, _) = record(&mut replay, end, |_| false);
        let (stack, deepest) = (target.machine.stack(), pushed.max(STACK_REACH));
        let is_on_stack =
            |hit: &Hit| hit.space == stack.space && stack.holds(taken.stack_pointer, deepest, hit.address);
        handler.retain(|hit| !is_on_stack(hit) && !is_working_register(target, hit));
        let machine = &target.machine;
        let use_of = |hit: &Hit| {
            let cell = machine.architecture().accessed(machine.view(hit.pc), hit, &())?;
            Some(Use { cell, is_write: hit.direction == Direction::Write, pc: hit.pc })
        };
        let [before, handler, after] = [before, handler, after].map(|it| it.iter().filter_map(use_of).collect());
        Some(Self { before, handler, after, clobbered })
    }

    /// Whether the handler has changed anything.
    pub fn has_effect(&self) -> bool {
        self.handler.iter().any(|hit| hit.is_write) || !self.clobbered.is_empty()
    }

    /// A line for each register that the handler did not put back.
    pub fn notes(&self, handler: &str) -> impl Iterator<Item = String> {
        self.clobbered.iter().map(move |(name, old, new)| format!("{handler} changed {name} from {old:#x} to {new:#x}"))
    }

    /// The sides of the conflict, in the order in which they came. They are about a variable that the interrupted code
    /// used on both sides of the handler, or else about those that it used last before and first after it.
    pub fn sites(&self, target: &mut Target) -> Vec<Site> {
        let shared = self.shared(target);
        let on_both = shared.iter().filter_map(|it| Some((it.before?.0 + it.after?.0, it))).min_by_key(|it| it.0);
        let nearest = |side: fn(&Shared) -> Option<(usize, Use)>| {
            on_both
                .or_else(|| shared.iter().filter_map(|it| Some((side(it)?.0, it))).min_by_key(|it| it.0))
                .map(|it| it.1)
        };
        let (first, last) = (nearest(|it| it.before), nearest(|it| it.after));
        let other = last.filter(|last| first.is_none_or(|first| first.name != last.name));
        let sides = [
            ("before", first.and_then(|it| Some((it, it.before?.1)))),
            ("in", first.map(|it| (it, it.own))),
            ("in", other.map(|it| (it, it.own))),
            ("after", last.and_then(|it| Some((it, it.after?.1)))),
        ];
        let site = |(when, side): (&str, Option<(&Shared, Use)>)| {
            let (Shared { name, .. }, hit) = side?;
            let verb = if hit.is_write { "wrote" } else { "read" };
            let position = lines::describe(target, hit.pc);
            let routine = position.routine.as_ref().map_or("the firmware", |(name, _)| name);
            Some(Site::new(format!("{when} the interrupt, {routine} {verb} {name}"), &position))
        };
        sides.into_iter().filter_map(site).collect()
    }

    /// The variables of the handler that either side has written.
    fn shared(&self, target: &mut Target) -> Vec<Shared> {
        let (mut shared, mut seen) = (Vec::new(), FxHashSet::default());
        // A write is the more telling of a handler's accesses.
        let (writes, reads): (Vec<Use>, _) = self.handler.iter().partition(|hit| hit.is_write);
        for own in writes.into_iter().chain(reads) {
            if seen.contains(&own.cell) {
                continue;
            }
            let (name, object) = variable_at(target, own.cell);
            let uses = |hit: &Use| object.offset_of(hit.cell).is_some();
            let before = self.before.iter().copied().rev().enumerate().find(|(_, hit)| uses(hit));
            let after = self.after.iter().copied().enumerate().find(|(_, hit)| uses(hit));
            let mut all = self.before.iter().chain([&own]).chain(&self.after);
            if all.any(|hit| uses(hit) && hit.is_write) {
                shared.push(Shared { name, own, before, after });
            }
            seen.extend(object.cells());
        }
        shared
    }
}

/// A variable with the handler's access to it, and the nearest on each side with the count of accesses between.
struct Shared {
    name: String,
    own: Use,
    before: Option<(usize, Use)>,
    after: Option<(usize, Use)>,
}

/// Variables may lie in the register banks that the firmware does not use.
fn is_working_register(Target { machine, program, .. }: &Target, hit: &Hit) -> bool {
    let cell = hit.space.cell(hit.address);
    let is_variable = || Object::owner(program, cell).is_some_and(|(symbol, _)| symbol.storage != Storage::Register);
    program.toolchain().scratch().contains(&Slot::Cell(cell))
        || machine.is_register(hit.space, hit.address) && !is_variable()
}

/// Goes on to a moment, or until `is_done`. Gives the accesses on the way, and the most bytes that were pushed.
fn record(replay: &mut Replay, end: u64, is_done: impl Fn(&Machine) -> bool) -> (Vec<Hit>, u32) {
    let (stack, sp) = (replay.machine.stack(), replay.machine.stack_pointer());
    *replay.machine.record_mut() = Some(Record::new(sp, true));
    while let now = replay.now()
        && now < end
        && !is_done(&replay.machine)
    {
        replay.address_after(now);
        if replay.now() == now {
            break;
        }
    }
    let record = replay.machine.record_mut().take().expect("it was put there above");
    (record.accesses, stack.depth(sp, if stack.grows_up { record.highest_sp } else { record.lowest_sp }))
}

/// The registers that a handler must put back, with those of their bits that count.
pub fn registers_of(machine: &mut Machine) -> Vec<(&'static str, u32)> {
    let (preserved, registers) = (machine.architecture().preserved(), machine.registers());
    let value =
        |&(name, bits): &(&'static str, u32)| Some((name, registers.iter().find(|it| it.name == name)?.value & bits));
    preserved.iter().filter_map(value).collect()
}

/// The variable or the register that holds a cell, and its name.
fn variable_at(target: &mut Target, cell: Cell) -> (String, Object) {
    let byte = Object::new(cell, Type::unsigned(1));
    match Object::owner(&target.program, cell) {
        Some((symbol, object)) => (symbol.name.clone(), if object.size() > 0 { object } else { byte }),
        None => {
            let label = chip_label(&mut target.machine, cell, None);
            (label.map_or_else(|| spell_cell(&target.machine, cell), String::from), byte)
        }
    }
}
