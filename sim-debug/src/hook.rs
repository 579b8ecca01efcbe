//! The seam at which a feature joins the run loop.

use std::any::{Any, TypeId, type_name};
use std::sync::Arc;

use blessim_core::{Counters, Goal, Stop};
use dyn_clone::DynClone;
use rustc_hash::FxHashMap;

use crate::parts;
use crate::reason::Reason;
use crate::target::{Message, Target};
use crate::traps::Holds;

/// A feature that takes part in runs. It holds the traps that it needs, and looks at every stop.
#[allow(unused_variables)]
pub trait Hook: Any + DynClone + Overwrite + Send {
    /// A run begins. Clearing `goal.leave_breakpoint` makes a trap at the first instruction fire.
    fn start(&mut self, target: &mut Target, goal: &mut Goal) -> Verdict {
        Verdict::Go
    }

    /// The machine is about to run up to `goal`, which the hook may bring nearer.
    fn before(&mut self, target: &mut Target, goal: &mut Goal) -> Verdict {
        Verdict::Go
    }

    /// These have left the machine. The hook may put notes of its own among them.
    fn sent(&mut self, target: &mut Target, messages: &mut Vec<Message>) {}

    /// The machine has stopped, perhaps for another hook's sake. The later hooks are called even if
    /// this one ends the run, and the gravest reason is reported.
    fn after(&mut self, target: &mut Target, stops: &mut Stops) -> Verdict {
        Verdict::Go
    }

    /// The run is over.
    fn end(&mut self, target: &mut Target) {}

    /// Other code is about to be loaded.
    fn before_load(&mut self, target: &mut Target) {}

    /// Other code or other debug information has been loaded.
    fn program_changed(&mut self, target: &mut Target) {}

    /// The machine has been put at another moment, by a snapshot or by going back.
    fn time_changed(&mut self, target: &mut Target) {}

    /// Whether snapshots leave it alone, as they must a total or a limit of the whole session.
    /// Such a hook holds its traps with [`crate::Traps::hold_lasting`].
    fn is_lasting(&self) -> bool {
        false
    }

    /// Whether nothing is set in it, so that there is nothing to put back if the same was so at a snapshot.
    fn is_unused(&self) -> bool {
        false
    }
}

dyn_clone::clone_trait_object!(Hook);

/// [`Clone::clone_from`] for hooks, which keeps the box that one is in.
pub trait Overwrite {
    /// Becomes a copy of a hook of its own type.
    fn overwrite(&mut self, other: &dyn Any);
}

impl<T: Any + Clone> Overwrite for T {
    fn overwrite(&mut self, other: &dyn Any) {
        self.clone_from(other.downcast_ref().expect("hooks keep their places"));
    }
}

/// Something that only the front end can do, in a type of the asking hook's own.
pub type Request = Box<dyn Any + Send>;

/// What a hook wants of the run.
pub enum Verdict {
    /// Nothing.
    Go,
    /// That it ends.
    Stop(Reason),
    /// That it returns to the front end. When it is resumed, this hook is called again.
    Ask(Request),
}

impl Verdict {
    /// [`Verdict::Ask`].
    pub fn ask(request: impl Any + Send) -> Self {
        Self::Ask(Box::new(request))
    }
}

impl From<Option<Reason>> for Verdict {
    fn from(reason: Option<Reason>) -> Self {
        reason.map_or(Self::Go, Self::Stop)
    }
}

/// Why the machine has stopped.
pub struct Stops {
    /// Empty if it has only reached a goal. A hook may add to the list or take from it, and
    /// [`Stop::Breakpoint`] is taken out when one has moved the program counter.
    pub list: Vec<Stop>,
    /// The counters before the machine ran.
    pub before: Counters,
    /// How far the whole run goes.
    pub goal: Goal,
    /// Whether the run is a [`crate::Run::exact`] one.
    pub is_exact: bool,
    /// Whether the machine was running a function that the user has called, for the hooks after that of calls.
    pub is_in_call: bool,
    /// For a hook that asks, to remember how far it has got. It is 0 at each hook's first call.
    pub cursor: usize,
}

impl Stops {
    /// Whether the next instruction has a trap that has not been passed.
    pub fn at_trap(&self) -> bool {
        self.list.contains(&Stop::Breakpoint)
    }

    /// Says `true` at a hook's first call for these stops, and `false` when it is called again after asking.
    pub fn is_first_call(&mut self) -> bool {
        std::mem::replace(&mut self.cursor, 1) == 0
    }
}

/// Hooks, in the order in which they are called. There is at most one of each type.
#[derive(Default)]
pub struct Hooks {
    pub(crate) list: Vec<Box<dyn Hook>>,
    /// Where in the list the hook of each type is.
    positions: FxHashMap<TypeId, usize>,
}

impl Hooks {
    /// Adds a hook after all the others.
    pub fn with(mut self, hook: impl Hook) -> Self {
        self.insert(self.list.len(), hook);
        self
    }

    /// Adds a hook at the front.
    pub fn add_first(&mut self, hook: impl Hook) {
        self.insert(0, hook);
    }

    /// Adds a hook just ahead of the one of type `Next`.
    pub fn add_before<Next: Hook>(&mut self, hook: impl Hook) {
        self.insert(self.position::<Next>(), hook);
    }

    /// The hook of type `T`, which must have been added.
    pub fn get<T: Hook>(&self) -> &T {
        (&*self.list[self.position::<T>()] as &dyn Any).downcast_ref().expect("it is at its position")
    }

    /// The same, to change it.
    pub fn get_mut<T: Hook>(&mut self) -> &mut T {
        let position = self.position::<T>();
        (&mut *self.list[position] as &mut dyn Any).downcast_mut().expect("it is at its position")
    }

    fn insert<T: Hook>(&mut self, position: usize, hook: T) {
        self.positions.values_mut().filter(|later| **later >= position).for_each(|later| *later += 1);
        self.positions.insert(TypeId::of::<T>(), position);
        self.list.insert(position, Box::new(hook));
    }

    fn position<T: Hook>(&self) -> usize {
        let position = self.positions.get(&TypeId::of::<T>()).copied();
        position.unwrap_or_else(|| panic!("the hook {} was never added", type_name::<T>()))
    }

    /// Moves what has left the machine to the outbox, by way of the hooks.
    #[inline]
    pub fn collect_events(&mut self, target: &mut Target) {
        let mut messages: Vec<_> = target.machine.drain_events().map(Message::Event).collect();
        if target.machine.circuit().has_reports() {
            parts::collect_reports(&mut target.machine, &mut messages);
        }
        if !messages.is_empty() {
            self.list.iter_mut().for_each(|hook| hook.sent(target, &mut messages));
            target.outbox.append(&mut messages);
        }
    }

    /// Tells every hook that other code is about to be loaded.
    pub fn before_load(&mut self, target: &mut Target) {
        self.list.iter_mut().for_each(|hook| hook.before_load(target));
    }

    /// Tells every hook that other code or other debug information has been loaded.
    pub fn program_changed(&mut self, target: &mut Target) {
        target.machine.set_stack(target.program.toolchain().stack(target.machine.architecture().stack()));
        target.meanings.clear();
        target.code_map.clear();
        self.list.iter_mut().for_each(|hook| hook.program_changed(target));
    }

    /// Tells every hook that the machine has been put at another moment.
    pub fn time_changed(&mut self, target: &mut Target) {
        target.meter = Default::default();
        self.list.iter_mut().for_each(|hook| hook.time_changed(target));
    }

    /// Copies the hooks that are not lasting.
    pub fn save(&self, target: &Target) -> SavedHooks {
        let hooks = self.list.iter().map(|hook| (!hook.is_lasting()).then(|| hook.clone()));
        SavedHooks { hooks: hooks.collect(), holds: target.traps.save() }
    }

    /// Puts those hooks and their traps back as they were saved. The machine stays where it is.
    pub fn restore(&mut self, target: &mut Target, saved: &SavedHooks) {
        self.swap(target, &mut saved.clone());
    }

    /// The same, but it leaves alone those that are unused, and were.
    pub(crate) fn restore_used(&mut self, target: &mut Target, saved: &SavedHooks) {
        for (hook, old) in self.list.iter_mut().zip(&saved.hooks) {
            if let Some(old) = old.as_ref().filter(|old| !old.is_unused() || !hook.is_unused()) {
                (**hook).overwrite(&**old);
            }
        }
        target.traps.restore(&saved.holds);
    }

    /// As [`Self::restore`], and `saved` gets those that were in force. It copies nothing.
    pub fn swap(&mut self, target: &mut Target, saved: &mut SavedHooks) {
        assert_eq!(self.list.len(), saved.hooks.len(), "a hook was added after the others were saved");
        for (hook, old) in self.list.iter_mut().zip(&mut saved.hooks) {
            if let Some(old) = old {
                std::mem::swap(hook, old);
            }
        }
        let holds = std::mem::replace(&mut saved.holds, target.traps.save());
        target.traps.restore(&holds);
    }
}

/// All that was set around a machine at one moment: breakpoints, stubs and the like.
#[derive(Clone)]
pub struct SavedHooks {
    /// In the order of the list, with nothing for those that are lasting.
    hooks: Vec<Option<Box<dyn Hook>>>,
    holds: Arc<Holds>,
}
