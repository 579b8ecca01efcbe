//! Memories, clocks and sensors.

use blessim_core::circuit::Value;

use super::bench::{Bench, DQ, I2C, NONE, SCL, SDA, SPI};
use crate::testing::refusal;

fn on_i2c(part: &str, keys: &str) -> Bench {
    Bench::new(&format!("[a]\npart = '{part}'\n{I2C}{keys}"))
}

#[test]
fn an_eeprom_wraps_within_a_page_and_refuses_its_address_while_it_writes() {
    let mut bench = on_i2c("24c02", "");
    assert!(bench.i2c_write(0x50, &[0x16, 1, 2, 3]));
    assert_eq!(bench.complaints(), ["a write went past the end of its page at 0x17, and on from 0x10"]);
    assert!(!bench.i2c_write(0x50, &[]));
    assert_eq!(bench.complaints(), NONE, "polling loses nothing");
    assert!(!bench.i2c_write(0x50, &[0x11, 9]));
    assert_eq!(bench.complaints(), ["a transfer was lost: the part was busy, and had not acknowledged its address"]);
    bench.wait_ms(3);
    assert_eq!(bench.i2c_read(0x50, &[0x10], 9), [3, 0xff, 0xff, 0xff, 0xff, 0xff, 1, 2, 0xff]);
    assert_eq!(bench.transactions(), ["write 0x16: 01 02 03", "read 0x10: 03 ff ff ff ff ff 01 02 ff"]);
}

#[test]
fn eeproms_share_a_bus_and_address_their_memory_by_size() {
    let mut bench = on_i2c("24c08", &format!("[b]\npart = '24c256'\n{I2C}address = 0x54\nwp = 'P2.0'"));
    assert!(
        bench.i2c_write(0x53, &[0xff, 7]) && bench.i2c_write(0x54, &[0x12, 0x34, 8]) && !bench.i2c_write(0x55, &[])
    );
    assert_eq!(bench.complaints(), ["the write at 0x1234 was lost: WP was high"]);
    bench.set(0x20, false);
    bench.i2c_write(0x54, &[0x92, 0x34, 9]);
    bench.wait_ms(5);
    assert_eq!(bench.i2c_read(0x53, &[0xff], 2), [7, 0xff]);
    assert_eq!(bench.i2c_read(0x54, &[0x12, 0x34], 1), [9]);
    assert!(matches!(bench.get("memory"), Value::Bytes(memory) if memory.len() == 1024 && memory[0x3ff] == 7));
    assert_eq!(
        refusal(&format!("[a]\npart = '24c02'\n{I2C}address = 0xa0")),
        "5: `address` must be from 0x50 to 0x57; it has seven bits, so write 0x50"
    );
}

#[test]
fn only_a_strict_part_minds_a_fast_clock() {
    for (strict, expected) in
        [(false, None), (true, Some("strict: the high time of SCL was 1 us, and must be at least 4 us"))]
    {
        let mut bench = on_i2c("ds1307", &format!("strict = {strict}"));
        bench.i2c_read(0x68, &[0], 2);
        assert_eq!(bench.complaints(), NONE);
        bench.i2c_start();
        bench.hold(SDA, true, 9);
        bench.set(SCL, true);
        bench.set(SCL, false);
        assert_eq!(bench.complaints(), Vec::from_iter(expected));
    }
}

#[test]
fn a_clock_counts_through_the_calendar() {
    for (start, seconds, registers) in [
        ("2024-02-28 23:59:58", 3, [0x01, 0x00, 0x00, 5, 0x29, 0x02, 0x24]),
        ("2023-02-28 23:59:59", 1, [0x00, 0x00, 0x00, 4, 0x01, 0x03, 0x23]),
        ("2099-12-31 23:59:59", 61, [0x00, 0x01, 0x00, 6, 0x01, 0x01, 0x00]),
        ("2000-01-01", 400 * 86_400, [0x00, 0x00, 0x00, 1, 0x04, 0x02, 0x01]),
    ] {
        let mut bench = on_i2c("ds1307", &format!("time = '{start}'"));
        bench.wait_ms(1000 * seconds);
        assert_eq!(bench.i2c_read(0x68, &[0], 7), registers, "{start}");
    }
    assert!(on_i2c("ds1307", "").assign("time", Value::Text("2023-02-29 00:00:00".into())).is_err());
}

#[test]
fn a_clock_halts_keeps_twelve_hours_and_makes_a_square_wave() {
    let mut bench = on_i2c("ds1307", "sqw = 'P3.2'\nregisters = [0x80]");
    bench.wait_ms(5000);
    assert_eq!(bench.text("time"), "2000-01-01 00:00:00");
    bench.i2c_write(0x68, &[0, 0x59, 0x59, 0x40 | 0x11, 1, 1, 1, 0, 0x10]);
    let levels = [250, 500, 500, 500].map(|ms| {
        bench.wait_ms(ms);
        bench.pin(0x32)
    });
    assert_eq!(levels, [false, true, false, true]);
    assert_eq!(bench.i2c_read(0x68, &[2], 1), [0x40 | 0x20 | 0x12]);
    assert_eq!(bench.text("time"), "2000-01-01 12:00:00");
}

#[test]
fn a_ds1302_has_bursts_write_protection_and_its_own_twelve_hours() {
    let mut bench =
        Bench::new("[a]\npart = 'ds1302'\nce = 'P1.4'\nsclk = 'P1.5'\nio = 'P1.6'\ntime = '2024-06-15 12:30:45'");
    let mut transfer = |bytes: &[u8]| -> Vec<u8> {
        let bytes: Vec<_> = bytes.iter().map(|byte| byte.reverse_bits()).collect();
        bench.spi([0x14, 0x15, 0x16, 0x16], true, &bytes)[1..].iter().map(|byte| byte.reverse_bits()).collect()
    };
    assert_eq!(transfer(&[&[0xbf][..], &[0xff; 8]].concat()), [0x45, 0x30, 0x12, 0x15, 0x06, 7, 0x24, 0]);
    for bytes in [&[0xfe, 1, 2][..], &[0xbe, 0, 0], &[0x84, 0x80 | 0x20 | 0x07], &[0x8e, 0x80], &[0xc2, 9]] {
        transfer(bytes);
    }
    assert_eq!(transfer(&[0xc3, 0xff]), [2]);
    assert_eq!(bench.text("time"), "2024-06-15 19:30:45");
    assert_eq!(bench.complaints().len(), 2, "the short burst and the protected write");
    assert_eq!(bench.transactions()[1..3], ["write ram burst: 01 02", "write clock burst: 00 00"]);
}

#[test]
fn a_thermometer_reads_85_until_it_has_converted() {
    let mut bench = Bench::new("[a]\npart = 'ds18b20'\ndq = 'P1.7'\ncelsius = -10.125");
    assert_eq!(bench.one_wire(&[0xcc, 0x44], 1), [0]);
    assert_eq!(bench.one_wire(&[0xcc, 0xbe], 9), [0x50, 0x05, 0x4b, 0x46, 0x7f, 0xff, 0x0c, 0x10, 0x1c]);
    assert_eq!(bench.complaints(), ["the temperature was read as 85 °C: the first conversion had not ended"]);
    bench.wait_ms(600);
    assert_eq!(bench.one_wire(&[0xcc, 0xbe], 2), [0x5e, 0xff]);
    bench.one_wire(&[0xcc, 0x4e, 1, 2, 0x1f], 0);
    bench.one_wire(&[0xcc, 0x44], 0);
    bench.wait_ms(76);
    assert!(bench.one_wire_bit(true));
    assert_eq!(bench.one_wire(&[0xcc, 0xbe], 5), [0x58, 0xff, 1, 2, 0x1f]);
    assert_eq!(bench.transactions()[2..], ["read: 5e ff", "write: 01 02 1f", "convert"]);
}

#[test]
fn a_search_finds_each_thermometer() {
    let part = |name, serial| {
        format!("[{name}]\npart = 'ds18b20'\ndq = 'P1.7'\nstrict = true\nserial = {serial}\ncelsius = {serial}\n")
    };
    let mut bench = Bench::new(&(part("a", 20) + &part("b", 21)));
    bench.one_wire(&[0xcc, 0x44], 0);
    bench.wait_ms(750);
    for (choice, celsius) in [(false, 20), (true, 21)] {
        bench.one_wire(&[0xf0], 0);
        let rom = (0..64).fold(0u64, |rom, n| {
            let (bit, complement) = (bench.one_wire_bit(true), bench.one_wire_bit(true));
            let bit = if bit == complement { choice } else { bit };
            bench.one_wire_bit(bit);
            rom | u64::from(bit) << n
        });
        assert_eq!(rom << 8 >> 8, celsius << 8 | 0x28);
        let command = [&[0x55][..], &rom.to_le_bytes(), &[0xbe]].concat();
        assert_eq!(bench.one_wire(&command, 2), (celsius as u16 * 16).to_le_bytes());
    }
    assert_eq!(bench.complaints(), NONE);
    bench.one_wire_reset();
    bench.hold(DQ, false, 40);
    bench.set(DQ, true);
    assert!(bench.complaints()[0].starts_with("strict: the wire was low for 40 us"));
}

#[test]
fn an_adc_gives_twelve_bits_or_eight_after_a_busy_clock() {
    let board = "[a]\npart = 'xpt2046'\ncs = 'P1.4'\ndclk = 'P1.5'\ndin = 'P1.6'\ndout = 'P1.7'\ny = 0xabd\naux = 4095\nstrict = true";
    let mut bench = Bench::new(board);
    assert_eq!(bench.spi(SPI, false, &[0x94, 0, 0xec, 0, 0]), [0, 0x55, 0xe8, 0x7f, 0x80]);
    assert_eq!(bench.transactions(), ["convert y: 2749", "convert aux: 255"]);
    assert_eq!(bench.complaints(), NONE);
}

#[test]
fn files_of_registers_move_their_address_on() {
    let mut bench = on_i2c("i2c-registers", "address = 0x1e\nsize = 4\nregisters = [1, 2, 3, 4]");
    bench.i2c_write(0x1e, &[3, 9, 8]);
    assert_eq!(bench.i2c_read(0x1e, &[], 4), [2, 3, 9, 8]);
    let mut bench = Bench::new("[a]\npart = 'spi-registers'\ncs = 'P1.4'\nsck = 'P1.5'\nmosi = 'P1.6'\nmiso = 'P1.7'");
    bench.spi(SPI, false, &[0x10, 0x15, 0x16]);
    assert_eq!(bench.spi(SPI, false, &[0x91, 0, 0]), [0xff, 0x16, 0]);
    assert_eq!(bench.transactions(), ["write 0x10: 15 16", "read 0x11: 16 00"]);
}

#[test]
fn the_number_of_a_bit_is_not_taken_for_its_mask() {
    let board = "[a]\npart = 'spi-registers'\ncs = 'P1.4'\nsck = 'P1.5'\nmosi = 'P1.6'\nread = 7";
    assert_eq!(refusal(board), "6: `read` must be the mask of one bit, such as 0x80 for bit 7");
}
