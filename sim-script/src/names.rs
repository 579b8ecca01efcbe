//! The script's own names: values and procedures.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use blessim_debug::Result;
use blessim_debug::value::{Binding, Value};

use crate::syntax::{Block, Kind, Statement};

/// Names with their values, innermost last.
pub type Locals = Vec<(Arc<str>, Binding)>;

#[derive(Default)]
pub struct Names {
    globals: HashMap<Arc<str>, Binding>,
    /// Those of the running test, loops and procedures.
    pub locals: Locals,
    /// Where the innermost test's or procedure's start. Outside all of them, `let` is global.
    pub frame: Option<usize>,
}

impl Names {
    pub fn binding(&self, name: &str) -> Option<&Binding> {
        let local = self.locals.iter().rfind(|(known, _)| **known == *name).map(|(_, binding)| binding);
        local.or_else(|| self.globals.get(name))
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<str>> {
        self.globals.keys().chain(self.locals.iter().map(|(name, _)| name))
    }

    /// Each variable with its present value.
    pub fn save_values(&self) -> Vec<(Binding, Value)> {
        let bindings = self.globals.values().chain(self.locals.iter().map(|(_, binding)| binding));
        bindings.map(|binding| (binding.clone(), binding.get())).collect()
    }

    /// Carries out `let`.
    pub fn define(&mut self, name: &Arc<str>, value: Value) -> Result {
        let value = value.detached();
        let same =
            self.locals[self.frame.unwrap_or(0)..].iter().rfind(|(known, _)| known == name).map(|(_, binding)| binding);
        match (same.or_else(|| self.globals.get(name).filter(|_| self.frame.is_none())), self.frame) {
            (Some(binding), _) => binding.set(value)?,
            (None, Some(_)) => self.locals.push((name.clone(), value.bind())),
            (None, None) => _ = self.globals.insert(name.clone(), value.bind()),
        }
        Ok(())
    }
}

#[derive(Clone)]
pub struct Procedure {
    pub parameters: Arc<[Arc<str>]>,
    pub body: Block,
}

/// The procedures by name. It is cheap to clone.
#[derive(Clone, Default)]
pub struct Procedures(Rc<HashMap<Arc<str>, Procedure>>);

impl Procedures {
    /// Takes in a `proc` statement, and ignores any other.
    pub fn define(&mut self, statement: &Statement) {
        if let (Kind::Proc { name, parameters }, Some(body)) = (&statement.kind, &statement.body) {
            let procedure = Procedure { parameters: parameters.clone(), body: body.clone() };
            Rc::make_mut(&mut self.0).insert(name.clone(), procedure);
        }
    }

    pub fn get(&self, name: &str) -> Option<&Procedure> {
        self.0.get(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|name| &**name)
    }

    /// Visits the statements of a block, and those of each procedure that it leads to.
    pub fn walk<'a>(&'a self, block: &'a [Statement], mut visit: impl FnMut(&'a Statement)) {
        let (mut waiting, mut seen) = (vec![block], HashSet::new());
        while let Some(block) = waiting.pop() {
            for statement in block {
                statement.walk(&mut |inner| {
                    visit(inner);
                    if let Kind::Invoke { name, .. } = &inner.kind
                        && seen.insert(name)
                    {
                        waiting.extend(self.get(name).map(|procedure| &*procedure.body));
                    }
                });
            }
        }
    }

    /// Whether `is_it` holds for any of those statements.
    pub fn leads_to(&self, block: &[Statement], is_it: impl Fn(&Kind) -> bool) -> bool {
        let mut found = false;
        self.walk(block, |statement| found |= is_it(&statement.kind));
        found
    }
}
