//! `blessim fuzz`, stored findings, and how the findings of sweeps and `fuzz` blocks are told. The firmware is the zoo's.

use super::Suite;

/// A suite with the zoo's tests whose names start so, and none of their stored findings.
fn from_zoo(start: &str) -> Suite {
    let suite = Suite::new();
    suite.put("blessim.toml", "");
    suite.shell(&format!("mkdir tests; cp -r \"$ROOT\"/tests/zoo/{start}* tests; rm -rf tests/*/found tests/*/out"));
    suite
}

/// The same for one test, whose bug is not excused.
fn unexcused(name: &str) -> Suite {
    let suite = from_zoo(name);
    let path = format!("tests/{name}/test.toml");
    let settings = suite.read(&path);
    suite.put(&path, settings.lines().filter(|line| !line.starts_with("xfail")).collect::<Vec<_>>().join("\n"));
    suite
}

#[test]
fn the_search_finds_each_bug_and_nothing_in_its_twin() {
    let suite = from_zoo("fuzz-");
    let said = suite.check("fuzz --frozen --config fixed --inputs 3000", 0, "ok: ");
    let count = said.matches("nothing found").count();
    assert!(count >= 11 && !said.contains("; found"), "{said}");
    let said = suite.check("fuzz --frozen --config bug --inputs 1000000", 1, "ok: 0 passed");
    assert_eq!(said.matches("; found").count(), count, "{said}");
    suite.check("test --frozen", 0, &format!("ok: {count} passed, {} expected failures", 2 * count));
}

#[test]
fn a_finding_is_shrunk_stored_and_reported_alike_on_any_number_of_threads() {
    let search = |threads| {
        let suite = unexcused("fuzz-magic");
        suite.check("test --frozen", 0, "ok: 2 passed");
        let reports = "--json r.json --junit r.xml --html r.html --github";
        let args = format!("fuzz --frozen fuzz-magic@bug --seed 3 --inputs 1000000 -j{threads} {reports}");
        let said = suite.check(&args, 1, "::error file=tests/fuzz-magic/test.cmd,line=4,");
        assert!(suite.read("r.json").contains(r#""kind": "fuzz""#));
        for report in [said.clone(), suite.read("r.json"), suite.read("r.xml"), suite.read("r.html")] {
            assert!(report.contains("~SVC") && report.contains("--stop-at fuzz:frame"), "{report}");
        }
        let inputs = said.split(" inputs in").next().unwrap().rsplit(' ').next().unwrap().to_owned();
        let found: Vec<_> = suite.files("tests/fuzz-magic/found").into_values().collect();
        suite.check("test --frozen", 1, "this input is stored in found/no-frame-unlocks-the-chip-");
        suite.check("fuzz --frozen fuzz-magic@bug", 1, "it fails already");
        (inputs, String::from_utf8(found.concat()).unwrap())
    };
    let alone = search(1);
    assert!(alone.1.ends_with("test = \"no frame unlocks the chip\"\nframe = \"~SVC\\303\\031\"\n"), "{}", alone.1);
    assert_eq!(search(3), alone);
}

#[test]
fn a_stored_finding_runs_or_fails_its_test() {
    let suite = unexcused("fuzz-magic");
    let title = "test = \"no frame unlocks the chip\"";
    for (text, words) in [
        (
            format!("\u{feff}{title}\r\nframe = {{0x7e, 'S', 'V', 'C', 0xc3, 25}}  # by hand\r\n"),
            "stored in found/a.txt",
        ),
        (
            format!("{title}\nframe = \"more than sixteen bytes\""),
            "found/a.txt:2: this finding no longer fits its block",
        ),
        (format!("{title}\nframe = 3"), "no longer fits"),
        (format!("{title}\npacket = \"a\""), "this finding never ran"),
        ("test = \"renamed\"\nframe = \"a\"".into(), "no `fuzz` block in a test \"renamed\" has just frame"),
        (format!("{title}\nframe = “a”"), "found/a.txt:2: expected a value"),
        ("# nothing".into(), "this finding has no input"),
    ] {
        suite.put("tests/fuzz-magic/found/a.txt", text);
        suite.check("test --frozen fuzz-magic@bug", 1, words);
    }
    suite.put("tests/fuzz-magic/found/a.txt", format!("# once\n{title}\nframe = \"a\""));
    suite.put("tests/fuzz-magic/test.cmd", "test \"other\"; assert 1; end");
    suite.check("test --frozen", 1, "this finding never ran");
    suite.check("fuzz --frozen", 1, "nothing was searched");
}

#[test]
fn a_test_that_cannot_come_to_a_block_in_another_script_fails() {
    let suite = Suite::new();
    suite.put("blessim.toml", "baseline = 'none'");
    suite.put("shared.cmd", "test \"t\"; fuzz n in 0..3; assert n < 4; end; end");
    for test in ["a", "b"] {
        suite.put(format!("tests/s51/{test}/test.cmd"), "exec \"../../../shared.cmd\"");
        suite.put(format!("tests/s51/{test}/fw.ihx"), super::image("", super::REST));
    }
    suite.check("fuzz", 0, "ok: 2 passed");
    suite.put("tests/s51/b/fw.ihx", "no image");
    suite.check("fuzz", 1, "FAIL s51/b");
}

#[test]
fn a_sweep_names_both_sides_and_opens_the_debugger_there() {
    let suite = unexcused("sweep-torn-read");
    let said = suite.check("test --frozen", 1, "test.cmd:7: sweep: assertion failed: result in {0x00ff, 0x0100}");
    for words in [
        "result is 511",
        "main.c:14: note: timer_isr came before `MOV",
        "main.c:14: note: before the interrupt, get_ticks read ticks",
        "main.c:8: note: in the interrupt, timer_isr wrote ticks",
        "main.c:14: note: after the interrupt, get_ticks read ticks",
        "--stop-at sweep:timer_isr",
    ] {
        assert!(said.contains(words), "{words}\n{said}");
    }
    suite.check("debug sweep-torn-read@bug --stop-at sweep:timer_isr", 1, "Stopped in get_ticks");
}

#[test]
fn the_console_at_a_finding_has_no_limit_of_time() {
    let suite = unexcused("sweep-torn-read");
    let settings = "tests/sweep-torn-read/test.toml";
    suite.put(settings, format!("limit = '20 ms'\n{}", suite.read(settings)));
    suite.put("typed", "run for 1 s\nprint 6000 + 7\n");
    let mut debug = suite.command("debug sweep-torn-read@bug --stop-at sweep:timer_isr");
    let said = super::check(debug.stdin(std::fs::File::open(suite.path("typed")).unwrap()), 1, "6007");
    assert!(!said.contains("limit"), "{said}");
}

#[test]
fn a_sweep_that_checks_nothing_fails() {
    let suite = unexcused("sweep-serial-queue");
    for (script, words) in [
        ("sweep serial_isr; call take(); end", "serial_isr never ran: its interrupt was masked in all"),
        ("IE = 0x90; sweep serial_isr; assert 1; end", "the body of this sweep runs no instruction"),
        ("IE = 0x90; sweep take; call take(); end", "no interrupt leads to take"),
        ("IE = 0x90; sweep serial_isr with F0; call take(); end", "never wrote a variable or a register"),
    ] {
        suite.put("tests/sweep-serial-queue/test.cmd", format!("test \"t\"; {script}; end"));
        suite.check("test --frozen sweep-serial-queue@fixed", 1, words);
    }
}

#[test]
fn a_search_finds_what_only_a_sanitizer_sees() {
    if !crate::support::have("sdcc") {
        return;
    }
    let suite = Suite::new();
    suite.put("blessim.toml", "baseline = 'none'");
    let parse =
        "void parse(unsigned key) { char seen[8]; if (key != 0x5a17) seen[total] = 0; if (seen[total]) total++; }";
    suite.put("tests/stm8/t/main.c", format!("char total; {parse} void main(void) {{}}"));
    suite
        .put("tests/stm8/t/test.cmd", "test \"t\"; fuzz key in 0..65535, n in 0..1; call parse(key + 0 * n); end; end");
    suite.check("fuzz --inputs 2000", 0, "nothing found");
    suite.check("test --sanitize", 0, "ok: 1 passed");
    let said = suite.check("fuzz --sanitize --inputs 10000", 1, "with key = 23063, n = 0");
    assert!(said.contains(": uninitialised: "), "{said}");
    let id = said.split("--stop-at ").nth(1).and_then(|rest| rest.lines().next()).unwrap().trim_matches('\'');
    suite.check(&format!("debug t --sanitize --stop-at {id}"), 1, "Stopped in parse");
}

#[test]
fn a_search_finds_an_input_that_leaves_the_firmware_stuck() {
    if !crate::support::have("sdcc") {
        return;
    }
    let suite = Suite::new();
    suite.put("blessim.toml", "baseline = 'none'");
    let poll = "void poll(void) { if (key == 0x5a17c3) while (!TF1); }";
    let main = "void main(void) { for (;;) { poll(); P1++; } }";
    suite.put("tests/s51/t/main.c", format!("#include <8051.h>\nvolatile unsigned long key;\n{poll}\n{main}\n"));
    suite.put("tests/s51/t/test.cmd", "test \"t\"; fuzz k in uint32_t; key = k; run for 100 us; assert P2; end; end");
    let said = suite.check("fuzz --inputs 20000", 1, "with k = 5904323");
    assert!(said.contains("TF1"), "{said}");
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_a_search_with_its_results() {
    use std::io::{BufRead, BufReader, Read};
    use std::os::unix::process::ExitStatusExt;
    use std::process::Stdio;

    let suite = from_zoo("fuzz-magic");
    let whole = "test \"first\"; fuzz n in 0..1; assert n < 2; end; end\n";
    suite.put("tests/fuzz-magic/test.cmd", whole.to_owned() + &suite.read("tests/fuzz-magic/test.cmd"));
    let mut command = suite.command("fuzz --frozen --config fixed --time 1h --json r.json");
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stderr, mut said) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    stderr.read_line(&mut said).unwrap();
    suite.shell(&format!("kill -INT {}", child.id()));
    stderr.read_to_string(&mut said).unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(2), "{said}");
    assert!(said.contains("there are no more") && said.contains("no frame unlocks the chip"), "{said}");
    assert!(suite.read("r.json").contains(r#""passed": 2"#));
}

#[test]
fn commands_wait_for_a_finding_that_comes_late() {
    if !crate::support::have("sdcc") {
        return;
    }
    let suite = Suite::new();
    suite.put("blessim.toml", "baseline = 'none'\nrun_for = '5 s'");
    let main = "void main(void) { while (n < 100000) n++; P1 = unset; for (;;) n++; }";
    suite.put(
        "tests/s51/t/main.c",
        format!("#include <8051.h>\nvolatile long n;\n__xdata __at(0x4000) char unset;\n{main}\n"),
    );
    suite.put("commands", "print n\n");
    let blessim = env!("CARGO_BIN_EXE_blessim");
    suite.shell(&format!("{blessim} debug t --sanitize --stop-at uninitialised:unset <commands | grep -x 100000"));
}
