//! The parts of the machine that compiled code can keep out of memory, and sets of them.

use blessim_core::{Reg, Regs, Space};
use rustc_hash::FxHashMap;

/// A register, or a byte with a fixed address and no other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Variable {
    Reg(Reg),
    Cell(Space, u32),
}

impl Variable {
    /// Where it lies among the registers, or among the bytes.
    ///
    /// # Panics
    /// At a register that does not exist, so that no code is made for it.
    pub fn offset(self) -> i32 {
        match self {
            Variable::Reg(Reg(number)) => {
                assert!(usize::from(number) < Regs::default().0.len());
                4 * i32::from(number)
            }
            Variable::Cell(space, address) => space.home(address) as i32,
        }
    }

    pub fn is_in(self, space: Space) -> bool {
        matches!(self, Variable::Cell(own, _) if own == space)
    }
}

/// A bit for each of some [`Variables`].
pub type Set = u128;

pub const ALL: Set = Set::MAX;

/// The variables that a region uses most. Any other is stored as soon as it is written.
#[derive(Default)]
pub struct Variables {
    /// Each with the bits that it can hold.
    listed: Vec<(Variable, u32)>,
    numbers: FxHashMap<Variable, u32>,
    by_space: FxHashMap<Space, Set>,
}

impl Variables {
    /// Adds a variable, if there is room for it.
    pub fn add(&mut self, variable: Variable, bits: u32) {
        let number = self.listed.len() as u32;
        if number < Set::BITS && !self.numbers.contains_key(&variable) {
            self.listed.push((variable, bits));
            self.numbers.insert(variable, number);
            if let Variable::Cell(space, _) = variable {
                *self.by_space.entry(space).or_default() |= 1 << number;
            }
        }
    }

    /// The set of just this variable, which is empty if it was not added.
    pub fn only(&self, variable: Variable) -> Set {
        self.numbers.get(&variable).map_or(0, |number| 1 << number)
    }

    pub fn in_space(&self, space: Space) -> Set {
        self.by_space.get(&space).copied().unwrap_or(0)
    }

    /// The members of a set, each with the bits that it can hold.
    pub fn members(&self, set: Set) -> impl Iterator<Item = (Variable, u32)> {
        numbers(set).map(|number| self.listed[number])
    }
}

/// The number of each member of a set.
pub fn numbers(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let number = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(number)
    })
}
