//! A slice of a run, and the slow paths that either tier takes in one: to a device, a watch or a fault.

use std::hint::cold_path;

use crate::board::parts;
use crate::{Access, Board, Bus, Clocks, Direction, Fault, Hit, Reading, Simif, Space, Stop, Tally, marks};

/// The budget of a slice: a part of a run in which no device needs attention.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Meter {
    /// Clocks left. An instruction starts only while this is above zero.
    pub fuel: i64,
    /// What the slice has done so far.
    pub tally: Tally,
}

/// The part of a slice's budget that hot code does not carry.
#[derive(Default)]
pub(crate) struct Slice {
    /// The moment at which the fuel is zero.
    pub end: u64,
    /// Whether the last instruction was a jump to itself.
    pub spun: bool,
    /// Whether an interrupt handler is running.
    pub in_interrupt: bool,
    /// Whether a change of that ends the slice.
    pub one_sided: bool,
    /// The moments at which handlers ended, less those at which they began.
    pub in_interrupts: u64,
    /// Passes of block copies that were made in bulk, which no compiler could have sped up.
    pub copied: u64,
}

/// The slow paths of an instruction.
#[derive(Clone, Copy)]
pub enum Detour {
    /// Reads a marked cell.
    Load(Space, u32, Access),
    /// Writes a marked cell.
    Store(Space, u32, u8, Access),
    /// See [`crate::Ops::notify`].
    Notify(u32, u32),
    /// See [`crate::Ops::fault`].
    Fault(Fault),
    /// Ends the slice.
    Pause,
}

/// What came of a [`Detour`].
pub(crate) struct Served {
    pub result: u32,
    /// Until when taking it again would change nothing.
    pub steady_until: Clocks,
    /// What is left of the slice, which it may have shortened.
    pub fuel: i64,
}

impl Slice {
    /// The moment at which this much fuel is left.
    #[inline]
    pub fn now(&self, fuel: i64) -> Clocks {
        Clocks(self.end.wrapping_add_signed(-fuel))
    }

    #[inline(always)]
    pub fn serve(&mut self, board: &mut dyn Board, bus: &mut Bus, detour: Detour) -> Served {
        let (mut result, mut steady_until, mut pause) = (0, Clocks::ZERO, false);
        match detour {
            Detour::Load(space, address, access) => {
                let reading = if is_for_board(bus, space, address, marks::on_load(access), marks::DEVICE_READ) {
                    board.read(bus, space, address, access)
                } else {
                    load(board, bus, space, address, access)
                };
                (result, steady_until) = (reading.value.into(), reading.steady_until);
            }
            Detour::Store(space, address, value, access) => {
                if is_for_board(bus, space, address, marks::on_store(access), marks::DEVICE_WRITE) {
                    board.write(bus, space, address, value);
                } else {
                    steady_until = store(board, bus, space, address, value, access);
                }
            }
            Detour::Notify(what, value) => result = board.notify(bus, what, value),
            Detour::Fault(fault) => bus.fault(fault),
            Detour::Pause => (steady_until, pause) = (Clocks::NEVER, true),
        }
        let (due, in_interrupt) = board.status();
        if in_interrupt != self.in_interrupt {
            self.turn(in_interrupt, bus.now);
            pause |= self.one_sided;
        }
        if pause | bus.wiring.is_pending() {
            cold_path();
            self.end = self.end.min(bus.now.0);
        } else if due.0 < self.end {
            self.end = self.end.min(due.max(bus.now).0);
        }
        Served { result, steady_until, fuel: self.end.wrapping_sub(bus.now.0) as i64 }
    }

    /// Time in handlers begins or ends.
    #[inline]
    pub fn turn(&mut self, in_interrupt: bool, now: Clocks) {
        if std::mem::replace(&mut self.in_interrupt, in_interrupt) != in_interrupt {
            self.in_interrupts =
                self.in_interrupts.wrapping_add(if in_interrupt { now.0.wrapping_neg() } else { now.0 });
        }
    }
}

/// Whether an access concerns nothing but the board, as most do. It heeds the marks `heeded`.
#[inline(always)]
fn is_for_board(bus: &Bus, space: Space, address: u32, heeded: u8, device: u8) -> bool {
    let home = space.homes().start + address as usize;
    bus.marks.get(home).is_some_and(|marks| marks & heeded == device) && !bus.wiring.intercepted.contains(&home)
}

#[inline(never)]
fn load(board: &mut dyn Board, bus: &mut Bus, space: Space, address: u32, access: Access) -> Reading {
    let marked = bus.marks[space.home(address)] & marks::on_load(access);
    let may_be_answered = marked & marks::WATCH_READ != 0 && access == Access::Data;
    let answer = if may_be_answered { bus.wiring.answers.get(&(space, address)) } else { None };
    let (answered, answer) = answer.copied().unwrap_or_default();
    let mut reading = if marked & marks::DEVICE_READ == 0 || answered == 0xff {
        Reading::steady(bus.get(space, address))
    } else if bus.wiring.simif.cell == Some((space, address)) {
        bus.wiring.simif.read()
    } else if let Some(reading) = parts::read(board, bus, space, address) {
        reading
    } else {
        board.read(bus, space, address, access)
    };
    if marked & marks::WATCH_READ != 0 {
        reading.value = reading.value & !answered | answer & answered;
        bus.stop(Stop::Watch(Hit { space, address, direction: Direction::Read, value: reading.value, pc: bus.pc }));
    }
    reading
}

/// Says until when repeating the store would change nothing.
#[inline(never)]
fn store(board: &mut dyn Board, bus: &mut Bus, space: Space, address: u32, value: u8, access: Access) -> Clocks {
    let marked = bus.marks[space.home(address)] & marks::on_store(access);
    if marked & marks::DEVICE_WRITE == 0 {
        bus.set(space, address, value);
    } else if bus.wiring.simif.cell == Some((space, address)) {
        bus.set(space, address, value);
        Simif::write(bus, value);
    } else {
        if !parts::write(board, bus, space, address, value) {
            board.write(bus, space, address, value);
        }
        bus.follow_switch(space, address, value);
    }
    if marked & marks::WATCH_WRITE != 0 {
        bus.stop(Stop::Watch(Hit { space, address, direction: Direction::Write, value, pc: bus.pc }));
    }
    if marked == 0 { Clocks::NEVER } else { Clocks::ZERO }
}
