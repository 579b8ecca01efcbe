//! The report of mutation-testing-report-schema, which Stryker's viewer and dashboard read.

use std::collections::BTreeSet;
use std::io::{self, Write};

use blessim_program::read_source;
use serde_json::{Map, Value, json};

use super::{Tried, way_to_look};
use crate::mutate::mutant::{Position, Status};
use crate::report::Sink;

/// The scores from which a viewer shows green, and yellow.
const THRESHOLDS: [u32; 2] = [80, 60];

fn mutant((mutant, outcome): Tried, command: &str) -> Value {
    let status = match outcome.status {
        Status::Caught => "Killed",
        Status::Hung => "Timeout",
        Status::Survived => "Survived",
        Status::Unreached => "NoCoverage",
        Status::Unbuilt => "CompileError",
        Status::Untestable => "RuntimeError",
        Status::Same | Status::Marked => "Ignored",
        Status::Untried => "Pending",
    };
    let look = (outcome.status.is_noticed() == Some(false))
        .then(|| format!("To look at it: {}", way_to_look(command, mutant)));
    let reason = if outcome.reason.is_empty() { outcome.status.words() } else { &outcome.reason };
    let position = |(line, column): Position| json!({ "line": line, "column": column });
    json!({
        "id": mutant.id,
        "mutatorName": format!("{:?}", mutant.change.kind),
        "location": { "start": position(mutant.start), "end": position(mutant.end) },
        "replacement": mutant.change.text,
        "description": mutant.description,
        "status": status,
        "statusReason": Vec::from_iter([reason].into_iter().chain(look.as_deref())).join("\n"),
        "coveredBy": outcome.reached_by,
        "killedBy": Vec::from_iter(&outcome.caught_by),
    })
}

pub fn write(mut sink: Sink, tried: &[Tried], command: &str) -> io::Result<()> {
    let mut files = Map::new();
    for tried in tried.chunk_by(|a, b| a.0.file.path == b.0.file.path) {
        let (file, mutants) = (&tried[0].0.file, Vec::from_iter(tried.iter().map(|&it| mutant(it, command))));
        files.insert(
            file.shown.clone(),
            json!({ "language": "c", "source": read_source(&file.path)?, "mutants": mutants }),
        );
    }
    let names: BTreeSet<_> = tried.iter().flat_map(|(_, it)| it.reached_by.iter().chain(&it.caught_by)).collect();
    let tests: Vec<_> = names.iter().map(|name| json!({ "id": name, "name": name })).collect();
    let report = json!({
        "schemaVersion": "2",
        "thresholds": { "high": THRESHOLDS[0], "low": THRESHOLDS[1] },
        "framework": { "name": "blessim", "version": env!("CARGO_PKG_VERSION") },
        "files": files,
        "testFiles": { "": { "tests": tests } },
    });
    writeln!(sink, "{report:#}")?;
    sink.flush()
}
