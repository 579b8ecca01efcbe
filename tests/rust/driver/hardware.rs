//! The settings `chip` and `clock`, and what the tests of one image share.

use super::{REST, Suite, image};
use crate::support::have;

/// A test whose script prints the chip and its frequency.
fn put_test(suite: &Suite, name: &str, settings: &str) {
    suite.put(format!("tests/{name}/test.cmd"), "conf\nstate\n");
    suite.put(format!("tests/{name}/test.toml"), settings);
}

#[track_caller]
fn check_hardware(suite: &Suite, name: &str, chip: &str, hertz: u32) {
    let printed = suite.read(format!("tests/{name}/out/stdout"));
    assert!(printed.contains(chip) && printed.contains(&format!("= {hertz} HZ")), "{name}:\n{printed}");
}

#[test]
fn the_chip_and_the_clock_outlast_a_tests_own_args() {
    let suite = Suite::new();
    suite.put("blessim.toml", "chip = 'mine.toml'\nclock = '24 MHz'");
    suite.put("mine.toml", "based_on = 'AT89S52'");
    put_test(&suite, "args", "args = ['-R', '7']");
    put_test(&suite, "flags", "args = ['-t', 'DS320', '-X', '33M']");
    put_test(&suite, "own", "chip = 'Z180'\nclock = 6144000");
    put_test(&suite, "z80/other", "");
    put_test(&suite, "board", "");
    suite.put("tests/board/board.toml", "chip = 'AT89C2051'");
    suite.check("test --bless", 0, "5 blessed");
    check_hardware(&suite, "args", "mine", 24_000_000);
    check_hardware(&suite, "flags", "DS320", 33_000_000);
    check_hardware(&suite, "own", "Z180", 6_144_000);
    check_hardware(&suite, "z80/other", "Z80", 11_059_200);
    check_hardware(&suite, "board", "AT89C2051", 24_000_000);
}

#[test]
fn a_wrong_chip_or_clock_is_named_with_its_line() {
    let suite = Suite::new();
    suite.put("tests/s51/a/a.ihx", image("", REST));
    for (settings, complaint) in [
        ("\nchip = 'AT89S25'", "blessim.toml:2: the chip `AT89S25` is not modelled"),
        ("mcu = 'z80'\nchip = '8052'", "blessim.toml:2: this is a chip of s51, but `mcu` is z80"),
        ("clock = 12", "blessim.toml:1: `clock` needs a unit"),
        ("clock = true", "blessim.toml:1: write a frequency"),
    ] {
        suite.put("blessim.toml", settings);
        suite.check("test", 2, complaint);
    }
}

#[test]
fn what_one_test_declares_is_unknown_to_the_next() {
    if !have("sdcc") {
        return;
    }
    let suite = Suite::new();
    suite.put("fw.c", "struct hidden *handle;\nchar room[2];\nvoid main(void) { handle = (void *)room; for (;;); }\n");
    suite.shell("sdcc --debug fw.c");
    suite.put("blessim.toml", "mcu = 's51'\nimage = 'fw.ihx'\nbaseline = 'none'");
    let script = |member: &str| format!("run\ndeclare struct hidden {{ {member}; }};\nassert sizeof(*handle) == ");
    suite.put("tests/a/test.cmd", script("char one") + "1\n");
    suite.put("tests/b/test.cmd", script("long other") + "4\n");
    suite.check("test -j1", 0, "2 passed");
}

#[test]
fn frozen_says_that_it_left_the_build_out() {
    let suite = Suite::new();
    suite.put("blessim.toml", "mcu = 's51'\nbuild = 'make'\nimage = 'fw.ihx'");
    suite.put("tests/a/test.toml", "");
    suite.check("test --frozen", 1, "fw.ihx is missing, and --frozen keeps `make` from making it");
}
