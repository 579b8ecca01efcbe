//! Finding symbols by name and by address, across all the images of a program.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use blessim_core::Cell;

use crate::format::Contents;
use crate::symbols::{Function, Scope, Symbol, Unknown};
use crate::types::{RecordRef, Type};

#[derive(Default)]
pub(crate) struct Index {
    /// The functions are in order of address.
    pub all: Contents,
    by_name: HashMap<String, Vec<usize>>,
    /// The symbols that have a cell, in its order.
    by_cell: Vec<(Cell, usize)>,
}

impl Index {
    /// The names of an earlier part win over those of a later one.
    pub fn new(parts: impl Iterator<Item = Contents>) -> Self {
        let Self { mut all, mut by_name, mut by_cell } = Self::default();
        for part in parts {
            all.symbols.extend(part.symbols);
            all.functions.extend(part.functions);
            all.records.extend(part.records);
            all.modules.extend(part.modules);
            all.untyped_modules.extend(part.untyped_modules);
            for (entry, locals) in part.untyped_locals {
                all.untyped_locals.entry(entry).or_insert(locals);
            }
            all.longest_name = all.longest_name.or(part.longest_name);
            all.linker_names.extend(part.linker_names);
            all.problems.extend(part.problems);
        }
        for (n, symbol) in all.symbols.iter().enumerate() {
            by_name.entry(symbol.name.clone()).or_default().push(n);
            by_cell.extend(symbol.cell.map(|cell| (cell, n)));
        }
        by_cell.sort_unstable();
        all.functions.sort_by_key(|function| function.addresses.start);
        Self { all, by_name, by_cell }
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Symbol> + Clone + use<'_> {
        self.by_name.get(name).into_iter().flatten().map(|&n| &self.all.symbols[n])
    }

    pub fn symbol(&self, name: &str) -> Result<&Symbol, Unknown> {
        let numbered = name.rsplit_once("::").and_then(|(path, last)| Some((path, last.parse::<usize>().ok()?)));
        let found = self.candidates(numbered.map_or(name, |(path, _)| path));
        match (numbered, &found[..]) {
            (Some((_, number)), _) if (1..=found.len()).contains(&number) => Ok(found[number - 1]),
            (None, &[symbol]) => Ok(symbol),
            (None, [_, ..]) => Err(Unknown::Ambiguous { name: name.into(), choices: distinct_names(&found) }),
            _ => Err(Unknown::Missing { name: name.into(), problems: self.all.problems.clone() }),
        }
    }

    /// The symbols that a name may mean. A global hides statics.
    fn candidates(&self, name: &str) -> Vec<&Symbol> {
        let (path, last) = name.rsplit_once("::").unwrap_or(("", name));
        let cut = self.all.longest_name.and_then(|longest| last.get(..longest));
        for spelling in [Some(last), last.strip_prefix('_'), cut].into_iter().flatten() {
            let visible = self.named(spelling).filter(|symbol| match path {
                "" => !matches!(symbol.scope, Scope::Local(_)),
                _ => symbol.is_in(path),
            });
            let global = visible.clone().find(|symbol| symbol.scope == Scope::Global && Some(spelling) != cut);
            let found = global.map_or_else(|| visible.collect(), |global| vec![global]);
            if !found.is_empty() {
                return found;
            }
        }
        Vec::new()
    }

    pub fn symbols_before(&self, cell: Cell) -> impl Iterator<Item = &Symbol> {
        let below = &self.by_cell[..self.by_cell.partition_point(|&(start, _)| start <= cell)];
        let nearest = below.last().map(|&(start, _)| start).filter(|start| start.area == cell.area);
        let first = nearest.map_or(below.len(), |nearest| below.partition_point(|&(start, _)| start < nearest));
        below[first..].iter().map(|&(_, n)| &self.all.symbols[n])
    }

    pub fn function_at(&self, address: u32) -> Option<&Function> {
        let functions = &self.all.functions;
        let started = &functions[..functions.partition_point(|function| function.addresses.start <= address)];
        started.last().filter(|function| function.addresses.contains(&address))
    }

    /// The structs and unions that have a tag.
    pub fn tagged(&self) -> HashMap<String, Type> {
        let defined = self.all.records.iter().filter(|record| !record.tag.is_empty() && !record.members().is_empty());
        defined.map(|record| (record.tag.clone(), Type::Record(RecordRef(Arc::downgrade(record))))).collect()
    }
}

/// A name for each of some symbols that [`Index::symbol`] takes for that one alone.
fn distinct_names(symbols: &[&Symbol]) -> Vec<String> {
    let has_modules = symbols.iter().map(|symbol| &symbol.module).collect::<HashSet<_>>().len() > 1;
    let path = |symbol: &&Symbol| match symbol.scope {
        Scope::Local(_) if has_modules => format!("{}::{}", symbol.module, symbol.qualified()),
        _ => symbol.qualified(),
    };
    let paths: Vec<_> = symbols.iter().map(path).collect();
    let count = |paths: &[String], path| paths.iter().filter(|other| *other == path).count();
    let numbered = |(n, path)| match count(&paths, path) {
        1 => String::clone(path),
        _ => format!("{path}::{}", count(&paths[..=n], path)),
    };
    paths.iter().enumerate().map(numbered).collect()
}
