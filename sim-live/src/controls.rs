//! What a person can work on a board: its keys, and the values of its sensors.

use std::collections::VecDeque;
use std::sync::Arc;

use blessim_core::circuit::{Act, Value};
use blessim_core::{Machine, Time};

/// A terminal does not say when a key is let go. So a tap lasts this long, which is one frame of a remote control.
const TAP: Time = Time::ms(100);
const BETWEEN_TAPS: Time = Time::ms(60);
const SHORTCUTS: &str = "abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// A button, or a key of a keypad or a remote control.
pub struct Key {
    pub part: usize,
    /// Where it is drawn among its part's keys.
    pub row: usize,
    pub label: String,
    /// What the part calls it.
    name: Option<Value>,
    pub shortcut: Option<char>,
    pub is_down: bool,
}

/// A number that can be set.
pub struct Knob {
    pub part: usize,
    pub name: &'static str,
}

pub struct Controls {
    pub keys: Vec<Key>,
    pub knobs: Vec<Knob>,
    /// Which knob the arrows turn.
    pub chosen: usize,
    /// Whether the mouse button is down, which keeps the tapped key down.
    pub is_clicking: bool,
    /// The key that is being tapped, the keys that wait for it, and when the next step is due.
    tapped: Option<usize>,
    waiting: VecDeque<usize>,
    due: Time,
}

pub fn get(machine: &mut Machine, part: usize, name: &str) -> Option<Value> {
    let has_it = machine.circuit().layout().parts[part].values.contains(&name);
    has_it.then(|| machine.look_at_part(part, |part, now| part.get(now, name))).flatten()
}

fn set(machine: &mut Machine, knob: &Knob, value: Value) -> bool {
    machine.act_on_part(knob.part, Arc::new(Act::Set { name: knob.name, index: None, value })).is_ok()
}

/// A part's keys. A button has the value `pressed`, a remote control has `codes`, and a keypad has `labels`.
fn keys_of(machine: &mut Machine, part: usize) -> Vec<Key> {
    let key = |row, label, name| Key { part, row, label, name, shortcut: None, is_down: false };
    let mut keys = Vec::new();
    if let Some(pressed) = get(machine, part, "pressed") {
        let label = machine.circuit().layout().parts[part].name.clone();
        keys.push(Key { is_down: pressed == Value::Int(1), ..key(0, label, None) });
    } else if let Some(Value::Bytes(codes)) = get(machine, part, "codes") {
        let of_code = |(n, code): (usize, u8)| key(n / 3, format!("{code:#04x}"), Some(Value::Int(code.into())));
        keys.extend(codes.into_iter().enumerate().map(of_code));
    } else if let Some(Value::List(rows)) = get(machine, part, "labels") {
        for (row, labels) in rows.into_iter().enumerate() {
            let Value::List(labels) = labels else { continue };
            for name in labels {
                let Value::Text(label) = &name else { continue };
                keys.push(key(row, label.clone(), Some(name)));
            }
        }
    }
    keys
}

/// A key with one character on it gets that. A longer label gets one of its letters, and any other key what is left.
fn give_shortcuts(keys: &mut [Key]) {
    let choices: [fn(&Key) -> String; 3] = [
        |key| if key.label.chars().count() == 1 { key.label.to_lowercase() } else { String::new() },
        |key| if matches!(key.name, Some(Value::Int(_))) { String::new() } else { key.label.to_lowercase() },
        |_| SHORTCUTS.into(),
    ];
    for choice in choices {
        for n in 0..keys.len() {
            let is_free = |&c: &char| c.is_ascii_graphic() && keys.iter().all(|key| key.shortcut != Some(c));
            keys[n].shortcut = keys[n].shortcut.or_else(|| choice(&keys[n]).chars().find(is_free));
        }
    }
}

impl Controls {
    pub fn find(machine: &mut Machine) -> Self {
        let (mut keys, mut knobs) = (Vec::new(), Vec::new());
        for (part, info) in machine.circuit().layout().parts.clone().into_iter().enumerate() {
            keys.extend(keys_of(machine, part));
            for knob in info.values.into_iter().filter(|&name| name != "pressed").map(|name| Knob { part, name }) {
                if let Some(value @ (Value::Int(_) | Value::Float(_))) = get(machine, part, knob.name)
                    && set(machine, &knob, value)
                {
                    knobs.push(knob);
                }
            }
        }
        give_shortcuts(&mut keys);
        Self { keys, knobs, chosen: 0, is_clicking: false, tapped: None, waiting: VecDeque::new(), due: Time::ZERO }
    }

    pub fn with_shortcut(&self, typed: char) -> Option<usize> {
        let find = |shortcut| self.keys.iter().position(|key| key.shortcut == Some(shortcut));
        find(typed).or_else(|| find(typed.to_ascii_lowercase()))
    }

    pub fn press(&mut self, machine: &mut Machine, number: usize, is_down: bool) {
        let key = &mut self.keys[number];
        if key.is_down != is_down {
            let act = Act::Press { key: key.name.clone(), is_down };
            key.is_down = machine.act_on_part(key.part, Arc::new(act)).is_ok() && is_down;
        }
    }

    /// Taps a key after those that were typed before it. If it is down already, it stays down for longer.
    pub fn tap(&mut self, now: Time, number: usize) {
        if self.tapped == Some(number) && self.waiting.is_empty() {
            self.due = now + TAP;
        } else {
            self.waiting.push_back(number);
        }
    }

    /// Presses and releases the keys that were typed.
    pub fn play(&mut self, machine: &mut Machine, now: Time) {
        if now < self.due || self.is_clicking && self.tapped.is_some() && self.waiting.is_empty() {
            return;
        }
        if let Some(number) = self.tapped.take() {
            self.press(machine, number, false);
            self.due = now + BETWEEN_TAPS;
        } else if let Some(number) = self.waiting.pop_front() {
            self.press(machine, number, true);
            (self.tapped, self.due) = (Some(number), now + TAP);
        }
    }

    /// Chooses the next knob, or with -1 the one before.
    pub fn choose(&mut self, step: isize) {
        self.chosen = (self.chosen as isize + step).rem_euclid(self.knobs.len().max(1) as isize) as usize;
    }

    /// Turns the chosen knob up, or with -1 down, by the largest step that the part takes.
    pub fn turn(&self, machine: &mut Machine, direction: i8) {
        let Some(knob) = self.knobs.get(self.chosen) else { return };
        let tenths = if knob.name == "volts" { 1.0 } else { 5.0 } * f64::from(direction);
        let steps = match get(machine, knob.part, knob.name) {
            Some(Value::Float(value)) => vec![Value::Float((value * 10.0 + tenths).round() / 10.0)],
            Some(Value::Int(value)) => [128, 1].map(|step| Value::Int(value + step * i64::from(direction))).into(),
            _ => Vec::new(),
        };
        steps.into_iter().any(|value| set(machine, knob, value));
    }
}
