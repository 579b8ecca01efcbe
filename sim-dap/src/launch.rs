//! The arguments of `launch`: a test of a suite, or an image on a chip.

use std::io::Write;
use std::path::{Path, PathBuf};

use blessim_console::{Ending, Flags, Operator, Outcome, operate, parse_flags};
use blessim_core::Family;
use blessim_core::backend::Factory;
use blessim_debug::{Error, Result, fail};
use blessim_driver::{DebugArgs, Families};
use blessim_parts::BoardPlan;
use serde::Deserialize;

use crate::wire::Request;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    test: Option<String>,
    config: Option<String>,
    image: Option<String>,
    mcu: Option<String>,
    args: Option<Words>,
    board: Option<String>,
    cwd: Option<PathBuf>,
    #[serde(default)]
    stop_on_entry: bool,
    #[serde(default)]
    no_debug: bool,
}

/// A simulator's flags, as a list or as one would type them.
#[derive(Deserialize)]
#[serde(untagged, expecting = "`args` is a list of texts, or one text")]
enum Words {
    List(Vec<String>),
    Line(String),
}

enum Subject {
    Test(DebugArgs, Vec<String>, Families),
    Image(&'static Family, Box<Flags>),
}

/// A session that is ready to start.
pub struct Launch {
    subject: Subject,
    backend: Factory,
    pub stops_on_entry: bool,
    /// Whether breakpoints and exceptions are heeded.
    pub is_debugged: bool,
}

impl Launch {
    pub fn new(request: &Request, families: Families, backend: Factory) -> Result<Self> {
        let arguments: Arguments = request.arguments()?;
        if let Some(folder) = &arguments.cwd {
            std::env::set_current_dir(folder).map_err(|error| Error::new(format!("{}: {error}", folder.display())))?;
        }
        let mut words = match arguments.args {
            Some(Words::Line(line)) => {
                blessim_host::split_words(&line).ok_or(Error::new("`args` has a quote that is not closed"))?
            }
            Some(Words::List(words)) => words,
            None => Vec::new(),
        };
        let board = arguments.board.iter().filter_map(|board| std::path::absolute(board).ok());
        words.extend(board.map(|board| format!("--board={}", board.display())));
        let subject = match (arguments.test, arguments.image) {
            (Some(test), None) => {
                Subject::Test(DebugArgs { test, config: arguments.config, ..Default::default() }, words, families)
            }
            (None, Some(image)) => {
                let family = family(arguments.mcu.as_deref(), arguments.board.as_deref(), families, &mut words)?;
                words.extend(["--".into(), image]);
                Subject::Image(family, parse_flags(family, &words, Path::new("")).map_err(Error::new)?.0.into())
            }
            _ => fail!("launch needs either `test` or `image`"),
        };
        let is_debugged = !arguments.no_debug;
        Ok(Self { subject, backend, stops_on_entry: arguments.stop_on_entry && is_debugged, is_debugged })
    }

    /// Whether a test drives the firmware.
    pub fn is_test(&self) -> bool {
        matches!(self.subject, Subject::Test(..))
    }

    pub fn run(self, stdout: Box<dyn Write>, stderr: Box<dyn Write>, operator: Box<dyn Operator>) -> Outcome {
        match self.subject {
            Subject::Test(args, words, families) => {
                let run = |embedding: blessim_console::Embedding| embedding.operate(stdout, stderr, operator);
                let unusable = |error: blessim_driver::Error| Outcome {
                    ending: Ending::Unusable(error.to_string()),
                    ..Outcome::default()
                };
                blessim_driver::with_test(&args, &words, families, self.backend, run).unwrap_or_else(unusable)
            }
            Subject::Image(family, flags) => operate(family, self.backend, *flags, stdout, stderr, operator),
        }
    }
}

/// The family that `mcu` names, or that of the chip that it or the board names.
fn family(
    mcu: Option<&str>,
    board: Option<&str>,
    families: &[&'static Family],
    words: &mut Vec<String>,
) -> Result<&'static Family> {
    let Some(mcu) = mcu else {
        let plan = board.map(|path| BoardPlan::read(path.as_ref(), path.as_ref())).transpose().map_err(Error::new)?;
        let found = plan.map(|plan| plan.model(families)).transpose().map_err(Error::new)?.flatten();
        let names: Vec<_> = families.iter().map(|family| family.name).collect();
        return found
            .map(|(family, _)| family)
            .ok_or(Error::new(format!("launch needs `mcu`: {}", names.join(" or "))));
    };
    if let Some(family) = families.iter().find(|family| family.name == mcu) {
        return Ok(family);
    }
    words.insert(0, format!("-t{mcu}"));
    Ok(Family::of_chip(families, mcu, Path::new("")).map_err(Error::new)?.0)
}
