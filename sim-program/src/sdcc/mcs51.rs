//! SDCC's `mcs51` port.
//!
//! The first argument that is no bit and no struct goes in registers, unless the result is a struct.
//! A reentrant function takes the others from the stack; any other has a label for each, so the
//! memory model need not be known.

use std::ops::Range;

use blessim_core::chip::Sizes;
use blessim_core::image::Image;
use blessim_core::{Area, AreaInfo, Cell, Direction, Machine, Slot, Space, State};
use blessim_s51::sfr::{ACC, B, DPH, DPL, PSW, SP};
use blessim_s51::{BANK, BITS, IRAM, ROM, SFR, XRAM};

use super::BANKS;
use super::mismatch::StartUp;
use super::{banking, xstack};
use crate::{Activation, ByteOrder, Callee, Convention, Location, Program, Scope, Storage, Symbol, Toolchain, Type};

const CARRY: Slot = Slot::Cell(Cell { area: BITS, address: PSW + 7 });

const fn sfr(address: u32) -> Slot {
    Slot::Cell(SFR.cell(address))
}

const fn r(n: u32) -> Slot {
    Slot::Cell(IRAM.cell(n))
}

/// Where the first argument and the result go, as far as they reach.
const REGISTERS: [Slot; 8] = [sfr(DPL), sfr(DPH), sfr(B), sfr(ACC), r(4), r(5), r(6), r(7)];

/// The third byte of a generic pointer.
const TAGS: [(u32, Storage); 4] =
    [(0x80, Storage::Code), (0x60, Storage::Paged), (0x40, Storage::Indirect), (0x00, Storage::External)];

/// Setting the stack pointer and calling the firmware's own start-up, whose label has a third underscore from 4.2.10 on; clearing
/// external RAM; and copying its first values.
#[rustfmt::skip]
pub(super) const START_UP: &[StartUp] = &[
    StartUp { object: "crtstart.rel", bytes: "75 81 <__start__stack-1 12 ?? ?? E5 82 60 03 02 >__sdcc_program_startup <__sdcc_program_startup" },
    StartUp { object: "crtstart.rel", bytes: "75 81 ?? 12 >__sdcc_external_startup|___sdcc_external_startup <__sdcc_external_startup|___sdcc_external_startup E5 82 60 03" },
    StartUp { object: "crtxclear.rel", bytes: "78 <l_XSEG E8 44 >l_XSEG 60 0C 79 ?? 90 >s_XSEG <s_XSEG E4 F0" },
    StartUp { object: "crtxinit.rel", bytes: "79 <l_XINIT E9 44 >l_XINIT 60 1B 7A ?? 90 >s_XINIT <s_XINIT" },
];

/// The conventions of the small, medium and large models, and of reentrant functions.
pub struct Sdcc51;

impl Toolchain for Sdcc51 {
    fn byte_order(&self) -> ByteOrder {
        ByteOrder::Little
    }

    fn cell(&self, storage: Storage, address: u32) -> Option<Cell> {
        let (area, addresses) = match storage {
            Storage::Code => (Area::Space(ROM), 0..ROM.size() * BANKS),
            Storage::Data | Storage::Indirect => (Area::Space(IRAM), 0..IRAM.size()),
            Storage::External | Storage::Paged => (Area::Space(XRAM), 0..XRAM.size()),
            Storage::Bit | Storage::RegisterBit => (BITS, 0..0x100),
            Storage::Register => (Area::Space(SFR), 0x80..0x100),
            Storage::Absolute => return None,
        };
        addresses.contains(&address).then_some(Cell { area, address })
    }

    fn pointer_size(&self, storage: Option<Storage>) -> u8 {
        match storage {
            None => 3,
            Some(Storage::Code | Storage::External) => 2,
            Some(_) => 1,
        }
    }

    fn untag(&self, pointer: u32) -> (Storage, u32) {
        let storage = TAGS.iter().find(|&&(tag, _)| pointer >> 16 & tag == tag).map_or(Storage::External, |tag| tag.1);
        (storage, pointer & ((1 << (8 * self.pointer_size(Some(storage)))) - 1))
    }

    fn tag(&self, cell: Cell) -> Option<u32> {
        let (tag, _) = TAGS.iter().rfind(|&&(_, storage)| self.cell(storage, cell.address) == Some(cell))?;
        Some(tag << 16 | cell.address)
    }

    fn link_flags(&self, areas: &[AreaInfo], sizes: &Sizes) -> Vec<[String; 2]> {
        // Start-up code would clear all 256 bytes.
        let mut small = areas.iter().filter(|info| info.area == Area::Space(IRAM) && info.size < IRAM.size());
        let iram = sizes.ram.or(small.next().map(|info| info.size));
        let code = sizes.flash.as_ref().map(|flash| flash.end);
        let limits = [("--iram-size", iram), ("--xram-size", sizes.xram), ("--code-size", code)];
        limits.into_iter().filter_map(|(flag, size)| Some([flag.into(), size?.to_string()])).collect()
    }

    fn frame_pointer(&self, program: &Program) -> Option<Slot> {
        program.named("bp").find(|symbol| symbol.ty.is_none())?.cell.map(Slot::Cell)
    }

    fn trampoline(&self, program: &Program) -> Option<(u32, u32)> {
        banking::entry(program).map(|entry| (entry, banking::PUSHED))
    }

    fn bank_switch(&self, image: &Image) -> Option<((Space, u32), Option<u8>)> {
        banking::switch(image)
    }

    fn second_frame(&self, machine: &Machine, program: &Program, activations: &[Activation]) -> Option<Cell> {
        xstack::frame(machine, program, activations)
    }

    fn convention(&self, callee: &Callee) -> Result<Convention, String> {
        let is_bit = |ty: &Type| matches!(ty, Type::Bit);
        let in_registers = |ty: &Type| if is_bit(ty) { vec![CARRY] } else { REGISTERS[..ty.size() as usize].to_vec() };
        let is_record = |ty: &Type| matches!(ty, Type::Record(_));
        let (result, reentrant) = (&callee.signature.result, is_reentrant(callee)?);
        let has_registers = !callee.signature.variadic && !is_record(result);
        let first = callee.parameters().position(|ty| !is_bit(ty) && !is_record(ty)).filter(|_| has_registers);
        let second_stack = xstack::of(callee.program).filter(|_| reentrant || is_record(result));
        let trampoline = callee.is_banked().then(|| banking::trampoline(callee)).transpose()?;
        let mut convention = Convention { second_stack, trampoline, ..Convention::default() };
        if is_record(result) {
            convention.result_pointer = push(&mut convention, self.pointer_size(None).into())?;
        } else {
            convention.result = in_registers(result);
        }
        let mut bits = 0..8;
        for (n, ty) in callee.parameters().enumerate() {
            let slots = match ty {
                _ if Some(n) == first => in_registers(ty),
                _ if !reentrant => labelled(callee, n, ty)?,
                Type::Bit => {
                    let bank = callee.program.segments().iter().find(|segment| segment.name == "BIT_BANK");
                    let bit = bank.and_then(|bank| {
                        callee.program.architecture().bit_cell(IRAM.cell(bank.addresses.start), bits.next()?)
                    });
                    vec![Slot::Cell(bit.ok_or("there is no room for its bits in the linker's BIT_BANK")?)]
                }
                _ => push(&mut convention, ty.size())?,
            };
            convention.arguments.push(slots);
        }
        let count = convention.arguments.len();
        if label(callee, count).is_some() {
            return Err(format!("it is declared with {count} parameters, but was built with more"));
        }
        Ok(convention)
    }

    fn scratch(&self) -> &'static [Slot] {
        const { &[sfr(DPL), sfr(DPH), sfr(B), sfr(ACC), sfr(PSW), r(0), r(1), r(2), r(3), r(4), r(5), r(6), r(7)] }
    }

    fn register(&self, name: &str, state: &State) -> Option<Slot> {
        Some(match name {
            "a" | "acc" => sfr(ACC),
            "b" => sfr(B),
            "dpl" => sfr(DPL),
            "dph" => sfr(DPH),
            _ => {
                let number = name.strip_prefix('r')?.parse().ok().filter(|&number: &u32| number < 8)?;
                r(u32::from(state.get(SFR, PSW)) & BANK | number)
            }
        })
    }

    fn int_result(&self, machine: &Machine) -> u32 {
        u16::from_le_bytes([DPL, DPH].map(|sfr| machine.state().get(SFR, sfr))).into()
    }

    fn has_fixed_locals(&self) -> bool {
        true
    }

    fn is_working_register(&self, cell: Cell, program: &Program) -> bool {
        let byte = program.architecture().wire(cell, Direction::Write).map_or(cell, |wire| wire.cell());
        let mut frame_pointers = program.named("bp");
        [DPL, DPH, B, ACC, PSW, SP].map(|address| SFR.cell(address)).contains(&byte)
            || program.segment_at(byte).is_some_and(|segment| segment.name.contains("_BANK"))
            || xstack::holds(program, byte)
            || banking::is_switch(program, byte)
            || frame_pointers.any(|symbol| symbol.cell == Some(byte) && symbol.ty.is_none())
    }

    fn spare(&self, pointer: Option<Storage>, machine: &Machine, program: &Program) -> (Storage, Range<u32>) {
        let end_of = |space| size_of_space(machine, space);
        let external = program.end_of(&[Storage::External, Storage::Paged]).max(1);
        // The last address of external RAM is the simulator interface's by custom.
        let (page, last) = (program.page()..program.page() + 0x100, end_of(XRAM).saturating_sub(1));
        match pointer {
            Some(Storage::Code) => (Storage::Code, program.end_of(&[Storage::Code])..end_of(ROM)),
            Some(Storage::Paged) => (Storage::Paged, external.max(page.start)..page.end.min(last)),
            None | Some(Storage::External) if page.contains(&external) && page.end < last => {
                (Storage::External, page.end..last)
            }
            None | Some(Storage::External) if external < last => (Storage::External, external..last.min(0xff00)),
            // The stack has all that the linker leaves of internal RAM, so take the far quarter of it.
            _ => (
                Storage::Indirect,
                end_of(IRAM) - end_of(IRAM).saturating_sub(machine.stack_pointer()) / 4..end_of(IRAM),
            ),
        }
    }
}

/// How many bytes of a space the chip has.
pub(crate) fn size_of_space(machine: &Machine, space: Space) -> u32 {
    machine.areas().iter().find(|info| info.area == Area::Space(space)).map_or(0, |info| info.size)
}

/// The slots of a value that is pushed before all that a convention has so far, to which it is added.
fn push(convention: &mut Convention, size: u32) -> Result<Vec<Slot>, String> {
    // The pointer of the external stack is past its top. That of the CPU's is at the end of the return address.
    let (stacked, top) =
        convention.second_stack.as_mut().map_or((&mut convention.stacked, -1), |it| (&mut it.pushed, 0));
    *stacked = stacked.saturating_add(size);
    if *stacked >= IRAM.size() {
        return Err("its arguments do not fit on the stack".into());
    }
    Ok((top - *stacked as i32..).take(size as usize).map(Slot::Stack).collect())
}

/// The label of parameter `n`, counted from 0.
fn label<'a>(&Callee { program, symbol, .. }: &Callee<'a>, n: usize) -> Option<&'a Symbol> {
    let mut labels = program.named(&format!("{}_PARM_{}", symbol.name, n + 1));
    labels.find(|label| label.scope == symbol.scope && (label.scope == Scope::Global || label.module == symbol.module))
}

fn is_reentrant(callee: &Callee) -> Result<bool, String> {
    let declared = callee.signature.variadic || callee.signature.has("reentrant");
    if (0..callee.parameters().len()).any(|n| label(callee, n).is_some()) {
        return if declared { Err("it is declared reentrant, but was not built so".into()) } else { Ok(false) };
    }
    // Nothing else has locals on the stack or bits in registers.
    let mut locals = callee.function().into_iter().flat_map(|function| &function.locals);
    Ok(declared
        || locals.any(|local| {
            matches!(
                (&local.location, &local.ty),
                (Location::Stack(_) | Location::ExternalStack(_), _) | (Location::Registers(_), Type::Bit)
            )
        }))
}

/// The slots of a parameter that has an address of its own.
fn labelled(callee: &Callee, n: usize, ty: &Type) -> Result<Vec<Slot>, String> {
    let Callee { program, symbol: function, signature } = *callee;
    // Only the `.rst` has a static function's labels, but the `.cdb` has the parameter under its own name.
    let name = signature.parameters.as_ref().and_then(|parameters| parameters[n].name.as_ref());
    let by_name = || program.symbol(&format!("{}::{}::{}", function.module, function.name, name?)).ok();
    let Some(cell) = label(callee, n).or_else(by_name).and_then(|symbol| symbol.cell) else {
        return Err(format!(
            "no file beside the image says where its parameter {} is. Keep the .map and .rst files there or, if it \
             is reentrant, declare it __reentrant",
            n + 1
        ));
    };
    let mut locals = callee.function().into_iter().flat_map(|function| &function.locals);
    if let Some(built) = locals.find(|local| local.location == Location::Fixed(cell) && local.ty.size() != ty.size()) {
        return Err(format!("its parameter {} is declared as {ty}, but was built as {}", n + 1, built.ty));
    }
    Ok((cell.address..).take(ty.size() as usize).map(|address| Slot::Cell(Cell { address, ..cell })).collect())
}
