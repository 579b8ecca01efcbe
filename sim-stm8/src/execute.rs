//! What each instruction does.

use blessim_core::{Fault, Flow, Issue, Ops, V};

use crate::arithmetic::Alu;
use crate::cpu::{
    A, CARRY, FLASH_START, HALF_CARRY, MASK, MASKED, NZ, Notice, OVERFLOW, REQUESTED, SP, UNMASKED, X, Y,
};
use crate::flags;
use crate::instruction::Mnemonic::*;
use crate::instruction::{Base, Condition, Index, Instruction, Operand};
use crate::operands::{Place, condition_codes, descend, far, pop, push, push_all, set_condition_codes};
use crate::timing::{self, Supply};

const TRAP_VECTOR: u32 = FLASH_START + 4;
/// The bits of the program counter that CALL, RET and JP keep.
const SECTION: u32 = 0xff_0000;

/// Runs the instruction at `start`, whose opcode has been fetched. Its time is charged first.
#[inline(always)]
pub fn execute<M: Ops>(m: &mut M, instruction: Instruction, start: u32, supply: Supply) {
    let Instruction { mnemonic, first, second, .. } = instruction;
    let (number, second_number) = instruction.fetch_operands(
        #[inline(always)]
        || m.fetch(),
    );
    m.issue(timing::issue(instruction, start, supply));

    let relative = m.pc().wrapping_add_signed((number as i8).into());
    let (second, first) = (Place::new(m, second, second_number), Place::new(m, first, number));
    let is_wide = instruction.is_wide();
    let bits = if is_wide { 16 } else { 8 };
    match mnemonic {
        Ld | Ldf | Mov => {
            let value = second.read(m, is_wide);
            let is_between_registers = second.operand.length() == 0 && !second.operand.is_memory();
            if mnemonic != Mov && (first.operand.is_memory() || !is_between_registers) {
                Alu { m, bits }.result(value);
            }
            first.write(m, value, is_wide);
        }
        Exg => {
            let (a, b) = (first.read(m, is_wide), second.read(m, is_wide));
            first.write(m, b, is_wide);
            second.write(m, a, is_wide);
        }
        Push => {
            let value = first.read(m, is_wide);
            push(m, value, bits / 8);
        }
        Pop => {
            let value = pop(m, bits / 8);
            first.write(m, value, is_wide);
            if first.operand == Operand::Cc {
                mask_changed(m);
            }
        }
        Add | Sub if first.operand == Operand::Word(Index::Sp) => {
            let sp = m.get(SP);
            let sp = if mnemonic == Add { sp + second_number & 0xffff } else { descend(m, sp, second_number, false) };
            m.set(SP, sp);
        }
        Add | Adc | Sub | Sbc | Cp | And | Bcp | Or | Xor => {
            let (b, a) = (second.read(m, is_wide), first.read(m, is_wide));
            let value = Alu { m, bits }.binary(mnemonic, a, b);
            if !matches!(mnemonic, Cp | Bcp) {
                first.write(m, value, is_wide);
            }
        }
        Mul => {
            let product = (first.read(m, true) & 0xff) * second.read(m, false);
            first.write(m, product, true);
            m.set(HALF_CARRY, 0);
            m.set(CARRY, 0);
        }
        Div => divide(m, &first, &second),
        Neg | Cpl | Inc | Dec | Swap | Sla | Sra | Srl | Rlc | Rrc => {
            let old = first.read_to_modify(m);
            let value = Alu { m, bits }.unary(mnemonic, old);
            first.write(m, value, is_wide);
        }
        Tnz => {
            let value = first.read(m, is_wide);
            Alu { m, bits }.result(value);
        }
        Clr => {
            m.set(NZ, 0);
            first.write(m, 0.into(), is_wide);
        }
        Rlwa | Rrwa => {
            let (word, a) = (first.read(m, true), m.get(A));
            let (word, a) = if mnemonic == Rlwa { (word << 8 | a, word >> 8) } else { (a << 8 | word >> 8, word) };
            m.set(A, a & 0xff);
            let word = Alu { m, bits }.result(word);
            first.write(m, word, true);
        }
        Bset(bit) | Bres(bit) | Bcpl(bit) | Bccm(bit) => {
            m.concerns_bit(bit.into());
            let (old, bit) = (first.read_to_modify(m), u32::from(bit));
            let value = match mnemonic {
                Bset(_) => old | 1 << bit,
                Bres(_) => old & !(1 << bit),
                Bcpl(_) => old ^ 1 << bit,
                _ => old & !(1 << bit) | m.get(CARRY) << bit,
            };
            first.write(m, value, false);
        }
        Btjt(bit) | Btjf(bit) => {
            let value = second.read(m, false).bit(bit.into());
            m.set(CARRY, value);
            jump_if(m, value ^ u32::from(matches!(mnemonic, Btjf(_))), relative);
        }
        Jr(Condition::A) => jump_from(m, start, relative),
        Jr(condition) => {
            let is_met = test(m, condition);
            jump_if(m, is_met, relative);
        }
        Jp if first.operand == Operand::Memory(Base::Long, Index::None) => {
            jump_from(m, start, start & SECTION | number);
        }
        Jp => go(m, Flow::Jump, first.number + (start & SECTION)),
        Jpf if number == start && first.operand.length() == 3 => jump_from(m, start, number),
        Jpf | Int => go(m, Flow::Jump, first.number),
        Call => call(m, first.number + (start & SECTION), 2),
        Callr => call(m, relative.into(), 2),
        Callf => call(m, first.number, 3),
        Ret => {
            let target = pop(m, 2) | start & SECTION;
            go(m, Flow::Return, target);
        }
        Retf => {
            let target = far::<M>(pop(m, 3));
            go(m, Flow::Return, target);
        }
        Iret => leave_handler(m),
        Trap => {
            m.rare();
            enter_handler(m, TRAP_VECTOR, MASKED);
            m.notify(Notice::Trap as u32, 0);
        }
        Nop => {}
        Rcf | Scf => m.set(CARRY, u32::from(mnemonic == Scf)),
        Ccf => {
            let carry = m.get(CARRY);
            m.set(CARRY, carry ^ 1);
        }
        Rvf => m.set(OVERFLOW, 0),
        Sim => m.set(MASK, MASKED),
        Rim => {
            m.set(MASK, UNMASKED);
            mask_changed(m);
        }
        Wfi | Halt => {
            m.set(MASK, UNMASKED);
            m.notify(if mnemonic == Wfi { Notice::WaitForInterrupt } else { Notice::Halt } as u32, 0);
        }
        Wfe => _ = m.notify(Notice::WaitForEvent as u32, 0),
        Break => m.fault(Fault::Break),
        Prefix | Illegal => refuse(m, start, Fault::IllegalOpcode),
    }
}

/// Stays at an instruction that cannot run, and has the board reset the chip.
#[inline(always)]
pub fn refuse<M: Ops>(m: &mut M, start: u32, fault: Fault) {
    go(m, Flow::Jump, start.into());
    m.fault(fault);
    m.notify(Notice::Illegal as u32, 0);
}

/// DIV and DIVW. A divisor of 0 leaves both registers as they are.
#[inline(always)]
fn divide<M: Ops>(m: &mut M, first: &Place<M>, second: &Place<M>) {
    let (dividend, divisor) = (first.read(m, true), second.read(m, false));
    m.set(OVERFLOW, 0);
    m.set(HALF_CARRY, 0);
    m.set(CARRY, divisor.equals(0));
    if m.holds(divisor) {
        m.charge(timing::DIVISION);
        m.set(NZ, (dividend / divisor).equals(0) ^ 1);
        first.write(m, dividend / divisor, true);
        second.write(m, dividend % divisor, false);
    } else {
        m.set(NZ, 0);
    }
}

/// Whether a condition is met, as 0 or 1.
#[inline(always)]
fn test<M: Ops>(m: &mut M, condition: Condition) -> V<M> {
    use Condition::*;
    let odd = match condition {
        A | F => 0.into(),
        Ugt | Ule => m.get(CARRY) | flags::zero(m.get(NZ)),
        Uge | Ult => m.get(CARRY),
        Ne | Eq => flags::zero(m.get(NZ)),
        Nv | V => m.get(OVERFLOW),
        Pl | Mi => flags::negative(m.get(NZ)),
        Sgt | Sle => flags::negative(m.get(NZ)) ^ m.get(OVERFLOW) | flags::zero(m.get(NZ)),
        Sge | Slt => flags::negative(m.get(NZ)) ^ m.get(OVERFLOW),
        Nh | H => m.get(HALF_CARRY),
        Nm | M => m.get(MASK).equals(MASKED),
        Il | Ih => m.notify(Notice::InterruptLine as u32, 0),
    };
    // Each pair has the negated condition first.
    odd ^ (condition as u32 & 1 ^ 1)
}

#[inline(always)]
fn jump_if<M: Ops>(m: &mut M, condition: V<M>, target: u32) {
    if m.jump_if(condition, target) {
        m.charge(1);
        m.issue(Issue::FLUSH);
    }
}

#[inline(always)]
fn go<M: Ops>(m: &mut M, flow: Flow, target: V<M>) {
    m.issue(Issue::FLUSH);
    m.go(flow, target);
}

/// An unconditional jump from `start` to a known address.
#[inline(always)]
fn jump_from<M: Ops>(m: &mut M, start: u32, target: u32) {
    go(m, Flow::Jump, target.into());
    if target == start {
        m.spin();
    }
}

/// Pushes so many bytes of the program counter, and jumps.
#[inline(always)]
fn call<M: Ops>(m: &mut M, target: V<M>, bytes: u32) {
    push(m, m.pc().into(), bytes);
    go(m, Flow::Call, target);
}

#[inline(always)]
fn mask_changed<M: Ops>(m: &mut M) {
    let is_requested = m.get(REQUESTED);
    if m.holds(is_requested) {
        m.rare();
        m.notify(Notice::MaskChanged as u32, 0);
    }
}

/// Stacks all registers, and goes to the INT instruction of a vector.
#[inline(always)]
pub fn enter_handler<M: Ops>(m: &mut M, vector: u32, mask: u32) {
    let (pc, y, x, a, cc) = (m.pc().into(), m.get(Y), m.get(X), m.get(A), condition_codes(m));
    push_all(m, &[(pc, 3), (y, 2), (x, 2), (a, 1), (cc, 1)], 9);
    m.set(MASK, mask);
    go(m, Flow::Call, vector.into());
}

/// IRET.
#[inline(always)]
fn leave_handler<M: Ops>(m: &mut M) {
    let (cc, a, x, y, pc) = (pop(m, 1), pop(m, 1), pop(m, 2), pop(m, 2), pop(m, 3));
    set_condition_codes(m, cc);
    m.set(A, a);
    m.set(X, x);
    m.set(Y, y);
    go(m, Flow::Return, far::<M>(pc));
    m.notify(Notice::Returned as u32, 0);
}
