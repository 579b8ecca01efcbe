//! A counter that resets the chip, or first warns of that, unless firmware feeds it.

use blessim_core::Clocks;
use blessim_core::chip::{Field, Formula, Keys, Result, Values};
use blessim_core::units::{Key, KeyLock, Train};

use super::source::Source;
use super::table::{just, keep, none, table};
use super::unit::{Io, Plan, Restart, Standing, Unit, Write};

table! {
    struct Layout {
        /// It pauses while this does not hold.
        run: Formula = just(1),
        /// With this bit, it only counts once a 1 has been written. The bit then reads as 1 until a reset.
        start: Field = none(),
        clock: Source = Source::system(),
        /// The steps after which it runs out.
        timeout: Formula,
        /// Writing a 1 feeds it, if the bit `armed` is set or absent. Both bits then clear.
        feed: Field = none(),
        armed: Field = none(),
        /// A register that shows the count. A write sets the count, and clears the flag.
        count: Field = none(),
        /// It is set when the count runs out.
        flag: Field = none(),
        /// Whether the chip is then reset, and how many steps later.
        resets: Formula = just(1),
        grace: u32 = 0,
        /// The field that shows afterwards that the watchdog reset the chip, and its value.
        records: Field = none(),
        cause: u8 = 1,
        /// A register that takes commands. One key, or two in a row, start and feed it.
        control: Field = none(),
        feed_keys: Vec<u8> = none(),
        /// Two keys within `gap` clocks stop it, unless `lock_keys` has been written.
        stop_keys: [u8; 2] = [0; 2],
        gap: u64 = 0,
        lock_keys: Vec<u8> = none(),
        /// The bits of `control` that a write with bit 7 clear stores.
        interval: Field = none(),
    }
}

#[derive(Clone)]
pub struct Watchdog {
    layout: &'static Layout,
    clock: Train,
    count: u64,
    /// `None` until it has looked at the reset value of `start`.
    is_started: Option<bool>,
    last_command: Option<u8>,
    stop: KeyLock,
    is_locked: bool,
}

impl Watchdog {
    pub fn read(keys: &Keys) -> Result<Self> {
        let layout = keep(Layout::of(keys)?);
        let stop = KeyLock::new(layout.stop_keys);
        Ok(Self { layout, clock: Train::NONE, count: 0, is_started: None, last_command: None, stop, is_locked: false })
    }

    fn timeout(&self, values: &Values) -> u64 {
        self.layout.timeout.value(values).max(1) as u64
    }

    fn feed(&mut self) {
        (self.count, self.clock) = (0, Train::NONE);
    }

    fn obey(&mut self, io: &mut Io, command: u8) {
        let layout = self.layout;
        let last = self.last_command.replace(command);
        if layout.feed_keys == [command] || last.is_some_and(|last| layout.feed_keys == [last, command]) {
            self.feed();
            self.is_started = Some(true);
        }
        self.is_locked |= layout.lock_keys.contains(&command);
        if self.stop.write(io.now, command, Clocks(layout.gap)) == Key::Opened && layout.gap != 0 && !self.is_locked {
            self.is_started = Some(false);
        }
        if command & 0x80 == 0 {
            layout.interval.set(io.values, layout.interval.of(command));
        }
    }
}

impl Unit for Watchdog {
    fn timers(&self) -> Vec<&'static str> {
        self.layout.clock.timers()
    }

    fn sync(&mut self, io: &mut Io) {
        let steps = self.clock.pass(io.now);
        if steps == 0 {
            return;
        }
        let (layout, timeout) = (self.layout, self.timeout(io.values));
        let before = self.count;
        self.count += steps;
        io.raise(layout.flag, before < timeout && self.count >= timeout);
        if !layout.resets.holds(io.values) {
            self.count %= timeout;
        } else if self.count >= timeout + u64::from(layout.grace) {
            io.shared.restart = Some(Restart { is_watchdog: true, record: (layout.records, layout.cause) });
            self.is_started = Some(false);
        }
        layout.count.set(io.values, self.count as u8);
    }

    fn plan(&mut self, io: &mut Io) {
        let layout = self.layout;
        let is_free = !layout.start.exists() && !layout.control.exists();
        let is_started = *self.is_started.get_or_insert(is_free || layout.start.is_set(io.values));
        layout.start.put(io.values, is_started);
        layout.feed.put(io.values, false);
        self.clock = layout.clock.pulses_while(is_started && layout.run.holds(io.values), io, self.clock);
        let reaches = |count: u64| self.clock.nth(count.saturating_sub(self.count + 1));
        let timeout = self.timeout(io.values);
        if self.count < timeout {
            io.book_setting(layout.flag, reaches(timeout));
        }
        if layout.resets.holds(io.values) {
            io.plan.book_urgent(reaches(timeout + u64::from(layout.grace)));
        }
    }

    fn ignores_pins(&self) -> bool {
        true
    }

    fn written(&mut self, io: &mut Io, write: Write) {
        let layout = self.layout;
        if write.touches(layout.control) {
            return self.obey(io, write.value);
        }
        if write.sets(layout.start) {
            self.is_started = Some(true);
        }
        if write.sets(layout.feed) && (!layout.armed.exists() || layout.armed.is_set(io.values)) {
            layout.armed.put(io.values, false);
            self.feed();
        }
        if write.touches(layout.count) {
            self.count = write.value.into();
            layout.flag.put(io.values, false);
        }
    }

    fn report(&self, _: &Values, plan: &Plan, now: Clocks, _: Standing) -> Option<String> {
        Some(match plan.due {
            Clocks::NEVER if plan.is_active => " ON, does not reset\n".into(),
            Clocks::NEVER => " OFF\n".into(),
            at => format!(" ON, resets in {} clks\n", at - now),
        })
    }

    fn steady_until(&self, _: &Values, index: u32) -> Clocks {
        if index == self.layout.count.index { self.clock.next } else { Clocks::NEVER }
    }
}
