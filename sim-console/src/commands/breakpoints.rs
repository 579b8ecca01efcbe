//! Setting, listing and deleting breakpoints.

use blessim_core::Direction;
use blessim_debug::Trigger;
use blessim_debug::breakpoints::{Breakpoint, Breakpoints};
use blessim_debug::eval::check_names;

use crate::console::Console;
use crate::console::breakpoint_details::Details;
use crate::console::cells::bus_address;
use crate::console::language::{Args, Command, Syntax, parse};
use crate::error::{Error, Result, choose, fail};
use crate::show::listing::{Style, show_instruction};

const USAGE: &str = "ADDRESS [hit] [HITS] [if EXPRESSION...] | MEMORY r|w ADDRESS [hit] [HITS] [if EXPRESSION...]";

pub const COMMANDS: &[Command] = &[
    Command::new(
        "break|b",
        USAGE,
        "Stop before the instruction at an address, or after a read or a write of a cell. Only hits at which EXPRESSION \
         is not 0 count, and every HITSth of them stops the run.",
        "break 0x18 2 if \"sim_ticks > 100\"",
        |console, args| set(console, args, false),
    ),
    Command::new("tbreak", USAGE, "Set a breakpoint that goes away when it fires.", "tbreak rom w 0x100", |console, args| set(console, args, true)),
    Command::new("clear", "[ADDRESS...]", "Delete the breakpoints at these addresses, or the one at the program counter.", "clear 0x18", clear),
    Command::new("delete", "[NUMBER...]", "Delete the breakpoints with these numbers, or all of them.", "delete", delete),
    Command::new(
        "commands",
        "[NUMBER] [SCRIPT...]",
        "Give a breakpoint commands that run when it fires. They take the rest of the line, semicolons included. Without \
         NUMBER, they go to the only breakpoint.",
        "break 0x18; commands expr PC; run",
        commands,
    )
    .syntax(Syntax::Line),
    Command::new("info breakpoints", "", "List the breakpoints.", "info break", list),
];

fn set(console: &mut Console, args: &mut Args, temporary: bool) -> Result {
    let (trigger, place) = match args.accept_memory(console) {
        Some(memory) => {
            let ways = [("read", Direction::Read), ("write", Direction::Write)];
            let direction = args.with(|word| choose("access", &word.text.to_lowercase(), ways))?;
            let (at, place) = (args.at(), memory.cell(args.address(console, memory)?));
            let (space, address) = bus_address(console, place).map_err(|error| error.at(at))?;
            (Trigger::Access(space, address, direction), place)
        }
        None => {
            let address = args.code_address(console)?;
            (Trigger::Fetch(address), console.code().cell(address))
        }
    };
    let counted = args.accept("hit") || args.peek().is_some_and(|word| word.text != "if");
    let period = if counted { args.count(console)? } else { 1 };
    let mut details = Details { address: place.address, ..Details::default() };
    let bit = place.cell().filter(|_| place.width() == 1);
    let mut breakpoint = bit.map_or(Breakpoint::new(trigger), |bit| Breakpoint::on_bit(trigger, bit));
    if args.accept("if") {
        let word = args.rest()?.unquoted();
        let expr = parse(word.text, word.at)?;
        check_names(console, &expr, if let Trigger::Fetch(address) = trigger { Some(address) } else { None })?;
        breakpoint.condition = Some(expr.into());
        details.condition = Some((word.text.into(), args.line.clone()).into());
    }
    args.finish()?;
    let condition_of = |details: &Details| details.condition.as_ref().map_or(String::new(), |it| it.0.clone());
    let (condition, (breakpoints, target)) = (condition_of(&details), console.debugger.hook::<Breakpoints>());
    if let Some(old) = breakpoints.number_like(&breakpoint).and_then(|number| breakpoints.get(number)) {
        if old.period != period || condition_of(&Details::of(old)) != condition {
            fail!("a breakpoint with another count or condition is already set there; delete it first");
        }
        say!(console, "Breakpoint at {:#08x} is already set.", place.address);
        return Ok(());
    }
    (breakpoint.temporary, breakpoint.period, breakpoint.countdown) = (temporary, period, period);
    details.attach_to(&mut breakpoint);
    let number = breakpoints.add(target, breakpoint);
    if let Trigger::Fetch(address) = trigger
        && !console.runs.is_unreported
    {
        say!(console, "Breakpoint {number} at {address:#08x} (cond=\"{condition}\")");
        show_instruction(console, address, Style::Labelled);
    }
    Ok(())
}

fn clear(console: &mut Console, args: &mut Args) -> Result {
    let pc = console.machine().linked_pc();
    for address in if args.is_empty() { vec![pc] } else { args.all(|args| args.code_address(console))? } {
        let (breakpoints, target) = console.debugger.hook::<Breakpoints>();
        match breakpoints.number(Trigger::Fetch(address)) {
            Some(number) => breakpoints.delete(target, number),
            None => say!(console, "No breakpoint at {address:#08x}"),
        }
    }
    Ok(())
}

fn number(console: &mut Console, args: &mut Args) -> Result<u32> {
    let (at, number) = (args.at(), args.count(console)?);
    let known = console.debugger.hooks.get::<Breakpoints>().get(number);
    known.map(|_| number).ok_or_else(|| Error::new(format!("there is no breakpoint {number}")).at(at))
}

fn delete(console: &mut Console, args: &mut Args) -> Result {
    let numbers = args.all(|args| number(console, args))?;
    let (breakpoints, target) = console.debugger.hook::<Breakpoints>();
    if numbers.is_empty() {
        breakpoints.clear(target);
    }
    numbers.into_iter().for_each(|number| breakpoints.delete(target, number));
    Ok(())
}

fn commands(console: &mut Console, args: &mut Args) -> Result {
    let numbered = args.peek().is_some_and(|word| word.text.bytes().all(|byte| byte.is_ascii_digit()));
    let first_two: Vec<_> =
        console.debugger.hooks.get::<Breakpoints>().iter().map(|(number, _)| number).take(2).collect();
    let number = match first_two[..] {
        _ if numbered => number(console, args)?,
        [only] => only,
        [] => fail!("there is no breakpoint"),
        _ => fail!("there are several breakpoints, so a number must come first"),
    };
    let commands = args.optional(Args::rest)?.map(|word| {
        let word = word.unquoted();
        let mut line = args.line.clone();
        line.text.truncate(word.end());
        blessim_script::expect_commands(console, &line, word.at);
        (line.into(), word.at)
    });
    let breakpoint = console.debugger.hooks.get_mut::<Breakpoints>().get_mut(number).expect("it was just found");
    Details { commands, ..Details::of(breakpoint) }.attach_to(breakpoint);
    Ok(())
}

fn list(console: &mut Console, _: &mut Args) -> Result {
    say!(console, "Num Type       Disp Hit   Cnt   Address  Cond");
    let breakpoints = console.debugger.hooks.get::<Breakpoints>().clone();
    let mut sorted: Vec<_> = breakpoints.iter().collect();
    sorted.sort_by_key(|(_, breakpoint)| !matches!(breakpoint.trigger(), Trigger::Fetch(_)));
    for (number, breakpoint) in sorted {
        let (Breakpoint { temporary, period, countdown, .. }, details) = (breakpoint, Details::of(breakpoint));
        let (kind, last) = match breakpoint.trigger() {
            Trigger::Fetch(_) => {
                ("fetch", if breakpoint.would_count(console).unwrap_or(false) { "true  " } else { "false " })
            }
            Trigger::Access(.., Direction::Read) => ("event", "read"),
            Trigger::Access(.., Direction::Write) => ("event", "write"),
        };
        let (fate, Details { address, condition, commands }) = (if *temporary { "del" } else { "keep" }, details);
        let condition = condition.map(|condition| format!("     cond=\"{}\"", condition.0)).unwrap_or_default();
        let commands = commands.map(|(line, from)| format!("     cmd=\"{}\"", &line.text[from..])).unwrap_or_default();
        say!(
            console,
            "{number:<3} {kind:10} {fate:4} {period:<5} {countdown:<5} {address:#08x} {last}{condition}{commands}"
        );
    }
    Ok(())
}
