//! One JSON document with every case.

use std::io::{self, Write};

use blessim_debug::findings::Site;
use serde::Serialize;

use super::explain::{describe, details};
use super::{Report, Sink};
use crate::files::slashed;
use crate::result::{Case, Failure, Summary, Verdict};

pub struct Json {
    sink: Sink,
    cases: Vec<Entry>,
}

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    ok: bool,
    summary: &'a Summary,
    cases: &'a [Entry],
}

#[derive(Serialize)]
struct Entry {
    name: String,
    test: String,
    config: Option<String>,
    block: Option<String>,
    verdict: Verdict,
    seconds: f64,
    failures: Vec<Reason>,
    details: String,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Reason {
    kind: String,
    message: String,
    files: Vec<String>,
    #[serde(flatten)]
    found: Option<Found>,
}

/// What only a finding has.
#[derive(Serialize)]
struct Found {
    subject: String,
    sites: Vec<Place>,
    command: Option<String>,
}

#[derive(Serialize)]
struct Place {
    file: Option<String>,
    line: Option<u32>,
    function: Option<String>,
    label: String,
}

impl Json {
    pub fn new(sink: Sink) -> Self {
        Self { sink, cases: Vec::new() }
    }
}

fn reason(failure: &Failure) -> Reason {
    let files = failure.differences().iter().map(|difference| slashed(&difference.file)).collect();
    let place = |site: &Site| Place {
        file: site.line.map(|_| site.name.clone()),
        line: site.line,
        function: site.function.clone(),
        label: site.label.clone(),
    };
    let found = match failure {
        Failure::Finding(finding, command) => Some(Found {
            subject: finding.subject.clone(),
            sites: finding.sites.iter().map(place).collect(),
            command: command.clone(),
        }),
        _ => None,
    };
    Reason { kind: failure.kind().into(), message: describe(failure), files, found }
}

impl Report for Json {
    fn test(&mut self, cases: &[Case]) -> io::Result<()> {
        self.cases.extend(cases.iter().map(|case| Entry {
            name: case.name(),
            test: case.test.clone(),
            config: case.config.clone(),
            block: case.block.clone(),
            verdict: case.verdict,
            seconds: case.time.as_secs_f64(),
            failures: case.failures.iter().map(reason).collect(),
            details: details(case),
            notes: case.notes.clone(),
        }));
        Ok(())
    }

    fn end(&mut self, summary: &Summary) -> io::Result<()> {
        let document = Document { version: 1, ok: summary.failed == 0, summary, cases: &self.cases };
        serde_json::to_writer_pretty(&mut self.sink, &document)?;
        writeln!(self.sink)?;
        self.sink.flush()
    }
}
