//! [`Ops`] on formulas: running an instruction on these tells what it would do.
//!
//! An instruction is run once for each way through its branches, and the result is a tree. The
//! compiler translates that tree, and flow analysis reads its leaves.

use std::cell::RefCell;

use crate::{Access, Fault, Flow, Isa, Issue, Op, Ops, PlainBits, Reg, Space, State, Tally, Value, Word};

/// An operand: a number, or the result of an earlier node on the way from the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Arg {
    Constant(u32),
    Node(usize),
}

/// One thing that an instruction does. Addresses are already wrapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Node {
    Compute(Op, Arg, Arg),
    Get(Reg),
    Set(Reg, Arg),
    Load(Space, Arg, Access),
    Store(Space, Arg, Arg, Access),
    Notify(u32, Arg),
    /// So many clocks pass.
    Charge(u32),
    /// The clocks of a passage through the pipeline pass. [`Outcome::clocks`] does not count them.
    Issue(Issue),
}

/// Some nodes, and what follows them.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Effect {
    pub nodes: Vec<Node>,
    pub then: Then,
}

/// How an [`Effect`] goes on.
#[derive(Debug)]
pub enum Then {
    /// With the first effect if the operand is not zero, else with the second.
    Fork(Arg, Box<[Effect; 2]>),
    /// The instruction is complete.
    Done(Outcome),
    /// The whole instruction must be left to the interpreter.
    Interpret,
}

/// The end of one way through an instruction.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Outcome {
    pub flow: Flow,
    pub next: Arg,
    pub clocks: u32,
    pub tally: Tally,
}

/// What one instruction does, in the present mode.
#[derive(Debug)]
pub struct Lifted {
    /// How many bytes it has.
    pub length: u32,
    /// The root of its tree.
    pub effect: Effect,
}

impl Effect {
    /// Calls `visit` on this effect and on every one after it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Effect)) {
        visit(self);
        if let Then::Fork(_, ways) = &self.then {
            ways.iter().for_each(|way| way.walk(visit));
        }
    }
}

impl Lifted {
    /// The nodes of all its ways.
    pub fn nodes(&self) -> Vec<Node> {
        let mut nodes = Vec::new();
        self.effect.walk(&mut |effect| nodes.extend(&effect.nodes));
        nodes
    }

    /// The ends of all the ways that are not left to the interpreter.
    pub fn outcomes(&self) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        self.effect.walk(&mut |effect| {
            if let Then::Done(outcome) = effect.then {
                outcomes.push(outcome);
            }
        });
        outcomes
    }
}

/// If `whole`, no way is left to the interpreter, and what only that can do is left out.
pub(crate) fn lift<I: Isa>(isa: &I, state: &State, address: u32, whole: bool) -> Lifted {
    let mut length = 0;
    let effect = explore(isa, state, address, whole, &mut Vec::new(), 0, &mut length);
    Lifted { length, effect }
}

/// Follows `decisions`, and describes what comes after the first `known` nodes.
fn explore<I: Isa>(
    isa: &I,
    state: &State,
    pc: u32,
    whole: bool,
    decisions: &mut Vec<bool>,
    known: usize,
    length: &mut u32,
) -> Effect {
    let nodes = RefCell::new(Vec::with_capacity(32));
    let outcome = Outcome { flow: Flow::Next, next: Arg::Constant(pc), clocks: 0, tally: Tally(Tally::INSTRUCTION) };
    let mut m =
        Lifter { state, code: I::CODE, pc, whole, length: 0, bits: 0xff, nodes: &nodes, decisions, outcome, cut: None };
    step(isa, &mut m);
    *length = m.length.max(*length);
    let Lifter { cut, outcome, .. } = m;
    let mut nodes = nodes.into_inner();
    let then = match cut {
        None => Then::Done(outcome),
        Some(Cut::Rare) => return Effect { nodes: Vec::new(), then: Then::Interpret },
        Some(Cut::Fork { condition, after }) => {
            nodes.truncate(after);
            let ways = [true, false].map(|decision| {
                decisions.push(decision);
                let way = explore(isa, state, pc, whole, decisions, after, length);
                decisions.pop();
                way
            });
            Then::Fork(condition, Box::new(ways))
        }
    };
    Effect { nodes: nodes.split_off(known), then }
}

/// Not inlined, as its frame is large and `explore` is recursive.
#[inline(never)]
fn step<I: Isa>(isa: &I, m: &mut Lifter) {
    isa.step(m);
}

type Nodes = RefCell<Vec<Node>>;

#[derive(Clone, Copy)]
enum Formula<'a> {
    Constant(u32),
    Node(usize, &'a Nodes),
}

impl<'a> Formula<'a> {
    fn add(nodes: &'a Nodes, node: Node) -> Self {
        nodes.borrow_mut().push(node);
        Formula::Node(nodes.borrow().len() - 1, nodes)
    }

    fn arg(self) -> Arg {
        match self {
            Formula::Constant(number) => Arg::Constant(number),
            Formula::Node(index, _) => Arg::Node(index),
        }
    }
}

impl Word for Formula<'_> {
    fn constant(number: u32) -> Self {
        Formula::Constant(number)
    }

    fn combine(self, op: Op, other: Self) -> Self {
        match (self, other) {
            (Formula::Constant(a), Formula::Constant(b)) => Formula::Constant(op.apply(a, b)),
            (Formula::Node(_, nodes), _) | (_, Formula::Node(_, nodes)) => {
                Formula::add(nodes, Node::Compute(op, self.arg(), other.arg()))
            }
        }
    }
}

/// Why the rest of one run through an instruction does not count.
enum Cut {
    Fork { condition: Arg, after: usize },
    Rare,
}

struct Lifter<'a> {
    state: &'a State,
    code: Space,
    pc: u32,
    whole: bool,
    length: u32,
    /// See [`Ops::concerns_bit`].
    bits: u8,
    nodes: &'a Nodes,
    decisions: &'a [bool],
    outcome: Outcome,
    cut: Option<Cut>,
}

type Symbol<'a> = Value<Formula<'a>>;

impl<'a> Lifter<'a> {
    fn add(&self, node: Node) -> Symbol<'a> {
        Value(Formula::add(self.nodes, node))
    }

    /// Counts an access, and gives its address.
    fn access(&mut self, space: Space, address: Symbol<'a>, access: Access, count: u64) -> Arg {
        self.outcome.tally.0 += if access == Access::Register { 0 } else { count };
        (address & (space.size() - 1)).0.arg()
    }

    /// The bits that compiled code can access as a register's, which no device sees.
    fn plain_bits(&self, space: Space, address: Arg) -> PlainBits {
        match address {
            Arg::Constant(address) if !self.whole => self.state.wiring.plain.at(space.home(address)),
            _ => PlainBits::default(),
        }
    }

    /// Whether a store changes only plain bits. If that depends on the value, the instruction forks.
    fn is_plain_store(&mut self, space: Space, address: Arg, value: Symbol<'a>) -> bool {
        let plain = self.plain_bits(space, address).written;
        if plain == 0 || self.bits & !plain == 0 {
            return plain != 0;
        }
        let old = self.add(Node::Load(space, address, Access::Register));
        !self.holds((old ^ value) & u32::from(!plain))
    }
}

impl<'a> Ops for Lifter<'a> {
    type Word = Formula<'a>;

    fn pc(&self) -> u32 {
        self.pc
    }

    fn fetch(&mut self) -> u8 {
        let byte = self.state.get(self.code, self.pc);
        self.pc = self.code.wrap(self.pc + 1);
        self.length += 1;
        self.outcome.next = Arg::Constant(self.pc);
        self.outcome.tally.0 += Tally::FETCH;
        byte
    }

    fn charge(&mut self, clocks: u32) {
        self.outcome.clocks += clocks;
        self.add(Node::Charge(clocks));
    }

    fn issue(&mut self, issue: Issue) {
        self.add(Node::Issue(issue));
    }

    fn get(&mut self, reg: Reg) -> Symbol<'a> {
        self.add(Node::Get(reg))
    }

    fn set(&mut self, reg: Reg, value: impl Into<Symbol<'a>>) {
        self.add(Node::Set(reg, value.into().0.arg()));
    }

    fn mode(&self) -> u32 {
        self.state.regs[Reg::MODE]
    }

    fn set_mode(&mut self, mode: impl Into<Symbol<'a>>) {
        let mode = mode.into();
        if self.holds(mode ^ self.mode()) {
            self.set(Reg::MODE, mode);
        }
    }

    fn load(&mut self, space: Space, address: impl Into<Symbol<'a>>, access: Access) -> Symbol<'a> {
        let address = self.access(space, address.into(), access, Tally::READ);
        let is_plain = self.plain_bits(space, address).answers(access, self.bits);
        self.add(Node::Load(space, address, if is_plain { Access::Register } else { access }))
    }

    fn store(&mut self, space: Space, address: impl Into<Symbol<'a>>, value: impl Into<Symbol<'a>>, access: Access) {
        let (address, value) = (self.access(space, address.into(), access, Tally::WRITE), value.into());
        let is_plain = access == Access::Register || self.is_plain_store(space, address, value);
        self.add(Node::Store(space, address, value.0.arg(), if is_plain { Access::Register } else { access }));
    }

    fn concerns_bit(&mut self, bit: u32) {
        self.bits = 1 << bit;
    }

    fn holds(&mut self, condition: Symbol<'a>) -> bool {
        match (condition.0.arg(), self.decisions.split_first()) {
            (Arg::Constant(number), _) => number != 0,
            (_, Some((&decision, later))) => {
                self.decisions = later;
                decision
            }
            (condition, None) => {
                self.cut.get_or_insert(Cut::Fork { condition, after: self.nodes.borrow().len() });
                false
            }
        }
    }

    fn go(&mut self, flow: Flow, target: impl Into<Symbol<'a>>) {
        self.outcome.flow = flow;
        self.outcome.next = (target.into() & (self.code.size() - 1)).0.arg();
    }

    fn rare(&mut self) {
        if !self.whole {
            self.cut.get_or_insert(Cut::Rare);
        }
    }

    fn spin(&mut self) {
        self.rare();
    }

    fn notify(&mut self, what: u32, value: impl Into<Symbol<'a>>) -> Symbol<'a> {
        self.add(Node::Notify(what, value.into().0.arg()))
    }

    fn fault(&mut self, _: Fault) {
        self.rare();
    }
}
