//! Reading what has arrived without waiting, and waiting for several inputs at once. `poll` does both.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read};
use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::termios::{self, InputFlags, LocalFlags, SetArg, Termios};

/// A file, a pipe, a terminal or a socket that bytes come from.
pub struct Source {
    file: File,
    /// The settings that a terminal gets back.
    settings: Option<Termios>,
}

impl Source {
    /// Anything that a path leads to.
    pub fn file(file: File) -> Self {
        Self { file, settings: None }
    }

    /// A connection.
    pub fn socket(stream: TcpStream) -> Self {
        Self::file(OwnedFd::from(stream).into())
    }

    /// Standard input.
    pub fn stdin() -> io::Result<Self> {
        Ok(Self::file(io::stdin().as_fd().try_clone_to_owned()?.into()))
    }

    /// Adds what has arrived to `bytes`, without waiting. Says whether more may come.
    pub fn receive(&mut self, bytes: &mut VecDeque<u8>) -> bool {
        if !wait([Awaited::source(self)], Some(Duration::ZERO)) {
            return true;
        }
        let mut block = [0; crate::BLOCK];
        match self.file.read(&mut block) {
            Ok(length) => {
                bytes.extend(&block[..length]);
                length > 0
            }
            Err(error) => matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock),
        }
    }

    /// Whether a line editor could now read the terminal in its place, and miss nothing.
    pub fn can_yield_to_editor(&self) -> bool {
        self.file.is_terminal()
    }

    /// Has a terminal pass each key on at once and unechoed, until this is dropped. Says whether it is a terminal.
    pub fn unbuffer(&mut self) -> bool {
        let Ok(before) = termios::tcgetattr(&self.file) else { return false };
        let mut raw = before.clone();
        raw.local_flags.remove(LocalFlags::ICANON | LocalFlags::ECHO);
        raw.input_flags.remove(InputFlags::ICRNL | InputFlags::IXON);
        self.settings = Some(before);
        termios::tcsetattr(&self.file, SetArg::TCSANOW, &raw).is_ok()
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        if let Some(settings) = &self.settings {
            _ = termios::tcsetattr(&self.file, SetArg::TCSANOW, settings);
        }
    }
}

/// Something that [`wait`] can wait for.
pub struct Awaited<'a>(BorrowedFd<'a>);

impl<'a> Awaited<'a> {
    /// Bytes, or their end.
    pub fn source(source: &'a Source) -> Self {
        Self(source.file.as_fd())
    }

    /// A new connection.
    pub fn listener(listener: &'a TcpListener) -> Self {
        Self(listener.as_fd())
    }
}

/// Waits until one of them has news or the time is up, and says whether it was news. Ctrl-C ends the wait early.
pub fn wait<'a>(awaited: impl IntoIterator<Item = Awaited<'a>>, timeout: Option<Duration>) -> bool {
    let mut fds: Vec<_> = awaited.into_iter().map(|it| PollFd::new(it.0, PollFlags::POLLIN)).collect();
    let timeout = timeout.and_then(|time| time.try_into().ok()).unwrap_or(PollTimeout::NONE);
    !fds.is_empty() && poll(&mut fds, timeout).is_ok_and(|ready| ready > 0)
}
