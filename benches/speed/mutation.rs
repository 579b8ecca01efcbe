//! `blessim mutate` on a project of 2,000 lines, against a loop that edits a file, runs make and runs the suite.

use std::fs;
use std::time::Instant;

use serde_json::Value;

use crate::harness::Bench;

const FILES: usize = 8;
const FUNCTIONS: usize = 14;
/// The loop tries every so manyth of the mutants that blessim tries.
const STRIDE: usize = 12;

const MAKEFILE: &str = "\
OBJECTS = build/main.rel $(patsubst src/%.c,build/%.rel,$(wildcard src/m?.c))
build/main.ihx: $(OBJECTS)
\tsdcc $(FLAGS) $^ -o $@
build/%.rel: src/%.c
\tmkdir -p build
\tsdcc $(FLAGS) -c $< -o $@
";

/// Eighteen lines of C.
fn function(name: &str, n: usize) -> String {
    format!(
        "uint16_t {name}_total;
uint16_t {name}(uint8_t count, uint16_t limit)
{{
    uint16_t sum = {n};
    for (uint8_t n = 0; n < count; n++) {{
        if (n & 1)
            sum += n * 3;
        else
            sum ^= limit >> 2;
        if (sum > limit && n != 9) {{
            {name}_total++;
            break;
        }}
    }}
    {name}_total += sum;
    return sum - count;
}}

"
    )
}

/// A block that checks that function against the same arithmetic here.
fn block(name: &str, start: usize) -> String {
    let checks = [(4, 1000), (8, 40)].map(|(count, limit)| {
        let (mut sum, mut total) = (start, 0);
        for n in 0..count {
            sum = if n & 1 == 1 { sum + n * 3 } else { sum ^ limit >> 2 };
            if sum > limit {
                total += 1;
                break;
            }
        }
        let (result, total) = (sum - count, total + sum);
        format!(
            "  {name}_total = 0; call {name}({count}, {limit}); assert result == {result} && {name}_total == {total}\n"
        )
    });
    format!("test \"{name}\"\n{}end\n", checks.concat())
}

pub fn project(bench: &Bench) {
    bench.write("src/main.c", "void main(void) { for (;;); }\n");
    for file in 0..FILES {
        let names = || (0..FUNCTIONS).map(|n| (format!("f{file}_{n}"), n));
        let functions: String = names().map(|(name, n)| function(&name, n)).collect();
        bench.write(format!("src/m{file}.c"), format!("#include <stdint.h>\n{functions}"));
        bench.write(format!("tests/m{file}/test.cmd"), names().map(|(name, n)| block(&name, n)).collect::<String>());
    }
    bench.write("Makefile", format!("FLAGS = --model-large --stack-auto\n{MAKEFILE}"));
    bench.write("blessim.toml", "mcu = 's51'\nbuild = 'make'\nimage = 'build/main.ihx'\n");
    bench.time(1, bench.blessim().arg("test"), None);

    let mutate = |jobs: &[&str]| {
        let args = ["mutate", "--shard", "1/12", "--fail-under", "0", "--json", "mutants.json"];
        bench.time(1, bench.blessim().args(args).args(jobs), None).seconds
    };
    let ours = [("one core", mutate(&["-j1"]), 0.0), ("all cores", mutate(&[]), 5.0)];
    let report: Value = serde_json::from_slice(&fs::read(bench.path("mutants.json")).unwrap()).unwrap();
    let files = report["files"].as_object().unwrap().iter();
    let mutants: Vec<_> =
        files.flat_map(|(path, file)| file["mutants"].as_array().unwrap().iter().map(move |it| (path, it))).collect();

    // The loop runs make itself, and so spares the suite its dry run.
    bench.write("blessim.toml", "mcu = 's51'\nimage = 'build/main.ihx'\n");
    let start = Instant::now();
    for (path, mutant) in mutants.iter().step_by(STRIDE) {
        let source = fs::read_to_string(bench.path(path)).unwrap();
        let [from, to] = ["start", "end"].map(|end| {
            let [line, column] = ["line", "column"].map(|key| mutant["location"][end][key].as_u64().unwrap() as usize);
            source.split_inclusive('\n').take(line - 1).map(str::len).sum::<usize>() + column - 1
        });
        bench.write(path, [&source[..from], mutant["replacement"].as_str().unwrap(), &source[to..]].concat());
        assert!(bench.command("make").output().unwrap().status.success());
        let has_passed = bench.blessim().args(["test", "--fail-fast"]).output().unwrap().status.success();
        assert_eq!(has_passed, !["Killed", "Timeout"].iter().any(|it| mutant["status"] == *it), "{mutant}");
        bench.write(path, source);
    }
    let theirs = start.elapsed().as_secs_f64() / mutants.len().div_ceil(STRIDE) as f64;
    for (cores, seconds, target) in ours {
        let each = seconds / mutants.len() as f64;
        let [ours_shown, theirs_shown] = [each, theirs].map(|time| format!("{:.0} ms", time * 1e3));
        bench.row(
            &format!("A mutant, on {cores}, against a loop of make"),
            &ours_shown,
            &theirs_shown,
            theirs / each,
            target,
        );
    }
}
