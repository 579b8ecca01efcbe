//! Keil's objects and maps, as a small writer makes them, and SDCC's `.omf`.

mod meter;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use blessim_testing::keil::{Project, bl51_map, lx51_map, omf2, omf51, record};
use blessim_testing::{for_all, have};
use tempfile::TempDir;

const HEX: &str = "Objects/meter.hex";
const OBJECT: &str = "Objects/meter";
const MAP: &str = "Listings/METER.M51";
const SCRIPT: &str = include_str!("keil/script.txt");

/// What µVision keeps of the compiler's command line, which a map lacks.
const SETTINGS: &str = r"<Target><TargetName>a</TargetName><OutputName>meter</OutputName><MemoryModel>0</MemoryModel>
<C51><Define>RANGE=250</Define><IncludePath>.\INC</IncludePath></C51><FilePath>.\USER\main.c</FilePath></Target>";

struct Folder(TempDir);

impl Folder {
    /// The sources and the HEX file of the project, with some more files.
    fn with(files: &[(&str, Vec<u8>)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        let usual = [(HEX, meter::project().hex().into()), ("meter.uvproj", SETTINGS.into())];
        meter::sources().iter().chain(&usual).chain(files).for_each(|(name, bytes)| folder.write(name, bytes));
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Whether blessim succeeds, and all that it says.
    fn run(&self, arguments: &[&str]) -> (bool, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_blessim"));
        let output = command.args(arguments).current_dir(&self.0).output().unwrap();
        (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into())
    }

    fn console(&self, image: &str, script: &str) -> (bool, String) {
        self.write("script.cmd", script);
        self.run(&["s51", "-t", "8052", "-q", "-e", "exec \"script.cmd\"", image])
    }
}

#[track_caller]
fn assert_shows((is_ok, output): (bool, String), should_be_ok: bool, texts: &[&str]) {
    let missing: Vec<_> = texts.iter().filter(|text| !output.contains(**text)).collect();
    assert!(is_ok == should_be_ok && missing.is_empty(), "succeeded: {is_ok}, missing: {missing:?}\n{output}");
}

/// Each way in which the project may come, with the image to load.
fn forms() -> Vec<(Folder, &'static str)> {
    let project = meter::project();
    let (object, map) = ((OBJECT, omf51(&project)), (MAP, bl51_map(&project).into_bytes()));
    vec![
        (Folder::with(&[object.clone(), map.clone()]), OBJECT),
        (Folder::with(&[object]), HEX),
        (Folder::with(&[("Objects/meter.omf", omf2(&project))]), "Objects/meter.omf"),
        (Folder::with(&[(OBJECT, omf2(&project))]), HEX),
        (Folder::with(&[map]), HEX),
        (Folder::with(&[("Listings/meter.map", lx51_map(&project).into())]), HEX),
    ]
}

#[test]
fn calls_stubs_and_values_follow_keils_conventions() {
    for (n, (folder, image)) in forms().into_iter().enumerate() {
        let (is_ok, output) = folder.console(image, SCRIPT);
        assert!(is_ok && output.contains("invert(1) = 0"), "form {n}\n{output}");
    }
}

#[test]
fn the_debugger_finds_lines_locals_and_callers() {
    let script = "spy sensor\nbreak meter.h:7\nrun\nbt\nlocals 1\nout\nover\nlocals\nlist Main.c:6\nover\nprint mode\n";
    let shown = [
        "sensor(2)",
        "#0  sensor at meter.h:7\n#1  measure at Main.c:16\n#2  main at Main.c:66",
        "gain = 256",
        "raw = 2",
        "当前的工作模式",
        "measure at Main.c:18",
        "IDLE",
    ];
    forms().into_iter().for_each(|(folder, image)| assert_shows(folder.console(image, script), true, &shown));
}

#[test]
fn parameters_are_shown_in_registers_and_on_the_reentrant_stack() {
    let folder = Folder::with(&[(OBJECT, omf51(&meter::project()))]);
    let script =
        "break measure\nrun\nprint gain\nlocals\nbreak Main.c:40\nrun\nlocals\nbreak mix\ncall mix(5, 6, 7)\nlocals\n";
    assert_shows(
        folder.console(OBJECT, script),
        true,
        &["\n256\n", "gain = 256 (in registers)", "n = 21", "a = 5 (in r7)"],
    );
}

#[test]
fn a_suite_has_coverage_a_profile_and_an_ending() {
    let project = meter::project();
    let folder = Folder::with(&[(OBJECT, omf51(&project)), (MAP, bl51_map(&project).into())]);
    folder.write("blessim.toml", "");
    for test in ["calls", "runs"] {
        folder.write(&format!("tests/s51/{test}/test.toml"), include_str!("keil/settings.toml"));
    }
    folder.write("tests/s51/calls/test.cmd", SCRIPT);
    assert_shows(folder.run(&["test", "--bless"]), true, &[]);
    assert_shows(folder.run(&["test", "--coverage", "--profile"]), true, &["User/Main.c", "Inc/meter.h", "measure"]);
    assert_shows(folder.run(&["test", "--lcov", "lcov.info", "runs"]), true, &[]);
    let lcov = fs::read_to_string(folder.0.path().join("lcov.info")).unwrap();
    assert_shows(folder.run(&["mutate"]), false, &["was built by Keil C51, which blessim cannot run"]);
    assert!(lcov.contains("\nDA:17,1\n") && lcov.contains("\nDA:19,0\n"), "{lcov}");
}

#[test]
fn shared_code_is_its_callers_and_main_may_return_nothing() {
    // `main` calls two bytes with no name, which load the first argument and run on into `measure`.
    let mut project = meter::project();
    project.other_code.push((0x7e, vec![0x7f, 3]));
    let main = &mut project.functions.last_mut().unwrap().lines;
    (main[2].1, main[4].1) = (vec![0x7c, 1, 0x7d, 0, 0x12, 0, 0x7e], vec![0x22]);
    let folder = Folder::with(&[(OBJECT, omf51(&project)), (HEX, project.hex().into())]);
    assert_shows(
        folder.console(HEX, "break sensor\nrun\nbt\n"),
        true,
        &["#1  measure at Main.c:16\n#2  main at Main.c:66"],
    );

    folder.write("blessim.toml", "");
    folder.write("tests/s51/runs/test.toml", include_str!("keil/settings.toml"));
    assert_shows(folder.run(&["test", "--bless"]), true, &[]);
    let (is_ok, profile) = folder.run(&["test", "--profile"]);
    let has_one_call = |line: &str| line.trim_start().starts_with("1 ") && line.ends_with(" measure");
    assert!(is_ok && profile.lines().any(has_one_call) && !profile.contains("0x007e"), "{profile}");
}

#[test]
fn a_copy_of_a_project_is_not_out_of_date_but_an_edited_one_is() {
    for (delay, is_fresh) in [(Duration::from_millis(50), true), (Duration::from_secs(60), false)] {
        let folder = Folder::with(&[(OBJECT, omf51(&meter::project()))]);
        folder.write("blessim.toml", "");
        folder.write("tests/s51/runs/test.toml", include_str!("keil/settings.toml"));
        let [object, source] = [OBJECT, "User/Main.c"].map(|name| fs::File::open(folder.0.path().join(name)).unwrap());
        source.set_modified(object.metadata().unwrap().modified().unwrap() + delay).unwrap();
        assert_shows(folder.run(&["test", "--bless"]), is_fresh, if is_fresh { &[] } else { &["Main.c is newer"] });
    }
}

#[test]
fn a_map_alone_gives_names_and_lines() {
    let folder = Folder::with(&[(MAP, bl51_map(&meter::project()).into())]);
    fs::remove_dir_all(folder.0.path().join("User")).unwrap();
    assert_shows(folder.console(HEX, "break main.c:17\nrun\nbt\n"), true, &["#0  measure at main.c:17"]);
    assert_shows(folder.console(MAP, "print &measure\n"), true, &["measure"]);
}

#[test]
fn the_object_wins_over_a_source_that_has_changed() {
    let folder = Folder::with(&[(OBJECT, omf51(&meter::project()))]);
    folder.write("User/Main.c", "char total; char mix(char a);");
    assert_shows(folder.console(OBJECT, "call mix(0, 0x10000, 0)\nassert sizeof(total) == 2\n"), true, &["= 65536"]);
}

#[test]
fn what_lx51_leaves_of_a_removed_function_is_no_variable() {
    let folder = Folder::with(&[(OBJECT, omf2(&meter::project()))]);
    assert_shows(folder.console(OBJECT, "print left_over\n"), false, &["left_over"]);
}

#[test]
fn files_of_another_build_are_not_used() {
    let changed = |change: fn(&mut Vec<(u16, Vec<u8>)>)| {
        let mut project = meter::project();
        change(&mut project.functions[1].lines);
        project
    };
    let patched = changed(|lines| lines[0].1[1] = 0x17);
    let longer = changed(|lines| lines[0].1.push(0));
    let shorter = changed(|lines| lines[0].1.truncate(4));
    let shifted = changed(|lines| {
        lines[0].1.pop();
        lines[2].1.push(0);
    });
    let map = |project: &Project| (MAP, bl51_map(project).into_bytes());
    for (file, sign) in [
        ((OBJECT, omf51(&patched)), "the image has another byte at 0x0081"),
        ((OBJECT, omf2(&patched)), "the image has another byte at 0x0081"),
        (map(&longer), "the image has no code at 0x00a6"),
        (map(&shorter), "the image has more code, at 0x00a4"),
        (map(&shifted), "no instruction of the image starts at 0x0085"),
    ] {
        assert_shows(Folder::with(&[file]).console(HEX, "break Main.c:17\n"), false, &["is of another build", sign]);
    }
}

#[test]
fn a_damaged_file_is_named_with_what_is_wrong() {
    let (project, end) = (meter::project(), record(0x04, &[&[0, 0, 0, 0, 0]]));
    let (object, map) = (omf51(&project), bl51_map(&project));
    let mut flipped = object.clone();
    flipped[object.len() / 2] ^= 1;
    let started = |records: &[&[u8]]| [&record(0x02, &[&[0, 0xff, 0]])[..], &records.concat(), &end].concat();
    for (name, contents, problem) in [
        (OBJECT, object[..object.len() / 2].into(), "the object is cut off"),
        (OBJECT, omf2(&project)[..200].into(), "the object is cut off"),
        (OBJECT, flipped, "has a wrong checksum"),
        (OBJECT, started(&[]), "the object holds no code"),
        (OBJECT, started(&[&record(0x06, &[&[0, 1]])]), "of type 0x06, is malformed"),
        (OBJECT, started(&[&record(0x06, &[&[0, 0xff, 0xff, 1, 2]])]), "code beyond address 0xffff"),
        (OBJECT, started(&[&record(0x0e, &[])]), "has not been linked"),
        (OBJECT, started(&[&record(0x2e, &[])]), "has banks of code"),
        (MAP, map[..map.len() / 2].rsplit_once('\n').unwrap().0.into(), "the map is cut off"),
        (MAP, map.replace("LINE# 17", "LINE# l7").into(), "the map is damaged: line "),
        (MAP, "hello".into(), "this is not a map of BL51 or LX51"),
    ] {
        assert_shows(Folder::with(&[(name, contents)]).console(name, ""), false, &[name, problem]);
    }
    let beside = Folder::with(&[(OBJECT, object[..100].into())]);
    assert_shows(
        beside.console(HEX, "break Main.c:17\n"),
        false,
        &["meter was not used, because the object is cut off"],
    );
}

#[test]
fn a_map_may_have_been_saved_in_any_way() {
    let map = bl51_map(&meter::project());
    let wide = [0xfeff].into_iter().chain(map.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for contents in
        [wide, format!("\u{feff}{map}").into(), map.replace("\r\n", "\n").into(), map.replace("\r\n", "\r").into()]
    {
        assert_shows(Folder::with(&[(MAP, contents)]).console(HEX, "call invert(0)\n"), true, &["= 1"]);
    }
}

/// Changes a byte of a record's body, and mends its checksum.
fn with_byte(mut object: Vec<u8>, at: usize, value: u8) -> Vec<u8> {
    let (at, mut start) = (at % object.len(), 0);
    loop {
        let checksum = start + 2 + usize::from(u16::from_le_bytes([object[start + 1], object[start + 2]]));
        if at <= checksum {
            let at = at.clamp(start + 3, checksum);
            let old = std::mem::replace(&mut object[at], value);
            object[checksum] = object[checksum].wrapping_add(old).wrapping_sub(value);
            return object;
        }
        start = checksum + 1;
    }
}

#[test]
fn no_object_makes_its_reader_panic() {
    let (project, folder) = (meter::project(), Folder::with(&[]));
    let objects = [omf51(&project), omf2(&project)];
    let changes = proptest::collection::vec((0..10_000usize, proptest::num::u8::ANY), 1..4);
    for_all(100, (0..2usize, changes), |(format, changes)| {
        folder.write(
            OBJECT,
            changes.iter().fold(objects[format].clone(), |object, &(at, byte)| with_byte(object, at, byte)),
        );
        let mut program = blessim_program::Program::new(blessim_s51::FAMILY.model("8052").unwrap());
        program.add_image(&folder.0.path().join(OBJECT));
        program.symbols().iter().for_each(|symbol| _ = program.type_of(symbol).map(|ty| ty.size()));
        assert!(program.c_lines().all().is_sorted_by_key(|line| line.address));
    });
}

#[test]
fn sdccs_own_object_is_an_image() {
    if !have("sdcc") {
        return;
    }
    let folder = Folder(tempfile::tempdir().unwrap());
    let source = "enum { STEP = 3 };\n__xdata long total;\nint add(int n)\n{\n  total += n + STEP;\n  return n;\n}\n\
                  void main(void)\n{\n  add(1);\n  for (;;);\n}\n";
    folder.write("fw.c", source);
    assert!(Command::new("sdcc").args(["--debug", "fw.c"]).current_dir(&folder.0).status().unwrap().success());
    let script = "call add(0x100)\nassert result == 0x100 && total == 0x100 + STEP\nbreak fw.c:6\nrun\nbt\n";
    assert_shows(folder.console("fw.omf", script), true, &["#0  add at fw.c:6"]);

    let is_kept = |path: &Path| path.extension().is_some_and(|extension| extension == "c" || extension == "omf");
    let paths = fs::read_dir(&folder.0).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| !is_kept(path)).for_each(|path| fs::remove_file(path).unwrap());
    assert_shows(folder.console("fw.omf", script), true, &["#0  add at fw.c:6"]);
}
