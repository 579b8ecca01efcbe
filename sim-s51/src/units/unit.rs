//! What a unit is, and what it can see and do.

use blessim_core::chip::{Field, Values};
use blessim_core::units::Train;
use blessim_core::{Bus, Clocks};
use dyn_clone::DynClone;

use super::pin::{Pins, Routes};
use crate::sfr::{PCON, PD};

/// A device that is written once, and placed in a chip by its file.
///
/// It is told of accesses to each register that its table names. Whatever changes it does so between `sync` and
/// `plan`. A reset replaces it with a copy of the one that was read from the file.
#[allow(unused_variables)]
pub trait Unit: DynClone + Send + Sync {
    /// The timers whose overflows it can count.
    fn timers(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// The pins that it may move or set the modes of, whatever its registers hold.
    fn pins(&self) -> Pins {
        0
    }

    /// Whether it never looks at the level of a pin, so that the ports need not be read before it is called.
    fn ignores_pins(&self) -> bool {
        false
    }

    /// Brings it up to now, which is not after the moment that it booked.
    fn sync(&mut self, io: &mut Io) {}

    /// Says what it does next, as its registers now stand. The last plan is forgotten.
    fn plan(&mut self, io: &mut Io) {}

    /// The bits of a register that it keeps firmware from writing now.
    fn guard(&mut self, now: Clocks, index: u32) -> u8 {
        0
    }

    /// Whether it may change a register that it names, or must see its reads.
    fn changes(&self, index: u32) -> bool {
        true
    }

    /// Whether this write to a read-only register would leave it as it is.
    fn ignores(&self, index: u32, value: u8) -> bool {
        false
    }

    /// Whether it undoes each write to a register, once it has taken the byte.
    fn forgets(&self, index: u32) -> bool {
        false
    }

    /// One of its registers has been written.
    fn written(&mut self, io: &mut Io, write: Write) {}

    /// Firmware has read one of its registers. Says whether that changed anything.
    fn was_read(&mut self, io: &mut Io, index: u32) -> bool {
        false
    }

    /// What a read gives, if that is not the register's byte.
    fn shows(&self, values: &Values, index: u32) -> Option<u8> {
        None
    }

    /// When counting next changes a register.
    fn steady_until(&self, values: &Values, index: u32) -> Clocks {
        Clocks::NEVER
    }

    /// Some of the pins that it listens to have been sampled with new levels.
    fn pins_moved(&mut self, io: &mut Io, rose: Pins, fell: Pins) {}

    /// Its clock is a pin, or a timer that counts one, and has given a pulse.
    fn pulse(&mut self, io: &mut Io) {}

    /// MOVX writes a byte, while its plan says that it takes them.
    fn movx(&mut self, io: &mut Io, address: u32, value: u8) {}

    /// Its state for `info hw`, if it has more to tell than its registers.
    fn report(&self, values: &Values, plan: &Plan, now: Clocks, standing: Standing) -> Option<String> {
        None
    }
}

/// Tells whether the interrupt that has a flag is enabled, and its priority.
pub type Standing<'a> = &'a dyn Fn(Field) -> (&'static str, u8);

dyn_clone::clone_trait_object!(Unit);

/// A write to a register.
#[derive(Clone, Copy)]
pub struct Write {
    pub index: u32,
    /// What the register held before.
    pub old: u8,
    /// What was written, with the bits that are read-only too.
    pub value: u8,
    /// The bits that a lock has kept as they were.
    pub refused: u8,
}

impl Write {
    /// Whether it reached a field.
    #[inline]
    pub fn touches(self, field: Field) -> bool {
        self.index == field.index && field.mask & !self.refused != 0
    }

    /// Whether it gave a field a 1.
    #[inline]
    pub fn sets(self, field: Field) -> bool {
        self.touches(field) && self.value & field.mask != 0
    }

    /// Puts back what the register held.
    pub fn undo(self, values: &mut Values) {
        values[self.index] = self.old;
    }
}

/// What a unit does until something changes it.
#[derive(Clone, Copy, PartialEq)]
pub struct Plan {
    /// When it is to be synced.
    pub next: Clocks,
    /// When it next changes a bit that firmware may wait for, or that may interrupt.
    pub flags_at: Clocks,
    /// When it next does something that the run must not pass, even with interrupts off.
    pub due: Clocks,
    /// Whether its registers go on changing, though it may have booked nothing.
    pub is_active: bool,
    /// Whether it may end power-down.
    pub wakes: bool,
    /// The pins that it drives, those of them whose latches it overrides, and those that it pulls low.
    pub drives: Pins,
    pub takes: Pins,
    pub low: Pins,
    /// When one of those next moves.
    pub pins_until: Clocks,
    /// The pins whose levels it reads, and those whose edges it is told of.
    pub reads: Pins,
    pub listens: Pins,
    /// The pins whose falling edges are its clock, and whose rising edges are.
    pub counts: [Pins; 2],
    /// The timer whose overflows are its clock.
    pub follows: Option<&'static str>,
    /// Its own overflows, which can be the clock of others.
    pub overflows: Train,
    /// Whether it must hear of each change of a voltage.
    pub follows_voltages: bool,
    /// Whether writes by MOVX go to it.
    pub takes_movx: bool,
}

impl Plan {
    pub const IDLE: Self = Self {
        next: Clocks::NEVER,
        flags_at: Clocks::NEVER,
        due: Clocks::NEVER,
        is_active: false,
        wakes: false,
        drives: 0,
        takes: 0,
        low: 0,
        pins_until: Clocks::NEVER,
        reads: 0,
        listens: 0,
        counts: [0; 2],
        follows: None,
        overflows: Train::NONE,
        follows_voltages: false,
        takes_movx: false,
    };

    /// Books a call of `sync`.
    #[inline]
    pub fn book(&mut self, at: Clocks) {
        self.next = self.next.min(at);
    }

    /// Books a call of `sync` that sets or clears a flag.
    #[inline]
    pub fn book_flag(&mut self, at: Clocks) {
        self.book(at);
        self.flags_at = self.flags_at.min(at);
    }

    /// Books a call of `sync` that resets or wakes the chip, or ends a transfer.
    #[inline]
    pub fn book_urgent(&mut self, at: Clocks) {
        self.book_flag(at);
        self.due = self.due.min(at);
    }

    /// Gives a pin a level until a moment, whatever its latch holds.
    #[inline]
    pub fn drive(&mut self, pin: Pins, is_high: bool, until: Clocks) {
        self.takes |= pin;
        self.drive_with_latch(pin, is_high, until);
    }

    /// Like [`Self::drive`], but the pin is also low while its latch is.
    #[inline]
    pub fn drive_with_latch(&mut self, pin: Pins, is_high: bool, until: Clocks) {
        if pin != 0 {
            self.drives |= pin;
            self.low |= if is_high { 0 } else { pin };
            self.pins_until = self.pins_until.min(until);
        }
    }
}

/// A reset that a unit has asked for.
#[derive(Clone, Copy)]
pub struct Restart {
    pub is_watchdog: bool,
    /// The field that tells firmware of the cause afterwards, and its value.
    pub record: (Field, u8),
}

/// The analog channels that a script can set.
pub const CHANNELS: usize = 24;

/// What scripts have set, in millivolts. A reset leaves it alone.
#[derive(Clone, Default)]
pub struct Voltages {
    pub supply: u32,
    pub channels: [Option<u32>; CHANNELS],
}

impl Voltages {
    /// Gives the supply a chip's usual volts, if it has none yet.
    pub fn assume_supply(&mut self, volts: f64) {
        if self.supply == 0 {
            self.supply = (volts * 1000.0).round() as u32;
        }
    }
}

/// What the units share with one another and with the rest of the chip.
#[derive(Clone, Default)]
pub struct Shared {
    /// The overflows of each timer, by its name.
    pub overflows: Vec<(&'static str, Train)>,
    pub voltages: Voltages,
    pub routes: Routes,
    pub restart: Option<Restart>,
    /// Until when the CPU waits for the flash.
    pub stalled_until: Clocks,
    /// A unit has ended power-down.
    pub has_woken: bool,
    /// A unit has changed what others depend on, such as the system clock or their pins.
    pub affects_all: bool,
}

impl Shared {
    /// A timer's overflows after `now`.
    pub fn overflows(&self, timer: &str, now: Clocks) -> Train {
        let mut overflows = self.overflows.iter().find(|(name, _)| *name == timer).map_or(Train::NONE, |it| it.1);
        overflows.pass(now);
        overflows
    }
}

/// The chip, as a unit sees it during one call.
pub struct Io<'a, 'b> {
    /// The present moment, which may be before the bus's.
    pub now: Clocks,
    pub values: &'a mut Values,
    pub bus: &'a mut Bus<'b>,
    /// The levels on the pins, but for what units do to them.
    pub levels: Pins,
    pub shared: &'a mut Shared,
    pub plan: &'a mut Plan,
}

impl Io<'_, '_> {
    /// Whether the system clock has stopped.
    #[inline]
    pub fn is_powered_down(&self) -> bool {
        self.values.has(PCON, PD)
    }

    /// The system clock, in hertz.
    #[inline]
    pub fn frequency(&self) -> f64 {
        self.bus.wiring.timebase.frequency()
    }

    /// Whether a pin is high. A signal that has no pin counts as high.
    #[inline]
    pub fn is_high(&self, pin: Pins) -> bool {
        !self.levels & pin == 0
    }

    /// Books the moment at which a flag is set, unless it is set already or the chip lacks it.
    #[inline]
    pub fn book_setting(&mut self, flag: Field, at: Clocks) {
        if flag.exists() && !flag.is_set(self.values) {
            self.plan.book_flag(at);
        }
    }

    /// Sets a flag if something has happened.
    #[inline]
    pub fn raise(&mut self, flag: Field, has_happened: bool) {
        if has_happened {
            flag.put(self.values, true);
        }
    }
}
