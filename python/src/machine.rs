//! `Machine`, the class that users start from.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use blessim::Hardware;
use blessim_core::Goal;
use blessim_core::numbers::parse_oscillator;
use blessim_debug::breakpoints::{Breakpoint, Breakpoints};
use blessim_debug::calls::DEFAULT_LIMIT;
use blessim_debug::endings::{MainWatch, OnReturn};
use blessim_debug::eval::{Evaluator, check_names, is_c_data};
use blessim_debug::expr::{self, Dialect, Expr, Node};
use blessim_debug::machine_stops::open_goal;
use blessim_debug::measurements::Measurements;
use blessim_debug::memory::{Memory, Place};
use blessim_debug::stubs::{Stub, Stubs};
use blessim_debug::value::Value;
use blessim_debug::{Debugger, Error, Run, Target, Trigger, fail, frames, harness, lines, parts};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyTuple};

use crate::convert::{answer, from_python, span, to_python};
use crate::debug_files::cache_for;
use crate::error::Result;
use crate::handle::{Answer, Handle, Received};
use crate::serial::Serial;

/// A chip with firmware in it, perhaps on a board.
#[pyclass(frozen, module = "blessim")]
pub struct Machine(Handle);

/// All of a machine's state at one moment, with its stubs and breakpoints.
#[pyclass(frozen, module = "blessim")]
pub struct Snapshot(Handle, Mutex<blessim::Snapshot>, Received);

fn parse(text: &str) -> blessim::Result<Expr> {
    expr::parse(text, 0, Dialect::Script)
}

/// So many cells of a memory, from an address on.
fn places(target: &Target, name: &str, address: i128, count: usize) -> blessim::Result<Vec<Place>> {
    let all = || Memory::all(&target.machine);
    let found = all().find(|(known, _)| *known == name);
    let (_, memory) = found.ok_or_else(|| Error::unknown("memory", name, all().map(|(name, _)| name)))?;
    let place = |address| Ok(memory.cell(memory.address(address).ok_or_else(|| memory.lacks(name, address))?));
    (address..).take(count).map(place).collect()
}

impl Machine {
    /// Reads an expression. If it names a variable of the firmware's, the start-up code runs first.
    fn expression(&self, py: Python, text: &str) -> Result<Expr> {
        let (expr, mut needs_start_up) = (parse(text)?, false);
        self.0.with(|Debugger { target, .. }| {
            expr.walk(&mut |node| needs_start_up |= matches!(node, Node::Name(name) if is_c_data(target, name)));
            Ok(())
        })?;
        if needs_start_up { self.0.start_up(py).map(|()| expr) } else { Ok(expr) }
    }

    fn set_key(&self, part: &str, key: Option<&Bound<PyAny>>, is_down: bool) -> Result {
        let key = key.map(from_python).transpose()?;
        self.0.with(|Debugger { target: Target { machine, .. }, .. }| {
            parts::press(machine, parts::named(machine, part)?, key.as_ref(), is_down)
        })
    }
}

#[pymethods]
impl Machine {
    /// Switches a chip on, and loads an image with the debug files beside it.
    #[new]
    #[pyo3(signature = (image, chip=None, *, board=None, clock=None, seed=0, simif=None, coverage=false))]
    fn new(
        image: PathBuf,
        chip: Option<String>,
        board: Option<PathBuf>,
        clock: Option<&Bound<PyAny>>,
        seed: u64,
        simif: Option<&str>,
        coverage: bool,
    ) -> Result<Self> {
        let hertz = |clock: &Bound<PyAny>| {
            let hertz = parse_oscillator(&clock.to_string());
            hertz.map_err(|_| PyValueError::new_err("the clock is a number of hertz, or a text such as \"12 MHz\""))
        };
        let mut debugger = Hardware { chip, board, frequency: clock.map(hertz).transpose()?, seed }.switch_on()?;
        debugger.target.program.set_cache(Some(cache_for(&image)));
        debugger.load(image)?;
        let Debugger { target, hooks, .. } = &mut debugger;
        if let Some(text) = simif {
            let cell =
                Evaluator::new(target).place(&parse(text)?)?.cell().and_then(|cell| target.machine.backing(cell));
            target.machine.set_simif(Some(cell.ok_or(Error::new("`simif` is no address of the CPU's"))?));
        }
        hooks.get_mut::<Measurements>().measure_coverage(target, coverage);
        hooks.get_mut::<MainWatch>().watch(target, OnReturn::Stop);
        Ok(Self(Handle::new(debugger)))
    }

    /// The value of an expression: a variable, a register, a pin, a cell or a part's value.
    fn __getitem__<'py>(&self, py: Python<'py>, expression: &str) -> Result<Bound<'py, PyAny>> {
        let expr = self.expression(py, expression)?;
        let value = self.0.with(|debugger| Evaluator::in_frame(&mut debugger.target, 0).value(&expr))?;
        to_python(py, &self.0, &value)
    }

    fn __setitem__(&self, expression: &str, value: &Bound<PyAny>) -> Result {
        let (expr, value) = (self.expression(value.py(), expression)?, from_python(value)?);
        self.0.with(|debugger| Evaluator::in_frame(&mut debugger.target, 0).assign(&expr, value))
    }

    /// Adds C declarations, such as a prototype that the debug files and the sources lack.
    fn declare(&self, text: &str) -> Result {
        self.0.with(|debugger| debugger.target.declare(text))
    }

    /// Runs the start-up code as far as `main`. The first call, or use of a variable, does so by itself.
    fn start_up(&self, py: Python) -> Result {
        self.0.start_up(py)
    }

    /// Calls a C function, and gives its result. A `bytearray` gets back what the function has left in it.
    #[pyo3(signature = (function, *arguments, within=None))]
    fn call<'py>(
        &self,
        function: &str,
        arguments: &Bound<'py, PyTuple>,
        within: Option<&Bound<PyAny>>,
    ) -> Result<Bound<'py, PyAny>> {
        let (py, limit) = (arguments.py(), within.map_or(Ok(DEFAULT_LIMIT), span)?);
        let pass = |argument: Bound<PyAny>| match argument.cast::<PyByteArray>() {
            Ok(bytes) => Ok(Value::Reference(parts::array_of(bytes.to_vec()).bind())),
            Err(_) => from_python(&argument),
        };
        let values = arguments.iter().map(pass).collect::<Result<Vec<_>>>()?;
        self.0.start_up(py)?;
        let call = self.0.run_exclusively(|| {
            let (pending, run) = self.0.with(|debugger| debugger.begin_call(function, &values, limit))?;
            match self.0.complete(py, run) {
                Ok(reason) => self.0.with(|debugger| debugger.finish_call(pending, Ok(reason))),
                Err(raised) => {
                    self.0.with(|debugger| debugger.finish_call(pending, Err(Error::new("")))).map_err(|_| raised)
                }
            }
        })?;
        for (argument, value) in arguments.iter().zip(&values) {
            if let Value::Reference(binding) = value {
                argument.set_item(pyo3::types::PySlice::full(py), to_python(py, &self.0, &binding.get())?)?;
            }
        }
        call.result.map_or(Ok(py.None().into_bound(py)), |result| to_python(py, &self.0, &result))
    }

    /// Stands in for a function, or for reads of a variable, a register or a pin. `returns` is a value, a list of
    /// values of which the last repeats, or for a function anything that can be called with its arguments.
    #[pyo3(signature = (name, returns=None))]
    fn stub(&self, name: &str, returns: Option<&Bound<PyAny>>) -> Result {
        let object = self.0.with(|debugger| harness::named(&mut debugger.target, name))?;
        let stub = match returns {
            Some(function) if function.is_callable() => {
                let function = function.clone().unbind();
                let context: Answer = Box::new(move |py, handle, call| answer(function.bind(py), handle, call));
                Stub { asks: true, context: Some(Arc::new(context)), ..Stub::new(name, object, Vec::new()) }
            }
            _ => match returns.map(from_python).transpose()? {
                Some(Value::List(values)) => Stub::new(name, object, values.to_vec()),
                value => Stub::new(name, object, value.into_iter().collect()),
            },
        };
        self.0.with(|Debugger { target, hooks, .. }| harness::add_stub(target, hooks, stub).map(drop))
    }

    /// Takes a stub away.
    fn unstub(&self, name: &str) -> Result {
        self.0.with(|Debugger { target, hooks, .. }| {
            let cell = harness::named(target, name)?.cell;
            if !hooks.get::<Stubs>().has(cell) {
                fail!("{name} has no stub");
            }
            hooks.get_mut::<Stubs>().remove(target, |object| object.cell == cell);
            Ok(())
        })
    }

    /// How often a stub has been used.
    fn calls(&self, name: &str) -> Result<u64> {
        self.0.with(|debugger| debugger.count_calls(name))
    }

    /// Runs until a breakpoint, the firmware's end, or the end of a time. Says which it was.
    #[pyo3(signature = (within=None))]
    fn run(&self, py: Python, within: Option<&Bound<PyAny>>) -> Result<&'static str> {
        let within = within.map(span).transpose()?;
        let run = self.0.with(|Debugger { target, .. }| {
            Ok(within.map_or_else(|| Run::new(open_goal(&target.machine)), |limit| harness::run_within(target, limit)))
        })?;
        self.0.run(py, run)
    }

    /// Lets a time pass, even if the firmware only waits. A breakpoint or an exit ends it early.
    fn run_for(&self, time: &Bound<PyAny>) -> Result<&'static str> {
        self.0.run_for(time.py(), span(time)?)
    }

    /// Runs so many instructions.
    #[pyo3(signature = (count=1))]
    fn step(&self, py: Python, count: u32) -> Result<&'static str> {
        let instructions = self.0.lock().debugger.target.machine.counters().instructions + u64::from(count);
        self.0.run(py, Run::exact(Goal { instructions, ..Goal::OPEN }))
    }

    /// Resets the chip. RAM is kept, and time goes on.
    fn reset(&self) {
        self.0.lock().debugger.target.machine.reset();
    }

    /// Sets a breakpoint at a function, at `"FILE:LINE"` or at an address, and gives its number.
    #[pyo3(signature = (place, condition=None))]
    fn break_at(&self, place: &Bound<PyAny>, condition: Option<&str>) -> Result<u32> {
        let place = place.to_string();
        self.0.with(|Debugger { target, hooks, .. }| {
            let (_, code) = Memory::of_area(&target.machine, target.machine.code().cell(0).area).expect("it exists");
            let address = match place.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?))) {
                Some((file, line)) => lines::address_of(target, file, line)?,
                None => Evaluator::new(target).address(&parse(&place)?, code)?,
            };
            let mut breakpoint = Breakpoint::new(Trigger::Fetch(address));
            breakpoint.condition = condition.map(parse).transpose()?.map(Arc::new);
            breakpoint.condition.iter().try_for_each(|condition| check_names(target, condition, Some(address)))?;
            Ok(hooks.get_mut::<Breakpoints>().add(target, breakpoint))
        })
    }

    /// Deletes the breakpoint with a number.
    fn delete_breakpoint(&self, number: u32) -> Result {
        self.0.with(|debugger| {
            let (breakpoints, target) = debugger.hook::<Breakpoints>();
            breakpoints.get(number).ok_or(Error::new(format!("there is no breakpoint {number}")))?;
            breakpoints.delete(target, number);
            Ok(())
        })
    }

    /// The functions that are running, innermost first, each as `FUNCTION at FILE:LINE`.
    fn backtrace(&self) -> Vec<String> {
        let frames = frames::backtrace(&mut self.0.lock().debugger.target).0.into_iter();
        frames.flat_map(|frame| vec![frame.position.to_string(); frame.times]).collect()
    }

    /// Bytes of a memory such as `"xram"`.
    fn read(&self, memory: &str, address: i128, count: usize) -> Result<Vec<u8>> {
        self.0.with(|Debugger { target, .. }| {
            Ok(places(target, memory, address, count)?
                .iter()
                .map(|place| place.peek(&mut target.machine) as u8)
                .collect())
        })
    }

    /// Stores bytes in a memory: all of them, or none.
    fn write(&self, memory: &str, address: i128, data: Cow<[u8]>) -> Result {
        self.0.with(|Debugger { target, .. }| {
            let places = places(target, memory, address, data.len())?;
            places.iter().zip(&*data).for_each(|(place, &byte)| place.poke(&mut target.machine, byte.into()));
            Ok(())
        })
    }

    /// Holds a part, or one of its keys, while the firmware runs for a time, and lets go.
    #[pyo3(signature = (part, key=None, time=None))]
    fn press(
        &self,
        py: Python,
        part: &str,
        key: Option<&Bound<PyAny>>,
        time: Option<&Bound<PyAny>>,
    ) -> Result<&'static str> {
        let time = time.map_or(Ok(parts::USUAL_PRESS), span)?;
        self.set_key(part, key, true)?;
        let stop = self.0.run_for(py, time);
        self.set_key(part, key, false).and(stop)
    }

    /// Presses a part or one of its keys, until `release`.
    #[pyo3(signature = (part, key=None))]
    fn hold(&self, part: &str, key: Option<&Bound<PyAny>>) -> Result {
        self.set_key(part, key, true)
    }

    /// Lets go of a part or of one of its keys.
    #[pyo3(signature = (part, key=None))]
    fn release(&self, part: &str, key: Option<&Bound<PyAny>>) -> Result {
        self.set_key(part, key, false)
    }

    /// The first serial line.
    #[getter]
    fn serial(&self) -> Serial {
        Serial { handle: self.0.clone(), line: 0 }
    }

    /// A serial line, from 0 to 3.
    fn serial_line(&self, number: usize) -> Result<Serial> {
        let exists = number < self.0.lock().received.serial.len();
        Ok(exists.then(|| Serial { line: number, ..self.serial() }).ok_or(Error::new("the lines are 0 to 3"))?)
    }

    /// Takes a snapshot.
    fn snapshot(&self) -> Snapshot {
        let session = self.0.lock();
        Snapshot(self.0.clone(), session.debugger.snapshot().into(), session.received.clone())
    }

    /// Goes back to a snapshot of this machine. Coverage stays.
    fn restore(&self, snapshot: &Snapshot) -> Result {
        if !self.0.is(&snapshot.0) {
            return Err(Error::new("this is a snapshot of another machine").into());
        }
        let mut session = self.0.lock_while_stopped()?;
        session.debugger.restore(&snapshot.1.lock().unwrap_or_else(PoisonError::into_inner));
        session.received = snapshot.2.clone();
        Ok(())
    }

    /// For each source file, whether each line that has code has run.
    fn coverage(&self) -> Result<BTreeMap<String, BTreeMap<u32, bool>>> {
        self.0.with(|Debugger { target, hooks, .. }| {
            lines::require(target)?;
            let files = hooks.get::<Measurements>().coverage(target).0;
            if files.is_empty() {
                fail!("coverage is measured only by a machine that is made with coverage=True");
            }
            let ran = |lines: BTreeMap<u32, u32>| lines.into_iter().map(|(line, count)| (line, count > 0)).collect();
            Ok(files.into_iter().map(|(path, file)| (path.to_string_lossy().into(), ran(file.lines))).collect())
        })
    }

    /// A copy of the CPU's registers. Change one as `machine["A"] = 1`.
    #[getter]
    fn registers(&self) -> BTreeMap<&'static str, u32> {
        let registers = self.0.lock().debugger.target.machine.registers();
        registers.into_iter().map(|register| (register.name, register.value)).collect()
    }

    /// The address of the next instruction.
    #[getter]
    fn get_pc(&self) -> u32 {
        self.0.lock().debugger.target.machine.pc()
    }

    #[setter]
    fn set_pc(&self, address: u32) {
        self.0.lock().debugger.target.machine.set_pc(address);
    }

    /// The clocks since power-up.
    #[getter]
    fn clocks(&self) -> u64 {
        self.0.lock().debugger.target.machine.counters().clocks.0
    }

    /// The simulated time since power-up.
    #[getter]
    fn seconds(&self) -> f64 {
        self.0.lock().debugger.target.now()
    }

    /// All that the firmware has printed through the simulator interface.
    #[getter]
    fn output(&self) -> Vec<u8> {
        self.0.lock().received.printed.clone()
    }

    /// The status with which the firmware has exited, if it has.
    #[getter]
    fn exit_status(&self) -> Option<u8> {
        self.0.lock().received.status
    }
}
