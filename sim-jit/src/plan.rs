//! The shape of a region: where its blocks start, and where its returns probably go.

use std::cmp::Reverse;

use blessim_core::Flow;
use blessim_core::lift::Lifted;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::assumptions::marks_by_space;
use crate::divide::Code;
use crate::gather::{Instruction, lift};
use crate::survey::{Selection, Survey};

/// A return is compared with this many call sites before it is looked up.
const RETURN_GUESSES: usize = 4;
/// The most instructions in a function that is copied into the blocks that call it.
const LARGEST_COPY: usize = 24;

/// A region, ready to translate.
pub struct Plan<'a> {
    pub survey: &'a Survey,
    pub code: FxHashMap<u32, &'a Instruction>,
    pub lifted: FxHashMap<u32, Lifted>,
    /// Where the bytes of its instructions lie, apart from operands that it loads.
    pub bytes: FxHashSet<usize>,
    pub marks_by_space: Vec<u8>,
    /// The instructions at which code outside the region may want to start, the hottest first.
    pub open: Vec<u32>,
    /// Those, and the instructions at which paths join.
    pub heads: FxHashSet<u32>,
    /// For each return instruction, where it probably goes and how often.
    pub returns: FxHashMap<u32, Vec<(u32, u32)>>,
    /// The functions that are so small that a call had better be replaced by a copy.
    pub small: FxHashSet<u32>,
}

impl<'a> Plan<'a> {
    /// Other regions leave for the addresses in `exits`.
    pub fn new(survey: &'a Survey, code: &Code<'a>, exits: &FxHashSet<u32>) -> Self {
        let mut ways_in = FxHashMap::<u32, u32>::default();
        for instruction in code.values() {
            let mut targets: Vec<_> = instruction.edges.iter().filter_map(|&(_, to)| to).collect();
            targets.dedup();
            targets.into_iter().for_each(|to| *ways_in.entry(to).or_default() += 1);
        }
        let calls = calls(code);
        let of_calls: FxHashSet<_> = calls.iter().flat_map(|&(to, after)| [to, Some(after)]).flatten().collect();
        let is_eager = matches!(survey.selection, Selection::FirstVisit(_));
        let is_open = |address: &u32| match ways_in.get(address) {
            None => true,
            Some(&ways) => {
                let is_first = is_eager && (ways > 1 || *address == survey.state.pc);
                is_first || of_calls.contains(address) || exits.contains(address)
            }
        };
        let mut open: Vec<_> = code.keys().copied().filter(is_open).collect();
        open.extend(unreached(code, &open));
        open.sort_by_key(|address| Reverse(code[address].weight));
        let joins = code.keys().copied().filter(|address| ways_in.get(address) != Some(&1));
        let mut plan = Self {
            survey,
            code: code.iter().map(|(&address, &instruction)| (address, instruction)).collect(),
            lifted: FxHashMap::default(),
            bytes: FxHashSet::default(),
            marks_by_space: marks_by_space(survey.layout.spaces(), &survey.marks),
            heads: joins.chain(open.iter().copied()).collect(),
            open,
            returns: FxHashMap::default(),
            small: FxHashSet::default(),
        };
        code.keys().for_each(|&address| plan.lift(address));
        plan.follow_calls(&calls);
        plan
    }

    fn lift(&mut self, address: u32) {
        let (code, (mut lifted, bytes)) = (self.survey.layout.code(), lift(self.survey, address));
        if let Some(quiet) = &self.survey.quiet {
            let next = code.wrap(address + lifted.length);
            quiet.prune(&mut lifted, self.survey.state.map().locate(code, address), next);
        }
        self.bytes.extend(bytes);
        self.lifted.insert(address, lifted);
    }

    fn follow_calls(&mut self, calls: &[(Option<u32>, u32)]) {
        let mut callers = FxHashMap::<u32, Vec<(u32, u32)>>::default();
        for &(function, after) in calls {
            if let (Some(function), Some(site)) = (function, self.code.get(&after)) {
                callers.entry(function).or_default().push((after, site.weight));
            }
        }
        for (function, sites) in callers {
            let (mut stack, mut visited, mut is_tree) = (vec![function], FxHashSet::default(), true);
            while let Some(address) = stack.pop() {
                let Some(instruction) = self.code.get(&address) else { continue };
                if !visited.insert(address) {
                    is_tree = false;
                    continue;
                }
                for &edge in &instruction.edges {
                    is_tree &= edge.0 != Flow::Call;
                    match edge {
                        (Flow::Call, _) => stack.push(instruction.next),
                        (_, Some(to)) => stack.push(to),
                        (Flow::Return, None) => self.returns.entry(address).or_default().extend(&sites),
                        _ => {}
                    }
                }
            }
            if is_tree && visited.len() <= LARGEST_COPY && self.survey.selection == Selection::Everything {
                self.small.insert(function);
            }
        }
        for sites in self.returns.values_mut() {
            sites.sort_by_key(|&(site, weight)| (Reverse(weight), site));
            sites.dedup();
            // A guess must be right often enough to pay for the times that it is wrong.
            let mut left: u64 = sites.iter().map(|&(_, weight)| u64::from(weight)).sum();
            let likely = sites.iter().take(RETURN_GUESSES).take_while(|&&(_, weight)| {
                let pays = u64::from(weight) * 6 >= left;
                left -= u64::from(weight);
                pays
            });
            let count = likely.count();
            sites.truncate(count);
        }
    }
}

/// Each call's target, if it is known, and the address after it.
fn calls(code: &Code) -> Vec<(Option<u32>, u32)> {
    code.values().filter(|it| it.has(Flow::Call)).map(|call| (call.callee(), call.next)).collect()
}

/// An instruction of each loop that nothing in `open` leads to.
fn unreached(code: &Code, open: &[u32]) -> Vec<u32> {
    let (mut reached, mut found) = (FxHashSet::default(), Vec::new());
    for (n, &start) in open.iter().chain(code.keys()).enumerate() {
        found.extend((n >= open.len() && !reached.contains(&start)).then_some(start));
        let mut stack = vec![start];
        while let Some(address) = stack.pop() {
            if let Some(instruction) = code.get(&address).filter(|_| reached.insert(address)) {
                stack.extend(instruction.edges.iter().filter_map(|&(_, to)| to));
            }
        }
    }
    found
}
