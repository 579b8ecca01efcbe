//! The test language's rows in the table of commands. They are there for `help` and completion: the
//! statements have a grammar of their own.

use crate::commands::variables::expression;
use crate::console::Console;
use crate::console::language::{Args, Command, Syntax};
use crate::error::{Result, fail};

const fn row(name: &'static str, usage: &'static str, help: &'static str, example: &'static str) -> Command {
    Command::new(name, usage, help, example, abbreviated).own().syntax(Syntax::Unredirected)
}

fn abbreviated(_: &mut Console, args: &mut Args) -> Result {
    fail!("`{}` must be written in full", args.command.name)
}

pub const COMMANDS: &[Command] = &[
    row(
        "assert",
        "EXPRESSION... | EXPRESSION == EXPRESSION within TOLERANCE | writes|reads only NAME... | writes|reads nothing",
        "Fail unless something holds, or unless the last call touched only these variables and devices.",
        "assert total in 0..10",
    ),
    row(
        "call",
        "FUNCTION(ARGUMENT...) [within TIME]",
        "Run a C function to its return. It sets `result`, `clocks` and `stack`.",
        "header \"main.c\"; call measure(2, 4)",
    ),
    row(
        "print",
        "[/x] EXPRESSION...",
        "Show values by their C types; with /x, integers in hex. A part of the board is drawn. `p` is short for it.",
        "print 1.5 * 3",
    ),
    Command {
        run: expression,
        ..row(
            "let",
            "NAME = EXPRESSION...",
            "Give a name to a value. With a register or a `var` as NAME, outside blocks, it is `expression`.",
            "let quiet = {channel = 2, limit = 3000}",
        )
    },
    row(
        "test",
        "\"NAME\" [noreset] [fails \"TEXT\"]",
        "Start a test, which runs on a fresh machine or, with `noreset`, goes on from the test before. With `fails`, the \
         firmware must fail it, with TEXT in each message.",
        "test \"adds\"; assert 1 + 1 == 2; end",
    ),
    row("end", "", "Close a block.", "if 1; end"),
    row(
        "stub",
        "NAME [returns EXPRESSION...] [times COUNT] | FUNCTION [times COUNT] do | off [NAME...]",
        "Answer a function's calls, or the reads of a port or a register. The last value repeats.",
        "stub P1 returns 1, 2",
    ),
    row(
        "spy",
        "[/t] NAME... | off [NAME...]",
        "Print a record of each call of a function, each change of a variable, port or pin, and each transaction of a \
         part; with /t, its clock too.",
        "spy total P1.0",
    ),
    row(
        "expect",
        "\"PATTERN\"",
        "Fail unless the oldest record not yet taken matches. `*` stands for anything.",
        "spy total; step 5; expect \"total = *\"",
    ),
    row("if", "EXPRESSION...", "Start a block that runs if something holds.", "if 2 > 1; print 1; end"),
    row(
        "else",
        "[if EXPRESSION...]",
        "Start the block that runs otherwise.",
        "if total > 9; print 9; else; print total; end",
    ),
    row(
        "for",
        "NAME in EXPRESSION...",
        "Start a block that runs for each value of a range or a list, or each row of a CSV, TSV or xlsx file.",
        "for n in 1..3; print n; end",
    ),
    row("proc", "NAME(PARAMETER...)", "Start a procedure, which is then a command.", "proc twice(n); print 2 * n; end"),
    row(
        "return",
        "[EXPRESSION...]",
        "Leave a procedure, or a stub's block with its result.",
        "proc stop(); return; end",
    ),
    row(
        "on",
        "reset|setup|teardown | rise|fall|change|write|read CELL",
        "Start a block that runs after each fresh start, before each test or after each; or each time that a pin moves, \
         a value changes, or a cell is written or about to be read.",
        "on setup; print 0; end",
    ),
    row("send", "\"TEXT\"", "Queue bytes on the serial line.", "send \"?\\n\""),
    row(
        "wait",
        "serial \"TEXT\" within TIME | serial {BYTE...} within TIME | EXPRESSION... within TIME",
        "Run until text has come over the serial line, or until something holds.",
        "wait total > 0 within 1 ms",
    ),
    row("after", "TIME COMMAND...", "Book a command in simulated time.", "after 2 ms echo now"),
    row("every", "TIME COMMAND...", "Book a command that repeats.", "every 2 ms echo tick"),
    row(
        "header",
        "FILE [FLAG...]",
        "Take prototypes, types, enumerators and macros from a C file. The flags go to SDCC's preprocessor.",
        "header \"main.c\" -DTESTING",
    ),
    row("declare", "DECLARATION...", "Take in one declaration of C.", "declare uint16_t measure(uint8_t, uint8_t)"),
    row(
        "press",
        "PART [KEY] [for TIME]",
        "Press a button or a key of the board, run for TIME or else 100 ms, and let go.",
        "proc tap(); press up for 50 ms; end",
    ),
    row("hold", "PART [KEY]", "Press it, and keep it down.", "proc chord(); hold up; hold down; end"),
    row("release", "PART [KEY]", "Let go of it.", "proc rest(); release up; end"),
    row(
        "interrupt",
        "HANDLER [within TIME]",
        "Enter the interrupt that leads to a function, a label or an address, and run to its return.",
        "proc second(); interrupt timer0_isr; end",
    ),
    row(
        "sweep",
        "HANDLER [with FLAG]",
        "Start a block that runs once for each instruction of its calls, with that handler's interrupt requested there.",
        "ET0 = 1; EA = 1; sweep timer0_isr; call get_ticks(); assert result < 2; end",
    ),
    row(
        "fuzz",
        "NAME in DOMAIN...",
        "Start a block that runs for many values of a C type, a range, a set or `bytes(A..B)`, each from the same state.",
        "fuzz n in 0..9; assert n * n < 100; end",
    ),
];

#[cfg(test)]
mod tests {
    #[test]
    fn each_keyword_has_a_row() {
        assert_eq!(super::COMMANDS.iter().map(|row| row.name).collect::<Vec<_>>(), blessim_script::KEYWORDS);
    }
}
