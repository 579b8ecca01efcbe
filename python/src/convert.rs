//! The debugger's values as Python's, and back.

mod pointer;

use std::time::Duration;

use blessim_debug::stubs::StubCall;
use blessim_debug::time::{Span, parse_time};
use blessim_debug::value::{Value, parts};
use blessim_program::Type;
use blessim_program::types::Int;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyFloat, PyList, PySequence, PyString, PyTuple};

pub use self::pointer::Pointer;
use crate::error::Result;
use crate::handle::Handle;

/// Lists and dictionaries may be inside each other this deep.
const DEEPEST: usize = 64;

pub fn to_python<'py>(py: Python<'py>, handle: &Handle, value: &Value) -> Result<Bound<'py, PyAny>> {
    let list = |items: &[Value]| -> Result<_> {
        let items = items.iter().map(|item| to_python(py, handle, item)).collect::<Result<Vec<_>>>()?;
        Ok(PyList::new(py, items)?.into_any())
    };
    let dictionary = |fields: &mut dyn Iterator<Item = (&str, &Value)>| -> Result<_> {
        let dictionary = PyDict::new(py);
        for (name, value) in fields {
            dictionary.set_item(name, to_python(py, handle, value)?)?;
        }
        Ok(dictionary.into_any())
    };
    Ok(match value.plain() {
        Value::Typed(number, Type::Bool) => (*number != 0).into_bound_py_any(py)?,
        Value::Int(number) | Value::Typed(number, _) => number.into_bound_py_any(py)?,
        Value::Float(_) | Value::Single(_) => value.float()?.into_bound_py_any(py)?,
        Value::Text(text) => String::from_utf8_lossy(text).into_bound_py_any(py)?,
        Value::List(items) => list(items)?,
        Value::Fields(fields) => dictionary(&mut fields.iter().map(|(name, value)| (&**name, value)))?,
        Value::Pointer(pointer) if pointer.is_null() => py.None().into_bound(py),
        Value::Pointer(pointer) => Pointer::new(handle.clone(), pointer.clone()).into_bound_py_any(py)?,
        Value::Data(data) if is_of_bytes(&data.ty) => PyBytes::new(py, &data.bytes).into_any(),
        Value::Data(data) => {
            let (members, values) = (parts(&data.ty), handle.with(|it| Ok(data.elements(&it.target.program)))?);
            match data.ty {
                Type::Array(..) => list(&values)?,
                _ => dictionary(&mut members.iter().map(|member| &*member.name).zip(&values))?,
            }
        }
        other => other.is_no("a value that Python has")?,
    })
}

/// Whether it is an array of `char` or of `uint8_t`.
fn is_of_bytes(ty: &Type) -> bool {
    matches!(ty, Type::Array(_, element) if matches!(**element, Type::Char { .. } | Type::Int(Int { size: 1, signed: false })))
}

pub fn from_python(object: &Bound<PyAny>) -> Result<Value> {
    Ok(nested(object, 0)?.within_limits()?)
}

fn nested(object: &Bound<PyAny>, depth: usize) -> Result<Value> {
    Ok(if depth > DEEPEST {
        return Err(PyValueError::new_err(format!("a value may nest {DEEPEST} deep")).into());
    } else if let Ok(pointer) = object.cast::<Pointer>() {
        pointer.get().value()
    } else if object.is_none() {
        Value::Int(0)
    } else if let Ok(number) = object.cast::<PyFloat>() {
        number.value().into()
    } else if let Ok(bytes) = object.cast::<PyBytes>() {
        Value::Text(bytes.as_bytes().into())
    } else if let Ok(bytes) = object.cast::<PyByteArray>() {
        Value::Text(bytes.to_vec().into())
    } else if let Ok(text) = object.cast::<PyString>() {
        text.to_str()?.into()
    } else if let Ok(fields) = object.cast::<PyDict>() {
        let field =
            |(name, value): (Bound<PyAny>, _)| Ok((name.extract::<String>()?.into(), nested(&value, depth + 1)?));
        Value::Fields(fields.iter().map(field).collect::<Result<_>>()?)
    } else if let Ok(number) = object.extract::<i128>() {
        number.into()
    } else if let Ok(items) = object.cast::<PySequence>() {
        Value::List(items.try_iter()?.map(|item| nested(&item?, depth + 1)).collect::<Result<_>>()?)
    } else {
        return Err(PyTypeError::new_err(format!("the firmware cannot be given {}", object.repr()?)).into());
    })
}

/// Calls the Python function that stands in for one of the firmware's.
pub fn answer(function: &Bound<PyAny>, handle: &Handle, call: &StubCall) -> Result {
    let py = function.py();
    let arguments = call.arguments.iter().map(|value| to_python(py, handle, value)).collect::<Result<Vec<_>>>()?;
    let result = function.call1(PyTuple::new(py, arguments)?)?;
    let result = match call.function.signature.result {
        Type::Void => None,
        Type::Pointer(_) => Some(from_python(&result)?),
        _ => (!result.is_none()).then(|| from_python(&result)).transpose()?,
    };
    handle.with(|debugger| call.answer(&mut debugger.target, result.as_ref()))
}

/// A time as text such as `"10 ms"`, in seconds, or as a `timedelta`.
pub fn span(time: &Bound<PyAny>) -> Result<Span> {
    let time = if let Ok(text) = time.cast::<PyString>() {
        parse_time(text.to_str()?).map_err(PyValueError::new_err)?
    } else if let Ok(seconds) = time.extract::<f64>() {
        Duration::try_from_secs_f64(seconds).map_err(|error| PyValueError::new_err(error.to_string()))?
    } else {
        time.extract()?
    };
    Ok(Span::Time(time))
}
