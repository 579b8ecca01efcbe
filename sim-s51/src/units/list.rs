//! All the units of a chip: which of them a register concerns, and how a change of one reaches the others.

use blessim_core::chip::{Field, Values};
use blessim_core::units::Train;
use blessim_core::{Bus, Clocks};

use super::Kind;
use super::pin::Pins;
use super::unit::{Io, Plan, Shared, Standing, Unit};

/// A bit for each unit of a chip.
pub type UnitSet = u64;

/// How often units may change one another at one moment. Only timers that clock each other in a ring get there.
const MOST_ROUNDS: usize = 8;

/// A unit as its file has it.
pub struct Placed {
    pub name: &'static str,
    pub kind: &'static Kind,
    pub unit: Box<dyn Unit>,
    /// All that its table names.
    pub fields: Vec<Field>,
}

/// The units of one model.
#[derive(Default)]
pub struct UnitList {
    pub placed: Vec<Placed>,
    /// For each register, the units whose tables name it.
    watchers: Vec<UnitSet>,
    /// Whether any unit can count a timer's overflows.
    pub counts_timers: bool,
    /// Those that may look at the level of a pin.
    pub pin_readers: UnitSet,
}

impl UnitList {
    pub const MOST: usize = UnitSet::BITS as usize;

    pub fn push(&mut self, placed: Placed) {
        for field in &placed.fields {
            let index = field.index as usize;
            self.watchers.resize(self.watchers.len().max(index + 1), 0);
            self.watchers[index] |= 1 << self.placed.len();
        }
        self.pin_readers |= UnitSet::from(!placed.unit.ignores_pins()) << self.placed.len();
        self.placed.push(placed);
    }

    #[inline]
    pub fn watchers(&self, index: u32) -> UnitSet {
        self.watchers.get(index as usize).copied().unwrap_or(0)
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.placed.iter().position(|unit| unit.name == name)
    }

    pub fn all(&self) -> UnitSet {
        !UnitSet::MAX.unbounded_shl(self.placed.len() as u32)
    }
}

/// The rest of the chip, at one moment.
pub struct Context<'a, 'b> {
    pub now: Clocks,
    pub values: &'a mut Values,
    pub bus: &'a mut Bus<'b>,
    pub levels: Pins,
}

/// The units of one running chip.
#[derive(Clone)]
pub struct Units {
    pub list: &'static UnitList,
    units: Vec<Box<dyn Unit>>,
    pub plans: Vec<Plan>,
    /// All the plans together: the earliest of their moments, and all of their pins.
    pub sum: Plan,
    pub shared: Shared,
}

#[inline]
pub fn members(mut set: UnitSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = set.trailing_zeros() as usize;
        set &= set.checked_sub(1)?;
        Some(lowest)
    })
}

impl Units {
    /// As they are after a reset, with no plans yet.
    pub fn new(list: &'static UnitList) -> Self {
        let units = list.placed.iter().map(|placed| placed.unit.clone()).collect();
        Self { list, units, plans: vec![Plan::IDLE; list.placed.len()], sum: Plan::IDLE, shared: Shared::default() }
    }

    /// The units whose plans meet a condition.
    #[inline]
    pub fn those(&self, condition: impl Fn(&Plan) -> bool) -> UnitSet {
        self.plans.iter().rfold(0, |set, plan| set << 1 | UnitSet::from(condition(plan)))
    }

    /// Calls each of some units.
    #[inline]
    pub fn each(&mut self, context: &mut Context, set: UnitSet, mut call: impl FnMut(&mut dyn Unit, &mut Io)) {
        for n in members(set) {
            let Context { now, values, bus, levels } = context;
            let (shared, plan) = (&mut self.shared, &mut self.plans[n]);
            call(&mut *self.units[n], &mut Io { now: *now, values, bus, levels: *levels, shared, plan });
        }
    }

    /// Has some units, which are in sync, plan anew, and then those that this affects.
    /// Says whether the overflows of any have changed.
    pub fn plan(&mut self, context: &mut Context, mut set: UnitSet) -> bool {
        let (mut has_changed, mut is_retimed) = (false, false);
        for _ in 0..MOST_ROUNDS {
            let mut affected = 0;
            for n in members(set) {
                let before = std::mem::replace(&mut self.plans[n], Plan::IDLE);
                self.each(context, 1 << n, |unit, io| unit.plan(io));
                let plan = &mut self.plans[n];
                plan.next = plan.next.max(context.now + Clocks(1));
                has_changed |= before != *plan;
                let overflows = plan.overflows;
                if before.overflows != overflows
                    && let Some(followers) = self.set_overflows(self.list.placed[n].name, context.now, overflows)
                {
                    (affected, is_retimed) = (affected | followers, true);
                }
            }
            set = if std::mem::take(&mut self.shared.affects_all) { self.list.all() } else { affected };
            if set == 0 {
                break;
            }
            self.each(context, set, |unit, io| unit.sync(io));
        }
        if has_changed {
            self.sum_up();
        }
        is_retimed
    }

    /// Records when a timer overflows after `now`. If that has changed, returns the units that count its overflows.
    pub fn set_overflows(&mut self, timer: &'static str, now: Clocks, overflows: Train) -> Option<UnitSet> {
        match self.shared.overflows.iter_mut().find(|(name, _)| *name == timer) {
            Some((_, known)) => {
                known.pass(now);
                if std::mem::replace(known, overflows) == overflows {
                    return None;
                }
            }
            None => self.shared.overflows.push((timer, overflows)),
        }
        Some(self.those(|plan| plan.follows == Some(timer)))
    }

    /// A timer's overflows after `now`.
    pub fn overflows(&self, timer: &str, now: Clocks) -> Train {
        self.shared.overflows(timer, now)
    }

    fn sum_up(&mut self) {
        let mut sum = Plan::IDLE;
        for plan in &self.plans {
            (sum.next, sum.flags_at, sum.due) =
                (sum.next.min(plan.next), sum.flags_at.min(plan.flags_at), sum.due.min(plan.due));
            (sum.drives, sum.takes, sum.low) = (sum.drives | plan.drives, sum.takes | plan.takes, sum.low | plan.low);
            (sum.reads, sum.listens) = (sum.reads | plan.reads, sum.listens | plan.listens);
            sum.counts = [0, 1].map(|edge| sum.counts[edge] | plan.counts[edge]);
            (sum.takes_movx, sum.follows) = (sum.takes_movx | plan.takes_movx, sum.follows.or(plan.follows));
        }
        self.sum = sum;
    }

    /// When a unit next moves one of these pins.
    #[inline]
    pub fn pins_until(&self, pins: Pins) -> Clocks {
        if self.sum.drives & pins == 0 {
            return Clocks::NEVER;
        }
        self.plans.iter().filter(|plan| plan.drives & pins != 0).fold(Clocks::NEVER, |at, plan| at.min(plan.pins_until))
    }

    /// What a read of a register gives, once its units are in sync, and until when.
    pub fn value(&self, values: &Values, index: u32, mut value: u8) -> (u8, Clocks) {
        let mut until = Clocks::NEVER;
        for n in members(self.list.watchers(index)) {
            value = self.units[n].shows(values, index).unwrap_or(value);
            until = until.min(self.plans[n].flags_at).min(self.units[n].steady_until(values, index));
        }
        (value, until)
    }

    /// One unit's state, if it has more to tell than its registers.
    pub fn report(&self, n: usize, values: &Values, now: Clocks, standing: Standing) -> Option<String> {
        self.units[n].report(values, &self.plans[n], now, standing)
    }

    /// Whether no unit would take notice of a write to a read-only register.
    #[inline]
    pub fn ignore(&self, index: u32, value: u8) -> bool {
        members(self.list.watchers(index)).all(|n| self.units[n].ignores(index, value))
    }

    /// The bits of a register that locks keep firmware from writing now.
    pub fn guard(&mut self, now: Clocks, index: u32) -> u8 {
        members(self.list.watchers(index)).fold(0, |bits, n| bits | self.units[n].guard(now, index))
    }
}
