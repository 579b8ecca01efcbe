//! The findings in a test's `found/`. Each is a file of `NAME = VALUE` lines, of which `test` names its `test` block.

use std::sync::Arc;

use blessim_debug::expr::{Expr, Tokens, expression};
use blessim_debug::value::quote;
use blessim_debug::{Error, Result, fail};

use super::random::Random;
use crate::syntax::{LONGEST_LINE, Line};

/// The folder, in that of a test.
pub const FOUND: &str = "found";
const TEST: &str = "test";

/// A file in that folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FoundFile {
    /// Its name there.
    pub name: String,
    /// Its contents.
    pub text: String,
}

impl FoundFile {
    /// The file for an input, which `values` spell. Its name depends on those and on the test alone.
    pub(crate) fn new(test: Option<&str>, values: &[String], failure: &str) -> Self {
        let lines = test.map(|test| format!("{TEST} = {}", quote(test.as_bytes()))).into_iter().chain(values.to_vec());
        let lines: String = lines.map(|line| line + "\n").collect();
        let words = test.unwrap_or_default().split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let mut stem: String = words.flat_map(|word| [word, "-"]).collect::<String>().to_lowercase();
        stem.truncate(stem[..stem.len().min(40)].rfind('-').map_or(0, |last| last + 1));
        let hash = Random::new(lines.bytes().map(u64::from)).next() >> 32;
        let failure: String = failure.chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
        Self { name: format!("{stem}{hash:08x}.txt"), text: format!("# {failure}\n{lines}") }
    }
}

/// A mistake in a file.
pub type FileError = (Arc<Line>, Error);

/// A name with its value, and where that is written.
#[derive(Clone)]
pub struct Given {
    pub line: Arc<Line>,
    name: String,
    pub value: Expr,
}

struct Finding {
    /// Its first line that is no comment.
    line: Arc<Line>,
    test: Option<String>,
    values: Vec<Given>,
    has_run: bool,
    /// Why a block with its test and its names could not run it.
    misfit: Option<FileError>,
}

/// The findings of one session's test, and what has become of each.
#[derive(Default)]
pub struct Stored {
    pub is_loaded: bool,
    findings: Vec<Finding>,
}

impl Stored {
    /// Reads the files, and gives the mistakes in them. A README is none of them.
    pub fn load(&mut self, files: Vec<FoundFile>) -> Vec<FileError> {
        self.is_loaded = true;
        let files = files.into_iter().filter(|file| !file.name.to_lowercase().starts_with("readme"));
        files.filter_map(|file| parse(&file).map(|finding| self.findings.push(finding)).err()).collect()
    }

    /// Those of a test that have just these names: the number of each, and its values in the order of the names.
    pub fn matching(&self, test: Option<&str>, names: &[&str]) -> Vec<(usize, Vec<Given>)> {
        let in_order = |(number, finding): (usize, &Finding)| {
            if finding.test.as_deref().map(words) != test.map(words) || finding.values.len() != names.len() {
                return None;
            }
            let values = names.iter().map(|name| finding.values.iter().find(|given| given.name == *name).cloned());
            Some((number, values.collect::<Option<_>>()?))
        };
        self.findings.iter().enumerate().filter_map(in_order).collect()
    }

    /// Takes note that a block can run one, or why it cannot.
    pub fn note(&mut self, number: usize, misfit: Option<FileError>) {
        let finding = &mut self.findings[number];
        finding.has_run |= misfit.is_none();
        finding.misfit = misfit;
    }

    /// A mistake for each that no block has run. `is_excused` says so of a test that may not have come to its block.
    pub fn unused(&mut self, is_excused: impl Fn(Option<&str>) -> bool) -> Vec<FileError> {
        let advice = "mend the file, or delete it";
        let mistake = |Finding { line, test, values, misfit, .. }: Finding| match misfit {
            Some((line, error)) => {
                let message = format!("this finding no longer fits its block: {}\n{advice}", error.message);
                Some((line, Error { message, is_failure: false, ..error }))
            }
            None if is_excused(test.as_deref()) => None,
            None => {
                let names: Vec<_> = values.iter().map(|given| &*given.name).collect();
                let place = test.map_or("outside the tests".into(), |test| format!("in a test \"{test}\""));
                let message = format!("this finding never ran: no `fuzz` block {place} has just {}", names.join(", "));
                Some((line, Error::new(format!("{message}\n{advice}"))))
            }
        };
        self.findings.drain(..).filter(|finding| !finding.has_run).filter_map(mistake).collect()
    }
}

/// An editor may have put other kinds of space between them.
fn words(name: &str) -> Vec<&str> {
    name.split_whitespace().collect()
}

fn parse(FoundFile { name, text }: &FoundFile) -> std::result::Result<Finding, FileError> {
    let file: Arc<str> = format!("{FOUND}/{name}").into();
    let line = |number, text: &str| Arc::new(Line { file: file.clone(), number, text: text.into() });
    let text = text.replace("\r\n", "\n");
    let lines =
        (1..).zip(text.split(['\n', '\r'])).filter(|(_, text)| !matches!(text.trim().chars().next(), None | Some('#')));
    let lines: Vec<_> = lines.map(|(number, text)| line(number, text)).collect();
    let first = lines.first().cloned().unwrap_or_else(|| line(1, ""));
    let mut finding = Finding { line: first, test: None, values: Vec::new(), has_run: false, misfit: None };
    for line in lines {
        finding.read_line(&line).map_err(|error| (line, error))?;
    }
    match finding.values.is_empty() {
        true => Err((finding.line, Error::new("this finding has no input; write each as `NAME = VALUE`"))),
        false => Ok(finding),
    }
}

impl Finding {
    fn read_line(&mut self, line: &Arc<Line>) -> Result {
        if line.text.len() > LONGEST_LINE {
            fail!("this line is longer than the limit of {LONGEST_LINE} bytes");
        }
        let mut tokens = Tokens::new(&line.text, 0);
        let name = tokens.name()?;
        tokens.require("=")?;
        if self.values.iter().any(|given| given.name == name) || (name == TEST && self.test.is_some()) {
            fail!("`{name}` is given twice; a file holds one finding");
        } else if name == TEST {
            self.test = Some(String::from_utf8_lossy(&tokens.text()?).into());
        } else {
            self.values.push(Given { line: line.clone(), name: name.into(), value: expression(&mut tokens)? });
        }
        if tokens.rest().is_empty() || tokens.rest().starts_with('#') {
            Ok(())
        } else {
            Err(tokens.error("the end of the line"))
        }
    }
}
