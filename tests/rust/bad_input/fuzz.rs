//! Damaged copies of this repository's own test files. None may cause a panic or outlast its deadline.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use blessim_console::{Embedding, Outcome, parse_flags};
use blessim_core::Family;
use blessim_core::backend::Engine;
use blessim_core::image::{Image, to_hex};
use proptest::prelude::*;

use super::mutation::{Mutation, fuzz};
use crate::console::Desk;
use crate::support::for_all;

const S51: &Family = &blessim_s51::FAMILY;
const Z80: &Family = &blessim_z80::FAMILY;

fn ours(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The files under a folder that have one of these extensions, in name order.
fn files(folder: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| !path.ends_with("out"));
    paths.sort();
    let wanted = |path: &Path| path.extension().is_some_and(|it| extensions.iter().any(|&extension| it == extension));
    let under = |path: PathBuf| if path.is_dir() { files(&path, extensions) } else { vec![path] };
    paths.into_iter().flat_map(under).filter(|path| wanted(path)).collect()
}

fn damaged(mutation: &Mutation, seeds: &[PathBuf]) -> (PathBuf, Vec<u8>) {
    let seed = mutation.seed.get(seeds);
    (seed.clone(), mutation.apply(&fs::read(seed).unwrap()))
}

/// Runs a script, and gives the outcome and all that was printed.
fn session(desk: &Desk, script: &[u8], adjust: impl FnOnce(&mut Embedding)) -> (Outcome, Vec<u8>) {
    desk.write("script", script);
    fs::create_dir_all(desk.path("out")).unwrap();
    let flags = parse_flags(S51, &[""; 0], "".as_ref()).unwrap().0;
    let mut embedding = Embedding {
        engine: Engine::Interpret,
        scripts: vec![desk.path("script")],
        output_cap: 1 << 18,
        limit: Some(Duration::from_millis(50)),
        deadline: Some(Instant::now() + Duration::from_secs(2)),
        baseline: Some(desk.path("baseline")),
        ..Embedding::new(S51, blessim_jit::backend, flags, desk.path(""))
    };
    adjust(&mut embedding);
    let printed = File::create(desk.path("printed")).unwrap();
    let outcome = embedding.run(Box::new(printed.try_clone().unwrap()), Box::new(printed));
    let late = embedding.deadline.map(|deadline| deadline.elapsed());
    assert!(late < Some(Duration::from_secs(20)), "it went on long after its deadline");
    (outcome, fs::read(desk.path("printed")).unwrap())
}

/// The simulator that a path of ours is meant for.
fn family_of(path: &Path) -> &'static Family {
    if path.strip_prefix(ours("")).unwrap().iter().any(|part| part == "z80") { Z80 } else { S51 }
}

/// A few paragraphs of a script, so that the damage is dense and the run short.
fn excerpt(mutation: &Mutation, script: &Path) -> Vec<u8> {
    let text = String::from_utf8_lossy(&fs::read(script).unwrap()).into_owned();
    // `header` would start the compiler.
    let lines = text.lines().filter(|line| !line.starts_with('#') && !line.contains("header"));
    let text: String = lines.flat_map(|line| [line, "\n"]).collect();
    let paragraphs: Vec<_> = text.split_inclusive("\n\n").collect();
    let chosen = mutation.part.index(paragraphs.len());
    [paragraphs[0], if chosen == 0 { "" } else { paragraphs[chosen] }].concat().into_bytes()
}

fn scripts_under(cases: u32, folders: &[&str]) {
    let (desk, scripts) = (Desk::new(), folders.iter().flat_map(|folder| files(&ours(folder), &["cmd"])));
    let seeds: Vec<_> = scripts
        .flat_map(|script| {
            let images = files(script.parent().unwrap(), &["ihx"]).into_iter().map(Some);
            let images: Vec<_> = if images.len() == 0 { vec![None] } else { images.collect() };
            images.into_iter().map(move |image| (script.clone(), image))
        })
        .collect();
    let make = |mutation: &Mutation| {
        let seed = mutation.seed.get(&seeds);
        (seed, mutation.apply(&excerpt(mutation, &seed.0)))
    };
    fuzz(cases, make, |(path, image), script| {
        session(&desk, script, |embedding| {
            embedding.family = family_of(image.as_ref().unwrap_or(path));
            embedding.folder = path.parent().unwrap().into();
            embedding.images.extend(image.iter().map(Into::into));
        });
    });
}

#[test]
fn commands_and_expressions() {
    let folders = ["tests/core/console", "tests/s51/console", "tests/s51/vcd", "tests/z80/console", "tests/z80/attach"];
    scripts_under(100, &folders);
}

#[test]
fn the_test_language() {
    scripts_under(40, &["tests/core/unit", "tests/s51/unit", "tests/z80/unit"]);
}

#[test]
fn source_level_commands() {
    scripts_under(10, &["tests/core/source"]);
}

#[test]
fn images() {
    let seeds = files(&ours("tests/core/console"), &["ihx"]);
    let make = |mutation: &Mutation| {
        let (path, text) = damaged(mutation, &seeds);
        // Half get right checksums and lengths, so that the damage goes further in.
        (path, if mutation.part.index(2) == 0 { text } else { with_right_sums(&text) })
    };
    fuzz(100, make, |path, text| {
        let family = family_of(path);
        let mut machine = crate::support::machine(family, family.models[0].names[0], Engine::Interpret);
        if let Err(error) = Image::parse_hex(text, "fw.ihx".as_ref()).and_then(|image| image.load(&mut machine)) {
            assert!(error.to_string().starts_with("fw.ihx"), "{error}");
        }
    });
}

fn with_right_sums(text: &[u8]) -> Vec<u8> {
    let record = |line: &[u8]| {
        let digits: Vec<_> = line.iter().filter_map(|&byte| char::from(byte).to_digit(16)).collect();
        let mut bytes: Vec<_> = digits.chunks_exact(2).map(|pair| (pair[0] << 4 | pair[1]) as u8).take(260).collect();
        bytes.pop();
        bytes[0] = bytes.len().checked_sub(4)? as u8;
        bytes.push(bytes.iter().fold(0, |sum, &byte| u8::wrapping_sub(sum, byte)));
        Some(format!(":{}\n", bytes.iter().map(|byte| format!("{byte:02X}")).collect::<String>()))
    };
    text.split(|&byte| byte == b'\n').filter_map(record).collect::<String>().into()
}

#[test]
fn debug_files() {
    let builds = ["small", "stack-auto", "z80"].map(|build| ours("tests/core/unit/pinned").join(build));
    let seeds: Vec<_> = builds.iter().flat_map(|build| files(build, &["cdb", "map", "rst", "decl", "mem"])).collect();
    let script = ours("tests/core/unit/1-values.cmd");
    let make = |mutation: &Mutation| {
        let (path, bytes) = damaged(mutation, &seeds);
        ((path, String::from_utf8(excerpt(mutation, &script)).unwrap()), bytes)
    };
    fuzz(30, make, |(path, script), bytes| {
        let desk = Desk::new();
        for file in fs::read_dir(path.parent().unwrap()).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), desk.0.path().join(file.file_name())).unwrap();
        }
        fs::write(desk.0.path().join(path.file_name().unwrap()), bytes).unwrap();
        let script =
            format!("{script}\nreset\nbreak main\nrun\nstep 9\nbacktrace\ninfo locals\ndc main\ninfo variables\n");
        session(&desk, script.as_bytes(), |embedding| {
            (embedding.family, embedding.images) = (family_of(path), vec!["image.ihx".into()]);
            embedding.analysis.coverage = true;
        });
    });
}

#[test]
fn symbols_of_the_linker_alone() {
    let desk = Desk::with(crate::console::COUNTS);
    let seed = b"DEF s_CSEG 0x0\nDEF l_CSEG 0x5\nDEF _main 0x0\nDEF _count 0x3\nDEF s_DSEG 0x8\nLOAD fw.ihx\n";
    fuzz(
        30,
        |mutation| ((), mutation.apply(seed)),
        |(), symbols| {
            desk.write("fw.noi", symbols);
            let script = b"break count\nrun\ndc main main+4\nbacktrace\nexpr &count\n";
            session(&desk, script, |embedding| embedding.images.push("fw.ihx".into()));
        },
    );
}

#[test]
fn waveforms() {
    let (desk, seeds) = (Desk::with(crate::console::COUNTS), files(&ours("tests/s51/vcd-input"), &["vcd"]));
    fuzz(
        60,
        |mutation| damaged(mutation, &seeds),
        |_, waveform| {
            desk.write("in.vcd", waveform);
            let script = b"set hw vcd input in.vcd\nset hw vcd start\nstep 1 ms\ninfo hw vcd\n";
            session(&desk, script, |embedding| embedding.images.push("fw.ihx".into()));
        },
    );
}

#[test]
fn tables() {
    let (desk, seeds) = (Desk::new(), files(&ours("tests/core/unit/tables"), &["csv", "tsv", "xlsx"]));
    fuzz(
        60,
        |mutation| damaged(mutation, &seeds),
        |_, table| {
            desk.write("table", table);
            session(
                &desk,
                b"for row in \"table\"\nprint row\nend\nfor row in \"table\"\nprint row.v + 1\nend\n",
                |_| {},
            );
        },
    );
}

#[test]
fn random_bytes_run_alike_on_both_tiers() {
    let chips: Vec<_> =
        [S51, Z80].iter().flat_map(|&family| family.models.iter().map(move |it| (family, it))).collect();
    let (desk, cases) = (Desk::new(), chips.len() as u32);
    let script = b"set error stack off\nset error unknown_code off\nset error memory off\n\
                   step 40\nstep 20 us\nstate\ndc\nhistory\nbacktrace\n";
    let turn = std::cell::Cell::new(0);
    for_all(cases, prop::collection::vec(any::<u8>(), 512), |code| {
        let (family, model) = chips[turn.replace(turn.get() + 1) % chips.len()];
        desk.write("fw.ihx", to_hex(0, &code, 16));
        let [interpreted, compiled] = [Engine::Interpret, Engine::Compile].map(|engine| {
            let (outcome, printed) = session(&desk, script, |embedding| {
                (embedding.family, embedding.engine, embedding.deadline) = (family, engine, None);
                embedding.flags =
                    parse_flags(embedding.family, &["fw.ihx", "-t", model.names[0]], "".as_ref()).unwrap().0;
            });
            assert!(outcome.clocks.0 > 0, "{}", outcome.ending);
            String::from_utf8_lossy(&printed).into_owned()
        });
        assert_eq!(interpreted, compiled, "{}", model.names[0]);
    });
}

#[test]
fn a_memory_summary_with_a_row_at_the_last_address() {
    let desk = Desk::new();
    for name in ["image.ihx", "image.map"] {
        fs::copy(ours("tests/core/unit/pinned/small").join(name), desk.path(name)).unwrap();
    }
    desk.write("image.mem", "0xFFFFFFFF:|a|a|\n");
    let (outcome, _) = session(&desk, b"break main\nrun\n", |embedding| embedding.images.push("image.ihx".into()));
    assert_eq!((outcome.results.errors, outcome.ending), (0, blessim_console::Ending::Finished));
}
