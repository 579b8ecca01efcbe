//! The outer ends of the serial lines and of the simulator interface.

use std::path::Path;

use blessim_core::{Machine, Output};
use blessim_host::{Awaited, Source};

use super::feed::Listener;
use super::{Feed, Files, Outputs, SinkId, Terminals};
use crate::error::{Error, Result, fail};
use crate::flags::{parse_switch, settings};

/// How many bytes are kept ready on a line: more than the fastest can take between two pauses.
const BACKLOG: usize = 1 << 17;
const KEYS: [&str; 9] = ["in", "out", "file", "port", "iport", "oport", "baud", "flow", "raw"];

#[derive(Default)]
pub struct Ports {
    lines: [Port; 4],
    /// Where serial output goes that goes nowhere else.
    pub fallback: Option<SinkId>,
    /// Whether a socket that is not `raw` gets CR LF for LF, and nothing of what was sent before it connected.
    pub sockets_are_terminals: bool,
    simif_output: Option<SinkId>,
    /// The names of the simulator interface's input and output.
    pub simif_names: [String; 2],
}

#[derive(Default)]
struct Port {
    input: Feed,
    /// Whether the input is an ordinary file, whose bytes are all there from the start.
    stored: bool,
    output: Option<SinkId>,
    input_server: Option<Listener>,
    output_server: Option<Listener>,
    /// Whether a connection to `input_server` takes the output too.
    duplex: bool,
    is_raw: bool,
    is_connected: bool,
}

impl Ports {
    /// What to wait on for more serial input.
    pub fn sources(&self) -> impl Iterator<Item = Awaited<'_>> {
        let live = self.lines.iter().filter(|port| !port.stored && port.input.arrived.is_empty());
        live.filter_map(|port| port.input.awaited().or(port.input_server.as_ref().map(Listener::awaited)))
    }

    /// Whether `key` is a setting of a serial line.
    pub fn is_setting(key: &str) -> bool {
        KEYS.contains(&key)
    }

    /// Writes a byte that has left the machine to where it is connected, if anywhere.
    #[inline]
    pub fn write(&self, out: &mut Outputs, output: Output) {
        let (sink, byte) = match output {
            Output::Print(byte) => (Some(SinkId::STDOUT), byte),
            Output::File(byte) => (self.simif_output, byte),
            Output::Serial { line, byte } => (self.lines[usize::from(line)].output.or(self.fallback), byte),
            Output::Change { .. } => return,
        };
        let Some(sink) = sink else { return };
        match self.terminal_socket(output) {
            Some(port) if !port.is_connected => {}
            Some(_) if byte == b'\n' => out.sink(sink).bytes(b"\r\n"),
            _ => out.sink(sink).bytes(&[byte]),
        }
    }

    /// The serial port that a byte goes to, if that is a socket which stands for a terminal.
    #[inline]
    fn terminal_socket(&self, output: Output) -> Option<&Port> {
        let Output::Serial { line, .. } = output else { return None };
        let is_socket = |port: &&Port| port.duplex || port.output_server.is_some();
        Some(&self.lines[usize::from(line)]).filter(|port| self.sockets_are_terminals && !port.is_raw).filter(is_socket)
    }

    /// Puts the serial input that has arrived on the lines, and says whether there was any.
    pub fn feed(&mut self, machine: &mut Machine, out: &mut Outputs) -> bool {
        // What arrived the first time arrives again by itself.
        if machine.is_in_the_past() {
            return false;
        }
        let mut fed = false;
        for (line, port) in self.lines.iter_mut().enumerate() {
            let caller = port.input_server.as_ref().filter(|_| port.input.is_closed()).and_then(Listener::accept);
            let mut writer = port.output_server.as_ref().and_then(Listener::accept).map(|(_, writer)| writer);
            if let Some((mut input, back)) = caller {
                input.arrived = std::mem::take(&mut port.input.arrived);
                port.input = input;
                writer = writer.or(port.duplex.then_some(back));
            }
            if let Some((writer, sink)) = writer.zip(port.output) {
                out.sink(sink).connect(Box::new(writer));
                port.is_connected = true;
            }
            if port.input.arrived.is_empty() {
                port.input.receive();
            }
            let room = BACKLOG.saturating_sub(machine.wiring().lines[line].incoming.len());
            let count = room.min(port.input.arrived.len());
            if count == 0 {
                continue;
            }
            machine.feed_line(line, port.input.arrived.drain(..count).collect());
            fed = true;
        }
        fed
    }
}

/// Connects the ports to files, sockets and the standard streams.
pub struct Connector<'a> {
    pub ports: &'a mut Ports,
    pub machine: &'a mut Machine,
    pub files: &'a Files,
    pub out: &'a mut Outputs,
    pub terminals: &'a mut Terminals,
}

impl Connector<'_> {
    /// Carries out the list of `-S`. Files are opened in its order, which matters for FIFOs.
    pub fn set_serial_list(&mut self, list: &str) -> Result {
        let line = settings(list).filter(|&(key, _)| key == "uart").last().map_or("0", |(_, line)| line);
        let line = line.parse().map_err(|_| Error::new(format!("`{line}` is not the number of a serial line")))?;
        settings(list).filter(|&(key, _)| key != "uart").try_for_each(|(key, value)| self.set_serial(line, key, value))
    }

    pub fn set_serial(&mut self, uart: usize, key: &str, value: &str) -> Result {
        let line = self.machine.inspect(|board, _| board.serial_line(uart));
        let Some(line) = line.filter(|&line| line < self.ports.lines.len()) else {
            fail!("there is no serial line {uart}");
        };
        match key {
            "in" => self.set_serial_input(line, value)?,
            "out" => {
                let sink = self.out.create(self.files, value, false)?;
                self.set_serial_output(line, sink);
            }
            "file" => {
                let real = self.files.resolve(Path::new(value));
                // A file that is read and written keeps what it held, and never hears its own echo.
                if value != "/dev/stdout" && (value == "-" || real.exists()) {
                    self.set_serial_input(line, value)?;
                }
                let sink = self.out.create(self.files, value, true)?;
                self.set_serial_output(line, sink);
            }
            "port" | "iport" | "oport" if self.files.is_confined() => fail!("a test cannot open a TCP port"),
            "port" | "iport" | "oport" => {
                let server = Some(Listener::bind(value)?);
                if key != "iport" {
                    let sink = self.out.open_remote();
                    self.set_serial_output(line, sink);
                }
                let port = &mut self.ports.lines[line];
                if key == "oport" {
                    port.output_server = server;
                } else {
                    (port.input, port.stored, port.input_server, port.duplex) =
                        (Feed::default(), false, server, key == "port");
                }
            }
            "baud" => match value.parse() {
                Ok(baud @ 1..) => self.machine.wiring_mut().lines[line].baud = Some(baud),
                _ => fail!("`{value}` is not a baud rate"),
            },
            "flow" => self.machine.wiring_mut().lines[line].flow = parse_switch(value)?,
            "raw" => self.ports.lines[line].is_raw = true,
            _ => return Err(Error::unknown("setting", key, KEYS.into_iter().chain(["uart"]))),
        }
        Ok(())
    }

    fn set_serial_input(&mut self, line: usize, name: &str) -> Result {
        let path = Path::new(name);
        let stored = self.files.resolve(path).is_file() || self.files.is_null(path);
        let input = match name {
            "-" | "/dev/stdin" if !self.files.is_confined() => self.terminals.take_stdin(),
            _ if stored => Feed::whole(self.files.read(path)?),
            _ => Feed::new(Source::file(self.files.open(path)?)),
        };
        self.machine.wiring_mut().lines[line].has_source = true;
        let port = &mut self.ports.lines[line];
        (port.input, port.stored, port.input_server) = (input, stored, None);
        if port.input.unbuffer() {
            // Dying of the signal would leave the terminal without echo.
            self.terminals.ctrl_c.stop_runs();
        }
        Ok(())
    }

    fn set_serial_output(&mut self, line: usize, sink: SinkId) {
        let port = &mut self.ports.lines[line];
        (port.output_server, port.duplex) = (None, false);
        if let Some(old) = port.output.replace(sink) {
            self.out.close(old);
        }
    }

    pub fn set_simif_input(&mut self, name: &str) -> Result {
        let input = self.files.read(Path::new(name))?;
        self.machine.wiring_mut().simif.set_input(input.into());
        self.ports.simif_names[0] = name.into();
        Ok(())
    }

    pub fn set_simif_output(&mut self, name: &str) -> Result {
        self.out.flush();
        let sink = self.out.create(self.files, name, false)?;
        if let Some(old) = self.ports.simif_output.replace(sink) {
            self.out.close(old);
        }
        self.ports.simif_names[1] = name.into();
        Ok(())
    }
}
