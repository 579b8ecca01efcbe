//! TIM1 to TIM4. Each is TIM1 with fewer registers and bits, which then stay 0.
//!
//! This file has what firmware and the input pins do to a timer. The counting is in [`TimeBase`].

mod channel;
mod counter;
mod layout;
mod time_base;

use blessim_core::forecast::Outlook;
use blessim_core::{Clocks, Reading};

use self::channel::Filter;
use self::layout::*;
use self::time_base::{TRGO_ON_ENABLE, TimeBase};
use crate::device::{Clock, Device, Future, Io, Kind, Signals, Status};

/// The modes of SMCR. 1 to 3 are those of an encoder.
const INTERNAL_CLOCK: u8 = 0;
const RESET_MODE: u8 = 4;
const GATED_MODE: u8 = 5;
const TRIGGER_MODE: u8 = 6;
const EXTERNAL_CLOCK: u8 = 7;
/// The trigger that is every edge of the first input.
const TI1_EDGES: u8 = 4;

pub static KIND: Kind = Kind {
    name: "timer",
    registers: REGISTERS,
    outputs: &[CCER1, CCER2, BKR],
    signals: SIGNALS,
    clock: Clock::Master,
    build: |registers, io| {
        Box::new(Timer {
            base: TimeBase::new(io.unit, registers),
            now: io.now,
            counted: io.now,
            latched: None,
            hears: 0,
            filters: [Filter::settled(true); 5],
            external_edges: 0,
        })
    },
};

#[derive(Clone)]
struct Timer {
    base: TimeBase,
    now: Clocks,
    /// The last clock that has been counted. It is ahead of `now` just after the timer is enabled.
    counted: Clocks,
    /// The low byte of the count, from the reading of the high byte to its own.
    latched: Option<u8>,
    /// The inputs that are in use.
    hears: Signals,
    /// Those of the four channels, and that of ETR.
    filters: [Filter; 5],
    /// The edges of ETR that its prescaler has held back.
    external_edges: u8,
}

impl Timer {
    fn slave_mode(&self) -> u8 {
        self.base.registers[SMCR] & 7
    }

    fn is_encoder(&self) -> bool {
        (1..RESET_MODE).contains(&self.slave_mode())
    }

    /// The input that triggers come from.
    fn trigger_input(&self) -> Option<usize> {
        [None, None, None, None, Some(0), Some(0), Some(1), Some(ETR_PIN)]
            [usize::from(self.base.registers[SMCR] >> 4 & 7)]
    }

    /// An input's level, after its filter and its polarity.
    fn is_asserted(&self, input: usize) -> bool {
        let is_inverted =
            if input == ETR_PIN { self.base.registers.has(ETR, ETP) } else { self.base.control(input) & CCP != 0 };
        self.filters[input].is_high != is_inverted
    }

    fn is_gate_open(&self) -> bool {
        self.slave_mode() != GATED_MODE || self.trigger_input().is_some_and(|input| self.is_asserted(input))
    }

    #[inline]
    fn counts_clocks(&self) -> bool {
        let has_own_clock = matches!(self.slave_mode(), INTERNAL_CLOCK | RESET_MODE..EXTERNAL_CLOCK);
        self.base.is_enabled() && has_own_clock && !self.base.registers.has(ETR, ECE) && self.is_gate_open()
    }

    /// The moment of so many pulses from now, if time alone brings them.
    #[inline]
    fn after(&self, pulses: impl FnOnce() -> u64) -> Clocks {
        if self.counts_clocks() { self.counted + Clocks(pulses()) } else { Clocks::NEVER }
    }

    #[inline]
    fn count_to(&mut self, now: Clocks) {
        if self.counts_clocks() {
            self.base.count(self.counted, now);
        }
        self.counted = self.counted.max(now);
    }

    fn count_edge(&mut self, now: Clocks) {
        if self.is_gate_open() {
            self.base.count(now - Clocks(1), now);
        }
    }

    /// The input that a channel captures on: its own or its neighbour's. Nothing for an output, or for the trigger.
    fn source_of(&self, channel: usize) -> Option<usize> {
        [None, Some(channel), Some(channel ^ 1), None][usize::from(self.base.registers[CCMR1 + channel] & CCS)]
    }

    /// A filtered input has changed.
    fn take_edge(&mut self, input: usize, now: Clocks) {
        if self.is_encoder() && input < 2 && self.slave_mode() & 2 >> input != 0 {
            self.base.counter.is_falling = (self.is_asserted(0) == self.is_asserted(1)) == (input == 0);
            self.count_edge(now);
        }
        if input == ETR_PIN && self.is_asserted(input) {
            self.external_edges = (self.external_edges + 1) % (1 << (self.base.registers[ETR] >> 4 & 3));
            if self.external_edges != 0 {
                return;
            }
            if self.base.registers.has(ETR, ECE) {
                self.count_edge(now);
            }
        }
        let takes_both = self.base.registers[SMCR] >> 4 & 7 == TI1_EDGES || self.slave_mode() == GATED_MODE;
        let is_trigger = self.trigger_input() == Some(input) && (takes_both || self.is_asserted(input));
        for channel in 0..self.base.channel_count {
            let control = self.base.control(channel);
            let is_its_edge = match self.source_of(channel) {
                Some(source) => source == input && self.filters[input].is_high != (control & CCP != 0),
                None => is_trigger && self.base.is_input(channel),
            };
            if is_its_edge && control & CCE != 0 {
                self.base.capture(channel);
            }
        }
        if is_trigger {
            self.trigger(now);
        }
    }

    fn trigger(&mut self, now: Clocks) {
        match self.slave_mode() {
            RESET_MODE => self.base.restart(now),
            TRIGGER_MODE => self.enable(now),
            EXTERNAL_CLOCK => self.count_edge(now),
            _ => {}
        }
        if self.slave_mode() >= RESET_MODE {
            self.base.registers[SR1] |= TIF;
        }
        if self.base.registers[CR2] & (CCPC | COMS) == CCPC | COMS {
            self.base.load_channels(true);
            self.base.compare(now, false);
        }
    }

    /// Counting starts a clock later.
    fn enable(&mut self, now: Clocks) {
        if !self.base.registers.has(CR1, CEN) {
            self.base.registers[CR1] |= CEN;
            self.base.pulse_trigger_output(TRGO_ON_ENABLE);
            self.counted = now + Clocks(1);
        }
    }

    /// While it is measured, the low-speed oscillator is on the first input.
    fn level(io: &Io, input: usize) -> bool {
        io.is_high(input) && (input != 0 || io.is_high(LSI))
    }

    /// Works out which inputs are in use. Where a new one stands is no edge.
    fn listen(&mut self, io: &Io) {
        let registers = &self.base.registers;
        let captured = (0..self.base.channel_count).filter_map(|channel| self.source_of(channel));
        let inputs = captured.chain(self.trigger_input()).chain(registers.has(ETR, ECE).then_some(ETR_PIN));
        let mut hears = inputs.fold(if self.is_encoder() { 3 } else { 0 }, |hears, input| hears | 1 << input);
        hears |= (hears & 1) << LSI | Signals::from(registers.has(BKR, BKE)) << BKIN;
        for (input, filter) in self.filters.iter_mut().enumerate() {
            if (hears & self.hears) >> input & 1 == 0 {
                *filter = Filter::settled(Self::level(io, input));
            }
        }
        self.hears = hears;
    }

    fn follow_break_input(&mut self, io: &Io) {
        let registers = &self.base.registers;
        self.base.is_broken = registers.has(BKR, BKE) && io.is_high(BKIN) == registers.has(BKR, BKP);
        if self.base.is_broken {
            self.break_off();
        }
    }

    fn break_off(&mut self) {
        self.base.registers[BKR] &= !MOE;
        self.base.registers[SR1] |= BIF;
    }

    fn write_control(&mut self, now: Clocks, value: u8) {
        let (is_encoder, counter) = (self.is_encoder(), &mut self.base.counter);
        if !(is_encoder || counter.is_centred && value & CMS != 0) {
            counter.is_falling = value & DIR != 0;
        }
        counter.is_centred = value & CMS != 0 && !is_encoder;
        if value & CEN != 0 {
            self.enable(now);
        }
        self.base.registers[CR1] = value;
    }

    /// EGR is written.
    fn generate(&mut self, now: Clocks, events: u8) {
        if events & UIF != 0 {
            self.base.restart(now);
        }
        for channel in (0..self.base.channel_count).filter(|channel| events & CC1IF << channel != 0) {
            self.base.flag_channel(channel);
        }
        self.base.load_channels(events & COMIF != 0);
        self.base.registers[SR1] |= events & TIF;
        if events & BIF != 0 {
            self.break_off();
        }
    }

    fn count_bytes(&self) -> [u8; 2] {
        (self.base.counter.count as u16).to_be_bytes()
    }

    /// What it takes to set one of some flags, or to change the count.
    fn flag_outlook(&self, future: &Future, flags: u8) -> Outlook {
        let is_captured = |channel| flags & CC1IF << channel == 0 || self.base.is_input(channel);
        let waits_for_pin = flags & UIF == 0 && (0..4).all(is_captured);
        let is_set_up_anew =
            (0..=OISR).any(|register| register != SR1 && register != SR2 && future.is_written(register));
        let is_filtering = self.filters.iter().any(|filter| filter.flips_at != Clocks::NEVER);
        if is_set_up_anew || is_filtering || future.moving & self.hears != 0 || self.counts_clocks() && !waits_for_pin {
            Outlook::Changes
        } else if self.hears != 0 && (waits_for_pin || self.base.is_enabled() || self.slave_mode() == TRIGGER_MODE) {
            Outlook::Outside("but nothing drives the timer's input")
        } else if self.counts_clocks() {
            Outlook::Never("but the timer has no input that could set it")
        } else {
            Outlook::Never("but the timer is stopped")
        }
    }
}

/// The flags of the second interrupt. The first has the others.
const SECOND_FLAGS: u8 = CHANNEL_FLAGS | COMIF;

impl Device for Timer {
    fn advance(&mut self, io: &mut Io) {
        self.now = io.now;
        while self.hears != 0
            && let Some(input) = (0..self.filters.len()).min_by_key(|&input| self.filters[input].flips_at)
            && let Filter { is_high, flips_at } = self.filters[input]
            && flips_at <= io.now
        {
            self.count_to(flips_at);
            self.filters[input] = Filter::settled(!is_high);
            self.take_edge(input, flips_at);
        }
        self.count_to(io.now);
    }

    fn peek(&self, register: usize) -> Reading {
        let (base, [high, low]) = (&self.base, self.count_bytes());
        let next_event = || self.after(|| base.pulses_to_event(CHANNEL_FLAGS));
        let next_step = || self.after(|| base.counter.pulses_for(1));
        let (value, steady_until) = match register {
            CNTRH | CNTRL if self.latched.is_some_and(|latched| latched != low) => {
                (if register == CNTRH { high } else { self.latched.unwrap_or(low) }, Clocks::ZERO)
            }
            CNTRH => (high, next_step()),
            CNTRL => (low, next_step()),
            CR1 => (base.registers[CR1] & !DIR | if base.counter.is_falling { DIR } else { 0 }, next_event()),
            SR1 | BKR => (base.registers[register], next_event()),
            _ => (base.registers[register], Clocks::NEVER),
        };
        Reading { value, steady_until }
    }

    fn was_read(&mut self, _: &mut Io, register: usize) -> bool {
        match register {
            CNTRH => self.latched = self.latched.or(Some(self.count_bytes()[1])),
            CNTRL => self.latched = None,
            CCR1H..BKR if (register - CCR1H) % 2 == 1 && self.base.is_input((register - CCR1H) / 2) => {
                let flag = self.base.registers[SR1] & CC1IF << (register - CCR1H) / 2;
                self.base.registers[SR1] &= !flag;
                return flag != 0;
            }
            _ => {}
        }
        false
    }

    fn forgets(&self, register: usize) -> bool {
        register == EGR
    }

    fn write(&mut self, io: &mut Io, register: usize, value: u8) {
        let base = &mut self.base;
        let writable = !locked_bits(base.registers[BKR] & LOCK, register, base.registers[register]);
        match register {
            SR1 | SR2 => {
                base.registers[register] &= value;
                return self.follow_break_input(io);
            }
            CR1 => self.write_control(io.now, value),
            EGR => self.generate(io.now, value),
            CCMR1..CCER1 => {
                // A channel changes between input and output only while it is off.
                let fixed = if base.control(register - CCMR1) & CCE != 0 { CCS } else { 0 };
                base.registers.merge(register, writable & !fixed, value);
                if base.registers[register] & (OCCE | CCS) == OCCE {
                    io.unmodelled("the clearing of a timer's output by ETR", register);
                }
            }
            CNTRH => base.counter.count = base.counter.count & 0xff | u32::from(value) << 8,
            CNTRL => base.counter.count = base.counter.count & !0xff | u32::from(value),
            CCR1H..BKR if base.is_input((register - CCR1H) / 2) => {}
            _ => {
                base.registers.merge(register, writable, value);
                if matches!(register, PSCRL | ARRL) || (CCR1H..BKR).contains(&register) && (register - CCR1H) % 2 == 1 {
                    base.load_word(register);
                }
            }
        }
        self.base.load_unbuffered();
        self.base.load_channels(false);
        self.base.counter.face_inwards();
        self.base.compare(io.now, false);
        self.listen(io);
        self.follow_break_input(io);
    }

    /// A script can also set flags.
    fn poke(&mut self, io: &mut Io, register: usize, value: u8) {
        match register {
            SR1 | SR2 => self.base.registers[register] = value,
            _ => self.write(io, register, value),
        }
    }

    fn heard(&mut self, io: &mut Io, _: Signals) {
        let registers = &self.base.registers;
        for (input, filter) in self.filters.iter_mut().enumerate().filter(|(input, _)| self.hears >> input & 1 != 0) {
            let setting = match input {
                ETR_PIN => registers[ETR],
                _ if registers.has(CCMR1 + input, CCS) => registers[CCMR1 + input] >> 4,
                _ => 0,
            };
            filter.follow(io.now, Self::level(io, input), setting);
        }
        self.advance(io);
        self.follow_break_input(io);
    }

    fn status(&self) -> Status {
        let (flags, enabled) = (self.base.registers[SR1], self.base.registers[IER]);
        let awaited = enabled & !flags & (UIF | CHANNEL_FLAGS);
        let due = if awaited == 0 { Clocks::NEVER } else { self.after(|| self.base.pulses_to_event(awaited)) };
        let (outputs, dead_until) = self.base.outputs(self.now);
        let next_event = || self.after(|| self.base.pulses_to_event(CHANNEL_FLAGS));
        Status {
            due: self.filters.iter().fold(due, |due, filter| due.min(filter.flips_at)),
            next_edge: if outputs.taken == 0 { Clocks::NEVER } else { next_event().min(dead_until) },
            requests: [!SECOND_FLAGS, SECOND_FLAGS].map(|own| flags & enabled & own != 0),
            outputs,
            hears: self.hears,
            samples: 0,
        }
    }

    fn outlook(&self, future: &Future, register: usize, bits: u8) -> Outlook {
        match (register, bits) {
            // Reading a capture clears its flag.
            (SR1, _) if self.base.registers.has(SR1, bits & CHANNEL_FLAGS) => Outlook::Changes,
            (SR1 | SR2, _) => self.flag_outlook(future, bits),
            (CNTRH | CNTRL, _) | (CR1, CEN | DIR) | (BKR, MOE) => self.flag_outlook(future, 0xff),
            (CCR1H..BKR, _) if self.base.is_input((register - CCR1H) / 2) => {
                self.flag_outlook(future, CC1IF << (register - CCR1H) / 2)
            }
            _ => Outlook::Memory,
        }
    }

    fn interrupt(&self, future: &Future, number: usize) -> (bool, Outlook) {
        let own = [!SECOND_FLAGS, SECOND_FLAGS][number];
        let enabled = (self.base.registers[IER] | future.changed(IER)) & own;
        (enabled != 0, self.flag_outlook(future, if enabled == 0 { own } else { enabled }))
    }

    fn summary(&self) -> String {
        let counter = &self.base.counter;
        let way = if counter.is_falling { "down" } else { "up" };
        let state = if self.base.is_enabled() { "on" } else { "off" };
        format!("{state}, {way}, count {} of {}, prescaler {}", counter.count, counter.top, counter.divider)
    }
}
