//! The search, the sample and shrinking, on a subject that is a closure.

use std::sync::Arc;

use blessim_debug::guidance::{Comparison, Edge, Edges, Trace};

use super::field::{Field, Input, Ints};
use super::knowledge::{Find, Knowledge};
use super::mutate::mutate;
use super::random::Random;
use super::{BlockId, Sample, Search, Subject, shrink};

fn ints(runs: &[(i128, i128)]) -> Ints {
    Ints::new(runs.into()).unwrap()
}

fn bytes(least: usize, most: usize) -> Field {
    Field::Bytes { lengths: least..=most, alphabet: Ints::any_byte() }
}

#[test]
fn a_small_domain_is_run_whole() {
    let letters = Field::Bytes { lengths: 0..=2, alphabet: ints(&[(97, 98)]) };
    let Sample { inputs, is_whole } = Sample::of(&[Field::Int(ints(&[(5, 5), (-1, 0)])), letters]);
    let expected = [0xff, 0, 5].into_iter().flat_map(|number| {
        ["", "a", "b", "aa", "ab", "ba", "bb"].map(|text| vec![vec![number], text.as_bytes().to_vec()])
    });
    assert!(is_whole && inputs.into_iter().eq(expected));
    assert_eq!(Sample::of(&[bytes(2, 2)]).inputs.len(), 65_536);
    assert!(!Sample::of(&[Field::Int(ints(&[(0, 65_536)]))]).is_whole);
}

#[test]
fn a_small_domain_of_large_inputs_is_only_sampled() {
    let letters = |lengths| Field::Bytes { lengths, alphabet: ints(&[(97, 97)]) };
    let short = || Field::Int(ints(&[(0, 65_535)]));
    let many = [vec![Field::Int(ints(&[(1, 1)])); 99], vec![short()]].concat();
    for fields in [vec![letters(0..=65_535)], vec![letters(2000..=2000), short()], many] {
        let Sample { inputs, is_whole } = Sample::of(&fields);
        assert!(!is_whole && inputs.len() <= 1000);
    }
    assert!(Sample::of(&[letters(0..=1000)]).is_whole);
}

#[test]
fn a_sample_has_the_corners_of_its_domain() {
    let short = ints(&[(-32_768, 32_767)]);
    let inputs = Sample::of(&[Field::Int(short.clone()), Field::Int(short.clone()), bytes(1, 40)]).inputs;
    for corner in [[-32_768, -32_768], [-32_768, 32_767], [32_767, 32_767], [0, -1]] {
        for length in [1, 40] {
            let is_it = |input: &Input| input[..2] == corner.map(|it| short.encode(it)) && input[2].len() == length;
            assert!(inputs.iter().any(is_it), "{corner:?} with {length} bytes");
        }
    }
    assert!(inputs.len() <= 1000);
}

#[test]
fn every_input_is_in_its_domain() {
    let fields = [
        Field::Int(ints(&[(-9, -3), (1000, 70_000)])),
        Field::Int(ints(&[(0, u64::MAX.into())])),
        Field::Int(ints(&[(i64::MIN.into(), i64::MAX.into())])),
        Field::Float(-0.5, 3.0),
        Field::Float(f32::MIN, f32::MAX),
        Field::Bytes { lengths: 2..=9, alphabet: ints(&[(48, 57), (44, 44)]) },
        bytes(0, 0),
        bytes(0, 300),
    ];
    let (mut knowledge, mut random) = (Knowledge::default(), Random::new([1]));
    for (edge, mut input) in (0..).zip(Sample::of(&fields).inputs) {
        knowledge.add_find(Find { input: input.clone(), edges: vec![edge], features: Vec::new() });
        for _ in 0..8 {
            assert!(fields.iter().zip(&input).all(|(field, value)| field.holds(value)), "{input:?}");
            mutate(&mut input, &fields, &knowledge, &mut random);
        }
    }
}

#[test]
fn shrinking_leaves_what_matters() {
    let (number, text) = (ints(&[(-70_000, 70_000)]), b"x\x07;junk$GP\x00more".to_vec());
    let fails = |input: &Input| number.decode(&input[0]) <= -1234 && input[1].windows(3).skip(2).any(|it| it == b"$GP");
    let shrunk = shrink(&[Field::Int(number.clone()), bytes(0, 40)], vec![number.encode(-69_999), text], fails);
    assert_eq!(shrunk, [number.encode(-1234), b"aa$GP".to_vec()]);
}

/// Compares its input with a password in one loop, so that no edge tells how much of it is right.
struct Lock(&'static [u8]);

impl Subject for Lock {
    fn begin(&mut self, _: &Arc<Edges>, _: &[usize]) {}

    fn run(&mut self, input: &Input) -> Option<Vec<Edge>> {
        (!input[0].starts_with(self.0)).then(Vec::new)
    }

    fn trace(&mut self, input: &Input) -> Option<Trace> {
        self.run(input)?;
        let mut comparisons = Vec::new();
        for (&given, &wanted) in input[0].iter().chain(&[0]).zip(self.0) {
            let operands = [given.into(), wanted.into()];
            comparisons.push(Comparison { site: 1, operands, is_constant: false, chained: 0 });
            if given != wanted {
                break;
            }
        }
        Some(Trace { edges: Vec::new(), comparisons })
    }

    fn instructions(&self) -> u64 {
        0
    }

    fn changed_pages(&mut self) -> Vec<usize> {
        Vec::new()
    }
}

#[test]
fn a_long_input_is_shortened_before_it_is_solved() {
    let search = Search::new(BlockId { test: None, number: 0, place: String::new() }, 7, 200_000);
    let stored = vec![[b"ssesa".as_slice(), &[b'x'; 195]].concat()];
    let found = search.take_part(&mut Lock(b"ssesame"), &[bytes(0, 200)], &[stored]).unwrap();
    assert!(found[0].starts_with(b"ssesame") && found[0].len() < 40, "{found:?}");
}

#[test]
fn a_search_goes_the_same_way_on_any_number_of_threads() {
    let outcome = |threads| {
        let search = Search::new(BlockId { test: None, number: 0, place: String::new() }, 7, 200_000);
        let take_part = || search.take_part(&mut Lock(b"ssesame"), &[bytes(0, 20)], &[]);
        let found: Vec<_> = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(take_part)).collect();
            workers.into_iter().filter_map(|worker| worker.join().unwrap()).collect()
        });
        (found, search.progress().inputs, search.progress().kept)
    };
    let alone = outcome(1);
    assert!(matches!(&alone.0[..], [input] if input[0].starts_with(b"ssesame")), "{alone:?}");
    assert_eq!(outcome(5), alone);
}
