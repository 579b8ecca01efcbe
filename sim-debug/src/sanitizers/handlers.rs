//! What handlers would do to variables if they came now, once or many times.
//!
//! A handler is run speculatively from the machine's present state, down both ways of each branch that depends on a device
//! or on what handlers change. So one that a flag or an index keeps away from a variable is seen to stay away.

use blessim_core::forecast::{Outlook, Writes};
use blessim_core::lift::Then;
use blessim_core::{Access, Direction, Flow, Machine, Reg, marks};
use blessim_program::Program;
use rustc_hash::FxHashMap;

use super::code::Code;
use super::overlay::{Overlay, Step, Transfer};
use super::partial::Partial;
use super::shadow::{BITS, MEMORY, REGISTER, Shadow, VARIABLE};
use super::sites::linked;

/// The most instructions that one run of a handler is followed for, and that all are together.
const MOST_STEPS: usize = 6_000;
const MOST_STEPS_IN_ALL: usize = 40_000;
/// The most times that the handlers come.
const MOST_ROUNDS: usize = 24;
/// After so many rounds, or so many visits to one instruction, a byte that still changes may be anything. That
/// spares counting through a counter's values, and does not hold for a byte of bit variables.
const PATIENCE: usize = 3;
/// The deepest that calls are followed.
const DEEPEST: usize = 12;

/// The linked addresses of an instruction and of the calls that lead to it, innermost first.
pub type CallChain = Vec<u32>;

/// What one handler may do. Bytes are named by their places in the array.
#[derive(Default)]
pub struct Behaviour {
    pub vector: u32,
    /// Where it reads a byte that it has not written before.
    pub reads: FxHashMap<usize, CallChain>,
    pub writes: FxHashMap<usize, CallChain>,
    /// The bits that may differ when it returns.
    pub changed: FxHashMap<usize, u8>,
    /// Each address that it calls or jumps to, and where it does so first.
    pub reached: FxHashMap<u32, CallChain>,
    /// Whether it may return to other code. What it changes may then be put back before the interrupted code goes on.
    pub switches_tasks: bool,
    /// Whether it returns at all. A vector with no handler may lead into `main`.
    pub returns: bool,
}

impl Behaviour {
    pub fn changes(&self, at: usize) -> u8 {
        self.changed.get(&at).copied().unwrap_or(0)
    }
}

/// The vectors of the interrupts that the CPU would take now or after some writes, and whose devices can ask for them.
pub fn coming(machine: &mut Machine, shadow: &Shadow, writes: &Writes) -> Vec<u32> {
    let mut vectors = Vec::new();
    for source in machine.interrupts(writes).into_iter().filter(|source| source.is_enabled) {
        let is_presumed = !machine.in_interrupt() && source.handler.is_some_and(|it| shadow.presumed.contains(&it));
        if is_presumed || !matches!(source.outlook, Outlook::Never(_)) {
            vectors.extend(source.handler.as_ref().map_or(&shadow.vectors[..], std::slice::from_ref));
        }
    }
    vectors.retain(|&vector| shadow.handlers.iter().all(|running| running.vector != vector));
    vectors.sort_unstable();
    vectors.dedup();
    vectors
}

/// What the handlers at some vectors may do if they interrupt `start`, but for those that switch tasks.
pub fn explore(
    machine: &mut Machine,
    program: &Program,
    code: &mut Code,
    shadow: &Shadow,
    start: &Overlay,
    vectors: &[u32],
) -> Vec<Behaviour> {
    let mut explorer = Explorer::new(program, code, shadow, start);
    explorer.world.any_device_may_run = vectors.iter().any(|vector| shadow.presumed.contains(vector));
    let mut behaviours: Vec<_> = vectors.iter().map(|&vector| Behaviour { vector, ..Behaviour::default() }).collect();
    for round in 0..MOST_ROUNDS {
        let mut has_news = false;
        for behaviour in behaviours.iter_mut().filter(|behaviour| !behaviour.switches_tasks) {
            explorer.run(machine, behaviour);
            for (&at, &bits) in &behaviour.changed {
                let known = explorer.world.changed.entry(at).or_default();
                if bits & !*known != 0 {
                    let widens = round >= PATIENCE && *known != 0 && shadow.cells[at] & BITS == 0;
                    (*known, has_news) = (if widens { 0xff } else { *known | bits }, true);
                }
            }
        }
        if !has_news {
            break;
        }
    }
    behaviours.retain(|behaviour| behaviour.returns && !behaviour.switches_tasks);
    behaviours
}

/// What the handler at an address may do, whatever the variables hold and as they are now.
pub fn survey(machine: &mut Machine, program: &Program, code: &mut Code, shadow: &Shadow, address: u32) -> Behaviour {
    let (start, mut behaviour) = (Overlay::new(machine), Behaviour { vector: address, ..Behaviour::default() });
    for hides_variables in [true, false] {
        let mut explorer = Explorer::new(program, code, shadow, &start);
        (explorer.world.hides_variables, explorer.world.any_device_may_run) = (hides_variables, true);
        explorer.run(machine, &mut behaviour);
    }
    behaviour
}

/// What a handler finds when it starts.
struct World<'a> {
    shadow: &'a Shadow,
    start: &'a Overlay,
    /// The bits that earlier runs of handlers may have changed.
    changed: FxHashMap<usize, u8>,
    /// Whether no variable is known at all.
    hides_variables: bool,
    /// Whether even devices that stand still may set their flags.
    any_device_may_run: bool,
    /// What the registers of devices read as.
    devices: FxHashMap<usize, Partial>,
}

impl World<'_> {
    fn byte(&self, machine: &Machine, at: usize) -> Partial {
        let is_hidden = self.hides_variables && self.shadow.cells[at] & VARIABLE != 0;
        self.start.byte(machine, at).blurred(if is_hidden {
            0xff
        } else {
            self.changed.get(&at).copied().unwrap_or(0).into()
        })
    }

    fn read(
        &mut self,
        machine: &mut Machine,
        Transfer { space, address, at, access, value, is_own, .. }: Transfer,
    ) -> Partial {
        let (flags, is_marked) = (self.shadow.cells[at], machine.marks_at(space, address) & marks::DEVICE_READ != 0);
        let is_plain = (flags & MEMORY != 0 || space == machine.code()) && !is_marked;
        if is_plain || flags & REGISTER != 0 || access == Access::Register {
            return if is_own { value } else { self.byte(machine, at) };
        }
        let any_device_may_run = self.any_device_may_run;
        let device = *self.devices.entry(at).or_insert_with(|| {
            let may_change = |&bit: &u8| match machine.outlook((space, address), bit, &Writes::default()) {
                Outlook::Memory => false,
                Outlook::Never(_) => any_device_may_run,
                _ => true,
            };
            let unknown = (0..8).filter(may_change).fold(0, |bits, bit| bits | 1 << bit);
            Partial::exact(machine.peek(space.cell(address)) & 0xff).blurred(unknown)
        });
        if is_own { value.blurred(device.unknown) } else { device }
    }

    /// Makes `known` stand for `new` too, and says whether that changes it.
    fn join(&self, machine: &Machine, known: &mut Overlay, new: &Overlay, widens: bool) -> bool {
        let mut has_changed = false;
        let mut join = |own: &mut Partial, other: Partial, widens: bool| {
            let news = own.differences(other) & !own.unknown;
            let bytes = u32::from_le_bytes(news.to_le_bytes().map(|byte| if byte == 0 { 0 } else { 0xff }));
            own.unknown |= if widens && own.unknown != 0 { bytes } else { news };
            has_changed |= news != 0;
        };
        for (number, (own, &other)) in known.registers.iter_mut().zip(&*new.registers).enumerate() {
            if !machine.is_ticking(Reg(number as u8)) {
                join(own, other, widens);
            }
        }
        for &at in new.cells.keys() {
            known.cells.entry(at).or_insert_with(|| self.byte(machine, at));
        }
        for (at, own) in &mut known.cells {
            let other = new.cells.get(at).copied().unwrap_or_else(|| self.byte(machine, *at));
            join(own, other, widens && self.shadow.cells[*at] & BITS == 0);
        }
        has_changed
    }
}

/// One way through a handler.
#[derive(Clone)]
struct Path {
    overlay: Overlay,
    /// The calls that have not returned, outermost first, each with the stack pointer before it.
    calls: Vec<(u32, u32)>,
}

impl Path {
    fn chain(&self, machine: &Machine, pc: u32) -> CallChain {
        [pc].into_iter().chain(self.calls.iter().rev().map(|call| call.0)).map(|pc| linked(machine, pc)).collect()
    }
}

struct Explorer<'a> {
    program: &'a Program,
    code: &'a mut Code,
    world: World<'a>,
    steps: usize,
}

impl<'a> Explorer<'a> {
    fn new(program: &'a Program, code: &'a mut Code, shadow: &'a Shadow, start: &'a Overlay) -> Self {
        let (changed, devices) = Default::default();
        Self {
            program,
            code,
            world: World { shadow, start, changed, hides_variables: false, any_device_may_run: false, devices },
            steps: 0,
        }
    }

    /// Follows every way through one run of a handler.
    fn run(&mut self, machine: &mut Machine, behaviour: &mut Behaviour) {
        let (stack, start) = (machine.stack(), self.world.start);
        let entry_sp = stack.pushed(start.sp(machine).value, stack.of_handler().frame_size());
        let registers = start.registers.map(|register| Partial::exact(register.value)).into();
        let mut overlay = Overlay { pc: behaviour.vector, registers, cells: Default::default() };
        overlay.set_sp(machine, entry_sp);
        let (mut waiting, mut joined) = (vec![Path { overlay, calls: Vec::new() }], FxHashMap::default());
        let limit = (self.steps + MOST_STEPS).min(MOST_STEPS_IN_ALL);
        while let Some(mut path) = waiting.pop().filter(|_| self.steps < limit) {
            self.steps += 1;
            let lifted = self.code.at(machine, path.overlay.pc, path.overlay.registers[0].value);
            let before = matches!(lifted.effect.then, Then::Fork(..)).then(|| path.clone());
            let step = self.step(machine, &mut path, false);
            let other = before.filter(|_| step.branches_on_unknown()).map(|mut other| {
                let step = self.step(machine, &mut other, true);
                (other, step)
            });
            let cases = self.cases(machine, &path, &step);
            for (mut path, step) in other.into_iter().chain(cases).chain([(path, step)]) {
                self.note_transfers(machine, &path, &step, behaviour);
                if !self.follow(machine, &mut path, &step, entry_sp, behaviour) {
                    continue;
                } else if step.flow == Flow::Jump {
                    let Path { overlay, calls } = &path;
                    let key = (overlay.pc, overlay.registers[0].value, overlay.sp(machine).value, calls.clone());
                    let (known, visits) = joined.entry(key).or_insert_with(|| (overlay.clone(), 0));
                    *visits += 1;
                    if *visits > 1 && !self.world.join(machine, known, overlay, *visits > PATIENCE) {
                        continue;
                    }
                    path.overlay.clone_from(known);
                }
                waiting.push(path);
            }
        }
    }

    fn step(&mut self, machine: &mut Machine, path: &mut Path, inverts: bool) -> Step {
        path.overlay.step(machine, self.code, inverts, &mut |machine, read| self.world.read(machine, read))
    }

    /// A way into each case, if a step is the jump of a `switch` on something unknown.
    fn cases(&mut self, machine: &Machine, path: &Path, step: &Step) -> Vec<(Path, Step)> {
        if step.flow != Flow::Jump || step.is_followed {
            return Vec::new();
        }
        let way = |&address: &u32| {
            let overlay = Overlay { pc: machine.code().wrap(address), ..path.overlay.clone() };
            (Path { overlay, calls: path.calls.clone() }, Step { is_followed: true, transfers: Vec::new(), ..*step })
        };
        self.code.cases(machine, self.program, linked(machine, step.pc)).iter().map(way).collect()
    }

    fn note_transfers(&self, machine: &Machine, path: &Path, step: &Step, behaviour: &mut Behaviour) {
        for it in step.transfers.iter().filter(|it| self.world.shadow.cells[it.at] & VARIABLE != 0) {
            let noted = match it.direction {
                Direction::Read if it.is_own => continue,
                Direction::Read => &mut behaviour.reads,
                Direction::Write => &mut behaviour.writes,
            };
            noted.entry(it.at).or_insert_with(|| path.chain(machine, step.pc));
        }
    }

    /// Keeps track of calls and returns, and says whether the path goes on.
    fn follow(
        &self,
        machine: &Machine,
        path: &mut Path,
        step: &Step,
        entry_sp: u32,
        behaviour: &mut Behaviour,
    ) -> bool {
        let (stack, sp) = (machine.stack(), path.overlay.sp(machine));
        if step.flow == Flow::Return {
            let is_own =
                step.transfers.iter().all(|it| it.is_own || it.space != stack.space || it.access == Access::Register);
            let is_at_entry = step.sp.known() == Some(entry_sp);
            // It returns by an address that was there before, or has put another in the place of the interrupted one.
            if !is_own || is_at_entry {
                let is_intact = step.transfers.iter().all(|it| !it.is_own || it.space != stack.space);
                behaviour.switches_tasks |= !is_at_entry || !is_intact;
                self.leave(machine, path, behaviour);
                return false;
            }
        }
        // A function may also return by a jump.
        while path
            .calls
            .pop_if(|&mut (_, before)| step.flow != Flow::Next && !stack.is_deeper(sp.value, before))
            .is_some()
        {}
        behaviour.switches_tasks |= sp.unknown != 0;
        if step.flow != Flow::Next && step.is_followed {
            behaviour.reached.entry(linked(machine, path.overlay.pc)).or_insert_with(|| path.chain(machine, step.pc));
        }
        path.calls.extend((step.flow == Flow::Call).then_some((step.pc, step.sp.value)));
        // A call through a null pointer would run the whole firmware from its start.
        let restarts = linked(machine, path.overlay.pc) == 0;
        step.is_followed && !restarts && sp.unknown == 0 && path.calls.len() <= DEEPEST
    }

    fn leave(&self, machine: &Machine, path: &Path, behaviour: &mut Behaviour) {
        behaviour.returns = true;
        for (&at, value) in path.overlay.cells.iter().filter(|(at, _)| self.world.shadow.cells[**at] & VARIABLE != 0) {
            *behaviour.changed.entry(at).or_default() |= value.differences(self.world.start.byte(machine, at)) as u8;
        }
    }
}
