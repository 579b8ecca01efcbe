//! The parts on the board: their values, their keys, and what they report. A part is known by its number.

use std::sync::Arc;
use std::time::Duration;

use blessim_core::circuit::{self, Act, PartInfo, Picture, Report};
use blessim_core::{Clocks, Machine, Time};
use blessim_program::Type;

use crate::error::{Error, Result};
use crate::target::Message;
use crate::time::Span;
use crate::value::{Data, Value};

/// How long a press lasts unless it is given a time. A remote control sends its code once in this time.
pub const USUAL_PRESS: Span = Span::Time(Duration::from_millis(100));

/// A note of something that a part has reported.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct PartReport {
    pub at: Clocks,
    pub time: Time,
    pub part: usize,
    pub report: Report,
}

/// The name, the model and the values of a part.
pub fn info(machine: &Machine, part: usize) -> &PartInfo {
    &machine.circuit().layout().parts[part]
}

/// The part that has a name, if one does.
pub fn find(machine: &Machine, name: &str) -> Option<usize> {
    machine.circuit().layout().part(name)
}

/// The same, for a name that must be a part's.
pub fn named(machine: &Machine, name: &str) -> Result<usize> {
    find(machine, name).ok_or_else(|| match &machine.circuit().layout().parts[..] {
        [] => Error::new(format!("there is no part `{name}`, as no board file gives any")),
        all => Error::unknown("part", name, all.iter().map(|part| &*part.name)),
    })
}

/// One of a part's values, as it is now.
pub fn get(machine: &mut Machine, part: usize, name: &str) -> Result<Value> {
    let name = value_name(machine, part, name)?;
    let value = machine.look_at_part(part, |part, now| part.get(now, name));
    let refusal = || Error::new(format!("{} has no `{name}`, as the board file sets it up", info(machine, part).name));
    value.map(from_part).ok_or_else(refusal)
}

/// Changes one of them, or an element of one.
pub fn set(machine: &mut Machine, part: usize, name: &str, index: Option<usize>, value: &Value) -> Result {
    act(machine, part, Act::Set { name: value_name(machine, part, name)?, index, value: for_part(value)? })
}

/// Presses a part or one of its keys, or lets go.
pub fn press(machine: &mut Machine, part: usize, key: Option<&Value>, is_down: bool) -> Result {
    act(machine, part, Act::Press { key: key.map(for_part).transpose()?, is_down })
}

/// What a person sees on a part now, if it is a display.
pub fn picture(machine: &mut Machine, part: usize) -> Option<Picture> {
    machine.look_at_part(part, |part, now| part.picture(now))
}

fn act(machine: &mut Machine, part: usize, act: Act) -> Result {
    machine.act_on_part(part, Arc::new(act)).map_err(|why| Error::new(format!("{}: {why}", info(machine, part).name)))
}

/// The part's own spelling of the name of one of its values.
pub(crate) fn value_name(machine: &Machine, part: usize, name: &str) -> Result<&'static str> {
    let found = info(machine, part).values.iter().copied().find(|known| *known == name);
    found.ok_or_else(|| Error::new(format!("{} has no `{name}`\n{}", info(machine, part).name, offer(machine, part))))
}

/// Says what can follow a part's name and a dot.
pub(crate) fn offer(machine: &Machine, part: usize) -> String {
    let PartInfo { name, model, values, .. } = info(machine, part);
    let outputs = machine.circuit().layout().outputs.iter();
    let pins = outputs.filter_map(|(pin, _)| pin.strip_prefix(name.as_str())?.strip_prefix('.'));
    match values.iter().copied().chain(pins).collect::<Vec<_>>()[..] {
        [] => format!("this {model} has no values"),
        ref all => format!("this {model} has: {}", all.join(", ")),
    }
}

/// Some bytes as an array that is in no memory of the firmware's.
pub fn array_of(bytes: Vec<u8>) -> Value {
    let ty = Type::Array(bytes.len() as u32, Type::unsigned(1).into());
    if bytes.is_empty() { Value::List([].into()) } else { Value::Data(Arc::new(Data { bytes, home: None, ty })) }
}

fn from_part(value: circuit::Value) -> Value {
    match value {
        circuit::Value::Int(number) => number.into(),
        circuit::Value::Float(number) => number.into(),
        circuit::Value::Text(text) => text.as_str().into(),
        circuit::Value::Bytes(bytes) => array_of(bytes),
        circuit::Value::List(items) => Value::List(items.into_iter().map(from_part).collect()),
    }
}

fn for_part(value: &Value) -> Result<circuit::Value> {
    Ok(match value.plain() {
        Value::Text(text) => match str::from_utf8(text) {
            Ok(text) => circuit::Value::Text(text.into()),
            Err(_) => circuit::Value::Bytes(text.to_vec()),
        },
        Value::List(items) => circuit::Value::List(items.iter().map(for_part).collect::<Result<_>>()?),
        Value::Data(data) => circuit::Value::Bytes(data.bytes.clone()),
        _ if let Some(number) = value.as_int().and_then(|number| number.try_into().ok()) => circuit::Value::Int(number),
        _ => circuit::Value::Float(value.float()?),
    })
}

/// Puts what the parts have reported among the machine's events, in order of time.
#[cold]
pub(crate) fn collect_reports(machine: &mut Machine, events: &mut Vec<Message>) {
    let timebase = *machine.timebase();
    let mut earlier = std::mem::take(events).into_iter().peekable();
    for (time, part, report) in machine.drain_reports() {
        let at = timebase.clocks(time);
        let comes_first = |message: &Message| matches!(message, Message::Event(event) if event.at <= at);
        events.extend(std::iter::from_fn(|| earlier.next_if(comes_first)));
        events.push(Message::Note(Box::new(PartReport { at, time, part, report })));
    }
    events.extend(earlier);
}

/// The report that a message is, if it is one.
pub(crate) fn report_in(message: &Message) -> Option<&PartReport> {
    if let Message::Note(note) = message { note.downcast_ref() } else { None }
}
