//! Parts see the same, and answer the same, however the firmware is run.

use std::sync::Arc;

use blessim::FAMILIES;
use blessim_core::backend::Engine;
use blessim_core::circuit::{Act, Report, Value};
use blessim_core::{Clocks, Family, Goal, Machine, Setup, Time};
use blessim_parts::BoardPlan;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::console::Desk;
use crate::support::{for_all, poke};

/// The firmware writes `OUT` and reads `IN`. The first two parts are pressed, and move pins by themselves.
const PARTS: &str = r#"
remote = { part = "nec-remote", pin = "IN2" }
key = { part = "button", pin = "IN3", bounce = "2 ms" }
lcd = { part = "hd44780", rs = "OUT0", e = "OUT1", data = "OUT4-7", strict = true }
thermo = { part = "ds18b20", dq = "OUT2", strict = true }
eeprom = { part = "24c02", scl = "OUT3", sda = "OUT4", strict = true }
keys = { part = "keypad", rows = "OUT5-6", columns = "IN4-5", labels = ["12", "34"] }
"#;

/// A chip with such wires, and the pieces of which programs for it are made.
struct Subject {
    chip: &'static str,
    /// What stands for `OUT` and for `IN`, and the parts that those need.
    wires: [&'static str; 3],
    /// The first address, and the vectors and the set-up from there on.
    start: (u32, Vec<u8>),
    /// With a bit's number and a byte: toggles a pin, writes the port, waits for a pin, and sums the inputs.
    pieces: fn(u8, u8) -> [Vec<u8>; 4],
    /// The opcode of a jump, and whether its address has the high byte first.
    jump: (u8, bool),
}

fn s51(chip: &'static str) -> Subject {
    // INT0's handler counts in R7. Its pin is the remote control's.
    let code = vec![0x80, 0x03, 0x00, 0x0f, 0x32, 0x75, 0xa8, 0x81, 0xd2, 0x88];
    let pieces = |bit, byte| {
        [
            vec![0xb2, 0x90 + bit],
            vec![0x75, 0x90, byte],
            vec![0x20 + (byte & 0x10), 0xb2 + bit % 2, 0xfd],
            vec![0x25, 0xb0],
        ]
    };
    Subject { chip, wires: ["P1.", "P3.", ""], start: (0, code), pieces, jump: (0x02, true) }
}

fn z80() -> Subject {
    let ports = "out = { part = '74hc573', at = 'ports[0]' }\nin = { part = '74hc245', at = 'ports[0]' }";
    let pieces = |bit: u8, byte| {
        let wait = vec![0xdb, 0, 0xe6, 4 << bit % 2, 0x20 + (byte & 8), 0xfa];
        [vec![0x78, 0xee, 1 << bit, 0x47, 0xd3, 0], vec![0x3e, byte, 0xd3, 0], wait, vec![0xdb, 0, 0x81, 0x4f]]
    };
    Subject { chip: "z80", wires: ["out.Q", "in.A", ports], start: (0, vec![0]), pieces, jump: (0xc3, false) }
}

fn stm8() -> Subject {
    // The vector of the reset, and port B as outputs.
    let code = vec![0x82, 0, 0x80, 4, 0x35, 0xff, 0x50, 0x07];
    let pieces = |bit: u8, byte| {
        let wait = vec![0x72, 4 + bit % 2 * 2 + (byte & 1), 0x50, 0x10, 0xfb];
        [vec![0x90, 0x10 + 2 * bit, 0x50, 0x05], vec![0x35, byte, 0x50, 0x05], wait, vec![0xcb, 0x50, 0x10]]
    };
    Subject { chip: "STM8S208", wires: ["PB", "PD", ""], start: (0x8000, code), pieces, jump: (0xcc, true) }
}

impl Subject {
    fn machine(&self, choices: &[(usize, u8, u8)], engine: Engine) -> Machine {
        let (_, model) = Family::of_chip(FAMILIES, self.chip, "".as_ref()).unwrap();
        let setup = Setup { backend: blessim::backend(engine), frequency: Some(2e6), ..Setup::default() };
        let (mut machine, [out, input, ports]) = (Machine::new(model, setup), self.wires);
        let board = PARTS.replace("OUT", out).replace("IN", input) + ports;
        BoardPlan::parse(board, "board").unwrap().wire(&mut machine).unwrap();
        let (start, mut code) = self.start.clone();
        let again = (start + code.len() as u32) as u16;
        code.extend(choices.iter().flat_map(|&(kind, bit, byte)| (self.pieces)(bit, byte)[kind].clone()));
        code.push(self.jump.0);
        code.extend(if self.jump.1 { again.to_be_bytes() } else { again.to_le_bytes() });
        let space = machine.code();
        poke(&mut machine, space, start, &code);
        machine.reset();
        machine
    }
}

/// All that can be seen of a run: where it ends, and what the parts have reported.
type Seen = (String, Vec<(Time, usize, Report)>);

/// Runs for some thousands of clocks after each press and release, so many instructions at a time.
fn play(machine: &mut Machine, stride: u64) -> Seen {
    let mut reports = Vec::new();
    for turn in 0..12u64 {
        let (part, is_down) = (turn as usize % 2, turn % 4 < 2);
        let key = (part == 0).then_some(Value::Int(turn as i64));
        machine.act_on_part(part, Arc::new(Act::Press { key, is_down })).unwrap();
        let end = Clocks((turn + 1) * 9_000);
        while machine.counters().clocks < end {
            let instructions = machine.counters().instructions.saturating_add(stride);
            machine.run(&Goal { instructions, ..Goal::until(end) });
        }
        machine.inspect(|board, bus| board.sync(bus));
        reports.extend(machine.drain_reports());
    }
    (format!("{:?}", (machine.pc(), machine.counters(), machine.registers())), reports)
}

#[test]
fn every_engine_and_every_way_of_running_agree() {
    let choices = || vec((select(&[0, 0, 0, 1, 1, 2, 3][..]), 0..8u8, any::<u8>()), 8..40);
    for subject in [s51("8052"), s51("STC15F2K60S2"), z80(), stm8()] {
        let reported = std::cell::Cell::new(0);
        for_all(6, choices(), |choices| {
            // One instruction at a time, no wait is skipped.
            let expected = play(&mut subject.machine(&choices, Engine::Interpret), 1);
            for engine in [Engine::Interpret, Engine::Compile, Engine::Auto] {
                let mut machine = subject.machine(&choices, engine);
                let start = machine.state().clone();
                assert_eq!(play(&mut machine, u64::MAX), expected, "{} on {engine:?}", subject.chip);
                machine.restore(&start);
                assert_eq!(play(&mut machine, 97), expected, "{} from a snapshot", subject.chip);
            }
            reported.set(reported.get() + expected.1.len());
        });
        assert!(reported.get() > 10, "the parts of {} hardly took part", subject.chip);
    }
}

#[test]
fn a_z80_has_interrupt_pins_and_devices_and_its_pins_are_recorded_and_played() {
    // IM 1; EI; for ever, copy port 0x10 to port 0x10. The handlers count in D and E, and that of INT sends D.
    let desk = Desk::with("ed 56 fb db 10 d3 10 18 fa");
    desk.image("handlers.ihx", 0x38, "14 3e 03 d3 80 3e 15 d3 80 7a d3 81 ed 4d");
    desk.image("nmi.ihx", 0x66, "1c ed 45");
    desk.write(
        "board.toml",
        "out = { part = '74hc573', at = 'ports[0x10]' }\nin = { part = '74hc245', at = 'ports[0x10]' }\n\
         uart = { part = 'acia', at = 'ports[0x80]' }\n\
         int = { part = 'button', pin = 'INT' }\nnmi = { part = 'button', pin = 'NMI' }\n",
    );
    desk.write("in.vcd", "$timescale 1 us $end $var wire 1 ! in.A3 $end $enddefinitions $end #100 0! #300 1!");
    let script = "expr DE=0x4000\nset hw vcd input \"in.vcd\"\nset hw vcd start\nset hw vcd new 1\n\
                  set hw vcd[1] output \"out.vcd\"\nset hw vcd[1] add out.Q3\nset hw vcd[1] start\nrun for 1 ms\n\
                  press nmi for 1 ms\npress nmi for 1 ms\npress int for 1 ms\nassert DE == 0x4102\n";
    let ran = desk.run("blessim z80 -q -X 4M --board board.toml -S out=serial fw.ihx handlers.ihx nmi.ihx", script);
    assert_eq!((ran.status, &*desk.read("serial")), (0, "A"), "{}", ran.stdout);
    let recorded = desk.read("out.vcd");
    assert!(recorded.starts_with("$timescale 10ns $end") && recorded.contains(" out.Q3 "), "{recorded}");
    // The loop takes 8.5 µs.
    let stamps: Vec<u32> = recorded.lines().filter_map(|line| line.strip_prefix('#')?.parse().ok()).collect();
    assert!(matches!(stamps[stamps.len() - 3..], [10_000..11_200, 30_000..31_200, _]), "{recorded}");
}

#[test]
fn a_baseline_in_picoseconds_keeps_its_scale() {
    // CPL P1.0, for ever.
    let desk = Desk::new();
    std::fs::create_dir_all(desk.path("tests/s51/pin")).unwrap();
    desk.image("tests/s51/pin/fw.ihx", 0, "b2 90 80 fc");
    desk.write("blessim.toml", "echo = false");
    let script = "set hw vcd output \"out/pin.vcd\"\nset hw vcd add P1.0\nset hw vcd start\nstep 10\n";
    desk.write("tests/s51/pin/test.cmd", format!("set hw vcd timescale 1 ps\n{script}"));
    desk.run("blessim test --bless", "").shows(&["pin.vcd"]);
    desk.write("tests/s51/pin/test.cmd", script);
    desk.run("blessim test", "").shows(&["ok: 1 passed"]);
    std::fs::remove_file(desk.path("baselines/s51/pin/pin.vcd")).unwrap();
    desk.run("blessim test --bless", "");
    assert!(desk.read("baselines/s51/pin/pin.vcd").starts_with("$timescale 100ns $end"));
}

#[test]
fn a_z80s_device_needs_ports_of_its_own() {
    let desk = Desk::new();
    for (family, at, message) in [
        ("z80", "rom[0x80]", "board.toml:2: [uart] can only sit at a Z80's ports"),
        ("z80", "ports[0x80]", "board.toml:3: [out] and [uart] both sit at this address"),
        ("s51", "ports[0x80]", "board.toml:2: this chip has no `ports`"),
    ] {
        let others = "out = { part = '74hc573', at = 'ports[0x87]' }";
        desk.write("board.toml", format!("\nuart = {{ part = '16550', at = '{at}' }}\n{others}"));
        desk.run(&format!("blessim {family} --board board.toml"), "").fails(2, message);
    }
}

#[test]
fn curly_quotes_in_a_suites_settings_are_named() {
    let desk = Desk::new();
    desk.write("blessim.toml", "board = “board.toml”");
    desk.run("blessim test", "").fails(2, "blessim.toml:1: write straight quotes");
}

/// Runs a script on an STM8S103 at 2 MHz, whose firmware starts with `code` and then loops.
fn on_stm8(board: &str, code: &str, script: &str) {
    let desk = Desk::new();
    desk.image("fw.ihx", 0x8000, &format!("{code} 20 fe"));
    desk.write("board.toml", board);
    desk.run("blessim stm8 -q -t S103 --board board.toml fw.ihx", script).shows(&[]);
}

#[test]
fn an_stm8s_uart_sends_and_checks_parity() {
    // The values of CR1 are M and PCEN, without and with PS, and PCEN alone.
    for (control, format, other) in [(0x14, "8E1", "8O1"), (0x16, "8O1", "8E1"), (0x04, "7E1", "7O1")] {
        let line = |name, format| format!("[{name}]\npart = 'serial'\ntx = 'PD5'\nrx = 'PD6'\nformat = '{format}'\n");
        let script = format!(
            "UART1_BRR1 = 13\nUART1_CR1 = {control}\nUART1_CR2 = 0x0c\nUART1_DR = 'C'\nrun for 5 ms\n\
             assert same.text == \"C\" && other.text == \"\"\n\
             same.send = \"a\"\nrun for 2 ms\nassert UART1_RXNE && !UART1_PE && (UART1_DR & 0x7f) == 'a'\n\
             UART1_SR = 0\nother.send = \"a\"\nrun for 2 ms\nassert UART1_RXNE && UART1_PE\n"
        );
        on_stm8(&(line("same", format) + &line("other", other)), "", &script);
    }
}

#[test]
fn an_stm8s_i2c_unit_sends_an_address_of_ten_bits() {
    // To a slave with seven bits, the header 0xf2 is the address 0x79, and the low byte sets its pointer.
    let board = "[slave]\npart = 'i2c-registers'\nscl = 'PB4'\nsda = 'PB5'\naddress = 0x79";
    let code = [
        "35 0a 52 1b  35 01 52 10  35 01 52 11", // CCRL, PE and START.
        "72 01 52 17 fb  35 f2 52 16",           // Wait for SB, and send the header.
        "72 07 52 17 fb  35 34 52 16",           // Wait for ADD10, and send the low byte.
        "72 03 52 17 fb  c6 52 19  35 5a 52 16", // Wait for ADDR, read SR3, and send data.
        "72 05 52 17 fb  35 02 52 11",           // Wait for BTF, and stop.
    ];
    on_stm8(board, &code.join(" "), "run for 2 ms\nassert slave.registers[0x34] == 0x5a && I2C_SR3 == 0\n");
}
