//! Divides one function's code among its lines.
//!
//! SDCC records only where lines start, and does so before its peephole optimiser runs. That has three consequences:
//!
//! - A line whose code was removed shares its address with the next line that has some.
//! - When the optimiser replaces some instructions, the records that lay between them move to the front of the
//!   replacement. So a line may seem to start with the end of the line before it, such as the test of an `if`
//!   or the store of an assignment.
//! - The jump that ends a statement is often recorded under the line after it.
//!
//! The tokens of the source tell which line such code really comes from. Where they cannot, it is added to the range
//! before it: a line with no range is left out of coverage, whereas one with a wrong range would count as run.

use std::ops::Range;
use std::sync::Arc;

use blessim_core::lift::{Arg, Node};
use blessim_core::{Access, Cell, Machine};

use super::LineRange;
use crate::Program;
use crate::flow::{Edge, Edges, edges};
use crate::statements::LineTokens;

/// The most instructions that a replacement of the peephole optimiser has, up to and including a conditional jump.
const LONGEST_MOVED_TEST: usize = 6;

/// The ranges of the function at `addresses`. `lines` are its records, in order of address and then of line.
/// Without the `code`, each line starts where it is recorded.
pub(super) fn divide(
    code: Option<&Machine>,
    program: &Program,
    addresses: Range<u32>,
    lines: &[LineRange],
) -> Vec<LineRange> {
    let Range { start, end } = addresses;
    let mut division = Division { code, program, start, end, ranges: Vec::new() };
    let mut groups = lines.chunk_by(|a, b| a.addresses.start == b.addresses.start).peekable();
    while let Some(sharing) = groups.next() {
        let next = groups.peek().map_or(end, |next| next[0].addresses.start);
        division.add_group(sharing, sharing[0].addresses.start..next);
    }
    let mut ranges = division.ranges;
    if let Some(first) = ranges.first_mut() {
        first.addresses.start = start;
    }
    mark_moved(&mut ranges);
    ranges
}

/// Marks each range that is out of the order of the source, if its line has another that is in order.
fn mark_moved(ranges: &mut [LineRange]) {
    let is_in_order = |n: usize| {
        let own = &ranges[n];
        let is_in_file = |other: &&LineRange| Arc::ptr_eq(&other.file, &own.file);
        let before = ranges[..n].iter().rfind(is_in_file);
        // The code of a loop's head follows that of its body.
        let after = ranges[n + 1..].iter().filter(is_in_file).find(|it| it.line >= own.line || !is_loop_head(it));
        before.is_none_or(|before| before.line <= own.line) && after.is_none_or(|after| own.line <= after.line)
    };
    let (in_order, others): (Vec<_>, Vec<_>) = (0..ranges.len()).partition(|&n| is_in_order(n));
    for n in others {
        ranges[n].is_moved = in_order.iter().any(|&home| ranges[home].is_same_line(&ranges[n]));
    }
}

/// Whether the source of a line is known, and has one of these tokens.
fn has(line: &LineRange, any: &[&str]) -> bool {
    line.tokens().is_some_and(|tokens| tokens.has(any))
}

fn is_loop_head(line: &LineRange) -> bool {
    has(line, &["for", "while"])
}

struct Division<'a> {
    code: Option<&'a Machine>,
    program: &'a Program,
    /// The function's entry, and the address after its last instruction.
    start: u32,
    end: u32,
    ranges: Vec<LineRange>,
}

impl Division<'_> {
    /// Adds the `code` that follows the records of the lines `sharing` one address.
    fn add_group(&mut self, sharing: &[LineRange], mut code: Range<u32>) {
        if let Some(head) = sharing.iter().find(|line| self.resumes_in(line, &code)) {
            return self.add(Some(head), code);
        }
        let last = &sharing[sharing.len() - 1];
        while !code.is_empty()
            && let Some((owner, after)) = self.foreign_start(sharing, &code)
            && owner.map_or(!self.ranges.is_empty(), |owner| !owner.is_same_line(last))
        {
            self.extend_or_add(owner, code.start..after);
            code.start = after;
        }
        // `return;` and `break;` have no code but a jump. Without one, this is another line's.
        let is_foreign = last.tokens().is_some_and(LineTokens::only_jumps) && !self.has_jump(&code);
        if !code.is_empty() {
            self.add(Some(last).filter(|_| !is_foreign || self.ranges.is_empty()), code);
        }
    }

    /// Gives some code to a line, or with none to the range before it.
    fn add(&mut self, owner: Option<&LineRange>, code: Range<u32>) {
        if let Some(owner) = owner {
            self.ranges.push(LineRange { addresses: code, ..owner.clone() });
        } else if let Some(before) = self.ranges.last_mut() {
            before.addresses.end = code.end;
        }
    }

    /// The same, but a line that has the range before it gets no second one.
    fn extend_or_add(&mut self, owner: Option<&LineRange>, code: Range<u32>) {
        self.add(owner.filter(|owner| self.ranges.last().is_none_or(|before| !before.is_same_line(owner))), code);
    }

    /// Whether `code` goes on with an earlier line, as the step and the test of a loop do after its body.
    fn resumes_in(&self, line: &LineRange, code: &Range<u32>) -> bool {
        let before = self.ranges.last().filter(|before| Arc::ptr_eq(&before.file, &line.file));
        // A loop whose body always leaves it has a record there too, but no code.
        let jumps_back = |machine| {
            let is_back = |way: &Edge| matches!(*way, Edge::Jump(to) if (self.start..=code.start).contains(&to));
            instructions(machine, code).any(|edges| edges.ways.iter().any(is_back))
        };
        before.is_some_and(|before| line.line < before.line)
            && (!is_loop_head(line) || self.code.is_none_or(jumps_back))
    }

    /// Whether some code jumps or returns without a test before that. It is assumed to if the code is not loaded.
    fn has_jump(&self, code: &Range<u32>) -> bool {
        let goes_on = |edges: &Edges| matches!(edges.ways[..], [Edge::Next(_) | Edge::Call(_)]);
        let first_jump = |machine| instructions(machine, code).find(|edges| !goes_on(edges));
        self.code.is_none_or(|machine| first_jump(machine).is_some_and(|jump| jump.ways.len() == 1))
    }

    /// If `code` starts with instructions that may not be those of the last of the lines `sharing` it: the line that
    /// they come from, or none if that is the line before these, and the address after them.
    fn foreign_start<'l>(&self, sharing: &'l [LineRange], code: &Range<u32>) -> Option<(Option<&'l LineRange>, u32)> {
        let machine = self.code?;
        let first = Some(edges(machine, code.start)).filter(|first| first.after > code.start)?;
        let after = first.after.min(code.end);
        match first.ways[..] {
            [Edge::Return] if code.end == self.end => None,
            [Edge::Jump(_) | Edge::Return] => {
                // Constants may follow a function's last instruction.
                let after = if code.end == self.end { code.end } else { after };
                Some((self.owner_of_jump(sharing, &first, code.start, after == code.end), after))
            }
            _ if is_test(&first, code.start) => Some((self.owner_of_test(sharing), after)),
            _ if self.ends_assignment_before(sharing, code.start) => Some((None, after)),
            _ => {
                let mut at = code.start;
                let mut window = instructions(machine, code).take(LONGEST_MOVED_TEST);
                let test = window.find(|edges| {
                    let is_plain = matches!(edges.ways[..], [Edge::Next(_)]);
                    at = if is_plain { edges.after } else { at };
                    !is_plain
                });
                let after = test.filter(|test| is_test(test, at))?.after.min(code.end);
                Some((self.owner_of_moved_test(sharing)?, after))
            }
        }
    }

    /// Whether an instruction stores a variable that the last range assigns and has not stored, and that no line
    /// `sharing` it assigns.
    fn ends_assignment_before(&self, sharing: &[LineRange], address: u32) -> bool {
        let Some((machine, before)) = self.code.zip(self.ranges.last()) else { return false };
        let assigns = |line: &LineRange, name: &str| line.tokens().map(|tokens| tokens.assigns(name));
        let is_assigned = |name: &str| {
            assigns(before, name) == Some(true) && sharing.iter().all(|line| assigns(line, name) == Some(false))
        };
        let is_stored = |cell| {
            let later = instructions(machine, &before.addresses).map(|edges| edges.after);
            let starts = [before.addresses.start].into_iter().chain(later).filter(|at| before.addresses.contains(at));
            starts.flat_map(|at| stored_cells(machine, at)).any(|stored| stored == cell)
        };
        stored_cells(machine, address)
            .any(|cell| self.program.symbol_at(cell).is_some_and(|it| is_assigned(&it.name)) && !is_stored(cell))
    }

    /// The line of a conditional jump at the start of some code; none, if it is the line before those `sharing` it.
    fn owner_of_test<'l>(&self, sharing: &'l [LineRange]) -> Option<&'l LineRange> {
        self.owner_of_moved_test(sharing).unwrap_or_else(|| {
            let decides = sharing.iter().rfind(|line| line.tokens().is_none_or(LineTokens::decides));
            decides.or_else(|| sharing.iter().rfind(|line| line.uses_macro(self.program)))
        })
    }

    /// The same, but only if there is a sign that the first conditional jump of the code is not the last line's.
    fn owner_of_moved_test<'l>(&self, sharing: &'l [LineRange]) -> Option<Option<&'l LineRange>> {
        // In `if (a) break;` the test and the jump become one instruction, which is recorded under the next line.
        if self.code_before(&["if", "switch"]).is_some_and(|code| code.iter().all(|edges| edges.ways.len() == 1)) {
            return Some(None);
        }
        let (last, earlier) = sharing.split_last()?;
        let has_range = |line: &LineRange| self.ranges.last().is_some_and(|before| before.line >= line.line);
        let has_body_here = |line: &&LineRange| sharing.iter().any(|body| guards(line, body));
        if let Some(head) = earlier.iter().filter(|line| has(line, &["if"]) && !has_range(line)).find(has_body_here) {
            return Some(Some(head));
        }
        // A condition with several tests may have lost only the later ones.
        let before = self.ranges.last().filter(|before| has(before, &["&&", "||", "switch"]))?;
        let is_first_test = before.addresses.end == last.addresses.start;
        let has_lost_body = is_first_test && earlier.iter().any(|body| guards(before, body));
        (has_lost_body || last.tokens().is_some_and(LineTokens::needs_no_test)).then_some(None)
    }

    /// The line of a `jump` or a return that is always taken. `is_all` says that the lines `sharing` its `address`
    /// have no other code.
    fn owner_of_jump<'l>(
        &self,
        sharing: &'l [LineRange],
        jump: &Edges,
        address: u32,
        is_all: bool,
    ) -> Option<&'l LineRange> {
        // A `switch` ends with the jump to its default, whose place a `case` that was removed would take.
        let is_end_of_switch = self
            .code_before(&["switch"])
            .and_then(|mut code| code.pop())
            .is_some_and(|last| last.successors().any(|to| to == address));
        if is_end_of_switch {
            return None;
        } else if let Some(switch) = sharing.iter().find(|line| has(line, &["switch"])) {
            return Some(switch);
        }
        let last = &sharing[sharing.len() - 1];
        // Unless the test of an `if` skips this jump, it may have taken the place of the `break` that it guards.
        let test = self.code_before(&["if"]).and_then(|mut code| code.pop()).filter(|test| test.ways.len() > 1);
        let guard = test.filter(|test| !test.ways.contains(&Edge::Jump(jump.after))).and(self.ranges.last());
        let codeless_ifs = || sharing.iter().filter(|line| has(line, &["if"]));
        let is_folded = |line: &LineRange| guard.into_iter().chain(codeless_ifs()).any(|guard| guards(guard, line));
        // If that line is recorded at the jump itself, nothing tells which of the two it is.
        if address == last.addresses.start && sharing.iter().any(is_folded) {
            return None;
        }
        let leaves = jump.successors().all(|to| !(self.start..self.end).contains(&to));
        let can_be_it = |line: &&LineRange| match line.tokens() {
            Some(_) if jump.ways == [Edge::Return] => line.uses_macro(self.program),
            Some(tokens) if leaves => tokens.invoked_names().next().is_some(),
            Some(_) if jump.ways == [Edge::Jump(address)] => is_loop_head(line) || line.uses_macro(self.program),
            Some(_) => is_all && line.uses_macro(self.program),
            // Without the text, only the closing brace of the function is known for what it is.
            None => !(line.is_same_line(last) && jump.after >= self.end),
        };
        // No line starts by jumping away from the rest of its code.
        let mut possible = sharing.iter().filter(|line| (is_all || !line.is_same_line(last)) && !is_folded(line));
        possible.clone().find(|line| line.tokens().is_some_and(LineTokens::jumps)).or_else(|| possible.rfind(can_be_it))
    }

    /// The instructions of the last range, if its line has one of these keywords.
    fn code_before(&self, keywords: &[&str]) -> Option<Vec<Edges>> {
        let before = self.ranges.last().filter(|before| has(before, keywords))?;
        Some(instructions(self.code?, &before.addresses).collect())
    }
}

/// Whether `body` starts with the first statement under the condition that `head` ends in.
fn guards(head: &LineRange, body: &LineRange) -> bool {
    head.tokens().zip(body.tokens()).is_some_and(|(head, body)| head.guards(body))
}

/// The ways out of each instruction in some code.
fn instructions(machine: &Machine, code: &Range<u32>) -> impl Iterator<Item = Edges> {
    let Range { start: mut address, end } = *code;
    std::iter::from_fn(move || {
        let edges = (address < end).then(|| edges(machine, address))?;
        address = edges.after.max(address + 1);
        Some(edges)
    })
}

/// The cells at fixed addresses that the instruction at `address` writes.
fn stored_cells(machine: &Machine, address: u32) -> impl Iterator<Item = Cell> {
    machine.lift_whole(address).nodes().into_iter().filter_map(|node| match node {
        Node::Store(space, Arg::Constant(to), _, access) if access != Access::Register => Some(space.cell(to)),
        _ => None,
    })
}

/// Whether the instruction at `address` is conditional. One that repeats itself is no test of the programmer's.
fn is_test(edges: &Edges, address: u32) -> bool {
    edges.ways.len() > 1 && !edges.ways.contains(&Edge::Jump(address))
}
