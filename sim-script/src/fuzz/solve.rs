//! Getting through a comparison. If one operand seems to come from the input, the other is put in its place.

use blessim_debug::guidance::{Comparison, Edges, Trace};
use rustc_hash::{FxHashMap, FxHashSet};

use super::field::{Field, Input};
use super::knowledge::{Feature, Match};

const LONGEST_STREAK: usize = 32;
/// The most places in a field at which one change is tried.
const MOST_PLACES: usize = 48;

/// Visits each comparison with the bytes that have been equal at its site just before it.
fn with_streaks(trace: &Trace, mut visit: impl FnMut(Comparison, &[u8])) {
    let mut streaks = FxHashMap::<u32, Vec<u8>>::default();
    for &comparison in &trace.comparisons {
        if comparison.is_constant {
            visit(comparison, &[]);
            continue;
        }
        let streak = streaks.entry(comparison.site).or_default();
        visit(comparison, streak);
        match comparison.is_equal() && streak.len() < LONGEST_STREAK {
            true => streak.push(comparison.operands[0] as u8),
            false => streak.clear(),
        }
    }
}

fn match_of(Comparison { site, chained, .. }: Comparison, streak: &[u8], value: u16) -> Match {
    let streak = streak.iter().fold(0u32, |hash, &byte| hash.wrapping_mul(521).wrapping_add(u32::from(byte) + 1));
    Match { site, streak, chained: chained.min(7), value }
}

/// The features of a trace for which `is_new` holds.
pub fn features(trace: &Trace, input: &Input, is_new: impl Fn(Feature) -> bool) -> Vec<Feature> {
    let repeated = trace.edges.iter().filter(|(_, count)| *count > 1);
    let counts = repeated.map(|&(edge, count)| Feature::Count(edge, (count - 1).ilog2().min(7) as u8));
    let mut features: Vec<_> = counts.filter(|&feature| is_new(feature)).collect();
    let mut is_in_input = [false; 256];
    input.iter().flatten().for_each(|byte| is_in_input[usize::from(byte.to_ascii_lowercase())] = true);
    with_streaks(trace, |comparison, streak| {
        let value = comparison.operands[0];
        let feature = Feature::Matched(match_of(comparison, streak, value));
        // Two counters that meet say nothing about the input.
        let counts = comparison.is_constant || is_in_input[usize::from((value as u8).to_ascii_lowercase())];
        if comparison.is_equal() && counts && is_new(feature) {
            features.extend((!features.contains(&feature)).then_some(feature));
        }
    });
    features
}

/// How far an input gets: the edges that it takes, and the longest match at each site.
#[derive(PartialEq)]
pub struct Reach(Edges, FxHashMap<u32, (usize, u8)>);

impl Reach {
    pub fn of(trace: &Trace) -> Self {
        let mut longest = FxHashMap::default();
        with_streaks(trace, |comparison, streak| {
            let known = longest.entry(comparison.site).or_default();
            // Any long input has one or two equal bytes by chance.
            *known = (if streak.len() > 1 { streak.len() } else { 0 }, comparison.chained).max(*known);
        });
        Self(trace.edges.iter().map(|&(edge, _)| edge).collect(), longest)
    }
}

/// A comparison that failed, and one of the two ways to make it come out equal.
pub struct Miss {
    pub wanted: Match,
    /// What the other operand was.
    found: u16,
    /// What had been equal at this site just before.
    pub streak: Vec<u8>,
    pub is_constant: bool,
}

/// The misses of a trace, the last first. A constant is only ever what is wanted.
pub fn misses(trace: &Trace) -> Vec<Miss> {
    let (mut misses, mut seen) = (Vec::new(), FxHashSet::default());
    with_streaks(trace, |comparison, streak| {
        let [first, second] = comparison.operands;
        let ways = if comparison.is_equal() { 0 } else { 2 - usize::from(comparison.is_constant) };
        for (found, value) in [(first, second), (second, first)].into_iter().take(ways) {
            let wanted = match_of(comparison, streak, value);
            if seen.insert((wanted, found)) {
                misses.push(Miss { wanted, found, streak: streak.into(), is_constant: comparison.is_constant });
            }
        }
    });
    misses.reverse();
    misses
}

/// Two operands as bytes, in each order that an input may have them in.
fn spellings(from: u16, to: u16) -> Vec<[Vec<u8>; 2]> {
    let wide = [u16::to_le_bytes, u16::to_be_bytes].map(|bytes| [from, to].map(|it| bytes(it).to_vec()));
    if from | to > 0xff { wide.into() } else { vec![[vec![from as u8], vec![to as u8]]] }
}

fn places<'a>(value: &'a [u8], piece: &'a [u8]) -> impl DoubleEndedIterator<Item = usize> {
    (0..value.len()).filter(|&at| value[at..].starts_with(piece))
}

impl Miss {
    /// Whether the operand that is to change can be seen in the input.
    pub fn is_seen_in(&self, input: &Input) -> bool {
        let spellings = spellings(self.found, self.wanted.value);
        spellings.iter().any(|[from, _]| input.iter().any(|value| places(value, from).next().is_some()))
    }

    /// The wanted value as an input would have it, after the streak.
    pub fn word(&self) -> Vec<u8> {
        let [low, high] = self.wanted.value.to_le_bytes();
        self.streak.iter().copied().chain([low]).chain((high != 0).then_some(high)).collect()
    }

    /// Inputs like this one in which the comparison may come out equal, or on its other side.
    pub fn candidates(&self, fields: &[Field], input: &Input) -> Vec<Input> {
        let mut candidates = Vec::new();
        let is_seen = self.is_seen_in(input);
        for (n, (field, value)) in fields.iter().zip(input).enumerate() {
            let mut values = match field {
                Field::Bytes { .. } => self.lengthened(value),
                Field::Int(ints) => {
                    let moved = ints.decode(value) + i128::from(self.wanted.value) - i128::from(self.found);
                    [0, 1, -1].map(|beside| ints.encode(moved + beside)).into()
                }
                Field::Float(..) => Vec::new(),
            };
            // A streak that is seen in the input tells the place, unless the loop that compares is unrolled.
            let is_placed = !self.streak.is_empty() && !values.is_empty();
            values.extend(self.replaced(value));
            if !is_seen && !is_placed || !matches!(field, Field::Bytes { .. }) {
                values.extend(self.shifted(value));
            }
            for mut value in values {
                field.fit(&mut value);
                let candidate = [&input[..n], &[value], &input[n + 1..]].concat();
                if candidate != *input && !candidates.contains(&candidate) {
                    candidates.push(candidate);
                }
            }
        }
        candidates
    }

    /// The wanted value at each place that has the other. At the first places, its neighbours too, for `<` and `>`.
    fn replaced(&self, value: &[u8]) -> Vec<Vec<u8>> {
        let mut values = Vec::new();
        for (beside, most) in [(0, MOST_PLACES), (1, 3), (-1, 3)] {
            for [from, to] in spellings(self.found, self.wanted.value.saturating_add_signed(beside)) {
                let replace = |at| [&value[..at], &to, &value[at + to.len()..]].concat();
                values.extend(places(value, &from).take(most).map(replace));
            }
        }
        values
    }

    /// The firmware may have compared what follows the input, or the NUL that it has put in place of a separator.
    fn lengthened(&self, value: &[u8]) -> Vec<Vec<u8>> {
        let word = self.word();
        let (streak, new) = word.split_at(self.streak.len());
        let follows_streak = |&at: &usize| {
            at.checked_sub(streak.len()).is_some_and(|start| value[start..at].eq_ignore_ascii_case(streak))
        };
        let ends: Vec<_> = match streak {
            [] => vec![0, value.len().saturating_sub(1), value.len()],
            _ => (0..=value.len()).filter(follows_streak).take(4).collect(),
        };
        let mut values: Vec<_> = ends.iter().map(|&at| [&value[..at], new, &value[at..]].concat()).collect();
        let overwrite = |&at: &usize| Some([&value[..at], new, value.get(at + new.len()..)?].concat());
        values.extend(ends.iter().filter(|_| !streak.is_empty()).filter_map(overwrite));
        // The end of a text is wanted, so what follows the streak goes, but for one or two bytes that may end a line.
        for &at in ends.iter().filter(|_| self.wanted.value == 0 && !streak.is_empty()) {
            values
                .extend((0..3).map(|kept| [&value[..at], &value[value.len().saturating_sub(kept).max(at)..]].concat()));
        }
        values
    }

    /// The firmware may have added something to a byte before it compared it, as in `c - '0'`.
    fn shifted(&self, value: &[u8]) -> Vec<Vec<u8>> {
        let step = self.wanted.value.wrapping_sub(self.found) as u8;
        let shift = |at: usize| [&value[..at], &[value[at].wrapping_add(step)], &value[at + 1..]].concat();
        (0..value.len().min(MOST_PLACES)).map(shift).collect()
    }
}

/// The `solved` input with its first new byte twice. If a word ended there, the firmware may not have compared its end
/// with anything, and now shows what should follow.
pub fn with_longer_word(fields: &[Field], before: &Input, solved: &Input) -> Option<Input> {
    let n = (0..fields.len()).find(|&n| matches!(fields[n], Field::Bytes { .. }) && before[n] != solved[n])?;
    let at = (0..solved[n].len()).find(|&at| before[n].get(at) != Some(&solved[n][at]))?;
    let mut longer = solved.clone();
    longer[n].insert(at, solved[n][at]);
    fields[n].holds(&longer[n]).then_some(longer)
}

/// The sites at which two variables were compared and always were equal, as a checksum is in a good message.
pub fn checksums(trace: &Trace) -> FxHashSet<u32> {
    let sites = |equal| trace.comparisons.iter().filter(move |it| !it.is_constant && it.is_equal() == equal);
    let missed: FxHashSet<_> = sites(false).map(|it| it.site).collect();
    sites(true).map(|it| it.site).filter(|site| !missed.contains(site)).collect()
}

/// The input with a mend for the first checksum that its own trace fails, if one can be seen. A checksum is compared
/// once, at a site for which `is_checksum` holds.
pub fn repaired(fields: &[Field], input: &Input, trace: &Trace, is_checksum: impl Fn(u32) -> bool) -> Option<Input> {
    let mut counts = FxHashMap::<u32, usize>::default();
    let variables = || trace.comparisons.iter().filter(|it| !it.is_constant);
    variables().for_each(|it| *counts.entry(it.site).or_default() += 1);
    let mut missed = variables().filter(|it| !it.is_equal() && counts[&it.site] == 1 && is_checksum(it.site));
    missed.find_map(|it| made_equal(fields, input, it.operands))
}

/// The input with one operand in place of the other, as late in it as can be: a checksum stands at the end.
fn made_equal(fields: &[Field], input: &Input, [first, second]: [u16; 2]) -> Option<Input> {
    let ways = [spellings(first, second), spellings(second, first)].concat();
    let last_place =
        |[from, _]: &[Vec<u8>; 2]| (0..input.len()).rev().find_map(|n| Some((n, places(&input[n], from).next_back()?)));
    let ((n, at), [_, to]) = ways.iter().filter_map(|way| Some((last_place(way)?, way))).max_by_key(|it| it.0)?;
    let mut mended = input.clone();
    mended[n][at..at + to.len()].copy_from_slice(to);
    fields[n].holds(&mended[n]).then_some(mended)
}
