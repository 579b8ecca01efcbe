//! Choosing the variables that stay in the host's registers from one block to the next.
//!
//! Blocks that are about equally hot and jump to each other form a *zone*, which is mostly a loop. Each zone
//! carries the few variables that save it the most loads and stores.

use crate::ir::{Check, End, Function, Path, Statement};
use crate::variables::{self, ALL, Set};

/// The most variables that a zone carries. The pointers and counts take five more registers.
const MOST_CARRIED: usize = if cfg!(target_arch = "x86_64") { 6 } else { 14 };
/// A loop with fewer instructions than this between its jumps keeps its counts in registers too.
const TIGHT: f32 = 10.0;
/// The most blocks in a zone.
const LARGEST_ZONE: usize = 24;
/// A jump joins two zones if it runs at least this part as often as their hottest block.
const LIKELY: f32 = 1.0 / 5.0;

/// The variables that a jump to a block passes in registers.
#[derive(Clone, Copy, Default)]
pub struct Carried {
    pub all: Set,
    /// Those of them of which memory may have an older value.
    pub dirty: Set,
    /// Whether it also passes the gauge and the tally.
    pub counts: bool,
}

pub fn choose(function: &Function, live: &[Set]) -> Vec<Carried> {
    let (zone_of, zones) = zones(function);
    let mut carried = vec![Carried::default(); live.len()];
    for (zone, blocks) in zones.iter().enumerate().filter(|(_, blocks)| !blocks.is_empty()) {
        let is_inside = &|block: usize| zone_of[block] == zone;
        let mut score = Score {
            function,
            live,
            is_inside,
            savings: [0.0; _],
            read: 0,
            written: 0,
            inner_jumps: 0.0,
            instructions: 0.0,
        };
        blocks.iter().for_each(|&block| score.path(&function.blocks[block].path, 0, 0));
        if score.inner_jumps == 0.0 {
            continue;
        }
        // Coming into the zone costs a load, and leaving it a store.
        let runs: f32 = blocks.iter().map(|&block| function.blocks[block].path.weight).sum();
        let visits = (runs - score.inner_jumps).max(runs / 64.0);
        // What is written but never read would only take up a register.
        let mut best: Vec<_> = variables::numbers(score.read).filter(|&n| score.savings[n] > 2.0 * visits).collect();
        best.sort_by(|&a, &b| score.savings[b].total_cmp(&score.savings[a]));
        let all = best.iter().take(MOST_CARRIED).fold(0, |all: Set, n| all | 1 << n);
        let counts = score.inner_jumps > 3.0 * visits && score.instructions < TIGHT * score.inner_jumps;
        for &block in blocks {
            carried[block] = Carried { all: all & live[block], dirty: all & live[block] & score.written, counts };
        }
    }
    carried
}

/// The zone of each block, and the blocks of each zone.
fn zones(function: &Function) -> (Vec<usize>, Vec<Vec<usize>>) {
    let mut jumps = Vec::new();
    for (from, block) in function.blocks.iter().enumerate() {
        let direct = block.path.jumps().into_iter().filter(|(jump, _)| jump.check != Check::AtEntry);
        jumps.extend(direct.map(|(jump, weight)| (weight, from, jump.to)));
    }
    jumps.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut zone_of: Vec<_> = (0..function.blocks.len()).collect();
    let mut zones: Vec<_> = zone_of.iter().map(|&block| vec![block]).collect();
    for (weight, from, to) in jumps {
        let (a, b) = (zone_of[from], zone_of[to]);
        let is_likely = |block: &usize| weight >= function.blocks[*block].path.weight * LIKELY;
        if a != b && zones[a].len() + zones[b].len() <= LARGEST_ZONE && zones[a].iter().chain(&zones[b]).all(is_likely)
        {
            let moved = std::mem::take(&mut zones[b]);
            moved.iter().for_each(|&block| zone_of[block] = a);
            zones[a].extend(moved);
        }
    }
    (zone_of, zones)
}

/// What carrying each variable would save in one zone.
struct Score<'a> {
    function: &'a Function,
    live: &'a [Set],
    is_inside: &'a dyn Fn(usize) -> bool,
    savings: [f32; Set::BITS as usize],
    read: Set,
    written: Set,
    /// The weight of the jumps that stay in the zone.
    inner_jumps: f32,
    /// The instructions that lead up to them, by weight.
    instructions: f32,
}

impl Score<'_> {
    /// The block has written `written` on its way here, and has had to put `spilt` in memory.
    fn path(&mut self, path: &Path, mut written: Set, mut spilt: Set) {
        let variables = &self.function.variables;
        for statement in &path.statements {
            let spills = match *statement {
                Statement::Read(variable, _) => {
                    self.read |= variables.only(variable);
                    self.add(variables.only(variable) & !spilt, path.weight);
                    0
                }
                Statement::Write(variable, ..) => {
                    written |= variables.only(variable);
                    0
                }
                Statement::Load(space, ..) | Statement::Store(space, ..) => variables.in_space(space),
                Statement::Call(_) => ALL,
                Statement::Compute(_) | Statement::Guard(_) => 0,
            };
            self.add(spills & !spilt, -2.0 * path.weight);
            spilt |= spills;
        }
        self.written |= written;
        match &path.end {
            End::Branch(_, ways) => ways.iter().for_each(|way| self.path(way, written, spilt)),
            End::Jump(jump) if jump.check != Check::AtEntry && (self.is_inside)(jump.to) => {
                self.add(written & self.live[jump.to], path.weight);
                self.inner_jumps += path.weight;
                self.instructions += path.weight * jump.reach.instructions as f32;
            }
            _ => {}
        }
    }

    fn add(&mut self, set: Set, saving: f32) {
        variables::numbers(set).for_each(|number| self.savings[number] += saving);
    }
}
