//! The walk over an expression's tree.

use std::cmp::Ordering;

use blessim_program::Type;

use super::board::{self, Member};
use super::names::{self, Found};
use super::parts::{self, Index};
use super::{Operand, Scope, arithmetic, assign, macros, misreading};
use crate::data::{self, Comparison};
use crate::error::{Error, Result, clip, fail};
use crate::expr::{self, Dialect, Expr, Node, Op, Tokens, negation_comes_first};
use crate::memory::{self, Bits, Memory, Place, Store};
use crate::pulses;
use crate::value::{Object, Value};

/// Works out expressions. It is cheap to make, and keeps nothing from one to the next.
pub struct Evaluator<'a> {
    scope: &'a mut dyn Scope,
    /// The frame whose locals are meant, if not the scope's.
    frame: Option<usize>,
    /// The memory in which an address is wanted.
    addressing: Option<Memory>,
    /// What has been read, if that is wanted.
    reads: Option<Vec<Object>>,
}

/// Points an error at an expression. A macro's text is in no line, so the error waits for its name.
fn pointing(expr: &Expr) -> impl FnOnce(Error) -> Error {
    move |error| if expr.dialect == Dialect::C { error } else { error.at(expr.at) }
}

impl<'a> Evaluator<'a> {
    /// One that sees the names of a scope.
    pub fn new(scope: &'a mut dyn Scope) -> Self {
        Self { scope, frame: None, addressing: None, reads: None }
    }

    /// One for which the locals of a frame hide the globals. Frames are counted from the innermost.
    pub fn in_frame(scope: &'a mut dyn Scope, frame: usize) -> Self {
        Self { frame: Some(frame), ..Self::new(scope) }
    }

    /// The value of an expression.
    pub fn value(&mut self, expr: &Expr) -> Result<Value> {
        if let Node::Literal(value) = &expr.node {
            return Ok(value.clone());
        }
        let operand = self.operand(expr)?;
        match self.addressing.and_then(|memory| address_meant(expr, &operand, memory)) {
            Some(address) => Ok(address.into()),
            None => self.read(operand, expr.dialect).map_err(pointing(expr)),
        }
    }

    /// The values of several, in order.
    pub fn values(&mut self, exprs: &[Expr]) -> Result<Vec<Value>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    /// Passes the value to `read`, whose errors point at the expression too.
    pub fn value_as<T>(&mut self, expr: &Expr, read: impl FnOnce(&Value) -> Result<T>) -> Result<T> {
        read(&self.value(expr)?).map_err(pointing(expr))
    }

    /// The value of an operand.
    fn value_in(&mut self, operand: Operand) -> Result<Value> {
        self.read(operand, Dialect::Script)
    }

    /// Whether a condition holds, and what was read to tell.
    pub fn sense(&mut self, condition: &Expr) -> Result<(bool, Vec<Object>)> {
        self.reads = Some(Vec::new());
        let holds = self.value_as(condition, Value::holds);
        Ok((holds?, self.reads.take().unwrap_or_default()))
    }

    /// An address in `memory`. The names of its cells stand for their addresses, so `main+3` is what it seems.
    pub fn address(&mut self, expr: &Expr, memory: Memory) -> Result<u32> {
        let address = self.addressing(Some(memory), |this| this.value_as(expr, Value::address))?;
        super::cell_of(self.scope, memory, address).map(|place| place.address)
    }

    /// The same for `code`, the memory that instructions come from. An address in a bank of the image is one too.
    pub fn code_address(&mut self, expr: &Expr, code: Memory) -> Result<u32> {
        let address = self.addressing(Some(code), |this| this.value_as(expr, Value::address))?;
        let machine = &self.scope.target().machine;
        let linked = u32::try_from(address).ok().filter(|&it| machine.is_in_bank(machine.code().cell(it)));
        linked.map_or_else(|| super::cell_of(self.scope, code, address).map(|place| place.address), Ok)
    }

    /// The part of the machine that an expression names.
    pub fn object(&mut self, expr: &Expr) -> Result<Object> {
        let operand = self.operand(expr)?;
        as_object(operand).map_err(pointing(expr))
    }

    /// The cell or the bits that an expression names. Of a larger object, it is the first cell.
    pub fn place(&mut self, expr: &Expr) -> Result<Place> {
        let operand = self.operand(expr)?;
        assign::place_of(self.scope, &operand).map_err(pointing(expr))
    }

    /// What a name means in a script.
    pub fn meaning(&mut self, name: &str) -> Result<Operand> {
        self.named(name, Dialect::Script)
    }

    /// What an expression stands for.
    pub fn operand(&mut self, expr: &Expr) -> Result<Operand> {
        self.compute(expr).map_err(pointing(expr))
    }

    /// What a script's binary operator makes of two values.
    pub fn apply(&mut self, op: Op, left: &Value, right: &Value) -> Result<Value> {
        self.binary(Dialect::Script, op, left, right)
    }

    /// Stores a value, which must fit, in what an expression names.
    pub fn assign(&mut self, target: &Expr, value: Value) -> Result {
        let (whole, index) =
            if let Node::Index(parts) = &target.node { (&parts[0], Some(&parts[1])) } else { (target, None) };
        if let Some(Member::Value(part, name)) = board::member(self.scope, whole).map_err(pointing(whole))? {
            let index = index.map(|index| self.value_as(index, Index::of)).transpose()?;
            return assign::to_part(self.scope.target(), (part, name), index, &value);
        }
        let (whole, name) = match (self.operand(target)?, &target.node) {
            (Operand::Value(_), Node::Member(whole, name)) => (&**whole, name.to_string()),
            (Operand::Value(_), Node::Index(parts)) => (&parts[0], self.value_as(&parts[1], Value::int)?.to_string()),
            (Operand::Value(_) | Operand::Memory(_), _) => {
                return Err(Error::new("this cannot be assigned to").at(target.at));
            }
            (operand, _) => return assign::fitting(self.scope, &operand, value),
        };
        let old = self.value(whole)?;
        let new = data::with_part(self.scope.target(), &old, &name, value)?;
        self.assign(whole, new)
    }

    fn addressing<T>(&mut self, memory: Option<Memory>, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.addressing, memory);
        let result = body(self);
        self.addressing = outer;
        result
    }

    fn read(&mut self, operand: Operand, dialect: Dialect) -> Result<Value> {
        let (value, read) = match assign::for_dialect(self.scope, operand, dialect) {
            Operand::Value(value) => return Ok(value),
            Operand::Bound(binding) => return Ok(binding.get()),
            Operand::Memory(_) => fail!("a memory needs an address, as in `rom[0]`"),
            Operand::Object(object) => (data::read(self.scope.target(), &object)?, Some(object)),
            Operand::Place(place) => {
                let bits = self.scope.read(place);
                let value = if dialect == Dialect::Ucsim { bits.cast_signed().into() } else { bits.into() };
                (value, place.cell().map(|cell| Object::new(cell, Type::unsigned(1))))
            }
        };
        if let Some(reads) = &mut self.reads {
            reads.extend(read.filter(|object| object.size() > 0));
        }
        Ok(value)
    }

    fn named(&mut self, name: &str, dialect: Dialect) -> Result<Operand> {
        let expansion = match names::find(self.scope, name, dialect, self.frame)? {
            Found::Operand(operand) => return Ok(operand),
            Found::Macro(expansion) => expansion,
        };
        if let Some(value) = &expansion.value {
            return Ok(Operand::Value(value.clone()));
        }
        self.addressing(None, |this| this.operand(&expansion.expr)).map_err(|error| {
            let (message, text) = (&error.message, clip(&expansion.text));
            Error { message: format!("{message}\n{} expands to {text}", clip(name)), ..error }
        })
    }

    /// The tree that C builds of an operator and a macro with no brackets, if there is such a macro.
    fn spliced(&mut self, expr: &Expr) -> Result<Option<Expr>> {
        let mut find = |part: &Expr| match &part.node {
            Node::Name(name) | Node::Macro(name) => names::find_macro(self.scope, name, part.dialect, self.frame),
            _ => None,
        };
        (expr.dialect != Dialect::C && macros::has_open_macro(expr, &mut find))
            .then(|| macros::spliced(expr, &mut find))
            .transpose()
    }

    fn compute(&mut self, expr: &Expr) -> Result<Operand> {
        if macros::binds_into_macros(expr)
            && let Some(spliced) = self.spliced(expr)?
        {
            return self.value(&spliced).map(Operand::Value);
        }
        let dialect = expr.dialect;
        Ok(Operand::Value(match &expr.node {
            Node::Literal(value) => value.clone(),
            Node::Name(name) => return self.named(name, dialect),
            Node::Macro(text) if let Some((figure, pin)) = board::measure(self.scope.target(), text) => {
                let pin = expr::parse(pin, 0, Dialect::Script).and_then(|pin| self.place(&pin));
                let pin = pin.map_err(|error| Error { at: None, ..error })?;
                figure(pulses::measure(self.scope.target(), pin)?).into()
            }
            Node::Macro(text) => {
                // An argument may be expanded away before anything asks what it means.
                Tokens::new(text, 0).names().skip(1).try_for_each(|name| names::own(self.scope, name).map(drop))?;
                return self.named(text, dialect);
            }
            Node::Member(..) if let Some(member) = board::member(self.scope, expr)? => {
                return member.operand(self.scope.target());
            }
            Node::Member(base, name) => return self.member(base, name),
            Node::Bit(parts) => return self.base(&parts[0]).and_then(|base| self.bits(base, &parts[1..])),
            Node::Bits(parts) => return self.base(&parts[0]).and_then(|base| self.bits(base, &parts[1..])),
            Node::Index(parts) => return self.indexed(parts),
            Node::Unary(Op::Deref, pointer) => {
                let pointer = self.operand(pointer)?;
                return self.element(pointer, &Value::Int(0));
            }
            Node::Unary(Op::Address, of) => self.address_of(of)?,
            Node::Unary(Op::SizeOf, of) => self.size_of(of)?.into(),
            Node::SizeOfType(ty) => self.c_type(ty)?.size().into(),
            Node::Unary(op, operand) => arithmetic::unary(dialect, *op, &self.value(operand)?)?,
            Node::Binary(op @ (Op::And | Op::Or), sides) => {
                let left = self.value_as(&sides[0], Value::holds)?;
                if left == (*op == Op::Or) {
                    return Ok(Operand::Value(left.into()));
                }
                misreading::refuse_lone_constant(self.scope, *op, sides)?;
                self.value_as(&sides[1], Value::holds)?.into()
            }
            Node::Binary(op, sides) => {
                let left = self.value(&sides[0])?;
                let right = self.beside(&sides[1], &left)?;
                let value = self.binary(dialect, *op, &left, &right)?;
                if let Some(inner) = misreading::negated(*op, sides) {
                    let inner = self.value(inner)?;
                    if self.binary(dialect, *op, &inner, &right)?.holds()? == value.holds()? {
                        return Err(negation_comes_first(*op));
                    }
                }
                value
            }
            Node::Choice(parts) => return self.choice(dialect, parts),
            Node::Cast(ty, value) => {
                let (ty, value) = (self.c_type(ty)?, self.value(value)?);
                data::cast(self.scope.target(), &value, &ty)?
            }
            Node::List(items) => Value::List(self.values(items)?.into()).within_limits()?,
            Node::Fields(fields) => {
                let fields = fields.iter().map(|(name, value)| Ok((name.clone(), self.value(value)?)));
                Value::Fields(fields.collect::<Result<_>>()?).within_limits()?
            }
            Node::Calls(name) => self.scope.calls(name)?.into(),
            Node::Assign(op, sides) => self.update(&sides[0], *op, Some(&sides[1]))?.1,
            Node::Step(op, target) => self.update(target, Some(*op), None)?.0,
        }))
    }

    /// `a ? b : c`. In C, a number has the type that both sides have in common.
    fn choice(&mut self, dialect: Dialect, [condition, yes, no]: &[Expr; 3]) -> Result<Operand> {
        let (chosen, other) = if self.value_as(condition, Value::holds)? { (yes, no) } else { (no, yes) };
        match dialect {
            Dialect::Script => self.operand(chosen),
            Dialect::Ucsim => self.value(chosen).map(Operand::Value),
            Dialect::C => {
                let value = self.value(chosen)?;
                // The condition may be there to guard the other side, which then has no value.
                let balanced = self.value(other).ok().and_then(|other| arithmetic::balanced(&value, &other));
                Ok(Operand::Value(balanced.unwrap_or(value)))
            }
        }
    }

    /// The value of what stands beside another. Beside a pointer, a function is its address for µCsim too.
    fn beside(&mut self, expr: &Expr, other: &Value) -> Result<Value> {
        if !matches!(other, Value::Pointer(pointer) if matches!(pointer.to, Type::Function(_))) {
            return self.value(expr);
        }
        let operand = self.operand(expr)?;
        self.value_in(operand).map_err(pointing(expr))
    }

    fn binary(&mut self, dialect: Dialect, op: Op, left: &Value, right: &Value) -> Result<Value> {
        if op.calculates() {
            return arithmetic::binary(dialect, op, left, right);
        }
        let ints = arithmetic::converted(dialect, left, right).map(|(a, b, _)| a.cmp(&b));
        let is = |wanted: fn(Ordering) -> bool| {
            ints.map_or_else(|| order(left, right), |order| Ok(Some(order))).map(|order| order.is_some_and(wanted))
        };
        let mut comparison = Comparison { target: self.scope.target(), tolerance: None, reads: self.reads.as_mut() };
        Ok(Value::truth(match op {
            Op::Eq | Op::Ne => {
                (ints == Some(Ordering::Equal) || comparison.difference(left, right)?.is_none()) == (op == Op::Eq)
            }
            Op::In => comparison.is_in(left, right)?,
            Op::Lt => is(Ordering::is_lt)?,
            Op::Gt => is(Ordering::is_gt)?,
            Op::Le => is(Ordering::is_le)?,
            Op::Ge => is(Ordering::is_ge)?,
            Op::Xor => left.holds()? != right.holds()?,
            Op::Range => {
                return left.float().and(right.float()).map(|_| Value::Range([left.clone(), right.clone()].into()));
            }
            _ => return Ok(right.clone()),
        }))
    }

    /// `=`, `+=` or, with no `by`, `++` inside an expression. Gives the old value and the new.
    fn update(&mut self, target: &Expr, op: Option<Op>, by: Option<&Expr>) -> Result<(Value, Value)> {
        if target.dialect == Dialect::C {
            fail!("this macro assigns, and so is no value to check");
        }
        let operand = self.operand(target)?;
        let operand = assign::for_dialect(self.scope, operand, target.dialect);
        if matches!(operand, Operand::Value(_) | Operand::Memory(_)) {
            assign::place_of(self.scope, &operand).map_err(pointing(target))?;
        }
        let old = self.read(operand.clone(), target.dialect)?;
        let by = by.map_or(Ok(Value::Int(1)), |by| self.beside(by, &old))?;
        let new = match op {
            Some(op) => arithmetic::binary(target.dialect, op, &self.read(operand.clone(), target.dialect)?, &by)?,
            None => by,
        };
        Ok((old, assign::cut(self.scope, &operand, &new)?))
    }

    fn c_type(&mut self, text: &str) -> Result<Type> {
        let target = self.scope.target();
        target.meanings.c_type(&target.program, text)
    }

    fn size_of(&mut self, of: &Expr) -> Result<u32> {
        let size = match (self.operand(of), &of.node) {
            (Err(error), Node::Name(name)) => self.c_type(name).map_err(|_| error)?.size(),
            (Ok(Operand::Bound(binding)), _) if let Value::Bytes(bytes) = binding.get() => {
                return Ok(bytes.len() as u32);
            }
            (Ok(Operand::Value(Value::Bytes(bytes))), _) => return Ok(bytes.len() as u32),
            (Ok(Operand::Value(Value::Text(text))), _) => text.len() as u32 + 1,
            (Ok(Operand::Value(Value::Typed(_, ty))), _) if !matches!(ty, Type::Enum(_)) => ty.size(),
            (operand, _) => as_object(operand?).map_err(pointing(of))?.size(),
        };
        if size == 0 {
            fail!("the size of this is not known; `declare` it");
        }
        Ok(size)
    }

    fn address_of(&mut self, of: &Expr) -> Result<Value> {
        match self.operand(of)? {
            operand if of.dialect == Dialect::Ucsim => {
                let place = assign::place_of(self.scope, &operand).map_err(pointing(of))?;
                Ok(place.as_bit(&self.scope.target().machine).unwrap_or(place).address.into())
            }
            Operand::Bound(binding) => Ok(Value::Reference(binding)),
            Operand::Value(value) => Value::Reference(value.bind()).within_limits(),
            operand => as_object(operand).map(|object| Value::pointer(object.cell, object.ty)).map_err(pointing(of)),
        }
    }

    /// What stands before a dot or a square bracket. For µCsim, an address there names a register, as in `0x90.1`.
    fn base(&mut self, base: &Expr) -> Result<Operand> {
        if let (Node::Literal(Value::Int(address)), Dialect::Ucsim) = (&base.node, base.dialect) {
            let place = memory::direct(&mut self.scope.target().machine, *address);
            return place.map(Operand::Place).ok_or_else(|| Error::new("no register has this address"));
        }
        let operand = self.operand(base)?;
        Ok(assign::for_dialect(self.scope, operand, base.dialect))
    }

    fn member(&mut self, whole: &Expr, name: &str) -> Result<Operand> {
        match self.base(whole)? {
            // µCsim takes the number of a bit from a variable.
            base @ Operand::Place(_) if whole.dialect == Dialect::Ucsim => {
                let bit = Expr { node: Node::Name(name.into()), span: whole.span.clone(), ..*whole };
                self.bits(base, &[bit])
            }
            Operand::Object(object) if !matches!(object.ty, Type::Pointer(_) | Type::Array(..) | Type::Void) => {
                object.member(name).map(Operand::Object)
            }
            base => {
                let value = self.value_in(base)?;
                parts::member(&self.scope.target().program, &value, name)
            }
        }
    }

    fn indexed(&mut self, [whole, index]: &[Expr; 2]) -> Result<Operand> {
        let base = self.base(whole)?;
        if let Operand::Value(Value::Data(data)) = &base
            && board::member(self.scope, whole)?.is_some()
        {
            return self.value_as(index, |index| Index::of(index)?.in_bytes(&data.bytes)).map(Operand::Value);
        }
        let memory = match (&base, whole.dialect) {
            (Operand::Memory(memory), Dialect::Ucsim) => Some(*memory),
            (Operand::Place(_) | Operand::Object(_), Dialect::Ucsim) if parts::width(&base) > 0 => {
                return self.bits(base, std::slice::from_ref(index));
            }
            _ => None,
        };
        let mut value = self.addressing(memory, |this| this.value(index))?;
        if let (Operand::Memory(_), Value::Pointer(pointer)) = (&base, value.decayed()) {
            value = pointer.address.into();
        }
        self.element(base, &value).map_err(pointing(index))
    }

    fn element(&mut self, base: Operand, index: &Value) -> Result<Operand> {
        let index = Index::of(index)?;
        let value = match base {
            Operand::Memory(memory) => return index.in_memory(self.scope, memory),
            Operand::Object(Object { cell, ty: Type::Array(length, element), .. }) => {
                (length > 0).then(|| index.within(length as usize)).transpose()?;
                Value::pointer(cell, (*element).clone())
            }
            _ => self.value_in(base)?,
        };
        index.in_value(&self.scope.target().program, &value)
    }

    /// One bit, or those from one end to the other.
    fn bits(&mut self, base: Operand, ends: &[Expr]) -> Result<Operand> {
        let (width, is_ucsim) = (parts::width(&base), ends[0].dialect == Dialect::Ucsim);
        let mut bits = Bits { high: 0, low: u8::MAX };
        for end in ends {
            let bit = match self.addressing(None, |this| this.value_as(end, Value::int))? {
                bit if (0..width.into()).contains(&bit) => bit as u8,
                bit if is_ucsim && width > 0 => {
                    return Err(Error::new(format!("a cell of {width} bits has no bit {bit}")).at(end.at));
                }
                bit => fail!("this has no bit {bit}"),
            };
            bits = Bits { high: bits.high.max(bit), low: bits.low.min(bit) };
        }
        match base {
            Operand::Place(place) => Ok(Operand::Place(Place { bits: Some(bits), ..place })),
            Operand::Object(object) => Ok(parts::bits_of(self.scope.target(), &object, bits, is_ucsim)),
            _ => Ok(Operand::Value(Value::Int(
                self.value_in(base)?.int()? >> bits.low & ((2 << (bits.high - bits.low)) - 1),
            ))),
        }
    }
}

/// The order of two values. Beside a pointer, an array is the address of its first element.
fn order(left: &Value, right: &Value) -> Result<Option<Ordering>> {
    if matches!(left, Value::Pointer(_)) || matches!(right, Value::Pointer(_)) {
        return data::order(&left.decayed(), &right.decayed());
    }
    data::order(left, right)
}

fn as_object(operand: Operand) -> Result<Object> {
    let object = match operand {
        Operand::Object(object) => Some(object),
        Operand::Place(place) => parts::object_of(place),
        _ => None,
    };
    object.ok_or_else(|| Error::new("this is no variable, register or function of the firmware's"))
}

/// The address that a name stands for where one in `memory` is wanted. A variable in another space has its value.
fn address_meant(expr: &Expr, operand: &Operand, memory: Memory) -> Option<u32> {
    match operand {
        Operand::Place(place) if matches!(expr.node, Node::Name(_)) => {
            (place.memory.store == memory.store).then_some(place.address)
        }
        Operand::Object(object) => {
            let is_elsewhere = memory.space().is_some() && memory.store != Store::Machine(object.cell.area);
            let is_number = object.ty.int().is_some() || matches!(object.ty, Type::Pointer(_));
            (!is_elsewhere || !is_number).then_some(object.cell.address)
        }
        _ => None,
    }
}
