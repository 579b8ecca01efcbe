//! Pins that nothing listens to are plain memory. Firmware cannot tell that from a board that sees every access.

use blessim_core::Machine;
use blessim_core::backend::Engine;
use blessim_s51::sfr::{IE, P0, P1, P2, P3, PCON, SBUF, SCON, T2CON, TCON, TH1, TL0, TL1, TMOD};
use blessim_s51::{FAMILY, ROM, SFR};
use blessim_testing::{Tiers, budget, for_all, machine, poke};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

const PORTS: [u32; 4] = [P0, P1, P2, P3];
const DEVICES: [u32; 9] = [TCON, TMOD, TL0, TL1, TH1, SCON, SBUF, IE, T2CON];

/// Moves a pin, sets a register, or mixes what one of them reads into a cell of RAM.
fn piece(registers: Vec<u32>) -> impl Strategy<Value = Vec<u8>> {
    (0..12, select(&[P1, P3, P3, P3, P0, P2][..]), select(registers), any::<u8>()).prop_map(|(sort, port, at, n)| {
        let (pin, port, at) = (port as u8 + n % 8, port as u8, at as u8);
        match sort {
            // CPL pin
            0..4 => vec![0xb2, pin],
            // XRL port,#n
            4 => vec![0x63, port, n & n >> 3 | n & 0xf0],
            // MOV C,pin; MOV A,30h; RLC A; ADDC A,#n; MOV 30h,A
            5..7 => vec![0xa2, pin, 0xe5, 0x30, 0x33, 0x34, n, 0xf5, 0x30],
            // MOV A,register; ADD A,30h; RL A; MOV 30h,A
            7..11 => vec![0xe5, if sort == 7 { port } else { at }, 0x25, 0x30, 0x23, 0xf5, 0x30],
            // MOV register,#n
            _ => vec![0x75, at, n],
        }
    })
}

fn load(machine: &mut Machine, program: &[u8]) {
    // Every handler returns at once, and the program goes round.
    poke(machine, ROM, 0, &[0x32; 0x100]);
    poke(machine, ROM, 0, &[0x02, 0x01, 0x00]);
    poke(machine, ROM, 0x100, &[program, &[0x02, 0x01, 0x00]].concat());
}

#[test]
fn plain_pins_act_as_those_that_the_board_sees() {
    for name in ["C52", "89C51R", "STC8H8K64U", "N76E003", "CH552", "EFM8BB2"] {
        let all = FAMILY.model(name).expect(name).registers().unwrap().iter();
        let sets_pins =
            |name: &str| ["M0", "M1", "_OC", "_PU", "SW", "XBR", "MDIN", "SKIP"].iter().any(|it| name.contains(it));
        let modes = all.filter(|register| sets_pins(register.name)).filter_map(|register| register.address);
        let registers = modes.filter(|&address| address < 0x100 && address != 0xd0).chain(DEVICES).collect();
        for_all(10, (vec(piece(registers), 20..80), vec(budget(), 12)), |(pieces, budgets)| {
            let mut tiers = Tiers::new(&FAMILY, name);
            let mut seen = machine(&FAMILY, name, Engine::Interpret);
            seen.with_board(|_, bus| PORTS.iter().chain(&[PCON]).for_each(|&at| bus.heed(SFR, at, 0xff, 0xff)));
            let program = pieces.concat();
            tiers.both(|machine| load(machine, &program));
            load(&mut seen, &program);
            for budget in budgets {
                tiers.run_beside(&mut seen, budget);
                for cell in PORTS.into_iter().chain(DEVICES).map(|address| SFR.cell(address)) {
                    let values = [&mut tiers.interpreted, &mut tiers.compiled].map(|machine| machine.peek(cell));
                    assert_eq!(values, [seen.peek(cell); 2], "{cell:x?} of the {name}");
                }
            }
        });
    }
}
