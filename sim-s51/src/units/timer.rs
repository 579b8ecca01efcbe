//! A counter that reloads when it overflows: the makers' own timers 2 to 4, and their wake-up timers.

use blessim_core::Clocks;
use blessim_core::chip::{Field, Fields, Formula, Keys, Result, Values};
use blessim_core::units::Train;

use super::pin::{Pin, Pins};
use super::source::Source;
use super::table::{just, keep, none, table};
use super::unit::{Io, Unit, Write};

table! {
    struct Layout {
        run: Formula,
        clock: Source = Source::system(),
        /// Without these registers the count is hidden, and begins at the reload value whenever the timer starts.
        count: Fields = none(),
        bits: u8 = 16,
        /// The count after an overflow. Without this key, a write to the count sets a hidden reload register, and
        /// reaches the count itself only while the timer is stopped.
        reload: Formula = just(-1),
        /// Unless this is negative, the flag is set at this count and not at an overflow.
        compare: Formula = just(-1),
        /// Whether the count then starts again.
        restarts_at_match: Formula = just(0),
        flag: Field = none(),
        /// It is set by each carry from the low byte.
        low_flag: Field = none(),
        /// Each overflow toggles it.
        output: Pin = none(),
        /// Whether an overflow ends power-down, with no interrupt.
        wakes: bool = false,
        captures: Vec<Capture> = none(),
    }
}

table! {
    struct Capture {
        pin: Pin,
        falling: Formula = just(1),
        rising: Formula = just(0),
        into: Fields,
        flag: Field = none(),
        /// Unless this is negative, the timer then goes on from it.
        then: Formula = just(-1),
    }
}

#[derive(Clone)]
pub struct Timer {
    layout: &'static Layout,
    clock: Train,
    is_running: bool,
    hidden_count: u32,
    hidden_reload: u32,
    output: bool,
}

impl Timer {
    pub fn read(keys: &Keys) -> Result<Self> {
        let layout = keep(Layout::of(keys)?);
        if !(1..=24).contains(&layout.bits) {
            return Err(keys.error("a timer has 1 to 24 bits"));
        }
        Ok(Self { layout, clock: Train::NONE, is_running: false, hidden_count: 0, hidden_reload: 0, output: true })
    }

    #[inline]
    fn highest(&self) -> u32 {
        (1 << self.layout.bits) - 1
    }

    #[inline]
    fn count(&self, values: &Values) -> u32 {
        if self.layout.count.0.is_empty() { self.hidden_count } else { self.layout.count.get(values) & self.highest() }
    }

    #[inline]
    fn set_count(&mut self, values: &mut Values, count: u32) {
        self.hidden_count = count & self.highest();
        self.layout.count.set(values, count);
    }

    #[inline]
    fn number(&self, formula: &Formula, values: &Values) -> Option<u32> {
        u32::try_from(formula.value(values)).ok().map(|number| number & self.highest())
    }

    #[inline]
    fn course(&self, values: &Values) -> Course {
        let (count, compare) = (self.count(values), self.number(&self.layout.compare, values));
        let top = compare.filter(|_| self.layout.restarts_at_match.holds(values)).unwrap_or(self.highest());
        let reload = self.number(&self.layout.reload, values).unwrap_or(self.hidden_reload).min(top);
        let to_overflow = if count <= top { top } else { self.highest() } - count + 1;
        let to_flag = compare.map_or(to_overflow, |compare| {
            if count < compare { compare - count } else { to_overflow + compare.saturating_sub(reload) }
        });
        let [span, to_overflow, to_flag] = [top - reload + 1, to_overflow, to_flag].map(u64::from);
        Course { count, reload, span, to_overflow, to_flag, to_carry: 0x100 - u64::from(count & 0xff) }
    }
}

/// Where the count stands, and how many steps lie ahead of it.
struct Course {
    count: u32,
    reload: u32,
    /// From one overflow to the next.
    span: u64,
    to_overflow: u64,
    to_flag: u64,
    to_carry: u64,
}

impl Unit for Timer {
    fn pins(&self) -> Pins {
        self.layout.output.possible
    }

    fn timers(&self) -> Vec<&'static str> {
        self.layout.clock.timers()
    }

    fn sync(&mut self, io: &mut Io) {
        let steps = self.clock.pass(io.now);
        if steps == 0 {
            return;
        }
        let course = self.course(io.values);
        io.raise(self.layout.flag, steps >= course.to_flag);
        io.raise(self.layout.low_flag, steps >= course.to_carry);
        let Some(beyond) = steps.checked_sub(course.to_overflow) else {
            return self.set_count(io.values, course.count + steps as u32);
        };
        self.set_count(io.values, course.reload + (beyond % course.span) as u32);
        self.output ^= (beyond / course.span).is_multiple_of(2);
        io.shared.has_woken |= self.layout.wakes;
    }

    fn plan(&mut self, io: &mut Io) {
        let layout = self.layout;
        let was_running = std::mem::replace(&mut self.is_running, layout.run.holds(io.values));
        if !was_running && layout.count.0.is_empty() {
            self.hidden_count = self.course(io.values).reload;
        }
        self.clock = layout.clock.pulses_while(self.is_running, io, self.clock);
        let course = self.course(io.values);
        let overflows = self.clock.thinned(course.to_overflow - 1, course.span);
        io.book_setting(layout.flag, self.clock.nth(course.to_flag - 1));
        io.book_setting(layout.low_flag, self.clock.nth(course.to_carry - 1));
        if layout.wakes {
            io.plan.book_urgent(overflows.next);
        }
        (io.plan.overflows, io.plan.wakes) = (overflows, layout.wakes);
        io.plan.drive_with_latch(layout.output.get(io.values), self.output, overflows.next);
        io.plan.listens = layout.captures.iter().fold(0, |pins, capture| pins | capture.pin.get(io.values));
    }

    fn written(&mut self, io: &mut Io, write: Write) {
        let layout = self.layout;
        let Some(byte) = layout.count.0.iter().take(3).position(|&half| write.touches(half)) else { return };
        if layout.reload.value(io.values) < 0 {
            self.hidden_reload = self.hidden_reload & !(0xff << 8 * byte) | u32::from(write.value) << 8 * byte;
            if self.is_running {
                write.undo(io.values);
            }
        }
    }

    fn steady_until(&self, values: &Values, index: u32) -> Clocks {
        match self.layout.count.0.iter().position(|half| half.index == index) {
            None => Clocks::NEVER,
            Some(0) => self.clock.next,
            Some(_) => {
                let course = self.course(values);
                self.clock.nth(course.to_carry.min(course.to_overflow) - 1)
            }
        }
    }

    fn pins_moved(&mut self, io: &mut Io, rose: Pins, fell: Pins) {
        for capture in &self.layout.captures {
            let pin = capture.pin.get(io.values);
            if rose & pin != 0 && capture.rising.holds(io.values) || fell & pin != 0 && capture.falling.holds(io.values)
            {
                let count = self.count(io.values);
                capture.into.set(io.values, count);
                capture.flag.put(io.values, true);
                self.set_count(io.values, self.number(&capture.then, io.values).unwrap_or(count));
            }
        }
    }

    fn pulse(&mut self, io: &mut Io) {
        self.clock = Train::once(io.now);
        self.sync(io);
    }
}
