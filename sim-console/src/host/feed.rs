//! Bytes from outside, which may come late.

use std::collections::VecDeque;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};

use blessim_host::{Awaited, Source};

use crate::error::{Error, Result};

/// What has arrived from a file, a pipe, a terminal or a socket, and has not been taken.
#[derive(Default)]
pub struct Feed {
    pub arrived: VecDeque<u8>,
    /// Where more may come from.
    source: Option<Source>,
}

impl Feed {
    pub fn new(source: Source) -> Self {
        Self { arrived: VecDeque::new(), source: Some(source) }
    }

    pub fn whole(bytes: Vec<u8>) -> Self {
        Self { arrived: bytes.into(), source: None }
    }

    pub fn stdin() -> Self {
        Source::stdin().map(Self::new).unwrap_or_default()
    }

    /// What to wait on, until the input ends.
    pub fn awaited(&self) -> Option<Awaited<'_>> {
        self.source.as_ref().map(Awaited::source)
    }

    /// Whether nothing more can arrive.
    pub fn is_closed(&self) -> bool {
        self.source.is_none()
    }

    pub fn close(&mut self) {
        self.source = None;
    }

    /// Takes in what is there, without waiting.
    pub fn receive(&mut self) {
        self.source.take_if(|source| !source.receive(&mut self.arrived));
    }

    /// Whether it is a terminal from which the line editor can read the next line.
    pub fn can_yield_to_editor(&self) -> bool {
        self.arrived.is_empty() && self.source.as_ref().is_some_and(Source::can_yield_to_editor)
    }

    /// Has a terminal pass each key on at once and unechoed, while this is open. Says whether it is a terminal.
    pub fn unbuffer(&mut self) -> bool {
        self.source.as_mut().is_some_and(Source::unbuffer)
    }
}

/// A TCP port that takes connections.
pub struct Listener(TcpListener);

impl Listener {
    /// Listens on `PORT` of the loopback interface, or on `ADDRESS:PORT`.
    pub fn bind(text: &str) -> Result<Self> {
        let local = text.trim_start_matches("localhost:").parse::<u16>().map(|port| (Ipv4Addr::LOCALHOST, port).into());
        let address = local.or(text.parse::<SocketAddr>());
        let address = address.map_err(|_| Error::new(format!("`{text}` is neither PORT nor ADDRESS:PORT")))?;
        let listener =
            TcpListener::bind(address).and_then(|listener| listener.set_nonblocking(true).map(|()| listener));
        listener.map(Self).map_err(|error| Error::new(format!("cannot listen on {address}: {error}")))
    }

    pub fn awaited(&self) -> Awaited<'_> {
        Awaited::listener(&self.0)
    }

    /// The two ends of a new connection, if one is waiting.
    pub fn accept(&self) -> Option<(Feed, TcpStream)> {
        let (stream, _) = self.0.accept().ok()?;
        stream.set_nonblocking(false).and(stream.set_nodelay(true)).ok()?;
        Some((Feed::new(Source::socket(stream.try_clone().ok()?)), stream))
    }
}
