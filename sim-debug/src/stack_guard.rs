//! Stopping a stack that runs into the program.
//!
//! A chip whose stack grows down has a floor, which is kept at the end of what lies below the stack.
//! Where the stack grows up, what the linker has put above it is watched. Mostly that is nothing.

use std::fmt;
use std::ops::Range;

use blessim_core::lift::Node;
use blessim_core::trace::Trigger;
use blessim_core::{Area, Direction, Fault, Goal, Hit, Stop};
use blessim_program::{Scope, Segment, Storage, Symbol, Type};

use crate::frames;
use crate::hook::{Hook, Stops, Verdict};
use crate::lines::{self, Position};
use crate::target::Target;

/// Adds a [`Fault::StackOverflow`] to the stops where there is one, and takes it out where stacks are only switched.
#[derive(Clone, Default)]
pub struct StackGuard {
    /// The addresses in the stack's space that the program has, once they are looked up.
    taken: Option<Vec<Range<u32>>>,
    floor: u32,
    watches: Vec<Trigger>,
    /// The first address that the stack has run into.
    struck: Option<u32>,
}

/// What became of the stack, and where.
#[derive(Clone, Debug)]
pub struct Overflow {
    /// What it met.
    pub obstacle: Obstacle,
    /// The instruction that made it grow.
    pub position: Position,
}

/// What a stack can meet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The variable with this name.
    Variable(String),
    /// Data that has no name.
    Data,
    /// The program's instructions.
    Code,
    /// The end of the memory that it is in.
    EndOfRam,
    /// The limit that a script has set, or address 0.
    Limit,
}

impl fmt::Display for Overflow {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = match &self.obstacle {
            Obstacle::Variable(name) => &format!("ran into {name}"),
            Obstacle::Data => "ran into the program's data",
            Obstacle::Code => "ran into the program's code",
            Obstacle::EndOfRam => "passed the end of RAM",
            Obstacle::Limit => "passed its limit",
        };
        write!(f, "the stack {what} in {}", self.position)
    }
}

impl StackGuard {
    /// More about the fault that has just ended a run, if it is an overflow and the image has names to describe it with.
    pub fn overflow(&self, target: &mut Target, fault: Fault, pc: u32) -> Option<Overflow> {
        let (stack, program) = (target.machine.stack(), &target.program);
        program.symbols_before(target.machine.code().cell(pc)).next().filter(|_| fault == Fault::StackOverflow)?;
        let obstacle = match self.struck.map(|address| stack.space.cell(address)) {
            Some(cell) if program.segment_at(cell).is_some_and(|it| it.storage == Storage::Code) => Obstacle::Code,
            Some(cell) => {
                let mut before = program.symbols_before(cell);
                let holder = before.find(|it| it.ty.as_ref().is_some_and(|ty| cell.address < it.address + ty.size()));
                holder.map_or(Obstacle::Data, |variable| Obstacle::Variable(variable.name.clone()))
            }
            None if stack.grows_up => Obstacle::EndOfRam,
            None => Obstacle::Limit,
        };
        Some(Overflow { obstacle, position: lines::describe(target, pc) })
    }

    fn watch_above_stack(&mut self, target: &mut Target, taken: &[Range<u32>]) {
        let (space, start) = (target.machine.stack().space, target.program.stack_start().unwrap_or(u32::MAX));
        let above = taken.iter().cloned().flatten().filter(|&address| address > start && address < space.size());
        self.watches = above.map(|address| Trigger::Access(space, address, Direction::Write)).collect();
        self.watches.iter().for_each(|&watch| target.traps.hold_lasting(watch));
    }

    /// Looks at a write, and says whether the stack has grown over the variable.
    fn has_struck(&mut self, target: &mut Target, hit: &Hit) -> bool {
        let is_guarded = self.watches.contains(&Trigger::Access(hit.space, hit.address, hit.direction));
        if !is_guarded || target.machine.stack_pointer() < hit.address {
            return false;
        }
        // Firmware may have moved its stack above the variable.
        let base = frames::activations(target, frames::ALL).iter().rev().find_map(|activation| activation.entry_sp);
        self.struck = base.filter(|&base| base < hit.address).map(|_| hit.address);
        self.struck.is_some()
    }

    /// Looks at an overflow that the chip reports, and says whether it is one, not a switch of stacks.
    fn is_real(&mut self, target: &mut Target, pc: u32) -> bool {
        let (sp, floor) = (target.machine.stack_pointer(), self.floor);
        self.struck = (sp < floor).then(|| floor - 1);
        let lifted = target.machine.lift_whole(pc);
        let pushes = lifted.nodes().iter().any(|node| matches!(node, Node::Store(..)));
        let was_interrupted = target.machine.pc() != pc + lifted.length;
        // If a function has made room for its locals, its return address is still above the floor.
        sp >= floor
            || pushes
            || was_interrupted
            || frames::activations(target, 1).iter().any(|it| it.return_address.is_some() && it.entry_sp >= Some(floor))
    }
}

impl Hook for StackGuard {
    fn before(&mut self, target: &mut Target, _: &mut Goal) -> Verdict {
        let stack = target.machine.stack();
        if self.taken.is_none() {
            let taken = taken_addresses(target);
            if stack.grows_up {
                self.watch_above_stack(target, &taken);
            }
            self.taken = Some(taken);
        }
        if let Some((cell, taken)) = stack.floor.zip(self.taken.as_ref().filter(|taken| !taken.is_empty())) {
            let machine = &mut target.machine;
            let sp = stack.wrap(machine.stack_pointer().wrapping_sub(1)) + 1;
            self.floor = taken.iter().map(|range| range.end).filter(|&end| end <= sp).max().unwrap_or(0);
            if machine.peek(cell) != self.floor && !machine.is_in_the_past() {
                machine.poke(cell, self.floor);
            }
        }
        Verdict::Go
    }

    fn after(&mut self, target: &mut Target, stops: &mut Stops) -> Verdict {
        let mut found = None;
        stops.list.retain(|stop| match *stop {
            Stop::Fault { fault: Fault::StackOverflow, pc } => self.is_real(target, pc),
            Stop::Watch(hit) if found.is_none() && self.has_struck(target, &hit) => {
                found = Some(Stop::Fault { fault: Fault::StackOverflow, pc: hit.pc });
                true
            }
            _ => true,
        });
        stops.list.extend(found);
        Verdict::Go
    }

    fn program_changed(&mut self, target: &mut Target) {
        std::mem::take(self).watches.into_iter().for_each(|watch| target.traps.release_lasting(watch));
    }

    fn is_lasting(&self) -> bool {
        true
    }
}

/// The addresses in the stack's space that the program's code and variables have.
fn taken_addresses(Target { machine, program, .. }: &Target) -> Vec<Range<u32>> {
    let area = Area::Space(machine.stack().space);
    let is_here = |storage, address| program.toolchain().cell(storage, address).is_some_and(|cell| cell.area == area);
    let segments = program.segments().iter().filter(|it| !it.overlaid && is_here(it.storage, it.addresses.start));
    let mut taken: Vec<_> = segments.map(|segment| segment.addresses.clone()).collect();
    // A stack that grows up cannot reach a segment below its start.
    let lowest = if machine.stack().grows_up { program.stack_start().unwrap_or(u32::MAX) } else { 0 };
    let is_in_reach = |segment: &Segment| segment.overlaid && segment.addresses.end > lowest;
    // The linker does not know of variables at addresses of their own.
    let is_placed = |it: &&Symbol| {
        it.storage != Storage::Code
            && is_here(it.storage, it.address)
            && !matches!(it.scope, Scope::Local(_))
            && it.cell.is_some_and(|cell| program.segment_at(cell).is_none_or(is_in_reach))
    };
    // The compiler's own labels, such as that of the stack, have no types worth reading the sources for.
    let may_have_type = |it: &Symbol| it.ty.is_some() || !it.name.starts_with('_') && it.as_parameter().is_none();
    if program.bare_symbols().iter().filter(is_placed).any(may_have_type) && program.has_debug_info() {
        let placed = program.symbols().iter().filter(is_placed);
        taken.extend(placed.map(|it| it.address..it.address + it.ty.as_ref().map_or(0, Type::size)));
    }
    taken.retain(|range| !range.is_empty());
    taken
}
