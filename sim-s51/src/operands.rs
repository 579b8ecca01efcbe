//! How an instruction reaches its operands, and what it is charged.

use blessim_core::{Access, Fault, Ops, V};

use crate::chip::Chip;
use crate::chip::timing::{Cost, SpareOpcode};
use crate::cpu::{
    BANK, CARRIES, CY, IRAM, ON_CHIP_PAGE, POINTERS_MOVE, ROM, SECOND_POINTER, SFR, STRETCH, XRAM, join_psw, notice,
    split_psw,
};
use crate::decode::{Mnemonic, Operand, Tail, locate_bit};
use crate::sfr::{ACC, DPH, DPL, P2, PSW};

/// A special function register that the opcode implies.
#[inline(always)]
pub fn register<M: Ops>(m: &mut M, address: u32) -> V<M> {
    m.load(SFR, address, Access::Register)
}

#[inline(always)]
pub fn set_register<M: Ops>(m: &mut M, address: u32, value: V<M>) {
    m.store(SFR, address, value, Access::Register);
}

#[inline(always)]
pub fn direct<M: Ops>(m: &mut M, address: u32, access: Access) -> V<M> {
    if address < 0x80 {
        return m.load(IRAM, address, access);
    }
    let cell = m.load(SFR, address, access);
    if address == PSW { join_psw([cell, m.get(CY), m.get(CARRIES), register(m, ACC)]) } else { cell }
}

#[inline(always)]
pub fn set_direct<M: Ops>(m: &mut M, address: u32, value: V<M>) {
    if address < 0x80 {
        return m.write(IRAM, address, value);
    }
    m.write(SFR, address, value);
    if address == PSW {
        let [cy, carries] = split_psw(value);
        m.set(CY, cy);
        m.set(CARRIES, carries);
        m.set_mode(value & BANK | m.mode() & !BANK);
    }
}

/// Reaches the operands of one instruction. Bytes are read clean, and cut to size when stored.
pub struct Cpu<'a, M, const PLAIN: bool> {
    pub m: &'a mut M,
    pub tail: Tail,
    pub chip: &'a Chip,
    pub cost: &'a Cost,
    pub is_at_odd_address: bool,
}

impl<M: Ops, const PLAIN: bool> Cpu<'_, M, PLAIN> {
    /// Charges all that does not depend on a value.
    #[inline(always)]
    pub fn charge(&mut self, mnemonic: Mnemonic, target: u32) {
        use Mnemonic::*;
        let more = match mnemonic {
            Movx => ((self.m.mode() & STRETCH) >> STRETCH.trailing_zeros()) * u32::from(self.chip.cycle),
            Ajmp | Ljmp | Sjmp | Acall | Lcall | Movc => self.misalignment(target),
            Jmp | Ret | Reti => self.misalignment(0),
            _ => 0,
        };
        self.m.charge(u32::from(self.cost.clocks) + more);
    }

    /// The clocks that odd addresses add.
    #[inline(always)]
    fn misalignment(&self, target: u32) -> u32 {
        let Cost { odd_address, odd_target, .. } = *self.cost;
        u32::from(self.is_at_odd_address) * u32::from(odd_address) + (target & 1) * u32::from(odd_target)
    }

    #[inline(always)]
    pub fn charge_for_target(&mut self, target: V<M>) {
        if !PLAIN && self.cost.odd_target != 0 && self.m.holds(target & 1) {
            self.m.charge(self.cost.odd_target.into());
        }
    }

    #[inline(always)]
    pub fn jump_if(&mut self, condition: V<M>, target: u32) -> bool {
        let is_taken = self.m.jump_if(condition, target);
        if !PLAIN && is_taken {
            self.m.charge(u32::from(self.cost.taken) + self.misalignment(target));
        }
        is_taken
    }

    #[inline(always)]
    pub fn spare_opcode(&mut self) {
        match self.chip.timing.spare_opcode {
            SpareOpcode::Nop if !PLAIN => {}
            SpareOpcode::Store if !PLAIN => {
                self.m.rare();
                let (address, a) = (self.m.notify(notice::TAKE_SECOND_POINTER, 0), self.get(Operand::A));
                self.m.write(XRAM, address, a);
            }
            _ => self.m.fault(Fault::UnknownCode),
        }
    }

    #[inline(always)]
    pub fn used_pointer(&mut self, notice: u32) {
        if !PLAIN && self.m.mode() & POINTERS_MOVE != 0 {
            self.m.notify(notice, 0);
        }
    }

    #[inline(always)]
    pub fn get(&mut self, operand: Operand) -> V<M> {
        self.read(operand, Access::Data)
    }

    #[inline(always)]
    pub fn read(&mut self, operand: Operand, access: Access) -> V<M> {
        match operand {
            Operand::A => register(self.m, ACC),
            Operand::C => self.m.get(CY),
            Operand::Dptr => self.dptr(),
            Operand::R(n) => self.r(n),
            Operand::Data(n) => self.tail.byte(n).into(),
            Operand::Data16 => self.tail.word().into(),
            Operand::Direct(n) => direct(self.m, self.tail.byte(n), access),
            Operand::Bit(n) | Operand::NotBit(n) => {
                let (address, bit) = locate_bit(self.tail.byte(n));
                self.m.concerns_bit(bit);
                direct(self.m, address, access).bit(bit) ^ u32::from(matches!(operand, Operand::NotBit(_)))
            }
            Operand::At(n) => {
                let address = self.r(n);
                self.m.read(IRAM, address)
            }
            Operand::External | Operand::ExternalAt(_) => {
                let address = self.external(operand);
                self.m.read(XRAM, address)
            }
            Operand::IndexedDptr | Operand::IndexedPc => {
                let base = if operand == Operand::IndexedPc { self.tail.next.into() } else { self.dptr() };
                let address = register(self.m, ACC) + base;
                self.m.read(ROM, address)
            }
            Operand::None | Operand::Ab => unreachable!("{operand:?} has no value"),
        }
    }

    #[inline(always)]
    pub fn put(&mut self, operand: Operand, value: V<M>) {
        match operand {
            Operand::A => set_register(self.m, ACC, value),
            Operand::C => self.m.set(CY, value),
            Operand::Dptr => {
                let [low, high] = self.dptr_halves();
                set_register(self.m, low, value);
                set_register(self.m, high, value >> 8);
            }
            Operand::R(n) => self.m.store(IRAM, self.m.mode() & BANK | u32::from(n), value, Access::Register),
            Operand::Direct(n) => set_direct(self.m, self.tail.byte(n), value),
            Operand::Bit(n) => self.modify_bit(n, |_| value),
            Operand::At(n) => {
                let address = self.r(n);
                self.m.write(IRAM, address, value);
            }
            Operand::External | Operand::ExternalAt(_) => {
                let address = self.external(operand);
                self.m.write(XRAM, address, value);
            }
            _ => unreachable!("{operand:?} is no destination"),
        }
    }

    /// Read-modify-write, which reads a port's latch and not its pins.
    #[inline(always)]
    pub fn modify(&mut self, operand: Operand, change: impl FnOnce(V<M>) -> V<M>) {
        if let Operand::Bit(n) = operand {
            return self.modify_bit(n, change);
        }
        let value = self.read(operand, Access::Latch);
        self.put(operand, change(value));
    }

    #[inline(always)]
    fn modify_bit(&mut self, n: u8, change: impl FnOnce(V<M>) -> V<M>) {
        let (address, bit) = locate_bit(self.tail.byte(n));
        self.m.concerns_bit(bit);
        let byte = direct(self.m, address, Access::Latch);
        set_direct(self.m, address, byte & !(1 << bit) | change(byte.bit(bit)) << bit);
    }

    #[inline(always)]
    fn r(&mut self, n: u8) -> V<M> {
        self.m.load(IRAM, self.m.mode() & BANK | u32::from(n), Access::Register)
    }

    #[inline(always)]
    fn dptr(&mut self) -> V<M> {
        let [low, high] = self.dptr_halves();
        register(self.m, high) << 8 | register(self.m, low)
    }

    /// The addresses of the selected data pointer.
    #[inline(always)]
    fn dptr_halves(&mut self) -> [u32; 2] {
        if !PLAIN
            && self.m.mode() & SECOND_POINTER != 0
            && let Some(second) = self.chip.pointers.second
        {
            let select = self.chip.pointers.select;
            let is_second = register(self.m, select.index) & u32::from(select.mask);
            if self.m.holds(is_second) {
                return second;
            }
        }
        [DPL, DPH]
    }

    /// With @Ri, the latch of port 2 stays on the high address lines. Some chips have another register for that.
    #[inline(always)]
    fn external(&mut self, operand: Operand) -> V<M> {
        match operand {
            Operand::ExternalAt(n) if self.m.mode() & ON_CHIP_PAGE != 0 => self.r(n),
            Operand::ExternalAt(n) if PLAIN => register(self.m, P2) << 8 | self.r(n),
            Operand::ExternalAt(n) => {
                let page = self.chip.memory.movx_page;
                (register(self.m, page.index) & u32::from(page.mask)) << 8 - page.mask.trailing_zeros() | self.r(n)
            }
            _ => self.dptr(),
        }
    }

    /// The flags of MUL and DIV: CY is cleared, OV is given and AC is kept.
    #[inline(always)]
    pub fn overflow(&mut self, ov: V<M>) {
        let ac = self.m.get(CARRIES) & 0x10;
        self.m.set(CARRIES, ac | ov << 7);
        self.m.set(CY, 0);
    }
}
