//! From an address to its function and line, and back.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use blessim_program::{Compiler, LineRange, LineRanges, Program, SourceFile, Storage, Symbol, Type};

use crate::error::{Error, Result, fail};
use crate::findings::Site;
use crate::target::Target;

/// What is known of an address in the code. It shows as `FUNCTION at FILE:LINE`, as `LABEL+OFFSET` or as a number.
#[derive(Clone, Debug)]
pub struct Position {
    /// The address.
    pub address: u32,
    /// The name and the entry of the function or the routine that it is in.
    pub routine: Option<(String, u32)>,
    /// The line that it comes from.
    pub line: Option<SourceLine>,
}

/// A line of a source file.
#[derive(Clone, Debug)]
pub struct SourceLine {
    /// The file.
    pub file: Arc<SourceFile>,
    /// From 1.
    pub number: u32,
}

impl SourceLine {
    /// Its text, if the file was found.
    pub fn text(&self) -> Option<&str> {
        self.file.line(self.number)
    }
}

impl From<&LineRange> for SourceLine {
    fn from(range: &LineRange) -> Self {
        Self { file: range.file.clone(), number: range.line }
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file.name, self.number)
    }
}

impl Site {
    /// An instruction of the firmware.
    pub fn new(label: impl Into<String>, position: &Position) -> Self {
        let line = position.line.as_ref();
        Self {
            label: label.into(),
            function: position.routine.as_ref().map(|(name, _)| name.clone()),
            name: line.map_or_else(|| position.to_string(), |line| line.file.name.clone()),
            path: line.and_then(|line| line.file.path.clone()),
            line: line.map(|line| line.number),
            text: line.and_then(|line| line.text()).map(String::from),
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.routine, &self.line) {
            (Some((name, _)), Some(line)) => write!(f, "{name} at {line}"),
            (Some((name, entry)), None) => write!(f, "{name}+{:#x}", self.address - entry),
            (None, Some(line)) => line.fmt(f),
            (None, None) => write!(f, "{:#06x}", self.address),
        }
    }
}

/// Which instructions belong to which line.
pub fn ranges(target: &mut Target) -> Arc<LineRanges> {
    target.code_map.ranges(&target.machine, &target.program)
}

/// The same, but it fails if the image has no lines.
pub fn require(target: &mut Target) -> Result<Arc<LineRanges>> {
    let ranges = ranges(target);
    if ranges.all().is_empty() {
        let problems: String = target.program.problems().iter().map(|problem| format!("; {problem}")).collect();
        let advice = match target.program.toolchain().compiler() {
            Compiler::Sdcc => "build with --debug, and keep the .cdb file beside the image",
            Compiler::KeilC51 => "build with Debug Information, and keep the linker's object beside the image",
        };
        fail!("no source lines are known: {advice}{problems}");
    }
    Ok(ranges)
}

/// The function and the line of an address.
pub fn describe(target: &mut Target, address: u32) -> Position {
    let ranges = ranges(target);
    let Target { machine, program, code_map, .. } = target;
    let line = ranges.at(address).map(SourceLine::from);
    let function = program.function_at(address).filter(|function| ranges.extent(function).contains(&address));
    let routine = function.map(|function| (function.name.clone(), function.addresses.start)).or_else(|| {
        let labels = program.symbols().iter().filter(|it| it.address <= address && is_routine(program, it));
        let label = labels.min_by_key(|label| address - label.address)?;
        // A library's static functions have no names, so the last label may be that of another.
        let is_own = line.is_some() || code_map.unwinder.may_reach(machine, program, label.address, address);
        is_own.then(|| (label.name.clone(), label.address))
    });
    Position { address, routine, line }
}

/// Whether a symbol may be the start of code that is not C with debug information. SDCC gives the
/// names of string literals addresses that are not theirs.
pub(crate) fn is_routine(program: &Program, symbol: &Symbol) -> bool {
    let is_data = symbol.is_string_literal() || symbol.ty.as_ref().is_some_and(|ty| !matches!(ty, Type::Function(_)));
    symbol.storage == Storage::Code && !is_data && program.function_at(symbol.address).is_none()
}

/// Where a line starts. A line without code stands for the next that has some.
pub fn address_of(target: &mut Target, file_name: &str, line: u32) -> Result<u32> {
    let (file, ranges) = (find_file(target, file_name)?, ranges(target));
    let onward = ranges.all().iter().filter(|range| Arc::ptr_eq(&range.file, &file) && range.line >= line);
    match onward.map(|range| (range.line, range.addresses.start)).min() {
        Some((_, address)) => Ok(address),
        None => fail!("{file_name} has no code at or after line {line}"),
    }
}

/// The one file with code that has this base name, or a path that ends so.
pub fn find_file(target: &mut Target, name: &str) -> Result<Arc<SourceFile>> {
    let (path, ranges) = (Path::new(name), require(target)?);
    let files = ranges.all().iter().map(|range| &range.file);
    let mut found: Vec<_> = files.clone().filter(|file| file.is_called(path)).collect();
    found.sort_by_key(|file| Arc::as_ptr(file));
    found.dedup_by_key(|file| Arc::as_ptr(file));
    if found.len() > 1 {
        let end: PathBuf =
            path.components().filter(|it| !matches!(it, Component::CurDir | Component::ParentDir)).collect();
        found.retain(|file| file.path.as_ref().is_some_and(|own| own.ends_with(&end)));
    }
    match found[..] {
        [file] => Ok(file.clone()),
        [] => Err(Error::unknown("source file", name, files.map(|file| &*file.name))),
        _ => fail!("several source files are called {name}; give more of its path"),
    }
}
