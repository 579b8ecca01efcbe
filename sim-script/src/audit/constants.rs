//! Telling the conditions that the script alone decides from those in which the firmware has a say.

use std::collections::HashMap;
use std::sync::Arc;

use blessim_debug::expr::{Expr, Node, Op};

use crate::syntax::Kind;

/// For each of the script's names, whether its value is the same whatever the firmware does.
/// A name that is used for several things is constant only if all of them are.
#[derive(Default)]
pub struct Constants(HashMap<Arc<str>, bool>);

impl Constants {
    /// Takes note of the names that a statement defines, assigns to or lends to the firmware.
    pub fn note(&mut self, kind: &Kind) {
        let mut vary = |node: &Node| {
            if let Node::Name(name) = node {
                self.0.insert(name.clone(), false);
            }
        };
        kind.walk_nodes(&mut |node| {
            if let Node::Unary(Op::Address, lent) = node {
                lent.walk(&mut vary);
            }
        });
        match kind {
            Kind::Assign { target, .. } => target.walk(&mut vary),
            Kind::Proc { parameters, .. } => self.0.extend(parameters.iter().map(|name| (name.clone(), false))),
            // A check that no input leads to has checked nothing.
            Kind::Fuzz(parameters) => {
                parameters.iter().for_each(|it| _ = self.0.entry(it.name.clone()).or_insert(true))
            }
            Kind::Let { name, value } | Kind::For { name, source: value } => {
                let is_constant = self.is_constant(value);
                *self.0.entry(name.clone()).or_insert(true) &= is_constant;
            }
            _ => {}
        }
    }

    /// Whether nothing in the firmware has a say in the value of an expression.
    pub fn is_constant(&self, expr: &Expr) -> bool {
        let mut is_constant = true;
        expr.walk(&mut |node| match node {
            Node::Name(name) => is_constant &= self.0.get(name).copied().unwrap_or(matches!(&**name, "true" | "false")),
            Node::Calls(_) | Node::Macro(..) | Node::Unary(Op::Deref | Op::SizeOf, _) => is_constant = false,
            _ => {}
        });
        is_constant
    }
}
