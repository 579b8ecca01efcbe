//! A place at which a run is suspended, and the rules for when.

use blessim_core::trace::Trigger;
use blessim_core::{Direction, Stop};

use crate::data;
use crate::error::{Result, clip, fail};
use crate::eval::{Evaluator, check_names};
use crate::expr::{self, Dialect, Expr};
use crate::target::Target;
use crate::value::{Object, Value};
use crate::watches::Watches;

/// What a [`Point`] is on.
#[derive(Clone)]
pub enum Site {
    /// The instruction at an address.
    Code(u32),
    /// Accesses of an object, in these directions.
    Data(Object, &'static [Direction]),
}

/// A breakpoint as editors know it.
#[derive(Clone)]
pub struct Point {
    /// The front end's number for it.
    pub id: u32,
    site: Site,
    pub(super) triggers: Vec<Trigger>,
    condition: Option<Expr>,
    /// Which hits count, given the number of the hit and this number.
    rule: (fn(u64, u64) -> bool, u64),
    hits: u64,
    /// What it logs in place of suspending the run: texts, each with an expression to show after it.
    message: Option<Vec<(String, Option<Expr>)>>,
}

impl Point {
    /// One that suspends the run at every hit.
    pub fn new(target: &Target, id: u32, site: Site) -> Result<Self> {
        let triggers = match &site {
            Site::Code(address) => vec![Trigger::Fetch(*address)],
            Site::Data(object, directions) => {
                let accesses =
                    directions.iter().flat_map(|&direction| object.cells().map(move |cell| (cell, direction)));
                let trigger = |(cell, direction)| {
                    let wire = target.machine.architecture().wire(cell, direction)?;
                    Some(Trigger::Access(wire.space, wire.address, direction))
                };
                accesses.filter_map(trigger).collect()
            }
        };
        if triggers.is_empty() {
            fail!("this is not in memory that the firmware reads or writes");
        }
        Ok(Self { id, site, triggers, condition: None, rule: (|_, _| true, 0), hits: 0, message: None })
    }

    /// Only hits at which an expression holds count.
    pub fn set_condition(&mut self, target: &mut Target, text: &str) -> Result {
        self.condition = Some(self.parse(target, text)?);
        Ok(())
    }

    /// Only some of those do: `5` or `== 5` for the fifth, `>= 5`, `> 5`, `< 5`, `<= 5`, or `% 5` for every fifth.
    pub fn set_hit_rule(&mut self, text: &str) -> Result {
        let (operator, number) = text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(text.len()));
        let test: Option<fn(u64, u64) -> bool> = match operator.trim() {
            "" | "=" | "==" => Some(|hit, count| hit == count),
            ">=" => Some(|hit, count| hit >= count),
            ">" => Some(|hit, count| hit > count),
            "<=" => Some(|hit, count| hit <= count),
            "<" => Some(|hit, count| hit < count),
            "%" => Some(u64::is_multiple_of),
            _ => None,
        };
        let Some(rule) = test.zip(number.trim().parse().ok()) else {
            fail!("`{}` is no count of hits; write one such as 5, >= 5 or % 5", clip(text));
        };
        self.rule = rule;
        Ok(())
    }

    /// A hit logs a text, with the values of the expressions that are in braces, and the run goes on.
    pub fn set_message(&mut self, target: &mut Target, mut text: &str) -> Result {
        let mut pieces = Vec::new();
        while let Some((before, rest)) = text.split_once('{')
            && let Some((inside, after)) = rest.split_once('}')
        {
            pieces.push((before.into(), Some(self.parse(target, inside)?)));
            text = after;
        }
        pieces.push((text.into(), None));
        self.message = Some(pieces);
        Ok(())
    }

    fn parse(&self, target: &mut Target, text: &str) -> Result<Expr> {
        let expr = expr::parse(text, 0, Dialect::Script)?;
        check_names(target, &expr, if let Site::Code(address) = self.site { Some(address) } else { None })?;
        Ok(expr)
    }

    /// Whether a stop is a hit at which the condition holds.
    pub(super) fn is_hit(&self, target: &mut Target, stop: Stop, watches: &Watches) -> Result<bool> {
        let is_reached = match (&self.site, stop) {
            (&Site::Code(address), Stop::Breakpoint) => target.machine.linked_pc() == address,
            (Site::Data(object, _), Stop::Watch(hit)) => {
                self.triggers.contains(&Trigger::Access(hit.space, hit.address, hit.direction))
                    && (hit.direction == Direction::Read || watches.completes_write(target, &hit, object))
            }
            _ => false,
        };
        match &self.condition {
            Some(condition) if is_reached => Evaluator::in_frame(target, 0).value_as(condition, Value::holds),
            _ => Ok(is_reached),
        }
    }

    /// Counts a hit, and says whether it is one of those that were asked for.
    pub(super) fn count_hit(&mut self) -> bool {
        self.hits += 1;
        self.rule.0(self.hits, self.rule.1)
    }

    pub(super) fn only_logs(&self) -> bool {
        self.message.is_some()
    }

    /// Its message as of now, if it has one.
    pub(super) fn log(&self, target: &mut Target) -> Option<String> {
        let mut show = |expr: &Expr| match Evaluator::in_frame(target, 0).value(expr) {
            Ok(value) => data::show(target, &value),
            Err(error) => format!("<{error}>"),
        };
        let pieces = self.message.as_ref()?.iter();
        Some(pieces.map(|(text, expr)| text.clone() + &expr.as_ref().map(&mut show).unwrap_or_default()).collect())
    }
}
