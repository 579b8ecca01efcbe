//! Whole suites of small tests, against a shell loop of µCsim and diff.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::harness::Bench;

/// Runs a few thousand instructions.
const PROGRAM: &str = r#"#ifndef BLESSIM_PUTCHAR
#define BLESSIM_PUTCHAR
#endif
#include <blessim.h>
int main(void) {
    unsigned sum = 0;
    for (unsigned char i = 0; i < 50; i++) sum += i * N;
    printf("%u\n", sum);
    exit(0);
}
"#;

const PROGRAMS: usize = 10;

/// What a Makefile for µCsim does for each test, without the cost of make.
const LOOP: &str = r#"for test in small/tests/s51/*; do
  s51 -q -G -I 'if=xram[0xffff]' $test/a.ihx >$test/out/stdout </dev/null
  diff ucsim/${test##*-} $test/out/stdout || exit
done"#;

/// The sum of 0 to 49, times `n`.
fn printed(n: usize) -> String {
    format!("{}\n", 1225 * n)
}

pub fn small_tests(bench: &Bench) {
    bench.write("main.c", PROGRAM);
    for n in 0..PROGRAMS {
        bench.sdcc("main.c", &[&format!("-DN={n}")], &format!("{n}.ihx"));
        let run =
            bench.time(1, bench.command("s51").args(["-q", "-G", "-I", "if=xram[0xffff]", &format!("{n}.ihx")]), None);
        assert!(run.stdout.ends_with(&printed(n)));
        bench.write(format!("ucsim/{n}"), run.stdout);
    }
    let [small, large] = [("small", 1_000), ("large", 10_000)].map(|(suite, tests)| {
        for test in 0..tests {
            let n = test % PROGRAMS;
            bench.write(
                format!("{suite}/tests/s51/{test}-{n}/a.ihx"),
                fs::read(bench.path(format!("{n}.ihx"))).unwrap(),
            );
            bench.write(format!("{suite}/baselines/s51/{test}-{n}/stdout"), printed(n));
        }
        let run = bench.time(3, bench.blessim().args(["test", suite]), None);
        assert_eq!(run.stdout, format!("ok: {tests} passed\n"));
        run
    });
    let theirs = bench.time(1, bench.command("sh").args(["-c", LOOP]), None);
    bench.times("1,000 small tests", &small, &theirs, 100.0);
    bench.figure("10,000 small tests", &format!("{:.1} times as long", large.seconds / small.seconds), "about 10");
    bench.figure("10,000 small tests, peak memory", &format!("{:.0} MB", large.megabytes), "200 MB");
}

pub fn unchanged_c(bench: &Bench) {
    const TESTS: usize = 50;
    for n in 0..TESTS {
        bench.write(format!("tests/s51/{n}/main.c"), format!("#define N {n}\n{PROGRAM}"));
        bench.write(format!("baselines/s51/{n}/stdout"), printed(n));
    }
    let path = std::env::var("PATH").unwrap();
    bench.write(
        "bin/sdcc",
        format!("#!/bin/sh\necho >>'{}'\nPATH='{path}' exec sdcc \"$@\"\n", bench.path("starts").display()),
    );
    fs::set_permissions(bench.path("bin/sdcc"), PermissionsExt::from_mode(0o755)).unwrap();
    for (case, runs, target) in [("first run", 1, ""), ("unchanged", 3, "no start")] {
        bench.write("starts", "");
        let run = bench.time(runs, bench.blessim().arg("test").env("PATH", bench.path("bin")), None);
        let starts = fs::read(bench.path("starts")).unwrap().len();
        let figure = format!("{:.0} ms, {starts} compiler starts", run.seconds * 1e3);
        bench.figure(&format!("{TESTS} C tests, {case}"), &figure, target);
    }
}
