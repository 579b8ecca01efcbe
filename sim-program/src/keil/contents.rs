//! From the linker's symbols to those of C.

use std::collections::{BTreeSet, HashMap};

use super::belonging::Bytes;
use super::library;
use super::link::{Link, Module, Name, Space};
use super::units::{Definition, Unit, is_made_up, is_of_shared_code};
use crate::format::Contents;
use crate::symbols::{Function, Local, Location, Scope, Segment, Symbol};
use crate::toolchain::Toolchain;
use crate::types::{Storage, Type};

const PUSH: u8 = 0xc0;
const POP: u8 = 0xd0;
const RETI: u8 = 0x32;

/// The [`Local::block`] of a function's parameters, which are in their order. Its other locals have the next.
pub(super) const PARAMETERS: u32 = 0;

/// Gathers the symbols and the functions of a link.
pub(super) struct Gatherer<'a> {
    link: &'a Link,
    segments: &'a [Segment],
    toolchain: &'a dyn Toolchain,
    code: Bytes,
    /// The addresses at which something starts or ends in the code.
    bounds: BTreeSet<u32>,
    /// For each name of an SFR or a bit, where its symbols are. Each module that uses one has it again.
    registers: HashMap<&'a str, Vec<usize>>,
    contents: Contents,
}

impl<'a> Gatherer<'a> {
    pub fn new(link: &'a Link, segments: &'a [Segment], toolchain: &'a dyn Toolchain, code: Bytes) -> Self {
        let labels = link.names().filter(|name| name.is_code() && !is_of_shared_code(&name.text));
        let assembled = link.modules.iter().flat_map(|module| &module.lines).map(|mark| mark.address);
        let ends = segments.iter().filter(|segment| segment.storage == Storage::Code).map(|it| it.addresses.end);
        let bounds = labels.map(|label| label.address).chain(assembled).chain(ends).collect();
        let contents = Contents { records: link.records.clone(), ..Contents::default() };
        Self { link, segments, toolchain, code, bounds, registers: HashMap::new(), contents }
    }

    /// `spelling` gives the name that the C sources have for a symbol of assembler.
    pub fn gather(mut self, units: &[Unit<'a>], spelling: &dyn Fn(&str) -> Option<String>) -> Contents {
        // The symbols of C come first, as they have types.
        let (c, assembler): (Vec<_>, Vec<_>) = units.iter().partition(|unit| unit.module.is_c());
        c.into_iter().for_each(|unit| self.add_c(unit));
        for unit in assembler {
            for name in &unit.module.names {
                let in_c = Some(&name.text).filter(|_| name.is_public).and_then(|text| spelling(text));
                self.add_name(name, in_c.as_deref().unwrap_or(&name.text), &unit.name);
            }
        }
        for module in self.link.modules.iter().filter(|module| module.source.is_none()) {
            for name in &module.names {
                let in_c = Some(name).filter(|name| name.is_code()).and_then(|name| library::function(&name.text));
                self.add_name(name, in_c.map_or(&name.text, |(text, _)| text), &module.name);
            }
        }
        self.contents.modules = units.iter().map(|unit| unit.name.clone()).collect();
        self.contents
    }

    fn add_c(&mut self, unit: &Unit<'a>) {
        let (definitions, names) = (unit.definitions(), &unit.module.names);
        for definition in &definitions {
            self.add_name(definition.symbol, definition.name(self.link), &unit.name);
            self.add_function(definition, &unit.name);
        }
        let is_function = |name: &Name| definitions.iter().any(|definition| std::ptr::eq(definition.symbol, name));
        for name in names.iter().filter(|name| !name.is_code() || !is_function(name)) {
            if !self.is_left_over(name, unit.module) {
                self.add_name(name, &name.text, &unit.name);
            }
        }
        // The linker may have removed all but a module's registers, which is no reason to read the sources.
        let mut own = names.iter().filter(|name| register_storage(name).is_none()).peekable();
        if own.peek().is_some() && own.all(|name| name.ty.is_none()) {
            self.contents.untyped_modules.insert(unit.name.clone());
        }
    }

    /// Whether a name is of a local whose function LX51 has removed. It lists those among the module's statics.
    fn is_left_over(&self, name: &Name, module: &Module) -> bool {
        let Space::Memory(storage) = name.space else { return true };
        let is_own = |segment: &Segment| {
            let owner = segment.name.split('?').nth(2);
            (segment.storage, segment.overlaid) == (storage, false)
                && segment.addresses.contains(&name.address)
                && owner.is_none_or(|owner| owner == module.name || owner.is_empty())
        };
        let may_be = !name.is_public && !name.is_code() && register_storage(name).is_none();
        may_be
            && module.procedures.iter().all(|it| it.start.is_some())
            && self.link.has_all_segments()
            && !self.segments.iter().any(is_own)
    }

    /// Adds a symbol at file scope, which C calls `text`.
    fn add_name(&mut self, name: &'a Name, text: &str, module: &str) {
        let scope = if name.is_public { Scope::Global } else { Scope::Module };
        let Some(symbol) = self.symbol(name, text, module, scope).filter(|_| !is_made_up(&name.text)) else { return };
        if name.is_code() {
            self.contents.linker_names.insert((name.address, text.into()), name.text.clone());
        }
        if register_storage(name).is_none() && symbol.storage != Storage::Bit {
            return self.contents.symbols.push(symbol);
        }
        let (symbols, same) = (&mut self.contents.symbols, self.registers.entry(&name.text).or_default());
        if same.iter().all(|&n| (symbols[n].storage, symbols[n].address) != (symbol.storage, symbol.address)) {
            same.push(symbols.len());
            symbols.push(symbol);
            // Two modules may each have an `sbit SDA`, on different pins.
            same.iter().filter(|_| same.len() > 1).for_each(|&n| symbols[n].scope = Scope::Module);
        }
    }

    fn symbol(&self, name: &Name, text: &str, module: &str, scope: Scope) -> Option<Symbol> {
        let Space::Memory(storage) = name.space else { return None };
        let storage = register_storage(name).unwrap_or(storage);
        let ty = name.ty.clone().or(match storage {
            Storage::Register => Some(Type::unsigned(1)),
            Storage::Bit | Storage::RegisterBit => Some(Type::Bit),
            _ => None,
        });
        // An `sfr16` has its low byte first. The address of a wide register has that of each byte in it.
        let is_wide = storage == Storage::Register && ty.as_ref().is_some_and(|ty| ty.size() == 2);
        let address = if is_wide { (name.address + 1) << 8 | name.address } else { name.address };
        let cell = self.toolchain.cell(storage, address);
        Some(Symbol { name: text.into(), module: module.into(), scope, storage, address, cell, ty, is_static: None })
    }

    fn add_function(&mut self, definition: &Definition, module: &str) {
        let (Definition { procedure, symbol }, name) = (definition, definition.name(self.link));
        let (start, last) = (symbol.address, procedure.lines.iter().map(|mark| mark.address).max().unwrap_or(0));
        let next = self.bounds.range(start + 1..).next().copied();
        let end = procedure.end.filter(|&end| end > start).or(next).unwrap_or(last.max(start) + 1);
        let own = [(&procedure.parameters, PARAMETERS), (&procedure.locals, PARAMETERS + 1)];
        let own = own.into_iter().flat_map(|(names, block)| names.iter().map(move |name| (name, block)));
        let mut locals = Vec::<Local>::new();
        // A label of `goto` has no type.
        for (own, block) in
            own.filter(|(own, _)| !is_made_up(&own.text) && (!own.is_code() || symbol.ty.is_none() || own.ty.is_some()))
        {
            let local = self.local(own, block);
            if let Location::Fixed(_) = local.location {
                let symbol = self.symbol(own, &own.text, module, Scope::Local(name.into()));
                let is_static = self.is_static(own, block);
                self.contents
                    .symbols
                    .extend(symbol.filter(|_| !self.is_in_registers(own)).map(|it| Symbol { is_static, ..it }));
            }
            match locals.iter_mut().find(|known| known.name == local.name) {
                // Nothing says where a block starts and ends, and so which of the two is meant.
                Some(known) if known.block != PARAMETERS && known.location != local.location => {
                    known.location = Location::Nowhere
                }
                Some(_) => {}
                None => locals.push(local),
            }
        }
        let interrupt = self.is_handler(start, last, end);
        let result =
            if let Some(Type::Function(signature)) = &symbol.ty { signature.result.clone() } else { Type::Void };
        let (name, module, addresses) = (name.into(), module.into(), start..end);
        self.contents.functions.push(Function { name, module, addresses, result, interrupt, banked: false, locals });
    }

    /// Whether a function returns as an interrupt handler does, after it has restored what it saved.
    fn is_handler(&self, start: u32, last_line: u32, end: u32) -> bool {
        let after_pops = (last_line..end).step_by(2).map(|at| self.code.get(at)).find(|&byte| byte != Some(POP));
        after_pops == Some(Some(RETI)) || [start, end - 1].map(|at| self.code.get(at)) == [Some(PUSH), Some(RETI)]
    }

    fn local(&self, name: &Name, block: u32) -> Local {
        let location = match name.space {
            // The debugger finds the bank that is selected.
            _ if self.is_in_registers(name) && name.address < 0x80 => {
                self.toolchain.cell(Storage::Data, name.address % 8).map(Location::Fixed)
            }
            Space::Memory(storage) => {
                self.toolchain.cell(register_storage(name).unwrap_or(storage), name.address).map(Location::Fixed)
            }
            Space::Frame => Some(Location::ExternalStack(name.address as i32)),
            _ => None,
        };
        let (ty, location) = (name.ty.clone().unwrap_or(Type::Void), location.unwrap_or(Location::Nowhere));
        let local = Local { name: name.text.clone(), ty, level: 1, block, is_temporary: false, location };
        Local { location: self.toolchain.locate(&local), ..local }
    }

    fn is_in_registers(&self, local: &Name) -> bool {
        let is_in_bank =
            |segment: &Segment| segment.name.contains("BANK") && segment.addresses.contains(&local.address);
        local.space == Space::Memory(Storage::Data)
            && (!(8..0x80).contains(&local.address) || self.segments.iter().any(is_in_bank))
    }

    /// The linker overlays all locals that are not static.
    fn is_static(&self, local: &Name, block: u32) -> Option<bool> {
        let holds = |it: &Segment| local.space == Space::Memory(it.storage) && it.addresses.contains(&local.address);
        let is_overlaid = block == PARAMETERS || self.segments.iter().any(|segment| segment.scratch && holds(segment));
        (is_overlaid || self.link.has_all_segments()).then_some(!is_overlaid)
    }
}

/// The storage of an SFR or of one of its bits.
fn register_storage(name: &Name) -> Option<Storage> {
    match name.space {
        Space::Memory(Storage::Data) if name.address >= 0x80 => Some(Storage::Register),
        Space::Memory(Storage::Bit) if name.address >= 0x80 => Some(Storage::RegisterBit),
        _ => None,
    }
}
