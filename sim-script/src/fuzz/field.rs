//! One number or one string of bytes in an input, and the values that it may have.
//!
//! Every value is kept as bytes, a number with its low byte first, so that the search can treat them all alike.

use std::ops::RangeInclusive;

use super::random::Random;

/// A value for each field of a domain.
pub type Input = Vec<Vec<u8>>;

/// The bytes that parsers most often treat apart.
pub const TELLING_BYTES: [u8; 16] = *b"\x00\xff\x01\x7f\x80A09 \n\r,-.\"\\";

/// A set of integers, which is not empty.
#[derive(Clone, Debug)]
pub struct Ints {
    /// The first and the last of each run, in order.
    runs: Vec<(i128, i128)>,
    /// The bytes that hold any of them.
    width: usize,
}

impl Ints {
    /// Nothing if the runs have no number, or need more than 64 bits.
    pub fn new(mut given: Vec<(i128, i128)>) -> Option<Self> {
        given.retain(|(first, last)| first <= last);
        given.sort_unstable();
        let mut runs: Vec<(i128, i128)> = Vec::new();
        for (first, last) in given {
            match runs.last_mut().filter(|run| first <= run.1.saturating_add(1)) {
                Some(run) => run.1 = run.1.max(last),
                None => runs.push((first, last)),
            }
        }
        let (low, high) = (runs.first()?.0, runs.last()?.1);
        let sign = usize::from(low < 0);
        let width = [1, 2, 4, 8].into_iter().find(|width| low.max(!low).max(high) >> 8 * width - sign == 0)?;
        Some(Self { runs, width })
    }

    pub fn any_byte() -> Self {
        Self { runs: vec![(0, 0xff)], width: 1 }
    }

    pub fn ends(&self) -> (i128, i128) {
        (self.runs[0].0, self.runs[self.runs.len() - 1].1)
    }

    fn count(&self) -> u128 {
        self.runs.iter().map(|(first, last)| first.abs_diff(*last) + 1).sum()
    }

    pub fn holds(&self, number: i128) -> bool {
        self.runs.iter().any(|&(first, last)| (first..=last).contains(&number))
    }

    /// The one with this place among them, counted round and round.
    fn nth(&self, place: u128) -> i128 {
        let mut place = place % self.count();
        for (first, last) in &self.runs {
            match place.checked_sub(first.abs_diff(*last) + 1) {
                Some(later) => place = later,
                None => return first + place as i128,
            }
        }
        unreachable!("the place is below the count")
    }

    pub fn nearest(&self, number: i128) -> i128 {
        let ends = self.runs.iter().map(|&(first, last)| number.clamp(first, last));
        ends.min_by_key(|end| end.abs_diff(number)).expect("there is a run")
    }

    pub fn encode(&self, number: i128) -> Vec<u8> {
        number.to_le_bytes()[..self.width].into()
    }

    pub fn decode(&self, bytes: &[u8]) -> i128 {
        let number = bytes.iter().rev().fold(0, |number, &byte| number << 8 | i128::from(byte));
        let spare = 128 - 8 * self.width;
        if self.runs[0].0 < 0 { number << spare >> spare } else { number }
    }

    /// The ends of each run and their neighbours, the numbers around 0, and those around each power of two.
    fn edges(&self) -> Vec<i128> {
        let ends = self.runs.iter().take(64).flat_map(|&(first, last)| [first, last, first + 1, last - 1]);
        let powers = (1..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit, -(1 << bit), -(1 << bit) - 1]);
        let mut edges = Vec::new();
        for number in [self.nearest(0), 1, -1].into_iter().chain(ends).chain(powers) {
            edges.extend((self.holds(number) && !edges.contains(&number)).then_some(number));
        }
        edges
    }
}

#[derive(Clone, Debug)]
pub enum Field {
    Int(Ints),
    /// The finite floats from one to the other.
    Float(f32, f32),
    Bytes {
        lengths: RangeInclusive<usize>,
        alphabet: Ints,
    },
}

pub fn float_in(bytes: &[u8]) -> f32 {
    f32::from_le_bytes(bytes.try_into().expect("a float has four bytes"))
}

impl Field {
    /// How many values it has, as far as that can be counted.
    pub fn count(&self) -> u128 {
        match self {
            Self::Int(ints) => ints.count(),
            Self::Float(..) => u128::MAX,
            Self::Bytes { lengths, alphabet } => lengths
                .clone()
                .map(|length| alphabet.count().saturating_pow(length as u32))
                .fold(0, u128::saturating_add),
        }
    }

    /// The bytes of its longest value.
    pub fn longest(&self) -> usize {
        match self {
            Self::Int(ints) => ints.width,
            Self::Float(..) => size_of::<f32>(),
            Self::Bytes { lengths, .. } => *lengths.end(),
        }
    }

    /// The value with this place among them. They must be few enough to count.
    pub fn nth(&self, mut place: u128) -> Vec<u8> {
        let Self::Bytes { lengths, alphabet } = self else {
            return if let Self::Int(ints) = self { ints.encode(ints.nth(place)) } else { self.simplest() };
        };
        let (base, mut length) = (alphabet.count(), *lengths.start() as u32);
        while let Some(later) = place.checked_sub(base.pow(length)) {
            (place, length) = (later, length + 1);
        }
        (0..length).rev().map(|digit| alphabet.nth(place / base.pow(digit)) as u8).collect()
    }

    pub fn holds(&self, value: &[u8]) -> bool {
        match self {
            Self::Int(ints) => ints.holds(ints.decode(value)),
            // No script can write a zero with a sign.
            &Self::Float(low, high) => (low..=high).contains(&float_in(value)) && *value != (-0f32).to_le_bytes(),
            Self::Bytes { lengths, alphabet } => {
                lengths.contains(&value.len()) && value.iter().all(|&byte| alphabet.holds(byte.into()))
            }
        }
    }

    /// Makes any bytes one of its values, and leaves one that is as it is. A number must have its width.
    pub fn fit(&self, value: &mut Vec<u8>) {
        match self {
            Self::Bytes { lengths, alphabet } => {
                value.resize(value.len().clamp(*lengths.start(), *lengths.end()), 0);
                if alphabet.runs != [(0, 0xff)] {
                    let strays = value.iter_mut().filter(|byte| !alphabet.holds((**byte).into()));
                    strays.for_each(|byte| *byte = alphabet.nth((*byte).into()) as u8);
                }
            }
            _ if self.holds(value) => {}
            Self::Int(ints) => *value = ints.encode(ints.nth(ints.decode(value) as u128)),
            &Self::Float(low, high) => {
                let number = Some(float_in(value)).filter(|number| !number.is_nan()).unwrap_or(0.0);
                *value = (number.clamp(low, high) + 0.0).to_le_bytes().into();
            }
        }
    }

    fn fitted(&self, mut value: Vec<u8>) -> Vec<u8> {
        self.fit(&mut value);
        value
    }

    pub fn simplest(&self) -> Vec<u8> {
        match self {
            Self::Int(ints) => ints.encode(ints.nearest(0)),
            Self::Float(..) => self.fitted(0f32.to_le_bytes().into()),
            Self::Bytes { .. } => self.fitted(Vec::new()),
        }
    }

    /// The values at which code most often goes wrong, the likeliest first.
    pub fn edges(&self) -> Vec<Vec<u8>> {
        let mut edges: Vec<_> = match self {
            Self::Int(ints) => ints.edges().into_iter().map(|number| ints.encode(number)).collect(),
            &Self::Float(low, high) => {
                let sizes = [1.0, 0.5, f32::MIN_POSITIVE, 128.0, 256.0, 32768.0, 65536.0, 16777216.0, 2147483648.0];
                let numbers = [0.0, low, high].into_iter().chain(sizes.into_iter().flat_map(|size| [size, -size]));
                numbers.map(|number| self.fitted(number.to_le_bytes().into())).collect()
            }
            Self::Bytes { lengths, .. } => {
                let (least, most) = (*lengths.start(), *lengths.end());
                let lengths = [least, most, least + 1, most.saturating_sub(1)];
                let filled = |byte| lengths.map(|length| self.fitted(vec![byte; length]));
                TELLING_BYTES.into_iter().flat_map(filled).collect()
            }
        };
        let mut seen = std::collections::HashSet::new();
        edges.retain(|edge| seen.insert(edge.clone()));
        edges
    }

    pub fn random(&self, random: &mut Random) -> Vec<u8> {
        self.fitted(match self {
            Self::Int(ints) if random.one_in(2) => ints.encode(ints.nth(random.next().into())),
            // Each order of magnitude is as likely as any other.
            Self::Int(ints) => {
                ints.encode((random.next() as i64 >> 64 - 8 * ints.width + random.below(8 * ints.width)).into())
            }
            Self::Float(..) if random.one_in(2) => (random.next() as u32).to_le_bytes().into(),
            &Self::Float(low, high) => {
                let (low, high) = if high - low == f32::INFINITY { (-1e5, 1e5) } else { (low, high) };
                (low + (high - low) * random.below(1 << 24) as f32 / (1 << 24) as f32).to_le_bytes().into()
            }
            Self::Bytes { lengths, .. } => {
                let (length, style) = (lengths.start() + random.below(lengths.clone().count()), random.below(4));
                let byte = |_| match style {
                    0 => b' ' + random.below(95) as u8,
                    1 => *random.pick(&TELLING_BYTES),
                    _ => random.next() as u8,
                };
                (0..length).map(byte).collect()
            }
        })
    }
}
