//! Bugs that a tool has found by itself, with the lines that show them.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// One bug. It shows as a compiler's error does.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// Its name in reports, such as `race`.
    pub kind: String,
    /// The variable, function or handler that it is about.
    pub subject: String,
    /// What is wrong, in one line.
    pub message: String,
    /// Where it happened, and then the other places that have a part in it.
    pub sites: Vec<Site>,
    /// What else there is to say.
    pub notes: Vec<String>,
}

/// A place in the firmware or in a script.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Eq, Serialize)]
pub struct Site {
    /// What happens there. The first site of a finding needs none, as the message says it.
    pub label: String,
    /// The function or the routine that it is in.
    pub function: Option<String>,
    /// What its file is called, or else its label or address.
    pub name: String,
    /// Where that file is, if it was found.
    pub path: Option<PathBuf>,
    /// The number of its line, if that is known.
    pub line: Option<u32>,
    /// The text of that line.
    pub text: Option<String>,
}

impl Site {
    /// A line of a script. `file` starts in the test's folder.
    pub fn in_script(label: impl Into<String>, file: &str, line: usize, text: &str) -> Self {
        let (name, path, line, text) = (file.into(), Some(file.into()), Some(line as u32), Some(text.into()));
        Self { label: label.into(), function: None, name, path, line, text }
    }

    fn write(&self, f: &mut fmt::Formatter, kind: &str, what: &str) -> fmt::Result {
        f.write_str(&self.name)?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))?;
        write!(f, ": {kind}: {what}")?;
        let Some((line, text)) = self.line.zip(self.text.as_ref()) else { return Ok(()) };
        write!(f, "\n{line:>5} | {}", text.trim().replace(char::is_control, " "))
    }
}

impl Finding {
    /// `KIND:SUBJECT`, by which it is allowed or looked for.
    pub fn id(&self) -> String {
        format!("{}:{}", self.kind, self.subject)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.sites.first() {
            Some(first) => first.write(f, &self.kind, &self.message)?,
            None => write!(f, "{}: {}", self.kind, self.message)?,
        }
        for site in self.sites.iter().skip(1) {
            writeln!(f)?;
            site.write(f, "note", &site.label)?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "\nnote: {note}"))
    }
}

/// Which findings end a run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum StopAt {
    /// None do.
    #[default]
    Nothing,
    /// Each that is new.
    All,
    /// The one with this [`Finding::id`].
    One(String),
}

/// The findings that the front end has yet to take. Snapshots leave them alone.
#[derive(Default)]
pub struct Findings {
    /// Which of them end a run, with the finding as its reason.
    pub stop_at: StopAt,
    list: Vec<Finding>,
    takes: u64,
}

impl Findings {
    /// Keeps a finding, unless it has one with the same id. Says whether to stop at it.
    pub fn add(&mut self, finding: Finding) -> bool {
        if self.has(&finding.kind, &finding.subject) {
            return false;
        }
        let stops = self.stop_at == StopAt::All || self.stop_at == StopAt::One(finding.id());
        self.list.push(finding);
        stops
    }

    /// Whether it has one of this kind about this subject.
    pub fn has(&self, kind: &str, subject: &str) -> bool {
        self.list.iter().any(|known| known.kind == kind && known.subject == subject)
    }

    /// Takes them all, oldest first. The same ones can then be found again.
    pub fn take(&mut self) -> Vec<Finding> {
        self.takes += u64::from(!self.list.is_empty());
        std::mem::take(&mut self.list)
    }

    /// How often some have been taken.
    pub fn takes(&self) -> u64 {
        self.takes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_reads_like_an_error_and_is_kept_once() {
        let sites = vec![Site::in_script("", "a.c", 7, "\treturn ticks;"), Site::in_script("there", "b.c", 12, "x")];
        let (kind, subject, message) = ("race".into(), "ticks".into(), "it is torn".into());
        let finding = Finding { kind, subject, message, sites, notes: vec!["so".into()] };
        let text = "a.c:7: race: it is torn\n    7 | return ticks;\nb.c:12: note: there\n   12 | x\nnote: so";
        assert_eq!(finding.to_string(), text);

        let mut findings = Findings { stop_at: StopAt::One("race:ticks".into()), ..Findings::default() };
        assert_eq!([findings.add(finding.clone()), findings.add(finding.clone())], [true, false]);
        assert_eq!(findings.take(), std::slice::from_ref(&finding));
        assert!(findings.add(finding));
    }
}
