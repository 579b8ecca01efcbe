//! Building with other contents for some files.
//!
//! The preprocessor looks for a header beside the file that includes it, and no flag can redirect
//! that. So the build's inputs are copied into a scratch tree of the same shape, and built there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use blessim_host::{real_path, slashed};

use super::cache::Cache;
use super::inputs;
use super::recipe::{Recipe, folders_in, is_sdccs_own};
use super::record::Record;
use crate::error::{At, Error, Result};

/// Other contents for some of the files that a build reads: sources, headers, includes or libraries.
/// The files themselves are never written.
#[derive(Clone, Debug, Default)]
pub struct Overlay(BTreeMap<PathBuf, Arc<[u8]>>);

impl Overlay {
    /// Has builds read `contents` in place of a file, which must exist, by whatever path they reach it.
    pub fn replace(&mut self, file: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
        self.0.insert(real_path(&file).at(&file)?, contents.as_ref().into());
        Ok(())
    }

    /// Whether it replaces nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn contents_of(&self, file: &Path) -> Option<&[u8]> {
        self.0.get(&real_path(file).ok()?).map(|contents| &**contents)
    }

    /// The names of the files that its contents include.
    pub(super) fn mentioned(&self) -> BTreeSet<String> {
        self.0.iter().flat_map(|(path, contents)| inputs::mentioned(path, contents)).collect()
    }

    /// Copies a recipe's `inputs` into a scratch folder of the cache, and gives the recipe that builds them there.
    pub(super) fn stage(&self, recipe: &Recipe, inputs: &[String], cache: &Cache, scratch: &Path) -> Result<Recipe> {
        let tree = &scratch.join("tree");
        let depth = cache.within_suite(tree).components().count();
        let real = real_path(&recipe.folder).at(&recipe.folder)?;
        let folder = create_folders(tree, tree, &real)?;
        for searched in folders_in(&recipe.cflags).chain(recipe.environment.iter().map(|folder| &*folder.path)) {
            create_folders(tree, &folder, searched.as_ref())?;
        }
        for name in inputs {
            let path = PathBuf::from(recipe.path_of(name));
            let parent = create_folders(tree, &folder, path.parent().unwrap_or(&path))?;
            let (from, to) = (recipe.folder.join(&path), parent.join(path.file_name().unwrap_or_default()));
            match self.contents_of(&from) {
                Some(contents) => fs::write(&to, contents).at(&to)?,
                None => fs::write(&to, fs::read(&from).at(&from)?).at(&to)?,
            }
        }

        let to_tree = "../".repeat(below_root(&real).map_or(0, |rest| rest.components().count()));
        let within = |path: &str| match below_root(path.as_ref()) {
            Some(rest) if !is_sdccs_own(path.as_ref()) => format!("{to_tree}{}", slashed(rest)),
            _ => path.into(),
        };
        let mut staged = Recipe { folder, up: to_tree.clone() + &"../".repeat(depth), ..recipe.clone() };
        staged.sources.iter_mut().chain(&mut staged.unordered).for_each(|source| *source = within(source));
        staged.environment.iter_mut().for_each(|folder| folder.path = within(&folder.path));
        for flag in staged.cflags.iter_mut().filter(|flag| flag.starts_with("-I") || flag.starts_with("-L")) {
            *flag = format!("{}{}", &flag[..2], within(&flag[2..]));
        }
        Ok(staged)
    }

    /// Fails if the build of a staged recipe has read a file that the overlay was to replace.
    pub(super) fn check_applied(&self, staged: &Recipe, record: &Record) -> Result<()> {
        let mut paths = record.inputs.keys().map(|name| staged.folder.join(staged.path_of(name)));
        match paths.find(|path| self.contents_of(path).is_some()) {
            Some(path) => Err(Error::at(&path, "an overlay cannot replace it, as it is included by its absolute path")),
            None => Ok(()),
        }
    }
}

/// Each path by which the build of a recipe may read a file of the user's, if it also looks for some more `names`.
pub fn inputs_of(recipe: &Recipe, original: &Record, mut names: BTreeSet<String>) -> Result<Vec<String>> {
    names.extend(original.headers.iter().cloned());
    let found = inputs::search(recipe, original.inputs.keys(), &names)?;
    Ok(found.inputs.into_keys().chain(found.aliases).collect())
}

/// What follows `/` or `C:\`, if a path starts so.
fn below_root(path: &Path) -> Option<&Path> {
    path.strip_prefix(path.ancestors().last()?).ok().filter(|_| path.has_root())
}

/// Follows `path` from `start`, as if `tree` were the root of the file system, and creates each folder on the way.
fn create_folders(tree: &Path, start: &Path, path: &Path) -> Result<PathBuf> {
    let mut folder = start.to_owned();
    for component in path.components() {
        match component {
            Component::RootDir => folder = tree.into(),
            Component::ParentDir if folder != tree => _ = folder.pop(),
            Component::Normal(name) => folder.push(name),
            _ => {}
        }
        fs::create_dir_all(&folder).at(&folder)?;
    }
    Ok(folder)
}
