//! What has been worked out about the firmware's instructions.

use std::sync::Arc;

use blessim_core::lift::Lifted;
use blessim_core::{Machine, State};
use blessim_program::Program;
use blessim_program::flow::{self, Edge};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most bytes of code that [`fingerprint`] takes in.
pub const LONGEST: u32 = 16;

/// The `length` bytes at a place in the array, by which a change of code is noticed.
#[inline]
pub fn fingerprint(state: &State, at: usize, length: u32) -> u128 {
    let bytes = &state.bytes()[at..];
    let all = match bytes.first_chunk() {
        Some(&chunk) => u128::from_le_bytes(chunk),
        None => bytes.iter().rev().fold(0, |all, &byte| all << 8 | u128::from(byte)),
    };
    all << 8 * (LONGEST - length.clamp(1, LONGEST))
}

#[derive(Clone, Default)]
pub struct Code {
    /// Each by its place in the array, its address and the CPU's mode, with its [`fingerprint`].
    instructions: FxHashMap<(usize, u32, u32), (u128, Arc<Lifted>)>,
    cases: FxHashMap<u32, Vec<u32>>,
}

impl Code {
    /// What the instruction at one of the CPU's addresses does in a mode, on all its ways.
    pub fn at(&mut self, machine: &mut Machine, pc: u32, mode: u32) -> Arc<Lifted> {
        let (map, space) = (machine.state().map(), machine.code());
        let at = map.locate(space, pc);
        if let Some((bytes, lifted)) = self.instructions.get(&(at, pc, mode))
            && *bytes == fingerprint(machine.state(), at, lifted.length)
        {
            return lifted.clone();
        }
        let lifted = Arc::new(machine.lift_in_mode(map.linked(space, pc), mode));
        self.instructions.insert((at, pc, mode), (fingerprint(machine.state(), at, lifted.length), lifted.clone()));
        lifted
    }

    /// Where the jump through a table at a linked address can lead. That is each line which no other jump leads to, as
    /// far as the function's next table.
    pub fn cases(&mut self, machine: &Machine, program: &Program, jump: u32) -> &[u32] {
        self.cases.entry(jump).or_insert_with(|| {
            let Some(function) = program.function_at(jump) else { return Vec::new() };
            let lines = program.c_lines().all().iter().map(|line| line.address);
            let (mut reached, mut end, mut cases) = (FxHashSet::default(), function.addresses.end, Vec::new());
            for start in [function.addresses.start].into_iter().chain(lines.filter(|&address| address > jump)) {
                if start >= end || reached.contains(&start) {
                    continue;
                }
                cases.extend((start > jump).then_some(start));
                flow::walk(machine, [start], |address, edges, onward| {
                    if function.addresses.contains(&address) && reached.insert(address) {
                        onward.extend(edges.successors());
                        if address > jump && edges.ways.contains(&Edge::ComputedJump) {
                            end = end.min(address);
                        }
                    }
                });
            }
            if flow::edges(machine, jump).ways.contains(&Edge::ComputedJump) { cases } else { Vec::new() }
        })
    }
}
