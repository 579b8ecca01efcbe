//! Making a [`Block`] of the instructions that come next.

use blessim_core::lift::{Arg, Effect, Node, Then};
use blessim_core::{Access, Direction, Flow, Machine, Op, Reg, Space, marks};

use super::{Address, Block, MOST_TERMS, Place, Term, Touch};
use crate::sanitizers::code::LONGEST;
use crate::sanitizers::shadow::{
    HANDLER_WRITES, MEMORY, REGISTER, RETURN_ADDRESS, SHARED, Shadow, UNSHARED_READ, UNSHARED_WRITE, UNWRITTEN,
};

/// A value within the block.
#[derive(Clone, Copy)]
struct Value {
    /// Nothing for one that has been loaded from where the block cannot look beforehand.
    term: Option<Term>,
    /// Whether it follows from the machine as it is before the block.
    is_foreseen: bool,
    /// The instruction that first has it.
    instruction: u8,
    /// The bits of it that matter.
    needed: u32,
}

#[derive(Clone)]
struct Builder<'a> {
    machine: &'a Machine,
    shadow: &'a Shadow,
    block: Block,
    values: Vec<Value>,
    /// The values that registers and cells hold by now, as far as they have been read or written.
    registers: [Option<u16>; 32],
    cells: Vec<((Space, u32), u16)>,
    /// A bit for each space in which a store through a pointer may have changed any cell.
    dirty_spaces: u32,
    /// The values that have become terms of the block, in order.
    exported: Vec<u16>,
    clocks: u32,
    pipeline: u32,
    /// Whether the instruction at hand is on one of two ways, and whether it must be the last.
    is_forked: bool,
    is_last: bool,
}

pub(super) fn build(machine: &Machine, shadow: &Shadow, is_apart: impl Fn(u32) -> bool) -> Block {
    let mut builder = Builder {
        machine,
        shadow,
        block: Block::default(),
        values: Vec::new(),
        registers: [None; 32],
        cells: Vec::new(),
        dirty_spaces: 0,
        exported: Vec::new(),
        clocks: 0,
        pipeline: machine.state().regs[Reg::PIPELINE],
        is_forked: false,
        is_last: false,
    };
    while !builder.is_last {
        let pc = machine.pc() + builder.block.length;
        if pc >= machine.code().size() || is_apart(pc) {
            break;
        }
        let (lifted, mut longer) = (machine.lift(pc), builder.clone());
        longer.block.starts.push(longer.clocks);
        longer.block.length += lifted.length;
        if longer.block.length > LONGEST || longer.add(&lifted.effect, Vec::new()).is_none() {
            break;
        }
        builder = longer;
    }
    builder.finish()
}

impl Builder<'_> {
    fn instruction(&self) -> u8 {
        self.block.starts.len() as u8 - 1
    }

    fn push(&mut self, term: Option<Term>) -> u16 {
        let is_foreseen = match term {
            Some(Term::Compute(_, a, b)) => {
                self.values[usize::from(a)].is_foreseen && self.values[usize::from(b)].is_foreseen
            }
            term => term.is_some(),
        };
        self.values.push(Value { term, is_foreseen, instruction: self.instruction(), needed: 0 });
        self.values.len() as u16 - 1
    }

    fn term(&self, value: u16) -> Option<Term> {
        self.values[usize::from(value)].term
    }

    fn constant(&self, value: u16) -> Option<u32> {
        if let Some(Term::Constant(number)) = self.term(value) { Some(number) } else { None }
    }

    fn need(&mut self, value: u16, bits: u32) {
        self.values[usize::from(value)].needed |= bits;
    }

    fn operand(&mut self, results: &[u16], arg: Arg) -> u16 {
        match arg {
            Arg::Constant(number) => self.push(Some(Term::Constant(number))),
            Arg::Node(n) => results[n],
        }
    }

    fn compute(&mut self, op: Op, a: u16, b: u16) -> u16 {
        let folded = self.constant(a).zip(self.constant(b)).map(|(a, b)| Term::Constant(op.apply(a, b)));
        self.push(folded.or(Some(Term::Compute(op, a, b))))
    }

    /// Adds an instruction, or the rest of one. Fails if the block cannot have it.
    fn add(&mut self, effect: &Effect, mut results: Vec<u16>) -> Option<()> {
        for &node in &effect.nodes {
            let result = self.add_node(node, &results)?;
            results.push(result);
        }
        match &effect.then {
            Then::Interpret => return None,
            Then::Done(outcome) => {
                let next = self.operand(&results, outcome.next);
                self.need(next, !0);
                self.is_last |= outcome.flow != Flow::Next;
                self.block.returns |= outcome.flow == Flow::Return;
            }
            Then::Fork(condition, ways) => {
                let condition = self.operand(&results, *condition);
                self.need(condition, !0);
                // A rare way, such as a new record of the stack's depth, moves the same data as the usual one.
                let usual: Vec<_> = ways.iter().filter(|way| !matches!(way.then, Then::Interpret)).collect();
                usual.first()?;
                self.is_forked |= usual.len() > 1;
                self.is_last |= self.is_forked;
                let (registers, cells) = (self.registers, self.cells.clone());
                for way in usual {
                    (self.registers, self.cells) = (registers, cells.clone());
                    self.add(way, results.clone())?;
                }
            }
        }
        Some(())
    }

    fn add_node(&mut self, node: Node, results: &[u16]) -> Option<u16> {
        match node {
            Node::Compute(op, a, b) => {
                let (a, b) = (self.operand(results, a), self.operand(results, b));
                return Some(self.compute(op, a, b));
            }
            Node::Get(reg) => return Some(self.get(reg)),
            Node::Load(space, address, access) => {
                let address = self.operand(results, address);
                return self.load(space, address, access);
            }
            Node::Set(reg, value) => {
                let value = self.operand(results, value);
                self.set(reg, value);
            }
            Node::Store(space, address, value, _) => {
                let (address, value) = (self.operand(results, address), self.operand(results, value));
                self.store(space, address, value)?;
            }
            Node::Notify(..) => self.is_last = true,
            Node::Charge(clocks) => self.clocks += clocks,
            Node::Issue(issue) => self.clocks += issue.apply(&mut self.pipeline),
        }
        Some(self.push(None))
    }

    fn get(&mut self, reg: Reg) -> u16 {
        let value = self.registers[usize::from(reg.0)].unwrap_or_else(|| self.push(Some(Term::Register(reg))));
        *self.registers[usize::from(reg.0)].insert(value)
    }

    fn set(&mut self, reg: Reg, value: u16) {
        if self.is_forked {
            // It may keep its old value or not, which is all the same only if both have been written.
            let old = self.get(reg);
            [old, value].into_iter().for_each(|value| self.need(value, !0));
        } else if self.block.outputs.iter().all(|&(known, _)| known != reg) {
            self.block.outputs.push((reg, self.instruction()));
        }
        self.registers[usize::from(reg.0)] = Some(value);
        self.is_last |= reg == Reg::MODE;
    }

    /// The flags of the byte at an address, unless that can be another byte later.
    fn flags(&self, space: Space, address: u32) -> Option<u16> {
        let is_flat = self.machine.state().map().paging()[space.index()].shift.is_none();
        is_flat.then(|| self.shadow.cells[space.home(address)])
    }

    fn load(&mut self, space: Space, address: u16, access: Access) -> Option<u16> {
        let fixed = self.constant(address);
        if let Some(&(_, value)) = self.cells.iter().find(|known| Some(known.0) == fixed.map(|fixed| (space, fixed))) {
            if access != Access::Register {
                self.touch(space, address, Direction::Read, HANDLER_WRITES | UNSHARED_READ, 0)?;
            }
            return Some(value);
        }
        self.touch(space, address, Direction::Read, UNWRITTEN | HANDLER_WRITES | UNSHARED_READ, 0)?;
        let is_steady = |&fixed: &u32| {
            let is_device = self.machine.marks_at(space, fixed) & marks::DEVICE_READ != 0;
            let is_memory = self.flags(space, fixed).is_none_or(|flags| flags & MEMORY != 0);
            access == Access::Register || is_memory && !is_device && self.dirty_spaces >> space.index() & 1 == 0
        };
        let cell = fixed.filter(is_steady);
        let value = self.push(cell.map(|fixed| Term::Cell(space, fixed)));
        self.cells.extend(cell.map(|fixed| ((space, fixed), value)));
        Some(value)
    }

    fn store(&mut self, space: Space, address: u16, value: u16) -> Option<()> {
        const REPLACED: u16 = UNWRITTEN | RETURN_ADDRESS;
        self.need(value, 0xff);
        let (heeded, cleared) = if self.is_forked { (REPLACED, 0) } else { (0, REPLACED) };
        self.touch(space, address, Direction::Write, heeded | SHARED | UNSHARED_WRITE, cleared)?;
        let Some(fixed) = self.constant(address) else {
            self.dirty_spaces |= 1 << space.index();
            let machine = self.machine;
            self.cells.retain(|&((own, address), _)| own != space || machine.is_register(own, address));
            return Some(());
        };
        let mask = self.push(Some(Term::Constant(0xff)));
        let byte = self.compute(Op::And, value, mask);
        self.cells.retain(|known| known.0 != (space, fixed));
        self.cells.push(((space, fixed), byte));
        // A device may change the mode or the map, and code may patch what follows.
        let flags = self.flags(space, fixed).unwrap_or(MEMORY);
        let is_device = flags & REGISTER == 0 && self.machine.marks_at(space, fixed) & marks::DEVICE_WRITE != 0;
        let is_own_code = space == self.machine.code() && fixed.wrapping_sub(self.machine.pc()) < LONGEST;
        self.is_last |= flags & MEMORY == 0 || is_device || is_own_code;
        Some(())
    }

    fn touch(&mut self, space: Space, address: u16, direction: Direction, heeded: u16, cleared: u16) -> Option<()> {
        self.need(address, !0);
        let place = match self.constant(address).and_then(|fixed| Some((fixed, self.flags(space, fixed)?))) {
            Some((_, flags)) if flags & MEMORY == 0 => return Some(()),
            Some((fixed, _)) => Place::Fixed(space.home(fixed) as u32),
            // A space that has RAM has some at its start.
            None if self.flags(space, 0).is_some_and(|flags| flags & MEMORY == 0) => return Some(()),
            None => Place::Computed(self.address(space, address)?),
        };
        self.block.touches.push(Touch { place, direction, instruction: self.instruction(), heeded, cleared });
        Some(())
    }

    /// Takes offsets and masks off an address, so that those of one pointer share its terms.
    fn address(&mut self, space: Space, mut value: u16) -> Option<Address> {
        let (mut offset, mut mask) = (0u32, space.size() - 1);
        while let Some(Term::Compute(op, inner, by)) = self.term(value)
            && let Some(by) = self.constant(by)
        {
            match op {
                Op::Add => offset = offset.wrapping_add(by),
                Op::Sub => offset = offset.wrapping_sub(by),
                Op::And if by & mask == mask => {}
                Op::And if offset == 0 && by.wrapping_add(1).is_power_of_two() => mask &= by,
                _ => break,
            }
            value = inner;
        }
        self.values[usize::from(value)].is_foreseen.then_some(())?;
        let term = self.export(value)?;
        (self.block.terms.len() <= MOST_TERMS).then_some(Address { space, term, offset, mask })
    }

    /// Makes a value one of the block's terms.
    fn export(&mut self, value: u16) -> Option<u16> {
        if let Some(known) = self.exported.iter().position(|&known| known == value) {
            return Some(known as u16);
        }
        let term = match self.term(value)? {
            Term::Compute(op, a, b) => Term::Compute(op, self.export(a)?, self.export(b)?),
            term => term,
        };
        self.exported.push(value);
        self.block.terms.push(term);
        Some(self.exported.len() as u16 - 1)
    }

    /// Works back from the results to the bits of registers that they depend on.
    fn finish(mut self) -> Block {
        for n in 0..self.block.outputs.len() {
            let value = self.get(self.block.outputs[n].0);
            self.need(value, !0);
        }
        for n in (0..self.values.len()).rev() {
            let Value { term, instruction, needed, .. } = self.values[n];
            match term.filter(|_| needed != 0) {
                Some(Term::Register(reg)) => self.block.inputs.push((reg, needed, instruction)),
                Some(Term::Compute(op, a, b)) => {
                    let of_first = match (op, self.constant(b)) {
                        (Op::And, Some(mask)) => needed & mask,
                        (Op::Shl, Some(count)) => Op::Shr.apply(needed, count),
                        (Op::Shr, Some(count)) => Op::Shl.apply(needed, count),
                        (Op::And | Op::Or | Op::Xor, _) => needed,
                        _ => !0,
                    };
                    self.need(a, of_first);
                    self.need(b, if matches!(op, Op::And | Op::Or | Op::Xor) { needed } else { !0 });
                }
                _ => {}
            }
        }
        self.block
    }
}
