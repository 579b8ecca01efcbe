//! What the sanitizers know of the firmware at one moment. It is part of the machine's state.

use blessim_core::{Machine, PowerUp, Reg, Register, Space};
use rustc_hash::{FxHashMap, FxHashSet};

use super::partial::Origin;

/// The bits of a byte that have never been written. The other constants are the rest of its entry in [`Shadow::cells`].
pub const UNWRITTEN: u16 = 0x00ff;
/// A handler may read this byte of a variable.
pub const HANDLER_READS: u16 = 0x0100;
/// A handler may write it.
pub const HANDLER_WRITES: u16 = 0x0200;
/// It is a byte of a variable, and lacks [`HANDLER_READS`].
pub const UNSHARED_READ: u16 = 0x0400;
/// It is a byte of a variable, and lacks [`HANDLER_WRITES`].
pub const UNSHARED_WRITE: u16 = 0x0800;
/// It holds the return address that an interrupt has put there.
pub const RETURN_ADDRESS: u16 = 0x1000;
/// It is RAM or a register of the CPU. A store to anything else is an output.
pub const MEMORY: u16 = 0x2000;
/// It is a register of the CPU.
pub const REGISTER: u16 = 0x4000;
/// Each of its bits is a variable of its own.
pub const BITS: u16 = 0x8000;

/// Either of the flags that say that a handler uses a byte.
pub const SHARED: u16 = HANDLER_READS | HANDLER_WRITES;
/// Every byte of a variable has one of these, and no other byte has.
pub const VARIABLE: u16 = SHARED | UNSHARED_READ | UNSHARED_WRITE;

/// An access is examined each of the first so many times, and then ever more seldom.
const FIRST_SAMPLES: u32 = 4;

/// A handler that is running.
#[derive(Clone)]
pub struct Entered {
    pub vector: u32,
    /// The program counter and the stack pointer of the code that it has interrupted.
    pub pc: u32,
    pub sp: u32,
    /// The stack pointer at its first instruction.
    pub own_sp: u32,
    /// The registers then.
    pub registers: Vec<Register>,
}

#[derive(Clone, Default)]
pub struct Shadow {
    /// The flags of each byte in the machine's array.
    pub cells: Vec<u16>,
    /// Where the unwritten bits of a byte come from, unless they have been there since power-up.
    origins: FxHashMap<usize, Origin>,
    /// The unwritten bits of each register, and the origin of each of its bytes.
    registers: [u32; 32],
    register_origins: [[Origin; 4]; 32],
    /// A bit for each register that has any.
    pub unwritten_registers: u32,
    /// Where the last run has left the program counter, and [`Machine::interrupt_mask`].
    pub pc: u32,
    pub mask: u64,
    /// The functions that a script has called, and that have not returned.
    pub called: Vec<u32>,
    /// Outermost first.
    pub handlers: Vec<Entered>,
    /// The vectors that have been entered.
    pub vectors: Vec<u32>,
    /// Those that a script has enabled while their devices stood still. They are taken to be able to come.
    pub presumed: Vec<u32>,
    /// The handlers whose variables have been flagged, and the masks under which they were looked for.
    pub surveyed: Vec<u32>,
    pub surveyed_masks: Vec<u64>,
    /// Whether a vector is new since then.
    pub needs_survey: bool,
    /// Which load of the firmware the flags of variables are for.
    pub load: u32,
    /// How often each access to a shared byte was made: by its instruction, the byte, the stack pointer and the mask.
    counts: FxHashMap<(u32, u32, u32, u64), u32>,
    /// Whether the accesses of the next instruction have been counted.
    pub is_counted: bool,
    /// The reads that the firmware repeats if a handler spoils them: their instructions and stack pointers.
    pub retried: FxHashSet<(u32, u32)>,
}

impl blessim_core::monitor::Shadow for Shadow {}

impl Shadow {
    /// That of a machine which has just been switched on.
    pub fn new(machine: &Machine) -> Self {
        let mut cells = vec![0; machine.state().bytes().len()];
        for (_, bytes, power_up) in machine.model().build().chips {
            if matches!(power_up, PowerUp::Random) {
                cells[bytes].fill(MEMORY | UNWRITTEN);
            }
        }
        for register in machine.model().registers().into_iter().flat_map(|registers| registers.iter()) {
            register.address.into_iter().for_each(|address| cells[register.space.home(address)] &= !UNWRITTEN);
        }
        Self { cells, pc: machine.pc(), mask: machine.interrupt_mask(), ..Self::default() }
    }

    /// Takes in what has been done to the machine from outside. It was at `pc` before anything more has run.
    pub fn catch_up(&mut self, machine: &mut Machine, pc: u32) {
        // Nothing is known of what a chip holds that has been added.
        self.cells.resize(machine.state().bytes().len(), MEMORY);
        self.take_written(machine);
        // A call or a stub has filled in registers too.
        if std::mem::replace(&mut self.pc, pc) != pc {
            (self.registers, self.unwritten_registers, self.is_counted) = ([0; 32], 0, false);
        }
    }

    /// Takes in what scripts and devices have written.
    #[inline]
    pub fn take_written(&mut self, machine: &mut Machine) {
        machine.drain_written(|at| self.cells.get_mut(at).into_iter().for_each(|cell| *cell &= !UNWRITTEN));
    }

    /// The unwritten bits of the byte behind an address, and their origin.
    #[inline]
    pub fn cell(&self, at: usize, space: Space, address: u32) -> (u32, Origin) {
        let own = Origin::PowerUp { space: space.index() as u8, address };
        match self.cells[at] & UNWRITTEN {
            0 => (0, Origin::Unknown),
            bits => (bits.into(), self.origins.get(&at).copied().unwrap_or(own)),
        }
    }

    /// A byte has been stored, of which these bits are unwritten.
    #[inline]
    pub fn set_cell(&mut self, at: usize, bits: u8, origin: Origin) {
        self.cells[at] = self.cells[at] & !(UNWRITTEN | RETURN_ADDRESS) | u16::from(bits);
        if bits != 0 {
            self.origins.insert(at, origin);
        }
    }

    /// Makes more bits of a byte unwritten.
    #[inline]
    pub fn forget_cell(&mut self, at: usize, bits: u8, origin: Origin) {
        if self.cells[at] & MEMORY != 0 {
            self.set_cell(at, self.cells[at] as u8 | bits, origin);
        }
    }

    /// The unwritten bits of a register, and the origin of the lowest.
    #[inline]
    pub fn register(&self, Reg(number): Reg) -> (u32, Origin) {
        let (bits, origins) =
            (self.registers[usize::from(number % 32)], &self.register_origins[usize::from(number % 32)]);
        (bits, origins[bits.trailing_zeros() as usize / 8 % 4])
    }

    /// Says which bits of a register are unwritten. A half that stays so while the other is set keeps its origin.
    #[inline]
    pub fn set_register(&mut self, Reg(number): Reg, bits: u32, origin: Origin) {
        let n = usize::from(number % 32);
        let old = std::mem::replace(&mut self.registers[n], bits);
        self.unwritten_registers = self.unwritten_registers & !(1 << n) | u32::from(bits != 0) << n;
        let origins = &mut self.register_origins[n];
        if bits != 0 {
            let is_own = (0..4).any(|byte| old >> 8 * byte & 0xff != 0 && origins[byte] == origin);
            for byte in (0..4).filter(|byte| !is_own || old >> 8 * byte & 0xff == 0) {
                origins[byte] = origin;
            }
        }
    }

    /// Makes one more byte of a register unwritten.
    #[inline]
    pub fn forget_register(&mut self, Reg(number): Reg, byte: u8, origin: Origin) {
        let n = usize::from(number % 32);
        self.registers[n] |= 0xff << 8 * byte;
        self.register_origins[n][usize::from(byte % 4)] = origin;
        self.unwritten_registers |= 1 << n;
    }

    /// A handler may use a byte in the ways of some [`UNSHARED_READ`] and [`UNSHARED_WRITE`]. Only a variable's counts.
    pub fn share(&mut self, at: usize, ways: u16) {
        let news = self.cells[at] & ways;
        self.cells[at] ^= news | news >> 2;
    }

    /// Counts an access that the next instruction makes to a shared byte, and says whether to examine it.
    pub fn count(&mut self, machine: &Machine, at: usize) -> bool {
        let key = (machine.pc(), at as u32, machine.stack_pointer(), machine.interrupt_mask());
        let count = self.counts.entry(key).or_default();
        *count = count.wrapping_add(1);
        *count <= FIRST_SAMPLES || count.is_power_of_two()
    }
}
