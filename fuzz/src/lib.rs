//! What the targets share.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{fs, io};

use blessim_console::{Embedding, parse_flags};
use blessim_core::image::Image;
use blessim_core::{Family, Model};
use blessim_program::{Callee, Program, code_in};
use tempfile::TempDir;

/// An 8051, which all of Keil's files are for.
pub fn mcs51() -> &'static Model {
    &blessim_s51::FAMILY.models[0]
}

/// The family that the first byte of an input stands for, from `0`, and the rest of the input.
pub fn with_family(input: &[u8]) -> Option<(&'static Family, &[u8])> {
    let (first, rest) = input.split_first()?;
    Some(([&blessim_s51::FAMILY, &blessim_z80::FAMILY, &blessim_stm8::FAMILY][usize::from(first % 3)], rest))
}

/// Runs a script as a test does, in the folder of [`write`].
pub fn run(family: &'static Family, args: &[&str], script: &[u8]) {
    let script = write("test.cmd", script);
    let folder = script.with_file_name("");
    fs::create_dir_all(folder.join("out")).unwrap();
    let Ok((flags, _)) = parse_flags(family, args, &folder) else { return };
    let embedding = Embedding {
        scripts: vec![script],
        output_cap: 1 << 16,
        limit: Some(Duration::from_millis(2)),
        deadline: Some(Instant::now() + Duration::from_millis(200)),
        ..Embedding::new(family, |_| None, flags, folder)
    };
    embedding.run(Box::new(io::sink()), Box::new(io::sink()));
}

/// Writes a file, deep enough in a folder of its own that no search around it finds anything else.
pub fn write(name: &str, contents: &[u8]) -> PathBuf {
    static ROOT: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
    let folder = ROOT.path().join("a/b/c");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(name), contents).unwrap();
    folder.join(name)
}

/// Loads a file as the debugger does, and asks for all that is in it.
pub fn load(name: &str, contents: &[u8], model: &'static Model) {
    let path = write(name, contents);
    examine(&path, code_in(contents).and_then(Result::ok).map(|code| Image::of_runs(code, &path)), model);
}

/// Asks for all that the debug files of an image know.
pub fn examine(path: &Path, image: Option<Image>, model: &'static Model) {
    let mut program = Program::new(model);
    program.add_loaded_image(path, image);
    let program = &program;
    black_box((program.segments(), program.c_lines(), program.assembler_lines(), program.declarations().count()));
    for symbol in program.symbols() {
        black_box(program.type_of(symbol).map(|ty| (ty.size(), ty.to_string())));
        if let Some(signature) = program.prototype(symbol) {
            _ = black_box(Callee { program, symbol, signature: &signature }.convention());
        }
    }
}
