//! Telling from an instruction's lifted tree what it compares.
//!
//! These CPUs compare by subtracting, by an exclusive or, or by adding the negative of a constant. So the first such
//! operation of an instruction is taken for a comparison, unless it works out an address.

use blessim_core::lift::{Arg, Effect, Lifted, Node, Then};
use blessim_core::{Flow, Op, Reg, State};

/// The most nodes ahead of a comparison.
const LONGEST: usize = 48;

/// One comparison, as it was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparison {
    /// The place of the instruction in memory.
    pub site: u32,
    /// The two operands.
    pub operands: [u16; 2],
    /// Whether the second is part of the instruction.
    pub is_constant: bool,
    /// How many comparisons before it have come out equal with no jump between. Numbers of several bytes are
    /// compared so.
    pub chained: u8,
}

impl Comparison {
    /// Whether its operands were the same.
    pub fn is_equal(self) -> bool {
        self.operands[0] == self.operands[1]
    }
}

/// How to work out an instruction's operands from the state before it.
pub struct Formula {
    nodes: Vec<Node>,
    operands: [Arg; 2],
    /// Whether the second is added, so that its negative is what the first is compared with.
    is_added: bool,
}

impl Formula {
    pub fn of(lifted: &Lifted, is_ticking: impl Fn(Reg) -> bool) -> Option<Self> {
        if lifted.outcomes().iter().any(|outcome| matches!(outcome.flow, Flow::Call | Flow::Return)) {
            return None;
        }
        let nodes = &lifted.effect.nodes;
        let mut is_address = vec![false; nodes.len()];
        mark_addresses(&lifted.effect, &mut Vec::new(), &mut is_address);
        let is_data = |arg| match arg {
            Arg::Constant(_) => true,
            Arg::Node(n) => match nodes[n] {
                Node::Get(reg) => !is_ticking(reg),
                Node::Compute(..) => !is_address[n],
                _ => true,
            },
        };
        nodes.iter().enumerate().take(LONGEST).find_map(|(n, &node)| {
            let Node::Compute(op, first, second) = node else { return None };
            let compares = match (op, second) {
                // Counting up, a test for zero and the turning of a flag say nothing about an input.
                (Op::Add, Arg::Constant(number)) => number > 1,
                (Op::Equal | Op::Below, Arg::Constant(0)) | (Op::Xor, Arg::Constant(1)) => false,
                (op, _) => matches!(op, Op::Sub | Op::Xor | Op::Equal | Op::Below),
            };
            let is_it = compares
                && !is_address[n]
                && matches!(first, Arg::Node(_))
                && is_data(first)
                && is_data(second)
                && !are_alike(nodes, first, second);
            is_it.then(|| Self { nodes: nodes[..n].into(), operands: [first, second], is_added: op == Op::Add })
        })
    }

    pub fn evaluate(&self, state: &State, site: u32, chained: u8) -> Comparison {
        let mut values = [0; LONGEST];
        let value = |values: &[u32], arg| match arg {
            Arg::Constant(number) => number,
            Arg::Node(n) => values[n],
        };
        for (n, &node) in self.nodes.iter().enumerate() {
            values[n] = match node {
                Node::Compute(op, a, b) => op.apply(value(&values, a), value(&values, b)),
                Node::Get(reg) => state.regs[reg],
                Node::Load(space, address, _) => state.get(space, value(&values, address)).into(),
                _ => 0,
            };
        }
        let [first, mut second] = self.operands.map(|arg| value(&values, arg) as u16);
        if self.is_added {
            second = second.wrapping_neg() & if first | second > 0xff { 0xffff } else { 0xff };
        }
        Comparison {
            site,
            operands: [first, second],
            is_constant: matches!(self.operands[1], Arg::Constant(_)),
            chained,
        }
    }
}

/// Whether two operands are the same whatever the state is, as in `XOR A,A`.
fn are_alike(nodes: &[Node], first: Arg, second: Arg) -> bool {
    let (Arg::Node(a), Arg::Node(b)) = (first, second) else { return first == second };
    match (nodes[a], nodes[b]) {
        (Node::Compute(op, a, b), Node::Compute(other, c, d)) => {
            op == other && are_alike(nodes, a, c) && are_alike(nodes, b, d)
        }
        (a, b) => a == b,
    }
}

/// Marks those of the root's nodes that go into an address. `path` has the nodes on the way to `effect`.
fn mark_addresses(effect: &Effect, path: &mut Vec<Node>, is_address: &mut [bool]) {
    let known = path.len();
    path.extend(&effect.nodes);
    let mut waiting: Vec<_> = (effect.nodes.iter())
        .filter_map(|node| if let Node::Load(_, at, _) | Node::Store(_, at, ..) = node { Some(*at) } else { None })
        .collect();
    match &effect.then {
        Then::Fork(_, ways) => ways.iter().for_each(|way| mark_addresses(way, path, is_address)),
        Then::Done(outcome) => waiting.push(outcome.next),
        Then::Interpret => {}
    }
    while let Some(arg) = waiting.pop() {
        if let Arg::Node(n) = arg
            && let Node::Compute(_, a, b) = path[n]
        {
            is_address.get_mut(n).into_iter().for_each(|mark| *mark = true);
            waiting.extend([a, b]);
        }
    }
    path.truncate(known);
}
