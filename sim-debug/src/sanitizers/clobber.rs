//! Handlers that return with a register changed.

use blessim_core::{Flow, Machine, Register, Regs, Slot};

use super::code::Code;
use super::overlay::Overlay;
use super::partial::Origin;
use super::shadow::{Entered, RETURN_ADDRESS, Shadow};
use super::sites;
use crate::findings::{Finding, Site};
use crate::lines;
use crate::target::Target;

/// More handlers than can be running, so some have been left by a switch of tasks.
const DEEPEST: usize = 8;
/// The most registers that a message lists.
const MOST_LISTED: usize = 3;

#[derive(Clone)]
pub struct Clobber {
    pub vector: u32,
    /// The address of the instruction that was interrupted.
    interrupted: u32,
    /// Each register as it is after the return, and what it was.
    changes: Vec<(Register, u32)>,
}

/// The places in the array of the address that a handler returns to, whose stack pointer starts at `sp`.
fn return_address(machine: &Machine, sp: u32) -> impl Iterator<Item = usize> {
    let stack = machine.stack();
    stack.interrupted_address.iter().filter_map(move |slot| match *slot {
        Slot::Stack(offset) => {
            Some(machine.state().map().locate(stack.space, stack.wrap(sp.wrapping_add_signed(offset))))
        }
        _ => None,
    })
}

/// The CPU has entered a handler from `pc` and `sp`.
pub fn enter(machine: &mut Machine, shadow: &mut Shadow, pc: u32, sp: u32) {
    let (stack, vector, own_sp) = (machine.stack(), machine.pc(), machine.stack_pointer());
    let pushed = stack.of_handler().frame_size();
    // Some interrupts only run an instruction.
    if stack.pushed(sp, pushed) != own_sp {
        return;
    }
    for count in 1..=pushed {
        let address = stack.wrap(stack.pushed(sp, count).wrapping_add_signed(stack.top));
        shadow.set_cell(machine.state().map().locate(stack.space, address), 0, Origin::Unknown);
    }
    return_address(machine, own_sp).for_each(|at| shadow.cells[at] |= RETURN_ADDRESS);
    if !shadow.vectors.contains(&vector) {
        shadow.vectors.push(vector);
        shadow.needs_survey = true;
    }
    if shadow.handlers.len() == DEEPEST {
        shadow.handlers.remove(0);
    }
    shadow.handlers.push(Entered { vector, pc, sp, own_sp, registers: machine.registers() });
}

/// Looks at a return that is about to run. One that leads anywhere else than to the interrupted code, or by an address
/// that has been put back, is a switch of tasks and owes nothing.
pub fn check(machine: &mut Machine, shadow: &mut Shadow, code: &mut Code) -> Result<(), Clobber> {
    let sp = machine.stack_pointer();
    if shadow.handlers.last().is_none_or(|handler| handler.own_sp != sp) {
        return Ok(());
    }
    let mut after = Overlay::new(machine);
    let returns = after.step(machine, code, false, &mut |_, read| read.value).flow == Flow::Return;
    let Some(handler) = shadow.handlers.pop_if(|_| returns) else { return Ok(()) };
    let is_intact = return_address(machine, sp).all(|at| shadow.cells[at] & RETURN_ADDRESS != 0);
    if !is_intact || (after.pc, after.sp(machine).value) != (handler.pc, handler.sp) {
        return Ok(());
    }
    // The return itself may restore registers.
    let now = machine.inspect(|board, bus| {
        let before = std::mem::replace(bus.regs, Regs(after.registers.map(|register| register.value)));
        let registers = board.registers(bus);
        *bus.regs = before;
        registers
    });
    let change = |&(name, bits): &(&str, u32)| {
        let (now, before) = now.iter().zip(&handler.registers).find(|(now, _)| now.name == name)?;
        ((now.value ^ before.value) & bits != 0).then_some((*now, before.value))
    };
    if now == handler.registers {
        return Ok(());
    }
    let changes: Vec<_> = machine.architecture().preserved().iter().filter_map(change).collect();
    if changes.is_empty() { Ok(()) } else { Err(Clobber { vector: handler.vector, interrupted: handler.pc, changes }) }
}

pub fn finding(target: &mut Target, Clobber { vector, interrupted, changes }: &Clobber) -> Finding {
    let handler = sites::handler_name(target, *vector);
    let mut listed = Vec::new();
    for &(Register { name, bits, value }, before) in changes.iter().take(MOST_LISTED) {
        let width = 2 + usize::from(bits).div_ceil(4);
        listed.push(format!("{name} changed from {before:#0width$x} to {value:#0width$x}"));
    }
    let others: Vec<_> = changes.iter().skip(MOST_LISTED).map(|(register, _)| register.name).collect();
    listed.extend((!others.is_empty()).then(|| format!("and {} too", others.join(", "))));
    let (here, there) = (target.machine.linked_pc(), sites::linked(&target.machine, *interrupted));
    let sites = [("", here), ("it has interrupted this", there)];
    Finding {
        kind: "clobber".into(),
        message: format!("{handler} returns with {}", listed.join(", ")),
        subject: handler,
        sites: sites.map(|(label, address)| Site::new(label, &lines::describe(target, address))).into(),
        notes: Vec::new(),
    }
}
