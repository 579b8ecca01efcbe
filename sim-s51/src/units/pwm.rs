//! Channels of pulse-width modulation on one counter. Its edges are only worked out for a pin that is looked at.

use blessim_core::Clocks;
use blessim_core::chip::{Field, Fields, Formula, Keys, Result, Values};
use blessim_core::units::{PwmCounter, Train};

use super::pin::{Pin, Pins};
use super::source::Source;
use super::table::{just, keep, none, table};
use super::unit::{Io, Unit, Write};

table! {
    struct Layout {
        run: Formula,
        clock: Source = Source::system(),
        /// The highest count, and whether the counter then comes down again.
        top: Formula,
        centred: Formula = just(0),
        /// Whether it only counts down, unless it is centred.
        down: Formula = just(0),
        count: Fields = none(),
        /// With this bit, a new period and new duties wait until it is set and a cycle ends. It then clears.
        load: Field = none(),
        /// Writing a 1 zeroes the count, takes the new values, and sets the flag if `restart_flags`.
        restart: Field = none(),
        restart_flags: Formula = just(0),
        /// While this holds the count stays at 0.
        held: Formula = just(0),
        /// It is set at an event: 0 a channel's fall, 1 its rise, 2 the centre, 3 the end of a cycle, 4 both of those.
        flag: Field = none(),
        event: Formula = just(CYCLE_END),
        event_channel: Formula = just(0),
        /// How many events pass between two that set the flag.
        repetitions: Formula = just(0),
        /// A write to this register clears the flag.
        flag_cleared_by: Field = none(),
        /// The same choice, for the overflows that it gives other units.
        overflow: Formula = just(CYCLE_END),
        overflow_channel: Formula = just(0),
        channels: Vec<Channel>,
        outputs: Vec<Output>,
    }
}

table! {
    struct Channel {
        /// It is active while the count is below this.
        duty: Formula,
        /// Whether a new duty waits for the end of a cycle.
        buffered: Formula = just(1),
        /// It is set when the count reaches the duty.
        flag: Field = none(),
    }
}

table! {
    struct Output {
        pins: Vec<Pin>,
        channel: Formula,
        /// Whether it is active when the channel is not.
        complement: Formula = just(0),
        /// The clocks by which it goes active late.
        dead_time: Formula = just(0),
        /// Unless this is negative, it says whether the output is active.
        forced: Formula = just(-1),
        /// Whether active is low.
        inverted: Formula = just(0),
    }
}

const FALL: i64 = 0;
const RISE: i64 = 1;
const CENTRE: i64 = 2;
const CYCLE_END: i64 = 3;
const TURNS: i64 = 4;
/// A count has at most this many bits.
const HIGHEST_COUNT: i64 = 0xff_ffff;

#[derive(Clone)]
pub struct Pwm {
    layout: &'static Layout,
    counter: PwmCounter,
    /// The duties that are in force.
    duties: Vec<u32>,
    is_running: bool,
    /// Whether the count is the top less that of `counter`, which only goes up.
    is_mirrored: bool,
    /// The events that are still to pass before one sets the flag.
    skipped: u64,
}

impl Pwm {
    pub fn read(keys: &Keys) -> Result<Self> {
        let layout = keep(Layout::of(keys)?);
        let duties = vec![0; layout.channels.len()];
        Ok(Self { layout, counter: PwmCounter::stopped(0), duties, is_running: false, is_mirrored: false, skipped: 0 })
    }

    fn duty(&self, channel: &Formula, values: &Values) -> u32 {
        self.mirror(self.duties.get(channel.value(values) as usize).copied().unwrap_or(0))
    }

    /// Turns a count as firmware sees it into that of `counter`, or back.
    fn mirror(&self, count: u32) -> u32 {
        if self.is_mirrored { self.counter.top.saturating_sub(count) } else { count }
    }

    /// Whether there are new values to take when the cycle ends.
    fn has_new_values(&self, values: &Values) -> bool {
        let layout = self.layout;
        if layout.load.exists() {
            return layout.load.is_set(values);
        }
        let mut duties = layout.channels.iter().zip(&self.duties);
        number(&layout.top, values) != self.counter.top || duties.any(|(it, &duty)| number(&it.duty, values) != duty)
    }

    fn load(&mut self, values: &mut Values) {
        self.counter.top = number(&self.layout.top, values);
        for (channel, duty) in self.layout.channels.iter().zip(&mut self.duties) {
            *duty = number(&channel.duty, values);
        }
        self.layout.load.put(values, false);
    }

    /// The moments of an event, from the next one on.
    fn events(&self, event: &Formula, channel: &Formula, values: &Values) -> Train {
        let (counter, duty) = (&self.counter, self.duty(channel, values));
        let (phase, steps) = match event.value(values) {
            FALL => (duty, counter.steps()),
            RISE if counter.centred => (counter.steps().saturating_sub(duty), counter.steps()),
            CENTRE if counter.centred => (counter.top, counter.steps()),
            CENTRE => (u32::MAX, counter.steps()),
            TURNS if counter.centred => (if counter.is_falling() { 0 } else { counter.top }, counter.top.max(1)),
            _ => (0, counter.steps()),
        };
        let period = Clocks(counter.clock.period.0.saturating_mul(steps.into()));
        Train { next: counter.reaches_phase(phase), period }
    }

    /// Whether an output is active, and until when.
    fn activity(&self, output: &Output, io: &Io) -> (bool, Clocks) {
        let forced = output.forced.value(io.values);
        if forced >= 0 {
            return (forced != 0, Clocks::NEVER);
        }
        let duty = self.duty(&output.channel, io.values);
        let (is_active, edge) = (self.counter.is_below(duty), self.counter.next_edge(duty));
        let is_active = is_active ^ self.is_mirrored ^ output.complement.holds(io.values);
        let dead_time = Clocks(output.dead_time.value(io.values).max(0) as u64);
        if !is_active || edge == Clocks::NEVER || dead_time == Clocks::ZERO {
            return (is_active, edge);
        }
        let below = duty << u32::from(self.counter.centred);
        let steps = if self.counter.is_below(duty) { below } else { self.counter.steps() - below };
        let begins = edge + dead_time - Clocks(self.counter.clock.period.0.saturating_mul(steps.into()));
        if io.now < begins { (false, begins.min(edge)) } else { (true, edge) }
    }
}

fn number(formula: &Formula, values: &Values) -> u32 {
    formula.value(values).clamp(0, HIGHEST_COUNT) as u32
}

impl Unit for Pwm {
    fn pins(&self) -> Pins {
        self.layout.outputs.iter().flat_map(|output| &output.pins).fold(0, |all, pin| all | pin.possible)
    }

    fn timers(&self) -> Vec<&'static str> {
        self.layout.clock.timers()
    }

    fn sync(&mut self, io: &mut Io) {
        if self.counter.clock.next > io.now {
            return;
        }
        let layout = self.layout;
        let events = self.events(&layout.event, &layout.event_channel, io.values).pass(io.now);
        io.raise(layout.flag, events > self.skipped);
        let round = u64::from(number(&layout.repetitions, io.values)) + 1;
        self.skipped =
            self.skipped.checked_sub(events).unwrap_or_else(|| round - 1 - (events - self.skipped - 1) % round);
        for (channel, &duty) in layout.channels.iter().zip(&self.duties) {
            io.raise(channel.flag, self.counter.reaches(self.mirror(duty)) <= io.now);
        }
        if self.counter.pass(io.now) != 0 && self.has_new_values(io.values) {
            self.load(io.values);
        }
        layout.count.set(io.values, self.mirror(self.counter.count()));
    }

    fn plan(&mut self, io: &mut Io) {
        let layout = self.layout;
        let is_held = layout.held.holds(io.values);
        let was_running = std::mem::replace(&mut self.is_running, layout.run.holds(io.values) && !is_held);
        self.counter.centred = layout.centred.holds(io.values);
        self.is_mirrored = layout.down.holds(io.values) && !self.counter.centred;
        if !was_running {
            self.load(io.values);
        }
        if is_held || self.counter.phase >= self.counter.steps() {
            self.counter.phase = 0;
        }
        self.counter.clock = layout.clock.pulses_while(self.is_running, io, self.counter.clock);
        for (n, channel) in layout.channels.iter().enumerate() {
            if !channel.buffered.holds(io.values) {
                self.duties[n] = number(&channel.duty, io.values);
            }
            io.book_setting(channel.flag, self.counter.reaches(self.mirror(self.duties[n])));
        }
        if self.has_new_values(io.values) {
            io.plan.book_flag(self.counter.cycle_end());
        }
        io.book_setting(layout.flag, self.events(&layout.event, &layout.event_channel, io.values).nth(self.skipped));
        io.plan.overflows = self.events(&layout.overflow, &layout.overflow_channel, io.values);
        for output in &layout.outputs {
            let pin = output.pins.iter().fold(0, |all, pin| all | pin.get(io.values));
            if pin != 0 {
                let (is_active, until) = self.activity(output, io);
                io.plan.drive(pin, is_active != output.inverted.holds(io.values), until);
            }
        }
    }

    fn written(&mut self, io: &mut Io, write: Write) {
        let layout = self.layout;
        if write.sets(layout.restart) {
            layout.restart.put(io.values, false);
            self.load(io.values);
            layout.count.set(io.values, self.mirror(0));
            (self.counter.phase, self.skipped) = (0, number(&layout.repetitions, io.values).into());
            io.raise(layout.flag, layout.restart_flags.holds(io.values));
        } else if layout.count.0.iter().any(|&half| write.touches(half)) {
            self.counter.set_count(self.mirror(layout.count.get(io.values)));
        } else if write.touches(layout.flag_cleared_by) {
            layout.flag.put(io.values, false);
        }
    }

    fn steady_until(&self, _: &Values, index: u32) -> Clocks {
        if self.layout.count.0.iter().any(|half| half.index == index) { self.counter.clock.next } else { Clocks::NEVER }
    }
}
