//! Suites that move between Windows and Linux. `make check-windows` tries the other half.

use super::{REST, Suite, image};

/// A suite in a repository, with one test that prints `text`.
fn printing(text: &str) -> Suite {
    let suite = Suite::new();
    suite.shell("git init -q .");
    suite.put("tests/s51/t/a.ihx", image(text, REST));
    suite
}

const CHECK_OUT_AGAIN: &str = "rm -r baselines && git checkout -q baselines";

#[test]
fn a_baseline_that_git_has_checked_out_with_cr_lf_passes() {
    let suite = printing("one\ntwo\n");
    suite.check("test --bless", 0, "1 blessed");
    suite.shell(&format!("git add . && git commit -qm a && git config core.autocrlf true && {CHECK_OUT_AGAIN}"));
    assert_eq!(suite.read("baselines/s51/t/stdout"), "one\r\ntwo\r\n");
    suite.check("test", 0, "1 passed");

    suite.put("tests/s51/t/a.ihx", image("one\nthree\n", REST));
    assert!(!suite.check("test", 1, "three").contains("- one"));
}

#[test]
fn firmware_that_loses_its_crs_fails() {
    let suite = printing("one\n");
    suite.check("test --bless", 0, "1 blessed");
    suite.shell("git add . && git commit -qm a && git config core.autocrlf true");
    suite.put("tests/s51/t/a.ihx", image("one\r\n", REST));
    suite.check("test --bless", 0, "created baselines/s51/t/.gitattributes");
    for step in ["true", "git add . && git commit -qm b"] {
        suite.shell(step);
        suite.put("tests/s51/t/a.ihx", image("one\n", REST));
        suite.check("test", 1, "only the line ends differ");
    }
}

#[test]
fn crs_that_were_blessed_survive_a_commit() {
    let suite = printing("one\r\n");
    suite.shell("git config core.autocrlf true");
    suite.check("test --bless", 0, "1 blessed");
    suite.shell(&format!("git add . && git commit -qm a && git config core.autocrlf false && {CHECK_OUT_AGAIN}"));
    suite.check("test", 0, "1 passed");

    let protected = printing("one\r\n");
    protected.put(".gitattributes", "baselines/** -text\n");
    assert!(!protected.check("test --bless", 0, "1 blessed").contains(".gitattributes"));
}

#[test]
fn names_that_windows_cannot_have_are_not_blessed() {
    for (script, why) in [
        ("expr 1 >out/aux.txt", "`aux` is the name of a device"),
        ("expr 1 >out/12:30", "no ':' in a name"),
        ("expr 1 >out/log\nexpr 2 >out/Log", "cannot tell it from log"),
        ("expr 1 >out/logs/a\nexpr 2 >out/Logs/b", "cannot tell it from logs"),
    ] {
        let suite = Suite::new();
        suite.put("tests/s51/t/test.cmd", script);
        suite.check("test --bless", 1, why);
        assert!(!suite.path("baselines/s51/t/stdout").exists());
    }
    Suite::new().check("new s51/con", 2, "`con` is the name of a device");
}

#[test]
fn such_a_name_that_is_in_a_baseline_already_still_works() {
    let suite = Suite::new();
    suite.put("tests/s51/t/test.cmd", "expr 1 >out/aux");
    suite.put("baselines/s51/t/aux", "0\n");
    suite.check("test --bless", 0, "updated baselines/s51/t/aux");
    suite.check("test", 0, "1 passed");
}

#[test]
fn paths_may_be_written_as_on_windows() {
    let suite = Suite::new();
    suite.put("Objects/Blink.hex", image("hello\n", REST));
    suite.put("Boards/Kit.toml", "chip = 'C52'");
    suite.put("blessim.toml", "image = 'objects\\BLINK.HEX'\nboard = 'boards\\kit.toml'");
    suite.put("tests/t/test.toml", r"args = ['-S', 'in=NUL', '-I', 'out=out\logs\simif']");
    suite.put("tests/t/test.cmd", "exec \"_Lib/SETUP.cmd\"\nexpr 2 >NUL\nrun\n");
    suite.put("tests/t/_lib/setup.cmd", "expr 6*7\n");
    suite.check("test --bless", 0, "created baselines/t/logs/simif");
    let printed = suite.read("baselines/t/stdout");
    assert!(printed.contains("42\n") && printed.contains("hello\n"), "{printed}");
}
