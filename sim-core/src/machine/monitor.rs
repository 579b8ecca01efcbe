//! Looking at instructions before they run, and keeping something beside each byte of memory.
//!
//! While a machine has a [`Monitor`], that spends every slice: it looks ahead, and then lets the interpreter run as
//! far as it has looked. No compiled code runs. What it knows of the firmware is its [`Shadow`], which is part of the
//! [`crate::State`] and so follows snapshots.

use std::any::Any;

use crate::interpret::Journal;
use crate::slice::{Meter, Slice};
pub use crate::state::Shadow;
use crate::{Machine, Space, Stop, marks};

/// Sees every instruction before it runs. No result depends on there being one.
pub trait Monitor: Any + Send {
    /// Runs instructions until [`Runner::can_go_on`] says no, or it has called [`Runner::stop`].
    fn run(&mut self, shadow: &mut dyn Shadow, runner: &mut Runner);

    /// The CPU has just entered an interrupt, from this program counter and stack pointer.
    fn interrupted(&mut self, shadow: &mut dyn Shadow, machine: &mut Machine, pc: u32, sp: u32);

    /// A monitor that keeps the shadow of a replay up to date, and never stops it.
    fn for_replay(&self) -> Box<dyn Monitor>;
}

/// A machine in the middle of a slice.
pub struct Runner<'a> {
    /// Its counters are still those of the slice's start.
    pub machine: &'a mut Machine,
    meter: &'a mut Meter,
    slice: &'a mut Slice,
    journal: Option<&'a mut Journal>,
    /// Whether only the general interpreter will do, and whether that must run one instruction at a time.
    is_watched: bool,
    is_recording: bool,
}

impl Runner<'_> {
    /// Runs the next instruction, and those after it that start within so many clocks. It may stop sooner, so it says
    /// how many have run.
    #[inline]
    pub fn run(&mut self, clocks: u32) -> usize {
        let Self { machine, meter, slice, journal, is_watched, is_recording } = self;
        let (before, fast) = (meter.tally.instructions(), !*is_watched && machine.state.map().is_flat());
        let spare = (meter.fuel - 1 - if *is_recording { 0 } else { i64::from(clocks) }).max(0);
        machine.with_spare(spare, meter, slice, journal.as_deref_mut(), |cpu, context| {
            if fast { cpu.interpret_fast(context, marks::ON_FETCH) } else { cpu.interpret(context, marks::ON_FETCH) }
        });
        (meter.tally.instructions() - before) as usize
    }

    /// Whether the slice has room for another instruction.
    #[inline]
    pub fn can_go_on(&self) -> bool {
        self.machine.can_go_on(self.meter)
    }

    /// Ends the run before the next instruction, with [`Stop::Monitor`].
    pub fn stop(&mut self) {
        self.machine.state.wiring.stops.push(Stop::Monitor);
    }
}

impl Machine {
    /// Gives it a monitor, for good. No snapshot from before may be restored.
    pub fn set_monitor(&mut self, monitor: Box<dyn Monitor>, shadow: Box<dyn Shadow>) {
        self.wiring_mut().written = Some(Vec::new());
        (self.monitor, self.state.shadow) = (Some(monitor), Some(shadow));
    }

    /// The monitor and its shadow, if it has them and they are of these types.
    pub fn monitor<M: Monitor, S: Shadow>(&mut self) -> Option<(&mut M, &mut S)> {
        let monitor = &mut **self.monitor.as_mut()? as &mut dyn Any;
        let shadow = &mut **self.state.shadow.as_mut()? as &mut dyn Any;
        monitor.downcast_mut().zip(shadow.downcast_mut())
    }

    /// Takes the places in the array of the bytes that scripts and devices have written, if it has a monitor.
    #[inline]
    pub fn drain_written(&mut self, visit: impl FnMut(usize)) {
        if let Some(written) = self.state.wiring.written.as_mut().filter(|written| !written.is_empty()) {
            written.drain(..).for_each(visit);
        }
    }

    /// The [`marks`] of an address.
    #[inline]
    pub fn marks_at(&self, space: Space, address: u32) -> u8 {
        self.marks[space.home(address)]
    }

    /// See [`crate::Board::interrupt_mask`].
    pub fn interrupt_mask(&self) -> u64 {
        self.state.board.interrupt_mask(&self.state.regs)
    }

    /// Has the monitor spend a slice.
    #[inline(never)]
    pub(super) fn run_monitor(&mut self, meter: &mut Meter, slice: &mut Slice, journal: Option<&mut Journal>) {
        let is_recording = self.is_recording();
        let is_watched = is_recording || journal.is_some() || self.register_watches != 0 || self.observation.is_some();
        // Nothing is compiled, but a list of changed code would keep growing.
        self.state.wiring.overwritten.clear();
        self.lend_monitor(|monitor, shadow, machine| {
            monitor.run(shadow, &mut Runner { machine, meter, slice, journal, is_watched, is_recording });
        });
    }

    /// Enters an interrupt, and tells the monitor.
    #[inline(never)]
    pub(super) fn enter_monitored(&mut self, request: u32, meter: &mut Meter, slice: &mut Slice) -> bool {
        let (pc, sp) = (self.pc(), self.stack_pointer());
        self.lend_monitor(|monitor, shadow, machine| {
            machine.enter_interrupt(request, meter, slice);
            monitor.interrupted(shadow, machine, pc, sp);
        });
        self.can_go_on(meter)
    }

    fn lend_monitor(&mut self, body: impl FnOnce(&mut dyn Monitor, &mut dyn Shadow, &mut Self)) {
        let mut monitor = self.monitor.take().expect("the caller has seen one");
        let mut shadow = self.state.shadow.take().expect("no snapshot is older than the monitor");
        body(&mut *monitor, &mut *shadow, self);
        (self.monitor, self.state.shadow) = (Some(monitor), Some(shadow));
    }
}
