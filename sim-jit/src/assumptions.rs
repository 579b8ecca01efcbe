//! What a region takes for granted of the machine. It is run only while all of that holds.

use blessim_core::{Space, marks};
use rustc_hash::FxHashMap;

/// The marks that make an access take the slow path.
const ON_ACCESS: u8 = marks::WATCH_READ | marks::WATCH_WRITE | marks::DEVICE_READ | marks::DEVICE_WRITE;

#[derive(Default)]
pub struct Assumptions {
    /// Where each byte of its instructions lies, and what it was.
    pub bytes: Vec<(usize, u8)>,
    /// Fixed addresses, and the marks that they must not have.
    pub unmarked: FxHashMap<usize, u8>,
    /// For each space, the marks that its computed addresses are not tested for.
    pub untested: Vec<u8>,
}

/// For each space, the marks for accesses that it has anywhere.
pub fn marks_by_space(spaces: &[Space], marks: &[u8]) -> Vec<u8> {
    spaces.iter().map(|space| marks[space.homes()].iter().fold(0, |all, mark| all | mark) & ON_ACCESS).collect()
}

impl Assumptions {
    /// The bytes of its instructions that have changed.
    pub fn patched(&self, bytes: &[u8]) -> impl Iterator<Item = usize> {
        self.bytes.iter().filter(|&&(at, byte)| bytes[at] != byte).map(|&(at, _)| at)
    }

    /// The fixed addresses that it stores to with no test for compiled code.
    pub fn written(&self) -> impl Iterator<Item = usize> {
        self.unmarked.iter().filter(|&(_, absent)| absent & marks::CODE != 0).map(|(&at, _)| at)
    }

    /// `by_space` is what [`marks_by_space`] gives.
    pub fn hold(&self, bytes: &[u8], marks: &[u8], by_space: &[u8]) -> bool {
        self.untested.iter().zip(by_space).all(|(untested, present)| untested & present == 0)
            && self.patched(bytes).next().is_none()
            && self.unmarked.iter().all(|(&at, absent)| marks[at] & absent == 0)
    }
}
