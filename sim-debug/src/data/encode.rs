//! From a value to the bytes of a C type. What does not fit is an error.

use std::sync::Arc;

use blessim_core::Cell;
use blessim_program::types::{self, BitField, Int, Member};
use blessim_program::{ByteOrder, Type};

use super::write;
use crate::error::{Error, Result, fail};
use crate::memory::spell_cell;
use crate::target::Target;
use crate::value::{Data, Object, Pointer, Value, bounded_size, decode, member, parts};

fn encode_int(order: ByteOrder, value: i128, ty: &Type, int: Int, field: Option<BitField>, bytes: &mut [u8]) -> Result {
    let BitField { shift, width, order } = field.unwrap_or(BitField::whole(int, order));
    let fits = match ty {
        Type::Bool | Type::Bit => matches!(value, 0 | 1),
        Type::Char { .. } if field.is_none() => (-128..256).contains(&value),
        Type::BitInt(_, bits) => int.wrap_bits(value, width.min(*bits).into()) == value,
        _ => int.wrap_bits(value, width.into()) == value,
    };
    if !fits {
        let sign = if int.signed { "a signed" } else { "an unsigned" };
        fail!("{value} does not fit in {}", field.map_or(ty.to_string(), |_| format!("{sign} field of {width} bits")));
    }
    let mask = (((1u128 << width) - 1) << shift) as u64;
    order.encode(order.decode(bytes) & !mask | (value as u64) << shift & mask, bytes);
    Ok(())
}

/// The members that can be given by position. Of a union, only the first can.
fn members_by_position(ty: &Type) -> Vec<Member> {
    let mut members = Vec::<Member>::new();
    for member in parts(ty) {
        if !members.iter().any(|earlier| earlier.overlaps(&member)) {
            members.push(member);
        }
    }
    members
}

/// Pairs the items in braces with the parts of an array or a struct, as C's initialisers do.
pub fn initialised<'a>(value: &'a Value, ty: &Type) -> Result<Vec<(Member, &'a Value)>> {
    match value.plain() {
        Value::Fields(fields) => fields.iter().map(|(name, value)| Ok((member(ty, name)?, value))).collect(),
        Value::List(items) => {
            let parts = if matches!(ty, Type::Record(_)) { members_by_position(ty) } else { parts(ty) };
            if items.len() > parts.len() {
                fail!("{} values are too many for {ty}", items.len());
            }
            Ok(parts.into_iter().zip(items.iter()).collect())
        }
        _ => value.is_no(&format!("braces with the parts of {ty}")),
    }
}

/// Puts a value into bytes as a C type. `bytes` start as zero, but for a bit-field's neighbours.
pub fn encode(target: &mut Target, value: &Value, ty: &Type, field: Option<BitField>, bytes: &mut [u8]) -> Result {
    let order = target.program.toolchain().byte_order();
    if let Some(int) = ty.int() {
        return encode_int(order, value.int()?, ty, int, field, bytes);
    }
    match (ty, value.plain()) {
        (Type::Float, _) => {
            let value = value.float()?;
            if (value as f32).is_infinite() && value.is_finite() {
                fail!("{value:e} does not fit in float");
            }
            order.encode((value as f32).to_bits().into(), bytes);
        }
        (Type::Pointer(pointer), _) => order.encode(address_for(target, value, pointer)?.into(), bytes),
        (_, Value::Data(data)) if data.ty.is_laid_out_like(ty) && data.bytes.len() == bytes.len() => {
            bytes.copy_from_slice(&data.bytes)
        }
        (Type::Array(_, element), plain)
            if element.int().is_some_and(|int| int.size == 1)
                && !matches!(plain, Value::List(_))
                && let Some(text) = value.as_text() =>
        {
            let Some(start) = bytes.get_mut(..text.len()) else {
                fail!("{} bytes of text do not fit in {ty}", text.len())
            };
            start.copy_from_slice(text);
        }
        _ => {
            for (part, value) in initialised(value, ty)? {
                let inside =
                    |error: Error| Error::new(format!("{}: {}", part.suffix(), error.message).replacen(": .", ".", 1));
                encode(target, value, &part.ty, part.field, &mut bytes[part.offset as usize..part.end() as usize])
                    .map_err(inside)?;
            }
        }
    }
    Ok(())
}

/// The bytes of a value as a C type.
pub fn encoded(target: &mut Target, value: &Value, ty: &Type) -> Result<Vec<u8>> {
    let mut bytes = vec![0; bounded_size(ty)?];
    encode(target, value, ty, None, &mut bytes).map(|()| bytes)
}

/// What a C cast makes of a value.
pub fn cast(target: &mut Target, value: &Value, ty: &Type) -> Result<Value> {
    Ok(match (ty, value.decayed(), ty.int()) {
        (Type::Pointer(pointer), Value::Pointer(old), _) => {
            Value::Pointer(Arc::new(Pointer { to: pointer.to.clone(), ..(*old).clone() }))
        }
        (Type::Pointer(pointer), zero, _) if zero.as_int() == Some(0) => {
            let cell = target.program.target(pointer, 0).filter(|_| pointer.to.size() > 0);
            Value::Pointer(Arc::new(Pointer { to: pointer.to.clone(), cell, address: 0, null: true }))
        }
        (Type::Bool | Type::Bit, value, _) => Value::Typed(value.holds()?.into(), ty.clone()),
        (_, Value::Pointer(pointer), Some(int)) => Value::Typed(int.wrap(pointer.address.into()), ty.clone()),
        (&Type::BitInt(int, bits), Value::Int(whole) | Value::Typed(whole, _), _) => {
            Value::Typed(int.wrap_bits(whole, bits.into()), ty.clone())
        }
        (_, _, Some(int)) => Value::Typed(
            int.wrap(value.as_int().map_or_else(|| value.float().map(|value| value as i128), Ok)?),
            ty.clone(),
        ),
        _ => {
            let bytes = encoded(target, value, ty)?;
            decode(&target.program, ty, None, &bytes, None)
        }
    })
}

/// A pointer's value. What is not in the firmware's memory yet is put there.
fn address_for(target: &mut Target, value: &Value, pointer: &types::Pointer) -> Result<u32> {
    let is_text = matches!(pointer.to, Type::Char { .. }) && value.as_text().is_some_and(|text| text != b"NULL");
    let is_text = is_text || matches!((&pointer.to, value), (Type::Char { .. }, Value::Bytes(_)));
    let cell = match value.decayed() {
        _ if is_text => copy_of(target, value.as_text().unwrap_or_default(), true, pointer)?,
        Value::Pointer(given) if given.is_null() => return Ok(0),
        Value::Pointer(given) => given.object(0)?.cell,
        Value::Reference(binding) => {
            let object = temporary(target, &binding.get(), pointer)?;
            target.temporaries.lend(binding, object.clone());
            object.cell
        }
        Value::Data(data) if data.home.is_some() => {
            fail!("expected a pointer, found a {}; write `&` before it", data.ty)
        }
        Value::Bytes(bytes) => copy_of(target, &bytes, false, pointer)?,
        given @ (Value::Text(_) | Value::List(_) | Value::Fields(_) | Value::Data(_)) => {
            temporary(target, &given, pointer)?.cell
        }
        _ => match value.int()? {
            address if (Int { size: pointer.size, signed: false }).holds(address) => return Ok(address as u32),
            address => fail!("{address:#x} does not fit in a pointer of {} bytes", pointer.size),
        },
    };
    let address = target.program.pointer_to(pointer, cell);
    address.ok_or_else(|| {
        Error::new(format!("this kind of pointer cannot point to {}", spell_cell(&target.machine, cell)))
    })
}

/// Puts bytes, and perhaps a NUL after them, where such a pointer can point to them.
fn copy_of(target: &mut Target, bytes: &[u8], has_nul: bool, pointer: &types::Pointer) -> Result<Cell> {
    let Target { machine, program, temporaries, .. } = target;
    let cell =
        temporaries.allocate(machine, program, pointer.storage, bytes.len() as u32 + u32::from(has_nul), false)?;
    machine.poke_all(cell, bytes);
    if has_nul {
        machine.poke(Cell { address: cell.address + bytes.len() as u32, ..cell }, 0);
    }
    Ok(cell)
}

/// Puts a value where such a pointer can point to it.
fn temporary(target: &mut Target, value: &Value, pointer: &types::Pointer) -> Result<Object> {
    bounded_size(&pointer.to)?;
    let element = if matches!(pointer.to, Type::Void) { Type::unsigned(1) } else { pointer.to.clone() };
    let array = |count: usize| Type::Array(count as u32, element.clone().into());
    let is_aggregate = |ty: &Type| matches!(ty, Type::Record(_) | Type::Array(..));
    let starts_an_element = |first: &Value| match first {
        Value::List(_) => !parts(&element).first().is_some_and(|part| is_aggregate(&part.ty)),
        _ => matches!(first, Value::Fields(_) | Value::Data(_)),
    };
    let ty = match value.plain() {
        _ if matches!(element, Type::Function(_)) => return value.is_no("a function"),
        Value::Data(data) => data.ty.clone(),
        Value::Text(_) | Value::Bytes(_) if matches!(element, Type::Record(_)) => element.clone(),
        Value::Text(text) => array(text.len() + 1),
        Value::Bytes(bytes) => array(bytes.len()),
        Value::List(items) if !is_aggregate(&element) || items.first().is_some_and(starts_an_element) => {
            array(items.len().max(1))
        }
        _ => element.clone(),
    };
    if ty.size() == 0 {
        fail!("the size of {ty} is not known here");
    }
    let Target { machine, program, temporaries, .. } = target;
    let cell = temporaries.allocate(machine, program, pointer.storage, ty.size(), matches!(pointer.to, Type::Void))?;
    let object = Object::new(cell, ty);
    write(target, &object, value).map(|()| object)
}

/// A copy of a list, or of the firmware's array or struct, with one part changed.
pub fn with_part(target: &mut Target, whole: &Value, name: &str, new: Value) -> Result<Value> {
    Ok(match whole {
        Value::Fields(fields) => {
            let mut fields = fields.to_vec();
            match fields.iter_mut().find(|(known, _)| **known == *name) {
                Some(field) => field.1 = new,
                None => fields.push((name.into(), new)),
            }
            Value::Fields(fields.into())
        }
        Value::List(items) if let Some(n) = name.parse().ok().filter(|&n: &usize| n < items.len()) => {
            let mut items = items.to_vec();
            items[n] = new;
            Value::List(items.into())
        }
        Value::Data(data) if let Some(part) = parts(&data.ty).into_iter().find(|part| part.name == name) => {
            let mut bytes = data.bytes.clone();
            let own = &mut bytes[part.offset as usize..part.end() as usize];
            if part.field.is_none() {
                own.fill(0);
            }
            encode(target, &new, &part.ty, part.field, own)?;
            Value::Data(Arc::new(Data { ty: data.ty.clone(), bytes, home: None }))
        }
        _ => fail!("this value has no part `{name}` to change"),
    })
}
