//! Sharing out code among regions, when there is too much for one.
//!
//! What lies together mostly runs together, and so do a function and its only caller. The code is lined up in that
//! order, and each region owns a stretch of it. It also gets copies of the code elsewhere that it calls most, such as
//! the compiler's library.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use rustc_hash::FxHashSet;

use crate::gather::Instruction;

/// Instructions by their addresses.
pub type Code<'a> = BTreeMap<u32, &'a Instruction>;

/// The code for one region.
pub struct Part<'a> {
    pub code: Code<'a>,
    /// The addresses of the instructions that are not copies, if it has any that are.
    pub own: Option<FxHashSet<u32>>,
}

/// Cuts code into parts of at most `most` instructions, the hottest first.
pub fn divide(gathered: &BTreeMap<u32, Instruction>, most: usize) -> Vec<Part<'_>> {
    let all = line_up(gathered);
    let count = if all.len() <= most { 1 } else { all.len().div_ceil(most - most / 3) };
    let part = |own| with_copies(own, gathered, most);
    let mut chunks: Vec<_> = all.chunks(all.len().div_ceil(count).max(1)).collect();
    chunks.sort_by_cached_key(|own| Reverse(own.iter().map(|(_, it)| u64::from(it.weight)).sum::<u64>()));
    chunks.into_iter().map(part).collect()
}

/// All instructions by address, except that a function with only one call to it comes straight after that call.
fn line_up(gathered: &BTreeMap<u32, Instruction>) -> Vec<(u32, &Instruction)> {
    let mut calls = BTreeMap::<u32, u32>::new();
    gathered.values().filter_map(Instruction::callee).for_each(|function| *calls.entry(function).or_default() += 1);
    let mut rest: Code = gathered.iter().map(|(&address, instruction)| (address, instruction)).collect();
    let mut take_function = |start| {
        let (mut body, mut stack) = (Code::new(), vec![start]);
        while let Some(address) = stack.pop() {
            let Some(instruction) = rest.remove(&address) else { continue };
            body.insert(address, instruction);
            stack.extend(instruction.onward().filter(|to| !calls.contains_key(to)));
        }
        (start, body.into_iter())
    };
    let mut moved: BTreeMap<_, _> = calls.keys().copied().filter(|it| calls[it] == 1).map(&mut take_function).collect();
    let (mut line, mut stack) = (Vec::new(), vec![rest.into_iter()]);
    // Functions that are only called by each other come last.
    while let Some(mut code) = stack.pop().or_else(|| Some(moved.pop_first()?.1)) {
        let Some((address, instruction)) = code.next() else { continue };
        line.push((address, instruction));
        stack.push(code);
        stack.extend(instruction.callee().and_then(|function| moved.remove(&function)));
    }
    line
}

fn with_copies<'a>(own: &[(u32, &'a Instruction)], gathered: &'a BTreeMap<u32, Instruction>, most: usize) -> Part<'a> {
    let mut code: Code = own.iter().copied().collect();
    // An instruction runs no more often for this part than the one that leads there.
    let onward = |address, weight: u32| {
        gathered[&address].onward().filter_map(move |to| Some((weight.min(gathered.get(&to)?.weight), to)))
    };
    let mut queue: BinaryHeap<_> = own.iter().flat_map(|&(address, from)| onward(address, from.weight)).collect();
    while let Some((weight, address)) = queue.pop().filter(|_| code.len() < most) {
        if code.insert(address, &gathered[&address]).is_none() {
            queue.extend(onward(address, weight));
        }
    }
    let own = (code.len() > own.len()).then(|| own.iter().map(|&(address, _)| address).collect());
    Part { code, own }
}

/// The addresses at which the parts leave for other code.
pub fn exits(parts: &[Part]) -> FxHashSet<u32> {
    let mut exits = FxHashSet::default();
    for Part { code, .. } in parts {
        let onward = code.values().flat_map(|instruction| instruction.onward());
        exits.extend(onward.filter(|to| !code.contains_key(to)));
    }
    exits
}

#[cfg(test)]
mod tests {
    use blessim_core::Flow;

    use super::*;

    /// The order of code in which each instruction calls an address, or else returns.
    fn order(code: &[Option<u32>]) -> Vec<u32> {
        let instruction = |(address, &callee): (u32, &Option<u32>)| {
            let flow = if callee.is_some() { Flow::Call } else { Flow::Return };
            (address, Instruction { next: address + 1, edges: vec![(flow, callee)], weight: 1 })
        };
        line_up(&(0..).zip(code).map(instruction).collect()).into_iter().map(|(address, _)| address).collect()
    }

    #[test]
    fn a_function_follows_its_only_call() {
        assert_eq!(order(&[None, Some(0), None, Some(1), None]), [3, 1, 0, 2, 4]);
    }

    #[test]
    fn a_function_with_two_calls_stays_where_it_is() {
        assert_eq!(order(&[None, Some(0), Some(0), None]), [0, 1, 2, 3]);
    }

    #[test]
    fn functions_that_only_call_each_other_are_kept() {
        assert_eq!(order(&[Some(2), None, Some(0), None, None]), [4, 0, 2, 3, 1]);
    }
}
