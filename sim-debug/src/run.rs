//! The one loop through which the firmware runs. It knows no feature, only hooks.
//!
//! It pauses at fixed clocks so that the front end can pass output on, feed input and listen to the
//! user. What the firmware does therefore never depends on the host's speed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use blessim_core::{Clocks, Counters, Goal, Machine, Stop};

use crate::hook::{Hook, Hooks, Request, Stops, Verdict};
use crate::reason::Reason;
use crate::target::Target;
use crate::time::{Deadline, Span};

/// Why [`Run::resume`] has returned. In each case the target's outbox may hold messages.
pub enum Progress {
    /// The run is over.
    Stopped(Reason),
    /// A hook needs the front end.
    Asked(Request),
    /// It is the front end's turn to see to the outside world.
    Paused,
    /// The firmware can do no more by itself. Resume after giving it input, or else end the run for this reason.
    Idle(Reason),
}

/// Lets another thread stop a run at its next pause, with [`Reason::User`].
#[derive(Clone, Default)]
pub struct PauseButton(Arc<AtomicBool>);

impl PauseButton {
    /// Stops the run that is under way, or else the next one that is long enough to pause.
    pub fn press(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Takes back a press that has stopped no run.
    pub fn release(&self) {
        self.take();
    }

    pub(crate) fn take(&self) -> bool {
        self.0.swap(false, Ordering::Relaxed)
    }
}

/// Which method of the hooks is called next.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Start,
    Before,
    After,
}

/// A run that is about to start, or under way.
pub struct Run {
    stops: Stops,
    /// What the clocks of its goal stand for.
    deadline: Option<Deadline>,
    /// See [`Run::polling`].
    interval: Option<Clocks>,
    /// Hooks that take part in this run alone. They are called after the debugger's.
    own_hooks: Hooks,
    phase: Phase,
    /// While a hook asks: how many had their say before it in this phase.
    heard: usize,
    /// The address at which the machine last stopped.
    stopped_at: u32,
    reason: Option<Reason>,
    leave_breakpoint: bool,
    /// Whether the firmware is in an endless loop, whose turns are only being counted up to the goal.
    is_counting_turns: bool,
    is_given_up: bool,
}

impl Run {
    /// The clocks between two pauses.
    const PAUSE_INTERVAL: u64 = 1 << 22;

    /// A run up to `goal`, or until something happens, or nothing can.
    pub fn new(goal: Goal) -> Self {
        Self {
            stops: Stops {
                list: Vec::new(),
                before: Counters::default(),
                goal,
                is_exact: false,
                is_in_call: false,
                cursor: 0,
            },
            deadline: None,
            interval: None,
            own_hooks: Hooks::default(),
            phase: Phase::Start,
            heard: 0,
            stopped_at: 0,
            reason: None,
            leave_breakpoint: true,
            is_counting_turns: false,
            is_given_up: false,
        }
    }

    /// The same, but it goes on to `goal` even if the firmware only waits.
    pub fn exact(goal: Goal) -> Self {
        let mut run = Self::new(goal);
        run.stops.is_exact = true;
        run
    }

    /// A run for the whole of a span.
    pub fn lasting(span: Span, machine: &Machine) -> Self {
        // Longer than any run, and short enough for its clocks to be counted.
        const LONGEST: Clocks = Clocks(1 << 62);
        let span = if span.clocks(machine) > LONGEST { Span::Clocks(LONGEST) } else { span };
        Self::exact(Goal::OPEN).until(span.after_now(machine), machine)
    }

    /// A run for one who looks at the firmware's output at an interval. It leaves out the looks that would find nothing:
    /// it ends with the first interval in which the machine stops or sends something, or else at `end`.
    pub fn polling(interval: Clocks, end: Clocks) -> Self {
        Self { interval: Some(interval), ..Self::exact(Goal::until(end)) }
    }

    /// Ends it at a deadline, in place of the clocks of its goal.
    pub fn until(mut self, deadline: Deadline, machine: &Machine) -> Self {
        (self.deadline, self.stops.goal.clocks) = (Some(deadline), deadline.clock(machine));
        self
    }

    /// How far it goes.
    pub fn goal(&self) -> Goal {
        self.stops.goal
    }

    /// Adds a hook that takes part in this run alone.
    pub fn with(mut self, hook: impl Hook) -> Self {
        self.add(hook);
        self
    }

    /// The same for a run that is only borrowed. It must not have started.
    pub fn add(&mut self, hook: impl Hook) {
        self.own_hooks = std::mem::take(&mut self.own_hooks).with(hook);
    }

    /// One of those hooks, to see what it has found.
    pub fn hook<T: Hook>(&mut self) -> &mut T {
        self.own_hooks.get_mut()
    }

    /// While a hook's request is answered: ends the run once the other hooks have seen this stop.
    pub fn stop(&mut self, reason: Reason) {
        add_reason(&mut self.reason, reason);
    }

    /// While a hook's request is answered: no trap fires at the next instruction, wherever that is now.
    pub fn leave_breakpoint(&mut self) {
        self.leave_breakpoint = true;
    }

    /// The front end has given the machine input, so a loop that was endless may not be.
    pub fn wake(&mut self) {
        self.is_counting_turns = false;
    }

    /// The machine runs no further. Unless the last stop gives a reason, the run ends with [`Reason::Abandoned`].
    pub fn give_up(&mut self) {
        self.is_given_up = true;
    }

    /// The clock of the first pause after `now`.
    pub fn next_pause(now: Clocks) -> Clocks {
        Clocks((now.0 / Self::PAUSE_INTERVAL).saturating_add(1).saturating_mul(Self::PAUSE_INTERVAL))
    }

    /// Goes on until the front end has something to do. However the run ends, call [`Run::end`].
    pub fn resume(&mut self, target: &mut Target, hooks: &mut Hooks) -> Progress {
        loop {
            let progress = match self.phase {
                Phase::Start => self.start(target, hooks),
                Phase::Before => self.run_machine(target, hooks),
                Phase::After => self.judge_stops(target, hooks),
            };
            if let Some(progress) = progress {
                return progress;
            }
        }
    }

    /// Tells the hooks that the run is over.
    pub fn end(&mut self, target: &mut Target, hooks: &mut Hooks) {
        hooks.list.iter_mut().chain(&mut self.own_hooks.list).for_each(|hook| hook.end(target));
    }

    /// Calls the hooks that have not had their say in this phase, up to the first that asks for something.
    #[inline]
    fn call_hooks(
        &mut self,
        hooks: &mut Hooks,
        mut call: impl FnMut(&mut dyn Hook, &mut Stops) -> Verdict,
    ) -> Option<Progress> {
        let Self { own_hooks, stops, heard, reason, .. } = self;
        let mut first = 0;
        for list in [&mut hooks.list, &mut own_hooks.list] {
            for (n, hook) in list.iter_mut().enumerate().skip(heard.saturating_sub(first)) {
                match call(&mut **hook, stops) {
                    Verdict::Go => {}
                    Verdict::Stop(new) => add_reason(reason, new),
                    Verdict::Ask(request) => {
                        *heard = first + n;
                        return Some(Progress::Asked(request));
                    }
                }
                stops.cursor = 0;
            }
            first += list.len();
        }
        self.heard = 0;
        self.reason.take().map(Progress::Stopped)
    }

    fn start(&mut self, target: &mut Target, hooks: &mut Hooks) -> Option<Progress> {
        self.stops.goal.leave_breakpoint |= self.heard == 0;
        let progress = self.call_hooks(hooks, |hook, stops| hook.start(target, &mut stops.goal));
        if progress.is_none() {
            (self.phase, self.leave_breakpoint) = (Phase::Before, self.stops.goal.leave_breakpoint);
        }
        progress
    }

    fn run_machine(&mut self, target: &mut Target, hooks: &mut Hooks) -> Option<Progress> {
        let (whole, before) = (self.stops.goal, target.machine.counters());
        if whole.is_reached(&before) {
            return Some(Progress::Stopped(Reason::Goal));
        } else if self.is_given_up {
            return Some(Progress::Stopped(Reason::Abandoned));
        }
        // Time passes whatever the firmware does, and so a span of it always ends.
        let is_timed = self.stops.is_exact && whole.clocks != Clocks::NEVER;
        let pause = if self.is_counting_turns { Clocks::NEVER } else { Self::next_pause(before.clocks) };
        let mut goal = Goal {
            clocks: whole.clocks.min(pause),
            leave_breakpoint: self.leave_breakpoint,
            stop_when_stuck: !is_timed && !self.is_counting_turns,
            ..whole
        };
        if let Some(progress) = self.call_hooks(hooks, |hook, _| hook.before(target, &mut goal)) {
            // An answer may change what the earlier hooks want of the goal, so all are heard again.
            self.heard = 0;
            return Some(progress);
        }
        target.traps.apply(&mut target.machine);
        self.stops.before = before;
        if let Some(interval) = self.interval.take() {
            let (stops, end) = run_intervals(&mut target.machine, goal, interval);
            (self.stops.list, self.stops.goal.clocks) = (stops, whole.clocks.min(end));
        } else {
            self.stops.list = target.machine.run(&goal);
        }
        if let Some(deadline) = self.deadline.filter(|_| self.stops.list.contains(&Stop::FrequencyChanged)) {
            self.stops.goal.clocks = deadline.clock(&target.machine);
        }
        self.leave_breakpoint &= target.machine.counters() == before;
        (self.phase, self.stopped_at) = (Phase::After, target.machine.pc());
        hooks.collect_events(target);
        None
    }

    fn judge_stops(&mut self, target: &mut Target, hooks: &mut Hooks) -> Option<Progress> {
        let stopped_at = self.stopped_at;
        let progress = self.call_hooks(hooks, |hook, stops| {
            if target.machine.pc() != stopped_at {
                stops.list.retain(|&stop| stop != Stop::Breakpoint);
            }
            hook.after(target, stops)
        });
        if progress.is_some() {
            return progress;
        }
        // A trap that every hook has seen must not stop the machine again.
        self.leave_breakpoint |= self.stops.at_trap() && target.machine.pc() == stopped_at;
        self.phase = Phase::Before;
        let (Stops { list, before, goal, is_exact, .. }, now) = (&self.stops, target.machine.counters());
        match list.iter().find(|stop| matches!(stop, Stop::Stuck | Stop::Halted)).filter(|_| !goal.is_reached(&now)) {
            None => (now.clocks >= Self::next_pause(before.clocks)).then_some(Progress::Paused),
            // The counters go on in a loop, so the goal may come all the same.
            Some(Stop::Stuck) if !self.is_counting_turns && (goal.instructions != u64::MAX || *is_exact) => {
                self.is_counting_turns = true;
                Some(Progress::Paused)
            }
            Some(Stop::Halted) => Some(Progress::Idle(Reason::Halted)),
            Some(_) => Some(Progress::Idle(Reason::Stuck)),
        }
    }
}

/// Runs one interval after another until there is news. Also gives the clock at which the last one is to end.
fn run_intervals(machine: &mut Machine, mut goal: Goal, interval: Clocks) -> (Vec<Stop>, Clocks) {
    loop {
        let end = machine.counters().clocks + interval;
        let stops = machine.run(&Goal { clocks: goal.clocks.min(end), ..goal });
        if !stops.is_empty() || machine.has_events() || goal.is_reached(&machine.counters()) {
            return (stops, end);
        }
        goal.leave_breakpoint = false;
    }
}

/// Keeps the reason that is to be reported, of those that one stop has given.
#[cold]
fn add_reason(kept: &mut Option<Reason>, reason: Reason) {
    *kept = Some(match kept.take() {
        Some(earlier) => earlier.or_graver(reason),
        None => reason,
    });
}
