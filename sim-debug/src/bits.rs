//! Values of which only some bits are known.

use blessim_core::Op;

/// A 32-bit value. The bits of `unknown` may be anything, and are 0 in `value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bits {
    value: u32,
    unknown: u32,
}

impl Bits {
    pub const ANY: Self = Self::new(0, u32::MAX);

    pub const fn new(value: u32, unknown: u32) -> Self {
        Self { value: value & !unknown, unknown }
    }

    pub fn exact(value: u32) -> Self {
        Self::new(value, 0)
    }

    /// The value, if all of it is known.
    pub fn known(self) -> Option<u32> {
        (self.unknown == 0).then_some(self.value)
    }

    pub fn unknown(self) -> u32 {
        self.unknown
    }

    pub fn least(self) -> u32 {
        self.value
    }

    pub fn most(self) -> u32 {
        self.value | self.unknown
    }

    /// The same, with these bits unknown too.
    pub fn blurred(self, bits: u32) -> Self {
        Self::new(self.value, self.unknown | bits)
    }

    /// The bits in which it may differ from `value`.
    pub fn differences(self, value: u32) -> u32 {
        self.unknown | (self.value ^ value)
    }

    pub fn may_be(self, value: u32) -> bool {
        self.differences(value) == self.unknown
    }

    /// What is known of a value that is one of the two.
    pub fn or_else(self, other: Self) -> Self {
        self.blurred(other.differences(self.value))
    }

    /// The same, with the bits of `mask` taken from `other`.
    pub fn with(self, mask: u32, other: Self) -> Self {
        Self::new(self.value & !mask | other.value & mask, self.unknown & !mask | other.unknown & mask)
    }

    pub fn apply(self, op: Op, other: Self) -> Self {
        let (unknown, on_values) = (self.unknown | other.unknown, op.apply(self.value, other.value));
        // A carry is unknown where it differs between the two extreme results.
        let between = |low: u32, high: u32| Self::new(on_values, unknown | (low ^ high));
        match op {
            _ if unknown == 0 => Self::exact(on_values),
            Op::And | Op::Or => Self::new(on_values, on_values ^ op.apply(self.most(), other.most())),
            Op::Xor => Self::new(on_values, unknown),
            Op::Add => between(on_values, self.most().wrapping_add(other.most())),
            Op::Sub => between(self.value.wrapping_sub(other.most()), self.most().wrapping_sub(other.value)),
            Op::Shl | Op::Shr if other.unknown == 0 => Self::new(on_values, op.apply(self.unknown, other.value)),
            Op::Equal if (self.value ^ other.value) & !unknown != 0 => Self::exact(0),
            Op::Below if self.most() < other.value => Self::exact(1),
            Op::Below if self.value >= other.most() => Self::exact(0),
            Op::Equal | Op::Below => Self::new(0, 1),
            Op::CountOnes => Self::new(0, 0x3f),
            // A product with a constant is a sum of shifted copies, which need not overlap.
            Op::Mul if other.unknown == 0 => {
                let copies = (0..32).filter(|bit| other.value >> bit & 1 != 0);
                copies.fold(Self::exact(0), |sum, bit| sum.apply(Op::Add, self.apply(Op::Shl, Self::exact(bit))))
            }
            Op::Mul if self.unknown == 0 => other.apply(op, self),
            Op::Mul if let Some(most) = self.most().checked_mul(other.most()) => {
                Self::new(0, u32::MAX.unbounded_shr(most.leading_zeros()))
            }
            _ => Self::ANY,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_allows_all_that_its_operands_can_give() {
        use Op::*;
        let mut state = 1u64;
        let mut random = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 32) as u32 >> [0, 16, 24, 28][(state >> 20) as usize % 4]
        };
        for _ in 0..5000 {
            let [a, b] = [random(), random()];
            let [blurred_a, blurred_b] = [a, b].map(|value| Bits::new(value, random() & random()));
            for op in [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Equal, Below, CountOnes] {
                assert!(blurred_a.apply(op, blurred_b).may_be(op.apply(a, b)), "{op:?} {blurred_a:x?} {blurred_b:x?}");
            }
        }
    }

    #[test]
    fn a_known_bit_stays_known_beside_unknown_ones() {
        let flags = Bits::new(0x10, 0x21);
        assert_eq!(flags.apply(Op::Shr, Bits::exact(4)).apply(Op::And, Bits::exact(1)).known(), Some(1));
        assert_eq!(flags.apply(Op::Equal, Bits::exact(0)).known(), Some(0));
    }
}
