//! What sets a member of the family apart, as its file in `chips/` or a user's file describes it.

pub mod header;
pub mod memory;
pub mod places;
pub mod serial;
pub mod sources;
pub mod timing;
mod unmodelled;

use blessim_core::chip::{ChipFile, Entry, Field, Formula, Keys, Registers, Result, Values};
use blessim_core::spelling::unknown;

use self::memory::{DataFlash, Memory, Pointers};
use self::places::{Owner, Places};
use self::serial::Layout;
use self::sources::Sources;
use self::timing::Timing;
use self::unmodelled::Unmodelled;
use crate::sfr::{ACC, B, PCON, PSW, RCAP2H, RCAP2L, SP, T2CON, T2MOD, TCON, TH0, TH1, TH2, TL0, TL1, TL2, TMOD};
use crate::units::pin::{MOST_PORTS, MOST_UARTS};
use crate::units::routing::Port;
use crate::units::{self, KINDS, Placed, UnitList};

/// One chip.
pub struct Chip {
    pub registers: &'static Registers,
    pub places: Places,
    pub memory: Memory,
    pub pointers: Pointers,
    pub timing: Timing,
    /// The clocks in a machine cycle.
    pub cycle: u8,
    pub sources: Sources,
    /// Whether one instruction chooses a sleep mode and the next starts it, as on the 80C517.
    pub sleeps_in_two_steps: bool,
    pub unmodelled: Unmodelled,
    pub timers: TimerOptions,
    pub timer2: Option<Timer2Options>,
    pub uarts: Vec<Layout>,
    pub mdu: Option<MduKind>,
    pub ports: &'static [Port],
    /// The address of each port's latch, by its number.
    latches: [Option<u8>; MOST_PORTS],
    pub units: UnitList,
    pub data_flash: Option<DataFlash>,
}

/// How timers 0 and 1, and the external interrupts that share TCON with them, differ from Intel's.
#[derive(Default)]
pub struct TimerOptions {
    /// The clocks in a step of each timer that the chip has.
    pub dividers: Vec<Formula>,
    /// Whether mode 0, and mode 3 of timer 0, have 16 bits and reload.
    pub reloads_in_mode_0: bool,
    /// Whether an external interrupt whose bit IT is 0 comes at both edges, and not at a level.
    pub interrupts_on_both_edges: bool,
}

/// The clocks in a step of the 8052's timer 2.
pub struct Timer2Options {
    pub divider: Formula,
    /// The same while it makes a baud rate or a clock.
    pub generator_divider: Formula,
}

/// The two kinds of multiplication and division unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MduKind {
    /// The order of the writes chooses the operation, and the results replace the operands.
    Siemens,
    /// MDUCON chooses it, and the results have registers of their own.
    Infineon,
}

impl Chip {
    pub fn read(file: &ChipFile) -> Result<Self> {
        let root = file.root();
        let mut places = Places::new(file.registers);
        if [SP, PSW, ACC, B].iter().any(|&index| file.registers.at(index).is_none()) {
            return Err(root.error("the chip lacks the CPU's registers; name the nearest chip in `based_on`"));
        }
        let timing = Timing::read(root.get("timing")?)?;
        places.follow_for_modes(&file.take_mentioned());
        let memory = Memory::read(root.get("memory")?)?;
        places.follow_for_modes(&file.take_mentioned());
        let pointers = root.optional("pointers")?.map_or(Ok(Pointers::default()), Pointers::read)?;
        places.follow_for_modes(&file.take_mentioned());
        let unmodelled = root.optional("unmodelled")?.map_or(Ok(Unmodelled::default()), Unmodelled::read)?;
        places.follow_for_switches(&file.take_mentioned());
        let mut chip = Self {
            registers: file.registers,
            sources: Sources::read(root.get("interrupts")?)?,
            places,
            memory,
            pointers,
            cycle: timing.cycle,
            timing,
            sleeps_in_two_steps: root.or("sleeps_in_two_steps", false)?,
            unmodelled,
            timers: TimerOptions::default(),
            timer2: None,
            uarts: Vec::new(),
            mdu: None,
            ports: &[],
            latches: [None; _],
            units: UnitList::default(),
            data_flash: root.optional("data_flash")?.map(DataFlash::read).transpose()?,
        };
        chip.places.keep(&file.take_mentioned());
        chip.places.give(Owner::Power, [PCON]);
        chip.ports = units::place_routing(&mut chip.units, &root)?;
        for port in chip.ports {
            chip.places.give(Owner::Port(port.number as u8), [port.latch.index]);
            chip.latches[port.number] = Some(port.latch.index as u8);
        }
        chip.read_units(root.get("units")?)?;
        for Placed { unit, fields, .. } in &chip.units.placed {
            fields.iter().for_each(|&field| chip.places.show_to_unit(field, unit.changes(field.index)));
        }
        chip.sources.claim(&mut chip.places);
        chip.places.finish(file.registers);
        Ok(chip)
    }

    /// The address of a port's latch, if the chip has the port.
    #[inline]
    pub fn latch(&self, port: usize) -> Option<u32> {
        self.latches[port % MOST_PORTS].map(u32::from)
    }

    /// How many ports there are up to its last. Scripts know at least four on any chip.
    pub fn port_count(&self) -> usize {
        self.ports.iter().map(|port| port.number + 1).fold(4, usize::max)
    }

    fn read_units(&mut self, units: Keys) -> Result<()> {
        let names: Vec<_> = units.entries().map(|(name, _)| name).collect();
        for (name, entry) in units.entries() {
            self.read_unit(name, entry.read()?, &names)?;
            units.file().take_mentioned();
        }
        Ok(())
    }

    /// `names` are those of all the chip's units.
    fn read_unit(&mut self, name: &'static str, keys: Keys, names: &[&'static str]) -> Result<()> {
        let listed = || Ok(keys.get::<Vec<Field>>("registers")?.into_iter().map(|field| field.index));
        match keys.get("kind")? {
            "timers" => {
                self.timers = TimerOptions {
                    dividers: read_dividers(keys.get("dividers")?)?,
                    reloads_in_mode_0: keys.or("reloads_in_mode_0", false)?,
                    interrupts_on_both_edges: keys.or("interrupts_on_both_edges", false)?,
                };
                self.places.follow_for_clocks(&keys.file().take_mentioned());
                self.places.give(Owner::Timers, [TCON, TMOD, TL0, TL1, TH0, TH1]);
            }
            "timer2" => {
                let generator_divider = keys.optional("generator_divider")?.map(read_divider).transpose()?;
                self.timer2 = Some(Timer2Options {
                    divider: read_divider(keys.get("divider")?)?,
                    generator_divider: generator_divider.unwrap_or(Formula::constant(2)),
                });
                self.places.follow_for_clocks(&keys.file().take_mentioned());
                self.places.give(Owner::Timer2, [T2CON, T2MOD, RCAP2L, RCAP2H, TL2, TH2]);
            }
            "uart" if self.uarts.len() == MOST_UARTS => {
                return Err(keys.error(format_args!("a chip can have at most {MOST_UARTS} UARTs")));
            }
            "uart" => self.uarts.push(Layout::read(keys, self.uarts.len() as u8, names, &mut self.places)?),
            kind @ ("siemens_mdu" | "infineon_mdu") => {
                self.mdu = Some(if kind == "siemens_mdu" { MduKind::Siemens } else { MduKind::Infineon });
                self.places.give(Owner::Mdu, listed()?);
            }
            other => {
                let kinds = KINDS.iter().map(|kind| kind.name).chain(["timers", "timer2", "uart"]);
                let kind = KINDS.iter().find(|kind| kind.name == other);
                let kind = kind.ok_or_else(|| keys.error(unknown("kind of unit", other, kinds)))?;
                units::place(&mut self.units, name, kind, &keys, names)?;
            }
        }
        Ok(())
    }
}

/// The dividers of timer 0 and timer 1.
fn read_dividers(entry: Entry) -> Result<Vec<Formula>> {
    let entries: Vec<Entry> = entry.read()?;
    if entries.len() > 2 {
        return Err(entry.must_be("a list of at most 2"));
    }
    entries.into_iter().map(read_divider).collect()
}

/// The clocks in a step of one of the 8052's timers. They keep that number in a byte, so it must fit whatever the
/// registers hold.
fn read_divider(entry: Entry) -> Result<Formula> {
    const MOST_BITS: usize = 16;
    let divider: Formula = entry.read()?;
    let bits_of = |field: Field| (0..8).map(move |bit| (field.index, field.mask & 1 << bit));
    let mut bits: Vec<_> = divider.fields().into_iter().flat_map(bits_of).filter(|&(_, mask)| mask != 0).collect();
    bits.sort_unstable();
    bits.dedup();
    if bits.len() > MOST_BITS {
        return Err(entry.must_be(format!("a formula of at most {MOST_BITS} bits of registers")));
    }
    let mut values = Values::CLEAR;
    for combination in 0..1u32 << bits.len() {
        for (n, &(index, mask)) in bits.iter().enumerate() {
            values.put(index, mask, combination >> n & 1 != 0);
        }
        let clocks = divider.value(&values);
        if u8::try_from(clocks).is_err() {
            return Err(entry.must_be(format!("from 0 to 255 clocks, but can be {clocks}")));
        }
    }
    Ok(divider)
}
