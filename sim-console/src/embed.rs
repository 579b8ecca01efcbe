//! A session inside another program.

use std::cell::RefCell;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use blessim_core::backend::{Engine, Factory};
use blessim_core::{Family, Model};
use blessim_debug::endings::Expected;
use blessim_debug::findings::StopAt;
use blessim_debug::time::{Deadline, Span};
use blessim_debug::time_limit::TimeLimit;
use blessim_debug::unmodelled::RegisterGuard;
use clap::{Command, CommandFactory, FromArgMatches};

use crate::attend::attend;
use crate::console::analysis::{AnalysisOptions, start_analysis};
use crate::console::ending::{conclude, judge};
use crate::console::error_classes::ErrorClasses;
use crate::console::operator::{Occasion, Operator, Seat};
use crate::console::{Console, screens};
use crate::error::{Error, Result, fail};
use crate::findings::is_seeking;
use crate::flags::Flags;
use crate::host::{Files, Outputs, SinkId};
use crate::lines::{read_script, run_script};
use crate::outcome::{Ending, Outcome};
use crate::start::{chip_and_board, on_stdio, open_terminals, prepare, run_commands, run_flags, switch_on};

use crate::unattended::run_unattended;

/// A session that shares nothing with its process, so that many can run on threads.
///
/// It has no standard input and no sockets, and writes files only under `out/`. What it prints holds
/// no banner, version, host time or host path.
#[derive(Clone, Debug)]
pub struct Embedding {
    /// The simulator.
    pub family: &'static Family,
    /// What makes the compiler.
    pub backend: Factory,
    /// The tier, unless `flags` name one.
    pub engine: Engine,
    /// The simulator's flags. `-q` is implied.
    pub flags: Flags,
    /// The images, which are loaded after any that `flags` name.
    pub images: Vec<PathBuf>,
    /// The cell of the simulator interface, such as `xram[0xffff]`, unless `flags` place it.
    pub simif: Option<String>,
    /// The scripts, which run in order. With none, and no `-e`, the firmware runs until it exits,
    /// returns from `main` or can do no more.
    pub scripts: Vec<PathBuf>,
    /// The names of the `test` blocks that run, in which `*` stands for anything. With none, all do.
    pub cases: Vec<String>,
    /// The folder in which relative paths start.
    pub folder: PathBuf,
    /// The folder that `out/` stands for.
    pub out: PathBuf,
    /// The name of a file that an earlier run may have left there. It is deleted before the session first uses `out/`.
    pub leftover: Option<&'static str>,
    /// The most bytes that all outputs together may take.
    pub output_cap: u64,
    /// The simulated time after which a run without a script ends well.
    pub run_for: Option<Duration>,
    /// How the firmware must end, if not in any of the normal ways.
    pub ending: Option<Expected>,
    /// The simulated time after which the session fails.
    pub limit: Option<Duration>,
    /// The moment on the host's clock at which it fails.
    pub deadline: Option<Instant>,
    /// Whether the output also has the commands of scripts, and the reports of breakpoints and stops.
    pub echo: bool,
    /// The names and addresses of the registers that are plain bytes though they are not modelled. `*` stands for all.
    pub plain_registers: Vec<String>,
    /// The folder of its baseline. Without one, a crash must fail the test itself.
    pub baseline: Option<PathBuf>,
    /// What to find out on the way.
    pub analysis: AnalysisOptions,
}

impl Embedding {
    /// A session in `folder` with no image, no script and no limit.
    pub fn new(family: &'static Family, backend: Factory, flags: Flags, folder: PathBuf) -> Self {
        Self {
            family,
            backend,
            engine: Engine::Auto,
            flags,
            images: Vec::new(),
            simif: None,
            scripts: Vec::new(),
            cases: Vec::new(),
            out: folder.join("out"),
            folder,
            leftover: None,
            output_cap: u64::MAX,
            run_for: None,
            ending: None,
            limit: None,
            deadline: None,
            echo: true,
            plain_registers: Vec::new(),
            baseline: None,
            analysis: AnalysisOptions::default(),
        }
    }

    /// Runs it to its end. The writers need no buffers.
    pub fn run(&self, stdout: Box<dyn Write>, stderr: Box<dyn Write>) -> Outcome {
        self.run_with(stdout, stderr, Seat::Empty)
    }

    /// The same under an operator, with no limit of time.
    pub fn operate(self, stdout: Box<dyn Write>, stderr: Box<dyn Write>, operator: Box<dyn Operator>) -> Outcome {
        Self { limit: None, deadline: None, ..self }.run_with(stdout, stderr, Seat::Waiting(operator))
    }

    fn run_with(&self, stdout: Box<dyn Write>, stderr: Box<dyn Write>, operator: Seat) -> Outcome {
        let run = || {
            let flags = self.flags()?;
            let out = Outputs::new(stdout, stderr, self.output_cap);
            let mut console = switch_on(self.family, self.backend, self.engine, &flags, self.files(), out)?;
            console.operator = operator;
            if let Err(error) = self.drive(&mut console, &flags) {
                console.end(Ending::Unusable(error.message));
            }
            Ok(console.finish())
        };
        run()
            .unwrap_or_else(|Error { message, .. }| Outcome { ending: Ending::Unusable(message), ..Outcome::default() })
    }

    /// Sets the same machine up and opens a console on the standard streams, with no limits.
    pub fn debug(&self) -> ExitCode {
        self.on_stdio(|console, flags| {
            start_analysis(console, self.analysis.clone());
            console.script.select(&self.cases);
            let mut flags = flags.clone();
            flags.commands.clear();
            run_flags(console, &flags)
        })
    }

    /// The same, but the test first runs as far as the finding with this id.
    pub fn debug_finding(self, id: &str) -> ExitCode {
        let test = Self { deadline: None, ..self };
        test.on_stdio(|console, flags| {
            console.debugger.target.findings.stop_at = StopAt::One(id.into());
            open_terminals(console, flags)?;
            test.drive(console, &test.flags()?)?;
            if is_seeking(console) {
                fail!("the test has run to its end without the finding {id}");
            }
            Ok(())
        })
    }

    fn on_stdio(&self, session: impl FnOnce(&mut Console, &Flags) -> Result) -> ExitCode {
        match self.flags() {
            Ok(mut flags) => {
                (flags.quiet, flags.go, flags.go_and_exit, flags.emulate) = (false, false, false, false);
                // The load lines would only show a path in the build cache.
                flags.terse = true;
                flags.serial.insert(0, "out=-".into());
                on_stdio(self.family, self.backend, self.engine, &flags, self.files(), |it| session(it, &flags))
            }
            Err(error) => {
                eprintln!("error: {}", error.message);
                ExitCode::from(2)
            }
        }
    }

    fn flags(&self) -> Result<Flags> {
        let mut flags = self.flags.clone();
        flags.images.extend_from_slice(&self.images);
        flags.simif.splice(..0, self.simif.iter().map(|cell| format!("if={cell}")));
        let console = flags.console.as_ref().is_some_and(|path| path.as_os_str() != "-");
        if console || flags.only_port.is_some() || flags.also_port.is_some() || flags.version || flags.list_chips {
            fail!("a test cannot use -c, -Z, -z, -v or -H");
        }
        flags.quiet = true;
        Ok(flags)
    }

    fn files(&self) -> Files {
        Files::confined(self.folder.clone(), self.out.clone()).with_leftover(self.leftover)
    }

    fn drive(&self, console: &mut Console, flags: &Flags) -> Result {
        let end =
            |time: Option<Duration>| time.map_or(Deadline::NEVER, |time| Span::Time(time).after_now(console.machine()));
        let (limit, run_for) = (end(self.limit), end(self.run_for));
        *console.debugger.hooks.get_mut() = TimeLimit(limit);
        console.deadline = self.deadline;
        start_analysis(console, self.analysis.clone());
        console.runs.is_unreported = !self.echo;
        console.runs.lacks_baseline = self.baseline.is_none() || !self.echo;
        console.vcd.baseline.clone_from(&self.baseline);
        console.ports.fallback = Some(SinkId::STDOUT);
        *console.debugger.hooks.get_mut() = ErrorClasses::strict();
        if self.plain_registers.iter().all(|register| register != "*") {
            let guard = RegisterGuard::new(&mut console.debugger.target, self.family, self.plain_registers.clone());
            *console.debugger.hooks.get_mut() = guard;
        }
        let scripts = self.scripts.iter().map(|path| read_script(console, path)).collect::<Result<Vec<_>>>()?;
        blessim_script::accounted(console, |console| prepare(console, flags))?;
        screens::open(console)?;
        console.script.select(&self.cases);
        judge(console, self.ending.clone(), self.cases.is_empty());
        attend(console, |_| Occasion::Start);
        run_commands(console, &flags.commands);
        for script in scripts {
            blessim_script::begin_script(console, &script.name);
            run_script(console, script)?;
            let is_whole = console.is_whole();
            blessim_script::end_script(console, is_whole);
        }
        let unscripted = self.scripts.is_empty() && flags.commands.is_empty();
        let told_to_go = (flags.go || flags.go_and_exit || flags.emulate) && !console.runs.completed_run;
        if (unscripted || told_to_go) && !console.over {
            run_unattended(console, run_for);
        } else if !console.inputs.has_worked && !console.over && console.outcome.unreached.is_empty() {
            fail!("the script has no command, so nothing ran");
        }
        conclude(console);
        Ok(())
    }
}

/// Reads a simulator's arguments, and finds the chip that they choose. The files that they name lie in `folder`.
pub fn parse_flags(
    family: &'static Family,
    args: &[impl AsRef<str>],
    folder: &Path,
) -> std::result::Result<(Flags, &'static Model), String> {
    let args: Vec<_> = args.iter().map(AsRef::as_ref).collect();
    let flags = read_flags(&args)?;
    let (model, _) = chip_and_board(&flags, family, &Files::confined(folder.into(), PathBuf::new()))
        .map_err(|error| error.message)?;
    Ok((flags, model))
}

/// clap is slow beside a small test, and most tests of a suite have the same flags as the one before.
fn read_flags(args: &[&str]) -> std::result::Result<Flags, String> {
    thread_local! {
        static COMMAND: RefCell<Command> = Flags::command().no_binary_name(true).into();
        static LAST: RefCell<Option<(Vec<String>, Flags)>> = RefCell::default();
    }
    if let Some(flags) = LAST.with_borrow(|last| Some(last.as_ref().filter(|last| last.0 == args)?.1.clone())) {
        return Ok(flags);
    }
    let matches = COMMAND.with_borrow_mut(|command| command.try_get_matches_from_mut(args));
    let flags = matches.and_then(|mut matches| Flags::from_arg_matches_mut(&mut matches)).map_err(|error| {
        error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned()
    })?;
    LAST.set(Some((args.iter().map(|&arg| arg.into()).collect(), flags.clone())));
    Ok(flags)
}
