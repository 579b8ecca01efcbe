//! The interpreter: [`Ops`] on plain numbers.
//!
//! It is built twice for each instruction set. The fast one has an arm for each opcode, and
//! assumes a flat map, no watch on a register and no journal, record or observer. The general one assumes nothing.

mod copy;
mod outside;

use std::hint::cold_path;
use std::marker::PhantomData;

use self::outside::Marked;
pub(crate) use self::outside::{Journal, Outside};
use crate::memory;
use crate::quiet::Step;
use crate::slice::{Detour, Meter};
use crate::{
    Access, BlockCopy, Clocks, Direction, Fault, Flow, Hit, Isa, Issue, Ops, Reg, Regs, Space, Tally, Value, marks,
};

/// What an interpreter works on.
pub struct Context<'a, 'b> {
    pub(crate) pc: &'a mut u32,
    pub(crate) regs: &'a mut Regs,
    pub(crate) bytes: &'a mut [u8],
    pub(crate) heat: &'a mut [i32],
    pub(crate) meter: &'a mut Meter,
    pub(crate) outside: &'a mut Outside<'b>,
}

/// Runs one instruction, and more until the fuel is gone or one has a mark of `stop_at`.
#[inline(always)]
pub(crate) fn run<I: Isa, const FAST: bool>(isa: &I, context: Context, stop_at: u8) {
    Interpreter::<I, FAST>::with(
        context,
        #[inline(always)]
        |m| {
            // With one test at each end, the loop is laid out so that both fall through to the dispatch.
            let mut heeded = 0;
            loop {
                if m.marks[I::CODE.home(m.pc)] & std::mem::replace(&mut heeded, stop_at) != 0 {
                    cold_path();
                    break;
                }
                m.begin();
                if FAST {
                    isa.step_specialised(m);
                } else {
                    let at = m.locate(I::CODE, m.pc);
                    isa.step(m);
                    if m.must_be_seen(at, false) {
                        break;
                    }
                }
                if m.fuel <= 0 {
                    cold_path();
                    break;
                }
            }
        },
    );
}

pub(crate) fn interrupt<I: Isa, const FAST: bool>(isa: &I, context: Context, request: u32) {
    Interpreter::<I, FAST>::with(
        context,
        #[inline(always)]
        |m| {
            // The return will heat this address, though no code jumps there.
            m.warm(-1);
            m.begin();
            isa.interrupt(m, request);
            if !FAST {
                m.must_be_seen(m.locate(I::CODE, m.start), true);
            }
        },
    );
}

/// Small enough to live in the host's registers; nothing takes its address.
struct Interpreter<'a, 'b, I, const FAST: bool> {
    pc: u32,
    start: u32,
    /// How the instruction ends, and whether that is anywhere but after it.
    ending: (Flow, bool),
    /// See [`Ops::concerns_bit`].
    bits: u8,
    fuel: i64,
    tally: u64,
    regs: &'a mut Regs,
    bytes: &'a mut [u8],
    marks: &'a [u8],
    heat: &'a mut [i32],
    outside: &'a mut Outside<'b>,
    isa: PhantomData<I>,
}

impl<'a, 'b, I: Isa, const FAST: bool> Interpreter<'a, 'b, I, FAST> {
    #[inline(always)]
    fn with(context: Context<'a, 'b>, body: impl FnOnce(&mut Self)) {
        let Context { pc, regs, bytes, heat, meter, outside } = context;
        // Lengths that the compiler knows let it drop the bounds checks.
        let size = if FAST { const { memory::total(I::SPACES) } } else { bytes.len() };
        let mut m = Self {
            pc: I::CODE.wrap(*pc),
            start: *pc,
            ending: (Flow::Next, false),
            bits: 0xff,
            fuel: meter.fuel,
            tally: meter.tally.0,
            regs,
            bytes: &mut bytes[..size],
            marks: &outside.marks[..size],
            heat: &mut heat[..I::CODE.size() as usize],
            outside,
            isa: PhantomData,
        };
        body(&mut m);
        (*pc, *meter) = (m.pc, Meter { fuel: m.fuel, tally: Tally(m.tally) });
    }

    #[inline(always)]
    fn begin(&mut self) {
        (self.start, self.ending, self.bits) = (self.pc, (Flow::Next, false), 0xff);
        self.tally += Tally::INSTRUCTION;
    }

    /// Keeps the instruction that has just run for the observer, if that wants it.
    #[inline(always)]
    fn must_be_seen(&mut self, at: usize, interrupt: bool) -> bool {
        let (flow, jumped) = self.ending;
        let wanted = self.outside.quiet.is_some_and(|quiet| interrupt || !quiet.allows(at, jumped));
        if wanted {
            let now = self.outside.now(self.fuel);
            self.outside.unseen = Some(Step { address: self.start, at, flow, jumped, interrupt, now });
        }
        wanted
    }

    #[inline(always)]
    fn warm(&mut self, by: i32) {
        let heat = &mut self.heat[I::CODE.wrap(self.pc) as usize];
        *heat = heat.wrapping_add(by);
    }

    #[inline(always)]
    fn locate(&self, space: Space, address: u32) -> usize {
        if FAST { space.home(address) } else { self.outside.map.locate(space, address) }
    }

    #[inline(always)]
    fn record(&mut self, counted: bool, space: Space, address: u32, direction: Direction, value: u8) {
        if !FAST
            && counted
            && let Some(accesses) = &mut self.outside.accesses
        {
            accesses.push(Hit { space, address, direction, value, pc: self.start });
        }
    }

    /// Takes a slow path, which may shorten the slice.
    #[inline(always)]
    fn detour(&mut self, detour: Detour) -> Value<u32> {
        let value;
        (value, self.fuel) = self.outside.detour(self.regs, self.bytes, self.start, self.fuel, detour);
        Value(value)
    }
}

impl<I: Isa, const FAST: bool> Ops for Interpreter<'_, '_, I, FAST> {
    type Word = u32;

    #[inline(always)]
    fn pc(&self) -> u32 {
        self.pc
    }

    #[inline(always)]
    fn fetch(&mut self) -> u8 {
        let byte = self.bytes[self.locate(I::CODE, self.pc)];
        self.pc = I::CODE.wrap(self.pc + 1);
        self.tally += Tally::FETCH;
        byte
    }

    #[inline(always)]
    fn charge(&mut self, clocks: u32) {
        self.fuel -= i64::from(clocks);
    }

    #[inline(always)]
    fn issue(&mut self, issue: Issue) {
        let clocks = issue.apply(&mut self.regs[Reg::PIPELINE]);
        self.charge(clocks);
    }

    #[inline(always)]
    fn get(&mut self, reg: Reg) -> Value<u32> {
        Value(self.regs[reg])
    }

    #[inline(always)]
    fn set(&mut self, reg: Reg, value: impl Into<Value<u32>>) {
        self.regs[reg] = value.into().0;
    }

    #[inline(always)]
    fn mode(&self) -> u32 {
        self.regs[Reg::MODE]
    }

    #[inline(always)]
    fn set_mode(&mut self, mode: impl Into<Value<u32>>) {
        let mode = mode.into().0;
        if mode != self.mode() {
            self.regs[Reg::MODE] = mode;
            // The backend keeps code and heat for each mode, so it gets its turn.
            self.outside.spare += std::mem::take(&mut self.fuel);
        }
    }

    #[inline(always)]
    fn load(&mut self, space: Space, address: impl Into<Value<u32>>, access: Access) -> Value<u32> {
        let address = space.wrap(address.into().0);
        let counted = access != Access::Register;
        self.tally += if counted { Tally::READ } else { 0 };
        let value = if (counted || !FAST) && self.marks[space.home(address)] & marks::on_load(access) != 0 {
            cold_path();
            let value;
            let cell = Marked { space, address, access };
            (value, self.fuel) = self.outside.load(self.regs, self.bytes, self.start, self.fuel, cell, self.bits);
            value
        } else {
            self.bytes[self.locate(space, address)]
        };
        self.record(counted, space, address, Direction::Read, value);
        Value(value.into())
    }

    #[inline(always)]
    fn store(&mut self, space: Space, address: impl Into<Value<u32>>, value: impl Into<Value<u32>>, access: Access) {
        let (address, value) = (space.wrap(address.into().0), value.into().0 as u8);
        let at = self.locate(space, address);
        let counted = access != Access::Register;
        self.tally += if counted { Tally::WRITE } else { 0 };
        if !FAST && let Some(journal) = &mut self.outside.journal {
            journal.note(at, self.bytes[at]);
        }
        self.record(counted, space, address, Direction::Write, value);
        let marked = self.marks[space.home(address)] & marks::on_store(access) | self.marks[at] & marks::CODE;
        if (counted || !FAST) && marked != 0 {
            cold_path();
            let cell = Marked { space, address, access };
            self.fuel = self.outside.store(self.regs, self.bytes, self.start, self.fuel, cell, value);
        } else {
            self.bytes[at] = value;
        }
    }

    #[inline(always)]
    fn concerns_bit(&mut self, bit: u32) {
        self.bits = 1 << bit;
    }

    #[inline(always)]
    fn holds(&mut self, condition: Value<u32>) -> bool {
        condition.0 != 0
    }

    #[inline(always)]
    fn go(&mut self, flow: Flow, target: impl Into<Value<u32>>) {
        let target = I::CODE.wrap(target.into().0);
        (self.ending, self.pc) = ((flow, target != self.pc), target);
        self.warm(1);
    }

    #[inline(always)]
    fn rare(&mut self) {
        if !FAST {
            self.outside.steady_until(Clocks::ZERO);
        }
    }

    #[inline(always)]
    fn spin(&mut self) {
        self.outside.slice.spun = true;
        self.detour(Detour::Pause);
    }

    #[inline(always)]
    fn notify(&mut self, what: u32, value: impl Into<Value<u32>>) -> Value<u32> {
        self.detour(Detour::Notify(what, value.into().0))
    }

    #[inline(always)]
    fn fault(&mut self, fault: Fault) {
        self.detour(Detour::Fault(fault));
    }

    #[inline(always)]
    fn copy(&mut self, BlockCopy { space, from, to, passes, length, clocks }: BlockCopy<Value<u32>>) -> Value<u32> {
        self.rare();
        let seen = !FAST
            && (self.outside.journal.is_some()
                || self.outside.accesses.is_some()
                || self.outside.quiet.is_some_and(|quiet| !quiet.allows(self.locate(I::CODE, self.start), true)));
        // After a prefix, the first pass is not like the others.
        let alike = I::CODE.wrap(self.start + length) == self.pc;
        if seen || !alike || self.fuel <= 0 || self.marks[I::CODE.home(self.start)] & marks::ON_FETCH != 0 {
            return Value(0);
        }
        let passes = passes.0.min((self.fuel / i64::from(clocks)) as u32);
        let copy = BlockCopy { space, from: from.0, to: to.0, passes, length, clocks };
        let done = copy.run(self.outside.map, self.bytes, self.marks, I::CODE, self.start);
        let each = Tally::INSTRUCTION + u64::from(length) * Tally::FETCH + Tally::READ + Tally::WRITE;
        self.fuel -= i64::from(done * clocks);
        self.tally += u64::from(done) * each;
        self.outside.slice.copied += u64::from(done);
        Value(done)
    }
}
