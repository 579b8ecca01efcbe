//! What a name means. One that has two meanings, of which a reader could expect either, is refused.
//!
//! A script looks for its own names, then C's, then the simulator's. µCsim's dialect goes the other way.

use std::sync::Arc;

use blessim_program::{Storage, Symbol, Type, Unknown};

use super::c_names::{is_c_data, meaning};
use super::{Operand, Scope, board};
use crate::callable::Callables;
use crate::error::{Error, Result, clip, fail};
use crate::expr::{Dialect, Expr, Node, Op};
use crate::locals::{self, Home};
use crate::meanings::{Macro, Meaning, object_of};
use crate::memory::Place;
use crate::target::Target;
use crate::value::{Object, Value, decode};

/// What a name has been found to be.
pub enum Found {
    Operand(Operand),
    Macro(Arc<Macro>),
}

/// `frame` is the one whose locals hide globals, if the caller has chosen one.
pub fn find(scope: &mut dyn Scope, name: &str, dialect: Dialect, frame: Option<usize>) -> Result<Found> {
    let is_ucsim = dialect == Dialect::Ucsim;
    let first = if is_ucsim { scope.simulator(name) } else { own(scope, name)? };
    if let Some(operand) = first {
        return Ok(Found::Operand(operand));
    }
    // A test means the global, wherever the firmware happens to wait.
    let global = meaning(scope.target(), name);
    let frame = frame.or_else(|| scope.frame());
    let is_free = matches!(global, Ok(Meaning::Label | Meaning::Unusable(_) | Meaning::Missing));
    if (frame.is_some() || is_free)
        && let Some(local) = local(scope.target(), frame.unwrap_or(0), name)
    {
        return local.map(Found::Operand);
    }
    let name = name.strip_prefix("::").unwrap_or(name);
    Ok(Found::Operand(match global? {
        Meaning::Object(object) => Operand::Object(object),
        Meaning::Constant(value) => Operand::Value(value),
        // Its names were expanded already, so that `#define P1 P1` is no circle.
        Meaning::Macro(expansion) if dialect != Dialect::C => return Ok(Found::Macro(expansion)),
        _ if let Some(operand) = scope.simulator(name) => operand,
        _ if let Some(value) = built_in(name) => Operand::Value(value),
        Meaning::Missing if is_ucsim && let Some(operand) = scope.own(name) => operand?,
        Meaning::Unusable(text) => fail!("{name} is a macro for `{}`, which is no value", clip(&text)),
        _ => return label(scope, name, is_ucsim).map(Found::Operand),
    }))
}

/// A parameter or a local variable in a frame.
fn local(target: &mut Target, frame: usize, name: &str) -> Option<Result<Operand>> {
    let found = locals::find(target, frame, name);
    // The debug files may not have a parameter, or its function.
    if frame == 0
        && found.is_none()
        && let Some(value) = argument(target, name)
    {
        return Some(Ok(Operand::Value(value)));
    }
    let local = found?;
    Some(match local.home {
        Home::Memory(cell) => Ok(Operand::Object(Object::new(cell, local.ty))),
        Home::Registers(_, bytes) => Ok(Operand::Value(decode(&target.program, &local.ty, None, &bytes, None))),
        Home::Unavailable(why) => Err(Error::new(format!("{name} cannot be shown: {why}"))),
    })
}

/// A parameter of the function whose first instruction is next, from where its caller has put it.
fn argument(Target { machine, program, meanings, .. }: &mut Target, name: &str) -> Option<Value> {
    meanings.has_parameter(program, machine.linked_pc(), name).then_some(())?;
    let callable = Callables::default().get(machine, program, machine.linked_pc()).ok()?;
    let position = callable.parameters().iter().position(|parameter| parameter.name.as_deref() == Some(name))?;
    callable.arguments_on_entry(machine, program).into_iter().nth(position)
}

/// The macro that a name is, if it is one.
pub fn find_macro(scope: &mut dyn Scope, name: &str, dialect: Dialect, frame: Option<usize>) -> Option<Arc<Macro>> {
    // The simulator's names must not cause the debug files to be read.
    if dialect == Dialect::Ucsim && scope.simulator(name).is_some() {
        return None;
    }
    matches!(meaning(scope.target(), name), Ok(Meaning::Macro(_))).then_some(())?;
    if let Ok(Found::Macro(found)) = find(scope, name, dialect, frame) { Some(found) } else { None }
}

/// Finds a slip or an ambiguous name in an expression without working it out. It is for the code at an address,
/// and may name the locals there. With no address, it may name those of any function.
pub fn check_names(scope: &mut dyn Scope, expr: &Expr, address: Option<u32>) -> Result {
    let is_measure = matches!(&expr.node, Node::Macro(text) if board::measure(scope.target(), text).is_some());
    if is_measure || board::member(scope, expr).map_err(|error| error.at(expr.at))?.is_some() {
        return Ok(());
    }
    let (Node::Name(name) | Node::Macro(name)) = &expr.node else {
        // The operand of `sizeof` may be a type.
        let mut parts = expr.parts().filter(|_| !matches!(expr.node, Node::Unary(Op::SizeOf, _)));
        return parts.try_for_each(|part| check_names(scope, part, address));
    };
    if let Some(Ok(Operand::Bound(_))) = scope.own(name) {
        return own(scope, name).map(drop).map_err(|error| error.at(expr.at));
    }
    match scope.simulator(name) {
        Some(Operand::Place(place)) => {
            return refuse_hidden_variable(scope, name, place).map_err(|error| error.at(expr.at));
        }
        Some(_) => return Ok(()),
        None => {}
    }
    let Err(error) = find(scope, name, expr.dialect, None) else { return Ok(()) };
    let Target { program, meanings, .. } = scope.target();
    let is_parameter = address.is_some_and(|address| meanings.has_parameter(program, address, name));
    let functions = program.functions().iter().map(|function| &function.addresses);
    let mut visible = functions
        .filter(|addresses| address.is_none_or(|address| addresses.contains(&address)))
        .filter_map(|addresses| program.function_with_locals_at(addresses.start));
    let is_local = visible.any(|function| function.locals.iter().any(|local| *local.name == **name));
    if is_local || is_parameter { Ok(()) } else { Err(error.at(expr.at)) }
}

fn built_in(name: &str) -> Option<Value> {
    matches!(name, "NULL" | "false" | "true").then(|| Value::truth(name == "true"))
}

/// The front end's own meaning of a name, unless the firmware or the chip has another.
pub fn own(scope: &mut dyn Scope, name: &str) -> Result<Option<Operand>> {
    let Some(operand) = scope.own(name).transpose()? else { return Ok(None) };
    if scope.target().meanings.unambiguous.contains(name) {
        return Ok(Some(operand));
    }
    let is_own_value = |constant: &Value| matches!(&operand, Operand::Bound(own) if constant.as_int().is_some() && own.get().as_int() == constant.as_int());
    let hidden = match meaning(scope.target(), name) {
        // Nobody compares a value with a function by mistake.
        Ok(Meaning::Object(Object { ty: Type::Function(_), .. })) => None,
        Ok(Meaning::Constant(value)) if is_own_value(&value) => return Ok(Some(operand)),
        Ok(Meaning::Macro(it)) if it.value.as_ref().is_some_and(is_own_value) => return Ok(Some(operand)),
        Ok(Meaning::Constant(_)) => Some("an enumerator of the firmware's"),
        Ok(Meaning::Macro(_)) => Some("a macro of the firmware's"),
        Ok(Meaning::Object(_)) => Some("a variable of the firmware's"),
        Ok(Meaning::Label) | Err(_) if labels_data(scope.target(), name) => Some("a variable of the firmware's"),
        Err(_) if scope.target().program.named(name).next().is_none() => Some("a constant of the firmware's"),
        _ => matches!(scope.simulator(name), Some(Operand::Place(_))).then_some("a register or a cell"),
    };
    match (hidden, operand) {
        (None, operand) => {
            scope.target().meanings.unambiguous.insert(name.into());
            Ok(Some(operand))
        }
        (Some(other), Operand::Bound(_)) => {
            fail!("`{name}` is both the script's and {other}; rename the script's, or write `::{name}` for the other")
        }
        // No check after a call is about a variable that the firmware never touches.
        (_, operand) if is_unused(scope.target(), name) => Ok(Some(operand)),
        (Some(other), _) => {
            fail!("`{name}` is both the last call's and {other}; write `call::{name}`, or `::{name}` for the other")
        }
    }
}

fn is_unused(target: &mut Target, name: &str) -> bool {
    target.meanings.is_unused(&target.program, name)
}

/// Whether the firmware's own modules give this name to something in RAM.
fn labels_data(target: &Target, name: &str) -> bool {
    let program = &target.program;
    program.named(name).any(|symbol| {
        let is_function =
            program.type_of(symbol).map_or(symbol.storage == Storage::Code, |ty| matches!(ty, Type::Function(_)));
        let is_local = matches!(symbol.scope, blessim_program::Scope::Local(_));
        symbol.cell.is_some() && !is_function && !is_local && !program.is_library(symbol)
    })
}

/// Refuses a name of the simulator's that the firmware has given to another variable. It reads the debug files.
fn refuse_hidden_variable(scope: &mut dyn Scope, name: &str, place: Place) -> Result {
    let is_other = |symbol: &Symbol| {
        let is_register = matches!(symbol.storage, Storage::Register | Storage::RegisterBit);
        !is_register && symbol.ty.is_some() && symbol.cell != place.cell()
    };
    if scope.target().program.named(name).any(is_other) && is_c_data(scope.target(), name) {
        let cell = place.spell(&scope.memory_name(place.memory));
        fail!("`{name}` is both the simulator's and a variable of the firmware's; write `{cell}`, or `::{name}`");
    }
    Ok(())
}

/// A symbol of the image that C does not describe by this name. For µCsim, it has no type.
fn label(scope: &mut dyn Scope, name: &str, is_ucsim: bool) -> Result<Operand> {
    let program = &scope.target().program;
    match program.symbol(name) {
        Ok(symbol) if is_ucsim => Ok(match symbol.cell {
            Some(cell) => Operand::Object(Object::new(cell, Type::Void)),
            // The linker does not say which memory this one is in.
            None => Operand::Value(symbol.address.cast_signed().into()),
        }),
        Ok(symbol) => object_of(program, symbol).map(Operand::Object),
        Err(Unknown::Missing { problems, .. }) => {
            let message = unknown(scope, name).message;
            Err(Error::new([&[message], &problems[..]].concat().join("\n")))
        }
        Err(ambiguous) => Err(ambiguous.into()),
    }
}

fn unknown(scope: &mut dyn Scope, name: &str) -> Error {
    if let Some((called, _)) = name.split_once('(') {
        let called = called.trim();
        return match meaning(scope.target(), called) {
            Ok(Meaning::Object(_) | Meaning::Label) => Error::new(format!(
                "{called} is no macro, and an expression calls nothing; `call` it, and use `result`"
            )),
            _ => Error::unknown("macro", called, []),
        };
    }
    if let Some(error) = board::refuse_part(scope.target(), name) {
        return error;
    }
    let mut own = scope.names();
    own.extend(scope.target().machine.circuit().layout().parts.iter().map(|part| part.name.clone()));
    let program = &scope.target().program;
    let symbols = program.symbols().iter().filter(|symbol| !matches!(symbol.scope, blessim_program::Scope::Local(_)));
    let known = own.iter().chain(symbols.map(|symbol| &symbol.name)).map(String::as_str);
    match program.declarations_of(name, "").next() {
        Some(it) if it.inline => Error::new(format!("{name} is inline, and the image has no copy of it")),
        Some(_) => Error::new(format!("{name} is declared, but no file beside the image gives it an address")),
        None => Error::unknown("name", name, known.chain(program.enumerators())),
    }
}
