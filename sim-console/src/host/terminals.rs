//! All the terminals of a session, and the sockets that wait for more.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::net::TcpStream;
use std::path::Path;
use std::time::Duration;

use blessim_host::{Awaited, Source, enable_colours, wait};
use blessim_script::Line;

use super::ctrl_c::CtrlC;
use super::editor::{Editor, Vocabulary};
use super::feed::Listener;
use super::terminal::{Kind, Prompt, Terminal};
use super::{Feed, Outputs, SinkId};
use crate::error::{Error, Result, fail};
use crate::flags::Flags;

/// Tells a telnet client to send each key at once and to leave the echo to us.
const TELNET_GREETING: &[u8] = &[0xff, 0xfb, 0x01, 0xff, 0xfb, 0x03, 0x00];
const MOST_TERMINALS: usize = 64;

pub struct Terminals {
    pub prompt: Prompt,
    pub ctrl_c: CtrlC,
    /// The number of the terminal whose command is running.
    pub current: Option<usize>,
    terminals: BTreeMap<usize, Terminal>,
    opened: usize,
    listeners: Vec<Listener>,
    /// Whether terminal 0 is the process's standard input.
    on_stdin: bool,
    /// Whether both standard streams are a tty, so that lines can be edited.
    editable: bool,
    editor: Option<Editor>,
    banner: String,
    colour_sockets: bool,
}

impl Terminals {
    /// None is open yet.
    pub fn new(flags: &Flags) -> Self {
        Self {
            prompt: Prompt { text: flags.prompt.clone(), is_null: flags.null_prompt },
            ctrl_c: CtrlC::default(),
            current: None,
            terminals: BTreeMap::new(),
            opened: 0,
            listeners: Vec::new(),
            on_stdin: false,
            editable: false,
            editor: None,
            banner: String::new(),
            colour_sockets: false,
        }
    }

    /// Opens those that the flags ask for.
    pub fn open(&mut self, flags: &Flags, out: &mut Outputs) -> Result {
        let wanted = !flags.plain && !flags.quiet && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let capable = std::env::var_os("TERM").is_none_or(|term| term != "dumb") && enable_colours();
        let palette = out.palette;
        let colours = |terminal: bool| (flags.force_colour || (wanted && capable && terminal)).then_some(palette);
        let stdout_is_terminal = io::stdout().is_terminal();
        out.sink(SinkId::STDOUT).colours = colours(stdout_is_terminal);
        out.sink(SinkId::STDERR).colours = colours(io::stderr().is_terminal());
        self.colour_sockets = flags.force_colour;
        self.banner = if flags.define.is_some() { String::new() } else { banner(flags) };
        for port in flags.only_port.iter().chain(&flags.also_port) {
            self.listeners.push(Listener::bind(port)?);
        }
        let kind = |terminal| if terminal { Kind::Tty } else { Kind::Pipe };
        let mut sink = SinkId::STDOUT;
        match flags.console.as_deref() {
            Some(path) if path != Path::new("-") => {
                if path.is_file() {
                    fail!(
                        "-c: {} is an ordinary file, and a console would overwrite it; use -C or exec",
                        path.display()
                    );
                }
                let opened =
                    File::options().read(true).write(true).open(path).and_then(|file| Ok((file.try_clone()?, file)));
                let (input, output) = opened.map_err(|error| Error::new(format!("-c: {}: {error}", path.display())))?;
                let (name, terminal) = (path.to_string_lossy(), input.is_terminal());
                sink = out.open(&name, Box::new(output));
                out.sink(sink).colours = colours(terminal);
                self.add(&name, Feed::new(Source::file(input)), kind(terminal), sink);
            }
            None if flags.only_port.is_some() || flags.emulate || flags.serial_stdio.is_some() => return Ok(()),
            _ => {
                let terminal = io::stdin().is_terminal();
                (self.on_stdin, self.editable) = (true, terminal && stdout_is_terminal && capable);
                self.add("<stdin>", Feed::stdin(), kind(terminal), sink);
            }
        }
        out.sink(sink).text(&self.banner);
        Ok(())
    }

    fn add(&mut self, name: &str, feed: Feed, kind: Kind, sink: SinkId) -> &mut Terminal {
        if kind == Kind::Tty {
            self.ctrl_c.stop_runs();
        }
        let number = self.opened;
        self.opened += 1;
        self.terminals.entry(number).or_insert(Terminal::new(number, name, feed, kind, sink))
    }

    pub fn get(&mut self, number: usize) -> Option<&mut Terminal> {
        self.terminals.get_mut(&number)
    }

    pub fn close(&mut self, number: usize, out: &mut Outputs) {
        if let Some(terminal) = self.terminals.remove(&number) {
            out.close(terminal.sink);
        }
    }

    /// Hands standard input to a serial line, and closes the terminal that was on it.
    pub fn take_stdin(&mut self) -> Feed {
        let on_stdin = std::mem::take(&mut self.on_stdin);
        let terminal = on_stdin.then(|| self.terminals.remove(&0)).flatten();
        terminal.map_or_else(Feed::stdin, |terminal| terminal.reader.feed)
    }

    /// Whether a person typed the command that is running, and so sees its errors at once.
    pub fn is_typed(&self) -> bool {
        self.current.and_then(|number| self.terminals.get(&number)).is_some_and(|terminal| terminal.kind == Kind::Tty)
    }

    /// Whether a command may yet come from a terminal that is not busy.
    pub fn may_speak(&self) -> bool {
        !self.listeners.is_empty() || self.terminals.values().any(|terminal| !terminal.busy)
    }

    /// Whether none is open, and none can connect.
    pub fn are_all_gone(&self) -> bool {
        self.terminals.is_empty() && self.listeners.is_empty()
    }

    /// Takes new connections, and gives the numbers of the terminals that are not busy.
    pub fn idle(&mut self, out: &mut Outputs) -> Vec<usize> {
        while let Some((feed, writer)) = self.listeners.iter().find_map(Listener::accept) {
            if self.terminals.len() < MOST_TERMINALS {
                self.greet(feed, writer, out);
            }
        }
        self.terminals.values().filter(|terminal| !terminal.busy).map(|terminal| terminal.number).collect()
    }

    fn greet(&mut self, feed: Feed, writer: TcpStream, out: &mut Outputs) {
        let id = out.open_remote();
        let (telnet, palette) = (!self.prompt.is_null, out.palette);
        let sink = out.sink(id);
        sink.connect(Box::new(writer));
        (sink.crlf, sink.colours) = (telnet, self.colour_sockets.then_some(palette));
        sink.bytes(if telnet { TELNET_GREETING } else { &[] });
        sink.text(&self.banner);
        self.add("<socket>", feed, Kind::Socket, id).echoed = telnet.then_some(0);
    }

    pub fn show_prompt(&mut self, number: usize, out: &mut Outputs) {
        if let Some(terminal) = self.terminals.get_mut(&number) {
            terminal.prompt(&self.prompt, out);
        }
    }

    /// A terminal's next line, if a whole one has arrived.
    pub fn take_line(&mut self, number: usize, out: &mut Outputs) -> Option<Line> {
        self.terminals.get_mut(&number)?.take_line(&self.prompt, out)
    }

    /// Waits for a terminal's next line, with no prompt. Gives nothing at the end of input, or after Ctrl-C.
    pub fn await_line(&mut self, number: usize, out: &mut Outputs) -> Option<Line> {
        let terminal = self.terminals.get_mut(&number)?;
        loop {
            terminal.receive(out);
            terminal.prompted = true;
            if let Some(line) = terminal.take_line(&self.prompt, out) {
                return Some(line);
            }
            out.flush();
            wait([terminal.reader.feed.awaited()?], None);
            if self.ctrl_c.take() || self.ctrl_c.has_ended_session() {
                return None;
            }
        }
    }

    /// Sleeps until a terminal, a listening socket or one of `others` has news.
    pub fn await_news<'a>(&'a self, others: impl Iterator<Item = Awaited<'a>>, timeout: Option<Duration>) {
        let readers = self.terminals.values().map(|terminal| &terminal.reader).filter(|reader| reader.wants_more());
        let terminals = readers.filter_map(|reader| reader.feed.awaited());
        wait(terminals.chain(self.listeners.iter().map(Listener::awaited)).chain(others), timeout);
    }

    /// The editor blocks, so it is used when nothing else needs attention. A prompt of one's own
    /// means that a program is reading, which must not see the line redrawn.
    pub fn can_edit(&self) -> bool {
        let is_idle = |terminal: &Terminal| {
            terminal.interactive && !terminal.prompted && terminal.reader.feed.can_yield_to_editor()
        };
        let has_usual_prompt = self.prompt.text.is_none() && !self.prompt.is_null;
        self.editable && has_usual_prompt && self.listeners.is_empty() && self.terminals.get(&0).is_some_and(is_idle)
    }

    /// Reads a line into the feed of terminal 0, with the editor.
    pub fn edit_line(&mut self, prompt: &str, vocabulary: Vocabulary, out: &mut Outputs) {
        out.flush();
        self.editor = self.editor.take().or_else(Editor::new);
        self.editable = self.editor.is_some();
        let Some((editor, terminal)) = self.editor.as_mut().zip(self.terminals.get_mut(&0)) else { return };
        terminal.prompted = true;
        match editor.read(prompt, vocabulary, out.sink(SinkId::STDOUT).colours) {
            Some(Some(text)) => terminal.reader.feed.arrived.extend(text.bytes().chain([b'\n'])),
            Some(None) => (terminal.prompted, terminal.repeat) = (false, None),
            None => terminal.reader.feed.close(),
        }
    }

    /// Whether the user has asked the run to stop, by Ctrl-C or from the terminal that started it.
    pub fn is_told_to_stop(&mut self, out: &mut Outputs) -> bool {
        let current = self.current.and_then(|number| self.terminals.get_mut(&number));
        let typed = current.is_some_and(|terminal| terminal.is_told_to_stop(out));
        self.ctrl_c.take() || typed
    }

    /// Carries out `set console`.
    pub fn set_mode(&mut self, out: &mut Outputs, interactive: Option<bool>, edited: Option<bool>) {
        let Some(terminal) = self.current.and_then(|number| self.terminals.get_mut(&number)) else { return };
        terminal.interactive = interactive.unwrap_or(terminal.interactive);
        match (edited, terminal.kind) {
            (Some(edited), Kind::Socket) => {
                terminal.echoed = edited.then_some(0);
                out.sink(terminal.sink).crlf = edited;
            }
            (Some(edited), Kind::Tty) => self.editable = edited && self.on_stdin,
            _ => {}
        }
    }
}

/// Four lines, as clients that skip µCsim's banner expect.
fn banner(flags: &Flags) -> String {
    let is_named = flags.choices.names_ucsim_version && !flags.quiet;
    let dialect = if is_named { format!(" {}", blessim_core::Simif::DIALECT) } else { String::new() };
    let version = if flags.quiet { "" } else { concat!(" ", env!("CARGO_PKG_VERSION")) };
    format!(
        "blessim{version}, a simulator that speaks the language of uCsim{dialect}.\n\
         It is free software under the MIT or the Apache-2.0 licence,\n\
         and comes with no warranty.\n\
         Type `help' for the commands, and `quit' to leave.\n"
    )
}
