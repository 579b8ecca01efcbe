//! µCsim's ways to name an image, and what it says when it loads one.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use blessim_core::image::{self, Image, Problem};
use blessim_core::numbers::parse_number;
use blessim_debug::banks;
use blessim_debug::eval::Scope as _;
use blessim_debug::load::Firmware;
use blessim_debug::memory::{Memory, Place};

use crate::console::Console;
use crate::error::{Error, Result};
use crate::host::{Files, SinkId};

/// `FILE`, which may lack its extension and may be followed by `@MEMORY`, `:OFFSET` and `#FIRST-LAST`.
pub struct Spelling {
    pub path: PathBuf,
    /// Whether the extension was left out, which is how µCsim is asked for symbols.
    is_bare: bool,
    /// What is added to each address.
    pub offset: u64,
    /// The addresses that are taken, before the offset.
    window: RangeInclusive<u64>,
    /// The memory that it goes to, if not the code.
    pub memory: Option<String>,
}

/// A file that has been read, and where it is to go.
pub struct Load {
    pub spelling: Spelling,
    firmware: Firmware,
}

impl Spelling {
    fn plain(name: &Path) -> Self {
        Self { path: name.into(), is_bare: false, offset: 0, window: 0..=u64::MAX, memory: None }
    }

    /// A name that a file has is always just a name.
    fn find(files: &Files, name: &Path) -> Option<Self> {
        let exists = |path: &Path| std::fs::metadata(files.resolve(path)).is_ok_and(|found| !found.is_dir());
        let mut spelling = Self::plain(name);
        while !exists(&spelling.path) {
            match ["ihx", "hex"].iter().map(|end| spelling.path.with_added_extension(end)).find(|path| exists(path)) {
                Some(path) => (spelling.path, spelling.is_bare) = (path, true),
                None => spelling.take_suffix()?,
            }
        }
        Some(spelling)
    }

    /// Moves the last `@…`, `:…` or `#…` from the path into the fields.
    fn take_suffix(&mut self) -> Option<()> {
        let name = self.path.to_str()?.to_owned();
        let (path, suffix) = name.split_at(name.rfind(['@', ':', '#'])?);
        let number = |text| parse_number(text).filter(|&number| number <= u32::MAX.into());
        match suffix.split_at(1) {
            ("@", memory) => self.memory = Some(memory.into()),
            (":", offset) => self.offset = number(offset)?,
            (_, window) => {
                self.window = window.split_once('-').and_then(|(first, last)| Some(number(first)?..=number(last)?))?
            }
        }
        self.path = path.into();
        Some(())
    }

    fn destination(&self, console: &Console) -> Result<Memory> {
        self.memory.as_deref().map_or(Ok(console.code()), |name| console.memories.named(name))
    }

    /// Each byte of an image, and where it goes.
    fn locate(&self, console: &Console, image: &Image) -> Result<Vec<(Place, u8)>> {
        let memory = self.destination(console)?;
        let bytes = image.runs().flat_map(|(start, bytes)| (start..).zip(bytes));
        let place =
            |address: u64| console.memories.check(memory, (address + self.offset) as i64).map(|it| memory.cell(it));
        bytes.filter(|(at, _)| self.window.contains(at)).map(|(at, &byte)| Ok((place(at)?, byte))).collect()
    }

    /// Writes an image, and gives how many bytes that were.
    fn write(&self, console: &mut Console, image: &Image, name: &str) -> Result<usize> {
        let is_plain = self.offset == 0 && self.window == (0..=u64::MAX);
        let Some(cell) = self.destination(console)?.cell(0).cell().filter(|_| is_plain) else {
            let bytes =
                self.locate(console, image).map_err(|error| Error::new(format!("{name}: {}", error.message)))?;
            return bytes.iter().try_for_each(|&(place, byte)| console.write(place, byte.into())).map(|()| bytes.len());
        };
        let loads_banks = |console: &mut Console| banks::load(&mut console.debugger.target, image);
        if self.memory.is_none()
            && loads_banks(console).map_err(|error| Error::new(format!("{name}: {}", error.message)))?
        {
            return Ok(image.size());
        }
        match image.load_into(&mut console.debugger.target.machine, cell.area) {
            Ok(()) => Ok(image.size()),
            Err(error @ image::Error { problem: Problem::Outside { end, .. }, .. }) if self.memory.is_none() => {
                let size = image.runs().map(|(start, bytes)| start + bytes.len() as u64).max().unwrap_or(0);
                Err(Error::new(format!(
                    "{error}\nIf it has banks, say with --banks what selects them, or name it {name}#0-{:#x} to load only what fits. Or load all of it into a chip \
                     for `memory create bank` to map: memory create chip flash {:#x} 8; file \"{name}\" 0 flash",
                    end - 1,
                    size.next_power_of_two(),
                )))
            }
            Err(error) => Err(error.into()),
        }
    }
}

impl Load {
    pub fn read(files: &Files, name: &Path) -> Result<Self> {
        let (spelling, path) = match files.readable(name) {
            // A test has thereby found a file of just this name.
            Ok(path) if files.is_confined() => (Spelling::plain(name), path),
            _ => {
                let spelling = Spelling::find(files, name).unwrap_or_else(|| Spelling::plain(name));
                let path = files.readable(&spelling.path)?;
                (spelling, path)
            }
        };
        let firmware = Firmware::read(&path, files.name(&spelling.path))?;
        Ok(Self { spelling, firmware })
    }

    /// Each of its bytes, and where it would go.
    pub fn bytes(&self, console: &Console) -> Result<Vec<(Place, u8)>> {
        self.spelling
            .locate(console, self.firmware.image.as_ref().ok_or(Error::new("this file holds symbols, and no data"))?)
    }

    /// Loads it, and says so.
    pub fn apply(self, console: &mut Console) -> Result {
        let Self { spelling, firmware } = self;
        let name = console.files.name(&spelling.path).display().to_string();
        let wants_symbols = spelling.is_bare || firmware.image.is_none();
        if let Some(warning) = firmware.image.as_ref().and_then(Image::warning) {
            console.out.sink(SinkId::STDERR).line(&format!("warning: {warning}"));
        }
        if firmware.image.is_some() && spelling.offset == 0 && spelling.memory.is_none() {
            console.outcome.images.push(firmware.path.clone());
        }
        console.debugger.begin_load();
        let size = firmware.image.as_ref().map(|image| spelling.write(console, image, &name)).transpose();
        // Symbols say where the linker put things, so those of a moved image would be wrong.
        console.debugger.finish_load((size.is_ok() && spelling.offset == 0).then_some(firmware));
        if let Some(size) = size? {
            announce(console, &format!("Loading from {name}\n{size} words read from {name}"));
        }
        console.script.program_changed();
        Rc::make_mut(&mut console.symbols).shows_image_names |= wants_symbols;
        if wants_symbols && let count @ 1.. = console.program().symbols().len() {
            announce(console, &format!("{count} symbols read from {name}"));
        }
        Ok(())
    }
}

fn announce(console: &mut Console, text: &str) {
    if !console.options.quiet {
        console.out.sink(SinkId::STDOUT).line(text);
    }
}
