//! `make bench`: blessim against Debian's µCsim, side by side, as whole processes.
//!
//! Words after `--` select the scenarios whose names contain them.

mod boards;
mod console;
mod debug_files;
mod devices;
mod fuzzing;
mod harness;
mod insight;
mod keil;
mod large;
mod mutation;
mod programs;
mod sanitizers;
mod scale;
mod stm8;
mod suites;
mod unit;
mod z80;

use std::process::Command;

use harness::Bench;

/// Names the scenario of this process. Each gets its own, as a child's peak memory starts at its parent's.
const ONLY: &str = "BLESSIM_SCENARIO";

type Scenario = (&'static str, fn(&Bench));

const SCENARIOS: &[Scenario] = &[
    ("programs-s51", programs::s51),
    ("programs-z80", programs::z80),
    ("programs-stm8", stm8::programs),
    ("branchy-programs", large::programs),
    ("changes-between-runs", large::changes),
    ("suites", suites::small_tests),
    ("suites-c", suites::unchanged_c),
    ("devices-s51", devices::firmware),
    ("chips-s51", devices::derivatives),
    ("chips-s51-makers", programs::every_8051),
    ("boards", boards::parts),
    ("console-scripts", console::scripts),
    ("console-breakpoints", console::breakpoints),
    ("z80-derivatives", z80::derivatives),
    ("z80-self-modifying", z80::self_modifying),
    ("z80-libz80ex", z80::libz80ex),
    ("stm8-interrupts", stm8::interrupts),
    ("stm8-starts", stm8::starts),
    ("unit-tests", unit::scripts),
    ("unit-stubs", unit::stubs),
    ("fuzzing", fuzzing::searches),
    ("mutation", mutation::project),
    ("keil", keil::reading),
    ("measuring", insight::measuring),
    ("sanitizers", sanitizers::programs),
    ("going-back", insight::going_back),
    ("debug-files", debug_files::reading),
    ("short-runs", scale::short_runs),
    ("large-inputs", scale::large_inputs),
];

fn main() {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let Some(missing) = ["sdcc", "s51", "sz80", "sstm8"].into_iter().find(|program| !harness::is_installed(program))
    {
        return eprintln!("skipped the benchmark: {missing} is missing");
    }
    let only = std::env::var(ONLY);
    for (name, scenario) in SCENARIOS {
        if only.as_deref() == Ok(name) {
            println!("\n## {name}\n\n| Case | blessim | µCsim | Ratio | Target |\n|---|--:|--:|--:|--:|");
            scenario(&Bench::new());
        } else if only.is_err() && (words.is_empty() || words.iter().any(|word| name.contains(word))) {
            let status = Command::new(std::env::current_exe().unwrap()).env(ONLY, name).status().unwrap();
            assert!(status.success(), "{name} failed");
        }
    }
}
