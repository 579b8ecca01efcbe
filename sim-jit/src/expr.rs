//! Pure expressions. They are shared, simplified as they are made, and computed only where they are used.
//!
//! Eight-bit code is full of shifts and masks, and most of them cancel. So each expression knows which
//! of its bits can be set, and a mask is moved outwards, where it meets the next one.

use blessim_core::{Op, Space};
use rustc_hash::FxHashMap;

/// An expression. It is greater than those that it is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(u32);

impl Id {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Constant(u32),
    /// What a statement gives.
    Result,
    /// A constant operand of a commutative operation is the second.
    Op(Op, Id, Id),
    /// The marks at an index and an offset. Neither marks nor pages change while a region runs.
    Marks(Id, u32),
    /// Where a page of a space starts.
    Page(Space, Id),
}

struct Node {
    expr: Expr,
    /// The bits that can be set.
    bits: u32,
    /// The latest [`Expr::Result`] that it depends on.
    newest: Id,
}

#[derive(Default)]
pub struct Exprs {
    nodes: Vec<Node>,
    ids: FxHashMap<Expr, Id>,
}

/// Shifts left, or right if `by` is negative.
fn shifted(bits: u32, by: i32) -> u32 {
    if by >= 0 { bits.unbounded_shl(by as u32) } else { bits.unbounded_shr(-by as u32) }
}

/// All bits up to the highest that is set.
fn up_to(largest: u64) -> u32 {
    u64::MAX.unbounded_shr(largest.leading_zeros()).try_into().unwrap_or(u32::MAX)
}

impl Exprs {
    /// Greater than every expression so far.
    pub fn next_id(&self) -> Id {
        Id(self.nodes.len() as u32)
    }

    pub fn get(&self, id: Id) -> Expr {
        self.nodes[id.index()].expr
    }

    pub fn bits(&self, id: Id) -> u32 {
        self.nodes[id.index()].bits
    }

    /// Whether all the results that `id` depends on were there when `moment` was the next id.
    pub fn is_known_at(&self, id: Id, moment: Id) -> bool {
        self.nodes[id.index()].newest < moment
    }

    pub fn number(&self, id: Id) -> Option<u32> {
        if let Expr::Constant(number) = self.get(id) { Some(number) } else { None }
    }

    /// The operands of `id`, if it is `op` of something and a constant.
    pub fn with_constant(&self, id: Id, op: Op) -> Option<(Id, u32)> {
        match self.get(id) {
            Expr::Op(own, x, y) if own == op => Some((x, self.number(y)?)),
            _ => None,
        }
    }

    /// A new result, in which only `bits` can be set.
    pub fn result(&mut self, bits: u32) -> Id {
        let id = self.next_id();
        self.nodes.push(Node { expr: Expr::Result, bits, newest: id });
        id
    }

    pub fn constant(&mut self, number: u32) -> Id {
        self.share(Expr::Constant(number), number)
    }

    /// The one id of `expr`, which is not simplified.
    pub fn share(&mut self, expr: Expr, bits: u32) -> Id {
        let (next, nodes) = (self.next_id(), &mut self.nodes);
        *self.ids.entry(expr).or_insert_with(|| {
            let newest = match expr {
                Expr::Constant(_) | Expr::Result => Id(0),
                Expr::Op(_, x, y) => nodes[x.index()].newest.max(nodes[y.index()].newest),
                Expr::Marks(x, _) | Expr::Page(_, x) => nodes[x.index()].newest,
            };
            nodes.push(Node { expr, bits, newest });
            next
        })
    }

    pub fn op(&mut self, op: Op, x: Id, y: Id) -> Id {
        let commutes = matches!(op, Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Equal);
        match (self.number(x), self.number(y)) {
            (_, Some(y)) => self.op_with(op, x, y),
            (Some(x), None) if commutes => self.op_with(op, y, x),
            _ if x == y && matches!(op, Op::Sub | Op::Xor) => self.constant(0),
            _ if x == y && matches!(op, Op::And | Op::Or) => x,
            _ if op == Op::Or && self.unmasked(x).0 == self.unmasked(y).0 => {
                let (base, mask) = self.unmasked(x);
                self.and(base, mask | self.unmasked(y).1)
            }
            _ if commutes => self.plain(op, x.min(y), x.max(y)),
            _ => self.plain(op, x, y),
        }
    }

    /// An operation whose second operand is a constant.
    pub fn op_with(&mut self, op: Op, x: Id, y: u32) -> Id {
        if let Some(x) = self.number(x) {
            return self.constant(op.apply(x, y));
        }
        match op {
            Op::And => self.and(x, y),
            Op::Shl => self.shift(x, (y % 32) as i32),
            Op::Shr => self.shift(x, -((y % 32) as i32)),
            Op::Sub => self.op_with(Op::Add, x, y.wrapping_neg()),
            Op::Mul if y == 0 => self.constant(0),
            Op::Mul if y.is_power_of_two() => self.shift(x, y.ilog2() as i32),
            Op::Add | Op::Or | Op::Xor if y == 0 => x,
            Op::Add | Op::Or | Op::Xor if let Some((inner, earlier)) = self.with_constant(x, op) => {
                self.op_with(op, inner, op.apply(earlier, y))
            }
            Op::Equal if y & !self.bits(x) != 0 => self.constant(0),
            Op::Below if y > self.bits(x) => self.constant(1),
            _ => self.plain_with(op, x, y),
        }
    }

    pub fn and(&mut self, x: Id, mask: u32) -> Id {
        let mask = mask & self.bits(x);
        if mask == 0 {
            return self.constant(0);
        }
        if mask == self.bits(x) {
            return x;
        }
        let x = self.narrow(x, mask);
        if let Some((inner, earlier)) = self.with_constant(x, Op::And) {
            return self.and(inner, mask & earlier);
        }
        match self.number(x) {
            Some(number) => self.constant(number & mask),
            None if self.bits(x) & !mask == 0 => x,
            None => self.plain_with(Op::And, x, mask),
        }
    }

    /// An expression that equals `x` in the bits of `wanted`, and may be simpler.
    pub fn narrow(&mut self, x: Id, wanted: u32) -> Id {
        let Expr::Op(op, a, b) = self.get(x) else { return x };
        match (op, self.number(b)) {
            (Op::And, Some(mask)) if wanted & !mask & self.bits(a) == 0 => self.narrow(a, wanted),
            (Op::Or | Op::Xor, _) if self.bits(a) & wanted == 0 => self.narrow(b, wanted),
            (Op::Or | Op::Xor, _) if self.bits(b) & wanted == 0 => self.narrow(a, wanted),
            // No bit of a sum depends on a higher one.
            (Op::Add, Some(addend))
                if let Some((inner, mask)) = self.with_constant(a, Op::And)
                    && up_to(wanted.into()) & !mask == 0 =>
            {
                self.op_with(Op::Add, inner, addend)
            }
            _ => x,
        }
    }

    /// Shifts left, or right if `by` is negative.
    fn shift(&mut self, x: Id, by: i32) -> Id {
        let bits = shifted(self.bits(x), by);
        if bits == 0 || self.number(x).is_some() {
            return self.constant(bits);
        }
        if by == 0 {
            return x;
        }
        let simpler = self.narrow(x, shifted(!0, -by));
        let moved = if simpler != x {
            self.shift(simpler, by)
        } else if let Some((inner, _)) = self.with_constant(x, Op::And) {
            self.shift(inner, by)
        } else if let Some((inner, count)) = self.with_constant(x, Op::Shl) {
            self.shift(inner, by + count as i32)
        } else if let Some((inner, count)) = self.with_constant(x, Op::Shr) {
            self.shift(inner, by - count as i32)
        } else {
            return self.plain_with(if by > 0 { Op::Shl } else { Op::Shr }, x, by.unsigned_abs());
        };
        self.and(moved, bits)
    }

    /// `x` as something and a mask.
    fn unmasked(&self, x: Id) -> (Id, u32) {
        self.with_constant(x, Op::And).unwrap_or((x, !0))
    }

    fn plain_with(&mut self, op: Op, x: Id, y: u32) -> Id {
        let y = self.constant(y);
        self.plain(op, x, y)
    }

    fn plain(&mut self, op: Op, x: Id, y: Id) -> Id {
        let (a, b) = (self.bits(x), self.bits(y));
        let bits = match op {
            Op::Add => up_to(u64::from(a) + u64::from(b)),
            Op::Mul => up_to(u64::from(a) * u64::from(b)),
            Op::And => a & b,
            Op::Or | Op::Xor => a | b,
            Op::Shl | Op::Shr if self.number(y).is_some() => op.apply(a, b),
            Op::Div | Op::Rem | Op::Shr => up_to(a.into()),
            Op::Sub | Op::Shl => !0,
            Op::Equal | Op::Below => 1,
            Op::CountOnes => 0x3f,
        };
        self.share(Expr::Op(op, x, y), bits)
    }
}

#[cfg(test)]
mod tests {
    use blessim_testing::for_all;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    /// The value of `id`, if the results have the first of `values`.
    fn evaluate(exprs: &Exprs, id: Id, values: &[(Id, u32)]) -> u32 {
        match exprs.get(id) {
            Expr::Constant(number) => number,
            Expr::Op(op, x, y) => op.apply(evaluate(exprs, x, values), evaluate(exprs, y, values)),
            _ => values[id.index()].1,
        }
    }

    #[test]
    fn simplifying_changes_no_value_and_knows_every_bit_that_can_be_set() {
        use Op::*;
        let op = select(&[Add, Sub, Mul, Div, Rem, And, And, And, Or, Or, Xor, Shl, Shl, Shr, Shr, Equal, Below]);
        let constant = select(&[0, 1, 2, 7, 8, 9, 16, 31, 0x28, 0xff, 0x100, 0xff00, 0xffff, !0xff, !0]);
        let steps = vec((op, 0..4usize, 0..8usize, proptest::option::weighted(0.7, constant)), 14);
        for_all(2000, (any::<[u32; 3]>(), steps), |(inputs, steps)| {
            let mut exprs = Exprs::default();
            let widths = [0xff, 0xffff, !0].into_iter().zip(inputs);
            let mut values: Vec<_> = widths.map(|(bits, input)| (exprs.result(bits), input & bits)).collect();
            for (op, x, y, constant) in steps {
                let [x, y] = [x, y].map(|back| values[values.len() - 1 - back % values.len()]);
                let y = constant.map_or(y, |number| (exprs.constant(number), number));
                let (id, value) = (exprs.op(op, x.0, y.0), op.apply(x.1, y.1));
                assert_eq!((evaluate(&exprs, id, &values), value & !exprs.bits(id)), (value, 0));
                values.push((id, value));
            }
        });
    }

    #[test]
    fn a_word_that_is_split_and_joined_is_itself() {
        let mut exprs = Exprs::default();
        let word = exprs.result(0xffff);
        let (low, high) = (exprs.and(word, 0xff), exprs.op_with(Op::Shr, word, 8));
        let high = exprs.op_with(Op::Shl, high, 8);
        assert_eq!(exprs.op(Op::Or, high, low), word);
    }
}
