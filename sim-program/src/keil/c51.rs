//! How Keil's C51 lays C out. Numbers have their high byte first, and locals share memory by the graph of calls.

use std::ops::Range;

use blessim_core::{Area, Cell, Machine, Slot, State};
use blessim_s51::sfr::DPL;
use blessim_s51::{IRAM, ROM, SFR, XRAM};

use super::parameters::{self, ReentrantStack};
use crate::sdcc::{Sdcc51, size_of_space};
use crate::{
    Activation, ByteOrder, Callee, Compiler, Convention, Link, Local, Location, Program, Storage, Toolchain, Type,
};

/// The first byte of a generic pointer.
const TAGS: [(u32, Storage); 4] =
    [(0x00, Storage::Indirect), (0x01, Storage::External), (0xff, Storage::Code), (0xfe, Storage::Paged)];

/// The bytes that are left alone after the variables in external RAM, where the compiler may have some with no name.
const MARGIN: u32 = 16;

/// The memories and the registers are the same as under SDCC.
pub(super) struct C51;

impl Toolchain for C51 {
    fn compiler(&self) -> Compiler {
        Compiler::KeilC51
    }

    fn byte_order(&self) -> ByteOrder {
        ByteOrder::Big
    }

    fn cell(&self, storage: Storage, address: u32) -> Option<Cell> {
        Sdcc51.cell(storage, address)
    }

    fn pointer_size(&self, storage: Option<Storage>) -> u8 {
        Sdcc51.pointer_size(storage)
    }

    fn untag(&self, pointer: u32) -> (Storage, u32) {
        // Any other tag is that of far memory.
        let storage = TAGS.iter().find(|(tag, _)| *tag == pointer >> 16).map_or(Storage::Absolute, |tag| tag.1);
        (storage, pointer & if self.pointer_size(Some(storage)) == 1 { 0xff } else { 0xffff })
    }

    fn tag(&self, cell: Cell) -> Option<u32> {
        let (tag, _) = TAGS.iter().find(|&&(_, storage)| self.cell(storage, cell.address) == Some(cell))?;
        Some(tag << 16 | cell.address)
    }

    fn frame_pointer(&self, _: &Program) -> Option<Slot> {
        None
    }

    /// Each reentrant function that has started has lowered the pointer by the size of its frame.
    fn second_frame(&self, machine: &Machine, program: &Program, activations: &[Activation]) -> Option<Cell> {
        let (stack, mut above) = (ReentrantStack::of(program).ok()?, 0);
        for (n, activation) in activations.iter().enumerate().filter(|(_, it)| it.link != Link::TailCall) {
            let Some(function) = program.function_at(activation.address) else { continue };
            let ends = function.locals.iter().filter_map(|local| match local.location {
                Location::ExternalStack(offset) => Some(offset as u32 + local.ty.size()),
                _ => None,
            });
            let Some(size) = ends.max().filter(|_| activation.address != function.addresses.start) else { continue };
            // Inside a line, the pointer may be on its way.
            let is_at_line = program.line_at(activation.address).is_some_and(|line| line.address == activation.address);
            if activation.link != Link::Call && !is_at_line {
                return None;
            } else if n + 1 == activations.len() {
                return Some(stack.cell_above_top(machine.state(), above));
            }
            above += size;
        }
        None
    }

    fn convention(&self, callee: &Callee) -> Result<Convention, String> {
        parameters::convention(callee)
    }

    fn scratch(&self) -> &'static [Slot] {
        Sdcc51.scratch()
    }

    fn locate(&self, local: &Local) -> Location {
        let (Location::Fixed(cell), size @ 1..=4) = (&local.location, local.ty.size()) else {
            return local.location.clone();
        };
        let numbers = cell.address..cell.address + size;
        let names = match local.ty {
            _ if *cell == SFR.cell(DPL) => ["dpl", "dph"].into_iter().take(size as usize).map(String::from).collect(),
            _ if cell.area != Area::Space(IRAM) || numbers.end > 8 => return local.location.clone(),
            // A generic pointer alone has its low byte in the lowest register.
            Type::Pointer(_) if size == 3 => numbers.map(|number| format!("r{number}")).collect(),
            _ => numbers.rev().map(|number| format!("r{number}")).collect(),
        };
        Location::Registers(names)
    }

    fn register(&self, name: &str, state: &State) -> Option<Slot> {
        Sdcc51.register(name, state)
    }

    fn int_result(&self, machine: &Machine) -> u32 {
        u16::from_be_bytes([6, 7].map(|register| machine.state().get(IRAM, register))).into()
    }

    fn has_fixed_locals(&self) -> bool {
        true
    }

    fn shares_code(&self) -> bool {
        true
    }

    fn stores_every_assignment(&self) -> bool {
        true
    }

    fn is_working_register(&self, cell: Cell, program: &Program) -> bool {
        Sdcc51.is_working_register(cell, program)
            || ReentrantStack::of(program).is_ok_and(|stack| stack.has_pointer_in(cell))
    }

    fn spare(&self, pointer: Option<Storage>, machine: &Machine, program: &Program) -> (Storage, Range<u32>) {
        let end_of = |space| size_of_space(machine, space);
        let is_shared = |storage| ReentrantStack::of(program).is_ok_and(|stack| stack.storage == storage);
        // The upper half of what is free is left to a reentrant stack, which grows down from the top.
        let leaving_room = |storage, room: Range<u32>| match is_shared(storage) {
            true => (storage, room.start..room.start + room.len() as u32 / 2),
            false => (storage, room),
        };
        // The last address of external RAM is the simulator interface's by custom.
        let free = |within: Range<u32>| widest_gap(program, within.start..within.end.min(end_of(XRAM)).min(0xffff));
        match pointer {
            Some(Storage::Code) => (Storage::Code, program.end_of(&[Storage::Code])..end_of(ROM)),
            Some(Storage::Paged) => leaving_room(Storage::Paged, free(program.page()..program.page() + 0x100)),
            None | Some(Storage::External) if !free(1..0xff00).is_empty() => {
                leaving_room(Storage::External, free(1..0xff00))
            }
            // The stack has all that the linker leaves of internal RAM, so take the far quarter of it.
            _ => {
                let quarter = end_of(IRAM).saturating_sub(machine.stack_pointer()) / 4;
                let end = end_of(IRAM) - if is_shared(Storage::Indirect) { quarter } else { 0 };
                (Storage::Indirect, end - quarter..end)
            }
        }
    }
}

/// The longest run of some addresses of external RAM that no segment has. Of two that are long enough, it is the first.
fn widest_gap(program: &Program, within: Range<u32>) -> Range<u32> {
    let used = program.segments().iter().filter(|it| matches!(it.storage, Storage::External | Storage::Paged));
    let mut used: Vec<_> = used.map(|segment| segment.addresses.clone()).collect();
    used.push(within.end..within.end);
    used.sort_by_key(|range| range.start);
    let mut free = within.start;
    let gaps = used.into_iter().map(|range| {
        let gap = free..range.start.min(within.end).max(free);
        free = free.max(range.end + MARGIN);
        gap
    });
    gaps.min_by_key(|gap| 0x1000usize.saturating_sub(gap.len())).unwrap_or_default()
}
