//! Long runs of the golden suite's C programs.

use crate::harness::{Bench, ROOT, Run};

/// Each program, and the rounds that take µCsim about half a second.
pub const PROGRAMS: &[(&str, u32)] =
    &[("crc", 20), ("floats", 60), ("jumps", 100), ("longs", 10), ("printf", 80), ("recursion", 25), ("sort", 15)];

/// blessim runs this many times more rounds, compiled and interpreted, so that it takes as long.
const LONGER: [u32; 2] = [250, 50];

/// A chip, and how each tool is told about it.
pub struct Chip<'a> {
    /// blessim's subcommand, and µCsim's program.
    pub simulators: [&'a str; 2],
    pub flags: &'a [&'a str],
    pub sdcc: &'a [&'a str],
}

impl Chip<'_> {
    fn run(&self, bench: &Bench, program: &str, rounds: u32, engine: Option<&str>) -> Run {
        let (source, define) = (format!("{ROOT}/tests/core/programs/{program}/main.c"), format!("-DROUNDS={rounds}"));
        let image = format!("{program}{rounds}{}.ihx", self.sdcc.concat());
        if !bench.path(&image).exists() {
            bench.sdcc(source, &[self.sdcc, &[&define, "-DBLESSIM_PUTCHAR"]].concat(), &image);
        }
        let mut command = if engine.is_some() { bench.blessim() } else { bench.command(self.simulators[1]) };
        if let Some(engine) = engine {
            command.args([self.simulators[0], "--engine", engine]);
        }
        bench.write("run.cmd", "run\nstate\nquit\n");
        bench.time(2, command.args(self.flags).args(["-q", &image]), Some("run.cmd"))
    }

    /// Times one program. Gives the ratios with and without the compiler, and the peak memory.
    pub fn compare(&self, bench: &Bench, (program, rounds): (&str, u32), label: &str, least: f64) -> [f64; 3] {
        let theirs = self.run(bench, program, rounds, None);
        let same_work = self.run(bench, program, rounds, Some("auto"));
        assert_eq!(printed(&same_work), printed(&theirs), "{program} prints something else");
        let compiled = self.run(bench, program, rounds * LONGER[0], Some("auto"));
        let interpreted = self.run(bench, program, rounds * LONGER[1], Some("interpret"));
        // µCsim counts the Z80's T-states wrongly, so it is credited with the true clocks of its work.
        let theirs = same_work.clocks_per_second() * same_work.seconds / theirs.seconds;
        [
            bench.rates(&format!("{program}, {label}"), compiled.clocks_per_second(), theirs, least),
            bench.rates(&format!("{program}, {label}, interpreted"), interpreted.clocks_per_second(), theirs, 0.0),
            compiled.megabytes,
        ]
    }
}

/// What the firmware printed.
fn printed(run: &Run) -> &str {
    let (_, after_start) = run.stdout.split_once("Simulation started").expect("the run started");
    after_start.split_once("\nStop at").expect("the run stopped").0.trim_end()
}

pub fn summarise(bench: &Bench, results: &[[f64; 3]], targets: [f64; 2]) {
    for (column, case) in ["**Geometric mean**", "**Geometric mean, interpreted**"].into_iter().enumerate() {
        let logs = results.iter().map(|result| result[column].ln());
        bench.row(case, "", "", (logs.sum::<f64>() / results.len() as f64).exp(), targets[column]);
    }
    let peak = results.iter().map(|result| result[2]).fold(0.0, f64::max);
    bench.figure("Peak memory", &format!("{peak:.0} MB"), "64 MB");
}

pub fn s51(bench: &Bench) {
    let mut results = Vec::new();
    for model in ["--model-small", "--model-large", "--stack-auto"] {
        let chip = Chip { simulators: ["s51", "s51"], flags: &["-I", "if=xram[0xffff]"], sdcc: &[model] };
        results.extend(PROGRAMS.iter().map(|&program| chip.compare(bench, program, &model[2..], 100.0)));
    }
    summarise(bench, &results, [800.0, 50.0]);
}

pub fn z80(bench: &Bench) {
    let chip = Chip { simulators: ["z80", "sz80"], flags: &["-I", "if=outputs[0xff]"], sdcc: &["-mz80"] };
    let results: Vec<_> = PROGRAMS.iter().map(|&program| chip.compare(bench, program, "z80", 100.0)).collect();
    summarise(bench, &results, [400.0, 40.0]);
}

/// The same instructions on every 8051 that has a real size, against µCsim's 8052, which has none of them.
pub fn every_8051(bench: &Bench) {
    const ROUNDS: u32 = 40;
    // The smallest parts have 2K of flash, 128 bytes of RAM and no xdata, so the program counts in internal RAM alone.
    let run = |rounds: u32, set_up: &str, command: &mut std::process::Command| {
        let image = format!("small{rounds}.ihx");
        if !bench.path(&image).exists() {
            bench.sdcc(
                format!("{ROOT}/benches/speed/small.c"),
                &["--iram-size", "128", &format!("-DROUNDS={rounds}")],
                &image,
            );
        }
        bench.write("run.cmd", format!("{set_up}run\nquit\n"));
        let run = bench.time(2, command.args(["-I", "if=xram[0xffff]", "-q", &image]), Some("run.cmd"));
        assert!(run.stdout.contains("Program stopped itself"), "{}", run.stdout);
        run
    };
    let theirs = run(ROUNDS, "", bench.command("s51").args(["-t", "8052"])).seconds / f64::from(ROUNDS);
    for model in blessim_s51::FAMILY.models.iter().filter(|model| model.sizes().flash.is_some()) {
        let rounds = ROUNDS * 500;
        // An EFM8's watchdog runs from reset.
        let has_wdtcn = model.registers().is_some_and(|registers| registers.find("WDTCN").is_some());
        let set_up = if has_wdtcn { "WDTCN = 0xde\nWDTCN = 0xad\n" } else { "" };
        let ours = run(rounds, set_up, bench.blessim().args(["s51", "-t", model.names[0]])).seconds / f64::from(rounds);
        let [ours_shown, theirs_shown] = [ours, theirs].map(|seconds| format!("{:.1} rounds/s", 1.0 / seconds));
        bench.row(model.names[0], &ours_shown, &theirs_shown, theirs / ours, 300.0);
    }
}
