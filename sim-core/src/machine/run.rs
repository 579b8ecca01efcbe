//! The run loop: slices of instructions, with the devices attended to between them.

use crate::backend::{Meter, Resume, Target};
use crate::interpret::{Context, Journal, Outside};
use crate::observe::Step;
use crate::slice::Slice;
use crate::{Action, Clocks, Cpu, Goal, Hit, Machine, State, Stop, Tally, marks};

/// A tally must hold a whole slice and one more instruction.
const MOST_ACCESSES: u64 = Tally::LIMIT - 1024;

impl Machine {
    /// [`Machine::run`], whatever the timeline holds.
    pub(crate) fn run_on(&mut self, goal: &Goal) -> Vec<Stop> {
        let (code, pace, counts) = (self.code(), self.cpu.pace(), goal.counts());
        let longest_slice = pace.of_accesses(MOST_ACCESSES);
        let mut leave_breakpoint = goal.leave_breakpoint;
        let (mut begun, mut asleep) = (false, false);
        loop {
            if self.state.wiring.is_pending() {
                self.settle();
                if !self.state.wiring.stops.is_empty() {
                    return std::mem::take(&mut self.state.wiring.stops);
                }
            }
            let now = self.state.counters.clocks;
            let room = if counts { goal.room(&self.state.counters, pace) } else { (goal.clocks - now).0 };
            if room == 0 {
                return Vec::new();
            }
            let (mut due, mut in_interrupt) = if begun && !asleep { self.state.board.status() } else { (now, false) };
            let mut request = None;
            if now >= due {
                if !std::mem::replace(&mut begun, true) {
                    self.inspect(|board, bus| board.notice(bus));
                }
                let action = self.inspect(|board, bus| board.attend(bus));
                asleep = matches!(action, Action::Sleep(_));
                leave_breakpoint &= action == Action::Run;
                match action {
                    Action::Run if !self.state.wiring.is_pending() => {}
                    Action::Interrupt(number) => request = Some(number),
                    Action::Run => continue,
                    // A stop that is waiting must not be slept through.
                    Action::Sleep(_) if self.state.wiring.is_pending() => continue,
                    Action::Sleep(step) => {
                        self.sleep(step.into(), goal);
                        continue;
                    }
                    Action::Restart(address) => {
                        self.state.pc = address;
                        continue;
                    }
                }
                (due, in_interrupt) = self.state.board.status();
            }
            // A board that is still due gets one instruction at a time.
            let quiet = (due - now).0.max(1);
            let fuel = room.min(quiet).min(longest_slice);
            let (probing, fuel) = if request.is_some() {
                (false, if self.state.wiring.is_pending() { 0 } else { self.waits.approach(fuel, pace) })
            } else {
                let mark = self.marks[code.home(self.state.pc)];
                if mark & marks::BREAK != 0 && !leave_breakpoint {
                    self.state.wiring.stops.push(Stop::Breakpoint);
                    continue;
                }
                leave_breakpoint = false;
                self.waits.plan(mark, fuel, pace)
            };
            let spun = if probing {
                self.probe(fuel, (due, in_interrupt), goal)
            } else {
                self.slice(fuel, in_interrupt, |machine, meter, slice| {
                    if request.is_none_or(|request| machine.enter_interrupt(request, meter, slice)) {
                        machine.run_tiers(meter, slice, None);
                    }
                })
            };
            if spun {
                self.spun(goal);
            }
        }
    }

    /// Gives `body` a budget and books what it used. Says whether it ended in a jump to itself.
    #[inline(always)]
    pub(crate) fn slice(
        &mut self,
        fuel: u64,
        in_interrupt: bool,
        body: impl FnOnce(&mut Self, &mut Meter, &mut Slice),
    ) -> bool {
        let start = self.state.counters.clocks;
        let mut meter = Meter { fuel: fuel as i64, tally: Tally(0) };
        let mut slice = Slice { end: start.0 + fuel, one_sided: self.record.is_some(), ..Slice::default() };
        slice.turn(in_interrupt, start);
        body(self, &mut meter, &mut slice);
        let counters = &mut self.state.counters;
        counters.clocks = slice.now(meter.fuel);
        counters.absorb(meter.tally);
        slice.turn(false, counters.clocks);
        counters.in_interrupts.0 += slice.in_interrupts;
        slice.spun
    }

    /// Spends a slice, in compiled code where there is some and no journal is kept.
    #[inline(always)]
    pub(crate) fn run_tiers(&mut self, meter: &mut Meter, slice: &mut Slice, mut journal: Option<&mut Journal>) {
        if self.monitor.is_some() {
            return self.run_monitor(meter, slice, journal);
        }
        let recording = self.is_recording();
        let noted = recording || journal.is_some();
        loop {
            let mut resume = if recording { Resume::Once } else { Resume::ToEnd };
            if !noted && self.backend.is_some() && self.is_at_a_mark() {
                // No compiled code starts at a mark.
                resume = Resume::ToEntry;
            } else if !noted && let Some(backend) = &mut self.backend {
                // Done here, not between slices, so that no slice's length depends on the tier.
                if self.is_outdated || self.state.wiring.plain.has_shrunk {
                    backend.forget(&mut self.marks);
                    (self.is_outdated, self.state.wiring.plain.has_shrunk) = (false, false);
                }
                let before = meter.tally;
                let quiet = self.observation.as_ref().map(|observation| &observation.quiet);
                let Self { cpu, state, marks, heat, stale, .. } = self;
                let target = &mut Target { cpu, state, marks, heat, quiet, slice };
                if *stale || !target.state.wiring.overwritten.is_empty() {
                    let overwritten = std::mem::take(&mut target.state.wiring.overwritten);
                    backend.recheck(target, &overwritten);
                    *stale = false;
                }
                resume = backend.run(target, meter, std::mem::take(&mut self.interpreted));
                self.compiled += meter.tally.instructions() - before.instructions();
                if meter.fuel <= 0 || (self.is_at_a_mark() && meter.tally != before) {
                    return;
                }
            }
            let before = meter.tally;
            let fast = !noted && self.is_unwatched_and_flat();
            let stop_at = marks::ON_FETCH | if resume == Resume::ToEntry { marks::ENTRY } else { 0 };
            let spare = if resume == Resume::Once { meter.fuel - 1 } else { 0 };
            self.with_spare(spare, meter, slice, journal.as_deref_mut(), |cpu, context| {
                if fast { cpu.interpret_fast(context, stop_at) } else { cpu.interpret(context, stop_at) }
            });
            let count = meter.tally.instructions() - before.instructions();
            let count = count.saturating_sub(std::mem::take(&mut slice.copied));
            self.interpreted += if resume == Resume::ToEntry { count } else { 0 };
            if !self.can_go_on(meter) {
                return;
            }
        }
    }

    /// Whether the fast interpreter will do, if nothing is noted.
    #[inline(always)]
    fn is_unwatched_and_flat(&self) -> bool {
        self.register_watches == 0 && self.observation.is_none() && self.state.map().is_flat()
    }

    #[inline(always)]
    pub(super) fn can_go_on(&self, meter: &Meter) -> bool {
        meter.fuel > 0 && !self.is_at_a_mark()
    }

    #[inline(always)]
    fn is_at_a_mark(&self) -> bool {
        self.marks[self.code().home(self.state.pc)] & marks::ON_FETCH != 0
    }

    /// Lends the machine to an interpreter, which leaves `spare` of the fuel unused.
    #[inline(always)]
    pub(super) fn with_spare(
        &mut self,
        spare: i64,
        meter: &mut Meter,
        slice: &mut Slice,
        journal: Option<&mut Journal>,
        interpret: impl FnOnce(&dyn Cpu, Context),
    ) {
        if self.record.is_some() || self.observation.is_some() {
            return self.with_witnesses(spare, meter, slice, journal, interpret);
        }
        self.lend(spare, meter, slice, (journal, None), interpret);
    }

    /// The same, while there is a record to keep or an observer to show instructions to.
    #[inline(never)]
    fn with_witnesses(
        &mut self,
        spare: i64,
        meter: &mut Meter,
        slice: &mut Slice,
        journal: Option<&mut Journal>,
        interpret: impl FnOnce(&dyn Cpu, Context),
    ) {
        let recording = self.is_recording();
        let start = if recording { self.linked_pc() } else { 0 };
        let mut accesses = self.record.as_mut().filter(|_| recording).map(|record| {
            record.path.push((start, record.accesses.len() as u32));
            std::mem::take(&mut record.accesses)
        });
        let unseen = self.lend(spare, meter, slice, (journal, accesses.as_mut()), interpret);
        if let (Some(step), Some(observation)) = (unseen, &mut self.observation) {
            observation.show(step, &*self.cpu, &self.state);
        }
        if let (Some(accesses), Some(record)) = (accesses, &mut self.record) {
            record.accesses = accesses;
            if let Some(&(_, first)) = record.path.last().filter(|_| start >= self.code.size()) {
                record.accesses[first as usize..].iter_mut().for_each(|hit| hit.pc = start);
            }
            let sp = self.cpu.stack_pointer(&self.state);
            (record.lowest_sp, record.highest_sp) = (record.lowest_sp.min(sp), record.highest_sp.max(sp));
        }
    }

    /// Calls the interpreter, and gives its last instruction if the observer must see that.
    #[inline(always)]
    fn lend(
        &mut self,
        spare: i64,
        meter: &mut Meter,
        slice: &mut Slice,
        (journal, accesses): (Option<&mut Journal>, Option<&mut Vec<Hit>>),
        interpret: impl FnOnce(&dyn Cpu, Context),
    ) -> Option<Step> {
        let quiet = self.observation.as_ref().map(|observation| &observation.quiet);
        let State { pc, regs, bytes, map, board, wiring, .. } = &mut self.state;
        let outside = &mut Outside {
            board: &mut **board,
            wiring,
            map,
            marks: &self.marks,
            journal,
            accesses,
            quiet,
            unseen: None,
            slice,
            spare,
        };
        meter.fuel -= spare;
        interpret(&*self.cpu, Context { pc, regs, bytes, heat: &mut self.heat, meter, outside });
        meter.fuel += outside.spare;
        outside.unseen
    }

    #[inline]
    pub(super) fn is_recording(&self) -> bool {
        self.record.as_ref().is_some_and(|record| record.in_interrupts || !self.in_interrupt())
    }

    /// Begins a slice with the entry to a handler, and says whether it goes on.
    #[inline(always)]
    pub(super) fn enter_interrupt(&mut self, request: u32, meter: &mut Meter, slice: &mut Slice) -> bool {
        if self.monitor.is_some() {
            return self.enter_monitored(request, meter, slice);
        }
        let fast = self.record.is_none() && self.is_unwatched_and_flat();
        self.with_spare(0, meter, slice, None, |cpu, context| {
            if fast { cpu.interrupt_fast(context, request) } else { cpu.interrupt(context, request) }
        });
        self.can_go_on(meter)
    }

    fn sleep(&mut self, step: u64, goal: &Goal) {
        let (due, in_interrupt) = self.state.board.status();
        if due == Clocks::NEVER && (goal.stop_when_stuck || goal.clocks == Clocks::NEVER) {
            return self.state.wiring.stops.push(Stop::Halted);
        }
        let counters = &mut self.state.counters;
        let span = Clocks((due.min(goal.clocks) - counters.clocks).0.max(1).next_multiple_of(step));
        counters.clocks += span;
        counters.asleep += span;
        if in_interrupt {
            counters.in_interrupts += span;
        }
        self.inspect(|board, bus| board.slept(bus, span));
    }

    /// The last instruction jumped to itself.
    fn spun(&mut self, goal: &Goal) {
        if goal.stop_at_self_jump {
            self.state.wiring.stops.push(Stop::SelfJump);
        } else if goal.stop_when_stuck && self.state.board.due() == Clocks::NEVER {
            self.state.wiring.stops.push(Stop::Stuck);
        } else {
            self.set_fetch_mark(self.state.pc, marks::WAIT, true);
        }
    }
}
