//! Deciding where compiled code checks its fuel, and where it counts.
//!
//! A check covers the longest path to the next ones, so that most jumps need none. Counting is put off
//! as well: a block may start with a fixed amount not yet counted, which makes the likeliest jump there free.

use crate::gauge::Spent;
use crate::ir::{Check, End, Function, Path, Reach};

/// The most instructions that one check covers. The interpreter runs about as many at the end of each slice.
const MOST_COVERED: u32 = 36;
/// The same where slices are short.
const MOST_COVERED_WITH_SINGLES: u32 = 20;
/// A jump that runs less often than this part of the hottest block is made small, not fast.
const SELDOM: f32 = 1.0 / 512.0;

/// What was decided for a block.
#[derive(Clone, Copy, Default)]
pub struct Budget {
    /// The latest moment before the next check at which an instruction starts.
    pub need: Reach,
    /// What has been run but not counted when it starts.
    pub uncounted: Spent,
    /// Whether it can be entered with the whole machine in memory.
    pub has_entry: bool,
}

/// Sets the check of each jump. Gives the blocks' budgets, and an order of the blocks in which an unchecked jump
/// always leads to an earlier one.
pub fn place_checks(function: &mut Function) -> (Vec<Budget>, Vec<usize>) {
    let order = post_order(function);
    let hottest = function.blocks.iter().map(|block| block.path.weight).fold(0.0, f32::max);
    let mut checks = Checks {
        needs: vec![None; order.len()],
        is_checked: vec![false; order.len()],
        seldom: hottest * SELDOM,
        most: MOST_COVERED,
    };
    for &number in &order {
        let block = &mut function.blocks[number];
        checks.most = if block.single.is_some() { MOST_COVERED_WITH_SINGLES } else { MOST_COVERED };
        let weight = block.path.weight;
        checks.needs[number] = Some(checks.place(&mut block.path, weight));
    }
    let mut budgets: Vec<_> = (function.blocks.iter().zip(checks.needs).zip(checks.is_checked))
        .map(|((block, need), is_checked)| Budget {
            need: need.unwrap_or_default(),
            uncounted: Spent::default(),
            has_entry: is_checked || block.is_open,
        })
        .collect();
    let mut likeliest: Vec<_> = function.blocks.iter().map(|block| block.path.weight / 3.0).collect();
    for &number in order.iter().rev() {
        for (jump, weight) in function.blocks[number].path.jumps() {
            if jump.check == Check::Nowhere && weight > likeliest[jump.to] {
                likeliest[jump.to] = weight;
                budgets[jump.to].uncounted = budgets[number].uncounted + jump.spent;
            }
        }
    }
    (budgets, order)
}

/// Goes depth first along the likeliest jumps. A block comes after those that it leads to, except round a loop.
fn post_order(function: &Function) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; function.blocks.len()]);
    // Each block, and whether all that it leads to has been seen.
    let mut stack: Vec<_> = (0..function.blocks.len()).rev().map(|number| (number, false)).collect();
    while let Some((number, is_done)) = stack.pop() {
        if is_done {
            order.push(number);
        } else if !std::mem::replace(&mut is_seen[number], true) {
            stack.push((number, true));
            let jumps = function.blocks[number].path.jumps().into_iter().rev();
            stack.extend(jumps.filter(|(jump, _)| jump.check == Check::Nowhere).map(|(jump, _)| (jump.to, false)));
        }
    }
    order
}

struct Checks {
    /// The need of each block that is done.
    needs: Vec<Option<Reach>>,
    /// Whether a checked jump leads to each block.
    is_checked: Vec<bool>,
    seldom: f32,
    most: u32,
}

impl Checks {
    /// Gives the need of a path in a block of this weight.
    fn place(&mut self, path: &mut Path, block: f32) -> Reach {
        match &mut path.end {
            End::Branch(_, ways) => {
                let [a, b] = ways.each_mut().map(|way| self.place(way, block));
                Reach { clocks: a.clocks.max(b.clocks), instructions: a.instructions.max(b.instructions) }
            }
            End::Jump(jump) => {
                if let Some(after) = self.needs[jump.to].filter(|_| jump.check == Check::Nowhere) {
                    let instructions = jump.reach.instructions + after.instructions;
                    // An unlikely way must not use up what the likely ones could be covered for.
                    if instructions <= if path.weight * 16.0 < block { self.most / 2 } else { self.most } {
                        return Reach { clocks: jump.reach.clocks + after.clocks, instructions };
                    }
                }
                if jump.check == Check::Nowhere {
                    jump.check = if path.weight > self.seldom { Check::Here } else { Check::AtEntry };
                }
                self.is_checked[jump.to] = true;
                path.reach
            }
            End::Dispatch(..) | End::Leave(..) => path.reach,
        }
    }
}
