//! The locals that are unwritten again whenever their function is entered.

use std::ops::Range;

use blessim_core::forecast::Holder;
use blessim_core::lift::{Arg, Node};
use blessim_core::{Access, Cell, Direction, Flow, Machine, Reg, Slot, Space};
use blessim_program::{Convention, Function, Local, Location, SecondStack, registers_of};

use super::code::Code;
use super::overlay::{Overlay, Transfer, place_of};
use super::partial::Origin;
use super::shadow::Shadow;
use super::{sites, variables};
use crate::target::Target;
use crate::{frames, lines, locals};

/// The most instructions that a function takes to set up its frame.
const LONGEST_PROLOGUE: usize = 32;

/// Where a byte of a local is.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    /// These bits at an address.
    Cell(Space, u32, u8),
    /// So far from the stack pointer.
    Stack(i32),
    /// So far from the pointer of the second stack.
    SecondStack(i32),
    /// In one of the CPU's registers.
    Register(Slot),
}

#[derive(Clone, Default)]
pub struct Locals {
    bytes: Vec<(Home, Origin)>,
    second_stack: Option<SecondStack>,
    /// The mode of the CPU in which the registers are those named.
    mode: u32,
}

impl Locals {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Makes them unwritten.
    pub fn forget(&self, machine: &mut Machine, shadow: &mut Shadow) {
        let (stack, sp) = (machine.stack(), machine.stack_pointer());
        let second = self.second_stack.as_ref().map(|second| (second, second.top(machine)));
        let (map, is_in_mode) = (machine.state().map(), machine.state().regs[Reg::MODE] == self.mode);
        for &(home, origin) in &self.bytes {
            let (at, bits) = match home {
                Home::Cell(space, address, bits) => (Some(map.locate(space, address)), bits),
                Home::Stack(offset) => {
                    (Some(map.locate(stack.space, stack.wrap(sp.wrapping_add_signed(offset)))), 0xff)
                }
                Home::SecondStack(offset) => {
                    (second.and_then(|(second, top)| place_of(machine, Slot::Cell(second.cell(top, offset)))), 0xff)
                }
                Home::Register(Slot::Register(reg, byte)) => {
                    shadow.forget_register(reg, byte, origin);
                    continue;
                }
                Home::Register(slot) => (place_of(machine, slot).filter(|_| is_in_mode), 0xff),
            };
            at.into_iter().for_each(|at| shadow.forget_cell(at, bits, origin));
        }
    }
}

/// Those of the function at whose first instruction the machine is, and the pushes that only make room for them.
pub fn look_up(target: &mut Target, code: &mut Code) -> (Locals, Vec<(u32, Locals)>) {
    let entry = target.machine.linked_pc();
    let Target { machine, program, callables, .. } = target;
    let Some(number) = program.functions().iter().position(|function| function.addresses.start == entry) else {
        return Default::default();
    };
    let Some(function) = program.function_with_locals_at(entry).filter(|it| !it.locals.is_empty()).cloned() else {
        return Default::default();
    };
    // A loop that starts at the first instruction cannot be told from a call, so it must not give a local its value.
    let loop_end = callables.jumps_to_entry(machine, program, entry).last().copied();
    let is_store = |node: &Node| matches!(node, Node::Store(.., access) if *access != Access::Register);
    if loop_end.is_some_and(|end| nodes_in(machine, entry..end + 1).iter().any(is_store)) {
        return Default::default();
    }
    let callable = callables.get(machine, program, entry).ok();
    let convention = callable.as_ref().map(|callable| &callable.convention);
    let mut found = Locals {
        second_stack: convention.and_then(|it| it.second_stack.clone()).filter(|second| second.grows_up),
        mode: machine.state().regs[Reg::MODE],
        ..Locals::default()
    };
    for (index, local) in function.locals.iter().enumerate().filter(|(_, local)| !local.is_temporary) {
        let origin = |offset| Origin::Local { function: number as u16, local: index as u16, offset };
        found.bytes.extend(homes(target, &function, local, convention).into_iter().zip((0..=u16::MAX).map(origin)));
    }
    let arguments = convention.map(|convention| arguments(&mut target.machine, convention)).unwrap_or_default();
    let changed = if loop_end.is_none() { changed_by(target, &function) } else { Vec::new() };
    found.bytes.retain(|&(home, _)| match home {
        Home::Register(slot) => !arguments.contains(&home) && slot.holder().is_some_and(|it| changed.contains(&it)),
        _ => !arguments.contains(&home),
    });
    let allocations = follow_prologue(target, code, &mut found);
    (found, allocations)
}

fn home_of(machine: &Machine, cell: Cell) -> Option<Home> {
    machine.architecture().wire(cell, Direction::Write).map(|wire| Home::Cell(wire.space, wire.address, wire.mask))
}

/// The bytes that the caller has filled in.
fn arguments(machine: &mut Machine, convention: &Convention) -> Vec<Home> {
    let slots: Vec<_> = convention.arguments.iter().flatten().chain(&convention.result_pointer).copied().collect();
    let slots = convention.in_selected_bank(machine, &slots);
    let cells =
        slots.iter().filter_map(|slot| if let Slot::Cell(cell) = *slot { home_of(machine, cell) } else { None });
    cells.chain(slots.iter().copied().map(Home::Register)).collect()
}

/// Where the bytes of a local are. Without the function's convention, a parameter cannot be told from a local.
fn homes(target: &mut Target, function: &Function, local: &Local, convention: Option<&Convention>) -> Vec<Home> {
    let (stack, sp, size) = (target.machine.stack(), target.machine.stack_pointer(), local.ty.size());
    match local.location {
        Location::Fixed(cell)
            if (convention.is_some() || function.interrupt)
                && variables::is_automatic(&target.program, function, local) =>
        {
            let cells = (cell.address..).take(size as usize).map(|address| Cell { address, ..cell });
            cells.filter_map(|cell| home_of(&target.machine, cell)).collect()
        }
        Location::Registers(_) if convention.is_some() => {
            let slots = registers_of(&target.machine, &target.program, local).unwrap_or_default();
            slots.into_iter().map(Home::Register).collect()
        }
        Location::Stack(offset) => {
            let activation = frames::activations(target, 1)[0];
            let Ok(first) = locals::on_stack(target, function, offset, &activation) else { return Vec::new() };
            let ends = [first.address, first.address + size.max(1) - 1];
            // What is on the stack already is the caller's.
            let is_free = |address: &u32| stack.is_deeper(stack.wrap(address.wrapping_add_signed(-stack.top)), sp);
            let distance = |address: u32| (address.wrapping_sub(sp) as i16).into();
            let free = ends.iter().all(is_free).then_some(ends[0]..=ends[1]);
            free.into_iter().flatten().map(|address| Home::Stack(distance(address))).collect()
        }
        // The frame starts after the saved pointer to the caller's.
        Location::ExternalStack(offset @ 0..) => (offset + 1..).take(size as usize).map(Home::SecondStack).collect(),
        _ => Vec::new(),
    }
}

/// The registers and cells that a function's own instructions write. Its callers may rely on it to keep the others.
fn changed_by(target: &mut Target, function: &Function) -> Vec<Holder> {
    let addresses = lines::ranges(target).extent(function);
    let holder = |node| match node {
        Node::Set(Reg(number), _) => Some(Holder::Register(number)),
        Node::Store(space, Arg::Constant(address), ..) => Some(Holder::Cell(space, address)),
        _ => None,
    };
    nodes_in(&target.machine, addresses).into_iter().filter_map(holder).collect()
}

/// All that the instructions which start at some addresses do.
fn nodes_in(machine: &Machine, addresses: Range<u32>) -> Vec<Node> {
    let (mut address, mut nodes) = (addresses.start, Vec::new());
    while address < addresses.end {
        let lifted = machine.lift_whole(address);
        nodes.extend(lifted.nodes());
        address += lifted.length.max(1);
    }
    nodes
}

/// Finds the pushes that make room for locals. If the function starts by saving registers, those are its caller's.
fn follow_prologue(
    Target { machine, program, .. }: &mut Target,
    code: &mut Code,
    found: &mut Locals,
) -> Vec<(u32, Locals)> {
    let (mut overlay, mut allocations) = (Overlay::new(machine), Vec::new());
    let (stack, entry, entry_sp) = (machine.stack(), overlay.pc, machine.stack_pointer());
    for &(home, _) in &found.bytes {
        match home {
            Home::Register(Slot::Register(Reg(number), byte)) => {
                overlay.registers[usize::from(number)].unknown |= 0xff << 8 * byte
            }
            Home::Register(slot) if let Some(at) = place_of(machine, slot) => {
                overlay.cells.insert(at, overlay.byte(machine, at).blurred(0xff));
            }
            _ => {}
        }
    }
    let offset = |address: u32, sp: u32| i32::from(address.wrapping_sub(sp) as i16);
    let depth = |&(home, _): &(Home, Origin)| if let Home::Stack(offset) = home { offset.abs() } else { 0 };
    let (deepest, mut is_saving) = (found.bytes.iter().map(depth).max().unwrap_or(0), true);
    for _ in 0..LONGEST_PROLOGUE {
        let makes_room = program.toolchain().makes_room(machine.state(), entry, overlay.pc);
        let step = overlay.step(machine, code, false, &mut |_, read| read.value);
        let sp = overlay.sp(machine).value;
        let is_pushed =
            |it: &&Transfer| it.direction == Direction::Write && it.space == stack.space && sp != step.sp.value;
        let pushed: Vec<_> = step.transfers.iter().filter(is_pushed).collect();
        is_saving &= !pushed.is_empty();
        if is_saving && !makes_room && pushed.iter().any(|it| it.value.unknown != 0) {
            found.bytes.retain(|(home, _)| !matches!(home, Home::Register(_)));
        }
        let overwritten = pushed.iter().filter(|_| makes_room).filter_map(|it| {
            let &(_, origin) = found.bytes.iter().find(|byte| byte.0 == Home::Stack(offset(it.address, entry_sp)))?;
            Some((Home::Stack(offset(it.address, sp)), origin))
        });
        let locals = Locals { bytes: overwritten.collect(), ..Locals::default() };
        allocations.extend((!locals.is_empty()).then(|| (sites::linked(machine, step.pc), locals)));
        let is_done = !is_saving && offset(sp, entry_sp).abs() >= deepest && step.flow != Flow::Call;
        if is_done || step.condition.is_some() || !step.is_followed {
            break;
        }
    }
    allocations
}
