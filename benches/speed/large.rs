//! Large, branchy programs, and runs between which the code or its breakpoints change.

use std::fmt::Write;
use std::fs;

use crate::harness::{Bench, ROOT, Run};

/// A family's name, µCsim's program for it, its simulator interface and SDCC's flags.
const CHIPS: [(&str, &str, &str, &[&str]); 2] = [
    ("s51", "s51", "if=xram[0xffff]", &["--model-large", "--stack-auto"]),
    ("z80", "sz80", "if=outputs[0xff]", &["-mz80", "--data-loc", "0xc000"]),
];

/// Each program, and the macro that leaves out the rest.
const PROGRAMS: [(&str, &str); 3] = [("BASIC", "-DNO_NETWORK"), ("protocol stack", "-DNO_BASIC"), ("both", "-DBOTH")];

/// The firmware as it is built, and what to run it on.
struct Firmware<'a> {
    bench: &'a Bench,
    family: &'a str,
    simif: &'a str,
    /// The address of its count of rounds.
    rounds: u32,
}

impl<'a> Firmware<'a> {
    fn build(bench: &'a Bench, (family, _, simif, sdcc): (&'a str, &str, &'a str, &[&str]), define: &str) -> Self {
        let flags = [sdcc, &[define, "-DBLESSIM_PUTCHAR"]].concat();
        bench.sdcc(format!("{ROOT}/benches/speed/large/main.c"), &flags, "large.ihx");
        Self { bench, family, simif, rounds: address_of(bench, "_rounds") }
    }

    /// Runs a script, on µCsim if that is named. The firmware stops after so many rounds.
    fn run(&self, ucsim: Option<&str>, rounds: u16, script: &str) -> Run {
        let [low, high] = rounds.to_le_bytes();
        self.bench.write("run.cmd", format!("set mem rom {} {low} {high}\n{script}state\nquit\n", self.rounds));
        let mut command = ucsim.map_or_else(|| self.bench.blessim(), |program| self.bench.command(program));
        command.args(ucsim.is_none().then_some(self.family)).args(["-I", self.simif, "-q", "large.ihx"]);
        self.bench.time(if ucsim.is_some() { 1 } else { 2 }, &mut command, Some("run.cmd"))
    }
}

/// The address of a global symbol, from the linker's map.
fn address_of(bench: &Bench, symbol: &str) -> u32 {
    let map = fs::read_to_string(bench.path("large.map")).unwrap();
    let words: Vec<_> = map.split_whitespace().collect();
    let found = words.windows(2).find(|pair| pair[1] == symbol).expect("the map has the symbol");
    u32::from_str_radix(found[0], 16).unwrap()
}

fn instructions(run: &Run) -> f64 {
    let (_, after) = run.stdout.rsplit_once("Inst= ").expect("the script has `state`");
    after.split(' ').next().unwrap().parse().unwrap()
}

pub fn programs(bench: &Bench) {
    const ROUNDS: u16 = 2;
    for (program, define) in PROGRAMS {
        let (source, include) = (format!("{ROOT}/benches/speed/large/main.c"), format!("-I{ROOT}/sim-driver/include"));
        assert!(bench.command("cc").args([&source, &include, define, "-lm", "-o", "host"]).status().unwrap().success());
        let expected = bench.time(1, &mut bench.command(bench.path("host")), None).stdout;
        for chip @ (family, ucsim, ..) in CHIPS {
            let firmware = Firmware::build(bench, chip, define);
            let [ours, theirs] = [None, Some(ucsim)].map(|ucsim| firmware.run(ucsim, ROUNDS, "run\n"));
            assert!(ours.stdout.contains(&expected), "{program} prints something else on the host");
            // µCsim counts some instructions differently, so it is credited with ours for the same work.
            let theirs = instructions(&ours) / theirs.seconds;
            for (length, count, target) in [("10⁸", 1e8, 180.0), ("4 × 10⁹", 4e9, 350.0)] {
                let run = firmware.run(None, u16::MAX - 1, &format!("step {count}\n"));
                let ours = instructions(&run) / run.seconds;
                let shown = [ours, theirs].map(|rate| format!("{:.0} M/s", rate / 1e6));
                let case = format!("{program}, {family}, {length} instructions");
                bench.row(&case, &format!("{}, {:.0} MB", shown[0], run.megabytes), &shown[1], ours / theirs, target);
            }
        }
    }
}

pub fn changes(bench: &Bench) {
    for chip @ (family, ..) in CHIPS {
        let firmware = Firmware::build(bench, chip, "-DNO_NETWORK");
        // The first is run all the time, and the second once for each listing that is interpreted.
        let [hot, lukewarm] = ["___fsadd", "_strcat"].map(|symbol| address_of(bench, symbol));
        let time = |between: &dyn Fn(u32) -> String| {
            let mut script = String::new();
            (0..200).for_each(|n| writeln!(script, "{}step 10000000", between(n)).unwrap());
            firmware.run(None, u16::MAX - 1, &script)
        };
        let plain = time(&|_| String::new());
        let patch = |at: u32| format!("expression rom[{at}] = rom[{at}] ^ 1\n");
        let cases: [(&str, &dyn Fn(u32) -> String); 4] = [
            ("a breakpoint set and deleted", &|_| format!("break {hot}\ndelete\n")),
            ("a run to a breakpoint", &|n| format!("break {}\nrun\ndelete\n", [hot, lukewarm][n as usize % 2])),
            ("a byte patched and restored", &|_| patch(hot).repeat(2)),
            ("a byte patched, one step, and restored", &|_| format!("{0}step\n{0}", patch(lukewarm))),
        ];
        for (case, between) in cases {
            let changed = time(between);
            let ratio = changed.seconds / instructions(&changed) / (plain.seconds / instructions(&plain));
            bench.figure(&format!("{family}, {case} between runs"), &format!("{ratio:.2} times as long"), "1.3");
        }
    }
}
