//! Reading, writing and observing cells, wherever they are kept.

use std::ops::Range;

use super::Machine;
use super::trace::Change;
use crate::board::{NetCells, count_request, parts};
use crate::{Area, Cell, Driver, Event, Space, Wiring, marks};

impl Machine {
    /// What changes a cell.
    pub fn driver(&mut self, cell: Cell) -> Driver {
        if cell.area == Area::Nets { Driver::Device } else { self.inspect(|board, bus| board.driver(bus, cell)) }
    }

    /// Whether the changes that devices and parts make to a cell are among the events.
    pub fn is_observed(&self, cell: Cell) -> bool {
        self.wiring().observed.contains(&cell) || self.wiring().nets.is_observed(cell)
    }

    /// Asks for those events, or takes one such request back.
    pub fn observe(&mut self, cell: Cell, is_on: bool) {
        let Wiring { observed, nets, circuit, .. } = self.wiring_mut();
        if cell.area == Area::Nets {
            nets.observe(circuit, cell, is_on);
        } else {
            count_request(observed, cell, is_on);
        }
    }

    /// Whether a device has sent something that [`Machine::drain_events`] has not taken.
    pub fn has_events(&self) -> bool {
        !self.state.wiring.events.is_empty()
    }

    /// Takes what has left the machine, oldest first.
    pub fn drain_events(&mut self) -> impl Iterator<Item = Event> {
        NetCells::post_changes(&mut self.state.wiring);
        self.state.wiring.events.drain(..)
    }

    /// Reads a cell that exists, with no effect on the firmware.
    pub fn peek(&mut self, cell: Cell) -> u32 {
        match cell.area {
            _ if let Some(at) = self.in_other_bank(cell) => self.state.bytes[at].into(),
            Area::Chip(chip) => self.state.bytes[self.in_chip(chip, cell.address)].into(),
            Area::Nets => self.inspect(|board, bus| NetCells::peek(board, bus, cell)),
            _ => self.inspect(|board, bus| board.peek(bus, cell)),
        }
    }

    /// Writes a cell that exists. Devices and bankers see it, and watches do not.
    pub fn poke(&mut self, cell: Cell, value: u32) {
        self.note(Change::Poke(cell, value));
        match cell.area {
            _ if let Some(at) = self.in_other_bank(cell) => self.inspect(|_, bus| bus.set_byte(at, value as u8)),
            Area::Chip(chip) => {
                let at = self.in_chip(chip, cell.address);
                self.inspect(|_, bus| bus.set_byte(at, value as u8));
            }
            Area::Nets => self.inspect(|board, bus| NetCells::poke(board, bus, cell, value)),
            Area::Space(space)
                if self.inspect(|board, bus| parts::write(board, bus, space, cell.address, value as u8)) => {}
            _ => self.inspect(|board, bus| board.poke(bus, cell, value)),
        }
        if !self.state.map.bankers().is_empty()
            && let Some((space, address)) = self.backing(cell)
        {
            self.follow_switch(space, address);
        }
    }

    /// [`Machine::poke`] for the cells from `first` on. It is much quicker for plain memory.
    pub fn poke_all(&mut self, first: Cell, bytes: &[u8]) {
        let addresses = first.address..first.address + bytes.len() as u32;
        let cells = addresses.clone().zip(bytes.iter().copied());
        match first.area {
            Area::Space(space) if !self.is_logging() && self.is_plain_memory(space, addresses) => {
                self.inspect(|_, bus| cells.for_each(|(address, byte)| bus.set(space, address, byte)))
            }
            _ => cells.for_each(|(address, byte)| self.poke(Cell { address, ..first }, byte.into())),
        }
    }

    /// Whether a write to these addresses does nothing but store a byte.
    fn is_plain_memory(&mut self, space: Space, addresses: Range<u32>) -> bool {
        self.follow_wiring();
        let overlaps = |cells: &Range<u32>| cells.start < addresses.end && addresses.start < cells.end;
        let has_registers = self.cpu.register_cells().iter().any(|(holder, cells)| *holder == space && overlaps(cells));
        let marks = self.marks[space.homes()].get(addresses.start as usize..addresses.end as usize);
        !has_registers && marks.is_some_and(|marks| marks.iter().all(|it| it & marks::DEVICE_WRITE == 0))
    }

    /// Writes the bits of `mask` in a cell that exists, as a read-modify-write instruction would.
    pub fn poke_bits(&mut self, cell: Cell, mask: u32, value: u32) {
        let old = match cell.area {
            Area::Chip(_) | Area::Nets => self.peek(cell),
            _ => self.inspect(|board, bus| board.latch(bus, cell)),
        };
        self.poke(cell, old & !mask | value & mask);
    }

    /// The address at which a cell is kept, if it has one.
    pub fn backing(&mut self, cell: Cell) -> Option<(Space, u32)> {
        match cell.area {
            Area::Space(space) => Some((space, cell.address)),
            Area::View(_) => self.inspect(|board, bus| board.backing(bus, cell)),
            Area::Chip(_) | Area::Nets => None,
        }
    }

    /// Whether instructions use a cell as a register, so that it may change with no write to it.
    pub fn is_register(&self, space: Space, address: u32) -> bool {
        self.cpu.register_cells().iter().any(|(holder, cells)| *holder == space && cells.contains(&address))
    }

    pub(super) fn in_chip(&self, chip: usize, address: u32) -> usize {
        self.state.map().chips()[chip].bytes.start + address as usize
    }
}
