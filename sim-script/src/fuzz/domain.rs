//! What the names of a `fuzz` block range over: from types and sets to fields, and between inputs and values.

use std::ops::RangeInclusive;
use std::sync::Arc;

use blessim_debug::value::{Value, bounded_size, parts};
use blessim_debug::{Error, Result, Target, data, fail};
use blessim_program::Type;
use blessim_program::types::{BitField, Member};

use super::field::{Field, Input, Ints, float_in};

/// The most bytes in one string, and the most fields in an input.
const LONGEST: usize = 1 << 16;
const MOST_FIELDS: usize = 4096;

/// How a value is made of fields. Each leaf has the number of its own.
enum Shape {
    /// With its C type, if it has one.
    Int(usize, Option<Type>),
    Float(usize),
    Bytes(usize),
    /// The field is the place in this list.
    Choice(usize, Vec<Value>),
    /// A struct or an array, with the names of its parts. Pointers are left out, and so are NULL.
    Whole(Type, Vec<(Arc<str>, Shape)>),
}

#[derive(Default)]
pub struct Domain {
    pub fields: Vec<Field>,
    names: Vec<(Arc<str>, Shape)>,
}

impl Domain {
    /// Adds a name that ranges over the values of a C type.
    pub fn add_type(&mut self, name: &Arc<str>, ty: &Type) -> Result {
        bounded_size(ty)?;
        let Some(shape) = self.shape_of(ty, None)? else {
            match ty {
                Type::Pointer(_) => {
                    fail!("a pointer has no values to try; name what it points to, or write `bytes(A..B)`")
                }
                _ => fail!("{ty} has no values to try"),
            }
        };
        self.names.push((name.clone(), shape));
        Ok(())
    }

    /// Adds a name that ranges over a range or a list.
    pub fn add_set(&mut self, target: &Target, name: &Arc<str>, set: &Value) -> Result {
        let items = items_of(target, set)?;
        let is_float = |value: &Value| matches!(value.plain(), Value::Float(_) | Value::Single(_));
        let shape = match &items[..] {
            [Value::Range(ends)] if ends.iter().any(is_float) => {
                let [low, high] =
                    [ends[0].float()?, ends[1].float()?].map(|end| (end as f32).clamp(f32::MIN, f32::MAX));
                if low.is_nan() || high.is_nan() {
                    fail!("an end of this range is NaN");
                } else if low > high {
                    fail!("this range is empty; the lower end comes first");
                }
                Shape::Float(self.add(Field::Float(low, high))?)
            }
            _ if items.iter().all(|item| item.as_int().is_some() || matches!(item, Value::Range(_))) => {
                let first = items.first().map(|item| if let Value::Range(ends) = item { &ends[0] } else { item });
                let ty = if let Some(Value::Typed(_, ty @ Type::Enum(_))) = first { Some(ty.clone()) } else { None };
                Shape::Int(self.add(Field::Int(ints_of(&items)?))?, ty)
            }
            _ if items.iter().any(|item| matches!(item, Value::Range(_))) => {
                fail!("a set with a range in it must be all of whole numbers")
            }
            _ => {
                let places = Ints::new(vec![(0, items.len() as i128 - 1)]).expect("there are items");
                Shape::Choice(self.add(Field::Int(places))?, items)
            }
        };
        self.names.push((name.clone(), shape));
        Ok(())
    }

    /// Adds a name that ranges over strings of some lengths, perhaps of only some bytes.
    pub fn add_bytes(&mut self, target: &Target, name: &Arc<str>, lengths: &Value, alphabet: Option<&Value>) -> Result {
        let (least, most) = run_of(lengths)?;
        if least < 0 || most > LONGEST as i128 {
            fail!("a length must be from 0 to the limit of {LONGEST}");
        }
        let alphabet = match alphabet.map(|given| (given, given.as_text())) {
            None => Ints::any_byte(),
            Some((_, Some(text))) => ints_of(&text.iter().map(|&byte| byte.into()).collect::<Vec<_>>())?,
            Some((set, None)) => ints_of(&items_of(target, set)?)?,
        };
        if alphabet.ends().0 < 0 || alphabet.ends().1 > 0xff {
            fail!("a byte must be from 0 to 255");
        }
        let shape = self.bytes(least as usize..=most as usize, alphabet)?;
        self.names.push((name.clone(), shape));
        Ok(())
    }

    fn add(&mut self, field: Field) -> Result<usize> {
        if self.fields.len() == MOST_FIELDS {
            fail!("an input would have more than the limit of {MOST_FIELDS} numbers");
        }
        self.fields.push(field);
        Ok(self.fields.len() - 1)
    }

    fn bytes(&mut self, lengths: RangeInclusive<usize>, alphabet: Ints) -> Result<Shape> {
        self.add(Field::Bytes { lengths, alphabet }).map(Shape::Bytes)
    }

    fn shape_of(&mut self, ty: &Type, field: Option<BitField>) -> Result<Option<Shape>> {
        if let Some(int) = ty.int() {
            let own = if let Type::BitInt(_, bits) = ty { *bits } else { int.size * 8 };
            let bits = field.map_or(own, |field| field.width) - u8::from(int.signed);
            let (low, high) = (if int.signed { -1 << bits } else { 0 }, (1 << bits) - 1);
            let runs = match ty {
                Type::Bool | Type::Bit => vec![(0, 1)],
                Type::Enum(of) if !of.values.is_empty() => {
                    of.values.iter().map(|it| (i128::from(it.1).max(low), i128::from(it.1).min(high))).collect()
                }
                _ => vec![(low, high)],
            };
            let Some(ints) = Ints::new(runs) else { return Ok(None) };
            return Ok(Some(Shape::Int(self.add(Field::Int(ints))?, Some(ty.clone()))));
        }
        Ok(match ty {
            Type::Float => Some(Shape::Float(self.add(Field::Float(f32::MIN, f32::MAX))?)),
            &Type::Array(count @ 1.., ref element) if is_byte(element) => {
                Some(self.bytes(count as usize..=count as usize, Ints::any_byte())?)
            }
            Type::Array(..) | Type::Record(_) => {
                let mut shapes = Vec::new();
                for part in if matches!(ty, Type::Record(_)) { distinct_members(ty) } else { parts(ty) } {
                    shapes.extend(self.shape_of(&part.ty, part.field)?.map(|shape| (part.name.into(), shape)));
                }
                (!shapes.is_empty()).then(|| Shape::Whole(ty.clone(), shapes))
            }
            _ => None,
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &Arc<str>> {
        self.names.iter().map(|(name, _)| name)
    }

    /// Each name with the value that the block sees.
    pub fn values<'a>(
        &'a self,
        target: &'a mut Target,
        input: &'a Input,
    ) -> impl Iterator<Item = Result<(Arc<str>, Value)>> {
        self.names.iter().map(move |(name, shape)| match (shape, self.value(shape, input)) {
            (Shape::Whole(ty, _), value) => Ok((name.clone(), data::cast(target, &value, ty)?)),
            (_, value) => Ok((name.clone(), value)),
        })
    }

    /// An input as `NAME = VALUE` for each name, which [`Self::read`] takes back.
    pub fn write(&self, target: &mut Target, input: &Input) -> Vec<String> {
        let line =
            |(name, shape): &(Arc<str>, Shape)| format!("{name} = {}", data::show(target, &self.value(shape, input)));
        self.names.iter().map(line).collect()
    }

    fn value(&self, shape: &Shape, input: &Input) -> Value {
        let number = |n: usize| if let Field::Int(ints) = &self.fields[n] { ints.decode(&input[n]) } else { 0 };
        match shape {
            Shape::Int(n, Some(ty)) => Value::Typed(number(*n), ty.clone()),
            Shape::Int(n, None) => Value::Int(number(*n)),
            Shape::Float(n) => Value::Single(float_in(&input[*n])),
            Shape::Bytes(n) => Value::Bytes(input[*n][..].into()),
            Shape::Choice(n, items) => items[number(*n) as usize].clone(),
            Shape::Whole(Type::Array(..), parts) => {
                Value::List(parts.iter().map(|(_, part)| self.value(part, input)).collect())
            }
            Shape::Whole(_, parts) => {
                Value::Fields(parts.iter().map(|(name, part)| (name.clone(), self.value(part, input))).collect())
            }
        }
    }

    /// The input in which the names have these values, in order. If one is outside the domain, [`Error::at`] is its index.
    pub fn read(&self, target: &mut Target, values: &[Value]) -> Result<Input> {
        let mut input: Input = self.fields.iter().map(Field::simplest).collect();
        for (n, ((_, shape), value)) in self.names.iter().zip(values).enumerate() {
            self.read_into(target, shape, value, &mut input).map_err(|error| error.at(n))?;
        }
        Ok(input)
    }

    fn read_into(&self, target: &mut Target, shape: &Shape, value: &Value, input: &mut Input) -> Result {
        let encode = |n: usize, number| match &self.fields[n] {
            Field::Int(ints) if ints.holds(number) => Some(ints.encode(number)),
            _ => None,
        };
        let (n, bytes) = match (shape, value.plain()) {
            (&Shape::Int(n, _), _) => (n, encode(n, value.int()?)),
            (&Shape::Float(n), _) => (n, Some((value.float()? as f32).to_le_bytes().into())),
            (&Shape::Bytes(n), Value::List(items)) => {
                (n, items.iter().map(|item| u8::try_from(item.as_int()?).ok()).collect())
            }
            (&Shape::Bytes(n), _) => (n, value.as_text().map(Vec::from)),
            (Shape::Choice(n, items), _) => {
                let shown = data::show(target, value);
                let place = items.iter().position(|item| {
                    data::show(target, item) == shown || matches!(data::difference(target, item, value, None), Ok(None))
                });
                (*n, place.and_then(|place| encode(*n, place as i128)))
            }
            (Shape::Whole(_, parts), Value::List(items)) if items.len() <= parts.len() => {
                let mut pairs = parts.iter().zip(items.iter());
                return pairs.try_for_each(|((_, part), item)| self.read_into(target, part, item, input));
            }
            (Shape::Whole(ty, parts), Value::Fields(given)) => {
                return given.iter().try_for_each(|(name, item)| match parts.iter().find(|part| part.0 == *name) {
                    Some((_, part)) => self.read_into(target, part, item, input),
                    None => Err(Error::unknown(&format!("member of {ty}"), name, parts.iter().map(|part| &*part.0))),
                });
            }
            (Shape::Whole(ty, _), _) => return value.is_no(&format!("braces with the parts of {ty}")),
        };
        match bytes.filter(|bytes| self.fields[n].holds(bytes)) {
            Some(bytes) => input[n] = bytes,
            None => fail!("{} is outside the domain", blessim_debug::error::clip(&data::show(target, value))),
        }
        Ok(())
    }
}

fn is_byte(ty: &Type) -> bool {
    matches!(ty, Type::Char { .. }) || matches!(ty, Type::Int(int) if int.size == 1 && !int.signed)
}

/// The members of a struct. Of those that overlap, as in a union, the largest stands for all.
fn distinct_members(ty: &Type) -> Vec<Member> {
    let mut by_size = parts(ty);
    by_size.sort_by_key(|member| (matches!(member.ty, Type::Pointer(_)), std::cmp::Reverse(member.bits().count())));
    let mut members = Vec::<Member>::new();
    for member in by_size {
        if !members.iter().any(|earlier| earlier.overlaps(&member)) {
            members.push(member);
        }
    }
    members.sort_by_key(|member| member.bits().start);
    members
}

fn items_of(target: &Target, set: &Value) -> Result<Vec<Value>> {
    Ok(match set.plain() {
        Value::List(items) => items.iter().map(|item| item.plain().clone()).collect(),
        Value::Data(data) if matches!(data.ty, Type::Array(..)) => data.elements(&target.program),
        range @ Value::Range(_) => vec![range.clone()],
        _ => return set.is_no("a C type, a range, a set in braces or `bytes(A..B)`"),
    })
}

/// The first and the last number of a range, or one number twice.
fn run_of(item: &Value) -> Result<(i128, i128)> {
    let Value::Range(ends) = item.plain() else { return item.int().map(|number| (number, number)) };
    match (ends[0].int()?, ends[1].int()?) {
        (first, last) if first > last => fail!("the range {first}..{last} is empty; the lower end comes first"),
        run => Ok(run),
    }
}

fn ints_of(items: &[Value]) -> Result<Ints> {
    if items.is_empty() {
        fail!("this set is empty, so the block would never run");
    }
    let runs = items.iter().map(run_of).collect::<Result<_>>()?;
    Ints::new(runs).ok_or_else(|| Error::new("these numbers need more than 64 bits"))
}
