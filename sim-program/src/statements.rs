//! The statements of a C file as it was written, for the few things that line records leave open.
//!
//! The file is cut into tokens, so comments, strings and the spelling of names mean nothing.

use std::ops::Range;

use crate::declarations::{group, tokens};

const CONTROL: [&str; 4] = ["if", "while", "for", "switch"];
const JUMPS: [&str; 4] = ["break", "continue", "goto", "return"];

/// The tokens of a file, grouped into statements. The head of an `if`, a loop or a function counts as one.
#[derive(Debug, Default)]
pub struct Statements {
    tokens: Vec<String>,
    /// The line of each token.
    lines: Vec<u32>,
    /// The tokens of each statement. Braces, labels, `else` and `do` lie between statements.
    extents: Vec<Range<usize>>,
}

/// The statements that lie on one line, in whole or in part.
#[derive(Clone, Copy)]
pub struct LineTokens<'a> {
    own: &'a [String],
    /// The same, with the rest of the file.
    onward: &'a [String],
}

impl Statements {
    /// Reads C that has not been preprocessed.
    pub fn parse(text: &str) -> Self {
        let mut file = Self::default();
        for (number, line) in (1..).zip(without_comments_and_directives(text).lines()) {
            file.tokens.extend(tokens(line).map(String::from));
            file.lines.resize(file.tokens.len(), number);
        }
        let mut at = 0;
        while at < file.tokens.len() {
            let (length, is_statement) = first_part(&file.tokens[at..]);
            file.extents.extend(is_statement.then_some(at..at + length));
            at += length;
        }
        file
    }

    /// Each token, with its line.
    pub(crate) fn tokens(&self) -> impl Iterator<Item = (&str, u32)> {
        self.tokens.iter().map(String::as_str).zip(self.lines.iter().copied())
    }

    /// Those on a line.
    pub fn on_line(&self, line: u32) -> LineTokens<'_> {
        let first = self.extents.partition_point(|extent| self.lines[extent.end - 1] < line);
        let end = self.extents.partition_point(|extent| self.lines[extent.start] <= line);
        if first >= end {
            return LineTokens { own: &[], onward: &[] };
        }
        let start = self.extents[first].start;
        LineTokens { own: &self.tokens[start..self.extents[end - 1].end], onward: &self.tokens[start..] }
    }

    /// The tokens between the braces of the function with this name, braces included.
    pub fn body_of(&self, function: &str) -> Vec<&str> {
        let tokens = self.head_of(function).map_or(&[][..], |head| head.onward).iter().map(String::as_str);
        let mut body: Vec<_> = tokens.skip_while(|token| *token != "{").collect();
        body.truncate(group(&body));
        body
    }

    /// Whether the file has the body of a function with this name.
    pub fn defines(&self, function: &str) -> bool {
        self.head_of(function).is_some()
    }

    fn head_of(&self, function: &str) -> Option<LineTokens<'_>> {
        let tokens = |extent: &Range<usize>| LineTokens {
            own: &self.tokens[extent.clone()],
            onward: &self.tokens[extent.start..],
        };
        self.extents.iter().map(tokens).find(|statement| statement.starts_function(function))
    }
}

impl<'a> LineTokens<'a> {
    /// Whether the line has no statement, but at most braces and labels.
    pub fn is_empty(self) -> bool {
        self.own.is_empty()
    }

    /// Whether both lines are parts of the same statements.
    pub fn is_same_as(self, other: Self) -> bool {
        std::ptr::eq(self.own, other.own)
    }

    /// Whether it ends in a condition, and the other line starts with the first statement under that.
    pub(crate) fn guards(self, other: Self) -> bool {
        let next = self.onward[self.own.len()..].iter().find(|token| *token != "{");
        self.own.last().is_some_and(|last| last == ")")
            && next.zip(other.own.first()).is_some_and(|(a, b)| std::ptr::eq(a, b))
    }

    /// Whether one of these is among its tokens.
    pub fn has(self, any: &[&str]) -> bool {
        self.own.iter().any(|token| any.contains(&&**token))
    }

    /// Whether it has a condition.
    pub fn decides(self) -> bool {
        self.has(&CONTROL) || self.has(&["?", "&&", "||"])
    }

    /// Whether it has a statement that is a jump.
    pub fn jumps(self) -> bool {
        self.has(&JUMPS)
    }

    /// Whether it has nothing but one jump that passes no value, such as `return;` or `goto end;`.
    pub(crate) fn only_jumps(self) -> bool {
        match self.own {
            [jump, end] => JUMPS.contains(&&**jump) && end == ";",
            [jump, _, _] => jump == "goto",
            _ => false,
        }
    }

    /// Whether its code cannot have a conditional jump. Comparisons, carries and shifts may need one.
    pub(crate) fn needs_no_test(self) -> bool {
        const OPERATORS: [&str; 17] =
            ["==", "!=", "<", ">", "<=", ">=", "!", "+", "-", "++", "--", "+=", "-=", "<<", ">>", "<<=", ">>="];
        !self.decides() && !self.has(&OPERATORS) && self.invoked_names().next().is_none()
    }

    /// Whether it has the head of the function with this name.
    pub fn starts_function(self, name: &str) -> bool {
        self.after_name_of(name).is_some_and(|rest| {
            let mut depth = 0;
            let end = rest.iter().find(|token| {
                depth += i32::from(*token == "(") - i32::from(*token == ")");
                depth < 0 || matches!(token.as_str(), ";" | "{")
            });
            end.is_some_and(|end| end == "{")
        })
    }

    /// Whether a variable is the first parameter in the head of this function.
    pub fn has_first_parameter(self, function: &str, variable: &str) -> bool {
        let rest = self.after_name_of(function).unwrap_or_default().iter();
        rest.take_while(|token| !matches!(token.as_str(), "," | "{")).any(|token| token == variable)
    }

    /// The rest of the file, from the bracket that follows a function's name on this line.
    fn after_name_of(self, function: &str) -> Option<&'a [String]> {
        let at = self.own.windows(2).position(|pair| pair[0] == function && pair[1] == "(")?;
        Some(&self.onward[at + 1..])
    }

    /// The names that are used as a function or are a whole statement. Each is a function or a macro.
    pub fn invoked_names(self) -> impl Iterator<Item = &'a str> {
        let is_invoked = move |&n: &usize| {
            let starts_statement = n == 0 || matches!(&*self.own[n - 1], ";" | "{" | "}" | "else");
            let next = self.own.get(n + 1).map_or(";", String::as_str);
            next == "(" || next == ";" && starts_statement
        };
        let is_keyword = |name: &str| CONTROL.contains(&name) || JUMPS.contains(&name) || name == "sizeof";
        let invoked = (0..self.own.len()).filter(is_invoked).map(move |n| &*self.own[n]);
        invoked.filter(move |name| name.starts_with(|c: char| c.is_alphabetic() || c == '_') && !is_keyword(name))
    }

    /// Whether it names a variable.
    pub fn mentions(self, variable: &str) -> bool {
        uses(self.own, variable).next().is_some()
    }

    /// Whether it gives a variable a new value.
    pub fn assigns(self, variable: &str) -> bool {
        const OPERATORS: [&str; 10] = ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"];
        let token = |n: usize| self.own.get(n).map_or("", String::as_str);
        uses(self.own, variable).any(|n| {
            let (before, after) = (token(n.wrapping_sub(1)), token(n + 1));
            // `*p = 1` writes what `p` points to, but `char *p = 0` declares it.
            let is_declared = token(n.wrapping_sub(2)).starts_with(|c: char| c.is_alphabetic() || c == '_')
                && !matches!(token(n.wrapping_sub(2)), "else" | "do" | "return");
            let is_stored = after.strip_suffix('=').is_some_and(|sign| sign.is_empty() || OPERATORS.contains(&sign));
            matches!(after, "++" | "--")
                || matches!(before, "++" | "--") && !matches!(after, "[" | "." | "->")
                || is_stored && (before != "*" || is_declared)
        })
    }

    /// Whether it is the head of a `for` whose body does not use this counter. A compiler may count
    /// such a loop the other way.
    pub fn counts_only(self, variable: &str) -> bool {
        let Some(start) = self.own.iter().position(|token| token == "for") else { return false };
        let (head, rest) = self.onward[start..].split_at(first_part(&self.onward[start..]).0);
        let mut depth = 0;
        let end = rest.iter().position(|token| {
            depth += i32::from(matches!(&**token, "{" | "(")) - i32::from(matches!(&**token, "}" | ")"));
            depth <= 0 && matches!(&**token, ";" | "}")
        });
        uses(head, variable).next().is_some() && uses(&rest[..end.unwrap_or(0)], variable).next().is_none()
    }
}

/// Where a name stands for a variable, and not for a member.
fn uses(tokens: &[String], name: &str) -> impl Iterator<Item = usize> {
    (0..tokens.len()).filter(move |&n| tokens[n] == name && (n == 0 || !matches!(&*tokens[n - 1], "." | "->")))
}

/// The length of the statement or the separator that some tokens start with, and whether it is a statement.
fn first_part(tokens: &[String]) -> (usize, bool) {
    let first = &*tokens[0];
    if matches!(first, "{" | "}" | ";" | "else" | "do") {
        return (1, false);
    }
    let mut depth = 0;
    for (n, token) in tokens.iter().enumerate() {
        depth += i32::from(token == "(") - i32::from(token == ")");
        match &**token {
            "{" | "}" => return (n, true),
            ":" if n == 1 || first == "case" => return (n + 1, false),
            ";" if depth <= 0 => return (n + 1, true),
            ")" if depth == 0 && CONTROL.contains(&first) => return (n + 1, true),
            _ => {}
        }
    }
    (tokens.len(), true)
}

/// The text with the same lines, but for its comments and directives.
fn without_comments_and_directives(text: &str) -> String {
    let (mut code, mut in_comment, mut in_directive) = (String::new(), false, false);
    for line in text.lines() {
        let (start, mut rest) = (code.len(), line);
        while !rest.is_empty() {
            let length = if in_comment {
                let end = rest.find("*/");
                in_comment = end.is_none();
                end.map_or(rest.len(), |end| end + 2)
            } else if rest.starts_with("//") {
                rest.len()
            } else if rest.starts_with("/*") {
                in_comment = true;
                code.push(' ');
                2
            } else {
                let quoted = rest.starts_with(['"', '\'']).then(|| tokens(rest).next()).flatten();
                let length = quoted.map_or_else(|| rest.ceil_char_boundary(1), str::len);
                code += &rest[..length];
                length
            };
            rest = &rest[length..];
        }
        if in_directive || code[start..].trim_start().starts_with('#') {
            in_directive = in_comment || line.trim_end().ends_with('\\');
            code.truncate(start);
        }
        code.push('\n');
    }
    code
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks for which lines of a text something holds.
    #[track_caller]
    fn check(text: &str, holds: impl Fn(LineTokens) -> bool, expected: &[u32]) {
        let file = Statements::parse(text);
        let lines = 1..=text.lines().count() as u32;
        assert_eq!(lines.filter(|&line| holds(file.on_line(line))).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn only_tokens_decide() {
        let text = "diff++;\nputs(\"if /*?\"); // while\nc = '?'; /* for\nif */ d++;\n#define A \\\n if (a)\nif (a &&\nb)\nbreak;";
        check(text, |line| line.decides(), &[7, 8]);
        check(text, |line| line.jumps(), &[9]);
    }

    #[test]
    fn braces_and_labels_are_no_statements() {
        check(
            "} else {\ncase A + 1:\ndefault:\nout: } /* end */\nout: x = a ? b : c;",
            |line| line.is_empty(),
            &[1, 2, 3, 4],
        );
    }

    #[test]
    fn assignments_are_told_from_other_uses() {
        let text =
            "p = 1;\n*p = 1;\nchar *p = 0;\ns.p = 1;\np <<= 2;\nif (p <= 2)\n*p++ = 0;\n++p->n;\nif (p == 1) q = p;";
        check(text, |line| line.assigns("p"), &[1, 3, 5, 7]);
    }

    #[test]
    fn a_counter_may_be_unused() {
        let text = "for (i = 0; i < 9; i++)\n{ a(); b(); }\nfor (i = 0; i < 9; i++)\n{ a(); b(i); }";
        check(text, |line| line.counts_only("i"), &[1]);
    }

    #[test]
    fn a_call_or_a_prototype_is_no_definition() {
        let file = Statements::parse("int f(void);\nint g(void)\n{\nif (f()) { h(); }\n}");
        assert_eq!(["f", "g", "h"].map(|name| file.defines(name)), [false, true, false]);
    }
}
