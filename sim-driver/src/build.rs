//! From sources to an image: the test's pin if it is fresh, else the cache, else SDCC.

mod cache;
mod compile;
mod inputs;
mod line_symbols;
mod link;
mod linker_script;
mod object;
mod order;
mod overlay;
mod pin;
mod placeholders;
mod preprocessed;
mod products;
mod recipe;
mod record;
mod sdcc;

use std::fs;
use std::sync::{Arc, OnceLock};

use blessim_host::slashed;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use self::cache::{BUILDS, Cache, Stored};
use self::compile::Compiler;
pub use self::overlay::Overlay;
use self::products::IMAGE;
pub use self::recipe::{Recipe, folders_in};
use self::record::Record;
use self::sdcc::Sdcc;
use crate::error::{At, Error, Result};
use crate::result::Failure;
use crate::suite::Suite;

/// What is done about pinned images.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq, Serialize)]
pub enum Mode {
    /// Use a fresh pin, and else build.
    #[default]
    Build,
    /// Build, and store the result beside the sources.
    Pin,
    /// Use pins alone.
    Frozen,
}

#[derive(Deserialize, Serialize)]
pub struct Built {
    /// Relative to the run's folder. The debug information is beside it.
    pub image: String,
    /// False for C that does not include `blessim.h`.
    pub may_use_simif: bool,
    /// The user's files that went into it, from the run's folder.
    pub sources: Vec<String>,
    /// What the user should know of it.
    pub note: Option<String>,
    /// The folder of an image that was built with an overlay. Dropping it deletes the image.
    #[serde(skip)]
    pub scratch: Option<TempDir>,
}

impl Built {
    fn new(recipe: &Recipe, record: &Record, folder: &str, note: Option<String>) -> Self {
        let sources = record.inputs.keys().map(|name| recipe.path_of(name)).collect();
        Self { image: format!("{folder}/{IMAGE}"), may_use_simif: record.simif, sources, note, scratch: None }
    }
}

pub struct Builder {
    cache: Cache,
    mode: Mode,
    sdcc: OnceLock<Option<Sdcc>>,
}

impl Builder {
    pub fn new(suite: Arc<Suite>, mode: Mode) -> Self {
        Self { cache: Cache::new(suite), mode, sdcc: OnceLock::new() }
    }

    /// The compiler, or why none can run.
    fn sdcc(&self) -> Result<&Sdcc, &'static str> {
        if self.mode == Mode::Frozen {
            return Err("--frozen forbids building");
        }
        self.sdcc.get_or_init(Sdcc::find).as_ref().ok_or("SDCC is not installed")
    }

    /// Builds a recipe whose pin is in `pinned/PIN`. The commands that it runs go to `log`.
    pub fn build(&self, recipe: &Recipe, pin: &str, log: &mut Vec<String>) -> Result<Built, Failure> {
        let way_to_pin = format!("pinned/{pin}");
        let folder = recipe.folder.join(&way_to_pin);
        let pinned = pin::read(&folder, recipe);
        if let Ok(Some(record)) = &pinned
            && (self.mode != Mode::Pin || self.sdcc().is_err())
        {
            return Ok(Built::new(recipe, record, &way_to_pin, None));
        }
        let stale = pinned.err().map(|why| format!("the pinned image is stale: {why}"));
        let sdcc = self.sdcc().map_err(|obstacle| {
            let state = stale.as_deref().unwrap_or("no image is pinned");
            Error(format!("{state}, and {obstacle}\nWith sdcc on the PATH, run: blessim test --pin"))
        })?;
        let build = self.cached(sdcc, recipe, log)?;
        if self.mode == Mode::Pin {
            let note = pin::write(&self.cache.suite, &build, &folder)?.then(|| format!("pinned {}", slashed(&folder)));
            return Ok(Built::new(recipe, &build.record, &way_to_pin, note));
        }
        let note = stale.map(|stale| format!("rebuilt, as {stale}; --pin renews it"));
        Ok(Built::new(recipe, &build.record, &self.cache.way_to(&build.folder, recipe), note))
    }

    /// Builds a recipe with other contents for some files. Its objects are cached, but the image is
    /// not, and no pin is read or written.
    pub fn build_with(&self, overlay: &Overlay, recipe: &Recipe, log: &mut Vec<String>) -> Result<Built, Failure> {
        let sdcc = self.sdcc().map_err(|obstacle| Error(format!("an overlay has to be built, and {obstacle}")))?;
        // Only a build tells all that a recipe reads. The overlay may be what mends one that fails.
        let original = self.cached(sdcc, recipe, &mut Vec::new()).map(|build| build.record).unwrap_or_default();
        let scratch = self.cache.suite.scratch()?;
        let [tree, linked, kept] = ["tree", "linked", "kept"].map(|name| scratch.path().join(name));
        let depth = self.cache.within_suite(&tree).components().count();
        let staged = overlay.stage(recipe, &original, &tree, depth)?;
        fs::create_dir(&linked).at(&linked)?;
        let (mut record, products) = link::build(
            &Compiler { sdcc, cache: &self.cache, recipe: &staged, is_debug: !recipe.is_release },
            &linked,
            log,
        )?;
        overlay.check_applied(&staged, &record)?;
        record.store(&kept, &products)?;
        // From the test's own folder, the paths of the copies lead to the user's files.
        let built = Built::new(&staged, &record, &self.cache.way_to(&kept, recipe), None);
        Ok(Built { scratch: Some(scratch), ..built })
    }

    fn cached(&self, sdcc: &Sdcc, recipe: &Recipe, log: &mut Vec<String>) -> Result<Stored, Failure> {
        let mut key = vec![sdcc.identity.clone(), recipe.unordered.join("\n")];
        for source in &recipe.sources {
            key.push(inputs::fingerprint(&recipe.folder.join(source))?);
        }
        let compiler = Compiler { sdcc, cache: &self.cache, recipe, is_debug: !recipe.is_release };
        self.cache.get(BUILDS, &key, recipe, |scratch| link::build(&compiler, scratch, log))
    }
}
