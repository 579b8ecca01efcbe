//! Types from the sources, for an image whose debug files have only names and addresses.

use std::collections::HashMap;
use std::sync::Arc;

use blessim_core::Cell;

use super::Declarations;
use crate::format::Contents;
use crate::symbols::{Function, Local, Location, Scope, Symbol};
use crate::types::{Record, Type};

/// Gives what has no type the one that the sources declare. A local that they do not declare is dropped.
pub(crate) fn add_types(contents: &mut Contents, c: Declarations) {
    let Contents { symbols, functions, records, untyped_modules, rooms, .. } = contents;
    // A declaration that was read with other macros than it was compiled with may not fit. Only bytes are certain then.
    let fitted = |ty: Type, cell: Option<Cell>, name: &str| match cell.and_then(|cell| rooms.get(&(cell, name.into())))
    {
        Some(&room) if ![0, room].contains(&ty.size()) => Type::Array(room, Type::unsigned(1).into()),
        _ => ty,
    };
    let mut locals = HashMap::new();
    for function in functions.iter_mut().filter(|function| untyped_modules.contains(&function.module)) {
        add_signature(function, c);
        let (declared, own_records) = c.locals_of(&function.name, &function.module);
        records.extend(own_records);
        for local in function.locals.iter_mut().filter(|local| matches!(local.ty, Type::Void)) {
            let cell = if let Location::Fixed(cell) = local.location { Some(cell) } else { None };
            local.ty = declared.get(&local.name).map_or(Type::Void, |ty| fitted(ty.clone(), cell, &local.name));
            local.location = c.toolchain.locate(local);
        }
        function.locals.retain(|local| !matches!(local.ty, Type::Void));
        locals.insert((function.module.clone(), function.name.clone()), declared);
    }
    for symbol in symbols.iter_mut().filter(|symbol| symbol.ty.is_none() && untyped_modules.contains(&symbol.module)) {
        let declared = match &symbol.scope {
            Scope::Local(function) => {
                locals.get(&(symbol.module.clone(), function.clone())).and_then(|own| own.get(&symbol.name)).cloned()
            }
            _ => declared_type(symbol, c),
        };
        symbol.ty = declared.map(|ty| fitted(ty, symbol.cell, &symbol.name));
    }
}

/// A function with its `untyped` locals too, and with those that only its source has, which are nowhere. The structs
/// that their types refer to must be kept with it.
pub(crate) fn complete(function: &Function, untyped: &[Local], c: Declarations) -> (Function, Vec<Arc<Record>>) {
    let (declared, records) = c.locals_of(&function.name, &function.module);
    let mut function = function.clone();
    let typed = untyped.iter().filter_map(|it| Some(Local { ty: declared.get(&it.name)?.clone(), ..it.clone() }));
    function.locals.extend(typed);
    for (name, ty) in declared {
        if function.locals.iter().all(|local| local.name != name) {
            function.locals.push(Local { ty, ..Local::untyped(&name, Location::Nowhere) });
        }
    }
    (function, records)
}

fn add_signature(function: &mut Function, c: Declarations) {
    if let Some(Type::Function(signature)) = c.of(&function.name, &function.module).next().map(|it| &it.ty) {
        function.result = signature.result.clone();
        function.interrupt |= signature.attributes.iter().any(|word| word.starts_with("interrupt"));
        function.banked |= signature.has("banked");
    }
}

/// The type that a symbol's own module gives it. One of assembler gives none.
fn declared_type(symbol: &Symbol, c: Declarations) -> Option<Type> {
    let own = c.modules.iter().find(|text| text.module == symbol.module)?;
    Some(own.unit(c.toolchain).declarations.get(&symbol.name)?.ty.clone())
}
