//! Chips that are described by a file.
//!
//! This module reads what the files of all families have in common: `based_on`, the registers, and the names of
//! bits. The family reads the rest through [`Keys`], and makes a [`Design`] of it. Only a chip that is used is
//! read, and it is kept until the program ends, so its names are `'static`.

mod design;
mod field;
mod formula;
mod kept;
mod keys;
mod register_table;
mod registers;
mod tree;

use std::ops::Range;
use std::path::{Path, PathBuf};

pub use self::design::{Design, Parts, PowerUp, Sizes};
pub use self::field::{Field, Fields, Values};
pub use self::formula::Formula;
pub(crate) use self::kept::Kept;
pub use self::keys::{ChipFile, Entry, Keys, Read};
pub use self::register_table::Declared;
pub use self::registers::{Register, Registers};
pub use self::tree::{Error, Result};
use self::tree::{Node, Source};
use crate::Space;
use crate::spelling::unknown;

/// The most files that one chip is put together from.
const MOST_FILES: usize = 32;
/// The most bytes in a chip file, or in a header that it names.
const LARGEST_FILE: usize = 1 << 20;

/// The chip files of a family, and how to read them.
pub struct Catalog {
    /// The name and the text of each file that is built in. A build script should pack the text, with `blessim_pack`.
    pub files: &'static [(&'static str, &'static str)],
    /// Where a register can be: the name after `in`, the space and its addresses. Without `in`, it is in the first
    /// that reaches as far as its address.
    pub spaces: &'static [(&'static str, Space, Range<u32>)],
    /// Finds the registers and bits that a C header declares.
    pub read_header: Option<fn(&'static str) -> Vec<Declared>>,
    /// Reads the family's own keys.
    pub describe: fn(&ChipFile) -> Result<Box<dyn Design>>,
}

/// Puts one chip together from a file and those that it is based on.
pub(crate) struct Loader<'a> {
    catalog: &'static Catalog,
    /// The built-in file of the chip that `-t` calls by a name.
    file_of: &'a dyn Fn(&str) -> Option<&'static str>,
    /// The names to suggest for a chip that is unknown.
    chips: &'a [&'static str],
    sources: Vec<Source>,
    /// The user's files that have been read.
    pub paths: Vec<PathBuf>,
    /// What each of those held.
    pub texts: Vec<&'static str>,
    /// Whether a file is based on a chip that the family does not have.
    pub has_foreign_base: bool,
}

impl<'a> Loader<'a> {
    pub fn new(
        catalog: &'static Catalog,
        file_of: &'a dyn Fn(&str) -> Option<&'static str>,
        chips: &'a [&'static str],
    ) -> Self {
        let (sources, paths, texts) = Default::default();
        Self { catalog, file_of, chips, sources, paths, texts, has_foreign_base: false }
    }

    /// Reads one of the catalog's files.
    pub fn built_in(&mut self, name: &str) -> Result<&'static dyn Design> {
        let source = self.find_built_in(name).ok_or_else(|| Error(format!("there is no chip file `{name}`")))?;
        self.describe(source)
    }

    /// Reads a user's file. Errors call it `name`, whose folders may be parted by `\` on any system.
    pub fn users(&mut self, folder: &Path, name: &Path) -> Result<&'static dyn Design> {
        let source = self.open(folder.join(name.to_string_lossy().replace('\\', "/")), name.into())?;
        self.describe(source)
    }

    fn describe(&mut self, source: Source) -> Result<&'static dyn Design> {
        let root = self.read(source)?;
        let mut file = ChipFile::new(root, std::mem::take(&mut self.sources));
        let headers = self.read_headers(&file)?;
        file.registers = Box::leak(Box::new(register_table::read(&file, self.catalog.spaces, &headers)?));
        let design = (self.catalog.describe)(&file)?;
        file.refuse_unread_keys()?;
        Ok(Box::leak(design))
    }

    fn find_built_in(&self, name: &str) -> Option<Source> {
        let &(name, text) = self.catalog.files.iter().find(|(known, _)| *known == name)?;
        Some(Source { name: name.into(), path: None, text })
    }

    fn open(&mut self, path: PathBuf, name: PathBuf) -> Result<Source> {
        let fail = |why: &dyn std::fmt::Display| Error(format!("{}: {why}", name.display()));
        self.paths.push(path.clone());
        let text = crate::files::read_text(&path).map_err(|error| fail(&error))?;
        if text.len() > LARGEST_FILE {
            return Err(fail(&format_args!("the file is larger than the limit of {} MiB", LARGEST_FILE >> 20)));
        }
        let text = text.leak();
        self.texts.push(text);
        Ok(Source { name, path: Some(path), text })
    }

    /// Opens a file that another names. Its path starts in that one's folder.
    fn open_beside(&mut self, other: &Source, name: &str) -> Result<Source> {
        let name = name.replace('\\', "/");
        let path = other.path.as_deref().unwrap_or(&other.name);
        self.open(path.with_file_name(&name), other.name.with_file_name(&name))
    }

    /// A file's tree, laid over those of its bases.
    fn read(&mut self, source: Source) -> Result<Node> {
        let mut own = Node::parse(&source, self.sources.len() as u16)?;
        self.sources.push(source.clone());
        let Some(based_on) = own.take("based_on") else { return Ok(own) };
        let mut tree: Option<Node> = None;
        for base in based_on.items() {
            let fail = |why: &str| source.error(base.line, why);
            let name = base.text().ok_or_else(|| fail("`based_on` must be a chip's name in quotes"))?;
            if self.sources.len() >= MOST_FILES {
                return Err(fail(&format!("the files are based on each other, or are more than {MOST_FILES}")));
            }
            let found = if is_file(name) {
                Some(self.open_beside(&source, name).map_err(|error| fail(&error.0))?)
            } else {
                // Built-in files name each other, and users name chips too.
                self.find_built_in(source.path.as_ref().and_then(|_| (self.file_of)(name)).unwrap_or(name))
            };
            self.has_foreign_base = found.is_none();
            let base = self.read(found.ok_or_else(|| fail(&unknown("chip", name, self.chips.iter().copied())))?)?;
            tree = Some(if let Some(earlier) = tree { earlier.overlaid(base) } else { base });
        }
        Ok(if let Some(bases) = tree { bases.overlaid(own) } else { own })
    }

    fn read_headers<'f>(&mut self, file: &'f ChipFile) -> Result<Vec<(Entry<'f>, Vec<Declared>)>> {
        let Some(read_header) = self.catalog.read_header else { return Ok(Vec::new()) };
        let mut headers = Vec::new();
        for entry in file.root().or::<Vec<Entry>>("header", Vec::new())? {
            let header = self.open_beside(entry.source(), entry.read()?).map_err(|error| entry.error(error))?;
            let declared = read_header(header.text);
            if declared.is_empty() {
                return Err(entry.error(format_args!("{} declares no registers", header.name.display())));
            }
            headers.push((entry, declared));
        }
        Ok(headers)
    }
}

/// Whether a chip is given by the name of its file.
pub fn is_file(chip: &str) -> bool {
    Path::new(chip).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}
