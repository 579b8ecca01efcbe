//! `blessim.toml` and `test.toml`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use blessim_console::Expected;
use blessim_core::Family;
use blessim_core::image::read_text;
use blessim_core::numbers::parse_clock;
use blessim_core::spelling::explain_syntax;
use blessim_host::slashed;
use serde::Deserialize;
use toml::Spanned;

use crate::Families;
use crate::compare::{Redaction, Tolerance};
use crate::error::{At, Error, Result};
use crate::xfail::Xfail;

/// One layer of settings: a suite's, a test's, or those of a configuration in either.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub version: Option<Spanned<u32>>,
    pub mcu: Option<Spanned<String>>,
    pub chip: Option<Spanned<String>>,
    pub clock: Option<Clock>,
    pub board: Option<String>,
    pub args: Option<Vec<String>>,
    pub sources: Option<Vec<String>>,
    pub image: Option<Spanned<String>>,
    pub build: Option<String>,
    pub release: Option<bool>,
    pub cflags: Option<Vec<String>>,
    pub configs: Option<Spanned<Vec<Spanned<String>>>>,
    pub baseline: Option<Sharing>,
    pub run_for: Option<Time>,
    pub ending: Option<Ending>,
    pub limit: Option<Time>,
    pub timeout: Option<Time>,
    pub max_output: Option<u64>,
    pub status: Option<u8>,
    pub errors: Option<usize>,
    pub xfail: Option<Xfail>,
    pub redact: Option<Vec<Redaction>>,
    pub ignore_spacing: Option<bool>,
    pub tolerance: Option<Tolerance>,
    pub echo: Option<bool>,
    pub plain_registers: Option<Vec<String>>,
    pub sanitize: Option<bool>,
    #[serde(default)]
    pub allow: Allowed,
    pub simulator: Option<Words>,
    pub simif: Option<bool>,
    #[serde(default)]
    pub config: BTreeMap<String, Spanned<Settings>>,
}

/// Which baseline a run is compared with.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Sharing {
    #[default]
    Shared,
    PerConfig,
    None,
}

/// The findings of the sanitizers that are meant: for each kind and each name, the reason.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Allowed(BTreeMap<Spanned<String>, BTreeMap<String, Spanned<String>>>);

impl Allowed {
    /// The kind and the name of each.
    pub fn findings(&self) -> impl Iterator<Item = (String, String)> {
        self.0.iter().flat_map(|(kind, names)| names.keys().map(|name| (kind.get_ref().clone(), name.clone())))
    }

    fn check(&self) -> Result<(), Mistake> {
        self.0.keys().try_for_each(|kind| one_of("sanitizer", kind, &blessim_debug::sanitizers::KINDS))?;
        match self.0.values().flat_map(BTreeMap::values).find(|reason| reason.get_ref().trim().is_empty()) {
            Some(reason) => Err((reason.span(), "say why this finding is no bug".into())),
            None => Ok(()),
        }
    }
}

/// A span such as "100 ms".
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Time(pub Duration);

impl TryFrom<String> for Time {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match blessim_console::parse_time(&text)? {
            Duration::ZERO => Err("nothing can run in no time".into()),
            time => Ok(Self(time)),
        }
    }
}

/// An oscillator's frequency as it was written, such as "11.0592 MHz".
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Clock(pub String);

impl TryFrom<toml::Value> for Clock {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into());
        parse_clock(&text).map(|_| Self(text))
    }
}

/// How the firmware is meant to end, such as "stuck in panic".
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Ending(pub Expected);

impl TryFrom<String> for Ending {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map(Self)
    }
}

/// A command, split into words as a shell would.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Words(pub Vec<String>);

impl TryFrom<String> for Words {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let words = blessim_host::split_words(&text).filter(|words| !words.is_empty());
        words.map(Self).ok_or("expected a command with all its quotes closed")
    }
}

/// What is wrong, and where in the file.
type Mistake = (Range<usize>, String);

impl Settings {
    /// Reads a file. Its `configs` may name its own configurations, the suite's, or a simulator.
    pub fn load(path: &Path, suite: &Settings, families: Families) -> Result<Self> {
        let text = read_text(path).at(path)?;
        let parsed = toml::from_str::<Self>(&text);
        let parsed = parsed.map_err(|error| {
            let (span, is_toml) = (error.span().unwrap_or_default(), text.parse::<toml::Table>().is_ok());
            let message = if is_toml { error.message() } else { explain_syntax(&text, span.start, error.message()) };
            (span, message.to_owned())
        });
        let complete = |mut settings: Self| {
            settings.check(suite, families)?;
            settings.find_chips(path.parent().unwrap_or(path), families).map(|()| settings)
        };
        parsed.and_then(complete).map_err(|(span, message)| {
            let before = text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
            let quoted = text.lines().nth(before).unwrap_or_default();
            Error(format!("{}:{line}: {message}\n{line:>4} | {quoted}", slashed(path), line = before + 1))
        })
    }

    fn check(&self, suite: &Settings, families: Families) -> Result<(), Mistake> {
        self.check_layer(families)?;
        for (name, layer) in &self.config {
            // The name becomes part of paths.
            let plain = |c: char| c.is_ascii_alphanumeric() || "_-+.".contains(c);
            if !name.starts_with(|c: char| c.is_ascii_alphanumeric()) || !name.chars().all(plain) {
                let rule = "the name of a configuration starts with a letter or digit, and may hold _ - + and .";
                return Err((layer.span(), rule.into()));
            } else if layer.get_ref().configs.is_some() || !layer.get_ref().config.is_empty() {
                return Err((layer.span(), "a configuration cannot have configurations of its own".into()));
            }
            layer.get_ref().check_layer(families)?;
        }
        let Some(configs) = &self.configs else { return Ok(()) };
        let defined = suite.config.keys().chain(self.config.keys()).map(String::as_str);
        let known: Vec<_> = defined.chain(families.iter().map(|family| family.name)).collect();
        for (at, name) in configs.get_ref().iter().enumerate() {
            one_of("configuration", name, &known)?;
            if configs.get_ref()[..at].contains(name) {
                return Err((name.span(), format!("`{name}` is listed twice")));
            }
        }
        if configs.get_ref().is_empty() {
            return Err((configs.span(), "with no configurations nothing would run".into()));
        }
        Ok(())
    }

    /// Gives each layer that names a chip the `mcu` of that chip. The path of a chip file starts in `folder`.
    fn find_chips(&mut self, folder: &Path, families: Families) -> Result<(), Mistake> {
        if let Some(chip) = &self.chip {
            let (family, _) = Family::of_chip(families, chip.get_ref(), folder).map_err(|why| (chip.span(), why))?;
            let mcu = self.mcu.get_or_insert_with(|| Spanned::new(chip.span(), family.name.into()));
            if mcu.get_ref() != family.name {
                return Err((chip.span(), format!("this is a chip of {}, but `mcu` is {mcu}", family.name)));
            }
        }
        self.config.values_mut().try_for_each(|layer| layer.get_mut().find_chips(folder, families))
    }

    fn check_layer(&self, families: Families) -> Result<(), Mistake> {
        if let Some(version) = self.version.as_ref().filter(|version| *version.get_ref() != 1) {
            return Err((version.span(), "this release of blessim reads version 1".into()));
        }
        if let Some(image) = self.image.as_ref().filter(|_| self.sources.is_some()) {
            return Err((image.span(), "give `image` or `sources`, not both".into()));
        }
        self.allow.check()?;
        let names: Vec<_> = families.iter().map(|family| family.name).collect();
        self.mcu.iter().try_for_each(|mcu| one_of("mcu", mcu, &names))
    }
}

fn one_of(kind: &str, name: &Spanned<String>, known: &[&str]) -> Result<(), Mistake> {
    if known.contains(&name.get_ref().as_str()) {
        return Ok(());
    }
    let mut known = known.to_vec();
    known.sort_unstable();
    known.dedup();
    Err((name.span(), format!("unknown {kind} `{name}`, expected one of {}", known.join(", "))))
}
