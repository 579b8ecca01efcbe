//! Starting other programs.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, ChildStdout, Command, ExitStatus, Stdio};

use nix::unistd::{Pid, setpgid};

/// A program and all that it starts. They are killed when this is dropped, and also if this process is killed.
pub struct ProcessTree {
    child: Child,
    /// The leader of their process group. It kills the group when its input closes.
    leader: Child,
}

impl ProcessTree {
    /// Starts the program.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", "read line; kill -s KILL 0"]).process_group(0);
        let mut leader = leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let group = Pid::from_raw(leader.id().cast_signed());
        // Under QEMU, `spawn` returns before the leader has made its group. Elsewhere this is too late, and fails.
        _ = setpgid(group, group);
        let child = command.process_group(group.as_raw()).spawn().inspect_err(|_| _ = leader.wait())?;
        Ok(Self { child, leader })
    }

    /// The pipes that the command has asked for.
    pub fn take_outputs(&mut self) -> (Option<ChildStdout>, Option<ChildStderr>) {
        (self.child.stdout.take(), self.child.stderr.take())
    }

    /// The status of the program itself, if it has ended.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.try_wait()
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        // Waiting closes the leader's input first.
        _ = self.leader.wait();
        // The program may have left the group.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Has the system's shell run some lines.
pub fn shell(lines: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(format!("exec 2>&1; {lines}"));
    shell
}

/// A word as it would be typed into the system's shell.
pub fn quote(word: &str) -> String {
    shlex::try_quote(word).map_or(word.into(), String::from)
}

/// The words of a command line, with their quotes taken off. `None` if a quote is not closed.
pub fn split_words(line: &str) -> Option<Vec<String>> {
    shlex::split(line)
}

/// Does the work of the main thread on a stack of [`STACK`](crate::STACK) bytes, which that thread has already.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    work()
}
