//! Calling one function from wherever the firmware stands, and putting the firmware back there.
//!
//! The function is given a return address at which no image has code, and a trap there ends the call.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use blessim_core::trace::Trigger;
use blessim_core::{Cell, Clocks, Counters, Goal, Machine, Record, Slot};
use blessim_program::types::{Int, Pointer};
use blessim_program::{Program, Type};

use crate::callable::Callable;
use crate::data::{self, Style};
use crate::describe::{call_text, count};
use crate::effects::Effects;
use crate::error::{Error, Result, fail};
use crate::hook::{Hook, Stops, Verdict};
use crate::reason::Reason;
use crate::target::Target;
use crate::time::Span;
use crate::value::{self, Binding, Object, Value};

/// How much simulated time a call, or the start-up code, may take unless the caller says otherwise.
pub const DEFAULT_LIMIT: Span = Span::Time(Duration::from_secs(60));
/// Bytes left between the stack as it was and the arguments: a function may pop a word where a byte is.
const STACK_GAP: i32 = 2;

/// A call that has returned.
#[derive(Clone)]
pub struct Call {
    /// What was called.
    pub function: Arc<Callable>,
    /// Nothing, if the function is `void`.
    pub result: Option<Value>,
    /// From its first instruction through its return, without interrupts.
    pub clocks: Clocks,
    /// What it read and wrote, if [`Calls::is_recording`] was set.
    pub effects: Option<Arc<Effects>>,
    text: Arc<str>,
}

/// As in `clamp(9, 0, 3) = 3`.
impl Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Call {
    /// What [`Display`] writes.
    pub fn text(&self) -> Arc<str> {
        self.text.clone()
    }
}

/// What the firmware was doing when a call borrowed the CPU.
#[derive(Clone)]
struct Interrupted {
    pc: u32,
    sp: u32,
    asleep: u32,
    /// Registers and overlaid variables, and their values.
    saved: (Vec<Slot>, Vec<u8>),
    record: Option<Record>,
}

impl Interrupted {
    fn borrow_cpu(Target { machine, program, .. }: &mut Target, save_registers: bool) -> Self {
        let (toolchain, pc, sp) = (program.toolchain(), machine.pc(), machine.stack_pointer());
        let mut saved = (Vec::new(), Vec::new());
        if save_registers {
            let shared = program.segments().iter().filter(|segment| segment.scratch);
            let cells = shared.flat_map(|segment| {
                segment.addresses.clone().filter_map(|address| toolchain.cell(segment.storage, address))
            });
            saved.0 = toolchain.scratch().iter().copied().chain(cells.map(Slot::Cell)).collect();
        }
        saved.0.extend(machine.bank_switch().map(Slot::Cell));
        machine.read_slots(&saved.0, sp, &mut saved.1);
        Self { pc, sp, asleep: machine.architecture().wake(machine), saved, record: machine.record_mut().take() }
    }

    fn put_back(self, machine: &mut Machine) {
        let architecture = machine.architecture();
        architecture.wake(machine);
        machine.write_slots(&self.saved.0, self.sp, &self.saved.1);
        machine.set_stack_pointer(self.sp);
        machine.set_pc(self.pc);
        architecture.resume(machine, self.asleep);
        *machine.record_mut() = self.record;
    }
}

/// A call that is under way.
#[derive(Clone)]
struct Frame {
    function: Arc<Callable>,
    interrupted: Interrupted,
    /// The stack pointer before the arguments were pushed.
    base: u32,
    /// The same for the second stack, if the function has one.
    second_base: u32,
    started: Counters,
    in_interrupt: bool,
    text: String,
    /// The caller's values whose addresses were passed, and their copies.
    lent: Vec<(Binding, Object)>,
    /// Where the result will be, if not in registers.
    result: Option<Object>,
    effects: Option<Effects>,
    is_paused: bool,
}

impl Frame {
    fn restore_second_stack(&self, machine: &mut Machine) {
        if let Some(second) = &self.function.convention.second_stack {
            second.set_top(machine, self.second_base);
        }
    }
}

/// The calls that are under way, and the last one that returned.
///
/// A run that sees a call return ends with [`Reason::Goal`], or with an [`Error`] as its reason.
#[derive(Clone, Default)]
pub struct Calls {
    /// Whether calls keep account of the stack and of every access, which is slow.
    pub is_recording: bool,
    /// Whether nobody reads the text of calls, which is then left empty.
    pub is_silent: bool,
    /// Outermost first. A stub's body may make a call inside another.
    frames: Vec<Frame>,
    last: Option<Call>,
    /// Where the firmware stands after its start-up code.
    start: Option<u32>,
    holds_trap: bool,
    knows_registers: bool,
    is_entering: bool,
}

/// The address to which calls return: the last one, where no image has code.
pub(crate) fn return_address(machine: &Machine) -> u32 {
    machine.stack().last_return_address(machine.code())
}

/// Whether a linked address is that one.
pub fn is_return_address(machine: &Machine, address: u32) -> bool {
    machine.code().wrap(address) == return_address(machine)
}

/// The cells from the one on that the bytes of a generic pointer point to.
pub(crate) fn pointed_to(program: &Program, pointer: &[u8]) -> impl Iterator<Item = Cell> + use<> {
    let generic = Pointer { to: Type::Void, storage: None, size: pointer.len() as u8 };
    let first = program.target(&generic, program.toolchain().byte_order().decode(pointer) as u32);
    std::iter::successors(first, |cell| Some(Cell { address: cell.address + 1, ..*cell }))
}

/// The type in which a value goes to `...`.
fn promoted(value: &Value, pointer_size: u8) -> Type {
    let pointer = |to| Type::Pointer(Arc::new(Pointer { to, storage: None, size: pointer_size }));
    match value.plain() {
        Value::Typed(_, ty) if ty.size() > 1 => ty.clone(),
        Value::Int(value) | Value::Typed(value, _) => {
            // As a constant in hex, it may be unsigned.
            Type::Int(Int::of_constant(*value, 16, "").unwrap_or(Int { size: 8, signed: true }))
        }
        Value::Float(_) | Value::Single(_) => Type::Float,
        Value::Text(_) | Value::Bytes(_) => pointer(Type::Char { signed: false }),
        _ => pointer(Type::Void),
    }
}

/// The function at `address`, with a parameter for each of `arguments`.
fn callable_with(target: &mut Target, address: u32, arguments: &[Value]) -> Result<Arc<Callable>> {
    let function = target.callables.get(&target.machine, &target.program, address)?;
    let named = function.parameters().len();
    if arguments.len() > named && function.signature.variadic {
        let pointer_size = target.program.toolchain().pointer_size(None);
        let extra = arguments[named..].iter().map(|value| promoted(value, pointer_size)).collect();
        return Callable::new(&target.machine, &target.program, address, extra).map(Arc::new);
    }
    if arguments.len() != named {
        fail!("{} takes {}, not {}", function.name, count(named, "argument"), arguments.len());
    }
    Ok(function)
}

impl Calls {
    /// Whether the start-up code has yet to run.
    pub fn has_not_started(&self, target: &Target) -> bool {
        target.machine.since_reset().instructions == 0
            && self.start != Some(target.machine.pc())
            && self.frames.is_empty()
    }

    /// The start-up code has run, and has left the firmware where it is now.
    pub fn note_started(&mut self, target: &Target) {
        self.start = Some(target.machine.pc());
    }

    /// How many calls are under way.
    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    /// The function of the innermost of those.
    pub fn running(&self) -> Option<&Arc<Callable>> {
        self.frames.last().map(|frame| &frame.function)
    }

    /// The call that returned last, unless another has started since.
    pub fn last(&self) -> Option<&Call> {
        self.last.as_ref()
    }

    /// Forgets that call.
    pub fn forget_last(&mut self) {
        self.last = None;
    }

    /// Leaves the innermost call for some later run to finish. That run posts the [`Call`] as a note,
    /// and ends with [`Reason::Abandoned`].
    pub fn pause(&mut self) {
        self.frames.last_mut().into_iter().for_each(|frame| frame.is_paused = true);
    }

    /// Whether the innermost call has been left so.
    pub fn is_paused(&self) -> bool {
        self.frames.last().is_some_and(|frame| frame.is_paused)
    }

    /// Gives the innermost call up, and puts the firmware back where it was.
    pub fn abandon(&mut self, target: &mut Target) {
        if let Some(frame) = self.frames.pop() {
            frame.restore_second_stack(&mut target.machine);
            frame.interrupted.put_back(&mut target.machine);
        }
    }

    /// Forgets all calls, as the machine has been put at the start of `main`.
    pub(crate) fn restart(&mut self, target: &mut Target) {
        self.frames.clear();
        *target.machine.record_mut() = None;
        self.knows_registers = false;
        self.note_started(target);
    }

    /// Does what a caller does, up to the first instruction of the function at `address`.
    /// If an argument does not fit, [`Error::at`] is its index.
    pub fn enter(&mut self, target: &mut Target, address: u32, arguments: &[Value]) -> Result {
        let function = callable_with(target, address, arguments)?;
        target.temporaries.take_lent();
        let mut bytes = Vec::with_capacity(function.parameters().iter().map(|it| it.ty.size() as usize).sum());
        for (n, (value, parameter)) in arguments.iter().zip(function.parameters()).enumerate() {
            let start = bytes.len();
            bytes.resize(start + parameter.ty.size() as usize, 0);
            data::encode(target, value, &parameter.ty, None, &mut bytes[start..]).map_err(|error| error.at(n))?;
        }
        let (convention, ty) = (&function.convention, &function.signature.result);
        let mut result = None;
        if !convention.result_pointer.is_empty() {
            let cell = target.temporaries.allocate(&target.machine, &target.program, None, ty.size(), true)?;
            result = Some(Object::new(cell, ty.clone()));
        }
        let is_told = !self.is_silent;
        let arguments =
            if is_told || self.is_recording { function.decode_arguments(&target.program, &bytes) } else { Vec::new() };
        let text = if is_told { call_text(target, &function.name, &arguments, false) } else { String::new() };

        self.prepare(target);
        // Where the firmware starts nothing is live, and a script may want to see what a call leaves.
        let is_in_use = self.start != Some(target.machine.pc()) || !self.frames.is_empty();
        let interrupted = Interrupted::borrow_cpu(target, is_in_use);
        let (machine, mut bytes) = (&mut target.machine, &bytes[..]);
        let stack = machine.stack();
        let base = stack.pushed(interrupted.sp, STACK_GAP);
        let sp = stack.pushed(base, (convention.stacked as usize + stack.return_address.len()) as i32);
        // Compiled code may reach its registers by their addresses in the first bank.
        if let Some(select) = &convention.bank_select {
            machine.poke_bits(select.cell, select.mask.into(), 0);
        }
        let second_base = convention.second_stack.as_ref().map_or(0, |second| second.top(machine));
        if let Some(second) = &convention.second_stack {
            second.push(machine, second.pushed as i32);
        }
        for slots in &convention.arguments {
            let slots = convention.for_caller(machine, slots);
            machine.write_slots(&slots, sp, bytes.split_off(..slots.len()).unwrap_or_default());
        }
        let result_address =
            result.as_ref().and_then(|object| target.program.toolchain().tag(object.cell)).unwrap_or(0);
        let result_pointer = convention.for_caller(machine, &convention.result_pointer);
        let pointer = target.program.toolchain().byte_order().bytes(result_address.into(), result_pointer.len());
        machine.write_slots(&result_pointer, sp, &pointer);
        machine.write_slots(stack.return_address, sp, &return_address(machine).to_le_bytes());
        machine.set_stack_pointer(sp);
        match &convention.trampoline {
            Some(trampoline) => {
                trampoline.destination.iter().for_each(|&(slot, byte)| machine.write_slots(&[slot], sp, &[byte]));
                machine.set_pc(trampoline.entry);
            }
            None => machine.set_linked_pc(function.address),
        }

        let effects = self.is_recording.then(|| Effects::begin(target, &function, &arguments, interrupted.sp, base));
        (self.last, self.is_entering) = (None, true);
        // A frame is large, and there is seldom a second.
        self.frames.reserve_exact(1);
        self.frames.push(Frame {
            function,
            interrupted,
            base,
            second_base,
            started: target.machine.counters(),
            in_interrupt: target.machine.in_interrupt(),
            text,
            lent: target.temporaries.take_lent(),
            result,
            effects,
            is_paused: false,
        });
        Ok(())
    }

    /// Does what only the first call needs. A snapshot that is taken afterwards need not have it done again.
    pub fn prepare(&mut self, target: &mut Target) {
        if !std::mem::replace(&mut self.holds_trap, true) {
            target.traps.hold(Trigger::Fetch(return_address(&target.machine)));
        }
        if !std::mem::replace(&mut self.knows_registers, true) {
            target.callables.distinguish_registers(&mut target.machine, &target.program);
        }
    }

    /// The function of `frame` has returned.
    fn finish(target: &mut Target, frame: Frame) -> Result<Call> {
        frame.restore_second_stack(&mut target.machine);
        let Frame { function, interrupted, base, started, in_interrupt, mut text, lent, result, effects, .. } = frame;
        let (convention, ty) = (&function.convention, &function.signature.result);
        let effects = effects.map(|effects| Arc::new(effects.finish(target, &function)));
        let machine = &mut target.machine;
        let left = machine.stack().depth(base, machine.stack_pointer());
        let spent = machine.counters() - started;
        let mut bytes = Vec::new();
        machine.read_slots(&convention.result, base, &mut bytes);
        if convention.returns_pointer {
            bytes = pointed_to(&target.program, &bytes)
                .take(ty.size() as usize)
                .map(|cell| machine.peek(cell) as u8)
                .collect();
            bytes.resize(ty.size() as usize, 0);
        }
        interrupted.put_back(machine);
        if left != if convention.callee_pops { 0 } else { convention.stacked } {
            let name = &function.name;
            let message =
                format!("{name} returned with the stack in the wrong place; does its declaration match its code?");
            return Err(Error::failure(message));
        }
        let result = match result {
            Some(object) => Some(data::read(target, &object)?),
            None => (!bytes.is_empty()).then(|| value::decode(&target.program, ty, None, &bytes, None)),
        };
        for (binding, object) in lent {
            binding.replace(data::read(target, &object)?.detached());
        }
        if let Some(result) = result.as_ref().filter(|_| !text.is_empty()) {
            text.push_str(" = ");
            data::show_into(target, &mut text, result, Style::default());
        }
        let clocks = spent.clocks - if in_interrupt { Clocks::ZERO } else { spent.in_interrupts };
        let text = if text.is_empty() { Arc::default() } else { text.into() };
        Ok(Call { function, result, clocks, effects, text })
    }

    fn effects(&mut self) -> Option<&mut Effects> {
        self.frames.last_mut()?.effects.as_mut()
    }
}

impl Hook for Calls {
    /// A breakpoint at the function's first instruction stops a call.
    fn start(&mut self, _: &mut Target, goal: &mut Goal) -> Verdict {
        goal.leave_breakpoint &= !std::mem::take(&mut self.is_entering);
        Verdict::Go
    }

    fn before(&mut self, target: &mut Target, _: &mut Goal) -> Verdict {
        if let Some(effects) = self.effects() {
            effects.resume(target);
        }
        Verdict::Go
    }

    fn after(&mut self, target: &mut Target, stops: &mut Stops) -> Verdict {
        stops.is_in_call = !self.frames.is_empty();
        if let Some(effects) = self.effects() {
            effects.collect(target, stops.at_trap());
        }
        let has_returned = target.machine.pc() == return_address(&target.machine) && stops.at_trap();
        let Some(frame) = self.frames.pop_if(|_| has_returned) else { return Verdict::Go };
        let was_paused = frame.is_paused;
        Verdict::Stop(match Self::finish(target, frame) {
            Err(error) => Reason::of_hook(error),
            Ok(call) if was_paused => {
                target.post(self.last.insert(call).clone());
                Reason::Abandoned
            }
            Ok(call) => {
                self.last = Some(call);
                Reason::Goal
            }
        })
    }

    fn program_changed(&mut self, target: &mut Target) {
        target.callables.clear();
        (self.start, self.knows_registers) = (None, false);
    }

    fn time_changed(&mut self, _: &mut Target) {
        self.knows_registers = false;
    }
}
