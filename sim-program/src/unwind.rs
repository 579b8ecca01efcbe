//! Backtraces, read off the stack.
//!
//! [`crate::routine`] says where a routine's return address lies. That address is believed only if
//! the instruction before it is a call that can lead to the routine, or an interrupt is being
//! served. A tail call leaves nothing on the stack, but shows as the way from that call to the routine.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use blessim_core::{Machine, Stack};

use crate::flow::{self, Edge};
use crate::routine::{MOST_POPPED, Routine, Routines, may_be_code};
use crate::{Function, Program};

/// How far down the stack a return address is looked for.
const SEARCHED: i32 = 256;
/// The most tail calls in a row that are followed.
const LONGEST_CHAIN: usize = 8;

/// How a function came to wait for the one before it in a backtrace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// It is the one that runs.
    Running,
    /// It called.
    Call,
    /// It jumped, and so will not go on.
    TailCall,
    /// It was interrupted.
    Interrupt,
}

/// One line of a backtrace.
#[derive(Clone, Copy, Debug)]
pub struct Activation {
    /// Its next instruction, or the call or jump that it made.
    pub address: u32,
    /// How it left off there.
    pub link: Link,
    /// The stack pointer as it was entered, when its return address was on top.
    pub entry_sp: Option<u32>,
    /// Its frame pointer, if it sets one.
    pub frame_pointer: Option<u32>,
    /// Where it returns to.
    pub return_address: Option<u32>,
}

/// Reads backtraces. It remembers what it has learned of the code, which must not change.
#[derive(Clone, Default)]
pub struct Unwinder(Routines);

/// What lies behind a routine that is running.
struct Origin {
    depth: i32,
    return_address: u32,
    /// The call or, for an interrupt, nothing.
    site: Option<u32>,
    /// The tail calls since then, oldest first.
    jumps: Vec<u32>,
    /// How many bytes a bank switch has pushed on top of the return address.
    switched: i32,
}

impl Unwinder {
    /// The functions that are running, innermost first, as far as they can be told. At most `most`.
    pub fn unwind(&mut self, machine: &Machine, program: &Program, most: usize) -> Vec<Activation> {
        let stack = machine.stack();
        self.0.begin();
        let mut search = Search { machine, program, routines: &mut self.0, bank: machine.selected_bank(None) };
        let (mut address, mut sp, mut link) = (machine.linked_pc(), machine.stack_pointer(), Link::Running);
        let (mut activations, mut consumed) = (Vec::new(), 0);
        while activations.len() < most {
            let function = search.function_at(address);
            let routine = function.and_then(|function| search.routine(function.addresses.start));
            let origin = search.origin(address, sp).filter(|_| consumed < stack.size() as i32);
            let own_depth = || routine.as_ref()?.depths.get(&address).copied();
            let entry_sp =
                origin.as_ref().map(|origin| origin.depth).or_else(own_depth).map(|it| stack.pushed(sp, -it));
            let frame = routine.and_then(|routine| routine.frame);
            let frame_pointer = entry_sp.zip(frame).map(|(entry_sp, frame)| stack.pushed(entry_sp, frame));
            let return_address = origin.as_ref().map(|origin| origin.return_address);
            let activation = Activation { address, link, entry_sp, frame_pointer, return_address };
            let is_in_shared_code = origin.as_ref().is_some_and(|origin| search.leads_to_shared_code(origin));
            if function.is_some() || link != Link::Call || !is_in_shared_code {
                activations.push(activation);
            }
            let Some(origin) = origin.filter(|_| function.is_none_or(|function| function.name != "main")) else {
                break;
            };
            let jumps = origin.jumps.iter().rev().filter(|&&at| !is_in_shared_code || search.function_at(at).is_some());
            let jumped = Activation { link: Link::TailCall, frame_pointer: None, ..activation };
            activations.extend(jumps.map(|&address| Activation { address, ..jumped }));
            let popped = origin.depth
                + origin.switched
                + if origin.site.is_some() { stack } else { stack.of_handler() }.frame_size();
            (sp, consumed) = (stack.pushed(sp, -popped), consumed + popped.max(1));
            (address, link) = origin.site.map_or((origin.return_address, Link::Interrupt), |site| (site, Link::Call));
            // SDCC calls through a pointer by way of a few instructions inside the caller.
            let is_inside = function.is_some_and(|function| function.addresses.contains(&address));
            if is_inside && own_depth_is_missing(&mut search, activation.address) {
                link = activations.pop().map_or(link, |inner| inner.link);
            }
        }
        activations.truncate(most);
        activations
    }

    /// The address after a function's last instruction, which is not on record.
    pub fn end_of(&mut self, machine: &Machine, program: &Program, function: &Function) -> u32 {
        self.0.begin();
        self.0.end_of(machine, program, function)
    }

    /// How many bytes lie on top of the return address before each instruction of a routine.
    pub(crate) fn depths(&mut self, machine: &Machine, program: &Program, entry: u32) -> HashMap<u32, i32> {
        self.0.begin();
        self.0.get(machine, program, entry).map(|routine| routine.depths.clone()).unwrap_or_default()
    }

    /// The return instructions that can be reached from `entry` without entering a call.
    pub fn returns_from(&mut self, machine: &Machine, program: &Program, entry: u32) -> BTreeSet<u32> {
        let (code, mut returns, mut with_tables) = (machine.code(), BTreeSet::new(), Vec::new());
        let is_label = |address| program.symbol_at(code.cell(address)).is_some();
        flow::walk(machine, [entry], |address, edges, onward| {
            if edges.ways == [Edge::Return] {
                returns.insert(address);
            }
            // A table that is taken for code seems to jump anywhere, but C leaves its function only for a label.
            let function = program.entry_of(address);
            let may_be_table =
                function.is_some() && with_tables.contains(&function) && !program.toolchain().shares_code();
            onward.extend(
                edges.successors().filter(|&to| !may_be_table || program.entry_of(to) == function || is_label(to)),
            );
            // A jump through a table may lead anywhere in the rest of its function.
            if edges.ways.contains(&Edge::ComputedJump) {
                with_tables.push(function);
                onward.extend((edges.after..code.size()).take_while(|&next| !is_label(next)));
            }
        });
        returns
    }

    /// Whether the routine at `entry` can come to `address` without a call.
    pub fn may_reach(&mut self, machine: &Machine, program: &Program, entry: u32, address: u32) -> bool {
        self.0.begin();
        self.0.get(machine, program, entry).is_some_and(|it| it.computes || it.depths.contains_key(&address))
    }
}

fn own_depth_is_missing(search: &mut Search, address: u32) -> bool {
    let routine = search.function_at(address).and_then(|function| search.routine(function.addresses.start));
    routine.is_some_and(|routine| !routine.depths.contains_key(&address))
}

struct Search<'a> {
    machine: &'a Machine,
    program: &'a Program,
    routines: &'a mut Routines,
    /// The linked address of the bank that was selected in the frame at hand.
    bank: u32,
}

impl<'a> Search<'a> {
    fn function_at(&mut self, address: u32) -> Option<&'a Function> {
        let function = self.program.function_at(address)?;
        (address < self.routines.end_of(self.machine, self.program, function)).then_some(function)
    }

    /// Whether a call is of instructions that the optimiser has taken out of the caller.
    fn leads_to_shared_code(&self, origin: &Origin) -> bool {
        let has_no_name = |target| self.program.symbol_at(self.machine.code().cell(target)).is_none();
        let is_it = |way: &Edge| matches!(*way, Edge::Call(Some(target)) if has_no_name(target));
        self.program.toolchain().shares_code()
            && origin.site.is_some_and(|site| flow::edges(self.machine, site).ways.iter().any(is_it))
    }

    fn routine(&mut self, entry: u32) -> Option<Arc<Routine>> {
        self.routines.get(self.machine, self.program, entry)
    }

    fn origin(&mut self, address: u32, sp: u32) -> Option<Origin> {
        let function = self.function_at(address);
        let routine = function.and_then(|function| self.routine(function.addresses.start));
        if let Some((routine, &depth)) = routine.as_ref().and_then(|it| Some((it, it.depths.get(&address)?))) {
            if function.is_some_and(|function| function.interrupt) {
                return self.direct(address, sp, depth, true).or_else(|| self.interrupt(sp, depth));
            }
            if let Some(origin) = self.through_trampoline(sp, depth) {
                return Some(origin);
            }
            let least = if routine.uncertain { depth.min(0) } else { depth };
            let mut depths = (least..=depth).rev();
            let called =
                depths.find_map(|depth| self.direct(address, sp, depth, false).or_else(|| self.computed(sp, depth)));
            return called.or_else(|| self.interrupt(sp, depth));
        }
        // Where the routine starts is not known: the call that agrees on the depth tells, or else its return.
        let stack = self.machine.stack();
        let held = if stack.grows_up { sp } else { stack.depth(0, sp) } as i32;
        let mut depths = (0..SEARCHED.min(held - 1)).chain((-MOST_POPPED..0).rev());
        depths.find_map(|depth| self.direct(address, sp, depth, true)).or_else(|| {
            let depth = self.routine(address)?.leaves_at.map(|at| -at).or_else(|| self.depth_from_start(address))?;
            let called = self.direct(address, sp, depth, false).or_else(|| self.computed(sp, depth));
            called.or_else(|| self.interrupt(sp, depth))
        })
    }

    /// The depth at an address, if a routine that returns as it should starts behind the last return before it.
    fn depth_from_start(&mut self, address: u32) -> Option<i32> {
        (address.saturating_sub(SEARCHED as u32)..address).rev().find_map(|before| {
            let edges = Some(flow::edges(self.machine, before)).filter(|edges| edges.ways == [Edge::Return])?;
            let routine = self.routine(edges.after)?;
            routine.pops.and(routine.depths.get(&address).copied())
        })
    }

    /// The return address that lies under `depth` bytes of the stack.
    fn word(&self, stack: Stack, sp: u32, depth: i32) -> u32 {
        self.machine.in_bank_of(self.bank, stack.frame(self.machine.state(), stack.pushed(sp, -depth)).return_address)
    }

    /// A call, at this depth of the stack, of the routine that switches banks. The search goes on in the caller's bank.
    fn through_trampoline(&mut self, sp: u32, depth: i32) -> Option<Origin> {
        let (trampoline, switched) = self.program.toolchain().trampoline(self.program)?;
        let (stack, switched) = (self.machine.stack(), switched as i32);
        // The caller's bank lies right on top of the return address.
        let saved = self.machine.state().get(stack.space, stack.pushed(sp, 1 - depth - switched));
        let bank = self.machine.selected_bank(Some(saved));
        let return_address = self.machine.in_bank_of(bank, self.word(stack, sp, depth + switched));
        let (site, _) =
            self.calls_before(return_address).into_iter().find(|&(_, target)| target == Some(trampoline))?;
        self.bank = bank;
        Some(Origin { depth, return_address, site: Some(site), jumps: Vec::new(), switched })
    }

    /// [`Machine::calls_before`], but none in what is known to be data.
    fn calls_before(&self, address: u32) -> Vec<(u32, Option<u32>)> {
        if may_be_code(self.program, address.wrapping_sub(1)) { self.machine.calls_before(address) } else { Vec::new() }
    }

    /// A call, at this depth of the stack, that leads to `address`; if `exact`, to just that depth.
    fn direct(&mut self, address: u32, sp: u32, depth: i32, exact: bool) -> Option<Origin> {
        let return_address = self.word(self.machine.stack(), sp, depth);
        self.calls_before(return_address).into_iter().find_map(|(site, target)| {
            let mut chains = Vec::new();
            self.chains(target?, (address, exact.then_some(depth)), &mut Vec::new(), &mut chains);
            // Of several ways, only what they share is certain.
            let (first, others) = chains.split_first()?;
            let jumps = first.iter().copied().filter(|jump| others.iter().all(|chain| chain.contains(jump))).collect();
            Some(Origin { depth, return_address, site: Some(site), jumps, switched: 0 })
        })
    }

    /// Finds the runs of tail calls that lead from `entry` to an address at a depth.
    fn chains(&mut self, entry: u32, goal: (u32, Option<i32>), way: &mut Vec<u32>, chains: &mut Vec<Vec<u32>>) {
        let Some(routine) = self.routine(entry) else { return };
        if let Some(depth) = routine.depths.get(&goal.0).copied().or_else(|| self.behind_table(&routine, goal.0)) {
            chains.extend(
                goal.1.is_none_or(|wanted| wanted == depth || routine.uncertain && wanted < depth).then(|| way.clone()),
            );
            return;
        }
        for &(jump, target) in &routine.tails {
            if way.len() < LONGEST_CHAIN && chains.len() < LONGEST_CHAIN && !way.contains(&jump) {
                way.push(jump);
                self.chains(target, goal, way, chains);
                way.pop();
            }
        }
    }

    /// The depth at an address that a routine reaches only through a table, if the code there joins the rest.
    fn behind_table(&mut self, routine: &Routine, address: u32) -> Option<i32> {
        let onward = routine.computes.then(|| self.routine(address))??;
        let joins = onward.depths.iter().filter_map(|(at, since)| Some((at, routine.depths.get(at)? - since)));
        joins.min().map(|(_, depth)| depth)
    }

    /// A call, at this depth of the stack, that goes on through a pointer.
    fn computed(&mut self, sp: u32, depth: i32) -> Option<Origin> {
        let return_address = self.word(self.machine.stack(), sp, depth);
        let mut calls = self.calls_before(return_address).into_iter();
        let mut computes = |target| self.routine(target).is_some_and(|routine| routine.computes);
        let (site, _) = calls.find(|(_, target)| target.is_none_or(&mut computes))?;
        Some(Origin { depth, return_address, site: Some(site), jumps: Vec::new(), switched: 0 })
    }

    fn interrupt(&self, sp: u32, depth: i32) -> Option<Origin> {
        self.machine.in_interrupt().then(|| Origin {
            depth,
            return_address: self.word(self.machine.stack().of_handler(), sp, depth),
            site: None,
            jumps: Vec::new(),
            switched: 0,
        })
    }
}
