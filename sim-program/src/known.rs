//! The readers of a program's images, and what they have said so far.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock, OnceLock};

use crate::declarations::Preprocessed;
use crate::format::{Code, Format, Loaded, Reader};
use crate::index::Index;
use crate::lines::Lines;
use crate::parsed::ParsedTexts;
use crate::symbols::{Function, Segment};
use crate::toolchain::Toolchain;
use crate::types::Record;
use crate::{elf, keil, sdcc};

/// The formats of debug information, in the order in which they are tried. A new format is one more entry here.
const FORMATS: &[Format] = &[elf::FORMAT, keil::FORMAT, sdcc::FORMAT];

/// The code in a file that holds its debug information too, or what is wrong with it. Nothing, if it is no such file.
pub fn code_in(contents: &[u8]) -> Option<Result<Code, String>> {
    FORMATS.iter().find_map(|format| (format.code)(contents))
}

/// The reader of one image, which is chosen when it is first needed.
pub(crate) type LazyReader = LazyLock<Box<dyn Reader>, Box<dyn FnOnce() -> Box<dyn Reader> + Send>>;

pub(crate) fn open(loaded: Loaded) -> Arc<LazyReader> {
    let choose = move || FORMATS.iter().find_map(|format| (format.open)(&loaded)).expect("the last takes any image");
    Arc::new(LazyLock::new(Box::new(choose)))
}

/// What the readers have been asked so far.
#[derive(Default)]
pub(crate) struct Known {
    pub toolchain: OnceLock<&'static dyn Toolchain>,
    pub segments: OnceLock<Vec<Segment>>,
    pub bare_index: OnceLock<Index>,
    pub index: OnceLock<Index>,
    pub lines: [OnceLock<Lines>; 2],
    pub modules: OnceLock<Arc<[Preprocessed]>>,
    /// Where those may have been parsed for another image.
    pub parsed: ParsedTexts,
    pub static_locals: OnceLock<HashSet<[String; 3]>>,
    /// By the entry of each function that has untyped locals.
    pub completed: OnceLock<HashMap<u32, OnceLock<Completed>>>,
}

/// A function with the locals that its source declares, and the structs that their types refer to.
pub(crate) type Completed = (Function, Vec<Arc<Record>>);
