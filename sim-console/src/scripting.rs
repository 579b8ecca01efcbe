//! The console as the host of the test language.

use std::any::Any;
use std::mem::swap;
use std::path::Path;
use std::rc::Rc;

use blessim_debug::findings::Finding;
use blessim_debug::{Debugger, Reason, Run};
use blessim_script::{Audience, FOUND, FoundFile, Host, Input, Line, Output, Script};

use crate::attend::attend;
use crate::console::Console;
use crate::console::analysis::{Suspect, find_causes};
use crate::console::displays::Displays;
use crate::console::ending::judge_leftover;
use crate::console::operator::{Occasion, Seat};
use crate::console::options::Options;
use crate::console::symbols::Symbols;
use crate::console::timers::Timers;
use crate::dispatch::{end_of_command, run_command};
use crate::error::{Error, Result};
use crate::findings::{is_seeking, open_console_at};
use crate::header;
use crate::host::{Role, SinkId};
use crate::lines::{nested, next_line_unseen, note_unreached};
use crate::outcome::Ending;
use crate::run::complete;

/// How many characters of a line are shown on each side of an error.
const CONTEXT: usize = 100;

/// What the console's commands set, apart from what the debugger's hooks hold.
struct Settings {
    options: Options,
    displays: Displays,
    timers: Timers,
    symbols: Rc<Symbols>,
    /// Whether a command about the sources has been used, after which locals hide globals.
    shows_source: bool,
}

impl Host for Console {
    fn debugger(&mut self) -> &mut Debugger {
        // What the script has printed is dated before it can change the machine.
        find_causes(self, Suspect::Script);
        &mut self.debugger
    }

    fn script(&mut self) -> &mut Script {
        &mut self.script
    }

    fn run(&mut self, run: &mut Run) -> Reason {
        complete(self, run)
    }

    fn run_command(&mut self, line: &Line, at: usize) -> Result {
        find_causes(self, Suspect::Script);
        nested(self, |console| run_command(console, line, at, &mut None))?
    }

    fn report_finding(&mut self, finding: Finding) {
        if self.debugger.target.findings.add(finding.clone()) {
            match is_seeking(self) {
                true => open_console_at(self, &finding),
                false => self.print(&finding.to_string()),
            }
        }
    }

    fn judge_ending(&mut self) -> Result {
        judge_leftover(self)
    }

    fn judge_case(&mut self, looks_for_stuck: bool) -> Result {
        self.endings.has_stepped &= looks_for_stuck;
        match self.outcome.status.take_if(|status| *status != 0) {
            Some(status) => Err(Error::failure(format!("the firmware exited with status {status}"))),
            None => judge_leftover(self),
        }
    }

    fn found_files(&mut self) -> Result<Vec<FoundFile>> {
        let names = if self.files.is_confined() { self.files.list(Path::new(FOUND))? } else { Vec::new() };
        let read = |name: String| Ok(FoundFile { text: self.files.read_text(&Path::new(FOUND).join(&name))?, name });
        names.into_iter().map(read).collect()
    }

    fn save_settings(&mut self) -> Box<dyn Any> {
        Box::new(Settings {
            options: self.options.clone(),
            displays: self.displays.clone(),
            timers: self.timers.clone(),
            symbols: self.symbols.clone(),
            shows_source: self.source.in_use,
        })
    }

    fn swap_settings(&mut self, settings: &mut dyn Any) {
        let saved: &mut Settings = settings.downcast_mut().expect("`save_settings` made them");
        swap(&mut self.options, &mut saved.options);
        swap(&mut self.displays, &mut saved.displays);
        swap(&mut self.timers, &mut saved.timers);
        swap(&mut self.symbols, &mut saved.symbols);
        swap(&mut self.source.in_use, &mut saved.shows_source);
    }

    fn read_file(&mut self, path: &str) -> Result<Vec<u8>> {
        self.files.read(Path::new(path))
    }

    fn read_header(&mut self, path: &str, flags: &[String]) -> Result {
        header::read(&mut self.debugger.target, &self.files, path, flags)
    }

    fn audience(&self) -> Audience {
        match (self.terminals.is_typed() || matches!(self.operator, Seat::Attending), self.inputs.has_console()) {
            (true, _) => Audience::Person,
            (false, true) => Audience::Console,
            (false, false) => Audience::Nobody,
        }
    }

    fn check_limits(&mut self) {
        self.check_health();
    }

    fn ending(&self) -> Option<Error> {
        match &self.outcome.ending {
            _ if !self.is_leaving() => None,
            _ if !self.over => Some(Error::new("the script quit")),
            Ending::Finished => Some(Error::new(Ending::Finished)),
            ending => Some(Error::failure(ending)),
        }
    }

    fn leave_scripts(&mut self) {
        self.inputs.abandon();
    }

    fn note_unreached(&mut self, line: &Line) {
        note_unreached(self, line);
    }
}

impl Input for Console {
    fn next_line(&mut self) -> Option<Line> {
        next_line_unseen(self)
    }

    fn is_command(&self, word: &str) -> bool {
        !self.grammar.root.meanings(word).is_empty()
    }

    fn end_of_command(&self, line: &str, from: usize) -> Result<Option<usize>> {
        end_of_command(self, line, from)
    }
}

impl Output for Console {
    fn print(&mut self, text: &str) {
        self.out.answer().fresh().line(text);
    }

    fn show_error(&mut self, line: &Line, error: &Error, notes: &[String], is_expected: bool) {
        let (before, after) = line.text.split_at(line.text.floor_char_boundary(error.at.unwrap_or(0)));
        let column = before.chars().count();
        let near = before.chars().skip(column.saturating_sub(CONTEXT)).chain(after.chars().take(CONTEXT));
        let shown: String = near.map(|c| if c.is_control() { ' ' } else { c }).collect();
        self.out.flush();
        let sink = if is_expected { self.out.answer().fresh() } else { self.out.sink(self.out.errors) };
        sink.text(&format!("{}:{}:{}: ", line.file, line.number, column + 1));
        sink.paint(Role::Error, "error:");
        sink.text(&format!(" {}\n    {}\n    {}", error.message, shown.trim_end(), " ".repeat(column.min(CONTEXT))));
        sink.paint(Role::Error, "^");
        sink.line("");
        notes.iter().for_each(|note| sink.line(&format!("    {note}")));
        self.out.flush();
        if !is_expected {
            attend(self, |console| {
                let message = [std::slice::from_ref(&error.message), notes].concat().join("\n");
                Occasion::Failed { file: console.files.resolve(Path::new(&*line.file)), line: line.number, message }
            });
        }
    }

    fn mute(&mut self, is_on: bool) {
        self.out.mute(is_on);
    }

    fn printed(&mut self) -> usize {
        self.out.sink(SinkId::STDOUT).length
    }

    fn allow_output(&mut self, bytes: u64) {
        self.out.allow(bytes);
    }
}
