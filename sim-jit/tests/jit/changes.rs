//! What becomes of compiled code when breakpoints, watches and the code itself change.

use blessim_core::backend::Engine;
use blessim_core::{Direction, Family, Machine, Stop};
use blessim_jit::Thresholds;
use blessim_testing::{Budget, Tiers, poke};

/// A chip that compiles soon, and always at the same moments, with this code at 0.
fn loaded(family: &Family, model: &str, code: &[u8]) -> Tiers {
    let thresholds = Thresholds {
        patience: 500,
        patience_per_instruction: 1,
        review_interval: 100,
        short_slice: 0,
        install_after: Some(1),
        ..Thresholds::default()
    };
    let mut tiers = Tiers::with(family.model(model).unwrap(), Engine::Auto, thresholds);
    tiers.both(|machine| poke(machine, machine.code(), 0, code));
    tiers
}

fn z80(code: &[u8]) -> Tiers {
    loaded(&blessim_z80::FAMILY, "z80", code)
}

/// Runs until the compiler has settled, and then asserts that compiled code does most of the work.
#[track_caller]
fn assert_runs_compiled(tiers: &mut Tiers) {
    (0..60).for_each(|_| assert_eq!(tiers.run(Budget::Instructions(2000)), []));
    assert_is_compiled(tiers);
}

/// Asserts that the very next instructions run as compiled code.
#[track_caller]
fn assert_is_compiled(tiers: &mut Tiers) {
    let before = tiers.compiled.compiled_instructions();
    tiers.run(Budget::Instructions(5000));
    assert!(tiers.compiled.compiled_instructions() - before > 4500);
}

/// `add a,3; ld (0x8000),a; inc de; jr 0`
const COUNTING: [u8; 8] = [0xc6, 3, 0x32, 0x00, 0x80, 0x13, 0x18, 0xf8];

#[test]
fn a_region_comes_back_when_a_change_is_undone() {
    let changes: [fn(&mut Machine, bool); 3] = [
        |machine, on| machine.set_breakpoint(5, on),
        |machine, on| machine.set_watch(machine.code(), 0x8000, Direction::Write, on),
        |machine, on| poke(machine, machine.code(), 5, &[if on { 0x1b } else { 0x13 }]),
    ];
    for change in changes {
        let mut tiers = z80(&COUNTING);
        assert_runs_compiled(&mut tiers);
        tiers.both(|machine| change(machine, true));
        tiers.run(Budget::Instructions(50));
        tiers.both(|machine| change(machine, false));
        assert_runs_compiled(&mut tiers);
        let (suspended, revived) = (tiers.statistics.suspended.get(), tiers.statistics.revived.get());
        assert!(suspended > 0 && revived == suspended);
    }
}

#[test]
fn a_breakpoint_leaves_other_regions_alone() {
    let mut tiers = z80(&COUNTING);
    tiers.both(|machine| poke(machine, machine.code(), 0x100, &COUNTING));
    for start in [0x100, 0] {
        tiers.both(|machine| machine.set_pc(start));
        assert_runs_compiled(&mut tiers);
    }
    tiers.both(|machine| machine.set_breakpoint(0x105, true));
    assert_is_compiled(&mut tiers);
    assert!(tiers.statistics.suspended.get() > 0);
    tiers.both(|machine| machine.set_pc(0x100));
    assert_eq!(tiers.run(Budget::Instructions(500)), [Stop::Breakpoint]);
}

#[test]
fn an_operand_that_is_patched_all_the_time_stays_compiled() {
    // inc a; ld (6),a; nop; sbc a,N; add a,e; ld e,a; inc bc; ld a,c; jr 0
    assert_runs_compiled(&mut z80(&[0x3c, 0x32, 6, 0, 0, 0xde, 0, 0x83, 0x5f, 0x03, 0x79, 0x18, 0xf3]));
}

#[test]
fn a_fixed_store_is_seen_by_code_that_was_compiled_after_it() {
    // ld a,b; ld (0x100),a; inc de; jr 0. And at 0x100: inc c or dec c; jr 0x100.
    let mut tiers = z80(&[0x78, 0x32, 0x00, 0x01, 0x13, 0x18, 0xf9]);
    tiers.both(|machine| poke(machine, machine.code(), 0x101, &[0x18, 0xfd]));
    for opcode in [0x0c, 0x0d, 0x0c] {
        // ld b,OPCODE; jp 0
        tiers.both(|machine| poke(machine, machine.code(), 0x200, &[0x06, opcode, 0xc3, 0, 0]));
        for start in [0x200, 0x100] {
            tiers.both(|machine| machine.set_pc(start));
            (0..20).for_each(|_| _ = tiers.run(Budget::Instructions(2000)));
        }
    }
    assert!(tiers.statistics.suspended.get() > 0);
}

#[test]
fn accesses_that_are_checked_together_wrap_round_and_meet_watches() {
    // inc ix; ld a,(ix-3); add a,(ix+9); xor (ix+1); adc a,(ix+2); ld (0x9000),a; jr 0
    let loads = [0xdd, 0x23, 0xdd, 0x7e, 0xfd, 0xdd, 0x86, 9, 0xdd, 0xae, 1, 0xdd, 0x8e, 2, 0x32, 0, 0x90, 0x18, 0xed];
    let mut tiers = z80(&loads);
    (0..4).for_each(|_| assert_runs_compiled(&mut tiers));

    // inc ix; inc a; ld (ix-3),a; ld (ix+9),a; jr 0. It starts with ld ix,0x1000; jp 0.
    let mut tiers =
        z80(&[0xdd, 0x23, 0x3c, 0xdd, 0x77, 0xfd, 0xdd, 0x77, 9, 0x18, 0xf5, 0xdd, 0x21, 0, 0x10, 0xc3, 0, 0]);
    tiers.both(|machine| machine.set_watch(machine.code(), 0x8000, Direction::Write, true));
    tiers.both(|machine| machine.set_pc(11));
    assert_runs_compiled(&mut tiers);
    let stops: Vec<_> = (0..20).flat_map(|_| tiers.run(Budget::Instructions(2000))).collect();
    assert!(matches!(stops[..], [Stop::Watch(_), Stop::Watch(_)]), "{stops:?}");
}

#[test]
fn a_register_is_reached_through_a_pointer_while_a_loop_keeps_it() {
    // inc r2; mov a,r2; anl a,#7; orl a,#2; mov r0,a; mov a,@r0; add a,r3; mov r3,a; inc @r0; sjmp 0
    let code = [0x0a, 0xea, 0x54, 7, 0x44, 2, 0xf8, 0xe6, 0x2b, 0xfb, 0x06, 0x80, 0xf3];
    assert_runs_compiled(&mut loaded(&blessim_s51::FAMILY, "8052", &code));
}
