//! Functions with parameters or locals at fixed addresses, which a handler can overwrite while they are in use.

use blessim_core::{Cell, Direction};
use blessim_program::{Compiler, Program};

use super::ahead::Ahead;
use super::handlers::Conduct;
use super::{sites, variables};
use crate::describe::{is_in_library, routine_name};
use crate::findings::Finding;
use crate::lines;
use crate::target::Target;

/// A byte of a parameter or a local that is in use.
pub struct Frame {
    at: usize,
    /// The functions that are known to keep something there, and whether others may.
    owners: Vec<String>,
    is_overlaid: bool,
    /// The linked address of the next instruction that reads it.
    reader: Option<u32>,
}

impl Frame {
    /// The byte at a cell and a place in the array, if it is one.
    pub fn at(ahead: &Ahead, program: &Program, cell: Cell, at: usize) -> Option<Self> {
        let (owners, is_overlaid) = (variables::users(program, cell), variables::is_overlaid(program, cell));
        let mut steps = ahead.steps.iter().enumerate();
        let next = steps.find(|(number, step)| {
            step.transfers.iter().any(|it| it.at == at && (*number > 0 || it.direction == Direction::Read))
        });
        let reader = next.filter(|(_, step)| step.access(at, Direction::Read).is_some());
        let reader = reader.map(|(_, step)| sites::linked(ahead.machine(), step.pc));
        (is_overlaid || !owners.is_empty()).then_some(Self { at, owners, is_overlaid, reader })
    }

    /// Whether the routine at a linked address has the byte for its own.
    fn owner_at(&self, target: &Target, address: u32) -> Option<String> {
        let name = routine_name(target, address)?;
        // SDCC's library has locals with no names. The routines that follow a pointer have none.
        let has_unnamed = target.program.toolchain().compiler() == Compiler::Sdcc && !name.contains("gptr");
        let is_library = self.is_overlaid && has_unnamed && is_in_library(target, address);
        (is_library || self.owners.iter().any(|owner| owner == name)).then(|| name.into())
    }

    /// The finding, if one of the handlers runs a function that uses the byte too. To fill a local whose address it has
    /// been given is no such use.
    pub fn finding(&self, target: &mut Target, conducts: &[Conduct]) -> Option<Finding> {
        let function = self.owner_at(target, self.reader?)?;
        let (conduct, other, nested) = conducts.iter().find_map(|conduct| {
            let write = conduct.writes.get(&self.at)?;
            // It may save the byte and restore it.
            if conduct.reads.contains_key(&self.at) && conduct.changes(self.at) == 0 {
                return None;
            }
            let entered =
                conduct.reached.iter().filter(|(to, from)| routine_name(target, **to) != routine_name(target, from[0]));
            let entered = entered.filter_map(|(&to, from)| Some((self.owner_at(target, to)?, to, from)));
            let writer = routine_name(target, write[0]);
            let rank = |(name, to, _): &(String, u32, _)| {
                (*name != function, Some(&**name) != writer, !self.owners.contains(name), *to)
            };
            let (name, _, from) = entered.min_by_key(rank)?;
            Some((conduct, name, from))
        })?;
        let handler = sites::handler_name(target, conduct.vector);
        let message = match other == function {
            true => format!("{function} is not reentrant, and {handler} can call it while it runs for this call"),
            false => format!("{function} keeps its locals where {other} does, which {handler} can run meanwhile"),
        };
        let mut running = sites::running(target);
        let is_inside = running.first().and_then(|it| it.routine.as_ref()).is_some_and(|(name, _)| *name == function);
        if is_inside && running.get(1).is_some_and(|caller| caller.line.is_some()) {
            running.remove(0);
        }
        let mut sites = sites::of_nested("", &running);
        let nested: Vec<_> = nested.iter().map(|&address| lines::describe(target, address)).collect();
        sites.extend(sites::of_nested(&format!("{handler} calls {other} here"), &nested));
        Some(Finding { kind: "reentry".into(), subject: function, message, sites, notes: Vec::new() })
    }
}
