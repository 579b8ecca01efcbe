//! The board file: which chip there is, and what is wired where.

mod addresses;
mod keys;
mod kind;
mod nets;

use std::fmt;
use std::ops::Range;

use blessim_core::circuit::{ChipPort, Circuit, PartInfo};
use blessim_core::numbers::parse_clock;
use blessim_core::spelling::{explain_syntax, unknown};
use blessim_core::{AreaInfo, DeviceSetting, Machine, Time};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use self::addresses::Addresses;
pub use self::keys::Keys;
pub use self::kind::Kind;
use self::nets::Netlist;

/// What is wrong with a board file.
#[derive(Debug)]
pub struct Error {
    /// The bytes of the file that it is about.
    pub span: Range<usize>,
    /// What is wrong there.
    pub message: String,
}

/// A board file that has been read, but not yet wired to a chip.
pub struct BoardFile<'a> {
    /// The chip's name, as after `-t`.
    pub chip: Option<Spanned<String>>,
    /// The oscillator, in hertz.
    pub clock: Option<f64>,
    /// In the order of the file.
    entries: Vec<Entry<'a>>,
}

/// A part whose logic is in the chip's family, and its settings.
type Device<'a> = (&'a Entry<'a>, Vec<DeviceSetting>);

/// One part's table.
struct Entry<'a> {
    name: Spanned<String>,
    kind: &'static Kind,
    /// Which of the kind's names it was given by.
    model: &'static str,
    table: DeTable<'a>,
}

impl Error {
    pub(crate) fn new(span: Range<usize>, message: impl fmt::Display) -> Self {
        Self { span, message: message.to_string() }
    }

    /// Says that there is no `what` with this `name`, and suggests one of `known` if that is near.
    fn unknown<'a>(span: Range<usize>, what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        Self::new(span, unknown(what, name, known))
    }

    /// The line of `text` that it is about, from 1.
    pub fn line(&self, text: &str) -> usize {
        text.bytes().take(self.span.start).filter(|&byte| byte == b'\n').count() + 1
    }
}

impl<'a> BoardFile<'a> {
    /// Reads a file whose parts are of these kinds.
    pub fn parse(text: &'a str, kinds: &[&'static Kind]) -> Result<Self, Error> {
        let table = DeTable::parse(text).map_err(|error| {
            let span = error.span().unwrap_or(0..0);
            Error::new(span.clone(), explain_syntax(text, span.start, error.message()))
        })?;
        let mut file = Self { chip: None, clock: None, entries: Vec::new() };
        for (key, value) in table.into_inner() {
            let (name, span) = (Spanned::new(key.span(), key.get_ref().to_string()), value.span());
            match (name.get_ref().as_str(), value.into_inner()) {
                (_, DeValue::Table(table)) => file.entries.push(Entry::new(name, table, kinds)?),
                ("chip", value) => {
                    let refusal = Error::new(span.clone(), "`chip` must be a name in quotes, such as \"AT89S52\"");
                    file.chip = Some(Spanned::new(span, keys::spelling(&value).ok_or(refusal)?));
                }
                ("clock", value) => {
                    file.clock = Some(
                        parse_clock(&keys::spelling(&value).unwrap_or_default())
                            .map_err(|why| Error::new(span, why))?,
                    )
                }
                (other, _) => return Err(Error::unknown(name.span(), "key", other, ["chip", "clock"])),
            }
        }
        file.entries.sort_by_key(|entry| entry.name.span().start);
        Ok(file)
    }

    /// The name and the kind of each part. A circuit numbers its parts in this order.
    pub fn parts(&self) -> impl Iterator<Item = (&str, &'static Kind)> {
        self.entries.iter().map(|entry| (entry.name.get_ref().as_str(), entry.kind))
    }

    /// Wires the parts to a machine that has not yet run.
    pub(crate) fn wire(&self, machine: &mut Machine) -> Result<(), Error> {
        let ports = machine.inspect(|board, _| board.ports());
        let (circuit, devices) = self.build_all(&ports, machine.areas())?;
        machine.set_circuit(circuit);
        for (entry, settings) in devices {
            let outcome = machine.with_board(|board, bus| board.configure(bus, entry.model, None, &settings));
            outcome.map_err(|message| Error::new(entry.name.span(), message))?;
        }
        Ok(())
    }

    /// Wires the parts to a chip that has these ports, and can have parts in these memories, and switches them on.
    pub fn build(&self, ports: &[ChipPort], areas: &[AreaInfo]) -> Result<Circuit, Error> {
        self.build_all(ports, areas).map(|(circuit, _)| circuit)
    }

    /// Like [`Self::build`], but also returns the devices that the chip's family must attach itself.
    fn build_all(&self, ports: &[ChipPort], areas: &[AreaInfo]) -> Result<(Circuit, Vec<Device<'_>>), Error> {
        let (mut addresses, mut devices) = (Addresses::new(areas), Vec::new());
        let outputs = self.parts().flat_map(|(name, kind)| kind.outputs.iter().map(move |pin| format!("{name}.{pin}")));
        let mut netlist = Netlist::new(ports, outputs.collect());
        let (mut parts, mut infos, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for entry in &self.entries {
            let mut keys = Keys::new(entry, &mut netlist, &mut addresses)?;
            parts.push((entry.kind.build)(&mut keys)?);
            infos.push(PartInfo {
                name: entry.name.get_ref().clone(),
                model: entry.model,
                values: entry.kind.values.iter().map(|value| value.0).collect(),
                is_strict: keys.switch("strict")?.unwrap_or(false),
                at: std::mem::take(&mut keys.at),
            });
            devices.extend(keys.device.take().map(|settings| (entry, settings)));
            values.push(keys.values()?);
        }
        let mut circuit = Circuit::new(netlist.into_layout(infos), parts);
        for (number, values) in values.into_iter().enumerate() {
            for (name, value) in values {
                let outcome =
                    circuit.with_part(Time::ZERO, number, |part, io| part.set(io, name, None, value.get_ref()));
                outcome.map_err(|why| Error::new(value.span(), why))?;
            }
        }
        Ok((circuit, devices))
    }
}

impl<'a> Entry<'a> {
    fn new(name: Spanned<String>, table: DeTable<'a>, kinds: &[&'static Kind]) -> Result<Self, Error> {
        let Some((span, wanted)) =
            table.get("part").and_then(|part| Some((part.span(), keys::spelling(part.get_ref())?)))
        else {
            return Err(Error::new(
                name.span(),
                format!("[{}] needs `part = \"…\"`, to say what it is", name.get_ref()),
            ));
        };
        let models = || kinds.iter().flat_map(|&kind| kind.names.iter().map(move |&model| (kind, model)));
        match models().find(|(_, model)| model.eq_ignore_ascii_case(&wanted)) {
            Some((kind, model)) => Ok(Self { name, kind, model, table }),
            None => Err(Error::unknown(span, "part", &wanted, models().map(|(_, model)| model))),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::refusal;

    #[test]
    fn mistakes_get_their_line_and_a_suggestion() {
        for (text, expected) in [
            ("[a]\npart = '74hc183'", "2: unknown part `74hc183`; did you mean `74hc138`?"),
            ("[a]\npart = '74hc138'\nselct = 'P1.0-2'", "3: unknown key `selct`; did you mean `select`?"),
            ("[a]\npart = '74hc138'\nselect = 'P4.0-2'", "3: unknown pin `P4.0`; did you mean `P0.0`?"),
            ("[a]\npart = '74hc138'\nselect = 'P1.0-3'", "3: `select` needs 3 wires, not 4"),
            ("\n[a]\npart = '74hc138'", "2: [a] needs `select`"),
            ("[a]\npart = 'thermostat'", "2: unknown part `thermostat`"),
            ("[a]\npart = 'ｋｅｙｐａｄ'", "2: unknown part `ｋｅｙｐａｄ`"),
            ("[a]\npart = “led”", "2: write straight quotes (\"), not curly ones"),
            ("[a]\npart =\u{a0}'led'", "2: this line has a no-break or wide space; write a plain one"),
            ("[a]\npart\u{3000}= 'led'", "2: this line has a no-break or wide space; write a plain one"),
            ("chip = ['8052']", "1: `chip` must be a name in quotes, such as \"AT89S52\""),
            ("clock = 11.0592", "1: `clock` needs a unit: write \"11.0592 MHz\", or \"11.0592 Hz\" if it is that slow"),
            ("clock = '100 Hz'", "accepted"),
            ("clock = 32_768", "accepted"),
        ] {
            assert_eq!(refusal(text), expected);
        }
    }

    #[test]
    fn the_quotes_around_a_number_are_named() {
        for (text, is_named) in [
            ("part = 'voltage'\npin = 'P1.0'\nvolts = '1.25'", true),
            ("part = 'voltage'\npin = 'P1.0'\nvolts = 'high'", false),
            ("part = 'voltage'\npin = 'P1.0'\nvolts = 99", false),
            ("part = 'tm1637'\nclk = 'P1.0'\ndio = 'P1.1'\ndigits = '4'", true),
            ("part = 'tm1637'\nclk = 'P1.0'\ndio = 'P1.1'\ndigits = [0, '1']", true),
            ("part = '24c02'\nscl = 'P1.0'\nsda = 'P1.1'\naddress = '0x50'", true),
        ] {
            let said = refusal(&format!("[a]\n{text}"));
            assert!(said.contains("must be") && said.ends_with("; write it without quotes") == is_named, "{said}");
        }
    }
}
