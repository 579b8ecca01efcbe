//! Which bytes are variables, and whose.

use std::ops::Range;

use blessim_core::{Area, Cell, Direction, Machine};
use blessim_program::{Function, Local, Location, Program, Scope, Storage, Symbol, Type};

use super::overlay::place_of;
use super::shadow::{BITS, MEMORY, REGISTER, Shadow, UNSHARED_READ, UNSHARED_WRITE, VARIABLE};
use crate::memory::spell_cell;
use crate::target::Target;
use crate::value::Object;

/// Flags the bytes of the program's variables, and the CPU's registers among the cells.
pub fn flag(Target { machine, program, .. }: &Target, shadow: &mut Shadow) {
    let toolchain = program.toolchain();
    let place = |cell: Cell| {
        let wire = machine.architecture().wire(cell, Direction::Write)?;
        Some(machine.state().map().locate(wire.space, wire.address))
    };
    for at in toolchain.scratch().iter().chain(machine.stack().pointer).filter_map(|&slot| place_of(machine, slot)) {
        shadow.cells[at] |= MEMORY | REGISTER;
    }
    shadow.cells.iter_mut().for_each(|flags| *flags &= !(VARIABLE | BITS));
    let segments = program.segments().iter().filter(|it| !it.is_stack).map(|it| (it.storage, it.addresses.clone()));
    // The linker does not know of variables at addresses of their own.
    let symbols = program.symbols().iter().filter(|it| it.cell.is_some_and(|cell| program.segment_at(cell).is_none()));
    let placed = symbols.filter_map(|it| Some((it.storage, it.address..it.address + it.ty.as_ref()?.size())));
    for (storage, addresses) in segments.chain(placed) {
        if matches!(storage, Storage::Code | Storage::Register | Storage::RegisterBit) {
            continue;
        }
        let cells = addresses.map_while(|address| toolchain.cell(storage, address));
        let cells = cells.filter(|&cell| storage == Storage::External || !toolchain.is_working_register(cell, program));
        for at in cells.filter_map(place) {
            if shadow.cells[at] & (MEMORY | REGISTER) == MEMORY {
                shadow.cells[at] |= UNSHARED_READ | UNSHARED_WRITE | if storage == Storage::Bit { BITS } else { 0 };
            }
        }
    }
}

/// Whether a local at a fixed address is known not to be `static`.
pub fn is_automatic(program: &Program, function: &Function, local: &Local) -> bool {
    let Location::Fixed(cell) = local.location else { return false };
    let is_it = |symbol: &&Symbol| {
        symbol.cell == Some(cell) && matches!(&symbol.scope, Scope::Local(own) if *own == function.name)
    };
    let is_static = || program.is_static_local(program.named(&local.name).find(is_it)?);
    program.toolchain().has_fixed_locals()
        && (local.is_temporary || is_overlaid(program, cell) || is_static() == Some(false))
}

/// Whether a cell is among those that functions take turns to keep their locals in.
pub fn is_overlaid(program: &Program, cell: Cell) -> bool {
    program.segment_at(cell).is_some_and(|segment| segment.scratch)
}

/// The functions that keep a parameter or an automatic local in a cell.
pub fn users(program: &Program, cell: Cell) -> Vec<String> {
    let holds = |local: &Local| match local.location {
        Location::Fixed(first) => Object::new(first, local.ty.clone()).offset_of(cell).is_some(),
        _ => false,
    };
    let has_local = |it: &&Function| it.locals.iter().any(|local| holds(local) && is_automatic(program, it, local));
    // Of a library's functions, only the labels of parameters are known.
    let labels = program.symbols_before(cell).filter(|symbol| symbol.cell == Some(cell));
    let named = labels.filter_map(|label| Some(label.as_parameter()?.0));
    // Of SDCC's overlaid locals only the first cells are known, but their functions use no other's.
    let overlaying = program.symbols().iter().filter_map(|symbol| match (&symbol.scope, &symbol.ty, symbol.cell) {
        (Scope::Local(function), None, Some(first)) if is_overlaid(program, cell) && is_overlaid(program, first) => {
            Some(&**function)
        }
        _ => None,
    });
    let typed = program.functions().iter().filter(has_local).map(|it| &*it.name);
    typed.chain(named).chain(overlaying).map(String::from).collect()
}

/// The functions that keep a parameter or an automatic local in one bit of a cell.
pub fn users_of_bits(machine: &Machine, program: &Program, cell: Cell) -> Vec<String> {
    let is_in_cell = |local: &Local| match (&local.ty, &local.location) {
        (Type::Bit, &Location::Fixed(bit)) => {
            machine.architecture().wire(bit, Direction::Write).is_some_and(|wire| wire.cell() == cell)
        }
        _ => false,
    };
    let has_local =
        |it: &&Function| it.locals.iter().any(|local| is_in_cell(local) && is_automatic(program, it, local));
    program.functions().iter().filter(has_local).map(|function| function.name.clone()).collect()
}

/// The variable that holds a byte.
pub struct Variable {
    /// Its name: a local's is behind that of its function.
    pub name: String,
    /// The same with the member or the element that the byte is in.
    pub path: String,
    /// The addresses of the widest number or pointer that it is part of.
    pub number: Range<u32>,
    /// Those of the innermost struct that it is part of.
    pub record: Option<Range<u32>>,
    /// Whether it is a bit, which shares the byte with other variables.
    pub is_bit: bool,
    pub is_named: bool,
}

impl Variable {
    /// The one at a cell. Among bits, it is the first that is one of `bits`.
    pub fn at(machine: &Machine, program: &Program, cell: Cell, bits: u8) -> Self {
        let bit = |bit| program.symbol_at(machine.architecture().bit_cell(cell, bit)?);
        let bit = (0..8).filter(|bit| bits >> bit & 1 != 0).find_map(bit);
        let owner = Object::owner(program, cell).filter(|_| bit.is_none());
        let name = bit.or(owner.as_ref().map(|owner| owner.0)).map(|symbol| match symbol.scope {
            Scope::Local(_) => symbol.qualified(),
            _ => symbol.name.clone(),
        });
        let (is_named, name) = (name.is_some(), name.unwrap_or_else(|| spell_cell(machine, cell)));
        let number = cell.address..cell.address + 1;
        let mut variable = Self { path: name.clone(), name, number, record: None, is_bit: bit.is_some(), is_named };
        if let Some((_, object)) = owner.filter(|_| matches!(cell.area, Area::Space(_))) {
            variable.descend(object, cell);
        }
        variable
    }

    fn descend(&mut self, object: Object, cell: Cell) {
        let addresses = object.cell.address..object.cell.address + object.size().max(1);
        let part = match object.ty {
            Type::Array(..) => object.part_at(cell),
            Type::Record(_) => {
                self.record = Some(addresses);
                // In a union, a number counts before the bytes that it is made of.
                let holders = object.parts().into_iter().filter(|(_, part)| part.offset_of(cell).is_some());
                holders.min_by_key(|(_, part)| matches!(part.ty, Type::Array(..) | Type::Record(_)))
            }
            _ => {
                self.number = addresses;
                None
            }
        };
        if let Some((suffix, part)) = part {
            // Several bit-fields share the byte.
            self.path += if part.field.is_some() { "" } else { &suffix };
            self.descend(part, cell);
        }
    }
}
