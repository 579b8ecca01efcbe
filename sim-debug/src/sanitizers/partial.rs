//! Running a lifted instruction on values of which some bits are not to be trusted.

use blessim_core::lift::{Arg, Effect, Node, Outcome, Then};
use blessim_core::{Access, Op, Reg, Space};

use crate::bits::Bits;

/// Where an unwritten value comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Origin {
    #[default]
    Unknown,
    /// A cell that has held it since power-up. `space` is the index of its space.
    PowerUp { space: u8, address: u32 },
    /// A byte of a local, by its places in the program's list of functions and in that function's list of locals.
    Local { function: u16, local: u16, offset: u16 },
}

/// A value as the machine has it, and the bits of it that could as well be anything else.
#[derive(Clone, Copy, Debug, Default)]
pub struct Partial {
    pub value: u32,
    pub unknown: u32,
    pub origin: Origin,
    /// Within one instruction, values with the same identity are one and the same. 0 is none.
    identity: u32,
}

impl Partial {
    pub fn new(value: u32, unknown: u32, origin: Origin) -> Self {
        Self { value, unknown, origin, identity: 0 }
    }

    pub fn exact(value: u32) -> Self {
        Self { value, ..Self::default() }
    }

    pub fn known(self) -> Option<u32> {
        (self.unknown == 0).then_some(self.value)
    }

    /// The same, with these bits unknown too.
    pub fn blurred(self, bits: u32) -> Self {
        Self { unknown: self.unknown | bits, ..self }
    }

    /// The bits in which it may differ from another.
    pub fn differences(self, other: Self) -> u32 {
        self.unknown | other.unknown | (self.value ^ other.value)
    }

    /// Whether it is open if this is zero.
    pub fn is_undecided(self) -> bool {
        self.unknown != 0 && self.value & !self.unknown == 0
    }

    #[inline]
    fn apply(self, op: Op, other: Self) -> Self {
        let value = op.apply(self.value, other.value);
        if self.unknown | other.unknown == 0 {
            return Self::exact(value);
        }
        // Two values that are alike and come from the same unwritten byte are copies of one another.
        let is_copy = self.origin != Origin::Unknown
            && (self.origin, self.value, self.unknown) == (other.origin, other.value, other.unknown);
        let is_same = is_copy || self.identity != 0 && self.identity == other.identity;
        let unknown = match op {
            // `xor a, a` and `sub a, a` clear a register, and `add a, a` shifts it.
            Op::Xor | Op::Sub if is_same => 0,
            Op::Add if is_same => self.unknown << 1,
            _ => Bits::new(self.value, self.unknown).apply(op, Bits::new(other.value, other.unknown)).unknown(),
        };
        // The same mask on the same register gives the same value again.
        let identity = match other.known() {
            Some(number) if self.identity != 0 => {
                (self.identity ^ (op as u32) << 24).wrapping_mul(0x9e37_79b1) ^ number
            }
            _ => 0,
        };
        Self { value, unknown, origin: if self.unknown != 0 { self.origin } else { other.origin }, identity }
    }
}

/// The registers and the memory that an instruction works on.
pub trait Places {
    fn get(&mut self, reg: Reg) -> Partial;
    fn set(&mut self, reg: Reg, value: Partial);
    fn load(&mut self, space: Space, address: Partial, access: Access) -> Partial;
    fn store(&mut self, space: Space, address: Partial, value: Partial, access: Access);

    /// Says whether to take the first of two ways. They lead to different instructions if it `is_branch`.
    fn choose(&mut self, condition: Partial, is_branch: bool) -> bool;
}

/// Runs an instruction, and gives its end and the address after it. `results` is room to work in.
pub fn run(mut effect: &Effect, results: &mut Vec<Partial>, places: &mut impl Places) -> Option<(Outcome, Partial)> {
    let operand = |results: &[Partial], arg| match arg {
        Arg::Constant(number) => Partial::exact(number),
        Arg::Node(n) => results[n],
    };
    results.clear();
    loop {
        for &node in &effect.nodes {
            let of = |arg| operand(results, arg);
            let mut result = Partial::default();
            match node {
                Node::Compute(op, a, b) => result = of(a).apply(op, of(b)),
                Node::Get(reg) => result = Partial { identity: u32::from(reg.0) + 1, ..places.get(reg) },
                Node::Load(space, address, access) => {
                    let identity = (space.home(of(address).value) as u32 + 1) << 8;
                    result = Partial { identity, ..places.load(space, of(address), access) };
                }
                Node::Set(reg, value) => places.set(reg, of(value)),
                Node::Store(space, address, value, access) => {
                    places.store(space, of(address), of(value).apply(Op::And, Partial::exact(0xff)), access);
                }
                Node::Notify(..) | Node::Charge(_) | Node::Issue(_) => {}
            }
            results.push(result);
        }
        match &effect.then {
            Then::Fork(condition, ways) => {
                let is_branch = destination(&ways[0]) != destination(&ways[1]);
                effect = &ways[usize::from(!places.choose(operand(results, *condition), is_branch))];
            }
            &Then::Done(outcome) => return Some((outcome, operand(results, outcome.next))),
            Then::Interpret => return None,
        }
    }
}

/// Where the last way through an effect leads.
fn destination(effect: &Effect) -> Option<Arg> {
    match &effect.then {
        Then::Fork(_, ways) => destination(&ways[1]),
        Then::Done(outcome) => Some(outcome.next),
        Then::Interpret => None,
    }
}
