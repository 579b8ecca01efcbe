//! Variables that a handler can use in the middle of an access to them.

use std::ops::Range;

use blessim_core::forecast::Writes;
use blessim_core::{Direction, Machine};

use super::ahead::Ahead;
use super::code::Code;
use super::handlers::{self, Behaviour, CallChain};
use super::overlay::Transfer;
use super::shadow::Shadow;
use super::variables::Variable;
use super::{reentry, sites};
use crate::findings::{Finding, Site};
use crate::lines;
use crate::target::Target;

/// The sizes of the structs that count as one value when they are copied whole.
const RECORDS: Range<usize> = 3..17;

/// An access that takes more than one instruction.
enum Window {
    /// To the value in these bytes, of which the first instruction accesses those listed.
    Parts(Range<usize>, Vec<usize>),
    /// The byte is read, and written back by this step.
    Update(usize),
}

/// A handler's access that spoils a window.
struct Conflict {
    /// What the interrupted code does, and the address of the instruction that ends it if that says more.
    action: &'static str,
    end: Option<u32>,
    vector: u32,
    direction: Direction,
    chain: CallChain,
    /// The bits of the byte that it is about, and whether it is about the struct around that.
    bits: u8,
    is_of_record: bool,
}

/// Examines an access that the next instruction makes to a byte which handlers use too.
pub fn examine(
    target: &mut Target,
    code: &mut Code,
    shadow: &mut Shadow,
    at: usize,
    direction: Direction,
) -> Option<Finding> {
    let vectors = handlers::coming(&mut target.machine, shadow, &Writes::default());
    if vectors.is_empty() {
        let is_read_by_main = direction == Direction::Read && !target.machine.in_interrupt();
        return is_read_by_main.then(|| examine_masked_read(target, code, shadow, at))?;
    }
    let ranges = lines::ranges(target);
    let site = (target.machine.pc(), target.machine.stack_pointer());
    let is_retried = shadow.retried.contains(&site);
    let has_unnamed = reentry::has_unnamed_locals(target, target.machine.linked_pc());
    let mut ahead = Ahead::new(target, code, shadow, at, direction);
    let first = *ahead.steps[0].access(at, direction)?;
    let cell = first.space.cell(first.address);

    if let Some(frame) = reentry::Frame::at(&ahead, cell, at, has_unnamed) {
        let behaviours = ahead.explore(&vectors);
        let found = frame.finding(target, &behaviours);
        if found.is_some() || !frame.has_bits {
            return found;
        }
        ahead = Ahead::new(target, code, shadow, at, direction);
    }

    let variable = Variable::at(ahead.machine(), ahead.program, cell, 0xff);
    let retry = if direction == Direction::Read { ahead.retry_unless_equal() } else { None };
    let retried: Vec<_> =
        ahead.steps[..retry.map_or(0, |branch| branch + 1)].iter().map(|it| (it.pc, it.sp.value)).collect();
    let places = |addresses: &Range<u32>| {
        let start = at.wrapping_sub((first.address - addresses.start) as usize);
        start..start + addresses.len()
    };
    let line_of = |machine: &Machine, pc| ranges.at(sites::linked(machine, pc));
    let is_in_line = |machine: &Machine, pc| match (line_of(machine, site.0), line_of(machine, pc)) {
        (Some(own), Some(other)) => own.is_same_line(other),
        (own, other) => own.is_none() && other.is_none(),
    };

    let mut windows = Vec::new();
    if direction == Direction::Write || !is_retried && retry.is_none() {
        let number = places(&variable.number);
        if ahead
            .second_part(&number)
            .is_some_and(|(pc, is_conditional)| !is_conditional || is_in_line(ahead.machine(), pc))
        {
            windows.push(Window::Parts(number.clone(), ahead.first_part(&number)));
        }
        if let Some(record) =
            variable.record.as_ref().map(places).filter(|it| RECORDS.contains(&it.len()) && *it != number)
            && ahead.whole_copy(&record).is_some_and(|all| all.into_iter().all(|pc| is_in_line(ahead.machine(), pc)))
        {
            windows.push(Window::Parts(record.clone(), ahead.first_part(&record)));
        }
    }
    let write = ahead.next_write().filter(|_| direction == Direction::Read);
    windows.extend(write.filter(|&write| ahead.stale_bits(write, 0xff) != 0).map(Window::Update));

    let mut conflict = None;
    if !windows.is_empty() {
        let behaviours = ahead.explore(&vectors);
        let mut pairs =
            windows.iter().rev().flat_map(|window| behaviours.iter().map(move |behaviour| (window, behaviour)));
        conflict = pairs.find_map(|(window, behaviour)| match window {
            Window::Update(write) => lost_update(&mut ahead, first, *write, variable.is_bit, behaviour),
            Window::Parts(bytes, part) => {
                let torn = if direction == Direction::Read { torn_read } else { torn_write };
                let conflict = torn(&mut ahead, bytes, part, behaviour)?;
                Some(Conflict { is_of_record: bytes.len() != variable.number.len(), ..conflict })
            }
        });
    }
    shadow.retried.extend(retried);
    conflict.map(|conflict| finding(target, first, conflict))
}

/// A byte may be read under one mask and written back under the next.
fn examine_masked_read(target: &mut Target, code: &mut Code, shadow: &Shadow, at: usize) -> Option<Finding> {
    let has_unnamed = reentry::has_unnamed_locals(target, target.machine.linked_pc());
    let mut ahead = Ahead::new(target, code, shadow, at, Direction::Read);
    let (first, write) = (*ahead.steps[0].access(at, Direction::Read)?, ahead.next_write()?);
    let cell = first.space.cell(first.address);
    let is_local = |ahead: &Ahead| reentry::Frame::at(ahead, cell, at, has_unnamed).is_some_and(|it| !it.has_bits);
    if ahead.stale_bits(write, 0xff) == 0 || is_local(&ahead) {
        return None;
    }
    let is_bit = Variable::at(ahead.machine(), ahead.program, cell, 0xff).is_bit;
    let conflict = ahead.explore_gap(write).iter().find_map(|it| lost_update(&mut ahead, first, write, is_bit, it))?;
    Some(finding(target, first, conflict))
}

impl Conflict {
    fn new(action: &'static str, behaviour: &Behaviour, direction: Direction, at: usize) -> Option<Self> {
        let chain = if direction == Direction::Read { &behaviour.reads } else { &behaviour.writes }.get(&at)?.clone();
        Some(Self { action, end: None, vector: behaviour.vector, direction, chain, bits: 0xff, is_of_record: false })
    }
}

/// Whether `holds` for one of the bytes in `part`, and for one of the others.
fn is_on_both_sides(bytes: &Range<usize>, part: &[usize], holds: impl Fn(usize) -> bool) -> bool {
    part.iter().any(|&at| holds(at)) && bytes.clone().any(|at| !part.contains(&at) && holds(at))
}

/// A value is torn only if both parts can change. An `int` that serves as a flag is not.
fn torn_read(ahead: &mut Ahead, bytes: &Range<usize>, part: &[usize], behaviour: &Behaviour) -> Option<Conflict> {
    let is_torn = is_on_both_sides(bytes, part, |at| behaviour.changes(at) != 0)
        && !ahead.is_retried_on(|at| if bytes.contains(&at) { 0 } else { behaviour.changes(at) });
    let changed = part.iter().copied().find(|&at| behaviour.changes(at) != 0).filter(|_| is_torn)?;
    Conflict::new("is read in several steps", behaviour, Direction::Write, changed)
}

fn torn_write(ahead: &mut Ahead, bytes: &Range<usize>, part: &[usize], behaviour: &Behaviour) -> Option<Conflict> {
    const ACTION: &str = "is written in several steps";
    let old = |at: usize| u32::from(ahead.machine().state().bytes()[at]);
    let new = |at| ahead.steps.iter().find_map(|step| step.access(at, Direction::Write)).map(|it| it.value);
    let is_changed =
        |at| new(at).is_some_and(|new| new.unknown != 0 || new.value != old(at)) || behaviour.changes(at) != 0;
    // An `int` may serve as a flag, or as a short index that the handler counts and this clears.
    let is_small =
        |at| new(at).is_none_or(|new| new.value | new.unknown <= 1) && (old(at) <= 1 || behaviour.changes(at) != 0);
    if bytes.clone().all(is_small) && !is_on_both_sides(bytes, part, is_changed) {
        return None;
    }
    if is_on_both_sides(bytes, part, |at| behaviour.reads.contains_key(&at)) {
        return Conflict::new(
            ACTION,
            behaviour,
            Direction::Read,
            *part.iter().find(|at| behaviour.reads.contains_key(at))?,
        );
    }
    let is_mixed = is_on_both_sides(bytes, part, |at| behaviour.writes.contains_key(&at))
        && is_on_both_sides(bytes, part, is_changed)
        && bytes.clone().any(|at| behaviour.changes(at) != 0);
    Conflict::new(
        ACTION,
        behaviour,
        Direction::Write,
        *part.iter().find(|at| is_mixed && behaviour.writes.contains_key(at))?,
    )
}

/// What a handler has changed is lost if those bits are written back from the older read.
fn lost_update(
    ahead: &mut Ahead,
    first: Transfer,
    write: usize,
    is_bit: bool,
    behaviour: &Behaviour,
) -> Option<Conflict> {
    let changed = behaviour.changes(first.at);
    // Bits that share a byte are variables of their own.
    let groups = if is_bit { (0..8).map(|bit| changed & 1 << bit).collect() } else { vec![changed] };
    let bits = groups.into_iter().find(|&bits| bits != 0 && ahead.loses(write, bits))?;
    let conflict = Conflict::new("is read, changed and written back", behaviour, Direction::Write, first.at)?;
    Some(Conflict { end: Some(ahead.steps[write].pc), bits, ..conflict })
}

fn finding(target: &mut Target, first: Transfer, conflict: Conflict) -> Finding {
    let Conflict { action, end, vector, direction, chain, bits, is_of_record } = conflict;
    let variable = Variable::at(&target.machine, &target.program, first.space.cell(first.address), bits);
    let path = variable.path.rsplit_once('.').filter(|_| is_of_record).map_or(&*variable.path, |(record, _)| record);
    let handler = sites::handler_name(target, vector);
    let verb = if direction == Direction::Read { "read" } else { "write" };
    let mut sites = sites::of_chain("", &sites::running(target));
    let end = end
        .map(|pc| Site::new("it is written back here", &lines::describe(target, sites::linked(&target.machine, pc))));
    if let Some(end) = end.filter(|end| end.line.is_some() && end.line != sites[0].line) {
        sites.insert(1, end);
    }
    let chain: Vec<_> = chain.into_iter().map(|address| lines::describe(target, address)).collect();
    sites.extend(sites::of_chain(&format!("{handler} {verb}s it here"), &chain));
    let message = format!("`{path}` {action}, and {handler} can {verb} it in between");
    Finding { kind: "race".into(), subject: variable.name.clone(), message, sites, notes: Vec::new() }
}
