//! Running the commands that come from terminals.

use std::time::Duration;

use blessim_script::Line;

use crate::console::Console;
use crate::dispatch::on_sink;
use crate::host::SinkId;
use crate::lines::{edit_line, run_console_line};
use crate::outcome::Ending;

/// Runs commands until no more can come.
pub fn serve_all(console: &mut Console) {
    while !console.over && console.terminals.may_speak() {
        if console.terminals.can_edit() {
            edit_line(console, "> ");
        } else if !serve_ready(console) {
            wait_for_news(console, false);
        }
    }
}

/// Takes new connections, and runs the lines that have arrived on terminals that are not busy.
/// Says whether there were any.
pub fn serve_ready(console: &mut Console) -> bool {
    let mut served = false;
    for number in console.terminals.idle(&mut console.out) {
        if let Some(terminal) = console.terminals.get(number) {
            terminal.receive(&mut console.out);
        }
        while !console.over
            && let Some(line) = console.terminals.take_line(number, &mut console.out)
        {
            serve(console, number, line);
            served = true;
        }
        if console.terminals.get(number).is_some_and(|terminal| terminal.reader.is_exhausted()) {
            console.terminals.close(number, &mut console.out);
            served = true;
        } else if !console.over && (console.runs.is_running() || !console.terminals.can_edit()) {
            console.terminals.show_prompt(number, &mut console.out);
        }
    }
    served
}

fn serve(console: &mut Console, number: usize, mut line: Line) {
    let terminal = console.terminals.get(number).expect("it gave the line");
    if terminal.interactive && line.text.trim().is_empty() {
        line.text = terminal.repeat.clone().unwrap_or_default();
    }
    terminal.busy = true;
    let sink = terminal.sink;
    let errors = if sink == SinkId::STDOUT { SinkId::STDERR } else { sink };
    let outer = (console.terminals.current.replace(number), std::mem::replace(&mut console.out.errors, errors));
    console.inputs.repeatable = false;
    // A Ctrl-C that came at the prompt was not meant for this line.
    console.terminals.ctrl_c.take();
    let quit = on_sink(console, sink, |console| run_console_line(console, &line));
    (console.terminals.current, console.out.errors) = outer;
    if let Some(terminal) = console.terminals.get(number) {
        terminal.busy = false;
        terminal.repeat = console.inputs.repeatable.then_some(line.text);
    }
    if quit {
        console.terminals.close(number, &mut console.out);
        if console.terminals.are_all_gone() {
            console.end(Ending::Finished);
        }
    }
}

/// Sleeps until a terminal has news or, if `serial`, a serial line.
pub fn wait_for_news(console: &mut Console, serial: bool) {
    console.out.flush();
    // A signal that came just before the call would not end it.
    let timeout = console.runs.is_running().then_some(Duration::from_millis(200));
    console.terminals.await_news(console.ports.sources().filter(|_| serial), timeout);
    console.check_health();
}
