//! Computing expressions in Cranelift's instructions, each where it is first needed.

use std::mem::offset_of;

use blessim_core::Op;
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::types::{I8, I16, I32};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, StackSlot, StackSlotData, StackSlotKind, Type, Value};
use cranelift_frontend::FunctionBuilder;

use crate::expr::{Expr, Exprs, Id};
use crate::frame::Frame;
use crate::layout::Layout;
use crate::variables::Variable;

/// Accesses that cannot fault. Their order is ours to keep, so Cranelift is told nothing more.
pub const TRUSTED: MemFlagsData = MemFlagsData::new().with_notrap();

/// The pointers that a region is called with, in their order.
///
/// They are kept on the host's stack, and each block loads those that it needs. Cranelift's register allocator
/// takes long over a value that lives throughout a function, and then often reloads it for every use.
#[derive(Clone, Copy)]
pub enum Base {
    Frame,
    Regs,
    Bytes,
    Marks,
}

/// The forms in which an expression is needed.
#[derive(Clone, Copy)]
enum Form {
    Word,
    /// As wide as a pointer.
    Index,
}

/// Some computed expressions.
pub struct Aside(Vec<(Id, Form, Value)>);

pub struct Values<'a, 'b> {
    pub b: &'a mut FunctionBuilder<'b>,
    pub exprs: Exprs,
    pub layout: &'a Layout,
    /// Where each [`Base`] is kept, and an id under which to remember it.
    bases: [(StackSlot, Id); 4],
    pub pointer: Type,
    /// What has been computed on the way to the present point, in each [`Form`], and in which order.
    computed: Vec<[Option<Value>; 2]>,
    history: Vec<(Id, Form)>,
}

impl<'a, 'b> Values<'a, 'b> {
    /// Starts the function.
    pub fn new(b: &'a mut FunctionBuilder<'b>, mut exprs: Exprs, layout: &'a Layout) -> Self {
        let start = b.create_block();
        b.append_block_params_for_function_params(start);
        b.switch_to_block(start);
        let pointer = b.func.dfg.value_type(b.block_params(start)[0]);
        let room = StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3);
        let bases = std::array::from_fn(|n| {
            let (slot, value) = (b.create_sized_stack_slot(room.clone()), b.block_params(start)[n]);
            let address = b.ins().stack_addr(pointer, slot, 0);
            b.ins().store(TRUSTED, value, address, 0);
            (slot, exprs.result(!0))
        });
        Self { b, exprs, layout, bases, pointer, computed: Vec::new(), history: Vec::new() }
    }

    pub fn base(&mut self, base: Base) -> Value {
        let (slot, id) = self.bases[base as usize];
        self.recall(id, Form::Index).unwrap_or_else(|| {
            let address = self.b.ins().stack_addr(self.pointer, slot, 0);
            let value = self.b.ins().load(self.pointer, TRUSTED, address, 0);
            self.remember(id, Form::Index, value)
        })
    }

    pub fn load_from_frame(&mut self, ty: Type, offset: usize) -> Value {
        let frame = self.base(Base::Frame);
        self.b.ins().load(ty, TRUSTED, frame, offset as i32)
    }

    pub fn store_in_frame(&mut self, value: Value, offset: usize) {
        let frame = self.base(Base::Frame);
        self.b.ins().store(TRUSTED, value, frame, offset as i32);
    }

    /// A point to which [`Values::rewind`] can go back.
    pub fn mark(&self) -> usize {
        self.history.len()
    }

    /// Forgets what was computed since, for code that does not come after it.
    pub fn rewind(&mut self, mark: usize) {
        self.history.drain(mark..).for_each(|(id, form)| self.computed[id.index()][form as usize] = None);
    }

    /// The same, but gives what it forgets, for [`Values::take_up`].
    pub fn set_aside(&mut self, mark: usize) -> Aside {
        let aside = self.history[mark..].iter().filter_map(|&(id, form)| Some((id, form, self.recall(id, form)?)));
        let aside = Aside(aside.collect());
        self.rewind(mark);
        aside
    }

    pub fn take_up(&mut self, aside: Aside) {
        aside.0.into_iter().for_each(|(id, form, value)| _ = self.remember(id, form, value));
    }

    /// Gives a result its value.
    pub fn define(&mut self, id: Id, value: Value) {
        self.remember(id, Form::Word, value);
    }

    fn remember(&mut self, id: Id, form: Form, value: Value) -> Value {
        if self.computed.len() <= id.index() {
            self.computed.resize(self.exprs.next_id().index(), [None; 2]);
        }
        self.computed[id.index()][form as usize] = Some(value);
        self.history.push((id, form));
        value
    }

    fn recall(&self, id: Id, form: Form) -> Option<Value> {
        self.computed.get(id.index())?[form as usize]
    }

    pub fn get(&mut self, id: Id) -> Value {
        if let Some(value) = self.recall(id, Form::Word) {
            return value;
        }
        let value = match self.exprs.get(id) {
            // A constant that was kept would take up a register.
            Expr::Constant(number) => return self.b.ins().iconst(I32, i64::from(number)),
            Expr::Result => unreachable!("a result is used before its statement"),
            Expr::Marks(index, offset) => {
                let (pointer, offset) = self.address(Base::Marks, index, offset);
                self.b.ins().uload8(I32, TRUSTED, pointer, offset)
            }
            Expr::Page(space, page) => {
                let pages = self.load_from_frame(self.pointer, offset_of!(Frame, pages));
                self.load_word(pages, page, self.layout.first_page(space))
            }
            Expr::Op(..) if let Some((low, ty)) = self.low_part(id) => {
                let low = self.truncated(low, ty);
                self.b.ins().uextend(I32, low)
            }
            Expr::Op(op, x, y) => self.operate(op, x, y),
        };
        self.remember(id, Form::Word, value)
    }

    /// If `id` is the low byte or the low half of something: that, and the type of the part.
    fn low_part(&self, id: Id) -> Option<(Id, Type)> {
        let (whole, mask) = self.exprs.with_constant(id, Op::And)?;
        let keeps = |part: u32| part & self.exprs.bits(whole) == mask;
        [(0xff, I8), (0xffff, I16)].into_iter().find(|&(part, _)| keeps(part)).map(|(_, ty)| (whole, ty))
    }

    fn operate(&mut self, op: Op, x: Id, y: Id) -> Value {
        let (x, y) = (self.get(x), self.get(y));
        let b = &mut *self.b;
        match op {
            Op::Add => b.ins().iadd(x, y),
            Op::Sub => b.ins().isub(x, y),
            Op::Mul => b.ins().imul(x, y),
            Op::Div | Op::Rem => {
                let one = b.ins().iconst(I32, 1);
                let y = b.ins().umax(y, one);
                if op == Op::Div { b.ins().udiv(x, y) } else { b.ins().urem(x, y) }
            }
            Op::And => b.ins().band(x, y),
            Op::Or => b.ins().bor(x, y),
            Op::Xor => b.ins().bxor(x, y),
            Op::Shl => b.ins().ishl(x, y),
            Op::Shr => b.ins().ushr(x, y),
            Op::Equal | Op::Below => {
                let holds = b.ins().icmp(if op == Op::Equal { IntCC::Equal } else { IntCC::UnsignedLessThan }, x, y);
                b.ins().uextend(I32, holds)
            }
            Op::CountOnes => {
                let both = b.ins().band(x, y);
                b.ins().popcnt(both)
            }
        }
    }

    /// The low bits of `id`, in a narrower type.
    pub fn truncated(&mut self, id: Id, ty: Type) -> Value {
        let mask = (1 << ty.bits()) - 1;
        let id = if self.recall(id, Form::Word).is_some() { id } else { self.exprs.narrow(id, mask) };
        if let Some(number) = self.exprs.number(id) {
            return self.b.ins().iconst(ty, i64::from(number & mask));
        }
        let word = self.get(id);
        self.b.ins().ireduce(ty, word)
    }

    /// `id`, as wide as a pointer.
    pub fn index(&mut self, id: Id) -> Value {
        if self.pointer == I32 {
            return self.get(id);
        }
        if let Some(value) = self.recall(id, Form::Index) {
            return value;
        }
        let narrow = match self.low_part(id).filter(|_| self.recall(id, Form::Word).is_none()) {
            Some((whole, ty)) => self.truncated(whole, ty),
            None => self.get(id),
        };
        let wide = self.b.ins().uextend(self.pointer, narrow);
        self.remember(id, Form::Index, wide)
    }

    /// A pointer and an offset for a byte of an array.
    pub fn address(&mut self, array: Base, index: Id, offset: u32) -> (Value, i32) {
        let array = self.base(array);
        if let Some(index) = self.exprs.number(index) {
            return (array, (offset + index) as i32);
        }
        let index = self.index(index);
        (self.b.ins().iadd(array, index), offset as i32)
    }

    /// The word of a table that is `index` after its `first`.
    pub fn load_word(&mut self, table: Value, index: Id, first: usize) -> Value {
        let index = self.index(index);
        let offset = self.b.ins().ishl_imm_u(index, 2);
        let pointer = self.b.ins().iadd(table, offset);
        self.b.ins().load(I32, TRUSTED, pointer, i32::try_from(4 * first).expect("the table is not that large"))
    }

    /// A value for a branch, which is not zero exactly if `id` is not zero; or if it is, when `negated`.
    pub fn condition(&mut self, id: Id, negated: bool) -> Value {
        let choose = |code: IntCC| if negated { code.complement() } else { code };
        let is_computed = self.recall(id, Form::Word).is_some();
        let (code, x, y) = match self.exprs.get(id) {
            Expr::Op(Op::Equal, x, y) if self.exprs.number(y) == Some(0) => return self.condition(x, !negated),
            Expr::Op(Op::Xor, x, y) if self.exprs.bits(x) == 1 && self.exprs.number(y) == Some(1) => {
                return self.condition(x, !negated);
            }
            Expr::Op(Op::Equal, x, y) => (IntCC::Equal, x, y),
            Expr::Op(Op::Below, x, y) => (IntCC::UnsignedLessThan, x, y),
            Expr::Op(Op::Xor, x, y) if !is_computed => (IntCC::NotEqual, x, y),
            _ => {
                let tested = if is_computed { self.get(id) } else { self.tested_bits(id) };
                return self.b.ins().icmp_imm_u(choose(IntCC::NotEqual), tested, 0);
            }
        };
        let (x, y) = (self.get(x), self.get(y));
        self.b.ins().icmp(choose(code), x, y)
    }

    /// A value that is zero exactly if `id` is, with no shift to put its bits in place.
    fn tested_bits(&mut self, id: Id) -> Value {
        let (inner, mask) = self.exprs.with_constant(id, Op::And).unwrap_or((id, !0));
        let (whole, mask) = match self.exprs.with_constant(inner, Op::Shr) {
            Some((whole, count)) => (whole, mask << count),
            None if inner == id => return self.get(id),
            None => (inner, mask),
        };
        let whole = self.get(whole);
        self.b.ins().band_imm_u(whole, i64::from(mask))
    }

    /// Loads a variable. Bits that it cannot hold are cleared, as addresses are not wrapped if they cannot have them.
    pub fn load(&mut self, variable: Variable) -> Value {
        let base = self.base_of(variable);
        let (ins, offset) = (self.b.ins(), variable.offset());
        let is_low_first = cfg!(target_endian = "little") || matches!(variable, Variable::Cell(..));
        match self.layout.bits(variable) {
            u32::MAX => ins.load(I32, TRUSTED, base, offset),
            0xff if is_low_first => ins.uload8(I32, TRUSTED, base, offset),
            0xffff if is_low_first => ins.uload16(I32, TRUSTED, base, offset),
            bits => {
                let word = ins.load(I32, TRUSTED, base, offset);
                self.b.ins().band_imm_u(word, i64::from(bits))
            }
        }
    }

    pub fn store(&mut self, variable: Variable, id: Id) {
        let value = if let Variable::Reg(_) = variable { self.get(id) } else { self.truncated(id, I8) };
        let base = self.base_of(variable);
        self.b.ins().store(TRUSTED, value, base, variable.offset());
    }

    fn base_of(&mut self, variable: Variable) -> Value {
        self.base(if let Variable::Reg(_) = variable { Base::Regs } else { Base::Bytes })
    }
}
