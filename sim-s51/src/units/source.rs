//! What a unit counts: the system clock, an oscillator of its own, a timer's overflows or a pin.

use blessim_core::Clocks;
use blessim_core::chip::{Entry, Formula, Read, Result, Values};
use blessim_core::units::Train;

use super::pin::Pin;
use super::table::{just, none, table};
use super::unit::Io;

/// Dividers of the system clock up to this one run freely from power-up. Longer ones start with their unit.
const LONGEST_FREE_DIVIDER: u64 = 12;
/// What a crystal is taken to be, if the user has named none.
pub const DEFAULT_OSCILLATOR: f64 = 11_059_200.0;

table! {
    struct Choice {
        when: Formula = just(1),
        /// `clock`, `oscillator` or the name of a timer.
        from: &'static str = "clock",
        /// In place of `from`: an oscillator that also runs in power-down.
        hertz: Formula = just(0),
        /// In place of `from`: a pin, whose falling edges count unless `rising` holds.
        pin: Pin = none(),
        rising: Formula = just(0),
        divider: Formula = just(1),
    }
}

/// A list of clocks, of which the first whose condition holds is in use.
#[derive(Default)]
pub struct Source(Vec<Choice>);

impl Read<'_> for Source {
    fn read(entry: Entry) -> Result<Self> {
        entry.read().map(Self)
    }
}

impl Source {
    /// The system clock, undivided.
    pub fn system() -> Self {
        let (when, divider) = (just(1), just(1));
        Self(vec![Choice { when, from: "clock", hertz: just(0), pin: none(), rising: just(0), divider }])
    }

    /// The timers that it names.
    pub fn timers(&self) -> Vec<&'static str> {
        self.0.iter().map(|choice| choice.from).filter(|from| !["clock", "oscillator"].contains(from)).collect()
    }

    #[inline]
    fn choice(&self, values: &Values) -> Option<&Choice> {
        self.0.iter().find(|choice| choice.when.holds(values))
    }

    /// Its pulses after now. `current` is what it last gave, which goes on unless the choice has changed.
    /// The unit's plan is made to depend on it.
    pub fn pulses(&self, io: &mut Io, mut current: Train) -> Train {
        let Some(choice) = self.choice(io.values) else { return Train::NONE };
        let (now, pin) = (io.now, choice.pin.get(io.values));
        let (divider, hertz) = (choice.divider.value(io.values).max(0) as u64, choice.hertz.value(io.values));
        let of_hertz = |hertz: f64| ((io.frequency() * divider as f64 / hertz).round() as u64).max(1);
        current.pass(now);
        let period = match choice.from {
            _ if divider == 0 => return Train::NONE,
            _ if hertz > 0 => of_hertz(hertz as f64),
            _ if io.is_powered_down() => return Train::NONE,
            _ if pin != 0 => {
                io.plan.counts[usize::from(choice.rising.holds(io.values))] |= pin;
                return Train::NONE;
            }
            "clock" if divider <= LONGEST_FREE_DIVIDER => {
                io.plan.is_active = true;
                return Train::oscillator(now, divider as u8);
            }
            "clock" => divider,
            "oscillator" => of_hertz(io.bus.wiring.oscillator.unwrap_or(DEFAULT_OSCILLATOR)),
            timer => return divided_overflows(io, timer, divider, current),
        };
        io.plan.is_active = true;
        if current.period == Clocks(period) {
            return current;
        } else if current.period == Clocks::NEVER {
            return Train::every(now, period);
        }
        // The step in progress keeps the share of it that is left.
        let left = (u128::from((current.next - now).0) * u128::from(period)).div_ceil(current.period.0.into());
        Train { next: now + Clocks(left as u64), period: Clocks(period) }
    }

    /// [`Self::pulses`] if `is_running`, and no pulses otherwise.
    #[inline]
    pub fn pulses_while(&self, is_running: bool, io: &mut Io, current: Train) -> Train {
        if is_running { self.pulses(io, current) } else { Train::NONE }
    }

    /// The clocks that so many of its pulses take, if it gives any.
    pub fn span(&self, io: &mut Io, pulses: u64) -> Option<u64> {
        let period = Some(self.pulses(io, Train::NONE).period).filter(|&period| period != Clocks::NEVER)?;
        let choice = self.choice(io.values)?;
        Some(match choice.hertz.value(io.values) {
            // An oscillator may be faster than the system clock, so only the whole span is rounded.
            hertz @ 1.. => {
                let seconds = pulses as f64 * choice.divider.value(io.values) as f64 / hertz as f64;
                ((seconds * io.frequency()).round() as u64).max(1)
            }
            _ => period.0.saturating_mul(pulses),
        })
    }
}

fn divided_overflows(io: &mut Io, timer: &'static str, divider: u64, current: Train) -> Train {
    (io.plan.follows, io.plan.is_active) = (Some(timer), true);
    let overflows = io.shared.overflows(timer, io.now);
    let divided = overflows.thinned(divider - 1, divider);
    let is_in_step = (overflows.next..=divided.next).contains(&current.next)
        && (current.next - overflows.next).0.is_multiple_of(overflows.period.0);
    if current.period == divided.period && is_in_step { current } else { divided }
}
