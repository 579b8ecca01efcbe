//! Images with code in banks.

use super::Suite;
use crate::support::have;

#[test]
fn banks_are_told_apart() {
    if !have("sdcc") {
        return;
    }
    let s51 = (
        "s51",
        "",
        "-mmcs51",
        "-Wl-r -Wl-bBANK1=0x18000 -Wl-bBANK2=0x28000",
        ["--codeseg BANK1", "--codeseg BANK2 --constseg BANK2"],
    );
    let z80 = (
        "z80",
        "'--banks', 'outputs[0x10]'",
        "-mz80",
        "-Wl-b_CODE_1=0x14000 -Wl-b_CODE_2=0x24000",
        ["-DBANK=1", "-DBANK=2"],
    );
    for ((mcu, args, port, placing, [one, two]), debug) in
        [s51, z80].into_iter().flat_map(|it| [(it, ""), (it, "--debug")])
    {
        let suite = Suite::new();
        suite.shell(&format!(
            "cp \"$ROOT\"/tests/rust/driver/_banks/* .; mkdir -p tests/t; mv test.cmd tests/t; cc='sdcc {port} {debug}'
             $cc -c main.c; $cc -c {one} one.c; $cc -c {two} two.c; $cc {placing} main.rel one.rel two.rel"
        ));
        suite.put("blessim.toml", format!("mcu = '{mcu}'\nargs = [{args}]\nimage = 'main.ihx'\nbaseline = 'none'"));
        let said = suite.check("test --profile --lcov lcov", 0, "7 passed");
        let printed = suite.read("tests/t/out/stdout");
        let frames: Vec<_> =
            printed.lines().filter_map(|line| line.strip_prefix('#')?.split_once("  ")).map(|it| it.1).collect();
        let callers = ["one at one.c:7", "main at main.c:24"];
        let deepest = ["common at main.c:19", "near at two.c:17", "two at two.c:8"];
        assert_eq!(
            frames,
            [&["two at two.c:6"][..], &callers, &deepest, &callers, &callers].concat(),
            "{port} {debug}"
        );
        let coverage = suite.read("lcov");
        assert!(["DA:7,1", "DA:16,1", "DA:17,1"].iter().all(|line| coverage.contains(line)), "{coverage}");
        assert!(["one", "two", "near"].iter().all(|name| said.split_whitespace().any(|word| word == *name)), "{said}");
    }
}
