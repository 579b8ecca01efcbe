//! Values as text. It holds no address that has a name, so that it is the same in every memory model.

use std::fmt::Write;

use blessim_core::Cell;
use blessim_program::{Scope, Symbol, Type};

use super::{read, text_at};
use crate::memory::spell_cell;
use crate::target::Target;
use crate::value::{Object, Pointer, Value, parts, quote};

/// Where nothing says how long a text is, this many bytes are shown even if they do not look like text.
const LONGEST_BINARY: usize = 16;

/// How values are shown.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// Integers in hex, those of enumerations and of `char` arrays too.
    pub hex: bool,
    /// Of a pointer to a struct or to something with no name, what it points to.
    pub argument: bool,
    /// Of a `char` pointer, where it points and not its text.
    pub addresses: bool,
}

impl Style {
    /// For the arguments of a call.
    pub const ARGUMENT: Self = Self { hex: false, argument: true, addresses: false };
}

/// A value as `print` shows it.
pub fn show(target: &mut Target, value: &Value) -> String {
    show_as(target, value, Style::default())
}

/// The same, in a style.
pub fn show_as(target: &mut Target, value: &Value, style: Style) -> String {
    let mut text = String::new();
    show_into(target, &mut text, value, style);
    text
}

/// The two sides of a comparison. Pointers that are compared with one another show where they point.
pub fn show_pair(target: &mut Target, a: &Value, b: &Value) -> (String, String) {
    let addresses = matches!((a.decayed(), b.decayed()), (Value::Pointer(_), Value::Pointer(_)))
        && [a, b].iter().any(|side| matches!(side.plain(), Value::Pointer(_)));
    let style = Style { addresses, ..Style::default() };
    [a, b].map(|side| show_as(target, &if addresses { side.decayed() } else { side.clone() }, style)).into()
}

/// Adds a value to a text.
pub fn show_into(target: &mut Target, out: &mut String, value: &Value, style: Style) {
    let inner = Style { argument: false, ..style };
    match value {
        &Value::Typed(value, ref ty) if style.hex => {
            _ = write!(out, "{:#x}", value & ((1 << (8 * ty.size().min(8))) - 1));
        }
        Value::Int(value) if style.hex => {
            _ = write!(out, "{}{:#x}", if *value < 0 { "-" } else { "" }, value.unsigned_abs());
        }
        Value::Typed(value, Type::Enum(of))
            if let Some((name, _)) = of.values.iter().find(|known| i128::from(known.1) == *value) =>
        {
            out.push_str(name);
        }
        // 64 bits are much quicker to format.
        Value::Int(value) | Value::Typed(value, _) => out.push_str(itoa::Buffer::new().format(*value)),
        Value::Float(value) => _ = write!(out, "{value:?}"),
        Value::Single(value) => _ = write!(out, "{value:?}"),
        Value::Bytes(bytes) if style.hex || !is_mostly_text(bytes) => {
            let numbers: Vec<_> = bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
            _ = write!(out, "{{{}}}", numbers.join(", "));
        }
        Value::Text(text) | Value::Bytes(text) => out.push_str(&quote(text)),
        Value::Entry(entry) => show_into(target, out, &entry.1, style),
        Value::Range(ends) => {
            show_into(target, out, &ends[0], inner);
            out.push_str("..");
            show_into(target, out, &ends[1], inner);
        }
        Value::Reference(binding) => {
            out.push('&');
            show_into(target, out, &binding.get(), inner);
        }
        Value::Pointer(pointer) => out.push_str(&show_pointer(target, pointer, style)),
        Value::List(items) => show_parts(target, out, items.iter().map(|item| ("", item)), inner),
        Value::Fields(fields) => show_parts(target, out, fields.iter().map(|(name, value)| (&**name, value)), inner),
        Value::Data(data) => match &data.ty {
            Type::Array(_, element) if matches!(**element, Type::Char { .. }) && !style.hex => {
                out.push_str(&quote(data.bytes.split(|&byte| byte == 0).next().unwrap_or_default()));
            }
            ty => {
                let parts = parts(ty);
                let values: Vec<_> = parts.iter().map(|part| data.part(&target.program, part)).collect();
                let names = parts.iter().map(|part| if matches!(ty, Type::Record(_)) { &*part.name } else { "" });
                show_parts(target, out, names.zip(&values), inner);
            }
        },
    }
}

fn is_mostly_text(bytes: &[u8]) -> bool {
    let printable = bytes.iter().filter(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()).count();
    printable * 3 >= bytes.len() * 2
}

fn show_parts<'a>(
    target: &mut Target,
    out: &mut String,
    parts: impl Iterator<Item = (&'a str, &'a Value)>,
    style: Style,
) {
    out.push('{');
    for (n, (name, value)) in parts.enumerate() {
        out.extend([if n > 0 { ", " } else { "" }, name, if name.is_empty() { "" } else { " = " }]);
        show_into(target, out, value, style);
    }
    out.push('}');
}

fn show_pointer(target: &mut Target, pointer: &Pointer, style: Style) -> String {
    let cell = match pointer.cell {
        _ if pointer.is_null() => return "NULL".into(),
        Some(cell) if !style.hex => cell,
        _ => return format!("{:#x}", pointer.address),
    };
    // Locals share their cells, and the compiler's own names differ between memory models.
    let is_plain = |symbol: &Symbol| {
        !matches!(symbol.scope, Scope::Local(_)) && !symbol.name.starts_with('_') && symbol.as_parameter().is_none()
    };
    let owner = Object::owner(&target.program, cell).filter(|(symbol, _)| is_plain(symbol));
    let name = owner.as_ref().map(|(symbol, object)| match (&object.ty, &pointer.to) {
        (Type::Function(_), _) | (_, Type::Function(_)) => symbol.name.clone(),
        (_, to) => {
            format!("&{}{}", symbol.name, object.path_to(cell, if to.size() == 0 { u32::MAX } else { to.size() }))
        }
    });
    let owner = owner.map(|(_, object)| object);
    let contents = match &pointer.to {
        Type::Function(_) => None,
        _ if style.addresses => None,
        Type::Char { .. } if let Some(text) = text_of(target, cell, owner) => Some(quote(&text)),
        Type::Record(_) if style.argument => show_pointed_to(target, pointer),
        _ if style.argument && name.is_none() => show_pointed_to(target, pointer),
        _ => None,
    };
    contents.or(name).unwrap_or_else(|| format!("&{}", spell_cell(&target.machine, cell)))
}

/// The text that a `char` pointer points to. It ends with its array, and a lone `char` is no text.
fn text_of(target: &mut Target, cell: Cell, owner: Option<Object>) -> Option<Vec<u8>> {
    if let Some((start, size)) = target.temporaries.copy_at(cell) {
        let text = text_at(target, cell, 0, (start.address + size - cell.address) as usize).ok()?;
        return (size > 1 || text.is_empty()).then_some(text);
    }
    if let Some(owner) = owner.filter(|owner| owner.size() > 0) {
        let nested = std::iter::successors(Some(owner), |object| object.part_at(cell).map(|(_, part)| part));
        let array = nested.filter(|part| matches!(&part.ty, Type::Array(_, of) if of.size() == 1)).last()?;
        return text_at(target, cell, 0, (array.size() - array.offset_of(cell)?) as usize).ok();
    }
    let text = text_at(target, cell, 0, usize::MAX).ok()?;
    // Memory that nothing has written holds random bytes, of which more than half are not ASCII's letters and signs.
    let unprintable = text.iter().filter(|byte| !byte.is_ascii_graphic() && !byte.is_ascii_whitespace()).count();
    (text.len() <= LONGEST_BINARY || unprintable < text.len() / 4 || str::from_utf8(&text).is_ok()).then_some(text)
}

fn show_pointed_to(target: &mut Target, pointer: &Pointer) -> Option<String> {
    let mut object = pointer.object(0).ok()?;
    // Only of a list that the script has passed is the length known.
    if let Some(count @ 2..) = target.temporaries.size_at(object.cell).and_then(|size| size.checked_div(object.size()))
    {
        object.ty = Type::Array(count, object.ty.into());
    }
    let value = read(target, &object).ok()?;
    Some(format!("&{}", show(target, &value)))
}
