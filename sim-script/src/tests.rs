//! The language under a front end that is no console.

use std::collections::VecDeque;

use blessim_core::{Machine, Setup};
use blessim_debug::eval::{Operand, Scope};
use blessim_debug::{Debugger, Error, Progress, Reason, Result, Run, Target};

use crate::{Host, Input, Line, Output, Results, Script, Verdict};

struct Bare {
    debugger: Debugger,
    script: Script,
    lines: VecDeque<Line>,
    printed: String,
}

impl Scope for Bare {
    fn target(&mut self) -> &mut Target {
        &mut self.debugger.target
    }

    fn own(&mut self, name: &str) -> Option<Result<Operand>> {
        crate::own_name(self, name)
    }
}

impl Input for Bare {
    fn next_line(&mut self) -> Option<Line> {
        self.lines.pop_front()
    }
}

impl Output for Bare {
    fn print(&mut self, text: &str) {
        self.printed.extend([text, "\n"]);
    }

    fn show_error(&mut self, line: &Line, error: &Error, _: &[String], _: bool) {
        self.print(&format!("{}: {error}", line.number));
    }
}

impl Host for Bare {
    fn debugger(&mut self) -> &mut Debugger {
        &mut self.debugger
    }

    fn script(&mut self) -> &mut Script {
        &mut self.script
    }

    fn run(&mut self, run: &mut Run) -> Reason {
        let reason = loop {
            match self.debugger.resume(run) {
                Progress::Stopped(reason) | Progress::Idle(reason) => break reason,
                Progress::Asked(request) => crate::answer(self, run, request),
                Progress::Paused => {}
            }
        };
        self.debugger.end_run(run);
        reason
    }

    fn read_file(&mut self, _: &str) -> Result<Vec<u8>> {
        Ok("Cases\nn,square\n2,4\n3,8\n".into())
    }
}

/// Runs a script on an 8051 that counts in `iram[0x30]`, and gives what it printed and found.
fn run(script: &str) -> (String, Results) {
    let mut machine = Machine::new(&blessim_s51::FAMILY.models[0], Setup::default());
    for (address, byte) in (0..).zip([0x75, 0x30, 0x00, 0x05, 0x30, 0x80, 0xfc]) {
        machine.poke(machine.code().cell(address), byte);
    }
    let mut debugger = Debugger::new(machine);
    crate::attach(&mut debugger);
    let lines = (1..).zip(script.lines()).map(|(number, text)| Line { file: "t".into(), number, text: text.into() });
    let mut host = Bare { debugger, script: Script::default(), lines: lines.collect(), printed: String::new() };
    while let Some(line) = host.next_line() {
        let mut next = (std::sync::Arc::new(line), Some(0));
        while let (line, Some(from)) = next {
            next = crate::run_statement(&mut host, &line, from).expect("it is the language's");
        }
    }
    let results = crate::conclude(&mut host, true);
    (host.printed, results)
}

#[track_caller]
fn prints(script: &str, output: &str) {
    assert_eq!(run(script).0, output);
}

#[test]
fn loops_procedures_and_branches() {
    prints(
        "proc show(n)\nif n == 1; print \"one\"; else; p /x n; end\nend\nfor n in {1, 16..17}; show(n); end",
        "\"one\"\n0x10\n0x11\n",
    );
    prints("let all = {1,\n2}; print all[1]", "2\n");
    prints("for n in 1..2\nprint n", "1: this block has no `end`\n");
}

#[test]
fn bookings_run_in_the_order_of_their_times() {
    let script = "let n = 0\nafter 50 clk print 2\nafter 10 clk print 1\nevery 400 clk n++\nwait n == 2 within 1 ms";
    prints(script, "1\n2\n");
}

#[test]
fn a_test_starts_afresh_unless_it_goes_on() {
    let (_, results) = run("test 'a'; wait P1 == 0xff within 1 ms; P1 = 7; end\n\
                            test 'b' noreset; assert P1 == 7; end\n\
                            test 'c'; assert P1 == 7; end\n\
                            test 'd' noreset; assert 1; end\n\
                            test 'e'; assert P9; end");
    let verdicts: Vec<_> = results.cases.into_iter().map(|case| case.verdict).collect();
    assert!(
        matches!(
            verdicts[..],
            [Verdict::Passed, Verdict::Passed, Verdict::Failed(_), Verdict::Skipped, Verdict::Mistaken(_)]
        ),
        "{verdicts:?}"
    );
}

#[test]
fn failures_are_told_from_mistakes() {
    let (_, results) = run("for row in \"t.csv\"; assert row.n * row.n == row.square; end\nassert n\nprint n");
    assert_eq!((results.errors, results.judged, results.mistaken_commands), (3, 2, 1));
    assert!(matches!(&results.failed_checks[..], [only] if only.ends_with("in row 4 of t.csv: {n = 3, square = 8}")));
    assert!(matches!(&results.mistakes[..], [only] if only.starts_with("t:2: unknown name `n`")));
}

#[test]
fn each_input_starts_from_the_same_state_and_prints_nothing() {
    prints(
        "let sum = 0; let one = 1; iram[0x40] = one\n\
         fuzz a in {1, 5..6}, b in bytes(0..1, \"xy\"); iram[0x40] += a; sum += iram[0x40] * sizeof b; assert 1; end\n\
         print sum, iram[0x40]",
        "30, 1\n",
    );
}

#[test]
fn a_failing_input_is_shrunk() {
    let (_, results) = run("fuzz n in int32_t, text in bytes(0..9); assert n > -1000 || sizeof text < 2; end");
    assert!(matches!(&results.findings[..], [only] if only.notes.last().unwrap() == "with n = -1000, text = \"aa\""));
}

#[test]
fn an_array_is_a_domain() {
    let (printed, results) = run("fuzz n in int16_t[2], m in unsigned char[1 + 1]; assert n[1] < 7 || m[0] < 1; end");
    let notes: Vec<_> = results.findings.iter().flat_map(|finding| finding.notes.last()).collect();
    assert!(matches!(notes[..], [only] if only.starts_with("with n = {0, 7}, m = ")), "{printed}{notes:?}");
}

#[test]
fn a_fuzz_block_that_checks_nothing_is_a_mistake() {
    for (script, words) in [
        ("fuzz n in 5..1; assert n; end", "the range 5..1 is empty"),
        ("fuzz n in {}; assert n; end", "this set is empty"),
        ("fuzz n in bytes(1..2, \"\"); assert n; end", "this set is empty"),
        ("fuzz n in bytes(0..70000); assert n; end", "the limit of 65536"),
        ("fuzz n in char *; assert n; end", "a pointer has no values"),
        ("fuzz n in 0..9, m in 0..9; assert n < 10; end", "never uses `m`"),
        ("fuzz n in 0..9; let m = n; end", "has checked nothing"),
        ("fuzz n in 0..9; assert 1; if n > 9; assert n == 3; end; end", "this check never ran"),
        ("fuzz n in 0..9; fuzz m in 0..n; assert m; end; end", "cannot hold another"),
    ] {
        let (printed, results) = run(script);
        assert!(printed.contains(words) && results.mistakes.len() == 1, "{script}: {printed}");
    }
}

#[test]
fn sweep_and_fuzz_are_still_names() {
    prints("let fuzz = 1; fuzz += 2; proc sweep(n); print n; end; sweep(fuzz)", "3\n");
}
