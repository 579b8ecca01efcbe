//! How far a run should go, and why it ended.

use crate::{Clocks, Counters, Pace, Space};

/// Where a run ends at the latest: at the first instruction boundary where one of the machine's
/// counters has reached its limit.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Goal {
    pub clocks: Clocks,
    pub instructions: u64,
    pub fetches: u64,
    pub reads: u64,
    pub writes: u64,
    pub accesses: u64,
    /// Run the first instruction even if it has a breakpoint.
    pub leave_breakpoint: bool,
    /// Report [`Stop::Stuck`] and [`Stop::Halted`], even if waiting would reach a limit.
    pub stop_when_stuck: bool,
    /// Report [`Stop::SelfJump`].
    pub stop_at_self_jump: bool,
}

impl Goal {
    /// No limit: run until something happens or nothing can.
    pub const OPEN: Self = Self {
        clocks: Clocks::NEVER,
        instructions: u64::MAX,
        fetches: u64::MAX,
        reads: u64::MAX,
        writes: u64::MAX,
        accesses: u64::MAX,
        leave_breakpoint: false,
        stop_when_stuck: true,
        stop_at_self_jump: false,
    };

    /// Run until this moment, waiting if need be.
    pub const fn until(clocks: Clocks) -> Self {
        Self { clocks, stop_when_stuck: false, ..Self::OPEN }
    }

    /// Whether a counter has reached its limit.
    pub fn is_reached(&self, counters: &Counters) -> bool {
        self.limits().iter().zip(measures(counters)).any(|(&limit, count)| count >= limit)
    }

    /// Whether anything but time is limited.
    #[inline]
    pub(crate) fn counts(&self) -> bool {
        self.instructions & self.fetches & self.reads & self.writes & self.accesses != u64::MAX
    }

    /// For how many clocks instructions can start without passing a limit.
    #[inline]
    pub(crate) fn room(&self, counters: &Counters, pace: Pace) -> u64 {
        let (limits, counts) = (self.limits(), measures(counters));
        let [clocks, instructions, accesses @ ..]: [u64; 6] =
            std::array::from_fn(|n| limits[n].saturating_sub(counts[n]));
        let accesses = pace.of_accesses(accesses.into_iter().fold(u64::MAX, u64::min));
        clocks.min(instructions.saturating_mul(pace.instruction.into())).min(accesses)
    }

    /// How often `pass` can be added with every limit still ahead; `None` if there is no end to it.
    #[inline]
    pub(crate) fn passes(&self, counters: &Counters, pass: &Counters) -> Option<u64> {
        let fitting = |limit: u64, count: u64, step| {
            limit.saturating_sub(count + 1).checked_div(step).filter(|_| limit != u64::MAX)
        };
        if !self.counts() {
            return fitting(self.clocks.0, counters.clocks.0, pass.clocks.0);
        }
        let (limits, counts, steps) = (self.limits(), measures(counters), measures(pass));
        (0..limits.len()).filter_map(|n| fitting(limits[n], counts[n], steps[n])).min()
    }

    #[inline]
    fn limits(&self) -> [u64; 6] {
        [self.clocks.0, self.instructions, self.fetches, self.reads, self.writes, self.accesses]
    }
}

#[inline]
fn measures(c: &Counters) -> [u64; 6] {
    [c.clocks.0, c.instructions, c.fetches, c.reads, c.writes, c.accesses()]
}

/// A reason for a run to end before its goal. The machine can go on after any of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The next instruction has a breakpoint.
    Breakpoint,
    /// The last instruction touched a watched cell.
    Watch(Hit),
    /// The CPU sleeps, and nothing can wake it.
    Halted,
    /// The CPU is in a loop that nothing can end.
    Stuck,
    /// The last instruction jumped to itself.
    SelfJump,
    /// The firmware asked to stop.
    Requested,
    /// The firmware exited with this status.
    Exit(u8),
    /// A cell or a part that is awaited has changed.
    Change,
    /// The machine's [`crate::monitor::Monitor`] has something to say of the next instruction.
    Monitor,
    /// The firmware set [`crate::Simif::limit`].
    LimitChanged,
    /// The frequency has changed, so a goal that stands for a time is now at another clock.
    FrequencyChanged,
    /// The last instruction used something that is not modelled, while [`crate::Machine::check_registers`] is on.
    Unmodelled(Unmodelled),
    /// The last instruction did something that a script may want to know of.
    Fault {
        /// What it did.
        fault: Fault,
        /// Its address.
        pc: u32,
    },
}

/// Something that correct firmware does not do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The stack wrapped, or passed its limit.
    StackOverflow,
    /// An opcode that the chip does not define. It was skipped.
    UnknownCode,
    /// An opcode that the chip does not define, and for which it resets itself if the run goes on.
    IllegalOpcode,
    /// An access to an address with no memory behind it.
    InvalidAddress,
    /// The watchdog ran out and reset the chip.
    Watchdog,
    /// A breakpoint instruction, which does nothing on a chip with no debugger.
    Break,
}

/// An access to a register that the chip lacks, or one that switches on a unit which is not modelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unmodelled {
    /// The register's space.
    pub space: Space,
    /// Its address.
    pub address: u32,
    /// How it was accessed.
    pub direction: Direction,
    /// What the access has switched on or used, such as "the comparator". Without that, the chip lacks the register.
    pub unit: Option<&'static str>,
    /// The address of the instruction.
    pub pc: u32,
}

/// Which way a byte goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Direction {
    Read,
    Write,
}

/// An access to a watched cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Hit {
    pub space: Space,
    pub address: u32,
    pub direction: Direction,
    pub value: u8,
    /// The address of the instruction that made it.
    pub pc: u32,
}

/// What some instructions did, in full.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Record {
    /// Every read and write of data. The passes of a skipped wait are left out.
    pub accesses: Vec<Hit>,
    /// The address of each instruction, and the index of its first access.
    pub path: Vec<(u32, u32)>,
    pub lowest_sp: u32,
    pub highest_sp: u32,
    /// Whether interrupt handlers are recorded too.
    pub in_interrupts: bool,
}

impl Record {
    /// An empty one, that starts at this stack pointer.
    pub fn new(sp: u32, in_interrupts: bool) -> Self {
        Self { accesses: Vec::new(), path: Vec::new(), lowest_sp: sp, highest_sp: sp, in_interrupts }
    }
}
