//! The part of the sanitizers that runs with every instruction. What it cannot judge alone, it stops the machine for.

use std::any::Any;

use blessim_core::monitor::{self, Runner};
use blessim_core::{Direction, Machine, Reg};
use rustc_hash::FxHashMap;

use super::block::{self, Block, Touch, Values};
use super::clobber::{self, Clobber};
use super::code::Code;
use super::exact::{Exact, Misuse};
use super::locals::Locals;
use super::partial::Origin;
use super::shadow::{RETURN_ADDRESS, SHARED, Shadow, UNSHARED_READ, UNSHARED_WRITE, UNWRITTEN};

/// Why the machine has been stopped. Each is about the next instruction.
#[derive(Clone)]
pub enum Alert {
    /// It starts a function whose locals have not been looked up.
    Entry,
    /// There may be handlers whose variables have not been flagged.
    Survey,
    Unwritten(Misuse, Origin),
    /// It accesses these bytes, which handlers use too, and that is due to be examined.
    Shared(Vec<(usize, Direction)>),
    Clobber(Clobber),
}

#[derive(Clone)]
struct Known {
    block: Block,
    /// Whether it starts a function that may have locals to forget.
    is_entry: bool,
    /// The next block for the same place in the array, counted from 1.
    next: u32,
}

#[derive(Clone, Default)]
pub struct Monitor {
    /// Whether the hook is there to take an alert.
    pub takes_alerts: bool,
    pub alert: Option<Alert>,
    /// By the linked address of each C function: its locals, once they have been looked up.
    functions: FxHashMap<u32, Option<Locals>>,
    /// By the linked address of each push that only makes room: the locals that it overwrites.
    allocations: FxHashMap<u32, Locals>,
    /// For each byte of the array: the first block that starts there, counted from 1.
    first_blocks: Vec<u32>,
    blocks: Vec<Known>,
    values: Values,
    touches: Vec<(usize, Touch)>,
    code: Code,
    exact: Exact,
}

impl monitor::Monitor for Monitor {
    fn run(&mut self, shadow: &mut dyn monitor::Shadow, runner: &mut Runner) {
        let (shadow, machine) = (own(shadow), &mut *runner.machine);
        shadow.catch_up(machine, machine.pc());
        if self.first_blocks.len() != shadow.cells.len() {
            (self.first_blocks, self.blocks) = (vec![0; shadow.cells.len()], Vec::new());
        }
        let paged = machine.state().map().paging().iter().filter(|paging| paging.shift.is_some()).count() as u8;
        let needs_survey = shadow.needs_survey || !shadow.surveyed_masks.contains(&machine.interrupt_mask());
        let mut alert = (needs_survey && self.takes_alerts).then_some(Alert::Survey);
        while alert.is_none() {
            match self.advance(shadow, runner, paged) {
                Ok(()) if runner.can_go_on() => {}
                Ok(()) => break,
                Err(raised) => alert = Some(*raised).filter(|_| self.takes_alerts),
            }
        }
        if alert.is_some() {
            runner.stop();
        }
        (self.alert, shadow.pc) = (alert, runner.machine.pc());
    }

    fn interrupted(&mut self, shadow: &mut dyn monitor::Shadow, machine: &mut Machine, pc: u32, sp: u32) {
        let shadow = own(shadow);
        shadow.catch_up(machine, pc);
        (shadow.pc, shadow.is_counted) = (machine.pc(), false);
        clobber::enter(machine, shadow, pc, sp);
    }

    fn for_replay(&self) -> Box<dyn monitor::Monitor> {
        Box::new(Self { functions: self.functions.clone(), allocations: self.allocations.clone(), ..Self::default() })
    }
}

fn own(shadow: &mut dyn monitor::Shadow) -> &mut Shadow {
    (shadow as &mut dyn Any).downcast_mut().expect("they were set together")
}

impl Monitor {
    /// One for a program whose C functions start at these addresses.
    pub fn new(entries: impl Iterator<Item = u32>) -> Self {
        Self { functions: entries.map(|entry| (entry, None)).collect(), ..Self::default() }
    }

    /// Answers [`Alert::Entry`] for the function that lies `at` a place in the array.
    pub fn learn(&mut self, at: usize, entry: u32, locals: Locals, allocations: Vec<(u32, Locals)>) {
        match locals.is_empty() {
            true => self.functions.remove(&entry),
            false => self.functions.insert(entry, Some(locals)),
        };
        self.allocations.extend(allocations);
        self.first_blocks[at] = 0;
    }

    /// Runs at least one instruction, unless it raises an alert. It raises none twice.
    #[inline(always)]
    fn advance(&mut self, shadow: &mut Shadow, runner: &mut Runner, paged: u8) -> Result<(), Box<Alert>> {
        let number = self.find_block(runner.machine, shadow, paged);
        if self.blocks[number].is_entry {
            self.enter_function(runner.machine, shadow)?;
        }
        if !shadow.handlers.is_empty() && !runner.machine.in_interrupt() {
            shadow.handlers.clear();
        }
        let (block, in_handler) = (&self.blocks[number].block, !shadow.handlers.is_empty());
        let ignored = if in_handler { 0 } else { UNSHARED_READ | UNSHARED_WRITE };
        let flags = block.flags(runner.machine.state(), &shadow.cells, &mut self.values) & !ignored;
        match block.starts.last() {
            Some(&clocks)
                if flags == 0
                    && shadow.unwritten_registers & block.registers == 0
                    && !(in_handler && block.returns) =>
            {
                runner.run(clocks);
                shadow.is_counted = false;
                Ok(())
            }
            _ => self.advance_with_care(number, shadow, runner, ignored),
        }
    }

    #[inline(always)]
    fn find_block(&mut self, machine: &Machine, shadow: &Shadow, paged: u8) -> usize {
        let (state, pc) = (machine.state(), machine.pc());
        let (at, variant) = (state.map().locate(machine.code(), pc), block::variant(state, paged));
        let mut number = self.first_blocks[at] as usize;
        while let Some(Known { block, next, .. }) = self.blocks.get(number.wrapping_sub(1)) {
            if block.variant == variant && block.pc == pc {
                if block.is_current(state, at) {
                    return number - 1;
                }
                break;
            }
            number = *next as usize;
        }
        self.build_block(machine, shadow, at, variant, number.checked_sub(1))
    }

    /// Builds the next block, in the place of one whose code has changed if there is one.
    #[cold]
    fn build_block(
        &mut self,
        machine: &Machine,
        shadow: &Shadow,
        at: usize,
        variant: u64,
        old: Option<usize>,
    ) -> usize {
        let linked = |pc| machine.state().map().linked(machine.code(), pc);
        let block = Block::new(machine, shadow, variant, |pc| self.allocations.contains_key(&linked(pc)));
        if let Some(old) = old {
            self.blocks[old].block = block;
            return old;
        }
        let next = std::mem::replace(&mut self.first_blocks[at], self.blocks.len() as u32 + 1);
        self.blocks.push(Known { block, is_entry: self.functions.contains_key(&machine.linked_pc()), next });
        self.blocks.len() - 1
    }

    #[inline(never)]
    fn enter_function(&self, machine: &mut Machine, shadow: &mut Shadow) -> Result<(), Box<Alert>> {
        match self.functions.get(&machine.linked_pc()) {
            Some(None) if self.takes_alerts => return Err(Alert::Entry.into()),
            // After an alert at its first instruction, that has been done.
            Some(Some(locals)) if !shadow.is_counted => {
                shadow.take_written(machine);
                locals.forget(machine, shadow);
            }
            _ => {}
        }
        Ok(())
    }

    /// Runs the block as far as the first instruction that needs a closer look, or else gives that one its look.
    #[inline(never)]
    fn advance_with_care(
        &mut self,
        number: usize,
        shadow: &mut Shadow,
        runner: &mut Runner,
        ignored: u16,
    ) -> Result<(), Box<Alert>> {
        let (block, machine) = (&self.blocks[number].block, &mut *runner.machine);
        shadow.take_written(machine);
        self.touches.clear();
        self.touches.extend(block.touches(machine.state(), &self.values));

        let unwritten = block.inputs.iter().filter(|&&(reg, bits, _)| shadow.register(reg).0 & bits != 0);
        let mut count = unwritten.fold(block.starts.len(), |count, &(.., instruction)| count.min(instruction.into()));
        let (mut due, was_counted) = (Vec::new(), std::mem::replace(&mut shadow.is_counted, true));
        for &(at, Touch { direction, instruction, heeded, .. }) in &self.touches {
            let flags = shadow.cells[at] & heeded & !ignored;
            if flags == 0 {
                continue;
            } else if instruction > 0 || flags & (UNWRITTEN | RETURN_ADDRESS) != 0 {
                count = count.min(instruction.into());
            }
            if instruction == 0 {
                shadow.share(at, flags & (UNSHARED_READ | UNSHARED_WRITE));
                due.extend(
                    (flags & SHARED != 0 && !was_counted && shadow.count(machine, at)).then_some((at, direction)),
                );
            }
        }
        if !due.is_empty() {
            return Err(Alert::Shared(due).into());
        }
        if block.returns && !shadow.handlers.is_empty() {
            match block.starts.len() {
                1 => clobber::check(machine, shadow, &mut self.code).map_err(Alert::Clobber)?,
                all => count = count.min(all - 1),
            }
        }
        if count == 0 {
            return self.step_exactly(shadow, runner);
        }

        let done = runner.run(block.starts[count - 1]);
        for &(at, touch) in self.touches.iter().filter(|(_, touch)| usize::from(touch.instruction) < done) {
            shadow.cells[at] &= !touch.cleared;
        }
        if shadow.unwritten_registers & block.registers != 0 {
            for &(reg, _) in block.outputs.iter().filter(|&&(_, instruction)| usize::from(instruction) < done) {
                shadow.set_register(reg, 0, Origin::Unknown);
            }
        }
        shadow.is_counted = false;
        Ok(())
    }

    fn step_exactly(&mut self, shadow: &mut Shadow, runner: &mut Runner) -> Result<(), Box<Alert>> {
        let machine = &mut *runner.machine;
        let (address, lifted) =
            (machine.linked_pc(), self.code.at(machine, machine.pc(), machine.state().regs[Reg::MODE]));
        self.exact.step(machine, shadow, &lifted).map_err(|(misuse, origin)| Alert::Unwritten(misuse, origin))?;
        runner.run(0);
        if let Some(locals) = self.allocations.get(&address) {
            locals.forget(runner.machine, shadow);
        }
        shadow.is_counted = false;
        Ok(())
    }
}
