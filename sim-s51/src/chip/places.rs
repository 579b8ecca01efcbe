//! Which register is at each address, and what must see the accesses to it.

use std::ops::Range;

use blessim_core::chip::{Field, Registers};
use blessim_core::marks::{DEVICE_READ, DEVICE_WRITE};
use blessim_core::{PlainBits, Space};

use crate::cpu::{SFR, XRAM};
use crate::sfr::{ACC, B, DPH, DPL, PSW, SP, TMOD};

/// The first index of a register that has no cell of its own among the SFRs.
pub const FIRST_WITHOUT_CELL: u32 = 0x100;

/// What takes a write to a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// Nothing: the register is a plain byte in its cell.
    Cpu,
    /// Firmware writes the register, and devices only read it.
    Setting,
    /// Devices may change the register too, or it has no cell among the SFRs.
    Shared,
    /// The port with this number.
    Port(u8),
    Power,
    /// The register has enable and priority bits of interrupts, and no flags.
    Interrupts,
    Timers,
    Timer2,
    /// The serial port with this number.
    Uart(u8),
    Mdu,
}

/// What an access to one address leads to.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// The register's place in the devices' copy of them all.
    pub index: u32,
    pub owner: Owner,
    /// Whether the chip has a register here.
    pub exists: bool,
    pub read_only: u8,
    /// The bits whose change may start, stop or retime a device, or change what can interrupt.
    pub clock_bits: u8,
    /// The bits whose change may switch a page, a data pointer, a memory or the CPU's timing.
    pub mode_bits: u8,
    /// The bits whose change may switch on something that is not modelled.
    pub switch_bits: u8,
    /// Whether units must see the writes to it, and whether they may change it.
    pub has_units: bool,
    pub is_changed_by_units: bool,
    /// The bits whose change concerns nothing but the owner. With none, no write is that simple.
    pub simple_bits: u8,
}

impl Place {
    /// Where there is no register.
    pub const MEMORY: Self = Self {
        index: 0,
        owner: Owner::Cpu,
        exists: false,
        read_only: 0,
        clock_bits: 0,
        mode_bits: 0,
        switch_bits: 0,
        has_units: false,
        is_changed_by_units: false,
        simple_bits: 0,
    };

    fn with_simple_bits(self) -> Self {
        let special = self.read_only | self.clock_bits | self.mode_bits | self.switch_bits;
        let simple_bits = match self.owner {
            _ if self.has_units || self.index >= FIRST_WITHOUT_CELL => 0,
            Owner::Port(_) if special != 0 => 0,
            _ => !special,
        };
        Self { simple_bits, ..self }
    }

    /// The accesses that the board must see.
    pub fn marks(self) -> u8 {
        match self.owner {
            Owner::Cpu => 0,
            _ if self.is_changed_by_units => DEVICE_READ | DEVICE_WRITE,
            // These hold what was written, so their cells can answer reads.
            Owner::Setting | Owner::Interrupts if self.index < FIRST_WITHOUT_CELL => DEVICE_WRITE,
            Owner::Timers if self.index == TMOD => DEVICE_WRITE,
            _ => DEVICE_READ | DEVICE_WRITE,
        }
    }
}

/// The SFRs from 0x80, as one page has them.
pub type Page = [Place; 128];

pub struct Places {
    by_index: Vec<Place>,
    /// The pages that have registers of their own, by number.
    pages: Vec<(u8, Page)>,
    /// The addresses and the indices of the registers in xdata, in order.
    in_xdata: Vec<(u32, u32)>,
}

impl Places {
    /// All registers as plain bytes.
    pub(super) fn new(registers: &Registers) -> Self {
        let count = registers.iter().map(|register| register.index + 1).fold(FIRST_WITHOUT_CELL, u32::max);
        let mut by_index: Vec<_> = (0..count).map(|index| Place { index, ..Place::MEMORY }).collect();
        for register in registers.iter().filter(|register| !register.is_alias) {
            let owner = match register.index {
                FIRST_WITHOUT_CELL.. => Owner::Shared,
                _ if register.read_only | register.kept != 0 => Owner::Setting,
                _ => Owner::Cpu,
            };
            let place = &mut by_index[register.index as usize];
            *place = Place { owner, exists: true, read_only: register.read_only, ..*place };
        }
        [DPL, DPH].into_iter().for_each(|index| by_index[index as usize].exists = true);
        Self { by_index, pages: Vec::new(), in_xdata: Vec::new() }
    }

    /// Gives a device those of these registers that the chip has.
    pub fn give(&mut self, owner: Owner, indices: impl IntoIterator<Item = u32>) {
        for index in indices {
            let place = &mut self.by_index[index as usize];
            place.owner = if place.exists { owner } else { Owner::Cpu };
        }
    }

    /// Has the devices keep a copy of these fields' registers.
    pub fn keep(&mut self, fields: &[Field]) {
        self.promote(fields, &[Owner::Cpu], Owner::Setting);
    }

    /// Says that devices may change these fields.
    pub fn share(&mut self, fields: &[Field]) {
        self.promote(fields, &[Owner::Cpu, Owner::Setting, Owner::Interrupts], Owner::Shared);
    }

    /// Says that a unit looks at a field, and whether it may change its register.
    pub fn show_to_unit(&mut self, field: Field, is_changed: bool) {
        self.keep(&[field]);
        let place = &mut self.by_index[field.index as usize];
        place.has_units = true;
        place.is_changed_by_units |= is_changed;
    }

    /// Gives `to` those of the fields' registers that one of `from` has.
    pub(super) fn promote(&mut self, fields: &[Field], from: &[Owner], to: Owner) {
        for field in fields.iter().filter(|field| field.exists()) {
            let place = &mut self.by_index[field.index as usize];
            place.owner = if from.contains(&place.owner) { to } else { place.owner };
        }
    }

    /// Makes these fields some of their registers' [`Place::clock_bits`].
    pub fn follow_for_clocks(&mut self, fields: &[Field]) {
        self.keep(fields);
        fields.iter().for_each(|field| self.by_index[field.index as usize].clock_bits |= field.mask);
    }

    /// Makes these fields some of their registers' [`Place::mode_bits`].
    pub fn follow_for_modes(&mut self, fields: &[Field]) {
        self.keep(fields);
        fields.iter().for_each(|field| self.by_index[field.index as usize].mode_bits |= field.mask);
    }

    /// Makes these fields some of their registers' [`Place::switch_bits`].
    pub fn follow_for_switches(&mut self, fields: &[Field]) {
        self.keep(fields);
        fields.iter().for_each(|field| self.by_index[field.index as usize].switch_bits |= field.mask);
    }

    /// The runs of SFR addresses at which there is no register on every page.
    pub fn gaps(&self) -> impl Iterator<Item = Range<u32>> {
        let runs = self.common_page().chunk_by(|a, b| a.exists == b.exists);
        runs.filter(|run| !run[0].exists).map(|run| run[0].index..run[0].index + run.len() as u32)
    }

    /// Lays the registers out, once each has its owner.
    pub(super) fn finish(&mut self, registers: &Registers) {
        // Instructions use these past any device, whatever a file says.
        self.give(Owner::Cpu, [SP, DPL, DPH, PSW, ACC, B]);
        self.by_index.iter_mut().for_each(|place| *place = place.with_simple_bits());
        for register in registers.iter().filter(|register| !register.is_alias) {
            let Some(address) = register.address else { continue };
            if register.space == XRAM {
                self.in_xdata.push((address, register.index));
                continue;
            }
            for &number in &register.pages {
                let known = self.pages.iter().position(|page| page.0 == number).unwrap_or_else(|| {
                    self.pages.push((number, *self.common_page()));
                    self.pages.len() - 1
                });
                self.pages[known].1[address as usize - 0x80] = self.at(register.index);
            }
        }
        self.in_xdata.sort_unstable();
    }

    /// The register that has this index.
    #[inline]
    pub fn at(&self, index: u32) -> Place {
        self.by_index[index as usize]
    }

    /// How many indices there are.
    pub fn count(&self) -> u32 {
        self.by_index.len() as u32
    }

    fn common_page(&self) -> &Page {
        self.by_index[0x80..].first_chunk().expect("every SFR has an index")
    }

    pub fn page(&self, number: u8) -> &Page {
        self.pages.iter().find(|page| page.0 == number).map_or(self.common_page(), |page| &page.1)
    }

    /// Whether the register at an SFR address depends on the page.
    pub fn is_paged(&self, address: u32) -> bool {
        self.pages.iter().any(|(_, page)| page[address as usize & 0x7f].index != address)
    }

    #[inline]
    pub fn in_xdata(&self, address: u32) -> Place {
        let found = self.in_xdata.binary_search_by_key(&address, |&(address, _)| address);
        found.map_or(Place::MEMORY, |n| self.at(self.in_xdata[n].1))
    }

    /// The bits that are plain memory until a device heeds them.
    pub fn plain_bits(&self) -> Vec<(Space, u32, PlainBits)> {
        let bits = |place: &Place| match place.owner {
            _ if self.is_paged(place.index) => None,
            Owner::Port(_) if place.simple_bits != 0 => Some(PlainBits::ALL),
            // Waking clears bits in the cell too.
            Owner::Power if !place.has_units => Some(PlainBits { written: 0, ..PlainBits::ALL }),
            _ => None,
        };
        self.common_page().iter().filter_map(|place| Some((SFR, place.index, bits(place)?))).collect()
    }

    /// Names the cells whose accesses the board must see. `is_left_alone` can take an SFR out.
    pub fn claim(&self, claim: &mut dyn FnMut(Space, Range<u32>, u8), is_left_alone: impl Fn(Place) -> bool) {
        for &place in self.common_page() {
            let marks = if self.is_paged(place.index) { DEVICE_READ | DEVICE_WRITE } else { place.marks() };
            if marks != 0 && !is_left_alone(place) {
                claim(SFR, place.index..place.index + 1, marks);
            }
        }
        for run in self.in_xdata.chunk_by(|a, b| a.0 + 1 == b.0) {
            claim(XRAM, run[0].0..run[0].0 + run.len() as u32, DEVICE_READ | DEVICE_WRITE);
        }
    }
}
