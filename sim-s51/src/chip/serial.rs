//! A unit of the kind `uart`: where a serial port has its registers, and what gives it its rate.

use blessim_core::chip::{Field, Formula, Keys, Result, Values};
use blessim_core::spelling::unknown;

use super::places::{Owner, Places};

pub struct Layout {
    /// The number of its line.
    pub line: u8,
    pub scon: u32,
    pub sbuf: u32,
    /// The bit that adds a ninth bit to a frame.
    pub nine_bits: Field,
    /// Whether it has only the 8051's modes 1 and 3, so that bit 6 of SCON means nothing to it.
    pub no_modes: bool,
    /// SADDR and SADEN, if it recognises addresses.
    pub address: Option<[Field; 2]>,
    /// The bit that puts FE in the place of SM0.
    pub shows_framing_error: Field,
    /// Whether reading SBUF clears RI.
    pub read_clears_ri: bool,
    /// The clocks in a bit of mode 0.
    pub shift_clocks: Formula,
    rates: Vec<Rate>,
}

/// What a serial port counts to time its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BaudSource {
    /// The system clock.
    Clock,
    /// The overflows of timer 1.
    Timer1,
    /// Those of the 8052's timer 2.
    Timer2,
    /// Those of the unit with this name.
    Unit(&'static str),
}

/// One row of `baud`.
struct Rate {
    /// When it counts for the receiver, and when for the transmitter. The first row that does is taken.
    when: [Formula; 2],
    source: BaudSource,
    /// How many pulses of the source make a bit.
    divider: Formula,
}

impl Rate {
    fn read(keys: Keys, units: &[&'static str]) -> Result<Self> {
        let kind_of = |name| keys.file().root().get::<Keys>("units")?.get::<Keys>(name)?.get::<&str>("kind");
        let source = match keys.get("from")? {
            "clock" => BaudSource::Clock,
            "timer1" => BaudSource::Timer1,
            name if units.contains(&name) && kind_of(name)? == "timer2" => BaudSource::Timer2,
            name if units.contains(&name) => BaudSource::Unit(name),
            name => return Err(keys.error(unknown("source", name, units.iter().copied().chain(["clock", "timer1"])))),
        };
        let when = keys.or("when", Formula::constant(1))?;
        let when = match keys.optional("only")? {
            None => [when.clone(), when],
            Some("receiver") => [when, Formula::default()],
            Some("transmitter") => [Formula::default(), when],
            Some(_) => return Err(keys.error("`only` must be \"receiver\" or \"transmitter\"")),
        };
        Ok(Self { when, source, divider: keys.get("divider")? })
    }
}

impl Layout {
    /// `units` are the names of all the chip's units.
    pub(super) fn read(keys: Keys, line: u8, units: &[&'static str], places: &mut Places) -> Result<Self> {
        let rates = keys.get::<Vec<Keys>>("baud")?.into_iter().map(|row| Rate::read(row, units));
        let rates = rates.collect::<Result<_>>()?;
        places.follow_for_clocks(&keys.file().take_mentioned());
        let (scon, sbuf) = (keys.get::<Field>("control")?.index, keys.get::<Field>("data")?.index);
        let layout = Self {
            line,
            scon,
            sbuf,
            nine_bits: keys.or("nine_bits", Field { index: scon, mask: 0x80 })?,
            no_modes: keys.or("no_modes", false)?,
            address: keys.optional("address")?,
            shows_framing_error: keys.or("shows_framing_error", Field::NONE)?,
            read_clears_ri: keys.or("read_clears_ri", false)?,
            shift_clocks: keys.or("shift_clocks", Formula::constant(12))?,
            rates,
        };
        places.keep(&keys.file().take_mentioned());
        let address = layout.address.into_iter().flatten().map(|field| field.index);
        places.give(Owner::Uart(line), address.chain([scon, sbuf]));
        Ok(layout)
    }

    /// The source and the divider that the receiver, and then the transmitter, use now.
    pub fn rates(&self, sfr: &Values) -> [(BaudSource, u32); 2] {
        [0, 1].map(|direction| match self.rates.iter().find(|rate| rate.when[direction].holds(sfr)) {
            Some(rate) => (rate.source, rate.divider.value(sfr).try_into().unwrap_or(0)),
            None => (BaudSource::Clock, 0),
        })
    }

    /// The fields that choose among the rates, or set one.
    pub fn rate_fields(&self) -> impl Iterator<Item = Field> {
        self.rates.iter().flat_map(|rate| rate.when.iter().chain([&rate.divider])).flat_map(Formula::fields)
    }
}
