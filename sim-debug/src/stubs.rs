//! Stubs: functions whose bodies never run, and cells whose reads are answered.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;

use blessim_core::trace::Trigger;
use blessim_core::{Cell, Direction, Frame, Goal, Hit, Stop, Wire};
use blessim_program::Type;
use blessim_program::types::Pointer;

use crate::callable::Callable;
use crate::calls::pointed_to;
use crate::data;
use crate::describe::count;
use crate::error::{Error, Result, fail};
use crate::hook::{Hook, Stops, Verdict};
use crate::reason::Reason;
use crate::target::Target;
use crate::value::{Data, Object, Value};
use crate::wires::{is_device, wire_of};

/// What stands in for a function or a cell.
pub struct Stub {
    /// What messages call it.
    pub name: String,
    /// The function, or the variable, register or pin.
    pub object: Object,
    /// The values that it gives in turn. The last one repeats. A function's stub with none gives 0.
    pub returns: Vec<Value>,
    /// How often it should be used.
    pub times: Option<RangeInclusive<i128>>,
    /// Whether the front end is asked, with a [`StubCall`], at each call of the function.
    pub asks: bool,
    /// Whatever the front end needs to answer, or to say where the stub was made.
    pub context: Option<Arc<dyn Any + Send + Sync>>,
}

impl Stub {
    /// A stub that gives these values, and may be used any number of times.
    pub fn new(name: &str, object: Object, returns: Vec<Value>) -> Self {
        Self { name: name.into(), object, returns, times: None, asks: false, context: None }
    }

    /// [`Self::context`], if it is a `T`.
    pub fn context<T: Any>(&self) -> Option<&T> {
        self.context.as_ref()?.downcast_ref()
    }

    fn is_function(&self) -> bool {
        matches!(self.object.ty, Type::Function(_))
    }
}

/// How often a stub that has [`Stub::times`] was used.
#[allow(missing_docs)]
pub struct Tally {
    pub stub: Arc<Stub>,
    pub uses: u64,
}

impl Tally {
    /// Fails unless that is as often as it should have been.
    pub fn check(&self) -> Result {
        let Some(times) = self.stub.times.as_ref().filter(|times| !times.contains(&self.uses.into())) else {
            return Ok(());
        };
        let (least, most) = (times.start(), times.end());
        let wanted = if least == most { least.to_string() } else { format!("{least}..{most}") };
        let verb = if self.stub.is_function() { "called" } else { "read" };
        Err(Error::failure(format!("{} was {verb} {}, not {wanted}", self.stub.name, count(self.uses, "time"))))
    }
}

/// The request of a stub that asks: the firmware is at the function's first instruction.
/// If the run is resumed with no [`StubCall::answer`], the function itself runs.
#[allow(missing_docs)]
pub struct StubCall {
    pub stub: Arc<Stub>,
    pub function: Arc<Callable>,
    pub arguments: Vec<Value>,
    /// Where it returns to, however the front end moves the machine meanwhile.
    frame: Frame,
}

impl StubCall {
    /// Returns from the function, with a value unless it is `void`.
    pub fn answer(&self, target: &mut Target, value: Option<&Value>) -> Result {
        let (name, ty) = (&self.stub.name, &self.function.signature.result);
        match (value, matches!(ty, Type::Void)) {
            (Some(_), true) => fail!("{name} returns nothing, but its stub returned a value"),
            (None, false) => fail!("the stub of {name} ended without `return` and a {ty}"),
            _ => return_from(target, &self.function, self.frame, value),
        }
    }
}

/// The bytes of a value as the result of a function.
fn encoded_result(target: &mut Target, function: &Callable, value: &Value) -> Result<Vec<u8>> {
    let (name, ty) = (&function.name, &function.signature.result);
    let explain = |error: Error| Error { message: format!("{}\n{name} returns {ty}", error.message), ..error };
    data::encoded(target, value, ty).map_err(explain)
}

/// Does what a function does when it returns. `frame` is from its first instruction.
fn return_from(target: &mut Target, function: &Callable, frame: Frame, value: Option<&Value>) -> Result {
    let (ty, convention) = (&function.signature.result, &function.convention);
    target.temporaries.begin(false);
    let mut bytes =
        value.map_or_else(|| Ok(vec![0; ty.size() as usize]), |value| encoded_result(target, function, value))?;
    if convention.returns_pointer {
        let copy = Value::Data(Arc::new(Data { ty: ty.clone(), bytes, home: None }));
        let pointer = Pointer { to: ty.clone(), storage: None, size: convention.result.len() as u8 };
        bytes = data::encoded(target, &copy, &Type::Pointer(pointer.into()))?;
    }
    let machine = &mut target.machine;
    let stack = machine.stack();
    let sp = stack.pushed(frame.stack_pointer, stack.return_address.len() as i32);
    let result = convention.in_selected_bank(machine, &convention.result);
    machine.write_slots(&result, sp, &bytes);
    if !convention.result_pointer.is_empty() {
        let mut pointer = Vec::new();
        let slots = convention.on_entry(machine, &convention.result_pointer);
        machine.read_slots(&slots, sp, &mut pointer);
        pointed_to(&target.program, &pointer).zip(bytes).for_each(|(cell, byte)| machine.poke(cell, byte.into()));
    }
    if let Some(second) = convention.second_stack.as_ref().filter(|second| second.callee_pops) {
        second.push(machine, -(second.pushed as i32));
    }
    if let Some(exit) = convention.trampoline.as_ref().and_then(|trampoline| trampoline.exit) {
        machine.set_stack_pointer(sp);
        machine.set_pc(exit);
        return Ok(());
    }
    let popped = if convention.callee_pops { convention.stacked as i32 } else { 0 };
    machine.set_stack_pointer(stack.pushed(frame.stack_pointer, -popped));
    machine.set_pc(frame.return_address);
    Ok(())
}

/// One byte of a stubbed cell.
struct AnsweredByte {
    /// Its mask has the bits that the stub answers for.
    wire: Wire,
    is_device: bool,
    /// Those bits, for each of the stub's values.
    values: Vec<u8>,
}

#[derive(Clone)]
enum Kind {
    Function(Arc<Callable>),
    Cell(Arc<[AnsweredByte]>),
}

impl Kind {
    /// Checks that a stub can stand in for its object. [`Error::at`] is the index of a value that does not fit.
    fn of(target: &mut Target, stub: &Stub) -> Result<Self> {
        let Stub { name, object, returns, .. } = stub;
        if stub.is_function() {
            let function = target.callables.get(&target.machine, &target.program, object.cell.address)?;
            if matches!(function.signature.result, Type::Void) && !returns.is_empty() {
                fail!("{name} returns nothing");
            }
            for (n, value) in returns.iter().enumerate() {
                encoded_result(target, &function, value).map_err(|error| error.at(n))?;
            }
            return Ok(Self::Function(function));
        }
        if returns.is_empty() {
            fail!("{name} is no function, so its stub needs `returns` and the values to give");
        }
        if object.ty.int().is_none() && !matches!(object.ty, Type::Float) {
            fail!("only a number can be stubbed, and {name} is a {}", object.ty);
        }
        let mut bytes = Vec::new();
        for cell in object.cells() {
            let Some(wire) = wire_of(&mut target.machine, cell, Direction::Read) else {
                fail!("the CPU does not read {name} at an address")
            };
            bytes.push(AnsweredByte { wire, is_device: is_device(target, cell), values: Vec::new() });
        }
        let is_bit_cell = bytes.iter().any(|byte| byte.wire.mask != 0xff);
        for (n, value) in returns.iter().enumerate() {
            // The bits that a value sets are those that come out the same from opposite starts.
            let [mut zeros, mut ones] = [0, 0xff].map(|start| vec![start; bytes.len()]);
            for start in [&mut zeros, &mut ones] {
                data::encode(target, value, &object.ty, object.field, start).map_err(|error| error.at(n))?;
            }
            for (byte, (zero, one)) in bytes.iter_mut().zip(zeros.into_iter().zip(ones)) {
                byte.wire.mask &= if is_bit_cell { 0xff } else { !(zero ^ one) };
                byte.values.push(if is_bit_cell { byte.wire.mask * (zero & 1) } else { zero });
            }
        }
        Ok(Self::Cell(bytes.into()))
    }
}

#[derive(Clone)]
struct Active {
    stub: Arc<Stub>,
    kind: Kind,
    number: u64,
    /// Whether it has [`Stub::times`] that no [`Tally`] has been given for.
    is_unsettled: bool,
    uses: u64,
    /// How many values each byte of a cell has given. Code need not read them all.
    taken: [u64; 8],
}

impl Active {
    fn bytes(&self) -> &[AnsweredByte] {
        if let Kind::Cell(bytes) = &self.kind { bytes } else { &[] }
    }

    fn triggers(&self) -> impl Iterator<Item = Trigger> {
        let entry = self.stub.is_function().then_some(Trigger::Fetch(self.stub.object.cell.address));
        let reads =
            self.bytes().iter().map(|byte| Trigger::Access(byte.wire.space, byte.wire.address, Direction::Read));
        reads.chain(entry)
    }

    fn is_at(&self, pc: u32) -> bool {
        matches!(&self.kind, Kind::Function(function) if function.address == pc)
    }

    /// Which value a byte of a cell gives next. One that was left out does not fall behind.
    fn turn_of(&self, byte: usize) -> u64 {
        self.taken[byte].max(self.uses.saturating_sub(1))
    }

    fn settle(&mut self) -> Option<Tally> {
        std::mem::take(&mut self.is_unsettled).then(|| Tally { stub: self.stub.clone(), uses: self.uses })
    }
}

/// The item for turn `n`. The last one repeats.
fn in_turn<T>(items: &[T], n: u64) -> Option<&T> {
    items.get(n as usize).or(items.last())
}

/// The stubs that are in force.
#[derive(Clone, Default)]
pub struct Stubs {
    active: Vec<Active>,
    next_number: u64,
    /// How often each function or cell has been reached since the counts were cleared.
    pub(crate) counts: HashMap<Cell, u64>,
    /// Whether the memory of stubbed variables holds their next values.
    is_posted: bool,
    /// The address of each function whose call the front end is answering. A run from there enters the function.
    asked: Vec<u32>,
    /// The count of instructions at a call that the front end has left unanswered. So does a run from there.
    unanswered: Option<u64>,
}

impl Stubs {
    /// Puts a stub in force, and gives the tally of one that it replaces.
    /// If one of its values does not fit, [`Error::at`] is the index of that.
    pub(crate) fn add(&mut self, target: &mut Target, stub: Stub) -> Result<Vec<Tally>> {
        let kind = Kind::of(target, &stub)?;
        let replaced = self.remove(target, |old| (old.cell, old.field) == (stub.object.cell, stub.object.field));
        let (number, is_unsettled) = (self.next_number, stub.times.is_some());
        let active = Active { stub: Arc::new(stub), kind, number, is_unsettled, uses: 0, taken: [0; 8] };
        active.triggers().for_each(|trigger| target.traps.hold(trigger));
        self.active.push(active);
        self.next_number += 1;
        Ok(replaced)
    }

    /// Ends the stubs of the chosen objects, and gives their tallies.
    pub fn remove(&mut self, target: &mut Target, is_chosen: impl Fn(&Object) -> bool) -> Vec<Tally> {
        self.is_posted = false;
        let removed = self.active.extract_if(.., |active| is_chosen(&active.stub.object));
        let end = |mut active: Active| {
            active.triggers().for_each(|trigger| target.traps.release(trigger));
            active.settle()
        };
        removed.filter_map(end).collect()
    }

    /// Whether the function or the cell at `cell` has a stub.
    pub fn has(&self, cell: Cell) -> bool {
        self.active.iter().any(|active| active.stub.object.cell == cell)
    }

    /// The number that the next stub gets.
    pub fn next_number(&self) -> u64 {
        self.next_number
    }

    /// The tallies of the stubs from number `first` on. Each stub's is given once, and the stub stays.
    pub fn settle(&mut self, first: u64) -> Vec<Tally> {
        self.active.iter_mut().filter(|active| active.number >= first).filter_map(Active::settle).collect()
    }

    /// Makes each stub start again with its first value.
    pub fn rewind(&mut self) {
        self.active.iter_mut().for_each(|active| (active.uses, active.taken) = (0, [0; 8]));
        self.is_posted = false;
    }

    /// Tells the machine what each stubbed cell gives next.
    fn post_answers(&mut self, target: &mut Target) {
        let (machine, mut answers) = (&mut target.machine, BTreeMap::<_, (u8, u8)>::new());
        for active in &self.active {
            for (n, AnsweredByte { wire, is_device, values }) in active.bytes().iter().enumerate() {
                let bits = in_turn(values, active.turn_of(n)).copied().unwrap_or_default();
                let answer = answers.entry((wire.space, wire.address)).or_default();
                *answer = (answer.0 | wire.mask, answer.1 | bits);
                // An instruction that reads a byte only to write it back is not answered, and finds it in memory.
                if !is_device && !self.is_posted {
                    machine.poke_bits(wire.cell(), wire.mask.into(), bits.into());
                }
            }
        }
        self.is_posted = true;
        if machine.wiring().answers != answers {
            *machine.answers_mut() = answers;
        }
    }

    /// The firmware has read a watched cell.
    fn note_read(&mut self, target: &Target, hit: &Hit) {
        let architecture = target.machine.architecture();
        let Some(cell) = architecture.accessed(target.machine.state(), hit, &target.program) else { return };
        let Some(read) = architecture.wire(cell, Direction::Read) else { return };
        for active in &mut self.active {
            let is_read = |AnsweredByte { wire, .. }: &AnsweredByte| {
                (wire.space, wire.address) == (hit.space, hit.address) && wire.mask & read.mask != 0
            };
            let Some(n) = active.bytes().iter().position(is_read) else { continue };
            let taken = active.turn_of(n) + 1;
            *self.counts.entry(active.stub.object.cell).or_default() += u64::from(taken > active.uses);
            (active.taken[n], active.uses) = (taken, active.uses.max(taken));
            self.is_posted &= active.bytes()[n].is_device && taken > active.stub.returns.len() as u64;
        }
    }

    /// The firmware is at a trap, which may be the first instruction of a stubbed function.
    fn serve_call(&mut self, target: &mut Target) -> Verdict {
        let active = self.active.iter_mut().find(|active| active.is_at(target.machine.linked_pc()));
        let Some(Active { stub, kind: Kind::Function(function), uses, .. }) = active else { return Verdict::Go };
        *self.counts.entry(stub.object.cell).or_default() += 1;
        *uses += 1;
        let frame = target.machine.frame();
        if stub.asks {
            self.asked.push(function.address);
            let arguments = function.arguments_on_entry(&mut target.machine, &target.program);
            return Verdict::ask(StubCall { stub: stub.clone(), function: function.clone(), arguments, frame });
        }
        return_from(target, function, frame, in_turn(&stub.returns, *uses - 1)).err().map(Reason::of_hook).into()
    }
}

impl Hook for Stubs {
    fn start(&mut self, target: &mut Target, goal: &mut Goal) -> Verdict {
        let pc = target.machine.linked_pc();
        let is_asked =
            self.asked.last() == Some(&pc) || self.unanswered == Some(target.machine.counters().instructions);
        goal.leave_breakpoint &= is_asked || !self.active.iter().any(|active| active.is_at(pc));
        // A snapshot of the machine alone, or of the hooks alone, may have been restored.
        if !self.active.is_empty() || !target.machine.wiring().answers.is_empty() {
            self.post_answers(target);
        }
        Verdict::Go
    }

    fn before(&mut self, target: &mut Target, _: &mut Goal) -> Verdict {
        if !self.is_posted {
            self.post_answers(target);
        }
        Verdict::Go
    }

    fn after(&mut self, target: &mut Target, stops: &mut Stops) -> Verdict {
        if !stops.is_first_call() {
            let is_unanswered = self.asked.pop() == Some(target.machine.linked_pc());
            self.unanswered = is_unanswered.then(|| target.machine.counters().instructions);
            return Verdict::Go;
        } else if self.active.is_empty() {
            return Verdict::Go;
        }
        for stop in &stops.list {
            if let Stop::Watch(hit @ Hit { direction: Direction::Read, .. }) = stop {
                self.note_read(target, hit);
            }
        }
        if !self.is_posted {
            self.post_answers(target);
        }
        if stops.at_trap() { self.serve_call(target) } else { Verdict::Go }
    }

    fn is_unused(&self) -> bool {
        self.next_number == 0 && self.counts.is_empty()
    }
}
