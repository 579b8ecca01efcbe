//! The `.lk` file in which SDCC tells its linker what to do, and what that link lacks.
//!
//! The linker's messages say the same, but in words that change between releases.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use blessim_host::real_path;

use super::object::{Module, modules};
use crate::error::{At, Result};
use crate::files::slashed;
use crate::relative::relative;

/// Paths start in the folder in which the linker ran.
pub struct LinkerScript<'a> {
    folder: &'a Path,
    text: String,
}

impl<'a> LinkerScript<'a> {
    pub fn new(folder: &'a Path, text: &[u8]) -> Self {
        Self { folder, text: String::from_utf8_lossy(text).into() }
    }

    fn values(&self, option: &'static str) -> impl Iterator<Item = &str> {
        self.text.lines().filter_map(move |line| line.strip_prefix(option)).map(str::trim)
    }

    /// The names that an option gives values to, as in `-b _CODE = 0x200`.
    fn assigned(&self, option: &'static str) -> impl Iterator<Item = &str> {
        self.values(option).filter_map(|value| Some(value.split_once('=')?.0.trim()))
    }

    pub fn objects(&self) -> impl Iterator<Item = &str> {
        self.text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('-'))
    }

    /// Whether it links an ELF file, and not Intel HEX.
    pub fn is_for_elf(&self) -> bool {
        self.values("-E").next().is_some()
    }

    /// Its options for a link in another folder, without the one that names the image and the one that ends it.
    ///
    /// A relative path stays relative. On Windows the linker does not read UTF-8, so it would not find a suite
    /// whose own path has letters from outside ASCII.
    pub fn options(&self, other: &Path) -> Result<String> {
        let (folder, other) = (real_path(self.folder).at(self.folder)?, real_path(other).at(other)?);
        let moved = |path: &Path| if path.has_root() { slashed(path) } else { relative(&other, &folder.join(path)) };
        let is_kept = |line: &&str| {
            line.starts_with('-')
                && !["-i", "-s", "-E", "-e", "-k"].contains(&line.split(' ').next().unwrap_or_default())
        };
        let folders = self.values("-k").chain([""]).map(|path| format!("-k {}\n", moved(path.as_ref())));
        Ok(folders.chain(self.text.lines().map(str::trim).filter(is_kept).map(|line| format!("{line}\n"))).collect())
    }

    /// The names of the libraries, with their extensions.
    pub fn library_names(&self) -> impl Iterator<Item = String> {
        self.values("-l").map(|name| if name.contains('.') { name.into() } else { format!("{name}.lib") })
    }

    /// The paths of the libraries, in the order in which they are searched.
    pub fn libraries(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for name in self.library_names() {
            paths.extend(self.values("-k").chain([""]).map(|folder| slashed(&Path::new(folder).join(&name))));
        }
        paths.retain(|path| self.folder.join(path).is_file());
        paths
    }

    fn read(&self, path: impl AsRef<Path>) -> Vec<u8> {
        // The linker has reported a file that cannot be read.
        fs::read(self.folder.join(path)).unwrap_or_default()
    }

    /// A library is an archive of object files, or a list of them.
    fn members(&self, library: &str) -> Vec<Module> {
        let bytes = self.read(library);
        let archived = modules(&bytes);
        if !archived.is_empty() {
            return archived;
        }
        let path = |name: &str| Path::new(library).with_file_name(name.trim()).with_extension("rel");
        String::from_utf8_lossy(&bytes).lines().flat_map(|name| modules(&self.read(path(name)))).collect()
    }

    /// Follows the linker: a member of a library is linked when it defines a symbol that is still needed.
    pub fn missing(&self) -> Missing {
        let mut linked: Vec<_> = self.objects().flat_map(|path| modules(&self.read(path))).collect();
        let mut unused: Vec<_> = self.libraries().iter().flat_map(|library| self.members(library)).collect();
        let given: Vec<_> = self.assigned("-g").collect();
        let (mut symbols, mut next) = (BTreeSet::new(), 0);
        while let Some(module) = linked.get(next) {
            for symbol in module.needed.clone() {
                let defines = |module: &Module| module.defined.contains(&symbol);
                if linked.iter().any(defines) || given.contains(&symbol.as_str()) {
                    continue;
                }
                match unused.iter().position(defines) {
                    Some(at) => linked.push(unused.remove(at)),
                    None => _ = symbols.insert(symbol),
                }
            }
            next += 1;
        }
        let areas = self.assigned("-b").filter(|area| linked.iter().all(|module| module.fills(area).is_none()));
        let has_main = linked.iter().any(|module| module.defined.contains("_main"));
        Missing { has_main, symbols, areas: areas.map(String::from).collect() }
    }
}

/// What a link needs and no module has.
pub struct Missing {
    pub has_main: bool,
    /// These include the bounds of areas, such as `s_DSEG`, which the linker defines itself.
    pub symbols: BTreeSet<String>,
    /// The areas that are given an address. SDCC places those of C even for a program in assembler.
    pub areas: BTreeSet<String>,
}
