//! Telling a test that notices a mutant from one that would notice any change at all.
//!
//! A baseline may hold addresses, and a check may hold a count of clocks. So a test that fails is also run on a control:
//! the unchanged program with a `nop` put in. What differs for the control too says nothing about the mutant.

use crate::compare::Difference;
use crate::result::{Case, Failure};

/// Whether a failure of a case under a mutant is no more than one of the cases of the control shows.
pub fn explains(control: &[Case], case: &Case, failure: &Failure) -> bool {
    let mut own = control.iter().filter(|other| other.block == case.block).flat_map(|other| &other.failures);
    own.any(|other| match (other, failure) {
        (Failure::Differs(_, shifted), Failure::Differs(_, differences)) => {
            differences.iter().all(|it| shifted.iter().any(|shifted| shifted.file == it.file && covers(shifted, it)))
        }
        // The message of a check starts with its place.
        (Failure::Check(other), Failure::Check(own)) => other.split(": ").next() == own.split(": ").next(),
        _ => other.kind() == failure.kind(),
    })
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split(|&byte| byte == b'\n').collect()
}

fn words(line: &[u8]) -> Vec<&[u8]> {
    line.split(|byte| byte.is_ascii_whitespace() || b",;()=:".contains(byte)).filter(|it| !it.is_empty()).collect()
}

/// Whether the mutant's output differs from the baseline only where the control's does.
fn covers(control: &Difference, mutant: &Difference) -> bool {
    let (Some(old), Some(shifted), Some(new)) = (&control.old, &control.new, &mutant.new) else {
        return control.new.is_some() == mutant.new.is_some();
    };
    if control.finding.is_some() {
        let moments = [control, mutant].map(|it| it.finding.as_ref().and_then(|finding| finding.moment));
        return moments[0] <= moments[1];
    }
    let [old, shifted, new] = [old, shifted, new].map(|text| lines(text));
    if shifted.len() != old.len() {
        // Nothing can be trusted from the first line on that the control has changed.
        let alike = |other: &[&[u8]]| old.iter().zip(other).take_while(|(old, other)| old == other).count();
        return alike(&new) >= alike(&shifted);
    }
    new.len() == old.len() && (0..old.len()).all(|at| covers_line(old[at], shifted[at], new[at]))
}

fn covers_line(old: &[u8], shifted: &[u8], new: &[u8]) -> bool {
    if old == new || old == shifted {
        return old == new;
    }
    let [old, shifted, new] = [old, shifted, new].map(words);
    // What follows an address that has moved is the listing of an instruction or a dump.
    let is_listing = old.first().is_some_and(|first| first.starts_with(b"0x")) && old.first() != shifted.first();
    let is_covered = |at: usize| old[at] == new[at] || old[at] != shifted[at];
    is_listing || shifted.len() != old.len() || new.len() == old.len() && (0..old.len()).all(is_covered)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_control_changes_is_passed_over() {
        let old = "Stop at 0x0063: n=5\n0x0063 74 05 MOV A,#5\ntotal 9\n";
        let differing = |new: &str| {
            let [old, new] = [old, new].map(|text| Some(text.as_bytes().into()));
            Difference { file: "stdout".into(), old, new, finding: None }
        };
        let control = differing(&old.replace("0x0063", "0x0064"));
        for (new, is_covered) in [
            ("Stop at 0x0060: n=5\n0x0060 e4 CLR A\ntotal 9\n", true),
            ("Stop at 0x0060: n=6\n0x0060 74 05 MOV A,#5\ntotal 9\n", false),
            ("Stop at 0x0060: n=5\n0x0060 74 05 MOV A,#5\ntotal 8\n", false),
            ("Stop at 0x0060: n=5\ntotal 9\n", false),
        ] {
            assert_eq!(covers(&control, &differing(new)), is_covered, "{new}");
        }
    }
}
