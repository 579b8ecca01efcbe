//! Going back: restore a snapshot, and replay.
//!
//! A run depends only on the machine's value and on what is done to it from outside. So the log
//! holds those changes, each with its clock, and a snapshot now and then. After going back, the
//! rest of the log is the future: running follows it, and a new change discards it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use crate::backend::{Engine, Factory};
use crate::circuit::Act;
use crate::{
    Cell, Clocks, Counters, Direction, Driver, Event, Goal, Machine, Output, Reg, Regs, Request, Setup, Space, State,
    Stop, Time,
};

/// The instructions between two snapshots, which bound the time of a step back.
const INTERVAL: u64 = 1 << 22;
/// The most snapshots that are kept, and the most bytes of memory in them.
const SNAPSHOTS: usize = 32;
const SNAPSHOT_BYTES: usize = 16 << 20;
/// The most entries in the log. The oldest go in quarters.
const ENTRIES: usize = 1 << 17;
/// The most clocks for which a replay lets events pile up.
const STRETCH: Clocks = Clocks(1 << 20);

/// [`crate::Wiring::answers`].
type Answers = BTreeMap<(Space, u32), (u8, u8)>;

/// Something that did not come of running.
#[derive(Clone)]
pub(crate) enum Change {
    Poke(Cell, u32),
    Pc(u32),
    Reg(Reg, u32),
    Answers(Arc<Answers>),
    Request(Request),
    Input(usize, Arc<[u8]>),
    Part(usize, Arc<Act>),
    /// Any other change, as the state that it left.
    State(Arc<State>),
    /// No change: a place from which a replay can start.
    Snapshot(Arc<State>),
}

#[derive(Clone)]
struct Entry {
    at: Clocks,
    change: Change,
}

impl Entry {
    fn state(&self) -> Option<&State> {
        match &self.change {
            Change::State(state) | Change::Snapshot(state) => Some(state),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Timeline {
    /// In order of time. The first entry has a state.
    log: Vec<Entry>,
    /// The first entry that lies in the future.
    next: usize,
    /// The moment of a change whose state is not in the log yet.
    disturbed: Option<Clocks>,
    /// The count of instructions, or else the length of the log, at which a snapshot is due.
    due: (u64, usize),
    /// The registers as the last run left them. Changes to them are logged when the next begins.
    regs: Regs,
    /// Whether the same goes for a script's answers.
    answered: bool,
    backend: Factory,
    engine: Engine,
}

impl Timeline {
    fn push(&mut self, at: Clocks, change: Change) {
        self.log.truncate(self.next);
        self.log.push(Entry { at, change });
        self.next = self.log.len();
    }

    /// The index and the count of instructions of each entry that has a state.
    fn states(&self) -> impl DoubleEndedIterator<Item = (usize, u64)> {
        self.log.iter().enumerate().filter_map(|(n, entry)| Some((n, entry.state()?.counters.instructions)))
    }

    /// Brings the log up to the present, with a snapshot if one is due.
    #[inline]
    fn commit(&mut self, state: &State) {
        let now = state.counters;
        if self.regs != state.regs && self.disturbed.is_none() {
            for reg in (0..state.regs.0.len() as u8).map(Reg) {
                if self.regs[reg] != state.regs[reg] {
                    self.push(now.clocks, Change::Reg(reg, state.regs[reg]));
                }
            }
        }
        self.regs = state.regs;
        if std::mem::take(&mut self.answered) && self.disturbed.is_none() {
            self.push(now.clocks, Change::Answers(Arc::new(state.wiring.answers.clone())));
        }
        if let Some(at) = self.disturbed.take() {
            self.replace(at, Arc::new(state.clone()));
        } else if self.next == self.log.len() && (now.instructions >= self.due.0 || self.next >= self.due.1) {
            self.keep(now.clocks, Arc::new(state.clone()), Change::Snapshot);
        }
    }

    /// Logs a state that took the place of the machine's at some moment. It may be an earlier one.
    fn replace(&mut self, at: Clocks, state: Arc<State>) {
        let at = at.min(state.counters.clocks);
        self.next = self.log.partition_point(|entry| entry.at < at);
        self.keep(at, state, Change::State);
    }

    fn keep(&mut self, at: Clocks, state: Arc<State>, change: fn(Arc<State>) -> Change) {
        self.push(at, change(state.clone()));
        self.thin(&state);
        self.due = (state.counters.instructions + INTERVAL, self.log.len() + ENTRIES / 4);
    }

    /// Keeps snapshots dense near the present and sparse long before it. Where none can be spared,
    /// the start of the log is forgotten.
    fn thin(&mut self, present: &State) {
        let most = (SNAPSHOT_BYTES / present.bytes.len()).clamp(4, SNAPSHOTS);
        while let states = self.states().collect::<Vec<_>>()
            && let Some(&(second, _)) = states.get(1)
            && (states.len() > most || self.log.len() > ENTRIES)
        {
            let spare = states.windows(3).filter(|run| matches!(self.log[run[1].0].change, Change::Snapshot(_)));
            let loss = |run: &&[(usize, u64)]| {
                let age = run[1].1.abs_diff(present.counters.instructions) + 1;
                (u128::from(run[2].1.abs_diff(run[0].1)) << 16) / u128::from(age)
            };
            let spare = spare.min_by_key(loss).filter(|_| self.log.len() <= ENTRIES);
            let gone = spare.map_or(0..second, |run| run[1].0..run[1].0 + 1);
            if gone.start == 0 && gone.end >= self.next {
                return;
            }
            self.next -= if gone.start < self.next { gone.len() } else { 0 };
            self.log.drain(gone);
        }
    }

    /// Makes the changes whose time has come.
    fn catch_up(&mut self, machine: &mut Machine) {
        while let Some(entry) = self.log.get(self.next).filter(|entry| entry.at <= machine.counters().clocks) {
            match &entry.change {
                &Change::Poke(cell, value) => machine.poke(cell, value),
                &Change::Pc(address) => machine.set_pc(address),
                &Change::Reg(reg, value) => machine.state.regs[reg] = value,
                Change::Answers(answers) => machine.state.wiring.answers.clone_from(answers),
                &Change::Request(request) => _ = machine.request(request),
                Change::Input(line, bytes) => machine.feed_line(*line, bytes.clone()),
                Change::Part(number, act) => _ = machine.act_on_part(*number, act.clone()),
                Change::State(state) => machine.restore(state),
                Change::Snapshot(_) => {}
            }
            self.next += 1;
        }
    }

    /// Runs through what has run before, whose output has been seen. Gives nothing at the log's end.
    fn follow(&mut self, machine: &mut Machine, goal: &mut Goal) -> Option<Vec<Stop>> {
        loop {
            let (due, before) = (self.log.get(self.next)?.at, machine.counters());
            let stops = machine.run_on(&Goal { clocks: goal.clocks.min(due), stop_when_stuck: false, ..*goal });
            goal.leave_breakpoint &= machine.counters() == before;
            self.catch_up(machine);
            machine.drain_events().for_each(drop);
            machine.drain_reports().for_each(drop);
            if !stops.is_empty() || goal.is_reached(&machine.counters()) {
                return Some(stops);
            }
        }
    }
}

impl Machine {
    /// Runs until `goal` is reached, and then gives no stops, or until an instruction gives some.
    pub fn run(&mut self, goal: &Goal) -> Vec<Stop> {
        // Taken out, so that what the machine does to itself is not logged.
        let Some(mut timeline) = self.timeline.take() else { return self.run_on(goal) };
        timeline.commit(&self.state);
        let mut goal = *goal;
        let stops = timeline.follow(self, &mut goal).unwrap_or_else(|| self.run_on(&goal));
        timeline.regs = self.state.regs;
        self.timeline = Some(timeline);
        stops
    }

    /// From now on, keeps what [`Machine::replay`] needs. Replays run on this tier.
    pub fn keep_timeline(&mut self, backend: Factory, engine: Engine) {
        let (disturbed, regs) = (Some(self.counters().clocks), self.state.regs);
        let timeline =
            Timeline { log: Vec::new(), next: 0, disturbed, due: (0, 0), regs, answered: false, backend, engine };
        self.timeline = Some(Box::new(timeline));
    }

    /// The same as [`Machine::restore`], but the timeline shares the snapshot and need not copy it.
    pub fn restore_shared(&mut self, snapshot: &Arc<State>) {
        self.restore(snapshot);
        if let Some(timeline) = &mut self.timeline
            && let Some(at) = timeline.disturbed.take()
        {
            timeline.regs = snapshot.regs;
            timeline.replace(at, snapshot.clone());
        }
    }

    /// Raises an interrupt line, or says why not.
    pub fn request(&mut self, request: Request) -> Result<(), String> {
        if !self.state.board.interrupt_lines().contains(&request.line) {
            return Err("this chip has no such interrupt line".into());
        }
        self.note(Change::Request(request));
        self.inspect(|board, bus| board.request(bus, request));
        Ok(())
    }

    /// Queues bytes on a serial line.
    pub fn feed_line(&mut self, line: usize, bytes: Arc<[u8]>) {
        self.state.wiring.lines[line].incoming.extend(bytes.iter());
        self.note(Change::Input(line, bytes));
    }

    /// [`crate::Wiring::answers`], to change them.
    pub fn answers_mut(&mut self) -> &mut Answers {
        self.timeline.iter_mut().for_each(|timeline| timeline.answered = true);
        &mut self.state.wiring.answers
    }

    /// Logs a change that is about to be made.
    #[inline]
    pub(crate) fn note(&mut self, change: Change) {
        match &mut self.timeline {
            Some(timeline) if timeline.log.len() > 2 * ENTRIES => self.disturb(),
            Some(timeline) if timeline.disturbed.is_none() => timeline.push(self.state.counters.clocks, change),
            _ => {}
        }
    }

    /// Whether [`Machine::note`] would keep a change. After a disturbance, the next snapshot has it instead.
    pub(crate) fn is_logging(&self) -> bool {
        self.timeline.as_ref().is_some_and(|timeline| timeline.disturbed.is_none())
    }

    /// Logs that a change is about to be made which no [`Change`] describes.
    #[inline]
    pub(crate) fn disturb(&mut self) {
        if let Some(timeline) = &mut self.timeline {
            timeline.log.truncate(timeline.next);
            timeline.disturbed.get_or_insert(self.state.counters.clocks);
        }
    }

    /// Whether it has gone back, and has not yet come to where it was.
    pub fn is_in_the_past(&self) -> bool {
        self.timeline.as_ref().is_some_and(|timeline| timeline.next < timeline.log.len())
    }

    /// A second machine at the same moment, which can go back with no effect on this one. Without
    /// [`Machine::keep_timeline`] it has no past.
    pub fn replay(&mut self) -> Replay {
        let Some(timeline) = &mut self.timeline else {
            self.keep_timeline(|_| None, Engine::Interpret);
            return self.replay();
        };
        timeline.commit(&self.state);
        let mut timeline = Timeline::clone(timeline);
        if timeline.next == timeline.log.len() {
            timeline.push(self.state.counters.clocks, Change::State(Arc::new(self.state.clone())));
        }
        let backend = (timeline.backend)(timeline.engine);
        let mut machine = Machine::new(self.model(), Setup { backend, ..Setup::default() });
        machine.monitor = self.monitor.as_ref().map(|monitor| monitor.for_replay());
        machine.restore(&self.state);
        let answers = timeline.log.iter().filter_map(|entry| match &entry.change {
            Change::Answers(answers) => Some(&**answers),
            _ => entry.state().map(|state| &state.wiring.answers),
        });
        let answered = answers.flat_map(BTreeMap::keys).copied().collect();
        Replay { machine, present: self.counters(), timeline, answered }
    }

    /// Goes to the moment that one of its replays is at.
    pub fn go_to(&mut self, replay: Replay) {
        self.restore(replay.machine.state());
        self.timeline = Some(Box::new(Timeline { regs: self.state.regs, ..replay.timeline }));
    }
}

/// What a machine can be told to stop at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Trigger {
    Fetch(u32),
    Access(Space, u32, Direction),
}

impl Trigger {
    /// Sets it on a machine, or clears it.
    pub fn set(self, machine: &mut Machine, on: bool) {
        match self {
            Self::Fetch(address) => machine.set_breakpoint(address, on),
            Self::Access(space, address, direction) => machine.set_watch(space, address, direction, on),
        }
    }
}

/// A machine that moves through another's past. Its moments are counts of instructions.
pub struct Replay {
    /// To look at. What it sends out is dropped.
    pub machine: Machine,
    present: Counters,
    /// The cells that a script has answered for, which it can only while they are watched.
    answered: BTreeSet<(Space, u32)>,
    timeline: Timeline,
}

impl Replay {
    /// The first moment that is remembered.
    pub fn earliest(&self) -> u64 {
        self.timeline.states().next().map_or(self.present.instructions, |(_, instructions)| instructions)
    }

    /// The moment that it is at.
    pub fn now(&self) -> u64 {
        self.machine.counters().instructions
    }

    /// Goes to a moment, or as near as it can.
    pub fn seek(&mut self, moment: u64) {
        // A new snapshot makes the next step back quick, wherever this one went.
        let near = moment.saturating_sub(INTERVAL / 8);
        let start = self.start_before(moment);
        if start + INTERVAL < near {
            self.advance(near);
            let (timeline, state) = (&mut self.timeline, self.machine.state());
            let change = Change::Snapshot(Arc::new(state.clone()));
            timeline.log.insert(timeline.next, Entry { at: state.counters.clocks, change });
            timeline.next += 1;
            timeline.thin(state);
        }
        self.advance(moment);
    }

    /// Goes to the last moment known that is not after this one, and says which that is.
    fn start_before(&mut self, moment: u64) -> u64 {
        let (n, start) =
            self.timeline.states().rfind(|&(n, start)| start <= moment || n == 0).expect("there is a state");
        if self.timeline.next <= n || self.now() > moment.max(start) {
            self.machine.restore(self.timeline.log[n].state().expect("it has one"));
            self.timeline.next = n + 1;
            self.timeline.catch_up(&mut self.machine);
        }
        self.now()
    }

    /// The last moment whose clock is before `clocks`, if one is remembered.
    pub fn seek_before(&mut self, clocks: Clocks) -> Option<u64> {
        let early = |entry: &&Entry| entry.state().is_some_and(|state| state.counters.clocks < clocks);
        self.start_before(self.timeline.log.iter().rfind(early)?.state()?.counters.instructions);
        while !self.run(Goal::until(clocks)).is_empty() {}
        if self.machine.counters().clocks >= clocks {
            self.seek(self.now().checked_sub(1)?);
        }
        Some(self.now())
    }

    /// Runs the instruction of this moment, which is the present one, and gives the address that it led to.
    pub fn address_after(&mut self, moment: u64) -> u32 {
        self.timeline.catch_up(&mut self.machine);
        // A script that moves the program counter is not where the instruction led.
        let due = self.timeline.log.get(self.timeline.next).map_or(self.present.clocks, |entry| entry.at);
        while !self.machine.run_on(&Goal { instructions: moment + 1, ..Goal::until(due) }).is_empty() {}
        if self.now() <= moment {
            self.advance(moment + 1);
        }
        self.machine.pc()
    }

    /// Lends out the machine, and undoes what is done to it.
    pub fn try_out<T>(&mut self, body: impl FnOnce(&mut Machine) -> T) -> T {
        let before = self.machine.state.clone();
        let result = body(&mut self.machine);
        self.machine.restore(&before);
        result
    }

    /// The clock of the last write from outside, up to this moment, of one of these cells.
    pub fn last_poke(&self, cells: &[Cell]) -> Option<Clocks> {
        let is_poke = |entry: &&Entry| matches!(&entry.change, Change::Poke(cell, _) if cells.contains(cell));
        self.timeline.log[..self.timeline.next].iter().rfind(is_poke).map(|entry| entry.at)
    }

    /// Goes through some clocks again, and tells `note` what a cell holds: at both ends, and at least at each change.
    /// Gives nothing if their start is not remembered.
    pub fn follow_cell(&mut self, cell: Cell, clocks: Range<Clocks>, mut note: impl FnMut(Time, u32)) -> Option<()> {
        let is_early = |entry: &Entry| entry.state().is_some_and(|state| state.counters.clocks <= clocks.start);
        let first = self.timeline.log.iter().rposition(is_early)?;
        self.machine.restore(self.timeline.log[first].state()?);
        self.timeline.next = first + 1;
        self.timeline.catch_up(&mut self.machine);
        while !self.run(Goal::until(clocks.start)).is_empty() {}

        let (Self { machine, timeline, .. }, mut since) = (self, clocks.start);
        let is_device = machine.driver(cell) != Driver::Cpu;
        if let Some((space, address)) = machine.backing(cell).filter(|_| !is_device) {
            machine.set_watch(space, address, Direction::Write, true);
        }
        let mut look = |machine: &mut Machine| {
            if is_device && !machine.is_observed(cell) {
                machine.observe(cell, true);
                machine.inspect(|board, bus| board.notice(bus));
            }
            let (value, timebase, now) = (machine.peek(cell), *machine.timebase(), machine.counters().clocks);
            for event in machine.drain_events().filter(|event| event.at > since) {
                if let Event { at, output: Output::Change { cell: changed, value } } = event
                    && changed == cell
                {
                    note(timebase.time(at), value);
                }
            }
            machine.drain_reports().for_each(drop);
            note(timebase.time(now), value);
            since = now;
        };
        look(machine);
        while machine.counters().clocks < clocks.end {
            let due = timeline.log.get(timeline.next).map_or(Clocks::NEVER, |entry| entry.at);
            machine.run_on(&Goal::until(due.min(clocks.end).min(machine.counters().clocks + STRETCH)));
            look(machine);
            timeline.catch_up(machine);
            look(machine);
        }
        Some(())
    }

    /// Runs on to a later moment.
    fn advance(&mut self, moment: u64) {
        while !self.run(Goal { instructions: moment, ..Goal::OPEN }).is_empty() {}
    }

    fn run(&mut self, mut goal: Goal) -> Vec<Stop> {
        for &(space, address) in &self.answered {
            self.machine.set_watch(space, address, Direction::Read, true);
        }
        goal.clocks = goal.clocks.min(self.present.clocks);
        self.timeline.follow(&mut self.machine, &mut goal).unwrap_or_default()
    }

    /// The last moment up to this one at which a trap gave a stop that `accept` takes. A breakpoint
    /// at this very moment does not count.
    pub fn find_last(&mut self, traps: &[Trigger], mut accept: impl FnMut(&mut Machine, Stop) -> bool) -> Option<u64> {
        let (mut end, mut span) = (self.now(), 256);
        while end > self.earliest() {
            let start = end.saturating_sub(span).max(self.earliest());
            self.seek(start);
            traps.iter().for_each(|trap| trap.set(&mut self.machine, true));
            let (mut found, mut goal) = (None, Goal { instructions: end, ..Goal::OPEN });
            while let stops = self.run(goal)
                && !stops.is_empty()
            {
                goal.leave_breakpoint = stops.contains(&Stop::Breakpoint);
                if stops.into_iter().any(|stop| accept(&mut self.machine, stop)) {
                    found = Some(self.now());
                }
            }
            traps.iter().for_each(|trap| trap.set(&mut self.machine, false));
            if found.is_some() {
                return found;
            }
            (end, span) = (start, span.saturating_mul(8));
        }
        None
    }
}
