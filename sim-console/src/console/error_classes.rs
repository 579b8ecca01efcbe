//! The classes of error that stop a run.

use std::sync::Arc;

use blessim_core::{Fault, Stop};
use blessim_debug::{Hook, Stops, Target, Verdict};

/// Each class's name, its depth in the tree, and the fault that belongs to it.
const CLASSES: [(&str, usize, Option<Fault>); 7] = [
    ("non-classified", 0, None),
    ("stack", 1, None),
    ("stack_overflow", 2, Some(Fault::StackOverflow)),
    ("memory", 1, None),
    ("invalid_address", 2, None),
    ("non_decoded", 3, Some(Fault::InvalidAddress)),
    ("unknown_code", 1, Some(Fault::UnknownCode)),
];

/// These belong to `unknown_code`, but stop a run while that is only off by default.
const STOPPING_OPCODES: [Fault; 2] = [Fault::IllegalOpcode, Fault::Break];

/// One class, for a listing.
pub struct ErrorClass {
    pub name: &'static str,
    pub depth: usize,
    pub setting: Option<bool>,
    /// Whether it stops a run.
    pub applies: bool,
}

/// A hook that keeps the faults which are turned off from stopping a run.
#[derive(Clone)]
pub struct ErrorClasses {
    /// Whether each class is on, off or unset.
    settings: [Option<bool>; CLASSES.len()],
    /// The faults that fail the script, whatever those say, until it sets their class itself.
    fatal: Arc<[Fault]>,
    /// The faults that stop a run until then.
    stopping: Arc<[Fault]>,
}

impl Default for ErrorClasses {
    fn default() -> Self {
        Self {
            settings: [Some(true), Some(true), None, Some(false), None, None, Some(false)],
            fatal: Arc::default(),
            stopping: STOPPING_OPCODES.into(),
        }
    }
}

/// A class, and then those above it.
fn lineage(class: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(class), |&class| (0..class).rfind(|&earlier| CLASSES[earlier].1 < CLASSES[class].1))
}

fn class_of(fault: Fault) -> Option<usize> {
    let fault = if STOPPING_OPCODES.contains(&fault) { Fault::UnknownCode } else { fault };
    CLASSES.iter().position(|class| class.2 == Some(fault))
}

impl ErrorClasses {
    /// For a test, which must not pass over what µCsim does by default.
    pub fn strict() -> Self {
        Self {
            fatal: [Fault::UnknownCode, Fault::IllegalOpcode, Fault::Break, Fault::InvalidAddress].into(),
            ..Self::default()
        }
    }

    pub fn is_on(&self, fault: Fault) -> bool {
        self.is_fatal(fault)
            || self.stopping.contains(&fault)
            || class_of(fault).is_none_or(|class| self.applies(class))
    }

    pub fn is_fatal(&self, fault: Fault) -> bool {
        self.fatal.contains(&fault)
    }

    /// Every class, each after the one above it.
    pub fn all(&self) -> impl Iterator<Item = ErrorClass> {
        let classes = CLASSES.into_iter().zip(self.settings).enumerate();
        classes.map(|(n, ((name, depth, _), setting))| ErrorClass { name, depth, setting, applies: self.applies(n) })
    }

    /// Turns a class on or off, by its place in [`Self::all`]. With `None` it follows the class above it.
    pub fn set(&mut self, class: usize, setting: Option<bool>) {
        self.settings[class] = setting;
        let is_untouched = |&fault: &Fault| class_of(fault).is_none_or(|own| lineage(own).all(|above| above != class));
        for faults in [&mut self.fatal, &mut self.stopping] {
            *faults = faults.iter().copied().filter(is_untouched).collect();
        }
    }

    fn applies(&self, class: usize) -> bool {
        lineage(class).find_map(|class| self.settings[class]).unwrap_or(true)
    }
}

impl Hook for ErrorClasses {
    fn after(&mut self, _: &mut Target, stops: &mut Stops) -> Verdict {
        stops.list.retain(|&stop| !matches!(stop, Stop::Fault { fault, .. } if !self.is_on(fault)));
        Verdict::Go
    }
}
