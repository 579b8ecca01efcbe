//! Making a failing input as short and as plain as it can be while it fails in the same way.

use super::field::{Field, Input, Ints, float_in};

/// The most inputs that are tried.
const MOST_TRIES: usize = 5000;

struct Shrinker<'a> {
    fields: &'a [Field],
    input: Input,
    fails: &'a mut dyn FnMut(&Input) -> bool,
    tries: usize,
}

/// `fails` says whether an input fails as this one does.
pub fn shrink(fields: &[Field], input: Input, mut fails: impl FnMut(&Input) -> bool) -> Input {
    let mut shrinker = Shrinker { fields, input, fails: &mut fails, tries: 0 };
    for _ in 0..4 {
        let before = shrinker.input.clone();
        for (n, field) in fields.iter().enumerate() {
            shrinker.attempt(n, field.simplest());
            match field {
                Field::Int(ints) => shrinker.number(n, ints),
                Field::Float(..) => shrinker.float(n),
                Field::Bytes { .. } => shrinker.shorten(n),
            }
        }
        if shrinker.input == before {
            break;
        }
    }
    (0..fields.len()).filter(|&n| matches!(fields[n], Field::Bytes { .. })).for_each(|n| shrinker.blank(n));
    shrinker.input
}

impl Shrinker<'_> {
    /// Gives a field another value if the input still fails with it, and says whether it does.
    fn attempt(&mut self, n: usize, value: Vec<u8>) -> bool {
        if value == self.input[n] {
            return true;
        } else if self.tries == MOST_TRIES || !self.fields[n].holds(&value) {
            return false;
        }
        self.tries += 1;
        let old = std::mem::replace(&mut self.input[n], value);
        let fails = (self.fails)(&self.input);
        if !fails {
            self.input[n] = old;
        }
        fails
    }

    /// Halves the way to the simplest number again and again.
    fn number(&mut self, n: usize, ints: &Ints) {
        let (mut passing, mut failing) = (ints.nearest(0), ints.decode(&self.input[n]));
        while passing.abs_diff(failing) > 1 {
            let middle = passing.midpoint(failing);
            let nearest = ints.nearest(middle);
            let is_nearer = nearest.abs_diff(passing) < failing.abs_diff(passing);
            if is_nearer && self.attempt(n, ints.encode(nearest)) { failing = nearest } else { passing = middle }
        }
    }

    fn float(&mut self, n: usize) {
        for _ in 0..256 {
            let number = float_in(&self.input[n]);
            if number.abs() < 2.0 || !self.attempt(n, (number / 2.0).trunc().to_le_bytes().into()) {
                break;
            }
        }
        self.attempt(n, float_in(&self.input[n]).trunc().to_le_bytes().into());
    }

    /// Takes out ever smaller pieces.
    fn shorten(&mut self, n: usize) {
        let halves = std::iter::successors(Some(self.input[n].len() / 2), |size| Some(size / 2));
        for size in halves.take_while(|&size| size > 3).chain([3, 2, 1]) {
            let mut end = self.input[n].len();
            while end >= size {
                let shorter = [&self.input[n][..end - size], &self.input[n][end..]].concat();
                end -= if self.attempt(n, shorter) || size > 3 { size } else { 1 };
            }
        }
    }

    /// Makes the bytes that do not matter all the same: `a` among text, and 0 among other bytes.
    fn blank(&mut self, n: usize) {
        self.fill(n, b'a');
        if self.input[n].iter().any(|&byte| byte != b'a' && !byte.is_ascii_graphic() && !byte.is_ascii_whitespace()) {
            self.fill(n, 0);
        }
    }

    fn fill(&mut self, n: usize, byte: u8) {
        for at in 0..self.input[n].len() {
            let mut value = self.input[n].clone();
            value[at] = byte;
            self.fields[n].fit(&mut value);
            self.attempt(n, value);
        }
    }
}
