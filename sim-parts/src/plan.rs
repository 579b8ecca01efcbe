//! A board file on disk, and the machine that is built to it.

use std::path::{Path, PathBuf};

use blessim_core::image::read_text;
use blessim_core::{Family, Machine, Model, Setup};
use toml::Spanned;

use crate::board_file::{BoardFile, Error};
use crate::parts::KINDS;

/// The largest board file, in bytes.
const LARGEST: usize = 1 << 20;

/// A board file that has been read. Its errors are texts that start with the file's name and a line.
#[derive(Clone, Debug)]
pub struct BoardPlan {
    name: String,
    /// Where a chip file that it names is looked for.
    folder: PathBuf,
    text: String,
    chip: Option<Spanned<String>>,
    clock: Option<f64>,
}

impl BoardPlan {
    /// Reads the file at `path`, which messages call `name`.
    pub fn read(path: &Path, name: &Path) -> Result<Self, String> {
        let text = read_text(path).map_err(|error| format!("cannot read {}: {error}", name.display()))?;
        let folder = path.parent().unwrap_or(path).into();
        Ok(Self { folder, ..Self::parse(text, &name.to_string_lossy())? })
    }

    /// Reads a board file's text. Messages call it `name`.
    pub fn parse(text: String, name: &str) -> Result<Self, String> {
        if text.len() > LARGEST {
            return Err(format!("{name} is larger than the limit of 1 MiB for a board file"));
        }
        let mut plan = Self { name: name.into(), folder: PathBuf::new(), text, chip: None, clock: None };
        let BoardFile { chip, clock, .. } = BoardFile::parse(&plan.text, KINDS).map_err(|error| plan.place(error))?;
        (plan.chip, plan.clock) = (chip, clock);
        Ok(plan)
    }

    /// The chip that it names, if it names one, and the family of that chip.
    pub fn model<'a>(&self, families: &[&'a Family]) -> Result<Option<(&'a Family, &'static Model)>, String> {
        let Some(chip) = &self.chip else { return Ok(None) };
        let found = Family::of_chip(families, chip.get_ref(), &self.folder);
        found.map(Some).map_err(|why| self.place(Error::new(chip.span(), why)))
    }

    /// The oscillator that it gives, in hertz.
    pub fn clock(&self) -> Option<f64> {
        self.clock
    }

    /// Wires its parts to a machine that has not yet run.
    pub fn wire(&self, machine: &mut Machine) -> Result<(), String> {
        BoardFile::parse(&self.text, KINDS).and_then(|file| file.wire(machine)).map_err(|error| self.place(error))
    }

    fn place(&self, error: Error) -> String {
        format!("{}:{}: {}", self.name, error.line(&self.text), error.message)
    }
}

/// Makes a machine from a chip's name, a board file, or both.
///
/// `chip` is a name as after `-t`, or a family's for its usual chip. It overrides the board file's, and so does a
/// frequency in `setup`.
pub fn assemble(
    families: &[&Family],
    chip: Option<&str>,
    board: Option<&Path>,
    setup: Setup,
) -> Result<Machine, String> {
    let plan = board.map(|path| BoardPlan::read(path, path)).transpose()?;
    let model = match (chip, &plan) {
        (Some(chip), _) if let Some(family) = families.iter().find(|family| family.name == chip) => &family.models[0],
        (Some(chip), _) => Family::of_chip(families, chip, Path::new(""))?.1,
        (None, Some(plan)) if let Some((_, model)) = plan.model(families)? => model,
        _ => return Err("name the chip, or a board file that has `chip`".into()),
    };
    let frequency = setup.frequency.or(plan.as_ref().and_then(BoardPlan::clock));
    let mut machine = Machine::new(model, Setup { frequency, ..setup });
    plan.iter().try_for_each(|plan| plan.wire(&mut machine))?;
    Ok(machine)
}
