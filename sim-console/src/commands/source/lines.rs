//! `list`, `directory` and `backtrace`.

use std::path::Path;
use std::sync::Arc;

use blessim_debug::eval::Evaluator;
use blessim_debug::frames;
use blessim_debug::lines::{self, SourceLine};
use blessim_program::LineRange;
use blessim_program::sdcc::PLACEHOLDERS;

use crate::console::Console;
use crate::console::language::{Args, parse};
use crate::console::source::{quote, split_position};
use crate::error::{Error, Result, fail};

/// How many lines `list` shows.
const PAGE: u32 = 10;

pub fn list(console: &mut Console, args: &mut Args) -> Result {
    console.source.in_use = true;
    let (ranges, at) = (lines::require(&mut console.debugger.target)?, args.at());
    console.inputs.repeatable = args.is_empty();
    let main = console.program().symbol("main").ok().and_then(|main| ranges.at(main.address));
    let here = ranges.at(console.machine().linked_pc());
    // A build gives sources that have no `main` one of its own, in a file that is not kept.
    let is_written = |range: &&LineRange| !range.file.name.starts_with(PLACEHOLDERS);
    let current = here.into_iter().chain(main).chain(ranges.all()).find(is_written).unwrap_or(&ranges.all()[0]);
    let around = |file, line: u32| SourceLine { file, number: line.saturating_sub(PAGE / 2 - 1).max(1) };
    let first = match (args.optional(Args::word)?, console.source.next_listed.clone()) {
        (None, next) => next.unwrap_or_else(|| around(current.file.clone(), current.line)),
        (Some(word), next) => match (split_position(word.unquoted().text), word.text.parse()) {
            (Some((name, line)), _) => {
                around(lines::find_file(&mut console.debugger.target, name).map_err(|error| error.at(at))?, line)
            }
            (_, Ok(line)) => around(next.map_or(current.file.clone(), |next| next.file), line),
            _ => {
                let code = console.code();
                let address = Evaluator::new(console).address(&parse(word.text, word.at)?, code)?;
                let range = ranges.at(address).ok_or(Error::new("no line is known for this address").at(at))?;
                around(range.file.clone(), range.line)
            }
        },
    };
    let file = &first.file;
    if file.path.is_none() {
        fail!("{} was not found; say where it is with `directory`", file.name);
    } else if first.text().is_none() {
        fail!("{} has only {} lines", file.name, file.line_count());
    }
    let marked = here.filter(|here| here.file.path == file.path).map(|here| here.line);
    let line = |number| SourceLine { file: Arc::clone(file), number };
    let page = (first.number..first.number + PAGE).filter_map(|number| quote(&line(number), marked == Some(number)));
    page.for_each(|text| console.out.answer().line(&text));
    console.source.next_listed = Some(line(first.number + PAGE));
    Ok(())
}

pub fn directory(console: &mut Console, args: &mut Args) -> Result {
    args.with(|word| {
        let folder = console.files.resolve(Path::new(word.unquoted().text));
        if !folder.is_dir() {
            fail!("{} is not a folder", word.text);
        }
        console.debugger.target.code_map.search_path_mut().folders.insert(0, folder);
        Ok(())
    })
}

pub fn backtrace(console: &mut Console, _: &mut Args) -> Result {
    console.source.in_use = true;
    frames::backtrace(&mut console.debugger.target).lines().iter().for_each(|line| console.out.answer().line(line));
    Ok(())
}
