//! One page that needs nothing else: verdicts, differences, waveforms and coverage.
//!
//! It has no script. All that comes from the user passes through [`text`].

mod screens;
mod sides;
mod source;
mod waves;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::io;

use blessim_debug::coverage::Coverage;
use blessim_debug::describe::count;
use blessim_host::slashed;

use super::explain::describe;
use super::visible::{message, visible};
use super::{Report, Sink};
use crate::compare::Difference;
use crate::compare::image::is_png;
use crate::result::{Case, Failure, Summary, Verdict};

const STYLE: &str = include_str!("html/style.css");
/// Whatever slipped into the page could neither run nor fetch anything.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

/// Text as it is written in a page, in an element or in an attribute.
pub fn text(plain: &str) -> String {
    quick_xml::escape::escape(plain).into_owned()
}

/// The same for bytes, some of which may not show.
fn bytes(raw: &[u8]) -> String {
    text(&visible(raw))
}

/// The start of a page, up to its heading, which has a class of the style and is HTML already.
pub fn page(class: &str, title: &str) -> String {
    format!(
        "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8><meta http-equiv=Content-Security-Policy content=\"{POLICY}\">\n\
             <meta name=viewport content=\"width=device-width\"><title>blessim: {title}</title>\n<style>{STYLE}</style>\n\
             <h1>blessim <span class={class}>{title}</span></h1>\n"
    )
}

/// A verdict's word and class.
fn look(verdict: Verdict) -> (&'static str, &'static str) {
    match verdict {
        Verdict::Passed => ("passed", "good"),
        Verdict::Failed => ("failed", "bad"),
        Verdict::ExpectedFailure => ("xfail", "mixed"),
        Verdict::Blessed => ("blessed", "good"),
        Verdict::Pruned => ("pruned", "good"),
        Verdict::Skipped => ("skipped", "mixed"),
    }
}

pub struct Html {
    sink: Sink,
    configs: BTreeSet<String>,
    /// For each test or block in order, its name and the cell of each configuration.
    rows: Vec<(String, BTreeMap<String, String>)>,
    stories: Vec<String>,
    profiles: String,
    coverage: Coverage,
}

impl Html {
    pub fn new(sink: Sink) -> Self {
        let (configs, rows, stories, profiles, coverage) = Default::default();
        Self { sink, configs, rows, stories, profiles, coverage }
    }

    fn verdicts(&self) -> String {
        let heads = self
            .configs
            .iter()
            .map(|config| if config.is_empty() { "verdict".into() } else { bytes(config.as_bytes()) });
        let mut table = format!(
            "<table class=verdicts><tr><th>Test{}",
            heads.map(|head| format!("<th>{head}")).collect::<String>()
        );
        for (name, cells) in &self.rows {
            _ = write!(table, "\n<tr><td>{}", bytes(name.as_bytes()));
            table.extend(self.configs.iter().map(|config| cells.get(config).map_or("<td>", String::as_str)));
        }
        table + "</table>\n"
    }
}

impl Report for Html {
    fn test(&mut self, cases: &[Case]) -> io::Result<()> {
        let first_row = self.rows.len();
        for case in cases {
            self.coverage.add(&case.analysis.coverage);
            self.profiles.extend(super::profile::table(case).map(|table| format!("<pre>{}</pre>\n", text(&table))));
            let (word, class) = look(case.verdict);
            let mut cell = format!("<td class={class}>{word}");
            if !case.failures.is_empty() {
                cell = format!("<td class={class}><a href=#case{}>{word}</a>", self.stories.len());
                self.stories.push(story(case, self.stories.len()));
            }
            let (name, config) =
                (Case { config: None, ..case.clone() }.name(), case.config.clone().unwrap_or_default());
            // Blocks may share a name.
            let is_free = |row: &&mut (String, BTreeMap<_, _>)| row.0 == name && !row.1.contains_key(&config);
            match self.rows[first_row..].iter_mut().find(is_free) {
                Some(row) => _ = row.1.insert(config.clone(), cell),
                None => self.rows.push((name, [(config.clone(), cell)].into())),
            }
            self.configs.insert(config);
        }
        Ok(())
    }

    fn end(&mut self, summary: &Summary) -> io::Result<()> {
        let (class, title) = match summary.failed {
            0 => ("good", format!("{}, none failed", count(summary.total(), "result"))),
            failed => ("bad", format!("{failed} of {} failed", count(summary.total(), "result"))),
        };
        let mut page = page(class, &title);
        let sections = [
            ("Verdicts", self.verdicts()),
            ("Failures", self.stories.concat()),
            ("Coverage", source::coverage(&self.coverage)),
            ("Profiles", std::mem::take(&mut self.profiles)),
        ];
        page.extend(
            sections.iter().filter(|it| !it.1.is_empty()).map(|(title, body)| format!("<h2>{title}</h2>\n{body}")),
        );
        self.sink.write_all(page.as_bytes())?;
        self.sink.flush()
    }
}

/// All that is known of why a case failed.
fn story(case: &Case, number: usize) -> String {
    let ((word, class), name) = (look(case.verdict), bytes(case.name().as_bytes()));
    let open = if case.verdict == Verdict::Failed { " open" } else { "" };
    let mut story =
        format!("<details id=case{number}{open}><summary>{name} <span class={class}>{word}</span></summary>\n");
    for failure in &case.failures {
        _ = writeln!(story, "<pre>{}</pre>", text(&describe(failure)));
        let other = if let Failure::Disagrees(other, _) = failure { other } else { "baseline" };
        for Difference { file, old, new, finding } in failure.differences() {
            let title = |side: &str, is_there: bool| {
                let name = bytes(slashed(file).as_bytes());
                format!("{name}: {}{}", bytes(side.as_bytes()), if is_there { "" } else { " (no such file)" })
            };
            let titles = [title(other, old.is_some()), title("this run", new.is_some())];
            let [old, new] = [old, new].map(|side| side.as_deref().unwrap_or_default());
            story.extend(finding.iter().map(|finding| format!("<pre>{}</pre>\n", text(&message(&finding.text)))));
            let moment = finding.as_ref().and_then(|finding| finding.moment);
            let drawn = match &*crate::files::extension(file) {
                "vcd" => waves::draw(old, new, other, moment),
                "txt" | "png" => screens::side_by_side(&titles, old, new),
                _ => None,
            };
            let table = sides::side_by_side(titles, old, new);
            match drawn {
                Some(picture) if is_png(old) || is_png(new) => story += &picture,
                Some(picture) => _ = writeln!(story, "{picture}<details><summary>As text</summary>{table}</details>"),
                None => story += &table,
            }
            for cause in case.causes.iter().filter(|cause| cause.file == *file) {
                _ = writeln!(
                    story,
                    "<pre class=cause>{}</pre>",
                    text(&message(&format!("{}\n{}", cause.how, cause.lines.join("\n"))))
                );
            }
        }
    }
    story.extend(case.losses.iter().map(|loss| format!("<pre class=cause>{}</pre>\n", text(&message(loss)))));
    for output in case.evidence.iter().filter(|output| !output.new.as_deref().is_some_and(is_png)) {
        let tail = super::diff::tail(output.new.as_deref().unwrap_or_default(), 20, super::diff::Look::BRIEF);
        _ = writeln!(
            story,
            "<pre>the end of its {}:\n{}</pre>",
            bytes(slashed(&output.file).as_bytes()),
            text(&tail.join("\n"))
        );
    }
    story.extend(
        case.remedy.iter().map(|it| format!("<p>To accept these outputs: <code>{}</code></p>\n", text(&message(it)))),
    );
    story + "</details>\n"
}
