//! Annotations for GitHub Actions, on the line of the baseline or the source where that is known.

use std::io::{self, Write};
use std::path::PathBuf;

use blessim_host::real_path;

use super::ci_log::without_commands;
use super::explain::{describe, details};
use super::visible::visible;
use super::{Report, Sink};
use crate::files::slashed;
use crate::result::{Case, Failure, Summary, Verdict};

pub struct Github(pub Sink);

fn data(text: &str) -> String {
    let text = String::from_utf8_lossy(&without_commands(text.as_bytes())).into_owned();
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// The first `FILE:LINE:` at the start of a line.
fn cited(text: &str) -> Option<(&str, usize)> {
    let mut errors = text.lines().filter(|line| !line.contains(": warning")).filter_map(|line| line.split_once(':'));
    errors.find_map(|(file, rest)| Some((file, rest.split_once(':')?.0.parse().ok()?)))
}

fn place(case: &Case) -> Option<(PathBuf, usize)> {
    case.failures.iter().find_map(|failure| match failure {
        Failure::Differs(folder, differences) => differences.iter().find_map(|difference| {
            let (old, new) = (difference.old.as_deref()?, difference.new.as_deref().unwrap_or_default());
            let same = old.iter().zip(new).take_while(|(old, new)| old == new);
            Some((folder.join(&difference.file), 1 + same.filter(|&(&byte, _)| byte == b'\n').count()))
        }),
        Failure::Build(said) | Failure::Check(said) | Failure::Mistake(said) => {
            cited(said).map(|(file, line)| (case.folder.join(file), line))
        }
        Failure::Unusable(error) => cited(&error.0).map(|(file, line)| (file.into(), line)),
        Failure::Orphan(files) => Some((files.first()?.clone(), 1)),
        _ => None,
    })
}

/// A path as GitHub knows it: from the top of the checkout, and with no `..`.
fn in_checkout(path: PathBuf) -> Option<String> {
    let top = real_path(std::env::var_os("GITHUB_WORKSPACE").unwrap_or(".".into())).ok()?;
    Some(slashed(real_path(path).ok()?.strip_prefix(top).ok()?))
}

impl Github {
    fn annotate(&mut self, case: &Case, place: Option<(PathBuf, usize)>, text: &str) -> io::Result<()> {
        let place = place.and_then(|(file, line)| Some(format!("file={},line={line},", property(&in_checkout(file)?))));
        let (place, title) = (place.unwrap_or_default(), property(&visible(case.name().as_bytes())));
        writeln!(self.0, "::error {place}title={title}::{}", data(text))
    }
}

impl Report for Github {
    fn test(&mut self, cases: &[Case]) -> io::Result<()> {
        for case in cases.iter().filter(|case| case.verdict == Verdict::Failed) {
            // Each finding is shown at a line of its own.
            let (found, failures) = case.failures.iter().cloned().partition::<Vec<_>, _>(|it| it.finding().is_some());
            for failure in &found {
                let mut sites = failure.finding().into_iter().flat_map(|finding| &finding.sites);
                let place = sites.find_map(|site| Some((site.path.clone()?, site.line? as usize)));
                self.annotate(case, place, &describe(failure))?;
            }
            if found.is_empty() || !failures.is_empty() {
                let rest = Case { failures, ..case.clone() };
                self.annotate(case, place(&rest), &details(&rest))?;
            }
        }
        Ok(())
    }

    fn end(&mut self, _: &Summary) -> io::Result<()> {
        self.0.flush()
    }
}
