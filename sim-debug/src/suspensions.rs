//! Breakpoints and steps that suspend a run, and do not end it.
//!
//! An editor debugs firmware while a test's script is driving it. The script must not notice, so this hook never
//! stops a run. It asks the front end, which resumes the run when the user goes on.

mod point;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use blessim_core::{Clocks, Goal, Stop};

pub use self::point::{Point, Site};
use crate::error::{Error, Result};
use crate::history::Destination;
use crate::hook::{Hook, Hooks, Stops, Verdict};
use crate::lines;
use crate::run::{Progress, Run};
use crate::stepping::Step;
use crate::target::Target;
use crate::watches::Watches;

/// The request that this hook makes.
#[derive(Default)]
pub struct Suspended {
    /// What points with messages have logged.
    pub logged: Vec<String>,
    /// Why the user is to see the firmware. With none, the front end only does its own business and goes on.
    pub cause: Option<Cause>,
}

/// Why a run is suspended.
pub enum Cause {
    /// The points with these numbers were hit.
    Points(Vec<u32>),
    /// The condition of a point could not be worked out.
    Condition(u32, Error),
    /// A step is done.
    Step,
}

#[derive(Clone)]
enum Stride {
    Line(Step),
    /// Up to this count of instructions.
    Instructions(u64),
}

/// The hook. It must come after all those that move the program counter.
#[derive(Clone, Default)]
pub struct Suspensions {
    points: Vec<Point>,
    stride: Option<Stride>,
    /// Set from another thread, to have the front end asked before the machine runs on.
    bell: Arc<AtomicBool>,
    /// The count of instructions and the address at which the user last saw the firmware.
    seen: Option<(u64, u32)>,
    /// The same for the end of the last run.
    left: Option<(u64, u32)>,
    /// It watches nothing, and only tells when a line has written the whole of an object.
    watches: Watches,
}

fn moment(target: &Target) -> Option<(u64, u32)> {
    Some((target.machine.counters().instructions, target.machine.pc()))
}

impl Suspensions {
    /// One that asks the front end whenever `bell` has been set.
    pub fn new(bell: Arc<AtomicBool>) -> Self {
        Self { bell, ..Self::default() }
    }

    /// Adds a point.
    pub fn add(&mut self, target: &mut Target, point: Point) {
        point.triggers.iter().for_each(|&trigger| target.traps.hold_lasting(trigger));
        self.points.push(point);
    }

    /// Removes the point with this number, if there is one.
    pub fn remove(&mut self, target: &mut Target, id: u32) {
        let gone = self.points.extract_if(.., |point| point.id == id).flat_map(|point| point.triggers);
        gone.for_each(|trigger| target.traps.release_lasting(trigger));
    }

    /// The user sees the firmware where it is now. That ends any step.
    pub fn note_seen(&mut self, target: &mut Target) {
        self.end_step(target);
        (self.seen, self.left) = (moment(target), moment(target));
    }

    /// Suspends the run again when a step by line is done.
    pub fn step_line(&mut self, target: &mut Target, mut step: Step) {
        self.end_step(target);
        step.start(target, &mut { Goal::OPEN });
        self.stride = Some(Stride::Line(step));
    }

    /// The same after one instruction.
    pub fn step_instruction(&mut self, target: &mut Target) {
        self.end_step(target);
        self.stride = Some(Stride::Instructions(target.machine.counters().instructions + 1));
    }

    /// Whether a step is under way.
    pub fn is_stepping(&self) -> bool {
        self.stride.is_some()
    }

    fn end_step(&mut self, target: &mut Target) {
        if let Some(Stride::Line(mut step)) = self.stride.take() {
            step.end(target);
        }
    }

    /// The last moment at which a point was hit, whatever its count of hits.
    pub fn last_hit(&self, target: &mut Target) -> Destination {
        let points: Vec<_> = self.points.iter().filter(|point| !point.only_logs()).collect();
        let triggers: Vec<_> = points.iter().flat_map(|point| &point.triggers).copied().collect();
        Destination::last_where(target, &triggers, |target, stop| {
            points.iter().any(|point| point.is_hit(target, stop, &self.watches).unwrap_or(true))
        })
    }

    /// After going back, runs forward with no other hook: the history holds what they did. Gives the next request,
    /// or nothing once the machine is at `present`.
    pub fn revisit(&mut self, target: &mut Target, present: Clocks) -> Option<Suspended> {
        let (mut hooks, mut run) = (Hooks::default().with(std::mem::take(self)), Run::exact(Goal::until(present)));
        let waiting = target.outbox.len();
        let request = loop {
            match run.resume(target, &mut hooks) {
                Progress::Asked(request) => break request.downcast().ok().map(|request| *request),
                Progress::Paused => {}
                Progress::Stopped(_) | Progress::Idle(_) => break None,
            }
        };
        // All this has been sent out before.
        target.outbox.truncate(waiting);
        target.machine.drain_reports().for_each(drop);
        *self = std::mem::take(hooks.get_mut());
        request.or_else(|| self.arrive(target))
    }

    /// The suspended run has passed any trap at the present instruction, and will not stop there again.
    fn arrive(&mut self, target: &mut Target) -> Option<Suspended> {
        let (before, goal) = (target.machine.counters(), Goal::OPEN);
        let mut stops =
            Stops { list: vec![Stop::Breakpoint], before, goal, is_exact: false, is_in_call: false, cursor: 0 };
        let Verdict::Ask(request) = self.after(target, &mut stops) else { return None };
        request.downcast().ok().map(|request| *request)
    }

    fn judge_points(&mut self, target: &mut Target, stops: &Stops) -> Suspended {
        let (mut suspended, mut ids) = (Suspended::default(), Vec::new());
        for point in &mut self.points {
            let hits = stops.list.iter().map(|&stop| point.is_hit(target, stop, &self.watches));
            match hits.collect::<Result<Vec<_>>>() {
                Err(error) => suspended.cause = Some(Cause::Condition(point.id, error)),
                Ok(hits) if !hits.contains(&true) || !point.count_hit() => {}
                Ok(_) if point.only_logs() => suspended.logged.extend(point.log(target)),
                Ok(_) => ids.push(point.id),
            }
        }
        let cause = suspended.cause.or((!ids.is_empty()).then_some(Cause::Points(ids)));
        Suspended { cause, ..suspended }
    }
}

impl Hook for Suspensions {
    /// A step that the script has carried elsewhere, to another call or test, ends at the first line there.
    fn start(&mut self, target: &mut Target, _: &mut Goal) -> Verdict {
        if self.stride.is_none() || std::mem::replace(&mut self.left, moment(target)) == self.left {
            return Verdict::Go;
        }
        let lacks_line = lines::ranges(target).at(target.machine.linked_pc()).is_none();
        if let (Some(Stride::Line(_)), true, Ok(step)) = (&self.stride, lacks_line, Step::into(target)) {
            self.step_line(target, step);
            return Verdict::Go;
        }
        Verdict::ask(Suspended { cause: Some(Cause::Step), ..Suspended::default() })
    }

    fn before(&mut self, _: &mut Target, goal: &mut Goal) -> Verdict {
        if let Some(Stride::Instructions(count)) = self.stride {
            goal.instructions = goal.instructions.min(count);
        }
        if self.bell.swap(false, Ordering::Relaxed) { Verdict::ask(Suspended::default()) } else { Verdict::Go }
    }

    fn after(&mut self, target: &mut Target, stops: &mut Stops) -> Verdict {
        if !stops.is_first_call() || self.seen == moment(target) {
            return Verdict::Go;
        }
        let mut suspended = self.judge_points(target, stops);
        let is_done = match &mut self.stride {
            Some(Stride::Line(step)) => matches!(step.after(target, stops), Verdict::Stop(_)),
            Some(Stride::Instructions(count)) => target.machine.counters().instructions >= *count,
            None => false,
        };
        suspended.cause = suspended.cause.or(is_done.then_some(Cause::Step));
        if suspended.cause.is_some() || !suspended.logged.is_empty() { Verdict::ask(suspended) } else { Verdict::Go }
    }

    fn end(&mut self, target: &mut Target) {
        self.left = moment(target);
    }

    fn time_changed(&mut self, _: &mut Target) {
        self.seen = None;
    }

    fn is_lasting(&self) -> bool {
        true
    }
}
