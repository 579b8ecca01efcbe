//! Names: the script's, the simulator's, the chip's and the image's, which hide each other in that order.

use std::borrow::Cow;
use std::cell::OnceCell;

use blessim_core::{Cell, Machine, Names};
use blessim_debug::Target;
use blessim_debug::memory::{Bits, Memory, Place, Store, chip_names};
use blessim_program::{Program, Scope};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::console::memories::SETTINGS_MEMORY;
use crate::console::setting::Setting;

/// Who gave a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Script,
    Chip,
    Image,
}

#[derive(Clone, Copy, Debug)]
pub struct Symbol {
    pub place: Place,
    pub kind: Kind,
}

type Name = Cow<'static, str>;
/// Oldest first.
type ByName = IndexMap<Name, Symbol, FxBuildHasher>;

#[derive(Clone)]
pub struct Symbols {
    by_name: ByName,
    /// The address of each of those and its position there, in order. Most sessions never need it.
    by_address: OnceCell<Vec<(u32, u32)>>,
    areas: Vec<Memory>,
    /// Whether the image's names are shown as labels. They can be used either way.
    pub shows_image_names: bool,
}

impl Symbols {
    /// Starts with the names of the chip and of the settings.
    pub fn new(machine: &mut Machine, settings: &[Setting], shows_image_names: bool) -> Self {
        let areas = machine.areas().iter().map(Memory::of).collect();
        let settings = settings.iter().zip(0..).map(|(setting, address)| (setting.name, SETTINGS_MEMORY.cell(address)));
        let names = chip_names(machine).chain(settings);
        let mut by_name = IndexMap::with_capacity_and_hasher(names.size_hint().1.unwrap_or(0), FxBuildHasher);
        for (name, place) in names {
            insert_last(&mut by_name, name.into(), Symbol { place, kind: Kind::Chip });
        }
        Self { by_address: OnceCell::new(), by_name, areas, shows_image_names }
    }

    pub fn define(&mut self, name: Name, place: Place, kind: Kind) {
        insert_last(&mut self.by_name, name, Symbol { place, kind });
        self.by_address.take();
    }

    pub fn remove(&mut self, name: &str) {
        self.by_name.shift_remove(name);
        self.by_address.take();
    }

    /// A name of the script's, the simulator's or the chip's.
    pub fn own(&self, name: &str) -> Option<Symbol> {
        self.by_name.get(name).copied()
    }

    pub fn own_names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(|name| &**name)
    }

    pub fn find(&self, program: &Program, name: &str) -> Option<Symbol> {
        let of_image = || Some(Symbol { place: self.place(program.symbol(name).ok()?.cell?)?, kind: Kind::Image });
        self.own(name).or_else(of_image)
    }

    /// Whether `name` means anything, even if not one place.
    pub fn knows(&self, program: &Program, name: &str) -> bool {
        self.by_name.contains_key(name) || program.symbol(name).is_ok() || program.named(name).next().is_some()
    }

    fn place(&self, cell: Cell) -> Option<Place> {
        let has =
            |memory: &&Memory| memory.store == Store::Machine(cell.area) && memory.addresses().contains(&cell.address);
        self.areas.iter().find(has).map(|memory| memory.cell(cell.address))
    }

    /// Every name, in no order.
    pub fn names<'a>(&'a self, program: &'a Program) -> impl Iterator<Item = &'a str> {
        let of_image = program.symbols().iter().filter(|symbol| !matches!(symbol.scope, Scope::Local(_)));
        self.own_names().chain(of_image.map(|symbol| &*symbol.name))
    }

    /// The names that the script and the chip give to a cell and its bits.
    pub fn at(&self, place: Place) -> impl Iterator<Item = (&str, Symbol)> {
        let by_address = self.by_address.get_or_init(|| by_address(&self.by_name));
        let from = &by_address[by_address.partition_point(|&(address, _)| address < place.address)..];
        let here = from.iter().take_while(move |&&(address, _)| address == place.address);
        let named = here.filter_map(|&(_, position)| self.by_name.get_index(position as usize));
        named.filter(move |(_, it)| it.place.memory.store == place.memory.store).map(|(name, it)| (&**name, *it))
    }

    /// What exactly this place is called.
    pub fn label<'a>(&'a self, program: &'a Program, place: Place) -> Option<&'a str> {
        let same = |other: Place| (other.shift(), other.width()) == (place.shift(), place.width());
        let of_image = || match (place.bits, place.width()) {
            _ if !self.shows_image_names => None,
            (Some(Bits { low, .. }), 1) => program.name(place.cell()?, Some(low)),
            (Some(_), _) => None,
            (None, _) => program.name(place.cell()?, None),
        };
        self.at(place).find(|(_, symbol)| same(symbol.place)).map(|(name, _)| name).or_else(of_image)
    }
}

fn insert_last(names: &mut ByName, name: Name, symbol: Symbol) {
    let (position, _) = names.insert_full(name, symbol);
    if position + 1 < names.len() {
        names.move_index(position, names.len() - 1);
    }
}

fn by_address(names: &ByName) -> Vec<(u32, u32)> {
    let mut addresses: Vec<_> = names.values().map(|symbol| symbol.place.address).zip(0..).collect();
    addresses.sort();
    addresses
}

/// The names for a listing.
pub struct Labels<'a>(pub &'a Symbols, pub &'a Target);

impl Names for Labels<'_> {
    fn name(&self, cell: Cell, bit: Option<u8>) -> Option<&str> {
        let (symbols, program) = (self.0, &self.1.program);
        let place = symbols.place(cell)?;
        let Some(bit) = bit else { return symbols.label(program, place) };
        let by_address = || symbols.label(program, symbols.place(self.1.machine.architecture().bit_cell(cell, bit)?)?);
        symbols.label(program, place.bit(bit)).or_else(by_address)
    }
}
