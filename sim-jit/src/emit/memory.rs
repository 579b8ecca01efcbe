//! Loads and stores at computed addresses, the tests of spans, and calls of devices.

use std::mem::offset_of;

use blessim_core::Op;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{AbiParam, Endianness, InstBuilder, Signature, Value};

use super::values::{Base, TRUSTED, Values};
use crate::expr::{Expr, Id};
use crate::frame::Frame;
use crate::ir::{Call, Place, Span};

/// The address that is `distance` from the base of a span.
fn wrapped(values: &mut Values, span: &Span, distance: i32) -> Id {
    let address = values.exprs.op_with(Op::Add, span.base, distance as u32);
    values.exprs.and(address, span.space.size() - 1)
}

/// A pointer and an offset for a place in the array of bytes or of marks.
fn locate(values: &mut Values, array: Base, spans: &[Span], place: Place) -> (Value, i32) {
    let (index, offset) = match place {
        Place::At(index, offset) => (index, offset),
        Place::InSpan(span, distance) => {
            let span = &spans[span];
            let from = if span.is_guarded() { span.bounds().0 } else { distance };
            (wrapped(values, span, from), span.space.home(0) as u32 + (distance - from) as u32)
        }
    };
    values.address(array, index, offset)
}

pub fn load(values: &mut Values, spans: &[Span], place: Place) -> Value {
    let (pointer, offset) = locate(values, Base::Bytes, spans, place);
    values.b.ins().uload8(I32, TRUSTED, pointer, offset)
}

pub fn store(values: &mut Values, spans: &[Span], place: Place, value: Id) {
    let ((pointer, offset), value) = (locate(values, Base::Bytes, spans, place), values.truncated(value, I8));
    values.b.ins().store(TRUSTED, value, pointer, offset);
}

/// Makes two stores as one, if they are the halves of a word. Says whether it has.
pub fn store_word(values: &mut Values, spans: &[Span], mut stores: [(Place, Id); 2]) -> bool {
    let [(Place::InSpan(span, first), _), (Place::InSpan(other, second), _)] = stores else { return false };
    if span != other || first.abs_diff(second) != 1 || !spans[span].is_guarded() || cfg!(target_endian = "big") {
        return false;
    }
    stores.rotate_left(usize::from(second < first));
    let [(place, low), (_, high)] = stores;
    let high = values.exprs.op_with(Op::Shl, high, 8);
    let word = values.exprs.op(Op::Or, high, low);
    if matches!(values.exprs.get(word), Expr::Op(Op::Or, x, y) if [x, y].contains(&high) || [x, y].contains(&low)) {
        return false;
    }
    let ((pointer, offset), word) = (locate(values, Base::Bytes, spans, place), values.truncated(word, I16));
    values.b.ins().store(TRUSTED, word, pointer, offset);
    true
}

/// A condition that holds if a span wraps round, unless it cannot.
pub fn wraps(values: &mut Values, span: &Span) -> Option<Value> {
    let (low, high) = span.bounds();
    let (first, last_start) = (wrapped(values, span, low), span.space.size() - 1 - (high - low) as u32);
    (values.exprs.bits(first) > last_start).then(|| {
        let first = values.index(first);
        values.b.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, first, i64::from(last_start))
    })
}

/// A condition that holds if a span that does not wrap has any of its marks, unless it has none to look for.
pub fn is_marked(values: &mut Values, spans: &[Span], number: usize) -> Option<Value> {
    let (low, high) = spans[number].bounds();
    let mut unwanted = vec![0u8; (high - low + 1) as usize];
    spans[number].accesses.iter().for_each(|&(distance, marks)| unwanted[(distance - low) as usize] |= marks);
    let mut found = None;
    while let Some(first) = unwanted.iter().position(|&marks| marks != 0) {
        // Several marks are loaded at once, but none from outside the span.
        let rest = unwanted.iter().rposition(|&marks| marks != 0)? - first + 1;
        let count = rest.next_power_of_two().min(1 << unwanted.len().min(8).ilog2());
        let start = first.min(unwanted.len() - count);
        let mask = unwanted[start..][..count].iter().rfold(0, |mask, &marks| mask << 8 | u64::from(marks));
        unwanted[start..][..count].fill(0);
        let (pointer, offset) = locate(values, Base::Marks, spans, Place::InSpan(number, low + start as i32));
        let (b, flags) = (&mut *values.b, TRUSTED.with_endianness(Endianness::Little));
        let marks = match count {
            1 => b.ins().uload8(I64, flags, pointer, offset),
            2 => b.ins().uload16(I64, flags, pointer, offset),
            4 => b.ins().uload32(flags, pointer, offset),
            _ => b.ins().load(I64, flags, pointer, offset),
        };
        let marks = b.ins().band_imm_u(marks, mask as i64);
        found = Some(found.map_or(marks, |found| b.ins().bor(found, marks)));
    }
    found.map(|found| values.b.ins().icmp_imm_u(IntCC::NotEqual, found, 0))
}

/// Calls a device. The frame must have the exact gauge, which the device may change.
pub fn call(values: &mut Values, call: &Call) {
    let (frame, [x, y, z]) = (values.base(Base::Frame), call.arguments.map(|argument| values.get(argument)));
    let pc = values.b.ins().iconst(I32, i64::from(call.address));
    values.store_in_frame(pc, offset_of!(Frame, pc));

    let b = &mut *values.b;
    let mut signature = Signature::new(b.func.signature.call_conv);
    signature.params = [values.pointer, I32, I32, I32].map(AbiParam::new).into();
    signature.returns = vec![AbiParam::new(I32)];
    let signature = b.import_signature(signature);
    let callback = b.ins().iconst(values.pointer, call.callback as usize as i64);
    let instruction = b.ins().call_indirect(signature, callback, &[frame, x, y, z]);
    let result = b.inst_results(instruction)[0];
    values.define(call.result, result);
}
