//! No CPU and no device, however wrong, takes compiled code outside its memory.

use std::panic::{self, AssertUnwindSafe};

use blessim_core::backend::Engine;
use blessim_core::{Bus, Clocks, Goal, Machine, Setup, Wiring};
use blessim_jit::Thresholds;
use blessim_testing::toy::{self, A, ADD, BAD_REGISTER, BAD_SPACE, CODE, DATA, Device, JUMP, OUT, STORE};
use blessim_testing::{Budget, Tiers, poke};

/// Counts in A, and gives each value to the device and to memory.
const LOOP: [u8; 12] = [ADD, 1, OUT, 0, STORE, 0, JUMP, 0, ADD, 1, JUMP, 0];

/// Compiled code has run the loop, and memory has two pages.
fn warmed_up<D: Device>() -> Tiers {
    let mut tiers = Tiers::with(toy::model::<D>(), Engine::Compile, Thresholds::default());
    tiers.both(|machine| poke(machine, CODE, 0, &LOOP));
    tiers.both(|machine| machine.decode(DATA, 0x80..0x100, DATA.home(0)));
    tiers.run(Budget::Instructions(400));
    assert!(tiers.compiled.compiled_instructions() > 100);
    tiers
}

/// Splits the pages, so that the map frees its table, and starts one at the last byte of memory.
fn split_pages(bus: &mut Bus) {
    bus.decode(DATA, 1..2, DATA.home(0xff));
}

#[test]
fn a_device_can_change_the_map_under_compiled_code() {
    #[derive(Clone, Default)]
    struct Splits;

    impl Device for Splits {
        fn write(&mut self, bus: &mut Bus, value: u8) {
            if value == 0xc0 {
                split_pages(bus);
            }
        }
    }
    warmed_up::<Splits>().run(Budget::Instructions(3000));
}

#[test]
fn a_device_that_hides_a_change_of_the_map_leaves_compiled_code_on_the_old_one() {
    #[derive(Clone, Default)]
    struct Hides;

    impl Device for Hides {
        fn write(&mut self, bus: &mut Bus, value: u8) {
            if value == 0xc0 {
                let before = Wiring::clone(bus.wiring);
                split_pages(bus);
                *bus.wiring = before;
            }
        }
    }
    let mut machine = warmed_up::<Hides>().compiled;
    let before = machine.compiled_instructions();
    machine.run(&Goal { instructions: 1000, ..Goal::OPEN });
    assert!(machine.compiled_instructions() > before + 400);
    // With the new table and the old size of page, these would lie beyond the end of memory.
    assert!(machine.state().bytes()[DATA.home(0x40)..DATA.home(0x70)].iter().copied().eq(0xc0..0xf0));
}

#[test]
fn a_panic_in_a_device_comes_out_of_compiled_code() {
    /// Fails from its 10,000th write on.
    #[derive(Clone, Default)]
    struct Panics(u32);

    impl Device for Panics {
        fn write(&mut self, bus: &mut Bus, _: u8) {
            self.0 += 1;
            if self.0 >= 10_000 {
                panic::panic_any((self.0, bus.pc, bus.now));
            }
        }
    }
    for engine in [Engine::Compile, Engine::Auto] {
        let thresholds =
            Thresholds { patience: 100, review_interval: 20, install_after: Some(1), ..Thresholds::default() };
        let mut tiers = Tiers::with(toy::model::<Panics>(), engine, thresholds);
        tiers.both(|machine| poke(machine, CODE, 0, &LOOP));
        (0..36).for_each(|_| _ = tiers.run(Budget::Instructions(1000)));
        // By now it is compiled code that calls the device.
        let before = tiers.compiled.compiled_instructions();
        tiers.run(Budget::Instructions(1000));
        assert!(tiers.compiled.compiled_instructions() > before + 800, "{engine:?}");

        let [expected, got] = [tiers.interpreted, tiers.compiled].map(|mut machine| {
            let panic = panic::catch_unwind(AssertUnwindSafe(|| machine.run(&Goal::OPEN))).unwrap_err();
            let payload = *panic.downcast::<(u32, u32, Clocks)>().expect("the panic is the device's own");
            (payload, machine.state().regs[A], machine.state().bytes().to_vec())
        });
        // Nothing has run after the first panic.
        assert_eq!((got.0.0, &got), (10_000, &expected), "{engine:?}");
    }
}

#[test]
fn code_that_cannot_be_compiled_is_left_to_the_interpreter() {
    let thresholds = Thresholds { patience: 100, install_after: Some(1), ..Thresholds::default() };
    for (bad, engine) in
        [BAD_REGISTER, BAD_SPACE].into_iter().flat_map(|bad| [(bad, Engine::Compile), (bad, Engine::Auto)])
    {
        let Tiers { interpreted, compiled, statistics } = Tiers::with(toy::model::<()>(), engine, thresholds);
        // A stays even, so the faulty way through the instruction is never taken.
        let [expected, got] = [interpreted, compiled].map(|mut machine| {
            poke(&mut machine, CODE, 0, &[ADD, 2, bad, 0, STORE, 0, JUMP, 0, ADD, 2, JUMP, 0]);
            assert_eq!(machine.run(&Goal::until(Clocks(2_000_000))), []);
            (machine.counters(), machine.state().regs, machine.state().bytes().to_vec())
        });
        assert_eq!(got, expected);
        assert_eq!((statistics.failed.get(), statistics.installed.get()), (1, 0), "{bad} on {engine:?}");
    }
}

#[test]
fn compiled_code_follows_a_snapshot_of_another_size() {
    let mut other = Machine::new(toy::model::<()>(), Setup::default());
    poke(&mut other, CODE, 0, &LOOP);
    let small = other.state().clone();
    other.add_chip("more", 0x100);
    other.decode(DATA, 0..0x100, DATA.homes().end);
    let mut tiers = warmed_up::<()>();
    for snapshot in [other.state(), &small, other.state()] {
        let before = tiers.compiled.compiled_instructions();
        tiers.both(|machine| machine.restore(snapshot));
        tiers.run(Budget::Instructions(900));
        assert!(tiers.compiled.compiled_instructions() > before);
    }
}
