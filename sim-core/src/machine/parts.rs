//! The parts on the board.

use super::Machine;
use crate::Time;
use crate::board::{NetCells, parts};
use crate::circuit::{self, Circuit};

impl Machine {
    /// The parts on the board, as they were at the last [`Board::sync`].
    pub fn circuit(&self) -> &Circuit {
        &self.state.wiring.circuit
    }

    /// Lends out the circuit, with the present moment, to change it. The chip sees the change at once.
    pub fn with_circuit<T>(&mut self, f: impl FnOnce(&mut Circuit, Time) -> T) -> T {
        self.with_board(|board, bus| parts::change(board, bus, f))
    }

    /// Puts parts on the board of a machine that has not yet run.
    pub fn set_circuit(&mut self, circuit: Circuit) {
        for (_, window) in circuit.layout().windows() {
            let wide = window.addresses.clone().filter(|&at| at > 0xff);
            wide.for_each(|at| self.architecture().distinguish(self, window.space.cell(at)));
        }
        self.areas.push(NetCells::AREA);
        self.wiring_mut().reclaim = true;
        self.with_circuit(|old, _| *old = circuit);
    }

    /// Takes what the parts have reported, oldest first, each with its moment and its part's number.
    pub fn drain_reports(&mut self) -> impl Iterator<Item = (Time, usize, circuit::Report)> {
        self.state.wiring.circuit.drain_reports()
    }
}
