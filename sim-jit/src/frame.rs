//! What a region and its caller share, and the calls by which a region reaches devices.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use blessim_core::backend::{Detour, Target};
use blessim_core::{Access, Space, Tally};

use crate::layout::Layout;

/// What a region reads when it starts and writes when it ends.
#[repr(C)]
pub struct Frame<'a, 'b> {
    /// See [`crate::gauge::Gauge`].
    pub gauge: i64,
    pub tally: Tally,
    pub pc: u32,
    /// The number of the region's first entry, and of the entry at each address.
    pub first_entry: u32,
    pub entries: *const u32,
    pub pages: *const u32,
    pub target: &'a mut Target<'b>,
    pub layout: &'a Layout,
    /// Fuel that is kept from the region, to make it return.
    pub spare: i64,
    /// A device's panic, which cannot unwind through the region.
    pub panic: Option<Box<dyn Any + Send>>,
}

/// What a region calls to reach a device, with its gauge and the instruction's address in the frame.
pub type Callback = extern "C" fn(&mut Frame, u32, u32, u32) -> u32;

pub extern "C" fn load(frame: &mut Frame, space: u32, address: u32, latch: u32) -> u32 {
    let access = if latch != 0 { Access::Latch } else { Access::Data };
    frame.serve(|spaces| Detour::Load(spaces[space as usize], address, access))
}

pub extern "C" fn store(frame: &mut Frame, space: u32, address: u32, value: u32) -> u32 {
    frame.serve(|spaces| Detour::Store(spaces[space as usize], address, value as u8, Access::Data))
}

pub extern "C" fn notify(frame: &mut Frame, what: u32, value: u32, _: u32) -> u32 {
    frame.serve(|_| Detour::Notify(what, value))
}

impl Frame<'_, '_> {
    /// `detour` is a closure so that each callback gets a copy of this for its own kind.
    #[inline(always)]
    fn serve(&mut self, detour: impl FnOnce(&[Space]) -> Detour) -> u32 {
        let (gauge, spaces) = (self.layout.gauge(), self.layout.spaces());
        let mut fuel = gauge.empty(self.gauge, &mut self.target.state.regs) + self.spare;
        let served = panic::catch_unwind(AssertUnwindSafe(|| self.target.serve(self.pc, &mut fuel, detour(spaces))));
        let (result, leave) = served.unwrap_or_else(|panic| {
            self.panic = Some(panic);
            (0, true)
        });
        self.spare = if leave || self.spare != 0 { fuel.max(0) } else { 0 };
        self.gauge = gauge.filled(fuel - self.spare);
        result
    }
}

/// Why a region returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The next instruction is not in this region.
    Elsewhere,
    /// The next instruction needs the interpreter.
    Interpret,
    /// The fuel might not last to the end of the next block.
    Short,
    /// The last instruction has changed the mode.
    Mode,
}
