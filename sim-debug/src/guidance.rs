//! What a fuzzer learns from one input: the edges that it takes, and the operands of its comparisons.
//!
//! An *edge* is one way out of one instruction. [`NewEdges`] sees only those that are not known yet, so the rest run as
//! compiled code. A [`Tracer`] sees every instruction, and is for the few inputs that are worth it.

mod comparison;

use std::any::Any;
use std::sync::Arc;

use blessim_core::observe::{Observer, Step};
use blessim_core::{Cpu, Flow, Machine, Parked, Reg, State, lift::Lifted};
pub use comparison::Comparison;
use comparison::Formula;
use rustc_hash::{FxHashMap, FxHashSet};

/// An observer lets go of an edge that one input has taken so often, or a wait could not be skipped.
const MOST_SIGHTS: u32 = 64;
const MOST_TRACED: u32 = 1024;
/// The same for an instruction that neither branches nor leads to a comparison. To let go costs as much as some sights.
const MOST_PLAIN: u32 = 6;
/// The most comparisons in a trace.
const MOST_COMPARISONS: usize = 8192;

/// The place of an instruction in memory, twice, and 1 more if it jumped.
pub type Edge = u32;

/// Some edges.
pub type Edges = FxHashSet<Edge>;

fn edge_of(step: Step) -> Edge {
    (step.at as u32) << 1 | u32::from(step.jumped)
}

/// The observer that collects the edges which are not among the known ones.
pub struct NewEdges {
    known: Arc<Edges>,
    /// How often each new one has been taken.
    new: FxHashMap<Edge, u32>,
}

impl NewEdges {
    /// Starts to observe, or goes on with more known edges than before.
    pub fn watch(machine: &mut Machine, known: &Arc<Edges>) {
        match machine.observer::<Self>() {
            Some(observer) => observer.known = known.clone(),
            None => _ = machine.set_observer(Some(Box::new(Self { known: known.clone(), new: Default::default() }))),
        }
    }

    /// Those since the last call, in order.
    pub fn take(machine: &mut Machine) -> Vec<Edge> {
        let Some(Self { known, new }) = machine.observer().filter(|it: &&mut Self| !it.new.is_empty()) else {
            return Vec::new();
        };
        let has_let_go = new.values().any(|&count| count > MOST_SIGHTS);
        let mut edges: Vec<_> = new.drain().map(|(edge, _)| edge).collect();
        edges.sort_unstable();
        if has_let_go {
            let known = known.clone();
            machine.set_observer(None);
            Self::watch(machine, &known);
        }
        edges
    }
}

impl Observer for NewEdges {
    fn step(&mut self, step: Step, _: &dyn Cpu, _: &State) -> bool {
        if step.interrupt || self.known.contains(&edge_of(step)) {
            return true;
        }
        let count = self.new.entry(edge_of(step)).or_default();
        *count += 1;
        *count > MOST_SIGHTS
    }
}

/// What one input has done.
#[derive(Default)]
pub struct Trace {
    /// Each edge that it took, in the order in which it first did, and how often.
    pub edges: Vec<(Edge, u32)>,
    /// Its comparisons, in the order in which they were made.
    pub comparisons: Vec<Comparison>,
}

/// The observer that makes a [`Trace`]. It can be used again, and then knows the instructions already.
#[derive(Default)]
pub struct Tracer {
    /// What the instruction at each place compares, in each mode.
    formulas: FxHashMap<(usize, u32), Option<Formula>>,
    /// Whether the instruction at each place can go more than one way.
    branches: FxHashMap<usize, bool>,
    trace: Trace,
    /// Where each edge is in the trace.
    positions: FxHashMap<Edge, usize>,
    /// How many comparisons have come out equal since the last jump.
    chained: u8,
}

impl Tracer {
    /// Traces the runs from now on.
    pub fn start(self: Box<Self>, machine: &mut Machine) -> Parked {
        machine.park(self)
    }

    /// A run is about to start. An observer is shown an instruction too late for its operands, so it looks at each one
    /// from the one before, and the first has none.
    pub fn begin_run(machine: &mut Machine) {
        let Some(mut tracer) = machine.observer::<Self>().map(std::mem::take) else { return };
        tracer.look_ahead(machine.state(), machine.code(), |pc| machine.lift_whole(pc), |reg| machine.is_ticking(reg));
        *machine.observer().expect("it was there above") = tracer;
    }

    /// Ends the tracing.
    pub fn finish(machine: &mut Machine, parked: Parked) -> (Box<Self>, Trace) {
        let observer = machine.unpark(parked).and_then(|observer| (observer as Box<dyn Any>).downcast::<Self>().ok());
        let mut tracer = observer.unwrap_or_default();
        let trace = std::mem::take(&mut tracer.trace);
        tracer.positions.clear();
        tracer.chained = 0;
        (tracer, trace)
    }

    /// Notes the comparison that the next instruction makes, and says whether it makes one.
    fn look_ahead(
        &mut self,
        state: &State,
        code: blessim_core::Space,
        lift: impl FnOnce(u32) -> Lifted,
        is_ticking: impl Fn(Reg) -> bool,
    ) -> bool {
        let at = state.map().locate(code, state.pc);
        let formula = self.formulas.entry((at, state.regs[Reg::MODE]));
        let Some(formula) = formula.or_insert_with(|| Formula::of(&lift(state.pc), is_ticking)) else { return false };
        if self.trace.comparisons.len() < MOST_COMPARISONS {
            let comparison = formula.evaluate(state, at as u32, self.chained);
            self.chained = self.chained.saturating_add(comparison.is_equal().into());
            self.trace.comparisons.push(comparison);
        }
        true
    }
}

impl Observer for Tracer {
    fn step(&mut self, step: Step, cpu: &dyn Cpu, state: &State) -> bool {
        let mut count = 0;
        if !step.interrupt {
            let edges = &mut self.trace.edges;
            let position = *self.positions.entry(edge_of(step)).or_insert_with(|| {
                edges.push((edge_of(step), 0));
                edges.len() - 1
            });
            edges[position].1 += 1;
            count = edges[position].1;
        }
        if step.flow != Flow::Next {
            self.chained = 0;
        }
        let lift = |pc| cpu.lift_whole(state, pc);
        let compares_next = self.look_ahead(state, cpu.code(), lift, |reg| cpu.ticking().contains(&reg));
        let mut branches = || *self.branches.entry(step.at).or_insert_with(|| lift(step.address).outcomes().len() > 1);
        count >= MOST_TRACED || count == MOST_PLAIN && step.flow == Flow::Next && !compares_next && !branches()
    }
}
