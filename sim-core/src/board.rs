//! What stands around a CPU: its devices, and the bus through which they reach the machine.
//!
//! Devices do not tick. Each works out its state when it is accessed, and the board names the
//! moment at which it next needs attention.

mod bus;
pub mod forecast;
mod nets;
pub(crate) mod parts;
mod plain;
mod setting;
mod simif;
mod unmodelled;

use std::collections::BTreeMap;
use std::ops::Range;

use dyn_clone::DynClone;

pub use self::bus::Bus;
use self::forecast::{Forecast, Writes};
pub(crate) use self::nets::NetCells;
pub use self::plain::PlainBits;
use self::plain::PlainCells;
pub use self::setting::{DeviceSetting, SettingValue};
pub use self::simif::Simif;
use self::unmodelled::RegisterChecks;
use crate::circuit::{ChipPort, Circuit};
use crate::{Access, AreaInfo, Cell, Clocks, Line, Name, Regs, Space, Stop, Timebase};

/// The devices of one chip. It is part of the machine's value, so it holds no host resources.
pub trait Board: DynClone + Send + Sync {
    /// The spaces and views that scripts can address.
    fn areas(&self) -> Vec<AreaInfo>;

    /// The names of registers, bits, pins and settings.
    fn names(&self) -> Vec<Name>;

    /// The ports that parts can be wired to. The circuit knows each by its place in this list.
    fn ports(&self) -> Vec<ChipPort> {
        Vec::new()
    }

    /// Puts the CPU's registers and the devices in their state after a reset, and gives the first
    /// instruction's address. RAM is kept.
    fn reset(&mut self, bus: &mut Bus) -> u32;

    /// Names the cells whose reads or writes it must see, with [`marks::DEVICE_READ`] and
    /// [`marks::DEVICE_WRITE`]. It is asked again after [`Bus::reclaim`]. Compiled code is thrown
    /// away when there are new ones.
    fn claim(&self, claim: &mut dyn FnMut(Space, Range<u32>, u8));

    /// The addresses among the registers at which the chip has none, if `claim` leaves them out. They are marked while
    /// registers are checked, and an access to one goes to [`Bus::lacks_register`].
    fn lacking(&self) -> Vec<(Space, Range<u32>)> {
        Vec::new()
    }

    /// The bits of its registers that are plain memory until it calls [`Bus::heed`]. They lie within 128 addresses.
    fn plain_bits(&self) -> Vec<(Space, u32, PlainBits)> {
        Vec::new()
    }

    /// The CPU reads a marked cell, which need not be one that the board claimed.
    fn read(&mut self, bus: &mut Bus, space: Space, address: u32, access: Access) -> Reading;

    /// The CPU writes a marked cell, which need not be one that the board claimed.
    fn write(&mut self, bus: &mut Bus, space: Space, address: u32, value: u8);

    /// An instruction called [`crate::Ops::notify`].
    fn notify(&mut self, bus: &mut Bus, what: u32, value: u32) -> u32;

    /// The moment from which `attend` is called before each instruction. It is asked again after
    /// every call that takes a bus. While the CPU sleeps it must not be in the past.
    fn due(&self) -> Clocks;

    /// The outside world may have changed the wiring, with the circuit in it. A run begins with this, and then `attend`.
    fn notice(&mut self, bus: &mut Bus);

    /// Brings the devices up to now, and says what the CPU does next. It may also be called early,
    /// and twice at one moment: that must change nothing that firmware can see.
    fn attend(&mut self, bus: &mut Bus) -> Action;

    /// The CPU has slept this long, up to now.
    fn slept(&mut self, _bus: &mut Bus, _clocks: Clocks) {}

    /// Whether an interrupt handler is running.
    fn in_interrupt(&self) -> bool;

    /// A number that differs when the CPU would take other interrupts, as far as that is quick to tell.
    fn interrupt_mask(&self, _regs: &Regs) -> u64 {
        0
    }

    /// `due` and `in_interrupt` for the price of one dynamic call. Boards keep this as it is.
    fn status(&self) -> (Clocks, bool) {
        (self.due(), self.in_interrupt())
    }

    /// A cell of a space or a view as a debugger sees it, with no effect that firmware can see.
    fn peek(&mut self, bus: &mut Bus, cell: Cell) -> u32;

    /// What a write of some of a cell's bits keeps of the others: for a port its latch, not its pins.
    fn latch(&mut self, bus: &mut Bus, cell: Cell) -> u32 {
        self.peek(bus, cell)
    }

    /// A script writes a cell of a space or a view.
    fn poke(&mut self, bus: &mut Bus, cell: Cell, value: u32);

    /// The cell of a space in which a cell of a view is kept, if there is one.
    fn backing(&self, _bus: &Bus, _cell: Cell) -> Option<(Space, u32)> {
        None
    }

    /// What changes a cell of a space or a view.
    fn driver(&self, _bus: &Bus, _cell: Cell) -> Driver {
        Driver::Cpu
    }

    /// Whether a register acts on each byte that is written to it and reads as something else, as a UART's data does.
    fn forgets_writes(&self, _space: Space, _address: u32) -> bool {
        false
    }

    /// What it can tell of its future.
    fn forecast(&self) -> &dyn Forecast;

    /// Brings the devices up to now, so that all that they have done is among the events.
    fn sync(&mut self, _bus: &mut Bus) {}

    /// Books changes of the cells that are driven from outside, in order, in place of any to come.
    fn stimulate(&mut self, _bus: &mut Bus, _changes: Vec<Stimulus>) {}

    /// The CPU's registers, but for the program counter, in the order in which a debugger lists them.
    fn registers(&mut self, bus: &mut Bus) -> Vec<Register>;

    /// The highest address that the stack has reached since the reset, where the chip keeps one.
    fn stack_peak(&self, _bus: &Bus) -> u32 {
        0
    }

    /// The devices, as `conf` and `info hw` list them.
    fn hardware(&mut self, bus: &mut Bus) -> Vec<Hardware>;

    /// Sets up a device, or attaches one, or says why not. `id` tells those of one name apart.
    fn configure(&mut self, _bus: &mut Bus, name: &str, _id: Option<u8>, _: &[DeviceSetting]) -> Result<(), String> {
        Err(format!("{name} has no settings"))
    }

    /// The one of [`Wiring::lines`] that the UART with this number is on.
    fn serial_line(&self, uart: usize) -> Option<usize> {
        Some(uart)
    }

    /// The names of the interrupt lines that can be raised from outside.
    fn interrupt_lines(&self) -> &'static [&'static str] {
        &[]
    }

    /// Raises one of those lines.
    fn request(&mut self, _bus: &mut Bus, _request: Request) {}

    /// The addresses at which the CPU starts on an interrupt, as the chip is set up now.
    fn vectors(&self, bus: &Bus) -> Vec<u32> {
        self.forecast().interrupts(bus, &Writes::default()).iter().filter_map(|source| source.handler).collect()
    }

    /// Does what `attend` does when it takes the interrupt with one of those vectors, whether or not that is enabled
    /// or requested. Gives the number for [`crate::Isa::interrupt`].
    fn begin_interrupt(&mut self, _bus: &mut Bus, _vector: u32) -> Option<u32> {
        None
    }

    /// Whether the CPU would take that interrupt before its next instruction, if it were requested.
    fn accepts_interrupt(&self, _bus: &Bus, _vector: u32) -> bool {
        false
    }

    /// Sets the flag by which that interrupt's handler tells why it was entered, where the board has one to set.
    fn raise_flag(&mut self, _bus: &mut Bus, _vector: u32) {}
}

dyn_clone::clone_trait_object!(Board);

/// What the CPU does at an instruction boundary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// It runs the next instruction.
    Run,
    /// It enters an interrupt. The number goes to [`crate::Isa::interrupt`].
    Interrupt(u32),
    /// It sleeps until the board is due, in steps of this many clocks.
    Sleep(u32),
    /// It was reset, and goes on at this address.
    Restart(u32),
}

/// A device's answer to a read.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    /// The byte.
    pub value: u8,
    /// Any such read before this moment, and before the board is due, would give the same byte
    /// and change nothing. That lets a polling loop be skipped.
    pub steady_until: Clocks,
}

impl Reading {
    /// A byte that only a write or a booked event can change.
    pub fn steady(value: u8) -> Self {
        Self { value, steady_until: Clocks::NEVER }
    }

    /// A byte that may be different next time, or whose reading had an effect.
    pub fn passing(value: u8) -> Self {
        Self { value, steady_until: Clocks::ZERO }
    }
}

/// What changes a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    /// Instructions and scripts, unseen by the board.
    Cpu,
    /// A device. The board reports every change, if the cell is one of [`Wiring::observed`].
    Device,
    /// The outside world. The board reports its changes too, and takes them in advance.
    Outside,
}

/// The bits of `mask` in a cell get a value at a moment to come.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Stimulus {
    pub at: Clocks,
    pub cell: Cell,
    pub mask: u32,
    pub value: u32,
}

/// An interrupt that is raised from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    /// One of [`Board::interrupt_lines`].
    pub line: &'static str,
    /// The byte that comes with it, on a line that takes one.
    pub byte: u8,
}

/// A register of the CPU, and what it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Register {
    pub name: &'static str,
    pub bits: u8,
    pub value: u32,
}

/// One device, for listings.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Hardware {
    pub name: &'static str,
    pub id: u8,
    /// Its state, for `info hw`. Every line is ended.
    pub report: String,
}

/// Something that left the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Event {
    pub at: Clocks,
    pub output: Output,
}

/// What can leave the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Output {
    /// A byte for standard output.
    Print(u8),
    /// A byte for the simulator interface's output file.
    File(u8),
    /// A byte sent on a serial line.
    Serial { line: u8, byte: u8 },
    /// A device changed one of [`Wiring::observed`].
    Change { cell: Cell, value: u32 },
}

/// Adds a request to a list of observed cells, or takes one back.
pub(crate) fn count_request(observed: &mut Vec<Cell>, cell: Cell, is_on: bool) {
    if is_on {
        observed.push(cell);
    } else if let Some(n) = observed.iter().position(|&known| known == cell) {
        observed.remove(n);
    }
}

/// What the devices share with the machine and the outside world.
#[derive(Clone)]
pub struct Wiring {
    /// The frequency that the user has given, in hertz: the crystal's, or that of a trimmed internal oscillator.
    pub oscillator: Option<f64>,
    /// The system clock.
    pub timebase: Timebase,
    /// The parts on the board.
    pub circuit: Circuit,
    /// The serial lines, by number.
    pub lines: [Line; 4],
    /// The cells whose changes the board should report.
    pub observed: Vec<Cell>,
    /// Those of them whose changes stop the machine. While there are any, [`Board::due`] is no later than the next
    /// moment at which an observed cell may change by itself.
    pub awaited: Vec<Cell>,
    /// For cells with a read watch: the bits that a script answers in the cell's place, and their values.
    pub answers: BTreeMap<(Space, u32), (u8, u8)>,
    /// The simulator interface.
    pub simif: Simif,
    pub(crate) nets: NetCells,
    pub(crate) register_checks: RegisterChecks,
    pub(crate) plain: PlainCells,
    /// The homes among which are all the cells that the simulator interface, a part or a banker has claimed.
    pub(crate) intercepted: Range<usize>,
    pub(crate) events: Vec<Event>,
    pub(crate) stops: Vec<Stop>,
    /// Bytes with compiled code that have changed.
    pub(crate) overwritten: Vec<usize>,
    /// The bytes that were set through the bus, while a monitor wants to know.
    pub(crate) written: Option<Vec<usize>>,
    pub(crate) reclaim: bool,
    /// The memory map has changed since the backend was last told.
    pub(crate) remapped: bool,
    /// The firmware asked for a reset.
    pub(crate) reset: bool,
}

impl Wiring {
    /// The oscillator of a chip that has none of its own, unless the user gives one.
    pub const USUAL_CRYSTAL: f64 = 11_059_200.0;

    pub(crate) fn new(oscillator: Option<f64>, board: &dyn Board) -> Self {
        Self {
            oscillator,
            timebase: Timebase::new(oscillator.unwrap_or(Self::USUAL_CRYSTAL)),
            circuit: Circuit::default(),
            lines: Default::default(),
            observed: Vec::new(),
            awaited: Vec::new(),
            answers: BTreeMap::new(),
            simif: Simif::default(),
            nets: NetCells::default(),
            register_checks: RegisterChecks::default(),
            plain: PlainCells::new(&board.plain_bits()),
            intercepted: 0..0,
            events: Vec::new(),
            stops: Vec::new(),
            overwritten: Vec::new(),
            written: None,
            reclaim: true,
            remapped: true,
            reset: false,
        }
    }

    /// Notes the homes of the cells whose accesses go to something else before the board.
    pub(crate) fn intercept(&mut self, runs: &[Range<usize>]) {
        self.intercepted = runs.iter().cloned().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0);
        runs.iter().for_each(|homes| self.plain.exclude(homes));
    }

    /// Becomes a snapshot's, but gains no plain bits.
    pub(crate) fn restore(&mut self, snapshot: &Self) {
        self.plain.limit_to(&snapshot.plain);
        self.restore_again(snapshot);
    }

    /// The same for the snapshot that was restored last, whose plain bits it is limited to already.
    pub(crate) fn restore_again(&mut self, snapshot: &Self) {
        let plain = self.plain.clone();
        self.clone_from(snapshot);
        self.plain = plain;
    }

    /// Whether the machine has something to see to before the next instruction.
    #[inline]
    pub(crate) fn is_pending(&self) -> bool {
        !self.stops.is_empty() | self.reclaim | self.reset | self.remapped | self.circuit.has_news
    }
}
