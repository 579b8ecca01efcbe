//! C types, with the sizes and offsets that the compiler gave them.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};

use crate::byte_order::ByteOrder;

/// Types nest no deeper than this.
pub(crate) const DEEPEST: usize = 64;
/// A member of a struct has no more members than this, with all of theirs.
const MOST_MEMBERS: usize = 1 << 17;

/// Where a compiler keeps an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Storage {
    /// Instructions and constants.
    Code,
    /// The RAM that is cheapest to reach; on most MCUs, all of it.
    Data,
    /// `__idata`.
    Indirect,
    /// `__xdata`.
    External,
    /// `__pdata`.
    Paged,
    /// `__bit`.
    Bit,
    /// `__sfr`: a device register or a port.
    Register,
    /// `__sbit`.
    RegisterBit,
    /// A fixed address, of which the linker does not know the space.
    Absolute,
}

/// A C type, without its qualifiers.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Type {
    Void,
    Bool,
    /// `__bit` or `__sbit`.
    Bit,
    Int(Int),
    /// `_BitInt`: so many bits, kept in the whole of an integer.
    BitInt(Int, u8),
    /// Plain `char`, whose arrays hold text. The `.cdb` does not tell it from `uint8_t`.
    Char {
        signed: bool,
    },
    Enum(Arc<Enumeration>),
    Float,
    Pointer(Arc<Pointer>),
    /// So many elements; 0 if the number is not known.
    Array(u32, Arc<Type>),
    /// A struct or a union.
    Record(RecordRef),
    Function(Arc<Signature>),
}

/// An integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Int {
    pub size: u8,
    pub signed: bool,
}

/// An `enum`.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Enumeration {
    pub tag: String,
    pub int: Int,
    pub values: Vec<(String, i64)>,
}

/// A pointer type.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Pointer {
    pub to: Type,
    /// Where it points; a generic pointer says so itself.
    pub storage: Option<Storage>,
    pub size: u8,
}

/// The type of a function.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Signature {
    pub result: Type,
    /// Not known without a prototype, and the debug files have none.
    pub parameters: Option<Vec<Parameter>>,
    pub variadic: bool,
    /// SDCC's keywords, without their underscores: `reentrant`, `sdcccall(0)`.
    pub attributes: Vec<String>,
}

/// One parameter of a prototype.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Parameter {
    pub name: Option<String>,
    pub ty: Type,
}

/// A struct or a union. Its members come later than its name, because they may point to it.
#[derive(Debug, Default)]
pub struct Record {
    /// Empty if it has none.
    pub tag: String,
    pub(crate) members: OnceLock<Vec<Member>>,
}

/// A [`Record`], which its [`crate::Program`] keeps alive.
#[derive(Clone, Debug)]
pub struct RecordRef(pub(crate) Weak<Record>);

/// A member of a [`Record`].
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Member {
    pub name: String,
    pub offset: u32,
    pub ty: Type,
    pub field: Option<BitField>,
}

/// The bits that a member has of the number in the bytes that it touches, counted from the lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct BitField {
    pub shift: u8,
    pub width: u8,
    /// The order of those bytes. SDCC has the low byte of a bit-field first, even where other numbers have it last.
    pub order: ByteOrder,
}

impl Type {
    /// `sizeof`. A bit counts as one byte.
    pub fn size(&self) -> u32 {
        match self {
            Type::Void | Type::Function(_) => 0,
            Type::Bool | Type::Bit | Type::Char { .. } => 1,
            Type::Int(int) | Type::BitInt(int, _) => int.size.into(),
            Type::Enum(enumeration) => enumeration.int.size.into(),
            Type::Float => 4,
            Type::Pointer(pointer) => pointer.size.into(),
            Type::Array(count, element) => count.saturating_mul(element.size()),
            Type::Record(record) => record.get().members().iter().map(Member::end).max().unwrap_or(0),
        }
    }

    /// An unsigned integer of this many bytes.
    pub fn unsigned(size: u8) -> Self {
        Type::Int(Int { size, signed: false })
    }

    /// A `_BitInt` in as few bytes as hold it.
    pub fn bit_int(bits: u8, signed: bool) -> Self {
        Type::BitInt(Int { size: bits.div_ceil(8), signed }, bits)
    }

    /// Whether a value of it has `record` inside it, or nests too deep to tell.
    pub(crate) fn contains(&self, record: &Arc<Record>) -> bool {
        fn within(ty: &Type, record: &Arc<Record>, depth: usize, seen: &mut usize) -> bool {
            *seen += 1;
            match ty {
                _ if depth > DEEPEST || *seen > MOST_MEMBERS => true,
                Type::Array(_, element) => within(element, record, depth + 1, seen),
                Type::Record(inner) => {
                    let inner = inner.get();
                    Arc::ptr_eq(&inner, record)
                        || inner.members().iter().any(|it| within(&it.ty, record, depth + 1, seen))
                }
                _ => false,
            }
        }
        within(self, record, 0, &mut 0)
    }

    /// The integer type that it is stored as, if it is one.
    pub fn int(&self) -> Option<Int> {
        match self {
            Type::Bool | Type::Bit => Some(Int { size: 1, signed: false }),
            Type::Int(int) | Type::BitInt(int, _) => Some(*int),
            &Type::Char { signed } => Some(Int { size: 1, signed }),
            Type::Enum(enumeration) => Some(enumeration.int),
            _ => None,
        }
    }

    /// Whether a declared type agrees with what the debug files give as `other`, whatever their pointers point to.
    pub fn is_laid_out_like(&self, other: &Type) -> bool {
        match (self, other) {
            (Type::Array(count, element), Type::Array(others, other)) => {
                count == others && element.is_laid_out_like(other)
            }
            (Type::Record(record), Type::Record(other)) => {
                let (record, other) = (record.get(), other.get());
                let is_there = |member: &Member| other.members().iter().any(|other| member.is_laid_out_like(other));
                !record.members().is_empty()
                    && record.members().iter().filter(|member| !member.name.is_empty()).all(is_there)
            }
            (Type::Pointer(pointer), Type::Pointer(other)) => pointer.size == other.size,
            // Debug files that have no name for a type give one byte of it as a `bool`.
            (Type::BitInt(int, _), Type::Bool) => int.size == 1,
            _ if self.int().is_some() => self.int() == other.int(),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl Int {
    /// C's `int`, which has 16 bits on every 8-bit MCU.
    pub const INT: Self = Self { size: 2, signed: true };

    /// The first signed type that holds a value and is no smaller than this one, or else `unsigned long long`.
    pub fn widened_for(self, value: i128) -> Self {
        let mut signed = [2, 4, 8].into_iter().map(|size| Self { size, signed: true });
        signed.find(|int| int.size >= self.size && int.holds(value)).unwrap_or(Self { size: 8, signed: false })
    }

    /// The type of a constant with a suffix such as `ul`: the first that holds it. One in decimal is unsigned only with `u`.
    pub fn of_constant(value: i128, radix: u32, suffix: &str) -> Option<Self> {
        let (sizes, unsigned) =
            ([2, 4, 8].into_iter().skip(suffix.matches(['l', 'L']).count()), suffix.contains(['u', 'U']));
        let mut types = sizes.flat_map(|size| [true, false].map(|signed| Self { size, signed }));
        types.find(|int| int.holds(value) && if int.signed { !unsigned } else { unsigned || radix != 10 })
    }

    /// The type to which C converts two promoted operands: the wider, and of two as wide the unsigned one.
    pub fn common(self, other: Self) -> Self {
        if (self.size, !self.signed) > (other.size, !other.signed) { self } else { other }
    }

    /// What is left of a value in this many bits.
    pub fn wrap_bits(self, value: i128, bits: u32) -> i128 {
        let spare = 128 - bits.clamp(1, 64);
        if self.signed { value << spare >> spare } else { ((value as u128) << spare >> spare) as i128 }
    }

    /// What is left of a value in this type.
    pub fn wrap(self, value: i128) -> i128 {
        self.wrap_bits(value, u32::from(self.size) * 8)
    }

    /// Whether a value fits.
    pub fn holds(self, value: i128) -> bool {
        self.wrap(value) == value
    }
}

impl Signature {
    /// Whether a declared prototype agrees with one from the debug files.
    pub(crate) fn is_called_like(&self, built: &Self) -> bool {
        let [own, others] = [self, built].map(|signature| signature.parameters.as_deref().unwrap_or_default());
        (own.len() == others.len() || self.variadic && own.len() < others.len())
            && own.iter().zip(others).all(|(own, other)| own.ty.is_laid_out_like(&other.ty))
            && self.result.is_laid_out_like(&built.result)
    }

    /// Whether it was declared with one of SDCC's keywords.
    pub fn has(&self, attribute: &str) -> bool {
        self.attributes.iter().any(|known| known == attribute)
    }
}

impl Record {
    pub(crate) fn named(tag: &str) -> Arc<Self> {
        Arc::new(Self { tag: tag.into(), members: OnceLock::new() })
    }

    /// The members, in order; none if it was never defined.
    pub fn members(&self) -> &[Member] {
        self.members.get().map_or(&[], Vec::as_slice)
    }
}

impl RecordRef {
    /// The record itself.
    pub fn get(&self) -> Arc<Record> {
        self.0.upgrade().unwrap_or_default()
    }
}

impl BitField {
    /// One that lies in one byte, or has its low byte first.
    pub fn new(shift: u8, width: u8) -> Self {
        Self { shift, width, order: ByteOrder::Little }
    }

    /// Some of the 16 bits of an `int` that has its high byte first, and the offset of the first byte that they touch.
    pub(crate) fn in_big_endian_int(shift: u8, width: u8) -> Option<(u32, Self)> {
        let end = shift.checked_add(width).filter(|&end| end <= 16)?;
        let order = if shift < 8 && end > 8 { ByteOrder::Big } else { ByteOrder::Little };
        Some((u32::from(end <= 8), Self { shift: shift % 8, width, order }))
    }

    /// All the bits of an integer.
    pub fn whole(int: Int, order: ByteOrder) -> Self {
        Self { shift: 0, width: int.size * 8, order }
    }

    /// Its bits in each byte that it touches.
    pub fn masks(self) -> Vec<u8> {
        let ones = u64::MAX.unbounded_shr(64u32.saturating_sub(self.width.into()));
        self.order.bytes(ones.unbounded_shl(self.shift.into()), self.size() as usize)
    }

    /// How many bytes it touches.
    pub fn size(self) -> u32 {
        (u32::from(self.shift) + u32::from(self.width)).div_ceil(8)
    }
}

impl Member {
    fn is_laid_out_like(&self, built: &Member) -> bool {
        let agrees = match (self.field, &built.ty) {
            // The debug files give no bits for a field of `bool` or of `_BitInt`, so those of `built` are a guess.
            (_, Type::Bool | Type::BitInt(..) | Type::Void) => self.ty.int().is_some() && self.size() <= built.size(),
            (Some(_), ty) => {
                self.field == built.field && self.ty.int().map(|it| it.signed) == ty.int().map(|it| it.signed)
            }
            (None, ty) => built.field.is_none() && self.ty.is_laid_out_like(ty),
        };
        agrees && (&self.name, self.offset) == (&built.name, built.offset)
    }

    /// How many bytes it touches.
    pub fn size(&self) -> u32 {
        self.field.map_or_else(|| self.ty.size(), BitField::size)
    }

    /// Whether it has a bit in common with another member of the same whole.
    pub fn overlaps(&self, other: &Member) -> bool {
        let mask = |of: &Member, at: u32| of.field.map_or(0xff, |field| field.masks()[(at - of.offset) as usize]);
        (self.offset.max(other.offset)..self.end().min(other.end())).any(|at| mask(self, at) & mask(other, at) != 0)
    }

    /// Its bits, counted from the start of the whole, if it has its low byte first.
    pub fn bits(&self) -> Range<u64> {
        let start = u64::from(self.offset) * 8 + self.field.map_or(0, |field| field.shift.into());
        start..start + self.field.map_or_else(|| u64::from(self.ty.size()) * 8, |field| field.width.into())
    }

    /// What follows the name of the whole: `.limit` or, if it is named by a number, `[2]`.
    pub fn suffix(&self) -> String {
        if self.name.starts_with(|c: char| c.is_ascii_digit()) {
            format!("[{}]", self.name)
        } else {
            format!(".{}", self.name)
        }
    }

    /// The offset after its last byte.
    pub fn end(&self) -> u32 {
        self.offset.saturating_add(self.size())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let tagged = |keyword: &str, tag: &str| format!("{keyword} {tag}").trim_end().to_owned();
        match self {
            Type::Void => f.write_str("void"),
            Type::Bool => f.write_str("bool"),
            Type::Char { .. } => f.write_str("char"),
            Type::Bit => f.write_str("__bit"),
            Type::Int(Int { size, signed }) => write!(f, "{}int{}_t", if *signed { "" } else { "u" }, size * 8),
            Type::BitInt(int, bits) => write!(f, "{}_BitInt({bits})", if int.signed { "" } else { "unsigned " }),
            Type::Enum(enumeration) => f.write_str(&tagged("enum", &enumeration.tag)),
            Type::Float => f.write_str("float"),
            Type::Pointer(pointer) if matches!(pointer.to, Type::Function(_)) => f.write_str("function pointer"),
            Type::Pointer(pointer) => write!(f, "{} *", pointer.to),
            Type::Array(..) => {
                let (mut counts, mut element) = (String::new(), self);
                while let Type::Array(count, inner) = element {
                    (counts, element) = (format!("{counts}[{count}]"), inner);
                }
                write!(f, "{element}{counts}")
            }
            Type::Record(record) => f.write_str(&tagged("struct", &record.get().tag)),
            Type::Function(_) => f.write_str("function"),
        }
    }
}
