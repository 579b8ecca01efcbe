//! Which values can be seen, and so must be computed; and when each is best stored.
//!
//! Every way out of a region sees the whole machine. But most flags are overwritten before the next one.

use crate::carry::Carried;
use crate::expr::{Expr, Exprs, Id};
use crate::ir::{Check, End, Function, Guard, Path, Place, Span, Statement, Test, Timing};
use crate::variables::{ALL, Set, Variables};

/// For each block, the variables whose values at its start can be seen. `order` is that of
/// [`crate::fuel::place_checks`].
pub fn live_variables(function: &Function, order: &[usize]) -> Vec<Set> {
    fn live_before(function: &Function, path: &Path, live: &[Set]) -> Set {
        let after = match &path.end {
            End::Branch(_, ways) => live_before(function, &ways[0], live) | live_before(function, &ways[1], live),
            End::Jump(jump) if jump.check == Check::Nowhere => live[jump.to],
            _ => ALL,
        };
        let Function { variables, guards, spans, .. } = function;
        path.statements.iter().rfold(after, |after, statement| before(statement, after, variables, guards, spans))
    }
    let mut live = vec![ALL; order.len()];
    order.iter().for_each(|&number| live[number] = live_before(function, &function.blocks[number].path, &live));
    live
}

/// The variables that are live before a statement.
fn before(statement: &Statement, after: Set, variables: &Variables, guards: &[Guard], spans: &[Span]) -> Set {
    match *statement {
        Statement::Read(variable, _) => after | variables.only(variable),
        Statement::Write(variable, ..) => after & !variables.only(variable),
        Statement::Load(space, ..) | Statement::Store(space, ..) => after | variables.in_space(space),
        Statement::Compute(_) => after,
        Statement::Guard(guard) if !guards[guard].can_fail(spans) => after,
        Statement::Guard(_) | Statement::Call(_) => ALL,
    }
}

/// Sets the timing of each write, and removes the reads and loads whose results are not used.
pub fn time_writes(function: &mut Function, live: &[Set], carried: &[Carried]) {
    let Function { exprs, variables, blocks, guards, spans, .. } = function;
    let uses = vec![UNUSED; exprs.next_id().index()];
    let mut sweep = Sweep { exprs, variables, guards, spans, live, carried, uses, path: USED };
    blocks.iter_mut().for_each(|block| _ = sweep.path(&mut block.path));
}

/// Goes through blocks from their ends.
struct Sweep<'a> {
    exprs: &'a Exprs,
    variables: &'a Variables,
    guards: &'a [Guard],
    spans: &'a [Span],
    live: &'a [Set],
    carried: &'a [Carried],
    /// For each expression: [`UNUSED`], [`USED`], or the number of the last path that has to compute it.
    uses: Vec<u32>,
    /// The number of the present path.
    path: u32,
}

const UNUSED: u32 = 0;
const USED: u32 = 1;

impl Sweep<'_> {
    /// Gives the variables that are live before a path, and those that its likely ways want in memory.
    fn path(&mut self, path: &mut Path) -> (Set, Set) {
        let (mut live, mut stored) = match &mut path.end {
            End::Branch(_, ways) => {
                let [a, b] = ways.each_mut().map(|way| self.path(way));
                let is_likely = |way: usize| ways[way].weight * 8.0 >= path.weight;
                (a.0 | b.0, if is_likely(0) { a.1 } else { ALL } & if is_likely(1) { b.1 } else { ALL })
            }
            End::Jump(jump) if jump.check != Check::AtEntry => {
                let live = self.live[jump.to];
                (if jump.check == Check::Here { ALL } else { live }, live & !self.carried[jump.to].dirty)
            }
            _ => (ALL, ALL),
        };
        self.path += 1;
        if let End::Branch(value, _) | End::Dispatch(value, _) | End::Leave(value, ..) = path.end {
            self.mark_used(value);
        }
        let mut kept = Vec::with_capacity(path.statements.len());
        while let Some(mut statement) = path.statements.pop() {
            match statement {
                Statement::Read(_, result) | Statement::Load(_, _, result) if self.uses[result.index()] == UNUSED => {
                    continue;
                }
                Statement::Guard(guard) if !self.guards[guard].can_fail(self.spans) => continue,
                Statement::Write(variable, value, ref mut timing) => {
                    kept.extend((self.uses[value.index()] == self.path).then_some(Statement::Compute(value)));
                    let only = self.variables.only(variable);
                    *timing = match only {
                        0 => Timing::Now,
                        _ if live & only == 0 => Timing::Never,
                        _ if stored & only == 0 => Timing::Later,
                        _ => Timing::Now,
                    };
                    stored &= !only;
                }
                Statement::Load(space, ..) | Statement::Store(space, ..) => stored |= self.variables.in_space(space),
                Statement::Call(_) => stored = ALL,
                Statement::Read(..) | Statement::Compute(_) | Statement::Guard(_) => {}
            }
            self.mark_operands(&statement);
            live = before(&statement, live, self.variables, self.guards, self.spans);
            kept.push(statement);
        }
        kept.reverse();
        path.statements = kept;
        (live, stored)
    }

    fn mark_operands(&mut self, statement: &Statement) {
        let spans = self.spans;
        let address = |place| match place {
            Place::At(index, _) => index,
            Place::InSpan(span, _) => spans[span].base,
        };
        match *statement {
            Statement::Read(..) | Statement::Compute(_) | Statement::Write(.., Timing::Never) => {}
            Statement::Write(_, value, Timing::Later) => self.mark(value, USED),
            Statement::Write(_, value, _) => self.mark_used(value),
            Statement::Load(_, place, _) => self.mark_used(address(place)),
            Statement::Store(_, place, value) => [address(place), value].into_iter().for_each(|id| self.mark_used(id)),
            Statement::Guard(guard) => self.guards[guard].tests.iter().for_each(|&test| match test {
                Test::IsZero(value) => self.mark_used(value),
                Test::IsClear(span) => self.mark_used(spans[span].base),
            }),
            Statement::Call(ref call) => call.arguments.iter().for_each(|&id| self.mark_used(id)),
        }
    }

    fn mark_used(&mut self, id: Id) {
        self.mark(id, self.path);
    }

    fn mark(&mut self, id: Id, by: u32) {
        if self.uses[id.index()] < by {
            self.uses[id.index()] = by;
            match self.exprs.get(id) {
                Expr::Op(_, x, y) => [x, y].into_iter().for_each(|operand| self.mark(operand, by)),
                Expr::Marks(x, _) | Expr::Page(_, x) => self.mark(x, by),
                Expr::Constant(_) | Expr::Result => {}
            }
        }
    }
}
