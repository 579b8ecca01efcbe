//! Following the bytes of one value as instructions move them between registers and the stack.

use blessim_core::lift::{Arg, Effect, Node, Then};
use blessim_core::{Machine, Op, Reg, Slot, Space, Stack};

use crate::routine::made_up_stack_pointer;

/// The places that hold a byte of the value, each with the number of that byte.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Copies(Vec<(Slot, usize)>);

impl Copies {
    /// The value is in these slots, low byte first, and nowhere else.
    pub fn of(slots: &[Slot]) -> Self {
        Self(slots.iter().copied().zip(0..).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, slot: Slot) -> bool {
        self.get(slot) != Byte::Other
    }

    pub fn are_in(&self, slots: &[Slot]) -> bool {
        Self::of(slots).0.iter().all(|copy| self.0.contains(copy))
    }

    pub fn keep(&mut self, is_kept: impl Fn(Slot) -> bool) {
        self.0.retain(|&(slot, _)| is_kept(slot));
    }

    /// Keeps what `other` has too, in the order that it has there.
    pub fn keep_shared(&mut self, other: &Self) {
        self.0 = other.0.iter().copied().filter(|copy| self.0.contains(copy)).collect();
    }

    /// Takes what a slot holds for a byte of the value. Says whether that is a new one, which ends all other copies.
    pub fn assign(&mut self, slot: Slot, part: usize) -> bool {
        let is_new = self.get(slot) != Byte::Part(part);
        if is_new {
            self.0.retain(|&(_, other)| other != part);
            self.set(slot, Byte::Part(part));
        }
        is_new
    }

    fn get(&self, slot: Slot) -> Byte {
        self.0.iter().find(|copy| copy.0 == slot).map_or(Byte::Other, |copy| Byte::Part(copy.1))
    }

    fn set(&mut self, slot: Slot, byte: Byte) {
        self.keep(|other| other != slot);
        if let Byte::Part(part) = byte {
            self.0.push((slot, part));
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Byte {
    Zero,
    /// This byte of the value.
    Part(usize),
    Other,
}

/// What is known of the result of a node.
#[derive(Clone, Copy)]
enum Known {
    Number(u32),
    /// Low byte first.
    Bytes([Byte; 4]),
}

impl Known {
    const NOTHING: Self = Self::Bytes([Byte::Other; 4]);

    fn bytes(self) -> [Byte; 4] {
        match self {
            Self::Number(number) => number.to_le_bytes().map(|byte| if byte == 0 { Byte::Zero } else { Byte::Other }),
            Self::Bytes(bytes) => bytes,
        }
    }

    /// The bytes of the value that are in it, as a set of bits.
    fn parts(self) -> u32 {
        self.bytes().iter().fold(0, |parts, byte| parts | if let Byte::Part(part) = byte { 1 << part } else { 0 })
    }

    /// The result of an operation that only moves, drops or joins whole bytes, or that has two numbers.
    fn rearranged(self, op: Op, other: Self) -> Option<Self> {
        let (own, others) = (self.bytes(), other.bytes());
        let byte = |n: usize| match (op, other) {
            (Op::Shl | Op::Shr, Self::Number(bits)) if bits % 8 == 0 => {
                let from = if op == Op::Shl { n.wrapping_sub(bits as usize / 8) } else { n + bits as usize / 8 };
                Some(own.get(from).copied().unwrap_or(Byte::Zero))
            }
            (Op::And, Self::Number(mask)) => match mask.to_le_bytes()[n] {
                0 => Some(Byte::Zero),
                mask => (mask == 0xff).then_some(own[n]),
            },
            (Op::Or, _) => match (own[n], others[n]) {
                (Byte::Zero, byte) | (byte, Byte::Zero) => Some(byte),
                // These CPUs compute with single bytes, so above the lowest an `or` only joins the halves of a pair.
                (Byte::Other, byte) | (byte, Byte::Other) if n > 0 => Some(byte),
                _ => None,
            },
            _ => None,
        };
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => Some(Self::Number(op.apply(a, b))),
            _ => Some(Self::Bytes([byte(0)?, byte(1)?, byte(2)?, byte(3)?])),
        }
    }
}

/// Runs instructions on [`Copies`], with a made-up stack pointer.
pub(crate) struct Tracer<'a> {
    machine: &'a Machine,
    stack: Stack,
    /// The stack pointer at depth 0.
    base: u32,
}

/// What an instruction does with a value.
#[derive(Clone)]
pub(crate) struct Trace {
    /// The copies that are left, whichever way it goes.
    pub copies: Copies,
    /// The bytes that it may compute with or copy, as a set of bits.
    pub used: u32,
}

impl Trace {
    fn write(&mut self, slot: Option<Slot>, byte: Byte) {
        if slot.is_none_or(|slot| self.copies.get(slot) != byte) {
            self.used |= Known::Bytes([byte; 4]).parts();
            slot.into_iter().for_each(|slot| self.copies.set(slot, byte));
        }
    }
}

impl<'a> Tracer<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        let stack = machine.stack();
        Self { machine, stack, base: made_up_stack_pointer(stack) }
    }

    /// Runs an instruction at this depth of the stack.
    pub fn step(&self, address: u32, depth: i32, copies: &Copies) -> Trace {
        let (sp, trace) = (self.stack.pushed(self.base, depth), Trace { copies: copies.clone(), used: 0 });
        self.run(&self.machine.lift_whole(address).effect, sp, Vec::new(), trace)
    }

    fn run(&self, effect: &Effect, sp: u32, mut results: Vec<Known>, mut trace: Trace) -> Trace {
        // No register that holds variables has more than two bytes.
        let halves = |reg: Reg| [0, 1].map(|n| Slot::Register(reg, n));
        let value = |results: &[Known], arg| match arg {
            Arg::Constant(number) => Known::Number(number),
            Arg::Node(n) => results[n],
        };
        for &node in &effect.nodes {
            let (of, mut result) = (|arg| value(&results, arg), Known::NOTHING);
            match node {
                Node::Compute(op, a, b) => match of(a).rearranged(op, of(b)) {
                    Some(rearranged) => result = rearranged,
                    None => trace.used |= of(a).parts() | of(b).parts(),
                },
                Node::Get(reg) if self.stack.pointer[0] == Slot::Register(reg, 0) => result = Known::Number(sp),
                Node::Get(reg) => {
                    let [low, high] = halves(reg).map(|slot| trace.copies.get(slot));
                    result = Known::Bytes([low, high, Byte::Zero, Byte::Zero]);
                }
                Node::Set(reg, new) => {
                    halves(reg).into_iter().zip(of(new).bytes()).for_each(|(slot, byte)| trace.write(Some(slot), byte));
                }
                Node::Load(space, address, _) => {
                    trace.used |= of(address).parts();
                    result = match self.slot(space, address, of(address)) {
                        Some(slot) if slot == self.stack.pointer[0] => Known::Number(sp),
                        slot => {
                            let byte = slot.map_or(Byte::Other, |slot| trace.copies.get(slot));
                            Known::Bytes([byte, Byte::Zero, Byte::Zero, Byte::Zero])
                        }
                    }
                }
                Node::Store(space, address, new, _) => {
                    trace.used |= of(address).parts();
                    trace.write(self.slot(space, address, of(address)), of(new).bytes()[0]);
                }
                Node::Notify(..) | Node::Charge(_) | Node::Issue(_) => {}
            }
            results.push(result);
        }
        let Then::Fork(condition, ways) = &effect.then else { return trace };
        trace.used |= value(&results, *condition).parts();
        let [mut first, second] = ways.each_ref().map(|way| self.run(way, sp, results.clone(), trace.clone()));
        first.copies.keep_shared(&second.copies);
        Trace { used: first.used | second.used, ..first }
    }

    /// The slot at an address. One that is computed and yet known comes from the stack pointer.
    fn slot(&self, space: Space, address: Arg, known: Known) -> Option<Slot> {
        match (address, known) {
            (Arg::Constant(address), _) => Some(Slot::Cell(space.cell(address))),
            (_, Known::Number(address)) => Some(Slot::Stack(address.wrapping_sub(self.base) as i32)),
            _ => None,
        }
    }
}
