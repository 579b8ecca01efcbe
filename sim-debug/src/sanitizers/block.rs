//! What a few instructions in a row read and write, in a form that is quick to hold against the shadow.
//!
//! If all that a block reads has been written, so is all that it writes, and nothing need be computed but addresses.

mod builder;

use blessim_core::{Direction, Machine, Op, Reg, Space, State};

use super::code::fingerprint;
use super::shadow::Shadow;

/// The most [`Term`]s that the addresses of a block may take.
const MOST_TERMS: usize = 32;

/// A value that follows from the machine as it is before the block.
#[derive(Clone, Copy, PartialEq)]
enum Term {
    Constant(u32),
    Register(Reg),
    Cell(Space, u32),
    /// Of two earlier terms.
    Compute(Op, u16, u16),
}

/// A term and an offset, cut to some bits.
#[derive(Clone, Copy)]
struct Address {
    space: Space,
    term: u16,
    offset: u32,
    mask: u32,
}

#[derive(Clone, Copy)]
enum Place {
    /// In the array.
    Fixed(u32),
    Computed(Address),
}

/// An access to memory.
#[derive(Clone, Copy)]
pub struct Touch {
    place: Place,
    pub direction: Direction,
    /// Which instruction of the block makes it.
    pub instruction: u8,
    /// The flags of the byte that call for a closer look at that instruction.
    pub heeded: u16,
    /// Those that it clears.
    pub cleared: u16,
}

#[derive(Clone, Default)]
pub struct Block {
    /// What it was built for: its address, [`variant`] and bytes.
    pub pc: u32,
    pub variant: u64,
    length: u32,
    bytes: u128,
    /// For each instruction, the clocks before it. There are none if the first can only be followed exactly.
    pub starts: Vec<u32>,
    /// Whether its last instruction may be a return.
    pub returns: bool,
    /// The bits of registers that it depends on, each with the first instruction to read them.
    pub inputs: Vec<(Reg, u32, u8)>,
    /// The registers that it sets, likewise.
    pub outputs: Vec<(Reg, u8)>,
    /// A bit for each register among those two.
    pub registers: u32,
    touches: Vec<Touch>,
    terms: Vec<Term>,
    /// The touches once more, with the flags that they heed or clear.
    fixed: Vec<(u32, u16)>,
    computed: Vec<(Address, u16)>,
}

/// All but its address and its bytes that a block depends on. `paged` is how many spaces are not flat.
#[inline]
pub fn variant(state: &State, paged: u8) -> u64 {
    u64::from(state.regs[Reg::MODE]) | u64::from(state.regs[Reg::PIPELINE]) << 32 | u64::from(paged) << 56
}

impl Block {
    /// The one that starts at the next instruction. It ends before any instruction that `is_apart`.
    pub fn new(machine: &Machine, shadow: &Shadow, variant: u64, is_apart: impl Fn(u32) -> bool) -> Self {
        let mut block = builder::build(machine, shadow, is_apart);
        let at = machine.state().map().locate(machine.code(), machine.pc());
        (block.pc, block.variant, block.bytes) =
            (machine.pc(), variant, fingerprint(machine.state(), at, block.length));
        let registers = block.inputs.iter().map(|it| it.0).chain(block.outputs.iter().map(|it| it.0));
        block.registers = registers.fold(0, |all, Reg(number)| all | 1 << number);
        for &Touch { place, heeded, cleared, .. } in &block.touches {
            match place {
                Place::Computed(address) => block.computed.push((address, heeded | cleared)),
                Place::Fixed(at) => match block.fixed.iter_mut().find(|known| known.0 == at) {
                    Some((_, flags)) => *flags |= heeded | cleared,
                    None => block.fixed.push((at, heeded | cleared)),
                },
            }
        }
        block
    }

    /// Whether its code, at this place in the array, is still what it was.
    #[inline]
    pub fn is_current(&self, state: &State, at: usize) -> bool {
        fingerprint(state, at, self.length) == self.bytes
    }

    /// The flags that it would heed or clear, of those that its bytes have now.
    #[inline]
    pub fn flags(&self, state: &State, cells: &[u16], values: &mut Values) -> u16 {
        let mut found = self.fixed.iter().fold(0, |found, &(at, flags)| found | cells[at as usize] & flags);
        if !self.computed.is_empty() {
            values.compute(&self.terms, state);
            for &(address, flags) in &self.computed {
                found |= cells[values.locate(address, state)] & flags;
            }
        }
        found
    }

    /// Its accesses, each with its place in the array. [`Self::flags`] must have filled in the values.
    #[inline]
    pub fn touches<'a>(&'a self, state: &'a State, values: &'a Values) -> impl Iterator<Item = (usize, Touch)> + 'a {
        self.touches.iter().map(|&touch| match touch.place {
            Place::Fixed(at) => (at as usize, touch),
            Place::Computed(address) => (values.locate(address, state), touch),
        })
    }
}

/// The values of a block's terms.
#[derive(Clone, Default)]
pub struct Values([u32; MOST_TERMS]);

impl Values {
    #[inline]
    fn of(&self, term: u16) -> u32 {
        self.0[usize::from(term) % MOST_TERMS]
    }

    #[inline]
    fn compute(&mut self, terms: &[Term], state: &State) {
        for (n, &term) in terms.iter().enumerate() {
            self.0[n % MOST_TERMS] = match term {
                Term::Constant(number) => number,
                Term::Register(reg) => state.regs[reg],
                Term::Cell(space, address) => state.get(space, address).into(),
                Term::Compute(op, a, b) => op.apply(self.of(a), self.of(b)),
            };
        }
    }

    #[inline]
    fn locate(&self, Address { space, term, offset, mask }: Address, state: &State) -> usize {
        state.map().locate(space, self.of(term).wrapping_add(offset) & mask)
    }
}
