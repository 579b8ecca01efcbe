//! Instructions with an operand that is patched, as in the division of Microsoft's BASIC.
//!
//! Such an instruction is lifted for each value of the byte. If the results differ only in constants, and those
//! grow in step with the byte, then it can be compiled to load the byte when it runs.

use blessim_core::lift::{Arg, Effect, Lifted, Node, Then};
use blessim_core::{Access, Flow, Op, Tally};

use crate::survey::Survey;

/// The instruction at `address`, for any value of the byte at `operand`.
pub fn lift_for_any(survey: &Survey, address: u32, operand: u32) -> Option<Lifted> {
    let (code, mut state) = (survey.layout.code(), survey.state.clone());
    let at = state.map().locate(code, operand);
    let mut lift = |byte| {
        state.bytes_mut()[at] = byte;
        survey.cpu.lift(&state, address)
    };
    let ((shape, bases), (_, at_one)) = (take_apart(lift(0)), take_apart(lift(1)));
    let steps: Vec<_> = bases.iter().zip(at_one).map(|(&base, next)| next.wrapping_sub(base)).collect();
    let fits = |byte: u8| {
        let expected = bases.iter().zip(&steps).map(|(base, step)| base.wrapping_add(step.wrapping_mul(byte.into())));
        let (other, constants) = take_apart(lift(byte));
        other == shape && expected.eq(constants)
    };
    if !(1..=u8::MAX).all(fits) {
        return None;
    }

    let mut nodes = vec![Node::Load(code, Arg::Constant(operand), Access::Register)];
    let operands: Vec<_> = (bases.into_iter().zip(steps))
        .map(|(base, step)| {
            if step == 0 {
                return Arg::Constant(base);
            }
            nodes.push(Node::Compute(Op::Mul, Arg::Node(0), Arg::Constant(step)));
            nodes.push(Node::Compute(Op::Add, Arg::Node(nodes.len() - 1), Arg::Constant(base)));
            Arg::Node(nodes.len() - 1)
        })
        .collect();
    let (mut lifted, mut operands) = (lift(0), operands.into_iter());
    for_each_arg(&mut lifted.effect, &mut |arg| match arg {
        Arg::Constant(_) => *arg = operands.next().expect("the shape is the same"),
        Arg::Node(index) => *index += nodes.len(),
    });
    lifted.effect.nodes.splice(..0, nodes);
    Some(lifted)
}

/// A piece of an instruction, in which all constant operands are 0.
#[derive(PartialEq)]
enum Piece {
    Length(u32),
    Node(Node),
    Fork(Arg),
    Done(Flow, Arg, Tally),
    Interpret,
}

/// The shape of an instruction, and its constant operands.
fn take_apart(mut lifted: Lifted) -> (Vec<Piece>, Vec<u32>) {
    let (mut shape, mut constants) = (vec![Piece::Length(lifted.length)], Vec::new());
    for_each_arg(&mut lifted.effect, &mut |arg| {
        if let Arg::Constant(number) = arg {
            constants.push(std::mem::take(number));
        }
    });
    lifted.effect.walk(&mut |effect| {
        shape.extend(effect.nodes.iter().map(|&node| Piece::Node(node)));
        shape.push(match effect.then {
            Then::Fork(condition, _) => Piece::Fork(condition),
            Then::Done(outcome) => Piece::Done(outcome.flow, outcome.next, outcome.tally),
            Then::Interpret => Piece::Interpret,
        });
    });
    (shape, constants)
}

fn for_each_arg(effect: &mut Effect, visit: &mut impl FnMut(&mut Arg)) {
    for node in &mut effect.nodes {
        match node {
            Node::Compute(_, x, y) | Node::Store(_, x, y, _) => [x, y].into_iter().for_each(&mut *visit),
            Node::Set(_, x) | Node::Load(_, x, _) | Node::Notify(_, x) => visit(x),
            Node::Get(_) | Node::Charge(_) | Node::Issue(_) => {}
        }
    }
    match &mut effect.then {
        Then::Fork(condition, ways) => {
            visit(condition);
            ways.iter_mut().for_each(|way| for_each_arg(way, visit));
        }
        Then::Done(outcome) => visit(&mut outcome.next),
        Then::Interpret => {}
    }
}
