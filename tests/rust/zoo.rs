//! Each bug in `tests/zoo` is found as the kind that its test names, at the line that is marked, and nothing else is.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

const MARK: &str = "/* found here */";

/// A suite of its own, as other tests may be running the original.
fn copy_of_zoo() -> TempDir {
    let (root, copy) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    fs::create_dir(copy.path().join("tests")).unwrap();
    fs::copy(root.join("blessim.toml"), copy.path().join("blessim.toml")).unwrap();
    let copied = Command::new("cp").arg("-R").arg(root.join("tests/zoo")).arg(copy.path().join("tests")).status();
    assert!(copied.unwrap().success());
    copy
}

fn blessim(suite: &TempDir, args: &[impl AsRef<std::ffi::OsStr>], input: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_blessim"));
    command.args(args).current_dir(suite).env_remove("GITHUB_WORKSPACE");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn every_bug_is_found_where_it_is_and_no_twin_fails() {
    let suite = copy_of_zoo();
    let report: Value = serde_json::from_str(&blessim(&suite, &["test", "--frozen", "--json", "-"], "")).unwrap();
    let (mut bugs, cases) = (0, report["cases"].as_array().unwrap());
    assert!(cases.iter().all(|case| case["config"] == "bug" || case["verdict"] == "passed"), "{report:#}");
    for folder in fs::read_dir(suite.path().join("tests/zoo")).unwrap().map(|entry| entry.unwrap().path()) {
        let settings = fs::read_to_string(folder.join("test.toml")).unwrap_or_default();
        let Some((kind, _)) = settings.split_once("xfail = \"").and_then(|(_, why)| why.split_once(':')) else {
            continue;
        };
        let test = format!("zoo/{}", folder.file_name().unwrap().display());
        let failures =
            cases.iter().filter(|case| case["test"] == test).flat_map(|it| it["failures"].as_array().unwrap());
        let findings: Vec<_> = failures.filter(|failure| failure["subject"].is_string()).collect();
        assert!(matches!(findings[..], [only] if only["kind"] == kind), "{test}: {findings:#?}");

        let source = fs::read_to_string(folder.join("main.c")).unwrap();
        if let Some(marked) = source.lines().position(|line| line.contains(MARK)) {
            assert_eq!(findings[0]["sites"][0]["line"], marked + 1, "{}", text(&findings[0]["message"]));
            let words = blessim_host::split_words(text(&findings[0]["command"])).unwrap();
            let said = blessim(&suite, &words[1..], "backtrace\n");
            let backtrace = said.split_once("Stopped in").unwrap_or_else(|| panic!("{test}: {said}")).1;
            // The result of a call is judged when the function has returned.
            let is_result = text(&findings[0]["message"]).contains("the result of the call");
            assert!(is_result || backtrace.contains(&format!("main.c:{}\n", marked + 1)), "{test}: {said}");
        }
        bugs += 1;
    }
    assert!(bugs >= 30, "{bugs}");
}

#[test]
fn a_finding_is_in_every_report_until_it_is_allowed() {
    let (suite, test) = (copy_of_zoo(), "zoo/race-torn-read@bug");
    let path = suite.path().join("tests/zoo/race-torn-read/test.toml");
    let settings = fs::read_to_string(&path).unwrap().replace("xfail =", "# ");
    let run_with = |first_lines: &str, flags: &[&str]| {
        fs::write(&path, settings.replace("sanitize = true", first_lines)).unwrap();
        blessim(&suite, &[&["test", "--frozen", test], flags].concat(), "")
    };
    let said = run_with("", &["--sanitize", "--github", "--junit", "junit.xml", "--html", "page.html"]);
    assert!(said.contains("::error file=tests/zoo/race-torn-read/main.c,line="), "{said}");
    let read = |name| fs::read_to_string(suite.path().join(name)).unwrap();
    assert!(read("junit.xml").contains(r#"<failure type="race""#));
    for report in [said, read("junit.xml"), read("page.html")] {
        assert!(report.contains("note: tick writes it here") && report.contains("--stop-at race:ticks"), "{report}");
    }

    for (lines, ending) in [
        ("sanitize = false", "ok: 1 passed"),
        ("allow.race.ticks = 'meant'", "ok: 1 passed"),
        ("allow.race.main = 'meant'", "ok: 1 passed"),
        ("allow.race.seen = 'another'", "1 failed"),
        ("allow.reentry.ticks = 'another'", "1 failed"),
    ] {
        let said = run_with(lines, &["--sanitize"]);
        assert!(said.trim_end().ends_with(ending), "{lines}: {said}");
    }
    assert!(run_with("allow.race.ticks = ' '", &[]).contains("test.toml:2: say why"));
    assert!(run_with("allow.raec.ticks = 'meant'", &[]).contains("unknown sanitizer `raec`"));
}
