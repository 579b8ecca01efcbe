//! The files that SDCC leaves beside an image, less those that do not belong to it.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use blessim_core::image::{Image, read_text};

use super::beside::{self, Linked};
use super::linker::{self, Globals, Map, c_name};
use super::listing::Listing;
use super::listings::{Examiner, Parsed};
use super::mismatch::Build;
use super::origin::{self, Origin};
use super::units::Units;
use super::{MISSING, cdb, join, port, release};
use crate::declarations;
use crate::format::{Contents, Format, Loaded, Module, Reader};
use crate::lines::{Language, Line};
use crate::sources::is_same_name;
use crate::symbols::Segment;
use crate::toolchain::Toolchain;

/// Any image may have such files, so this format is tried last.
pub(crate) const FORMAT: Format = Format { code: |_| None, open };

fn open(loaded: &Loaded) -> Option<Box<dyn Reader>> {
    let (origin, texts, units) = Default::default();
    Some(Box::new(Files { loaded: loaded.clone(), origin, texts, units }))
}

struct Files {
    loaded: Loaded,
    origin: OnceLock<Option<Origin>>,
    texts: OnceLock<Texts>,
    units: OnceLock<Units>,
}

/// The text of each file that the linker has written, or an empty one if it is missing or stale.
struct Texts {
    map: ParsedMap,
    noi: String,
    cdb: String,
    modules: Vec<Linked>,
    /// For each of those, its listing if that belongs to the image.
    listings: Vec<Option<Parsed>>,
    /// Whether they were all of another build.
    is_stale: bool,
    problems: Problems,
}

self_cell::self_cell!(
    /// The text of a `.map`, and what it says.
    struct ParsedMap {
        owner: String,
        #[covariant]
        dependent: Map,
    }
);

/// Why files were not used.
#[derive(Clone, Default)]
struct Problems(Vec<String>);

impl Problems {
    fn add(&mut self, path: &Path, what: &str) {
        self.0.push(format!("{} {what}", path.file_name().unwrap_or_default().display()));
    }

    /// The text of a file that need not be there.
    fn read(&mut self, path: &Path) -> String {
        read_text(path).unwrap_or_else(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                self.add(path, &format!("cannot be read: {error}"));
            }
            String::new()
        })
    }

    /// Whether a file agrees with the `.map`. An earlier build with other flags leaves ones that do not.
    fn agrees<'a>(&mut self, path: &Path, map: &Globals, globals: impl Iterator<Item = (&'a str, u32)>) -> bool {
        let moved = map.moved(globals);
        if let Some(name) = moved {
            self.add(path, &format!("was not used, because it disagrees with the .map on where {name} is"));
        }
        moved.is_none()
    }
}

impl Texts {
    fn listings(&self) -> impl Iterator<Item = &Listing<'_>> {
        self.listings.iter().flatten().map(Parsed::borrow_dependent)
    }

    /// The listings of the modules that were compiled without `--debug`.
    fn releases(&self) -> impl Iterator<Item = &Listing<'_>> {
        let described: Vec<_> = cdb::modules(&self.cdb).collect();
        self.listings().filter(move |listing| listing.is_compiled() && !described.contains(&listing.module))
    }
}

impl Files {
    /// The bytes that were loaded or, if the files are taken on trust, those that are in the image's file.
    fn with_image<T>(&self, f: impl FnOnce(&Image) -> T) -> T {
        let path = &self.loaded.path;
        match &self.loaded.image {
            Some(image) => f(image),
            None => f(&Image::read_hex(path, path).or_else(|_| Image::read_binary(path, path, 0)).unwrap_or_default()),
        }
    }

    fn origin(&self) -> Option<&Origin> {
        let path = &self.loaded.path;
        self.origin
            .get_or_init(|| origin::may_be_made(path).then(|| self.with_image(|it| origin::find(path, it)))?)
            .as_ref()
    }

    fn beside(&self, extension: &str) -> PathBuf {
        self.origin().map_or(&self.loaded.path, |origin| &origin.path).with_extension(extension)
    }

    fn texts(&self) -> &Texts {
        self.texts.get_or_init(|| self.read_texts())
    }

    fn read_texts(&self) -> Texts {
        let mut problems = Problems::default();
        let [map_text, mut noi, mut cdb] = ["map", "noi", "cdb"].map(|kind| problems.read(&self.beside(kind)));
        let mem = if map_text.is_empty() { String::new() } else { problems.read(&self.beside("mem")) };
        let parsed = ParsedMap::new(map_text, |text| linker::parse_map(text, &mem));
        let (map_text, map) = (parsed.borrow_owner(), parsed.borrow_dependent());
        let globals = Globals::of(map);
        let links: Vec<_> = cdb::links(&cdb).collect();
        let mut is_own = problems.agrees(&self.beside("cdb"), &globals, cdb::globals(&links));
        if is_own && let Some(why) = why_of_another_link(map, map_text, &cdb, &links) {
            problems.add(&self.beside("cdb"), &format!("was not used, because {why}"));
            is_own = false;
        }
        let (own_cdb, links) = if is_own { (&*cdb, &links[..]) } else { ("", &[][..]) };
        let modules = beside::modules(&self.beside("map"), map, own_cdb);
        let examined = self.examine(&modules, map, own_cdb, links, &mut problems);
        if !is_own {
            cdb.clear();
        }
        let defined = linker::parse_noi(&noi).into_iter().map(|label| (c_name(label.name), label.address));
        if !problems.agrees(&self.beside("noi"), &globals, defined) {
            noi.clear();
        }
        match examined {
            Ok(listings) => Texts { map: parsed, noi, cdb, modules, listings, is_stale: false, problems },
            Err(sign) => {
                let made = self.origin().map(|origin| origin.path.file_name().unwrap_or_default().display());
                let whose = made.map_or("beside it".into(), |linked| format!("of {linked}"));
                let what = format!("is of another build than the debug files {whose}, so they were not used: {sign}");
                problems.add(&self.loaded.path, &what);
                let (map, (noi, cdb, modules, listings)) =
                    (ParsedMap::new(String::new(), |_| Map::default()), Default::default());
                Texts { map, noi, cdb, modules, listings, is_stale: true, problems }
            }
        }
    }

    /// The listings of the modules, or a sign that the image is of another build than the files.
    fn examine(
        &self,
        modules: &[Linked],
        map: &Map,
        cdb: &str,
        links: &[(&str, u32)],
        problems: &mut Problems,
    ) -> Result<Vec<Option<Parsed>>, String> {
        if modules.is_empty() && map.labels.is_empty() && cdb.is_empty() {
            return Ok(Vec::new());
        }
        // The test driver keeps only part of a `.map`, and knows the files of its builds by their hashes.
        let is_doubted = self.loaded.image.is_some() && (map.is_whole || map.labels.is_empty() && !cdb.is_empty());
        if let Some(address) = self.origin().and_then(|origin| origin.outdated_at).filter(|_| is_doubted) {
            return Err(format!("it is the older, and has another byte at {address:#06x}"));
        }
        let build = self.with_image(|image| Build::new(image, map, links));
        let examiner = Examiner { build: &build, globals: &Globals::of(map), map: &self.beside("map"), is_doubted };
        let (described, mut listings): (Vec<_>, _) = (cdb::modules(cdb).collect(), Vec::new());
        let has_records =
            |module: &Linked| described.iter().any(|name| is_same_name(name, module.name.trim_end_matches(".c")));
        for (module, examined) in modules.iter().zip(examiner.examine_all(modules, &has_records)) {
            if let Some(address) = examined.difference {
                return Err(format!("its byte at {address:#06x} is not that of the module {}", module.name));
            }
            problems.0.extend(examined.problem);
            listings.push(examined.listing);
        }
        if !is_doubted {
            return Ok(listings);
        }
        // This is slow, and says less than the object files do.
        let has_objects = !map.objects.is_empty() && modules.iter().all(|module| module.file("rel").is_some());
        if let Some(address) = (!has_objects).then(|| build.differs_from_lines(self.loaded.model, cdb)).flatten() {
            return Err(format!("its instruction at {address:#06x} has another length than the .cdb says"));
        }
        match build.differs_from_start_up(port(self.loaded.model).start_up) {
            Some(label) => Err(format!("its start-up code has another {label} than the .map")),
            None => Ok(listings),
        }
    }

    /// The sources of the modules. A build of the test driver has its declarations beside it, and needs none.
    fn units(&self) -> &Units {
        self.units.get_or_init(|| {
            let Texts { map, modules, listings, cdb, .. } = self.texts();
            let modules = if self.beside(declarations::EXTENSION).exists() { &[] } else { &modules[..] };
            Units::find(&self.loaded, &self.beside("map"), map.borrow_dependent(), modules, listings, !cdb.is_empty())
        })
    }

    /// The text of a file that only the test driver's builds have.
    fn own_text(&self, extension: &str) -> String {
        let text = read_text(&self.loaded.path.with_extension(extension)).unwrap_or_default();
        if text.is_empty() || self.texts().is_stale { String::new() } else { text }
    }
}

/// A link without `--debug` leaves the `.cdb` of the last one with it.
fn why_of_another_link(map: &Map, map_text: &str, cdb: &str, links: &[(&str, u32)]) -> Option<String> {
    if links.is_empty() || map.labels.is_empty() {
        return None;
    } else if !map_text.contains('$') {
        return Some("the image was built without --debug".into());
    }
    let labels = Some(&map.debug_labels).filter(|_| map.is_whole)?;
    let lines = linker::lines_with(cdb, "L:C$").filter_map(cdb::link);
    let known: HashSet<_> = links.iter().copied().chain(lines).collect();
    let (label, _) = labels.iter().find(|label| !known.contains(label))?;
    Some(format!("it disagrees with the .map on where {label} is"))
}

impl Reader for Files {
    fn toolchain(&self) -> &'static dyn Toolchain {
        port(self.loaded.model).toolchain_of(self.loaded.image.as_deref())
    }

    fn has_debug_info(&self) -> bool {
        let texts = self.texts();
        let has_sources = || self.beside(declarations::EXTENSION).exists() || self.units().has_sources();
        !texts.cdb.is_empty() || texts.releases().next().is_some() && has_sources()
    }

    fn segments(&self) -> Vec<Segment> {
        self.texts().map.borrow_dependent().segments.clone()
    }

    fn contents(&self) -> Contents {
        let texts = self.texts();
        let listings: Vec<_> = texts.listings().collect();
        let files = join::Files {
            cdb: &texts.cdb,
            map: texts.map.borrow_dependent(),
            noi: &linker::parse_noi(&texts.noi),
            listings: &listings,
            releases: &texts.releases().collect::<Vec<_>>(),
        };
        let contents = if texts.is_stale { Contents::default() } else { files.contents(self.toolchain()) };
        Contents { problems: texts.problems.0.clone(), ..contents }
    }

    fn lines(&self, language: Language) -> Vec<Line> {
        let releases = self.texts().releases().filter(|_| language == Language::C);
        cdb::lines(&self.texts().cdb, language).into_iter().chain(releases.flat_map(release::lines)).collect()
    }

    fn source_paths(&self) -> Vec<(String, PathBuf)> {
        self.units().source_paths()
    }

    fn preprocessed(&self) -> String {
        self.own_text(declarations::EXTENSION) + &self.units().sections()
    }

    fn modules(&self) -> Result<Vec<Module>, String> {
        self.units().modules()
    }

    fn undefined_functions(&self) -> Vec<String> {
        self.own_text(MISSING).lines().map(|name| name.trim().into()).collect()
    }
}
