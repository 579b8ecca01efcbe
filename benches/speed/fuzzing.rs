//! `blessim fuzz` on one core.

use std::time::Instant;

use crate::harness::Bench;

const INPUTS: u32 = 1_000_000;

pub fn searches(bench: &Bench) {
    bench.write("blessim.toml", "baseline = \"none\"");
    for mcu in ["s51", "z80", "stm8"] {
        for (name, body) in [
            ("parser", "call parse(text, sizeof text); assert level < 10000"),
            ("magic", "call knock(text, sizeof text); assert !opened"),
        ] {
            bench.write(format!("tests/{mcu}/{name}/main.c"), include_str!("fuzzing.c"));
            let script = format!("test \"{name}\"; fuzz text in bytes(0..16); {body}; end; end");
            bench.write(format!("tests/{mcu}/{name}/test.cmd"), script);
        }
        bench.time(1, bench.blessim().args(["test", mcu]), None);
        let search = |name: &str| {
            let mut command = bench.blessim();
            command.args(["fuzz", "-j1", "--inputs", &INPUTS.to_string(), &format!("{mcu}/{name}")]);
            command
        };
        let rate = f64::from(INPUTS) / bench.time(2, &mut search("parser"), None).seconds;
        bench.figure(&format!("{mcu}: inputs a second, small parser"), &format!("{rate:.0}"), "200000");

        let (start, output) = (Instant::now(), search("magic").output().unwrap());
        assert!(output.status.code() == Some(1) && bench.path(format!("tests/{mcu}/magic/found")).is_dir());
        bench.figure(&format!("{mcu}: six magic bytes"), &format!("{:.2} s", start.elapsed().as_secs_f64()), "5 s");
    }
}
