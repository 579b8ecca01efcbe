//! One instruction, run on values that are only partly known.

use std::collections::BTreeMap;

use blessim_core::forecast::{Consequence, Holder};
use blessim_core::lift::{Arg, Effect, Node, Outcome, Then};
use blessim_core::{Access, Op, Reg, Space};

use super::world::{Address, Premises, Stores, World};
use crate::bits::Bits;

/// The registers and cells that some code has changed, or may have. The others are as in the machine.
pub type Values = BTreeMap<Holder, Bits>;

/// What an instruction may do.
#[derive(Default)]
pub struct Deeds {
    /// The cells that it reads as operands.
    pub reads: Vec<Address>,
    pub stores: Stores,
    /// Whether it reads a device, or something that other code changes.
    pub listens: bool,
}

/// One way out of an instruction.
pub struct Way {
    pub outcome: Outcome,
    pub next: u32,
    pub values: Values,
}

pub struct Step<'a, 'w> {
    pub world: &'a mut World<'w>,
    pub premises: &'a Premises,
    pub deeds: &'a mut Deeds,
    /// Whether the instruction returns, so that what it reads is a return address.
    pub is_return: bool,
}

impl Step<'_, '_> {
    /// Adds the ways through `effect` that may be taken. `None` if one of them cannot be followed.
    pub fn run(
        &mut self,
        effect: &Effect,
        mut values: Values,
        mut results: Vec<(Node, Bits)>,
        ways: &mut Vec<Way>,
    ) -> Option<()> {
        let operand = |results: &[(Node, Bits)], arg| match arg {
            Arg::Constant(number) => Bits::exact(number),
            Arg::Node(n) => results[n].1,
        };
        for &node in &effect.nodes {
            let of = |arg| operand(&results, arg);
            let result = match node {
                Node::Compute(Op::Xor | Op::Sub, a, b) if are_equal(&results, a, b) => Bits::exact(0),
                Node::Compute(op, a, b) => of(a).apply(op, of(b)),
                Node::Get(Reg(number)) => {
                    let holder = Holder::Register(number);
                    self.own(&values, holder).blurred(self.premises.shared.writes.bits(holder))
                }
                Node::Load(space, address, access) => self.load(&values, space, of(address), access),
                Node::Set(reg, _) if self.world.machine.is_ticking(reg) => Bits::ANY,
                Node::Set(Reg(number), value) => {
                    self.put(&mut values, Holder::Register(number), of(value));
                    Bits::ANY
                }
                Node::Store(space, address, value, access) => {
                    self.store(&mut values, space, of(address), of(value), access)?;
                    Bits::ANY
                }
                Node::Notify(..) | Node::Charge(_) | Node::Issue(_) => Bits::ANY,
            };
            results.push((node, result));
        }
        match &effect.then {
            Then::Fork(condition, forks) => {
                let (bits, [taken, other]) = (operand(&results, *condition), &**forks);
                if bits.least() == 0 && bits.most() != 0 {
                    self.run(other, values.clone(), given_zero(results.clone(), *condition), ways)?;
                }
                self.run(if bits.most() != 0 { taken } else { other }, values, results, ways)
            }
            &Then::Done(outcome) => {
                ways.push(Way { outcome, next: operand(&results, outcome.next).known()?, values });
                Some(())
            }
            Then::Interpret => None,
        }
    }

    fn own(&mut self, values: &Values, holder: Holder) -> Bits {
        values.get(&holder).copied().unwrap_or_else(|| Bits::exact(self.world.present(holder)))
    }

    fn load(&mut self, values: &Values, space: Space, address: Bits, access: Access) -> Bits {
        let Some(address) = address.known() else { return Bits::new(0, 0xff) };
        let (cell, holder) = ((space, address), Holder::Cell(space, address));
        let own = self.own(values, holder);
        if self.is_return {
            return own;
        }
        if access == Access::Register {
            self.note_register(cell);
        } else if !self.deeds.reads.contains(&cell) {
            self.deeds.reads.push(cell);
        }
        let shared = self.world.changed_by(&self.premises.shared, cell);
        self.deeds.listens |= shared != 0 || access == Access::Data && self.world.facts(cell).device != 0;
        self.world.read(cell, own, access, self.premises).blurred(shared.into())
    }

    fn store(&mut self, values: &mut Values, space: Space, address: Bits, value: Bits, access: Access) -> Option<()> {
        let (cell, byte) = ((space, address.least()), value.apply(Op::And, Bits::exact(0xff)));
        if access == Access::Register && !self.note_register(cell) {
            return Some(());
        } else if address.known().is_none() {
            self.deeds.stores.add_indexed((space, address));
            return (self.world.machine.consequence(cell, u8::MAX) == Consequence::Nothing).then_some(());
        }
        let changed = self.put(values, Holder::Cell(space, cell.1), byte);
        let consequence = self.world.machine.consequence(cell, changed as u8);
        self.deeds.stores.has_output |= consequence == Consequence::Output;
        (consequence != Consequence::Remapping).then_some(())
    }

    /// An opcode implies a cell. Says whether that is a register, and not a port or the alias of one.
    fn note_register(&mut self, (space, address): Address) -> bool {
        let is_register = self.world.facts((space, address)).device == 0
            && self.world.machine.consequence((space, address), u8::MAX) == Consequence::Nothing;
        self.world.registers.extend(is_register.then_some(Holder::Cell(space, address)));
        is_register
    }

    /// Gives the bits that may now differ from the machine's.
    fn put(&mut self, values: &mut Values, holder: Holder, value: Bits) -> u32 {
        let changed = value.differences(self.world.present(holder));
        match changed {
            0 => values.remove(&holder),
            _ => values.insert(holder, value),
        };
        self.deeds.stores.writes.add(holder, changed);
        changed
    }
}

/// The results, now that `condition` is known to be zero. If that is the high part of a number, as of a port's
/// address, the number is small.
fn given_zero(mut results: Vec<(Node, Bits)>, condition: Arg) -> Vec<(Node, Bits)> {
    if let Arg::Node(n) = condition
        && let Node::Compute(Op::Shr, Arg::Node(number), Arg::Constant(count @ ..32)) = results[n].0
    {
        results[number].1 = results[number].1.apply(Op::And, Bits::exact((1 << count) - 1));
    }
    results
}

/// Whether two operands are worked out in the same way from the same registers, as in `xor a`.
fn are_equal(results: &[(Node, Bits)], a: Arg, b: Arg) -> bool {
    let (Arg::Node(first), Arg::Node(second)) = (a, b) else { return a == b };
    match (results[first].0, results[second].0) {
        _ if first == second => true,
        (Node::Compute(op, a, b), Node::Compute(other, c, d)) => {
            op == other && are_equal(results, a, c) && are_equal(results, b, d)
        }
        (Node::Get(reg), Node::Get(other)) => {
            let between = &results[first.min(second)..first.max(second)];
            reg == other && !between.iter().any(|(node, _)| matches!(node, Node::Set(set, _) if *set == reg))
        }
        _ => false,
    }
}
