//! Members, elements and bits.

use std::ops::RangeInclusive;

use blessim_program::types::BitField;
use blessim_program::{ByteOrder, Program, Type};

use super::{Operand, Scope, cell_of};
use crate::error::{Error, Result, fail};
use crate::memory::{Bits, Memory, Place};
use crate::target::Target;
use crate::value::{self, Object, Value};

/// What stands in square brackets: one element, or a range of them.
#[derive(Clone, Copy)]
pub struct Index {
    first: i128,
    /// Of a range.
    count: Option<u32>,
}

impl Index {
    pub fn of(index: &Value) -> Result<Self> {
        let Value::Range(ends) = index.plain() else { return Ok(Self { first: index.int()?, count: None }) };
        let (first, last) = (ends[0].int()?, ends[1].int()?);
        match u32::try_from(last.saturating_sub(first)).ok().and_then(|span| span.checked_add(1)) {
            None => fail!("this range has no elements"),
            count => Ok(Self { first, count }),
        }
    }

    /// The elements, which must all be among `length`.
    pub fn within(self, length: usize) -> Result<RangeInclusive<usize>> {
        let last = self.first + i128::from(self.count.unwrap_or(1) - 1);
        match [self.first, last].into_iter().find(|n| !(0..length as i128).contains(n)) {
            Some(n) => fail!("there is no element {n} among {length}"),
            None => Ok(self.first as usize..=last as usize),
        }
    }

    /// Whether it is a range.
    pub fn is_range(self) -> bool {
        self.count.is_some()
    }

    /// These of the bytes that a part holds.
    pub fn in_bytes(self, bytes: &[u8]) -> Result<Value> {
        let chosen = &bytes[self.within(bytes.len())?];
        Ok(if self.is_range() { crate::parts::array_of(chosen.into()) } else { chosen[0].into() })
    }

    /// These cells of a memory.
    pub fn in_memory(self, scope: &mut dyn Scope, memory: Memory) -> Result<Operand> {
        let place = cell_of(scope, memory, self.first)?;
        Ok(match (place.cell(), self.count) {
            (_, None) => Operand::Place(place),
            (Some(cell), Some(count)) if memory.width <= 8 => {
                Operand::Object(Object::new(cell, Type::Array(count, Type::unsigned(1).into())))
            }
            (_, Some(count)) => {
                let last = cell_of(scope, memory, self.first + i128::from(count - 1))?;
                let cells = (place.address..=last.address).map(|address| scope.read(memory.cell(address)).into());
                Operand::Value(Value::List(cells.collect()))
            }
        })
    }

    /// These elements of what a pointer points to, or of a list, a text or a copy of an array.
    pub fn in_value(self, program: &Program, value: &Value) -> Result<Operand> {
        let items: Vec<_> = match value.plain() {
            Value::Pointer(pointer) => {
                let object = pointer.object(self.first)?;
                let ty = self.count.map_or(object.ty.clone(), |count| Type::Array(count, object.ty.into()));
                return Ok(Operand::Object(Object::new(object.cell, ty)));
            }
            Value::Reference(binding) if self.first == 0 => return Ok(Operand::Bound(binding.clone())),
            Value::List(items) => items[self.within(items.len())?].to_vec(),
            Value::Bytes(bytes) if self.is_range() => {
                return Ok(Operand::Value(Value::Bytes(bytes[self.within(bytes.len())?].into())));
            }
            Value::Text(text) | Value::Bytes(text) => {
                text[self.within(text.len())?].iter().map(|&byte| byte.into()).collect()
            }
            Value::Data(data) if let Type::Array(length, _) = data.ty => {
                let parts = &value::parts(&data.ty)[self.within(length as usize)?];
                parts.iter().map(|part| data.part(program, part)).collect()
            }
            _ => return value.is_no("an array or a pointer"),
        };
        Ok(Operand::Value(if self.count.is_some() { Value::List(items.into()) } else { items[0].clone() }))
    }
}

/// A member of what a pointer points to, of a copy of a struct, or of fields in braces.
pub fn member(program: &Program, value: &Value, name: &str) -> Result<Operand> {
    match value.plain() {
        Value::Pointer(pointer) => pointer.object(0)?.member(name).map(Operand::Object),
        Value::Data(_) if let Value::Pointer(first) = value.decayed() => {
            first.object(0)?.member(name).map(Operand::Object)
        }
        Value::Data(data) => Ok(Operand::Value(data.part(program, &value::member(&data.ty, name)?))),
        Value::Fields(fields) => match fields.iter().find(|(known, _)| **known == *name) {
            Some((_, value)) => Ok(Operand::Value(value.clone())),
            None => Err(Error::unknown("field", name, fields.iter().map(|(name, _)| &**name))),
        },
        _ => value.is_no("a struct"),
    }
}

/// How many bits an operand has that `.N` can name.
pub fn width(operand: &Operand) -> u8 {
    match operand {
        Operand::Place(place) => place.memory.width,
        Operand::Object(object) if object.field.is_none() => object.ty.int().map_or(0, |int| 8 * int.size),
        Operand::Value(_) | Operand::Bound(_) => 64,
        Operand::Object(_) | Operand::Memory(_) => 0,
    }
}

/// Some bits of an integer. A script gets a bit that has an address of its own by that, and µCsim by its byte.
pub fn bits_of(target: &Target, object: &Object, Bits { high, low }: Bits, is_ucsim: bool) -> Operand {
    let field = BitField { shift: low % 8, width: high - low + 1, order: target.program.toolchain().byte_order() };
    let offset = match field.order {
        ByteOrder::Little => u32::from(low / 8),
        ByteOrder::Big => object.size() - 1 - u32::from(high / 8),
    };
    let part = object.part(offset, &Type::unsigned(field.size().next_power_of_two() as u8), Some(field));
    if is_ucsim && let Some(place) = place_of(target, &part) {
        return Operand::Place(place);
    }
    let bit = target.machine.architecture().bit_cell(part.cell, field.shift).filter(|_| high == low);
    Operand::Object(bit.map_or(part, |cell| Object::new(cell, Type::Bit)))
}

/// A place of up to 8 bits as an object.
pub fn object_of(place: Place) -> Option<Object> {
    let field = place.bits.map(|_| BitField::new(place.shift(), place.width()));
    let ty = if place.memory.width == 1 { Type::Bit } else { Type::unsigned(1) };
    place.cell().filter(|_| place.memory.width <= 8).map(|cell| Object::field(cell, ty, field))
}

/// The first cell of an object, or its bits if it is a bit-field in one byte.
pub fn place_of(target: &Target, object: &Object) -> Option<Place> {
    let place = Place::of_cell(&target.machine, object.cell)?;
    let Some(field) = object.field else { return Some(place) };
    let bits = Bits { high: field.shift + field.width - 1, low: field.shift };
    (field.size() == 1).then_some(Place { bits: Some(bits), ..place })
}
