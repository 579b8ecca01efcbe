//! Which commands only look at a session. An operator may run those while the machine is in the past.

use crate::console::Console;
use crate::console::language::syntax::split;

/// The commands that change nothing, unless one of their expressions assigns.
#[rustfmt::skip]
const READING: &[&str] = &[
    "state", "info registers", "show registers", "history", "history list", "history information", "info history",
    "info breakpoints", "list", "backtrace", "locals", "writer", "profile", "dump", "dch", "di", "dx", "ds", "get sfr",
    "dc", "disassemble", "where", "Where", "hole", "expression", "echo", "info variables", "print", "conf",
    "info hardware", "info memory", "memory information", "memory cell", "timer get", "get option", "show option",
    "show error", "get error", "show console", "show copying", "show warranty", "version", "help",
];

/// Whether it is certain that the commands in some lines change nothing.
pub fn only_reads(console: &Console, text: &str) -> bool {
    !may_assign(text) && text.lines().all(|line| has_only_reading_commands(console, line))
}

fn has_only_reading_commands(console: &Console, line: &str) -> bool {
    let mut next = Some(0);
    while let Some(from) = next {
        let Ok((words, after)) = split(line, from) else { return false };
        let title = console.grammar.root.follow(&words).0.command.map(|command| command.title());
        let reads = match (&words[..], title.as_deref()) {
            ([], _) | ([_], Some("pc")) => true,
            ([first, _, ..], _) if first.text == "p" => true,
            (_, title) => title.is_some_and(|title| READING.contains(&title)),
        };
        if !reads {
            return false;
        }
        next = after;
    }
    true
}

/// Whether a text has an operator that assigns. Quotes are no protection, as an expression may stand in them.
fn may_assign(text: &str) -> bool {
    let comparisons =
        ["==", "!=", "<=", ">="].iter().map(|sign| text.matches(sign).count() * sign.matches('=').count());
    ["++", "--", "<<=", ">>="].iter().any(|sign| text.contains(sign))
        || text.matches('=').count() != comparisons.sum::<usize>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn assignments_are_told_from_comparisons() {
        assert_eq!(["a == 1", "a <= b != c", "a >= -1"].map(may_assign), [false; 3]);
        assert_eq!(["a = 1", "a == (b += 1)", "a <<= 1", "\"a--\""].map(may_assign), [true; 4]);
    }
}
