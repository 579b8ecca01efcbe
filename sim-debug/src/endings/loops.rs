//! The loop that the firmware cannot leave, and what it means that it is there.

use std::collections::{BTreeMap, BTreeSet};

use blessim_core::Driver;
use blessim_core::forecast::{Holder, Writes};
use blessim_program::{Activation, LastStatement, Link, Scope, Unwinder, flow};

use super::awaited::{self, Awaited, Subject, Why};
use super::handlers::comes;
use super::paths::Paths;
use super::rest::{Rest, Standing};
use super::shape::{Nest, Routine, acts};
use super::world::{Activity, Address, Premises, World};

/// A loop that reads more cells than this is no wait.
const MOST_CELLS: usize = 64;
/// A loop of more instructions than this, with those that it calls, does more than count or blink.
const LONGEST_PASTIME: usize = 64;
/// How far down the stack a function's own locals are taken to reach.
const LARGEST_FRAME: i32 = 32;

/// The functions that wait for the one with these instructions, innermost first, if they lead to `main` or a handler.
pub fn callers(world: &World, running: &BTreeSet<u32>) -> Option<Vec<Activation>> {
    let activations = Unwinder::default().unwind(world.machine, world.program, 64);
    let own = activations.iter().position(|activation| running.contains(&activation.address)).unwrap_or(0);
    let is_main = |it: &Activation| Routine::at(world.machine, world.program, it.address).is_main();
    let end = activations.iter().position(is_main).map(|main| main + 1);
    let end = end.or(world.machine.in_interrupt().then_some(activations.len()))?;
    Some(activations.get(own + 1..end)?.to_vec())
}

/// Whether a caller has a main loop of its own: around its call, or after it.
fn has_main_loop(world: &World, caller: &Activation) -> bool {
    let routine = Routine::at(world.machine, world.program, caller.address);
    caller.link == Link::Call && (routine.repeats(caller.address) || routine.leads_to_main_loop(caller.address))
}

/// The loop that the firmware is in, and cannot leave.
pub struct Loop<'a> {
    paths: &'a Paths,
    premises: &'a Premises,
    /// Its instructions, without those of the functions that it calls.
    running: BTreeSet<u32>,
    /// The variables and device registers that it reads, each with an instruction that does so.
    reads: BTreeMap<Address, u32>,
    /// Whether it sends something out, changes a variable or follows something that changes.
    works: bool,
    /// Whether it reads a device, or a variable that a handler changes.
    listens: bool,
    /// Whether it sends something out, or moves a pin.
    has_output: bool,
    /// Whether it is so short that its work may only be a way to pass the time.
    is_short: bool,
}

impl<'a> Loop<'a> {
    pub fn new(world: &mut World, paths: &'a Paths, premises: &'a Premises) -> Option<Self> {
        let points = paths.cycle()?;
        let outermost = points.iter().map(|point| point.calls.len()).min()?;
        let running = points.iter().filter(|point| point.calls.len() == outermost).map(|point| point.pc).collect();
        let depths = points.iter().map(|point| point.depth);
        let (shallowest, deepest) = (depths.clone().min()?, depths.max()?);
        let frame = if world.program.has_debug_info() { LARGEST_FRAME } else { 0 };
        let is_temporary = |world: &World, holder| {
            let Holder::Cell(space, address) = holder else { return true };
            let is_local = match world.variable((space, address)) {
                Some(symbol) => matches!(symbol.scope, Scope::Local(_)),
                None => world.is_stacked(holder, shallowest + 1 - frame..=deepest),
            };
            is_local
                || world.is_register(holder)
                || world.program.segment_at(space.cell(address)).is_some_and(|segment| segment.overlaid)
        };
        let mut writes = Writes::default();
        let stores = points.iter().flat_map(|point| &point.deeds.stores.writes.0);
        stores.for_each(|(&holder, &changed)| writes.add(holder, changed));
        let mut reads = BTreeMap::new();
        for (&(space, address), point) in points.iter().flat_map(|it| it.deeds.reads.iter().map(move |cell| (cell, it)))
        {
            let holder = Holder::Cell(space, address);
            let is_passing = world.is_register(holder) || writes.has(space, address) && is_temporary(world, holder);
            // Setting one bit of a device's register reads the others, but does not wait for them.
            let is_modified =
                point.deeds.stores.writes.has(space, address) && world.facts((space, address)).device != 0;
            if !is_passing && !is_modified {
                reads.entry((space, address)).or_insert(point.pc);
            }
        }
        let listens = points.iter().any(|point| point.deeds.listens);
        let has_output = points.iter().any(|point| point.deeds.stores.has_output);
        let mut changes_variable = |(&holder, &changed): (&Holder, &u32)| match holder {
            Holder::Cell(space, address) if changed != 0 && !is_temporary(world, holder) => {
                changed as u8 & !world.facts((space, address)).device != 0 && !is_control(world, (space, address))
            }
            _ => false,
        };
        let works = writes.0.iter().any(&mut changes_variable)
            || has_output
            || points.iter().any(|point| !point.deeds.stores.indexed.is_empty())
            || listens && points.iter().any(|point| point.next.len() > 1);
        let works = works && premises.activity != Activity::Settled;
        let is_short = points.len() <= LONGEST_PASTIME;
        Some(Self { paths, premises, running, reads, works, listens, has_output, is_short })
    }

    /// Whether it reads no variable and does no work, so that no handler can matter to it.
    pub fn is_bare(&self) -> bool {
        self.reads.is_empty() && !self.works
    }

    /// What it waits for, the most telling first, each with the instruction that reads it.
    fn awaited(&self, world: &mut World) -> Vec<(Awaited, u32)> {
        let (stores, mut awaited) = (self.paths.stores(), Vec::new());
        // A function's result only passes through the registers that it is returned in.
        let scratch: Vec<_> = world.program.toolchain().scratch().iter().filter_map(|slot| slot.holder()).collect();
        for (&cell, &reader) in self.reads.iter().filter(|(cell, _)| !scratch.contains(&Holder::Cell(cell.0, cell.1))) {
            if let mask @ 1.. = awaited::deciding_bits(world, self.premises, self.paths, cell) {
                awaited.push((awaited::explain(world, self.premises, &stores, cell, mask), reader));
            }
        }
        awaited.sort_by_key(|(awaited, _)| awaited.why);
        awaited
    }

    /// What it means that the firmware is in this loop. `None` if the loop is ordinary work.
    pub fn judge(&self, world: &mut World, is_asleep: bool) -> Option<Rest> {
        let first = *self.running.first()?;
        let nest = Routine::at(world.machine, world.program, first).nest(&self.running);
        let is_endless = nest.exits.is_empty() && nest.is_outermost;
        if self.works && is_endless && self.is_in_handler(world) {
            return Some(Rest::new(world, Standing::DeadEnd, first, Vec::new()));
        }
        let may_blink = || self.is_short && self.has_turned_off(world, &nest);
        if self.reads.len() > MOST_CELLS || self.works && is_endless && self.listens && !may_blink() {
            return None;
        }
        let (awaited, readers): (Vec<_>, Vec<_>) = self.awaited(world).into_iter().unzip();
        let whys = || awaited.iter().map(|awaited| awaited.why);
        let is_hopeless = whys().any(Why::is_hopeless) && !whys().any(Why::is_outside);
        let standing = if awaited.is_empty() && is_endless {
            self.judge_endless(world, &nest, is_asleep)?
        } else if self.works {
            let waits = is_hopeless && !self.is_main_loop(world, &nest, &awaited);
            (waits || self.only_passes_time(world, &nest, &awaited)).then_some(Standing::Waits)?
        } else if whys().any(|why| why == Why::EndOfInput) {
            Standing::EndOfInput
        } else if !is_hopeless && self.is_main_loop(world, &nest, &awaited) {
            Standing::Idle
        } else {
            Standing::Waits
        };
        let (address, is_bare) = (readers.first().copied().unwrap_or(first), awaited.is_empty());
        let awaited =
            if is_bare && standing != Standing::DeadEnd && is_asleep { awaited::wakers(world) } else { awaited };
        Some(Rest::new(world, standing, address, awaited))
    }

    /// For a loop that has no way out, and waits for nothing.
    fn judge_endless(&self, world: &mut World, nest: &Nest, is_asleep: bool) -> Option<Standing> {
        let interrupts = world.machine.interrupts(&Writes::default());
        let wakers = awaited::wakers(world);
        let routine = Routine::at(world.machine, world.program, *self.running.first()?);
        let is_last = || routine.ends_with(&nest.addresses);
        // Whether it is what `main` was heading for, by the last call of each function on the way.
        let is_goal = || {
            let callers = callers(world, &self.running).unwrap_or_default();
            // As in `for (;;) run();`.
            let is_endless_call = callers.len() == 1 && routine.never_returns();
            let is_last_call = |caller: &Activation| {
                let routine = Routine::at(world.machine, world.program, caller.address);
                let is_on_the_way = if routine.repeats(caller.address) {
                    !is_endless_call || routine.can_go_round(caller.address)
                } else {
                    self.is_short && has_main_loop(world, caller)
                };
                caller.link != Link::Interrupt && !is_on_the_way && routine.ends_with(&[caller.address].into())
            };
            is_last() && callers.iter().all(is_last_call)
        };
        if self.works {
            // A loop that only blinks is a panic, if the firmware has something else that it should be doing.
            return (!routine.is_assembler && (!is_goal() || self.is_nested_in_main(world, nest)))
                .then_some(Standing::DeadEnd);
        }
        let is_woken = interrupts.iter().any(|it| comes(it, Activity::Running)) && !is_asleep
            || wakers.iter().any(|it| it.why.is_outside());
        let has_slept = is_asleep || world.machine.since_reset().asleep.0 != 0;
        let is_still = self.running.len() == 1 || has_slept || self.premises.activity == Activity::Settled;
        Some(if routine.is_assembler && is_still || routine.is_end_of_main(&nest.addresses, world.end_of_main) {
            Standing::Ended
        } else if routine.is_assembler || self.has_tasks(world, nest) && is_goal() {
            Standing::Idle
        } else if routine.is_main() || !has_slept || !is_woken || !is_goal() {
            Standing::DeadEnd
        } else if wakers.iter().any(|it| it.why == Why::EndOfInput) {
            Standing::EndOfInput
        } else {
            Standing::Idle
        })
    }

    /// Whether it runs as part of a handler that is written in C.
    fn is_in_handler(&self, world: &World) -> bool {
        let is_handler = |address| world.program.function_at(address).is_some_and(|function| function.interrupt);
        let callers = || callers(world, &self.running).unwrap_or_default().into_iter().map(|caller| caller.address);
        world.machine.in_interrupt() && self.running.first().copied().into_iter().chain(callers()).any(is_handler)
    }

    /// For an endless loop: whether the source of `main` has it on a condition, inside another loop.
    fn is_nested_in_main(&self, world: &World, nest: &Nest) -> bool {
        let routine = nest.addresses.first().map(|&first| Routine::at(world.machine, world.program, first));
        world.end_of_main == Some(LastStatement::NestedLoops)
            && routine.is_some_and(|routine| routine.is_main() && routine.has_other_loop(&nest.addresses))
    }

    /// For an endless loop: whether the firmware has left its main loop, or the way there, to come here.
    fn has_turned_off(&self, world: &World, nest: &Nest) -> bool {
        let Some(&first) = self.running.first() else { return false };
        let routine = Routine::at(world.machine, world.program, first);
        self.is_nested_in_main(world, nest)
            || routine.is_main()
                && world.end_of_main != Some(LastStatement::Choice)
                && !routine.ends_with(&nest.addresses)
                && routine.has_other_loop(&nest.addresses)
            || callers(world, &self.running).is_some_and(|callers| callers.iter().any(|it| has_main_loop(world, it)))
    }

    /// For a loop that works: whether it only counts or blinks while it waits, on the way to something else.
    fn only_passes_time(&self, world: &mut World, nest: &Nest, awaited: &[Awaited]) -> bool {
        let Some(&first) = self.running.first() else { return false };
        let polls_device = awaited.iter().any(|it| it.is_device);
        let has_set_flag = awaited.iter().any(
            |it| matches!(it.subject, Subject::Bits { cell, mask, .. } if world.machine.peek(cell) as u8 & mask != 0),
        );
        // As in `while (running) { … }`.
        let runs_on_flag = has_set_flag && self.has_output && !polls_device;
        let routine = Routine::at(world.machine, world.program, first);
        if !self.is_short
            || runs_on_flag
            || routine.is_assembler
            || awaited.iter().any(|it| it.why == Why::EndOfInput)
            || nest.is_outermost && (nest.exits.is_empty() || self.has_tasks(world, nest))
        {
            return false;
        }
        let goes_on = |caller: &Activation| {
            let after = flow::edges(world.machine, caller.address).after;
            caller.link == Link::Call && !Routine::at(world.machine, world.program, after).only_ends_from(after)
        };
        let is_held_up = |caller: &Activation| has_main_loop(world, caller) || polls_device && goes_on(caller);
        !nest.is_outermost
            || self.is_in_handler(world)
            || routine.is_while(nest) && nest.exits.iter().flatten().any(|&exit| routine.leads_to_main_loop(exit))
            || callers(world, &self.running).is_some_and(|callers| callers.iter().any(is_held_up))
    }

    /// Whether it is the loop in which the firmware is meant to stay, and not a wait on the way to something else.
    fn is_main_loop(&self, world: &World, nest: &Nest, awaited: &[Awaited]) -> bool {
        let Some(&first) = self.running.first() else { return false };
        let routine = Routine::at(world.machine, world.program, first);
        let has_variable = awaited.iter().any(|it| matches!(it.why, Why::Unchanging(_)));
        let has_outside = awaited.iter().any(|it| it.why.is_outside());
        let only_returns = || nest.exits.iter().all(|exit| exit.is_none_or(|to| routine.only_returns_from(to)));
        // As in `while (running) { … }`.
        let has_flag = || {
            has_variable
                && (routine.is_main() && (self.works || only_returns())
                    || has_outside && (routine.is_main() || routine.is_assembler))
        };
        let is_in_handler = world.machine.in_interrupt() && !routine.is_main() && !routine.is_assembler;
        nest.is_outermost
            && !is_in_handler
            && (nest.exits.is_empty()
                || nest.addresses.len() > self.running.len() && self.has_tasks(world, nest)
                || has_flag())
    }

    /// Whether the part of the nest that does not run calls or stores anything.
    fn has_tasks(&self, world: &World, nest: &Nest) -> bool {
        nest.addresses.difference(&self.running).any(|&address| acts(world.machine, address))
    }
}

/// Whether a cell is one of the chip's own registers, such as the one that enables interrupts.
fn is_control(world: &mut World, (space, address): Address) -> bool {
    world.machine.inspect(|board, bus| board.driver(bus, space.cell(address))) != Driver::Cpu
}
