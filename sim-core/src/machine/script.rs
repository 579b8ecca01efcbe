//! What a script does to a machine besides reading and writing its cells.

use std::sync::Arc;

use super::Machine;
use super::trace::Change;
use crate::board::parts;
use crate::circuit::{Act, Part};
use crate::{Area, Cell, Space, Time};

impl Machine {
    /// Shows a part, with the present moment.
    pub fn look_at_part<T>(&mut self, number: usize, look: impl FnOnce(&dyn Part, Time) -> T) -> T {
        self.inspect(|board, bus| {
            board.sync(bus);
            look(bus.wiring.circuit.part(number), bus.time())
        })
    }

    /// Sets or presses a part, or says why not.
    pub fn act_on_part(&mut self, number: usize, act: Arc<Act>) -> Result<(), String> {
        self.note(Change::Part(number, act.clone()));
        self.inspect(|board, bus| {
            parts::change(board, bus, |circuit, now| {
                circuit.with_part(now, number, |part, io| match &*act {
                    Act::Set { name, index, value } => part.set(io, name, *index, value),
                    Act::Press { key, is_down } => part.press(io, key.as_ref(), *is_down),
                })
            })
        })
    }

    /// From now on, [`crate::Stop::Change`] follows each change of these observed cells, and of no others.
    /// Firmware cannot tell.
    pub fn await_cells(&mut self, cells: impl Iterator<Item = Cell>) {
        let wiring = &mut self.state.wiring;
        wiring.awaited.clear();
        wiring.circuit.awaited = 0;
        for cell in cells {
            match cell.area {
                Area::Nets => wiring.circuit.awaited |= 1 << cell.address,
                _ => wiring.awaited.push(cell),
            }
        }
    }

    /// The same for anything that happens to these parts.
    pub fn await_parts(&mut self, numbers: &[usize]) {
        self.state.wiring.circuit.await_parts(numbers);
    }

    /// See [`crate::Board::forgets_writes`].
    pub fn forgets_writes(&self, space: Space, address: u32) -> bool {
        self.state.board.forgets_writes(space, address)
    }

    /// See [`crate::Board::vectors`].
    pub fn vectors(&mut self) -> Vec<u32> {
        self.inspect(|board, bus| board.vectors(bus))
    }

    /// See [`crate::Board::accepts_interrupt`].
    pub fn accepts_interrupt(&mut self, vector: u32) -> bool {
        self.inspect(|board, bus| board.accepts_interrupt(bus, vector))
    }

    /// Makes the CPU take the interrupt with one of those vectors now, and says whether it has.
    pub fn force_interrupt(&mut self, vector: u32) -> bool {
        let Some(request) = self.with_board(|board, bus| board.begin_interrupt(bus, vector)) else { return false };
        // Like any other move of the program counter from outside, it is no step for an observer.
        let observation = self.observation.take();
        self.slice(0, true, |machine, meter, slice| _ = machine.enter_interrupt(request, meter, slice));
        self.observation = observation;
        true
    }
}
