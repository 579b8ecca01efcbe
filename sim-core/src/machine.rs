//! A simulated machine, and what a debugger can do to it between runs.

mod architecture;
mod banks;
mod cells;
mod claims;
mod code;
mod family;
mod forecast;
pub mod monitor;
mod parts;
mod reruns;
mod run;
mod script;
pub mod trace;
mod wait;
mod watches;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

pub use self::architecture::{Architecture, Setting, Wire};
pub use self::banks::BankSwitch;
use self::banks::Views;
use self::claims::Claims;
pub use self::family::{Family, Model, Setup};
use self::monitor::Monitor;
pub use self::reruns::Parked;
use self::trace::{Change, Timeline};
use self::wait::Waits;
use crate::backend::Target;
use crate::chip::{Parts, PowerUp};
use crate::memory::{Banker, Chip, Map};
use crate::observe::{Observation, Observer, Quiet};
use crate::slice::Slice;
use crate::{
    AreaInfo, Backend, Board, Bus, Cell, Counters, Cpu, Frame, Record, Reg, Register, Regs, Slot, Space, Stack, State,
    Timebase, Wiring,
};

/// A [`State`], with the breakpoints and watches set on it and the code compiled for it.
pub struct Machine {
    state: State,
    cpu: Arc<dyn Cpu>,
    marks: Vec<u8>,
    backend: Option<Box<dyn Backend>>,
    /// See [`Target::heat`].
    heat: Vec<i32>,
    waits: Waits,
    /// How many instructions were interpreted since the backend was last asked to run.
    interpreted: u64,
    compiled: u64,
    observation: Option<Observation>,
    monitor: Option<Box<dyn Monitor>>,
    record: Option<Record>,
    timeline: Option<Box<Timeline>>,
    /// How many watches are on cells that the fast interpreter does not check.
    register_watches: isize,
    /// Whether compiled code might run past a mark that was set since, or have bytes that a snapshot has changed.
    stale: bool,
    /// Whether instructions would now be lifted in another way, so that no compiled code can be kept.
    is_outdated: bool,
    /// A bit for each space in which [`Machine::watch_pointers`] has been used.
    pointers_watched: u32,
    claims: Claims,
    /// Whether the claims or the map may have changed since [`Machine::restore_pages`].
    is_rewired: bool,
    views: Views,
    model: &'static Model,
    code: Space,
    stack: Stack,
    /// Where the last reset has put the program counter.
    reset_address: u32,
    areas: Vec<AreaInfo>,
    seed: u64,
}

impl Machine {
    /// Switches a chip on.
    pub fn new(model: &'static Model, setup: Setup) -> Self {
        let Parts { cpu, board, chips } = model.build();
        let mut map = Map::new(cpu.spaces());
        let mut bytes = vec![0; map.size()];
        for (number, (name, range, power_up)) in chips.into_iter().enumerate() {
            let is_zeroed =
                setup.zeroes_code && matches!(power_up, PowerUp::Random) && range.contains(&cpu.code().home(0));
            if !is_zeroed {
                power_up.fill(&mut bytes[range.clone()], setup.seed, number);
            }
            map.chips.push(Chip { name: name.into(), bytes: range });
        }
        let counters = Counters::default();
        let mut machine = Self {
            marks: vec![0; bytes.len()],
            heat: vec![0; cpu.code().size() as usize],
            interpreted: 0,
            compiled: 0,
            observation: None,
            monitor: None,
            record: None,
            timeline: None,
            backend: setup.backend,
            waits: Waits::new(cpu.ticking()),
            register_watches: 0,
            is_outdated: false,
            stale: false,
            pointers_watched: 0,
            claims: Claims::default(),
            is_rewired: true,
            views: Views::default(),
            model,
            code: cpu.code(),
            stack: model.architecture.stack(),
            reset_address: 0,
            areas: board.areas(),
            seed: setup.seed,
            cpu,
            state: State {
                pc: 0,
                regs: Regs::default(),
                counters,
                at_reset: counters,
                bytes,
                map,
                wiring: Wiring::new(setup.frequency, &*board),
                board,
                shadow: None,
            },
        };
        machine.reset();
        machine.state.wiring.stops.clear();
        machine
    }

    /// The chip that it is.
    pub fn model(&self) -> &'static Model {
        self.model
    }

    /// Its value. A clone of this is a snapshot.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Goes back, or forward, to a snapshot of this machine. Breakpoints and watches stay.
    pub fn restore(&mut self, snapshot: &State) {
        const PAGE: usize = 2048;
        self.disturb();
        let State { pc, regs, counters, at_reset, bytes, map, board, wiring, shadow } = snapshot;
        let state = &mut self.state;
        self.stale |= !state.wiring.overwritten.is_empty();
        (state.pc, state.regs, state.counters, state.at_reset) = (*pc, *regs, *counters, *at_reset);
        state.board = board.clone();
        state.shadow.clone_from(shadow);
        state.wiring.restore(wiring);
        state.map.clone_from(map);
        (state.wiring.reclaim, state.wiring.remapped) = (true, true);
        state.bytes.resize(bytes.len(), 0);
        self.marks.resize(bytes.len(), 0);
        let pages = state.bytes.chunks_mut(PAGE).zip(bytes.chunks(PAGE)).zip(self.marks.chunks(PAGE));
        for ((now, then), marks) in pages.filter(|((now, then), _)| now != then) {
            self.stale |= reruns::put_back(now, then, marks);
        }
    }

    /// Resets the CPU and the devices. RAM is kept, and time goes on.
    pub fn reset(&mut self) {
        self.state.pc = self.with_board(|board, bus| board.reset(bus));
        (self.state.at_reset, self.reset_address) = (self.state.counters, self.state.pc);
    }

    /// Whether it stands where a reset has left it.
    pub fn is_at_reset(&self) -> bool {
        self.since_reset().instructions == 0 && self.pc() == self.reset_address
    }

    /// The address of the next instruction.
    pub fn pc(&self) -> u32 {
        self.state.pc
    }

    /// Moves the program counter.
    pub fn set_pc(&mut self, address: u32) {
        self.note(Change::Pc(address));
        self.state.pc = self.code().wrap(address);
        self.state.regs[Reg::PIPELINE] = 0;
    }

    /// The work done since power-up. A [`crate::Goal`] is in these terms.
    pub fn counters(&self) -> Counters {
        self.state.counters
    }

    /// The work done since the last reset.
    pub fn since_reset(&self) -> Counters {
        self.state.counters - self.state.at_reset
    }

    /// How many instructions have run as compiled code. Unlike the counters, this shows the tier.
    pub fn compiled_instructions(&self) -> u64 {
        self.compiled
    }

    /// The space that instructions come from.
    #[inline]
    pub fn code(&self) -> Space {
        self.code
    }

    /// The spaces and views.
    pub fn areas(&self) -> &[AreaInfo] {
        &self.areas
    }

    /// The most bytes that a listing makes room for.
    pub fn longest_instruction(&self) -> usize {
        self.cpu.longest_instruction()
    }

    /// The clocks in a machine cycle.
    pub fn cycle(&self) -> u32 {
        self.cpu.cycle()
    }

    /// What a debugger needs to know of its CPU.
    pub fn architecture(&self) -> &'static dyn Architecture {
        self.model.architecture
    }

    /// How its stack works.
    pub fn stack(&self) -> Stack {
        self.stack
    }

    /// Says how the firmware uses the stack, where the CPU has more than one kind of call.
    pub fn set_stack(&mut self, stack: Stack) {
        self.stack = stack;
    }

    /// Whether an interrupt handler is running.
    pub fn in_interrupt(&self) -> bool {
        self.state.board.in_interrupt()
    }

    /// While this holds a record, instructions are interpreted one by one and entered in it.
    pub fn record_mut(&mut self) -> &mut Option<Record> {
        &mut self.record
    }

    /// The stack pointer.
    pub fn stack_pointer(&self) -> u32 {
        self.cpu.stack_pointer(&self.state)
    }

    /// Where a return instruction would go now.
    pub fn frame(&self) -> Frame {
        self.stack().frame(&self.state, self.stack_pointer())
    }

    /// The bytes in some slots. `sp` is what [`Slot::Stack`] counts from.
    pub fn read_slots(&mut self, slots: &[Slot], sp: u32, bytes: &mut Vec<u8>) {
        for &slot in slots {
            bytes.push(match slot {
                Slot::Register(reg, byte) => (self.state.regs[reg] >> (8 * byte)) as u8,
                Slot::Cell(cell) => self.peek(cell) as u8,
                Slot::Stack(offset) => self.peek(self.on_stack(sp, offset)) as u8,
            });
        }
    }

    /// Puts bytes in some slots.
    pub fn write_slots(&mut self, slots: &[Slot], sp: u32, bytes: &[u8]) {
        for (&slot, &value) in slots.iter().zip(bytes) {
            match slot {
                Slot::Register(reg, byte) => {
                    let register = &mut self.state.regs[reg];
                    *register = *register & !(0xff << (8 * byte)) | u32::from(value) << (8 * byte);
                }
                Slot::Cell(cell) => self.poke(cell, value.into()),
                Slot::Stack(offset) => self.poke(self.on_stack(sp, offset), value.into()),
            }
        }
    }

    /// Moves the stack pointer.
    pub fn set_stack_pointer(&mut self, sp: u32) {
        self.write_slots(self.stack().pointer, 0, &sp.to_le_bytes());
    }

    fn on_stack(&self, sp: u32, offset: i32) -> Cell {
        self.stack.space.cell(self.stack.wrap(sp.wrapping_add_signed(offset)))
    }

    /// Replaces the observer, and gives back the old one. No result depends on there being one.
    pub fn set_observer(&mut self, observer: Option<Box<dyn Observer>>) -> Option<Box<dyn Observer>> {
        self.is_outdated = true;
        let observation = observer.map(|observer| Observation { observer, quiet: Quiet::default(), insists: false });
        std::mem::replace(&mut self.observation, observation).map(|old| old.observer)
    }

    /// The observer, if it is a `T`.
    pub fn observer<T: Observer>(&mut self) -> Option<&mut T> {
        (&mut *self.observation.as_mut()?.observer as &mut dyn Any).downcast_mut()
    }

    /// The CPU's registers, but for the program counter.
    pub fn registers(&mut self) -> Vec<Register> {
        self.inspect(|board, bus| board.registers(bus))
    }

    /// Lends out the devices, for the methods of [`Board`] that change them.
    pub fn with_board<T>(&mut self, f: impl FnOnce(&mut dyn Board, &mut Bus) -> T) -> T {
        self.disturb();
        self.inspect(f)
    }

    /// The same for those that list and show them, which a replay need not know of.
    #[inline]
    pub fn inspect<T>(&mut self, f: impl FnOnce(&mut dyn Board, &mut Bus) -> T) -> T {
        let State { pc, regs, counters, bytes, map, board, wiring, .. } = &mut self.state;
        f(&mut **board, &mut Bus { now: counters.clocks, pc: *pc, regs, wiring, bytes, map, marks: &self.marks })
    }

    /// The serial lines and the simulator interface.
    pub fn wiring(&self) -> &Wiring {
        &self.state.wiring
    }

    /// The same, to change them. The devices notice when the next run starts.
    pub fn wiring_mut(&mut self) -> &mut Wiring {
        self.disturb();
        &mut self.state.wiring
    }

    /// How its clocks and time lie against each other.
    pub fn timebase(&self) -> &Timebase {
        &self.state.wiring.timebase
    }

    /// Changes the oscillator. The system clock changes in proportion.
    pub fn set_oscillator(&mut self, hertz: f64) {
        self.with_board(|board, bus| {
            board.sync(bus);
            let old = bus.wiring.oscillator.replace(hertz);
            bus.set_frequency(old.map_or(hertz, |old| bus.frequency() / old * hertz));
            board.notice(bus);
        });
    }

    /// Puts the simulator interface on a cell, or takes it away.
    pub fn set_simif(&mut self, cell: Option<(Space, u32)>) {
        self.wiring_mut().simif.cell = cell;
        self.state.wiring.reclaim = true;
    }

    /// From now on, a use of what is not modelled stops a run with [`crate::Stop::Unmodelled`]. The registers in
    /// `excused` stay plain bytes.
    pub fn check_registers(&mut self, excused: Vec<(Space, u32)>) {
        let wiring = self.wiring_mut();
        (wiring.register_checks.is_on, wiring.register_checks.excused, wiring.reclaim) = (true, excused, true);
    }

    /// Adds a chip of RAM that nothing is mapped to, and gives its number.
    pub fn add_chip(&mut self, name: &str, size: usize) -> usize {
        let (number, start) = (self.state.map().chips().len(), self.state.bytes.len());
        self.wiring_mut().remapped = true;
        let end = self.state.map.grow(name.into(), size);
        self.state.bytes.resize(end, 0);
        self.marks.resize(end, 0);
        PowerUp::Random.fill(&mut self.state.bytes[start..], self.seed, number);
        number
    }

    /// See [`Bus::decode`].
    pub fn decode(&mut self, space: Space, window: Range<u32>, start: usize) {
        self.with_board(|_, bus| bus.decode(space, window, start));
    }

    /// Changes the bankers. Each then selects the bank that its switch names.
    pub fn edit_bankers(&mut self, edit: impl FnOnce(&mut Vec<Banker>)) {
        self.wiring_mut().reclaim = true;
        edit(&mut self.state.map.bankers);
        for (space, address) in self.state.map().bankers().iter().map(|banker| banker.switch).collect::<Vec<_>>() {
            self.follow_switch(space, address);
        }
    }

    fn follow_switch(&mut self, space: Space, address: u32) {
        let value = self.state.get(space, address);
        self.inspect(|_, bus| bus.follow_switch(space, address, value));
    }

    /// Brings the marks and the backend into line with what has changed.
    fn settle(&mut self) {
        if std::mem::take(&mut self.state.wiring.reset) {
            self.reset();
        }
        if std::mem::take(&mut self.state.wiring.circuit.has_news) {
            self.state.wiring.stops.push(crate::Stop::Change);
        }
        self.follow_wiring();
    }

    /// The part of that which is about the devices' claims and the memory map.
    #[inline]
    fn follow_wiring(&mut self) {
        self.is_rewired |= self.state.wiring.reclaim | self.state.wiring.remapped;
        if std::mem::take(&mut self.state.wiring.reclaim) {
            self.reclaim();
        }
        let remapped = std::mem::take(&mut self.state.wiring.remapped);
        if remapped && let Some(backend) = &mut self.backend {
            let Self { cpu, state, marks, heat, .. } = self;
            backend.remap(&mut Target { cpu, state, marks, heat, quiet: None, slice: &mut Slice::default() });
        }
    }

    fn reclaim(&mut self) {
        self.stale |= self.claims.renew(&mut self.state, &mut self.marks);
    }
}

// A machine can move to another thread, and threads can share a snapshot.
const _: () = {
    const fn is_send<T: Send>() {}
    is_send::<Machine>();
    is_send::<Arc<State>>();
};
