//! Checking the values that scripts and board files give to parts.

use std::ops::RangeInclusive;

use blessim_core::circuit::Value;
use toml::de::DeValue;

/// What a part says of a value that cannot be set.
pub fn read_only(name: &str) -> Result<(), String> {
    Err(format!("`{name}` can only be read"))
}

/// Adds to the refusal of a value that its quotes are at fault, if it is or holds a number in quotes.
pub fn blaming_quotes(refusal: impl Into<String>, value: &Value) -> String {
    let advice = if has_quoted_number(value) { "; write it without quotes" } else { "" };
    refusal.into() + advice
}

fn has_quoted_number(value: &Value) -> bool {
    match value {
        Value::Text(text) => {
            DeValue::parse(text.trim()).is_ok_and(|it| matches!(it.get_ref(), DeValue::Integer(_) | DeValue::Float(_)))
        }
        Value::List(items) => items.iter().any(has_quoted_number),
        _ => false,
    }
}

/// A number in a range.
pub fn number(name: &str, value: &Value, range: RangeInclusive<f64>) -> Result<f64, String> {
    let number = match *value {
        Value::Int(number) => Some(number as f64),
        Value::Float(number) => Some(number),
        _ => None,
    };
    let refusal = || format!("`{name}` must be a number from {} to {}", range.start(), range.end());
    number.filter(|number| range.contains(number)).ok_or_else(|| blaming_quotes(refusal(), value))
}

/// A whole number from 0 to `most`.
pub fn whole(name: &str, value: &Value, most: u16) -> Result<u16, String> {
    match *value {
        Value::Int(number) if (0..=most.into()).contains(&number) => Ok(number as u16),
        _ => Err(blaming_quotes(format!("`{name}` must be a whole number from 0 to {most}"), value)),
    }
}

/// The bytes of a text, a list or one number.
pub fn bytes(name: &str, value: &Value) -> Result<Vec<u8>, String> {
    let byte = |value: &Value| match *value {
        Value::Int(number @ -0x80..=0xff) => Ok(number as u8),
        _ => Err(blaming_quotes(format!("`{name}` takes bytes, from 0 to 255"), value)),
    };
    match value {
        Value::Bytes(bytes) => Ok(bytes.clone()),
        Value::Text(text) => Ok(text.clone().into_bytes()),
        Value::List(items) => items.iter().map(byte).collect(),
        _ => Ok(vec![byte(value)?]),
    }
}

/// The [`bytes`] of a value, each with its address in a memory of `size` bytes. They start at `index`, or else at 0.
pub fn placed(
    size: usize,
    name: &str,
    index: Option<usize>,
    value: &Value,
) -> Result<impl Iterator<Item = (usize, u8)> + use<>, String> {
    let (start, bytes) = (index.unwrap_or(0), bytes(name, value)?);
    if start.saturating_add(bytes.len()) > size {
        return Err(format!("`{name}` has only {size} bytes"));
    }
    Ok((start..).zip(bytes))
}

/// Stores the [`bytes`] of a value in a memory, from `index` or else from its start.
pub fn store(memory: &mut [u8], name: &str, index: Option<usize>, value: &Value) -> Result<(), String> {
    placed(memory.len(), name, index, value)?.for_each(|(address, byte)| memory[address] = byte);
    Ok(())
}

/// 1 or 0.
pub fn flag(is_set: bool) -> Value {
    Value::Int(is_set.into())
}

/// A list of texts.
pub fn texts(texts: impl IntoIterator<Item = String>) -> Value {
    Value::List(texts.into_iter().map(Value::Text).collect())
}
