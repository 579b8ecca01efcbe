//! `blessim init`.

use super::{REST, Suite, image};
use crate::support::have;

/// The manual's project, after some commands.
fn project(commands: &str) -> Option<Suite> {
    let suite = Suite::new();
    have("sdcc").then(|| suite.shell(&format!("cp -R \"$ROOT/tests/_docs/project/.\" .; {commands}")))?;
    Some(suite)
}

/// Starts a suite, and checks its settings and that its test passes.
#[track_caller]
fn check(suite: &Suite, settings: &[&str]) {
    let said = suite.check("init", 0, "The test passes");
    let written = suite.read("blessim.toml");
    assert!(settings.iter().all(|line| written.lines().any(|own| own == *line)), "{said}{written}");
    suite.check("test", 0, "1 passed");
}

#[test]
fn a_makefile_is_not_allowed_to_program_a_chip() {
    let flashing =
        "sed -i '1i all: build/main.hex\\n\\t./stcgal $<' Makefile; echo 'touch flashed' >stcgal; chmod +x stcgal";
    let Some(suite) = project(flashing) else { return };
    check(&suite, &["build = \"make build/main.hex\"", "image = \"build/main.hex\""]);
    assert!(!suite.path("flashed").exists());
    suite.check("new level --function level_percent", 0, "created");
    assert!(suite.read("tests/level/test.cmd").contains("stub adc_read returns 0"));
    suite.check("test level", 0, "1 passed");
}

#[test]
fn a_chip_that_is_not_chosen_is_not_guessed() {
    let Some(suite) = project("rm CMakeLists.txt") else { return };
    let choice = "#TARGET_MCU = EFM8BB1\nTARGET_MCU = OB38S003 # or EFM8BB1\n";
    let branch = "ifeq ($(TARGET_MCU), EFM8BB1)\nDRIVERS = efm8bb1\nendif\n";
    suite.put("Makefile", format!("{choice}{branch}{}", suite.read("Makefile")));
    suite.put("src/main.c", format!("/*\n#include <EFM8BB1.h>\n*/\n{}", suite.read("src/main.c")));
    let said = suite.check("init", 0, "The test passes");
    assert!(!said.contains("EFM8"), "{said}");
}

#[test]
fn cmake_is_given_its_toolchain_file() {
    let Some(suite) = project("rm Makefile") else { return };
    let build = "build = \"cmake -S . -B build '-DCMAKE_TOOLCHAIN_FILE=sdcc.cmake' && cmake --build build\"";
    check(&suite, &[build, "image = \"build/firmware.ihx\""]);
}

#[test]
fn platformio_names_the_clock_and_the_image() {
    let Some(suite) = project("rm Makefile CMakeLists.txt") else { return };
    let environments =
        "[env:pc]\nplatform = native\n[env:b]\nplatform = intel_mcs51\nboard_build.f_cpu = 22118400L ; fast\n";
    suite.put("platformio.ini", format!("\u{feff}{environments}").replace('\n', "\r\n"));
    suite.shell("mkdir -p .pio/build/b/src bin; cat >bin/pio; chmod +x bin/pio");
    let compile = "for m in main level; do sdcc -Iinclude -c src/$m.c -o .pio/build/b/src/$m.rel; done";
    suite.put("bin/pio", format!("#!/bin/sh\n{compile}; sdcc -o .pio/build/b/firmware.hex .pio/build/b/src/main.rel .pio/build/b/src/level.rel"));
    let path = format!("{}:{}", suite.path("bin").display(), std::env::var("PATH").unwrap());
    super::check(suite.command("init").env("PATH", path), 0, "The test passes");
    let written = suite.read("blessim.toml");
    assert!(
        written.contains("\"22.1184M\"") && written.contains("\nimage = \".pio/build/b/firmware.hex\""),
        "{written}"
    );
    suite.put("tests/a/test.cmd", "test \"t\"; call level_percent(); assert samples == 1; end");
    suite.check("test --frozen a", 0, "1 passed");
}

#[test]
fn loose_sources_are_built_by_the_driver() {
    let Some(suite) = project("rm Makefile CMakeLists.txt; mkdir tools; echo 'int main() { FILE *f; }' >tools/pack.c")
    else {
        return;
    };
    check(&suite, &["sources = [\"src/main.c\", \"src/level.c\"]", "cflags = [\"-Iinclude\"]"]);
}

#[test]
fn a_keil_project_leads_to_its_image() {
    let suite = Suite::new();
    let options =
        "<Device>STC89C52RC Series</Device><OutputDirectory>..\\obj\\</OutputDirectory><OutputName>App</OutputName>";
    suite.put("keil/app.uvproj", options);
    suite.put("keil/app.uvopt", "<CLK51>24000000</CLK51>");
    suite.put("OBJ/app.hex", image("", REST));
    check(&suite, &["image = \"OBJ/app.hex\""]);
    assert!(suite.read("blessim.toml").contains("chip = \"STC89C52RC\"\nclock = \"24M\"\n"));
}

#[test]
fn nothing_is_overwritten() {
    let suite = Suite::new();
    suite.check("init", 2, "found no firmware here");
    assert!(suite.files("").is_empty());
    suite.put("fw.hex", image("", REST));
    suite.put("tests/starts/notes", "mine");
    suite.put("tests/.gitignore", "mine");
    suite.check("init", 0, "created tests/starts-2/test.toml");
    let before = suite.files("");
    suite.check("init", 2, "blessim.toml: exists already");
    assert!(before == suite.files("") && suite.read("tests/.gitignore") == "mine");
}

#[test]
fn a_file_in_the_way_of_the_tests_leaves_room_for_a_second_try() {
    let Some(suite) = project("rm -rf tests; echo mine >tests") else { return };
    suite.check("init", 2, "tests: not a folder");
    suite.shell("mv tests notes");
    check(&suite, &[]);
}
