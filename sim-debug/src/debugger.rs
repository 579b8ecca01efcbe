//! The face of the crate: a target with all the features attached.

use std::path::Path;
use std::sync::Arc;

use blessim_core::{Machine, State};

use crate::breakpoints::Breakpoints;
use crate::calls::{Call, Calls, DEFAULT_LIMIT};
use crate::data;
use crate::endings::{self, MainWatch, Rest};
use crate::error::{Error, Result};
use crate::eval::Evaluator;
use crate::expr::{self, Dialect};
use crate::harness;
use crate::hook::{Hook, Hooks, SavedHooks};
use crate::load::Firmware;
use crate::long_sleep::LongSleep;
use crate::losses::Losses;
use crate::machine_stops::MachineStops;
use crate::measurements::Measurements;
use crate::overruns::Overruns;
use crate::parts;
use crate::reactions::Reactions;
use crate::reason::Reason;
use crate::run::{PauseButton, Progress, Run};
use crate::spies::{Spies, SpyRecord};
use crate::stack_guard::StackGuard;
use crate::stubs::{Stub, Stubs};
use crate::target::{Message, Target};
use crate::temporaries::Temporaries;
use crate::time::Span;
use crate::time_limit::TimeLimit;
use crate::undefined::UndefinedFunctions;
use crate::unmodelled::RegisterGuard;
use crate::value::Value;
use crate::watches::Watches;

/// The features that take part in every run, in the order in which they see a stop.
#[rustfmt::skip]
fn standard_hooks() -> Hooks {
    Hooks::default()
        .with(TimeLimit::default())
        .with(Measurements::default())
        .with(StackGuard::default())
        .with(Overruns::default())
        .with(Losses::default())
        .with(Spies::default())
        .with(Calls::default())
        .with(Stubs::default())
        .with(Reactions::default())
        .with(MainWatch::default())
        .with(LongSleep::default())
        .with(Watches::default())
        .with(Breakpoints::default())
        .with(UndefinedFunctions::default())
        .with(RegisterGuard::default())
        .with(MachineStops)
}

/// A machine, its firmware, and all that is set around them.
pub struct Debugger {
    /// What is being debugged.
    pub target: Target,
    /// The features. A front end may add its own.
    pub hooks: Hooks,
    pause_button: PauseButton,
}

/// All of a debugger's state at one moment. It is cheap to clone, and can go to another thread.
#[derive(Clone)]
pub struct Snapshot {
    /// The machine.
    pub state: Arc<State>,
    /// What was set around it.
    pub hooks: SavedHooks,
    temporaries: Temporaries,
}

/// A call that has been entered.
pub struct PendingCall {
    /// How many were under way before it.
    depth: usize,
    limit: Span,
}

impl Debugger {
    /// Attaches to a machine.
    pub fn new(machine: Machine) -> Self {
        Self { target: Target::new(machine), hooks: standard_hooks(), pause_button: PauseButton::default() }
    }

    /// Loads an image into program memory. The debug files beside it are read when they are first needed.
    pub fn load(&mut self, path: impl AsRef<Path>) -> Result {
        let firmware = Firmware::read(path.as_ref(), path.as_ref())?;
        self.begin_load();
        let written = firmware.image.iter().try_for_each(|image| image.load(&mut self.target.machine));
        self.finish_load(written.is_ok().then_some(firmware));
        Ok(written?)
    }

    /// Code is about to be replaced, by a front end that writes an image's bytes itself.
    pub fn begin_load(&mut self) {
        self.hooks.before_load(&mut self.target);
    }

    /// It has been. Takes in the debug files of `firmware`, if it is given.
    pub fn finish_load(&mut self, firmware: Option<Firmware>) {
        if let Some(firmware) = firmware {
            self.target.program.add_loaded_image(&firmware.path, firmware.image);
        }
        self.target.temporaries = Default::default();
        self.hooks.program_changed(&mut self.target);
    }

    /// Whether the firmware is at its end, idle or stuck, after a run that ended for `reason`. `None` if it is at work.
    pub fn diagnose(&mut self, reason: &Reason) -> Option<Rest> {
        endings::diagnose(&mut self.target, self.hooks.get(), reason)
    }

    /// One of the hooks, with the target that its methods take.
    pub fn hook<T: Hook>(&mut self) -> (&mut T, &mut Target) {
        (self.hooks.get_mut(), &mut self.target)
    }

    /// A handle with which another thread can stop a run.
    pub fn pause_button(&self) -> PauseButton {
        self.pause_button.clone()
    }

    /// Carries a run on until the front end has something to do. However the run ends, call [`Self::end_run`].
    pub fn resume(&mut self, run: &mut Run) -> Progress {
        match run.resume(&mut self.target, &mut self.hooks) {
            Progress::Paused if self.pause_button.take() => Progress::Stopped(Reason::User),
            progress => progress,
        }
    }

    /// Tells the hooks that a run is over.
    pub fn end_run(&mut self, run: &mut Run) {
        run.end(&mut self.target, &mut self.hooks);
    }

    /// Carries a run to its end, for a front end that has no input to give. It judges breakpoints and answers for the
    /// stubs of [`Self::stub_with`]. Any other request ends the run with [`Reason::Abandoned`].
    pub fn complete(&mut self, run: &mut Run) -> Reason {
        let reason = loop {
            match self.resume(run) {
                Progress::Paused => {}
                Progress::Stopped(reason) | Progress::Idle(reason) => break reason,
                Progress::Asked(request) => match request.downcast() {
                    Ok(reached) => {
                        let (breakpoints, target) = self.hook::<Breakpoints>();
                        breakpoints.judge(target, *reached).into_iter().for_each(|reason| run.stop(reason));
                    }
                    Err(request) => match request.downcast_ref().map(|call| harness::answer(&mut self.target, call)) {
                        Some(Ok(())) => {}
                        Some(Err(error)) => break Reason::of_hook(error),
                        None => break Reason::Abandoned,
                    },
                },
            }
        };
        self.end_run(run);
        reason
    }

    /// The same, with a reason that is an error as that. The records of spies wait with the spies alone.
    fn complete_quietly(&mut self, mut run: Run) -> Result<Reason> {
        let earlier = self.target.outbox.len();
        let reason = self.complete(&mut run);
        let is_record = |message: &mut Message| matches!(message, Message::Note(note) if note.is::<SpyRecord>());
        self.target.outbox.extract_if(earlier.., is_record).for_each(drop);
        reason.into_result()
    }

    /// The value of an expression, such as `cfg.offset`, `P1.3` or `xram[0x10]`. It sees the running function's locals.
    pub fn evaluate(&mut self, expression: &str) -> Result<Value> {
        self.evaluate_in(0, expression)
    }

    /// The same with the locals of a frame, counted from the innermost.
    pub fn evaluate_in(&mut self, frame: usize, expression: &str) -> Result<Value> {
        Evaluator::in_frame(&mut self.target, frame).value(&expr::parse(expression, 0, Dialect::Script)?)
    }

    /// Stores a value, which must fit, in the variable, register or cell that an expression names.
    pub fn assign(&mut self, expression: &str, value: impl Into<Value>) -> Result {
        Evaluator::new(&mut self.target).assign(&expr::parse(expression, 0, Dialect::Script)?, value.into())
    }

    /// A value as text, with the firmware's names for enumerators and for what pointers point to.
    pub fn show(&mut self, value: &Value) -> String {
        data::show(&mut self.target, value)
    }

    /// Runs the start-up code as far as `main`, unless the firmware has started.
    pub fn start_up(&mut self) -> Result {
        if !self.hooks.get::<Calls>().has_not_started(&self.target) {
            return Ok(());
        }
        let ended = harness::start_up_run(&self.target).map(|run| self.complete_quietly(run)).transpose()?;
        harness::finish_start_up(&mut self.target, &mut self.hooks, ended)
    }

    /// Calls a C function, after [`Self::start_up`], and gives its result, or 0 if it is `void`. Text and lists are
    /// passed as pointers to copies. The firmware is put back where it was, even if the function does not return.
    pub fn call(&mut self, function: &str, arguments: &[Value]) -> Result<Value> {
        Ok(self.measure(function, arguments)?.result.unwrap_or(Value::Int(0)))
    }

    /// The same, but it gives all that is known of the call, such as its clocks.
    pub fn measure(&mut self, function: &str, arguments: &[Value]) -> Result<Call> {
        self.start_up()?;
        let (pending, run) = self.begin_call(function, arguments, DEFAULT_LIMIT)?;
        let ended = self.complete_quietly(run);
        self.finish_call(pending, ended)
    }

    /// Enters a function, for a front end that carries the run out itself. The firmware must have started up.
    pub fn begin_call(&mut self, function: &str, arguments: &[Value], limit: Span) -> Result<(PendingCall, Run)> {
        let address = harness::function_address(&mut self.target, &expr::parse(function, 0, Dialect::Script)?)?;
        let (calls, target) = self.hook::<Calls>();
        target.temporaries.begin(false);
        let depth = calls.depth();
        calls.enter(target, address, arguments).map_err(|error| match error.at {
            Some(index) => Error::new(format!("argument {}: {error}", index + 1)),
            None => error,
        })?;
        Ok((PendingCall { depth, limit }, harness::run_within(target, limit)))
    }

    /// Gives that call, once its run has ended, or says why it did not return.
    pub fn finish_call(&mut self, PendingCall { depth, limit }: PendingCall, ended: Result<Reason>) -> Result<Call> {
        let calls = self.hooks.get_mut::<Calls>();
        match (ended, calls.last()) {
            (Ok(_), Some(call)) if calls.depth() == depth => Ok(call.clone()),
            (Ok(reason), _) => Err(harness::abandon_call(&mut self.target, &mut self.hooks, &reason, limit)),
            (Err(error), _) if calls.depth() == depth => Err(error),
            (Err(error), _) => {
                calls.abandon(&mut self.target);
                Err(error)
            }
        }
    }

    /// Makes a function return these values in turn without running, or makes reads of a variable, a register or
    /// a pin give them. The last value repeats.
    pub fn stub(&mut self, name: &str, returns: &[Value]) -> Result {
        let stub = Stub::new(name, harness::named(&mut self.target, name)?, returns.into());
        harness::add_stub(&mut self.target, &mut self.hooks, stub).map(drop).map_err(Error::new)
    }

    /// Makes a closure stand in for a function. It is given the arguments, and gives the result if there is one.
    pub fn stub_with(
        &mut self,
        name: &str,
        body: impl Fn(&mut Target, &[Value]) -> Result<Option<Value>> + Send + Sync + 'static,
    ) -> Result {
        let (object, body) = (harness::named(&mut self.target, name)?, Box::new(body) as harness::Body);
        let stub = Stub { asks: true, context: Some(Arc::new(body)), ..Stub::new(name, object, Vec::new()) };
        harness::add_stub(&mut self.target, &mut self.hooks, stub).map(drop)
    }

    /// Presses a part of the board or one of its keys, or lets go.
    pub fn press(&mut self, part: &str, key: Option<Value>, is_down: bool) -> Result {
        let part = parts::named(&self.target.machine, part)?;
        parts::press(&mut self.target.machine, part, key.as_ref(), is_down)
    }

    /// Records each call of a function, each change of a variable, a register or a pin, or each transaction of a part.
    pub fn spy(&mut self, name: &str) -> Result {
        if let Some(part) = parts::find(&self.target.machine, name) {
            self.hooks.get_mut::<Spies>().add_part(&mut self.target, part, false);
            return Ok(());
        }
        let object = harness::named(&mut self.target, name)?;
        harness::add_spy(&mut self.target, &mut self.hooks, name, &object, false)
    }

    /// Takes the records that spies have made, oldest first.
    pub fn take_records(&mut self) -> Vec<SpyRecord> {
        let spies = self.hooks.get_mut::<Spies>();
        let records = spies.waiting().iter().cloned().collect();
        spies.clear_records();
        records
    }

    /// How often a stubbed or spied function has been entered, or a stubbed cell read.
    pub fn count_calls(&mut self, name: &str) -> Result<u64> {
        harness::count_calls(&self.hooks, name, harness::named(&mut self.target, name)?.cell)
    }

    /// See [`harness::begin_test`].
    pub fn begin_test(&mut self, is_fresh: bool) {
        harness::begin_test(&mut self.target, &mut self.hooks, is_fresh);
    }

    /// Takes a snapshot.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            state: Arc::new(self.target.machine.state().clone()),
            hooks: self.hooks.save(&self.target),
            temporaries: self.target.temporaries.clone(),
        }
    }

    /// Goes back, or forward, to a snapshot of a debugger that has the same chip, firmware and hooks.
    pub fn restore(&mut self, snapshot: &Snapshot) {
        self.target.temporaries.restore(&snapshot.temporaries, &self.target.program);
        self.hooks.restore(&mut self.target, &snapshot.hooks);
        self.restore_machine(&snapshot.state);
    }

    /// The same for the snapshot that was restored last, if only these pages of memory have changed since.
    /// See [`Machine::restore_pages`].
    pub fn restore_pages(&mut self, snapshot: &Snapshot, pages: &[usize]) {
        self.target.temporaries.restore(&snapshot.temporaries, &self.target.program);
        self.hooks.restore_used(&mut self.target, &snapshot.hooks);
        self.target.machine.restore_pages(&snapshot.state, pages);
        self.hooks.time_changed(&mut self.target);
    }

    /// The same for the machine alone. All that is set around it stays as it is now.
    pub fn restore_machine(&mut self, state: &Arc<State>) {
        self.target.machine.restore_shared(state);
        self.hooks.time_changed(&mut self.target);
    }
}

#[cfg(test)]
mod tests {
    use blessim_core::trace::Trigger;
    use blessim_core::{Clocks, Goal};

    use super::*;
    use crate::arrival::Arrival;
    use crate::breakpoints::{Breakpoint, Reached};
    use crate::testing::debugger_with;
    use crate::time_limit::OutOfTime;

    /// `inc a`, and a jump back to it, for ever.
    const COUNTING: &[u8] = &[0x04, 0x80, 0xfd];

    fn add(debugger: &mut Debugger, breakpoint: Breakpoint) -> u32 {
        let (breakpoints, target) = debugger.hook::<Breakpoints>();
        breakpoints.add(target, breakpoint)
    }

    fn instructions(debugger: &Debugger) -> u64 {
        debugger.target.machine.counters().instructions
    }

    #[test]
    fn a_breakpoint_fires_at_every_nth_hit() {
        let mut debugger = debugger_with(COUNTING);
        let mut third = Breakpoint::new(Trigger::Fetch(1));
        (third.period, third.countdown) = (3, 3);
        add(&mut debugger, third);
        for expected in [5, 11] {
            assert_eq!(debugger.complete(&mut Run::new(Goal::OPEN)), Reason::Breakpoint);
            assert_eq!(instructions(&debugger), expected);
        }
    }

    #[test]
    fn a_condition_needs_no_front_end() {
        for asks in [false, true] {
            let stop_at = |condition| {
                let (mut debugger, mut breakpoint) = (debugger_with(COUNTING), Breakpoint::new(Trigger::Fetch(1)));
                breakpoint.condition = Some(expr::parse(condition, 0, Dialect::Script).unwrap().into());
                breakpoint.asks = asks;
                add(&mut debugger, breakpoint);
                debugger
                    .complete(&mut Run::new(Goal::OPEN))
                    .into_result()
                    .map(|reason| (reason, instructions(&debugger)))
            };
            assert_eq!(stop_at("ACC == 4").unwrap(), (Reason::Breakpoint, 7));
            assert_eq!(stop_at("1 / (ACC - 2) > 0").unwrap_err().message, "division by zero");
        }
    }

    #[test]
    fn a_request_pauses_the_run_and_its_answer_can_end_it() {
        let mut debugger = debugger_with(COUNTING);
        let mut asking = Breakpoint::new(Trigger::Fetch(1));
        asking.asks = true;
        let number = add(&mut debugger, asking);
        let mut run = Run::new(Goal::OPEN);
        for expected in [1, 3] {
            let Progress::Asked(request) = debugger.resume(&mut run) else { panic!("it did not ask") };
            assert_eq!((request.downcast::<Reached>().unwrap().number, instructions(&debugger)), (number, expected));
        }
        run.stop(Reason::Breakpoint);
        assert!(matches!(debugger.resume(&mut run), Progress::Stopped(Reason::Breakpoint)));
        assert_eq!(instructions(&debugger), 3);
    }

    #[test]
    fn a_snapshot_holds_breakpoints_and_leaves_the_time_limit() {
        let mut debugger = debugger_with(COUNTING);
        let without = debugger.snapshot();
        add(&mut debugger, Breakpoint::new(Trigger::Fetch(1)));
        let with = debugger.snapshot();
        debugger.hooks.get_mut::<TimeLimit>().0 = crate::time::Deadline::at(Clocks(1200));
        debugger.restore(&without);
        assert!(debugger.complete(&mut Run::new(Goal::OPEN)).downcast::<OutOfTime>().is_some());
        let resumed = std::thread::spawn(move || {
            debugger.restore(&with);
            (debugger.complete(&mut Run::new(Goal::OPEN)), instructions(&debugger))
        });
        assert_eq!(resumed.join().unwrap(), (Reason::Breakpoint, 1));
    }

    #[test]
    fn another_thread_can_stop_a_run() {
        let mut debugger = debugger_with(COUNTING);
        let button = debugger.pause_button();
        std::thread::spawn(move || button.press());
        assert_eq!(debugger.complete(&mut Run::new(Goal::OPEN)), Reason::User);
    }

    #[test]
    fn a_hook_of_one_run_leaves_no_trap() {
        let mut debugger = debugger_with(COUNTING);
        assert_eq!(debugger.complete(&mut Run::new(Goal::OPEN).with(Arrival::at(1))), Reason::Breakpoint);
        assert_eq!(debugger.complete(&mut Run::new(Goal { instructions: 9, ..Goal::OPEN })), Reason::Goal);
    }

    #[test]
    fn only_an_exact_run_waits_in_an_endless_loop() {
        let goal = Goal { clocks: Clocks(1 << 30), ..Goal::OPEN };
        assert_eq!(debugger_with(&[0x80, 0xfe]).complete(&mut Run::new(goal)), Reason::Stuck);
        assert_eq!(debugger_with(&[0x80, 0xfe]).complete(&mut Run::exact(goal)), Reason::Goal);
    }

    #[test]
    fn the_names_of_the_chip_need_no_console() {
        let mut debugger = debugger_with(&[]);
        debugger.assign("xram[0x10..0x11]", "hi").unwrap();
        debugger.assign("P1.3", false).unwrap();
        let value = debugger.evaluate("{xram[0x11], P1, (signed char)-2}").unwrap();
        assert_eq!(debugger.show(&value), "{105, 247, -2}");
        let mut hex = String::new();
        data::show_into(&mut debugger.target, &mut hex, &value, data::Style { hex: true, ..Default::default() });
        assert_eq!(hex, "{0x69, 0xf7, 0xfe}");
        assert_eq!(debugger.assign("ACC", 256).unwrap_err().message, "0x100 does not fit in 8 bits");
        assert_eq!(debugger.evaluate("1 + ACCC").unwrap_err().at, Some(4));
    }
}
