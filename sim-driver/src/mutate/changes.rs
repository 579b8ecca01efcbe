//! The small changes that can be made to a function.

use std::ops::{Range, RangeInclusive};

use tree_sitter::{Node, Parser};

use super::plain::{Function, Plain};

/// What is changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Comparison,
    Arithmetic,
    Logic,
    Constant,
    /// A condition is forced.
    Condition,
    /// A statement is deleted.
    Statement,
    /// A function's result is forced.
    Result,
}

/// Other text for some bytes of a file.
#[derive(Clone)]
pub struct Change {
    pub kind: Kind,
    pub bytes: Range<usize>,
    pub text: String,
    /// The bytes around it that a reader is shown.
    pub context: Range<usize>,
    /// The lines of its statement, of the statement around that, and of its function. The first of those that has any
    /// code tells whether a test reaches it.
    pub lines: [RangeInclusive<u32>; 3],
}

/// Each operator, and what it becomes.
#[rustfmt::skip]
const OPERATORS: [(&str, &str, Kind); 30] = {
    use Kind::{Arithmetic as A, Comparison as C, Logic as L};
    [
        ("<", "<=", C), ("<=", "<", C), (">", ">=", C), (">=", ">", C), ("==", "!=", C), ("!=", "==", C),
        ("&&", "||", L), ("||", "&&", L), ("&", "|", L), ("|", "&", L), ("^", "|", L),
        ("&=", "|=", L), ("|=", "&=", L), ("^=", "|=", L),
        ("+", "-", A), ("-", "+", A), ("*", "/", A), ("/", "*", A), ("%", "/", A), ("<<", ">>", A), (">>", "<<", A),
        ("+=", "-=", A), ("-=", "+=", A), ("*=", "/=", A), ("/=", "*=", A), ("%=", "/=", A),
        ("<<=", ">>=", A), (">>=", "<<=", A), ("++", "--", A), ("--", "++", A),
    ]
};

/// What is worked out when the program is compiled, or is not C.
#[rustfmt::skip]
const NOT_RUN: [&str; 9] = [
    "sizeof_expression", "alignof_expression", "offsetof_expression", "type_descriptor", "initializer_list",
    "enum_specifier", "struct_specifier", "union_specifier", "gnu_asm_expression",
];

/// The changes to a function, in the order of its text, and the first line of it that is not understood.
pub fn changes_of(plain: &Plain, function: &Function) -> (Vec<Change>, Option<u32>) {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_c::LANGUAGE.into()).expect("the grammar suits the library");
    let tree = parser.parse(&plain.standard[function.body.clone()], None).expect("the parser has a language");
    let whole = plain.line_of(function.body.start)..=plain.line_of(function.body.end - 1);
    let lines = [whole.clone(), whole.clone(), whole];
    let mut finder = Finder { plain, start: function.body.start, lines: lines.clone(), found: Vec::new() };
    let (mut waiting, mut unparsed) = (vec![(tree.root_node(), tree.root_node(), lines)], None);
    while let Some((node, parent, [mut own, mut outer, whole])) = waiting.pop() {
        if node.is_error() {
            unparsed = unparsed.into_iter().chain([*finder.lines_of(node).start()]).min();
        }
        if finder.is_left_alone(node, parent) {
            continue;
        }
        let is_head = parent.kind().ends_with("_statement") && parent.child_by_field_name("condition") == Some(node);
        if is_head && parent.kind() != "for_statement" {
            own = finder.lines_of(node);
        } else if node.kind() == "declaration" || node.kind().ends_with("_statement") {
            (own, outer) = (finder.head_of(node), finder.lines_of(enclosing(parent)));
        }
        finder.lines = [own, outer, whole];
        finder.look_at(node, parent);
        waiting.extend(node.named_children(&mut node.walk()).map(|child| (child, node, finder.lines.clone())));
    }
    finder.found.sort_by_key(|change| (change.bytes.start, change.bytes.end));
    (finder.found, unparsed)
}

/// The statement around another. Where that is a block with nothing else in it, it is the `if` or the loop of the block.
fn enclosing(parent: Node) -> Node {
    let is_alone = parent.kind() == "compound_statement" && parent.named_child_count() == 1;
    if is_alone { parent.parent().unwrap_or(parent) } else { parent }
}

struct Finder<'a> {
    plain: &'a Plain,
    /// The offset of the parsed text in the file.
    start: usize,
    /// Those of the node that is being looked at.
    lines: [RangeInclusive<u32>; 3],
    found: Vec<Change>,
}

impl<'a> Finder<'a> {
    fn bytes(&self, node: Node) -> Range<usize> {
        self.start + node.start_byte()..self.start + node.end_byte()
    }

    fn text(&self, node: Node) -> &'a str {
        str::from_utf8(&self.plain.standard[self.bytes(node)]).unwrap_or_default()
    }

    fn lines_of(&self, node: Node) -> RangeInclusive<u32> {
        let bytes = self.bytes(node);
        self.plain.line_of(bytes.start)..=self.plain.line_of(bytes.end.saturating_sub(1).max(bytes.start))
    }

    /// The lines of a statement, without the body of a `for`.
    fn head_of(&self, statement: Node) -> RangeInclusive<u32> {
        let body = statement.child_by_field_name("body").filter(|_| statement.kind() == "for_statement");
        let last = body.and_then(|body| body.prev_sibling()).unwrap_or(statement);
        *self.lines_of(statement).start()..=*self.lines_of(last).end()
    }

    fn is_left_alone(&self, node: Node, parent: Node) -> bool {
        let is = |kind, field| parent.kind() == kind && parent.child_by_field_name(field) == Some(node);
        let is_static = || node.kind() == "declaration" && self.text(node).split_whitespace().any(|it| it == "static");
        // No test could tell a program from one with a weaker assertion.
        let is_assertion = || {
            let call = node.named_child(0).filter(|_| node.kind() == "expression_statement");
            let callee = call.and_then(|call| call.child_by_field_name("function"));
            callee.is_some_and(|callee| self.text(callee).to_ascii_lowercase().contains("assert"))
        };
        NOT_RUN.contains(&node.kind())
            || is("case_statement", "value")
            || is("array_declarator", "size")
            || is_static()
            || is_assertion()
            || self.is_empty(node)
    }

    /// Whether a node is a statement of which the preprocessor leaves nothing, as of many a macro for tracing.
    fn is_empty(&self, node: Node) -> bool {
        node.kind() == "expression_statement" && self.plain.compiled.range(self.lines_of(node)).next().is_none()
    }

    fn add(&mut self, kind: Kind, node: Node, text: &str, context: Node) {
        self.add_within(kind, node, text, self.bytes(context));
    }

    fn add_within(&mut self, kind: Kind, node: Node, text: &str, context: Range<usize>) {
        if !node.has_error() && !node.is_missing() {
            let (bytes, lines) = (self.bytes(node), self.lines.clone());
            self.found.push(Change { kind, bytes, text: text.into(), context, lines });
        }
    }

    fn look_at(&mut self, node: Node, parent: Node) {
        let operator = node.child_by_field_name("operator");
        let around = if parent.kind().ends_with("_list") { parent.parent().unwrap_or(parent) } else { parent };
        match node.kind() {
            "binary_expression" | "assignment_expression" | "update_expression" if let Some(operator) = operator => {
                if let Some(&(_, other, kind)) = OPERATORS.iter().find(|it| it.0 == self.text(operator)) {
                    self.add(kind, operator, other, node);
                }
            }
            "unary_expression" if let Some(operator) = operator => match self.text(operator) {
                "!" | "~" => self.add(Kind::Logic, operator, "", node),
                "-" => self.add(Kind::Arithmetic, operator, "", node),
                _ => {}
            },
            "number_literal" | "true" | "false" if !is_whole_condition(parent) => {
                if let Some(other) = other_constant(self.text(node), self.is_better_lowered(node, parent)) {
                    self.add(Kind::Constant, node, &other, around);
                }
            }
            "if_statement" | "conditional_expression" => self.force(node, &["0", "1"]),
            "while_statement" | "for_statement" | "do_statement" => self.force(node, &["0"]),
            "expression_statement" if node.named_child_count() > 0 => self.add(Kind::Statement, node, ";", node),
            "break_statement" | "continue_statement" => self.delete_jump(node),
            "return_statement" => match node.named_child(0) {
                None => self.delete_jump(node),
                Some(value) if is_literal(value) => {}
                Some(value) => self.add(Kind::Result, value, "0", node),
            },
            _ => {}
        }
    }

    /// The compiler may lead a branch past the code of a jump, so that its own line seems never to run.
    /// It does not pass the code of a plain statement before the jump.
    fn delete_jump(&mut self, statement: Node) {
        let is_plain = |node: &Node| node.kind() == "expression_statement" && !self.is_empty(*node);
        self.lines[0] = match statement.prev_named_sibling().filter(is_plain) {
            Some(before) => *self.lines_of(before).start()..=*self.lines[0].end(),
            None => self.lines[1].clone(),
        };
        self.add(Kind::Statement, statement, ";", statement);
    }

    /// Replaces the condition of a statement or of a `?`, unless it is a constant already.
    fn force(&mut self, node: Node, values: &[&str]) {
        let Some(whole) = node.child_by_field_name("condition") else { return };
        let is_bracketed = node.kind().ends_with("_statement") && node.kind() != "for_statement";
        let Some(condition) = (if is_bracketed { whole.named_child(0) } else { Some(whole) }) else { return };
        let mut shown = self.bytes(node);
        if is_bracketed {
            self.lines[0] = self.lines_of(whole);
            shown = self.bytes(whole.prev_sibling().unwrap_or(whole)).start..self.bytes(whole).end;
        } else if let Some(body) = node.child_by_field_name("body") {
            shown.end = self.bytes(body).start;
        }
        for value in values.iter().filter(|_| !is_literal(condition)) {
            self.add_within(Kind::Condition, condition, value, shown.clone());
        }
    }

    /// Whether one more than a constant would be the same as the change to its comparison, as in `n < 8`.
    fn is_better_lowered(&self, literal: Node, parent: Node) -> bool {
        let is_right = parent.child_by_field_name("right") == Some(literal);
        let operator = parent.child_by_field_name("operator").map(|operator| self.text(operator));
        matches!((operator, is_right), (Some("<" | ">="), true) | (Some(">" | "<="), false))
    }
}

/// Whether the parent of a literal makes it all of a condition, as in `while (1)`, which is no decision.
fn is_whole_condition(parent: Node) -> bool {
    parent.kind() == "parenthesized_expression"
        && parent
            .parent()
            .is_some_and(|it| it.kind().ends_with("_statement") && it.child_by_field_name("condition") == Some(parent))
}

fn is_literal(node: Node) -> bool {
    ["number_literal", "true", "false", "null"].contains(&node.kind())
}

/// A neighbour of a whole number, written as it is, that needs no wider type.
fn other_constant(text: &str, is_lowered: bool) -> Option<String> {
    for pair in [["true", "false"], ["TRUE", "FALSE"]] {
        if let Some(at) = pair.iter().position(|word| *word == text) {
            return Some(pair[1 - at].into());
        }
    }
    let start = text.len() - text.trim_start_matches(['-', '+']).len();
    let (radix, start) = match text.get(start..start + 2).map(str::to_ascii_lowercase).as_deref() {
        Some("0x") => (16, start + 2),
        Some("0b") => (2, start + 2),
        Some(two) if two.starts_with('0') && two.ends_with(char::is_numeric) => (8, start + 1),
        _ => (10, start),
    };
    let end = text.trim_end_matches(['u', 'U', 'l', 'L']).len();
    let digits = text.get(start..end)?;
    let value = u64::from_str_radix(digits, radix).ok()?;
    let is_greatest = value == 1 || value >= 0x7f && value.checked_add(1).is_none_or(u64::is_power_of_two);
    let other = if value > 0 && (is_lowered || is_greatest) { value - 1 } else { value + 1 };
    let width = digits.len();
    let digits = match radix {
        16 if digits.contains(char::is_uppercase) => format!("{other:0width$X}"),
        16 => format!("{other:0width$x}"),
        8 => format!("{other:o}"),
        2 => format!("{other:0width$b}"),
        _ => other.to_string(),
    };
    Some(format!("{}{digits}{}", &text[..start], &text[end..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constant_keeps_its_form_and_its_type() {
        let pairs = [("0", "1"), ("1u", "0u"), ("9L", "10L"), ("0x0F", "0x10"), ("0xff", "0xfe"), ("32767", "32766")];
        for (text, other) in pairs.into_iter().chain([("0b0101", "0b0110"), ("017", "020"), ("-2", "-3")]) {
            assert_eq!(other_constant(text, false).as_deref(), Some(other));
        }
        assert_eq!(other_constant("8", true).as_deref(), Some("7"));
        assert_eq!(other_constant("1.5e3", false), None);
    }
}
