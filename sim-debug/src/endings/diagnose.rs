//! Deciding how the firmware stands.

use blessim_core::{Clocks, Goal, Machine};
use blessim_program::flow::{self, Edge};
use blessim_program::{Activation, LastStatement, Unwinder};

use super::awaited::{self, Why};
use super::board;
use super::handlers::with_handlers;
use super::loops::{Loop, callers};
use super::main_watch::MainWatch;
use super::paths::{Paths, Point, Start};
use super::rest::{Rest, Standing};
use super::shape::Routine;
use super::world::{Activity, Premises, World};
use crate::{Reason, Target, lines};

/// How many instructions a handler is given to return.
const LONGEST_HANDLER: usize = 20_000;

/// How the firmware stands after a run that ended for `reason`. `None` if it may still be on its way.
///
/// The machine itself finds the loops and sleeps that nothing disturbs, and for those there is always an answer.
/// While devices are active, there is one only if it can be proved that no handler ends the wait.
pub fn diagnose(target: &mut Target, main: &MainWatch, reason: &Reason) -> Option<Rest> {
    let mut rest =
        if target.machine.circuit().is_empty() { find_rest(target, reason) } else { on_board(target, reason) }?;
    let routine = |address| Routine::at(&target.machine, &target.program, address);
    let has_stopped_here = main.stopped_at().is_some_and(|pc| routine(pc).name == routine(rest.address).name);
    // Start-up code has an `exit` of its own, which only halts.
    if main.has_returned()
        || rest.function.as_deref() == Some("exit")
        || has_stopped_here && rest.standing == Standing::DeadEnd
    {
        rest.standing = Standing::Exited;
    } else if rest.standing != Standing::Ended {
        rest.line = lines::describe(target, rest.address).line.map(|line| line.to_string());
    }
    Some(rest)
}

fn find_rest(target: &mut Target, reason: &Reason) -> Option<Rest> {
    let is_settled = matches!(reason, Reason::Stuck | Reason::Halted);
    let end_of_main = end_of_main(target);
    let mut later = (!is_settled && target.machine.in_interrupt()).then(|| after_handler(&target.machine)).flatten();
    let world =
        &mut World::new(later.as_mut().unwrap_or(&mut target.machine), &target.program, &target.traps, end_of_main);
    // The proofs know only the addresses that the CPU has.
    let is_far = |caller: &Activation| caller.address >= world.machine.code().size();
    if world.machine.bank_switch().is_some()
        && Unwinder::default().unwind(world.machine, world.program, 64).iter().any(is_far)
    {
        return is_settled.then(|| Rest::new(world, Standing::Waits, world.machine.linked_pc(), Vec::new()));
    }
    match reason {
        Reason::Halted => Some(asleep(world)),
        Reason::Stuck => Some(settled(world)),
        _ => running(world),
    }
}

/// On a board, a wait may also be for a key, or for a part that has been spoken to in vain.
fn on_board(target: &mut Target, reason: &Reason) -> Option<Rest> {
    if let Some(rest) = find_rest(target, reason) {
        let for_key = board::waits_for_outside(&rest).then(|| board::as_wait_for_key(&mut target.machine, &rest));
        return for_key.flatten().or(Some(rest));
    }
    target.machine.presume_parts_silent(true);
    let rest = find_rest(target, reason);
    target.machine.presume_parts_silent(false);
    let mut rest = rest.filter(|rest| rest.is_stuck() && board::waits_for_outside(rest))?;
    if !board::stays_silent(&target.machine) {
        return None;
    }
    for awaited in rest.awaited.iter_mut().filter(|it| it.is_device && matches!(it.why, Why::Outside(_))) {
        awaited.why = Why::Outside("but no part on the board answers");
    }
    board::as_wait_for_key(&mut target.machine, &rest).or(Some(rest))
}

/// The last statement of `main` in its source.
fn end_of_main(target: &mut Target) -> Option<LastStatement> {
    let main = target.program.function_at(target.program.symbol("main").ok()?.address)?.addresses.start;
    lines::describe(target, main).line?.file.last_statement("main")
}

/// The diagnosis of a loop that the machine has found it cannot leave.
fn settled(world: &mut World) -> Rest {
    let premises = Premises::new(Activity::Settled);
    let paths = Paths::search(world, &premises, Start::Here);
    let found = paths.and_then(|paths| Loop::new(world, &paths, &premises)?.judge(world, false));
    found.unwrap_or_else(|| Rest::new(world, Standing::Waits, world.machine.pc(), Vec::new()))
}

/// A copy of the machine, run on to the end of the handlers, if they end.
fn after_handler(machine: &Machine) -> Option<Machine> {
    let mut copy = board::copy_of(machine);
    for _ in 0..LONGEST_HANDLER {
        if !copy.in_interrupt() {
            return Some(copy);
        }
        let instructions = copy.counters().instructions + 1;
        let clocks = copy.counters().clocks + Clocks(1 << 10);
        copy.run(&Goal { instructions, ..Goal::until(clocks) });
    }
    None
}

/// The diagnosis while devices are active, if it can be proved that they do not end the loop.
fn running(world: &mut World) -> Option<Rest> {
    let alone = Premises::new(Activity::Running);
    let paths = Paths::search(world, &alone, Start::Here)?;
    // What is no loop without the handlers is none with them.
    let found = Loop::new(world, &paths, &alone)?;
    let is_bare = found.is_bare();
    let verdict = if is_bare { found.judge(world, false) } else { None };
    match with_handlers(world, paths) {
        Some((paths, premises)) => {
            let rest = if is_bare { verdict } else { Loop::new(world, &paths, &premises)?.judge(world, false) }?;
            Some(Rest { is_silent: !premises.shared.has_output && !paths.stores().has_output, ..rest })
        }
        // Handlers that cannot be followed may switch tasks, and this may be the idle one.
        None => verdict
            .filter(|rest| !rest.is_stuck() || callers(world, &[rest.address].into()).is_some())
            .map(|rest| Rest { is_silent: false, ..rest }),
    }
}

/// The diagnosis of a CPU that sleeps, with nothing to wake it.
fn asleep(world: &mut World) -> Rest {
    let (pc, wakers) = (world.machine.pc(), awaited::wakers(world));
    // The instruction that put it to sleep ends here.
    let address = world.machine.code().wrap(pc.wrapping_sub(1));
    let premises = Premises::new(Activity::Running);
    let paths = Paths::search(world, &premises, Start::Here);
    let found = paths.as_ref().and_then(|paths| Loop::new(world, paths, &premises));
    let is_in_loop = found.is_some();
    let verdict = found.and_then(|found| found.judge(world, true));
    let routine = Routine::at(world.machine, world.program, address);
    let is_assembler = routine.is_assembler || Routine::at(world.machine, world.program, pc).is_assembler;
    let is_last = routine.is_main() && routine.only_returns_from(pc) && !routine.can_skip(&[address].into())
        || routine.is_main()
            && !routine.repeats(pc)
            && routine.only_ends_from(pc)
            && routine.has_one_way_to(pc)
            && routine.ends_with(&[pc].into())
            && !matches!(world.end_of_main, Some(LastStatement::Choice | LastStatement::NestedLoops))
        || paths.is_some_and(|paths| only_ends(world, &paths));
    let standing = match verdict {
        _ if is_assembler || is_last => Standing::Ended,
        Some(rest) => return rest,
        None if wakers.iter().any(|it| it.why == Why::EndOfInput) => Standing::EndOfInput,
        None if is_in_loop && wakers.iter().any(|it| it.why.is_outside()) => Standing::Idle,
        None => Standing::Waits,
    };
    Rest::new(world, standing, address, wakers)
}

/// Whether code that woke up would go straight on to a jump to itself at the end of `main`.
fn only_ends(world: &World, paths: &Paths) -> bool {
    let Some(last) = paths.points.last() else { return false };
    let (routine, part) = (Routine::at(world.machine, world.program, last.pc), [last.pc].into());
    let stores = |point: &Point| point.deeds.stores.writes.0.keys().any(|&holder| !world.is_register(holder));
    paths.points.iter().all(|point| point.next.len() == 1 && !stores(point))
        && flow::edges(world.machine, last.pc).ways == [Edge::Jump(last.pc)]
        && routine.is_end_of_main(&part, world.end_of_main)
}
