//! Random firmware works the devices. Neither the tier nor who looks on may make a difference.

use std::path::Path;

use blessim_core::backend::Engine;
use blessim_core::{Clocks, Goal, Machine, Output};
use blessim_stm8::FAMILY;
use blessim_stm8::cpu::ROM;
use blessim_testing::{Tiers, budget, for_all, machine, named, poke};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

const CHIPS: [&str; 3] = ["STM8S103F3", "STM8S105K4", "STM8S208MB"];
/// The devices that one program uses, by the starts of their registers' names.
const GROUPS: [&[&str]; 7] = [
    &["TIM1_", "PC_"],
    &["TIM2_", "TIM4_", "PD_", "EXTI", "ITC_"],
    &["UART", "PD_", "CLK_CKDIVR", "CLK_PCK"],
    &["SPI_", "PC_", "TIM1_CR1"],
    &["I2C_", "PB_"],
    &["ADC_C", "ADC_DR", "ADC_DB2", "TIM1_CR", "TIM1_ARR", "PB_", "PC_"],
    &["CLK_", "AWU_", "BEEP", "WWDG", "IWDG", "FLASH", "TIM2_CR1", "TIM2_CNTR", "PD_IDR"],
];

/// A few instructions that use one of some registers.
fn piece(registers: Vec<u32>) -> impl Strategy<Value = Vec<u8>> {
    let value = prop_oneof![any::<u8>(), 0..8u8, select(&[0x0c, 0x11, 0x30, 0x44, 0x60, 0x80, 0xcc][..])];
    (0..10, select(registers), value).prop_map(|(sort, register, value)| {
        let [.., high, low] = register.to_be_bytes();
        match sort {
            // MOV register,#value
            0..5 => vec![0x35, value, high, low],
            // LD A,0; RLC A; XOR A,register; LD 0,A
            5..8 => vec![0xb6, 0, 0x49, 0xc8, high, low, 0xb7, 0],
            // LDW X,#count; DECW X; JRNE back
            8 => vec![0xae, value & 3, value | 1, 0x5a, 0x26, 0xfd],
            _ => vec![0x9a],
        }
    })
}

fn program(chip: &str, group: &[&str]) -> impl Strategy<Value = Vec<u8>> + use<> {
    let registers = FAMILY.model(chip).unwrap().registers().unwrap().iter();
    let used = registers.filter(|register| group.iter().any(|start| register.name.starts_with(start)));
    vec(piece(used.filter_map(|register| register.address).collect()), 40..120).prop_map(|pieces| pieces.concat())
}

fn load(machine: &mut Machine, program: &[u8]) {
    poke(machine, ROM, 0x8000, &[0x82, 0x00, 0x80, 0x90]);
    poke(machine, ROM, 0x8004, &[0x82, 0x00, 0x80, 0x80].repeat(31));
    // Every handler counts, and returns with interrupts masked.
    poke(machine, ROM, 0x8080, &[0x3c, 0x01, 0x7b, 0x01, 0xaa, 0x28, 0x6b, 0x01, 0x80]);
    poke(machine, ROM, 0x8090, &[program, &[0xcc, 0x80, 0x90]].concat());
    // Short periods, so that much happens.
    for name in ["TIM1_ARRH", "TIM1_ARRL", "TIM2_ARRH", "TIM2_ARRL"] {
        let cell = named(machine, name);
        machine.poke(cell, if name.ends_with('H') { 0 } else { 37 });
    }
    machine.wiring_mut().lines[0].incoming.extend(b"some input");
}

#[test]
fn both_tiers_agree() {
    for (chip, group) in CHIPS.into_iter().cycle().zip(GROUPS) {
        for_all(3, (program(chip, group), vec((budget(), any::<u32>()), 20)), |(program, runs)| {
            let mut tiers = Tiers::new(&FAMILY, chip);
            tiers.both(|machine| load(machine, &program));
            let pins = ["pb_pins", "pc_pins", "pd_pins"].map(|name| named(&mut tiers.interpreted, name));
            tiers.run_disturbed(&runs, |machine, n| machine.poke(pins[n as usize % 3], n >> 8 & 0xff));
            assert!(tiers.compiled.compiled_instructions() > 0);
        });
    }
}

/// Devices that are left alone work out long spans at once. With their pins observed, they go edge by edge.
#[test]
fn looking_on_changes_nothing() {
    const END: u64 = 30_000;
    for (chip, group) in CHIPS.into_iter().cycle().skip(1).zip(GROUPS) {
        for_all(6, (program(chip, group), 50..3000u64), |(program, stride)| {
            let [alone, watched] = [END, stride].map(|stride| {
                let mut machine = machine(&FAMILY, chip, Engine::Interpret);
                load(&mut machine, &program);
                if stride != END {
                    machine.wiring_mut().observed = ["PB", "PC", "PD"].map(|name| named(&mut machine, name)).into();
                }
                while machine.counters().clocks.0 < END {
                    machine.run(&Goal::until(Clocks(END.min(machine.counters().clocks.0 + stride))));
                }
                let hardware = machine.inspect(|board, bus| board.hardware(bus));
                let sent: Vec<_> =
                    machine.drain_events().filter(|it| matches!(it.output, Output::Serial { .. })).collect();
                let reports: String = hardware.into_iter().map(|device| device.report).collect();
                (machine.counters(), [0, 1].map(|address| machine.peek(ROM.cell(address))), sent, reports)
            });
            assert_eq!(alone, watched);
        });
    }
}

#[test]
fn chips_are_found_by_their_part_numbers() {
    let sizes =
        |name| FAMILY.choose(name, Path::new("")).map(|model| (model.sizes().flash.unwrap().len(), model.sizes().ram));
    assert_eq!(sizes("stm8s103f2p6"), Ok((4096, Some(1024))));
    assert_eq!(sizes("STM8S105C6T6TR"), Ok((32_768, Some(2048))));
    assert_eq!(sizes("STM8AF5288TCY"), Ok((65_536, Some(6144))));
    for name in ["STM8L152C6", "L15x46", "LDISC", "L"] {
        assert!(sizes(name).unwrap_err().contains("not modelled"), "{name}");
    }
    assert!(sizes("STM8L051F3").unwrap_err().contains("the STM8L"));
}

#[test]
fn plain_pins_act_as_those_that_the_board_sees() {
    const OUTPUTS: [u32; 3] = [0x5005, 0x500a, 0x500f];
    // BCPL ODR,#bit
    let toggle = (select(&OUTPUTS[..]), 0..8u8).prop_map(|(at, bit)| vec![0x90, 0x10 + 2 * bit, 0x50, at as u8]);
    for group in GROUPS {
        let registers = FAMILY.model(CHIPS[0]).unwrap().registers().unwrap().iter();
        let used = registers.filter(|register| group.iter().any(|start| register.name.starts_with(start)));
        let pieces = vec(prop_oneof![piece(used.filter_map(|it| it.address).collect()), toggle.clone()], 60..160);
        for_all(4, (pieces, vec(budget(), 12)), |(pieces, budgets)| {
            let (mut tiers, mut seen) = (Tiers::new(&FAMILY, CHIPS[0]), machine(&FAMILY, CHIPS[0], Engine::Interpret));
            seen.with_board(|_, bus| OUTPUTS.iter().for_each(|&at| bus.heed(ROM, at, 0xff, 0xff)));
            tiers.both(|machine| load(machine, &pieces.concat()));
            load(&mut seen, &pieces.concat());
            budgets.iter().for_each(|&budget| tiers.run_beside(&mut seen, budget));
        });
    }
}
