//! Numbers as people write them in flags, scripts and the settings of a device, and as reports show them.

use std::time::Duration;

/// Reads a number in decimal, or after `0x`, `$`, `0b` or `0`.
pub fn parse_number(text: &str) -> Option<u64> {
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', b'b' | b'B', ..] => (&text[2..], 2),
        [b'$', ..] => (&text[1..], 16),
        [b'0', ..] => (text, 8),
        _ => (text, 10),
    };
    u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
}

/// Parts a decimal number from what follows it.
pub fn split_unit(text: &str) -> (&str, &str) {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    (number, unit.trim_start())
}

/// Reads a frequency such as `32768`, `32.768k` or `12 MHz`.
pub fn parse_hertz(text: &str) -> Option<f64> {
    let (number, unit) = if text.parse::<f64>().is_ok() { (text, "") } else { split_unit(text) };
    // Scaling the text keeps 11.0592M exact.
    match unit.to_lowercase().trim_end_matches("hz") {
        "" => number.parse().ok(),
        "k" => format!("{number}e3").parse().ok(),
        "m" => format!("{number}e6").parse().ok(),
        _ => None,
    }
}

/// The same for a chip's oscillator, which must be from 1 Hz to 4 GHz.
pub fn parse_oscillator(text: &str) -> Result<f64, &'static str> {
    let hertz = parse_hertz(text).filter(|hertz| (1.0..=4e9).contains(hertz));
    hertz.ok_or("write a frequency from 1 to 4000M, such as 11.0592M")
}

/// The same for the key `clock` of a file, where people who write `12` mean megahertz.
pub fn parse_clock(text: &str) -> Result<f64, String> {
    let hertz = parse_oscillator(text.trim()).map_err(|_| "write a frequency, such as \"11.0592 MHz\"")?;
    if hertz < 1000.0 && text.trim().parse::<f64>().is_ok() {
        return Err(format!("`clock` needs a unit: write \"{hertz} MHz\", or \"{hertz} Hz\" if it is that slow"));
    }
    Ok(hertz)
}

/// Each unit's names and its nanoseconds.
const UNITS: &[(&[&str], f64)] = &[
    (&["ns", "nsec"], 1.0),
    (&["us", "usec", "µs", "μs"], 1e3),
    (&["ms", "msec"], 1e6),
    (&["s", "sec"], 1e9),
    (&["min"], 60e9),
    (&["h"], 3600e9),
];

/// Reads a time such as `100 ms` or `0.5s`.
pub fn parse_time(text: &str) -> Result<Duration, String> {
    let (number, unit) = split_unit(text.trim());
    let time = number.parse().ok().and_then(|number| span(number, unit));
    time.ok_or_else(|| format!("`{text}` is not a time; write a number and one of ns, us, ms, s, min or h"))
}

/// So many of `unit`, if that is a unit of time.
pub fn span(number: f64, unit: &str) -> Option<Duration> {
    let (_, nanoseconds) = UNITS.iter().find(|(names, _)| names.contains(&unit))?;
    Some(Duration::from_nanos((number * nanoseconds).round() as u64))
}

/// Adds so many hex digits of a value to a text. It is several times as fast as `format!`.
pub fn push_hex(text: &mut String, value: u32, digits: usize) {
    text.extend((0..digits).rev().map(|n| char::from(b"0123456789abcdef"[(value >> (4 * n) & 15) as usize])));
}

/// Values in hex, each with so many digits and after a space.
pub fn hex_row(values: impl Iterator<Item = u32>, digits: usize) -> String {
    let mut text = String::with_capacity(64);
    for value in values {
        text.push(' ');
        push_hex(&mut text, value, digits);
    }
    text
}
