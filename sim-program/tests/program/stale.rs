//! Debug files are used with their own image, and with no other.

use std::fs;
use std::path::Path;

use blessim_core::image::Image;
use blessim_program::Program;
use blessim_testing::have;

use crate::{model, sdcc};

const SOURCE: &str = "\
volatile char first, second;
static char hidden[3];
const char serial[] = { 0x51, 0x52, 0x53, 0x54 };
void set(char n) { second = hidden[n]; if (n) first = 1; }
int twice(int n) { return n + n + first; }
void main(void) { set(serial[1]); twice(3); for (;;); }
";

/// The same variables in another order, one more after them, and more code.
const SWAPPED: [&str; 2] = ["first, second", "second, first"];
const MORE_DATA: [&str; 2] = ["[3];", "[3]; char extra;"];
const MORE_CODE: [&str; 2] = ["first = 1;", "first = second = 2;"];

const CHIPS: [(&str, &str); 3] = [("C52", "-mmcs51"), ("Z80", "-mz80"), ("SM83", "-msm83")];

fn build(source: &str, flags: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("fw.c"), source).unwrap();
    sdcc(folder.path(), &format!("{flags} fw.c"));
    folder
}

fn image(folder: &Path) -> Image {
    Image::read_hex(&folder.join("fw.ihx"), Path::new("fw.ihx")).unwrap()
}

/// Whether the files in `folder` are taken to describe `image`.
fn is_trusted(chip: &str, folder: &Path, image: Image) -> bool {
    let mut program = Program::new(model(chip));
    program.add_loaded_image(&folder.join("fw.ihx"), Some(image));
    let is_stale = program.problems().iter().any(|problem| problem.starts_with("fw.ihx is of another build"));
    assert_eq!(program.symbol("first").is_err(), is_stale, "{:?}", program.problems());
    assert!(!is_stale || program.segments().is_empty() && program.c_lines().all().is_empty());
    !is_stale
}

#[test]
fn an_image_of_other_sources_is_told_by_whatever_files_there_are() {
    if !have("sdcc") {
        return;
    }
    for (chip, port) in CHIPS {
        let old = build(SOURCE, &format!("{port} --debug"));
        let edits = [SWAPPED, MORE_DATA, MORE_CODE];
        let new = edits.map(|[from, to]| image(build(&SOURCE.replace(from, to), &format!("{port} --debug")).path()));
        // Each step takes one more kind of file away, and says which of the edits still show.
        let steps = [("lk", [true; 3]), ("rel", [chip == "C52", true, true]), ("rst", [false, true, true])];
        for (extension, shows) in steps.into_iter().chain([("map", [false, false, true])]) {
            _ = fs::remove_file(old.path().join("fw").with_extension(extension));
            assert!(is_trusted(chip, old.path(), image(old.path())), "{chip} without .{extension}");
            for ((edit, new), _) in edits.iter().zip(&new).zip(shows).filter(|(_, shows)| *shows) {
                assert!(!is_trusted(chip, old.path(), new.clone()), "{chip} without .{extension}: {edit:?}");
            }
        }
    }
}

#[test]
fn a_padded_image_with_a_serial_number_is_still_the_same_build() {
    if !have("sdcc") {
        return;
    }
    for (chip, port) in CHIPS {
        let (folder, mut bytes) = (build(SOURCE, &format!("{port} --debug")), vec![0xff; 0x1000]);
        for (address, run) in image(folder.path()).runs() {
            bytes[address as usize..][..run.len()].copy_from_slice(run);
        }
        let serial = bytes.windows(4).position(|four| four == b"QRST").unwrap();
        bytes[serial..serial + 4].fill(0);
        assert!(is_trusted(chip, folder.path(), Image::binary(bytes, Path::new("fw.bin"), 0)), "{chip}");
    }
}

#[test]
fn a_module_that_was_compiled_again_but_not_linked_is_no_sign() {
    if !have("sdcc") {
        return;
    }
    for flags in ["", "--debug"] {
        let folder = build(SOURCE, flags);
        fs::write(folder.path().join("fw.c"), SOURCE.replace("n + n + first", "n + second + first")).unwrap();
        sdcc(folder.path(), &format!("{flags} -c fw.c"));
        assert!(is_trusted("C52", folder.path(), image(folder.path())), "{flags}");
    }
}

#[test]
fn the_cdb_of_an_earlier_link_is_told_by_its_statics_and_its_lines() {
    if !have("sdcc") {
        return;
    }
    let source = "static volatile char a, b;\nvoid main(void) { a = 1; b = 2; }\n";
    for (edited, is_same) in
        [(source.into(), true), (source.replace("a, b", "b, a"), false), (format!("\n{source}"), false)]
    {
        let folder = build(source, "--debug");
        fs::write(folder.path().join("fw.c"), &edited).unwrap();
        sdcc(folder.path(), "--debug -c fw.c");
        sdcc(folder.path(), "fw.rel");
        let mut program = Program::new(model("C52"));
        program.add_loaded_image(&folder.path().join("fw.ihx"), Some(image(folder.path())));
        let is_refused = program.problems().iter().any(|problem| problem.starts_with("fw.cdb was not used"));
        assert_eq!(is_refused, !is_same, "{edited}: {:?}", program.problems());
        assert!(program.symbol("main").is_ok());
    }
}
