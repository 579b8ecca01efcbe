//! Parameters and local variables, in any frame.

use std::fmt;

use blessim_core::{Cell, Slot};
use blessim_program::types::Parameter;
use blessim_program::{Absence, Activation, ByteOrder, Function, Link, Local, Location, Type, registers_of};

use crate::error::{Result, fail};
use crate::target::Target;
use crate::{frames, lines};

/// A parameter or a local variable of a function that is running.
#[derive(Clone, Debug)]
pub struct Variable {
    /// As C spells it.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// Where its value is now.
    pub home: Home,
}

impl Variable {
    /// Whether the running function keeps it in registers, even if they do not hold it now.
    pub fn has_registers(&self) -> bool {
        matches!(self.home, Home::Registers(..) | Home::Unavailable(Unavailable::NotInRegisters(_)))
    }
}

/// Where the value of a local is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Home {
    /// From this cell on.
    Memory(Cell),
    /// In the registers with these names, which hold these bytes in the order of memory.
    Registers(String, Vec<u8>),
    /// Nowhere that can be trusted.
    Unavailable(Unavailable),
}

/// Why the value of a local cannot be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unavailable {
    /// It has registers, which do not hold it at this instruction.
    NotInRegisters(Absence),
    /// It has registers, and its function is not the innermost.
    InCallee,
    /// It is a parameter that the function has yet to move to its place in memory.
    NotStored,
    /// It has memory, but the function may keep a newer value elsewhere.
    OutOfDate,
    /// Its function has left by a jump.
    TailCall,
    /// The stack could not be read as far as its frame.
    NoFrame,
    /// It came in registers, and only `--debug` would say where it went.
    NotListed,
    /// The compiler gives no place for it.
    OptimisedAway,
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::NotInRegisters(absence) => return absence.fmt(f),
            Self::InCallee => "in registers, which a callee has",
            Self::NotStored => "not stored yet",
            Self::OutOfDate => return Absence::NotHere.fmt(f),
            Self::TailCall => "gone with the tail call",
            Self::NoFrame => "its frame was not found",
            Self::NotListed => "not known without --debug",
            Self::OptimisedAway => "optimised away",
        })
    }
}

/// The locals that are in scope in a frame of the backtrace, from the outermost block.
pub fn in_frame(target: &mut Target, frame: usize) -> Result<Vec<Variable>> {
    let Some(&activation) = frames::activations(target, frame.saturating_add(1)).get(frame) else {
        fail!("there is no frame {frame}");
    };
    let Some(function) = target.program.function_with_locals_at(activation.address).cloned() else {
        fail!("{} is not in a C function that was built with --debug", lines::describe(target, activation.address));
    };
    let locals = lines::ranges(target).locals_at(&function, activation.address);
    let parameters = unlisted_parameters(target, &function, &activation);
    Ok(parameters
        .into_iter()
        .chain(locals.into_iter().map(|local| locate(target, &function, local, frame, &activation)))
        .collect())
}

/// The local that a name means in a frame. Most names are turned down before the stack is read.
pub fn find(target: &mut Target, frame: usize, name: &str) -> Option<Variable> {
    if frame == 0 {
        let function = target.program.function_with_locals_at(target.machine.linked_pc())?;
        (function.locals.iter().any(|local| local.name == name) || may_lack_parameters(target, function))
            .then_some(())?;
    }
    let activation = *frames::activations(target, frame.saturating_add(1)).get(frame)?;
    let function = target.program.function_with_locals_at(activation.address)?.clone();
    match lines::ranges(target).locals_at(&function, activation.address).into_iter().rfind(|local| local.name == name) {
        Some(local) => Some(locate(target, &function, local, frame, &activation)),
        None => {
            unlisted_parameters(target, &function, &activation).into_iter().find(|parameter| parameter.name == name)
        }
    }
}

/// Whether a function is known only from the listing of a port that lists no locals.
fn may_lack_parameters(Target { program, .. }: &Target, function: &Function) -> bool {
    program.is_untyped(&function.module) && !program.toolchain().has_fixed_locals()
}

/// The parameters of such a function.
fn unlisted_parameters(target: &mut Target, function: &Function, activation: &Activation) -> Vec<Variable> {
    if may_lack_parameters(target, function) { passed_parameters(target, function, activation) } else { Vec::new() }
}

fn is_on_entry(function: &Function, activation: &Activation) -> bool {
    activation.address == function.addresses.start && activation.link == Link::Running
}

/// The parameters of a function, where its caller has put them.
fn passed_parameters(target: &mut Target, function: &Function, activation: &Activation) -> Vec<Variable> {
    let Target { machine, program, callables, .. } = target;
    let Ok(callable) = callables.get(machine, program, function.addresses.start) else { return Vec::new() };
    let stack = machine.stack().space;
    let variable = |(parameter, slots): (&Parameter, &Vec<Slot>)| {
        let home = match (&callable.convention.on_entry(machine, slots)[..], activation.entry_sp) {
            _ if activation.link == Link::TailCall => Home::Unavailable(Unavailable::TailCall),
            (&[Slot::Stack(offset), ..], Some(sp)) => {
                Home::Memory(stack.cell(stack.wrap(sp.wrapping_add_signed(offset))))
            }
            (slots, Some(sp)) if is_on_entry(function, activation) => {
                let mut bytes = Vec::new();
                machine.read_slots(slots, sp, &mut bytes);
                Home::Registers("registers".into(), bytes)
            }
            _ => Home::Unavailable(Unavailable::NotListed),
        };
        Some(Variable { name: parameter.name.clone()?, ty: parameter.ty.clone(), home })
    };
    callable.parameters().iter().zip(&callable.convention.arguments).filter_map(variable).collect()
}

fn locate(target: &mut Target, function: &Function, local: &Local, frame: usize, activation: &Activation) -> Variable {
    let home = match &local.location {
        _ if activation.link == Link::TailCall => Err(Unavailable::TailCall),
        Location::Fixed(_) | Location::Stack(_) | Location::ExternalStack(_)
            if is_yet_to_be_stored(target, function, local, activation.address) =>
        {
            Err(Unavailable::NotStored)
        }
        Location::Fixed(_) | Location::Stack(_)
            if target.code_map.absence(&target.machine, &target.program, activation.address, local).is_some() =>
        {
            Err(Unavailable::OutOfDate)
        }
        Location::Fixed(cell) => Ok(Home::Memory(*cell)),
        Location::Stack(offset) => on_stack(target, function, *offset, activation).map(Home::Memory),
        Location::Registers(_) if activation.link != Link::Running => Err(Unavailable::InCallee),
        Location::Registers(names) => in_registers(target, local, names),
        Location::ExternalStack(offset) => on_second_stack(target, *offset, frame).map(Home::Memory),
        Location::Nowhere => Err(Unavailable::OptimisedAway),
    };
    // The compiler may give a parameter no place, or none until the function has moved it there.
    if home.is_err()
        && is_on_entry(function, activation)
        && let Some(passed) =
            passed_parameters(target, function, activation).into_iter().find(|it| it.name == local.name)
    {
        return passed;
    }
    Variable { name: local.name.clone(), ty: local.ty.clone(), home: home.unwrap_or_else(Home::Unavailable) }
}

/// Whether the function is in its head, and the local is a parameter that arrives in registers.
fn is_yet_to_be_stored(target: &mut Target, function: &Function, local: &Local, address: u32) -> bool {
    let ranges = lines::ranges(target);
    let head = ranges.at(address).and_then(|range| range.head_of(function));
    if let Location::Fixed(cell) = local.location
        && (head.is_some() || address == function.addresses.start)
        && let Ok(callable) = target.callables.get(&target.machine, &target.program, function.addresses.start)
        && let Some(n) = callable.parameters().iter().position(|it| it.name.as_ref() == Some(&local.name))
    {
        return callable.convention.arguments[n].first() != Some(&Slot::Cell(cell));
    }
    let Some(head) = head else { return false };
    match local.location {
        Location::Stack(offset) => head.mentions(&local.name) && (offset > 0) == target.machine.stack().grows_up,
        Location::ExternalStack(offset) => head.mentions(&local.name) && offset >= 0,
        // The caller stores all but the first.
        _ => head.has_first_parameter(&function.name, &local.name) && !matches!(local.ty, Type::Bit),
    }
}

/// The first cell of a local at an offset in a function's frame.
pub(crate) fn on_stack(
    target: &mut Target,
    function: &Function,
    offset: i32,
    activation: &Activation,
) -> std::result::Result<Cell, Unavailable> {
    let stack = target.machine.stack();
    // Without a frame pointer, the parameters start right behind the return address and any pointer to the result.
    let offsets =
        function.locals.iter().filter_map(|it| if let Location::Stack(at) = it.location { Some(at) } else { None });
    let first = offsets.filter(|&at| at > 0 && offset > 0 && !stack.grows_up).min();
    let mut hidden = || {
        let callable = target.callables.get(&target.machine, &target.program, function.addresses.start);
        callable.map_or(0, |callable| callable.convention.result_pointer.len())
    };
    let bias = first.map_or(0, |first| first - (stack.return_address.len() + hidden()) as i32);
    let base = activation.frame_pointer.or(activation.entry_sp.map(|sp| sp.wrapping_add_signed(-bias)));
    Ok(stack.space.cell(stack.wrap(base.ok_or(Unavailable::NoFrame)?.wrapping_add_signed(stack.top + offset))))
}

fn on_second_stack(target: &mut Target, offset: i32, frame: usize) -> std::result::Result<Cell, Unavailable> {
    let activations = frames::activations(target, frame + 1);
    let base = target.program.toolchain().second_frame(&target.machine, &target.program, &activations);
    base.map(|base| Cell { address: base.address.wrapping_add_signed(offset), ..base }).ok_or(Unavailable::NoFrame)
}

fn in_registers(
    Target { machine, program, code_map, .. }: &mut Target,
    local: &Local,
    names: &[String],
) -> std::result::Result<Home, Unavailable> {
    let slots = registers_of(machine, program, local).ok_or(Unavailable::OptimisedAway)?;
    if let Some(absence) = code_map.absence(machine, program, machine.linked_pc(), local) {
        return Err(Unavailable::NotInRegisters(absence));
    }
    let mut bytes = Vec::new();
    machine.read_slots(&slots, 0, &mut bytes);
    if program.toolchain().byte_order() != ByteOrder::Little {
        bytes.reverse();
    }
    Ok(Home::Registers(names.join(", "), bytes))
}
