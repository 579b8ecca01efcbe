//! What a part is, and what it can see and do.

use dyn_clone::DynClone;

use super::wire::{Nets, Wire};
use crate::Time;

/// One thing on a board. It holds no host resources, and never reads the host's clock.
#[allow(unused_variables)]
pub trait Part: DynClone + Send + Sync {
    /// The power has come on. It says which nets it listens to, and drives its outputs.
    fn start(&mut self, io: &mut Io);

    /// A net that it listens to has changed.
    fn changed(&mut self, io: &mut Io) {}

    /// The moment that it booked with [`Io::wake_at`] has come.
    fn wake(&mut self, io: &mut Io) {}

    /// One of the values that its kind lists.
    fn get(&self, now: Time, name: &str) -> Option<Value> {
        None
    }

    /// Changes one of those, or an element of one, or says why not.
    fn set(&mut self, io: &mut Io, name: &str, index: Option<usize>, value: &Value) -> Result<(), String> {
        Err(format!("`{name}` can only be read"))
    }

    /// A person presses it, or one of its keys, or lets go.
    fn press(&mut self, io: &mut Io, key: Option<&Value>, is_down: bool) -> Result<(), String> {
        Err("it has nothing to press".into())
    }

    /// What a person sees on it now, if it is a display.
    fn picture(&self, now: Time) -> Option<Picture> {
        None
    }

    /// The voltage that it puts on a net, for the chip's ADC.
    fn volts(&self, wire: Wire) -> Option<f64> {
        None
    }

    /// The CPU reads one of its addresses, counted from the first. Only a part that sits on the bus is asked.
    fn read(&mut self, io: &mut Io, offset: u32) -> u8 {
        0xff
    }

    /// Whether such a read changes nothing, and only follows its wires. A loop that polls it can then be skipped.
    fn reads_are_steady(&self) -> bool {
        false
    }

    /// The CPU writes one of its addresses.
    fn write(&mut self, io: &mut Io, offset: u32, value: u8) {}
}

dyn_clone::clone_trait_object!(Part);

/// What a script or a board file can read from a part or give to it.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Value {
    Int(i64),
    Float(f64),
    Text(String),
    Bytes(Vec<u8>),
    List(Vec<Value>),
}

/// What a script or a person does to a part.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Act {
    /// See [`Part::set`].
    Set { name: &'static str, index: Option<usize>, value: Value },
    /// See [`Part::press`].
    Press { key: Option<Value>, is_down: bool },
}

/// What a display shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Picture {
    /// Rows of characters.
    Text(Vec<String>),
    /// Rows of pixels, each lit or dark.
    Pixels(Vec<Vec<bool>>),
}

/// Something that a part tells the world.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report {
    /// This has stood long enough for a person to see.
    Picture(Picture),
    /// One transaction, decoded. It is only made while the part is spied on.
    Transaction(String),
    /// Something was lost, as it would be on a typical real part.
    Lost(String),
    /// A limit of the data sheet was broken, though a typical part would not mind. It is only made for a strict part.
    Violation(String),
}

/// What a circuit keeps about each part.
#[derive(Clone, Debug)]
pub(crate) struct Socket {
    pub listens: Nets,
    pub pulls_low: Nets,
    pub due: Time,
    pub is_strict: bool,
    pub is_spied: bool,
    pub is_awaited: bool,
}

impl Socket {
    pub fn new(is_strict: bool) -> Self {
        Self { listens: 0, pulls_low: 0, due: Time::NEVER, is_strict, is_spied: false, is_awaited: false }
    }
}

/// The board, as a part sees it during one call.
pub struct Io<'a> {
    /// The present moment.
    pub now: Time,
    pub(crate) high: Nets,
    pub(crate) floating: Nets,
    /// The nets that have just changed.
    pub(crate) changed: Nets,
    pub(crate) number: usize,
    pub(crate) socket: &'a mut Socket,
    pub(crate) reports: &'a mut Vec<(Time, usize, Report)>,
}

impl Io<'_> {
    /// From now on, [`Part::changed`] is called for these nets and no others.
    #[inline]
    pub fn listen(&mut self, nets: Nets) {
        self.socket.listens = nets;
    }

    /// A wire's level.
    #[inline]
    pub fn is_high(&self, wire: Wire) -> bool {
        wire.is_high(self.high)
    }

    /// Whether a wire is true, and something drives it so. A pin that the chip has let go of lights nothing.
    #[inline]
    pub fn is_on(&self, wire: Wire) -> bool {
        self.is_high(wire) && !wire.is_in(self.floating)
    }

    /// Whether a wire's level has just changed.
    #[inline]
    pub fn moved(&self, wire: Wire) -> bool {
        wire.is_in(self.changed)
    }

    /// A wire's level before the change that has just come.
    #[inline]
    pub fn was_high(&self, wire: Wire) -> bool {
        wire.is_high(self.high ^ self.changed)
    }

    /// Whether a wire has just gone high.
    #[inline]
    pub fn rose(&self, wire: Wire) -> bool {
        self.moved(wire) && self.is_high(wire)
    }

    /// Whether a wire has just gone low.
    #[inline]
    pub fn fell(&self, wire: Wire) -> bool {
        self.moved(wire) && !self.is_high(wire)
    }

    /// The levels of some wires, the first in bit 0.
    #[inline]
    pub fn bits(&self, wires: &[Wire]) -> u32 {
        wires.iter().rfold(0, |bits, &wire| bits << 1 | u32::from(self.is_high(wire)))
    }

    /// Which of some wires are on, as [`Self::is_on`] has it, the first in bit 0.
    #[inline]
    pub fn bits_on(&self, wires: &[Wire]) -> u64 {
        wires.iter().rfold(0, |bits, &wire| bits << 1 | u64::from(self.is_on(wire)))
    }

    /// Gives a wire a level. It takes effect when the call returns.
    #[inline]
    pub fn drive(&mut self, wire: Wire, is_high: bool) {
        if is_high == wire.is_inverted { self.socket.pulls_low |= wire.nets() & !1 } else { self.float(wire) }
    }

    /// The same for several wires, the first from bit 0.
    #[inline]
    pub fn drive_bits(&mut self, wires: &[Wire], bits: u32) {
        for (n, &wire) in wires.iter().enumerate() {
            self.drive(wire, bits >> n & 1 != 0);
        }
    }

    /// The same for three-state outputs, which float while there are no bits.
    #[inline]
    pub fn drive_or_release(&mut self, wires: &[Wire], bits: Option<u32>) {
        match bits {
            Some(bits) => self.drive_bits(wires, bits),
            None => wires.iter().for_each(|&wire| self.float(wire)),
        }
    }

    /// Stops driving a wire.
    #[inline]
    pub fn float(&mut self, wire: Wire) {
        self.socket.pulls_low &= !wire.nets();
    }

    /// Books a call of [`Part::wake`], in place of any that was booked. [`Time::NEVER`] books none.
    #[inline]
    pub fn wake_at(&mut self, moment: Time) {
        self.socket.due = moment.max(self.now);
    }

    /// Tells the world something.
    pub fn report(&mut self, report: Report) {
        self.reports.push((self.now, self.number, report));
    }

    /// Whether the part is spied on.
    #[inline]
    pub fn is_spied(&self) -> bool {
        self.socket.is_spied
    }

    /// Reports a transaction, if the part is spied on.
    #[inline]
    pub fn transaction(&mut self, text: impl FnOnce() -> String) {
        if self.socket.is_spied {
            self.report(Report::Transaction(text()));
        }
    }

    /// Whether every limit of the data sheet is to be checked.
    #[inline]
    pub fn is_strict(&self) -> bool {
        self.socket.is_strict
    }

    /// Reports something that a typical real part would lose. On a strict part, that is a violation.
    #[cold]
    pub fn lose(&mut self, text: impl FnOnce() -> String) {
        self.report(if self.is_strict() { Report::Violation(text()) } else { Report::Lost(text()) });
    }

    /// On a strict part, reports something that the data sheet forbids.
    #[inline]
    pub fn forbid(&mut self, text: impl FnOnce() -> String) {
        if self.is_strict() {
            self.report(Report::Violation(text()));
        }
    }

    /// The same if `what` has lasted less than `least` since a moment, which is [`Time::NEVER`] if it has not begun.
    #[inline]
    pub fn require(&mut self, what: &str, since: Time, least: Time) {
        let took = self.now - since;
        if self.is_strict() && took < least && since != Time::NEVER {
            self.forbid(|| format!("{what} was {took}, and must be at least {least}"));
        }
    }
}
