//! The keys of one part in a board file.

use std::fmt::Display;
use std::ops::RangeInclusive;

use blessim_core::Time;
use blessim_core::circuit::{Value, Window, Wire};
use blessim_core::numbers::parse_time;
use blessim_core::{DeviceSetting, Direction};
use toml::Spanned;
use toml::de::DeValue;

use super::addresses::Addresses;
use super::nets::{Netlist, Problem};
use super::{Entry, Error};
use crate::values::blaming_quotes;

/// The keys that every part takes.
const COMMON: [&str; 2] = ["part", "strict"];

/// What a board file says of one part. A key that is left out gives `None`.
pub struct Keys<'a, 'b> {
    entry: &'a Entry<'a>,
    netlist: &'a mut Netlist<'b>,
    addresses: &'a mut Addresses<'b>,
    pub(super) at: Vec<Window>,
    pub(super) device: Option<Vec<DeviceSetting>>,
}

impl<'a, 'b> Keys<'a, 'b> {
    pub(super) fn new(
        entry: &'a Entry<'a>,
        netlist: &'a mut Netlist<'b>,
        addresses: &'a mut Addresses<'b>,
    ) -> Result<Self, Error> {
        let known = || entry.kind.keys.iter().chain(entry.kind.values).map(|key| key.0).chain(COMMON);
        match entry.table.keys().find(|key| known().all(|known| known != key.get_ref())) {
            Some(key) => Err(Error::unknown(key.span(), "key", key.get_ref(), known())),
            None => Ok(Self { entry, netlist, addresses, at: Vec::new(), device: None }),
        }
    }

    /// Which of its kind's names the part was given by.
    pub fn model(&self) -> &'static str {
        self.entry.model
    }

    /// What the file calls the part.
    pub fn name(&self) -> &str {
        self.entry.name.get_ref()
    }

    /// An error about a key, or about the whole part if that key is left out.
    pub fn error(&self, key: &str, message: impl Display) -> Error {
        Error::new(self.entry.table.get(key).map_or(self.entry.name.span(), Spanned::span), message)
    }

    /// The error for a key that must not be left out.
    pub fn missing(&self, key: &str) -> Error {
        self.error(key, format!("[{}] needs `{key}`", self.entry.name.get_ref()))
    }

    /// Refuses any of `keys` that is given, since it has no meaning together with `other`.
    pub fn refuse_with(&self, other: &str, keys: &[&str]) -> Result<(), Error> {
        match keys.iter().find(|&&key| self.entry.table.contains_key(key)) {
            Some(key) => Err(self.error(key, format!("`{key}` does not go with `{other}`"))),
            None => Ok(()),
        }
    }

    /// Any value.
    pub fn value(&self, key: &str) -> Result<Option<Value>, Error> {
        let read = |value: &Spanned<DeValue>| {
            plain(value.get_ref()).ok_or_else(|| self.error(key, format!("`{key}` must be a number, a text or a list")))
        };
        self.entry.table.get(key).map(read).transpose()
    }

    /// A text.
    pub fn text(&self, key: &str) -> Result<Option<String>, Error> {
        self.read(key, "a text in quotes", spelling)
    }

    /// `true` or `false`.
    pub fn switch(&self, key: &str) -> Result<Option<bool>, Error> {
        self.read(key, "true or false", |value| value.as_bool())
    }

    /// A whole number in a range.
    pub fn number(&self, key: &str, range: RangeInclusive<i64>) -> Result<Option<i64>, Error> {
        let refusal = format!("`{key}` must be a whole number from {} to {}", range.start(), range.end());
        match self.entry.table.get(key).map(|value| plain(value.get_ref())) {
            None => Ok(None),
            Some(Some(Value::Int(number))) if range.contains(&number) => Ok(Some(number)),
            Some(Some(other)) => Err(self.error(key, blaming_quotes(refusal, &other))),
            Some(None) => Err(self.error(key, refusal)),
        }
    }

    /// A time of up to a minute.
    pub fn time(&self, key: &str) -> Result<Option<Time>, Error> {
        self.read(key, "a time of up to a minute, such as \"5 ms\"", |value| {
            let time = parse_time(value.as_str()?).ok().filter(|time| time.as_secs_f64() <= 60.0)?;
            Some(Time(time.as_nanos() as u64))
        })
    }

    /// A width and a height.
    pub fn size(&self, key: &str) -> Result<Option<(usize, usize)>, Error> {
        self.read(key, "a width and a height, such as \"16x2\"", |value| {
            let (width, height) = value.as_str()?.split_once(['x', 'X', '×', '*'])?;
            Some((width.trim().parse().ok()?, height.trim().parse().ok()?))
        })
    }

    /// The wires that a key names. It is an error if their number is not in `counts`.
    pub fn optional_wires(&mut self, key: &str, counts: RangeInclusive<usize>) -> Result<Option<Vec<Wire>>, Error> {
        let names = self.read(key, "a pin such as \"P1.0\", or a list of them", |value| match value {
            DeValue::Array(items) => items.iter().map(|item| spelling(item.get_ref())).collect(),
            _ => spelling(value).map(|name| vec![name]),
        })?;
        let Some(names) = names else { return Ok(None) };
        let mut wires = Vec::new();
        for name in names {
            wires.extend(self.named_wires(key, &name)?);
        }
        if !counts.contains(&wires.len()) {
            let (least, most) = counts.into_inner();
            let wanted = if least == most { least.to_string() } else { format!("{least} to {most}") };
            let noun = if most == 1 { "wire" } else { "wires" };
            return Err(self.error(key, format!("`{key}` needs {wanted} {noun}, not {}", wires.len())));
        }
        Ok(Some(wires))
    }

    /// Like [`Self::optional_wires`], for a key that must be given.
    pub fn wires(&mut self, key: &str, counts: RangeInclusive<usize>) -> Result<Vec<Wire>, Error> {
        self.optional_wires(key, counts)?.ok_or_else(|| self.missing(key))
    }

    /// One wire, which must be given.
    pub fn wire(&mut self, key: &str) -> Result<Wire, Error> {
        Ok(self.wires(key, 1..=1)?[0])
    }

    /// One wire, which may be left out.
    pub fn optional_wire(&mut self, key: &str) -> Result<Option<Wire>, Error> {
        Ok(self.optional_wires(key, 1..=1)?.map(|wires| wires[0]))
    }

    /// One wire, which is `tied` if it is left out.
    pub fn wire_or(&mut self, key: &str, tied: Wire) -> Result<Wire, Error> {
        Ok(self.optional_wire(key)?.unwrap_or(tied))
    }

    /// The part's own outputs, in the order in which its kind lists them.
    pub fn outputs(&mut self) -> Result<Vec<Wire>, Error> {
        let entry = self.entry;
        let wires =
            entry.kind.outputs.iter().map(|pin| self.named_wires("part", &format!("{}.{pin}", entry.name.get_ref())));
        Ok(wires.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// Says that the part always drives these wires, high as well as low, so that no other part may.
    pub fn drives(&mut self, key: &str, wires: &[Wire]) -> Result<(), Error> {
        let name = self.entry.name.get_ref();
        match wires.iter().find_map(|&wire| self.netlist.add_driver(wire, name)) {
            Some(other) => {
                Err(self.error(key, format!("[{name}] and [{other}] both drive this wire, and would fight")))
            }
            None => Ok(()),
        }
    }

    /// Whether the file puts the part on the CPU's bus, with the key `at`. It then answers at `count` addresses.
    pub fn sits_on_bus(&mut self, count: u32) -> Result<bool, Error> {
        Ok(self.sits_on_bus_for(Direction::Read, count)? & self.sits_on_bus_for(Direction::Write, count)?)
    }

    /// Like [`Self::sits_on_bus`], for a part that is only read or only written. One of each can share an address.
    pub fn sits_on_bus_for(&mut self, direction: Direction, count: u32) -> Result<bool, Error> {
        let Some(text) = self.text("at")? else { return Ok(false) };
        let window = self.addresses.take(&text, count, direction, self.entry.name.get_ref());
        self.at.push(window.map_err(|message| self.error("at", message))?);
        Ok(true)
    }

    /// Says that the chip's family has the logic of this part, and is to be given its keys as settings.
    /// The part takes `count` ports from its `at`.
    pub fn attach_device(&mut self, count: u32) -> Result<(), Error> {
        let at = self.text("at")?.ok_or_else(|| self.missing("at"))?;
        let port = self.addresses.take_ports(&at, count, self.entry.name.get_ref());
        let port = port.map_err(|message| self.error("at", message))?;
        let mut words = format!("at={port}");
        for &(key, _) in self.entry.kind.keys.iter().filter(|key| key.0 != "at") {
            words.extend(self.text(key)?.map(|value| format!(" {key}={}", value.replace(' ', ""))));
        }
        self.device = Some(DeviceSetting::parse_list(&words).ok_or_else(|| self.error("", "a key has no value"))?);
        Ok(())
    }

    /// The values that the file sets, as a script would.
    pub(super) fn values(&self) -> Result<Vec<(&'static str, Spanned<Value>)>, Error> {
        let mut values = Vec::new();
        for &(name, _) in self.entry.kind.values {
            if let Some(value) = self.value(name)?.filter(|_| self.entry.kind.keys.iter().all(|key| key.0 != name)) {
                values.push((name, Spanned::new(self.entry.table[name].span(), value)));
            }
        }
        Ok(values)
    }

    fn named_wires(&mut self, key: &str, name: &str) -> Result<Vec<Wire>, Error> {
        self.netlist.wires(name).map_err(|problem| match problem {
            Problem::Other(message) => self.error(key, message),
            Problem::UnknownPin(pin) => {
                Error::unknown(self.error(key, "").span, "pin", &pin, self.netlist.names().iter().map(String::as_str))
            }
        })
    }

    fn read<T>(&self, key: &str, wanted: &str, read: impl Fn(&DeValue) -> Option<T>) -> Result<Option<T>, Error> {
        let read = |value: &Spanned<DeValue>| {
            read(value.get_ref()).ok_or_else(|| self.error(key, format!("`{key}` must be {wanted}")))
        };
        self.entry.table.get(key).map(read).transpose()
    }
}

/// A text, or a number as it was written: people leave the quotes off `chip = 8052`.
pub fn spelling(value: &DeValue) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(number) => Some(number.to_string()),
        DeValue::Float(number) => Some(number.to_string()),
        _ => None,
    }
}

fn plain(value: &DeValue) -> Option<Value> {
    Some(match value {
        DeValue::String(text) => Value::Text(text.to_string()),
        DeValue::Integer(number) => Value::Int(i64::from_str_radix(number.as_str(), number.radix()).ok()?),
        DeValue::Float(number) => Value::Float(number.as_str().parse().ok()?),
        &DeValue::Boolean(is_on) => Value::Int(is_on.into()),
        DeValue::Datetime(moment) => Value::Text(moment.to_string()),
        DeValue::Array(items) => Value::List(items.iter().map(|item| plain(item.get_ref())).collect::<Option<_>>()?),
        DeValue::Table(_) => return None,
    })
}
