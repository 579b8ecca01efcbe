//! The hook behind `after` and `every`: it stops a run at the clock for which a command is booked.

use blessim_core::{Goal, Machine};
use blessim_debug::time::{Deadline, Span};
use blessim_debug::{Hook, Result, Stops, Target, Verdict, fail};

use crate::names::Locals;
use crate::syntax::Block;

/// The most commands that may be booked at a time, and the most that may book one another with no time between.
pub const MOST_BOOKINGS: usize = 4096;

/// A command that is to run later.
#[derive(Clone)]
pub struct Booking {
    /// The time until it runs, and between its runs.
    pub span: Span,
    pub repeats: bool,
    /// Whether it, or a command that led to it, repeats.
    pub recurs: bool,
    pub command: Block,
    /// The names that it could see where it was written.
    pub names: Locals,
}

/// The request to run a booked command.
pub struct Due {
    pub booking: Booking,
    /// How many commands that were booked with no delay have run at this stop.
    pub without_delay: usize,
}

#[derive(Clone)]
struct Entry {
    booking: Booking,
    due: Deadline,
    /// Whether it has neither run nor been judged.
    is_owed: bool,
}

#[derive(Clone, Default)]
pub struct Bookings(Vec<Entry>);

impl Bookings {
    pub fn add(&mut self, machine: &Machine, booking: Booking) -> Result {
        if self.0.len() == MOST_BOOKINGS {
            fail!("more than the limit of {MOST_BOOKINGS} commands would be booked");
        }
        self.0.push(Entry { due: booking.span.after_now(machine), booking, is_owed: true });
        Ok(())
    }

    /// Counts the time of each from now, and owes each again.
    pub fn restart(&mut self, machine: &Machine) {
        self.0.iter_mut().for_each(|entry| (entry.due, entry.is_owed) = (entry.booking.span.after_now(machine), true));
    }

    /// The commands that have not run. Each is given only once.
    pub fn settle(&mut self) -> Vec<Block> {
        let owed = |entry: &mut Entry| std::mem::take(&mut entry.is_owed).then(|| entry.booking.command.clone());
        self.0.iter_mut().filter_map(owed).collect()
    }
}

impl Hook for Bookings {
    fn before(&mut self, target: &mut Target, goal: &mut Goal) -> Verdict {
        goal.clocks = self.0.iter().map(|entry| entry.due.clock(&target.machine)).fold(goal.clocks, Ord::min);
        goal.stop_when_stuck &= self.0.is_empty();
        Verdict::Go
    }

    fn after(&mut self, target: &mut Target, stops: &mut Stops) -> Verdict {
        let machine = &target.machine;
        let earliest = self.0.iter().enumerate().min_by_key(|(_, entry)| entry.due.clock(machine));
        let Some((n, _)) = earliest.filter(|(_, entry)| entry.due.has_come(machine)) else {
            return Verdict::Go;
        };
        let Entry { booking, due, .. } = self.0.remove(n);
        if booking.repeats {
            let due = booking.span.after(due.clock(machine), machine);
            self.0.insert(n, Entry { due, booking: booking.clone(), is_owed: false });
        }
        stops.cursor += usize::from(booking.span.is_zero());
        Verdict::ask(Due { booking, without_delay: stops.cursor })
    }

    fn is_unused(&self) -> bool {
        self.0.is_empty()
    }
}
