//! Starting other programs.

use std::os::windows::process::CommandExt;
use std::process::{ChildStderr, ChildStdout, Command, ExitStatus};
use std::{io, mem, panic, thread};

use process_wrap::std::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};

/// Ctrl-C does not reach a process that is created with this flag.
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

/// A program and all that it starts. They are killed when this is dropped, and also if this process is killed.
pub struct ProcessTree {
    /// The job that they are in. Its inner child is the program itself.
    job: Box<dyn ChildWrapper>,
}

impl ProcessTree {
    /// Starts the program.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut wrapped = CommandWrap::from(mem::replace(command, Command::new("")));
        let job = wrapped.wrap(CreationFlags(CREATE_NEW_PROCESS_GROUP)).wrap(KillOnDrop).wrap(JobObject).spawn();
        *command = wrapped.into_command();
        Ok(Self { job: job? })
    }

    /// The pipes that the command has asked for.
    pub fn take_outputs(&mut self) -> (Option<ChildStdout>, Option<ChildStderr>) {
        (self.job.stdout().take(), self.job.stderr().take())
    }

    /// The status of the program itself, if it has ended.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.job.inner_mut().try_wait()
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        // This waits until all are gone, as their files cannot be deleted before that.
        _ = self.job.kill();
    }
}

/// Has the system's shell run some lines.
pub fn shell(lines: &str) -> Command {
    // `cmd` would ignore all but the first line. With /s it takes what is between the outer quotes as it is.
    let lines: Vec<_> = lines.lines().filter_map(self_contained).collect();
    let mut shell = Command::new("cmd.exe");
    shell.args(["/d", "/s", "/c"]).raw_arg(format!("\"{}\"", lines.join(" & ")));
    shell
}

/// A line of `cmd` in a form that does not take in the commands after its `&`. `None` if it does nothing.
fn self_contained(line: &str) -> Option<String> {
    let line = line.trim().trim_start_matches('@');
    match line.split_whitespace().next()?.to_ascii_lowercase().as_str() {
        first if first == "rem" || first.starts_with("::") => None,
        "if" | "for" | "set" => Some(format!("({line})")),
        _ => Some(line.into()),
    }
}

/// A word as it would be typed into the system's shell.
pub fn quote(word: &str) -> String {
    let is_plain = |it: char| it.is_alphanumeric() || r"-_./\:@+=".contains(it);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    format!("\"{}\"", word.replace('"', "\"\""))
}

/// The words of a command line, with their quotes taken off. `None` if a quote is not closed.
pub fn split_words(line: &str) -> Option<Vec<String>> {
    // A backslash is part of a path, unless it escapes a double quote. Between single quotes it needs no escape.
    let (mut escaped, mut quote, mut characters) = (String::new(), None, line.chars().peekable());
    while let Some(character) = characters.next() {
        escaped.push(character);
        match character {
            '\\' if quote != Some('\'') => escaped.push(characters.next_if_eq(&'"').unwrap_or('\\')),
            '\'' | '"' if quote.is_none() => quote = Some(character),
            _ => quote = quote.filter(|&quote| quote != character),
        }
    }
    shlex::split(&escaped)
}

/// Does the work of the main thread on a stack of [`STACK`](crate::STACK) bytes. That thread has only 1 MiB.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(crate::STACK).spawn_scoped(scope, work);
        worker.expect("a thread can be started").join().unwrap_or_else(|panic| panic::resume_unwind(panic))
    })
}
