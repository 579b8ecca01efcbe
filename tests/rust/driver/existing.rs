//! Projects that have a build of their own.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use super::Suite;
use crate::support::have;

const CHECK: &str = "test \"t\"; stub adc_read returns 128; call level_percent(); assert result == 50; end";

/// The manual's project, with one test.
fn project(settings: &str) -> Option<Suite> {
    let suite = Suite::new();
    have("sdcc").then(|| suite.shell("cp -R \"$ROOT/tests/_docs/project/.\" ."))?;
    suite.put("blessim.toml", format!("mcu = 's51'\n{settings}\n"));
    suite.put("tests/a/test.cmd", CHECK);
    Some(suite)
}

#[test]
fn a_build_runs_once_for_the_tests_that_need_it() {
    let Some(suite) = project("build = 'echo >>log && make'\nimage = 'build/main.hex'") else { return };
    suite.put("tests/b/test.cmd", CHECK);
    suite.put("tests/own/test.toml", "sources = ['../../src/level.c']\ncflags = ['-I../../include']");
    suite.put("tests/own/test.cmd", CHECK);
    suite.check("test own", 0, "1 passed");
    assert!(!suite.path("log").exists());
    suite.check("test -j3", 0, "3 passed");
    assert_eq!(suite.read("log"), "\n");

    suite.put("src/main.c", "void main(void) { oops; }");
    let said = suite.check("test -j3", 1, "1 passed, 2 failed");
    assert!(said.contains("ended with status 2") && said.contains("is shown for tests/a"), "{said}");
    assert_eq!(said.matches("Undefined identifier 'oops'").count(), 1, "{said}");

    suite.put("tests/b/test.toml", "build = 'true'\nimage = 'none.hex'");
    suite.check("test b", 1, "`true` succeeded, but did not make none.hex");
}

#[test]
fn two_builds_cannot_make_one_image() {
    let Some(suite) = project("build = 'make'\nimage = 'build/main.hex'") else { return };
    suite.put("tests/b/test.cmd", CHECK);
    suite.put("tests/b/test.toml", "build = 'make -C ../.. -B'");
    suite.check("test", 1, "is the image of both `make` and `make -C ../.. -B`");
}

#[test]
fn a_stale_image_fails_and_names_the_source() {
    let edits = [
        ("sed -i s/samples++/samples--/ src/level.c", "src/level.c has changed at line 7"),
        ("sed -i s/100/99/ include/level.h", "include/level.h"),
        // The source is compiled again, and not linked.
        ("sed -i s/100/99/ include/level.h; make build/level.rel build/main.rel", "include/level.h is newer"),
    ];
    for (edit, named) in edits {
        for was_seen in [false, true] {
            let Some(suite) = project("image = 'build/main.hex'") else { return };
            suite.shell("make; sleep 0.05");
            was_seen.then(|| suite.check("test", 0, "1 passed"));
            suite.shell(edit);
            suite.check("test", 1, &format!("build/main.hex is out of date: {named}"));
        }
    }
}

#[test]
fn contents_count_for_more_than_dates() {
    let Some(suite) = project("image = 'build/main.hex'") else { return };
    suite.shell("make; cp -R . ../\"$(basename \"$PWD\")\".copy; mv ../\"$(basename \"$PWD\")\".copy .copy");
    super::check(suite.command("test").current_dir(suite.path(".copy")), 0, "1 passed");
    suite.check("test", 0, "1 passed");
    suite.shell("touch src/* include/*");
    suite.check("test", 0, "1 passed");
    suite.shell("sed -i s/100/99/ include/level.h; touch -d yesterday include/level.h");
    suite.check("test", 1, "include/level.h has changed since it was built");
}

#[test]
fn a_makefile_that_misses_a_header_is_found_out() {
    let Some(suite) = project("build = 'make'\nimage = 'build/main.hex'") else { return };
    suite.shell("sed -i 's| include/level.h$||' Makefile");
    suite.check("test", 0, "1 passed");
    suite.shell("sed -i s/100/99/ include/level.h");
    suite.check("test", 1, "`make` did not rebuild it");
}

#[test]
fn a_clone_is_judged_by_what_was_committed() {
    let Some(suite) = project("image = 'build/main.hex'") else { return };
    let check_clone = |change: &str, status, words| {
        suite.shell(&format!(
            "{change}; git add -A; git commit -qm c; rm -rf .c; git clone -q . .c; touch .c/src/* .c/include/*"
        ));
        super::check(suite.command("test").current_dir(suite.path(".c")), status, words);
    };
    check_clone("git init -q; echo .c >.gitignore; make", 0, "1 passed");
    check_clone("echo '#define SPARE 1 // unused' >>include/level.h", 0, "1 passed");
    check_clone("sed -i s/100/101/ include/level.h", 1, "include/level.h was changed by a later commit");
    check_clone("make", 0, "1 passed");
}

/// A repository whose image is committed with no other file of its build.
fn committed_image(settings: &str, script: &str) -> Option<Suite> {
    let suite = have("sdcc").then(Suite::new)?;
    suite.put("blessim.toml", format!("mcu = 's51'\nbaseline = 'none'\nbuild = 'make'\n{settings}"));
    suite.put("tests/a/test.cmd", script);
    suite.put("main.c", "#include \"n.h\"\n__sfr __at(0x90) P1;\nvoid main(void) { P1 = N + M; for (;;); }\n");
    suite.put("n.h", "#define N 1\n");
    suite.put("Makefile", "fw.ihx: main.c n.h Makefile\n\tsdcc -DM=0 main.c -o $@\n");
    suite.put(".gitignore", "fw.*\n!fw.ihx\n.c\nout/\n");
    suite.shell("git init -q; make; git add -A; git commit -qm first");
    Some(suite)
}

const NAMED: &str = "image = 'fw.ihx'";
const SHOWS_ONE: &str = "run for 1 ms; assert P1 == 1";

impl Suite {
    /// Tests a fresh clone, in which the image is the newest file.
    #[track_caller]
    fn check_clone(&self, clone_flags: &str, args: &str, status: i32, words: &str) {
        self.shell(&format!("rm -rf .c; git clone -q {clone_flags} \"file://$PWD\" .c; touch .c/fw.ihx"));
        super::check(self.command(args).current_dir(self.path(".c")), status, words);
    }
}

#[test]
fn frozen_holds_a_lone_image_against_all_of_its_project() {
    let Some(suite) = committed_image(NAMED, SHOWS_ONE) else { return };
    suite.shell(
        "echo 'flash: fw.ihx' >>Makefile; echo '// Hm.' >>main.c; echo >README; git add -A; git commit -qm idle",
    );
    suite.check_clone("", "test --frozen", 0, "1 passed");
    suite.check_clone("--depth 1", "test --frozen", 1, "a commit that this shallow clone lacks");
    for (file, edit) in [("main.c", "s/N +/2 +/"), ("n.h", "s/1/2/"), ("Makefile", "s/M=0/M=1/")] {
        suite.shell(&format!("sed -i '{edit}' {file}; git commit -qam edit"));
        suite.check_clone("", "test --frozen", 1, &format!("fw.ihx may be out of date: {file} was changed by a later"));
        suite.shell("git reset -q --hard HEAD^");
    }
    suite.check_clone("", "test --frozen", 0, "1 passed");
    suite.shell("sed -i s/1/2/ .c/n.h");
    super::check(suite.command("test --frozen").current_dir(suite.path(".c")), 1, "n.h has changed since it was built");

    suite.shell("rm -r .git fw.[!i]*; make -B; rm fw.[!i]*");
    suite.check("test --frozen", 0, "1 passed");
    suite.shell("rm -r .blessim; sed -i s/1/2/ n.h");
    suite.check("test --frozen", 1, "n.h is newer");
    suite.shell("touch -r fw.ihx n.h");
    suite.check("test --frozen", 1, "n.h is no older");
    suite.shell("rm main.c");
    suite.check("test --frozen", 1, "its sources are not found");
}

#[test]
fn frozen_sees_a_file_that_is_new_or_renamed() {
    let Some(suite) = committed_image(NAMED, SHOWS_ONE) else { return };
    suite.check_clone("", "test --frozen", 0, "1 passed");
    suite.shell("sleep 0.05; echo M=1 >.c/local.mk");
    super::check(suite.command("test --frozen").current_dir(suite.path(".c")), 1, "local.mk is newer");
    suite.shell("git mv main.c app.c; sed -i 's/N +/2 +/' app.c; git commit -qam rename");
    suite.check_clone("", "test --frozen", 1, "app.c was added by a later commit");
}

#[test]
fn frozen_sees_an_edit_of_the_build_setting_and_of_no_other() {
    let Some(suite) = committed_image(NAMED, SHOWS_ONE) else { return };
    let stale = "it was built when `build` was `make`";
    // The image is older than the suite.
    suite.shell("git rm -q --cached blessim.toml; git commit -q --amend -m first; git add -A; git commit -qm suite");
    suite.shell("sed -i \"1i timeout = '50 s'\" blessim.toml; git commit -qam other");
    suite.check_clone("", "test --frozen", 0, "1 passed");
    for edit in ["sed -i 's/make/make M=1/' blessim.toml", "echo \"build = 'make M=1'\" >tests/a/test.toml"] {
        suite.shell(&format!("{edit}; git add -A; git commit -qm edit"));
        suite.check_clone("", "test --frozen", 1, stale);
        suite.shell("git revert --no-edit HEAD");
        suite.check_clone("", "test --frozen", 0, "1 passed");
    }

    suite.shell("rm -rf .git .c");
    suite.check("test", 0, "1 passed");
    suite.shell("sed -i 's/make/make -B/' blessim.toml");
    suite.check("test --frozen", 1, stale);
    suite.check("test", 0, "1 passed");
    suite.check("test --frozen", 0, "1 passed");
}

#[test]
fn frozen_sees_a_file_that_is_gone() {
    for has_listings in [false, true] {
        let Some(suite) = committed_image(NAMED, SHOWS_ONE) else { return };
        suite.put("more.c", "char more(void) { return 7; }\n");
        suite.put("Makefile", "fw.ihx:\n\tsdcc -c more.c\n\tsdcc -DM=0 main.c more.rel -o $@\n");
        suite.put("unused.h", "#define UNUSED 1\n");
        suite.put("manual/Makefile", "all:\n");
        let listings = if has_listings { "git add -f fw.*" } else { "rm fw.[!i]* more.[!c]*" };
        suite.shell(&format!("make -B; {listings}; git add -A; git commit -q --amend -m first"));
        suite.shell("git rm -qr unused.h manual; git commit -qm idle");
        suite.check_clone("", "test --frozen", 0, "1 passed");
        suite.shell("rm .c/Makefile");
        super::check(suite.command("test --frozen").current_dir(suite.path(".c")), 1, "Makefile has been deleted");
        for (change, words) in [
            ("git rm -q more.c", "more.c has been deleted"),
            ("git rm -q n.h", "n.h has been deleted"),
            ("git rm -q Makefile", "Makefile has been deleted"),
            ("git mv more.c other.c", "other.c was added"),
            ("mkdir -p src; git mv more.c src", "more.c"),
        ] {
            suite.shell(&format!("{change}; git commit -qm gone"));
            suite.check_clone("", "test --frozen", 1, words);
            if change.contains("more.c") && !change.contains("src") {
                suite.check_clone("--depth 1", "test --frozen", 1, "shallow clone");
            }
            suite.shell("git reset -q --hard HEAD^");
        }
    }
}

#[test]
fn frozen_does_not_read_a_build_script_as_c() {
    let Some(suite) = committed_image(NAMED, SHOWS_ONE) else { return };
    suite.put("build.sh", "rm -f obj/*\nsdcc -DM=0 main.c -o fw.ihx\nrm -f obj/*/x\n");
    suite.shell("sed -i 's/make/sh build.sh/' blessim.toml; git add -A; git commit -q --amend -m first");
    suite.check_clone("", "test --frozen", 0, "1 passed");
    suite.shell("sed -i s/M=0/M=1/ build.sh; git commit -qam flag");
    suite.check_clone("", "test --frozen", 1, "build.sh was changed by a later commit");
}

#[test]
fn a_submodule_is_held_against_the_commit_that_it_was_at() {
    let Some(suite) = committed_image(NAMED, SHOWS_ONE) else { return };
    suite.shell(
        "git init -q lib; git rm -q n.h; echo '#define N 1' >lib/n.h; git -C lib add n.h; git -C lib commit -qm one
         sed -i 's|n\\.h|lib/n.h|' main.c Makefile; rm fw.[!i]*; git add -A; git commit -q --amend -m first",
    );
    suite.check("test --frozen", 0, "1 passed");
    suite.shell("rm -r .blessim; sed -i s/1/2/ lib/n.h; git -C lib commit -qam two; git commit -qam lib");
    suite.check("test --frozen", 1, "lib/n.h was changed by a later commit");
}

#[test]
fn frozen_sees_a_flag_that_no_listing_shows() {
    let Some(suite) = committed_image(NAMED, SHOWS_ONE) else { return };
    suite.shell("git add -f fw.*; git commit -qm listings");
    suite.check_clone("", "test --frozen", 0, "1 passed");
    suite.shell("sed -i s/M=0/M=1/ Makefile; git commit -qam flag");
    suite.check_clone("", "test --frozen", 1, "fw.ihx is out of date: Makefile was changed by a later commit");
    suite.check_clone("--depth 1", "test --frozen", 1, "a commit that this shallow clone lacks");
}

#[test]
fn frozen_doubts_the_makefile_of_an_image_in_a_submodule() {
    let Some(suite) = committed_image("image = 'made/fw.ihx'", SHOWS_ONE) else { return };
    suite.shell(
        "git rm -q fw.ihx; rm fw.*; git init -q made; sed -i 's|^fw|made/fw|' Makefile; make
         git -C made add -A; git -C made commit -qm image; sed -i s/M=0/M=1/ Makefile; git add -A; git commit -qm flag",
    );
    suite.check("test --frozen", 1, "made/fw.ihx may be out of date: Makefile is in another repository");
}

#[test]
fn an_edited_build_must_make_the_image_again() {
    let Some(suite) = committed_image(NAMED, SHOWS_ONE) else { return };
    suite.shell("sed -i 's/M=0/M=$(M)+0/' Makefile");
    suite.check("test", 0, "1 passed");
    suite.shell("sed -i 's/make/make M=1/' blessim.toml");
    for _ in 0..2 {
        suite.check("test", 1, "it was built when `build` was `make`\n");
    }
    suite.shell("rm fw.ihx");
    suite.check("test", 1, "assertion failed: P1 == 1");
}

#[test]
fn an_image_that_a_script_loads_is_checked_too() {
    let Some(suite) = committed_image("", &format!("file \"../../fw.ihx\"; reset; {SHOWS_ONE}")) else { return };
    suite.check_clone("", "test --frozen", 0, "1 passed");
    suite.shell("sed -i s/1/2/ n.h; git commit -qam edit");
    suite.check_clone("", "test --frozen", 1, "n.h was changed by a later commit");
}

#[test]
fn make_does_not_take_a_checked_out_image_for_a_new_one() {
    let Some(suite) = committed_image(NAMED, SHOWS_ONE) else { return };
    suite.check_clone("--depth 1", "test", 0, "1 passed");
    suite.shell("sed -i s/1/2/ n.h; git commit -qam edit");
    suite.check_clone("--depth 1", "test", 1, "assertion failed: P1 == 1");
    suite.shell("sed -i s/make/true/ blessim.toml; git commit -qam idle");
    suite.check_clone("", "test", 0, "1 passed");
    suite.shell("test ! .c/fw.ihx -ot .c/main.c");
}

#[test]
fn a_checkout_is_stale_only_if_it_brings_another_source() {
    let Some(suite) = project("image = 'build/main.hex'") else { return };
    suite.shell(
        "git init -qb one; echo build >.gitignore; git add -A; git commit -qm a; git checkout -qb two
         sed -i s/100/99/ include/level.h; git commit -qam b; git checkout -q one; sleep 1; make; sleep 1; git checkout -q two",
    );
    suite.check("test", 1, "include/level.h was changed by git");
    suite.shell("git checkout -q one");
    suite.check("test", 0, "1 passed");
}

#[test]
fn a_copy_of_the_image_finds_its_debug_files_or_is_refused() {
    let Some(suite) = project("") else { return };
    suite.shell(
        "make; mkdir dist; cp build/main.hex main.hex; makebin -p build/main.ihx dist/v1.bin; cp main.hex build/kept",
    );
    let check = |image: &str, status, words| {
        suite.put("tests/a/test.toml", format!("image = '../../{image}'"));
        suite.check("test", status, words);
    };
    ["main.hex", "dist/v1.bin"].into_iter().for_each(|image| check(image, 0, "1 passed"));
    // Only a constant in an instruction changes, and no address.
    suite.shell("sed -i s/100/101/ include/level.h; make; rm build/main.hex");
    check("main.hex", 1, "main.hex is of another build than the debug files of main.ihx");
    suite.shell("touch main.hex; cp build/kept build/main.hex");
    ["main.hex", "build/main.hex"].into_iter().for_each(|image| check(image, 1, "is not that of the module level"));
}

#[test]
fn flags_come_from_the_build_and_a_wrong_guess_gives_no_type() {
    let Some(suite) = project("image = 'build/main.hex'") else { return };
    suite.shell("sed -i 's/^CFLAGS =/& -DWIDE/' Makefile");
    let counter = "#ifdef WIDE\ntypedef uint32_t count_t;\n#else\ntypedef uint8_t count_t;\n#endif\n";
    suite.put("src/level.c", suite.read("src/level.c").replace("static uint16_t", &format!("{counter}static count_t")));
    suite.put("tests/a/test.cmd", "test \"t\"; samples = 70000; call level_percent(); assert samples == 70001; end");
    suite.shell("make");
    suite.check("test", 1, "1 failed");
    suite.put("tests/a/test.toml", "cflags = ['-DWIDE']");
    suite.check("test", 0, "1 passed");
    suite.put("tests/a/test.toml", "");
    let entry = serde_json::json!([{ "directory": suite.path(""), "file": "src/level.c", "command": "sdcc -D WIDE -Iinclude" }]);
    suite.put("compile_commands.json", entry.to_string());
    suite.check("test", 0, "1 passed");
    suite.put("compile_commands.json", "[{");
    suite.check("test", 1, "compile_commands.json cannot be read: EOF while parsing an object at line 1");
    suite.shell("rm compile_commands.json; echo 'build = \"make\"' >>blessim.toml");
    suite.check("test", 0, "1 passed");
}

#[test]
fn watching_builds_again_after_an_edit_and_not_after_a_build() {
    let build = "build = 'echo >>log; date +//%N >include/stamp.h; make -B'\nimage = 'build/main.hex'";
    let Some(suite) = project(build) else { return };
    let mut child = suite.command("test --watch").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (sender, lines) = std::sync::mpsc::channel();
    let stdout = BufReader::new(child.stdout.take().unwrap());
    std::thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let runs_until = |summary| {
        let is_seen =
            std::iter::from_fn(|| lines.recv_timeout(Duration::from_secs(60)).ok()).any(|line| line == summary);
        std::thread::sleep(Duration::from_secs(1));
        is_seen.then(|| suite.read("log").len())
    };
    let first = runs_until("ok: 1 passed");
    suite.shell("sed -i s/100/102/ include/level.h");
    let second = runs_until("FAILED: 0 passed, 1 failed");
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!([first, second], [Some(1), Some(2)]);
}
