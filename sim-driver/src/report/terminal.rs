//! The report for people: what needs their attention, and a summary.

use std::io::{self, BufRead, IsTerminal, Write};
use std::time::Instant;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use blessim_debug::describe::count;
use indicatif::{ProgressBar, ProgressStyle};

use super::ci_log::without_commands;
use super::diff::Look;
use super::explain::explain;
use super::visible::{message, visible};
use super::{Report, Sink};
use crate::result::{Case, Summary, Verdict};

const BAD: Style = AnsiColor::Red.on_default().bold();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const NOTABLE: Style = AnsiColor::Yellow.on_default().bold();

pub struct Terminal {
    sink: Sink,
    look: Look,
    verbose: bool,
    profiles: bool,
    bar: ProgressBar,
    /// Times are shown to a person alone, so that a captured report is always the same.
    start: Option<Instant>,
    /// The cases that a review has shown and that stay as they were.
    rejected: Vec<String>,
}

/// What to do with a difference.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Accept,
    Reject,
    RejectAll,
}

impl Terminal {
    pub fn new(colour: clap::ColorChoice, verbose: bool, on_stderr: bool) -> Self {
        let (sink, automatic, is_terminal): (Sink, _, _) = if on_stderr {
            (Box::new(AutoStream::always(io::stderr())), AutoStream::choice(&io::stderr()), io::stderr().is_terminal())
        } else {
            (Box::new(AutoStream::always(io::stdout())), AutoStream::choice(&io::stdout()), io::stdout().is_terminal())
        };
        let colour = match colour {
            clap::ColorChoice::Auto => automatic != ColorChoice::Never,
            choice => choice == clap::ColorChoice::Always,
        };
        Self {
            sink,
            look: Look { colour, ..if verbose { Look::FULL } else { Look::BRIEF } },
            verbose,
            profiles: false,
            bar: ProgressBar::hidden(),
            start: is_terminal.then(Instant::now),
            rejected: Vec::new(),
        }
    }

    /// Has it show the profile of each test, or not.
    pub fn with_profiles(self, profiles: bool) -> Self {
        Self { profiles, ..self }
    }

    /// A bar for the workers to advance, which is drawn on a terminal only.
    pub fn progress(&mut self, tests: usize) -> ProgressBar {
        if self.start.is_some() {
            let style =
                ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {msg}").expect("the template is valid");
            self.bar = ProgressBar::new(tests as u64).with_style(style);
            self.bar.enable_steady_tick(std::time::Duration::from_millis(200));
        }
        self.bar.clone()
    }

    pub fn say(&mut self, text: &str) -> io::Result<()> {
        self.bar.suspend(|| self.sink.write_all(&without_commands(text.as_bytes())).and_then(|()| self.sink.flush()))
    }

    /// Prints the last line.
    pub fn conclude(&mut self, has_passed: bool, summary: &str) -> io::Result<()> {
        self.bar.finish_and_clear();
        let verdict = if has_passed { self.look.paint(GOOD, "ok") } else { self.look.paint(BAD, "FAILED") };
        let time = self.start.map(|start| format!(" in {:.2} s", start.elapsed().as_secs_f64())).unwrap_or_default();
        self.say(&format!("{verdict}: {summary}{time}\n"))
    }

    /// Shows the cases that wait for one baseline, and asks about it.
    pub fn review(&mut self, cases: &[&Case], question: &str) -> io::Result<Answer> {
        let shown: Vec<_> = cases.iter().map(|&case| Case { remedy: None, ..case.clone() }).collect();
        self.say(&self.render(&shown))?;
        loop {
            self.say(&format!("{} [y]es, [n]o, [q]uit: ", message(question)))?;
            let mut line = String::new();
            let is_over = io::stdin().lock().read_line(&mut line)? == 0;
            if is_over || !io::stdin().is_terminal() {
                self.say(&format!("{}\n", message(line.trim())))?;
            }
            let answer = match line.trim().to_lowercase().as_str() {
                "y" | "yes" => return Ok(Answer::Accept),
                "n" | "no" => Answer::Reject,
                "q" | "quit" => Answer::RejectAll,
                _ if is_over => Answer::RejectAll,
                _ => continue,
            };
            self.rejected = cases.iter().map(|case| case.name()).chain(self.rejected.drain(..)).collect();
            return Ok(answer);
        }
    }

    /// What goes under a case's heading, or `None` if it needs no heading either.
    fn body(&self, case: &Case) -> Option<Vec<String>> {
        let log = case.log.iter().filter(|_| self.verbose);
        let mut lines: Vec<_> = log.chain(&case.notes).flat_map(|text| text.lines()).map(message).collect();
        match case.verdict {
            Verdict::Failed if self.rejected.contains(&case.name()) => lines.push("not accepted".into()),
            Verdict::Failed => lines.extend(explain(case, self.look)),
            Verdict::ExpectedFailure if self.verbose => {
                lines.extend(case.excuse.iter().map(|why| format!("known: {}", visible(why.as_bytes()))));
                lines.extend(explain(case, self.look));
            }
            _ => {}
        }
        let is_news = matches!(case.verdict, Verdict::Failed | Verdict::Blessed | Verdict::Pruned);
        (is_news || self.verbose || !lines.is_empty()).then_some(lines)
    }

    fn render(&self, cases: &[Case]) -> String {
        // Configurations with the same story are told of once.
        let mut stories: Vec<(Vec<&Case>, Vec<String>)> = Vec::new();
        for (case, body) in cases.iter().filter_map(|case| Some((case, self.body(case)?))) {
            let is_like = |first: &Case| (first.verdict, &first.block) == (case.verdict, &case.block);
            match stories.iter_mut().find(|(cases, told)| is_like(cases[0]) && *told == body) {
                Some((cases, _)) => cases.push(case),
                None => stories.push((vec![case], body)),
            }
        }
        let mut text = String::new();
        for (cases, body) in stories {
            let (word, style) = match cases[0].verdict {
                Verdict::Passed => ("ok", GOOD),
                Verdict::Failed => ("FAIL", BAD),
                Verdict::ExpectedFailure => ("xfail", NOTABLE),
                Verdict::Blessed => ("blessed", GOOD),
                Verdict::Pruned => ("pruned", GOOD),
                Verdict::Skipped => ("skipped", NOTABLE),
            };
            let configs: Vec<_> = cases.iter().filter_map(|case| case.config.as_deref()).collect();
            let all = Case { config: cases[0].config.as_ref().map(|_| configs.join(",")), ..cases[0].clone() };
            text += &format!("{} {}\n", self.look.paint(style, word), visible(all.name().as_bytes()));
            text.extend(body.iter().map(|line| if line.is_empty() { "\n".into() } else { format!("  {line}\n") }));
            text.extend((all.verdict == Verdict::Failed).then_some('\n'));
        }
        text
    }
}

impl Report for Terminal {
    fn test(&mut self, cases: &[Case]) -> io::Result<()> {
        let mut text = self.render(cases);
        text.extend(cases.iter().filter(|_| self.profiles).filter_map(super::profile::table));
        if text.is_empty() { Ok(()) } else { self.say(&text) }
    }

    fn end(&mut self, summary: &Summary) -> io::Result<()> {
        let Summary { passed, failed, expected_failures, blessed, pruned, skipped } = *summary;
        let counts = [(failed, "failed"), (blessed, "blessed"), (pruned, "pruned"), (skipped, "not run")];
        let mut parts = vec![format!("{passed} passed")];
        parts.extend(counts.iter().filter(|count| count.0 > 0).map(|(count, what)| format!("{count} {what}")));
        parts.extend((expected_failures > 0).then(|| count(expected_failures, "expected failure")));
        self.conclude(failed == 0, &parts.join(", "))
    }
}
