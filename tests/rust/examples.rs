//! The suites in `examples/` pass, and notice a fault put into their firmware.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::support::have;

/// A copy of an example that has passed.
struct Example(TempDir);

impl Example {
    fn new(name: &str) -> Option<Self> {
        let example = have("sdcc").then(|| Self(tempfile::tempdir().unwrap()))?;
        let original = format!("{}/examples/{name}/.", env!("CARGO_MANIFEST_DIR"));
        assert!(Command::new("cp").arg("-R").arg(original).arg(example.0.path()).status().unwrap().success());
        example.test(&[], 0);
        Some(example)
    }

    fn test(&self, args: &[&str], status: i32) -> String {
        let mut blessim = Command::new(env!("CARGO_BIN_EXE_blessim"));
        let output = blessim.arg("test").args(args).current_dir(&self.0).output().unwrap();
        let said = String::from_utf8_lossy(&output.stdout).into_owned();
        assert_eq!(output.status.code(), Some(status), "{said}");
        said
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.0.path().join(path)).unwrap()
    }

    fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} has no `{old}`");
        fs::write(self.0.path().join(path), text.replace(old, new)).unwrap();
    }
}

fn check(example: &str, source: &str, right: &str, wrong: &str, failure: &str) {
    let Some(example) = Example::new(example) else { return };
    example.edit(&format!("src/{source}"), right, wrong);
    let said = example.test(&["--config", "small"], 1);
    assert!(said.contains(failure), "{said}");
}

#[test]
fn state_machine() {
    check("state-machine", "hsm.c", "source == target", "0", "expected hsm_exit(tumbling)");
}

#[test]
fn state_action() {
    check("state-action", "pump.c", "pump.starts++;", "pump.starts++; pump.stalls = 0;", "wrote pump.stalls");
}

#[test]
fn data_driven() {
    check("data-driven", "charger.c", "mv >= FULL_MV", "mv > FULL_MV", "in row 10 of pool.csv");
}

#[test]
fn clock() {
    check("clock", "lcd.c", "    delay_ms(2);\n", "", "lcd is strict");
}

#[test]
fn shifted_timing_changes_no_baseline() {
    let Some(example) = Example::new("clock") else { return };
    let waveform = || example.read("tests/beep/out/small/buzzer.vcd");
    let before = waveform();
    example.edit("src/lcd.c", "turns = 50", "turns = 61");
    example.edit("src/clock.c", "TH0 = -250", "TH0 = -249");
    example.edit("tests/alarm/test.cmd", "2000 within 5", "2000 within 10");
    example.test(&[], 0);
    assert_ne!(waveform(), before);
}
