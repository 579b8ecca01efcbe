//! Keys, and ports that read them.

use blessim_core::circuit::Value;

use super::bench::{Bench, I2C};
use crate::testing::refusal;

const KEYPAD: &str = "[a]\npart = 'keypad'\nrows = 'P1.0-3'\n";

fn key(name: &str) -> Option<Value> {
    Some(Value::Text(name.into()))
}

fn scan(bench: &mut Bench, latch: u8) -> u8 {
    bench.set_port(1, latch);
    bench.port(1)
}

#[test]
fn a_keypad_can_be_scanned_from_either_side() {
    let mut bench = Bench::new(&format!("{KEYPAD}columns = 'P1.4-7'"));
    bench.press(Some(Value::Int(6)), true);
    for (latch, pins) in [(0xfe, 0xfe), (0xfd, 0xbd), (0xf0, 0xb0), (0x0f, 0x0d), (0xf0, 0xb0), (0, 0), (0xff, 0xff)] {
        assert_eq!(scan(&mut bench, latch), pins, "{latch:#x}");
    }
    bench.press(key("4"), true);
    bench.press(key("1"), true);
    assert_eq!(scan(&mut bench, 0xfe), 0xac, "3 seems to be down too");
    bench.press(None, false);
    assert_eq!(bench.port(1), 0xfe);
}

#[test]
fn a_keypad_may_be_pulled_down() {
    let mut bench = Bench::new(&format!("{KEYPAD}columns = '!P1.4-5'\nlabels = ['up down', 'ab', [1, 2], 'cd']"));
    bench.press(key("down"), true);
    assert_eq!([0xf1, 0xf2].map(|latch| scan(&mut bench, latch) & 0x30), [0x20, 0]);
    assert_eq!(refusal(&format!("{KEYPAD}columns = 'P2'")), "1: `labels` needs 4 rows of 8 keys each");
}

#[test]
fn keys_may_go_straight_to_ground_or_to_the_supply() {
    for (rows, columns, pins) in [("gnd", "P1.0-2", [0b111, 0b101]), ("vcc", "!P1.0-2", [0b000, 0b010])] {
        let mut bench = Bench::new(&format!("[a]\npart = 'keypad'\nrows = '{rows}'\ncolumns = '{columns}'"));
        for is_down in [false, true, false] {
            bench.press(key("2"), is_down);
            assert_eq!(bench.port(1) & 0b111, pins[usize::from(is_down)], "{rows}");
        }
    }
}

#[test]
fn a_voltage_is_on_its_own_pin_and_has_a_level() {
    let mut bench = Bench::new("[a]\npart = 'voltage'\npin = 'P1.2'\nvolts = 1.25");
    assert_eq!((bench.circuit.volts(1, 2), bench.circuit.volts(1, 3), bench.pin(0x12)), (Some(1.25), None, false));
    bench.assign("volts", Value::Int(3)).unwrap();
    assert_eq!((bench.circuit.volts(1, 2), bench.pin(0x12)), (Some(3.0), true));
    assert_eq!(bench.assign("volts", Value::Int(-1)).unwrap_err(), "`volts` must be a number from 0 to 12");
}

#[test]
fn a_button_bounces_and_settles() {
    let mut bench = Bench::new("[a]\npart = 'button'\npin = 'P1.0'\nbounce = '5 ms'");
    for is_down in [true, false] {
        bench.waveform.drain(..bench.waveform.len() - 1);
        bench.press(None, is_down);
        bench.wait_ms(5);
        assert_eq!((bench.waveform.len(), bench.pin(0x10)), (10, !is_down));
    }
}

#[test]
fn an_expander_reads_its_pins_and_interrupts_when_they_change() {
    let mut bench =
        Bench::new(&format!("[a]\npart = 'button'\npin = 'b.P3'\n[b]\npart = 'pcf8574a'\n{I2C}int = 'P3.2'"));
    bench.i2c_write(0x38, &[0x7f]);
    assert!(bench.pin(0x32));
    bench.press(None, true);
    assert!(!bench.pin(0x32));
    assert_eq!(bench.i2c_read(0x38, &[], 1), [0x77]);
    assert!(bench.pin(0x32));
}

#[test]
fn a_serial_line_hears_what_it_sends_and_loses_a_wrong_frame() {
    let line = "[a]\npart = 'serial'\nrx = 'P1.0'\ntx = 'P1.0'\nformat = '7E1'\n";
    let mut bench = Bench::new(&format!("{line}[b]\npart = 'serial'\ntx = 'P1.0'\nformat = '7O1'"));
    bench.assign("send", Value::Text("Hi\r\n\x01".into())).unwrap();
    bench.wait_ms(100);
    assert_eq!(bench.text("text"), "Hi\r\n\x01");
    assert_eq!(bench.pictures(), ["Hi", "\\x01"]);
    assert_eq!(bench.complaints().len(), 5);
}

#[test]
fn one_received_byte_can_be_changed() {
    let mut bench = Bench::new("[a]\npart = 'serial'\ntx = 'P1.0'\nreceived = 'abc'");
    bench.circuit.with_part(bench.now, 0, |part, io| part.set(io, "received", Some(1), &Value::Int(0x42))).unwrap();
    assert_eq!(bench.text("text"), "aBc");
}
