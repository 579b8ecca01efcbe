//! The machine as an analysis sees it: stopped at one moment, with a list of what may change from then on.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::rc::Rc;

use blessim_core::forecast::{Holder, Outlook, Writes};
use blessim_core::lift::Lifted;
use blessim_core::{Access, Machine, Reg, Space};
use blessim_program::{LastStatement, Program, Symbol, Type};

use crate::Traps;
use crate::bits::Bits;

/// Code that moves the stack pointer further than this has gone to another stack.
pub const DEEPEST: i32 = 96;

/// An address in a space.
pub type Address = (Space, u32);

/// Which bits of the devices are taken to change.
#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    /// None: the machine has found that nothing more will happen.
    Settled,
    /// Those that change with time.
    Running,
    /// Those too that a byte on this serial line would change.
    Receiving(u8),
    /// All that anything could change.
    Everything,
}

/// What some code may store.
#[derive(Clone, Default, PartialEq)]
pub struct Stores {
    pub writes: Writes,
    /// Stores whose address is only partly known.
    pub indexed: Vec<(Space, Bits)>,
    /// Whether any of them sends something out, or moves a pin.
    pub has_output: bool,
}

impl Stores {
    pub fn add_indexed(&mut self, store: (Space, Bits)) {
        if !self.indexed.contains(&store) {
            self.indexed.push(store);
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        other.writes.0.iter().for_each(|(&holder, &changed)| self.writes.add(holder, changed));
        other.indexed.iter().for_each(|&store| self.add_indexed(store));
        self.has_output |= other.has_output;
    }
}

/// What is taken to change while some code runs.
#[derive(Clone)]
pub struct Premises {
    pub activity: Activity,
    /// All that the firmware may write, which may set devices going.
    pub writes: Writes,
    /// What other code may store between any two instructions.
    pub shared: Stores,
}

impl Premises {
    pub fn new(activity: Activity) -> Self {
        Self { activity, writes: Writes::default(), shared: Stores::default() }
    }
}

/// What is known of one cell.
#[derive(Clone, Copy)]
pub struct Facts {
    /// What a read gives now. For a port that is its pins, which may differ from its latch.
    seen: u8,
    latch: u8,
    /// The bits that a device has a say in.
    pub device: u8,
    pub outlooks: [Outlook; 8],
}

pub struct World<'a> {
    pub machine: &'a mut Machine,
    pub program: &'a Program,
    pub traps: &'a Traps,
    /// The last statement of `main` in the source.
    pub end_of_main: Option<LastStatement>,
    /// The cells that instructions have been seen to use as registers.
    pub registers: BTreeSet<Holder>,
    lifted: HashMap<(u32, u32), Rc<Lifted>>,
    facts: HashMap<Address, Facts>,
    /// What `facts` was worked out for.
    writes: Writes,
}

impl<'a> World<'a> {
    pub fn new(
        machine: &'a mut Machine,
        program: &'a Program,
        traps: &'a Traps,
        end_of_main: Option<LastStatement>,
    ) -> Self {
        let (registers, lifted, facts, writes) = Default::default();
        Self { machine, program, traps, end_of_main, registers, lifted, facts, writes }
    }

    /// Must be called before cells are read under other premises.
    pub fn assume(&mut self, premises: &Premises) {
        if self.writes != premises.writes {
            self.writes = premises.writes.clone();
            self.facts.clear();
        }
    }

    pub fn lift(&mut self, address: u32, mode: u32) -> Rc<Lifted> {
        let lifted = self.lifted.entry((address, mode));
        lifted.or_insert_with(|| self.machine.lift_in_mode(address, mode).into()).clone()
    }

    pub fn facts(&mut self, (space, address): Address) -> &Facts {
        self.facts.entry((space, address)).or_insert_with(|| {
            let outlooks = std::array::from_fn(|bit| self.machine.outlook((space, address), bit as u8, &self.writes));
            let device = mask_of(&outlooks, |outlook| !matches!(outlook, Outlook::Memory | Outlook::Missing));
            let (cell, stored) = (space.cell(address), self.machine.state().get(space, address));
            let (seen, latch) = match device {
                0 => (stored, stored),
                _ => (self.machine.peek(cell) as u8, self.machine.inspect(|board, bus| board.latch(bus, cell)) as u8),
            };
            Facts { seen, latch, device, outlooks }
        })
    }

    /// What a register or a cell holds now.
    pub fn present(&mut self, holder: Holder) -> u32 {
        match holder {
            Holder::Register(number) => self.machine.state().regs[Reg(number)],
            Holder::Cell(space, address) => self.facts((space, address)).latch.into(),
        }
    }

    /// What a read of a cell gives, if the reading code has left `own` in it.
    pub fn read(&mut self, cell: Address, own: Bits, access: Access, premises: &Premises) -> Bits {
        let Facts { seen, latch, device, outlooks } = *self.facts(cell);
        if device == 0 || access == Access::Register {
            return own;
        }
        let changing = mask_of(&outlooks, |outlook| match premises.activity {
            Activity::Settled => false,
            Activity::Running => outlook == Outlook::Changes,
            Activity::Receiving(line) => outlook == Outlook::Changes || outlook == Outlook::Serial(line),
            Activity::Everything => true,
        });
        let value = if access == Access::Latch { latch } else { seen };
        own.with(device.into(), Bits::new(value.into(), (changing | self.writes.changed(cell.0, cell.1)).into()))
    }

    /// The bits of a cell that some stores may change.
    pub fn changed_by(&self, stores: &Stores, (space, address): Address) -> u8 {
        let holder = Holder::Cell(space, address);
        let reaches = |&(other, at): &(Space, Bits)| other == space && at.may_be(address);
        // C lets a pointer move only within an array.
        let may_be_element = || match self.variable((space, address)).map(|symbol| &symbol.ty) {
            Some(Some(ty)) => matches!(ty, Type::Array(..) | Type::Record(_)),
            // With no type, the next label tells its size.
            Some(None) => (1..=2).all(|size| self.variable((space, address + size)).is_none()),
            None => !self.is_register(holder) && !self.is_stacked(holder, 1..=DEEPEST),
        };
        if stores.indexed.iter().any(reaches) && may_be_element() {
            return u8::MAX;
        }
        stores.writes.changed(space, address)
    }

    /// The variable that a cell belongs to. One with no type is known only by its first byte.
    pub fn variable(&self, (space, address): Address) -> Option<&'a Symbol> {
        let covers = |symbol: &&Symbol| {
            let offset = address - symbol.cell.map_or(address, |cell| cell.address);
            offset == 0 || symbol.ty.as_ref().is_some_and(|ty| offset < ty.size())
        };
        self.program.symbols_before(space.cell(address)).find(covers)
    }

    /// How far into the stack an address lies, from the present stack pointer. What is in use now is not above 0.
    pub fn depth_of(&self, address: u32) -> i32 {
        let (stack, sp) = (self.machine.stack(), self.machine.stack_pointer());
        let (pushed, popped) = (stack.depth(sp, address) as i32, stack.depth(address, sp) as i32);
        if pushed <= popped { pushed } else { -popped }
    }

    /// Whether a cell is on the stack, at one of these depths.
    pub fn is_stacked(&self, holder: Holder, depths: RangeInclusive<i32>) -> bool {
        matches!(holder, Holder::Cell(space, address)
            if space == self.machine.stack().space && depths.contains(&self.depth_of(address)))
    }

    pub fn is_register(&self, holder: Holder) -> bool {
        matches!(holder, Holder::Register(_)) || self.registers.contains(&holder)
    }
}

/// The bits whose outlook passes a test.
fn mask_of(outlooks: &[Outlook; 8], test: impl Fn(Outlook) -> bool) -> u8 {
    outlooks.iter().rev().fold(0, |mask, &outlook| mask << 1 | u8::from(test(outlook)))
}
