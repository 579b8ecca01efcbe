//! What the instructions in memory are, and what they would do.

use super::Machine;
use crate::lift::Arg;
use crate::{Flow, Listing, Names};

impl Machine {
    /// The instruction at `address`, and its bytes.
    pub fn disassemble(&self, address: u32, names: &dyn Names) -> (Listing, Vec<u8>) {
        let (mut bytes, state) =
            (Vec::new(), if address < self.code.size() { &self.state } else { self.view(address) });
        let mut fetch = || {
            bytes.push(state.get(self.code(), address + bytes.len() as u32));
            bytes[bytes.len() - 1]
        };
        (self.cpu.disassemble(address, &mut fetch, names), bytes)
    }

    /// What the instruction at `address` would do.
    pub fn lift(&self, address: u32) -> crate::lift::Lifted {
        self.cpu.lift(&self.state, address)
    }

    /// Whether the instruction at `address` can call a subroutine.
    pub fn is_call(&self, address: u32) -> bool {
        self.lift(address).outcomes().iter().any(|outcome| outcome.flow == Flow::Call)
    }

    /// The calls that may end just before a linked address: where each starts, and its target unless that is computed.
    pub fn calls_before(&self, address: u32) -> Vec<(u32, Option<u32>)> {
        let call = |length| {
            let site = self.in_bank_of(address, address.wrapping_sub(length));
            let lifted = Some(self.lift_whole(site)).filter(|lifted| lifted.length == length)?;
            lifted.outcomes().into_iter().find_map(|way| match (way.flow, way.next) {
                (Flow::Call, Arg::Constant(target)) => Some((site, Some(target))),
                (Flow::Call, _) => Some((site, None)),
                _ => None,
            })
        };
        (1..=self.longest_instruction() as u32).rev().filter_map(call).collect()
    }
}
