//! Symbols, functions and their locals, and the linker's segments, in terms that suit any debug format.

use std::ops::Range;

use blessim_core::Cell;

use crate::types::{Storage, Type};

/// The module in which a build defines the functions that the sources call and lack.
pub const PLACEHOLDERS: &str = "blessim_missing";

/// A name for an address.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// As C spells it: a label loses its first underscore.
    pub name: String,
    /// Empty if it is not known.
    pub module: String,
    /// Who can see it.
    pub scope: Scope,
    /// The space of its address.
    pub storage: Storage,
    /// Its address there.
    pub address: u32,
    /// The cell at that address, if the space is known.
    pub cell: Option<Cell>,
    /// Its type, if the debug files have one.
    pub ty: Option<Type>,
    /// Whether it keeps its value between calls, if the debug files tell. Only a local may not.
    pub is_static: Option<bool>,
}

/// Where a name can be seen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Everywhere.
    Global,
    /// In its module.
    Module,
    /// In this function.
    Local(String),
}

/// A C function.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Function {
    pub name: String,
    pub module: String,
    /// From its entry to the next symbol after its last instruction.
    pub addresses: Range<u32>,
    /// SDCC gives `long long` as `int` here.
    pub result: Type,
    pub interrupt: bool,
    /// Whether it is called through a bank switch.
    pub banked: bool,
    /// Parameters, locals and the compiler's temporaries, in no order.
    pub locals: Vec<Local>,
}

/// A parameter or a local variable.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Local {
    pub name: String,
    pub ty: Type,
    /// How deep its block is nested: 1 for parameters and the outermost block.
    pub level: u32,
    /// The number of its block, as in [`crate::Line::block`].
    pub block: u32,
    /// Whether the compiler made it up.
    pub is_temporary: bool,
    pub location: Location,
}

/// Where a function's body keeps a local.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// From this cell on.
    Fixed(Cell),
    /// At this offset from the frame pointer.
    Stack(i32),
    /// The same, on a second stack in external memory.
    ExternalStack(i32),
    /// In these registers, low byte first.
    Registers(Vec<String>),
    /// The compiler did not say.
    Nowhere,
}

/// A run of addresses that the linker has filled.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Segment {
    pub name: String,
    pub storage: Storage,
    pub addresses: Range<u32>,
    /// Whether its users take turns: register banks, the stack and the locals of leaf functions.
    pub overlaid: bool,
    /// Whether any function may change it: it has the locals of leaf functions, or bits that serve as registers.
    pub scratch: bool,
    /// Whether it lies among the code, but has only constants.
    pub has_constants: bool,
    /// Whether it is the room that is set aside for the stack.
    pub is_stack: bool,
}

/// Why a name gives no symbol.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Unknown {
    #[error("no symbol is called {name}{}", problems.iter().map(|problem| format!("; {problem}")).collect::<String>())]
    Missing { name: String, problems: Vec<String> },
    #[error("{name} is ambiguous: write {}", choices.join(" or "))]
    Ambiguous { name: String, choices: Vec<String> },
    #[error("{0}")]
    BadMacro(String),
}

impl Local {
    /// One of the outermost block, whose type is not known yet.
    pub(crate) fn untyped(name: &str, location: Location) -> Self {
        Self { name: name.into(), ty: Type::Void, level: 1, block: 0, is_temporary: Self::is_made_up(name), location }
    }

    /// Whether a name is one that SDCC gives to a temporary.
    pub(crate) fn is_made_up(name: &str) -> bool {
        name.starts_with("__") || name.strip_prefix("sloc").is_some_and(|number| number.parse::<u32>().is_ok())
    }
}

impl Symbol {
    /// Its name behind that of its function or its module.
    pub fn qualified(&self) -> String {
        match &self.scope {
            Scope::Local(function) => format!("{function}::{}", self.name),
            _ => format!("{}::{}", self.module, self.name),
        }
    }

    /// If it is the label of a parameter in memory: the name of its function, and its position from 1 unless the
    /// linker has cut that off.
    pub fn as_parameter(&self) -> Option<(&str, Option<usize>)> {
        self.name.rsplit_once("_PARM_").map(|(function, position)| (function, position.parse().ok()))
    }

    /// Whether it is the compiler's name for a string literal.
    pub fn is_string_literal(&self) -> bool {
        self.name.starts_with("__str_")
    }

    /// Whether it only stands in for something that no source defines.
    pub fn is_placeholder(&self) -> bool {
        self.module == PLACEHOLDERS
    }

    /// Whether `path` is its module, its function, or both with `::` between.
    pub(crate) fn is_in(&self, path: &str) -> bool {
        match &self.scope {
            Scope::Local(function) => path == function || path.split_once("::") == Some((&self.module, function)),
            _ => path == self.module,
        }
    }
}
