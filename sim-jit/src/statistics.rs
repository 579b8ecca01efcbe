//! What the compiler has done. No result shows it, so tests and benchmarks ask here.

use std::sync::atomic::{AtomicU64, Ordering};

/// Counts of regions, which go on growing while the machine runs.
#[derive(Debug, Default)]
pub struct Statistics {
    /// Those that were put to use.
    pub installed: Count,
    /// Those of them that joined earlier regions, between which the program kept hopping.
    pub joined: Count,
    /// Those that were out of date by the time that they were ready.
    pub outdated: Count,
    /// How often one was set aside, because of a new mark or a changed byte.
    pub suspended: Count,
    /// How often one was put to use again.
    pub revived: Count,
    /// Those that could not be compiled. After the first, the interpreter runs alone.
    pub failed: Count,
}

/// One of the [`Statistics`].
#[derive(Debug, Default)]
pub struct Count(AtomicU64);

impl Count {
    /// Its present value.
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub(crate) fn add(&self, more: u64) {
        self.0.fetch_add(more, Ordering::Relaxed);
    }
}
