//! The `.cdb`: the compiler's records of types and scopes, and the linker's of addresses.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::cdb_types::{Types, split_type};
use super::linker::{self, hex, lines_with};
use crate::format::Contents;
use crate::lines::{Language, Line};
use crate::symbols::{Function, Local, Location, Scope, Symbol};
use crate::toolchain::Toolchain;
use crate::types::{Storage, Type};

/// `scope$name$level$block`.
#[derive(Clone, Copy)]
struct Key<'a> {
    scope: &'a str,
    name: &'a str,
    level: u32,
    block: u32,
}

impl<'a> Key<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let mut parts = text.split('$');
        let (scope, name) = (parts.next()?, parts.next()?);
        let mut number = || parts.next()?.split('_').next()?.parse().ok();
        Some(Self { scope, name, level: number()?, block: number()? })
    }

    /// What the compiler's record and the linker's have in common.
    fn id(&self) -> (&'a str, &'a str, u32) {
        (self.scope, self.name, if self.scope.starts_with('L') { self.block } else { 0 })
    }

    fn symbol(
        &self,
        module: &str,
        storage: Storage,
        address: u32,
        ty: Option<Type>,
        toolchain: &dyn Toolchain,
    ) -> Symbol {
        let (module, scope) = match (self.scope.split_at_checked(1), self.scope.rsplit_once('.')) {
            (Some(("L", _)), Some((module, function))) => (&module[1..], Scope::Local(function.into())),
            (Some(("F", module)), _) => (module, Scope::Module),
            _ => (module, Scope::Global),
        };
        let cell = toolchain.cell(storage, address);
        Symbol { name: self.name.into(), module: module.into(), scope, storage, address, cell, ty, is_static: None }
    }
}

/// The modules that it describes.
pub(super) fn modules(text: &str) -> impl Iterator<Item = &str> {
    lines_with(text, "M:").map(|line| line[2..].trim())
}

/// The key and the address of one of the linker's records.
pub(super) fn link(record: &str) -> Option<(&str, u32)> {
    let (key, address) = record.strip_prefix("L:")?.rsplit_once(':')?;
    Some((key, hex(address.trim())?))
}

/// All but the records of lines, which are most.
fn records(text: &str) -> impl Iterator<Item = &str> {
    linker::lines(text).filter(|line| !line.starts_with("L:A") && !line.starts_with("L:C"))
}

/// The keys of variables, of functions and of their ends, with their addresses.
pub(super) fn links(text: &str) -> impl Iterator<Item = (&str, u32)> {
    records(text).filter_map(link)
}

/// The names and the addresses of the globals among some [`links`].
pub(super) fn globals<'a>(links: &[(&'a str, u32)]) -> impl Iterator<Item = (&'a str, u32)> {
    links.iter().filter_map(|&(key, address)| Some((key.strip_prefix("G$")?.split('$').next()?, address)))
}

/// Where the lines of one language start.
pub(super) fn lines(text: &str, language: Language) -> Vec<Line> {
    let mut files = HashMap::<&str, Arc<str>>::new();
    let prefix = if language == Language::C { "L:C$" } else { "L:A$" };
    let lines = lines_with(text, prefix).filter_map(link).filter_map(|(key, address)| {
        let mut parts = key.split('$').skip(1);
        let (file, line) = (parts.next()?, parts.next()?.parse().ok()?);
        let mut number = || parts.next().and_then(|part| part.split('_').next()?.parse().ok()).unwrap_or(0);
        let (level, block) = (number(), number());
        let file = files.entry(file).or_insert_with(|| file.into()).clone();
        Some(Line { address, file, line, block, level })
    });
    lines.collect()
}

/// `listed` has addresses that the linker's records lack.
pub(super) fn parse<'a>(
    text: &'a str,
    listed: impl Iterator<Item = (&'a str, u32)>,
    toolchain: &dyn Toolchain,
) -> Contents {
    let links: Vec<_> =
        links(text).chain(listed).filter_map(|(key, address)| Some((Key::parse(key)?, address))).collect();
    let mut reader = Reader {
        toolchain,
        module: "",
        unclaimed: links.iter().rev().map(|(key, address)| (key.id(), *address)).collect(),
        types: Types::new(text, toolchain),
        locals: HashMap::new(),
        is_after_function: false,
        maybe_reentrant: HashSet::new(),
        cdb: Contents::default(),
    };
    for line in records(text) {
        match line.trim_end().split_at_checked(2) {
            Some(("M:", module)) => reader.module = module,
            Some(("F:", record)) => _ = reader.function(record),
            Some(("S:", record)) => _ = reader.variable(record),
            Some(("T:", record)) => _ = reader.types.define(reader.module, record),
            _ => {}
        }
    }
    let Reader { mut cdb, mut unclaimed, mut locals, types, maybe_reentrant, .. } = reader;
    // Overlaid locals, and on some ports constants, have an address and nothing else.
    let mut overlaid = HashMap::<_, Vec<_>>::new();
    for (key, address) in &links {
        if unclaimed.remove(&key.id()).is_some() && !key.scope.starts_with('X') && !key.name.starts_with("__") {
            cdb.symbols.push(key.symbol("", Storage::Absolute, *address, None, toolchain));
            if let Some(cell) = toolchain.cell(Storage::Data, *address).filter(|_| key.scope.starts_with('L')) {
                let local = Local::untyped(key.name, Location::Fixed(cell));
                overlaid.entry(key.scope).or_default().push(Local { level: key.level, block: key.block, ..local });
            }
        }
    }
    for function in &mut cdb.functions {
        let scope = scope_of(function);
        function.locals = locals.remove(&*scope).unwrap_or_default();
        drop_wrong_offsets(&mut function.locals);
        // SDCC describes no automatic local of a function that it overlays, not even one in registers.
        if toolchain.has_fixed_locals() && function.locals.iter().all(|it| matches!(it.location, Location::Fixed(_))) {
            cdb.untyped_locals.insert(function.addresses.start, overlaid.remove(&*scope).unwrap_or_default());
        }
    }
    mark_statics(&mut cdb, toolchain, &maybe_reentrant);
    cdb.records = types.into_records();
    cdb
}

/// The scope in the keys of a function's locals.
fn scope_of(function: &Function) -> String {
    format!("L{}.{}", function.module, function.name)
}

/// After it has initialised a static array or struct, SDCC lays the function's frame out again, and records those
/// offsets. They are right only for what it has spilled from registers, so the others then overlap a spill.
fn drop_wrong_offsets(locals: &mut [Local]) {
    let is_cause =
        |it: &Local| matches!((&it.location, &it.ty), (Location::Fixed(_), Type::Array(..) | Type::Record(_)));
    if !locals.iter().any(is_cause) {
        return;
    }
    let bytes = |local: &Local| match local.location {
        Location::Stack(offset @ ..0) => Some(offset..offset.saturating_add_unsigned(local.ty.size())),
        _ => None,
    };
    let spills: Vec<_> = locals.iter().filter(|local| local.block == 0).filter_map(bytes).collect();
    let unspilled = |local: &Local| bytes(local).filter(|own| !spills.contains(own));
    if locals.iter().filter_map(unspilled).any(|own| spills.iter().any(|it| it.start < own.end && own.start < it.end)) {
        locals.iter_mut().filter(|local| unspilled(local).is_some()).for_each(|it| it.location = Location::Nowhere);
    }
}

/// Works out which locals with addresses of their own are `static`.
fn mark_statics(contents: &mut Contents, toolchain: &dyn Toolchain, maybe_reentrant: &HashSet<&str>) {
    let mut known = HashMap::new();
    for function in &contents.functions {
        let (named, temporaries): (Vec<_>, Vec<_>) = function.locals.iter().partition(|local| !local.is_temporary);
        // In direct RAM the records of statics come first, then those of parameters, whose block has the lowest number.
        let unfixed = named.iter().position(|local| !matches!(local.location, Location::Fixed(_)));
        let parameter = (1..named.len()).find(|&n| named[n].level == 1 && named[n].block < named[n - 1].block);
        let parameter = parameter.filter(|&n| unfixed.is_none_or(|unfixed| n <= unfixed));
        // In a reentrant function they come last, and nothing else has an address.
        let has_stack = named.iter().any(|it| matches!(it.location, Location::Stack(_) | Location::ExternalStack(_)));
        let (statics, automatic) = if has_stack {
            (named.len(), named.len())
        } else if maybe_reentrant.contains(&*scope_of(function)) {
            (0, named.len())
        } else {
            (parameter.unwrap_or(0), parameter.or(unfixed).unwrap_or(named.len()))
        };
        let automatic = named[automatic..].iter().chain(&temporaries).map(|local| (local, false));
        for (local, is_static) in named[..statics].iter().map(|local| (local, true)).chain(automatic) {
            if let Location::Fixed(cell) = local.location {
                known.insert((&*local.name, cell), is_static);
            }
        }
    }
    for symbol in contents.symbols.iter_mut().filter(|symbol| matches!(symbol.scope, Scope::Local(_))) {
        // In the other memories they stand as they were declared, so only the source can tell.
        let is_in_order = symbol.storage == Storage::Data || Local::is_made_up(&symbol.name);
        let by_order = || known.get(&(&*symbol.name, symbol.cell?)).copied().filter(|_| is_in_order);
        symbol.is_static = if toolchain.has_fixed_locals() { by_order() } else { Some(true) };
    }
}

struct Reader<'a, 'b> {
    toolchain: &'b dyn Toolchain,
    module: &'a str,
    unclaimed: HashMap<(&'a str, &'a str, u32), u32>,
    types: Types<'a, 'b>,
    locals: HashMap<&'a str, Vec<Local>>,
    is_after_function: bool,
    /// The scopes whose records start straight after a function's, with a local that has no address.
    /// Those of a reentrant function always do, and others may at the end of a module's functions.
    maybe_reentrant: HashSet<&'a str>,
    cdb: Contents,
}

/// A record's key, size, chain of types and the fields that follow them.
fn split(record: &str) -> Option<(Key<'_>, u32, &str, &str)> {
    let (key, rest) = record.split_once("({")?;
    let (size, chain, fields) = split_type(rest)?;
    Some((Key::parse(key)?, size, chain, fields))
}

impl<'a> Reader<'a, '_> {
    fn function(&mut self, record: &'a str) -> Option<()> {
        self.is_after_function = true;
        let (key, size, chain, fields) = split(record)?;
        let ty = self.types.parse(self.module, size, chain)?;
        let Type::Function(signature) = &ty else { return None };
        let start = self.unclaimed.remove(&key.id())?;
        let end = format!("X{}", key.scope);
        let last = self.unclaimed.get(&(&*end, key.name, 0)).copied();
        let fields: Vec<_> = fields.split(',').collect();
        self.cdb.functions.push(Function {
            name: key.name.into(),
            module: self.module.into(),
            addresses: start..last.unwrap_or(start).max(start),
            result: signature.result.clone(),
            interrupt: fields.get(3) == Some(&"1"),
            banked: size > self.toolchain.pointer_size(Some(Storage::Code)).into(),
            locals: Vec::new(),
        });
        self.cdb.symbols.push(key.symbol(self.module, Storage::Code, start, Some(ty), self.toolchain));
        Some(())
    }

    fn variable(&mut self, record: &'a str) -> Option<()> {
        let is_first = std::mem::take(&mut self.is_after_function);
        let (key, size, chain, fields) = split(record).filter(|(.., chain, _)| !chain.starts_with("DF"))?;
        let mut ty = self.types.parse(self.module, size, chain)?;
        // SDCC describes one struct for each tag, though a block may define another. That one is known only by its size.
        if key.scope.starts_with('L') && (1..ty.size()).contains(&size) {
            ty = Type::Array(size, Type::unsigned(1).into());
        }
        let mut fields = fields.splitn(4, ',');
        let (space, offset) = (fields.next()?, fields.nth(1)?.parse().ok()?);
        let storage = match space {
            "C" | "D" => Storage::Code,
            "G" => Storage::Indirect,
            "F" => Storage::External,
            "P" => Storage::Paged,
            "H" => Storage::Bit,
            "I" => Storage::Register,
            "J" => Storage::RegisterBit,
            _ => Storage::Data,
        };
        // A module that only declares an array may not know its length, so wait for one that does.
        let address = if size > 0 { self.unclaimed.remove(&key.id()) } else { None };
        let symbol = address.map(|address| key.symbol(self.module, storage, address, Some(ty.clone()), self.toolchain));
        if key.scope.starts_with('L') {
            let registers = fields.next().unwrap_or_default().split(['[', ',', ']']).filter(|name| !name.is_empty());
            let registers: Vec<_> = registers.map(String::from).collect();
            let location = match (space, symbol.as_ref().and_then(|symbol| symbol.cell)) {
                (_, Some(cell)) => Location::Fixed(cell),
                ("B", _) => Location::Stack(offset),
                ("A", _) => Location::ExternalStack(offset),
                _ if registers.is_empty() => Location::Nowhere,
                _ => Location::Registers(registers),
            };
            self.maybe_reentrant.extend((is_first && symbol.is_none()).then_some(key.scope));
            let is_temporary = Local::is_made_up(key.name);
            let local = Local { name: key.name.into(), ty, is_temporary, level: key.level, block: key.block, location };
            self.locals.entry(key.scope).or_default().push(local);
        }
        self.cdb.symbols.extend(symbol);
        Some(())
    }
}
