//! The diagnosis of firmware that does not go on.

use std::fmt;

use super::awaited::{Awaited, Subject, Why};
use super::shape::Routine;
use super::world::World;

/// Where the firmware stays, and why. It displays as what follows "the firmware".
#[derive(Clone, Debug, PartialEq)]
pub struct Rest {
    /// What that means.
    pub standing: Standing,
    /// The instruction that reads what it waits for, or else the first of its loop.
    pub address: u32,
    /// The function, or the last label, at that address.
    pub function: Option<String>,
    /// The line of source there, as `FILE:LINE`. It is not looked up for a normal end.
    pub line: Option<String>,
    /// What would let it go on, the most telling first.
    pub awaited: Vec<Awaited>,
    /// Whether no handler will send anything out or move a pin either, so that more time would show nothing.
    pub is_silent: bool,
}

/// The kinds of [`Rest`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It has exited or returned from `main`, and this is the loop that comes after that.
    Exited,
    /// It is in the empty loop or the sleep at the end of `main`, or in any such loop or sleep in assembler.
    Ended,
    /// It waits for serial input, and has had all that there is; or for a key of the board.
    EndOfInput,
    /// It goes round its main loop, with nothing to do.
    Idle,
    /// It waits for something that will not come.
    Waits,
    /// It is in a loop with no way out that is not its end, as after a panic.
    DeadEnd,
}

impl Rest {
    pub(super) fn new(world: &World, standing: Standing, address: u32, awaited: Vec<Awaited>) -> Self {
        let function = Routine::at(world.machine, world.program, address).name.map(String::from);
        Self { standing, address, function, line: None, awaited, is_silent: true }
    }

    /// Whether it is a state that correct firmware is not left in.
    pub fn is_stuck(&self) -> bool {
        matches!(self.standing, Standing::Waits | Standing::DeadEnd)
    }

    /// Whether it is stuck whatever the world around the chip does: in a panic, in a loop that waits for nothing that
    /// could change, or waiting for a device that it has not set going.
    pub fn is_own_fault(&self) -> bool {
        let is_off = |it: &Awaited| matches!(it.why, Why::Prevented(_)) && it.is_device;
        self.standing == Standing::DeadEnd || self.standing == Standing::Waits && self.awaited.iter().all(is_off)
    }
}

impl fmt::Display for Rest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let at = match &self.line {
            Some(line) => format!("at {line}"),
            None => format!("at {:#06x}", self.address),
        };
        let within = self.function.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
        match (self.standing, self.awaited.split_first()) {
            (Standing::Exited, _) => f.write_str("has exited"),
            (Standing::Ended, _) => write!(f, "has come to its end {at}{within}"),
            (Standing::DeadEnd, _) => {
                write!(f, "is in a loop with no way out {at}{within}, which is not the end of `main`")
            }
            (Standing::Idle, None) => write!(f, "is idle {at}{within}"),
            (_, None) => write!(f, "is in a loop that nothing can end, {at}{within}"),
            (_, Some((first, others))) => {
                let verb = if first.subject == Subject::Interrupt { "sleeps" } else { "waits" };
                let until = if first.subject == Subject::Interrupt { "until" } else { "for" };
                write!(f, "{verb} {at} {until} {first}")?;
                // The bytes of one variable read alike.
                let mut others: Vec<_> =
                    others.iter().filter(|it| it.subject != first.subject).map(Awaited::to_string).collect();
                others.dedup();
                others.retain(|other| *other != first.to_string());
                others.iter().take(2).try_for_each(|other| write!(f, "; or for {other}"))
            }
        }
    }
}
