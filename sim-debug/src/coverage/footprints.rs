//! From the instructions that have run to lines, branches and functions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use blessim_core::memory::Map;
use blessim_core::observe::Step;
use blessim_core::{Machine, Space};
use blessim_program::flow::{Edge, edges, walk};
use blessim_program::sdcc::{self, PLACEHOLDERS};
use blessim_program::{LineRange, LineRanges, Scope};

use super::Coverage;
use crate::lines;
use crate::target::Target;

/// The ways in which the instruction at each byte of memory has ended.
#[derive(Clone)]
pub struct Footprints {
    ways: Vec<u8>,
    /// As it was when the code was loaded.
    map: Map,
    code: Space,
}

impl Footprints {
    pub fn new(machine: &Machine) -> Self {
        Self { ways: vec![0; machine.state().bytes().len()], map: machine.state().map().clone(), code: machine.code() }
    }

    #[inline]
    pub fn step(&mut self, step: Step) {
        if let Some(ways) = self.ways.get_mut(step.at).filter(|_| !step.interrupt) {
            *ways |= 1 << u8::from(step.jumped);
        }
    }

    /// Whether the instruction has gone on to the next, and whether it has jumped.
    fn ways(&self, address: u32) -> [u32; 2] {
        let ways = self.map.locate_linked(self.code, address).map_or(0, |at| self.ways[at]);
        [ways & 1, ways >> 1].map(u32::from)
    }

    fn count(&self, address: u32) -> u32 {
        (self.ways(address) != [0, 0]).into()
    }

    /// What has run of the code that is loaded.
    pub fn coverage(&self, target: &mut Target) -> Coverage {
        let (ranges, mut coverage) = (lines::ranges(target), Coverage::default());
        let Jumps { conditional, called, reachable } = Jumps::find(&target.machine, &ranges);
        let machine = &target.machine;
        let mut branches = BTreeMap::<_, (String, Vec<u32>)>::new();
        for range in ranges.all() {
            let Some(path) = listed_path(target, range) else { continue };
            let (start, count) = (range.addresses.start, self.count(range.addresses.start));
            let function = function_starting(target, start, called.contains(&start));
            // SDCC writes a return after an endless loop, too.
            let is_brace = range.tokens().is_some_and(|tokens| tokens.is_empty());
            if is_brace && function.is_none() && !reachable.contains(&start) && count == 0 {
                continue;
            }
            let file = coverage.0.entry(path.clone()).or_default();
            file.is_missing = range.file.path.is_none();
            *file.lines.entry(range.line).or_default() |= if range.is_moved { 0 } else { count };
            // Each module has a copy of a header's static function.
            if let Some(name) = function {
                file.functions.entry(name.into()).or_insert((range.line, 0)).1 |= count;
            }
            for (&address, &destination) in conditional.range(range.addresses.clone()) {
                if !is_arithmetic(target, range, address, destination) {
                    let (form, counts) = branches.entry((path.clone(), range.line)).or_default();
                    // The same instruction at the same place in the line is the same test.
                    let opcode = machine.view(address).get(machine.code(), address);
                    form.push_str(&format!("{}:{opcode:02x}@{} ", sdcc::port(machine.model()).name, address - start));
                    counts.extend(self.ways(address));
                }
            }
        }
        for ((path, line), (form, counts)) in branches {
            coverage.0.entry(path).or_default().branches.entry(line).or_default().insert(form, counts);
        }
        coverage
    }
}

/// Where the instructions that have lines lead.
#[derive(Default)]
struct Jumps {
    /// Each conditional jump, call or return, with where it goes if that is known.
    conditional: BTreeMap<u32, Option<u32>>,
    called: BTreeSet<u32>,
    /// The addresses that some instruction leads to.
    reachable: BTreeSet<u32>,
}

impl Jumps {
    fn find(machine: &Machine, ranges: &LineRanges) -> Self {
        let mut jumps = Self::default();
        walk(machine, ranges.all().iter().map(|range| range.addresses.start), |address, edges, onward| {
            onward.extend(edges.successors().filter(|&next| ranges.at(next).is_some()));
            jumps.reachable.extend(edges.successors());
            let goes_on = |way: &Edge| matches!(*way, Edge::Next(to) | Edge::Jump(to) if to == edges.after);
            for way in &edges.ways {
                let destination =
                    if let Edge::Next(to) | Edge::Jump(to) | Edge::Call(Some(to)) = *way { Some(to) } else { None };
                jumps.called.extend(destination.filter(|_| matches!(way, Edge::Call(_))));
                if destination != Some(edges.after) && edges.ways.iter().any(goes_on) {
                    jumps.conditional.insert(address, destination);
                }
            }
        });
        jumps
    }
}

/// The path under which a line is listed. What a build adds and what system headers bring is not the user's.
fn listed_path(target: &Target, LineRange { file, .. }: &LineRange) -> Option<PathBuf> {
    let are_sources_known = !target.code_map.search_path().files.is_empty();
    let is_own = !are_sources_known && !file.is_assembler && !file.name.ends_with(".h");
    file.path.clone().or(is_own.then(|| (&file.name).into())).filter(|_| !file.name.starts_with(PLACEHOLDERS))
}

/// The function that starts at an address. In assembler, that is a label that is global or is called.
fn function_starting(Target { machine, program, .. }: &Target, address: u32, is_called: bool) -> Option<&str> {
    match program.function_at(address) {
        Some(function) => (function.addresses.start == address).then_some(&*function.name),
        None => {
            let label = program.symbol_at(machine.code().cell(address))?;
            (label.scope == Scope::Global || is_called).then_some(&*label.name)
        }
    }
}

/// Whether a jump is the compiler's way to carry, to compare signed numbers or to copy, and no
/// decision of the programmer's: it repeats a block instruction, or skips one plain instruction.
fn is_arithmetic(Target { machine, program, .. }: &Target, range: &LineRange, address: u32, to: Option<u32>) -> bool {
    let Some(to) = to.filter(|_| !range.file.is_assembler) else { return false };
    let has = |any: &[&str]| range.tokens().is_none_or(|tokens| tokens.has(any));
    let next = edges(machine, address).after;
    let skipped = edges(machine, next);
    if to == address {
        return !has(&["while", "for"]);
    } else if skipped.ways != [Edge::Next(to)] || to > range.addresses.end {
        return false;
    }
    // A macro may hide a condition, so there only what a carry or a sign needs is arithmetic.
    let mnemonic = machine.disassemble(next, &()).0.mnemonic;
    let is_hidden = range.uses_macro(program) && !["INC", "DEC", "XOR"].contains(&&*mnemonic);
    !is_hidden && !has(if to == range.addresses.end { &["if", "?"] } else { &["?"] })
}
