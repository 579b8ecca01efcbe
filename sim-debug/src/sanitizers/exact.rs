//! Following unwritten bits through one instruction, bit by bit.

use blessim_core::lift::Lifted;
use blessim_core::{Access, Machine, Reg, Space, marks};

use super::partial::{self, Origin, Partial, Places};
use super::shadow::{MEMORY, REGISTER, Shadow};

/// What no unwritten value may be used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Misuse {
    Branch,
    Address,
    /// It is stored in this register of a device.
    Output(Space, u32),
    /// It is the result of a function that a script has called.
    Result,
}

/// Room to work in.
#[derive(Clone, Default)]
pub struct Exact {
    results: Vec<Partial>,
    /// What the instruction has read, and what it is going to write.
    read: Changes,
    written: Changes,
}

#[derive(Clone, Default)]
struct Changes {
    registers: Vec<(Reg, Partial)>,
    cells: Vec<(usize, Partial)>,
}

impl Changes {
    fn clear(&mut self) {
        self.registers.clear();
        self.cells.clear();
    }

    fn apply(&self, shadow: &mut Shadow) {
        self.registers.iter().for_each(|&(reg, value)| shadow.set_register(reg, value.unknown, value.origin));
        self.cells.iter().for_each(|&(at, value)| shadow.set_cell(at, value.unknown as u8, value.origin));
    }
}

impl Exact {
    /// Makes the shadow what it is after the next instruction, unless that misuses an unwritten value. Then all that
    /// it reads counts as written from now on, so that one mistake is reported once.
    pub fn step(&mut self, machine: &Machine, shadow: &mut Shadow, lifted: &Lifted) -> Result<(), (Misuse, Origin)> {
        let Self { results, read, written } = self;
        read.clear();
        written.clear();
        let mut step = Step { machine, shadow, read, written, misuse: None, has_guessed: false };
        if let Some((_, next)) = partial::run(&lifted.effect, results, &mut step) {
            step.refuse(Misuse::Branch, next);
        }
        let misuse = step.misuse;
        if misuse.is_some() { read } else { written }.apply(shadow);
        misuse.map_or(Ok(()), Err)
    }
}

struct Step<'a> {
    machine: &'a Machine,
    shadow: &'a Shadow,
    read: &'a mut Changes,
    written: &'a mut Changes,
    misuse: Option<(Misuse, Origin)>,
    /// Whether the instruction has taken one of its inner ways by an unwritten value, as for the unused half of a
    /// port's address.
    has_guessed: bool,
}

impl Step<'_> {
    fn refuse(&mut self, misuse: Misuse, value: Partial) {
        if value.unknown != 0 {
            self.misuse.get_or_insert((misuse, value.origin));
        }
    }

    /// Where a byte lies in the array, and whether no device with this mark stands in for it.
    fn locate(&mut self, space: Space, address: Partial, access: Access, device: u8) -> (usize, bool) {
        if access != Access::Register && !self.has_guessed {
            self.refuse(Misuse::Address, address);
        }
        let at = self.machine.state().map().locate(space, address.value);
        let flags = self.shadow.cells[at];
        (at, flags & REGISTER != 0 || flags & MEMORY != 0 && self.machine.marks_at(space, address.value) & device == 0)
    }
}

impl Places for Step<'_> {
    fn get(&mut self, reg: Reg) -> Partial {
        if let Some(&(_, value)) = self.written.registers.iter().rfind(|known| known.0 == reg) {
            return value;
        }
        let (unknown, origin) = self.shadow.register(reg);
        self.read.registers.extend((unknown != 0).then_some((reg, Partial::default())));
        Partial::new(self.machine.state().regs[reg], unknown, origin)
    }

    fn set(&mut self, reg: Reg, value: Partial) {
        self.written.registers.push((reg, value));
    }

    fn load(&mut self, space: Space, address: Partial, access: Access) -> Partial {
        // A script may answer the read.
        let device = marks::DEVICE_READ | marks::DEVICE_WRITE | marks::WATCH_READ;
        let (at, is_memory) = self.locate(space, address, access, device);
        if let Some(&(_, value)) = self.written.cells.iter().rfind(|known| known.0 == at) {
            return value;
        }
        let (unknown, origin) = self.shadow.cell(at, space, address.value);
        if unknown != 0 {
            let side = if is_memory { &mut self.read } else { &mut self.written };
            side.cells.push((at, Partial::default()));
        }
        Partial::new(self.machine.state().bytes()[at].into(), if is_memory { unknown } else { 0 }, origin)
    }

    fn store(&mut self, space: Space, address: Partial, value: Partial, access: Access) {
        let (at, is_memory) = self.locate(space, address, access, marks::DEVICE_WRITE);
        if !is_memory {
            self.refuse(Misuse::Output(space, address.value), value);
        }
        self.written.cells.push((at, value));
    }

    fn choose(&mut self, condition: Partial, is_branch: bool) -> bool {
        if condition.is_undecided() && is_branch {
            self.refuse(Misuse::Branch, condition);
        }
        self.has_guessed |= condition.unknown != 0;
        condition.value != 0
    }
}
