//! Pointers into the firmware's memory.

use std::borrow::Cow;
use std::sync::Arc;

use blessim_debug::data;
use blessim_debug::value::{self, Object, Value};
use blessim_program::Type;
use pyo3::prelude::*;

use super::{from_python, to_python};
use crate::error::Result;
use crate::handle::Handle;

/// A pointer of the firmware's. As a number it is its address, and it can be indexed as in C.
#[pyclass(frozen, module = "blessim")]
pub struct Pointer {
    handle: Handle,
    pointer: Arc<value::Pointer>,
}

impl Pointer {
    pub fn new(handle: Handle, pointer: Arc<value::Pointer>) -> Self {
        Self { handle, pointer }
    }

    pub fn value(&self) -> Value {
        Value::Pointer(self.pointer.clone())
    }

    /// So many bytes, from where it points.
    fn bytes(&self, count: u32) -> Result<Object> {
        Ok(Object::new(self.pointer.object(0)?.cell, Type::Array(count, Type::unsigned(1).into())))
    }
}

#[pymethods]
impl Pointer {
    fn __index__(&self) -> u32 {
        self.pointer.address
    }

    fn __hash__(&self) -> u64 {
        self.pointer.address.into()
    }

    fn __eq__(&self, other: &Bound<PyAny>) -> bool {
        match other.cast::<Self>() {
            Ok(other) => self.pointer.cell == other.get().pointer.cell && self.__index__() == other.get().__index__(),
            Err(_) => other.extract::<u32>().is_ok_and(|address| address == self.pointer.address),
        }
    }

    fn __repr__(&self) -> String {
        format!("<{} * to {:#06x}>", self.pointer.to, self.pointer.address)
    }

    fn __getitem__<'py>(&self, py: Python<'py>, index: i128) -> Result<Bound<'py, PyAny>> {
        let value = self.handle.with(|it| data::read(&mut it.target, &self.pointer.object(index)?))?;
        to_python(py, &self.handle, &value)
    }

    fn __setitem__(&self, index: i128, value: &Bound<PyAny>) -> Result {
        let value = from_python(value)?;
        self.handle.with(|it| data::write(&mut it.target, &self.pointer.object(index)?, &value))
    }

    /// So many bytes, from where it points.
    fn read(&self, count: u32) -> Result<Vec<u8>> {
        let object = self.bytes(count)?;
        self.handle.with(|it| data::bytes(&mut it.target, &object))
    }

    /// Stores bytes where it points.
    fn write(&self, data: Cow<[u8]>) -> Result {
        let (object, value) = (self.bytes(data.len() as u32)?, Value::List(data.iter().map(|&it| it.into()).collect()));
        self.handle.with(|it| data::write(&mut it.target, &object, &value))
    }

    /// The bytes up to the first NUL.
    fn string(&self) -> Result<Vec<u8>> {
        let (first, mut text) = (self.bytes(1)?, Vec::new());
        loop {
            let next = first.part(text.len() as u32, &first.ty, None);
            match self.handle.with(|it| data::bytes(&mut it.target, &next))?[0] {
                0 => return Ok(text),
                byte => text.push(byte),
            }
        }
    }
}
