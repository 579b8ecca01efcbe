//! Hovers, watches and the debug console.

use blessim_console::{Captured, Controls};
use blessim_debug::eval::Scope;
use blessim_debug::{Result, fail};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::frames;
use crate::motion::Motion;
use crate::variables::{Format, Node, Variables};
use crate::wire::{Client, Request};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    expression: String,
    frame_id: Option<usize>,
    context: Option<String>,
    value: Option<String>,
    format: Option<Format>,
}

/// Answers `evaluate`, and says whether a command has told the firmware to go on.
pub fn evaluate(
    controls: &mut dyn Controls,
    client: &Client,
    variables: &mut Variables,
    motion: &mut Motion,
    request: &Request,
) -> Result<(Value, bool)> {
    let Arguments { expression, frame_id, context, format, .. } = request.arguments()?;
    let node = Node::Expression(frames::depth(frame_id), expression.clone());
    match variables.describe(controls.scope(), node, format.unwrap_or_default()) {
        Ok(mut fields) => {
            fields["result"] = fields["value"].take();
            Ok((fields, false))
        }
        // What is no expression may be a command.
        Err(_) if context.as_deref() == Some("repl") => {
            let run = |controls: &mut dyn Controls| run_commands(controls, client, &expression);
            let (result, goes_on) =
                if controls.only_reads(&expression) { run(controls) } else { motion.change(controls, run) }?;
            Ok((json!({ "result": result, "variablesReference": 0 }), goes_on))
        }
        Err(error) => Err(error),
    }
}

fn run_commands(controls: &mut dyn Controls, client: &Client, text: &str) -> Result<(String, bool)> {
    let (answers, errors) = (Captured::default(), Captured::default());
    client.set_pause_button(Some(controls.debugger().pause_button()));
    let goes_on = controls.type_in(text, Box::new(answers.clone()), Box::new(errors.clone()));
    client.set_pause_button(None);
    controls.debugger().pause_button().release();
    let [answers, errors] = [answers, errors].map(|it| String::from_utf8_lossy(&it.take()).trim_end().to_owned());
    if !errors.is_empty() {
        fail!("{}", format!("{answers}\n{errors}").trim_start());
    }
    Ok((answers, goes_on))
}

/// Answers `setExpression`.
pub fn set(scope: &mut dyn Scope, variables: &mut Variables, request: &Request) -> Result<Value> {
    let Arguments { expression, frame_id, value: Some(value), format, .. } = request.arguments()? else {
        fail!("setExpression: missing field `value`");
    };
    let node = Node::Expression(frames::depth(frame_id), expression);
    node.set(scope, &value)?;
    variables.describe(scope, node, format.unwrap_or_default())
}
