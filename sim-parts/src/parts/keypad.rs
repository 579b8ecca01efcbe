//! A matrix of keys.

use std::sync::Arc;

use blessim_core::Time;
use blessim_core::circuit::{Io, Nets, Part, Value, Wire};

use crate::board_file::{Error, Keys, Kind};
use crate::contacts::{BOUNCE, Contacts};
use crate::values;

pub static KIND: Kind = Kind {
    names: &["keypad"],
    about: "A matrix of keys, for `press keys \"5\"`. A key joins its row to its column, so firmware can scan either, \
            and three keys at the corners of a rectangle look like four.",
    keys: &[
        ("rows", "Up to 16 wires, from the top"),
        ("columns", "Up to 16 wires, from the left. Put `!` on the rows or the columns if resistors pull them down"),
        (
            "labels",
            "A text for each row, with a character for each key or with spaces between longer names. Left out: \
             `[\"123A\", \"456B\", \"789C\", \"*0#D\"]`, as far as there are wires",
        ),
        BOUNCE,
    ],
    values: &[("labels", "The keys' names, as a list for each row")],
    outputs: &[],
    example: "rows = \"P1.0-3\"\ncolumns = \"P1.4-7\"",
    build,
};

#[derive(Clone)]
struct Keypad {
    rows: Vec<Wire>,
    columns: Vec<Wire>,
    labels: Arc<[Vec<String>]>,
    released: Contacts,
    /// The keys that are down or bouncing, each with its row and its column.
    active: Vec<(Wire, Wire, Contacts)>,
    /// The nets that it pulls low.
    pulled: Nets,
}

fn build(keys: &mut Keys) -> Result<Box<dyn Part>, Error> {
    let (rows, columns) = (keys.wires("rows", 1..=16)?, keys.wires("columns", 1..=16)?);
    let split = |row: &str| -> Vec<String> {
        let is_words = row.contains(' ') || columns.len() == 1;
        if is_words { row.split_whitespace().map(Into::into).collect() } else { row.chars().map(Into::into).collect() }
    };
    let labels: Vec<Vec<String>> = match keys.value("labels")? {
        None => {
            let usual = ["123A", "456B", "789C", "*0#D"].iter().take(rows.len());
            usual.map(|row| row.chars().take(columns.len()).map(Into::into).collect()).collect()
        }
        Some(Value::List(given)) => (given.iter())
            .map(|row| match row {
                Value::List(names) => names.iter().filter_map(label).collect(),
                _ => split(&label(row).unwrap_or_default()),
            })
            .collect(),
        Some(_) => Vec::new(),
    };
    if labels.len() != rows.len() || labels.iter().any(|row| row.len() != columns.len()) {
        let wanted = format!("`labels` needs {} rows of {} keys each", rows.len(), columns.len());
        return Err(keys.error("labels", wanted));
    }
    let all = labels.concat();
    if let Some((_, twice)) = all.iter().enumerate().find(|&(n, name)| all[..n].contains(name)) {
        return Err(keys.error("labels", format!("two keys have the label `{twice}`")));
    }
    let released = Contacts::from_keys(keys)?;
    Ok(Box::new(Keypad { rows, columns, labels: labels.into(), released, active: Vec::new(), pulled: 0 }))
}

fn label(value: &Value) -> Option<String> {
    match value {
        Value::Text(text) => Some(text.clone()),
        Value::Int(number) => Some(number.to_string()),
        _ => None,
    }
}

impl Keypad {
    fn wires(&self) -> impl Iterator<Item = Wire> {
        self.rows.iter().chain(&self.columns).copied()
    }

    /// `nets`, and every net that is joined to one of them through closed keys.
    fn spread(&self, now: Time, mut nets: Nets) -> Nets {
        for _ in &self.active {
            for (row, column, _) in self.active.iter().filter(|(.., contacts)| contacts.are_closed(now)) {
                let pair = row.nets() | column.nets();
                nets |= if nets & pair != 0 { pair } else { 0 };
            }
        }
        nets
    }

    /// The nets to pull low. Wires with `!` are low unless a key joins them to a wire that is driven high.
    fn nets_to_pull(&self, io: &Io) -> Nets {
        let nets_where =
            |test: &dyn Fn(Wire) -> bool| self.wires().filter(|&w| test(w)).fold(0, |nets, w| nets | w.nets());
        // Ground is the supply through an inverter, and no sign of a resistor that pulls down.
        match nets_where(&|wire| wire.is_inverted() && wire != Wire::LOW) {
            0 => {
                let sources = nets_where(&|wire| !io.is_high(wire)) & !self.pulled;
                self.spread(io.now, sources) & !sources
            }
            pulled_down => pulled_down & !self.spread(io.now, nets_where(&|wire| io.is_on(wire)) & !pulled_down),
        }
    }
}

impl Part for Keypad {
    fn start(&mut self, io: &mut Io) {
        self.changed(io);
    }

    fn changed(&mut self, io: &mut Io) {
        let now = io.now;
        self.active.retain(|(.., contacts)| contacts.is_pressed || contacts.next_change(now) != Time::NEVER);
        io.listen(self.active.iter().fold(0, |nets, (row, column, _)| nets | row.nets() | column.nets()));
        let pulled = self.nets_to_pull(io);
        for wire in self.wires() {
            io.drive(wire, (pulled & wire.nets() != 0) == wire.is_inverted());
        }
        // Only after letting go of a net can it see whether the chip pulls that low too.
        let has_let_go = std::mem::replace(&mut self.pulled, pulled) & !pulled != 0;
        let bounces = self.active.iter().map(|(.., contacts)| contacts.next_change(now)).min();
        io.wake_at(if has_let_go { now } else { bounces.unwrap_or(Time::NEVER) });
    }

    fn wake(&mut self, io: &mut Io) {
        self.changed(io);
    }

    fn get(&self, _: Time, name: &str) -> Option<Value> {
        (name == "labels").then(|| Value::List(self.labels.iter().cloned().map(values::texts).collect()))
    }

    fn press(&mut self, io: &mut Io, key: Option<&Value>, is_down: bool) -> Result<(), String> {
        if key.is_none() && !is_down {
            self.active.iter_mut().for_each(|(.., contacts)| contacts.press(io.now, false));
        } else {
            let (all, wanted) = (self.labels.concat(), key.and_then(label));
            let Some(n) = all.iter().position(|name| Some(name) == wanted.as_ref()) else {
                return Err(format!("name one of its keys: {}", all.join(" ")));
            };
            let (row, column) = (self.rows[n / self.columns.len()], self.columns[n % self.columns.len()]);
            let known = self.active.iter().position(|key| (key.0, key.1) == (row, column));
            let mut contacts = known.map_or(self.released, |known| self.active.remove(known).2);
            contacts.press(io.now, is_down);
            self.active.push((row, column, contacts));
        }
        self.changed(io);
        Ok(())
    }
}
