//! An analog-to-digital converter.

use blessim_core::Clocks;
use blessim_core::chip::{Field, Fields, Formula, Keys, Result};
use blessim_core::units::{Train, adc_code};

use super::analog::{self, Analog};
use super::source::Source;
use super::table::{just, keep, none, table};
use super::unit::{Io, Unit};

table! {
    struct Layout {
        /// Whether a conversion can start.
        enable: Formula,
        /// Setting it starts a conversion, and it clears at the end. So do the pulses of `trigger`.
        start: Field,
        trigger: Source = none(),
        flag: Field,
        /// A conversion takes this many pulses of the clock.
        clock: Source = Source::system(),
        steps: Formula,
        /// The supply, in volts, unless a script sets another.
        supply: f64,
        /// Which of the inputs is converted, and against which of the references.
        channel: Formula,
        inputs: Vec<Analog>,
        reference: Formula = just(0),
        references: Vec<Analog> = vec![Analog::Supply],
        /// What the input is divided by.
        attenuation: Formula = just(1),
        bits: Formula,
        /// How many conversions are summed, and whether they are added to the last result.
        samples: Formula = just(1),
        accumulates: Formula = just(0),
        /// The first whose condition holds takes the result.
        results: Vec<Destination>,
        /// Each flag is set if its condition holds after a conversion.
        comparisons: Vec<Comparison> = none(),
    }
}

table! {
    struct Destination {
        when: Formula = just(1),
        into: Fields,
        /// To the left, or if it is negative to the right.
        shift: Formula = just(0),
    }
}

table! {
    struct Comparison {
        when: Formula,
        flag: Field,
        /// Whether the flag is cleared otherwise.
        follows: bool = false,
    }
}

#[derive(Clone)]
pub struct Adc {
    layout: &'static Layout,
    trigger: Train,
    /// When the conversion in progress ends, and what it has sampled.
    ends_at: Clocks,
    sum: u32,
}

impl Adc {
    pub fn read(keys: &Keys) -> Result<Self> {
        Ok(Self { layout: keep(Layout::of(keys)?), trigger: Train::NONE, ends_at: Clocks::NEVER, sum: 0 })
    }

    fn sample(&self, io: &Io) -> u32 {
        let (layout, values) = (self.layout, &*io.values);
        let input = analog::channel(io, &layout.inputs, &layout.channel);
        let reference = layout.references.get(layout.reference.value(values) as usize).map_or(0.0, |it| it.volts(io));
        let input = input / layout.attenuation.value(values).max(1) as f64;
        adc_code(input, reference, layout.bits.value(values).clamp(1, 16) as u32)
    }

    fn begin(&mut self, io: &mut Io) {
        let layout = self.layout;
        let samples = layout.samples.value(io.values).clamp(1, 256) as u32;
        let steps = layout.steps.value(io.values).max(1) as u64;
        let Some(span) = layout.clock.span(io, steps.saturating_mul(samples.into())) else { return };
        self.ends_at = io.now + Clocks(span);
        self.sum = self.sample(io) * samples;
    }

    fn finish(&mut self, io: &mut Io) {
        let layout = self.layout;
        if let Some(destination) = layout.results.iter().find(|destination| destination.when.holds(io.values)) {
            let shift = destination.shift.value(io.values).clamp(-16, 16);
            let result = if shift < 0 { self.sum >> -shift } else { self.sum << shift };
            let earlier = if layout.accumulates.holds(io.values) { destination.into.get(io.values) } else { 0 };
            destination.into.set(io.values, result.wrapping_add(earlier));
        }
        for comparison in &layout.comparisons {
            let holds = comparison.when.holds(io.values);
            if holds || comparison.follows {
                comparison.flag.put(io.values, holds);
            }
        }
        layout.start.put(io.values, false);
        layout.flag.put(io.values, true);
        self.ends_at = Clocks::NEVER;
    }
}

impl Unit for Adc {
    fn timers(&self) -> Vec<&'static str> {
        [self.layout.clock.timers(), self.layout.trigger.timers()].concat()
    }

    fn sync(&mut self, io: &mut Io) {
        if self.ends_at <= io.now {
            self.finish(io);
        }
        let is_triggered = self.trigger.pass(io.now) != 0;
        io.raise(self.layout.start, is_triggered);
    }

    fn plan(&mut self, io: &mut Io) {
        let layout = self.layout;
        io.shared.voltages.assume_supply(layout.supply);
        let is_enabled = layout.enable.holds(io.values);
        if self.ends_at == Clocks::NEVER && is_enabled && layout.start.is_set(io.values) {
            self.begin(io);
        }
        io.raise(layout.start, self.ends_at != Clocks::NEVER);
        self.trigger = layout.trigger.pulses_while(is_enabled, io, self.trigger);
        io.plan.book_flag(self.ends_at.min(self.trigger.next));
        if is_enabled {
            io.plan.reads = analog::pins(&layout.inputs, io.values) | analog::pins(&layout.references, io.values);
        }
    }

    fn pulse(&mut self, io: &mut Io) {
        self.layout.start.put(io.values, true);
    }
}
