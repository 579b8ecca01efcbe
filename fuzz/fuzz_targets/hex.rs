//! Intel HEX.
#![no_main]

use blessim_core::image::Image;
use blessim_core::{Machine, Setup};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for text in [input, with_checksums(input).as_bytes()] {
        if let Ok(image) = Image::parse_hex(text, "fw.ihx".as_ref()) {
            _ = image.load(&mut Machine::new(blessim_fuzz::mcs51(), Setup::default()));
        }
    }
});

/// Takes each line of the input for the address, the type and the data of a record, which gets a right length and sum.
fn with_checksums(input: &[u8]) -> String {
    let record = |line: &[u8]| {
        let mut bytes = [&[u8::try_from(line.len().checked_sub(3)?).ok()?], line].concat();
        bytes.push(bytes.iter().fold(0, |sum: u8, &byte| sum.wrapping_sub(byte)));
        Some(bytes.iter().fold(":".to_owned(), |text, byte| text + &format!("{byte:02X}")) + "\n")
    };
    input.split(|&byte| byte == b'\n').filter_map(record).collect()
}
