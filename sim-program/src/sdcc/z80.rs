//! SDCC's ports for the Z80 family: `z80`, `z180`, `z80n`, `ez80` and `sm83`.

use std::ops::Range;

use blessim_core::{Cell, Machine, Reg, Slot, State};
use blessim_z80::{BC, CARRY, DE, HL, HNXY, IX, IY, OUTPUTS, ROM, SZP};

use super::BANKS;
use super::mismatch::StartUp;
use super::sdcccall::Conventions;
use crate::toolchain::bytes_of;
use crate::{ByteOrder, Callee, Convention, Program, Storage, Toolchain, Trampoline, Type};

const A: Slot = Slot::Register(blessim_z80::A, 0);
const B: Slot = Slot::Register(BC, 1);
const C: Slot = Slot::Register(BC, 0);
const D: Slot = Slot::Register(DE, 1);
const E: Slot = Slot::Register(DE, 0);
const H: Slot = Slot::Register(HL, 1);
const L: Slot = Slot::Register(HL, 0);

/// Clearing the variables and copying their first values: on the Z80, and on the SM83 as two releases do it.
#[rustfmt::skip]
pub(super) const START_UP: &[StartUp] = &[
    StartUp { object: "crt0.rel", bytes: "01 <l__DATA >l__DATA 78 B1 28 0F 21 <s__DATA >s__DATA 36 00" },
    StartUp { object: "crt0.rel", bytes: "01 ?? ?? 78 B1 28 08 11 <s__INITIALIZED >s__INITIALIZED 21 <s__INITIALIZER >s__INITIALIZER ED B0" },
    StartUp { object: "crt0.rel", bytes: "11 <s__INITIALIZED >s__INITIALIZED 21 <s__INITIALIZER >s__INITIALIZER 01 ?? ?? 78 B1 28 06 2A 12" },
    StartUp { object: "crt0.rel", bytes: "11 <s__INITIALIZED >s__INITIALIZED 21 <s__INITIALIZER >s__INITIALIZER 01 ?? ?? 18 03 2A 12" },
];

/// The registers for a value of one, two and four bytes.
type BySize = [&'static [Slot]; 3];

/// What the ports differ in.
pub struct Sdcc {
    /// Where conventions 0 and 1 leave a result.
    results: [BySize; 2],
    /// Where convention 1 has the first argument.
    first: BySize,
    /// Where it has a second of one or two bytes, after a first of each size.
    second: [[&'static [Slot]; 2]; 3],
    /// Whether convention 1 has the callee drop stacked arguments whatever it returns.
    always_pops: bool,
    /// Where `__sfr` lies in memory, on a CPU without ports.
    mapped_ports: Option<u32>,
    /// The bytes that a bank switch leaves on the stack between a function's return address and its arguments.
    bank_switch: u32,
}

/// The ports `z80`, `z180` and `z80n`.
pub static Z80: Sdcc = Sdcc {
    results: [[&[L], &[L, H], &[L, H, E, D]], [&[A], &[E, D], &[E, D, L, H]]],
    first: [&[A], &[L, H], &[E, D, L, H]],
    second: [[&[L], &[E, D]], [&[], &[E, D]], [&[], &[]]],
    always_pops: false,
    mapped_ports: None,
    bank_switch: 3,
};

/// The port `ez80`, which was `ez80_z80` until 4.5.11.
pub static EZ80: Sdcc = Sdcc {
    results: [Z80.results[0], [&[A], &[L, H], &[E, D, L, H]]],
    second: [[&[L], &[L, H]], [&[A], &[]], [&[A], &[]]],
    ..Z80
};

/// The port `sm83`.
pub static SM83: Sdcc = Sdcc {
    results: [[&[E], &[E, D], &[E, D, L, H]], [&[A], &[C, B], &[C, B, E, D]]],
    first: [&[A], &[E, D], &[C, B, E, D]],
    second: [[&[E], &[E, D]], [&[A], &[C, B]], [&[], &[]]],
    always_pops: true,
    mapped_ports: Some(0xff00),
    bank_switch: 4,
};

/// The place in a [`BySize`] of a type that registers can hold.
fn rank(ty: &Type) -> Option<usize> {
    [1, 2, 4].iter().position(|&size| size == ty.size()).filter(|_| !matches!(ty, Type::Record(_)))
}

impl Conventions for Sdcc {
    const KEYWORDS: &[&str] = &["smallc", "z88dk_fastcall", "z88dk_callee", "banked"];

    fn under(&self, number: usize, callee: &Callee) -> Convention {
        let signature = callee.signature;
        let (types, result) = (callee.parameters().collect::<Vec<_>>(), &signature.result);
        let rank_of = |n: usize| rank(types.get(n)?);
        let registers = match rank_of(0) {
            Some(first) if signature.has("z88dk_fastcall") => [self.results[0][first], &[]],
            Some(first) if number == 1 && !signature.variadic && !callee.is_banked() => {
                let second = rank_of(1).and_then(|second| self.second[first].get(second));
                [self.first[first], second.copied().unwrap_or_default()]
            }
            _ => [&[][..]; 2],
        };
        let trampoline = self.way_to(callee);
        // With no trampoline to go through, a caller leaves the gap itself.
        let mut stacked = if callee.is_banked() && trampoline.is_none() { self.bank_switch } else { 0 };
        let mut push = |size: u32, room: u32| {
            stacked += room;
            (2 + (stacked - room) as i32..).take(size as usize).map(Slot::Stack).collect::<Vec<_>>()
        };
        let is_in_memory = result.size() > 4 || matches!(result, Type::Record(_));
        let result_pointer = if is_in_memory { push(2, 2) } else { Vec::new() };
        // A `_BitInt` of three bytes comes back in the registers of four.
        let result_rank = [1, 2, 4].iter().position(|&size| size >= result.size()).filter(|_| !is_in_memory);
        let result_slots = result_rank.map_or(&[][..], |rank| &self.results[number][rank][..result.size() as usize]);
        let mut arguments = vec![Vec::new(); types.len()];
        for n in 0..types.len() {
            // `__smallc` pushes from the first argument on, and whole words.
            let (n, least) = if signature.has("smallc") { (types.len() - 1 - n, 2) } else { (n, 1) };
            arguments[n] = match registers.get(n) {
                Some(&slots @ [_, ..]) => slots.to_vec(),
                _ => push(types[n].size(), types[n].size().max(least)),
            };
        }
        let floats = matches!((result, types.first()), (Type::Float, Some(Type::Float)));
        let pops = number == 1 && !callee.is_banked() && (self.always_pops || result.size() <= 2 || floats);
        Convention {
            arguments,
            result: result_slots.to_vec(),
            result_pointer,
            stacked,
            callee_pops: !signature.variadic && (pops || signature.has("z88dk_callee")),
            trampoline,
            ..Convention::default()
        }
    }
}

impl Sdcc {
    /// The routine that takes a bank in E and an address in HL, if the function is banked and that was linked.
    fn way_to(&self, callee: &Callee) -> Option<Trampoline> {
        let Callee { program, symbol, .. } = callee;
        let (entry, pushed) = callee.is_banked().then(|| self.trampoline(program))??;
        let [low, high, bank, _] = symbol.address.to_le_bytes();
        let bank = program.named(&format!("b_{}", symbol.name)).next().map_or(bank, |number| number.address as u8);
        Some(Trampoline { entry, destination: vec![(L, low), (H, high), (E, bank)], pushed, exit: None })
    }
}

impl Toolchain for Sdcc {
    fn byte_order(&self) -> ByteOrder {
        ByteOrder::Little
    }

    fn cell(&self, storage: Storage, address: u32) -> Option<Cell> {
        let cell = match (storage, self.mapped_ports) {
            (Storage::Bit | Storage::RegisterBit, _) => return None,
            (Storage::Register, None) => OUTPUTS.cell(address),
            (Storage::Register, Some(page)) => ROM.cell(page | address),
            _ => ROM.cell(address),
        };
        (address < ROM.size() * if storage == Storage::Code { BANKS } else { 1 }).then_some(cell)
    }

    fn trampoline(&self, program: &Program) -> Option<(u32, u32)> {
        program.named("__sdcc_bcall_ehl").next().map(|routine| (routine.address, self.bank_switch))
    }

    fn frame_pointer(&self, _: &Program) -> Option<Slot> {
        Some(Slot::Register(IX, 0))
    }

    fn convention(&self, callee: &Callee) -> Result<Convention, String> {
        let signature = callee.signature;
        if callee.is_banked() && (signature.has("z88dk_fastcall") || signature.has("z88dk_callee")) {
            return Err("__banked is not supported together with a convention of z88dk".into());
        }
        self.choose(callee)
    }

    fn scratch(&self) -> &'static [Slot] {
        const WORDS: [Reg; 8] = [blessim_z80::A, BC, DE, HL, IY, SZP, HNXY, CARRY];
        const { &bytes_of::<{ 4 * WORDS.len() }>(&WORDS) }
    }

    fn register(&self, name: &str, _: &State) -> Option<Slot> {
        let names = ["a", "b", "c", "d", "e", "h", "l", "iyl", "iyh"];
        let slots = [A, B, C, D, E, H, L, Slot::Register(IY, 0), Slot::Register(IY, 1)];
        names.iter().position(|known| *known == name).map(|n| slots[n])
    }

    fn makes_room(&self, state: &State, _entry: u32, address: u32) -> bool {
        const PUSH_AF: u8 = 0xf5;
        state.get(ROM, address) == PUSH_AF
    }

    fn int_result(&self, machine: &Machine) -> u32 {
        let [_, word, _] = self.results[1];
        let Slot::Register(pair, _) = word[0] else { unreachable!("results are in registers") };
        machine.state().regs[pair] & 0xffff
    }

    fn spare(&self, _: Option<Storage>, machine: &Machine, program: &Program) -> (Storage, Range<u32>) {
        let (data, sp) = (program.end_of(&[Storage::Data]), ROM.wrap(machine.stack_pointer().wrapping_sub(1)));
        // Firmware with no variables has no segment to follow. The stack is then the only RAM that is known.
        let mut start = if data == 0 { sp.saturating_sub(0x800).max(program.end_of(&[Storage::Code])) } else { data };
        // In a program that is loaded into RAM, more code may follow the variables.
        while let Some(code) = program.segments().iter().find(|segment| segment.addresses.contains(&start)) {
            start = code.addresses.end;
        }
        let above = program.segments().iter().map(|segment| segment.addresses.start).filter(|&other| other >= start);
        let stack = if sp > start { start.midpoint(sp) } else { ROM.size() };
        (Storage::Data, start..above.fold(stack, u32::min))
    }
}
