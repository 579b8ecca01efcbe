//! SDCC's port for the STM8, in its medium and its large model.

use std::ops::Range;

use blessim_core::image::Image;
use blessim_core::{Cell, Machine, Reg, Slot, Stack, State};
use blessim_stm8::cpu::{self, CARRY, FLASH_START, HALF_CARRY, NZ, OVERFLOW, ROM, X, Y};

use super::sdcccall::Conventions;
use crate::toolchain::bytes_of;
use crate::{ByteOrder, Callee, Convention, Program, Storage, Toolchain, Type};

const A: Slot = Slot::Register(cpu::A, 0);
/// Y and X as one number, high byte first. A result of several bytes is in the last of them.
const WIDE: [Slot; 4] = [Slot::Register(Y, 1), Slot::Register(Y, 0), Slot::Register(X, 1), Slot::Register(X, 0)];

/// Where the registers of the devices and of the CPU lie.
const DEVICES: Range<u32> = 0x5000..FLASH_START;

/// The opcodes of a vector and of a far jump.
const INT: u8 = 0x82;
const JPF: u8 = 0xac;

/// One of the two memory models.
pub struct Sdcc {
    /// Whether functions are called with CALLF, and their addresses have three bytes.
    is_large: bool,
}

pub static MEDIUM: Sdcc = Sdcc { is_large: false };
static LARGE: Sdcc = Sdcc { is_large: true };

/// The large model, if an image is of it. No file says so, but the jump to `main` that follows the vectors is a far one.
pub(super) fn large_model(image: &Image) -> Option<&'static dyn Toolchain> {
    let runs = image.runs().filter(|&(address, _)| address >= FLASH_START.into());
    let mut opcodes = runs.flat_map(|(_, bytes)| bytes).step_by(4).copied();
    (opcodes.next() == Some(INT) && opcodes.find(|&opcode| opcode != INT) == Some(JPF)).then_some(&LARGE)
}

/// The registers that a value comes in, unless it is too large for them.
fn registers_for(ty: &Type) -> Option<&'static [Slot]> {
    match ty.size() as usize {
        _ if matches!(ty, Type::Record(_)) => None,
        1 => Some(&[A]),
        size => WIDE.get(WIDE.len().checked_sub(size)?..),
    }
}

impl Conventions for Sdcc {
    const KEYWORDS: &[&str] = &["z88dk_callee"];

    fn under(&self, number: usize, callee: &Callee) -> Convention {
        let (signature, types) = (callee.signature, callee.parameters().collect::<Vec<_>>());
        let (result, may_use_registers) = (&signature.result, number == 1 && !signature.variadic);
        // A byte goes in A and a word in X. The second argument follows the first if the other of them suits it.
        let small = |n: usize| registers_for(types.get(n)?).filter(|slots| may_use_registers && slots.len() <= 2);
        let registers = [small(0), small(0).and_then(|first| small(1).filter(|&second| second != first))];

        let (start, mut stacked) = (1 + i32::from(self.pointer_size(Some(Storage::Code))), 0);
        let mut push = |size: u32| {
            stacked += size;
            (start + (stacked - size) as i32..).take(size as usize).map(Slot::Stack).collect::<Vec<_>>()
        };
        let result_pointer = if registers_for(result).is_none() { push(2) } else { Vec::new() };
        let place = |(n, ty): (usize, &&Type)| match registers.get(n) {
            Some(Some(slots)) => slots.to_vec(),
            _ => push(ty.size()),
        };
        let arguments = types.iter().enumerate().map(place).collect();

        let floats = matches!((result, types.first()), (Type::Float, Some(Type::Float)));
        let pops = number == 1 && !self.is_large && (result.size() <= 2 || floats);
        Convention {
            arguments,
            result: registers_for(result).unwrap_or_default().to_vec(),
            result_pointer,
            stacked,
            callee_pops: !signature.variadic && (pops || signature.has("z88dk_callee")),
            ..Convention::default()
        }
    }
}

impl Toolchain for Sdcc {
    fn byte_order(&self) -> ByteOrder {
        ByteOrder::Big
    }

    fn cell(&self, storage: Storage, address: u32) -> Option<Cell> {
        let exists = match storage {
            Storage::Bit | Storage::RegisterBit => false,
            Storage::Register => DEVICES.contains(&address),
            _ => address < ROM.size(),
        };
        exists.then_some(ROM.cell(address))
    }

    fn pointer_size(&self, storage: Option<Storage>) -> u8 {
        2 + u8::from(self.is_large && storage == Some(Storage::Code))
    }

    fn tag(&self, cell: Cell) -> Option<u32> {
        (cell == ROM.cell(cell.address & 0xffff)).then_some(cell.address)
    }

    fn stack(&self, usual: Stack) -> Stack {
        const FAR: &[Slot] = &[Slot::Stack(3), Slot::Stack(2), Slot::Stack(1)];
        if self.is_large { Stack { return_address: FAR, ..usual } } else { usual }
    }

    fn frame_pointer(&self, _: &Program) -> Option<Slot> {
        None
    }

    fn convention(&self, callee: &Callee) -> Result<Convention, String> {
        self.choose(callee)
    }

    fn scratch(&self) -> &'static [Slot] {
        const WORDS: [Reg; 7] = [cpu::A, X, Y, NZ, CARRY, OVERFLOW, HALF_CARRY];
        const { &bytes_of::<{ 4 * WORDS.len() }>(&WORDS) }
    }

    fn register(&self, name: &str, _: &State) -> Option<Slot> {
        let wide = ["yh", "yl", "xh", "xl"].iter().position(|known| *known == name);
        if name == "a" { Some(A) } else { wide.map(|n| WIDE[n]) }
    }

    fn makes_room(&self, state: &State, entry: u32, address: u32) -> bool {
        const PUSH_A: u8 = 0x88;
        const PUSHW_X: u8 = 0x89;
        // A later push passes an argument, though SDCC may record an unused local in its place.
        address == entry && matches!(state.get(ROM, address), PUSH_A | PUSHW_X)
    }

    fn int_result(&self, machine: &Machine) -> u32 {
        machine.state().regs[X]
    }

    /// The lower half of what lies between the variables and the stack.
    fn spare(&self, _: Option<Storage>, machine: &Machine, program: &Program) -> (Storage, Range<u32>) {
        let sp = machine.stack_pointer();
        let ends = program.segments().iter().map(|segment| segment.addresses.end);
        // Address 0 is the null pointer.
        let start = ends.filter(|&end| end <= sp).max().unwrap_or(1);
        (Storage::Data, start..start.midpoint(sp))
    }
}
