//! The tier is never visible: two machines that differ only in it, driven alike and compared.

use std::sync::Arc;

use blessim_core::backend::Engine;
use blessim_core::{Clocks, Family, Goal, Machine, Model, Setup, Stop};
use blessim_jit::{Statistics, Thresholds};
use proptest::prelude::*;

/// How far to run.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Budget {
    Clocks(u64),
    Instructions(u64),
    Accesses(u64),
}

impl Budget {
    fn goal(self, machine: &Machine) -> Goal {
        let now = machine.counters();
        let mut goal = Goal { leave_breakpoint: true, ..Goal::until(now.clocks + Clocks(100_000)) };
        match self {
            Budget::Clocks(n) => goal.clocks = now.clocks + Clocks(n),
            Budget::Instructions(n) => goal.instructions = now.instructions + n,
            Budget::Accesses(n) => goal.accesses = now.accesses() + n,
        }
        goal
    }
}

/// Budgets from less than an instruction to some thousands of clocks.
pub fn budget() -> impl Strategy<Value = Budget> {
    prop_oneof![
        (1..200u64).prop_map(Budget::Clocks),
        (1..20_000u64).prop_map(Budget::Clocks),
        (1..300u64).prop_map(Budget::Instructions),
        (1..600u64).prop_map(Budget::Accesses),
    ]
}

/// The same chip, interpreted and compiled.
#[allow(missing_docs)]
pub struct Tiers {
    pub interpreted: Machine,
    pub compiled: Machine,
    pub statistics: Arc<Statistics>,
}

impl Tiers {
    /// With all code compiled at its first visit.
    pub fn new(family: &Family, model: &str) -> Self {
        Self::with(family.model(model).expect("the model exists"), Engine::Compile, Thresholds::default())
    }

    /// With any engine.
    pub fn with(model: &'static Model, engine: Engine, thresholds: Thresholds) -> Self {
        let statistics = Arc::<Statistics>::default();
        let backends = [None, blessim_jit::backend_with(engine, thresholds, statistics.clone())];
        let [interpreted, compiled] =
            backends.map(|backend| Machine::new(model, Setup { backend, ..Setup::default() }));
        Self { interpreted, compiled, statistics }
    }

    /// Does the same to both.
    pub fn both(&mut self, mut change: impl FnMut(&mut Machine)) {
        change(&mut self.interpreted);
        change(&mut self.compiled);
    }

    /// Makes each run, after giving its number to `disturb`.
    pub fn run_disturbed(&mut self, runs: &[(Budget, u32)], disturb: impl Fn(&mut Machine, u32)) {
        for &(budget, number) in runs {
            self.both(|machine| disturb(machine, number));
            self.run(budget);
        }
    }

    /// Runs both and a third machine, and asserts that its firmware has done the same.
    pub fn run_beside(&mut self, other: &mut Machine, budget: Budget) {
        let stops = other.run(&budget.goal(other));
        assert_eq!(stops, self.run(budget));
        let (a, b) = (self.interpreted.state(), other.state());
        assert_eq!((a.pc, a.counters, a.regs), (b.pc, b.counters, b.regs));
        assert!(a.bytes() == b.bytes(), "memory differs, with the program counter at {:#x}", a.pc);
    }

    /// Runs both to the end of the budget or the first stop, and asserts that they are alike.
    pub fn run(&mut self, budget: Budget) -> Vec<Stop> {
        let goal = budget.goal(&self.interpreted);
        let stops = self.interpreted.run(&goal);
        assert_eq!(stops, self.compiled.run(&goal));
        assert_eq!(self.statistics.failed.get(), 0, "a region could not be compiled");
        assert!(self.interpreted.drain_events().eq(self.compiled.drain_events()), "the output differs");
        let (a, b) = (self.interpreted.state(), self.compiled.state());
        assert_eq!((a.pc, a.counters, a.regs), (b.pc, b.counters, b.regs));
        if a.bytes() != b.bytes() {
            let at = a.bytes().iter().zip(b.bytes()).position(|(a, b)| a != b);
            panic!("memory differs at {at:#x?}, with the program counter at {:#x}", a.pc);
        }
        stops
    }
}
