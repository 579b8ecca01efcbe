//! Whether an image is older than a source that it was built from.
//!
//! Dates are the weakest evidence, as a clone or a checkout sets them anew. These come first: the lines that the
//! listings quote, the contents that an earlier run saw with the same build, and what git has committed.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use blessim_host::slashed;
use blessim_program::Module;
use blessim_program::project::database_places;
use serde::{Deserialize, Serialize};

use super::dates::{BuildDates, modified};
use super::deleted::Remains;
use super::git::{self, Moves};
use super::{meaning, suspects};
use crate::error::Result;
use crate::files::{self, stamp};
use crate::plan::BuildCommand;
use crate::suite::Suite;

const FOLDER: &str = "images";
/// What is said of a file whose history cannot be held against that of the image.
const HISTORY_IS_CUT: &str = "may have been changed by a commit that this shallow clone lacks";
const HISTORY_IS_APART: &str = "is in another repository, and may have been changed";

/// What an image was built from, when it was last found to be up to date.
#[derive(Default, Deserialize, Serialize)]
struct Seen {
    /// The size and date of the image, and of every other file here. While they last, nothing need be read.
    stamps: BTreeMap<PathBuf, String>,
    /// For each module, the hash of each of its files.
    modules: BTreeMap<String, BTreeMap<PathBuf, String>>,
}

/// A module's name in [`Seen`], which changes when it is compiled again.
fn key(module: &Module) -> String {
    module.products.first().map(|product| format!("{} {}", product.display(), stamp(product))).unwrap_or_default()
}

fn hash(contents: &[u8]) -> String {
    files::hash([files::with_unix_line_ends(contents)]).to_string()
}

/// Says which source has changed, if the image is out of date. `skipped` is its build, if that has not run.
pub fn why_stale(
    suite: &Suite,
    image: &Path,
    skipped: Option<&BuildCommand>,
    modules: impl FnOnce() -> Result<Vec<Module>>,
) -> Result<Option<String>> {
    let name = format!("{:032x}", files::hash([image.as_os_str().as_encoded_bytes()]));
    let stored = fs::read(suite.cache().join(FOLDER).join(&name)).unwrap_or_default();
    let seen: Seen = serde_json::from_slice(&stored).unwrap_or_default();
    // Stamps do not show a new file, which a build that has not run might read.
    let is_complete = !seen.stamps.is_empty() && skipped.is_none();
    if is_complete && seen.stamps.iter().all(|(path, known)| stamp(path) == *known) {
        return Ok(None);
    }
    let (mut modules, mut suspected, mut needs_proof) = (modules()?, None, false);
    if let Some(build) = skipped {
        let Some(suspects) = suspects::find(suite, build, image, &modules) else {
            return Ok(Some(format!("{} may be out of date: its sources are not found", slashed(&suite.shown(image)))));
        };
        suspected = Some(suspects.module.files.clone());
        modules.push(suspects.module);
        needs_proof = suspects.lacks_listings;
    }
    let files: BTreeSet<_> = modules.iter().flat_map(|module| &module.files).collect();
    let products = modules.iter().flat_map(|module| &module.products).map(PathBuf::as_path);
    // The flags in a `compile_commands.json` decide which headers are read.
    let linked_in: BTreeSet<_> = modules.iter().filter_map(|module| module.products.last()?.parent()).collect();
    let databases: Vec<_> = linked_in.into_iter().flat_map(database_places).collect();
    let products = products.chain(databases.iter().map(PathBuf::as_path));
    // These are taken before the contents, so that an edit in between shows the next time.
    let stamps = files.iter().map(|it| it.as_path()).chain(products).chain([image]).map(|it| (it.into(), stamp(it)));
    let mut now = Seen { stamps: stamps.collect(), modules: BTreeMap::new() };
    let contents = files.iter().filter_map(|&file| Some((file.as_path(), fs::read(file).ok()?))).collect();
    let (committed, moves, last_commit) = Default::default();
    let evidence =
        Evidence { image, seen, modules: &modules, suspected, contents, needs_proof, committed, moves, last_commit };
    let stale = |file: &Path, why: &str| {
        let is = if needs_proof || [HISTORY_IS_CUT, HISTORY_IS_APART].contains(&why) { "may be" } else { "is" };
        Some(format!("{} {is} out of date: {} {why}", slashed(&suite.shown(image)), slashed(&suite.shown(file))))
    };
    if let Some((file, line)) = modules.iter().find_map(|module| module.edited.as_ref()) {
        return Ok(stale(file, &format!("has changed at line {line} since it was built")));
    }
    let hashes: HashMap<_, _> = evidence.contents.iter().map(|(&file, contents)| (file, hash(contents))).collect();
    for module in &modules {
        for (file, hash) in module.files.iter().filter_map(|file| Some((file, hashes.get(file.as_path())?))) {
            if let Some(why) = evidence.against(module, file, hash) {
                return Ok(stale(file, why));
            }
            now.modules.entry(key(module)).or_default().insert(file.clone(), hash.clone());
        }
    }
    if let Some(file) = skipped.and_then(|build| evidence.lost_file(suite, build)) {
        return Ok(stale(&file, "has been deleted or renamed since it was built"));
    }
    // A suite that cannot be written to is judged afresh each time.
    if !now.modules.is_empty()
        && let (Ok(folder), Ok(text)) = (suite.create_in_cache(FOLDER), serde_json::to_vec(&now))
    {
        _ = files::replace(&folder, &name, &text);
    }
    Ok(None)
}

struct Evidence<'a> {
    image: &'a Path,
    seen: Seen,
    modules: &'a [Module],
    /// Those of their files that are only [`suspects`], if the build has not run.
    suspected: Option<Vec<PathBuf>>,
    contents: BTreeMap<&'a Path, Vec<u8>>,
    /// Whether doubt counts against the image, as neither a build nor listings vouch for it.
    needs_proof: bool,
    committed: RefCell<HashMap<PathBuf, bool>>,
    /// Those of the image's repository.
    moves: OnceCell<Moves>,
    /// The last commit that changed the image or the files of its build.
    last_commit: OnceCell<Option<String>>,
}

impl Evidence<'_> {
    /// The reason to think that a file has changed since a module was built from it, in words that follow its name.
    fn against(&self, module: &Module, file: &Path, hash: &str) -> Option<&'static str> {
        let seen = self.seen.modules.get(&key(module)).and_then(|files| files.get(file));
        let (product, built) = (module.products.first()?, BuildDates::of(&module.products)?);
        if seen.is_some_and(|seen| seen == hash) {
            return None;
        }
        if self.is_committed(self.image) && self.is_committed(product) && self.is_committed(file) {
            let moves = self.moves.get_or_init(|| Moves::around(self.image));
            let was_rebuilt = seen.is_none() && !built.is_before(file) && !moves.have_dated(product);
            return if was_rebuilt && !self.needs_proof { None } else { self.against_in_history(file) };
        }
        if seen.is_some() {
            return Some("has changed since it was built");
        } else if self.needs_proof && modified(file) == Some(built.first) {
            return Some("is no older");
        } else if !built.is_before(file) {
            return None;
        }
        let moves = self.is_committed(file).then(|| Moves::around(file)).filter(|moves| moves.have_dated(file));
        match moves {
            Some(moves) => {
                let differs = |commit| git::contents(file, commit).is_none_or(|old| self::hash(&old) != hash);
                moves.commits_at(built.first).any(differs).then_some("was changed by git since it was built")
            }
            None => (self.needs_proof || !built.was_copied_with(file, module.is_built_by_hand)).then_some("is newer"),
        }
    }

    fn is_committed(&self, file: &Path) -> bool {
        *self.committed.borrow_mut().entry(file.into()).or_insert_with(|| git::is_committed(file))
    }

    /// A file that `build` may have read for the image, and that is gone.
    fn lost_file(&self, suite: &Suite, build: &BuildCommand) -> Option<PathBuf> {
        let (image, files) = (self.image, &self.contents);
        let remains = Remains { suite, build, image, files, lacks_listings: self.needs_proof };
        let is_same_image = self.seen.stamps.get(image) == Some(&stamp(image));
        let seen = self.seen.modules.values().flat_map(BTreeMap::keys).filter(|_| is_same_image);
        remains.lost_from(seen).or_else(|| remains.lost_since(self.last_commit().filter(|_| self.is_committed(image))?))
    }

    fn last_commit(&self) -> Option<&str> {
        let commit = self.last_commit.get_or_init(|| {
            let products = self.modules.iter().flat_map(|module| &module.products).filter(|it| self.is_committed(it));
            git::last_commit(&Vec::from_iter([self.image.to_owned()].into_iter().chain(products.cloned())))
        });
        commit.as_deref()
    }

    /// The reason to think that a file has changed, in a way that matters, since the image was last committed.
    fn against_in_history(&self, file: &Path) -> Option<&'static str> {
        let commit = self.last_commit()?;
        // No listing shows a changed header or flag, so without the build only the history can.
        if self.suspected.is_some() && git::is_cut_at(self.image, commit) {
            return Some(HISTORY_IS_CUT);
        }
        let old = match git::contents(file, commit) {
            Some(old) => Some(old),
            None => match git::matching_commit(file, self.image, commit) {
                Some(own_commit) => git::contents(file, &own_commit),
                None => return (self.needs_proof || self.is_suspected(file)).then_some(HISTORY_IS_APART),
            },
        };
        match old {
            Some(old) => self.matters(file, &old).then_some("was changed by a later commit"),
            // A file that the debug files name was there for the build, although it was committed later.
            None => (self.is_suspected(file) && self.matters(file, b"")).then_some("was added by a later commit"),
        }
    }

    fn is_suspected(&self, file: &Path) -> bool {
        self.suspected.iter().flatten().any(|suspect| suspect == file)
    }

    /// Whether the image could be another if a file had its `old` contents.
    fn matters(&self, file: &Path, old: &[u8]) -> bool {
        let new = &self.contents[file];
        if old == new.as_slice() {
            false
        } else if suspects::is_makefile(file) {
            meaning::may_build_otherwise(old, new)
        } else if self.is_suspected(file) && !suspects::is_source(file) {
            meaning::has_other_words(old, new)
        } else {
            meaning::may_differ(old, new, &self.contents.values().cloned().collect::<Vec<_>>())
        }
    }
}
