//! Reporting the use of a value that was never written.

use blessim_core::forecast::{Outlook, Writes};
use blessim_core::{Area, Direction, Names, Slot};

use super::exact::Misuse;
use super::partial::Origin;
use super::shadow::Shadow;
use super::sites;
use super::variables::Variable;
use crate::findings::{Finding, Site};
use crate::lines::{self, Position};
use crate::memory::{chip_label, spell_cell};
use crate::target::Target;
use crate::value::Object;

/// The origin of an unwritten bit in the result of the function at `address`, which has just returned.
pub fn in_result(
    Target { machine, program, callables, .. }: &mut Target,
    shadow: &Shadow,
    address: u32,
) -> Option<Origin> {
    let callable = callables.get(machine, program, address).ok()?;
    let slots = callable.convention.in_selected_bank(machine, &callable.convention.result);
    slots.iter().find_map(|&slot| {
        let ((bits, origin), mask) = match slot {
            Slot::Register(reg, byte) => (shadow.register(reg), 0xff << 8 * byte),
            Slot::Cell(cell) => {
                let wire = machine.architecture().wire(cell, Direction::Read)?;
                let at = machine.state().map().locate(wire.space, wire.address);
                (shadow.cell(at, wire.space, wire.address), wire.mask.into())
            }
            Slot::Stack(_) => return None,
        };
        (bits & mask != 0).then_some(origin)
    })
}

/// The finding for a misuse in the first of some nested places. There is none if the value came from a device after all.
pub fn finding(target: &mut Target, misuse: Misuse, origin: Origin, places: &[Position]) -> Option<Finding> {
    let mut sites = sites::of_chain("", places);
    let user = sites.first().and_then(|site| site.function.clone());
    let (subject, what) = match origin {
        Origin::Local { function, local, offset } => {
            let entry = target.program.functions().get(usize::from(function))?.addresses.start;
            let function = target.program.function_with_locals_at(entry)?.clone();
            let local = function.locals.get(usize::from(local))?;
            // Any cell will do, to find the member or the element.
            let cell = |address| target.machine.code().cell(address);
            let path = Object::new(cell(0), local.ty.clone()).path_to(cell(offset.into()), 0);
            let label =
                format!("`{}` is a local of {}, and has no value until it is given one", local.name, function.name);
            sites.push(Site::new(label, &lines::describe(target, entry)));
            (format!("{}::{}", function.name, local.name), format!("`{}{path}`", local.name))
        }
        Origin::PowerUp { space, address } => {
            let space = target.machine.areas().iter().find_map(|info| match info.area {
                Area::Space(own) if own.index() == usize::from(space) => Some(own),
                _ => None,
            })?;
            if target.machine.outlook((space, address), 0, &Writes::default()) != Outlook::Memory {
                return None;
            }
            let variable = Variable::at(&target.machine, &target.program, space.cell(address), 0xff);
            (
                if variable.is_named { variable.name } else { user.unwrap_or(variable.name) },
                format!("`{}`", variable.path),
            )
        }
        Origin::Unknown => return None,
    };
    let action = match misuse {
        Misuse::Branch => "a branch depends on".into(),
        Misuse::Address => "an address depends on".into(),
        Misuse::Result => "the result of the call depends on".into(),
        Misuse::Output(space, address) => {
            let cell = space.cell(address);
            let name = target.program.name(cell, None).map(String::from);
            let name = name.or_else(|| chip_label(&mut target.machine, cell, None).map(String::from));
            format!("what is written to {} depends on", name.unwrap_or_else(|| spell_cell(&target.machine, cell)))
        }
    };
    let message = format!("{action} {what}, which was never written");
    Some(Finding { kind: "uninitialised".into(), subject, message, sites, notes: Vec::new() })
}
