//! The listings of an image's modules: which of them belong to it, and what they say of whether it is the linker's.

use std::path::Path;
use std::time::Duration;

use blessim_core::image::read_text;

use super::beside::Linked;
use super::linker::Globals;
use super::listing::Listing;
use super::mismatch::Build;
use super::placing;

const THREADS: usize = 4;
/// Fewer modules than this are not worth a thread.
const LEAST_SHARE: usize = 5;

self_cell::self_cell!(
    /// The text of a listing, and what it says.
    pub(super) struct Parsed {
        owner: String,
        #[covariant]
        dependent: Listing,
    }
);

/// What the files of one module come to.
#[derive(Default)]
pub(super) struct Examined {
    /// Its listing, with final addresses.
    pub listing: Option<Parsed>,
    /// The first address at which the image has other code than the module, if it is certain that the module was linked.
    pub difference: Option<u32>,
    /// Why a listing was not used.
    pub problem: Option<String>,
}

pub(super) struct Examiner<'a> {
    pub build: &'a Build<'a>,
    pub globals: &'a Globals<'a>,
    /// The path of the `.map`.
    pub map: &'a Path,
    /// Whether the image may be of another build than its files.
    pub is_doubted: bool,
}

impl Examiner<'_> {
    /// Examines each module. Listings are most of what there is to read, so many are shared among threads.
    pub fn examine_all(&self, modules: &[Linked], has_records: &(dyn Fn(&Linked) -> bool + Sync)) -> Vec<Examined> {
        let examine =
            |some: &[Linked]| Vec::from_iter(some.iter().map(|module| self.examine(module, has_records(module))));
        let mut shares = modules.chunks(modules.len().div_ceil(THREADS).max(LEAST_SHARE));
        let own = shares.next().unwrap_or_default();
        std::thread::scope(|scope| {
            let others: Vec<_> = shares.map(|share| scope.spawn(|| examine(share))).collect();
            let joined = others.into_iter().flat_map(|thread| thread.join().expect("examining does not panic"));
            examine(own).into_iter().chain(joined).collect()
        })
    }

    /// `has_records` says that the `.cdb` describes the module, so that a listing only adds labels.
    fn examine(&self, module: &Linked, has_records: bool) -> Examined {
        let text = |kind| module.file(kind).and_then(|path| read_text(&path).ok());
        let parse = |text| Parsed::new(text, |text| Listing::parse(text));
        let differs = |listing: &Parsed| listing.borrow_dependent().find_byte(|at, byte| self.build.differs(at, byte));
        let is_recent = |kind| module.file(kind).and_then(|it| was_written_just_before(&it, self.map)) == Some(true);
        let (name, mut examined) = (&module.name, Examined::default());

        // Several images may share an object, and its `.rst` is then that of the last link.
        if let Some(listing) = text("rst").map(parse) {
            if let Some(moved) = self.globals.moved(listing.borrow_dependent().globals()) {
                examined.problem =
                    Some(format!("{name}.rst was not used, because it disagrees with the .map on where {moved} is"));
            } else if let Some(address) = self.is_doubted.then(|| differs(&listing)).flatten() {
                examined.difference = Some(address);
            } else {
                return Examined { listing: Some(listing), ..examined };
            }
        }
        let object = text("rel").unwrap_or_default();
        if let Some(address) =
            self.is_doubted.then(|| self.build.differs_from_object(&object, is_recent("rel"))).flatten()
        {
            return Examined { difference: Some(address), ..examined };
        }
        let is_needed = !has_records || examined.difference.is_some() || examined.problem.is_some();
        let Some(mut listing) = is_needed.then(|| text("lst")).flatten().map(parse) else { return examined };
        listing.with_dependent_mut(|_, listing| {
            listing.place(&placing::starts(listing, self.build, &object));
            listing.drop_unmarked(&object);
        });
        match (self.globals.moved(listing.borrow_dependent().globals()), differs(&listing)) {
            // Only the object tells that the addresses in the instructions are right.
            (None, None) if examined.difference.is_none() || is_recent("rel") => {
                Examined { listing: Some(listing), ..Examined::default() }
            }
            (None, Some(address)) if self.is_doubted && is_recent("lst") => {
                Examined { difference: Some(address), ..examined }
            }
            _ => {
                let problem = format!("{name}.lst was not used, because it is of another compilation than the image");
                Examined { problem: examined.problem.or(Some(problem)), ..examined }
            }
        }
    }
}

fn was_written_just_before(first: &Path, second: &Path) -> Option<bool> {
    let [first, second] = [first, second].map(|path| path.metadata().and_then(|it| it.modified()).ok());
    Some(second?.duration_since(first?).ok()? < Duration::from_secs(600))
}
