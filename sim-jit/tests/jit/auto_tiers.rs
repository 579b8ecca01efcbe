//! The planner that ships, with low thresholds, in lock step with the interpreter on every chip.

use std::cell::Cell;

use blessim_core::backend::Engine;
use blessim_core::{Direction, Family, Machine, Model, Request};
use blessim_jit::Thresholds;
use blessim_testing::{Tiers, budget, for_all, poke};
use proptest::collection::vec;
use proptest::prelude::*;

/// Low enough that a few hundred instructions make a region, and many regions fill the cache.
fn thresholds() -> impl Strategy<Value = Thresholds> {
    let sizes = (1..4u32, 1..3u32, 10..120usize, 200..2000usize);
    let times = (10..120u64, 20..200i64, 1..4u32, prop_oneof![Just(0), Just(3000)]);
    (sizes, times).prop_map(|((hot, warm, largest_region, cache), (patience, review_interval, age, short_slice))| {
        let (patience_per_instruction, sample, install_after) = (0, 4, Some(age));
        Thresholds {
            patience,
            patience_per_instruction,
            review_interval,
            hot,
            warm,
            first_region: largest_region / 2,
            largest_region,
            cache,
            short_slice,
            sample,
            install_after,
        }
    })
}

/// Where code starts.
fn origin(machine: &Machine) -> u32 {
    machine.model().sizes().flash.map_or(0, |flash| flash.start)
}

/// Something that a script might do between two runs. Most often it goes back to one of a few
/// addresses, so that code runs again after it has been compiled.
fn disturb(machine: &mut Machine, n: u32) {
    let (code, byte) = (machine.code(), (n >> 16) as u8);
    let near = code.wrap(machine.pc() + (n >> 8) % 8);
    let (names, lines) = machine.inspect(|board, _| (board.names(), board.interrupt_lines()));
    match n % 64 {
        0 => machine.set_breakpoint(near, true),
        1 => machine.set_watch(machine.stack().space, machine.stack_pointer() ^ 2, Direction::Write, true),
        2 => poke(machine, code, near, &[byte]),
        3..8 => machine.poke(names[n as usize / 64 % names.len()].cell, byte.into()),
        8..12 if !lines.is_empty() => {
            machine.request(Request { line: lines[n as usize / 64 % lines.len()], byte }).unwrap()
        }
        12..20 => {}
        _ => {
            machine.architecture().wake(machine);
            machine.set_pc(origin(machine) + u32::from(byte % 4) * 23);
        }
    }
}

/// Gives how many regions were installed, joined and outdated.
fn check(model: &'static Model, cases: u32) -> [u64; 3] {
    let totals = Cell::new([0; 5]);
    let runs = vec((budget(), any::<u32>()), 60);
    for_all(cases, (vec(any::<u8>(), 64..=256), thresholds(), runs), |(program, thresholds, runs)| {
        let mut tiers = Tiers::with(model, Engine::Auto, thresholds);
        // Copies fill 64 KiB of the code space, so that every jump lands in the program.
        let code: Vec<_> = program.iter().copied().cycle().take(0x10000).collect();
        tiers.both(|machine| poke(machine, machine.code(), origin(machine), &code));
        let (snapshot, mut instructions) = (tiers.interpreted.state().clone(), 0);
        // The second time round meets the code that the first has compiled.
        for _ in 0..2 {
            tiers.both(|machine| machine.restore(&snapshot));
            tiers.run_disturbed(&runs, disturb);
            instructions += tiers.compiled.counters().instructions;
        }
        let (regions, compiled) = (&tiers.statistics, tiers.compiled.compiled_instructions());
        let counts = [regions.installed.get(), regions.joined.get(), regions.outdated.get(), compiled, instructions];
        totals.update(|totals| std::array::from_fn(|n| totals[n] + counts[n]));
    });
    let [installed, joined, outdated, compiled, all] = totals.get();
    let name = model.names[0];
    println!(
        "{name}: {installed} regions ({joined} joined, {outdated} more outdated) ran {compiled} of {all} instructions"
    );
    assert!(
        installed >= u64::from(cases) && compiled > 100 * u64::from(cases),
        "too little was compiled for the {name}"
    );
    [installed, joined, outdated]
}

fn check_family(family: &Family, cases: u32) {
    let counts: Vec<_> = family.models.iter().map(|model| check(model, cases)).collect();
    let seen = [0, 1, 2].map(|kind| counts.iter().any(|counts| counts[kind] > 0));
    assert_eq!(seen, [true; 3], "some kind of region never came about");
}

#[test]
fn the_8051_family() {
    check_family(&blessim_s51::FAMILY, 5);
}

#[test]
fn the_z80_family() {
    check_family(&blessim_z80::FAMILY, 5);
}

/// All its chips have one CPU.
#[test]
fn the_stm8() {
    check(&blessim_stm8::FAMILY.models[0], 20);
}
