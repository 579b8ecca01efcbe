//! The list that an MCU crate gives the rest of the program.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::architecture::Architecture;
use crate::Backend;
use crate::chip::{self, Catalog, Design, Kept, Loader, Parts, Registers, Sizes};
use crate::spelling::{clip, nearest};

/// One simulator: a family of chips.
#[derive(Debug)]
pub struct Family {
    /// The subcommand, and the name of its folder of tests.
    pub name: &'static str,
    /// One line for `--help`.
    pub about: &'static str,
    /// The program names of µCsim that it answers to.
    pub links: &'static [&'static str],
    /// Its chips. The first is the default.
    pub models: &'static [Model],
    /// How the names start of relatives that are not modelled, each with what sets them apart.
    pub refused: &'static [(&'static str, &'static str)],
}

impl Family {
    /// The chip that `-t` calls `name`, in either case.
    pub fn model(&self, name: &str) -> Option<&'static Model> {
        self.models.iter().find(|model| model.is_called(name))
    }

    /// The chip that has this name, or that this file describes. A file's path starts in `folder`.
    pub fn choose(&'static self, name: &str, folder: &Path) -> Result<&'static Model, String> {
        Self::of_chip(&[self], name, folder).map(|(_, model)| model)
    }

    /// The same among several families.
    pub fn of_chip<'a>(families: &[&'a Self], name: &str, folder: &Path) -> Result<(&'a Self, &'static Model), String> {
        if !chip::is_file(name) {
            let found = families.iter().find_map(|&family| Some((family, family.model(name)?)));
            return found.ok_or_else(|| why_unknown(families, name));
        }
        static KEPT: Kept<(&str, &Model)> = Kept::new();
        if let Some((owner, model)) = KEPT.get(&folder.join(name))
            && let Some(&family) = families.iter().find(|family| family.name == owner)
        {
            return Ok((family, model));
        }
        let mut complaint = None;
        for &family in families {
            let Some((catalog, _)) = family.models.first().and_then(Model::file) else { continue };
            let file_of = |name: &str| Some(family.model(name)?.file()?.1);
            let names: Vec<_> = families.iter().flat_map(|family| family.names()).collect();
            let mut loader = Loader::new(catalog, &file_of, &names);
            match loader.users(folder, Path::new(name)) {
                Ok(design) => {
                    let model = Model::of_user(name, &family.models[0], design, loader.paths);
                    KEPT.add(model.paths(), &loader.texts, (family.name, model));
                    return Ok((family, model));
                }
                Err(error) if loader.has_foreign_base => complaint = Some(error.to_string()),
                Err(error) => return Err(error.to_string()),
            }
        }
        Err(complaint.unwrap_or_else(|| format!("{name}: the chips of this family are not described by files")))
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.models.iter().flat_map(|model| model.names).copied()
    }
}

fn why_unknown(families: &[&Family], name: &str) -> String {
    let start = format!("the chip `{}` is not modelled", clip(name));
    let mut refused = families.iter().flat_map(|family| family.refused);
    if let Some((_, why)) = refused.find(|(prefix, _)| after_prefix(name, prefix).is_some()) {
        return format!("{start}: {why}");
    }
    let (bare, names) = (name.split('-').next().unwrap_or(name), || families.iter().flat_map(|family| family.names()));
    let extended = || names().filter(|known| known.len() > 4 && after_prefix(name, known).is_some()).last();
    if let Some(near) = nearest(bare, names()).or_else(extended) {
        return format!("{start}; the nearest is `{near}`");
    }
    let commands: Vec<_> = families.iter().map(|family| format!("`blessim {} -H`", family.name)).collect();
    format!("{start}; for those that are, run {}", commands.join(" or "))
}

/// What follows `prefix` in `name`, in either case.
fn after_prefix<'a>(name: &'a str, prefix: &str) -> Option<&'a str> {
    name.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix)).map(|(_, rest)| rest)
}

/// One chip.
pub struct Model {
    /// What `-t` calls it. The first is the name that it is shown under.
    pub names: &'static [&'static str],
    /// What follows that name in `conf` and `-H`.
    pub about: &'static str,
    /// What a debugger needs to know of its CPU.
    pub architecture: &'static dyn Architecture,
    suffixes: &'static [&'static str],
    origin: Origin,
    /// What its built-in file says, once that has been read.
    design: OnceLock<&'static dyn Design>,
}

#[derive(Clone, Copy)]
enum Origin {
    Code(fn() -> Parts),
    BuiltIn(&'static Catalog, &'static str),
    User(&'static dyn Design, &'static [PathBuf]),
}

impl Model {
    const fn new(
        names: &'static [&'static str],
        about: &'static str,
        architecture: &'static dyn Architecture,
        origin: Origin,
    ) -> Self {
        Self { names, about, architecture, suffixes: &[], origin, design: OnceLock::new() }
    }

    /// A chip that a function makes.
    pub const fn coded(
        names: &'static [&'static str],
        about: &'static str,
        architecture: &'static dyn Architecture,
        build: fn() -> Parts,
    ) -> Self {
        Self::new(names, about, architecture, Origin::Code(build))
    }

    /// A chip that one of a catalog's files describes.
    pub const fn described(
        names: &'static [&'static str],
        about: &'static str,
        architecture: &'static dyn Architecture,
        catalog: &'static Catalog,
        file: &'static str,
    ) -> Self {
        Self::new(names, about, architecture, Origin::BuiltIn(catalog, file))
    }

    fn of_user(file: &str, relative: &Self, design: &'static dyn Design, paths: Vec<PathBuf>) -> &'static Self {
        let name: &str = Path::new(file).file_stem().unwrap_or_default().to_string_lossy().into_owned().leak();
        Box::leak(Box::new(Self::new(vec![name].leak(), "", relative.architecture, Origin::User(design, paths.leak()))))
    }

    /// Takes full part numbers too: a name, then one of these or none, and then perhaps `-` and anything.
    pub const fn with_suffixes(mut self, suffixes: &'static [&'static str]) -> Self {
        self.suffixes = suffixes;
        self
    }

    fn is_called(&self, name: &str) -> bool {
        let is_suffix = |rest: &str| {
            let package = rest.split('-').next().unwrap_or(rest);
            self.suffixes.iter().any(|suffix| package.is_empty() || package.eq_ignore_ascii_case(suffix))
        };
        self.names.iter().filter_map(|known| after_prefix(name, known)).any(|rest| rest.is_empty() || is_suffix(rest))
    }

    fn file(&self) -> Option<(&'static Catalog, &'static str)> {
        if let Origin::BuiltIn(catalog, file) = self.origin { Some((catalog, file)) } else { None }
    }

    fn design(&self) -> Option<&'static dyn Design> {
        match self.origin {
            Origin::Code(_) => None,
            Origin::User(design, _) => Some(design),
            Origin::BuiltIn(catalog, file) => Some(*self.design.get_or_init(|| {
                Loader::new(catalog, &|_| None, &[]).built_in(file).unwrap_or_else(|error| panic!("{error}"))
            })),
        }
    }

    /// Makes one.
    pub fn build(&self) -> Parts {
        match self.origin {
            Origin::Code(build) => build(),
            _ => self.design().expect("a file describes it").build(),
        }
    }

    /// See [`Design::like_ucsim`].
    pub fn like_ucsim(&'static self) -> &'static Self {
        let Some(design) = self.design().and_then(Design::like_ucsim) else { return self };
        let origin = Origin::User(Box::leak(design), self.paths());
        Box::leak(Box::new(Self::new(self.names, self.about, self.architecture, origin)))
    }

    /// The memories that firmware must fit in.
    pub fn sizes(&self) -> Sizes {
        self.design().map(Design::sizes).unwrap_or_default()
    }

    /// See [`Design::data_flash`].
    pub(crate) fn data_flash(&self) -> Range<u32> {
        self.design().map(Design::data_flash).unwrap_or_default()
    }

    /// Its registers, if a file describes it.
    pub fn registers(&self) -> Option<&'static Registers> {
        self.design().map(Design::registers)
    }

    /// The user's files that describe it.
    pub fn paths(&self) -> &'static [PathBuf] {
        if let Origin::User(_, paths) = self.origin { paths } else { &[] }
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.names[0])
    }
}

/// The choices made when a machine is switched on.
#[derive(Default)]
pub struct Setup {
    /// Decides what RAM holds.
    pub seed: u64,
    /// Whether RAM that instructions come from holds zeros instead.
    pub zeroes_code: bool,
    /// See [`crate::Wiring::oscillator`].
    pub frequency: Option<f64>,
    /// What runs hot code; without one, the interpreter does.
    pub backend: Option<Box<dyn Backend>>,
}
