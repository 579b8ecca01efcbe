//! Scripts of `test` blocks that look like success and are not.

use super::{REST, Suite, image};
use crate::support::have;

/// Runs a script on firmware that does nothing.
#[track_caller]
fn check(script: &str, status: i32, words: &str) {
    let suite = Suite::new();
    suite.put("tests/s51/t/fw.ihx", image("", REST));
    suite.put("tests/s51/t/test.cmd", script);
    suite.check("test", status, words);
}

#[test]
fn a_booked_check_must_run() {
    for command in ["outer()", "if 1; assert 1; end", "after 1 ms assert 1", "stub P1 returns 1 times 0"] {
        let script = |time| {
            format!(
                "proc outer(); inner(); end\nproc inner(); assert 1; end; outer()\n\
                 test 'a'\nafter {time} {command}\nstep 5 ms\nassert 1\nend"
            )
        };
        check(&script("1 ms"), 0, "1 passed");
        check(&script("1 s"), 1, "test.cmd:4: this check was booked, and its time never came");
    }
    check("proc tick(); after 1 s tick(); end\ntest 'a'; tick(); assert 1; end", 0, "1 passed");
}

#[test]
fn what_no_test_had_in_force_is_judged_at_the_end() {
    let first = "test 'a'; assert 1; end";
    check(&format!("{first}\nafter 1 s assert 1"), 1, "its time never came");
    check(&format!("{first}\nstub P1 returns 1 times 5\ntest 'b' noreset; assert 1; end"), 1, "0 times, not 5");
    check("after 1 ms assert 1\ntest 'a'; step 2 ms; end", 0, "1 passed");
}

#[test]
fn a_hook_needs_a_test_in_its_script() {
    let suite = Suite::new();
    suite.put("tests/s51/t/fw.ihx", image("", REST));
    suite.put("tests/s51/t/1.cmd", "on teardown; assert 0; end");
    suite.put("tests/s51/t/2.cmd", "test 'a'; assert 1; end");
    suite.check("test", 1, "no test follows this hook");
}

#[test]
fn a_line_is_not_swallowed_by_the_words_before_it() {
    for line in ["after 1 ms echo one,", "assert 1; echo two,", "assert 1; echo ("] {
        check(&format!("test 'a'\nassert 1\n{line}\nassert 1 == 2\nend"), 1, "test.cmd:4: assertion failed");
    }
    check("test 'a'\nlet a = 0; after 1 ms a = {1,\n2}; step 2 ms\nassert a == {1, 2}\nend", 0, "1 passed");
}

#[test]
fn a_mask_needs_brackets() {
    for condition in ["0x11 & 0x30 != 0x10", "0x10 != 0x11 | 0x10", "1 ^ 2 in 3..4"] {
        check(&format!("test 'a'; assert {condition}; end"), 1, "the comparison would come before");
    }
    check("test 'a'; assert (0x11 & 0x30) == 0x10 && (1 == 1) & (2 > 1); end", 0, "1 passed");
}

#[track_caller]
fn check_table(table: &str, condition: &str, status: i32, words: &str) {
    let suite = Suite::new();
    suite.put("tests/s51/t/cases.csv", table);
    suite.put("tests/s51/t/test.cmd", format!("test 'a'\nfor row in \"cases.csv\"\nassert {condition}\nend\nend"));
    suite.check("test", status, words);
}

#[test]
fn a_total_is_no_case() {
    let (header, case, adds) = ("name,a,b,sum", "x,1,2,3", "row.a + row.b == row.sum");
    for label in ["Total", " TOTAL:", "Grand Total", "Sum"] {
        let refusal = format!("row 4, `{}`, looks like a total", label.trim());
        check_table(&format!("{header}\n{case}\n\n{label},1,2,3\n,,,\n"), adds, 1, &refusal);
        check_table(&format!("{header}\n{label},1,2,3\n{case}\n"), adds, 0, "1 passed");
    }
}

#[test]
fn thousands_are_not_taken_for_a_fraction() {
    let small = "row.a < 2";
    check_table("a\tb\n1.200\t0.5\n", small, 0, "1 passed");
    check_table("a\tb\n1.200\t0,5\n", small, 1, "the cell `1.200`, which is no number");
    check_table("a;b\n1,200;0,5\n", small, 0, "1 passed");
    check_table("a;b\n1,200;0.5\n", small, 1, "the cell `1,200`, which is no number");
}

/// The handler takes nearly all the time, so the firmware is mostly stopped in it.
const CRASHES: &str = r#"#include <8052.h>
#include <assert.h>
#include <blessim.h>
volatile unsigned char go, done;
volatile unsigned ticks;
void nobody(void);
void tick(void) __interrupt(1) { ticks++; for (unsigned char i = 100; i; i--) __asm__("nop"); }
void crash(void) { __asm__(".db 0xa5"); }
void main(void) {
    TMOD = 2; IE = 0x82;
    for (;;) {
        if (go == 1) { TR0 = 1; assert(go == 0); }
        if (go == 2) crash();
        if (go == 3) nobody();
        if (go == 4) { done = 1; __asm__(".db 0xa5"); }
    }
}"#;

#[test]
fn a_crash_fails_whichever_command_runs() {
    if !have("sdcc") {
        return;
    }
    let suite = Suite::new();
    suite.put("tests/s51/t/main.c", CRASHES);
    suite.put("tests/s51/t/test.toml", "baseline = 'none'");
    let (asserted, unknown) = ("an assertion in the firmware failed", "unknown instruction code");
    for (commands, status, words) in [
        ("over 20; step 1 ms", 0, "1 passed"),
        ("go = 1; step 100 ms", 1, asserted),
        ("go = 1; after 100 ms done = 1; wait done within 1 s", 1, asserted),
        ("go = 2; over 20", 1, unknown),
        ("go = 2; tbreak crash; run; out", 1, unknown),
        ("go = 3; into 20", 1, "nobody was called from main"),
        ("go = 4; wait ticks + done == 1 within 1 ms", 1, unknown),
    ] {
        suite.put("tests/s51/t/test.cmd", format!("test 'a'\n{commands}\nend"));
        suite.check("test", status, words);
    }
    suite.put("tests/s51/t/test.cmd", "test 'a'; assert 1; end\ngo = 1\nstep 100 ms");
    suite.check("test", 1, asserted);
}

/// Two blocks, which pass if the values that the test's flags give them are 1 and 2.
fn with_excuse(values: [u8; 2], xfail: &str) -> Suite {
    let suite = Suite::new();
    suite.put("tests/s51/t/1.cmd", "test 'first'\nassert A1 == 1\nend\ntest 'second'\necho B\nassert A2 == 2\nend\n");
    excuse(&suite, values, xfail);
    suite
}

fn excuse(suite: &Suite, [first, second]: [u8; 2], xfail: &str) {
    suite.put("tests/s51/t/test.toml", format!("args = ['-e', 'let A1 = {first}; let A2 = {second}']\n{xfail}"));
}

#[test]
fn xfail_excuses_only_the_blocks_that_it_names() {
    let named = "xfail = { second = 'known' }";
    for (values, xfail, status, words) in [
        ([1, 0], named, 0, "1 passed, 1 expected failure"),
        ([0, 0], named, 1, "FAIL s51/t: first"),
        ([1, 2], named, 1, "FAIL s51/t: second\n  it passes, but is marked"),
        ([1, 0], "xfail = 'known'", 1, r#"name this block: xfail = { "second" = "known" }"#),
        ([1, 2], "xfail = { secnd = 'known' }", 1, "`xfail` names \"secnd\""),
        ([1, 2], "xfail = true", 1, "test.toml:2: expected a reason"),
    ] {
        with_excuse(values, xfail).check("test", status, words);
    }
    with_excuse([1, 0], named).check("test ::first", 0, "1 passed");
    with_excuse([0, 0], "xfail = 'known'").check("test ::first", 1, "FAIL s51/t: first");

    let suite = with_excuse([1, 0], named);
    suite.put("tests/s51/t/1.cmd", "test 'second'; assert 0; end\ntest 'third' noreset; assert 1; end");
    suite.check("test", 1, "FAIL s51/t: third\n  it did not run");
    excuse(&suite, [1, 0], "xfail = { second = 'known', third = 'follows' }");
    suite.check("test", 0, "2 expected failures");
}

#[test]
fn the_output_of_the_other_blocks_is_still_compared() {
    let suite = with_excuse([1, 2], "");
    suite.put("tests/s51/t/2.cmd", "test 'prints'\nprint A1 + A2 / 4\nend\n");
    suite.check("test --bless", 0, "1 blessed");
    excuse(&suite, [1, 0], "xfail = { second = 'known' }");
    suite.check("test", 0, "1 expected failure");
    excuse(&suite, [1, 4], "xfail = { second = 'known' }");
    suite.check("test", 1, "the outputs differ");
    suite.check("test --bless", 0, "1 blessed");
    suite.check("test", 0, "1 expected failure");
    excuse(&suite, [1, 4], "");
    suite.check("test", 1, "FAIL s51/t: second");
}

#[test]
fn configurations_may_excuse_different_blocks() {
    let suite = with_excuse([1, 2], "");
    let config = |name: &str, values: &str, block: &str| {
        format!("[config.{name}]\nargs = ['-e', '{values}']\nxfail = {{ {block} = 'known' }}\n")
    };
    let configs = [config("a", "let A1 = 0; let A2 = 2", "first"), config("b", "let A1 = 1; let A2 = 0", "second")];
    suite.put("tests/s51/t/test.toml", format!("configs = ['a', 'b']\n{}", configs.concat()));
    suite.check("test --bless", 0, "2 blessed");
    suite.check("test", 0, "2 expected failures");
}

#[test]
fn a_makefiles_blocks_are_cases_with_names_of_their_own() {
    let suite = with_excuse([1, 0], "baseline = 'none'\nxfail = { second = 'known' }");
    suite.put("tests/s51/t/Makefile", "OUTPUTS = a b\na b: 1.cmd\n\t$(call run-sim)\ninclude test-lib.mk\n");
    let said = suite.check("test --junit -", 1, "FAIL s51/t: second (2)");
    assert!(said.contains("name=\"s51/t: first (2)\"") && said.contains("2 passed, 1 failed, 1 expected failure"));
}

#[test]
fn xfail_excuses_no_mistake_in_the_script() {
    for (script, xfail, status) in [
        ("test 'a'; assert 0; end", "'known'", 0),
        ("assert 0", "'known'", 0),
        ("test 'a'; assert nonesuch == 1; end", "'known'", 1),
        ("test 'a'; assert nonesuch == 1; end", "{ a = 'known' }", 1),
        ("assert nonesuch == 1", "'known'", 1),
        ("nonesuch\nassert 0", "'known'", 1),
    ] {
        let suite = Suite::new();
        suite.put("tests/s51/t/test.toml", format!("baseline = 'none'\nxfail = {xfail}"));
        suite.put("tests/s51/t/test.cmd", script);
        suite.check("test", status, "");
    }
}

#[test]
fn the_debugger_runs_only_the_block_that_it_was_given() {
    let suite = Suite::new();
    suite.put("tests/s51/t/test.cmd", "test \"a\"\nassert 0\nend\ntest \"b\"\nprint 6 * 7\nend\n");
    suite.put("typed", "exec \"test.cmd\"\n");
    let typed = std::fs::File::open(suite.path("typed")).unwrap();
    let said = super::check(suite.command("debug t::b").stdin(typed), 0, "42");
    assert!(!said.contains("assert 0"), "{said}");
}
