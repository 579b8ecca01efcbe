//! What is read from the files that SDCC leaves beside an image.

use std::fs;
use std::path::Path;

use blessim_core::image::Image;
use blessim_core::{Machine, Names, Setup};
use blessim_program::{CodeMap, Location, Program, Storage, Type};
use blessim_s51::{IRAM, ROM, SFR};

use blessim_testing::have;

use crate::{model, sdcc};

const MAIN: &str = "\
struct node { int key; unsigned low : 3; signed mid : 6; struct node *next; char grid[2][3]; } head;
__bit flag;
__sbit __at(0x91) LED;
__xdata long long wide;
static char twin;
static int leaf(int x, int y) {
    static char count;
    count++;
    return x + y;
}
int a_function_whose_name_the_map_must_cut(char a) __reentrant {
    volatile long local = a;
    return leaf(local, twin);
}
void main(void) {}
";
const OTHER: &str = "static char twin; static __bit second; void other(void) { second = twin; }";

fn build(folder: &Path, main: &str, flags: &str) -> Program {
    fs::write(folder.join("main.c"), main).unwrap();
    fs::write(folder.join("other.c"), OTHER).unwrap();
    sdcc(folder, &format!("{flags} -c other.c"));
    sdcc(folder, &format!("{flags} main.c other.rel"));
    let mut program = Program::new(model("C52"));
    program.add_image(&folder.join("main.ihx"));
    program
}

#[test]
fn a_debug_build_gives_types_scopes_and_lines() {
    if !have("sdcc") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let program = build(folder.path(), MAIN, "--debug");
    let symbol = |name| program.symbol(name).unwrap();
    let ty = |name| symbol(name).ty.clone().unwrap();

    let Type::Record(node) = ty("head") else { panic!("head is a struct") };
    let members: Vec<_> = node.get().members().iter().map(|m| format!("{} {} {}", m.offset, m.ty, m.name)).collect();
    assert_eq!(
        members,
        ["0 int16_t key", "2 uint8_t low", "3 int8_t mid", "4 struct node * next", "7 uint8_t[2][3] grid"]
    );
    assert_eq!((ty("wide").to_string(), symbol("wide").storage), ("int64_t".into(), Storage::External));
    assert_eq!((symbol("flag").address, symbol("second").address), (0, 1));
    assert_eq!(program.name(IRAM.cell(0x20), Some(1)), Some("second"));
    assert_eq!(program.name(SFR.cell(0x90), Some(1)), Some("LED"));
    assert_eq!(program.name(ROM.cell(symbol("_main").address), None), Some("main"));

    assert_eq!(program.symbol("twin").unwrap_err().to_string(), "twin is ambiguous: write main::twin or other::twin");
    assert_ne!(symbol("main::twin").cell, symbol("other::twin").cell);
    assert_eq!(symbol("leaf::y").cell, symbol("leaf_PARM_2").cell);
    assert!(program.symbol("count").is_err() && program.symbol("leaf::count").is_ok());

    let long = symbol("a_function_whose_name_the_map_must_cut");
    let function = program.function_at(long.address + 1).unwrap();
    assert_eq!(function.addresses, long.address..symbol("main").address);
    assert_eq!(function.locals.iter().find(|local| local.name == "local").unwrap().location, Location::Stack(1));
    assert_eq!(program.line_at(long.address).map(|line| (&*line.file, line.line)), Some(("main.c", 11)));
    assert_eq!(&*program.assembler_lines().before(symbol("other").address).unwrap().file, "other");
    assert_eq!(program.problems(), [""; 0]);
}

#[test]
fn files_left_by_an_earlier_build_are_not_used() {
    if !have("sdcc") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    build(folder.path(), MAIN, "--debug");
    let program = build(folder.path(), MAIN, "--model-large");
    let head = program.symbol("head").unwrap();
    assert_eq!(head.storage, Storage::External);
    assert!(program.problems()[0].starts_with("main.cdb was not used"), "{:?}", program.problems());
}

#[test]
fn a_project_named_after_sdcc_keeps_the_modules_in_its_lib_folder() {
    if !have("sdcc") {
        return;
    }
    let top = tempfile::tempdir().unwrap();
    let folder = top.path().join("blink-sdcc");
    fs::create_dir_all(folder.join("lib")).unwrap();
    fs::write(folder.join("main.c"), MAIN).unwrap();
    fs::write(folder.join("lib/other.c"), OTHER).unwrap();
    sdcc(&folder, "-c lib/other.c -o lib/");
    sdcc(&folder, "main.c ../blink-sdcc/lib/other.rel");
    let mut program = Program::new(model("C52"));
    program.add_image(&folder.join("main.ihx"));
    assert!(
        program.modules().iter().flatten().flat_map(|module| &module.files).any(|file| file.ends_with("lib/other.c"))
    );
}

#[test]
fn locals_of_one_name_are_numbered_and_statics_are_told_from_the_rest() {
    if !have("sdcc") {
        return;
    }
    let source = "void other(void);
        int f(int a, int b) { static int n; volatile int v = a; other(); { static int n; v += n++; } return v + b + n++; }
        void main(void) {}";
    let folder = tempfile::tempdir().unwrap();
    let program = build(folder.path(), source, "--debug");
    assert_eq!(program.symbol("f::n").unwrap_err().to_string(), "f::n is ambiguous: write f::n::1 or f::n::2");
    let [first, second, b, v] = ["f::n::1", "f::n::2", "f::b", "f::v"].map(|name| program.symbol(name).unwrap());
    assert!(first.address < second.address && program.symbol("f::n::3").is_err());
    assert_eq!([first, second, b, v].map(|local| program.is_static_local(local)), [true, true, false, false].map(Some));
}

#[test]
fn a_static_is_one_in_each_model_wherever_it_is_declared() {
    if !have("sdcc") {
        return;
    }
    let source = "void other(void);
        void f(char a, char b) {
            char i; static char n; static __xdata char x; static __idata char y; static __bit z;
            for (i = a; i < b; i++) { other(); n++; x++; y++; z = !z; }
        }
        void g(char a) __reentrant { static char n; other(); n += a; }
        void main(void) {}";
    for model in ["model-small", "model-medium", "model-large", "stack-auto"] {
        let folder = tempfile::tempdir().unwrap();
        let program = build(folder.path(), source, &format!("--debug --{model}"));
        for name in ["f::n", "f::x", "f::y", "f::z", "g::n"] {
            assert_eq!(program.is_static_local(program.symbol(name).unwrap()), Some(true), "{name}, {model}");
        }
    }
}

#[test]
fn a_source_file_is_told_from_its_namesake_and_tells_of_statics() {
    if !have("sdcc") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    for (name, body) in [("left", "static char last; volatile char copy = 1; last = copy;"), ("right", "")] {
        fs::create_dir(folder.path().join(name)).unwrap();
        let text = format!("static void own(void) {{}}\nvoid {name}(void) {{ {body} own(); }}\n");
        // Their lines must differ in number, or the linker's labels for them would collide.
        fs::write(folder.path().join(name).join("part.h"), if body.is_empty() { format!("\n\n{text}") } else { text })
            .unwrap();
        fs::write(folder.path().join(format!("{name}.c")), format!("#include \"{name}/part.h\"\n")).unwrap();
        sdcc(folder.path(), &format!("--debug -c {name}.c -o {name}/"));
    }
    fs::write(folder.path().join("main.c"), "void main(void) {}").unwrap();
    sdcc(folder.path(), "--debug main.c left/left.rel right/right.rel");
    let (path, mut machine) = (folder.path().join("main.ihx"), Machine::new(model("C52"), Setup::default()));
    let (image, mut program) = (Image::read_hex(&path, &path).unwrap(), Program::new(machine.model()));
    image.load(&mut machine).unwrap();
    program.add_loaded_image(&path, Some(image));

    let ranges = CodeMap::default().ranges(&machine, &program);
    for name in ["left", "right"] {
        let own = program.symbol(&format!("{name}::own")).unwrap().address;
        let expected = blessim_host::real_path(folder.path().join(name).join("part.h")).ok();
        assert_eq!(ranges.at(own).unwrap().file.path, expected);
    }
    assert_eq!(program.is_static_local(program.symbol("left::last").unwrap()), Some(true));
    assert_ne!(program.is_static_local(program.symbol("left::copy").unwrap()), Some(true));
}
