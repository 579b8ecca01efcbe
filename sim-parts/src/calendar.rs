//! The counters of a real-time clock. They do not tick: they are brought up to date when they are looked at.

use blessim_core::Time;
use blessim_core::circuit::Value;

const SECOND: u64 = 1_000_000_000;
/// In the seconds: the oscillator is stopped.
const HALT: u8 = 0x80;
/// In the hours.
const PM: u8 = 0x20;
/// The bits that each register has, besides the flag for twelve hours.
const MASKS: [u8; 7] = [0xff, 0x7f, 0x3f, 0x07, 0x3f, 0x1f, 0xff];

/// The value that every real-time clock has.
pub const TIME: (&str, &str) = (
    "time",
    "Such as `\"2024-02-29 23:59:50\"`, in the years 2000 to 2099. Setting it starts the clock, and sets the day of \
     the week, with Sunday as 1. At first it is 2000-01-01",
);

/// Seven registers in BCD: seconds, minutes, hours, day of the week, date, month and year.
#[derive(Clone, Copy)]
pub struct Calendar {
    registers: [u8; 7],
    /// The bit of the hours that makes them count to twelve.
    twelve_hours: u8,
    /// The start of the second that the registers show.
    since: Time,
}

fn from_bcd(bcd: u8) -> u64 {
    u64::from(bcd >> 4) * 10 + u64::from(bcd & 15)
}

fn to_bcd(number: u64) -> u8 {
    (number / 10 << 4 | number % 10) as u8
}

fn days_in(month: u64, year: u64) -> u64 {
    match month {
        2 => 28 + u64::from(year.is_multiple_of(4)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// Moves a counter that goes from `first` to `last`, and gives how often it has wrapped round.
fn count(register: &mut u8, steps: u64, first: u64, last: u64) -> u64 {
    if steps == 0 {
        return 0;
    }
    let (total, length) = (from_bcd(*register).min(last) + steps - first, last - first + 1);
    *register = to_bcd(first + total % length);
    total / length
}

impl Calendar {
    /// It starts on 2000-01-01, which was a Saturday.
    pub fn new(twelve_hours: u8) -> Self {
        Self { registers: [0, 0, 0, 7, 1, 1, 0], twelve_hours, since: Time::ZERO }
    }

    pub fn is_halted(&self) -> bool {
        self.registers[0] & HALT != 0
    }

    /// The start of a recent second. All others start a whole number of seconds from it.
    pub fn phase(&self) -> Time {
        self.since
    }

    /// The registers at a moment.
    pub fn read(mut self, now: Time) -> [u8; 7] {
        self.catch_up(now);
        self.registers
    }

    /// Writes a register. A write to the seconds starts that second afresh.
    pub fn write(&mut self, now: Time, register: usize, value: u8) {
        self.catch_up(now);
        self.registers[register] = value & (MASKS[register] | if register == 2 { self.twelve_hours } else { 0 });
        if register == 0 {
            self.since = now;
        }
    }

    /// The value [`TIME`], at a moment.
    pub fn get(mut self, now: Time) -> Value {
        self.catch_up(now);
        let [second, minute, _, _, date, month, year] = self.registers;
        let (hour, second) = (self.hour(), second & !HALT);
        Value::Text(format!("20{year:02x}-{month:02x}-{date:02x} {hour:02x}:{minute:02x}:{second:02x}"))
    }

    /// Sets [`TIME`]. Fields at the end of the time of day may be left out.
    pub fn set(&mut self, now: Time, value: &Value) -> Result<(), String> {
        let fields = match value {
            Value::Text(text) => text.trim().split(['-', ' ', 'T', ':']).map(|field| field.parse().ok()).collect(),
            _ => None,
        };
        let mut fields: Vec<u64> = fields.unwrap_or_default();
        fields.resize(fields.len().max(6), 0);
        match fields[..] {
            [year @ 2000..2100, month @ 1..=12, date @ 1..=31, hour @ 0..24, minute @ 0..60, second @ 0..60]
                if date <= days_in(month, year) =>
            {
                let year = year - 2000;
                let days = year * 365 + year.div_ceil(4) + (1..month).map(|m| days_in(m, year)).sum::<u64>() + date;
                let is_twelve = self.registers[2] & self.twelve_hours;
                self.registers = [second, minute, 0, (days + 5) % 7 + 1, date, month, year].map(to_bcd);
                self.registers[2] = is_twelve;
                self.set_hour(to_bcd(hour));
                self.since = now;
                Ok(())
            }
            _ => Err("`time` must be a moment from 2000 to 2099, such as \"2024-02-29 23:59:50\"".into()),
        }
    }

    pub fn catch_up(&mut self, now: Time) {
        let seconds = (now - self.since).0 / SECOND;
        if self.is_halted() || seconds == 0 {
            return;
        }
        self.since += Time(seconds * SECOND);
        let minutes = count(&mut self.registers[0], seconds, 0, 59);
        let hours = count(&mut self.registers[1], minutes, 0, 59);
        if hours == 0 {
            return;
        }
        let mut hour = self.hour();
        let days = count(&mut hour, hours, 0, 23);
        self.set_hour(hour);
        let [.., weekday, date, month, year] = &mut self.registers;
        count(weekday, days, 1, 7);
        for _ in 0..days {
            let months = count(date, 1, 1, days_in(from_bcd(*month), from_bcd(*year)));
            count(year, count(month, months, 1, 12), 0, 99);
        }
    }

    /// The hour from 0 to 23, in BCD, whether the clock counts twelve hours or 24.
    fn hour(&self) -> u8 {
        match self.registers[2] {
            hours if hours & self.twelve_hours == 0 => hours,
            hours => to_bcd(from_bcd(hours & 0x1f) % 12 + if hours & PM != 0 { 12 } else { 0 }),
        }
    }

    fn set_hour(&mut self, bcd: u8) {
        let hour = from_bcd(bcd);
        let twelve = self.twelve_hours | if hour >= 12 { PM } else { 0 } | to_bcd((hour + 11) % 12 + 1);
        self.registers[2] = if self.registers[2] & self.twelve_hours != 0 { twelve } else { bcd };
    }
}
