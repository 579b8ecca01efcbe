//! The variables whose values compiled code has at hand, at one point of a block.

use super::values::Values;
use crate::expr::Id;
use crate::variables::Variable;

#[derive(Clone, Copy)]
struct Slot {
    variable: Variable,
    value: Id,
    /// Whether memory has an older value.
    is_dirty: bool,
}

#[derive(Clone, Default)]
pub struct Held(Vec<Slot>);

impl Held {
    pub fn get(&self, variable: Variable) -> Option<Id> {
        self.0.iter().find(|slot| slot.variable == variable).map(|slot| slot.value)
    }

    pub fn set(&mut self, variable: Variable, value: Id, is_dirty: bool) {
        self.forget(|other| other == variable);
        self.0.push(Slot { variable, value, is_dirty });
    }

    /// Brings memory up to date with the chosen variables.
    pub fn flush(&mut self, values: &mut Values, chosen: impl Fn(Variable) -> bool) {
        for slot in self.0.iter_mut().filter(|slot| slot.is_dirty && chosen(slot.variable)) {
            slot.is_dirty = false;
            values.store(slot.variable, slot.value);
        }
    }

    pub fn forget(&mut self, chosen: impl Fn(Variable) -> bool) {
        self.0.retain(|slot| !chosen(slot.variable));
    }
}
