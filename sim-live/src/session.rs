//! The running firmware, and what it has sent.

use std::collections::VecDeque;
use std::time::Duration;

use blessim_core::circuit::Report;
use blessim_core::{Goal, Output, Time};
use blessim_debug::parts::PartReport;
use blessim_debug::time::Span;
use blessim_debug::{Debugger, Message, Reason, Run, Snapshot, describe};

use crate::controls::Controls;

/// The firmware runs in steps of at most this, between which keys go down and up.
const STEP: Duration = Duration::from_millis(10);
/// A host that falls further behind than this does not try to catch up.
const LONGEST_TURN: Duration = Duration::from_millis(100);
const MOST_LINES: usize = 200;
const LONGEST_LINE: usize = 1000;

pub struct Session {
    pub debugger: Debugger,
    pub title: String,
    pub controls: Controls,
    /// The last lines from the serial line and the simulator interface.
    pub lines: VecDeque<Vec<u8>>,
    /// Whether typing goes to the serial line, and not to the board's keys.
    pub is_typing: bool,
    pub is_paused: bool,
    /// The line under the panels: the last thing that a part has lost, or why the firmware stopped.
    pub notice: String,
    /// The share of real time that the firmware gets.
    pub speed: f64,
    power_up: Snapshot,
}

impl Session {
    pub fn new(mut debugger: Debugger, title: String) -> Self {
        let controls = Controls::find(&mut debugger.target.machine);
        Self {
            power_up: debugger.snapshot(),
            debugger,
            title,
            is_typing: controls.keys.is_empty(),
            controls,
            lines: [Vec::new()].into(),
            is_paused: false,
            notice: String::new(),
            speed: 1.0,
        }
    }

    pub fn now(&self) -> Time {
        let machine = &self.debugger.target.machine;
        machine.timebase().time(machine.counters().clocks)
    }

    /// Starts again from power-up.
    pub fn restart(&mut self) {
        self.debugger.restore(&self.power_up);
        self.controls = Controls::find(&mut self.debugger.target.machine);
        (self.lines, self.notice, self.is_paused) = ([Vec::new()].into(), String::new(), false);
    }

    /// Runs the firmware for the time that has passed on the host.
    pub fn advance(&mut self, passed: Duration) {
        let mut left = passed.min(LONGEST_TURN);
        if !passed.is_zero() {
            self.speed += (left.div_duration_f64(passed) - self.speed) / 8.0;
        }
        while !left.is_zero() && !self.is_paused {
            let (now, step) = (self.now(), left.min(STEP));
            let machine = &mut self.debugger.target.machine;
            self.controls.play(machine, now);
            let mut run = Run::exact(Goal::OPEN).until(Span::Time(step).after_now(machine), machine);
            let reason = self.debugger.complete(&mut run);
            self.take_messages();
            if reason != Reason::Goal {
                self.is_paused = reason != Reason::Watchdog;
                self.notice = describe::why_stopped(&mut self.debugger.target, &reason, Span::Time(step));
            }
            left -= step;
        }
    }

    fn take_messages(&mut self) {
        self.debugger.hooks.collect_events(&mut self.debugger.target);
        for message in std::mem::take(&mut self.debugger.target.outbox) {
            match message {
                Message::Event(event) => {
                    if let Output::Serial { byte, .. } | Output::Print(byte) = event.output {
                        self.print(byte);
                    }
                }
                Message::Note(note) => {
                    if let Some(PartReport {
                        time, part, report: Report::Lost(text) | Report::Violation(text), ..
                    }) = note.downcast_ref()
                    {
                        let name = &self.debugger.target.machine.circuit().layout().parts[*part].name;
                        self.notice = format!("{name}, at {time}: {text}");
                    }
                }
            }
        }
    }

    fn print(&mut self, byte: u8) {
        let Some(line) = self.lines.back_mut() else { return };
        match byte {
            b'\r' | b'\n' => {}
            0x08 => _ = line.pop(),
            b'\t' => line.resize(line.len() / 8 * 8 + 8, b' '),
            0..b' ' | 0x7f => line.extend(format!("\\x{byte:02x}").bytes()),
            _ => line.push(byte),
        }
        if byte == b'\n' || line.len() >= LONGEST_LINE {
            self.lines.push_back(Vec::new());
            self.lines.drain(..self.lines.len().saturating_sub(MOST_LINES));
        }
    }
}
