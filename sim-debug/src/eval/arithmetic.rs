//! Operators on numbers, pointers and text. Each dialect has its own size of integers.

use blessim_program::Type;
use blessim_program::types::Int;

use crate::error::{Error, Result, fail};
use crate::expr::{Dialect, Op};
use crate::value::{MOST_VALUES, Value};

/// µCsim's only type.
const INT32: Int = Int { size: 4, signed: true };

/// What smaller integers are promoted to, in a dialect where they wrap.
fn int_of(dialect: Dialect) -> Option<Int> {
    match dialect {
        Dialect::Script => None,
        Dialect::Ucsim => Some(INT32),
        Dialect::C => Some(Int::INT),
    }
}

/// Two integers after C's usual conversions, in a dialect that has them, and their common type.
pub fn converted(dialect: Dialect, left: &Value, right: &Value) -> Option<(i128, i128, Int)> {
    let int = int_of(dialect)?;
    let ((a, s), (b, t)) = (left.promoted(int)?, right.promoted(int)?);
    let common = s.common(t);
    Some((common.wrap(a), common.wrap(b), common))
}

/// A number after C's usual conversions, if the one beside it gives it another type than its own.
pub fn balanced(value: &Value, other: &Value) -> Option<Value> {
    let (number, own) = value.promoted(Int::INT)?;
    match converted(Dialect::C, value, other) {
        Some((number, _, common)) => (common != own).then_some(Value::Typed(number, Type::Int(common))),
        None => other.as_float().map(|_| Value::Single(number as f32)),
    }
}

fn wrapped(dialect: Dialect, value: i128, int: Int) -> Value {
    if dialect == Dialect::Ucsim && int == INT32 {
        Value::Int(int.wrap(value))
    } else {
        Value::Typed(int.wrap(value), Type::Int(int))
    }
}

/// `!`, `~`, `-` or `+` before a value.
pub fn unary(dialect: Dialect, op: Op, value: &Value) -> Result<Value> {
    let own = if let Value::Typed(_, ty) = value { ty.int().filter(|int| int.size >= Int::INT.size) } else { None };
    Ok(match (op, own, value.as_int()) {
        (Op::Not, ..) => Value::truth(!value.holds()?),
        // The complement of an unsigned number has no more bits than its type, in any dialect.
        (Op::Complement, Some(int), Some(value)) if !int.signed => wrapped(dialect, !value, int),
        (Op::Complement, ..) => binary(dialect, Op::BitXor, value, &Value::Int(-1))?,
        (Op::Sub, Some(int), Some(value)) if int.holds(-value) => wrapped(dialect, -value, int),
        _ => binary(dialect, op, &Value::Int(0), value)?,
    })
}

/// An operator for which [`Op::calculates`] holds.
pub fn binary(dialect: Dialect, op: Op, left: &Value, right: &Value) -> Result<Value> {
    if let Some((a, b)) = left.as_int().zip(right.as_int()) {
        let is_shift = matches!(op, Op::Shl | Op::Shr);
        return match converted(dialect, left, if is_shift { left } else { right }) {
            None => exact(op, a, b).map(Value::Int),
            Some(_) if is_shift && b < 0 => fail!("a shift by a negative count"),
            Some((a, _, int)) if op == Op::Shl => Ok(wrapped(dialect, a << b.min(64), int)),
            Some((a, _, int)) if op == Op::Shr => Ok(wrapped(dialect, a >> b.min(64), int)),
            Some((a, b, int)) if op == Op::Mul => Ok(wrapped(dialect, a.wrapping_mul(b), int)),
            Some((a, b, int)) => Ok(wrapped(dialect, exact(op, a, b)?, int)),
        };
    }
    // The firmware's floats have 32 bits.
    let float = |value: f64| Ok(if dialect == Dialect::C { Value::Single(value as f32) } else { Value::Float(value) });
    match (op, left.decayed(), right.decayed()) {
        (Op::Sub, Value::Pointer(a), Value::Pointer(b)) => {
            Ok(Value::Int((i128::from(a.address) - i128::from(b.address)) / i128::from(a.to.size().max(1))))
        }
        (Op::Add | Op::Sub, Value::Pointer(pointer), by) | (Op::Add, by, Value::Pointer(pointer)) => {
            let object = pointer.object(if op == Op::Add { by.int()? } else { by.int()?.saturating_neg() })?;
            Ok(Value::pointer(object.cell, object.ty))
        }
        (Op::Add, ..) if [left, right].iter().any(|side| matches!(side, Value::Text(_) | Value::Bytes(_))) => {
            joined(left, right)
        }
        (Op::Add, ..) => float(left.float()? + right.float()?),
        (Op::Sub, ..) => float(left.float()? - right.float()?),
        (Op::Mul, ..) => float(left.float()? * right.float()?),
        (Op::Div, ..) => float(left.float()? / right.float()?),
        _ => binary(dialect, op, &Value::Int(left.int()?), &Value::Int(right.int()?)),
    }
}

fn exact(op: Op, a: i128, b: i128) -> Result<i128> {
    let value = match op {
        Op::Div | Op::Rem if b == 0 => fail!("division by zero"),
        Op::Shl | Op::Shr if !(0..127).contains(&b) => fail!("a number cannot be shifted by {b}"),
        Op::Add => a.checked_add(b),
        Op::Sub => a.checked_sub(b),
        Op::Mul => a.checked_mul(b),
        Op::Div => a.checked_div(b),
        Op::Rem => a.checked_rem(b),
        Op::Shl => a.checked_mul(1 << b),
        Op::Shr => Some(a >> b),
        Op::BitAnd => Some(a & b),
        Op::BitOr => Some(a | b),
        Op::BitXor => Some(a ^ b),
        _ => fail!("`{}` does not calculate", op.sign()),
    };
    value.ok_or_else(|| Error::new("the result has more than 127 bits"))
}

/// Two texts, or a text and a number or a list of bytes, as one.
fn joined(left: &Value, right: &Value) -> Result<Value> {
    let text = |side: &Value| match side.as_text() {
        Some(text) => Ok(text.to_vec()),
        None if let Value::List(items) = side => {
            let byte = |item: &Value| u8::try_from(item.int()?).map_err(|_| Error::new("this list is not of bytes"));
            items.iter().map(byte).collect()
        }
        None => side.int().map(|number| number.to_string().into_bytes()),
    };
    let joined = [text(left)?, text(right)?].concat();
    if joined.len() > MOST_VALUES {
        fail!("a text may have {MOST_VALUES} bytes, and this is more");
    }
    let has_bytes = [left, right].iter().any(|side| matches!(side, Value::Bytes(_)));
    Ok(if has_bytes { Value::Bytes(joined.into()) } else { Value::Text(joined.into()) })
}
