//! A serial port, with the far end of its line.
//!
//! Whatever changes it does so between [`Uart::sync`], which brings it up to the moment, and
//! [`Uart::plan`], which works out what it does next.

mod bit_clock;
mod far_end;
mod receiver;
mod shifter;

use blessim_core::{Bus, Clocks, Line, Output};

use self::bit_clock::BitClock;
use self::far_end::{Listener, Sender, Timing};
use self::receiver::{Received, Receiver};
use self::shifter::Shifter;
use super::clock::{Pulses, Train};
use crate::chip::Chip;
use crate::chip::serial::{BaudSource, Layout};
use crate::sfr::Sfrs;

/// The bits of SCON.
pub const SM0: u8 = 0x80;
pub const SM2: u8 = 0x20;
pub const REN: u8 = 0x10;
pub const TB8: u8 = 0x08;
pub const RB8: u8 = 0x04;
pub const TI: u8 = 0x02;
pub const RI: u8 = 0x01;

/// The levels of an asynchronous frame, from the start bit on.
#[derive(Clone, Copy)]
struct Frame {
    levels: u16,
    bits: u32,
}

impl Frame {
    fn new(byte: u8, ninth: Option<bool>) -> Self {
        let levels = 0xfc00 | u16::from(ninth.unwrap_or(true)) << 9 | u16::from(byte) << 1;
        Self { levels, bits: 10 + u32::from(ninth.is_some()) }
    }

    fn byte(self) -> u8 {
        (self.levels >> 1) as u8
    }

    fn level(self, bit: u64) -> bool {
        self.levels >> bit.min(15) & 1 != 0
    }
}

/// What the outside world had made of the line when the port last looked.
#[derive(Clone, Copy, PartialEq)]
struct Seen {
    empty: bool,
    /// The clocks in a bit, if it has a rate of its own.
    bit_time: Option<f64>,
    flow: bool,
}

impl Seen {
    #[inline]
    fn of(line: &Line, frequency: f64) -> Self {
        Self { empty: line.is_empty(), bit_time: line.bit_time(frequency), flow: line.flow }
    }
}

#[derive(Clone)]
pub struct Uart {
    chip: &'static Chip,
    pub layout: &'static Layout,
    /// What the receiver and the transmitter count, and how many of it make a bit.
    pub rates: [(BaudSource, u32); 2],
    /// Timer 1's overflows, into the flip-flop that SMOD bypasses.
    timer1: Pulses,
    rx_clock: BitClock,
    tx_clock: BitClock,
    /// The frame being sent, and the pulse at which its start bit begins.
    sending: Option<(Frame, u64)>,
    receiver: Receiver,
    shifting_out: Option<Shifter>,
    shifting_in: Option<Shifter>,
    framing_error: bool,
    /// What the latch and the outside world let RXD and TXD be.
    pub driven: [bool; 2],
    /// Whether RXD has a pin, and whether TXD has one that can be an output.
    pub is_connected: [bool; 2],

    seen: Seen,
    sender: Option<Sender>,
    listener: Option<Listener>,
    /// The ninth bit that the line sends in modes 2 and 3.
    pub ninth: bool,
    /// When the line next moves RXD, or tries to.
    edge_at: Clocks,

    /// When `happen` is to be called.
    pub next: Clocks,
    /// Until when SCON stays as it is, and no byte goes out or comes in.
    pub steady_until: Clocks,
}

impl Uart {
    pub fn new(chip: &'static Chip, layout: &'static Layout) -> Self {
        Self {
            chip,
            layout,
            timer1: Pulses::NONE,
            rates: [(BaudSource::Clock, 0); 2],
            rx_clock: BitClock::STOPPED,
            tx_clock: BitClock::STOPPED,
            sending: None,
            receiver: Receiver::IDLE,
            shifting_out: None,
            shifting_in: None,
            framing_error: false,
            driven: [true; 2],
            is_connected: [true; 2],
            seen: Seen { empty: true, bit_time: None, flow: true },
            sender: None,
            listener: None,
            ninth: true,
            edge_at: Clocks::NEVER,
            next: Clocks::NEVER,
            steady_until: Clocks::NEVER,
        }
    }

    /// The far end takes no notice of a reset, if it has a rate of its own.
    pub fn reset(&mut self, bus: &mut Bus) {
        self.abandon_reception(bus);
        let Self { seen, sender, listener, ninth, .. } = *self;
        *self = Self { seen, sender, listener, ninth, ..Self::new(self.chip, self.layout) };
    }

    /// The 8051's number for its mode.
    #[inline]
    pub fn mode(&self, sfr: &Sfrs) -> u8 {
        u8::from(self.has_nine_bits(sfr)) << 1 | sfr[self.layout.scon] >> 6 & 1 | u8::from(self.layout.no_modes)
    }

    #[inline]
    fn has_nine_bits(&self, sfr: &Sfrs) -> bool {
        self.layout.nine_bits.is_set(sfr)
    }

    #[inline]
    fn line<'a>(&self, bus: &'a mut Bus) -> &'a mut Line {
        &mut bus.wiring.lines[usize::from(self.layout.line)]
    }

    fn take_byte(&mut self, bus: &mut Bus) -> Option<u8> {
        let byte = self.line(bus).take();
        self.seen.empty = self.line(bus).is_empty();
        byte
    }

    /// Whether the outside world has changed the line since `notice`.
    #[inline]
    pub fn has_news(&self, bus: &mut Bus) -> bool {
        let frequency = bus.frequency();
        self.seen != Seen::of(self.line(bus), frequency)
    }

    pub fn notice(&mut self, bus: &mut Bus) {
        let frequency = bus.frequency();
        let seen = Seen::of(self.line(bus), frequency);
        if self.seen.bit_time != seen.bit_time {
            self.listener = seen.bit_time.map(|bit_time| Listener::new(bit_time, self.txd()));
        }
        self.seen = seen;
    }

    /// Whether the line reads TXD, and drives RXD whatever the port does.
    pub fn line_has_own_rate(&self) -> bool {
        self.listener.is_some()
    }

    /// Takes its clocks after `now` from the overflows of timer 1, and from those of the sources in `rates`.
    #[inline]
    pub fn retime(&mut self, now: Clocks, timer1: Train, sources: [Train; 2]) {
        self.timer1.pass(now);
        self.timer1.train = timer1;
        for ((clock, rate), train) in [&mut self.rx_clock, &mut self.tx_clock].into_iter().zip(self.rates).zip(sources)
        {
            match rate {
                _ if train.next == Clocks::NEVER => clock.follow(Train::NONE),
                (BaudSource::Timer1, 32) => clock.follow(self.timer1.halved()),
                (_, 16) => clock.follow(train),
                (_, divider) => clock.run(now, train.period.0.saturating_mul(divider.into())),
            }
        }
    }

    /// SCON as firmware reads it.
    #[inline]
    pub fn control(&self, sfr: &Sfrs) -> u8 {
        let scon = sfr[self.layout.scon];
        if self.layout.shows_framing_error.is_set(sfr) {
            scon & !SM0 | u8::from(self.framing_error) * SM0
        } else {
            scon
        }
    }

    #[inline]
    pub fn write(&mut self, sfr: &mut Sfrs, bus: &mut Bus, address: u32, mut value: u8) {
        let (scon, mode) = (self.layout.scon, self.mode(sfr));
        if address == self.layout.sbuf {
            return self.send(sfr, bus.now, value);
        }
        if address == scon && self.layout.shows_framing_error.is_set(sfr) {
            self.framing_error = value & SM0 != 0;
            value = value & !SM0 | sfr[scon] & SM0;
        }
        sfr[address] = value;
        if self.mode(sfr) != mode {
            self.abandon_reception(bus);
        }
    }

    #[inline]
    fn send(&mut self, sfr: &Sfrs, now: Clocks, byte: u8) {
        let scon = sfr[self.layout.scon];
        (self.sending, self.shifting_out) = if self.mode(sfr) == 0 {
            (None, Some(self.shifter(sfr, now, Some(byte))))
        } else {
            // The bits keep step with a divide-by-16 counter, and not with the write.
            let frame = Frame::new(byte, self.has_nine_bits(sfr).then_some(scon & TB8 != 0));
            (Some((frame, (self.tx_clock.count() | 15) + 1)), None)
        };
    }

    /// A whole machine cycle passes before the first bit.
    fn shifter(&self, sfr: &Sfrs, now: Clocks, driven: Option<u8>) -> Shifter {
        let bit_time = self.layout.shift_clocks.value(sfr).clamp(2, 255) as u8;
        Shifter::new(Train::oscillator(now, self.chip.cycle).next, bit_time, driven)
    }

    /// A line that keeps step with the receiver sends the byte again, if it has not got through.
    fn abandon_reception(&mut self, bus: &mut Bus) {
        let in_step = self.sender.take_if(|sender| matches!(sender.timing, Timing::Receiver(_)));
        let framed = in_step.filter(|_| self.receiver.holds_data()).map(|sender| sender.frame.byte());
        if let Some(byte) = framed.or(self.shifting_in.take().and_then(|shifter| shifter.driven)) {
            self.line(bus).put_back(byte);
            self.seen.empty = false;
        }
        self.receiver = Receiver::Hunting(self.rxd());
    }

    #[inline]
    fn rxd(&self) -> bool {
        self.driven[0] && self.sender.is_none_or(|sender| sender.level())
    }

    #[inline]
    fn txd(&self) -> bool {
        self.driven[1] && self.bit_out()
    }

    #[inline]
    fn bit_out(&self) -> bool {
        let bit = |start| self.tx_clock.count().checked_sub(start).map(|pulses: u64| pulses / 16);
        !self.is_connected[1] || self.sending.is_none_or(|(frame, start)| bit(start).is_none_or(|bit| frame.level(bit)))
    }

    /// What it and the line let RXD and TXD be.
    pub fn outputs(&mut self, now: Clocks) -> [bool; 2] {
        self.tx_clock.pass(now);
        let shifters = [self.shifting_out, self.shifting_in].into_iter().flatten().map(|shifter| shifter.levels(now));
        let framed = [self.sender.is_none_or(|sender| sender.level()), self.bit_out()];
        shifters.fold(framed, |[a, b], [c, d]| [a && c, b && d])
    }

    /// When the port next moves one of its pins, as of `outputs`.
    pub fn outputs_steady_until(&self, now: Clocks) -> Clocks {
        if self.shifting_out.is_some() || self.shifting_in.is_some() { now + Clocks(1) } else { self.next_bit_out() }
    }

    #[inline]
    fn next_bit_out(&self) -> Clocks {
        self.sending.map_or(Clocks::NEVER, |_| self.tx_clock.when((self.tx_clock.count() | 15) + 1))
    }

    /// Does what was planned for `now`.
    #[inline]
    pub fn happen(&mut self, sfr: &mut Sfrs, bus: &mut Bus, now: Clocks) {
        if self.edge_at <= now {
            self.move_rxd(sfr, bus, now);
        }
        self.sync(sfr, bus, now);
        self.plan(sfr, bus, now);
    }

    /// The line goes on to the next level of its frame, or starts one.
    #[inline(never)]
    fn move_rxd(&mut self, sfr: &mut Sfrs, bus: &mut Bus, now: Clocks) {
        // A sample at this very moment sees the new level.
        self.receive(sfr, now - Clocks(1));
        self.sender = self.sender.and_then(Sender::advance);
        if self.sender.is_none() && self.line_start(sfr, bus, now) <= now {
            let frequency = bus.frequency();
            let own = self.line(bus).bit_time(frequency).map(|bit_time| Timing::Own(now, bit_time));
            let timing = own.unwrap_or(Timing::Receiver(self.rx_clock.count() + 1));
            let ninth = self.has_nine_bits(sfr).then_some(self.ninth);
            self.sender = self.take_byte(bus).map(|byte| Sender::new(Frame::new(byte, ninth), timing));
        }
    }

    /// Brings it up to `now`, which is not after `next`.
    #[inline(always)]
    pub fn sync(&mut self, sfr: &mut Sfrs, bus: &mut Bus, now: Clocks) {
        if !self.only_sends_frames() {
            return self.sync_all(sfr, bus, now);
        }
        self.rx_clock.pass(now);
        if let Some(byte) = self.transmit(sfr, now) {
            bus.emit(now, Output::Serial { line: self.layout.line, byte });
        }
    }

    /// Whether nothing comes in, and the line takes what goes out as whole bytes. Firmware that prints is like that.
    #[inline(always)]
    fn only_sends_frames(&self) -> bool {
        let is_receiving = !self.seen.empty || self.sender.is_some() || !self.driven[0] || !self.receiver.is_idle();
        !is_receiving && self.listener.is_none() && self.shifting_in.is_none() && self.shifting_out.is_none()
    }

    /// Brings the transmitter of frames up to `now`, and gives a byte that has then left on its pin.
    #[inline(always)]
    fn transmit(&mut self, sfr: &mut Sfrs, now: Clocks) -> Option<u8> {
        self.tx_clock.pass(now);
        let (frame, _) = self.sending.take_if(|sending| stop_bit(*sending) <= self.tx_clock.count())?;
        sfr[self.layout.scon] |= TI;
        self.is_connected[1].then_some(frame.byte())
    }

    #[inline(never)]
    fn sync_all(&mut self, sfr: &mut Sfrs, bus: &mut Bus, now: Clocks) {
        self.receive(sfr, now);
        let framed = self.transmit(sfr, now);
        let mut sent = self.listener.as_mut().map_or(framed, |listener| listener.listen(now));
        if let Some(shifter) = self.shifting_out.take_if(|shifter| shifter.end() <= now) {
            sfr[self.layout.scon] |= TI;
            sent = sent.or(shifter.driven);
        }
        if let Some(byte) = sent {
            bus.emit(now, Output::Serial { line: self.layout.line, byte });
        }
        if let Some(shifter) = self.shifting_in.take_if(|shifter| shifter.end() <= now) {
            sfr[self.layout.sbuf] = shifter.byte;
            sfr[self.layout.scon] |= RI;
        }
    }

    #[inline]
    fn is_enabled(&self, sfr: &Sfrs) -> bool {
        sfr.has(self.layout.scon, REN) && self.mode(sfr) != 0
    }

    #[inline]
    fn receive(&mut self, sfr: &mut Sfrs, now: Clocks) {
        let Layout { scon, sbuf, .. } = *self.layout;
        let (samples, long) = (self.rx_clock.pass(now), self.has_nine_bits(sfr));
        let level = self.rxd();
        self.shifting_in.iter_mut().for_each(|shifter| shifter.sample(now, level));
        match self.receiver.sample(samples, level, self.is_enabled(sfr), long) {
            None => {}
            Some(Received::Stop(high)) => self.framing_error |= !high,
            Some(Received::Data(byte, ninth)) => {
                self.framing_error |= !long && !ninth;
                if !sfr.has(scon, RI) && (!sfr.has(scon, SM2) || ninth && self.is_addressed(sfr, byte)) {
                    sfr[sbuf] = byte;
                    sfr.put(scon, RB8, ninth);
                    sfr[scon] |= RI;
                }
            }
        }
    }

    /// Automatic address recognition: the given address, or the broadcast address.
    fn is_addressed(&self, sfr: &Sfrs, byte: u8) -> bool {
        let Some([address, mask]) = self.layout.address.map(|fields| fields.map(|it| it.get(sfr))) else { return true };
        (byte ^ address) & mask == 0 || !byte & (address | mask) == 0
    }

    /// Whether a byte from the line would be kept, once the receiver is between frames.
    #[inline]
    fn has_room(&self, sfr: &Sfrs) -> bool {
        self.is_enabled(sfr) && !sfr.has(self.layout.scon, RI) && self.driven[0] && self.is_connected[0]
    }

    /// When the line may start a frame, as things stand.
    #[inline]
    fn line_start(&self, sfr: &Sfrs, bus: &mut Bus, now: Clocks) -> Clocks {
        if self.seen.empty {
            return Clocks::NEVER;
        }
        let receiver = blessim_core::Receiver {
            bits: 10 + u32::from(self.has_nine_bits(sfr)),
            bit_time: self.rx_clock.bit_time(),
            ready: self.has_room(sfr) && self.receiver.is_idle(),
        };
        let frequency = bus.frequency();
        let earliest = self.line(bus).next_start(now, frequency, receiver);
        earliest.max(if self.line_has_own_rate() { now } else { self.rx_clock.next() })
    }

    /// Works out what it does after `now`.
    #[inline(always)]
    pub fn plan(&mut self, sfr: &Sfrs, bus: &mut Bus, now: Clocks) {
        if self.only_sends_frames() && !self.is_told_to_shift_in(sfr) {
            let end = self.end_of_frame();
            (self.edge_at, self.next, self.steady_until) = (Clocks::NEVER, end, end);
        } else {
            self.plan_all(sfr, bus, now);
        }
    }

    #[inline(always)]
    fn is_told_to_shift_in(&self, sfr: &Sfrs) -> bool {
        sfr[self.layout.scon] & (REN | RI) == REN && self.mode(sfr) == 0
    }

    /// When TI is set for the frame that is being sent.
    #[inline(always)]
    fn end_of_frame(&self) -> Clocks {
        self.sending.map_or(Clocks::NEVER, |sending| self.tx_clock.when(stop_bit(sending)))
    }

    #[inline(never)]
    fn plan_all(&mut self, sfr: &Sfrs, bus: &mut Bus, now: Clocks) {
        if self.is_told_to_shift_in(sfr) && self.shifting_in.is_none() {
            let supplied = if self.seen.empty || self.line_has_own_rate() { None } else { self.take_byte(bus) };
            self.shifting_in = Some(self.shifter(sfr, now, supplied));
        }
        self.edge_at = match (self.sender, self.line_start(sfr, bus, now)) {
            (Some(sender), _) => sender.next(&self.rx_clock),
            // The receiver is busy with something else on the pin.
            (None, Clocks::NEVER) if !self.seen.empty && self.has_room(sfr) => self.rx_clock.next(),
            (None, start) => start,
        };
        let samples = self.receiver.samples_to_result(self.rxd(), self.is_enabled(sfr));
        let received = samples.map(|samples| self.rx_clock.when(self.rx_clock.count() + samples));
        let mut own = self.end_of_frame();
        for shifter in [&self.shifting_out, &self.shifting_in].into_iter().flatten() {
            own = own.min(shifter.end());
        }
        if self.listener.is_some() {
            let (level, next_bit) = (self.txd(), self.next_bit_out());
            for listener in self.listener.iter_mut() {
                listener.follow(now, level);
                own = own.min(next_bit).min(listener.next());
            }
        }
        self.next = own.min(self.edge_at).min(received.unwrap_or(Clocks::NEVER));
        // While a frame comes in, the edges that the line makes need nobody's attention.
        self.steady_until = own.min(received.filter(|&at| at != Clocks::NEVER).unwrap_or(self.edge_at));
    }
}

/// The pulse at which a frame's stop bit begins, and TI is set.
#[inline]
fn stop_bit((frame, start): (Frame, u64)) -> u64 {
    start + 16 * u64::from(frame.bits - 1)
}
