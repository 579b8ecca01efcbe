//! The addresses at which parts sit on the CPU's bus.

use blessim_core::circuit::Window;
use blessim_core::numbers::parse_number;
use blessim_core::{Area, AreaInfo, Direction};

/// What a board file calls the two spaces of a Z80's ports together.
const PORTS: &str = "ports";

/// The chip's memories, and the parts that have been put in them.
pub struct Addresses<'a> {
    areas: &'a [AreaInfo],
    taken: Vec<(Window, String)>,
}

/// The memory and the address in a text such as `xram[0x8000]`.
fn split(text: &str) -> Result<(String, u32), String> {
    let read = || {
        let (memory, address) = text.trim().strip_suffix(']')?.split_once('[')?;
        Some((memory.trim().to_lowercase(), parse_number(address.trim())?.try_into().ok()?))
    };
    read().ok_or("write a memory and an address, such as \"xram[0x8000]\" or \"ports[0x80]\"".into())
}

impl<'a> Addresses<'a> {
    pub fn new(areas: &'a [AreaInfo]) -> Self {
        Self { areas, taken: Vec::new() }
    }

    /// Gives a part `count` ports from the one that `text` names, both to read and to write. Returns the first.
    pub fn take_ports(&mut self, text: &str, count: u32, part: &str) -> Result<u32, String> {
        let (memory, first) = split(text)?;
        if !matches!(&*memory, PORTS | "inputs" | "outputs") {
            return Err(format!("[{part}] can only sit at a Z80's ports, such as \"ports[0x80]\""));
        }
        self.take(text, count, Direction::Read, part)?;
        self.take(text, count, Direction::Write, part)?;
        Ok(first)
    }

    /// Gives a part `count` addresses from the one that `text` names, for reading or for writing.
    pub fn take(&mut self, text: &str, count: u32, direction: Direction, part: &str) -> Result<Window, String> {
        let (memory, start) = split(text)?;
        let name = match (&*memory, direction) {
            (PORTS | "inputs" | "outputs", Direction::Read) => "inputs",
            (PORTS | "inputs" | "outputs", Direction::Write) => "outputs",
            (name, _) => name,
        };
        let spaces = || self.areas.iter().filter(|info| info.listed && matches!(info.area, Area::Space(_)));
        let Some(info @ &AreaInfo { area: Area::Space(space), .. }) = spaces().find(|info| info.name == name) else {
            let names = spaces().filter(|info| info.name != "outputs");
            let names: Vec<_> = names.map(|info| if info.name == "inputs" { PORTS } else { info.name }).collect();
            return Err(format!("this chip has no `{memory}`; it has {}", names.join(", ")));
        };
        let (addresses, all) = (start..start.saturating_add(count), info.addresses());
        if start < all.start || addresses.end > all.end {
            return Err(format!("it does not fit in `{memory}`, which is {:#x} to {:#x}", all.start, all.end - 1));
        }
        let overlaps = |other: &Window| other.addresses.start < addresses.end && start < other.addresses.end;
        let clashes = |other: &Window| (other.space, other.direction) == (space, direction) && overlaps(other);
        if let Some((_, other)) = self.taken.iter().find(|(window, _)| clashes(window)) {
            return Err(format!("[{part}] and [{other}] both sit at this address"));
        }
        let window = Window { space, addresses, direction };
        self.taken.push((window.clone(), part.into()));
        Ok(window)
    }
}
