//! Functions with parameters or locals at fixed addresses, which a handler can overwrite while they are in use.

use blessim_core::{Cell, Direction};
use blessim_program::Compiler;

use super::ahead::Ahead;
use super::handlers::Behaviour;
use super::{sites, variables};
use crate::describe::{is_in_library, routine_name};
use crate::findings::Finding;
use crate::lines;
use crate::target::Target;
use crate::value::Object;

/// A byte of a parameter or a local that is in use.
pub struct Frame {
    at: usize,
    /// The functions that are known to keep something there.
    owners: Vec<String>,
    /// Whether a routine of the library may do so too.
    may_be_unnamed: bool,
    /// Whether they keep only bits there. The other bits are then other variables.
    pub has_bits: bool,
    /// The linked address of the next instruction that reads it.
    reader: Option<u32>,
}

/// Whether a linked address is in a routine of SDCC's library for the 8051, whose locals have addresses and no names.
/// The routines that follow a pointer have none.
pub fn has_unnamed_locals(target: &Target, address: u32) -> bool {
    let toolchain = target.program.toolchain();
    toolchain.compiler() == Compiler::Sdcc
        && toolchain.has_fixed_locals()
        && is_in_library(target, address)
        && routine_name(target, address).is_some_and(|name| !name.contains("gptr"))
}

impl Frame {
    /// The byte at a cell and a place in the array, if it is one. `has_unnamed` is [`has_unnamed_locals`] of the next
    /// instruction.
    pub fn at(ahead: &Ahead, cell: Cell, at: usize, has_unnamed: bool) -> Option<Self> {
        let program = ahead.program;
        let may_be_unnamed =
            variables::is_overlaid(program, cell) || has_unnamed && Object::owner(program, cell).is_none();
        let mut owners = variables::users_of_bits(ahead.machine(), program, cell);
        let has_bits = !owners.is_empty() && !may_be_unnamed;
        if !has_bits {
            owners = variables::users(program, cell);
        }
        let mut steps = ahead.steps.iter().enumerate();
        let next = steps.find(|(number, step)| {
            step.transfers.iter().any(|it| it.at == at && (*number > 0 || it.direction == Direction::Read))
        });
        let reader = next.filter(|(_, step)| step.access(at, Direction::Read).is_some());
        let reader = reader.map(|(_, step)| sites::linked(ahead.machine(), step.pc));
        (may_be_unnamed || !owners.is_empty()).then_some(Self { at, owners, may_be_unnamed, has_bits, reader })
    }

    /// Whether the routine at a linked address has the byte for its own.
    fn owner_at(&self, target: &Target, address: u32) -> Option<String> {
        let name = routine_name(target, address)?;
        let is_library = self.may_be_unnamed && has_unnamed_locals(target, address);
        (is_library || self.owners.iter().any(|owner| owner == name)).then(|| name.into())
    }

    /// The finding, if one of the handlers runs a function that uses the byte too. To fill a local whose address it has
    /// been given is no such use.
    pub fn finding(&self, target: &mut Target, behaviours: &[Behaviour]) -> Option<Finding> {
        let function = self.owner_at(target, self.reader?)?;
        let (behaviour, other, chain) = behaviours.iter().find_map(|behaviour| {
            let write = behaviour.writes.get(&self.at)?;
            // It may save the byte and restore it.
            if behaviour.reads.contains_key(&self.at) && behaviour.changes(self.at) == 0 {
                return None;
            }
            let entered = behaviour
                .reached
                .iter()
                .filter(|(to, from)| routine_name(target, **to) != routine_name(target, from[0]));
            let entered = entered.filter_map(|(&to, from)| Some((self.owner_at(target, to)?, to, from)));
            let entered = entered.filter(|(name, ..)| !self.has_bits || *name == function);
            let writer = routine_name(target, write[0]);
            let rank = |(name, to, _): &(String, u32, _)| {
                (*name != function, Some(&**name) != writer, !self.owners.contains(name), *to)
            };
            let (name, _, from) = entered.min_by_key(rank)?;
            Some((behaviour, name, from))
        })?;
        let handler = sites::handler_name(target, behaviour.vector);
        let message = match other == function {
            true => format!("{function} is not reentrant, and {handler} can call it while it runs for this call"),
            false => format!("{function} keeps its locals where {other} does, which {handler} can run meanwhile"),
        };
        let mut running = sites::running(target);
        let is_inside = running.first().and_then(|it| it.routine.as_ref()).is_some_and(|(name, _)| *name == function);
        if is_inside && running.get(1).is_some_and(|caller| caller.line.is_some()) {
            running.remove(0);
        }
        let mut sites = sites::of_chain("", &running);
        let chain: Vec<_> = chain.iter().map(|&address| lines::describe(target, address)).collect();
        sites.extend(sites::of_chain(&format!("{handler} calls {other} here"), &chain));
        Some(Finding { kind: "reentry".into(), subject: function, message, sites, notes: Vec::new() })
    }
}
