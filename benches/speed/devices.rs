//! 8051 firmware that uses its devices, and the 8051's derivatives.

use crate::harness::{Bench, ROOT};
use crate::programs::Chip;

/// The simulated seconds that take µCsim about half a second.
const SECONDS: u32 = 4;

/// Each case, its macros, its target, and how many times longer blessim runs.
const CASES: &[(&str, &[&str], f64, u32)] = &[
    ("computing, 4 kHz interrupt, UART sending", &["-DINTERRUPTED"], 300.0, 250),
    ("the same, with a register bank for each handler", &["-DINTERRUPTED", "-DBANKS"], 300.0, 250),
    ("a critical section every 20 instructions", &["-DCRITICAL"], 0.0, 150),
    ("SPI in software, on port 3", &["-DBIT_BANGS"], 150.0, 400),
    ("polling TF0, 50 ms", &["-DPOLLS_TIMER"], 2000.0, 10_000),
    ("polling a variable, 100 Hz tick", &["-DRATE=100"], 4000.0, 4000),
    ("idle, 100 Hz tick", &["-DRATE=100", "-DIDLES"], 4000.0, 4000),
    ("idle, 1 kHz tick", &["-DRATE=1000", "-DIDLES"], 1200.0, 1000),
    ("polling TI, 9600 baud", &["-DPOLLS_SERIAL"], 600.0, 400),
];

/// Simulated clocks a second, on blessim or on µCsim.
fn rate(bench: &Bench, macros: &[&str], seconds: u32, ours: bool) -> f64 {
    let length = format!("-DSECONDS={seconds}");
    bench.sdcc(format!("{ROOT}/benches/speed/devices.c"), &[macros, &[&length]].concat(), "devices.ihx");
    bench.write("run.cmd", "run\nstate\nquit\n");
    let mut command = if ours { bench.blessim() } else { bench.command("s51") };
    command.args(ours.then_some("s51")).args(["-q", "-I", "if=xram[0xffff]", "-S", "out=serial.txt", "devices.ihx"]);
    bench.time(3, &mut command, Some("run.cmd")).clocks_per_second()
}

pub fn firmware(bench: &Bench) {
    for &(case, macros, target, longer) in CASES {
        bench.rates(case, rate(bench, macros, SECONDS * longer, true), rate(bench, macros, SECONDS, false), target);
    }
    let [silent, alone] = ["-DSILENT", "-DALONE"].map(|case| rate(bench, &[case], SECONDS * 250, true));
    bench.figure(
        "speed with three timers and the UART on but silent",
        &format!("{:.0}%", 100.0 * silent / alone),
        "100%",
    );
}

pub fn derivatives(bench: &Bench) {
    for name in ["8052", "89C51R", "DS320", "517", "88X"] {
        // SDCC's usual start-up code pages with P2, which a chip with expanded RAM ignores.
        let sdcc = &["--no-xinit-opt"];
        let chip = Chip { simulators: ["s51", "s51"], flags: &["-t", name, "-I", "if=xram[0xffff]"], sdcc };
        chip.compare(bench, ("crc", 20), name, 150.0);
    }
}
