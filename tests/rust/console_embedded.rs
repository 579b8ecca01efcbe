//! A session inside another program.

use std::fs::{self, File};
use std::time::{Duration, Instant};

use blessim_console::{Embedding, Ending, Outcome, parse_flags};
use blessim_core::Clocks;

use crate::console::{COUNTS, Desk, SENDS_OK};
use crate::support::have;

/// Runs `fw.ihx` with these scripts, and gives the outcome and the standard output.
pub fn embed(desk: &Desk, scripts: &[&str], adjust: impl FnOnce(&mut Embedding)) -> (Outcome, String) {
    let names: Vec<_> = (0..scripts.len()).map(|n| format!("{n}.cmd")).collect();
    names.iter().zip(scripts).for_each(|(name, script)| desk.write(name, script));
    fs::create_dir_all(desk.path("real-out")).unwrap();
    let flags = parse_flags(&blessim_s51::FAMILY, &["-X12M"], "".as_ref()).unwrap().0;
    let mut embedding = Embedding {
        baseline: Some(desk.path("baseline")),
        images: vec![desk.path("fw.ihx")],
        simif: Some("xram[0xffff]".into()),
        scripts: names.iter().map(|name| desk.path(name)).collect(),
        out: desk.path("real-out"),
        output_cap: 1 << 20,
        limit: Some(Duration::from_secs(1)),
        ..Embedding::new(&blessim_s51::FAMILY, blessim_jit::backend, flags, desk.path(""))
    };
    adjust(&mut embedding);
    let [stdout, stderr] = ["stdout", "stderr"].map(|name| Box::new(File::create(desk.path(name)).unwrap()));
    (embedding.run(stdout, stderr), desk.read("stdout"))
}

#[test]
fn without_a_script_only_the_firmware_prints() {
    let desk = Desk::with(SENDS_OK);
    let (outcome, stdout) = embed(&desk, &[], |_| {});
    assert_eq!((outcome.ending, outcome.status, &*stdout), (Ending::Finished, None, "ok\n"));
    // It exits with 3 while its byte is still on the line.
    let desk = Desk::with("75 89 20 75 8d fd 75 98 50 d2 8e 75 99 21 90 ff ff 74 65 f0 74 03 f0 80 fe");
    let (outcome, stdout) = embed(&desk, &[], |_| {});
    assert_eq!((outcome.ending, outcome.status, &*stdout), (Ending::Finished, Some(3), "!"));
    assert!(
        matches!(embed(&Desk::with("12 00 00"), &[], |_| {}).0.ending, Ending::Fault(why) if why.contains("Stack overflow"))
    );
}

#[test]
fn a_return_from_main_ends_the_run() {
    if !have("sdcc") {
        return;
    }
    for (source, status) in [("int main(void) { return 5; }", Some(5)), ("void main(void) {}", None)] {
        let desk = Desk::new();
        desk.compile("--debug", source);
        let (outcome, _) = embed(&desk, &[], |_| {});
        assert_eq!((outcome.ending, outcome.status), (Ending::Finished, status));
    }
}

#[test]
fn limits() {
    let desk = Desk::with(COUNTS);
    let (outcome, _) = embed(&desk, &[], |embedding| embedding.run_for = Some(Duration::from_millis(3)));
    assert!(outcome.ending == Ending::Finished && (Clocks(36_000)..Clocks(36_024)).contains(&outcome.clocks));
    let (outcome, stdout) = embed(&desk, &["run\n# more\necho a\n", "echo b"], |_| {});
    assert!(
        matches!(outcome.ending, Ending::TimeLimit(place) if place.pc < 5 && (1.0..1.001).contains(&place.seconds))
    );
    assert_eq!(outcome.unreached.iter().map(ToString::to_string).collect::<Vec<_>>(), ["0.cmd:3", "1.cmd:1"]);
    assert_eq!(stdout, "run\nSimulation started, PC=0x000000\n");
    let (outcome, _) =
        embed(&desk, &[], |embedding| (embedding.limit, embedding.deadline) = (None, Some(Instant::now())));
    assert!(matches!(outcome.ending, Ending::Deadline(_)));
    let (outcome, stdout) =
        embed(&desk, &["dch 0 0xffff >out/dump\ndch 0 0xffff"], |embedding| embedding.output_cap = 1000);
    assert_eq!((outcome.ending, stdout.len() + desk.read("real-out/dump").len()), (Ending::OutputCap, 1000));
}

#[test]
fn early_exits_are_noticed() {
    let unreached = |scripts: &[&str]| embed(&Desk::with(COUNTS), scripts, |_| {}).0.unreached.len();
    assert_eq!(unreached(&["quit\n# done\n", "kill\nquit"]), 0);
    assert_eq!(unreached(&["quit; echo a"]), 1);
    assert_eq!(unreached(&["kill", "echo a"]), 1);
}

#[test]
fn scripts_write_only_under_out() {
    let (desk, elsewhere) = (Desk::with(COUNTS), Desk::new());
    fs::create_dir(desk.path("real-out")).unwrap();
    std::os::unix::fs::symlink(elsewhere.path(""), desk.path("real-out/folder")).unwrap();
    std::os::unix::fs::symlink(elsewhere.path("file"), desk.path("real-out/link")).unwrap();
    for path in [
        "file",
        "out/../file",
        "out/folder/file",
        "out/folder/new/file",
        "out/link",
        elsewhere.path("file").to_str().unwrap(),
    ] {
        let script =
            format!("echo a >{path}\nset hw simif fout {path}\nset hw uart out {path}\nset hw uart file {path}");
        assert_eq!(embed(&desk, &[&script], |_| {}).0.results.errors, 4, "{path}");
    }
    assert!(!desk.path("file").exists() && fs::read_dir(elsewhere.path("")).unwrap().next().is_none());
    let (outcome, stdout) = embed(&desk, &["echo version >./out/a/b\nexec out/a/b\nstate\nsim_real_time"], |_| {});
    assert!(outcome.results.errors == 0 && desk.read("real-out/a/b") == "version\n");
    assert!(stdout.contains("version\nblessim\n") && stdout.ends_with("stopped\nsim_real_time\n0\n"), "{stdout}");
}
