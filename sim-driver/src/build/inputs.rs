//! Every file that a build reads, or would read if it appeared.
//!
//! The preprocessor says which headers it used. That misses a header which is added earlier on the
//! search path, and all that the assembler and the linker read. So each name that an input
//! mentions is also looked up in every folder that is searched.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use blessim_host::real_path;
use regex::bytes::Regex;

use super::line_symbols::pattern;
use super::recipe::{Recipe, SEARCHED_LAST, folders_in, is_sdccs_own};
use crate::error::{At, Result};
use crate::files::{self, extension, slashed};

/// The fingerprint of each file, by its path from the test's folder.
pub type Inputs = BTreeMap<String, String>;

static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?i)(?:include|\.incbin|#[ \t]*embed)[ \t(\\]*(?:["<]([^">\\\r\n]+)|\^?[/'|]([^/'|\r\n]+))"#)
});

/// What a search has found.
#[derive(Default)]
pub struct Found {
    pub inputs: Inputs,
    /// Other paths to files that are among the inputs.
    pub aliases: Vec<String>,
    /// The names that were looked up.
    pub names: BTreeSet<String>,
}

/// Text has the same fingerprint however git has checked out its line ends.
pub fn fingerprint_of(path: &Path, bytes: &[u8]) -> String {
    const TEXT: [&str; 10] = ["lst", "c", "h", "asm", "s", "inc", "def", "rel", "adb", "ihx"];
    let is_text = TEXT.iter().chain(&blessim_program::sdcc::EXTENSIONS).any(|kind| *kind == extension(path));
    let has_returns = is_text && bytes.contains(&b'\r');
    let hash = if has_returns { files::hash([files::with_unix_line_ends(bytes)]) } else { files::hash([bytes]) };
    format!("{hash:032x}")
}

pub fn fingerprint(path: &Path) -> Result<String> {
    Ok(fingerprint_of(path, &fs::read(path).at(path)?))
}

/// Finds a recipe's inputs, given some of them and some names that are looked up although no input mentions them.
pub fn search<'a>(
    recipe: &Recipe,
    known: impl IntoIterator<Item = &'a String>,
    names: &BTreeSet<String>,
) -> Result<Found> {
    let mut next: Vec<_> = recipe.sources.iter().cloned().chain(known.into_iter().cloned()).collect();
    let mut found = Found { names: names.clone(), ..Found::default() };
    let mut folders: BTreeSet<_> = folders_in(&recipe.cflags).chain([""]).map(String::from).collect();
    folders.extend(environment_folders(recipe, &next));
    // Any word of a flag may name a file or a folder, as in --peep-file=rules, -Wl-f,script or -lutil.
    for word in recipe.cflags.iter().flat_map(|flag| flag.split([',', '=', ' '])) {
        let word = word.trim_start_matches("-Wl").trim_start_matches("-Wa").trim_start_matches("-Wp");
        let word = if word.starts_with('-') { word.get(2..).unwrap_or_default() } else { word };
        if !word.is_empty() {
            found.names.extend([word.into(), format!("{word}.lib")]);
            folders.extend(recipe.folder.join(word).is_dir().then(|| word.trim_end_matches('/').to_owned()));
        }
    }

    let (mut real_paths, mut tried) = (HashSet::new(), HashSet::new());
    loop {
        for file in next {
            let path = recipe.folder.join(recipe.path_of(&file));
            if !tried.insert(file.clone()) || !path.is_file() {
                continue;
            }
            // One file can have endless names, as in ../a/../a/x.h.
            if !real_paths.insert(real_path(&path).at(&path)?) {
                found.aliases.push(file);
                continue;
            }
            let bytes = fs::read(&path).at(&path)?;
            found.names.extend(mentioned(&path, &bytes));
            folders.extend(Path::new(&file).parent().map(slashed));
            found.inputs.insert(file, fingerprint_of(&path, &bytes));
        }
        let in_folder = |folder| found.names.iter().map(move |name| slashed(&Path::new(folder).join(name)));
        next = folders.iter().flat_map(in_folder).filter(|place| !tried.contains(place)).collect();
        if next.is_empty() {
            return Ok(found);
        }
    }
}

/// The labels of the environment's folders that hold, or could hold, files of the user's.
fn environment_folders(recipe: &Recipe, known: &[String]) -> Vec<String> {
    // The host's headers are often in these, and cannot replace SDCC's.
    let uses_last = known.iter().any(|name| name.strip_prefix('$').is_some_and(|it| it.starts_with(SEARCHED_LAST)));
    let searched = (recipe.environment.iter())
        .filter(|folder| (uses_last || folder.variable != SEARCHED_LAST) && !is_sdccs_own(folder.path.as_ref()));
    // SDCC also looks in a subfolder that is named after the port.
    let ports = [recipe.port().name, recipe.model.architecture.name()];
    let subfolders = |label: &str| ports.map(|port| format!("{label}/{port}"));
    searched.flat_map(|folder| subfolders(&folder.label).into_iter().chain([folder.label.clone()])).collect()
}

/// The names of the other files that a file has a tool read.
pub fn mentioned(path: &Path, bytes: &[u8]) -> Vec<String> {
    let text = |name: &[u8]| String::from_utf8_lossy(name).trim().to_owned();
    // A library is an archive, or else a list of object files.
    if extension(path) == "lib" && !bytes.starts_with(b"!<arch>") {
        return bytes.split(|&byte| byte == b'\n').map(text).flat_map(|name| [format!("{name}.rel"), name]).collect();
    }
    INCLUDE
        .captures_iter(bytes)
        .filter_map(|found| found.get(1).or(found.get(2)))
        .map(|it| text(it.as_bytes()))
        .collect()
}
