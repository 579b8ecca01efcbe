//! Lines, locals, coverage and profiles where the optimiser or the firmware makes them hard to tell.

use std::collections::BTreeSet;
use std::process::Command;

use super::{Suite, check};
use crate::support::have;

const MCUS: [&str; 2] = ["s51", "z80"];

/// A suite with one test in C.
fn suite(mcu: &str, source: &str, settings: &str) -> Suite {
    let suite = Suite::new();
    suite.put("blessim.toml", format!("mcu = '{mcu}'\n{settings}"));
    suite.put("tests/t/main.c", source);
    suite
}

/// What a script prints.
fn transcript(mcu: &str, source: &str, script: &str) -> String {
    transcript_with(mcu, "--nooverlay", source, script)
}

fn transcript_with(mcu: &str, flag: &str, source: &str, script: &str) -> String {
    let suite = suite(mcu, source, &format!("cflags = ['{flag}']"));
    suite.put("tests/t/test.cmd", script);
    suite.check("test --bless", 0, "");
    suite.read("baselines/t/stdout")
}

fn tracefile(mcu: &str, source: &str) -> String {
    let suite = suite(mcu, source, "baseline = 'none'");
    suite.check("test --lcov out.info", 0, "");
    suite.read("out.info").lines().filter(|line| !line.starts_with("SF:")).map(|line| format!("{line}\n")).collect()
}

/// The row of a function in a profile: its calls, its own clocks, those with callees, its frame and its stack.
#[track_caller]
fn cost(profile: &str, function: &str) -> Vec<u64> {
    let row = profile.lines().find(|line| line.ends_with(&format!("  {function}")));
    row.unwrap_or_else(|| panic!("{profile}")).split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

#[test]
fn a_line_that_only_jumps_has_its_own_breakpoint() {
    let source = "volatile char pick = 1, seen;\nvoid mark(char n) { seen = n; }\nvoid main(void)\n{\nagain:\n\
                  switch (pick++) {\ncase 1:\nmark(1);\nbreak;\ncase 2:\nmark(2);\ngoto again;\ncase 3:\nmark(3);\n\
                  if (seen)\nwhile (1);\ndefault:\nmark(4);\n}\nif (seen == 1)\ngoto again;\nmark(5);\n}\n";
    for mcu in MCUS.into_iter().filter(|_| have("sdcc")) {
        let script = "break main.c:9\nbreak main.c:12\nbreak main.c:16\n".to_owned() + &"run\nprint seen\n".repeat(3);
        let said = transcript(mcu, source, &script);
        for (text, seen) in [("9  break;", 1), ("12  goto again;", 2), ("16  while (1);", 3)] {
            assert!(said.contains(&format!("{text}\nprint seen\n{seen}")), "{text} in {said}");
        }
    }
}

#[test]
fn a_local_is_never_shown_with_a_wrong_value() {
    if !have("sdcc") || !have("cc") {
        return;
    }
    let source = include_str!("source/registers.c.txt");
    let (mut on_host, mut script) = (String::from("#include <stdio.h>\n"), String::new());
    for (number, line) in (1..).zip(source.lines()) {
        let names = line.trim().strip_prefix("/*@").and_then(|rest| rest.split_once("*/")).map_or("", |it| it.0);
        on_host.extend(names.split_whitespace().map(|name| format!("printf(\"{number} {name} %d\\n\", {name});")));
        on_host += &format!("{line}\n");
    }
    let host = Suite::new();
    host.put("main.c", on_host);
    let truth = check(Command::new("sh").args(["-c", "cc main.c && ./a.out"]).current_dir(&host.0), 0, "");
    let truth: BTreeSet<_> = truth.lines().collect();
    script += &format!("tbreak sum\nrun\n{}", "into; locals\n".repeat(66));
    for (mcu, flag) in [("s51", "--nooverlay"), ("s51", "--stack-auto"), ("s51", "--model-large"), ("z80", "--debug")] {
        let (said, mut line, mut compared) = (transcript_with(mcu, flag, source, &script), "", 0);
        for text in said.lines() {
            line = text.split_once(" at main.c:").map_or(line, |it| it.1);
            let Some((name, value)) = text.split_once(" = ").filter(|it| !it.1.starts_with('<')) else { continue };
            // The host tells only of a loop's first test.
            if truth.iter().any(|known| known.starts_with(&format!("{line} {name} "))) && line != "15" {
                let value = value.split(' ').next().unwrap();
                assert!(truth.contains(&*format!("{line} {name} {value}")), "{mcu} {flag}: {text} at {line} in {said}");
                compared += 1;
            }
        }
        assert!(compared >= 12, "{mcu}: only {compared} values in {said}");
    }
}

#[test]
fn a_local_in_registers_can_be_watched() {
    let source = "volatile char sink;\nvoid count(char n)\n{\nwhile (n < 9) {\nsink = n;\nn += 2;\nsink = n;\n}\n}\n\
                  void main(void) { count(4); }\n";
    for mcu in MCUS.into_iter().filter(|_| have("sdcc")) {
        let said = transcript(mcu, source, "tbreak main.c:5\nrun\nlocals\nwatch n\nrun\nrun\n");
        for part in ["n = 4", " (in ", "Watching n = 4", "n changed from 4", "n changed from 6", "count at main.c:6\n"]
        {
            assert!(said.contains(part), "{part} in {said}");
        }
    }
}

#[test]
fn a_watch_on_the_stack_is_quiet_once_its_function_has_returned() {
    if !have("sdcc") {
        return;
    }
    let source = "void first(void)\n{\nvolatile char a = 1;\na = 2;\n}\nvoid second(void) { volatile char b = 3; }\n\
                  volatile char n;\nvoid main(void)\n{\nfirst();\nsecond();\nn = 1;\n}\n";
    let said = transcript("z80", source, "tbreak main.c:4\nrun\nwatch a\nbreak main.c:12\nrun\nrun\n");
    assert!(said.matches("a changed from").count() == 1 && said.ends_with("12  n = 1;\n"), "{said}");
}

#[test]
fn coverage_does_not_depend_on_names_comments_or_strings() {
    let plain = "unsigned a;\nconst char *b;\nint main(void)\n{\na++;\nb = \"it\"; a--;\nreturn 0;\n}\n";
    let loud = "unsigned diff;\nconst char *Before;\nint main(void)\n{\ndiff++; /* why? */\n\
                Before = \"if\"; diff--; // while\nreturn 0;\n}\n";
    for mcu in MCUS.into_iter().filter(|_| have("sdcc")) {
        let expected = tracefile(mcu, plain);
        assert_eq!(tracefile(mcu, loud), expected);
        let line = expected.split_once("FN:").and_then(|it| it.1.split_once(',')).unwrap().0;
        assert!(expected.contains("BRF:0\n") && expected.contains(&format!("\nDA:{line},1\n")), "{expected}");
    }
}

#[test]
fn static_functions_of_one_name_in_files_of_one_name_stay_apart() {
    if !have("sdcc") {
        return;
    }
    let suite = suite("s51", "int a(void);\nvoid main(void) { a(); }\n", "baseline = 'none'");
    for name in ["a", "b"] {
        let source = format!("static int init(void) {{ return 1; }}\nint {name}(void) {{ return init() + 1; }}\n");
        suite.put(format!("{name}/util.c"), source);
    }
    suite.put("tests/t/test.toml", "sources = ['main.c', '../../*/util.c']");
    suite.check("test --lcov out.info", 0, "");
    let tracefile = suite.read("out.info");
    for (name, count) in [("a", 1), ("b", 0)] {
        let record = tracefile.split("SF:").find(|record| record.contains(&format!("/{name}/util.c\n"))).unwrap();
        assert!(record.contains(&format!("FNDA:{count},init\n")), "{tracefile}");
    }
}

#[test]
fn a_tracefile_lists_only_sources_that_exist() {
    if !have("sdcc") {
        return;
    }
    let suite = Suite::new();
    suite.put("far/away/main.c", "char one = 1;\nchar f(void);\nvoid main(void)\n{\n    one = f();\n}\n");
    suite.put("gone.c", "char f(void)\n{\n    return 2;\n}\n");
    suite.put("data.c", "char two = 2;\n");
    // CMake names its objects so.
    let build = "mkdir -p build/objects && for c in far/away/main.c gone.c data.c; do \
                 sdcc --debug -c $c -o build/objects/$(basename $c).rel; done && \
                 sdcc --debug -o build/fw.ihx build/objects/main.c.rel build/objects/[gd]*.rel && rm gone.c";
    check(Command::new("sh").args(["-c", build]).current_dir(&suite.0), 0, "");
    suite.put("blessim.toml", "mcu = 's51'\nimage = 'build/fw.ihx'\nbaseline = 'none'");
    suite.put("tests/t/test.cmd", "directory ../../far/away\nstep 2000\n");
    let table = suite.check("test --coverage --lcov out.info", 0, "(the file was not found)");
    assert!(table.contains("\ngone.c ") && !table.contains(".asm"), "{table}");
    let tracefile = suite.read("out.info");
    let listed: Vec<_> = tracefile.lines().filter(|line| line.starts_with("SF:")).collect();
    assert!(matches!(listed[..], [only] if only.ends_with("/far/away/main.c")), "{tracefile}");
}

#[test]
fn what_a_script_prints_is_dated_before_the_machine_changes() {
    let source = "volatile unsigned char n;\nvoid other(void) {}\nvoid main(void)\n{\nfor (;;) n++;\n}\n";
    for after in ["", "call other()\n", "reset\n"].into_iter().filter(|_| have("sdcc")) {
        let suite = suite("s51", source, "");
        let blocks = format!("test \"a\"\nwait n == 200 within 1 s\nprint 1\n{after}end\ntest \"b\"\nassert 1\nend\n");
        suite.put("tests/t/test.cmd", blocks);
        suite.put("baselines/t/stdout", "test \"a\"\n2\n");
        let said = suite.check("test", 1, "by the script, with the firmware stopped at clock ");
        assert!(said.contains(" s), in main at main.c:5\n"), "{said}");
    }
}

#[test]
fn a_record_of_a_spy_is_dated_by_its_own_clock() {
    if !have("sdcc") {
        return;
    }
    let source = "volatile char n;\nvoid main(void)\n{\nn = 1;\nn = 2;\nn = 3;\nfor (;;) n = 3;\n}\n";
    let suite = suite("s51", source, "");
    suite.put("tests/t/test.cmd", "test \"a\"\nspy n\nstep 1000\nend\n");
    suite.check("test --bless", 0, "");
    suite.put("baselines/t/stdout", suite.read("baselines/t/stdout").replacen("n = 2", "n = 7", 1));
    suite.check("test", 1, " s), in main at main.c:5\n");
}

#[test]
fn a_profile_is_of_all_blocks_and_is_named_so() {
    if !have("sdcc") {
        return;
    }
    let suite = suite("z80", "char f(void) { return 1; }\nvoid main(void) {}\n", "baseline = 'none'");
    suite.put(
        "tests/t/test.cmd",
        ["a", "b", "c"].map(|it| format!("test \"{it}\"\ncall f()\nassert result\nend\n")).concat(),
    );
    // LD A,n and RET.
    assert_eq!(cost(&suite.check("test --profile", 0, "Profile of t\n"), "f")[..2], [3, 3 * (7 + 10)]);
}

#[test]
fn a_profile_follows_a_switch_of_stacks() {
    // Each task calls `leaf` and then `yield`, which exchanges the stack pointer with the other's.
    let source = ".area CSEG (ABS,CODE)\n.org 0\n mov 0x30,#0x61\n mov 0x60,#second\n mov 0x61,#(second >> 8)\n lcall first\n\
                  first:: mov r2,#5\n1$: lcall leaf\n lcall yield\n djnz r2,1$\n sjmp .\n\
                  second:: lcall leaf\n lcall yield\n sjmp second\n\
                  leaf:: nop\n ret\nyield:: mov a,sp\n xch a,0x30\n mov sp,a\n ret\n";
    if !have("sdcc") {
        return;
    }
    let suite = Suite::new();
    suite.put("tests/s51/t/main.asm", source);
    suite.put("baselines/s51/t/stdout", "");
    for engine in ["interpret", "compile"] {
        let said = suite.check(&format!("test --profile --engine {engine}"), 0, "");
        // Three instructions of 12 clocks, and RET.
        assert_eq!(cost(&said, "yield"), [10, 10 * 60, 10 * 60, 2, 2], "{said}");
        // Two calls in each of five turns, and four jumps between them.
        assert_eq!(cost(&said, "second"), [1, 14 * 24, 14 * 24 + 5 * (36 + 60), 2, 4], "{said}");
    }
}

#[test]
fn a_handler_may_end_in_a_jump_to_shared_code() {
    // SDCC ends each handler so from version 4.5 on.
    let source = "#include <8051.h>\nvolatile char n;\nvoid count(void) { n++; }\n\
                  void tick(void) __interrupt(1) __naked\n{\ncount();\n__asm\nljmp finish\n__endasm;\n}\n\
                  void idle(void)\n{\nwhile (n < 5);\n}\nvoid main(void)\n{\nTR0 = ET0 = EA = 1;\nidle();\nEA = 0;\n}\n";
    if !have("sdcc") {
        return;
    }
    let suite = suite("s51", source, "");
    suite.put(
        "tests/t/finish.asm",
        ".area HOME (CODE)\nfinish:: push acc\n push psw\nlate:: pop psw\n pop acc\n reti\n",
    );
    suite.put("tests/t/test.cmd", "tbreak count\nrun\nbacktrace\ntbreak late\nrun\nbacktrace\ntbreak main.c:19\nrun\n");
    let profile = suite.check("test --bless --profile", 0, "");
    let said = suite.read("baselines/t/stdout");
    assert!(
        said.contains("#1  tick at main.c:6\n#2  idle at main.c:13 (interrupted)\n#3  main at main.c:18\n"),
        "{said}"
    );
    assert_eq!(said.matches("idle at main.c:13 (interrupted)\n").count(), 2, "{said}");
    // LCALL and LJMP, and then five instructions of 24 clocks.
    assert_eq!(cost(&profile, "tick")[..3], [5, 5 * 48, 5 * (48 + 120) + cost(&profile, "count")[2]], "{profile}");
}

#[test]
fn lines_can_be_asked_for_without_the_image() {
    if !have("sdcc") {
        return;
    }
    let suite = Suite::new();
    let body: String = (0..40).map(|n| format!("if (v == {n}) v += 3;\n")).collect();
    suite.put("m.c", format!("volatile char v;\nvoid main(void)\n{{\n{body}}}\n"));
    check(Command::new("sdcc").args(["-mz80", "--debug", "m.c"]).current_dir(&suite.0), 0, "");
    let script: String = (4..44).map(|line| format!("break m.c:{line}\n")).collect();
    let [with, without] = ["m.ihx", "m.cdb"].map(|file| {
        let said = check(suite.command("z80 -q -e").args([&script.replace('\n', ";"), file]), 0, "Breakpoint 40 at");
        said.lines().filter(|line| line.starts_with("Breakpoint")).collect::<String>()
    });
    assert_eq!(with, without);
}

#[test]
fn a_step_ends_though_a_script_keeps_nudging_a_cpu_that_cannot_wake() {
    let suite = Suite::new();
    // DI; HALT, and a jump to itself where an NMI leads.
    suite.put("asleep.bin", [&[0xf3, 0x76][..], &[0; 0x64], &[0x18, 0xfe]].concat());
    let step = |later: &str, words| {
        check(
            suite.command("z80 -q -e").args(["every 1 ms irq", "-e", later, "-e", "step 100", "asleep.bin"]),
            0,
            words,
        )
    };
    step("print 1", "(101) Halted");
    step("after 2 s nmi", "(109) stepped");
}

#[test]
fn lines_go_on_behind_a_call_that_only_a_stub_returns_from() {
    for read in ["char read(void);", "char read(void) { for (;;); }"].into_iter().filter(|_| have("sdcc")) {
        let source = format!(
            "{read} void pump(char on);\nchar level;\nvoid control(void)\n{{\nlevel = read();\nif (level < 20)\npump(1);\n\
             else\npump(0);\n}}\n"
        );
        for mcu in MCUS {
            let script = "stub read returns 90\nstub pump\ncall control()\nwriter level\nbreak main.c:7\n";
            let said = transcript(mcu, &source, script);
            assert!(said.contains("by control at main.c:") && said.contains("Breakpoint 1"), "{said}");
        }
    }
}
