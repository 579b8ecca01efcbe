//! Running from one snapshot many thousand times a second, as a fuzzer does.

use super::Machine;
use crate::observe::{Observation, Observer, Quiet};
use crate::{Backend, State, marks};

/// The size of the pages into which memory is divided here.
const PAGE: usize = 128;

/// The observer and the compiled code that [`Machine::park`] has set aside.
pub struct Parked {
    observation: Option<Observation>,
    backend: Option<Box<dyn Backend>>,
}

impl Machine {
    /// The numbers of the pages of memory that are not as in a snapshot.
    pub fn changed_pages(&self, snapshot: &State) -> Vec<usize> {
        let pages = self.state.bytes.chunks(PAGE).zip(snapshot.bytes.chunks(PAGE));
        pages.enumerate().filter(|(_, (now, then))| now != then).map(|(page, _)| page).collect()
    }

    /// Goes back to the snapshot that was restored last, and forgets the timeline. Of memory, it puts back only these
    /// pages, which saves comparing the rest. [`Machine::changed_pages`] tells whether they were enough.
    pub fn restore_pages(&mut self, snapshot: &State, pages: &[usize]) {
        let State { pc, regs, counters, at_reset, bytes, map, board, wiring, shadow } = snapshot;
        let state = &mut self.state;
        let is_rewired = self.is_rewired || state.wiring.reclaim || state.wiring.remapped;
        self.timeline = None;
        self.stale |= !state.wiring.overwritten.is_empty();
        (state.pc, state.regs, state.counters, state.at_reset) = (*pc, *regs, *counters, *at_reset);
        state.board = board.clone();
        state.shadow.clone_from(shadow);
        state.wiring.restore_again(wiring);
        (state.wiring.reclaim, state.wiring.remapped) = (is_rewired, is_rewired);
        for page in pages.iter().map(|page| page * PAGE..bytes.len().min((page + 1) * PAGE)) {
            self.stale |= put_back(&mut state.bytes[page.clone()], &bytes[page.clone()], &self.marks[page]);
        }
        if is_rewired {
            state.map.clone_from(map);
            self.follow_wiring();
            self.is_rewired = false;
        }
    }

    /// Shows every instruction to another observer for a while. Unlike [`Machine::set_observer`], it drops no
    /// compiled code, as none runs until [`Machine::unpark`].
    pub fn park(&mut self, observer: Box<dyn Observer>) -> Parked {
        let observation = Observation { observer, quiet: Quiet::default(), insists: false };
        Parked { observation: self.observation.replace(observation), backend: self.backend.take() }
    }

    /// Undoes [`Machine::park`], and gives the observer back.
    pub fn unpark(&mut self, Parked { observation, backend }: Parked) -> Option<Box<dyn Observer>> {
        self.backend = backend;
        // It has not been told of any change to the map.
        self.state.wiring.remapped |= self.is_rewired;
        std::mem::replace(&mut self.observation, observation).map(|it| it.observer)
    }
}

/// Makes some bytes as they were, and says whether that changes any that compiled code depends on.
#[inline]
pub(super) fn put_back(now: &mut [u8], then: &[u8], marks: &[u8]) -> bool {
    // With no early exit, the compiler can look at many bytes at once.
    let cells = now.iter().zip(then).zip(marks);
    let changed = cells.fold(0, |all, ((now, then), &mark)| all | if now == then { 0 } else { mark });
    now.copy_from_slice(then);
    changed & marks::CODE != 0
}
