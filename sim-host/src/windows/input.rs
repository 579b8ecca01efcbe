//! Reading what has arrived without waiting, and waiting for several inputs at once.
//!
//! No one call waits for consoles, pipes and sockets alike. So each is asked in its own way, again and again.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::net::{TcpListener, TcpStream};
use std::os::windows::io::{AsHandle, AsSocket};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::keyboard::Keyboard;

/// Ctrl-C interrupts nothing on Windows, so no wait is longer than this. The caller then sees it.
const LONGEST_WAIT: Duration = Duration::from_millis(100);
const FIRST_PAUSE: Duration = Duration::from_micros(250);
const LONGEST_PAUSE: Duration = Duration::from_millis(8);

/// A file, a pipe, a terminal or a socket that bytes come from.
pub struct Source(Kind);

enum Kind {
    /// Reading it never has to wait.
    Disk(File),
    Pipe(Pipe),
    Console(Keyboard),
    Socket(TcpStream),
}

impl Source {
    /// Anything that a path leads to.
    pub fn file(file: File) -> Self {
        Self(if winapi_util::console::mode(&file).is_ok() {
            Kind::Console(Keyboard::default())
        } else if winapi_util::file::typ(&file).is_ok_and(|kind| kind.is_disk()) {
            Kind::Disk(file)
        } else {
            Kind::Pipe(Pipe::new(file))
        })
    }

    /// A connection.
    pub fn socket(stream: TcpStream) -> Self {
        Self(Kind::Socket(stream))
    }

    /// Standard input.
    pub fn stdin() -> io::Result<Self> {
        Ok(Self::file(io::stdin().as_handle().try_clone_to_owned()?.into()))
    }

    /// Adds what has arrived to `bytes`, without waiting. Says whether more may come.
    pub fn receive(&mut self, bytes: &mut VecDeque<u8>) -> bool {
        if !self.has_news() {
            return true;
        }
        let block = match &mut self.0 {
            Kind::Console(keyboard) => return keyboard.receive(bytes),
            Kind::Disk(file) => read_block(file),
            Kind::Pipe(pipe) => pipe.next.take().unwrap_or_default(),
            Kind::Socket(stream) => read_block(stream),
        };
        bytes.extend(&block);
        !block.is_empty()
    }

    /// Whether a line editor could now read the terminal in its place, and miss nothing.
    pub fn can_yield_to_editor(&self) -> bool {
        matches!(&self.0, Kind::Console(keyboard) if keyboard.is_between_lines())
    }

    /// Has a terminal pass each key on at once and unechoed, until this is dropped. Says whether it is a terminal.
    pub fn unbuffer(&mut self) -> bool {
        let Kind::Console(keyboard) = &mut self.0 else { return false };
        keyboard.is_unbuffered = true;
        true
    }

    fn has_news(&self) -> bool {
        match &self.0 {
            Kind::Disk(_) => true,
            Kind::Pipe(pipe) => pipe.has_news(),
            Kind::Console(keyboard) => keyboard.has_news(),
            Kind::Socket(stream) => is_readable(stream),
        }
    }
}

/// Waits for some bytes. It gives none at the end of the input.
fn read_block(input: &mut impl Read) -> Vec<u8> {
    let mut block = [0; crate::BLOCK];
    input.read(&mut block).map(|length| block[..length].into()).unwrap_or_default()
}

fn is_readable(socket: &impl AsSocket) -> bool {
    poll(&mut [PollFd::new(socket, PollFlags::IN)], Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
}

/// A pipe or a device, which a thread of its own reads.
struct Pipe {
    blocks: Receiver<Vec<u8>>,
    /// A block that has arrived and is not yet taken. An empty one is the end.
    next: OnceCell<Vec<u8>>,
}

impl Pipe {
    fn new(mut file: File) -> Self {
        let (sender, blocks) = mpsc::sync_channel(1);
        thread::spawn(move || {
            let blocks = std::iter::repeat_with(|| read_block(&mut file));
            blocks.take_while(|block| !block.is_empty()).try_for_each(|block| sender.send(block))
        });
        Self { blocks, next: OnceCell::new() }
    }

    fn has_news(&self) -> bool {
        self.next.get().is_some()
            || match self.blocks.try_recv() {
                Err(TryRecvError::Empty) => false,
                block => self.next.set(block.unwrap_or_default()).is_ok(),
            }
    }
}

/// Something that [`wait`] can wait for.
pub struct Awaited<'a>(Box<dyn Fn() -> bool + 'a>);

impl<'a> Awaited<'a> {
    /// Bytes, or their end.
    pub fn source(source: &'a Source) -> Self {
        Self(Box::new(|| source.has_news()))
    }

    /// A new connection.
    pub fn listener(listener: &'a TcpListener) -> Self {
        Self(Box::new(|| is_readable(listener)))
    }
}

/// Waits until one of them has news or the time is up, and says whether it was news. It may also end early.
pub fn wait<'a>(awaited: impl IntoIterator<Item = Awaited<'a>>, timeout: Option<Duration>) -> bool {
    let awaited: Vec<_> = awaited.into_iter().collect();
    let (end, mut pause) = (Instant::now() + timeout.unwrap_or(LONGEST_WAIT).min(LONGEST_WAIT), FIRST_PAUSE);
    while !awaited.iter().any(|Awaited(has_news)| has_news()) {
        if awaited.is_empty() || Instant::now() >= end {
            return false;
        }
        thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
    }
    true
}
