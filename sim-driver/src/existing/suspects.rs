//! The files that may have gone into an image, although its debug files do not name them.
//!
//! A build knows what it reads. Under `--frozen` it does not run, so whatever it could read counts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use blessim_core::image::read_text;
use blessim_host::real_path;
use blessim_program::Module;
use blessim_program::project::{Tree, root_around};

use crate::contents::MAKEFILES;
use crate::files::extension;
use crate::plan::BuildCommand;
use crate::suite::Suite;

/// Whether a file is a source or a header that no compiler writes. An `.asm` may be either.
pub fn is_source(path: &Path) -> bool {
    ["c", "h", "s", "inc", "a51"].contains(&&*extension(path))
}

pub fn is_makefile(path: &Path) -> bool {
    MAKEFILES.iter().any(|name| path.ends_with(name)) || ["mk", "mak"].contains(&&*extension(path))
}

/// Whether a file tells a build tool what to do.
pub fn is_build_file(path: &Path) -> bool {
    is_makefile(path)
        || extension(path) == "cmake"
        || path.ends_with("CMakeLists.txt")
        || path.ends_with("platformio.ini")
}

/// The files that an image is held against because its build has not run.
pub struct Suspects {
    /// All of them, as one more part of the image.
    pub module: Module,
    /// Whether some of the image has no listing that quotes its source.
    pub lacks_listings: bool,
}

/// The suspects of an image that `build` makes, and that has these `known` modules. Nothing, if it has no sources at all.
pub fn find(suite: &Suite, build: &BuildCommand, image: &Path, known: &[Module]) -> Option<Suspects> {
    let named = words(build).into_iter().filter_map(|path| real_path(path).ok());
    let (folders, named): (Vec<_>, Vec<_>) = named.partition(|path| path.is_dir());
    let project = project_files(suite, build, image, folders);

    let (mut sources, has_lost_source) = unknown_sources(&project, known);
    if !sources.is_empty() {
        sources.extend(project.iter().filter(|file| is_header(file)));
    }
    if known.is_empty() && sources.is_empty() {
        return None;
    }
    let lacks_listings = has_lost_source || !sources.is_empty() || !known.iter().all(has_listing);

    let all: Vec<_> = known.iter().flat_map(|module| &module.files).chain(sources.iter().copied()).collect();
    let is_related = |file: &&PathBuf| may_direct(build, file, all.iter().map(|source| source.as_path()));
    let build_files = project.iter().filter(|file| is_build_file(file)).filter(is_related);
    let files = sources.iter().copied().chain(build_files).chain(&named).filter(|file| *file != image);
    let files = BTreeSet::from_iter(files).into_iter().cloned().collect();
    let module = Module { products: vec![image.into()], files, is_built_by_hand: true, ..Module::default() };
    Some(Suspects { module, lacks_listings })
}

/// Each word of a command, taken as a path.
pub fn words(build: &BuildCommand) -> Vec<PathBuf> {
    let words = blessim_host::split_words(&build.text).unwrap_or_default();
    words.iter().map(|word| build.folder.join(word.trim_end_matches(';'))).collect()
}

/// Whether a build file may have a say in a build of some sources.
pub fn may_direct<'a>(build: &BuildCommand, file: &Path, mut sources: impl Iterator<Item = &'a Path>) -> bool {
    // A `Makefile` with no source in or below its folder is for something else, such as a manual.
    let folder = file.parent().unwrap_or(file);
    file.extension().is_some() || folder == build.folder || sources.any(|source| source.starts_with(folder))
}

/// Whether a file belongs to the suite's tests, and not to the one test that has this build.
pub fn is_only_for_tests(suite: &Suite, build: &BuildCommand, file: &Path) -> bool {
    let is_of_suite = |path: &Path| ["tests", "baselines"].iter().any(|it| path.starts_with(suite.real_root.join(it)));
    is_of_suite(file) && !(is_of_suite(&build.folder) && file.starts_with(&build.folder))
}

/// The files around an image and its build, and in some more folders, less those of the suite's tests.
fn project_files(suite: &Suite, build: &BuildCommand, image: &Path, mut folders: Vec<PathBuf>) -> BTreeSet<PathBuf> {
    folders.extend([suite.real_root.clone(), root_around(image.parent().unwrap_or(image)).into()]);
    let trees = BTreeSet::from_iter(folders).into_iter().map(|folder| Tree::new(&folder));
    trees.flat_map(|tree| tree.files().to_vec()).filter(|file| !is_only_for_tests(suite, build, file)).collect()
}

/// The sources among a project's files that may be of modules which are not `known`, and whether a module has a
/// listing but no source. Any source may then be that one under another name.
fn unknown_sources<'a>(project: &'a BTreeSet<PathBuf>, known: &[Module]) -> (Vec<&'a PathBuf>, bool) {
    let stem = |file: &PathBuf| file.file_prefix().unwrap_or_default().to_string_lossy().into_owned();
    // An object need not have the name of its source.
    let listings = known.iter().filter(|module| has_listing(module)).filter_map(|module| module.products.first());
    let found: BTreeSet<_> = known.iter().filter_map(|it| it.files.first()).chain(listings).map(stem).collect();
    let map = known.iter().flat_map(|module| &module.products).find(|product| extension(product) == "map");
    let map = map.and_then(|map| read_text(map).ok()).unwrap_or_default();
    let unfound_in = |part: &str| -> BTreeSet<_> {
        let objects = part.split_whitespace().filter(|word| word.ends_with(".rel"));
        objects.map(|word| stem(&word.into())).filter(|object| !found.contains(object)).collect()
    };
    let (objects, with_libraries) =
        (unfound_in(map.split("Libraries Linked").next().unwrap_or_default()), unfound_in(&map));

    let is_listing = |file: &&PathBuf| ["rst", "lst"].contains(&&*extension(file));
    let has_lost_source = project.iter().filter(is_listing).any(|listing| with_libraries.contains(&stem(listing)))
        || known.iter().any(|module| module.files.is_empty() && has_listing(module));
    let is_unknown = |file: &&PathBuf| known.is_empty() || has_lost_source || objects.contains(&stem(file));
    let sources =
        project.iter().filter(is_unknown).filter(|file| is_module(file, || read_text(file).unwrap_or_default()));
    (sources.collect(), has_lost_source)
}

/// Whether a file with this text is the source of a module.
pub fn is_module(file: &Path, text: impl FnOnce() -> String) -> bool {
    match &*extension(file) {
        "asm" => !text().contains("File Created by SDCC"),
        _ => is_source(file) && !is_header(file),
    }
}

pub fn is_header(path: &Path) -> bool {
    ["h", "inc"].contains(&&*extension(path))
}

fn has_listing(module: &Module) -> bool {
    let compiled = module.products.first().filter(|product| ["lst", "rel"].contains(&&*extension(product)));
    compiled.is_some_and(|product| ["rst", "lst", "asm"].iter().any(|kind| product.with_extension(kind).is_file()))
}
