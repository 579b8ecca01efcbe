//! The statements by which instructions reach registers and memory, and the guards on the way.

use blessim_core::lift::Arg;
use blessim_core::{Access, Op, Space, marks};

use super::scope::{Step, Write};
use crate::assumptions::Assumptions;
use crate::expr::{Expr, Id};
use crate::ir::{Function, Guard, Place, Span, Statement, Test};
use crate::plan::Plan;
use crate::variables::Variable;

/// The most bytes from the first of a span to its last.
const LONGEST_SPAN: i32 = 48;

/// Adds statements to a function.
pub struct Builder<'a> {
    pub plan: &'a Plan<'a>,
    pub function: Function,
    pub assumptions: Assumptions,
    /// Those of the path that is being made.
    pub statements: Vec<Statement>,
}

impl Builder<'_> {
    pub fn value(&mut self, arg: Arg, step: &Step) -> Id {
        match arg {
            Arg::Constant(number) => self.function.exprs.constant(number),
            Arg::Node(index) => step.results[index],
        }
    }

    pub fn get(&mut self, variable: Variable, step: &mut Step) -> Id {
        let written = step.writes.iter().rev().find_map(|write| match *write {
            Write::Fixed(at, value) if at == variable => Some(value),
            _ => None,
        });
        written.or(step.scope.get(variable)).unwrap_or_else(|| {
            let value = self.function.exprs.result(self.plan.survey.layout.bits(variable));
            self.statements.push(Statement::Read(variable, value));
            step.scope.values.push((variable, value));
            value
        })
    }

    /// Gives the byte, or `None` if the interpreter must run the instruction.
    pub fn load(&mut self, space: Space, address: Id, access: Access, step: &mut Step) -> Option<Id> {
        let variable = self.variable(space, address);
        let may_be_written = step.writes.iter().any(|write| match *write {
            Write::Fixed(at, _) => variable.is_none() && at.is_in(space),
            Write::Indexed(other, ..) => other == space || (self.is_aliased(other) && self.is_aliased(space)),
        });
        if may_be_written {
            return None;
        }
        let place = self.reach(space, address, marks::on_load(access), step)?;
        if let Some(variable) = variable {
            return Some(self.get(variable, step));
        }
        if let Place::InSpan(span, distance) = place
            && !self.is_aliased(space)
            && let Some(&(.., value)) = step.scope.stored.iter().find(|known| (known.1, known.2) == (span, distance))
        {
            return Some(value);
        }
        let value = self.function.exprs.result(0xff);
        self.statements.push(Statement::Load(space, place, value));
        if let Place::InSpan(span, distance) = place {
            step.scope.remember(space, span, distance, value);
        }
        Some(value)
    }

    pub fn store(&mut self, space: Space, address: Id, value: Id, access: Access, step: &mut Step) -> Option<()> {
        // More code may be compiled later, so its marks are looked for even if there are none now.
        let code = if space == self.plan.survey.layout.code() || self.is_aliased(space) { marks::CODE } else { 0 };
        let place = self.reach(space, address, marks::on_store(access) | code, step)?;
        let value = self.function.exprs.and(value, 0xff);
        step.writes.push(match self.variable(space, address) {
            Some(variable) => Write::Fixed(variable, value),
            None => Write::Indexed(space, place, value),
        });
        Some(())
    }

    /// Makes the instruction's changes, after which it cannot be handed over.
    pub fn commit(&mut self, step: &mut Step) {
        self.statements.extend(step.writes.drain(..).filter_map(|write| step.scope.write(write)));
    }

    /// Hands the instruction to the interpreter unless a test passes.
    ///
    /// If it can, it adds the test to the last guard. Fewer ways out are less code, and fewer values to keep.
    pub fn guard(&mut self, test: Test, step: &mut Step) {
        assert!(!step.scope.has_called, "the instruction has had an effect");
        let Function { exprs, guards, spans, .. } = &mut self.function;
        let tested = match test {
            Test::IsZero(value) if exprs.bits(value) == 0 || step.scope.passed.contains(&test) => return,
            Test::IsZero(value) => value,
            Test::IsClear(span) => spans[span].base,
        };
        step.scope.passed.push(test);
        match step.scope.guard {
            Some((last, moment)) if exprs.is_known_at(tested, moment) => guards[last].tests.push(test),
            _ => {
                let guard = Guard { address: step.address, spent: step.scope.spent, tests: vec![test] };
                if guard.can_fail(spans) {
                    step.scope.guard = Some((guards.len(), exprs.next_id()));
                }
                self.statements.push(Statement::Guard(guards.len()));
                guards.push(guard);
            }
        }
    }

    /// Takes it for granted that a fixed address has none of `absent`, if that is so now.
    pub fn assume_unmarked(&mut self, at: usize, absent: u8) -> Option<()> {
        let holds = self.plan.survey.marks[at] & absent == 0;
        holds.then(|| *self.assumptions.unmarked.entry(at).or_default() |= absent)
    }

    fn is_aliased(&self, space: Space) -> bool {
        self.plan.survey.layout.paging(space).aliased
    }

    fn variable(&self, space: Space, address: Id) -> Option<Variable> {
        let address = self.function.exprs.number(address).filter(|_| !self.is_aliased(space))?;
        Some(Variable::Cell(space, space.wrap(address)))
    }

    /// Finds the byte behind an address, and makes sure that it has none of `unwanted`: now if it can, else
    /// when the code runs. `None` if it has one.
    fn reach(&mut self, space: Space, address: Id, unwanted: u8, step: &mut Step) -> Option<Place> {
        let (code, mut at_home) = (unwanted & marks::CODE, unwanted & !marks::CODE);
        let shift = self.plan.survey.layout.paging(space).shift;
        let address = self.function.exprs.and(address, space.size() - 1);
        let home = space.home(0) as u32;
        if let Some(address) = self.function.exprs.number(address) {
            let at = space.home(address);
            self.assume_unmarked(at, std::mem::take(&mut at_home))?;
            if shift.is_none() && !self.plan.bytes.contains(&at) && self.assume_unmarked(at, code).is_some() {
                return Some(Place::At(self.function.exprs.constant(address), home));
            }
        } else {
            let present = self.plan.marks_by_space[space.index()];
            self.assumptions.untested[space.index()] |= at_home & !present;
            at_home &= present;
            if shift.is_none() {
                return Some(self.reach_in_span(space, address, at_home | code, step));
            }
        }
        self.guard_marks(address, home, at_home, step);
        let (index, offset) = shift.map_or((address, home), |shift| (self.through_pages(space, address, shift), 0));
        self.guard_marks(index, offset, code, step);
        Some(Place::At(index, offset))
    }

    fn reach_in_span(&mut self, space: Space, address: Id, unwanted: u8, step: &mut Step) -> Place {
        let Function { exprs, spans, .. } = &mut self.function;
        let address = exprs.narrow(address, space.size() - 1);
        let (base, addend) = exprs.with_constant(address, Op::Add).unwrap_or((address, 0));
        let unused_bits = space.size().leading_zeros() + 1;
        let distance = (addend as i32).unbounded_shl(unused_bits).unbounded_shr(unused_bits);
        let fits = |span: &Span| {
            let (low, high) = span.bounds();
            let length = high.max(distance) - low.min(distance);
            length < LONGEST_SPAN && length < (space.size() / 4) as i32
        };
        let open = step.scope.passed.iter().find_map(|&test| match test {
            Test::IsClear(n) if (spans[n].space, spans[n].base) == (space, base) && fits(&spans[n]) => Some(n),
            _ => None,
        });
        let number = open.unwrap_or(spans.len());
        if open.is_some() {
            spans[number].accesses.push((distance, unwanted));
        } else {
            spans.push(Span { space, base, accesses: vec![(distance, unwanted)] });
            self.guard(Test::IsClear(number), step);
        }
        Place::InSpan(number, distance)
    }

    fn guard_marks(&mut self, index: Id, offset: u32, unwanted: u8, step: &mut Step) {
        if unwanted != 0 {
            let marks = self.function.exprs.share(Expr::Marks(index, offset), 0xff);
            let found = self.function.exprs.and(marks, unwanted.into());
            self.guard(Test::IsZero(found), step);
        }
    }

    /// Where the byte behind an address of a paged space is.
    fn through_pages(&mut self, space: Space, address: Id, shift: u8) -> Id {
        let exprs = &mut self.function.exprs;
        let (page, inside) = (exprs.op_with(Op::Shr, address, shift.into()), exprs.and(address, (1 << shift) - 1));
        let start = exprs.share(Expr::Page(space, page), !0);
        exprs.op(Op::Add, start, inside)
    }
}
