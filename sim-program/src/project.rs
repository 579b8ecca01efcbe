//! The project that an image was built in: how its sources were compiled, and where they are.

mod tree;

use std::path::{Path, PathBuf};

use blessim_core::image::read_text;
use blessim_host::real_path;
use serde::Deserialize;

pub use self::tree::{Tree, root_around};

const DATABASE: &str = "compile_commands.json";

/// One call of the compiler.
#[derive(Clone, Debug, PartialEq)]
pub struct Compilation {
    /// Where it ran.
    pub folder: PathBuf,
    /// The source, from there. With none, these are flags that every source was given.
    pub file: Option<PathBuf>,
    /// Its command line.
    pub arguments: Vec<String>,
}

impl Compilation {
    /// The resolved path of its source, if that is there.
    pub fn source(&self) -> Option<PathBuf> {
        real_path(self.folder.join(self.file.as_ref()?)).ok()
    }

    /// The values of a flag such as `-I`, whether they are joined to it or follow it.
    pub fn values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        self.arguments.iter().enumerate().filter_map(move |(n, word)| match word.strip_prefix(flag)? {
            "" => self.arguments.get(n + 1).map(String::as_str),
            joined => Some(joined.strip_prefix('=').unwrap_or(joined)),
        })
    }
}

/// An entry of `compile_commands.json`.
#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// Where a `compile_commands.json` is looked for: from a folder up, as far as its project goes.
pub fn database_places(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let root = root_around(folder);
    let above = folder.ancestors().take_while(move |above| above.starts_with(root));
    above.clone().map(|it| it.join(DATABASE)).chain(above.map(|it| it.join("build").join(DATABASE)))
}

/// The calls in the first of those files.
pub(crate) fn recorded_compilations(folder: &Path) -> Result<Vec<Compilation>, String> {
    let Some(path) = database_places(folder).find(|path| path.is_file()) else { return Ok(Vec::new()) };
    let unreadable = |error: &dyn std::fmt::Display| format!("{} cannot be read: {error}", path.display());
    let text = read_text(&path).map_err(|error| unreadable(&error))?;
    let entries: Vec<Entry> = serde_json::from_str(&text).map_err(|error| unreadable(&error))?;
    let compilation = |Entry { directory, file, arguments, command }| {
        let arguments = arguments.or_else(|| blessim_host::split_words(&command?))?;
        Some(Compilation { folder: path.with_file_name("").join(directory), file: Some(file), arguments })
    };
    Ok(entries.into_iter().filter_map(compilation).collect())
}
