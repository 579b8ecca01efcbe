//! The images of a test, as things that can be built again with one file changed.

mod project;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use blessim_host::{real_path, slashed};

use crate::build::{Recipe, Relinked, Relinker, Unit};
use crate::error::{Error, Result};
use crate::once::Once;
use crate::plan::{self, Run};
use crate::report::describe;
use crate::result::Failure;
use crate::run::{Context, make};

/// One image.
pub struct Firmware<'a> {
    pub relinker: Relinker<'a>,
    pub modules: Vec<Module<'a>>,
    /// The sources that cannot be compiled again, each with the reason.
    pub obstacles: Vec<(PathBuf, Error)>,
    /// The resolved paths of all its sources and headers.
    pub files: Vec<PathBuf>,
    /// It as it is, linked in the way that its mutants are.
    pub original: Relinked,
}

/// One of its C sources.
pub struct Module<'a> {
    pub unit: Unit<'a>,
    /// The number of its object in the link.
    pub object: usize,
}

/// Each image of a run, by the name under which the run takes a substitute for it.
pub type Images<'a> = Vec<(String, Arc<Firmware<'a>>)>;

/// The images of a suite. Tests that have the same one share it.
pub struct Firmwares<'a> {
    context: &'a Context,
    known: Once<String, Result<Arc<Firmware<'a>>>>,
}

pub fn in_words(failure: Failure) -> Error {
    Error(describe(&failure))
}

impl<'a> Firmware<'a> {
    pub fn new(
        relinker: Relinker<'a>,
        modules: Vec<Module<'a>>,
        obstacles: Vec<(PathBuf, Error)>,
        other_files: Vec<PathBuf>,
    ) -> Result<Self, Failure> {
        let files: BTreeSet<_> = modules.iter().flat_map(|it| it.unit.files.clone()).chain(other_files).collect();
        let files = Vec::from_iter(files);
        Ok(Self { original: relinker.link(&[], &files)?, relinker, modules, obstacles, files })
    }

    fn of_recipe(context: &'a Context, recipe: &Recipe) -> Result<Self, Failure> {
        let (relinker, sources) = Relinker::of_recipe(&context.builder, recipe)?;
        let module = |(source, object): (String, _)| {
            Ok(Module { unit: Unit::new(&context.builder, recipe, &source, relinker.is_debug)?, object })
        };
        let modules = sources.into_iter().map(module).collect::<Result<_, Failure>>()?;
        let sources = recipe.sources.iter().filter_map(|source| real_path(recipe.folder.join(source)).ok());
        Self::new(relinker, modules, Vec::new(), sources.collect())
    }
}

impl<'a> Firmwares<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, known: Once::new() }
    }

    /// The images of a run that can be built again. It is an error if there are none.
    pub fn of(&self, run: &Run) -> Result<Images<'a>> {
        let (recipes, ready) = match &run.firmware {
            _ if run.by_make => make::images(self.context, run)?,
            plan::Firmware::Images(images) => ([].into(), images.clone()),
            plan::Firmware::Sources { paths, unordered } => {
                ([(String::new(), run.recipe(paths, unordered, &[]))].into(), vec![])
            }
        };
        let mut images = Vec::new();
        for (name, recipe) in recipes {
            let identity = self.context.builder.identity(&recipe).map_err(in_words)?;
            let build = || Firmware::of_recipe(self.context, &recipe).map(Arc::new).map_err(in_words);
            images.push((name, self.known.get(&identity, build)?));
        }
        let mut obstacle = Error("it names no sources and no image".into());
        for name in ready {
            let Ok(path) = real_path(run.folder.join(&name)) else { continue };
            let read = || project::firmware(self.context, run, &path).map(Arc::new).map_err(in_words);
            match self.known.get(&format!("{} {:?}", slashed(&path), run.cflags), read) {
                Ok(firmware) => images.push((name, firmware)),
                Err(error) => obstacle = error,
            }
        }
        if images.is_empty() { Err(obstacle) } else { Ok(images) }
    }
}
