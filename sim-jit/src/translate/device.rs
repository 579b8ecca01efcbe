//! Calling a device from compiled code.
//!
//! A call cannot be undone. So it is made only at a fixed address, and only if nothing later in
//! the instruction can need the interpreter.

use blessim_core::lift::{Arg, Node, Then};
use blessim_core::{Access, Space, marks};

use super::access::Builder;
use super::scope::Step;
use crate::expr::Id;
use crate::frame::{self, Callback};
use crate::ir::{Call, Statement};
use crate::survey::Survey;

const WATCH: u8 = marks::WATCH_READ | marks::WATCH_WRITE;

/// Gives the result of a node, if it is for a device and can be compiled. `rest` is what follows the node.
pub fn call(builder: &mut Builder, node: Node, rest: (&[Node], &Then), step: &mut Step) -> Option<Id> {
    let survey = builder.plan.survey;
    let mut cell = |space: Space, address, wanted: u8| {
        let value = builder.value(address, step);
        let address = builder.function.exprs.number(value)?;
        (survey.marks[space.home(address)] & wanted != 0).then_some(())?;
        builder.assume_unmarked(space.home(address), WATCH)?;
        Some([space.index() as u32, address].map(Arg::Constant))
    };
    let (callback, [x, y], z): (Callback, _, _) = match node {
        Node::Load(space, address, access) => {
            let latch = Arg::Constant((access == Access::Latch).into());
            (frame::load, cell(space, address, marks::on_load(access))?, latch)
        }
        Node::Store(space, address, value, access) => {
            (frame::store, cell(space, address, marks::on_store(access))?, value)
        }
        Node::Notify(what, value) => (frame::notify, [Arg::Constant(what), value], Arg::Constant(0)),
        _ => return None,
    };
    if !is_certain(survey, rest) {
        return None;
    }
    // The device sees the machine as the instruction has left it so far.
    builder.commit(step);
    step.scope.forget_all();
    let arguments = [x, y, z].map(|argument| builder.value(argument, step));
    let result = builder.function.exprs.result(if matches!(node, Node::Load(..)) { 0xff } else { !0 });
    let spent = step.scope.spent + survey.layout.gauge().spent(step.clocks, step.ticks, 0);
    builder.statements.push(Statement::Call(Box::new(Call {
        callback,
        arguments,
        result,
        address: step.address,
        spent,
    })));
    Some(result)
}

/// Whether these nodes, and all after them, stay in compiled code whatever the values are.
fn is_certain(survey: &Survey, (nodes, then): (&[Node], &Then)) -> bool {
    let is_flat_and_unwatched = |space: Space, address| {
        survey.layout.paging(space) == Default::default() && survey.marks[space.home(address)] & WATCH == 0
    };
    let is_plain = |node: &Node| match *node {
        Node::Load(space, Arg::Constant(address), _) => is_flat_and_unwatched(space, address),
        // A store into the code space may meet compiled code, unless a device takes it.
        Node::Store(space, Arg::Constant(address), _, access) => {
            let is_a_device = survey.marks[space.home(address)] & marks::on_store(access) != 0;
            is_flat_and_unwatched(space, address) && (space != survey.layout.code() || is_a_device)
        }
        Node::Load(..) | Node::Store(..) => false,
        _ => true,
    };
    nodes.iter().all(is_plain)
        && match then {
            Then::Fork(_, ways) => ways.iter().all(|way| is_certain(survey, (&way.nodes, &way.then))),
            Then::Done(_) => true,
            Then::Interpret => false,
        }
}
