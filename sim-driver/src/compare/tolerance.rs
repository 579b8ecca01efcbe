//! Whether two waveforms have the same edges in the same order, at nearly the same distances.

use std::fmt;

use serde::Deserialize;

use super::Finding;
use super::waveform::{Signal, Time, read, spell};

/// How far an interval may be from the baseline's: a share of it, a time, or the sum of both.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Tolerance {
    percent: f64,
    time: Time,
    /// As it was written.
    text: String,
}

impl TryFrom<String> for Tolerance {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (mut percent, mut time) = (0.0, 0);
        for term in text.split('+').map(str::trim) {
            let share = term.strip_suffix('%').and_then(|number| number.trim().parse().ok());
            match (share.filter(|share| (0.0..=100.0).contains(share)), blessim_console::parse_time(term)) {
                (Some(share), _) => percent += share,
                (None, Ok(span)) => time += span.as_nanos() * 1_000_000,
                _ => return Err(format!("`{text}` is no tolerance; write \"2 %\", \"20 us\" or \"2 % + 20 us\"")),
            }
        }
        Ok(Self { percent, time, text })
    }
}

/// One signal takes a new value. Edges sort by their moments, and then by their signals' names.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Edge<'a> {
    at: Time,
    name: &'a str,
    value: &'a str,
    is_bit: bool,
}

impl fmt::Display for Edge<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (name, at) = (self.name, spell(self.at));
        match (self.is_bit, self.value) {
            (_, value) if self.at == 0 => write!(f, "{name} starts as {value}"),
            (true, "1") => write!(f, "{name} rises at {at}"),
            (true, "0") => write!(f, "{name} falls at {at}"),
            (_, value) => write!(f, "{name} becomes {value} at {at}"),
        }
    }
}

/// A file's edges, in order, and its last moment.
struct Recording<'a> {
    edges: Vec<Edge<'a>>,
    end: Time,
}

impl<'a> Recording<'a> {
    fn new((signals, end): &'a (Vec<Signal>, Time)) -> Self {
        let mut edges = Vec::new();
        for Signal { name, width, changes } in signals {
            edges.extend(changes.iter().map(|(at, value)| Edge { at: *at, name, value, is_bit: *width == 1 }));
        }
        edges.sort_unstable();
        Self { edges, end: *end }
    }

    /// The moment of an edge. After the last one comes the end.
    fn moment(&self, n: usize) -> Time {
        self.edges.get(n).map_or(self.end, |edge| edge.at)
    }

    /// The time from the edge before to that moment.
    fn interval(&self, n: usize) -> Time {
        self.moment(n) - n.checked_sub(1).map_or(0, |before| self.moment(before))
    }

    fn describe(&self, n: usize) -> String {
        let what = self.edges.get(n).map_or_else(|| format!("it ends at {}", spell(self.end)), Edge::to_string);
        match n.checked_sub(1).filter(|&before| self.moment(before) > 0) {
            Some(_) => format!("{what}, {} after the edge before", spell(self.interval(n))),
            None => what,
        }
    }
}

impl Tolerance {
    fn margin(&self, expected: Time) -> Time {
        self.time + (expected as f64 * self.percent / 100.0) as Time
    }

    fn allows(&self, expected: Time, actual: Time) -> bool {
        expected.abs_diff(actual) <= self.margin(expected)
    }

    /// Compares two files. Gives nothing unless both are waveforms.
    pub fn compare(&self, old: &[u8], new: &[u8]) -> Option<Result<(), Finding>> {
        let files = [read(old)?, read(new)?];
        let [old, new] = files.each_ref().map(Recording::new);
        let Some((n, what)) = self.first_difference(&old, &new) else { return Some(Ok(())) };
        let number = new.edges[..n].iter().filter(|edge| edge.at > 0).count() + 1;
        let text = format!("edge {number} {what}\n- {}\n+ {}", old.describe(n), new.describe(n));
        Some(Err(Finding { text, moment: Some(old.moment(n).min(new.moment(n))) }))
    }

    /// The index of the first edge that is wrong, and what is wrong with it.
    fn first_difference(&self, old: &Recording, new: &Recording) -> Option<(usize, String)> {
        let is_timely = |n| self.allows(old.interval(n), new.interval(n));
        let off = |n| {
            let by = spell(old.interval(n).abs_diff(new.interval(n)));
            let way = if new.interval(n) > old.interval(n) { "late" } else { "early" };
            format!("is {by} {way}, and the tolerance is {}", self.text)
        };
        for (n, (expected, actual)) in old.edges.iter().zip(&new.edges).enumerate() {
            if (expected.name, expected.value) != (actual.name, actual.value) {
                return Some((n, "is not the same edge".into()));
            } else if !is_timely(n) {
                return Some((n, off(n)));
            }
        }
        // Small differences add up, so recordings of one length may stop at different points of the same wave.
        let (n, is_as_long) = (old.edges.len().min(new.edges.len()), self.allows(old.end, new.end));
        let is_cut_off = |shorter: &Recording, longer: &Recording| {
            is_as_long && shorter.interval(n) <= longer.interval(n) + self.margin(longer.interval(n))
        };
        match (n < old.edges.len(), n < new.edges.len()) {
            (true, _) => (!is_cut_off(new, old)).then(|| (n, "is missing".into())),
            (_, true) => (!is_cut_off(old, new)).then(|| (n, "is one too many".into())),
            _ => (!is_as_long && !is_timely(n)).then(|| (n, format!("would be the end, which {}", off(n)))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first line of the finding. Each waveform has the signals `a` and `b`, and counts microseconds.
    fn check(tolerance: &str, old: &str, new: &str) -> String {
        let head = "$timescale 1us $end $var wire 1 a a $end $var wire 1 b b $end $enddefinitions $end";
        let [old, new] = [old, new].map(|body| format!("{head} #0 0a 0b {body}\n"));
        let compared = Tolerance::try_from(tolerance.to_owned()).unwrap().compare(old.as_ref(), new.as_ref());
        compared.unwrap().map_or_else(|finding| finding.text.lines().next().unwrap().into(), |()| "same".into())
    }

    #[test]
    fn intervals_count_and_moments_do_not() {
        let old = "#100 1a #200 0a #300 1a #400 0a #1000";
        assert_eq!(check("2 %", old, "#102 1a #204 0a #306 1a #408 0a #1000"), "same");
        let late = "#100 1a #203 0a #300 1a #400 0a #1000";
        assert_eq!(check("2 %", old, late), "edge 2 is 3 µs late, and the tolerance is 2 %");
        assert_eq!(check("3 us", old, late), "same");
        assert_eq!(check("1% + 2us", old, late), "same");
    }

    #[test]
    fn the_order_holds_across_signals() {
        assert_eq!(check("1 ms", "#10 1a #11 1b #20", "#10 1b #11 1a #20"), "edge 1 is not the same edge");
    }

    #[test]
    fn the_known_bits_of_a_vector_count() {
        assert_eq!(check("1 ms", "#10 b1x a #20", "#10 b0x a #20"), "edge 1 is not the same edge");
    }

    #[test]
    fn only_the_end_of_a_recording_excuses_an_edge() {
        assert_eq!(check("2 %", "#100 1a #200 0a #201", "#101 1a #201"), "same");
        assert_eq!(check("2 %", "#100 1a #200 0a #300", "#101 1a #300"), "edge 2 is missing");
        assert_eq!(check("2 %", "#100 1a #200 0a #201", "#100 1a #150"), "edge 2 is missing");
        assert_eq!(check("2 %", "#100 1a #300", "#100 1a #200 0a #300"), "edge 2 is one too many");
        assert!(check("2 %", "#100 1a #300", "#100 1a #200").starts_with("edge 2 would be the end"));
    }

    #[test]
    fn a_bare_number_is_refused() {
        for text in ["2", "", "-1 %", "nan %", "200 %", "2 % +"] {
            assert!(Tolerance::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
