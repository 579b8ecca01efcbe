//! A region between its instructions and Cranelift's: blocks of statements over [expressions](crate::expr).
//!
//! A *block* is a tree of instructions that starts at a head, and ends wherever it reaches another.
//! An instruction takes effect only when it is complete, so a guard can leave with nothing of it done.

use blessim_core::{Reg, Space};

use crate::expr::{Exprs, Id};
use crate::frame::{Callback, Exit};
use crate::gauge::Spent;
use crate::variables::{Variable, Variables};

pub struct Function {
    pub exprs: Exprs,
    pub variables: Variables,
    pub blocks: Vec<Block>,
    pub guards: Vec<Guard>,
    pub spans: Vec<Span>,
    /// The register that has the state of the CPU's pipeline, if there is one.
    pub pipeline: Option<Reg>,
}

pub struct Block {
    pub head: Head,
    /// Whether code outside the region may want to start here.
    pub is_open: bool,
    /// The block that runs only its first instruction, for when the fuel may not last for all.
    pub single: Option<usize>,
    pub path: Path,
}

/// Where a block starts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Head {
    pub address: u32,
    /// The state of the pipeline. With a block for each, all times are constants.
    pub pipeline: u32,
    /// Whether the block has only one instruction.
    pub is_single: bool,
}

/// Statements with no branch between them.
pub struct Path {
    pub statements: Vec<Statement>,
    pub end: End,
    /// How often it runs, compared with the others.
    pub weight: f32,
    /// What the block has run when its last instruction so far starts.
    pub reach: Reach,
}

#[derive(Clone, Copy, Default)]
pub struct Reach {
    pub clocks: u32,
    pub instructions: u32,
}

pub enum Statement {
    Read(Variable, Id),
    Write(Variable, Id, Timing),
    /// Computes an expression that is needed soon, so that its operands need not be kept until then.
    Compute(Id),
    /// Gives a byte. It may be one of the space's variables.
    Load(Space, Place, Id),
    Store(Space, Place, Id),
    /// An index into [`Function::guards`].
    Guard(usize),
    Call(Box<Call>),
}

/// When a variable's new value is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    Now,
    /// Only where it must be, as the likely path does without.
    Later,
    /// It is overwritten before anything can see it.
    Never,
}

/// A byte of the array.
#[derive(Clone, Copy)]
pub enum Place {
    /// At an index and an offset.
    At(Id, u32),
    /// In one of [`Function::spans`], at a distance from its base.
    InSpan(usize, i32),
}

/// The accesses to a flat space at fixed distances from one base, such as those to a stack frame.
/// One guard checks them all, and they then need no address of their own.
pub struct Span {
    pub space: Space,
    pub base: Id,
    /// Each distance, and the marks that must not be there.
    pub accesses: Vec<(i32, u8)>,
}

/// Leaves for the interpreter if any of its tests fails.
pub struct Guard {
    pub address: u32,
    pub spent: Spent,
    pub tests: Vec<Test>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Test {
    IsZero(Id),
    /// The span with this index does not wrap round, and has none of its marks.
    IsClear(usize),
}

/// A call of a device, which sees all variables and may change any.
pub struct Call {
    pub callback: Callback,
    pub arguments: [Id; 3],
    pub result: Id,
    pub address: u32,
    pub spent: Spent,
}

pub enum End {
    /// On with the first path if the value is not zero.
    Branch(Id, Box<[Path; 2]>),
    Jump(Jump),
    /// To whichever entry has this address.
    Dispatch(Id, Spent),
    Leave(Id, Exit, Spent),
}

pub struct Jump {
    /// An index into [`Function::blocks`].
    pub to: usize,
    pub spent: Spent,
    /// What the block has run.
    pub reach: Reach,
    pub check: Check,
}

/// Where a jump makes sure that the fuel lasts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Check {
    /// An earlier check has covered the block that it leads to.
    Nowhere,
    /// In the jump, so that variables can stay out of memory.
    Here,
    /// At the block's entry, for which all variables must be in memory.
    AtEntry,
}

impl Path {
    /// Calls `visit` on this path and on every one after it, the likelier first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Path)) {
        visit(self);
        if let End::Branch(_, ways) = &self.end {
            let first = usize::from(ways[1].weight > ways[0].weight);
            ways[first].walk(visit);
            ways[1 - first].walk(visit);
        }
    }

    /// Each jump, with its weight.
    pub fn jumps(&self) -> Vec<(&Jump, f32)> {
        let mut jumps = Vec::new();
        self.walk(&mut |path| {
            if let End::Jump(jump) = &path.end {
                jumps.push((jump, path.weight));
            }
        });
        jumps
    }
}

impl Span {
    /// The least and the greatest distance.
    pub fn bounds(&self) -> (i32, i32) {
        self.accesses.iter().fold((i32::MAX, i32::MIN), |(low, high), &(at, _)| (low.min(at), high.max(at)))
    }

    /// Whether a guard tests it. If not, each access wraps its own address.
    pub fn is_guarded(&self) -> bool {
        self.accesses.len() > 3 || self.accesses.iter().any(|&(_, marks)| marks != 0)
    }
}

impl Guard {
    pub fn can_fail(&self, spans: &[Span]) -> bool {
        self.tests.iter().any(|&test| !matches!(test, Test::IsClear(span) if !spans[span].is_guarded()))
    }
}
