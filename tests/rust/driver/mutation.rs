//! `blessim mutate`: weak suites beside their strong twins, on each kind of build.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::{REST, Suite, check, image};
use crate::support::have;

const SOURCE: &str = "\
static unsigned char alarms;
char is_hot(int celsius)
{
    if (celsius < 45)
        return 0;
    alarms++;
    return 1;
}
char cool(void) { return alarms--; }
";
const WEAK: &str = "test \"hot\"; call is_hot(90); assert result == 1; end
test \"mild\"; call is_hot(20); assert result == 0; end\n";
const STRONG: &str =
    "test \"limit\"; call is_hot(44); assert !result; call is_hot(45); assert result && alarms == 1; end
test \"cools\"; alarms = 2; call cool(); assert result == 2 && alarms == 1; end\n";
const MISSED: &str = "\
src/heat.c:4:17: survived: celsius < 45  ->  celsius <= 45
src/heat.c:4:19: survived: celsius < 45  ->  celsius < 44
src/heat.c:6:5: survived: alarms++;  ->  ;
src/heat.c:6:11: survived: alarms++  ->  alarms--
src/heat.c:9:26: not reached: 2 mutants in cool
";
const SCORE: &str = "FAILED: 4 of 10 mutants caught (40.0%), 4 survived, 2 not reached\n";

fn suite(settings: &str, source: impl AsRef<[u8]>, script: &str) -> Option<Suite> {
    let suite = have("sdcc").then(Suite::new)?;
    suite.put("blessim.toml", settings);
    suite.put("src/heat.c", source);
    suite.put("tests/t/test.cmd", script);
    Some(suite)
}

fn on(mcu: &str, source: impl AsRef<[u8]>, script: &str) -> Option<Suite> {
    suite(&format!("mcu = '{mcu}'\nsources = ['src/*.c']\n"), source, script)
}

/// The weak suite misses what it should, its twin misses nothing, and neither run changes a file of the user's.
fn check_twins(suite: &Suite) {
    let files = || {
        let mut files = suite.files("");
        files.retain(|path, _| !path.starts_with(suite.path(".blessim")));
        files
    };
    suite.check("test", 0, "2 passed");
    let before = files();
    assert!(suite.check("mutate --file heat.c", 1, MISSED).ends_with(SCORE));
    assert!(files() == before && suite.files(".blessim/scratch").is_empty());
    suite.put("tests/t/test.cmd", format!("{WEAK}{STRONG}"));
    suite.check("mutate --file heat.c", 0, "ok: 10 of 10 mutants caught (100.0%)\n");
}

#[test]
fn twins_on_the_8051() {
    on("s51", SOURCE, WEAK).iter().for_each(check_twins);
}

#[test]
fn twins_on_the_z80() {
    on("z80", SOURCE, WEAK).iter().for_each(check_twins);
}

#[test]
fn twins_on_the_stm8() {
    on("stm8", SOURCE, WEAK).iter().for_each(check_twins);
}

#[test]
fn twins_with_a_makefile_of_the_tests() {
    let Some(suite) = suite("mcu = 's51'\nbaseline = 'none'", SOURCE, WEAK) else { return };
    suite.put("tests/t/main.c", "void main(void) { for (;;); }");
    let makefile = "stdout: main.ihx test.cmd\n\t$(call run-sim)\nmain.ihx: ../../src/heat.c\ninclude test-lib.mk\n";
    suite.put("tests/t/Makefile", makefile);
    check_twins(&suite);
}

/// A project whose `main` is in another file, and whose source needs a flag.
fn project(settings: &str) -> Option<Suite> {
    let suite = suite(settings, SOURCE.replace("return 1;", "return 1; NOTHING"), WEAK)?;
    suite.put("src/main.c", "char is_hot(int); void main(void) { for (;;) is_hot(3); }\n");
    Some(suite)
}

#[test]
fn twins_built_by_the_projects_make() {
    let Some(suite) = project("mcu = 'stm8'\nbuild = 'make'\nimage = 'build/fw.hex'") else { return };
    let link = "build/fw.hex: build/main.rel build/heat.rel\n\tsdcc -mstm8 $^ -o build/fw.ihx\n\tcp build/fw.ihx $@\n";
    let compile =
        "build/%.rel: src/%.c\n\tmkdir -p build\n\tsdcc -mstm8 -l stm8 -L lib -D NOTHING= -MMD --Werror -c $< -o $@\n";
    suite.put("Makefile", format!("{link}{compile}"));
    check_twins(&suite);

    // Where the flags are not known, the guess is held against the object.
    suite.put("blessim.toml", "mcu = 'stm8'\nimage = 'build/fw.hex'\ncflags = ['-DNOTHING=']");
    suite.check("mutate --only src/heat.c:6", 0, "2 of 2 mutants caught");
    suite.put("blessim.toml", "mcu = 'stm8'\nimage = 'build/fw.hex'\ncflags = ['-DNOTHING=', '--model-large']");
    suite.check("mutate", 2, "cannot be rebuilt: compiling it gives other code than its build did");
    suite.shell("rm build/fw.lk");
    suite.check("mutate", 2, "have the build keep the .lk file");
}

#[test]
fn a_release_with_only_global_names_is_linked_again() {
    let script = "test \"t\"; call twice(3); assert result == 6 && last == 3; end";
    for (mcu, port) in [("s51", "mcs51"), ("z80", "z80"), ("stm8", "stm8")] {
        let source = "char last;\nchar keep(char n) { last = n; return n; }\n";
        let Some(suite) = suite(&format!("mcu = '{mcu}'\nimage = 'fw.ihx'"), source, script) else { return };
        suite.put("src/twice.c", "char keep(char);\nchar twice(char n) { return keep(n) + n; }\n");
        suite.put("main.c", "void main(void) { for (;;); }\n");
        let sdcc = format!("sdcc -m{port}");
        suite
            .shell(&format!("{sdcc} -c src/heat.c; {sdcc} -c src/twice.c; {sdcc} main.c heat.rel twice.rel -o fw.ihx"));
        suite.check("mutate", 0, "4 of 4 mutants caught");
        suite.put("blessim.toml", format!("mcu = '{mcu}'\nsources = ['src/*.c']\nrelease = true"));
        suite.check("mutate", 0, "4 of 4 mutants caught");
    }
}

#[test]
fn twins_in_a_library_of_cmakes() {
    let build = "cmake -B b -DCMAKE_TOOLCHAIN_FILE=sdcc.cmake && cmake --build b";
    let settings = format!("mcu = 's51'\nbuild = '{build}'\nimage = 'b/fw.ihx'");
    let Some(spaced) = project(&settings).filter(|_| have("cmake")) else { return };
    // SDCC cannot link in a folder with a space in its path.
    let suite = Suite(tempfile::tempdir().unwrap());
    suite.shell(&format!("cp -R '{}/.' \"$ROOT/tests/_docs/project/sdcc.cmake\" .", spaced.path("").display()));
    let list = "cmake_minimum_required(VERSION 3.17)\nproject(fw C)\nadd_compile_definitions(NOTHING=)\n\
                add_library(heat STATIC src/heat.c)\nadd_executable(fw src/main.c)\ntarget_link_libraries(fw heat)\n";
    suite.put("CMakeLists.txt", list);
    suite.check("test", 0, "2 passed");
    suite.put("blessim.toml", "mcu = 's51'\nimage = 'b/fw.ihx'");
    check_twins(&suite);
}

#[test]
fn twins_linked_as_elf() {
    let Some(suite) = project("mcu = 'stm8'\nimage = 'fw.elf'\ncflags = ['-DNOTHING=']") else { return };
    let sdcc = "sdcc -mstm8 --debug --out-fmt-elf -DNOTHING=";
    suite.shell(&format!("{sdcc} -c src/heat.c; {sdcc} src/main.c heat.rel -o fw.elf"));
    check_twins(&suite);
}

#[test]
fn c_is_read_as_firmware_has_it() {
    let source = b"\xef\xbb\xbf#include <8052.h> /* \xb3\xf5\xca\xbc\xbb\xaf { */
#define XDATA __xdata
#define HANDLER(name, n) void name(void) __interrupt(n) __using(1)
#define TRACE(x)
static XDATA __at(0x100) char level; // Z\xe4hler, isn't }
const __code char table[] = { 1, 2 + 3 };
HANDLER(tick, 1) { level++; }
char get(void) __reentrant
{
    XDATA char *p = &level;
    static __bit seen = 1;
#if 0
    if (a < b) { isn't C
#elif defined WIDE
    if (*p > 9) {
#else
    if (*p /* \xe9 */ ==
        seen) {
#endif
        TRACE(1 + 2);
        __critical { TR0 = seen; }
    }
    __asm
        inc a ; don't { 1 + 2
    __endasm;
    return sizeof(1 + 1); /* no-mutate */
}
";
    let crlf: Vec<_> =
        source.iter().flat_map(|&byte| if byte == b'\n' { b"\r\n".to_vec() } else { vec![byte] }).collect();
    let script = "test \"t\"; level = 1; call get(); assert TR0; TR0 = 0; level = 0; call get(); assert !TR0; end";
    let Some(suite) = on("s51", crlf, script) else { return };
    let listed = "\
src/heat.c:7:20: level++;  ->  ;
src/heat.c:7:25: level++  ->  level--
src/heat.c:17:9: if (*p == seen)  ->  if (0)
src/heat.c:17:9:2: if (*p == seen)  ->  if (1)
src/heat.c:17:20: *p == seen  ->  *p != seen
src/heat.c:21:22: TR0 = seen;  ->  ;
";
    assert_eq!(suite.check("mutate --list", 0, ""), listed);
    suite.check("mutate", 1, "4 of 6 mutants caught (66.6%), 2 not reached; not counted: 1 marked no-mutate");
}

#[test]
fn a_function_in_a_header_is_changed_in_every_module() {
    let source = "#include \"twice.h\"\nchar f(char n) { return twice(n); }\n";
    let Some(suite) = on("s51", source, "test \"t\"; call g(3); assert result == 6; end") else { return };
    suite.put("src/other.c", source.replace(" f(", " g("));
    suite.put("src/twice.h", "static inline char twice(char n)\n{\n    return n + n;\n}\n");
    suite.check("mutate --file *.h", 0, "2 of 2 mutants caught");
}

#[test]
fn a_hang_is_caught_and_the_same_code_is_not_counted() {
    let source =
        "volatile unsigned char sum;\nvoid add(long n) {\n  while (n != 0) {\n    sum += 1 * 1;\n    n -= 2;\n  }\n}\n";
    let Some(suite) = on("s51", source, "test \"t\"; call add(4); assert sum == 2; end") else { return };
    let said =
        suite.check("mutate -v", 0, "src/heat.c:5:7: caught hanging: n -= 2  ->  n += 2\n  by t: t: it does not end");
    assert!(said.contains("same code: 1 * 1  ->  1 / 1") && said.contains("not counted: 1 same code"), "{said}");
}

#[test]
fn addresses_and_clocks_catch_nothing() {
    let source = "char unseen, seen;\nvoid f(void)\n{\n    unseen = 7;\n    seen = 5;\n}\nvoid g(void) { f(); }\n";
    let script = "call f()\nprint seen, &g, clocks\n";
    let Some(suite) = on("s51", source, script) else { return };
    suite.check("test --bless --pin", 0, "1 blessed");
    let excuse =
        "src/heat.c:4:5: survived: unseen = 7;  ->  ;\n  t fails, but only as it does when the code is merely moved\n";
    assert!(!suite.check("mutate", 1, excuse).contains("heat.c:5:"));

    let clocks = suite.read("baselines/t/stdout").split_whitespace().last().unwrap().to_owned();
    suite.shell("rm -r baselines");
    suite.put("tests/t/test.cmd", format!("test \"t\"\ncall f()\nassert seen == 5\nassert clocks == {clocks}\nend\n"));
    assert!(!suite.check("mutate", 1, "unseen = 7;  ->  ;\n  t: t fails, but only as").contains("heat.c:5:"));
}

#[test]
fn a_breakpoint_on_a_deleted_statement_catches_nothing() {
    let source = "volatile char unseen, seen;\nvoid main(void)\n{   seen = 0;\n    unseen = 7;\n    seen = 5;\n    for (;;);\n}\n";
    let script = "test \"t\"; break heat.c:4; run; assert seen == 0; break heat.c:5; run; assert seen == 0; end";
    let Some(suite) = on("s51", source, script) else { return };
    suite.check("mutate --only src/heat.c:4:5", 1, "survived: unseen = 7;  ->  ;");
}

#[test]
fn a_command_that_the_change_breaks_catches_nothing() {
    let source = "char seen;\nvoid f(char n)\n{\n    seen = n;\n    if (n)\n        seen = 300 / (int)n;\n}\n";
    let Some(suite) = on("s51", source, "call f(0)\nprint &_divsint != 0\n") else { return };
    suite.check("test --bless", 0, "1 blessed");
    suite.check("mutate --only src/heat.c:5:9", 1, "breaks a script: if (n)  ->  if (0)");
}

#[test]
fn a_jump_after_a_statement_that_never_runs_is_not_reached() {
    let source =
        "char seen;\nvoid f(char n)\n{\n    if (n) {\n        seen = 1;\n        return;\n    }\n    seen = 2;\n}\n";
    let Some(suite) = on("s51", source, "test \"t\"; call f(0); assert seen == 2; end") else { return };
    suite.check("mutate --only src/heat.c:6", 1, "not reached: return;");
}

#[test]
fn a_compiler_that_dies_or_an_edit_gives_no_score() {
    let Some(suite) = on("s51", SOURCE, &format!("{WEAK}{STRONG}")) else { return };
    let touch = format!("touch '{}'", suite.path("tests/t/test.cmd").display());
    for (mishap, words) in [("exit 1", "SDCC failed and said nothing"), (&touch, "test.cmd was edited during the run")]
    {
        let path =
            suite.wrap_sdcc(&format!("if grep -qs '<= 45' ../../src/heat.c; then {mishap}; fi\nexec sdcc \"$@\""));
        check(suite.command("mutate --only src/heat.c:4:17").env("PATH", path), 2, words);
    }
}

#[test]
fn reports_name_the_line_and_a_way_to_look() {
    let Some(suite) = on("s51", SOURCE.replace("alarms++;", "alarms++; /* <script> */"), WEAK) else { return };
    let said = suite.check("mutate -j1 --json m.json --html m.html --junit m.xml --github --fail-under 40", 0, MISSED);
    let look = "To look at it: blessim mutate --debug src/heat.c:6:11";
    assert!(said.contains("::error file=src/heat.c,line=6,") && said.contains(look), "{said}");
    let (page, junit, json) = (suite.read("m.html"), suite.read("m.xml"), suite.read("m.json"));
    assert!(page.contains(look) && page.contains("&lt;script&gt;") && !page.contains("<script>"), "{page}");
    assert!(junit.contains(look) && junit.contains("tests=\"10\" failures=\"6\""), "{junit}");

    let report: Value = serde_json::from_str(&json).unwrap();
    let mutants = report["files"]["src/heat.c"]["mutants"].as_array().unwrap();
    let mutant = |id: &str| mutants.iter().find(|mutant| mutant["id"] == id).unwrap();
    let survivor = mutant("src/heat.c:6:11");
    assert_eq!((&survivor["status"], &survivor["replacement"]), (&"Survived".into(), &"--".into()));
    assert_eq!(survivor["location"].to_string(), r#"{"end":{"column":13,"line":6},"start":{"column":11,"line":6}}"#);
    assert_eq!(survivor["coveredBy"].to_string(), r#"["t: hot"]"#);
    assert_eq!(mutant("src/heat.c:5:16")["killedBy"].to_string(), r#"["t: mild"]"#);
    suite.check("mutate -j3 --json m.json --fail-under 41", 1, "--fail-under asks for 41%");
    assert_eq!(suite.read("m.json"), json);

    suite.put("typed", "call is_hot(90)\nprint alarms\nlist heat.c:6\n");
    let typed = std::fs::File::open(suite.path("typed")).unwrap();
    let said = check(suite.command("mutate --debug src/heat.c:6:11").stdin(typed), 0, "255");
    assert!(said.contains("alarms--; /* <script>"), "{said}");
}

#[test]
fn shards_and_git_narrow_the_mutants_down() {
    let Some(suite) = on("s51", SOURCE, WEAK) else { return };
    let list =
        |args: &str| Vec::from_iter(suite.check(&format!("mutate --list {args}"), 0, "").lines().map(String::from));
    let (mut all, shards) = (list(""), ["1/3", "2/3", "3/3"].map(|shard| list(&format!("--shard {shard}"))));
    let mut joined = shards.concat();
    [&mut all, &mut joined].into_iter().for_each(|lines| lines.sort());
    assert!(all == joined && shards.iter().all(|shard| shard.len() < all.len()), "{shards:?}");

    suite.check("mutate --list --since HEAD", 2, "a suite that is in a repository");
    suite.shell("git init -q; git add .; git commit -qm first");
    suite.check("mutate --since HEAD", 0, "ok: no mutant counts");
    suite.put("src/heat.c", format!("// A new line.\n{}", SOURCE.replace("return 0", "return 0u")));
    assert_eq!(list("--since HEAD"), ["src/heat.c:6:16: return 0u;  ->  return 1u;"]);
    suite.check("mutate --since nowhere", 2, "git knows no such commit");
    suite.check("mutate --file cold.c", 2, "\"cold.c\" matches no C");
    suite.check("mutate --only src/heat.c:1", 2, "there is no mutant at src/heat.c:1");
    suite.put("src/cold.c", "char cold(char n) { return n + 1; }\n");
    assert_eq!(list("--only heat.c:5 --file src"), list("--only heat.c:5"));
    suite.check("mutate --list --only heat.c:5 --file cold.c", 2, "heat.c:5 is in none of the files that --file names");
}

#[test]
fn what_cannot_be_judged_is_refused() {
    let Some(suite) = on("s51", SOURCE, &WEAK.replace("== 1", "== 2")) else { return };
    suite.check("mutate", 2, "the suite must pass before it is tried on mutants, and t: hot fails");
    let ready = Suite::new();
    ready.put("tests/s51/a/fw.ihx", image("a", REST));
    ready.put("baselines/s51/a/stdout", "a");
    ready.check("mutate", 2, "fw.ihx is a ready image");
}

#[test]
fn ctrl_c_keeps_the_results_so_far() {
    let Some(suite) = on("s51", SOURCE.replace("cool(void) {", "cool(void) { /**/"), &format!("{WEAK}{STRONG}")) else {
        return;
    };
    // The compiler waits at the first mutant of the second function, until the driver has been interrupted.
    let wait = format!("until [ -e '{}' ]; do sleep 0.05; done", suite.path("go").display());
    let path = suite
        .wrap_sdcc(&format!("if grep -qs '/\\*\\*/ return 0' ../../src/heat.c; then {wait}; fi\nexec sdcc \"$@\""));
    let mut command = suite.command("mutate -v -j1 --json m.json");
    let mut driver = command.env("PATH", path).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("heat.c:7:")));
    check(
        Command::new("sh").args(["-c", &format!("kill -INT {}; touch go", driver.id())]).current_dir(&suite.0),
        0,
        "",
    );
    assert_eq!(lines.last().unwrap(), "FAILED: 8 of 8 mutants caught (100.0%), 2 not tried");
    assert_eq!(driver.wait().unwrap().code(), None);
    assert_eq!(suite.read("m.json").matches("\"Pending\"").count(), 2);
    assert!(suite.files(".blessim/scratch").is_empty());
}
