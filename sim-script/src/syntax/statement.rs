//! Statements, as they are kept between reading and running.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use blessim_core::Direction;
use blessim_debug::expr::{Expr, Node, Op};
use blessim_debug::reactions::Occasion;

/// A line of a script, and where it is from. It can be kept and run later.
#[derive(Clone, Debug)]
pub struct Line {
    /// The script, as messages name it.
    pub file: Arc<str>,
    /// Its number there, from 1.
    pub number: usize,
    /// Its text, without the line end.
    pub text: String,
}

pub type Block = Arc<[Statement]>;

/// One command, with the block that it opens.
#[derive(Debug)]
pub struct Statement {
    pub kind: Kind,
    pub line: Arc<Line>,
    /// Where it starts in the line.
    pub at: usize,
    pub body: Option<Block>,
    pub(super) furthest: AtomicU8,
}

/// What has become of a statement, over all the times that it could have run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    NeverRan,
    Ran,
    /// It failed, or the script ended in it.
    CutShort,
}

/// When an `on` block runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Reset,
    Setup,
    Teardown,
}

/// What a finger does to a part.
#[derive(Debug)]
pub enum Gesture {
    /// For how long, if that is given.
    Press(Option<Time>),
    Hold,
    Release,
}

/// A span of simulated time.
#[derive(Debug)]
pub struct Time {
    pub amount: Expr,
    pub unit: Arc<str>,
}

/// A name of a `fuzz` block.
#[derive(Debug)]
pub struct Parameter {
    pub name: Arc<str>,
    pub range: Range,
    /// Where that starts in the line.
    pub at: usize,
}

/// What such a name ranges over.
#[derive(Debug)]
pub enum Range {
    /// The text of a C type that can be nothing else.
    Type(Arc<str>),
    /// A range or a list, or else a type that is one name.
    Set(Expr),
    Bytes {
        lengths: Expr,
        alphabet: Option<Expr>,
    },
}

#[derive(Debug)]
pub enum Kind {
    /// `fails` has what the message must hold, if the test is meant to fail.
    Test {
        name: Arc<str>,
        reset: bool,
        fails: Option<String>,
    },
    On(Moment),
    /// `on rise` and its like.
    React {
        occasion: Occasion,
        subject: Expr,
    },
    For {
        name: Arc<str>,
        source: Expr,
    },
    Let {
        name: Arc<str>,
        value: Expr,
    },
    Proc {
        name: Arc<str>,
        parameters: Arc<[Arc<str>]>,
    },
    Invoke {
        name: Arc<str>,
        arguments: Vec<Expr>,
    },
    If {
        condition: Expr,
        otherwise: Option<Block>,
    },
    Return(Option<Expr>),
    /// `operator` is that of `+=` and its like.
    Assign {
        target: Expr,
        operator: Option<Op>,
        value: Expr,
    },
    Print {
        values: Vec<Expr>,
        hex: bool,
    },
    Header {
        file: String,
        flags: Vec<String>,
    },
    Declare(String),
    Call {
        function: Expr,
        arguments: Vec<Expr>,
        limit: Option<Time>,
    },
    Stub {
        target: Expr,
        returns: Vec<Expr>,
        times: Option<Expr>,
    },
    Unstub(Vec<Expr>),
    /// `Err` holds a glob.
    Spy {
        targets: Vec<std::result::Result<Expr, Arc<str>>>,
        on: bool,
        clocked: bool,
    },
    Expect(Expr),
    Assert {
        condition: Expr,
        tolerance: Option<Expr>,
    },
    /// `assert writes only` or `assert reads only`.
    Only {
        direction: Direction,
        allowed: Vec<Expr>,
    },
    Send(Expr),
    Wait {
        serial: bool,
        what: Expr,
        limit: Time,
    },
    /// `after` or `every`. The command is the body.
    Book {
        time: Time,
        repeats: bool,
    },
    RunFor(Time),
    /// `press`, `hold` or `release`. The part is a name.
    Touch {
        gesture: Gesture,
        part: Expr,
        key: Option<Expr>,
    },
    Interrupt {
        handler: Expr,
        limit: Option<Time>,
    },
    /// `flag` is set as the handler is entered.
    Sweep {
        handler: Expr,
        flag: Option<Expr>,
    },
    Fuzz(Vec<Parameter>),
    /// One of the simulator's other commands.
    Other,
}

impl Kind {
    pub fn is_check(&self) -> bool {
        matches!(self, Kind::Assert { .. } | Kind::Only { .. } | Kind::Expect(_) | Kind::Wait { .. })
            || matches!(self, Kind::Sweep { .. } | Kind::Fuzz(_))
    }

    /// Whether it can fail for what the firmware does, now or when its test ends.
    pub fn judges(&self) -> bool {
        self.is_check() || matches!(self, Kind::Stub { times: Some(_), .. })
    }

    /// The expressions in it.
    pub fn expressions(&self) -> Vec<&Expr> {
        match self {
            Kind::For { source: only, .. } | Kind::Let { value: only, .. } | Kind::If { condition: only, .. } => {
                vec![only]
            }
            Kind::Expect(only) | Kind::Send(only) | Kind::Book { time: Time { amount: only, .. }, .. } => vec![only],
            Kind::Invoke { arguments: all, .. } | Kind::Print { values: all, .. } | Kind::Only { allowed: all, .. } => {
                all.iter().collect()
            }
            Kind::Return(value) => value.iter().collect(),
            Kind::Assign { target, value, .. } => vec![target, value],
            Kind::Call { function, arguments, limit } => {
                arguments.iter().chain([function]).chain(limit.iter().map(|limit| &limit.amount)).collect()
            }
            Kind::Stub { target, returns, times } => returns.iter().chain([target]).chain(times).collect(),
            Kind::Assert { condition, tolerance } => [condition].into_iter().chain(tolerance).collect(),
            Kind::Wait { what, limit, .. } => vec![what, &limit.amount],
            Kind::React { subject: only, .. } | Kind::RunFor(Time { amount: only, .. }) => vec![only],
            Kind::Touch { gesture, part, key } => {
                let time = if let Gesture::Press(Some(time)) = gesture { Some(&time.amount) } else { None };
                [part].into_iter().chain(key).chain(time).collect()
            }
            Kind::Interrupt { handler, limit } => {
                [handler].into_iter().chain(limit.iter().map(|limit| &limit.amount)).collect()
            }
            Kind::Sweep { handler, flag } => [handler].into_iter().chain(flag).collect(),
            _ => Vec::new(),
        }
    }

    /// Visits them, and all that is inside them.
    pub fn walk_nodes(&self, visit: &mut impl FnMut(&Node)) {
        self.expressions().into_iter().for_each(|expr| expr.walk(visit));
    }
}

impl Statement {
    pub fn fate(&self) -> Fate {
        [Fate::NeverRan, Fate::Ran, Fate::CutShort][usize::from(self.furthest.load(Relaxed))]
    }

    pub fn note(&self, fate: Fate) {
        self.furthest.store(self.furthest.load(Relaxed).max(fate as u8), Relaxed);
    }

    /// The file that it names, if it is the front end's `exec`.
    pub fn script_to_run(&self) -> Option<&str> {
        let (word, rest) = self.line.text[self.at..].split_once(char::is_whitespace)?;
        if !matches!((&self.kind, word), (Kind::Other, "exe" | "exec")) {
            return None;
        }
        match rest.trim_start().strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => rest.trim_start().split([' ', '\t', ';', '#']).next(),
        }
    }

    /// The block that it opens, if any.
    pub fn block(&self) -> &[Statement] {
        self.body.as_deref().unwrap_or_default()
    }

    /// Visits it and the statements inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Statement)) {
        visit(self);
        let otherwise = if let Kind::If { otherwise, .. } = &self.kind { otherwise.as_ref() } else { None };
        self.body.iter().chain(otherwise).flat_map(|block| block.iter()).for_each(|inner| inner.walk(visit));
    }

    /// Visits the expressions in it and in the statements inside it.
    pub fn walk_nodes(&self, visit: &mut impl FnMut(&Node)) {
        self.walk(&mut |statement| statement.kind.walk_nodes(visit));
    }

    /// The text of one of its expressions.
    pub fn quote(&self, expr: &Expr) -> &str {
        &self.line.text[expr.span.clone()]
    }
}
