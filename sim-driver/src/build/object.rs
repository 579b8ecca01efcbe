//! Object files, which are text: what they define and need, and their part in a link.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::bytes::{Captures, Regex};

use super::cache::Stored;
use super::recipe::Recipe;
use super::record::Record;
use crate::error::{At, Result};
use crate::files::{self, slashed};

/// The extensions of an object file and of the files that the linker reads beside it: its listing and its debug records.
pub const PARTS: [&str; 3] = ["rel", "lst", "adb"];
/// The `.map` cuts a name of this length short.
pub const LONG_NAME: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    C,
    Assembler,
    /// The user gave the object file itself.
    Ready,
    /// C that the driver wrote.
    Generated,
}

pub struct Object {
    /// The name of its files in a link, without an extension.
    pub stem: String,
    /// The source, as its recipe names it.
    pub source: String,
    pub origin: Origin,
    /// Whether the user has said where it stands among the sources.
    pub is_ordered: bool,
    pub module: Module,
    /// The contents of each of [`PARTS`].
    pub parts: [Vec<u8>; 3],
    /// What the preprocessor made of its C.
    pub preprocessed: Option<String>,
    /// What it was made from.
    pub record: Record,
}

/// What the head of an object file says.
#[derive(Default)]
pub struct Module {
    pub name: String,
    pub defined: BTreeSet<String>,
    pub needed: BTreeSet<String>,
    /// The name of each area, and whether the module puts anything in it.
    pub areas: Vec<(String, bool)>,
    /// The positions among those of the areas that hold a global whose name the `.map` has whole.
    areas_with_globals: BTreeSet<usize>,
}

/// The modules in an object file, or in an archive of them.
pub fn modules(bytes: &[u8]) -> Vec<Module> {
    let mut modules = Vec::new();
    for line in bytes.split(|&byte| byte == b'\n').filter(|line| matches!(line, [b'H' | b'M' | b'S' | b'A', b' ', ..]))
    {
        let line = String::from_utf8_lossy(line);
        match (&line.split_whitespace().collect::<Vec<_>>()[..], modules.last_mut()) {
            (["H", _, "areas", ..], _) => modules.push(Module::default()),
            (["M", name], Some(module)) => module.name = (*name).into(),
            (["S", name, value], Some(module)) if value.starts_with("Def") => {
                module.defined.insert((*name).into());
                let is_plain = name.len() < LONG_NAME && !name.contains('$');
                module.areas_with_globals.extend(module.areas.len().checked_sub(1).filter(|_| is_plain));
            }
            (["S", name, value], Some(module)) if value.starts_with("Ref") => _ = module.needed.insert((*name).into()),
            (["A", name, "size", size, ..], Some(module)) => module.areas.push(((*name).into(), *size != "0")),
            _ => {}
        }
    }
    modules
}

/// A name for the files that are made from a source, which no tool needs quoted.
pub fn stem_of(source: &str) -> String {
    let stem = Path::new(source).file_stem().unwrap_or_default().to_string_lossy();
    stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

impl Module {
    /// Whether the addresses of its globals tell where all of it has been put.
    pub fn is_placed_by_symbols(&self) -> bool {
        let needs_place = |(name, is_filled): &(String, bool)| *is_filled && !name.starts_with("REG_BANK");
        self.areas.iter().enumerate().all(|(at, area)| !needs_place(area) || self.areas_with_globals.contains(&at))
    }

    /// Whether it puts anything in an area, if it declares the area.
    pub fn fills(&self, area: &str) -> Option<bool> {
        self.areas.iter().find(|(name, _)| name == area).map(|&(_, is_filled)| is_filled)
    }
}

impl Object {
    pub fn new(stem: &str, origin: Origin, parts: [Vec<u8>; 3]) -> Self {
        let module = modules(&parts[0]).into_iter().next().unwrap_or_default();
        Self {
            stem: stem.into(),
            source: String::new(),
            origin,
            is_ordered: false,
            module,
            parts,
            preprocessed: None,
            record: Record::default(),
        }
    }

    pub fn stored(stem: &str, origin: Origin, stored: Stored) -> Result<Self> {
        let [object, listing, debug] = PARTS.map(|kind| stored.read(&format!("object.{kind}")));
        Ok(Self { record: stored.record, ..Self::new(stem, origin, [object?, listing?, debug?]) })
    }

    /// An object file of the user's. Its listing is left out, as nothing shows that it belongs to it.
    pub fn ready(recipe: &Recipe, source: &str) -> Result<Self> {
        let debug = slashed(&Path::new(source).with_extension("adb"));
        let record = Record::new(&recipe.step(&[source.into()], &[""]), [&debug], BTreeSet::new())?;
        let object = fs::read(recipe.folder.join(source)).at(source)?;
        let debug = files::optional(fs::read(recipe.folder.join(&debug))).at(&debug)?.unwrap_or_default();
        Ok(Self { record, ..Self::new(&stem_of(source), Origin::Ready, [object, Vec::new(), debug]) })
    }

    pub fn is_compiled(&self) -> bool {
        matches!(self.origin, Origin::C | Origin::Generated)
    }

    /// Whether its module's name tells its statics and its declarations from those of another.
    pub fn has_named_module(&self) -> bool {
        self.is_compiled() || !self.parts[2].is_empty()
    }

    /// Gives the module another name, also in its debug symbols, such as `Futil$count$0_0$0` and `Lutil.f$n$1_0$2`.
    pub fn rename_module(&mut self, name: String) -> Result<()> {
        let old = regex::escape(&self.module.name);
        let places = format!(r"(?m-u)(^M[ :]|\.module\s+){old}\b|\b(X?F){old}(\$)|\b(L){old}(\.)");
        let places = Regex::new(&places).at(&self.stem)?;
        let renamed = |found: &Captures| {
            let mut around = found.iter().skip(1).flatten().map(|part| part.as_bytes());
            [around.next().unwrap_or_default(), name.as_bytes(), around.next().unwrap_or_default()].concat()
        };
        self.parts.iter_mut().for_each(|part| *part = places.replace_all(part, renamed).into());
        self.module.name = name;
        Ok(())
    }
}
