//! Showing what became of the mutants.

mod html;
mod json;

use std::io;
use std::path::Path;

use blessim_debug::coverage::Ratio;
use blessim_debug::describe::count;
use indicatif::ProgressBar;

use super::args::MutateArgs;
use super::mutant::{Mutant, Outcome, Status};
use crate::error::{At, Error, Result};
use crate::process::quote;
use crate::report::coverage::percent;
use crate::report::{Github, Junit, Report, STDOUT, Sink, Terminal, message, open_sinks, visible};
use crate::result::{Case, Failure, Summary, Verdict};

/// A mutant that has been dealt with.
pub type Tried<'a> = (&'a Mutant, &'a Outcome);

/// Writes a whole report. It is given the start of the command that opens a mutant in the console.
type Format = fn(Sink, &[Tried], &str) -> io::Result<()>;

/// All the reports that were asked for.
pub struct Reports {
    terminal: Terminal,
    verbose: bool,
    fail_under: Option<f64>,
    /// The command that opens a mutant in the console, without the mutant.
    command: String,
    /// Each with the name of where it goes.
    others: Vec<(String, Sink, Format)>,
}

/// How many of the mutants that count were noticed.
fn score(tried: &[Tried]) -> Ratio {
    let counted = tried.iter().filter_map(|(_, outcome)| outcome.status.is_noticed());
    Ratio { reached: counted.clone().filter(|&is_noticed| is_noticed).count(), of: counted.count() }
}

fn number_with(tried: &[Tried], status: Status) -> usize {
    tried.iter().filter(|(_, outcome)| outcome.status == status).count()
}

/// The score, and what was not counted.
fn summary(tried: &[Tried]) -> String {
    let tally = |statuses: &[Status]| {
        let numbers = statuses.iter().map(|&status| (number_with(tried, status), status.words()));
        numbers.filter(|it| it.0 > 0).map(|(number, words)| format!(", {number} {words}")).collect::<String>()
    };
    let score = score(tried);
    let caught = match score.of {
        0 => "no mutant counts".into(),
        of => format!("{} of {} caught ({})", score.reached, count(of, "mutant"), percent(score)),
    };
    let others =
        tally(&[Status::Same, Status::Unbuilt, Status::Untestable, Status::Marked]).replacen(',', "; not counted:", 1);
    format!("{caught}{}{others}", tally(&[Status::Survived, Status::Unreached, Status::Untried]))
}

/// As a compiler writes an error, with what more is known under it.
fn finding((mutant, outcome): Tried) -> String {
    let by = outcome.caught_by.iter().map(|case| format!("by {case}: "));
    let reason = message(&by.chain([outcome.reason.clone()]).collect::<String>());
    let notes: String = reason.lines().map(|line| format!("\n  {line}")).collect();
    format!("{}: {}: {}{notes}", mutant.place(), outcome.status.words(), mutant.description)
}

fn way_to_look(command: &str, mutant: &Mutant) -> String {
    visible(format!("{command} {}", quote([&mutant.id])).as_bytes())
}

/// Gives a report of tests a case for each mutant, which fails if no test has noticed it.
fn as_tests(report: &mut dyn Report, tried: &[Tried], command: &str) -> io::Result<()> {
    let case = |&(mutant, outcome): &Tried| {
        let verdict = match (outcome.status.is_noticed(), outcome.status) {
            (Some(true), _) => Verdict::Passed,
            (Some(false), _) => Verdict::Failed,
            (None, Status::Untried) => Verdict::Skipped,
            (None, _) => return None,
        };
        let story = format!("{}\nTo look at it: {}", finding((mutant, outcome)), way_to_look(command, mutant));
        Some(Case {
            test: mutant.file.shown.clone(),
            block: Some(format!("{}:{}: {}", mutant.start.0, mutant.start.1, mutant.description)),
            failures: Vec::from_iter((verdict == Verdict::Failed).then_some(Failure::Check(story))),
            verdict,
            ..Case::default()
        })
    };
    let mut cases: Vec<_> = tried.iter().filter_map(case).collect();
    if number_with(tried, Status::Untried) > 0 {
        cases.push(Case::of_error("(interrupted)", Error("Ctrl-C ended the run".into())));
    }
    let mut summary = Summary::default();
    cases.iter().for_each(|case| summary.count(case.verdict));
    report.test(&cases).and_then(|()| report.end(&summary))
}

impl Reports {
    pub fn open(args: &MutateArgs) -> Result<Self> {
        let formats: [(_, Format); 3] = [
            (args.junit.as_deref(), |sink, tried, command| as_tests(&mut Junit::new(sink), tried, command)),
            (args.json.as_deref(), json::write),
            (args.html.as_deref(), html::write),
        ];
        let github: Format = |sink, tried, command| as_tests(&mut Github(sink), tried, command);
        let is_stdout_taken = formats.iter().any(|(path, _)| *path == Some(Path::new(STDOUT)));
        let others = open_sinks(&formats, args.github.then_some(github))?;
        let configs = args.configs.iter().flat_map(|config| ["--config", config]);
        let words = ["blessim", "mutate"].into_iter().chain(args.filters.iter().map(String::as_str)).chain(configs);
        Ok(Self {
            terminal: Terminal::new(args.common.color, args.verbose, is_stdout_taken),
            verbose: args.verbose,
            fail_under: args.fail_under,
            command: quote(words.chain(["--debug"])),
            others,
        })
    }

    fn say(&mut self, line: &str) -> Result<()> {
        self.terminal.say(&format!("{line}\n")).at("the terminal")
    }

    pub fn note(&mut self, note: &str) -> Result<()> {
        self.say(&format!("note: {}", message(note)))
    }

    /// A bar for the workers to advance, which is drawn on a terminal only.
    pub fn progress(&mut self, what: &str, total: usize) -> ProgressBar {
        self.terminal.progress(total).with_message(what.to_owned())
    }

    pub fn list(&mut self, mutants: &[Mutant]) -> Result<()> {
        let mut listed = mutants.iter().filter(|mutant| !mutant.is_marked);
        listed.try_for_each(|mutant| self.say(&format!("{}: {}", visible(mutant.id.as_bytes()), mutant.description)))
    }

    /// Shows the mutants of one function.
    pub fn function(&mut self, tried: &[Tried]) -> Result<()> {
        if let [(first, _), _, ..] = tried
            && !self.verbose
            && number_with(tried, Status::Unreached) == tried.len()
        {
            let name = visible(first.function.name.as_bytes());
            return self.say(&format!("{}: not reached: {} mutants in {name}", first.place(), tried.len()));
        }
        let is_verbose = self.verbose;
        let is_shown = |(_, outcome): &&Tried| match outcome.status {
            Status::Survived | Status::Unreached | Status::Untestable => true,
            status => is_verbose && status != Status::Untried,
        };
        tried.iter().filter(is_shown).try_for_each(|&tried| self.say(&finding(tried)))
    }

    /// Says whether the tests are good enough.
    pub fn end(mut self, tried: &[Tried]) -> Result<bool> {
        for (name, sink, format) in std::mem::take(&mut self.others) {
            format(sink, tried, &self.command).at(name)?;
        }
        let survivor = tried.iter().find(|(_, outcome)| outcome.status == Status::Survived);
        if let Some((mutant, _)) = survivor {
            self.say(&format!("To look at one: {}", way_to_look(&self.command, mutant)))?;
        }
        let Ratio { reached, of } = score(tried);
        let is_enough = (100 * reached) as f64 >= self.fail_under.unwrap_or(100.0) * of as f64;
        let has_passed = is_enough && number_with(tried, Status::Untried) == 0;
        let asked = self.fail_under.filter(|_| !is_enough).map(|least| format!("; --fail-under asks for {least}%"));
        self.terminal.conclude(has_passed, &(summary(tried) + &asked.unwrap_or_default())).at("the terminal")?;
        Ok(has_passed)
    }
}
