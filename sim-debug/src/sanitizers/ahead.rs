//! What the interrupted code goes on to do with a byte that it is about to access.

use std::ops::Range;

use blessim_core::forecast::{Holder, Writes};
use blessim_core::{Direction, Flow, Machine};
use blessim_program::Program;

use super::code::Code;
use super::handlers::{self, Behaviour};
use super::overlay::{Overlay, Step, Transfer};
use super::partial::Partial;
use super::shadow::{MEMORY, Shadow};
use crate::calls::return_address;
use crate::target::Target;

/// The most instructions that are looked at: enough for a division, or for `memcpy` to copy a small struct.
const FARTHEST: usize = 400;
/// The most instructions between two bytes of one value, and from a branch to the read that it repeats.
const NEAR: usize = 64;
/// The most instructions in which a comparison or a carry decides whether the next byte matters.
const SHORT_CIRCUIT: usize = 6;

/// A change to what the code finds, to see what comes of it.
#[derive(Clone, Copy, Default)]
struct Experiment {
    /// The step whose read of the byte at a place is changed.
    read: (usize, usize),
    /// The bits of it that become unknown, and those that are flipped.
    unknown: u8,
    flipped: u8,
    /// The step whose branch goes the other way.
    inverted: Option<usize>,
}

/// The instructions that come next, if no handler does.
pub struct Ahead<'a> {
    machine: &'a mut Machine,
    pub program: &'a Program,
    code: &'a mut Code,
    shadow: &'a Shadow,
    /// The place in the array of the byte, and how the first instruction accesses it.
    at: usize,
    direction: Direction,
    /// All that depends on the first read of it is unknown in these.
    pub steps: Vec<Step>,
    /// For each of them, whether it may have changed which interrupts come.
    may_mask: Vec<bool>,
}

impl<'a> Ahead<'a> {
    pub fn new(
        Target { machine, program, .. }: &'a mut Target,
        code: &'a mut Code,
        shadow: &'a Shadow,
        at: usize,
        direction: Direction,
    ) -> Self {
        let mut ahead = Self { machine, program, code, shadow, at, direction, steps: Vec::new(), may_mask: Vec::new() };
        (ahead.steps, ahead.may_mask) =
            ahead.run(FARTHEST, Experiment { read: (0, at), unknown: 0xff, ..Experiment::default() });
        ahead
    }

    fn run(&mut self, count: usize, experiment: Experiment) -> (Vec<Step>, Vec<bool>) {
        let (mut overlay, mut steps, mut may_mask) = (Overlay::new(self.machine), Vec::new(), Vec::new());
        let settings = self.machine.architecture().settings().iter().filter_map(|setting| setting.register).take(1);
        let mask = |overlay: &Overlay| settings.clone().map(|reg| overlay.registers[usize::from(reg.0)].value).next();
        let handler_sp = self.shadow.handlers.last().map(|handler| handler.own_sp);
        for number in 0..count {
            let mut read = |_: &mut Machine, it: Transfer| match experiment.read == (number, it.at) {
                true => {
                    Partial::exact(it.value.value ^ u32::from(experiment.flipped)).blurred(experiment.unknown.into())
                }
                false => it.value,
            };
            let before = mask(&overlay);
            let step = overlay.step(self.machine, self.code, experiment.inverted == Some(number), &mut read);
            let sets_device = step.accesses(Direction::Write).any(|it| self.shadow.cells[it.at] & MEMORY == 0);
            let leaves_handler = step.flow == Flow::Return && Some(step.sp.value) == handler_sp;
            let is_last = !step.is_followed || leaves_handler || overlay.pc == return_address(self.machine);
            let is_again = number > 0 && step.pc == self.machine.pc() && step.access(self.at, self.direction).is_some();
            let is_back = is_again && step.sp.value == self.machine.stack_pointer() && number > 2 * NEAR;
            may_mask.push(sets_device || mask(&overlay) != before);
            steps.push(step);
            if is_last || is_back {
                break;
            }
        }
        (steps, may_mask)
    }

    pub fn machine(&self) -> &Machine {
        self.machine
    }

    /// What the handlers at some vectors may do if they come after the first instruction.
    pub fn explore(&mut self, vectors: &[u32]) -> Vec<Behaviour> {
        let mut overlay = Overlay::new(self.machine);
        overlay.step(self.machine, self.code, false, &mut |_, read| read.value);
        handlers::explore(self.machine, self.program, self.code, self.shadow, &overlay, vectors)
    }

    /// The same for the handlers that can come in a gap between two masks, before the step `end`.
    pub fn explore_gap(&mut self, end: usize) -> Vec<Behaviour> {
        let mut overlay = Overlay::new(self.machine);
        let mut writes = Writes::default();
        for number in 0..end.saturating_sub(1) {
            let step = overlay.step(self.machine, self.code, false, &mut |_, read| read.value);
            for it in step.accesses(Direction::Write).filter(|it| self.shadow.cells[it.at] & MEMORY == 0) {
                let old = u32::from(self.machine.state().bytes()[it.at]);
                // A forecast takes any change for one that may enable an interrupt.
                match old & !it.value.value {
                    0 => writes.0.insert(Holder::Cell(it.space, it.address), old ^ it.value.value),
                    _ => writes.0.remove(&Holder::Cell(it.space, it.address)),
                };
            }
            if !self.may_mask[number] || self.may_mask[number + 1] {
                continue;
            }
            for (number, (new, old)) in (0..).zip(overlay.registers.iter().zip(self.machine.state().regs.0)) {
                writes.0.insert(Holder::Register(number), new.value ^ old);
            }
            let vectors = handlers::coming(self.machine, self.shadow, &writes);
            if !vectors.is_empty() {
                return handlers::explore(self.machine, self.program, self.code, self.shadow, &overlay, &vectors);
            }
        }
        Vec::new()
    }

    /// The places of the bytes among `bytes` that the first instruction accesses in the same direction.
    pub fn first_part(&self, bytes: &Range<usize>) -> Vec<usize> {
        self.steps[0].accesses(self.direction).map(|it| it.at).filter(|at| bytes.contains(at)).collect()
    }

    /// The address of a later instruction that accesses another part of the value in `bytes`, and whether it does so
    /// only if the first part is otherwise, as after a carry.
    pub fn second_part(&mut self, bytes: &Range<usize>) -> Option<(u32, bool)> {
        let (first, direction) = (self.first_part(bytes), self.direction);
        let has_other =
            |step: &Step| step.accesses(direction).any(|it| bytes.contains(&it.at) && !first.contains(&it.at));
        let has_same = |step: &Step| step.access(self.at, direction).is_some();
        let goes_round = |step: &Step| step.pc == self.steps[0].pc && has_same(step);
        let mut near = self.steps.iter().enumerate().take(NEAR).skip(1).take_while(|(_, step)| !goes_round(step));
        if let Some((second, step)) = near.find(|(_, step)| has_other(step)) {
            // A look at one byte may be followed by a masked access to the whole.
            let is_apart = self.may_mask[..second].contains(&true)
                && self
                    .steps
                    .iter()
                    .take(second + SHORT_CIRCUIT)
                    .skip(1)
                    .any(|step| has_same(step) && !goes_round(step));
            return (!is_apart).then_some((step.pc, false));
        }
        let branch = self.steps.iter().take(SHORT_CIRCUIT).position(Step::branches_on_unknown)?;
        let (steps, may_mask) =
            self.run(branch + SHORT_CIRCUIT, Experiment { inverted: Some(branch), ..Experiment::default() });
        let second = steps.iter().position(has_other).filter(|&second| !may_mask[..second].contains(&true))?;
        Some((steps[second].pc, true))
    }

    /// The instructions that go on to access all of `bytes` in the same direction, whatever the first one holds.
    pub fn whole_copy(&self, bytes: &Range<usize>) -> Option<Vec<u32>> {
        let (mut left, mut copying) = (Vec::from_iter(bytes.clone()), Vec::new());
        for step in self.steps.iter().take_while(|step| !step.branches_on_unknown()) {
            let count = left.len();
            left.retain(|&at| step.access(at, self.direction).is_none());
            copying.extend((left.len() < count).then_some(step.pc));
            if left.is_empty() {
                return Some(copying).filter(|copying| copying.len() > 1);
            }
        }
        None
    }

    /// The next instruction that writes the byte, unless that is the first.
    pub fn next_write(&self) -> Option<usize> {
        self.steps.iter().position(|step| step.access(self.at, Direction::Write).is_some()).filter(|&write| write > 0)
    }

    /// The bits that the step `write` stores from these bits of the first read, and not from a newer one.
    pub fn stale_bits(&mut self, write: usize, bits: u8) -> u8 {
        let (at, newest) =
            (self.at, self.steps[..=write].iter().rposition(|it| it.access(self.at, Direction::Read).is_some()));
        let mut depending = |read| {
            let (steps, _) =
                self.run(write + 1, Experiment { read: (read, at), unknown: bits, ..Experiment::default() });
            steps.get(write).and_then(|step| step.access(at, Direction::Write)).map_or(0, |it| it.value.unknown as u8)
        };
        depending(0) & !newest.filter(|&newest| newest > 0).map_or(0, depending)
    }

    /// Whether the step `write` undoes a change to these bits that comes after the first read. With a newer read, it
    /// may keep them, and only store a copy of their old values in other bits.
    pub fn loses(&mut self, write: usize, bits: u8) -> bool {
        let is_read_again = self.steps[1..=write].iter().any(|step| step.access(self.at, Direction::Read).is_some());
        self.stale_bits(write, bits) & if is_read_again { bits } else { 0xff } != 0
    }

    /// The last step of a loop that reads the byte once more, and starts again unless the two reads agree.
    pub fn retry_unless_equal(&mut self) -> Option<usize> {
        let at = self.at;
        let again =
            1 + self.steps.iter().take(2 * NEAR).skip(1).position(|it| it.access(at, Direction::Read).is_some())?;
        let branch = self.retry(Experiment { read: (again, at), flipped: 1, ..Experiment::default() }, again)?;
        self.steps[branch].branches_on_unknown().then_some(branch)
    }

    /// Whether the first instruction is soon run again if a later read finds some bits flipped, as `flips` gives them.
    pub fn is_retried_on(&mut self, flips: impl Fn(usize) -> u8) -> bool {
        let steps = self.steps.iter().enumerate().take(NEAR);
        let reads = steps.flat_map(|(number, step)| step.accesses(Direction::Read).map(move |it| (number, it.at)));
        let reads: Vec<_> = reads.filter(|&(_, at)| flips(at) != 0).take(1).collect();
        reads
            .into_iter()
            .any(|read| self.retry(Experiment { read, flipped: flips(read.1), ..Experiment::default() }, 0).is_some())
    }

    /// The branch at which an experiment goes another way, if that comes to a step again sooner, and does nothing else.
    fn retry(&mut self, experiment: Experiment, repeated: usize) -> Option<usize> {
        let (steps, may_mask) = self.run(experiment.read.0 + 3 * NEAR, experiment);
        let branch = steps.iter().zip(&self.steps).position(|(other, own)| other.pc != own.pc)?.checked_sub(1)?;
        let (pc, sp) = (self.steps[repeated].pc, self.steps[repeated].sp.value);
        // A test that the code only comes to by going round a loop is the start of the next pass.
        let goes_back = |it: &[Step]| it[0].flow == Flow::Jump && it[1].pc < it[0].pc && it[0].sp.value == sp;
        if repeated == 0 && self.steps[..=branch].windows(2).any(goes_back) {
            return None;
        }
        let delay = |steps: &[Step]| steps[branch + 1..].iter().position(|step| (step.pc, step.sp.value) == (pc, sp));
        let sooner = delay(&steps).filter(|&sooner| delay(&self.steps).is_none_or(|later| sooner < later))?;
        (branch < experiment.read.0 + NEAR && !may_mask[branch..=branch + sooner].contains(&true)).then_some(branch)
    }
}
