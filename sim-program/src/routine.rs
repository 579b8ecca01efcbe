//! How deep the stack is at each instruction of a routine.
//!
//! The routine is run from a made-up stack pointer and return address, down both ways of every
//! branch, with all else unknown. That needs no help from the compiler, so it works for assembler too.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use blessim_core::forecast::Holder;
use blessim_core::lift::{Arg, Effect, Node, Then};
use blessim_core::{Machine, Slot, Stack};

use crate::flow::{Edge, edges};
use crate::symbols::PLACEHOLDERS;
use crate::{Function, Program, Scope, Storage};

/// The most instructions that are looked at for one backtrace, which only data that is taken for code uses up.
const BUDGET: usize = 50_000;
/// The most routines that wait for one another's results.
const DEEPEST: usize = 48;
/// No routine pops more than this of its caller's stack.
pub(super) const MOST_POPPED: i32 = 32;

/// The stack pointer from which code is followed. It is away from where variables usually lie.
pub(super) fn made_up_stack_pointer(stack: Stack) -> u32 {
    stack.size() / 0x100 * 0x9d
}

/// The code that is reached from one address without a call or a tail call.
#[derive(Default)]
pub(super) struct Routine {
    /// How many bytes lie on top of the return address before each instruction.
    pub depths: HashMap<u32, i32>,
    /// The jumps to other routines: from where, and to where.
    pub tails: Vec<(u32, u32)>,
    /// How many bytes it takes off the stack along with the return address, if it is seen to return.
    pub pops: Option<i32>,
    /// The depth at which it leaves, if it does: 0, unless it was entered in the middle.
    pub leaves_at: Option<i32>,
    /// Whether it may jump to a computed address.
    pub computes: bool,
    /// Whether it makes a call that may pop more than is known, so that depths may be too great.
    pub uncertain: bool,
    /// The depth that it sets the frame pointer to.
    pub frame: Option<i32>,
}

/// The values that are known at one point.
#[derive(Clone, Default)]
struct Known(Vec<(Holder, u32)>);

impl Known {
    fn get(&self, holder: Holder) -> Option<u32> {
        self.0.iter().find(|known| known.0 == holder).map(|known| known.1)
    }

    fn set(&mut self, holder: Holder, value: Option<u32>) {
        self.0.retain(|known| known.0 != holder);
        self.0.extend(value.map(|value| (holder, value)));
    }

    /// Gives each way through an effect: its end, where that leads, and what is known there.
    fn run(mut self, effect: &Effect, mut values: Vec<Option<u32>>, ways: &mut Vec<(Edge, Option<u32>, Known)>) {
        let value = |values: &[Option<u32>], arg| match arg {
            Arg::Constant(number) => Some(number),
            Arg::Node(n) => values[n],
        };
        for &node in &effect.nodes {
            let of = |arg| value(&values, arg);
            let result = match node {
                Node::Compute(op, a, b) => of(a).zip(of(b)).map(|(a, b)| op.apply(a, b)),
                Node::Get(reg) => self.get(Holder::Register(reg.0)),
                Node::Load(space, address, _) => of(address).and_then(|address| self.get(Holder::Cell(space, address))),
                Node::Set(reg, new) => {
                    self.set(Holder::Register(reg.0), of(new));
                    None
                }
                Node::Store(space, address, new, _) => {
                    if let Some(address) = of(address) {
                        self.set(Holder::Cell(space, address), of(new).map(|new| new & 0xff));
                    }
                    None
                }
                Node::Notify(..) | Node::Charge(_) | Node::Issue(_) => None,
            };
            values.push(result);
        }
        match &effect.then {
            Then::Fork(_, forks) => forks.iter().for_each(|fork| self.clone().run(fork, values.clone(), ways)),
            Then::Done(outcome) => ways.push((Edge::of(outcome), value(&values, outcome.next), self)),
            Then::Interpret => {}
        }
    }
}

/// Each routine that has been asked for, by its entry. `None` while it is being worked out.
#[derive(Clone, Default)]
pub(super) struct Routines {
    known: HashMap<u32, Option<Arc<Routine>>>,
    nesting: usize,
    spent: usize,
}

impl Routines {
    /// Renews the budget. What was cut short for want of it is forgotten.
    pub fn begin(&mut self) {
        if std::mem::take(&mut self.spent) >= BUDGET {
            self.known.clear();
        }
    }

    /// Where a function really ends. The debug information takes all up to the next name for its
    /// own, and that may be a library's static functions.
    pub fn end_of(&mut self, machine: &Machine, program: &Program, function: &Function) -> u32 {
        let Range { start, end } = function.addresses;
        let after = |address| address + machine.lift_whole(address).length;
        let last_line = program.c_lines().before(end.saturating_sub(1)).map(|line| line.address);
        let returns = |&last: &u32| edges(machine, last).ways == [Edge::Return];
        let last = last_line.filter(|last| *last >= start && returns(last)).or_else(|| {
            let routine = self.get(machine, program, start).filter(|_| self.spent < BUDGET)?;
            routine.depths.keys().copied().filter(|address| function.addresses.contains(address)).max()
        });
        // Code behind a call that never returns cannot be reached, but a stub may lead there.
        last.map_or(end, after).max(last_line.unwrap_or(start)).min(end)
    }

    pub fn get(&mut self, machine: &Machine, program: &Program, entry: u32) -> Option<Arc<Routine>> {
        if !self.known.contains_key(&entry) && self.nesting < DEEPEST && may_be_code(program, entry) {
            self.known.insert(entry, None);
            self.nesting += 1;
            let routine = Walk::new(machine, program, entry).finish(self);
            self.nesting -= 1;
            self.known.insert(entry, Some(Arc::new(routine)));
        }
        self.known.get(&entry)?.clone()
    }
}

/// The linker knows where the code of a program in C ends, and where its constants are.
pub(super) fn may_be_code(program: &Program, address: u32) -> bool {
    let has_constants = program.segments().iter().any(|it| it.has_constants && it.addresses.contains(&address));
    program.symbol("main").is_err() || address < program.end_of(&[Storage::Code]) && !has_constants
}

/// Whether a jump to `address` leaves one routine for another.
fn is_entry(machine: &Machine, program: &Program, address: u32) -> bool {
    match program.function_at(address) {
        Some(function) => function.addresses.start == address,
        None => program.symbol_at(machine.code().cell(address)).is_some_and(|label| label.scope == Scope::Global),
    }
}

struct Walk<'a> {
    machine: &'a Machine,
    program: &'a Program,
    entry: u32,
    stack: Stack,
    pointer: Holder,
    frame_pointer: Option<Holder>,
    /// The made-up stack pointer and return address.
    base: u32,
    home: u32,
    routine: Routine,
    waiting: Vec<(u32, Known)>,
    /// What follows recursive calls, which pop what the routine is found to pop.
    deferred: Vec<(u32, Known)>,
    /// What is known at a jump through a table, and the addresses after other jumps, where it may lead.
    at_table: Option<Known>,
    after_jumps: Vec<u32>,
}

impl<'a> Walk<'a> {
    fn new(machine: &'a Machine, program: &'a Program, entry: u32) -> Self {
        let stack = machine.stack();
        let pointer = stack.pointer[0].holder().expect("the stack pointer is a register or a cell");
        let (base, home) = (made_up_stack_pointer(stack), stack.last_return_address(machine.code()) - 2);
        let mut known = Known(vec![(pointer, base)]);
        for (&slot, byte) in stack.return_address.iter().zip(home.to_le_bytes()) {
            if let Slot::Stack(offset) = slot {
                known.set(Holder::Cell(stack.space, base.wrapping_add_signed(offset)), Some(byte.into()));
            }
        }
        Self {
            machine,
            program,
            entry,
            stack,
            pointer,
            frame_pointer: program.toolchain().frame_pointer(program).and_then(Slot::holder),
            base,
            home,
            routine: Routine::default(),
            waiting: vec![(entry, known)],
            deferred: Vec::new(),
            at_table: None,
            after_jumps: Vec::new(),
        }
    }

    fn finish(mut self, routines: &mut Routines) -> Routine {
        self.drain(routines);
        // A table may lead to any line of its function that nothing else leads to.
        if let Some((known, function)) = self.at_table.take().zip(self.program.function_at(self.entry)) {
            let lines = self.program.c_lines().all().iter().map(|line| line.address);
            let mut starts: Vec<_> = lines.filter(|address| function.addresses.contains(address)).rev().collect();
            while let Some(start) = starts.pop().or_else(|| self.after_jumps.pop()) {
                if function.addresses.contains(&start) {
                    self.waiting.push((start, known.clone()));
                    self.drain(routines);
                }
            }
        }
        self.routine
    }

    fn drain(&mut self, routines: &mut Routines) {
        while routines.spent < BUDGET {
            if let Some((address, known)) = self.waiting.pop() {
                self.visit(address, known, routines);
            } else if let Some((after, known)) = self.deferred.pop() {
                self.resume(after, known, self.routine.pops.unwrap_or(0));
            } else {
                return;
            }
        }
    }

    fn depth(&self, sp: u32) -> i32 {
        self.stack.depth(self.stack.pushed(self.base, -MOST_POPPED), sp) as i32 - MOST_POPPED
    }

    fn depth_in(&self, known: &Known) -> Option<i32> {
        known.get(self.pointer).map(|sp| self.depth(sp))
    }

    /// Goes on after a call that has popped so many bytes besides its return address.
    fn resume(&mut self, after: u32, mut known: Known, pops: i32) {
        let popped = self.stack.return_address.len() as i32 + pops;
        known.set(self.pointer, known.get(self.pointer).map(|sp| self.stack.pushed(sp, -popped)));
        if !is_entry(self.machine, self.program, after) || self.program.function_at(after).is_none() {
            self.waiting.push((after, known));
        }
    }

    fn visit(&mut self, address: u32, known: Known, routines: &mut Routines) {
        let Some(depth) = self.depth_in(&known).filter(|_| !self.routine.depths.contains_key(&address)) else { return };
        self.routine.depths.insert(address, depth);
        routines.spent += 1;
        if self.routine.frame.is_none() {
            self.routine.frame = self.frame_pointer.and_then(|holder| known.get(holder)).map(|sp| self.depth(sp));
            self.routine.frame.take_if(|frame| *frame != depth);
        }
        let (lifted, mut ways) = (self.machine.lift_whole(address), Vec::new());
        let after = self.machine.in_bank_of(address, address + lifted.length);
        known.run(&lifted.effect, Vec::new(), &mut ways);
        for (edge, target, known) in ways {
            let Some(left) = self.depth_in(&known) else { continue };
            match edge {
                Edge::Call(Some(callee)) => self.call(callee, after, known, routines),
                Edge::Call(None) => {
                    self.routine.uncertain = true;
                    self.resume(after, known, 0);
                }
                Edge::Next(to) | Edge::Jump(to)
                    if to != self.entry && left == 0 && is_entry(self.machine, self.program, to) =>
                {
                    self.tail_call(address, to, routines);
                }
                Edge::Next(to) | Edge::Jump(to) => {
                    self.after_jumps.extend((to != after).then_some(after));
                    self.waiting.push((to, known));
                }
                Edge::Return | Edge::ComputedJump => {
                    if edge == Edge::Return && depth <= 0 {
                        self.routine.leaves_at.get_or_insert(depth);
                    }
                    if target == Some(self.home) {
                        self.routine.pops.get_or_insert(-left - self.stack.return_address.len() as i32);
                    } else {
                        self.routine.computes = true;
                        self.at_table.get_or_insert(known);
                    }
                }
            }
        }
    }

    fn call(&mut self, target: u32, after: u32, known: Known, routines: &mut Routines) {
        let Some(callee) = routines.get(self.machine, self.program, target) else {
            self.routine.uncertain |= target != self.entry;
            return if target == self.entry {
                self.deferred.push((after, known))
            } else {
                self.resume(after, known, 0)
            };
        };
        self.routine.uncertain |=
            callee.pops.is_none() || callee.uncertain && !is_entry(self.machine, self.program, target);
        // A function that no source defines is an endless loop, which stands for one that returns.
        let is_placeholder = || self.program.function_at(target).is_some_and(|it| it.module == PLACEHOLDERS);
        if callee.pops.is_some() || callee.computes || !callee.tails.is_empty() || is_placeholder() {
            self.resume(after, known, callee.pops.unwrap_or(0));
        }
    }

    fn tail_call(&mut self, from: u32, to: u32, routines: &mut Routines) {
        if !self.routine.tails.contains(&(from, to)) {
            self.routine.tails.push((from, to));
        }
        self.routine.leaves_at.get_or_insert(0);
        if let Some(callee) = routines.get(self.machine, self.program, to) {
            self.routine.pops = self.routine.pops.or(callee.pops);
            self.routine.computes |= callee.computes;
        }
    }
}
