//! Choosing the instructions to compile.

use std::collections::{BTreeMap, BinaryHeap};

use blessim_core::lift::{Arg, Lifted};
use blessim_core::{Flow, marks};
use rustc_hash::FxHashSet;

use crate::operand;
use crate::patches::VOLATILE;
use crate::survey::{Selection, Survey};

/// The most instructions in a region that is compiled at its first visit.
const LARGEST_COLD: usize = 100;
/// The most instructions in a function that is compiled again with its callers.
const LARGEST_SMALL: usize = 48;

/// What is kept of an instruction until its region is planned. Keeping it lifted would take ten times the memory.
pub struct Instruction {
    /// The address after it.
    pub next: u32,
    /// Each way out of it, and where that leads if it is known.
    pub edges: Vec<(Flow, Option<u32>)>,
    /// About how often it has run.
    pub weight: u32,
}

impl Instruction {
    pub fn has(&self, flow: Flow) -> bool {
        self.edges.iter().any(|edge| edge.0 == flow)
    }

    /// The function that it calls, if that is known.
    pub fn callee(&self) -> Option<u32> {
        self.edges.iter().find(|edge| edge.0 == Flow::Call)?.1
    }

    /// The known addresses that run after it. For a call, those are the function and the return address.
    pub fn onward(&self) -> impl Iterator<Item = u32> {
        self.edges.iter().flat_map(move |&(flow, to)| [to, (flow == Flow::Call).then_some(self.next)]).flatten()
    }
}

/// Finds the code that the survey asks for, the hottest first.
pub fn gather(survey: &Survey) -> BTreeMap<u32, Instruction> {
    let thresholds = survey.thresholds;
    let seeds = survey.heat.iter().filter(|&(_, &heat)| heat >= thresholds.hot);
    // Each weight, whether the instruction before leads straight there, and address.
    let mut queue: BinaryHeap<_> = seeds.map(|(&address, &heat)| (heat, false, address)).collect();
    let (enough, most) = match survey.selection {
        Selection::Hottest(count) => (count, thresholds.largest_region),
        Selection::Everything => (usize::MAX, thresholds.cache / 2),
        Selection::FirstVisit(room) => {
            queue.push((thresholds.hot, true, survey.state.pc));
            (usize::MAX, room.clamp(1, LARGEST_COLD))
        }
    };
    let (mut gathered, mut visited) = (BTreeMap::new(), FxHashSet::<u32>::default());
    let mut called = FxHashSet::default();
    while let Some((weight, follows, address)) = queue.pop() {
        if visited.len() >= if follows { most } else { enough.min(most) } {
            break;
        }
        if (survey.selection != Selection::Everything && survey.entries.contains(&address)) || !visited.insert(address)
        {
            continue;
        }
        let (instruction, can_compile) = examine(survey, address, weight);
        let next = instruction.next;
        // What only the interpreter can run probably goes on to the next instruction.
        if instruction.edges.is_empty() || instruction.has(Flow::Next) {
            queue.push((weight.max(survey.heat(next)), true, next));
        }
        let warm = instruction.onward().filter(|&to| survey.heat(to) >= thresholds.warm);
        queue.extend(warm.map(|to| (survey.heat(to), false, to)));
        if let [(Flow::Call, Some(function))] = instruction.edges[..]
            && matches!(survey.selection, Selection::Hottest(_))
            && survey.entries.contains(&function)
            && called.insert(function)
            && let Some(copy) = small_function(survey, function, weight)
        {
            visited.extend(copy.keys());
            gathered.extend(copy);
        }
        gathered.extend(can_compile.then_some((address, instruction)));
    }
    add_up_weights(survey, &mut gathered);
    gathered
}

/// Gives an instruction, and whether it can be compiled.
fn examine(survey: &Survey, address: u32, weight: u32) -> (Instruction, bool) {
    let (lifted, bytes) = lift(survey, address);
    let known = |next| if let Arg::Constant(address) = next { Some(address) } else { None };
    let edges = lifted.outcomes().iter().map(|outcome| (outcome.flow, known(outcome.next))).collect();
    let is_volatile = bytes.iter().any(|at| survey.patched.get(at).is_some_and(|&count| count >= VOLATILE));
    let is_marked = survey.marks[survey.layout.code().home(address)] & marks::ON_FETCH != 0;
    let next = survey.layout.code().wrap(address + lifted.length);
    (Instruction { next, edges, weight }, !is_volatile && !is_marked)
}

/// All of a function, if it is small and calls no other. A region is better off with a copy of it than with two hops.
fn small_function(survey: &Survey, start: u32, weight: u32) -> Option<BTreeMap<u32, Instruction>> {
    let (mut code, mut stack) = (BTreeMap::new(), vec![start]);
    while let Some(address) = stack.pop() {
        if code.contains_key(&address) {
            continue;
        }
        let (instruction, can_compile) = examine(survey, address, weight);
        if !can_compile || instruction.has(Flow::Call) || code.len() == LARGEST_SMALL {
            return None;
        }
        stack.extend(instruction.onward());
        code.insert(address, instruction);
    }
    Some(code)
}

/// Gives an instruction, and where the bytes lie on which that depends.
pub fn lift(survey: &Survey, address: u32) -> (Lifted, Vec<usize>) {
    let (code, lifted) = (survey.layout.code(), survey.cpu.lift(&survey.state, address));
    let mut bytes: Vec<_> = (0..lifted.length).map(|n| survey.state.map().locate(code, address + n)).collect();
    // An observer's consent is for one destination.
    let patched = bytes.iter().position(|at| survey.patched.contains_key(at)).filter(|_| survey.quiet.is_none());
    if let Some(n) = patched
        && let Some(general) = operand::lift_for_any(survey, address, code.wrap(address + n as u32))
    {
        bytes.remove(n);
        return (general, bytes);
    }
    (lifted, bytes)
}

/// Heat counts only jumps. This adds what comes from the instruction before.
fn add_up_weights(survey: &Survey, gathered: &mut BTreeMap<u32, Instruction>) {
    let mut arriving = None;
    for (&address, instruction) in gathered.iter_mut().filter(|_| !survey.heat.is_empty()) {
        if let Some((_, weight)) = arriving.filter(|&(to, _)| to == address) {
            instruction.weight = survey.heat(address).saturating_add(weight);
        }
        let goes_on = instruction.has(Flow::Next);
        arriving = goes_on.then_some((instruction.next, instruction.weight));
    }
}
