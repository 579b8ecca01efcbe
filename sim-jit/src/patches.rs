//! The bytes of code that keep changing.

use rustc_hash::{FxHashMap, FxHashSet};

/// A byte that was patched this often is not compiled, unless it can be loaded as an operand.
pub const VOLATILE: u32 = 2;
/// More bytes than this changing at once are a new program, not code that patches itself.
const PATCH: usize = 32;
/// For how many instructions a first patch is remembered. Each further one doubles the time.
const MEMORY: u64 = 1 << 28;

/// For each byte, how often it was patched under compiled code, and when last.
#[derive(Default)]
pub struct Patches(FxHashMap<usize, (u32, u64)>);

impl Patches {
    /// `now` counts instructions.
    pub fn count(&mut self, overwritten: &[usize], now: u64) {
        let patched: FxHashSet<_> = overwritten.iter().collect();
        for &&at in patched.iter().filter(|_| patched.len() <= PATCH) {
            let (count, last) = self.0.entry(at).or_default();
            (*count, *last) = (count.saturating_add(1), now);
        }
    }

    /// The bytes that are still remembered, with their counts.
    pub fn recent(&self, now: u64) -> FxHashMap<usize, u32> {
        let recent = self.0.iter().filter(|&(_, &(count, last))| now - last < MEMORY << count.min(20));
        recent.map(|(&at, &(count, _))| (at, count)).collect()
    }

    /// Whether a byte has changed so often that code with one of its values is not worth keeping.
    pub fn is_restless(&self, at: usize) -> bool {
        self.0.get(&at).is_some_and(|&(count, _)| count > 2 * VOLATILE)
    }
}
