//! Comparing values: numbers, text, pointers, and arrays and structs part by part.

use std::cmp::Ordering;
use std::sync::Arc;

use blessim_program::Type;
use blessim_program::types::Int;

use super::encode::initialised;
use super::{bytes, show, text_at};
use crate::error::{Result, fail};
use crate::target::Target;
use crate::value::{Data, Object, Pointer, Value, decode, parts};

/// Where two values first differ: the path to that part, and the two parts.
pub type Difference = (String, Value, Value);

/// Which of two numbers or pointers is the greater. Nothing, if either is NaN.
pub fn order(a: &Value, b: &Value) -> Result<Option<Ordering>> {
    Ok(match (a.plain(), b.plain(), a.as_int().zip(b.as_int())) {
        (.., Some((a, b))) => Some(a.cmp(&b)),
        (Value::Pointer(a), Value::Pointer(b), _) => Some(a.address.cmp(&b.address)),
        (Value::Single(_), ..) | (_, Value::Single(_), _) => (a.float()? as f32).partial_cmp(&(b.float()? as f32)),
        _ => a.float()?.partial_cmp(&b.float()?),
    })
}

fn is_bytes(ty: &Type) -> bool {
    matches!(ty, Type::Array(_, element) if element.int().is_some_and(|int| int.size == 1))
}

/// What leads a comparison: the side that says more about how the other is to be read.
fn rank(value: &Value) -> u8 {
    match value.plain() {
        Value::Range(_) => 6,
        Value::Pointer(_) => 5,
        Value::Data(_) => 4,
        Value::List(_) | Value::Fields(_) => 3,
        Value::Text(_) if matches!(value, Value::Text(_)) => 2,
        Value::Bytes(_) => 2,
        _ => 1,
    }
}

/// Whether C's `==` holds between an unsigned integer and a negative one, which it converts: `0xffffu == -1`.
fn is_equal_when_converted(unsigned: &Value, negative: &Value) -> bool {
    let (Some((a, s)), Some((b, t))) = (unsigned.promoted(Int::INT), negative.promoted(Int::INT)) else { return false };
    // A table says which number it expects, and is no C.
    b < 0 && a > 0 && !s.signed && s.size >= t.size && s.wrap(b) == a && !matches!(negative, Value::Entry(_))
}

/// One comparison of two values.
pub struct Comparison<'a> {
    /// What pointers point into.
    pub target: &'a mut Target,
    /// How far numbers may be apart.
    pub tolerance: Option<&'a Value>,
    /// Gets each object that is read through a pointer.
    pub reads: Option<&'a mut Vec<Object>>,
}

impl Comparison<'_> {
    /// Whether a value is a range's, one of a list's, or the one given.
    pub fn is_in(&mut self, value: &Value, set: &Value) -> Result<bool> {
        let choices = match set.plain() {
            Value::List(items) => items.to_vec(),
            Value::Data(data) if matches!(data.ty, Type::Array(..)) => data.elements(&self.target.program),
            Value::Bytes(bytes) => bytes.iter().map(|&byte| byte.into()).collect(),
            _ if matches!(set, Value::Text(_)) => fail!("`in` does not search text; it takes a range or a list"),
            _ => vec![set.clone()],
        };
        for choice in &choices {
            if self.difference(value, choice)?.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Where two values first differ. Values that cannot be compared are an error, not a difference, so that `!=` cannot pass by mistake.
    pub fn difference(&mut self, a: &Value, b: &Value) -> Result<Option<Difference>> {
        if rank(a) < rank(b) {
            return Ok(self.difference(b, a)?.map(|(path, b, a)| (path, a, b)));
        }
        let same = match (a.plain(), b.plain()) {
            (Value::Range(ends), _) => {
                if order(&ends[0], &ends[1])? == Some(Ordering::Greater) {
                    fail!("no number is in {}; the lower end comes first", show(self.target, a));
                }
                order(&ends[0], b)?.is_some_and(Ordering::is_le) && order(b, &ends[1])?.is_some_and(Ordering::is_le)
            }
            (Value::Pointer(pointer), _) => return self.pointer_difference(a, pointer, b),
            (Value::Data(data), other)
                if is_bytes(&data.ty)
                    && !matches!(other, Value::List(_))
                    && let Some(text) = b.as_text() =>
            {
                data.bytes.strip_prefix(text).is_some_and(|rest| rest.first().is_none_or(|&next| next == 0))
            }
            (Value::Data(data), _) => {
                let pairs = self.paired(data, b)?;
                return self.first_difference(pairs);
            }
            (Value::List(left), Value::List(right)) if left.len() == right.len() => {
                let pairs = left
                    .iter()
                    .zip(right.iter())
                    .enumerate()
                    .map(|(n, (a, b))| (format!("[{n}]"), a.clone(), b.clone()));
                return self.first_difference(pairs.collect());
            }
            (Value::Fields(left), Value::Fields(right)) if left.len() == right.len() => {
                let pair = |(name, a): &(Arc<str>, Value)| {
                    right.iter().find(|other| other.0 == *name).map(|(_, b)| (format!(".{name}"), a.clone(), b.clone()))
                };
                match left.iter().map(pair).collect() {
                    Some(pairs) => return self.first_difference(pairs),
                    None => false,
                }
            }
            (Value::List(_) | Value::Fields(_), Value::List(_) | Value::Fields(_)) => false,
            (Value::List(_), Value::Bytes(bytes)) => {
                return self.difference(a, &Value::List(bytes.iter().map(|&byte| byte.into()).collect()));
            }
            (Value::Text(text) | Value::Bytes(text), _) if let Some(other) = b.as_text() => **text == *other,
            _ => match (self.tolerance, a.as_int().zip(b.as_int())) {
                (None, Some((x, y))) => {
                    x == y || ((x < 0) != (y < 0) && (is_equal_when_converted(a, b) || is_equal_when_converted(b, a)))
                }
                (None, None) => order(a, b)? == Some(Ordering::Equal),
                (Some(tolerance), Some((a, b))) => a.abs_diff(b) as f64 <= tolerance.float()?,
                (Some(tolerance), None) => {
                    (a.float()? - b.float()?).abs() <= tolerance.float()? || order(a, b)? == Some(Ordering::Equal)
                }
            },
        };
        Ok((!same).then(|| (String::new(), a.clone(), b.clone())))
    }

    fn first_difference(&mut self, pairs: Vec<Difference>) -> Result<Option<Difference>> {
        for (suffix, a, b) in pairs {
            if let Some((path, a, b)) = self.difference(&a, &b)? {
                return Ok(Some((suffix + &path, a, b)));
            }
        }
        Ok(None)
    }

    /// Each part of `data` with what `other` has for it. What braces leave out is zero.
    fn paired(&self, data: &Data, other: &Value) -> Result<Vec<Difference>> {
        let program = &self.target.program;
        let all = parts(&data.ty);
        let expected: Vec<_> = match other.plain() {
            Value::Data(other) if other.ty.is_laid_out_like(&data.ty) => {
                all.iter().map(|part| (part.clone(), other.part(program, part))).collect()
            }
            Value::Data(other) if matches!(other.ty, Type::Array(..)) => {
                return self.paired(data, &Value::List(other.elements(program).into()));
            }
            _ => {
                let mut given: Vec<_> =
                    initialised(other, &data.ty)?.into_iter().map(|(part, value)| (part, value.clone())).collect();
                let zero = Data { bytes: vec![0; data.bytes.len()], home: None, ty: data.ty.clone() };
                let left_out: Vec<_> = match data.ty {
                    Type::Array(..) => all.iter().skip(given.len()).collect(),
                    _ => all.iter().filter(|part| !given.iter().any(|(other, _)| part.overlaps(other))).collect(),
                };
                given.extend(left_out.into_iter().map(|part| (part.clone(), zero.part(program, part))));
                given
            }
        };
        Ok(expected.into_iter().map(|(part, value)| (part.suffix(), data.part(program, &part), value)).collect())
    }

    /// A pointer equals another, an address, or the text or the values that it points to.
    fn pointer_difference(&mut self, a: &Value, pointer: &Pointer, b: &Value) -> Result<Option<Difference>> {
        let as_text = b.as_text().filter(|text| {
            matches!(b.plain(), Value::Text(_)) || (matches!(pointer.to, Type::Char { .. }) && *text != b"NULL")
        });
        let is_valid = pointer.cell.is_some() && !pointer.is_null();
        let same = match (as_text, b.decayed()) {
            (None, Value::Bytes(expected)) if is_valid && !expected.is_empty() => {
                let ty = Type::Array(expected.len() as u32, Type::unsigned(1).into());
                *bytes(self.target, &Object::new(pointer.object(0)?.cell, ty))? == *expected
            }
            (None, Value::Bytes(_)) => is_valid,
            (Some(text), _) => is_valid && self.text_at(pointer, text.len())? == text,
            (_, Value::Pointer(other)) if pointer.is_null() || other.is_null() => pointer.is_null() == other.is_null(),
            (_, Value::Pointer(other)) => (pointer.cell, pointer.address) == (other.cell, other.address),
            (_, Value::Reference(binding)) if is_valid => {
                let expected = binding.get();
                let found = self.pointed_to(pointer, &expected)?;
                return self.difference(&found, &expected);
            }
            (_, expected @ (Value::List(_) | Value::Fields(_) | Value::Data(_))) if is_valid => {
                let found = self.pointed_to(pointer, &expected)?;
                return self.difference(&found, &expected);
            }
            (_, Value::Reference(_) | Value::List(_) | Value::Fields(_) | Value::Data(_)) => false,
            _ => match b.int()? {
                0 => pointer.is_null(),
                address => address == pointer.address.into(),
            },
        };
        Ok((!same).then(|| (String::new(), a.clone(), b.clone())))
    }

    /// As much of what a pointer points to as `like` has.
    fn pointed_to(&mut self, pointer: &Pointer, like: &Value) -> Result<Value> {
        let first = pointer.object(0)?;
        let ty = match like {
            Value::Data(data) => data.ty.clone(),
            Value::List(items)
                if !matches!(first.ty, Type::Record(_)) || matches!(items.first(), Some(Value::Fields(_))) =>
            {
                Type::Array(items.len() as u32, first.ty.into())
            }
            _ => first.ty,
        };
        let object = Object::new(first.cell, ty);
        let bytes = bytes(self.target, &object)?;
        let value = decode(&self.target.program, &object.ty, None, &bytes, None);
        self.note(object);
        Ok(value)
    }

    /// The bytes from where a pointer points up to the first NUL after `at_least` of them.
    fn text_at(&mut self, pointer: &Pointer, at_least: usize) -> Result<Vec<u8>> {
        let start = pointer.object(0)?.cell;
        let text = text_at(self.target, start, at_least, usize::MAX)?;
        self.note(Object::new(start, Type::Array(text.len() as u32 + 1, Type::unsigned(1).into())));
        Ok(text)
    }

    fn note(&mut self, read: Object) {
        if let Some(reads) = &mut self.reads {
            reads.push(read);
        }
    }
}
