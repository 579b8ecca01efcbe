//! From a command line to a session that is under way.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use blessim_core::backend::{Engine, Factory};
use blessim_core::numbers::parse_number;
use blessim_core::{Family, Machine, Model, Setup};
use blessim_debug::GivenBanks;
use blessim_debug::Run;
use blessim_debug::endings::OnReturn;
use blessim_debug::eval::Evaluator;
use blessim_debug::findings::StopAt;
use blessim_debug::machine_stops::open_goal;
use blessim_host::{ctrl_c, is_called, real_path};
use blessim_parts::BoardPlan;

use crate::choices::Choices;
use crate::commands::GRAMMAR;
use crate::console::Console;
use crate::console::analysis::{AnalysisOptions, start_analysis};
use crate::console::cells::bus_address;
use crate::console::deliver::configure_device;
use crate::console::ending::watch_main;
use crate::console::language::parse;
use crate::console::load::Load;
use crate::console::runs::Mode;
use crate::dispatch::on_sink;
use crate::error::{Error, Result, fail};
use crate::flags::{Flags, settings};
use crate::host::{Files, Outputs, Palette, Reader, SinkId};
use crate::lines::{read_script, run_script};
use crate::outcome::Ending;
use crate::repl::serve_all;
use crate::run::complete_as;
use crate::settings::SETTINGS;
use crate::unattended::let_serial_finish;

/// Runs a simulator on the process's standard streams. `program` is the name that it was started by.
pub fn simulate(program: &str, family: &'static Family, backend: Factory, flags: &Flags) -> ExitCode {
    if flags.version || flags.list_chips {
        let text = if flags.version { format!("{program}: {}\n", env!("CARGO_PKG_VERSION")) } else { chips(family) };
        return io::stdout().write_all(text.as_bytes()).map_or(ExitCode::from(2), |()| ExitCode::SUCCESS);
    }
    let is_link = family.links.iter().any(|link| is_called(program.as_ref(), link));
    let mut flags = flags.clone();
    flags.choices = if is_link { Choices::UCSIM } else { Choices::OWN };
    on_stdio(family, backend, Engine::Auto, &flags, Files::default(), |console| {
        start_analysis(console, AnalysisOptions::default());
        run_flags(console, &flags)
    })
}

fn chips(family: &Family) -> String {
    let row = |name: &str, model: &str, about: &str| format!("{name:20}{model:30}{about}\n");
    let rows =
        family.models.iter().flat_map(|model| model.names.iter().map(|name| row(name, model.names[0], model.about)));
    row("Parameter", "Family", "Subtype") + &rows.collect::<String>()
}

/// Runs a session whose console is on the process's standard streams.
pub fn on_stdio(
    family: &'static Family,
    backend: Factory,
    engine: Engine,
    flags: &Flags,
    files: Files,
    session: impl FnOnce(&mut Console) -> Result,
) -> ExitCode {
    let run = || {
        let (stdout, stderr) = (blessim_host::stdout(), blessim_host::stderr());
        let out = Outputs::new(stdout.map_err(Error::new)?, stderr.map_err(Error::new)?, u64::MAX);
        let mut console = switch_on(family, backend, engine, flags, files, out)?;
        console.debugger.target.findings.stop_at = StopAt::All;
        console.started = Some(Instant::now());
        if let Err(error) = session(&mut console) {
            console.end(Ending::Unusable(error.message));
        }
        Ok(console.finish())
    };
    let failure = match run() {
        Ok(outcome) if outcome.ending == Ending::Finished => return outcome.exit_code().into(),
        Ok(outcome) if outcome.ending == Ending::Interrupted => {
            ctrl_c::die();
            outcome.ending.to_string()
        }
        Ok(outcome) => outcome.ending.to_string(),
        Err(Error { message, .. }) => message,
    };
    let _ = writeln!(io::stderr(), "error: {failure}");
    ExitCode::from(2)
}

/// A console on a machine that has just been switched on.
pub fn switch_on(
    family: &'static Family,
    backend: Factory,
    engine: Engine,
    flags: &Flags,
    files: Files,
    out: Outputs,
) -> Result<Console> {
    let (model, plan) = chip_and_board(flags, family, &files)?;
    let model = if flags.choices.has_ucsim_chips { model.like_ucsim() } else { model };
    let frequency = flags.frequency.or(plan.as_ref().and_then(BoardPlan::clock));
    let engine = flags.engine.unwrap_or(engine);
    let (seed, zeroes_code) = (flags.seed.unwrap_or(0), flags.choices.zeroes_ram && flags.seed.is_none());
    let mut machine = Machine::new(model, Setup { seed, zeroes_code, frequency, backend: backend(engine) });
    plan.iter().try_for_each(|plan| plan.wire(&mut machine)).map_err(Error::new)?;
    machine.keep_timeline(backend, engine);
    Ok(Console::new(machine, flags, files, out, &GRAMMAR, &SETTINGS))
}

/// The chip that `-t` names, or else the board file; and that file.
pub fn chip_and_board(
    flags: &Flags,
    family: &'static Family,
    files: &Files,
) -> Result<(&'static Model, Option<BoardPlan>)> {
    let read = |path: &Path| BoardPlan::read(&files.readable(path)?, files.name(path)).map_err(Error::new);
    let plan = flags.board.as_deref().map(read).transpose()?;
    let folder = files.resolve(Path::new(""));
    let model = match (&flags.chip, &plan) {
        (Some(name), _) => Some(family.choose(name, &folder).map_err(|why| Error::new(format!("-t: {why}")))?),
        (None, Some(plan)) => plan.model(&[family]).map_err(Error::new)?.map(|(_, model)| model),
        (None, None) => None,
    };
    Ok((model.unwrap_or(&family.models[0]), plan))
}

pub fn open_terminals(console: &mut Console, flags: &Flags) -> Result {
    console.out.palette = Palette::new(flags.light, &flags.colours)?;
    console.terminals.open(flags, &mut console.out)
}

pub fn run_flags(console: &mut Console, flags: &Flags) -> Result {
    open_terminals(console, flags)?;
    prepare(console, flags)?;
    console.terminals.ctrl_c.end_session();
    run_commands(console, &flags.commands);
    let exit = flags.go_and_exit || flags.serial_stdio.is_some();
    // With -G, the stop of a run that -e started is the stop.
    if (flags.go || flags.emulate || exit) && !(exit && console.runs.completed_run) && !console.over {
        complete_as(console, &mut Run::new(open_goal(console.machine())), Mode::Background { patient: !exit });
    }
    if exit {
        let_serial_finish(console);
    } else {
        serve_all(console);
    }
    Ok(())
}

/// Wires the machine, runs the script of `-C` and loads the images. Nothing runs unless all of
/// them can be read.
pub fn prepare(console: &mut Console, flags: &Flags) -> Result {
    let loads = flags.images.iter().map(|name| Load::read(&console.files, name)).collect::<Result<Vec<_>>>()?;
    let config = flags.config.as_deref().map(|path| read_script(console, path)).transpose()?;
    spare_inputs(console, flags, loads.iter().map(|load| &*load.spelling.path))?;
    let flag = |flag: &'static str| move |error: Error| Error::new(format!("{flag}: {}", error.message));
    for device in &flags.attach {
        let (name, rest) = device.split_once('@').ok_or(Error::new("--attach: write DEVICE@PORT"))?;
        configure_device(console, name, None, &[rest]).map_err(flag("--attach"))?;
    }
    for (key, value) in flags.simif.iter().flat_map(|list| settings(list)) {
        set_simif(console, key, value).map_err(flag("-I"))?;
    }
    if let Some(text) = &flags.banks {
        console.debugger.target.banks = Some(parse_banks(console, text).map_err(flag("--banks"))?);
    }
    for list in &flags.serial {
        console.connector().set_serial_list(list).map_err(flag("-S"))?;
    }
    if let Some(path) = &flags.serial_file {
        console.connector().set_serial(0, "file", path).map_err(flag("-s"))?;
    }
    if let Some(port) = &flags.serial_port {
        console.connector().set_serial(0, "port", port).map_err(flag("-k"))?;
    }
    if let Some(line) = flags.serial_stdio {
        console.connector().set_serial(line.into(), "file", "-").map_err(flag("-U"))?;
    }
    if let Some(config) = config {
        on_sink(console, SinkId::STDERR, |console| run_script(console, config))?;
    }
    loads.into_iter().try_for_each(|load| load.apply(console))?;
    if flags.main_result {
        watch_main(console, OnReturn::StopWithResult);
    }
    Ok(())
}

/// Refuses an `out=` that would empty a file which the same command line reads.
fn spare_inputs<'a>(console: &Console, flags: &'a Flags, images: impl Iterator<Item = &'a Path>) -> Result {
    let named = |key| {
        let all = flags.simif.iter().chain(&flags.serial).flat_map(|list| settings(list));
        all.filter(move |setting| setting.0 == key).map(|(_, name)| Path::new(name))
    };
    let inputs: Vec<_> = named("in").chain(images).chain(flags.config.as_deref()).collect();
    let real = |path: &Path| real_path(console.files.resolve(path)).ok().filter(|real| real.is_file());
    for (name, output) in named("out").filter_map(|name| Some((name, real(name)?))) {
        if inputs.iter().any(|input| real(input).as_ref() == Some(&output)) {
            fail!("out={} would overwrite a file that is also an input", name.display());
        }
    }
    Ok(())
}

/// Reads `CELL[&MASK][,FIRST-LAST]`.
fn parse_banks(console: &mut Console, text: &str) -> Result<GivenBanks> {
    let (switch, window) = text.split_once(',').map_or((text, None), |(switch, window)| (switch, Some(window)));
    let (cell, mask) = switch.split_once('&').map_or((switch, None), |(cell, mask)| (cell, Some(mask)));
    let number = |text: &str, most: u32| {
        parse_number(text.trim()).and_then(|it| u32::try_from(it).ok()).filter(|&it| it <= most)
    };
    let mask = mask.map(|mask| {
        number(mask, 0xff).filter(|&mask| mask != 0).ok_or(Error::new("a mask is a number from 1 to 0xff"))
    });
    let last = console.code().last();
    let window = window.map(|window| {
        let ends = window.split_once('-').and_then(|(first, end)| Some(number(first, last)?..number(end, last)? + 1));
        ends.filter(|window| !window.is_empty())
            .ok_or(Error::new("write the window as two addresses of code, as in 0x8000-0xffff"))
    });
    let place = Evaluator::new(console).place(&parse(cell, 0)?)?;
    Ok(GivenBanks {
        cell: bus_address(console, place)?,
        mask: mask.transpose()?.map(|it| it as u8),
        window: window.transpose()?,
    })
}

fn set_simif(console: &mut Console, key: &str, value: &str) -> Result {
    match key {
        "if" => {
            let place = Evaluator::new(console).place(&parse(value, 0)?)?;
            bus_address(console, place).map(|cell| console.machine_mut().set_simif(Some(cell)))
        }
        "in" => console.connector().set_simif_input(value),
        "out" => console.connector().set_simif_output(value),
        _ => fail!("unknown setting `{key}`; the settings are if, in and out"),
    }
}

/// Runs the commands of `-e`, among which `quit` ends the session.
pub fn run_commands(console: &mut Console, commands: &[String]) {
    commands.iter().for_each(|command| console.script.look_ahead(command));
    if !commands.is_empty() && run_script(console, Reader::silent("-e", commands.join("\n"))).unwrap_or(true) {
        console.end(Ending::Finished);
    }
}
