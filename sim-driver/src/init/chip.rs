//! Guessing the chip from the words of a project.

use std::cmp::Reverse;

use blessim_core::{Family, Model};
use blessim_program::sdcc::port;

use super::guess::{Guess, Guesses};
use super::project::{Project, text};
use crate::Families;
use crate::error::{Error, Result};

/// A word that starts a chip's name, or that a chip's name starts, must have this many letters in common with it.
const SHORTEST: usize = 5;

/// How the names of SDCC's ports start, as after `-m`.
const PORTS: [&str; 17] = [
    "mcs51", "z80", "z180", "ez80", "sm83", "stm8", "ds390", "ds400", "hc08", "s08", "pdk1", "pic1", "r2k", "r3k",
    "tlcs90", "mos6", "f8",
];

pub struct Chip {
    pub family: &'static Family,
    pub model: &'static Model,
    /// As `-t` takes it.
    pub name: Guess<String>,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
        .flat_map(|word| word.strip_prefix("-D").unwrap_or(word).split('-'));
    words.filter(|word| word.starts_with(char::is_alphabetic) && word.contains(char::is_numeric))
}

/// Only the names of the headers that a source includes, and of the macros that it defines with no value.
fn directives(source: Guess<String>) -> Guess<String> {
    let is_telling =
        |line: &&str| line.contains("include") || line.split_whitespace().count() == 2 && line.contains("define");
    Guess::new(
        source
            .value
            .lines()
            .filter(|line| line.trim_start().starts_with('#'))
            .filter(is_telling)
            .collect::<Vec<_>>()
            .join("\n"),
        source.why,
    )
}

pub fn guess(project: &Project, guesses: &Guesses, families: Families) -> Result<Chip> {
    let readmes = project.files(&project.root, &["md", "txt", "rst"]).filter(|file| {
        let is_above = file.parent().is_some_and(|folder| guesses.folder.starts_with(folder));
        is_above && file.file_stem().is_some_and(|name| name.eq_ignore_ascii_case("readme"))
    });
    let readmes = readmes.map(|file| Guess::new(text(file), project.shown(file)));
    let sources = project.sources(guesses);
    let uses_8051_keywords =
        sources.iter().any(|it| ["__sbit", "__xdata", "__code", "sbit "].iter().any(|word| it.value.contains(word)));
    let others: Vec<_> = sources.into_iter().map(directives).chain(readmes).collect();
    let clues = || guesses.clues.iter().chain(&others);

    // The linker's map and the compiler's flags are sure of the CPU.
    let all = || families.iter().flat_map(|&family| family.models.iter().map(move |model| (family, model)));
    let script = guesses.image.iter().map(|image| text(&project.root.join(&image.value).with_extension("lk")));
    let flags: String = guesses.clues.iter().map(|clue| format!("{}\n", clue.value)).chain(script).collect();
    let mut ports = flags
        .split(|c: char| c.is_whitespace() || "\"()=".contains(c))
        .filter_map(|word| word.strip_prefix("-m").or(Some(word.rsplit_once("sdcc/lib/")?.1)));
    let named_port = ports.find(|name| PORTS.iter().any(|start| name.starts_with(start)));
    let of_port = |name: &str| {
        let is_its =
            |model: &Model| [port(model).name, model.architecture.name()].contains(&name.trim_end_matches("-large"));
        all()
            .find(|(_, model)| is_its(model))
            .ok_or_else(|| Error(format!("the firmware is for SDCC's port {name}, which blessim does not simulate")))
    };
    let cpu = named_port.map(of_port).transpose()?.or(all().next().filter(|_| uses_8051_keywords));
    let possible = || all().filter(|(_, model)| cpu.is_none_or(|(_, cpu)| port(cpu).name == port(model).name));

    let exact =
        |word: &str| possible().find(|(family, model)| family.model(word).is_some_and(|it| std::ptr::eq(it, *model)));
    let shared = |word: &str, model: &Model| {
        let common =
            |name: &&str| name.bytes().zip(word.bytes()).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
        model.names.iter().map(common).max().unwrap_or(0)
    };
    let alike = |word: &str| {
        let nearest = possible().min_by_key(|(_, model)| Reverse(shared(word, model)));
        nearest.filter(|(_, model)| shared(word, model) >= SHORTEST)
    };
    // A name such as C52 or Z80 stands for a whole class of chips, so one that says more is preferred.
    let named = clues().find_map(|clue| {
        let telling = || words(&clue.value).filter(|word| word.len() >= SHORTEST);
        let sure = telling().find_map(|word| Some((exact(word)?, format!("{word} in {}", clue.why))));
        sure.or_else(|| {
            telling().find_map(|word| Some((alike(word)?, format!("the nearest to {word} in {}", clue.why))))
        })
    });
    let usual = || (possible().next().expect("there is a chip"), "nothing names a chip that is modelled".into());
    let ((family, model), why) = named.unwrap_or_else(usual);
    Ok(Chip { family, model, name: Guess::new(model.names[0].into(), why) })
}
