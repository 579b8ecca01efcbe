//! The console on a pseudo-terminal and on sockets, where input comes as the session goes.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, poll};
use nix::pty::{Winsize, openpty};

use crate::console::{COUNTS, Desk, ECHOES};
use crate::support::have;

const PATIENCE: Duration = Duration::from_secs(30);

/// A simulator that is ended when its test is.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and(self.0.wait());
    }
}

/// The far end of a terminal or a socket.
pub struct Peer {
    stream: File,
    unread: String,
}

impl Peer {
    fn new(stream: impl Into<OwnedFd>) -> Self {
        Self { stream: stream.into().into(), unread: String::new() }
    }

    pub fn connect(port: u16) -> Self {
        let start = Instant::now();
        loop {
            match TcpStream::connect(("127.0.0.1", port)) {
                Ok(stream) => return Self::new(stream),
                Err(error) => assert!(start.elapsed() < PATIENCE, "{error}"),
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    pub fn send(&mut self, text: &str) -> &mut Self {
        self.stream.write_all(text.as_bytes()).unwrap();
        self
    }

    /// Waits for `piece`, and gives what came before it.
    #[track_caller]
    pub fn until(&mut self, piece: &str) -> String {
        loop {
            if let Some((before, after)) = self.unread.split_once(piece) {
                let before = before.to_owned();
                self.unread = after.into();
                return before;
            }
            let mut block = [0; 4096];
            let ready =
                poll(&mut [PollFd::new(self.stream.as_fd(), PollFlags::POLLIN)], PATIENCE.as_millis() as u16).unwrap();
            let length = if ready > 0 { self.stream.read(&mut block).unwrap_or(0) } else { 0 };
            assert!(length > 0, "{piece:?} did not come after {:?}", self.unread);
            self.unread += &String::from_utf8_lossy(&block[..length]);
        }
    }

    /// Types a line at the next prompt, and gives the answer up to `piece`.
    #[track_caller]
    fn ask(&mut self, keys: &str, piece: &str) -> String {
        // The editor turns bracketed paste on when it is ready.
        self.until("\x1b[?2004h");
        self.send(keys).until(piece)
    }
}

pub fn on_terminal(mut command: Command) -> (Running, Peer) {
    let pty = openpty(&Winsize { ws_row: 24, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
    let end = || Stdio::from(pty.slave.try_clone().unwrap());
    (Running(command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap()), Peer::new(pty.master))
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn in_background(desk: &Desk, line: &str) -> Running {
    Running(desk.command(line).stdin(Stdio::null()).stdout(Stdio::null()).spawn().unwrap())
}

#[test]
fn the_driver_shows_its_progress_on_a_terminal_alone() {
    let desk = Desk::new();
    desk.run("mkdir -p tests/s51/a tests/s51/b", "").shows(&[]);
    desk.write("blessim.toml", "baseline = 'none'");
    desk.write("tests/s51/a/test.cmd", "assert 1");
    // The second test lasts until the bar has been seen.
    desk.write("tests/s51/b/test.cmd", "");
    desk.write("tests/s51/b/test.toml", "simulator = 'sh -c \"until test -f seen; do sleep 0.01; done\"'");
    let (mut driver, mut user) = on_terminal(desk.command("blessim test -j1"));
    let bar = user.until(" 1/2 ");
    let bar = bar.rsplit('\r').next().unwrap();
    assert_eq!([bar.matches('█').count(), bar.matches('░').count()], [15, 15], "{bar:?}");
    desk.write("tests/s51/b/seen", "");
    let after_last_bar = user.until(": 2 passed in ").rsplit("/2 ").next().unwrap().to_owned();
    assert!(after_last_bar.contains("\x1b[2K"), "the bar is not erased: {after_last_bar:?}");
    assert!(driver.0.wait().unwrap().success());

    let piped = desk.run("blessim test", "");
    assert_eq!((&*piped.stdout, &*piped.stderr), ("ok: 2 passed\n", ""));
}

#[test]
fn editing_completion_and_history() {
    let desk = Desk::with(COUNTS);
    let (mut simulator, mut user) = on_terminal(desk.command("blessim s51"));
    user.ask("fil", "");
    user.send("e \"fw.i\t").until("fw.ihx");
    user.send("\r").until("5 words read");
    user.ask("tbr\t ", "ADDRESS [hit]");
    user.send("\x03");
    user.ask("expr /X sim_xt\t\r", "0xa8c000");
    user.ask("info regi\t\r", "DPTR=");
    user.ask("step\r", "F 0x000001");
    user.ask("\r", "F 0x000003");
    assert!(user.ask("stpe\r", "did you mean `step`?").contains("\x1b[31merror:"));
    user.ask("expr 6*7\r", "42");
    user.ask("\x04", "\n");
    assert_eq!(simulator.0.wait().unwrap().code(), Some(0));

    let (_simulator, mut user) = on_terminal(desk.command("env NO_COLOR=1 blessim s51"));
    let shown = user.ask("\x1b[A\r", "42");
    assert!(
        shown.contains("expr 6*7")
            && (30..38).all(|colour| !shown.contains(&format!("\x1b[{colour}m")))
            && !shown.contains("\x1b[1m"),
        "{shown:?}"
    );
}

#[test]
fn lines_typed_ahead_all_run() {
    let desk = Desk::new();
    let (_simulator, mut user) = on_terminal(desk.command("blessim s51 -b"));
    user.ask("expr 6*7\rexpr 7*8\rdownload\r:0100000048B7\r:00000001FF\rrom[0]\r", "42");
    user.until("56");
    user.until("1 words loaded");
    user.until("\n72");
}

#[test]
fn a_run_is_stopped_from_the_terminal() {
    let desk = Desk::with(COUNTS);
    // Ctrl-C only reaches a process whose controlling terminal it is.
    if !have("setsid") {
        return;
    }
    let (_simulator, mut user) = on_terminal(desk.command("setsid --ctty blessim s51 fw.ihx"));
    user.ask("run\r", "Simulation started");
    user.send("\x03").until("(105) User stopped");
    user.ask("run\r", "Simulation started");
    user.send("expr 6*7\r").until("(105) User stopped");
    user.until("42");
}

#[test]
fn a_program_on_a_terminal_sees_its_prompt_once() {
    let desk = Desk::with(COUNTS);
    let (simulator, mut client) = on_terminal(desk.command("blessim s51 -t 51 -b -p TOKEN fw.ihx"));
    client.until("0TOKEN");
    assert_eq!(client.send("expr 7\n").until("0TOKEN"), "expr 7\r\n7\r\n");
    client.send("run\n").until("Simulation started");
    desk.run(&format!("sh -c 'kill -INT {}'", simulator.0.id()), "").shows(&[]);
    assert!(client.until("0TOKEN").contains("Stop at 0x00000"));
}

#[test]
fn socket_consoles_share_a_machine() {
    let (desk, port) = (Desk::with(COUNTS), free_port());
    let mut simulator = in_background(&desk, &format!("blessim s51 -g -Z{port} fw.ihx"));
    let (mut first, mut second) = (Peer::connect(port), Peer::connect(port));
    first.until("0> ");
    second.until("1> ");
    first.send("statx\x7fe\r\0").until("Simulation: running\r\n");
    first.send("run\r\n").until("Simulation started");
    second.send("step\n").until("already running");
    second.send("stop\n");
    first.until("(105) User stopped");
    first.send("quit\n");
    second.send("state\n").until("Simulation: stopped");
    second.send("kill\n");
    assert_eq!(simulator.0.wait().unwrap().code(), Some(1), "one command failed");
}

#[test]
fn the_protocol_of_sdcdb() {
    let (desk, port) = (Desk::with(COUNTS), free_port());
    let _simulator = in_background(&desk, &format!("blessim s51 -P -r {port}"));
    let mut client = Peer::connect(port);
    assert!(client.until("\0").starts_with("blessim"));
    let mut ask = |command: &str| client.send(&format!("{command}\n")).until("\0");
    assert_eq!([ask("file \"fw.ihx\""), ask("res")], ["", ""]);
    ask("break 0x3");
    assert!(ask("run 0x0").contains("Stop at 0x000003"));
    assert!(ask("pc").starts_with("0x0003 F"));
    assert!(ask("set bit 0x20 1").ends_with("1\n") && ask("dump 0x20").ends_with("1\n"));
    assert_eq!(
        [ask("di 0x0 0xff").lines().count(), ask("ds 0x80 0xff").lines().count(), ask("dis 0 0 3").lines().count()],
        [32, 16, 3]
    );
    assert_eq!(ask("clear 0x3"), "");
    client.send("run\n").until("Simulation started");
    client.send("stop\n").until("User stopped");
}

#[test]
fn a_port_that_is_taken_is_refused() {
    let holder = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = holder.local_addr().unwrap();
    for flag in ["-Z ", "-z ", "-k ", "-S oport="] {
        let line = format!("timeout 20 blessim s51 {flag}{}", address.port());
        Desk::new().run(&line, "").fails(2, &format!("cannot listen on {address}"));
    }
}

#[test]
fn a_serial_line_on_a_socket() {
    let (desk, port) = (Desk::with(ECHOES), free_port());
    let _simulator = in_background(&desk, &format!("blessim s51 -k {port} -G fw.ihx"));
    for _ in 0..2 {
        assert_eq!(Peer::connect(port).send("HAL ").until("!"), "IBM");
    }
}

#[test]
fn a_console_that_is_dropped_in_mid_run_leaves_the_machine_to_the_next() {
    let (desk, port) = (Desk::with(COUNTS), free_port());
    let mut simulator = in_background(&desk, &format!("blessim s51 -Z{port} fw.ihx"));
    // Answers that are left unread make the close a reset.
    Peer::connect(port).send("xram[7] = 42\ndump xram 0 0xffff\nrun\n").until("0x0008");
    let mut next = Peer::connect(port);
    next.send("stop\nexpr /X xram[7]\n").until("0x2a");
    next.send("kill\n");
    assert_eq!(simulator.0.wait().unwrap().code(), Some(0));
}

#[test]
fn ctrl_c_leaves_a_loop_of_the_script() {
    let desk = Desk::with(COUNTS);
    let (simulator, mut terminal) = on_terminal(desk.command("blessim s51 -b -p TOKEN fw.ihx"));
    terminal.until("TOKEN");
    terminal.send("for n in 1..1000000000000; print n + 100; end\n").until("101");
    desk.run(&format!("sh -c 'kill -INT {}'", simulator.0.id()), "").shows(&[]);
    terminal.until("TOKEN");
    terminal.send("expr 6*7\n").until("42");
}

#[test]
fn ctrl_c_with_no_terminal_finishes_the_outputs() {
    let desk = Desk::with("05 90 80 fc");
    let record = "set hw vcd output p1.vcd; set hw vcd add P1; set hw vcd start; step 20";
    for last in ["run", "for n in 1..1000000000000; end", ""] {
        let mut command = desk.command(&format!("blessim s51 -e '{record}' fw.ihx"));
        let mut simulator = Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        let mut output = Peer::new(simulator.0.stdout.take().unwrap());
        let mut input = simulator.0.stdin.take().unwrap();
        output.until("stepped");
        writeln!(input, "{last}").unwrap();
        std::thread::sleep(Duration::from_millis(200));
        desk.run(&format!("sh -c 'kill -INT {}'", simulator.0.id()), "").shows(&[]);
        assert_eq!(simulator.0.wait().unwrap().signal(), Some(2), "{last}");
        let waveform = desk.read("p1.vcd");
        // The closing timestamp is left out if the last instruction has just written one.
        let is_whole = |line: &str| line.starts_with('#') || (last == "run" && line.ends_with(" !"));
        assert!(waveform.ends_with('\n') && is_whole(waveform.lines().last().unwrap()), "{last}");
    }
}

/// Copies P1.0 to P1.1, and sends `!` on the UART each time that it goes low. It sends back what it receives, plus one.
const WATCHED: &str =
    "75 89 20 75 8d fd 75 98 50 d2 8e 30 98 07 c2 98 e5 99 04 f5 99 a2 90 92 91 40 f0 75 99 21 30 90 fd 80 e8";

#[test]
fn the_live_view_draws_parts_and_takes_keys() {
    let desk = Desk::with(WATCHED);
    desk.write(
        "board.toml",
        "chip = '8052'\n[go]\npart = 'button'\npin = 'P1.0'\n[lamp]\npart = 'led'\npin = '!P1.1'\n\
         [air]\npart = 'dht11'\ndata = 'P2.0'",
    );
    desk.run("blessim run --board board.toml fw.ihx", "").fails(2, "needs a terminal");
    desk.run("blessim run fw.ihx", "").fails(2, "name the chip");
    let (mut simulator, mut user) = on_terminal(desk.command("blessim run --board board.toml fw.ihx"));
    assert!(user.until("[g]").contains("lamp"));
    user.send("\x1bg").until("●");
    user.send("\x1bg").until("·");
    user.send("\x1b[C").until(".5");
    user.send("\t}").until("~");
    user.send("\x12\x10").until("paused");
    user.send("\x10\tg").until("!");
    user.send("\x03").until("\x1b[?1049l");
    assert!(simulator.0.wait().unwrap().success());
}
