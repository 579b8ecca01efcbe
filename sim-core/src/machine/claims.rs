//! The marks of the cells that devices, parts, bankers and the simulator interface answer for.

use std::ops::Range;

use crate::memory::Banker;
use crate::{Direction, Space, State, marks};

/// Some homes, and the marks that they get.
type Run = (Range<usize>, u8);

/// The runs of marks that are in force.
#[derive(Default)]
pub(super) struct Claims(Vec<Run>);

impl Claims {
    /// Asks for the claims again, and sets their marks. Says whether any is new, so that compiled code may run past it.
    pub fn renew(&mut self, state: &mut State, marks: &mut [u8]) -> bool {
        let claimed = gather(state);
        if claimed == self.0 {
            return false;
        }
        let is_new = claimed.iter().any(|(cells, mark)| marks[cells.clone()].iter().any(|old| mark & !old != 0));
        for (cells, mark) in &self.0 {
            marks[cells.clone()].iter_mut().for_each(|marks| *marks &= !mark);
        }
        for (cells, mark) in &claimed {
            marks[cells.clone()].iter_mut().for_each(|marks| *marks |= mark);
        }
        self.0 = claimed;
        is_new
    }
}

/// Lists the claims, and tells the wiring of those that are not the board's.
fn gather(state: &mut State) -> Vec<Run> {
    let mut claimed = Vec::new();
    let mut claim = |space: Space, cells: Range<u32>, mark| {
        claimed.push((space.home(cells.start)..space.home(cells.start) + cells.len(), mark));
    };
    state.board.claim(&mut claim);
    let checks = &state.wiring.register_checks;
    for (space, mut cells) in if checks.is_on { state.board.lacking() } else { Vec::new() } {
        // An excused register is left to the hot paths.
        let excused = checks.excused.iter().filter(|cell| cell.0 == space).map(|cell| cell.1);
        while let Some(gap) = excused.clone().filter(|address| cells.contains(address)).min() {
            claim(space, cells.start..gap, marks::DEVICE_READ | marks::DEVICE_WRITE);
            cells.start = gap + 1;
        }
        claim(space, cells, marks::DEVICE_READ | marks::DEVICE_WRITE);
    }
    let mut intercepted = Vec::new();
    let mut intercept = |space: Space, cells: Range<u32>, mark| {
        intercepted.push(space.home(cells.start)..space.home(cells.start) + cells.len());
        claim(space, cells, mark);
    };
    for &Banker { switch: (space, address), .. } in state.map().bankers() {
        intercept(space, address..address + 1, marks::DEVICE_WRITE);
    }
    for (_, window) in state.wiring.circuit.layout().windows() {
        let mark = if window.direction == Direction::Read { marks::DEVICE_READ } else { marks::DEVICE_WRITE };
        intercept(window.space, window.addresses.clone(), mark);
    }
    if let Some((space, address)) = state.wiring.simif.cell {
        intercept(space, address..address + 1, marks::DEVICE_READ | marks::DEVICE_WRITE);
    }
    state.wiring.intercept(&intercepted);
    claimed
}
