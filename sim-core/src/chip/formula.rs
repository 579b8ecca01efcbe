//! Numbers that depend on bits of registers, such as `T0M ? 1 : [12, 4, 48][SCA]`.
//!
//! A formula has the operators of C, on 64-bit integers. What C leaves undefined, such as a division by zero or an
//! index outside a table, gives 0.

use super::field::{Field, Values};
use crate::numbers::parse_number;
use crate::spelling::clip;

const LONGEST: usize = 1000;
const DEEPEST: usize = 32;

type Operator = fn(i64, i64) -> i64;

/// Each operator and its precedence. One that starts another comes after it.
const OPERATORS: &[(&str, u8, Operator)] = &[
    ("||", 1, |a, b| (a != 0 || b != 0).into()),
    ("&&", 2, |a, b| (a != 0 && b != 0).into()),
    ("|", 3, |a, b| a | b),
    ("^", 4, |a, b| a ^ b),
    ("&", 5, |a, b| a & b),
    ("==", 6, |a, b| (a == b).into()),
    ("!=", 6, |a, b| (a != b).into()),
    ("<<", 8, |a, b| u32::try_from(b).map_or(0, |b| a.unbounded_shl(b))),
    (">>", 8, |a, b| u32::try_from(b).map_or(0, |b| a.unbounded_shr(b))),
    ("<=", 7, |a, b| (a <= b).into()),
    (">=", 7, |a, b| (a >= b).into()),
    ("<", 7, |a, b| (a < b).into()),
    (">", 7, |a, b| (a > b).into()),
    ("+", 9, i64::saturating_add),
    ("-", 9, i64::saturating_sub),
    ("*", 10, i64::saturating_mul),
    ("/", 10, |a, b| a.checked_div(b).unwrap_or(0)),
    ("%", 10, |a, b| a.checked_rem(b).unwrap_or(0)),
];

/// Each prefix, as an operator with a constant on its left.
const PREFIXES: &[(&str, i64, Operator)] =
    &[("!", 0, |a, b| (a == b).into()), ("~", -1, |a, b| a ^ b), ("-", 0, i64::saturating_sub)];

/// A number that depends on the registers.
#[derive(Clone, Debug)]
pub struct Formula(Term);

#[derive(Clone, Debug)]
enum Term {
    Constant(i64),
    Field(Field),
    /// Whether a field has a value. Conditions are mostly made of these, so they have a term of their own.
    Equals(Field, i64),
    /// `&&` or `||`, with the truth that ends it after its first operand.
    Logical(bool, Box<[Formula; 2]>),
    Binary(Operator, Box<[Formula; 2]>),
    /// The condition, the value if it holds, and the value otherwise.
    Choice(Box<[Formula; 3]>),
    /// The index, and then the table.
    Table(Vec<Formula>),
}

impl Default for Formula {
    fn default() -> Self {
        Self::constant(0)
    }
}

impl From<Field> for Formula {
    fn from(field: Field) -> Self {
        Self(Term::Field(field))
    }
}

impl Formula {
    /// One that is always this.
    pub const fn constant(value: i64) -> Self {
        Self(Term::Constant(value))
    }

    /// Reads a formula. `meaning` says what each name stands for.
    pub fn parse(text: &str, meaning: &dyn Fn(&str) -> Result<Self, String>) -> Result<Self, String> {
        if text.len() > LONGEST {
            return Err(format!("the formula is longer than the limit of {LONGEST} characters"));
        }
        let mut parser = Parser { rest: text.trim(), meaning, depth: 0 };
        let formula = parser.choice()?;
        if parser.rest.is_empty() { Ok(formula) } else { Err(parser.expected("an operator")) }
    }

    fn combine(token: &str, operator: Operator, operands: [Self; 2]) -> Self {
        Self(match (token, &operands[0].0, &operands[1].0) {
            ("==", &Term::Field(field), &Term::Constant(value))
            | ("!", &Term::Constant(value), &Term::Field(field)) => Term::Equals(field, value),
            ("&&" | "||", ..) => Term::Logical(token == "||", Box::new(operands)),
            _ => Term::Binary(operator, Box::new(operands)),
        })
    }

    /// Its value now.
    #[inline]
    pub fn value(&self, values: &Values) -> i64 {
        match &self.0 {
            Term::Constant(value) => *value,
            Term::Field(field) => field.get(values).into(),
            _ => self.calculate(values),
        }
    }

    /// The value of one with operators. Most have none, and are spared the call.
    #[inline(never)]
    fn calculate(&self, values: &Values) -> i64 {
        match &self.0 {
            Term::Constant(_) | Term::Field(_) => self.value(values),
            Term::Equals(..) => self.holds(values).into(),
            Term::Logical(last, terms) => {
                (if terms[0].holds(values) == *last { *last } else { terms[1].holds(values) }).into()
            }
            Term::Binary(operator, operands) => operator(operands[0].value(values), operands[1].value(values)),
            Term::Choice(terms) => terms[if terms[0].holds(values) { 1 } else { 2 }].value(values),
            Term::Table(terms) => {
                let item = usize::try_from(terms[0].value(values)).ok().and_then(|index| terms[1..].get(index));
                item.map_or(0, |item| item.value(values))
            }
        }
    }

    /// Whether its value is not 0.
    #[inline]
    pub fn holds(&self, values: &Values) -> bool {
        match &self.0 {
            Term::Field(field) => field.is_set(values),
            Term::Equals(field, value) => i64::from(field.get(values)) == *value,
            _ => self.value(values) != 0,
        }
    }

    /// The fields that it depends on.
    pub fn fields(&self) -> Vec<Field> {
        let terms = match &self.0 {
            Term::Constant(_) => return Vec::new(),
            Term::Field(field) | Term::Equals(field, _) => return vec![*field],
            Term::Binary(_, terms) | Term::Logical(_, terms) => &terms[..],
            Term::Choice(terms) => &terms[..],
            Term::Table(terms) => terms,
        };
        terms.iter().flat_map(Self::fields).collect()
    }
}

struct Parser<'a> {
    rest: &'a str,
    meaning: &'a dyn Fn(&str) -> Result<Formula, String>,
    depth: usize,
}

impl Parser<'_> {
    fn take(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).inspect(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn require(&mut self, token: &str) -> Result<(), String> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn expected(&self, what: &str) -> String {
        match self.rest {
            "" => format!("the formula ends where {what} should follow"),
            rest => format!("expected {what} before `{}`", clip(rest)),
        }
    }

    fn nested(&mut self, read: fn(&mut Self) -> Result<Formula, String>) -> Result<Formula, String> {
        if self.depth == DEEPEST {
            return Err(format!("the formula is nested more than {DEEPEST} deep"));
        }
        self.depth += 1;
        let formula = read(self);
        self.depth -= 1;
        formula
    }

    fn choice(&mut self) -> Result<Formula, String> {
        let condition = self.binary(0)?;
        if !self.take("?") {
            return Ok(condition);
        }
        let then = self.nested(Self::choice)?;
        self.require(":")?;
        Ok(Formula(Term::Choice(Box::new([condition, then, self.nested(Self::choice)?]))))
    }

    /// Operands that are joined by operators of a precedence above `least`.
    fn binary(&mut self, least: u8) -> Result<Formula, String> {
        let mut left = self.operand()?;
        while !self.rest.is_empty()
            && let Some(&(token, precedence, operator)) = OPERATORS.iter().find(|row| self.rest.starts_with(row.0))
            && precedence > least
        {
            self.take(token);
            left = Formula::combine(token, operator, [left, self.binary(precedence)?]);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Formula, String> {
        if let Some(&(token, left, operator)) = PREFIXES.iter().find(|(token, ..)| self.take(token)) {
            Ok(Formula::combine(token, operator, [Formula::constant(left), self.nested(Self::operand)?]))
        } else if self.take("(") {
            let inner = self.nested(Self::choice)?;
            self.require(")").map(|()| inner)
        } else if self.take("[") {
            self.table()
        } else {
            self.word()
        }
    }

    fn table(&mut self) -> Result<Formula, String> {
        let mut terms = vec![self.nested(Self::choice)?];
        while self.take(",") {
            terms.push(self.nested(Self::choice)?);
        }
        self.require("]")?;
        self.require("[")?;
        terms.insert(0, self.nested(Self::choice)?);
        self.require("]").map(|()| Formula(Term::Table(terms)))
    }

    /// A number, or a name such as `AUXR.T2R` or `AUXR.6:4`.
    fn word(&mut self) -> Result<Formula, String> {
        let text = self.rest;
        let mut end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.').unwrap_or(text.len());
        if let ([.., b'.', b'0'..=b'7'], [b':', b'0'..=b'7', ..]) = text.as_bytes().split_at(end) {
            end += 2;
        }
        let word = &text[..end];
        if word.is_empty() {
            return Err(self.expected("a number or a name"));
        }
        self.take(word);
        if !word.starts_with(|c: char| c.is_ascii_digit()) {
            return (self.meaning)(word);
        }
        let number = parse_number(&word.replace('_', "")).and_then(|number| i64::try_from(number).ok());
        number.map(Formula::constant).ok_or_else(|| format!("`{}` is not a whole number", clip(word)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `TWO` is a field that holds 2, and so is `R.2:1`.
    fn check(text: &str, expected: Result<i64, &str>) {
        let (mut values, two) = (Values::CLEAR, Field { index: 0x100, mask: 0x06 });
        values[0x100] = 0xf5;
        let meaning = |name: &str| if ["TWO", "R.2:1"].contains(&name) { Ok(two.into()) } else { Err(name.into()) };
        let value = Formula::parse(text, &meaning).map(|formula| formula.value(&values));
        assert_eq!(value, expected.map_err(String::from), "{text}");
    }

    #[test]
    fn operators_are_those_of_c() {
        check("1 + 2 * 3 << TWO", Ok(28));
        check("10 - 4 - 3", Ok(3));
        check("!TWO || TWO >= 2 && ~0 == -1", Ok(1));
        check("0 ? 1 : TWO == 2 ? 0x10 : 3", Ok(16));
        check("(TWO && 5) + (0 || TWO) + (!TWO && 1) + (TWO == 3 || 0) + !TWO", Ok(2));
        check("1 ? R.2:1 : 7", Ok(2));
        check("[12, 4, 2 * (20 + 4)][TWO] / 3", Ok(16));
    }

    #[test]
    fn what_c_leaves_undefined_is_zero() {
        for text in ["1 / 0", "1 % 0", "1 << 64", "1 << -1", "[1, 2][TWO]", "[1][-1]"] {
            check(text, Ok(0));
        }
    }

    #[test]
    fn mistakes() {
        check("1 +", Err("the formula ends where a number or a name should follow"));
        check("(1 2)", Err("expected `)` before `2)`"));
        check("1.5", Err("`1.5` is not a whole number"));
        check(&"(".repeat(40), Err("the formula is nested more than 32 deep"));
    }
}
