//! From sources to an image: the test's pin if it is fresh, else the cache, else SDCC.

mod assembly;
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
mod relink;
mod sdcc;
mod unit;

use std::collections::BTreeSet;
use std::fs;
use std::sync::{Arc, OnceLock};

use blessim_host::{real_path, slashed};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

pub use self::assembly::Assembly;
use self::cache::{BUILDS, Cache, Stored};
use self::compile::{Compiler, FOR_THE_PREPROCESSOR};
pub use self::line_symbols::{has_debug_info, pattern};
pub use self::linker_script::LinkerScript;
pub use self::object::Object;
pub use self::overlay::Overlay;
use self::products::IMAGE;
pub use self::products::beside_image;
pub use self::recipe::{Recipe, folders_in};
use self::record::Record;
pub use self::relink::{Relinked, Relinker};
use self::sdcc::Sdcc;
pub use self::unit::Unit;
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

#[derive(Clone, Deserialize, Serialize)]
pub struct Built {
    /// Relative to the run's folder. The debug information is beside it.
    pub image: String,
    /// False for C that does not include `blessim.h`.
    pub may_use_simif: bool,
    /// The user's files that went into it, from the run's folder.
    pub sources: Vec<String>,
    /// What the user should know of it.
    pub note: Option<String>,
    /// The folder of an image that is not cached. It is deleted with the last copy of this.
    #[serde(skip)]
    pub scratch: Option<Arc<TempDir>>,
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

    fn compiler<'a>(&'a self, recipe: &'a Recipe, is_debug: bool) -> Result<Compiler<'a>> {
        let sdcc =
            self.sdcc().map_err(|obstacle| Error(format!("changed sources have to be built, and {obstacle}")))?;
        Ok(Compiler { sdcc, cache: &self.cache, recipe, is_debug })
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
        self.sdcc().map_err(|obstacle| {
            let state = stale.as_deref().unwrap_or("no image is pinned");
            Error(format!("{state}, and {obstacle}\nWith sdcc on the PATH, run: blessim test --pin"))
        })?;
        let build = self.cached(recipe, log)?;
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
        // Only a build tells all that a recipe reads. The overlay may be what mends one that fails.
        let original = self.cached(recipe, &mut Vec::new()).map(|build| build.record).unwrap_or_default();
        let inputs = overlay::inputs_of(recipe, &original, overlay.mentioned())?;
        let scratch = self.cache.suite.scratch()?;
        let staged = overlay.stage(recipe, &inputs, &self.cache, scratch.path())?;
        let [linked, kept] = ["linked", "kept"].map(|name| scratch.path().join(name));
        fs::create_dir(&linked).at(&linked)?;
        let (mut record, products) = link::build(&self.compiler(&staged, !recipe.is_release)?, &linked, log)?;
        overlay.check_applied(&staged, &record)?;
        record.store(&kept, &products)?;
        // From the test's own folder, the paths of the copies lead to the user's files.
        let built = Built::new(&staged, &record, &self.cache.way_to(&kept, recipe), None);
        Ok(Built { scratch: Some(scratch.into()), ..built })
    }

    /// A text that is the same for two recipes only if they build the same image from the same files in the same way.
    pub fn identity(&self, recipe: &Recipe) -> Result<String, Failure> {
        let record = self.cached(recipe, &mut Vec::new())?.record;
        let files = record.inputs.keys().map(|name| real_path(recipe.folder.join(recipe.path_of(name))).ok());
        let flags = recipe.step(&[], &FOR_THE_PREPROCESSOR).command();
        Ok(format!("{:?}", (BTreeSet::from_iter(files), flags, &recipe.link_flags, record.products)))
    }

    fn cached(&self, recipe: &Recipe, log: &mut Vec<String>) -> Result<Stored, Failure> {
        let compiler = self.compiler(recipe, !recipe.is_release)?;
        let mut key = vec![compiler.sdcc.identity.clone(), recipe.unordered.join("\n")];
        for source in &recipe.sources {
            key.push(inputs::fingerprint(&recipe.folder.join(source))?);
        }
        self.cache.get(BUILDS, &key, recipe, |scratch| link::build(&compiler, scratch, log))
    }
}
