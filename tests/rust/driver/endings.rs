//! Firmware that ends well, idles or is stuck, in each way that a test can run it.

use std::collections::BTreeMap;
use std::process::Command;

use super::Suite;
use crate::support::have;

const DEVICES: &str = r#"args = ["--attach", "acia@0x80,vector=0x10", "--attach", "ctc@0x88"]"#;

/// Writes a case's files.
fn put_case(suite: &Suite, name: &str, lines: std::str::Lines) {
    let mut files = BTreeMap::<&str, String>::new();
    for line in lines.filter(|line| !line.is_empty()) {
        let (file, text) = line.split_once("| ").filter(|(file, _)| !file.contains(' ')).unwrap_or(("main.c", line));
        let first = if file == "main.c" { "#include \"../../_board.h\"\n" } else { "" };
        *files.entry(file).or_insert(first.into()) += &format!("{text}\n");
    }
    if name.starts_with("z80/") {
        *files.entry("test.toml").or_default() += "configs = ['z80']\n";
    }
    files.iter().for_each(|(file, text)| suite.put(format!("tests/{name}/{file}"), text));
}

#[test]
fn only_firmware_that_ends_well_is_blessed() {
    if !have("sdcc") {
        return;
    }
    let suite = Suite::new();
    suite.put("blessim.toml", format!("baseline = 'per-config'\n[config.z80]\nmcu = 'z80'\n{DEVICES}"));
    suite.put("tests/_board.h", include_str!("endings/board.h"));
    let mut expected = Vec::new();
    for case in include_str!("endings/cases.txt").split("\n== ").skip(1) {
        let mut lines = case.lines();
        let (name, verdict) = lines.next().unwrap().split_once(": ").unwrap();
        put_case(&suite, name, lines);
        expected.push((name, verdict));
    }
    let report = suite.check("test --bless", 1, "");
    let mut wrong = String::new();
    for (name, verdict) in expected {
        let is_about =
            |failure: &&str| failure.strip_prefix(name).is_some_and(|rest| rest.starts_with(['@', ':', '\n']));
        let failures: Vec<_> = report.split("FAIL ").filter(is_about).collect();
        let runs = if name.starts_with("core/") { 2 } else { 1 };
        let is_blessed = ["s51", "z80"].iter().any(|mcu| suite.path(format!("baselines/{name}@{mcu}")).exists());
        // Configurations that fail alike are reported together.
        let runs_in = |failure: &&str| failure.lines().next().unwrap().split(',').count();
        let is_right = match verdict {
            "passes" => failures.is_empty() && is_blessed,
            words => {
                failures.iter().filter(|failure| failure.contains(words)).map(runs_in).sum::<usize>() >= runs
                    && !is_blessed
            }
        };
        if !is_right {
            wrong += &format!("{name} should give: {verdict}\n{}\n", failures.concat());
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn debug_files_of_another_build_do_not_hide_a_panic() {
    if !have("sdcc") {
        return;
    }
    let suite = Suite::new();
    let sources = [
        ("old", "void main(void) { for (;;); }"),
        ("new", "volatile char a; void main(void) { if (!a) for (;;); a = 2; }"),
    ];
    for (folder, source) in sources {
        suite.put(format!("{folder}/fw.c"), source);
        let built = Command::new("sdcc").args(["--debug", "fw.c"]).current_dir(suite.path(folder)).status();
        assert!(built.unwrap().success());
    }
    suite.put("tests/s51/ready/test.toml", "image = '../../../old/fw.ihx'");
    suite.check("test --bless", 0, "");
    std::fs::copy(suite.path("new/fw.ihx"), suite.path("old/fw.ihx")).unwrap();
    suite.check("test", 1, "fw.ihx is of another build");
}

#[test]
fn a_listing_that_does_not_mark_addresses_is_of_the_same_build() {
    if !have("sdcc") {
        return;
    }
    let suite = Suite::new();
    suite.put("crt0.s", ".globl _main\n.area _HEADER (ABS)\n.org 0\nld sp,#0\ncall _main\nhalt\n.area _CODE\n");
    suite.put("main.c", "unsigned char x;\nvoid main(void) { x = 7; }\n");
    suite.shell(
        "sdasz80 -lo crt0.rel crt0.s; sdcc -mz80 -c main.c; sdcc -mz80 --no-std-crt0 -o fw.ihx crt0.rel main.rel",
    );
    suite.put("blessim.toml", "image = 'fw.ihx'\nbaseline = 'none'");
    suite.put("tests/z80/t/test.cmd", "test \"t\"; call main(); assert x == 7; end");
    suite.check("test", 0, "ok: 1 passed");
}

#[test]
fn a_program_that_is_loaded_into_ram_takes_text() {
    if !have("sdcc") {
        return;
    }
    let suite = Suite::new();
    let areas = ".area _CODE\n.area _DATA\n.dw 0\n.area _GSFINAL\nret\n";
    suite.put(
        "crt0.s",
        format!(".globl _main\n.area _HEADER (ABS)\n.org 0x100\nld sp,#0xf000\ncall _main\nhalt\n{areas}"),
    );
    suite.put("main.c", "char second(const char *text) { return text[1]; }\nvoid main(void) {}\n");
    let link = "sdcc -mz80 --no-std-crt0 --code-loc 0x110 --data-loc 0 -o fw.ihx crt0.rel main.rel";
    suite.shell(&format!("sdasz80 -o crt0.s; sdcc -mz80 -c main.c; {link}"));
    suite.put("blessim.toml", "image = 'fw.ihx'\nbaseline = 'none'");
    let block = "test \"t\"; call second(\"ab\"); assert result == 'b'; end";
    suite.put("tests/z80/t/test.cmd", format!("set memory rom 0 0xc3 0x00 0x01\n{block}"));
    suite.check("test", 0, "ok: 1 passed");
}
