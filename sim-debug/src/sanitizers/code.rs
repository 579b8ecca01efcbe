//! The instructions that have been lifted.

use std::sync::Arc;

use blessim_core::lift::Lifted;
use blessim_core::{Machine, State};
use rustc_hash::FxHashMap;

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

/// Each by its place in the array, its address and the CPU's mode.
#[derive(Clone, Default)]
pub struct Code(FxHashMap<(usize, u32, u32), (u128, Arc<Lifted>)>);

impl Code {
    /// What the instruction at one of the CPU's addresses does in a mode, on all its ways.
    pub fn at(&mut self, machine: &mut Machine, pc: u32, mode: u32) -> Arc<Lifted> {
        let (map, space) = (machine.state().map(), machine.code());
        let at = map.locate(space, pc);
        if let Some((bytes, lifted)) = self.0.get(&(at, pc, mode))
            && *bytes == fingerprint(machine.state(), at, lifted.length)
        {
            return lifted.clone();
        }
        let lifted = Arc::new(machine.lift_in_mode(map.linked(space, pc), mode));
        self.0.insert((at, pc, mode), (fingerprint(machine.state(), at, lifted.length), lifted.clone()));
        lifted
    }
}
