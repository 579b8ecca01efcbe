//! Where the files of each module of an image are. The linker does not record the folder that it ran in.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use blessim_host::real_path;

use super::cdb;
use super::linker::{self, Map};
use crate::project::{Tree, root_around};

/// The linker ran no further than this above its output.
const HIGHEST: usize = 6;
/// A module of which none of these is left is not found.
const KINDS: [&str; 4] = ["rel", "rst", "lst", "asm"];

/// One module that was linked, and is not SDCC's own.
pub(super) struct Linked {
    /// The name of its files, without their extension.
    pub name: String,
    /// The path of its object file, if that or a file that goes with it is found.
    object: Option<PathBuf>,
}

impl Linked {
    /// Its file of some kind, if that is there.
    pub fn file(&self, extension: &str) -> Option<PathBuf> {
        Some(self.object.as_ref()?.with_extension(extension)).filter(|path| path.is_file())
    }
}

/// A path as a tool on any system wrote it.
pub(super) fn portable(path: &str) -> PathBuf {
    path.trim().replace('\\', "/").into()
}

/// The resolved folder of an image.
pub(super) fn folder_of(image: &Path) -> PathBuf {
    real_path(image.with_file_name(".")).unwrap_or_default()
}

/// The modules of the `.map`, and then any more that the `.cdb` has.
pub(super) fn modules(image: &Path, map: &Map, cdb: &str) -> Vec<Linked> {
    if map.objects.is_empty() && map.libraries.is_empty() && cdb.is_empty() {
        return Vec::new();
    }
    let folder = folder_of(image);
    let has_files = |object: &PathBuf| KINDS.iter().any(|kind| object.with_extension(kind).is_file());
    let name = |object: &Path| object.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let from_above = |path: &Path| Vec::from_iter(folder.ancestors().take(HIGHEST).map(|start| start.join(path)));
    let objects: Vec<_> = map.objects.iter().filter(|it| !linker::is_sdccs_own(it)).map(|it| portable(it)).collect();
    // Finding the project's root is slow beside the run of a small image.
    let (tree, mut modules) = (LazyCell::new(|| Tree::new(root_around(&folder))), Vec::new());
    // A Makefile may move the files away from where they were made.
    let search = |object: &Path, near: &Path| {
        let listing = Some(tree.nearest(Path::new(object.with_extension("lst").file_name()?), near)?);
        listing.map(|listing| listing.with_extension("rel"))
    };
    for object in &objects {
        // The files may have been copied to another folder, all together.
        let is_unique = objects.iter().filter(|other| other.file_name() == object.file_name()).count() == 1;
        let beside = object.file_name().filter(|_| is_unique).map(|name| folder.join(name));
        let mut ends =
            (1..object.iter().count()).map(|skipped| folder.join(PathBuf::from_iter(object.iter().skip(skipped))));
        let found = beside.into_iter().chain(from_above(object)).find(has_files).or_else(|| ends.find(has_files));
        modules.push(Linked { name: name(object), object: found });
    }
    for (library, member) in linker::members(map).filter(|(library, _)| !linker::is_sdccs_own(library)) {
        let near = from_above(&portable(library)).into_iter().find_map(|path| real_path(path).ok());
        let member = portable(member).with_extension("rel");
        modules.push(Linked { name: name(&member), object: search(&member, near.as_ref().unwrap_or(&folder)) });
    }
    for module in cdb::modules(cdb) {
        let object = folder.join(format!("{module}.rel"));
        if modules.iter().all(|known| known.object.as_ref() != Some(&object))
            && (has_files(&object) || objects.is_empty())
        {
            modules.push(Linked { name: module.into(), object: Some(object) });
        }
    }
    modules
}
