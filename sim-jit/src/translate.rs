//! From the lifted instructions of a plan to [blocks](crate::ir).
//!
//! Where slices are short, as under frequent interrupts, each instruction also gets a block of its
//! own. A slice can then start and end anywhere without the interpreter.
//!
//! On a CPU with a pipeline, a head has a block for each state in which the region leaves the
//! pipeline there, so that all times are constants. Other states are left to the interpreter.

mod access;
mod device;
mod scope;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use blessim_core::lift::{Arg, Effect, Node, Outcome, Then};
use blessim_core::{Flow, Op, Reg, marks};
use rustc_hash::{FxHashMap, FxHashSet};

use self::access::Builder;
use self::scope::{Scope, Step, Write};
use crate::assumptions::Assumptions;
use crate::expr::{Exprs, Id};
use crate::frame::Exit;
use crate::ir::{Block, Check, End, Function, Head, Jump, Path, Reach, Test};
use crate::plan::Plan;
use crate::variables::{Variable, Variables};

/// The longest path in a block.
const LONGEST_BLOCK: u32 = 48;

pub fn translate(plan: &Plan) -> (Function, Assumptions) {
    let (survey, mut uses) = (plan.survey, FxHashMap::<Variable, u64>::default());
    let mut assumptions = Assumptions { untested: vec![0; plan.marks_by_space.len()], ..Assumptions::default() };
    assumptions.bytes = plan.bytes.iter().map(|&at| (at, survey.state.bytes()[at])).collect();
    for (&address, instruction) in &plan.code {
        assumptions.unmarked.insert(survey.layout.code().home(address), marks::ON_FETCH);
        plan.lifted[&address].effect.walk(&mut |effect| {
            for variable in effect.nodes.iter().filter_map(variable_of) {
                *uses.entry(variable).or_default() += u64::from(instruction.weight);
            }
        });
    }
    let pipeline = uses.contains_key(&Variable::Reg(Reg::PIPELINE)).then_some(Reg::PIPELINE);
    let (mut uses, mut variables) = (Vec::from_iter(uses), Variables::default());
    uses.sort_by_key(|&(variable, count)| (matches!(variable, Variable::Cell(..)), Reverse(count)));
    uses.into_iter().for_each(|(variable, _)| variables.add(variable, survey.layout.bits(variable)));

    let (blocks, guards, spans) = Default::default();
    let function = Function { exprs: Exprs::default(), variables, blocks, guards, spans, pipeline };
    let mut translator = Translator {
        plan,
        builder: Builder { plan, function, assumptions, statements: Vec::new() },
        has_singles: survey.short_slices && pipeline.is_none(),
        heads: Vec::new(),
        numbers: FxHashMap::default(),
        joins: plan.heads.clone(),
        open: FxHashSet::default(),
        is_single: false,
        reach: Reach::default(),
    };
    translator.all_blocks();
    (translator.builder.function, translator.builder.assumptions)
}

fn variable_of(node: &Node) -> Option<Variable> {
    match *node {
        Node::Get(reg) | Node::Set(reg, _) => Some(Variable::Reg(reg)),
        Node::Issue(_) => Some(Variable::Reg(Reg::PIPELINE)),
        Node::Load(space, Arg::Constant(address), _) | Node::Store(space, Arg::Constant(address), ..) => {
            Some(Variable::Cell(space, address))
        }
        _ => None,
    }
}

struct Translator<'a> {
    plan: &'a Plan<'a>,
    builder: Builder<'a>,
    has_singles: bool,
    /// The head of each block that is made or wanted, and the way back.
    heads: Vec<Head>,
    numbers: FxHashMap<Head, usize>,
    /// The addresses at which blocks end.
    joins: FxHashSet<u32>,
    /// The blocks at which code outside the region may want to start.
    open: FxHashSet<usize>,
    /// Whether the present block has only one instruction.
    is_single: bool,
    /// What the present path had run when its last instruction started.
    reach: Reach,
}

impl Translator<'_> {
    fn all_blocks(&mut self) {
        let (plan, state) = (self.plan, &self.plan.survey.state);
        plan.open.iter().for_each(|&address| self.open_at(address, 0));
        if plan.heads.contains(&state.pc) {
            self.open_at(state.pc, state.regs[Reg::PIPELINE]);
        }
        for &address in plan.code.keys().filter(|_| self.has_singles).collect::<BTreeSet<_>>() {
            let single = self.number(Head { address, pipeline: 0, is_single: true });
            self.open.insert(single);
        }
        while let Some(&head) = self.heads.get(self.builder.function.blocks.len()) {
            let weight = if head.is_single { 0.0 } else { plan.code[&head.address].weight as f32 };
            let mut step = Step::new(head.address, Scope { pipeline: head.pipeline, weight, ..Scope::default() });
            self.is_single = head.is_single;
            self.note_pipeline(&mut step);
            self.builder.commit(&mut step);
            let path = self.path(weight, Reach::default(), |this| this.instruction(head.address, step.scope));
            let single = self.numbers.get(&Head { is_single: true, ..head }).copied().filter(|_| !head.is_single);
            self.builder.function.blocks.push(Block { head, is_open: self.has_singles, single, path });
        }
        self.open.iter().for_each(|&number| self.builder.function.blocks[number].is_open = true);
    }

    /// The block for a head, which is made later if there is none yet.
    fn number(&mut self, head: Head) -> usize {
        *self.numbers.entry(head).or_insert_with(|| {
            self.joins.extend((!head.is_single).then_some(head.address));
            self.heads.push(head);
            self.heads.len() - 1
        })
    }

    fn open_at(&mut self, address: u32, pipeline: u32) {
        let number = self.number(Head { address, pipeline, is_single: false });
        self.open.insert(number);
    }

    /// A path of the statements that `fill` adds, after any that are waiting.
    fn path(&mut self, weight: f32, reach: Reach, fill: impl FnOnce(&mut Self) -> End) -> Path {
        self.reach = reach;
        let end = fill(self);
        Path { statements: std::mem::take(&mut self.builder.statements), end, weight, reach: self.reach }
    }

    /// Ends the present path with two more. `fill` is given the index of each, and its weight.
    fn branch(&mut self, condition: Id, weights: [f32; 2], mut fill: impl FnMut(&mut Self, usize) -> End) -> End {
        let (statements, reach) = (std::mem::take(&mut self.builder.statements), self.reach);
        let ways = [0, 1].map(|way| self.path(weights[way], reach, |this| fill(this, way)));
        (self.builder.statements, self.reach) = (statements, reach);
        End::Branch(condition, Box::new(ways))
    }

    fn instruction(&mut self, address: u32, scope: Scope) -> End {
        self.reach = scope.reach;
        self.effect(&self.plan.lifted[&address].effect, Step::new(address, scope))
    }

    fn effect(&mut self, effect: &Effect, mut step: Step) -> End {
        for (n, &node) in effect.nodes.iter().enumerate() {
            let rest = (&effect.nodes[n + 1..], &effect.then);
            match device::call(&mut self.builder, node, rest, &mut step).or_else(|| self.node(node, &mut step)) {
                Some(value) => step.results.push(value),
                None => return self.give_up(step),
            }
        }
        match &effect.then {
            Then::Interpret => self.give_up(step),
            Then::Done(outcome) => self.complete(*outcome, step),
            Then::Fork(condition, ways) => {
                let condition = self.builder.value(*condition, &step);
                self.fork(condition, ways, step)
            }
        }
    }

    fn fork(&mut self, condition: Id, ways: &[Effect; 2], mut step: Step) -> End {
        if let Some(number) = self.builder.function.exprs.number(condition) {
            return self.effect(&ways[usize::from(number == 0)], step);
        }
        if let Some(rare) = ways.iter().position(|way| matches!(way.then, Then::Interpret)) {
            let exprs = &mut self.builder.function.exprs;
            let is_rare = if rare == 0 { condition } else { exprs.op_with(Op::Equal, condition, 0) };
            self.builder.guard(Test::IsZero(is_rare), &mut step);
            return self.effect(&ways[1 - rare], step);
        }
        let whole = self.plan.code[&step.address].weight as f32;
        let shares = ways.each_ref().map(|way| self.heat_after(way).min(whole) + 0.1);
        let weights = shares.map(|share| step.scope.weight * share / (shares[0] + shares[1]));
        step.scope.guard = None;
        self.branch(condition, weights, |this, way| {
            let mut step = step.clone();
            step.scope.weight = weights[way];
            this.effect(&ways[way], step)
        })
    }

    /// The most heat at any address to which a way through an instruction can lead.
    fn heat_after(&self, way: &Effect) -> f32 {
        let mut most = 0;
        way.walk(&mut |effect| match effect.then {
            Then::Done(Outcome { flow: Flow::Jump | Flow::Call, next: Arg::Constant(to), .. }) => {
                most = most.max(self.plan.survey.heat(to));
            }
            Then::Done(_) => most = u32::MAX,
            _ => {}
        });
        most as f32
    }

    /// Gives the node's result, or `None` if the interpreter must run the instruction.
    fn node(&mut self, node: Node, step: &mut Step) -> Option<Id> {
        let (builder, ticking) = (&mut self.builder, self.plan.survey.layout.gauge().ticking);
        match node {
            Node::Compute(op, x, y) => {
                let (x, y) = (builder.value(x, step), builder.value(y, step));
                return Some(builder.function.exprs.op(op, x, y));
            }
            // An instruction that is not rare only adds to this register, so it need not know where that stands.
            Node::Get(reg) if Some(reg) == ticking => return Some(builder.function.exprs.constant(step.ticks)),
            Node::Get(reg) => return Some(builder.get(Variable::Reg(reg), step)),
            Node::Load(space, address, access) => {
                let address = builder.value(address, step);
                return builder.load(space, address, access, step);
            }
            Node::Notify(..) => return None,
            Node::Charge(clocks) => step.clocks += clocks,
            Node::Issue(issue) => step.clocks += issue.apply(&mut step.pipeline),
            Node::Set(reg, value) if Some(reg) == ticking => {
                let value = builder.value(value, step);
                step.ticks = builder.function.exprs.number(value)?;
            }
            Node::Set(reg, value) => {
                step.changes_mode |= reg == Reg::MODE;
                step.writes.push(Write::Fixed(Variable::Reg(reg), builder.value(value, step)));
            }
            Node::Store(space, address, value, access) => {
                let (address, value) = (builder.value(address, step), builder.value(value, step));
                builder.store(space, address, value, access, step)?;
            }
        }
        Some(builder.function.exprs.constant(0))
    }

    /// Hands over an instruction that can never run here, and lets compiled code start after it.
    fn give_up(&mut self, step: Step) -> End {
        assert!(!step.scope.has_called, "the instruction has had an effect");
        for &(flow, to) in &self.plan.code[&step.address].edges {
            if let Some(to) = to.filter(|to| self.plan.code.contains_key(to)) {
                self.open_at(to, if flow == Flow::Next { step.pipeline } else { 0 });
            }
        }
        End::Leave(self.builder.function.exprs.constant(step.address), Exit::Interpret, step.scope.spent)
    }

    fn note_pipeline(&mut self, step: &mut Step) {
        if let Some(reg) = self.builder.function.pipeline {
            step.writes.push(Write::Fixed(Variable::Reg(reg), self.builder.function.exprs.constant(step.pipeline)));
        }
    }

    fn complete(&mut self, outcome: Outcome, mut step: Step) -> End {
        let (layout, next) = (&self.plan.survey.layout, self.builder.value(outcome.next, &step));
        let next = self.builder.function.exprs.and(next, layout.code().size() - 1);
        self.note_pipeline(&mut step);
        self.builder.commit(&mut step);
        let Step { address, mut scope, .. } = step;
        scope.reach = Reach { clocks: scope.reach.clocks + step.clocks, instructions: scope.reach.instructions + 1 };
        scope.spent = scope.spent + layout.gauge().spent(step.clocks, step.ticks, outcome.tally.0);
        scope.pipeline = step.pipeline;
        let Some(to) = self.builder.function.exprs.number(next).filter(|_| !step.changes_mode) else {
            if step.changes_mode {
                return End::Leave(next, Exit::Mode, scope.spent);
            }
            let copied = scope.calls.pop().filter(|after| self.plan.code.contains_key(after));
            let copied = Vec::from_iter(copied.map(|after| (after, 1)));
            let guesses = if copied.is_empty() { self.plan.returns.get(&address) } else { Some(&copied) };
            return self.guess(next, guesses.map_or(&[], |guesses| guesses), &scope, scope.weight);
        };
        match outcome.flow {
            Flow::Call if self.plan.small.contains(&to) && scope.weight >= self.plan.survey.thresholds.hot as f32 => {
                scope.calls.push(self.plan.code[&address].next);
            }
            Flow::Return => scope.calls.clear(),
            _ => {}
        }
        // An indirect jump whose target turns out to be known may not be the only way there.
        let is_only_way = matches!(outcome.next, Arg::Constant(_)) && !self.joins.contains(&to);
        let has_room = !self.is_single && !scope.has_called && scope.reach.instructions < LONGEST_BLOCK;
        if has_room && (is_only_way || !scope.calls.is_empty()) && self.plan.code.contains_key(&to) {
            return self.instruction(to, scope);
        }
        self.jump(to, &scope)
    }

    /// Compares a computed address with each guess, before it is looked up.
    fn guess(&mut self, next: Id, guesses: &[(u32, u32)], scope: &Scope, weight: f32) -> End {
        let Some(&(site, share)) = guesses.first().filter(|_| !self.is_single) else {
            return End::Dispatch(next, scope.spent);
        };
        let all: f32 = guesses.iter().map(|&(_, share)| share as f32).sum();
        let right = weight * 0.9 * share as f32 / all.max(1.0);
        let is_right = self.builder.function.exprs.op_with(Op::Equal, next, site);
        self.branch(is_right, [right, weight - right], |this, way| match way {
            0 => this.jump(site, scope),
            _ => this.guess(next, &guesses[1..], scope, weight - right),
        })
    }

    fn jump(&mut self, address: u32, scope: &Scope) -> End {
        if !self.plan.code.contains_key(&address) {
            return End::Leave(self.builder.function.exprs.constant(address), Exit::Elsewhere, scope.spent);
        }
        let is_single = self.is_single && !self.joins.contains(&address);
        let to = self.number(Head { address, pipeline: scope.pipeline, is_single });
        let check = if self.is_single || scope.has_called { Check::AtEntry } else { Check::Nowhere };
        End::Jump(Jump { to, spent: scope.spent, reach: scope.reach, check })
    }
}
