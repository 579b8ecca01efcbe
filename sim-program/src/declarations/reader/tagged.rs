//! Structs, unions and enums, as the compiler lays them out.

use std::sync::Arc;

use lang_c::ast::{self, Expression};
use lang_c::span::Node;

use super::constant::integer;
use super::{Placed, Reader};
use crate::declarations::dialect::UNDERLYING;
use crate::toolchain::Compiler;
use crate::types::{BitField, Enumeration, Int, Member, Record, RecordRef, Type};

pub(super) fn record(reader: &mut Reader, definition: &ast::StructType) -> Option<Type> {
    let tag = definition.identifier.as_ref().map_or("", |tag| &tag.node.name);
    let known = reader.units().find_map(|unit| match unit.tags.get(tag)? {
        Type::Record(record) => Some(record.get()),
        _ => None,
    });
    // A second definition, as in a function, hides the first.
    let known = known.filter(|known| definition.declarations.is_none() || known.members.get().is_none());
    let record = known.unwrap_or_else(|| Record::named(tag));
    let ty = Type::Record(RecordRef(Arc::downgrade(&record)));
    reader.unit.records.push(record.clone());
    if !tag.is_empty() {
        reader.unit.tags.insert(tag.into(), ty.clone());
    }
    if let Some(fields) = &definition.declarations {
        let members = members(reader, fields, definition.kind.node == ast::StructKind::Union)?;
        if !members.iter().any(|member| member.ty.contains(&record)) {
            record.members.get_or_init(|| members);
        }
    }
    Some(ty)
}

/// Gives the members of a struct their places.
#[derive(Default)]
struct Layout {
    compiler: Compiler,
    /// The offset after the members so far.
    end: u32,
    /// If the last of them is a bit-field: the size of the word that it ends in, and how many bits of that are taken.
    open: Option<(u8, u8)>,
}

impl Layout {
    /// The offset of the next member, and its bits if it has a `width`.
    fn place(&mut self, ty: &Type, width: Option<u8>) -> Option<(u32, Option<BitField>)> {
        let Some(width) = width else {
            let offset = self.end;
            (self.end, self.open) = (offset.checked_add(ty.size())?, None);
            return Some((offset, None));
        };
        // SDCC packs bit-fields in bytes, and Keil in words of their own type.
        let word = if self.compiler == Compiler::KeilC51 && ty.size() > 1 { 2 } else { 1 };
        let shared = self.open.filter(|&(size, taken)| size == word && width > 0 && taken + width <= 8 * word);
        let (offset, shift) = shared.map_or((self.end, 0), |(_, taken)| (self.end - u32::from(word), taken));
        self.end = offset.checked_add((shift + width).div_ceil(8).next_multiple_of(word).into())?;
        self.open = Some((word, (shift + width) % (8 * word))).filter(|&(_, taken)| taken > 0);
        let (within, field) =
            if word == 2 { BitField::in_big_endian_int(shift, width)? } else { (0, BitField::new(shift, width)) };
        Some((offset.checked_add(within)?, Some(field)))
    }
}

fn members(reader: &mut Reader, fields: &[Node<ast::StructDeclaration>], union: bool) -> Option<Vec<Member>> {
    let (mut members, compiler) = (Vec::new(), reader.unit.dialect.compiler);
    let mut layout = Layout { compiler, ..Layout::default() };
    for field in fields {
        let ast::StructDeclaration::Field(Node { node: field, .. }) = &field.node else { continue };
        let base = reader.qualified_base(&field.specifiers)?;
        let anonymous =
            field.declarators.is_empty().then_some(&ast::StructDeclarator { declarator: None, bit_width: None });
        for declarator in field.declarators.iter().map(|node| &node.node).chain(anonymous) {
            let (name, Placed { mut ty, says_signed, .. }) =
                reader.declarator(base.clone(), declarator.declarator.as_ref())?;
            let width = match &declarator.bit_width {
                Some(width) => Some(u8::try_from(integer(reader, &width.node)?).ok().filter(|width| *width <= 64)?),
                None => None,
            };
            if union {
                layout = Layout { compiler, ..Layout::default() };
            }
            let (offset, field) = layout.place(&ty, width)?;
            match (name, &mut ty) {
                (None, Type::Record(inner)) => {
                    let inner = inner.get();
                    let moved =
                        |member: &Member| Member { offset: offset.saturating_add(member.offset), ..member.clone() };
                    members.extend(inner.members().iter().map(moved));
                }
                (name, _) => {
                    let dialect = reader.unit.dialect;
                    let may_have_sign =
                        dialect.compiler == Compiler::Sdcc && (says_signed || dialect.has_signed_fields);
                    let is_unsigned = field.is_some() && !may_have_sign;
                    if let (Type::Int(Int { signed, .. }) | Type::Char { signed }, true) = (&mut ty, is_unsigned) {
                        *signed = false;
                    }
                    members.push(Member { name: name.unwrap_or_default(), offset, ty, field });
                }
            }
        }
    }
    Some(members)
}

pub(super) fn enumeration(reader: &mut Reader, definition: &ast::EnumType) -> Option<Type> {
    let tag = definition.identifier.as_ref().map_or("", |tag| &tag.node.name);
    if definition.enumerators.is_empty() {
        return reader.units().find_map(|unit| unit.tags.get(tag)).cloned();
    }
    reader.pending.clear();
    let mut underlying = None;
    for Node { node: enumerator, .. } in &definition.enumerators {
        let value = match enumerator.expression.as_deref() {
            Some(Node { node: Expression::Cast(cast), .. }) if enumerator.identifier.node.name == UNDERLYING => {
                underlying = Some(reader.type_name(&cast.node.type_name.node)?.ty.int()?);
                continue;
            }
            Some(value) => integer(reader, &value.node)?.try_into().ok()?,
            None => reader.pending.last().map_or(Some(0), |(_, last)| last.checked_add(1))?,
        };
        reader.pending.push((enumerator.identifier.node.name.clone(), value));
    }
    let values = std::mem::take(&mut reader.pending);
    let candidates = [(1, false), (1, true), (2, false), (2, true), (4, false), (4, true), (8, true)];
    let fits = |int: &Int| values.iter().all(|&(_, value)| int.holds(value.into()));
    let int = underlying.or(candidates.into_iter().map(|(size, signed)| Int { size, signed }).find(fits))?;
    let enumeration = Arc::new(Enumeration { tag: tag.into(), int, values });
    reader
        .unit
        .enumerators
        .extend(enumeration.values.iter().map(|(name, value)| (name.clone(), (*value, enumeration.clone()))));
    if !tag.is_empty() {
        reader.unit.tags.insert(tag.into(), Type::Enum(enumeration.clone()));
    }
    Some(Type::Enum(enumeration))
}
