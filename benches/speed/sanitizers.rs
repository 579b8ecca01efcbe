//! Runs under the sanitizers, against µCsim's plain ones.

use crate::harness::{Bench, ROOT};

/// Each program, and the rounds that take µCsim about half a second.
const PROGRAMS: [(&str, u32); 4] = [("crc", 20), ("floats", 60), ("recursion", 25), ("sort", 15)];
/// How many times as long our runs are.
const LONGER: u32 = 10;

/// blessim's subcommand, µCsim's program, SDCC's flag and the cell of the simulator interface.
const CHIPS: [[&str; 4]; 3] = [
    ["s51", "s51", "--model-large", "if=xram[0xffff]"],
    ["z80", "sz80", "-mz80", "if=outputs[0xff]"],
    ["stm8", "sstm8", "-mstm8", "if=rom[0x7fff]"],
];

pub fn programs(bench: &Bench) {
    bench.write("run.cmd", "run\nstate\nquit\n");
    for [mcu, ucsim, flag, simif] in CHIPS {
        for (program, rounds) in PROGRAMS {
            for (image, rounds) in [("short.ihx", rounds), ("long.ihx", rounds * LONGER)] {
                let source = format!("{ROOT}/tests/core/programs/{program}/main.c");
                bench.sdcc(source, &[flag, "--debug", "-DBLESSIM_PUTCHAR", &format!("-DROUNDS={rounds}")], image);
            }
            let theirs = bench.time(2, bench.command(ucsim).args(["-I", simif, "-q", "short.ihx"]), Some("run.cmd"));
            let ours = bench.time(
                2,
                bench.blessim().args([mcu, "--sanitize", "-I", simif, "-q", "long.ihx"]),
                Some("run.cmd"),
            );
            let case = format!("{program}, {mcu}, --sanitize");
            bench.rates(&case, ours.clocks_per_second(), theirs.clocks_per_second(), 10.0);
        }
    }
}
