//! Running the command of the setting `build`.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use blessim_program::project::Compilation;

use super::dry_run::DryRun;
use crate::plan::BuildCommand;
use crate::process::{self, End};

const TIMEOUT: Duration = Duration::from_secs(30 * 60);
const OUTPUT_CAP: u64 = 256 << 20;
/// Of a longer output, only so many lines are kept: the errors, and the end.
const LINES: usize = 40;
/// Holds the root of the suite while its build runs, as that build may run `blessim test` in turn.
const BUILDING: &str = "BLESSIM_BUILDING";
/// CMake writes `compile_commands.json` if this is set.
const EXPORT: &str = "CMAKE_EXPORT_COMPILE_COMMANDS";

#[derive(Clone, Default)]
pub struct Outcome {
    /// How it failed, in words that follow its name.
    pub failure: Option<String>,
    /// What it printed.
    pub said: String,
    pub compilations: Arc<[Compilation]>,
}

/// Whether this driver was started by the build of the suite at `root`.
pub fn is_within_build(root: &Path) -> bool {
    std::env::var_os(BUILDING).is_some_and(|building| building == root)
}

/// `root` is that of the suite.
pub fn run(root: &Path, build: &BuildCommand) -> Outcome {
    // A dry run may still delete files, so it comes first.
    let compilations = DryRun::of(build).compilations().into();
    let mut shell = blessim_host::shell(&build.text);
    shell.current_dir(&build.folder);
    shell.env(BUILDING, root).env(EXPORT, std::env::var_os(EXPORT).unwrap_or("ON".into()));
    let finished = match process::run(&mut shell, TIMEOUT, OUTPUT_CAP) {
        Ok(finished) => finished,
        Err(error) => return Outcome { failure: Some("did not start".into()), said: error.0, compilations },
    };
    let failure = match finished.end {
        End::Exited(status) if status.success() => None,
        End::Exited(status) => {
            Some(status.code().map_or("was killed".into(), |code| format!("ended with status {code}")))
        }
        End::TimedOut => Some(format!("took more than {} minutes", TIMEOUT.as_secs() / 60)),
        End::OverCap => Some(format!("printed more than {} MiB", OUTPUT_CAP >> 20)),
    };
    Outcome { failure, said: shortened(&finished.text()), compilations }
}

/// The first errors and the last lines of a build's output, with `...` for what is left out.
fn shortened(output: &str) -> String {
    let lines: Vec<_> = output.trim_end().lines().collect();
    let (early, last) = lines.split_at(if lines.len() > LINES { lines.len() - LINES / 2 } else { 0 });
    let errors = early.iter().filter(|line| line.to_lowercase().contains("error")).take(LINES / 2);
    errors.chain(early.first().map(|_| &"...")).chain(last).copied().collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_output_keeps_its_errors_and_its_end() {
        assert_eq!(shortened("a\nb\n\n"), "a\nb");
        let long = format!("cc a.c\na.c:3: Error 20\n{}last\n", "cc b.c\n".repeat(99));
        assert_eq!(shortened(&long), format!("a.c:3: Error 20\n...\n{}last", "cc b.c\n".repeat(19)));
    }
}
