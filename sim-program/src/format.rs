//! The seam between the model and the formats of debug information.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use blessim_core::image::Image;
use blessim_core::{Cell, Model};

use crate::lines::{Language, Line};
use crate::project::Compilation;
use crate::symbols::{Function, Local, Segment, Symbol};
use crate::toolchain::Toolchain;
use crate::types::Record;

/// A file that has been loaded into a machine.
#[derive(Clone)]
pub struct Loaded {
    /// Where it is.
    pub path: PathBuf,
    /// The bytes that were loaded. Debug files that do not belong to them must not be used.
    /// There are none if the user has named a debug file itself.
    pub image: Option<Arc<Image>>,
    /// The chip that it was loaded into.
    pub model: &'static Model,
    /// How its sources were compiled, as far as the caller knows.
    pub compilations: Arc<[Compilation]>,
}

/// Runs of bytes, each with its first address.
pub type Code = Vec<(u32, Vec<u8>)>;

/// One format of debug information.
pub struct Format {
    /// Gives the code in a file, or what is wrong with it, if its contents show that it is in this format.
    /// It gives nothing for any file if the format holds no code.
    pub code: fn(&[u8]) -> Option<Result<Code, String>>,
    /// Gives a reader if the debug information of a loaded file is in this format. It is called when something is
    /// first asked of the program, and should read as little as it can.
    pub open: fn(&Loaded) -> Option<Box<dyn Reader>>,
}

/// The debug information of one image. Each part is asked for when it is first needed, and is then kept.
pub trait Reader: Send + Sync {
    /// The compiler that built the image.
    fn toolchain(&self) -> &'static dyn Toolchain;

    /// Whether there is more than the linker's names.
    fn has_debug_info(&self) -> bool;

    /// The runs of addresses that the linker has filled.
    fn segments(&self) -> Vec<Segment>;

    /// The symbols and the functions.
    fn contents(&self) -> Contents;

    /// Where the code of each line of one language starts, in any order.
    fn lines(&self, language: Language) -> Vec<Line>;

    /// Each module's source files, as the compiler was given them, if [`Line::file`] has only their base names.
    fn source_paths(&self) -> Vec<(String, PathBuf)> {
        Vec::new()
    }

    /// The preprocessed C of the modules, as [`crate::declarations::section`]s, if a build has kept it.
    fn preprocessed(&self) -> String {
        String::new()
    }

    /// What each module was built from, as far as its files are found. The test driver fails an image that is older.
    /// It is an error if a file that tells how they were compiled cannot be read.
    fn modules(&self) -> Result<Vec<Module>, String> {
        Ok(Vec::new())
    }

    /// The names of the functions that only stand in for ones that no source defines.
    fn undefined_functions(&self) -> Vec<String> {
        Vec::new()
    }
}

/// One part of an image, and the files that went into it. All paths are resolved.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The files whose dates are those of its build, from the compiler's to the linker's.
    pub products: Vec<PathBuf>,
    /// Its source and its headers, apart from the compiler's own.
    pub files: Vec<PathBuf>,
    /// The call of the compiler that made it, if that is known.
    pub compilation: Option<Compilation>,
    /// Whether a person starts its build, and so edits no file in the second after it.
    pub is_built_by_hand: bool,
    /// A line of those that is not what the debug files quote.
    pub edited: Option<(PathBuf, u32)>,
}

/// What a [`Reader`] knows by name.
#[derive(Default)]
pub struct Contents {
    /// Those with a type come before their aliases, and the locals of a function are in the order of its text.
    pub symbols: Vec<Symbol>,
    /// In any order.
    pub functions: Vec<Function>,
    /// Every struct and union that the types refer to. They live as long as this does.
    pub records: Vec<Arc<Record>>,
    /// The modules that were linked by name, not taken from a library.
    pub modules: HashSet<String>,
    /// The length to which the linker may have cut names.
    pub longest_name: Option<usize>,
    /// The modules in which what has no type is to get the one that the sources declare. A local with none has `void`.
    pub untyped_modules: HashSet<String>,
    /// The linker's own names for functions, by their addresses and their names in C.
    pub linker_names: HashMap<(u32, String), String>,
    /// The bytes that are set aside for a variable of those modules, by its cell and its name.
    pub rooms: HashMap<(Cell, String), u32>,
    /// By the entry of each function whose locals the debug files may leave out: those that they give an address and
    /// no type. These have `void`.
    pub untyped_locals: HashMap<u32, Vec<Local>>,
    /// Why some files were not used.
    pub problems: Vec<String>,
}
