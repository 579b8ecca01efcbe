//! Running other programs under a time limit and a cap on their output.

use std::io::{self, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use blessim_host::ProcessTree;
pub use blessim_host::{on_path, own_program};

use crate::error::{Error, Result};

pub struct Finished {
    pub end: End,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Exited(ExitStatus),
    TimedOut,
    OverCap,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        matches!(self.end, End::Exited(status) if status.success())
    }

    /// All that it printed.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&[&self.stdout[..], &self.stderr].concat()).into()
    }
}

/// Words as they would be typed into a shell.
pub fn quote(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words.into_iter().map(|word| blessim_host::quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// A path that no tool takes for a flag.
pub fn as_operand(path: &str) -> String {
    if path.starts_with('-') { format!("./{path}") } else { path.into() }
}

pub fn show(command: &Command) -> String {
    quote([command.get_program()].into_iter().chain(command.get_args()).map(|word| word.to_string_lossy()))
}

/// Runs a command with no input. Nothing that it starts outlives the call.
pub fn run(command: &mut Command, timeout: Duration, cap: u64) -> Result<Finished> {
    supervise(command, timeout, cap)
        .map_err(|error| Error(format!("cannot run {}: {error}", command.get_program().display())))
}

fn supervise(command: &mut Command, timeout: Duration, cap: u64) -> io::Result<Finished> {
    let start = Instant::now();
    let mut child = ProcessTree::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let (sender, overflow) = mpsc::channel();
    let collect = |pipe: Option<Box<dyn Read + Send>>| {
        let sender = sender.clone();
        thread::spawn(move || {
            let mut bytes = Vec::new();
            pipe.map_or(Ok(0), |pipe| pipe.take(cap.saturating_add(1)).read_to_end(&mut bytes))?;
            _ = sender.send(bytes.len() as u64 > cap);
            io::Result::Ok(bytes)
        })
    };
    let (stdout, stderr) = child.take_outputs();
    let readers = [collect(stdout.map(|pipe| Box::new(pipe) as _)), collect(stderr.map(|pipe| Box::new(pipe) as _))];
    let mut pause = Duration::from_millis(20);
    let end = loop {
        if let Some(status) = child.try_wait()? {
            break End::Exited(status);
        } else if start.elapsed() > timeout {
            break End::TimedOut;
        }
        match overflow.recv_timeout(pause) {
            Ok(true) => break End::OverCap,
            // A closed pipe means that the end is near.
            Ok(false) => pause = Duration::from_micros(500),
            Err(_) => {}
        }
    };
    drop(child);
    let [stdout, stderr] = readers.map(|reader| reader.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into())));
    let (stdout, stderr) = (stdout?, stderr?);
    let end = if (stdout.len() + stderr.len()) as u64 > cap { End::OverCap } else { end };
    Ok(Finished { end, stdout, stderr })
}
