//! Showing results. Every format is a [`Report`].

mod ci_log;
pub mod coverage;
mod diff;
mod explain;
mod github;
pub mod html;
mod json;
mod junit;
mod profile;
mod tap;
mod terminal;
mod visible;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use blessim_host::real_path;

use self::ci_log::WithoutCommands;
pub use self::ci_log::without_commands;
pub use self::explain::describe;
pub use self::github::Github;
pub use self::junit::Junit;
pub use self::terminal::{Answer, Terminal};
pub use self::visible::{message, visible};
use crate::error::{At, Error, Result};
use crate::options::TestArgs;
use crate::result::{Case, Summary};

pub trait Report {
    /// The cases of one test. Tests come in the same order however they were scheduled.
    fn test(&mut self, cases: &[Case]) -> io::Result<()>;

    /// There are no more. A report that never gets this must not look like a success.
    fn end(&mut self, summary: &Summary) -> io::Result<()>;
}

pub type Sink = Box<dyn Write>;
type Format = fn(Sink) -> Box<dyn Report>;

/// The name of a report's file that stands for standard output.
pub const STDOUT: &str = "-";

/// Opens the file of each format that has one, and standard output for `github`. Gives each with its name.
/// The files are emptied at once, so that an earlier report cannot stand in for this one.
pub fn open_sinks<F: Copy>(formats: &[(Option<&Path>, F)], github: Option<F>) -> Result<Vec<(String, Sink, F)>> {
    let stdout = Path::new(STDOUT);
    // Annotations mix with the terminal's report, and with no other.
    let wanted = formats.iter().filter_map(|&(path, format)| Some((path?, format)));
    let wanted: Vec<_> = wanted.chain(github.map(|format| (stdout, format))).collect();
    let mut opened = Vec::new();
    for (at, &(path, format)) in wanted.iter().enumerate() {
        if wanted[..at].iter().any(|earlier| is_same_place(earlier.0, path)) {
            return Err(Error::at(path, "two reports cannot go to the same place"));
        }
        let sink: Sink = if path == stdout && github.is_some() {
            Box::new(io::stdout())
        } else if path == stdout {
            Box::new(WithoutCommands::new(io::stdout()))
        } else {
            path.parent().map_or(Ok(()), fs::create_dir_all).at(path)?;
            Box::new(BufWriter::new(File::create(path).at(path)?))
        };
        opened.push((path.display().to_string(), sink, format));
    }
    Ok(opened)
}

/// Whether a report would go to where an `opened` one goes, however the two are spelled.
fn is_same_place(opened: &Path, path: &Path) -> bool {
    let file = |path: &Path| real_path(path).ok().filter(|real| path != Path::new(STDOUT) && real.is_file());
    opened == path || file(opened).is_some_and(|opened| Some(opened) == file(path))
}

/// All the reports that were asked for.
pub struct Reports {
    pub terminal: Terminal,
    /// Each with the name of where it goes.
    others: Vec<(String, Box<dyn Report>)>,
}

impl Reports {
    pub fn open(args: &TestArgs) -> Result<Self> {
        let formats: [(_, Format); 6] = [
            (&args.junit, |sink| Box::new(Junit::new(sink))),
            (&args.tap, |sink| Box::new(tap::Tap::new(sink))),
            (&args.json, |sink| Box::new(json::Json::new(sink))),
            (&args.html, |sink| Box::new(html::Html::new(sink))),
            (&args.lcov, |sink| Box::new(coverage::Lcov(sink, Default::default()))),
            (&args.flamegraph, |sink| Box::new(profile::FlameGraph(sink, Default::default()))),
        ];
        let formats = formats.map(|(path, format)| (path.as_deref(), format));
        let github: Format = |sink| Box::new(Github(sink));
        let opened = open_sinks(&formats, args.github.then_some(github))?;
        let is_stdout_taken = formats.iter().any(|&(path, _)| path == Some(Path::new(STDOUT)));
        Ok(Self {
            terminal: Terminal::new(args.common.color, args.verbose, is_stdout_taken).with_profiles(args.profile),
            others: opened.into_iter().map(|(name, sink, format)| (name, format(sink))).collect(),
        })
    }

    /// Tells each report something.
    pub fn each(&mut self, tell: impl Fn(&mut dyn Report) -> io::Result<()>) -> Result<()> {
        tell(&mut self.terminal).at("the terminal")?;
        self.others.iter_mut().try_for_each(|(name, report)| tell(&mut **report).at(name))
    }
}
