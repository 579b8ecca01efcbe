//! `assert`, and saying why a condition is false.

use std::fmt::Write;

use blessim_debug::eval::{Evaluator, Operand};
use blessim_debug::expr::{Expr, Node, Op};
use blessim_debug::history::{Writer, last_writer};
use blessim_debug::value::{Object, Value};
use blessim_debug::wires::is_device;
use blessim_debug::{Error, Result, Target, data, fail};
use blessim_program::{Storage, Type};

use crate::host::Host;
use crate::report::{brief, shorten};
use crate::syntax::Statement;

pub fn holds(host: &mut dyn Host, condition: &Expr) -> Result<bool> {
    Evaluator::new(host).value_as(condition, Value::holds)
}

/// The variable, or the part of one, that an expression names. Constants and registers are none.
pub fn variable(host: &mut dyn Host, expr: &Expr) -> Option<Object> {
    let object = Evaluator::new(host).object(expr).ok()?;
    let target = host.target();
    let (symbol, _) = Object::owner(&target.program, object.cell)?;
    (symbol.storage != Storage::Code && !is_device(target, object.cell)).then_some(object)
}

fn both(host: &mut dyn Host, sides: &[Expr; 2]) -> Result<(Value, Value)> {
    let mut evaluator = Evaluator::new(host);
    Ok((evaluator.value(&sides[0])?, evaluator.value(&sides[1])?))
}

pub fn assert(host: &mut dyn Host, statement: &Statement, condition: &Expr, tolerance: Option<&Expr>) -> Result {
    host.script().checks += 1;
    // Beside `::level`, a plain `level` can only be the script's.
    let mut told_apart = Vec::new();
    condition.walk(&mut |node| {
        if let Node::Name(name) = node
            && let Some(plain) = name.strip_prefix("::")
            && host.target().meanings.unambiguous.insert(plain.into())
        {
            told_apart.push(plain.to_owned());
        }
    });
    let verdict = judge(host, statement, condition, tolerance);
    for name in told_apart {
        host.target().meanings.unambiguous.remove(&*name);
    }
    verdict
}

fn judge(host: &mut dyn Host, statement: &Statement, condition: &Expr, tolerance: Option<&Expr>) -> Result {
    refuse_function(host, condition)?;
    let margin = tolerance.map(|tolerance| Evaluator::new(host).value(tolerance)).transpose()?;
    let is_true = match (&condition.node, &margin) {
        (Node::Binary(_, sides), Some(margin)) => {
            if margin.float()? < 0.0 {
                fail!("a tolerance cannot be negative");
            }
            let (left, right) = both(host, sides)?;
            data::difference(host.target(), &left, &right, Some(margin))?.is_none()
        }
        _ => holds(host, condition)?,
    };
    if is_true {
        return Ok(());
    }
    let text = &statement.line.text[condition.span.start..tolerance.unwrap_or(condition).span.end];
    let mut explanation = Explanation { statement, message: format!("assertion failed: {text}") };
    if !host.script().is_silent() {
        explanation.add(host, condition, margin.as_ref())?;
        tolerance.map(|tolerance| explanation.add_value(host, tolerance)).transpose()?;
    }
    Err(Error::failure(explanation.message).at(condition.span.start))
}

/// A function's name is true whatever the function does.
pub fn refuse_function(host: &mut dyn Host, condition: &Expr) -> Result {
    match &condition.node {
        Node::Binary(Op::And | Op::Or, sides) => sides.iter().try_for_each(|side| refuse_function(host, side)),
        Node::Unary(Op::Not, inner) => refuse_function(host, inner),
        Node::Name(name)
            if matches!(
                Evaluator::new(host).meaning(name),
                Ok(Operand::Object(Object { ty: Type::Function(_), .. }))
            ) =>
        {
            Err(Error::new(format!("{name} is a function; `call` it, and check `result`")).at(condition.span.start))
        }
        _ => Ok(()),
    }
}

/// The message of a check that has failed.
pub struct Explanation<'a> {
    pub statement: &'a Statement,
    pub message: String,
}

impl Explanation<'_> {
    /// Adds a line for each value that made a condition false.
    pub fn add(&mut self, host: &mut dyn Host, condition: &Expr, margin: Option<&Value>) -> Result {
        match &condition.node {
            Node::Binary(Op::And, sides) => {
                let culprit = usize::from(holds(host, &sides[0])?);
                self.add(host, &sides[culprit], None)
            }
            Node::Binary(Op::Or, sides) => sides.iter().try_for_each(|side| self.add(host, side, None)),
            Node::Binary(operator, sides) if operator.compares() || matches!(operator, Op::In | Op::BitAnd) => {
                let (left, right) = both(host, sides)?;
                let shown = data::show_pair(host.target(), &left, &right);
                self.add_shown(host, &sides[0], shorten(shown.0));
                self.add_shown(host, &sides[1], shorten(shown.1));
                if *operator == Op::Eq
                    && let Some((path, left, right)) = data::difference(host.target(), &left, &right, margin)?
                    && !path.is_empty()
                {
                    let (left, right) = data::show_pair(host.target(), &left, &right);
                    _ = write!(self.message, "\nthey first differ at {path}: {} and {}", shorten(left), shorten(right));
                }
                Ok(())
            }
            Node::Unary(Op::Not, inner) if matches!(inner.node, Node::Binary(..)) => self.add(host, inner, None),
            Node::Unary(Op::Not, inner) => self.add_value(host, inner),
            _ => self.add_value(host, condition),
        }
    }

    fn add_value(&mut self, host: &mut dyn Host, expr: &Expr) -> Result {
        let value = Evaluator::new(host).value(expr)?;
        let shown = brief(host, &value);
        self.add_shown(host, expr, shown);
        Ok(())
    }

    fn add_shown(&mut self, host: &mut dyn Host, expr: &Expr, shown: String) {
        let text = self.statement.quote(expr);
        let note = format!("\n{text} is {shown}");
        if text != shown && !matches!(expr.node, Node::Literal(_)) && !self.message.contains(&note) {
            self.message.push_str(&note);
            if let Some(variable) = variable(host, expr) {
                self.message.push_str(&note_writer(host.target(), &variable));
            }
        }
    }
}

/// Who last wrote a variable, in words that hold for every configuration.
fn note_writer(target: &mut Target, variable: &Object) -> String {
    match last_writer(target, variable) {
        Writer::Firmware(origin) if origin.position().line.is_none() && !target.program.functions().is_empty() => {
            ", last written by the start-up code or a library".into()
        }
        Writer::Firmware(origin) => format!(", last written by {}", origin.position()),
        Writer::Script(_) => ", last written by the script".into(),
        Writer::Nobody(_) => String::new(),
    }
}
