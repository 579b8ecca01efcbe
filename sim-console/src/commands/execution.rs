//! Running the firmware, and what it has done.

use blessim_core::numbers::split_unit;
use blessim_core::{Clocks, Goal};
use blessim_debug::arrival::Arrival;
use blessim_debug::machine_stops::open_goal;
use blessim_debug::time::Span;
use blessim_debug::{Run, history, time};
use blessim_program::flow::edges;

use crate::console::Console;
use crate::console::deliver::deliver_events;
use crate::console::language::{Args, Command};
use crate::error::{Error, Result, fail};
use crate::run::{go, run_until};
use crate::settings::cycle;
use crate::show::listing::{Style, show_instruction};
use crate::show::report::show_registers;

pub const COMMANDS: &[Command] = &[
    Command::new(
        "run|r|go|continue|emulation",
        "[START [STOP]]",
        "Run until something stops the firmware. It goes from address START, and stops at address STOP too. A breakpoint \
         at the first instruction does not fire. Among a breakpoint's commands, it lets the run go on. `run for TIME` \
         runs for just that long, and reports nothing.",
        "run 0 0x10",
        run,
    ),
    Command::new(
        "step|s",
        "[COUNT [UNIT]]",
        "Run one instruction, or COUNT of them. UNIT counts something else: `clk`, a time (`ns`, `us`, `ms`, `s`, with \
         fractions), `fetch` or `fclk`, `read` or `rclk`, `write` or `wclk`, or `vclk` for those three together.",
        "step 0.5 ms",
        step,
    ),
    Command::new("next|n", "", "Run one instruction, and all of a subroutine that it calls.", "next", next),
    Command::new("stop", "", "Stop a run that `-g` or another console started.", "stop", stop),
    Command::new(
        "pc",
        "[ADDRESS]",
        "Show the next instruction, or move the program counter to ADDRESS.",
        "pc 0x10",
        pc,
    ),
    Command::new(
        "reset",
        "[DEVICE]",
        "Reset the CPU and the devices. RAM is kept. Resetting one DEVICE by itself is left out.",
        "reset",
        reset,
    ),
    Command::new(
        "tick",
        "[CYCLES]",
        "Let machine cycles pass for the devices while the CPU stands still.",
        "tick 100",
        tick,
    ),
    Command::new("state|stat|sta", "", "Show the counters since the last reset.", "state", state),
    Command::new("info|i registers", "", "Show the registers and the next instruction.", "info reg", registers),
    Command::new("show registers", "", "The same as `info registers`.", "show reg", registers),
    Command::new("history", "", "List the last 10 addresses that the firmware reached.", "history", list_history),
    Command::new("history list|print", "[COUNT]", "List the last COUNT of them.", "history list 30", list_history),
    Command::new("history information", "", "Say how much history there is.", "history info", measure_history),
    Command::new("info history", "", "The same as `history information`.", "info history", measure_history),
    Command::new("history clear", "", "Forget the history.", "history clear", clear_history),
];

fn run(console: &mut Console, args: &mut Args) -> Result {
    let addresses = args.all(|args| args.code_address(console))?;
    addresses.first().iter().for_each(|&&start| console.machine_mut().set_pc(start));
    run_until(console, addresses.get(1).copied())
}

fn step(console: &mut Console, args: &mut Args) -> Result {
    console.inputs.repeatable = true;
    let (at, now) = (args.at(), console.machine().counters());
    let (number, unit) = args.peek().map_or(("", ""), |word| split_unit(word.text));
    // The unit may touch its number, but the x of 0x10 is none.
    let attached = !number.is_empty() && unit.chars().all(char::is_alphabetic) && !unit.starts_with(['x', 'X']);
    let (amount, unit) = if args.is_empty() {
        (1.0, "")
    } else if attached && (!unit.is_empty() || !number.starts_with('0') || number.contains('.')) {
        (args.with(|_| number.parse::<f64>().map_err(|_| Error::new(format!("`{number}` is not a number"))))?, unit)
    } else {
        (args.count(console)?.into(), "")
    };
    let unit_at = if unit.is_empty() { args.at() } else { at + number.len() };
    let unit = if unit.is_empty() { args.optional(Args::text)?.unwrap_or_default() } else { unit };
    args.finish()?;
    let after = |count: u64| count.saturating_add(amount as u64).min(1 << 62);
    let mut goal = Goal::OPEN;
    let span = time::span(amount, unit);
    match (unit, span) {
        (_, Some(span)) => return go(console, Run::lasting(Span::Time(span), console.machine())),
        ("", _) => goal.instructions = after(now.instructions),
        ("clk", _) => goal.clocks = Clocks(after(now.clocks.0)),
        ("vclk", _) => goal.accesses = after(now.accesses()),
        ("fclk" | "fetch", _) => goal.fetches = after(now.fetches),
        ("rclk" | "read", _) => goal.reads = after(now.reads),
        ("wclk" | "write", _) => goal.writes = after(now.writes),
        _ => {
            return Err(Error::unknown(
                "unit",
                unit,
                ["ns", "us", "ms", "sec", "clk", "vclk", "fetch", "read", "write"],
            )
            .at(unit_at));
        }
    }
    if amount.fract() != 0.0 {
        return Err(Error::new("only a time can have a fraction").at(at));
    }
    go(console, Run::exact(goal))
}

fn next(console: &mut Console, args: &mut Args) -> Result {
    if !console.machine().is_call(console.machine().pc()) {
        return step(console, args);
    }
    console.inputs.repeatable = true;
    let after = edges(console.machine(), console.machine().linked_pc()).after;
    go(
        console,
        Run::new(open_goal(console.machine())).with(Arrival::returning_to(after, console.machine().stack_pointer())),
    )
}

fn stop(console: &mut Console, _: &mut Args) -> Result {
    console.runs.ask_to_stop();
    show_instruction(console, console.machine().pc(), Style::Labelled);
    Ok(())
}

fn pc(console: &mut Console, args: &mut Args) -> Result {
    if let Some(address) = args.optional(|args| args.code_address(console))? {
        console.machine_mut().set_pc(address);
    }
    show_instruction(console, console.machine().pc(), Style::Labelled);
    Ok(())
}

fn reset(console: &mut Console, args: &mut Args) -> Result {
    if !args.is_empty() {
        return args.with(|_| fail!("resetting one device is left out of blessim; `reset` resets them all"));
    }
    console.machine_mut().reset();
    deliver_events(console);
    Ok(())
}

fn tick(console: &mut Console, args: &mut Args) -> Result {
    let cycles = args.optional(|args| args.count(console))?.unwrap_or(1);
    let mut later = console.machine().state().clone();
    later.counters.clocks += Clocks(u64::from(cycles) * cycle(console));
    console.machine_mut().restore(&later);
    Ok(())
}

fn state(console: &mut Console, _: &mut Args) -> Result {
    let done = console.machine().since_reset();
    let peak = console.machine_mut().inspect(|board, bus| board.stack_peak(bus));
    say!(
        console,
        "CPU state= OK PC= {:#08x} frequency= {:.0} HZ",
        console.machine().pc(),
        console.debugger.target.frequency()
    );
    say!(console, "Operation since last reset= {} vclks", done.accesses());
    say!(console, "Inst= {} Fetch= {} Read= {} Write= {}", done.instructions, done.fetches, done.reads, done.writes);
    say!(
        console,
        "Total time since last reset= {:.15} sec ({} clks)",
        console.debugger.target.seconds(done.clocks),
        done.clocks
    );
    for (title, part) in [("isr ", done.in_interrupts), ("idle", done.asleep)] {
        let share = 100.0 * part.0 as f64 / done.clocks.0.max(1) as f64;
        say!(console, "Time in {title}= {:.15} sec ({part} clks) {share:.2}%", console.debugger.target.seconds(part));
    }
    say!(console, "Most value of stack pointer= {peak:#08x}");
    say!(console, "Simulation: {}", if console.runs.is_running() { "running" } else { "stopped" });
    if let Some(started) = console.started {
        say!(console, "Runtime: {:.6} sec", started.elapsed().as_secs_f64());
    }
    Ok(())
}

fn registers(console: &mut Console, _: &mut Args) -> Result {
    show_registers(console);
    Ok(())
}

fn list_history(console: &mut Console, args: &mut Args) -> Result {
    let count = args.optional(|args| args.count(console))?.unwrap_or(10);
    let addresses = history::recent_addresses(&mut console.debugger.target, console.runs.history_start);
    let visits: Vec<_> = addresses.chunk_by(PartialEq::eq).collect();
    for visit in &visits[visits.len().saturating_sub(count as usize)..] {
        show_instruction(console, visit[0], Style::Bare);
        say!(console, "{}", if visit.len() > 1 { format!(" ({} times)", visit.len()) } else { String::new() });
    }
    Ok(())
}

fn measure_history(console: &mut Console, _: &mut Args) -> Result {
    let addresses = history::recent_addresses(&mut console.debugger.target, console.runs.history_start);
    say!(
        console,
        "len: {}\nused: {}\ninsts: {}",
        history::RECENT,
        addresses.chunk_by(PartialEq::eq).count(),
        addresses.len()
    );
    Ok(())
}

fn clear_history(console: &mut Console, _: &mut Args) -> Result {
    console.runs.history_start = console.machine().counters().instructions;
    Ok(())
}
