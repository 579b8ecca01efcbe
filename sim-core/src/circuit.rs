//! The nets of a board and the parts on them.
//!
//! A [`Circuit`] is a plain value, and part of every snapshot. A [`Part`] never ticks. It is called when a wire that
//! it listens to changes, and at the moments that it books.

mod layout;
mod part;
mod wire;

use std::sync::Arc;

pub use self::layout::{ChipPort, Layout, PartInfo, Window};
use self::part::Socket;
pub use self::part::{Act, Io, Part, Picture, Report, Value};
pub use self::wire::{Nets, Wire};
use crate::{Direction, Space, Time};

/// How often parts may answer one another at one moment. Only a ring of gates gets there.
const MOST_ROUNDS: usize = 64;

/// What the chip does to the eight pins of a port. It drives the others high, or pulls them up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Drive {
    /// The pins that it pulls low.
    pub low: u8,
    /// The pins that it has let go of, so that they light nothing.
    pub floating: u8,
}

/// Everything on a board but the chip. The default has no parts. Moments that are given to it never go back.
#[derive(Clone)]
pub struct Circuit {
    layout: Option<Arc<Layout>>,
    /// Whether any part sits at an address.
    has_addresses: bool,
    /// [`Layout::first_nets`], at hand for every edge. Net 0 is the supply, so 0 means none.
    first_nets: [u8; Layout::MOST_PORTS],
    parts: Vec<Box<dyn Part>>,
    sockets: Vec<Socket>,
    /// What the chip does to each port, and the same by nets.
    drives: [Drive; Layout::MOST_PORTS],
    chip_pulls_low: Nets,
    chip_floats: Nets,
    script_pulls_low: Nets,
    /// What the parts and a script do together.
    others_pull_low: Nets,
    /// The levels that the parts have been told of.
    high: Nets,
    floating: Nets,
    due: Time,
    reports: Vec<(Time, usize, Report)>,
    /// The nets whose changes are noted, and those notes: a moment, the nets that changed, and all that are high.
    observed: Nets,
    changes: Vec<(Time, Nets, Nets)>,
    /// The observed nets whose changes stop the machine.
    pub(crate) awaited: Nets,
    /// Whether one of those has changed, or an awaited part has been called, since the machine last stopped for that.
    pub(crate) has_news: bool,
    /// The nets that parts have pulled or let go of since this was last taken.
    answered: Nets,
    /// Whether forecasts are to assume that no part changes a pin.
    pub(crate) is_presumed_silent: bool,
}

impl Default for Circuit {
    fn default() -> Self {
        Self {
            layout: None,
            has_addresses: false,
            first_nets: [0; Layout::MOST_PORTS],
            parts: Vec::new(),
            sockets: Vec::new(),
            drives: Default::default(),
            chip_pulls_low: 0,
            chip_floats: 0,
            script_pulls_low: 0,
            others_pull_low: 0,
            high: !0,
            floating: 0,
            due: Time::NEVER,
            reports: Vec::new(),
            observed: 0,
            changes: Vec::new(),
            awaited: 0,
            has_news: false,
            answered: 0,
            is_presumed_silent: false,
        }
    }
}

impl Circuit {
    /// Switches parts on. They are in the order of [`Layout::parts`].
    pub fn new(layout: Layout, parts: Vec<Box<dyn Part>>) -> Self {
        let sockets = layout.parts.iter().map(|info| Socket::new(info.is_strict)).collect();
        let first_nets = std::array::from_fn(|port| layout.first_nets.get(port).copied().flatten().unwrap_or(0));
        let has_addresses = layout.windows().next().is_some();
        let layout = Some(Arc::new(layout));
        let mut circuit = Self { layout, has_addresses, first_nets, parts, sockets, ..Self::default() };
        for number in 0..circuit.parts.len() {
            circuit.with_part(Time::ZERO, number, |part, io| part.start(io));
        }
        circuit
    }

    /// The names of its parts and nets.
    pub fn layout(&self) -> &Layout {
        static EMPTY: Layout = Layout::EMPTY;
        self.layout.as_deref().unwrap_or(&EMPTY)
    }

    /// Whether it has no parts.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// Whether anything is wired to a port of the chip.
    #[inline]
    pub fn uses_port(&self, port: usize) -> bool {
        self.first_nets[port] != 0
    }

    /// The pins of a port that anything is wired to.
    pub fn wired_pins(&self, port: usize) -> u8 {
        if self.uses_port(port) { (self.layout().wired >> self.first_nets[port]) as u8 } else { 0 }
    }

    /// The chip changes what it does to a port's pins.
    #[inline]
    pub fn drive_port(&mut self, now: Time, port: usize, drive: Drive) {
        let first = self.first_nets[port];
        if first != 0 {
            self.advance(now);
            let drive = Drive { floating: drive.floating & !drive.low, ..drive };
            let old = std::mem::replace(&mut self.drives[port], drive);
            self.chip_pulls_low ^= Nets::from(old.low ^ drive.low) << first;
            if old.floating != drive.floating {
                self.chip_floats ^= Nets::from(old.floating ^ drive.floating) << first;
            }
            self.settle(now);
        }
    }

    /// What the parts do to a port's pins: they pull low those that are 0.
    #[inline]
    pub fn port_input(&self, port: usize) -> u8 {
        let first = self.first_nets[port];
        if first == 0 { 0xff } else { !(self.others_pull_low >> first) as u8 }
    }

    /// All the nets that they pull low. While this stays the same, so does each [`Self::port_input`].
    #[inline]
    pub fn pulled_low(&self) -> Nets {
        self.others_pull_low
    }

    /// The voltage that a part puts on a pin of the chip.
    pub fn volts(&self, port: usize, bit: u8) -> Option<f64> {
        let wire = Wire::new(self.uses_port(port).then(|| self.first_nets[port] + bit)?);
        self.parts.iter().find_map(|part| part.volts(wire))
    }

    /// Whether a part may yet change a pin of the chip, if the firmware moves pins or if it does not.
    pub fn may_change(&self, port: usize, bit: u8, firmware_moves_pins: bool) -> bool {
        let is_wired = self.uses_port(port) && self.layout().wired >> (self.first_nets[port] + bit) & 1 != 0;
        is_wired && !self.is_presumed_silent && (firmware_moves_pins || self.due != Time::NEVER)
    }

    /// Whether a part has pulled a pin of the chip, or let go of one, since the last call.
    pub fn take_has_answered(&mut self) -> bool {
        let answered = std::mem::take(&mut self.answered);
        self.first_nets.iter().any(|&first| first != 0 && (answered >> first) as u8 != 0)
    }

    /// The part that sits at an address, and which of its addresses that is.
    #[inline]
    pub(crate) fn part_at(&self, space: Space, address: u32, direction: Direction) -> Option<(usize, u32)> {
        if self.has_addresses { self.layout().part_at(space, address, direction) } else { None }
    }

    /// A wire's level.
    pub fn is_high(&self, wire: Wire) -> bool {
        wire.is_high(self.high)
    }

    /// A script pulls a net low, or lets it go.
    pub fn pull(&mut self, now: Time, wire: Wire, is_low: bool) {
        self.advance(now);
        self.script_pulls_low = self.script_pulls_low & !wire.nets() | if is_low { wire.nets() } else { 0 };
        self.take_stock();
        self.settle(now);
    }

    /// The next moment that a part has booked.
    #[inline]
    pub fn due(&self) -> Time {
        self.due
    }

    /// Works through the moments that were booked, up to `now`.
    #[inline]
    pub fn advance(&mut self, now: Time) {
        if self.due <= now {
            self.wake_parts(now);
        }
    }

    #[inline(never)]
    fn wake_parts(&mut self, now: Time) {
        while self.due <= now
            && self.due != Time::NEVER
            && let Some(number) = self.sockets.iter().position(|socket| socket.due == self.due)
        {
            let moment = std::mem::replace(&mut self.sockets[number].due, Time::NEVER);
            self.call(moment, number, |part, io| part.wake(io));
            self.take_stock();
            self.settle(moment);
        }
    }

    /// A part, by its place in [`Layout::parts`].
    pub fn part(&self, number: usize) -> &dyn Part {
        &*self.parts[number]
    }

    /// Lends a part out, to set or press it.
    pub fn with_part<T>(&mut self, now: Time, number: usize, body: impl FnOnce(&mut dyn Part, &mut Io) -> T) -> T {
        self.advance(now);
        let result = self.call(now, number, body);
        self.take_stock();
        self.settle(now);
        result
    }

    /// Says whether a part reports its transactions.
    pub fn set_spied(&mut self, number: usize, is_spied: bool) {
        self.sockets[number].is_spied = is_spied;
    }

    /// Whether it does.
    pub fn is_spied(&self, number: usize) -> bool {
        self.sockets[number].is_spied
    }

    /// From now on the machine stops after each call of these parts, and of no others.
    pub(crate) fn await_parts(&mut self, numbers: &[usize]) {
        self.sockets.iter_mut().enumerate().for_each(|(number, socket)| socket.is_awaited = numbers.contains(&number));
    }

    /// Whether there are reports to take.
    #[inline]
    pub fn has_reports(&self) -> bool {
        !self.reports.is_empty()
    }

    /// Takes what the parts have reported, oldest first, each with its moment and its part.
    pub fn drain_reports(&mut self) -> impl Iterator<Item = (Time, usize, Report)> {
        self.reports.drain(..)
    }

    /// From now on, changes of these nets and no others are noted.
    pub(crate) fn observe(&mut self, nets: Nets) {
        self.observed = nets;
    }

    /// Takes those notes.
    #[inline]
    pub(crate) fn take_changes(&mut self) -> Vec<(Time, Nets, Nets)> {
        std::mem::take(&mut self.changes)
    }

    #[inline]
    fn call<T>(&mut self, now: Time, number: usize, body: impl FnOnce(&mut dyn Part, &mut Io) -> T) -> T {
        let Self { high, floating, sockets, reports, parts, has_news, .. } = self;
        let socket = &mut sockets[number];
        *has_news |= socket.is_awaited;
        body(
            &mut *parts[number],
            &mut Io { now, high: *high, floating: *floating, changed: 0, number, socket, reports },
        )
    }

    /// Sums up what the parts have driven and booked.
    #[inline]
    fn take_stock(&mut self) {
        let before = std::mem::replace(&mut self.others_pull_low, self.script_pulls_low);
        self.due = Time::NEVER;
        for socket in &self.sockets {
            self.others_pull_low |= socket.pulls_low;
            self.due = self.due.min(socket.due);
        }
        self.answered |= before ^ self.others_pull_low;
    }

    /// Tells the parts of every change, and of the changes that they make in answer.
    #[inline]
    fn settle(&mut self, now: Time) {
        for _ in 0..MOST_ROUNDS {
            let high = !(self.chip_pulls_low | self.others_pull_low);
            let moved = std::mem::replace(&mut self.high, high) ^ high;
            let floating = self.chip_floats & high;
            let stirred = moved | std::mem::replace(&mut self.floating, floating) ^ floating;
            if moved & self.observed != 0 {
                self.changes.push((now, moved & self.observed, high));
                self.has_news |= moved & self.awaited != 0;
            }
            let mut has_answered = false;
            let Self { sockets, parts, reports, has_news, .. } = self;
            for (number, socket) in sockets.iter_mut().enumerate().filter(|(_, socket)| socket.listens & stirred != 0) {
                let before = (socket.pulls_low, socket.due);
                *has_news |= socket.is_awaited;
                parts[number].changed(&mut Io { now, high, floating, changed: moved, number, socket, reports });
                has_answered |= (socket.pulls_low, socket.due) != before;
            }
            if !has_answered {
                return;
            }
            let before = self.others_pull_low;
            self.take_stock();
            if self.others_pull_low == before {
                return;
            }
        }
    }
}
