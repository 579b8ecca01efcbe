//! What is known of the machine when compiling starts.

use std::sync::Arc;

use blessim_core::observe::Quiet;
use blessim_core::{Cpu, State};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::layout::Layout;
use crate::thresholds::Thresholds;

/// Which code to compile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    /// About this many of the hottest instructions that are not compiled.
    Hottest(usize),
    /// All hot code, to join regions between which the program keeps hopping.
    Everything,
    /// At most this many instructions from the program counter, run or not.
    FirstVisit(usize),
}

/// A copy of all that compiling needs, so that another thread can do it.
pub struct Survey {
    pub cpu: Arc<dyn Cpu>,
    pub state: State,
    pub marks: Vec<u8>,
    pub quiet: Option<Quiet>,
    pub layout: Arc<Layout>,
    pub thresholds: Thresholds,
    pub selection: Selection,
    /// Whether slices are so short that one must be able to start and end at any instruction.
    pub short_slices: bool,
    /// How often each address was jumped to.
    pub heat: FxHashMap<u32, u32>,
    /// The addresses at which compiled code can start already.
    pub entries: FxHashSet<u32>,
    /// Those to which it leaves.
    pub exits: FxHashSet<u32>,
    /// How often each byte has been patched lately.
    pub patched: FxHashMap<usize, u32>,
}

impl Survey {
    pub fn heat(&self, address: u32) -> u32 {
        match self.selection {
            Selection::FirstVisit(_) => self.thresholds.hot,
            _ => self.heat.get(&address).copied().unwrap_or(0),
        }
    }
}
