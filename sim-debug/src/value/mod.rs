//! Values: a script's own, and those of C's types in the firmware's memory.
//!
//! Nothing here touches the machine. [`crate::data`] reads, writes, compares and shows them.

mod object;
mod text;

use std::sync::{Arc, Mutex, PoisonError};

use blessim_core::Cell;
use blessim_program::Type;
use blessim_program::types::Int;
pub use object::{Data, Object, Pointer, bounded_size, decode, member, parts};
pub use text::{character, escape, quote};

use crate::error::{Result, clip, fail};

/// Lists may be inside each other this deep.
const DEEPEST: usize = 64;
/// The most values in one list, all levels counted, and the most bytes in one text.
pub const MOST_VALUES: usize = 1 << 20;

/// A value. Integers do not wrap until they are stored or cast.
#[derive(Clone, Debug)]
pub enum Value {
    /// An integer with no C type.
    Int(i128),
    /// An integer that knows its C type, which may have names for it.
    Typed(i128, Type),
    /// A number with a fraction.
    Float(f64),
    /// A C `float`. What is compared with it is rounded to one first.
    Single(f32),
    /// Bytes, with no NUL at the end.
    Text(Arc<[u8]>),
    /// Bytes that are data. Unlike a text, their size is their number, and only a `char` pointer gets a NUL after them.
    Bytes(Arc<[u8]>),
    /// `{1, 2, 3}`.
    List(Arc<[Value]>),
    /// `{low = 1, high = 2}`.
    Fields(Arc<[(Arc<str>, Value)]>),
    /// `1..3`. Both ends are in it.
    Range(Arc<[Value; 2]>),
    /// A pointer into the firmware's memory.
    Pointer(Arc<Pointer>),
    /// An array, a struct or a union of the firmware's.
    Data(Arc<Data>),
    /// `&` of a value that is not in the firmware's memory.
    Reference(Binding),
    /// A cell of a table: its text, and what that means where no text is wanted.
    Entry(Arc<(Box<str>, Value)>),
}

/// Where a front end's variable keeps its value. A clone is the same variable.
#[derive(Clone, Debug)]
pub struct Binding(Arc<Mutex<Value>>);

impl Binding {
    /// Its value.
    pub fn get(&self) -> Value {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Gives it a value that holds no other binding, and returns the old one.
    pub fn replace(&self, value: Value) -> Value {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), value)
    }

    /// Gives it any value, unless it would then hold itself or pass the limits.
    pub fn set(&self, value: Value) -> Result {
        let value = value.detached();
        let old = self.replace(value.clone());
        value.within_limits().map(drop).inspect_err(|_| drop(self.replace(old)))
    }
}

impl Value {
    /// 1 or 0.
    pub fn truth(holds: bool) -> Self {
        Value::Int(holds.into())
    }

    /// A pointer to a cell.
    pub fn pointer(cell: Cell, to: Type) -> Self {
        Value::Pointer(Arc::new(Pointer { to, cell: Some(cell), address: cell.address, null: false }))
    }

    /// A new variable that holds it.
    pub fn bind(self) -> Binding {
        Binding(Arc::new(Mutex::new(self)))
    }

    /// Itself, or what a cell of a table means.
    pub fn plain(&self) -> &Value {
        if let Value::Entry(entry) = self { &entry.1 } else { self }
    }

    /// A copy that no longer stands for the place that it was read from.
    pub fn detached(self) -> Self {
        match self {
            Value::Data(data) => Value::Data(Arc::new(Data { home: None, ..Arc::unwrap_or_clone(data) })),
            other => other,
        }
    }

    /// An array in the firmware's memory as a pointer to its first element. Anything else as it is.
    pub fn decayed(&self) -> Value {
        match self.plain() {
            Value::Data(data) if let (Type::Array(_, element), Some(home)) = (&data.ty, data.home) => {
                Value::pointer(home, (**element).clone())
            }
            other => other.clone(),
        }
    }

    /// The integer, if it is one.
    pub fn as_int(&self) -> Option<i128> {
        match self.plain() {
            Value::Int(value) | Value::Typed(value, _) => Some(*value),
            _ => None,
        }
    }

    /// An integer with its type after C's promotions to `int`. One with no type takes the first that holds it.
    pub fn promoted(&self, int: Int) -> Option<(i128, Int)> {
        let value = self.as_int()?;
        let own = if let Value::Typed(_, ty) = self.plain() { ty.int() } else { None };

        Some((value, own.map_or_else(|| int.widened_for(value), |own| if own.size < int.size { int } else { own })))
    }

    /// The number, if it is one of any kind.
    pub fn as_float(&self) -> Option<f64> {
        match self.plain() {
            Value::Float(value) => Some(*value),
            Value::Single(value) => Some((*value).into()),
            other => other.as_int().map(|value| value as f64),
        }
    }

    /// The bytes of a text or of a table's cell.
    pub fn as_text(&self) -> Option<&[u8]> {
        match self {
            Value::Text(text) | Value::Bytes(text) => Some(text),
            Value::Entry(entry) => Some(entry.0.as_bytes()),
            _ => None,
        }
    }

    /// It must be a whole number.
    pub fn int(&self) -> Result<i128> {
        if let Some(value) = self.as_int() {
            return Ok(value);
        }
        match self.float()? {
            value if value.fract() == 0.0 => Ok(value as i128),
            value => fail!("{value} is not a whole number"),
        }
    }

    /// It must be a whole number, or a pointer or an array, which gives its address.
    pub fn address(&self) -> Result<i128> {
        match (self.as_int(), self.decayed()) {
            (None, Value::Pointer(pointer)) => Ok(pointer.address.into()),
            _ => self.int(),
        }
    }

    /// It must be a number.
    pub fn float(&self) -> Result<f64> {
        self.as_float().map_or_else(|| self.is_no("a number"), Ok)
    }

    /// Whether it is true, as C's `if` has it.
    pub fn holds(&self) -> Result<bool> {
        match self.plain() {
            Value::Int(value) | Value::Typed(value, _) => Ok(*value != 0),
            Value::Pointer(pointer) => Ok(!pointer.is_null()),
            _ => Ok(self.float()? != 0.0),
        }
    }

    /// Fails because it is not what is `wanted`.
    pub fn is_no<T>(&self, wanted: &str) -> Result<T> {
        let what = match (self, self.plain()) {
            (Value::Entry(entry), _) if entry.0.is_empty() => "an empty cell".into(),
            (Value::Entry(entry), Value::Text(_)) => {
                format!("the cell `{}`, which is no number and no known name", clip(&entry.0))
            }
            (_, Value::Text(text)) => format!("the text {}", clip(&quote(text))),
            (_, Value::Bytes(bytes)) => format!("the bytes {}", clip(&quote(bytes))),
            (_, Value::List(_) | Value::Fields(_)) => "a list in braces".into(),
            (_, Value::Range(_)) => "a range".into(),
            (_, Value::Pointer(_) | Value::Reference(_)) => "a pointer".into(),
            (_, Value::Data(data)) => format!("a {}", data.ty),
            _ => "a number".into(),
        };
        fail!("expected {wanted}, found {what}")
    }

    /// Itself, unless it nests too deeply or holds too much.
    pub fn within_limits(self) -> Result<Self> {
        if !self.fits(0, &mut { MOST_VALUES }) {
            fail!("a value may nest {DEEPEST} deep and hold {MOST_VALUES} others, and this is more");
        }
        Ok(self)
    }

    /// `room` is how many more values are allowed.
    fn fits(&self, depth: usize, room: &mut usize) -> bool {
        *room = room.saturating_sub(1);
        let mut inner = |value: &Value| depth < DEEPEST && value.fits(depth + 1, room);
        let parts_fit = match self {
            Value::List(items) => items.iter().all(&mut inner),
            Value::Fields(fields) => fields.iter().all(|(_, value)| inner(value)),
            Value::Range(ends) => ends.iter().all(&mut inner),
            Value::Reference(binding) => inner(&binding.get()),
            _ => true,
        };
        parts_fit && *room > 0
    }
}

macro_rules! from_integers {
    ($($int:ty),*) => {$(
        impl From<$int> for Value {
            fn from(value: $int) -> Self {
                Value::Int(value.into())
            }
        }
    )*};
}
from_integers!(bool, u8, i8, u16, i16, u32, i32, u64, i64, i128);

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Value::Float(value)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Value::Text(text.as_bytes().into())
    }
}
