//! The nets of the circuit as cells, which scripts read, pull low and observe like any other.

use super::{Board, Bus, Event, Output, Wiring, count_request, parts};
use crate::circuit::{Circuit, Nets, Wire};
use crate::{Area, AreaInfo, Cell};

/// The cells of [`Area::Nets`]: one bit for each net.
#[derive(Clone, Default)]
pub(crate) struct NetCells {
    /// Those whose changes are reported, once for each request.
    observed: Vec<Cell>,
}

impl NetCells {
    pub const AREA: AreaInfo =
        AreaInfo { area: Area::Nets, name: "nets", start: 0, size: Nets::BITS, width: 1, listed: false };

    /// A net's level now.
    pub fn peek(board: &mut dyn Board, bus: &mut Bus, cell: Cell) -> u32 {
        board.sync(bus);
        bus.wiring.circuit.is_high(wire(cell)).into()
    }

    /// A 0 pulls a net low, and a 1 lets it go.
    pub fn poke(board: &mut dyn Board, bus: &mut Bus, cell: Cell, value: u32) {
        parts::change(board, bus, |circuit, now| circuit.pull(now, wire(cell), value & 1 == 0));
    }

    pub fn is_observed(&self, cell: Cell) -> bool {
        self.observed.contains(&cell)
    }

    /// Asks for a net's changes, or takes one such request back.
    pub fn observe(&mut self, circuit: &mut Circuit, cell: Cell, is_on: bool) {
        count_request(&mut self.observed, cell, is_on);
        circuit.observe(self.observed.iter().fold(0, |nets, &cell| nets | wire(cell).nets()));
    }

    /// Puts the changes that the circuit has noted among the events, in order of time.
    #[inline]
    pub fn post_changes(Wiring { circuit, timebase, events, .. }: &mut Wiring) {
        let changes = circuit.take_changes();
        for &(at, moved, high) in &changes {
            events.extend((0..Nets::BITS).filter(|net| moved >> net & 1 != 0).map(|net| {
                let (cell, value) = (Cell { area: Area::Nets, address: net }, (high >> net & 1) as u32);
                Event { at: timebase.clocks(at), output: Output::Change { cell, value } }
            }));
        }
        if !changes.is_empty() {
            events.sort_by_key(|event| event.at);
        }
    }
}

fn wire(cell: Cell) -> Wire {
    Wire::new(cell.address as u8)
}
