//! Running code speculatively: its changes are laid over the machine, which stays as it is.

use std::collections::BTreeMap;

use blessim_core::{Access, Area, Direction, Flow, Machine, Reg, Slot, Space};

use super::code::Code;
use super::partial::{self, Partial, Places};

#[derive(Clone)]
pub struct Overlay {
    pub pc: u32,
    pub registers: Box<[Partial; 32]>,
    /// The bytes that have been stored, by their places in the array.
    pub cells: BTreeMap<usize, Partial>,
}

/// An access to a known address.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub space: Space,
    pub address: u32,
    /// The place in the array.
    pub at: usize,
    pub direction: Direction,
    pub access: Access,
    pub value: Partial,
    /// Whether the byte had been stored in the overlay.
    pub is_own: bool,
}

/// What one instruction did.
pub struct Step {
    /// Its address, and the stack pointer before it.
    pub pc: u32,
    pub sp: Partial,
    pub flow: Flow,
    /// Whether it is known where it leads.
    pub is_followed: bool,
    /// What it has branched on, if it has.
    pub condition: Option<Partial>,
    pub transfers: Vec<Transfer>,
}

impl Step {
    /// Its accesses in one direction.
    pub fn accesses(&self, direction: Direction) -> impl Iterator<Item = &Transfer> {
        self.transfers.iter().filter(move |it| it.direction == direction)
    }

    pub fn access(&self, at: usize, direction: Direction) -> Option<&Transfer> {
        self.accesses(direction).find(|it| it.at == at)
    }

    /// Whether it has branched on something unknown.
    pub fn branches_on_unknown(&self) -> bool {
        self.condition.is_some_and(Partial::is_undecided)
    }
}

/// Gives the value of a read, in the place of [`Transfer::value`].
pub type Reader<'a> = &'a mut dyn FnMut(&mut Machine, Transfer) -> Partial;

impl Overlay {
    /// One with no changes yet.
    pub fn new(machine: &Machine) -> Self {
        Self { pc: machine.pc(), registers: machine.state().regs.0.map(Partial::exact).into(), cells: BTreeMap::new() }
    }

    /// The byte at a place in the array.
    pub fn byte(&self, machine: &Machine, at: usize) -> Partial {
        self.cells.get(&at).copied().unwrap_or_else(|| Partial::exact(machine.state().bytes()[at].into()))
    }

    /// The stack pointer.
    pub fn sp(&self, machine: &Machine) -> Partial {
        match machine.stack().pointer[0] {
            Slot::Register(Reg(number), _) => self.registers[usize::from(number)],
            slot => place_of(machine, slot).map(|at| self.byte(machine, at)).unwrap_or_default(),
        }
    }

    pub fn set_sp(&mut self, machine: &Machine, sp: u32) {
        match machine.stack().pointer[0] {
            Slot::Register(Reg(number), _) => self.registers[usize::from(number)] = Partial::exact(sp),
            slot => self.cells.extend(place_of(machine, slot).map(|at| (at, Partial::exact(sp)))),
        }
    }

    /// Runs the next instruction. If it `inverts` its condition, a branch goes the other way.
    pub fn step(&mut self, machine: &mut Machine, code: &mut Code, inverts: bool, read: Reader) -> Step {
        let (pc, sp) = (self.pc, self.sp(machine));
        let lifted = code.at(machine, pc, self.registers[usize::from(Reg::MODE.0)].value);
        let mut step = Step { pc, sp, flow: Flow::Next, is_followed: false, condition: None, transfers: Vec::new() };
        let places = &mut Speculation { overlay: self, machine, step: &mut step, inverts, read };
        if let Some((outcome, next)) = partial::run(&lifted.effect, &mut Vec::with_capacity(32), places) {
            let bankers = machine.state().map().bankers();
            let switches_bank = |it: &Transfer| {
                it.direction == Direction::Write && bankers.iter().any(|banker| banker.switch == (it.space, it.address))
            };
            (self.pc, step.flow) = (machine.code().wrap(next.value), outcome.flow);
            step.is_followed = next.unknown == 0 && !step.transfers.iter().any(switches_bank);
        }
        step
    }
}

/// Where a slot lies in the array, if it is a byte of a space.
pub fn place_of(machine: &Machine, slot: Slot) -> Option<usize> {
    let Slot::Cell(cell) = slot else { return None };
    let Area::Space(space) = cell.area else { return None };
    Some(machine.state().map().locate(space, cell.address))
}

struct Speculation<'a, 'r> {
    overlay: &'a mut Overlay,
    machine: &'a mut Machine,
    step: &'a mut Step,
    inverts: bool,
    read: Reader<'r>,
}

impl Speculation<'_, '_> {
    fn transfer(&self, space: Space, address: Partial, direction: Direction, access: Access) -> Option<Transfer> {
        let (address, at) = (address.known()?, self.machine.state().map().locate(space, address.value));
        let (value, is_own) = (self.overlay.byte(self.machine, at), self.overlay.cells.contains_key(&at));
        Some(Transfer { space, address, at, direction, access, value, is_own })
    }
}

impl Places for Speculation<'_, '_> {
    fn get(&mut self, Reg(number): Reg) -> Partial {
        self.overlay.registers[usize::from(number)]
    }

    fn set(&mut self, Reg(number): Reg, value: Partial) {
        self.overlay.registers[usize::from(number)] = value;
    }

    fn load(&mut self, space: Space, address: Partial, access: Access) -> Partial {
        let Some(transfer) = self.transfer(space, address, Direction::Read, access) else {
            return Partial::exact(self.machine.state().get(space, address.value).into()).blurred(0xff);
        };
        let value = (self.read)(self.machine, transfer);
        self.step.transfers.push(Transfer { value, ..transfer });
        value
    }

    /// A store to an address that is not known is left out.
    fn store(&mut self, space: Space, address: Partial, value: Partial, access: Access) {
        if let Some(transfer) = self.transfer(space, address, Direction::Write, access) {
            self.overlay.cells.insert(transfer.at, value);
            self.step.transfers.push(Transfer { value, ..transfer });
        }
    }

    fn choose(&mut self, condition: Partial, is_branch: bool) -> bool {
        let is_first_branch = is_branch && self.step.condition.is_none();
        if is_first_branch {
            self.step.condition = Some(condition);
        }
        (condition.value != 0) != (is_first_branch && self.inverts)
    }
}
