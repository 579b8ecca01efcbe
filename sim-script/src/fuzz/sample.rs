//! The inputs that every run of a block tries. They depend on its domain alone.

use super::field::{Field, Input};
use super::random::Random;

/// A domain with no more values than this is run whole, if they fit in `MOST_BYTES`.
const MOST_WHOLE: u128 = 1 << 16;
const MOST_BYTES: u128 = 64 << 20;
/// What each field of an input takes besides its own bytes. It is fixed, so that every host runs the same inputs.
const FIELD_OVERHEAD: usize = 32;
/// The size of the sample of any other, and how much of that may be taken by each kind of edge.
const SIZE: usize = 1000;
const MOST_EDGES: usize = 350;

pub struct Sample {
    pub inputs: Vec<Input>,
    /// Whether it is all of the domain.
    pub is_whole: bool,
}

impl Sample {
    pub fn of(fields: &[Field]) -> Self {
        let counts: Vec<_> = fields.iter().map(Field::count).collect();
        let count = counts.iter().fold(1, |all: u128, &count| all.saturating_mul(count));
        let bytes_each: usize = fields.iter().map(|field| field.longest() + FIELD_OVERHEAD).sum();
        if count <= MOST_WHOLE && count * bytes_each as u128 <= MOST_BYTES {
            let inputs = (0..count).map(|place| combination(&counts, place, |n, place| fields[n].nth(place)));
            return Self { inputs: inputs.collect(), is_whole: true };
        }
        let edges: Vec<_> = fields.iter().map(Field::edges).collect();
        let mut inputs = each_edge(&edges);
        inputs.extend(edges_together(&edges));
        let mut random = Random::new([]);
        for _ in inputs.len().min(2 * MOST_EDGES)..SIZE {
            let value = |(field, edges): (&Field, &Vec<Vec<u8>>)| match fields.len() > 1 && random.one_in(3) {
                true => random.pick(edges).clone(),
                false => field.random(&mut random),
            };
            inputs.push(fields.iter().zip(&edges).map(value).collect());
        }
        let mut seen = std::collections::HashSet::new();
        inputs.retain(|input| seen.insert(input.clone()));
        Self { inputs, is_whole: false }
    }
}

/// The input with this place among all, where field `n` has `counts[n]` values. The last field changes fastest.
fn combination(counts: &[u128], mut place: u128, value: impl Fn(usize, u128) -> Vec<u8>) -> Input {
    let mut input = vec![Vec::new(); counts.len()];
    for (n, count) in counts.iter().enumerate().rev() {
        (input[n], place) = (value(n, place % count), place / count);
    }
    input
}

/// Inputs in which every field has each of its edges at least once.
fn each_edge(edges: &[Vec<Vec<u8>>]) -> Vec<Input> {
    let most = edges.iter().map(Vec::len).max().unwrap_or(0);
    (0..most).map(|n| edges.iter().map(|own| own[n % own.len()].clone()).collect()).collect()
}

/// Every combination of the first few edges of each field, with as many of them as there is room for.
fn edges_together(edges: &[Vec<Vec<u8>>]) -> Vec<Input> {
    let counts = |few: usize| edges.iter().map(|own| own.len().min(few) as u128).collect::<Vec<_>>();
    let total = |few| counts(few).into_iter().fold(1, u128::saturating_mul);
    let few = (1..=MOST_EDGES).take_while(|&few| total(few) <= MOST_EDGES as u128).last().unwrap_or(1);
    let (total, counts) = (total(few), counts(few));
    (0..total).map(|place| combination(&counts, place, |n, place| edges[n][place as usize].clone())).collect()
}
