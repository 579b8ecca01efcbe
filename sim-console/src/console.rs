//! A debugger, and all that µCsim's commands keep around it. The modules below are the parts of that.

pub mod analysis;
pub mod breakpoint_details;
pub mod cells;
pub mod deliver;
pub mod displays;
pub mod ending;
pub mod error_classes;
pub mod inputs;
pub mod language;
pub mod load;
pub mod memories;
pub mod operator;
pub mod options;
pub mod runs;
pub mod screens;
pub mod setting;
pub mod source;
pub mod symbols;
pub mod timers;
pub mod tracing;
pub mod vcd;

use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Instant;

use blessim_core::Machine;
use blessim_debug::breakpoints::Breakpoints;
use blessim_debug::losses::Losses;
use blessim_debug::machine_stops::MachineStops;
use blessim_debug::memory::Memory;
use blessim_debug::sanitizers::Sanitizers;
use blessim_debug::{Debugger, frames};
use blessim_program::Program;
use blessim_script::Script;

use crate::choices::Choices;
use crate::console::analysis::{Suspect, find_causes, finish_analysis};
use crate::console::displays::Displays;
use crate::console::ending::{Endings, take_unseen_status};
use crate::console::error_classes::ErrorClasses;
use crate::console::inputs::Inputs;
use crate::console::language::Grammar;
use crate::console::memories::Memories;
use crate::console::operator::Seat;
use crate::console::options::Options;
use crate::console::runs::Runs;
use crate::console::screens::Screen;
use crate::console::setting::Setting;
use crate::console::source::Source;
use crate::console::symbols::Symbols;
use crate::console::timers::Timers;
use crate::console::tracing::Tracing;
use crate::console::vcd::{Vcd, Waveforms};
use crate::flags::Flags;
use crate::host::{Connector, Files, Outputs, Ports, Terminals};
use crate::outcome::{Ending, Outcome, Whereabouts};

/// What every command works on.
pub struct Console {
    /// The commands, which the first line to be run builds.
    pub grammar: &'static LazyLock<Grammar>,
    pub settings: &'static [Setting],
    pub debugger: Debugger,
    pub memories: Memories,
    /// Shared, so that a `test` block can go back to them cheaply.
    pub symbols: Rc<Symbols>,
    pub endings: Endings,
    pub choices: Choices,
    pub runs: Runs,
    pub source: Source,
    pub displays: Displays,
    pub timers: Timers,
    pub options: Options,
    pub vcd: Vcd,
    /// The displays whose pictures are kept. Only a test keeps any.
    pub screens: Vec<Screen>,
    pub script: Script,
    pub inputs: Inputs,
    pub out: Outputs,
    pub files: Files,
    pub terminals: Terminals,
    pub ports: Ports,
    pub operator: Seat,
    /// The moment on the host's clock at which it fails.
    pub deadline: Option<Instant>,
    pub outcome: Outcome,
    /// Whether the session has ended, so that nothing more may run.
    pub over: bool,
    /// When it began, unless the host's time must not show.
    pub started: Option<Instant>,
}

impl Console {
    pub fn new(
        mut machine: Machine,
        flags: &Flags,
        files: Files,
        out: Outputs,
        grammar: &'static LazyLock<Grammar>,
        settings: &'static [Setting],
    ) -> Self {
        let mut ports = Ports::default();
        ports.sockets_are_terminals = flags.choices.terminal_sockets.contains(&machine.architecture().name());
        let mut console = Self {
            grammar,
            settings,
            memories: Memories::new(&machine, flags.variables, settings),
            symbols: Symbols::new(&mut machine, settings, flags.choices.always_shows_names).into(),
            debugger: Debugger::new(machine),
            endings: Endings::default(),
            choices: flags.choices,
            runs: Runs::default(),
            source: Source::default(),
            displays: Displays::default(),
            timers: Timers::default(),
            options: Options::new(flags),
            vcd: Vcd::default(),
            screens: Vec::new(),
            script: Script::default(),
            inputs: Inputs::default(),
            out,
            files,
            terminals: Terminals::new(flags),
            ports,
            operator: Seat::Empty,
            deadline: None,
            outcome: Outcome::default(),
            over: false,
            started: None,
        };
        blessim_script::attach(&mut console.debugger);
        if flags.sanitize {
            Sanitizers::attach(&mut console.debugger, flags.allow.clone());
        }
        let hooks = &mut console.debugger.hooks;
        hooks.add_first(Waveforms::default());
        hooks.add_before::<Breakpoints>(Tracing::default());
        hooks.add_before::<MachineStops>(ErrorClasses::default());
        console
    }

    pub fn machine(&self) -> &Machine {
        &self.debugger.target.machine
    }

    pub fn machine_mut(&mut self) -> &mut Machine {
        &mut self.debugger.target.machine
    }

    pub fn program(&self) -> &Program {
        &self.debugger.target.program
    }

    /// The memory that instructions come from.
    pub fn code(&self) -> Memory {
        self.memories.of_space(self.debugger.target.machine.code())
    }

    /// Ends the session. The first reason that is not good stands.
    pub fn end(&mut self, ending: Ending) {
        if self.outcome.ending == Ending::Finished {
            self.outcome.ending = ending;
        }
        self.over = true;
    }

    /// Whether the commands that are waiting must not run.
    pub fn is_leaving(&self) -> bool {
        self.over || self.inputs.is_leaving()
    }

    /// Whether nothing has cut the scripts short.
    pub fn is_whole(&self) -> bool {
        self.outcome.ending == Ending::Finished && self.outcome.unreached.is_empty()
    }

    /// Ends the session if its deadline has passed or its output has failed, and heeds Ctrl-C outside runs.
    pub fn check_health(&mut self) {
        find_causes(self, Suspect::Script);
        if let Some(ending) = self.out.trouble() {
            self.end(ending);
        } else if self.terminals.ctrl_c.has_ended_session() {
            self.end(Ending::Interrupted);
        } else if !self.runs.is_running() && self.terminals.ctrl_c.take() {
            self.inputs.abandon();
        } else if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            let place = self.whereabouts();
            self.end(Ending::Deadline(place));
        }
    }

    /// Runs commands while a run waits for them.
    pub fn in_mid_run<T>(&mut self, commands: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.runs.resume.replace(false);
        let result = commands(self);
        self.runs.resume = outer;
        result
    }

    /// Takes note of an exit status. A later 0 does not hide a failure.
    pub fn exit_with(&mut self, status: u8) {
        self.outcome.status = self.outcome.status.filter(|&earlier| earlier != 0).or(Some(status));
    }

    /// What connects the serial lines and the simulator interface to the host.
    pub fn connector(&mut self) -> Connector<'_> {
        let Self { ports, debugger, files, out, terminals, .. } = self;
        Connector { ports, machine: &mut debugger.target.machine, files, out, terminals }
    }

    pub fn whereabouts(&mut self) -> Whereabouts {
        let target = &mut self.debugger.target;
        let (program, pc) = (&target.program, target.machine.linked_pc());
        let label = || Some(program.symbols_before(target.machine.code().cell(pc)).next()?.name.clone());
        let function = program.function_at(pc).map(|function| function.name.clone()).or_else(label);
        let backtrace = if function.is_some() { frames::backtrace(target).lines() } else { Vec::new() };
        Whereabouts { pc, function, backtrace, seconds: target.now() }
    }

    /// Closes the outputs, and says how it went.
    pub fn finish(mut self) -> Outcome {
        take_unseen_status(&mut self);
        let is_whole = self.is_whole();
        self.outcome.results = blessim_script::conclude(&mut self, is_whole);
        vcd::finish(&mut self);
        screens::finish(&mut self);
        if self.files.is_confined() {
            let (losses, target) = self.debugger.hook::<Losses>();
            self.outcome.losses = losses.take_all(target);
        }
        finish_analysis(&mut self);
        self.out.flush();
        if let Some(ending) = self.out.trouble() {
            self.end(ending);
        }
        Outcome {
            clocks: self.debugger.target.machine.counters().clocks,
            compiled: self.debugger.target.machine.compiled_instructions(),
            has_used_out: self.files.has_used_out(),
            ..self.outcome
        }
    }
}
