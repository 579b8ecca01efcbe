//! A run on another program, such as µCsim.

use std::process::Command;

use super::{Launch, Observed, Printed};
use crate::error::{At, Error, Result};
use crate::files::with_unix_line_ends;
use crate::process::{self, End};
use crate::result::Failure;

pub(super) fn simulate(words: &[String], launch: &Launch, observed: &mut Observed) -> Result<Printed> {
    let run = launch.run;
    if run.run_for.is_some() && launch.scripts.is_empty() {
        return Err(Error::at(&run.folder, "an outside simulator cannot be stopped by `run_for`; use a script"));
    }
    let images = launch.operands();
    let placed = |word: &str| match word {
        "{images}" => Some(&images[..]),
        "{scripts}" => Some(launch.scripts),
        "{args}" => Some(&run.args[..]),
        _ => None,
    };
    let mut command = match words[0].contains('/') {
        true => Command::new(std::path::absolute(run.folder.join(&words[0])).at(&words[0])?),
        false => Command::new(&words[0]),
    };
    for word in &words[1..] {
        command.args(placed(word).unwrap_or(std::slice::from_ref(word)));
    }
    if words.iter().all(|word| placed(word).is_none()) {
        // µCsim carries on without an image that it cannot open.
        launch.images.iter().try_for_each(|image| std::fs::metadata(run.folder.join(image)).map(drop).at(image))?;
        command.args(["-b", "-q"]).args(launch.ucsim_args());
    }
    observed.log.push(process::show(&command));
    let finished = process::run(command.current_dir(&run.folder), run.timeout, run.max_output)?;
    match finished.end {
        End::Exited(status) if status.code().is_some() => observed.status = status.code(),
        End::Exited(status) => observed.failures.push(Error(format!("{} ended by {status}", words[0])).into()),
        End::TimedOut => observed.failures.push(Failure::Timeout(run.timeout, None)),
        End::OverCap => observed.failures.push(Failure::OutputCap(run.max_output)),
    }
    Ok(Printed { stdout: without_ucsim_chatter(finished.stdout), stderr: finished.stderr, has_used_out: true })
}

/// Drops µCsim's banner, its lines about the host's time, and the CRs that it adds to each line on Windows.
fn without_ucsim_chatter(stdout: Vec<u8>) -> Vec<u8> {
    const BANNER_LINES: usize = 4;
    if !stdout.starts_with(b"uCsim") {
        return stdout;
    }
    let adds_cr = stdout.split(|&byte| byte == b'\n').next().is_some_and(|first| first.ends_with(b"\r"));
    let stdout = if adds_cr { with_unix_line_ends(&stdout) } else { stdout };
    let lines = stdout.split_inclusive(|&byte| byte == b'\n').skip(BANNER_LINES);
    lines.filter(|line| !line.starts_with(b"Host usage:")).flatten().copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ucsim_prints_the_same_on_windows() {
        let on_linux = "uCsim 0.6\n2\n3\n4\nplain\nHost usage: 1 s\nwith a CR\r\n";
        for printed in [on_linux.into(), on_linux.replace('\n', "\r\n")] {
            assert_eq!(without_ucsim_chatter(printed.into()), b"plain\nwith a CR\r\n");
        }
    }
}
