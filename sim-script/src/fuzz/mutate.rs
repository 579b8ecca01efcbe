//! Random changes to an input.

use super::field::{Field, Input, Ints, TELLING_BYTES};
use super::knowledge::Knowledge;
use super::random::Random;

/// Makes a few changes. The input stays in the domain.
pub fn mutate(input: &mut Input, fields: &[Field], knowledge: &Knowledge, random: &mut Random) {
    for _ in 0..1 << random.small(4) {
        let n = random.below(fields.len());
        let (value, field) = (&mut input[n], &fields[n]);
        match field {
            Field::Bytes { lengths, .. } if value.is_empty() || random.one_in(2) => {
                rearrange(value, &knowledge.pick(random)[n], *lengths.end(), knowledge, random)
            }
            Field::Int(ints) if random.one_in(2) => *value = near(ints, value, random),
            Field::Int(_) | Field::Float(..) if random.one_in(3) => *value = field.random(random),
            _ => change_byte(value, knowledge, random),
        }
        field.fit(value);
    }
}

/// A number near this one, or near a power of two.
fn near(ints: &Ints, value: &[u8], random: &mut Random) -> Vec<u8> {
    let number = if random.one_in(4) { 1 << random.below(8 * value.len()) } else { ints.decode(value) };
    let step = random.small(36) as i128;
    ints.encode(match random.below(5) {
        0 => -number,
        1 | 2 => number + step,
        _ => number - step,
    })
}

fn any_byte(knowledge: &Knowledge, random: &mut Random) -> u8 {
    match random.below(6) {
        0 => *random.pick(&TELLING_BYTES),
        1 => b' ' + random.below(95) as u8,
        2 => random.small(48) as u8,
        3 => knowledge.word(random).last().copied().unwrap_or(b'0'),
        _ => random.next() as u8,
    }
}

fn change_byte(value: &mut [u8], knowledge: &Knowledge, random: &mut Random) {
    let byte = &mut value[random.below(value.len())];
    *byte = match random.below(5) {
        0 => *byte ^ 1 << random.below(8),
        1 => byte.wrapping_add(random.below(33) as u8).wrapping_sub(16),
        _ => any_byte(knowledge, random),
    };
}

/// Puts a piece in, takes one out, or writes one over another. `other` is the same field of another input.
fn rearrange(value: &mut Vec<u8>, other: &[u8], longest: usize, knowledge: &Knowledge, random: &mut Random) {
    let at = if random.one_in(4) { value.len() } else { random.below(value.len() + 1) };
    let piece_of = |bytes: &[u8], random: &mut Random| {
        let start = random.below(bytes.len());
        start..bytes.len().min(start + 1 + random.small(bytes.len() - start))
    };
    let piece = match random.below(10) {
        0 => return drop(value.drain(piece_of(value, random))),
        1 => {
            value.truncate(at);
            return value.extend(&other[random.below(other.len() + 1)..]);
        }
        2 => value[piece_of(value, random)].to_vec(),
        3 => other[piece_of(other, random)].to_vec(),
        4 | 5 => knowledge.word(random).to_vec(),
        // Buffers overflow with the same thing many times over.
        6 => {
            let mut piece = value[piece_of(value, random)].to_vec();
            piece.truncate(1 + random.small(4));
            piece.repeat(1 + random.below(longest / piece.len().max(1)))
        }
        7 => vec![any_byte(knowledge, random); 1 + random.below(longest)],
        _ => vec![any_byte(knowledge, random)],
    };
    // What stands at the end, such as a line end, must not be pushed out.
    let room = longest.saturating_sub(value.len());
    let replaced = if random.one_in(3) { piece.len() } else { piece.len().saturating_sub(room) };
    let replaced = replaced.min(value.len().saturating_sub(at + random.below(2)));
    let kept = piece.len().min(room + replaced);
    value.splice(at..at + replaced, piece.into_iter().take(kept));
}
