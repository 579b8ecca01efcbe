//! Reading a VCD file.

use vcd::{Command, IdCode, Parser, ScopeItem};

/// In femtoseconds, the finest unit that a file can have.
pub type Time = u128;

pub struct Signal {
    pub name: String,
    pub width: u32,
    /// Each moment at which it takes a new value.
    pub changes: Vec<(Time, String)>,
}

impl Signal {
    pub fn at(&self, time: Time) -> Option<&str> {
        self.changes[..self.changes.partition_point(|change| change.0 <= time)].last().map(|change| &*change.1)
    }

    fn record(&mut self, time: Time, value: &str) {
        self.changes.pop_if(|last| last.0 == time);
        if self.changes.last().is_none_or(|last| last.1 != value) {
            self.changes.push((time, value.into()));
        }
    }
}

/// The signals of a file, and its last moment.
pub fn read(file: &[u8]) -> Option<(Vec<Signal>, Time)> {
    let mut parser = Parser::new(file);
    let header = parser.parse_header().ok()?;
    let unit = header
        .timescale
        .map_or(1_000_000, |(count, unit)| Time::from(count) * 10u128.pow(15) / Time::from(unit.divisor()));
    let (mut signals, mut waiting) = (Vec::<(IdCode, Signal)>::new(), header.items.iter().rev().collect::<Vec<_>>());
    while let Some(item) = waiting.pop() {
        match item {
            ScopeItem::Scope(scope) => waiting.extend(scope.items.iter().rev()),
            ScopeItem::Var(var) => {
                let name = format!("{}{}", var.reference, var.index.map(|index| index.to_string()).unwrap_or_default());
                let twins = signals.iter().filter(|known| known.1.name.trim_end_matches('\'') == name).count();
                signals
                    .push((var.code, Signal { name: name + &"'".repeat(twins), width: var.size, changes: Vec::new() }));
            }
            _ => {}
        }
    }
    let mut now = 0;
    for command in parser {
        let (code, value) = match command.ok()? {
            Command::Timestamp(stamp) => {
                now = Time::from(stamp).checked_mul(unit)?.max(now);
                continue;
            }
            Command::ChangeScalar(code, bit) => (code, bit.to_string()),
            Command::ChangeVector(code, bits) => (code, vector(bits.to_string())),
            Command::ChangeReal(code, number) => (code, number.to_string()),
            Command::ChangeString(code, string) => (code, string),
            _ => continue,
        };
        signals.iter_mut().filter(|signal| signal.0 == code).for_each(|signal| signal.1.record(now, &value));
    }
    Some((signals.into_iter().map(|signal| signal.1).collect(), now))
}

/// The value of a vector in hex, or `x` if no bit is known. One that is partly known or very wide stays in binary.
fn vector(bits: String) -> String {
    match u128::from_str_radix(&bits, 2) {
        Ok(number) => format!("{number:x}"),
        Err(_) if bits.bytes().all(|bit| bit == b'x') => "x".into(),
        Err(_) => bits,
    }
}

/// A moment or a span, in the unit that suits it.
pub fn spell(time: Time) -> String {
    let units = [(15, "s"), (12, "ms"), (9, "µs"), (6, "ns")];
    let (power, unit) = units.into_iter().find(|&(power, _)| time >= 10u128.pow(power)).unwrap_or((6, "ns"));
    format!(
        "{} {unit}",
        format!("{:.4}", time as f64 / 10f64.powi(power as i32)).trim_end_matches('0').trim_end_matches('.')
    )
}
