//! From a red test to its cause, coverage, profiles and the page.

use std::collections::BTreeMap;
use std::process::Command;

use super::{Suite, check};
use crate::support::{have, skip};

const CONFIGS: &str = "[config.small]\nmcu = 's51'\n[config.z80]\nmcu = 'z80'\n";
const BOTH: &str = "configs = ['small', 'z80']\n";
const PARTIAL: &str = include_str!("../../core/source/_shared/partial.c");

/// A suite with one test in C, for both MCUs.
fn suite(source: &str, settings: &str) -> Option<Suite> {
    let suite = have("sdcc").then(Suite::new)?;
    suite.put("blessim.toml", CONFIGS);
    suite.put("tests/t/main.c", source);
    suite.put("tests/t/test.toml", format!("{BOTH}{settings}"));
    Some(suite)
}

/// Whether each line of a tracefile has run.
fn lines_of(tracefile: &str) -> BTreeMap<u32, bool> {
    let records = tracefile.lines().filter_map(|line| line.strip_prefix("DA:")?.split_once(','));
    records.map(|(line, count)| (line.parse().unwrap(), count != "0")).collect()
}

#[test]
fn coverage_agrees_with_gcov() {
    let Some(suite) = suite(PARTIAL, "").filter(|_| have("gcov")) else { return };
    suite.put(
        "blessim.toml",
        format!("{CONFIGS}[config.auto]\nmcu = 's51'\ncflags = ['--stack-auto', '--model-large']\n"),
    );
    suite.put("tests/t/test.toml", "configs = ['small', 'z80', 'auto']\nbaseline = 'none'\n");
    let root = env!("CARGO_MANIFEST_DIR");
    let programs = ["crc", "jumps", "sort"]
        .map(|name| std::fs::read_to_string(format!("{root}/tests/core/programs/{name}/main.c")));
    suite.put("tests/_shared/program.h", include_str!("../../core/programs/_shared/program.h"));
    suite.put("blessim.h", include_str!("../../../sim-driver/include/blessim.h"));
    for source in [PARTIAL, include_str!("source/flow.c.txt"), include_str!("source/moved_lines.c.txt")]
        .map(String::from)
        .into_iter()
        .chain(programs.map(Result::unwrap))
    {
        suite.put("tests/t/main.c", &source);
        let script = "rm -f *.gcda; gcc -w -I. --coverage -O0 tests/t/main.c -o host && ./host >/dev/null && gcov -t host-main.gcda";
        let said = check(Command::new("sh").args(["-c", script]).current_dir(&suite.0), 0, "Source:");
        let gcov: BTreeMap<u32, bool> =
            (said.lines().map(|line| line.splitn(3, ':').map(str::trim).collect::<Vec<_>>()))
                .filter(|fields| fields.len() == 3 && fields[0] != "-")
                .filter_map(|fields| Some((fields[1].parse().ok()?, fields[0] != "#####")))
                .collect();
        for config in ["small", "z80", "auto"] {
            suite.check(&format!("test --config {config} --lcov out.info"), 0, "");
            let ours = lines_of(&suite.read("out.info"));
            let shared: Vec<_> = ours.iter().filter_map(|(line, ran)| Some((*line, *ran, *gcov.get(line)?))).collect();
            let wrong: Vec<_> = shared.iter().filter(|line| line.1 != line.2).collect();
            assert!(wrong.is_empty(), "{config}: (line, here, gcov) {wrong:?} in {}", source.lines().next().unwrap());
            assert!(
                shared.len() * 2 >= gcov.len(),
                "{config}: only {} of {} lines correspond",
                shared.len(),
                gcov.len()
            );
        }
    }
}

#[test]
fn coverage_is_merged_gated_and_read_by_genhtml() {
    let library = "int sign(int n)\n{\n    if (n < 0)\n        return -1;\n    return 1;\n}\n";
    let Some(suite) = suite("int sign(int);\nint main(void) { return sign(5) - 1; }\n", "") else { return };
    suite.put("blessim.toml", format!("baseline = 'none'\n{CONFIGS}"));
    suite.put("src/my-sign.c", library);
    suite.put("tests/u/main.c", "int sign(int);\nint main(void) { return sign(-5) + 1; }\n");
    for test in ["t", "u"] {
        suite.put(format!("tests/{test}/test.toml"), format!("{BOTH}sources = ['main.c', '../../src/my-sign.c']\n"));
    }
    let row = |said: String| {
        let row = said.lines().find(|line| line.starts_with("src/my-sign.c")).unwrap_or_else(|| panic!("{said}"));
        row.split_whitespace().skip(1).collect::<Vec<_>>().join(" ")
    };
    assert!(row(suite.check("test tests/t --coverage", 0, "Total")).ends_with("1/2 50.0% 1/1 100.0% 4"));
    assert!(row(suite.check("test --coverage", 0, "Total")).ends_with("100.0% 2/2 100.0% 1/1 100.0%"));
    suite.check("test --fail-under 100", 0, "ok:");
    suite.check("test tests/t --fail-under 100 --junit out.xml", 1, "--fail-under asks for 100%");
    assert!(suite.read("out.xml").contains("(coverage)"));
    suite.check("test --fail-under 101", 2, "from 0 to 100");

    suite.check("test --lcov out.info --engine compile", 0, "");
    let compiled = suite.read("out.info");
    suite.check("test --lcov out.info --engine interpret", 0, "");
    assert_eq!(suite.read("out.info"), compiled);
    if have("genhtml") {
        let mut genhtml = Command::new("genhtml");
        let said = check(
            genhtml.args(["--branch-coverage", "out.info", "-o", "html"]).current_dir(&suite.0),
            0,
            "(2 of 2 branches)",
        );
        assert!(said.contains("(3 of 3 functions)") && !said.contains("WARNING"), "{said}");
    }
}

#[test]
fn no_coverage_at_all_fails_the_gate() {
    let suite = Suite::new();
    suite.put("tests/s51/t/main.ihx", super::image("hi", super::REST));
    suite.put("baselines/s51/t/stdout", "hi");
    suite.check("test --fail-under 0", 1, "no test ran an image that has source lines");
}

#[test]
fn assembler_has_coverage() {
    let sources = [
        (
            "s51",
            ".area CSEG (ABS,CODE)\n.org 0\nstart: clr a\n lcall half\n sjmp .\nhalf: jz done\n inc a\ndone: ret\n.db 1, 2\n",
        ),
        (
            "z80",
            ".area _H (ABS)\n.org 0\nstart: xor a\n call half\n jr .\nhalf: jr z, done\n inc a\ndone: ret\n.db 1, 2\n",
        ),
    ];
    for (mcu, source) in sources.into_iter().filter(|_| have("sdcc")) {
        let suite = Suite::new();
        suite.put(format!("tests/{mcu}/t/main.asm"), source);
        suite.put(format!("baselines/{mcu}/t/stdout"), "");
        suite.check("test --lcov out.info", 0, "");
        let tracefile = suite.read("out.info");
        assert_eq!(lines_of(&tracefile), (3..=8).map(|line| (line, line != 7)).collect(), "{tracefile}");
        assert!(
            ["main.asm\n", "FNDA:1,half\n", "BRDA:6,0,0,0\nBRDA:6,0,1,1\n"].iter().all(|it| tracefile.contains(it)),
            "{tracefile}"
        );
    }
}

#[test]
fn a_diff_names_the_line_that_printed_it() {
    let source = "#include <blessim.h>\nvoid second(int n)\n{\n    printf(\"b=%d\\n\", n);\n    putchar('.');\n}\n\
                  void main(void)\n{\n    puts(\"a=1\");\n    second(25);\n    exit(0);\n}\n";
    let Some(suite) = suite(source, "") else { return };
    suite.put("baselines/t/stdout", "a=1\nb=26\n.");
    for config in ["small", "z80"] {
        let said = suite.check(
            &format!("test --config {config}"),
            1,
            "at line 2, column 4, was written by the firmware at clock ",
        );
        assert!(said.contains("in second at main.c:4\n") && said.contains("printf(\"b=%d\\n\", n);"), "{said}");
        assert!(said.contains(" main at main.c:10\n") && said.contains("#0  putchar"), "{said}");
    }
    suite.put("baselines/t/stdout", "a=1\nb=25\n.more");
    suite.check("test", 1, "line 3, column 2, was never written");
}

#[test]
fn a_library_behind_a_function_that_never_returns_is_not_part_of_it() {
    let source = "#include <blessim.h>\nint main(void)\n{\n    printf(\"%d\", 42);\n    exit(0);\n}\n";
    let Some(suite) = suite(source, "") else { return };
    suite.put("baselines/t/stdout", "other");
    for config in ["small", "z80"] {
        let said = suite.check(&format!("test --config {config}"), 1, "in main at main.c:4\n");
        assert!(said.contains(" _print_format+"), "{said}");
    }
}

#[test]
fn a_serial_byte_is_blamed_on_its_writer_and_not_on_who_runs_as_it_leaves() {
    let source = "#ifdef __SDCC_mcs51\n#include <8051.h>\n#define START TMOD = 0x20, TH1 = 0xfd, TR1 = 1, SCON = 0x52\n\
                  #define SEND(c) while (!TI); TI = 0; SBUF = c\n#else\n__sfr __at(0x80) STATUS;\n__sfr __at(0x81) DATA;\n\
                  #define START STATUS = 3, STATUS = 0x15\n#define SEND(c) while (!(STATUS & 2)); DATA = c\n#endif\n\
                  void main(void)\n{\n    START;\n    SEND('l');\n    SEND('l');\n    SEND('l');\n}\n";
    let Some(suite) = suite(source, "") else { return };
    suite.put("blessim.toml", format!("{CONFIGS}args = ['--attach', 'acia@0x80']\n"));
    for (baseline, line) in [("xll", 14), ("lxl", 15), ("llx", 16)] {
        suite.put("baselines/t/stdout", baseline);
        let said = suite.check("test", 1, "");
        assert_eq!(said.matches(&format!("in main at main.c:{line}\n")).count(), 2, "{said}");
    }
}

#[test]
fn a_failed_assertion_names_the_last_writer() {
    let source = "int level;\nvoid raise(void)\n{\n    level += 2;\n}\nvoid main(void) {}\n";
    let Some(suite) = suite(source, "") else { return };
    let blocks = "test \"firmware\"\nlevel = 1\ncall raise()\nassert level == 2\nend\n\
                  test \"script\"\ncall raise()\nlevel = 5\nassert level == 2\nend\n";
    suite.put("tests/t/test.cmd", blocks);
    let said = suite.check("test --config z80", 1, " by raise at main.c:4\n");
    assert!(said.contains(" by the script\n"), "{said}");
    suite.check("test --config small", 1, " by raise at main.c:4\n");
}

#[test]
fn a_time_out_shows_a_backtrace() {
    let source = "volatile unsigned char n;\nvoid spin(void)\n{\n    for (;;)\n        n++;\n}\n\
                  void main(void)\n{\n    spin();\n    n = 0;\n}\n";
    let Some(suite) = suite(source, "limit = '10 ms'\n") else { return };
    for config in ["small", "z80"] {
        let said = suite.check(&format!("test --config {config}"), 1, "#0  spin at main.c:");
        assert!(said.contains("#1  main at main.c:9\n"), "{said}");
    }
}

#[test]
fn a_stack_that_overflows_stops_the_run_and_names_the_function() {
    let source = |head: &str, room: u32| {
        format!(
            "#ifndef __SDCC_mcs51\n#define __reentrant\n#endif\n{head}\nvolatile int last;\nint dig(int n) __reentrant\n{{\n\
             volatile char room[{room}];\nroom[0] = n;\nreturn n < DEPTH ? dig(n + 1) + room[0] : 0;\n}}\n\
             void main(void) {{ last = dig(0); }}\n"
        )
    };
    let Some(suite) = suite(&source("#define DEPTH 9", 3), "baseline = 'none'\n") else { return };
    suite.check("test", 0, "2 passed");
    suite.put("tests/t/main.c", source("#define DEPTH 30000", 3));
    suite.check("test --config small", 1, "the stack passed the end of RAM in dig at main.c:");
    suite.check("test --config z80", 1, "the stack ran into last in dig at main.c:");
    // One frame that is too large, with no push after it.
    suite.put("tests/t/main.c", source("#define DEPTH 0\nchar big[30000];", 4000));
    suite.check("test --config z80", 1, "in dig at main.c:");
    suite.put("tests/t/main.c", source("#define DEPTH 20\n__idata __at(0x70) char high[8];", 3));
    suite.check("test --config small", 1, "the stack ran into high in dig at main.c:");
}

#[test]
fn a_task_may_have_its_stack_among_the_data() {
    let source = "char room[64];\nvolatile char n;\nvoid task(void) { n++; }\nvoid main(void)\n{\n__asm\n\
                  ld hl,#_room+64\nld sp,hl\ncall _task\ncall _task\nhalt\n__endasm;\n}\n";
    let Some(suite) = suite(source, "baseline = 'none'\nrun_for = '1 s'\n") else { return };
    suite.check("test --config z80", 0, "1 passed");
}

#[test]
fn a_profile_has_the_clocks_of_the_data_sheets() {
    // `outer` calls `leaf` once and then jumps to it. It runs twice.
    let sources = [
        (
            "s51",
            ".area CSEG (ABS,CODE)\n.org 0\n lcall outer\n lcall outer\n sjmp .\n\
             outer:: push acc\n lcall leaf\n pop acc\n ljmp leaf\nleaf:: nop\n ret\n",
            // 4 x 24 clocks; 12 + 24.
            [[2, 2 * 96, 2 * (96 + 72), 3, 5], [4, 4 * 36, 4 * 36, 2, 2]],
        ),
        (
            "z80",
            ".area _H (ABS)\n.org 0\n call outer\n call outer\n jr .\n\
             outer:: push hl\n call leaf\n pop hl\n jp leaf\nleaf:: nop\n ret\n",
            // 11 + 17 + 10 + 10 clocks; 4 + 10.
            [[2, 2 * 48, 2 * (48 + 28), 4, 6], [4, 4 * 14, 4 * 14, 2, 2]],
        ),
    ];
    for (mcu, source, expected) in sources.into_iter().filter(|_| have("sdcc")) {
        let suite = Suite::new();
        suite.put(format!("tests/{mcu}/t/main.asm"), source);
        suite.put(format!("baselines/{mcu}/t/stdout"), "");
        for engine in ["interpret", "compile"] {
            let said = suite.check(&format!("test --profile --flamegraph out.svg --engine {engine}"), 0, "");
            let numbers = |name| {
                said.lines().find(|line| line.ends_with(name)).unwrap_or_else(|| panic!("{said}")).split_whitespace()
            };
            let found =
                ["outer", "leaf"].map(|name| numbers(name).filter_map(|word| word.parse().ok()).collect::<Vec<u32>>());
            assert_eq!(found, expected, "{said}");
            assert!(suite.read("out.svg").contains(&format!("<title>leaf ({} clocks", expected[1][1])));
        }
    }
}

#[test]
fn a_profile_counts_calls_in_a_loop_that_only_waits() {
    let source = "volatile char flag;\nchar poll(void) { return flag; }\nvoid main(void) { while (!poll()); }\n";
    let Some(suite) = suite(source, "baseline = 'none'\n") else { return };
    suite.put("tests/t/test.cmd", "step 20 ms\n");
    let said = suite.check("test --config z80 --profile", 0, "");
    let row: Vec<_> = said.lines().find(|line| line.ends_with("poll")).unwrap().split_whitespace().collect();
    // LD A,(nn) and RET; the last call may be cut short.
    let [calls, clocks] = [0, 1].map(|n| row[n].parse::<u64>().unwrap());
    assert!(calls > 3000 && (calls * 23).abs_diff(clocks) <= 23, "{said}");
}

/// The page as Chromium has it after loading, or nothing if there is no Chromium.
fn rendered(suite: &Suite, page: &str) -> Option<String> {
    use std::os::unix::fs::MetadataExt;
    if Command::new("chromium").arg("--version").output().is_err() {
        skip("chromium");
        return None;
    }
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--dump-dom"]);
    chromium.args(["--disable-background-networking", "--disable-component-update"]);
    // Chromium will not start as root with its sandbox, and anyone else keeps it.
    chromium.args((suite.path(page).metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", suite.path("browser").display())).arg(suite.path(page));
    Some(String::from_utf8(chromium.output().unwrap().stdout).unwrap())
}

#[test]
fn the_page_shows_everything_and_keeps_text_as_text() {
    const TRICK: &str = "<img src=x onerror=alert(1)><script>document.title='x'</script>";
    let source = format!(
        "#include <blessim.h>\nvolatile char n;\nvoid main(void)\n{{\n    puts(\"{TRICK}\");\n    if (n)\n        n = 2;\n}}\n"
    );
    let Some(suite) = suite(&source, "") else { return };
    suite.put("baselines/t/stdout", "</table><b>old\n");
    // cpl P1.0; sjmp -4
    let waves = "tests/s51/<i>&'waves";
    suite.put(format!("{waves}/main.ihx"), super::image("", &[0xb2, 0x90, 0x80, 0xfc]));
    let script = "set hw vcd[0] output \"out/pins.vcd\"\nset hw vcd[0] add P1.0\nset hw vcd[0] start\nstep 40\n";
    suite.put(format!("{waves}/test.cmd"), script);
    suite.check("test waves --bless", 0, "");
    suite.put(format!("{waves}/main.ihx"), super::image("", &[0xb2, 0x90, 0x00, 0x80, 0xfb]));
    suite.check("test --html report.html", 1, "3 failed");

    let page = suite.read("report.html");
    assert!(!page.contains("http://") && !page.contains("https://") && !page.contains("url("));
    let Some(dom) = rendered(&suite, "report.html") else { return };
    let shown = [
        "<title>blessim: 3 of 3 results failed</title>",
        "<th>small</th><th>z80",
        "s51/&lt;i&gt;&amp;'waves",
        "img src=x onerror=alert(1)&gt;&lt;script&gt;",
        "/table&gt;&lt;b&gt;old",
        "<svg class=\"waves\"",
        "first difference at ",
        "<tr class=\"bad\"><td class=\"number\">7</td>",
        "in main at main.c:5",
    ];
    shown.iter().for_each(|part| assert!(dom.contains(part), "no {part} in\n{dom}"));
    ["<img", "<script", "<i>", "<b>"].iter().for_each(|element| assert!(!dom.contains(element), "{element} in\n{dom}"));
}

#[test]
fn sources_with_one_name_are_told_apart_by_their_paths() {
    if !have("sdcc") {
        return;
    }
    let suite = Suite::new();
    suite.put("motor/util.c", "int speed(void)\n{\n    return 11;\n}\n");
    suite.put("panel/util.c", "\n\n\nint light(void)\n{\n    return 22;\n}\n");
    suite.put("tests/s51/t/test.toml", "sources = ['../../../*/util.c']\nerrors = 1");
    suite.put("tests/s51/t/test.cmd", "list util.c:1\nlist panel/util.c:1");
    suite.check("test --bless", 0, "1 blessed");
    let [shown, refused] = ["stdout", "stderr"].map(|name| suite.read(format!("baselines/s51/t/{name}")));
    assert!(refused.contains("test.cmd:1:6: error: several source files are called util.c"), "{refused}");
    assert!(shown.contains("return 22") && !shown.contains("return 11"), "{shown}");
}
