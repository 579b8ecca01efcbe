//! Everything that a snapshot holds.

use crate::memory::Map;
use crate::{Board, Counters, Regs, Space, Wiring};

/// The part of a monitor that goes back and forth in time with the machine.
pub trait Shadow: std::any::Any + dyn_clone::DynClone + Send + Sync {}

dyn_clone::clone_trait_object!(Shadow);

/// The machine as a value: the same state and the same inputs give the same run.
#[derive(Clone)]
pub struct State {
    /// The address of the next instruction.
    pub pc: u32,
    /// The registers that no address names.
    pub regs: Regs,
    /// The work done since power-up.
    pub counters: Counters,
    pub(crate) at_reset: Counters,
    pub(crate) bytes: Vec<u8>,
    /// Only the machine holds it, so no device can put another in its place.
    pub(crate) map: Map,
    pub(crate) board: Box<dyn Board>,
    pub(crate) wiring: Wiring,
    pub(crate) shadow: Option<Box<dyn Shadow>>,
}

impl State {
    /// The byte that is stored behind an address.
    pub fn get(&self, space: Space, address: u32) -> u8 {
        self.bytes[self.map.locate(space, address)]
    }

    /// The memory map.
    pub fn map(&self) -> &Map {
        &self.map
    }

    /// All memory: as many bytes as the map says.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The same, to write past devices, watches and compiled code.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }
}
