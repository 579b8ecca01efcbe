//! `for`: over a range, a list or the rows of a table. Every turn runs, whichever fail, except in a trial.

use std::sync::Arc;

use blessim_debug::eval::{Evaluator, is_c_name};
use blessim_debug::expr::{Expr, Node, Op, Tokens, expression};
use blessim_debug::value::Value;
use blessim_debug::{Error, Result};

use super::{execute_all, execute_in, stub, take_step};
use crate::flow::{Flow, Halt, halt};
use crate::host::Host;
use crate::script::Context;
use crate::syntax::Statement;
use crate::table::{Number, Table};

/// What each row of a table may print without counting against a limit on the output.
const OUTPUT_OF_A_ROW: u64 = 256;

/// A loop that is under way.
struct Loop<'a> {
    statement: &'a Statement,
    name: &'a Arc<str>,
    has_turned: bool,
    has_failed: bool,
}

pub fn repeat(host: &mut dyn Host, statement: &Statement, name: &Arc<str>, source: &Expr) -> Flow {
    let mut state = Loop { statement, name, has_turned: false, has_failed: false };
    match Evaluator::new(host).value(source)? {
        Value::Text(file) => state.each_row(host, &String::from_utf8_lossy(&file))?,
        Value::Bytes(bytes) => {
            // An input may be empty, and its block has others.
            state.has_turned = true;
            bytes.iter().try_for_each(|&byte| state.turn_with(host, byte.into()))?
        }
        Value::Data(data) => {
            let elements = data.elements(&host.target().program);
            elements.into_iter().try_for_each(|value| state.turn_with(host, value))?
        }
        source => match source.plain() {
            Value::List(items) => items.iter().try_for_each(|item| state.each_value(host, item))?,
            _ => state.each_value(host, &source)?,
        },
    }
    if !state.has_turned {
        halt!("this loop has nothing to run over: {} is empty", statement.quote(source));
    }
    if state.has_failed { Err(Halt::Failed) } else { Ok(()) }
}

impl Loop<'_> {
    /// Takes a turn for a value or, if it is a range, for each number in it.
    fn each_value(&mut self, host: &mut dyn Host, item: &Value) -> Flow {
        let Value::Range(ends) = item.plain() else { return self.turn_with(host, item.clone()) };
        let typed = |n| match ends[0].plain() {
            Value::Typed(_, ty) => Value::Typed(n, ty.clone()),
            _ => Value::Int(n),
        };
        (ends[0].int()?..=ends[1].int()?).try_for_each(|n| self.turn_with(host, typed(n)))
    }

    fn turn_with(&mut self, host: &mut dyn Host, value: Value) -> Flow {
        self.turn(host, Context::Turn(self.name.clone(), value.clone()), value)
    }

    fn turn(&mut self, host: &mut dyn Host, context: Context, value: Value) -> Flow {
        self.has_turned = true;
        take_step(host, self.statement)?;
        let first_stub = stub::next_number(host);
        let locals = &mut host.script().names.locals;
        let at = locals.len();
        locals.push((self.name.clone(), value.bind()));
        let flow = execute_in(host, context, |host| {
            let flow = execute_all(host, self.statement.block());
            stub::judge(host, first_stub, flow.is_ok()).and(flow)
        });
        host.script().names.locals.remove(at);
        match flow {
            Err(Halt::Failed) if !host.script().nesting.too_deep && host.script().trial.is_none() => {
                self.has_failed = true
            }
            Err(Halt::Return(_)) if self.has_failed => return Err(Halt::Failed),
            flow => flow?,
        }
        Ok(())
    }

    /// The columns that the loop's block names.
    fn wanted_columns(&self) -> Vec<Arc<str>> {
        let mut wanted = Vec::new();
        self.statement.walk_nodes(&mut |node| {
            if let Node::Member(row, column) = node
                && matches!(&row.node, Node::Name(row) if row == self.name)
                && !wanted.contains(column)
            {
                wanted.push(column.clone());
            }
        });
        wanted
    }

    fn each_row(&mut self, host: &mut dyn Host, source: &str) -> Flow {
        let (file, sheet) = match source.rsplit_once('#') {
            Some((file, sheet)) if file.to_lowercase().ends_with(".xlsx") => (file, Some(sheet)),
            _ => (source, None),
        };
        let wanted = self.wanted_columns();
        let table = Table::parse(&host.read_file(file)?, sheet, &wanted);
        let table = table.map_err(|error| Error::new(format!("cannot use {source}: {}", error.message)))?;
        let source = Arc::<str>::from(source);
        for row in &table.rows {
            if let Some((column, _)) = table.columns.iter().find(|(column, position)| {
                row.cell(*position).contains(char::REPLACEMENT_CHARACTER)
                    && (wanted.is_empty() || wanted.contains(column))
            }) {
                halt!(
                    "column `{column}` in row {} of {source} is not UTF-8; save the table as UTF-8 or as xlsx",
                    row.number
                );
            }
            let cells = table
                .columns
                .iter()
                .map(|(column, position)| (column.clone(), entry(host, &table, row.cell(*position))));
            let cells = Value::Fields(cells.collect());
            host.allow_output(OUTPUT_OF_A_ROW);
            self.turn(host, Context::Row(source.clone(), row.number, cells.clone()), cells)?;
        }
        Ok(())
    }
}

/// A cell is a number, or a name, a range or a list that means something here, or else text.
fn entry(host: &mut dyn Host, table: &Table, text: &str) -> Value {
    let meaning = match table.number(text) {
        Some(Number::Int(value)) => Value::Int(value),
        Some(Number::Float(value)) => Value::Float(value),
        None => written_value(host, text).ok().flatten().unwrap_or_else(|| Value::Text(text.as_bytes().into())),
    };
    Value::Entry(Arc::new((text.into(), meaning)))
}

fn written_value(host: &mut dyn Host, text: &str) -> Result<Option<Value>> {
    let mut tokens = Tokens::new(text, 0);
    let expr = expression(&mut tokens)?;
    // Accountants write a negative number in brackets.
    let mut plain = tokens.rest().is_empty() && !text.starts_with('(');
    // A date such as 2024-01-05 is no subtraction, and nor is 1.000 a number to guess at.
    expr.walk(&mut |node| {
        plain &= match node {
            Node::Binary(operator, _) => matches!(operator, Op::Range | Op::BitOr),
            // The chip's names are too short to be meant.
            Node::Name(name) => {
                &**name == "NULL" || host.script().names.binding(name).is_some() || is_c_name(host.target(), name)
            }
            Node::Literal(Value::Float(_)) => !matches!(expr.node, Node::Literal(_) | Node::Unary(..)),
            Node::Macro(..) => false,
            _ => true,
        }
    });
    plain.then(|| Evaluator::new(host).value(&expr)).transpose()
}
