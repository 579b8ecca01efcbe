//! Everything that a session writes: buffered, counted, and checked once rather than at each write.

use std::cell::Cell;
use std::io::{self, Write};
use std::path::Path;
use std::rc::Rc;

use super::{Files, Palette, Role};
use crate::error::Result;
use crate::outcome::Ending;

/// How much a sink holds before it writes.
const BUFFER: usize = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SinkId(usize);

impl SinkId {
    pub const STDOUT: Self = Self(0);
    pub const STDERR: Self = Self(1);
}

/// What all sinks of a session share.
struct Account {
    room: Cell<u64>,
    trouble: Cell<Option<Ending>>,
    is_muted: Cell<bool>,
}

/// One output.
pub struct Sink {
    name: String,
    buffer: Vec<u8>,
    /// How many bytes it has been given.
    pub length: usize,
    /// Whether the last of them left a line open.
    in_line: bool,
    /// A socket that nobody has connected to has none, and keeps a buffer's worth for whoever does.
    writer: Option<Box<dyn Write>>,
    account: Rc<Account>,
    /// Whether the reader may go away, as that of a socket does.
    remote: bool,
    pub colours: Option<Palette>,
    /// Whether lines end in CR LF.
    pub crlf: bool,
}

impl Sink {
    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        if self.account.is_muted.get() {
            return;
        }
        self.buffer.extend_from_slice(bytes);
        self.length += bytes.len();
        self.in_line = bytes.last().map_or(self.in_line, |&last| last != b'\n');
        if self.buffer.len() >= BUFFER {
            self.drain();
        }
    }

    pub fn text(&mut self, text: &str) {
        if self.crlf { self.bytes(text.replace('\n', "\r\n").as_bytes()) } else { self.bytes(text.as_bytes()) }
    }

    pub fn line(&mut self, text: &str) {
        self.text(text);
        self.text("\n");
    }

    /// Ends any line that the firmware has left open.
    pub fn fresh(&mut self) -> &mut Self {
        if self.in_line {
            self.text("\n");
        }
        self
    }

    pub fn paint(&mut self, role: Role, text: &str) {
        match self.colours.map(|palette| palette.style(role)) {
            Some(style) => self.text(&format!("{style}{text}{style:#}")),
            None => self.text(text),
        }
    }

    pub fn connect(&mut self, writer: Box<dyn Write>) {
        self.writer = Some(writer);
    }

    fn drain(&mut self) {
        let Some(writer) = &mut self.writer else { return self.buffer.truncate(BUFFER) };
        let room = self.account.room.get();
        let allowed = room.min(self.buffer.len() as u64);
        self.account.room.set(room - allowed);
        match writer.write_all(&self.buffer[..allowed as usize]).and_then(|()| writer.flush()) {
            Err(_) if self.remote => self.writer = None,
            Err(error) => {
                self.account.trouble.set(Some(Ending::Unusable(format!("cannot write {}: {error}", self.name))))
            }
            Ok(()) if allowed < self.buffer.len() as u64 => self.account.trouble.set(Some(Ending::OutputCap)),
            Ok(()) => {}
        }
        self.buffer.clear();
    }
}

/// Never fails: [`Outputs::trouble`] tells.
impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Outputs {
    sinks: Vec<Option<Sink>>,
    account: Rc<Account>,
    /// Where the answers to commands go.
    pub answers: SinkId,
    /// Where their errors go.
    pub errors: SinkId,
    /// Whether the command that is running has `>FILE`.
    pub redirected: bool,
    /// The colours of the sinks that have some.
    pub palette: Palette,
}

impl Outputs {
    /// Outputs that take `cap` bytes in all.
    pub fn new(stdout: Box<dyn Write>, stderr: Box<dyn Write>, cap: u64) -> Self {
        let mut outputs = Self {
            sinks: Vec::new(),
            account: Rc::new(Account { room: cap.into(), trouble: None.into(), is_muted: false.into() }),
            answers: SinkId::STDOUT,
            errors: SinkId::STDERR,
            redirected: false,
            palette: Palette::default(),
        };
        outputs.open("standard output", stdout);
        outputs.open("standard error", stderr);
        outputs
    }

    pub fn open(&mut self, name: &str, writer: Box<dyn Write>) -> SinkId {
        self.add(name, Some(writer))
    }

    /// Starts a file that a script or the firmware writes. `-` is standard output.
    pub fn create(&mut self, files: &Files, path: &str, append: bool) -> Result<SinkId> {
        Ok(match path {
            "-" | "/dev/stdout" => SinkId::STDOUT,
            "/dev/stderr" => SinkId::STDERR,
            _ => self.open(path, Box::new(files.create(Path::new(path), append)?)),
        })
    }

    /// A sink for whoever [`Sink::connect`]s.
    pub fn open_remote(&mut self) -> SinkId {
        self.add("", None)
    }

    fn add(&mut self, name: &str, writer: Option<Box<dyn Write>>) -> SinkId {
        let (account, remote) = (self.account.clone(), writer.is_none());
        let sink = Sink {
            name: name.into(),
            buffer: Vec::new(),
            length: 0,
            in_line: false,
            writer,
            account,
            remote,
            colours: None,
            crlf: false,
        };
        let free = self.sinks.iter().position(Option::is_none).unwrap_or(self.sinks.len());
        self.sinks.resize_with(self.sinks.len().max(free + 1), || None);
        self.sinks[free] = Some(sink);
        SinkId(free)
    }

    /// Finishes a sink. The standard streams stay open.
    pub fn close(&mut self, id: SinkId) {
        self.sink(id).drain();
        if ![SinkId::STDOUT, SinkId::STDERR].contains(&id) {
            self.sinks[id.0] = None;
        }
    }

    #[inline]
    pub fn sink(&mut self, id: SinkId) -> &mut Sink {
        self.sinks[id.0].as_mut().expect("the sink is open")
    }

    /// Where the answers to commands go.
    pub fn answer(&mut self) -> &mut Sink {
        self.sink(self.answers)
    }

    /// How long an output is that is open: `stdout`, `stderr` or a path under `out/`.
    pub fn length(&self, file: &Path) -> Option<u64> {
        let standard = ["stdout", "stderr"].iter().position(|name| file == Path::new(name));
        let is_it = |sink: &&Sink| Path::new(&sink.name).ends_with(Path::new("out").join(file));
        let sink = standard.map_or_else(|| self.sinks.iter().flatten().find(is_it), |n| self.sinks[n].as_ref())?;
        Some(sink.length as u64)
    }

    pub fn flush(&mut self) {
        self.sinks.iter_mut().flatten().filter(|sink| !sink.buffer.is_empty()).for_each(Sink::drain);
    }

    /// While this is on, the sinks drop all that they are given.
    pub fn mute(&mut self, is_on: bool) {
        self.account.is_muted.set(is_on);
    }

    /// Raises the cap.
    pub fn allow(&mut self, bytes: u64) {
        self.account.room.set(self.account.room.get().saturating_add(bytes));
    }

    /// What has gone wrong since the last call.
    pub fn trouble(&self) -> Option<Ending> {
        self.account.trouble.take()
    }
}
