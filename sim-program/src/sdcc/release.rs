//! The functions, locals and lines of a module that was compiled without `--debug`, from its listing.
//!
//! A listing has no types. The [`crate::Program`] takes those from the sources.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::linker::c_name;
use super::listing::{Listed, ListedFunction, Listing};
use crate::format::Contents;
use crate::lines::Line;
use crate::symbols::{Function, Local, Location, Scope, Symbol};
use crate::toolchain::Toolchain;
use crate::types::{Int, Type};

/// Adds a module's functions, and the symbols of their locals.
pub(super) fn describe(listing: &Listing, toolchain: &dyn Toolchain, contents: &mut Contents) {
    contents.untyped_modules.insert(listing.module.into());
    let labels: HashMap<_, _> = listing.labels.iter().map(|listed| (listed.label.name, listed)).collect();
    let room = |name: &str, Listed { label, size, .. }: &Listed| {
        Some(((toolchain.cell(label.storage, label.address)?, name.into()), (*size)?))
    };
    contents.rooms.extend(listing.labels.iter().filter_map(|listed| room(c_name(listed.label.name), listed)));
    let mut labelled = HashMap::<_, Vec<_>>::new();
    for listed in &listing.labels {
        if let Some((function, name)) = local_of(listing, listed) {
            labelled.entry(function).or_default().push((name, listed));
        }
    }
    for ListedFunction { name: function, entry, last, locals: listed, .. } in &listing.functions {
        let mut fixed = |name: &str, listed @ Listed { label, .. }: &Listed| {
            contents.rooms.extend(room(name, listed));
            let (storage, address, cell) = (label.storage, label.address, toolchain.cell(label.storage, label.address));
            contents.symbols.push(Symbol {
                name: name.into(),
                module: listing.module.into(),
                scope: Scope::Local((*function).into()),
                storage,
                address,
                cell,
                ty: None,
                is_static: (!toolchain.has_fixed_locals()).then_some(true),
            });
            cell.map_or(Location::Nowhere, Location::Fixed)
        };
        let mut locals = Vec::new();
        for &(name, place) in listed {
            let label = place.strip_prefix("with name '").and_then(|label| labels.get(label.trim_end_matches('\'')));
            locals.push(Local::untyped(name, label.map_or_else(|| location(place), |label| fixed(name, label))));
        }
        // A port that lists no locals still gives each static one a label.
        for &(name, label) in labelled.get(function).into_iter().flatten().filter(|_| listed.is_empty()) {
            locals.push(Local::untyped(name, fixed(name, label)));
        }
        // A listing does not say which block a local is in, so namesakes cannot be told apart.
        let places: Vec<_> = locals.iter().map(|local| (local.name.clone(), local.location.clone())).collect();
        for local in &mut locals {
            if places.iter().any(|(name, location)| *name == local.name && *location != local.location) {
                local.location = Location::Nowhere;
            }
        }
        let mut names = HashSet::new();
        locals.retain(|local| names.insert(local.name.clone()));
        contents.functions.push(Function {
            name: (*function).into(),
            module: listing.module.into(),
            addresses: *entry..*last,
            result: Type::Int(Int::INT),
            interrupt: false,
            banked: false,
            locals,
        });
    }
}

/// What follows "Allocated", as in `to registers r6 r7` or `to stack - _bp -4`.
fn location(place: &str) -> Location {
    let words: Vec<_> = place.split_ascii_whitespace().collect();
    match words[..] {
        ["to", "registers", ref registers @ ..] if !registers.is_empty() => {
            Location::Registers(registers.iter().map(|&name| name.into()).collect())
        }
        ["to", "stack", "-", pointer, offset, ..] if let Ok(offset) = offset.parse() => {
            if pointer == "_bpx" {
                Location::ExternalStack(offset)
            } else {
                Location::Stack(offset)
            }
        }
        _ => Location::Nowhere,
    }
}

/// The function and the name of the local that has a label such as `_add_calls_65536_9`.
pub(super) fn local_of<'a>(listing: &Listing<'a>, listed: &Listed<'a>) -> Option<(&'a str, &'a str)> {
    let without_number =
        |name: &'a str| name.rsplit_once('_').filter(|(_, last)| last.parse::<u32>().is_ok()).map(|(rest, _)| rest);
    let both = without_number(without_number(c_name(listed.label.name))?)?;
    let splits =
        listing.functions.iter().filter_map(|it| Some((it.name, both.strip_prefix(it.name)?.strip_prefix('_')?)));
    splits.max_by_key(|(function, _)| function.len())
}

/// Where the code of each line starts. As in a `.cdb`, a file has only its base name.
pub(super) fn lines(listing: &Listing) -> Vec<Line> {
    let mut files = HashMap::<&str, Arc<str>>::new();
    let lines = listing.quotes.iter().enumerate().filter_map(|(n, quote)| {
        let file =
            files.entry(quote.file).or_insert_with(|| quote.file.rsplit(['/', '\\']).next().unwrap_or_default().into());
        let (_, mut address) = quote.place?;
        // As with `--debug`, a closing brace leaves all but the last instruction to a line that has no other code.
        if quote.text == "}" && n > 0 && listing.quotes[n - 1].place == quote.place {
            let function = listing.functions.iter().find(|it| (it.entry..=it.last).contains(&address));
            let next = listing.quotes.get(n + 1).and_then(|next| next.place);
            let is_last = |last: &u32| next.is_none_or(|(_, next)| !(address..=*last).contains(&next));
            address = function.map(|it| it.last).filter(is_last).unwrap_or(address);
        }
        Some(Line { address, file: file.clone(), line: quote.line, block: 0, level: 0 })
    });
    lines.collect()
}
