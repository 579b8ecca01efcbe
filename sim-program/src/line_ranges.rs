//! Which instructions belong to which line, for C and for assembler that a person wrote.

mod division;

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use blessim_core::Machine;

use self::division::divide;
use crate::flow::edges;
use crate::sources::{Finder, SearchPath, SourceFile, is_same_name};
use crate::statements::LineTokens;
use crate::{Function, Line, Local, Program, Unwinder};

/// Instructions that follow one another and come from one line.
#[derive(Clone, Debug)]
pub struct LineRange {
    /// The line is reached when the first of these is.
    pub addresses: Range<u32>,
    /// The file that the line is in.
    pub file: Arc<SourceFile>,
    /// From 1.
    pub line: u32,
    /// The block of C that it is in.
    pub block: u32,
    /// How deep that is nested.
    pub level: u32,
    /// Whether the optimiser has moved this code away from the rest of its line, for instance out of a loop or into
    /// another branch. It may then run although the line does not.
    pub is_moved: bool,
}

impl LineRange {
    /// Whether both come from one line of one file.
    pub fn is_same_line(&self, other: &Self) -> bool {
        self.line == other.line && Arc::ptr_eq(&self.file, &other.file)
    }

    /// The statements on its line, if that is C and its file was found.
    pub fn tokens(&self) -> Option<LineTokens<'_>> {
        self.file.tokens(self.line)
    }

    /// The head of a function, if this is the code that it runs before its first statement.
    pub fn head_of(&self, function: &Function) -> Option<LineTokens<'_>> {
        self.tokens()
            .filter(|tokens| self.addresses.start == function.addresses.start && tokens.starts_function(&function.name))
    }

    /// Whether its line calls something that is no function of the program. A macro may hide any code.
    pub fn uses_macro(&self, program: &Program) -> bool {
        self.tokens().is_some_and(|tokens| tokens.invoked_names().any(|name| program.named(name).next().is_none()))
    }
}

/// All the ranges of a program, in order of address.
pub struct LineRanges {
    ranges: Vec<LineRange>,
    /// For the entry of each C function, the address after its last instruction.
    function_ends: BTreeMap<u32, u32>,
}

impl LineRanges {
    /// Reads them from the debug information and the code that is loaded.
    pub(crate) fn new(machine: &Machine, program: &Program, search: &SearchPath, unwinder: &mut Unwinder) -> Self {
        let (records, mut all) = (program.c_lines().all(), Self { ranges: Vec::new(), function_ends: BTreeMap::new() });
        let has_lines = !records.is_empty() || !program.assembler_lines().all().is_empty();
        let mut finder = has_lines.then(|| Finder::new(program, search));
        let code = is_code_loaded(machine, program).then_some(machine);
        for function in program.functions() {
            let start = function.addresses.start;
            let end = code.map_or(function.addresses.end, |machine| unwinder.end_of(machine, program, function));
            all.function_ends.insert(start, end);
            let [first, last] = [start, end].map(|bound| records.partition_point(|line| line.address < bound));
            let Some(finder) = &mut finder else { continue };
            let mut lines: Vec<_> =
                records[first..last.max(first)].iter().map(|it| range_of(finder, it, false)).collect();
            // The closing brace of a function that never returns has the address of the next function.
            let is_stray = |line: &LineRange| {
                line.addresses.start == start
                    && all.ranges.last().is_some_and(|last| Arc::ptr_eq(&last.file, &line.file))
            };
            if lines.iter().any(|line| line.addresses.start == start && !is_stray(line)) {
                lines.retain(|line| !is_stray(line));
            }
            all.ranges.extend(divide(code, program, start..end, &lines));
        }
        if let Some(finder) = &mut finder {
            all.ranges.extend(written_assembler(program).map(|line| LineRange {
                addresses: line.address..line.address + machine.lift_whole(line.address).length,
                ..range_of(finder, line, true)
            }));
        }
        all.ranges.sort_by_key(|range| range.addresses.start);
        all
    }

    /// All of them.
    pub fn all(&self) -> &[LineRange] {
        &self.ranges
    }

    /// The one that holds an address.
    pub fn at(&self, address: u32) -> Option<&LineRange> {
        let started = &self.ranges[..self.ranges.partition_point(|range| range.addresses.start <= address)];
        started.last().filter(|range| range.addresses.contains(&address))
    }

    /// Those of one function.
    pub fn of_function(&self, function: &Function) -> &[LineRange] {
        let Range { start, end } = self.extent(function);
        let [first, last] = [start, end].map(|bound| self.ranges.partition_point(|it| it.addresses.start < bound));
        &self.ranges[first..last.max(first)]
    }

    /// The named locals of a function that are in scope at an address, from the outermost block.
    pub fn locals_at<'a>(&self, function: &'a Function, address: u32) -> Vec<&'a Local> {
        let (own, here) = (self.of_function(function), self.at(address));
        // Blocks are numbered as they open, so a block ends before the next one that is no deeper.
        let is_in_scope = |local: &&Local| {
            let ends = |block, level| block > local.block && level <= local.level;
            let is_past = |block| own.iter().any(|it| it.block <= block && ends(it.block, it.level));
            local.level <= 1 || here.is_some_and(|here| here.block >= local.block && !is_past(here.block))
        };
        let mut locals: Vec<_> =
            function.locals.iter().filter(|local| !local.is_temporary).filter(is_in_scope).collect();
        locals.sort_by_key(|&local| (local.level, &local.name));
        locals
    }

    /// The addresses of a function's instructions. The debug information gives it all up to the next name.
    pub fn extent(&self, function: &Function) -> Range<u32> {
        let Range { start, end } = function.addresses;
        start..self.function_ends.get(&start).copied().unwrap_or(end)
    }
}

/// A line record as a range with no instructions yet.
fn range_of(finder: &mut Finder, record: &Line, is_assembler: bool) -> LineRange {
    let &Line { address, line, block, level, .. } = record;
    let file = finder.file_of(record, is_assembler);
    LineRange { addresses: address..address, file, line, block, level, is_moved: false }
}

/// The lines of the assembler modules that no compiler made.
fn written_assembler(program: &Program) -> impl Iterator<Item = &Line> {
    let lines = program.assembler_lines().all();
    let in_functions = lines.iter().filter(|line| program.function_at(line.address).is_some());
    let mut compiled: HashSet<_> = in_functions.map(|line| &*line.file).collect();
    // A module of C may have no function, and yet code that initialises its variables.
    let names: HashSet<_> = lines.iter().map(|line| &*line.file).collect();
    let modules: HashSet<_> = program.symbols().iter().filter(|it| it.ty.is_some()).map(|it| &*it.module).collect();
    let is_module = |name: &&str| modules.iter().any(|module| is_same_name(module, name.trim_end_matches(".c")));
    compiled.extend(names.into_iter().filter(is_module));
    lines.iter().filter(move |line| !compiled.contains(&*line.file))
}

/// Whether memory holds the instructions that the debug information describes. That can be loaded without them.
fn is_code_loaded(machine: &Machine, program: &Program) -> bool {
    const SAMPLES: usize = 128;
    let pairs = program.assembler_lines().all().windows(2).map(|pair| (pair[0].address, pair[1].address));
    // Instructions of one byte are too likely by chance.
    let is_telling = |&(start, next): &(u32, u32)| {
        (2..=3).contains(&(next - start)) && machine.state().map().locate_linked(machine.code(), next).is_some()
    };
    let long: Vec<_> = pairs.filter(|pair| is_telling(pair) && program.function_at(pair.0).is_some()).collect();
    let sample = long.iter().step_by(long.len() / SAMPLES + 1);
    2 * sample.clone().filter(|&&(start, next)| edges(machine, start).after == next).count() >= sample.count()
}
