//! A page with the score of each file, and its source with the mutants under their lines.

use std::fmt::Write as _;
use std::io::{self, Write};

use blessim_program::read_source;

use super::{Tried, number_with, score, summary, way_to_look};
use crate::mutate::mutant::Status;
use crate::report::coverage::percent;
use crate::report::html::{page, text};
use crate::report::{Sink, message, visible};

fn row(name: &str, tried: &[Tried]) -> String {
    let score = score(tried);
    let [survived, unreached] = [Status::Survived, Status::Unreached].map(|status| number_with(tried, status));
    let (caught, of, share) = (score.reached, score.of, percent(score));
    format!(
        "<tr><td>{name}<td><meter value={caught} max={of}></meter> {share} <small>{caught}/{of}</small><td>{survived}<td>{unreached}\n"
    )
}

fn source(source: &str, tried: &[Tried], command: &str) -> String {
    let mut table = String::from("<table class=source>\n");
    for (number, line) in (1..).zip(source.lines()) {
        let own: Vec<_> = tried.iter().copied().filter(|(mutant, _)| mutant.start.0 == number).collect();
        let score = score(&own);
        let class = match score.of {
            0 => "same",
            of if score.reached == of => "good",
            _ if number_with(&own, Status::Survived) == 0 => "mixed",
            _ => "bad",
        };
        let note = if score.of == 0 { String::new() } else { format!("{} of {} caught", score.reached, score.of) };
        _ = writeln!(
            table,
            "<tr class={class}><td class=number>{number}<td>{}<td class=note>{note}",
            text(&message(line))
        );
        for (mutant, outcome) in own.into_iter().filter(|(_, outcome)| outcome.status.is_noticed() == Some(false)) {
            let reached =
                (!outcome.reached_by.is_empty()).then(|| format!("Reached by {}", outcome.reached_by.join(", ")));
            let look = format!("To look at it: {}", way_to_look(command, mutant));
            let more = [outcome.reason.clone(), reached.unwrap_or_default(), look].join("\n");
            let head = text(&format!("{}: {}", outcome.status.words(), mutant.description));
            let more = text(&message(more.trim_start()));
            _ = writeln!(table, "<tr><td><td colspan=2><details><summary>{head}</summary>{more}</details>");
        }
    }
    table + "</table>"
}

pub fn write(mut sink: Sink, tried: &[Tried], command: &str) -> io::Result<()> {
    let mut table = String::from("<table class=verdicts><tr><th>File<th>Caught<th>Survived<th>Not reached\n");
    let mut files = String::new();
    for (number, tried) in tried.chunk_by(|a, b| a.0.file.path == b.0.file.path).enumerate() {
        let (file, score) = (&tried[0].0.file, score(tried));
        let (name, open) = (text(&visible(file.shown.as_bytes())), if score.reached < score.of { " open" } else { "" });
        table += &row(&format!("<a href=#file{number}>{name}</a>"), tried);
        let body = source(&read_source(&file.path)?, tried, command);
        _ = writeln!(files, "<details id=file{number}{open}><summary>{name}</summary>{body}</details>");
    }
    let (all, total) = (score(tried), row("Total", tried));
    let is_good = all.reached == all.of && number_with(tried, Status::Untried) == 0;
    let head = page(if is_good { "good" } else { "bad" }, &text(&summary(tried)));
    write!(sink, "{head}<h2>Mutants</h2>\n{table}{total}</table>\n{files}")?;
    sink.flush()
}
