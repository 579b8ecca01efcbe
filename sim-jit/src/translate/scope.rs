//! What the translator knows of the machine at one point of a block.

use blessim_core::Space;

use crate::expr::Id;
use crate::gauge::Spent;
use crate::ir::{Place, Reach, Statement, Test, Timing};
use crate::variables::Variable;

/// The most bytes of spans whose values are kept. Each takes up a register of the host.
const MOST_REMEMBERED: usize = 4;

/// What an instruction will change once it is complete.
#[derive(Clone, Copy)]
pub enum Write {
    Fixed(Variable, Id),
    Indexed(Space, Place, Id),
}

#[derive(Clone, Default)]
pub struct Scope {
    /// The variables whose values are known.
    pub values: Vec<(Variable, Id)>,
    /// The bytes of spans whose values are known: each space, span, distance and value.
    pub stored: Vec<(Space, usize, i32, Id)>,
    /// The tests that have passed on the way here.
    pub passed: Vec<Test>,
    /// The last guard, if no branch or call has come since, and the first expression that was made after it.
    pub guard: Option<(usize, Id)>,
    /// What the block has run so far.
    pub reach: Reach,
    pub spent: Spent,
    pub pipeline: u32,
    /// Whether the last instruction has called a device, which may have taken fuel away.
    pub has_called: bool,
    pub weight: f32,
    /// The calls that the block has followed, by their return addresses.
    pub calls: Vec<u32>,
}

impl Scope {
    pub fn get(&self, variable: Variable) -> Option<Id> {
        self.values.iter().find(|known| known.0 == variable).map(|known| known.1)
    }

    /// Makes a change, and gives the statement for it unless it changes nothing.
    pub fn write(&mut self, write: Write) -> Option<Statement> {
        match write {
            Write::Fixed(variable, value) => {
                if self.get(variable) == Some(value) {
                    return None;
                }
                self.values.retain(|known| known.0 != variable);
                self.values.push((variable, value));
                self.stored.retain(|&(space, ..)| !variable.is_in(space));
                Some(Statement::Write(variable, value, Timing::Now))
            }
            Write::Indexed(space, place, value) => {
                self.values.retain(|known| !known.0.is_in(space));
                let is_apart =
                    |span, at| matches!(place, Place::InSpan(own, distance) if own == span && distance != at);
                self.stored.retain(|&(other, span, at, _)| other != space || is_apart(span, at));
                if let Place::InSpan(span, distance) = place {
                    self.remember(space, span, distance, value);
                }
                Some(Statement::Store(space, place, value))
            }
        }
    }

    /// Notes the value of a byte in a span.
    pub fn remember(&mut self, space: Space, span: usize, distance: i32, value: Id) {
        if self.stored.len() == MOST_REMEMBERED {
            self.stored.remove(0);
        }
        self.stored.push((space, span, distance, value));
    }

    /// A device has had the machine.
    pub fn forget_all(&mut self) {
        self.values.clear();
        self.stored.clear();
        (self.guard, self.has_called) = (None, true);
    }
}

/// An instruction that is partly translated.
#[derive(Clone)]
pub struct Step {
    pub address: u32,
    /// The machine as it was before the instruction.
    pub scope: Scope,
    /// The result of each node so far.
    pub results: Vec<Id>,
    pub writes: Vec<Write>,
    pub changes_mode: bool,
    /// The clocks that it has taken so far, and what it has added to the ticking register.
    pub clocks: u32,
    pub ticks: u32,
    /// The state in which it has left the pipeline.
    pub pipeline: u32,
}

impl Step {
    pub fn new(address: u32, scope: Scope) -> Self {
        let (results, pipeline) = (Vec::with_capacity(32), scope.pipeline);
        Self { address, scope, results, writes: Vec::new(), changes_mode: false, clocks: 0, ticks: 0, pipeline }
    }
}
