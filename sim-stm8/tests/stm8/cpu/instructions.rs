//! What µCsim cannot confirm: the instructions that it gets wrong, far addresses, the stack's limit, and compiled code.

use std::collections::HashSet;

use blessim_core::backend::Engine;
use blessim_core::{Fault, Goal, Record, Stop};
use blessim_stm8::FAMILY;
use blessim_stm8::cpu::{FLASH_START, ROM};
use blessim_testing::{Budget, Tiers, for_all, named, poke};
use proptest::collection::vec;
use proptest::prelude::{Strategy, any};

use super::{Cpu, opcodes};

/// Runs the instructions of `code`, which semicolons divide, on both tiers.
#[track_caller]
fn check(address: u32, code: &str, before: &str, after: &str) {
    for engine in [Engine::Interpret, Engine::Compile] {
        let mut cpu = Cpu::at(address, code, engine);
        // Only an instruction that takes the stack to a new depth needs the interpreter.
        assert_eq!(cpu.set("sp_lowest=0").set(before).steps(code.split(';').count() as u64), [], "{code}");
        cpu.expect(after);
    }
}

#[test]
fn there_are_607_opcodes() {
    assert_eq!(opcodes().len(), 607);
}

#[test]
fn jumps_on_the_mask_and_the_interrupt_line() {
    check(0x8000, "9a; 90 2c 10", "", "PC=8014");
    check(0x8000, "9a; 90 2d 10", "", "PC=8004");
    check(0x8000, "90 2d 10", "CC=28", "PC=8013");
    check(0x8000, "90 2d 10", "CC=08", "PC=8003");
    check(0x8000, "90 2e 10", "", "PC=8013");
    check(0x8000, "90 2f 10", "", "PC=8003");
}

#[test]
fn division_sets_z_from_the_quotient_and_c_for_a_divisor_of_0() {
    check(0x8000, "62", "X=5 A=7 CC=bd", "X=0 A=5 CC=2a");
    check(0x8000, "62", "X=e A=7 CC=bf", "X=2 A=0 CC=28");
    check(0x8000, "90 62", "Y=ffff A=1", "Y=ffff A=0 CC=28");
    check(0x8000, "65", "X=1234 Y=100", "X=12 Y=34 CC=28");
    check(0x8000, "62", "X=1234 A=0", "X=1234 A=0 CC=2b");
}

#[test]
fn the_half_carry_of_words_comes_from_bit_7() {
    check(0x8000, "1c 00 80", "X=80", "X=100 CC=38");
    check(0x8000, "1c 08 08", "X=808", "X=1010 CC=28");
    check(0x8000, "1d 00 01", "X=100", "X=ff CC=38");
    check(0x8000, "a3 00 01", "X=100", "X=100 CC=28");
}

#[test]
fn near_calls_and_jumps_stay_in_their_section() {
    check(0x1_0000, "cd 00 03; 81", "", "PC=10003 SP=17ff [17fe]=00 [17ff]=03");
    check(0x2_0000, "cc 12 34", "", "PC=21234");
    check(0x1_0000, "dc ff ff", "X=2", "PC=20001");
    check(0xfffe, "20 04", "", "PC=10004");
    check(0xffff, "ae 12 34", "", "PC=10002 X=1234");
    check(0x1_fffc, "8d 02 00 00; 87", "", "PC=20000 SP=17ff [17fd]=02 [17fe]=00 [17ff]=00");
}

#[test]
fn addresses_have_24_bits() {
    check(0x8000, "d6 ff ff", "X=ffff [1fffe]=5a", "A=5a");
    check(0x8000, "af 01 ff ff", "X=7000 [26fff]=a5", "A=a5");
    check(0x8000, "92 bc 00 10", "[10]=02 [11]=00 [12]=01 [20001]=77", "A=77");
    // No address is a second name for RAM.
    for (code, after) in [("bc 04 00 10", "A=0"), ("a7 03 ff ff", "[10]=55")] {
        let mut cpu = Cpu::new(code);
        assert_eq!(cpu.set("X=11 A=1 [10]=55").steps(1), [Stop::Fault { fault: Fault::InvalidAddress, pc: 0x8000 }]);
        cpu.expect(after);
    }
}

#[test]
fn a_read_that_only_skips_an_instruction_is_no_fault() {
    // JREQ leads into the middle of the read: to CLRW X and LDW (5,SP),X, or to CLRW X and INCW X.
    check(0x8000, "27 04; ae b4 00; bc 5f 1f 05", "", "PC=8009 X=b400");
    check(0x8000, "27 04; ae b4 00; c5 5f 5c", "", "PC=8008 X=b400");
    assert_eq!(
        Cpu::new("27 06; ae b4 00; c5 5f 5c").steps(3),
        [Stop::Fault { fault: Fault::InvalidAddress, pc: 0x8005 }]
    );
}

#[test]
fn a_word_is_reached_low_byte_first() {
    for code in ["ce 01 00", "cf 01 00"] {
        let mut cpu = Cpu::new(code);
        *cpu.0.record_mut() = Some(Record::new(0, true));
        cpu.steps(1);
        let accesses = cpu.0.record_mut().take().unwrap().accesses;
        assert_eq!(accesses.iter().map(|hit| hit.address).collect::<Vec<_>>(), [0x101, 0x100]);
    }
}

#[test]
fn trap_stacks_every_register() {
    let mut cpu = Cpu::at(0x1_2345, "83", Engine::Interpret);
    cpu.load(0x8004, "82 00 90 00").load(0x9000, "4f 5f 90 5f 80").set("A=aa X=1122 Y=3344 CC=a1").steps(2);
    cpu.expect("PC=9000 CC=a9 SP=17f6 [17f7]=a1 [17f8]=aa [17f9]=11 [17fa]=22 [17fb]=33 [17fc]=44");
    assert!(cpu.expect("[17fd]=01 [17fe]=23 [17ff]=46").0.in_interrupt());
    cpu.steps(4);
    assert!(!cpu.expect("PC=12346 A=aa X=1122 Y=3344 CC=a1 SP=17ff").0.in_interrupt());
}

#[test]
fn the_registers_appear_in_memory() {
    check(0x8000, "c6 7f 05", "X=1234", "A=34");
    check(0x8000, "35 56 7f 06", "Y=1234", "Y=5634");
}

#[test]
fn only_a_push_rolls_the_stack_over() {
    let overflow = [Stop::Fault { fault: Fault::StackOverflow, pc: 0x8000 }];
    for (code, before, is_fault, after) in [
        ("88", "SP=1401", false, "SP=1400"),
        ("88", "SP=1400", true, "SP=17ff"),
        ("89", "SP=1400", true, "SP=17fe"),
        ("88", "SP=1400 rollover=0", true, "SP=13ff"),
        ("52 10", "SP=1408", false, "SP=13f8"),
        ("88", "SP=300", false, "SP=2ff"),
        ("52 02", "SP=101 sp_floor=100", false, "SP=ff"),
        ("52 03", "SP=101 sp_floor=100", true, "SP=fe"),
    ] {
        let mut cpu = Cpu::new(code);
        assert_eq!(cpu.set(before).steps(1) == overflow, is_fault, "{code} from {before}");
        cpu.expect(after);
    }
}

#[test]
fn a_stack_may_start_at_the_end_of_the_last_variable() {
    let mut cpu = Cpu::new("94 88");
    assert_eq!(cpu.set("X=ff sp_floor=100").steps(2), []);
    cpu.expect("SP=fe");
}

#[test]
fn what_cannot_run_is_a_fault_and_then_a_reset() {
    let cases = [("05", Fault::IllegalOpcode, 0x9000), ("90 00", Fault::IllegalOpcode, 0x9000)];
    let jumps = [("cc 52 00", Fault::InvalidAddress, 0x5200), ("ac 12 80 00", Fault::InvalidAddress, 0x3_ffff)];
    for (code, fault, pc) in cases.into_iter().chain(jumps) {
        let mut cpu = Cpu::at(0x9000, code, Engine::Interpret);
        assert_eq!(cpu.load(0x8000, "8b").set("X=1234").0.run(&Goal::OPEN), [Stop::Fault { fault, pc }]);
        assert_eq!(cpu.0.pc(), pc);
        assert_eq!(cpu.0.run(&Goal::OPEN), [Stop::Fault { fault: Fault::Break, pc: 0x8000 }]);
        cpu.expect("PC=8001 X=0 [50b3]=04");
    }
}

#[test]
fn code_in_ram_can_rewrite_itself() {
    // LD A,#200; then LD of A into the operand of ADDW X,#n; DEC A; JRNE. BREAK follows.
    for engine in [Engine::Auto, Engine::Compile] {
        let mut cpu = Cpu::at(0x100, "a6 c8 c7 01 07 1c 00 00 4a 26 f7 8b", engine);
        cpu.0.run(&Goal::OPEN);
        cpu.expect(&format!("X={:x}", (1..=200).sum::<u32>()));
    }
}

#[test]
fn listings() {
    for (code, text) in [
        ("a7 01 02 03", "ldf (0x010203,X),A"),
        ("72 b0 12 34", "subw X,0x1234"),
        ("72 b2 12 34", "subw Y,0x1234"),
        ("72 c3 12 34", "cpw X,[0x1234.w]"),
        ("72 f9 12", "addw Y,(0x12,SP)"),
        ("90 13 10 20", "bccm 0x1020,#1"),
        ("91 ce 12", "ldw Y,[0x12.w]"),
        ("91 cf 12", "ldw [0x12.w],Y"),
        ("91 de 12", "ldw Y,([0x12.w],Y)"),
        ("92 bc 10 12", "ldf A,[0x1012.e]"),
        ("91 df 12", "ldw ([0x12.w],Y),X"),
        ("92 bd 10 12", "ldf [0x1012.e],A"),
        ("72 01 50 05 f0", "btjf 0x5005,#0,0x7ff5"),
        ("55 01 02 03 04", "mov 0x0304,0x0102"),
        ("ac 01 02 03", "jpf #0x010203"),
        ("f3", "cpw Y,(X)"),
        ("5b 02", "add SP,#0x02"),
        ("90 58", "slaw Y"),
        ("65", "divw X,Y"),
        ("24 00", "jruge 0x8002"),
    ] {
        let (listing, bytes) = Cpu::new(code).0.disassemble(0x8000, &());
        assert_eq!((format!("{} {}", listing.mnemonic, listing.operands), bytes), (text.into(), super::bytes(code)));
    }
}

/// Each opcode runs compiled from two random states, after an instruction that leaves the pipeline busy.
#[test]
fn every_opcode_runs_alike_when_compiled() {
    let opcodes = opcodes();
    for_all(1, vec(any::<[u8; 10]>(), 2 * opcodes.len()).no_shrink(), |mut states| {
        // Small numbers lead to RAM. Any other address may be a device's, which is left to the interpreter.
        states[..opcodes.len()].iter_mut().flat_map(|state| &mut state[2..]).for_each(|byte| *byte &= 3);
        // Code that keeps changing is not compiled, so each case has an address of its own.
        let addresses = (FLASH_START..).step_by(17);
        let cases: Vec<_> = opcodes.iter().cycle().zip(states).zip(addresses).collect();
        let mut tiers = Tiers::new(&FAMILY, "S208");
        // The pointers that such numbers lead to are small too.
        tiers.both(|machine| poke(machine, ROM, 0, &[0, 0, 3, 1].repeat(0x100)));
        for ((opcode, state), address) in &cases {
            let (push, stop) = ([0x88], [0x8b; 5]);
            tiers.both(|machine| poke(machine, ROM, *address, &[&push, &opcode[..], &state[6..], &stop].concat()));
        }
        let (fresh, mut compiled) = (tiers.interpreted.state().clone(), HashSet::new());
        for ((opcode, [cc, a, xh, xl, yh, yl, ..]), address) in cases {
            tiers.both(|machine| {
                machine.restore(&fresh);
                poke(machine, ROM, 0x7f04, &[xh, xl, yh, yl, 0x16, a, cc]);
                for (name, value) in [("A", a.into()), ("sp_lowest", 0)] {
                    let cell = named(machine, name);
                    machine.poke(cell, value);
                }
                machine.set_pc(address);
            });
            let before = tiers.compiled.compiled_instructions();
            tiers.run(Budget::Instructions(2));
            compiled.extend((tiers.compiled.compiled_instructions() == before + 2).then_some(opcode));
        }
        let left: Vec<_> = opcodes.iter().filter(|opcode| !compiled.contains(opcode)).collect();
        assert!(left.len() < 10, "{} were only interpreted: {left:02x?}", left.len());
    });
}
