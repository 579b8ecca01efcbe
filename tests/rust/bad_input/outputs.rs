//! Outputs that fail: a full disk, and a pipe that nobody reads.

use std::process::Stdio;

use crate::console::Desk;

/// Prints `p` through the simulator interface, and writes `w` to its file, for ever.
const BABBLES: &str = "90 ff ff 74 70 f0 f0 74 77 f0 f0 80 f6";
const BABBLER: &str = "blessim s51 -G fw.ihx -I 'if=xram[0xffff]'";

/// A suite whose one test has a baseline that is out of date.
fn suite() -> Desk {
    let desk = Desk::new();
    std::fs::create_dir_all(desk.path("tests/s51/t/baseline")).unwrap();
    desk.write("tests/s51/t/test.cmd", "echo new\n");
    desk.write("tests/s51/t/baseline/stdout", "old\n");
    desk
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_ends_the_run_and_is_named() {
    let desk = Desk::with(BABBLES);
    desk.run(&format!("{BABBLER} >/dev/full"), "").fails(2, "cannot write standard output: No space");
    desk.run(&format!("{BABBLER},out=/dev/full"), "").fails(2, "cannot write /dev/full: No space");
    for script in ["state >/dev/full", "set hw vcd output /dev/full; set hw vcd add P1; set hw vcd start"] {
        desk.run("blessim s51", script).fails(2, "cannot write /dev/full: No space");
    }
    Desk::with(crate::console::SENDS_OK).run("blessim s51 -G -S out=/dev/full fw.ihx", "").fails(2, "No space");
    for call in ["blessim test >/dev/full", "blessim test --bless --junit /dev/full", "blessim test --json /dev/full"] {
        suite().run(call, "").fails(2, "No space");
    }
}

#[test]
fn two_reports_cannot_share_a_file_under_two_names() {
    suite().run("blessim test --junit r --json ./r", "").fails(2, "two reports cannot go to the same place");
}

#[test]
fn a_closed_pipe_ends_the_run_and_tears_no_baseline() {
    let closed = |desk: &Desk, line| {
        let (_, pipe) = std::io::pipe().unwrap();
        let output = desk.command(line).stdin(Stdio::null()).stdout(pipe).output().unwrap();
        assert!(output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("Broken pipe"));
    };
    closed(&Desk::with(BABBLES), BABBLER);
    let suite = suite();
    closed(&suite, "blessim test --bless");
    assert!(["old\n", "echo new\nnew\n"].contains(&&*suite.read("tests/s51/t/baseline/stdout")));
}
