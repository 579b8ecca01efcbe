//! The gauge and the tally, which are in the frame except in tight loops.

use std::mem::offset_of;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::values::Values;
use crate::frame::Frame;
use crate::gauge::Spent;

const OFFSETS: [usize; 2] = [offset_of!(Frame, gauge), offset_of!(Frame, tally)];

/// The two values at one point of a block, if the frame has older ones.
#[derive(Clone, Copy, Default)]
pub struct Counts(pub Option<[Value; 2]>);

impl Counts {
    pub fn gauge(self, values: &mut Values) -> Value {
        self.0.map_or_else(|| values.load_from_frame(I64, OFFSETS[0]), |held| held[0])
    }

    /// Takes both out of the frame.
    pub fn hold(&mut self, values: &mut Values) {
        self.0.get_or_insert_with(|| OFFSETS.map(|offset| values.load_from_frame(I64, offset)));
    }

    /// Puts both in the frame.
    pub fn put_away(&mut self, values: &mut Values) {
        self.0.take().into_iter().flatten().zip(OFFSETS).for_each(|(count, at)| values.store_in_frame(count, at));
    }

    pub fn add(&mut self, values: &mut Values, spent: Spent) {
        for (n, more) in [spent.gauge, spent.tally].into_iter().enumerate().filter(|&(_, more)| more != 0) {
            if let Some(held) = &mut self.0 {
                held[n] = values.b.ins().iadd_imm_s(held[n], more);
            } else {
                let count = values.load_from_frame(I64, OFFSETS[n]);
                let sum = values.b.ins().iadd_imm_s(count, more);
                values.store_in_frame(sum, OFFSETS[n]);
            }
        }
    }
}
