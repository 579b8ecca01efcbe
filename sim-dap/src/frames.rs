//! The call stack, and the exception that it may be stopped at.

use std::path::{Path, PathBuf};

use blessim_debug::lines::{self, SourceLine};
use blessim_debug::{Error, Result, Target, frames};
use blessim_program::Link;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::wire::Request;

/// The number of the only thread.
pub const THREAD: u32 = 1;
/// The number of the frame that stands for a script's line. Those of the firmware count from 1.
const SCRIPT_FRAME: usize = frames::ALL + 1;

/// How the client counts lines and columns.
#[derive(Clone, Copy, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Numbering {
    lines_start_at1: bool,
    columns_start_at1: bool,
}

impl Default for Numbering {
    fn default() -> Self {
        Self { lines_start_at1: true, columns_start_at1: true }
    }
}

impl Numbering {
    pub fn for_client(self, line: u32) -> u32 {
        line.saturating_sub((!self.lines_start_at1).into())
    }

    pub fn of_client(self, line: u32) -> u32 {
        line.saturating_add((!self.lines_start_at1).into())
    }
}

/// A crash of the firmware, or a failed check.
pub struct Failure {
    /// The name of its filter.
    pub kind: &'static str,
    pub message: String,
    /// The script and its line.
    pub place: Option<(PathBuf, usize)>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Arguments {
    start_frame: usize,
    levels: usize,
}

/// The depth of the frame with this id, where 0 is the innermost. It is `None` for the script's frame, which has no locals.
pub fn depth(id: Option<usize>) -> Option<usize> {
    id.map_or(Some(0), |id| (id != SCRIPT_FRAME).then(|| id.saturating_sub(1)))
}

/// The source of a line, if its file was found.
pub fn source(line: &SourceLine) -> Option<Value> {
    line.file.path.as_deref().map(source_at)
}

fn source_at(path: &Path) -> Value {
    json!({ "name": path.file_name().map(|name| name.to_string_lossy()), "path": path.to_string_lossy() })
}

pub fn stack_trace(
    target: &mut Target,
    request: &Request,
    failure: Option<&Failure>,
    numbering: Numbering,
) -> Result<Value> {
    let Arguments { start_frame, levels } = request.arguments()?;
    let column = u8::from(numbering.columns_start_at1);
    let script = failure.and_then(|failure| failure.place.as_ref()).map(|(file, line)| {
        let (source, line) = (source_at(&std::path::absolute(file).unwrap_or(file.clone())), *line as u32);
        json!({ "id": SCRIPT_FRAME, "name": "script", "source": source, "line": numbering.for_client(line), "column": column })
    });
    let activations = frames::activations(target, frames::ALL);
    let total = activations.len() + script.iter().len();
    let firmware = activations.into_iter().zip(1usize..).map(|(activation, id)| {
        let position = lines::describe(target, activation.address);
        let name = match (&position.routine, &position.line) {
            (Some((name, _)), Some(_)) => name.clone(),
            _ => position.to_string(),
        };
        let place = position.line.as_ref().and_then(|line| Some((source(line)?, numbering.for_client(line.number))));
        let (source, line) = place.unzip();
        json!({
            "id": id,
            "name": if activation.link == Link::Interrupt { name + " (interrupted)" } else { name },
            "source": source,
            "line": line.unwrap_or(0),
            "column": line.map_or(0, |_| column),
            "instructionPointerReference": format!("{:#06x}", activation.address),
        })
    });
    let wanted = script.into_iter().chain(firmware).skip(start_frame).take(if levels == 0 { total } else { levels });
    Ok(json!({ "stackFrames": wanted.collect::<Vec<_>>(), "totalFrames": total }))
}

pub fn exception_info(failure: Option<&Failure>) -> Result<Value> {
    let failure = failure.ok_or(Error::new("the firmware is not stopped at an exception"))?;
    let id = if failure.place.is_some() { "failed check" } else { "fault" };
    Ok(json!({ "exceptionId": id, "description": failure.message, "breakMode": "always" }))
}
