//! The flash controller, through which firmware programs the flash, the EEPROM and the option bytes.
//!
//! The memory takes its new bytes at once. Only the flags and the CPU wait for the time that programming takes.

use blessim_core::forecast::{Holder, Outlook};
use blessim_core::units::{Key, KeyLock};
use blessim_core::{Clocks, Reading};

use crate::cpu::{FLASH_START, ROM};
use crate::device::{Clock, Device, Future, Io, Kind, Registers, Status};
use crate::memory::{BOOT_AREA_OPTION, EEPROM_START, OPTION_PAGE, OPTIONS};

const CR1: usize = 0;
const CR2: usize = 1;
const NCR2: usize = 2;
const IAPSR: usize = 3;
const PUKR: usize = 4;
const DUKR: usize = 5;

const FIX: u8 = 0x01;
const IE: u8 = 0x02;
const PRG: u8 = 0x01;
const FPRG: u8 = 0x10;
const ERASE: u8 = 0x20;
const WPRG: u8 = 0x40;
const OPT: u8 = 0x80;
const WR_PG_DIS: u8 = 0x01;
const PUL: u8 = 0x02;
const EOP: u8 = 0x04;
const DUL: u8 = 0x08;
const HVOFF: u8 = 0x40;

/// The nanoseconds that erasing takes, and also writing what is erased.
const PHASE: u64 = 3_000_000;
/// The bytes that are erased together at the least.
const WORD: u32 = 4;

pub static KIND: Kind = Kind {
    name: "flash",
    registers: &["CR1", "CR2", "NCR2", "IAPSR", "PUKR", "DUKR"],
    outputs: &[],
    signals: &[],
    clock: Clock::Nanoseconds,
    build: |registers, _| {
        Box::new(Flash {
            registers,
            program_lock: Some(KeyLock::new([0x56, 0xae])),
            data_lock: KeyLock::new([0xae, 0x56]),
            loaded: Vec::new(),
            done_at: Clocks::NEVER,
            stalls_until: Clocks::NEVER,
        })
    },
};

#[derive(Clone)]
struct Flash {
    registers: Registers,
    /// The lock of program memory. It is `None` after a wrong key, which locks that memory until the next reset.
    program_lock: Option<KeyLock>,
    data_lock: KeyLock,
    /// The bytes so far of a word or a block, with their addresses.
    loaded: Vec<(u32, u8)>,
    done_at: Clocks,
    stalls_until: Clocks,
}

impl Flash {
    /// The bits of CR2 that NCR2 agrees with.
    fn mode(&self) -> u8 {
        self.registers[CR2] & !self.registers[NCR2]
    }

    fn is_writable(&self, io: &Io, address: u32) -> bool {
        let memory = io.system.memory;
        if memory.flash.contains(&address) {
            let pages = u32::from(io.option(BOOT_AREA_OPTION));
            // Where pages are longer than blocks, the two with the vectors come on top of the count.
            let pages = if pages > 0 && memory.page > memory.block { pages + 2 } else { pages };
            self.registers.has(IAPSR, PUL) && address - memory.flash.start >= pages * memory.page
        } else if OPTION_PAGE.contains(&address) {
            // Only a programmer can change the read-out protection and the boot area.
            let is_open = (BOOT_AREA_OPTION + 2..OPTIONS.end).contains(&address);
            self.registers.has(IAPSR, DUL) && self.mode() & OPT != 0 && is_open
        } else {
            self.registers.has(IAPSR, DUL)
        }
    }

    /// Programs what has been loaded, and gives the number of phases that this takes.
    fn burn(&mut self, io: &mut Io, address: u32, mode: u8) -> u64 {
        let block = address / io.system.memory.block * io.system.memory.block;
        let word = address / WORD * WORD;
        let was_blank = (word..word + WORD).all(|address| io.bus.get(ROM, address) == 0);
        if mode & (ERASE | PRG) != 0 {
            (block..block + io.system.memory.block).for_each(|address| io.bus.set(ROM, address, 0));
        }
        for (address, value) in self.loaded.drain(..).filter(|_| mode & ERASE == 0) {
            // Fast programming does not erase, so it can only set bits.
            let kept = if mode & FPRG != 0 { io.bus.get(ROM, address) } else { 0 };
            io.bus.set(ROM, address, kept | value);
        }
        let is_fast = mode & (ERASE | FPRG) != 0 || mode & PRG == 0 && was_blank && !self.registers.has(CR1, FIX);
        if is_fast { 1 } else { 2 }
    }

    fn end_outlook(&self, future: &Future) -> Outlook {
        let is_programmed = |holder: &Holder| match *holder {
            Holder::Cell(_, address) => (EEPROM_START..OPTION_PAGE.end).contains(&address) || address >= FLASH_START,
            Holder::Register(_) => false,
        };
        let is_busy = self.done_at != Clocks::NEVER || self.registers.has(IAPSR, EOP | WR_PG_DIS);
        let why = if self.registers.has(IAPSR, PUL | DUL) {
            "but nothing is being programmed"
        } else {
            "but the memory is locked"
        };
        future.while_busy(is_busy || future.writes.0.keys().any(is_programmed), why)
    }
}

impl Device for Flash {
    fn advance(&mut self, io: &mut Io) {
        if self.stalls_until <= io.now {
            (self.stalls_until, io.system.is_stalled) = (Clocks::NEVER, false);
        }
        if self.done_at <= io.now {
            self.done_at = Clocks::NEVER;
            self.registers[IAPSR] |= EOP | HVOFF;
        }
    }

    fn peek(&self, register: usize) -> Reading {
        Reading::steady(self.registers[register])
    }

    fn was_read(&mut self, _: &mut Io, register: usize) -> bool {
        let clears = register == IAPSR && self.registers.has(IAPSR, EOP | WR_PG_DIS);
        if clears {
            self.registers[IAPSR] &= !(EOP | WR_PG_DIS);
        }
        clears
    }

    fn forgets(&self, register: usize) -> bool {
        register == PUKR || register == DUKR
    }

    fn write(&mut self, io: &mut Io, register: usize, value: u8) {
        match register {
            IAPSR => self.registers[IAPSR] &= value | !(PUL | DUL),
            PUKR if self.registers.has(IAPSR, PUL) => {}
            PUKR => match self.program_lock.as_mut().map(|lock| lock.write(io.now, value, Clocks::NEVER)) {
                Some(Key::Opened) => self.registers[IAPSR] |= PUL,
                Some(Key::First) => {}
                Some(Key::Wrong) | None => self.program_lock = None,
            },
            DUKR => {
                if self.data_lock.write(io.now, value, Clocks::NEVER) == Key::Opened {
                    self.registers[IAPSR] |= DUL;
                }
            }
            _ => {
                self.registers[register] = value;
                self.loaded.clear();
            }
        }
    }

    fn program(&mut self, io: &mut Io, address: u32, value: u8) {
        if !self.is_writable(io, address) {
            self.registers[IAPSR] |= WR_PG_DIS;
            return;
        }
        let (mode, memory) = (self.mode() & !OPT, io.system.memory);
        self.loaded.push((address, value));
        let wanted = match mode {
            0 => 1,
            _ if mode & (WPRG | ERASE) != 0 => WORD,
            _ => memory.block,
        };
        if self.loaded.len() < wanted as usize {
            return;
        }
        let phases = self.burn(io, address, mode);
        self.registers[CR2] &= !mode;
        self.registers[NCR2] |= mode;
        self.registers[IAPSR] &= !HVOFF;
        let start = if self.done_at == Clocks::NEVER { io.now } else { self.done_at };
        self.done_at = start + Clocks(phases * PHASE);
        // Code in flash cannot be fetched meanwhile. Any code waits for an earlier operation to end.
        let runs_on = io.bus.pc < memory.flash.start || memory.reads_while_writing && memory.eeprom.contains(&address);
        let stalls_until = if runs_on { start } else { self.done_at };
        if stalls_until > io.now {
            (self.stalls_until, io.system.is_stalled) = (stalls_until, true);
        }
    }

    fn status(&self) -> Status {
        let is_requested = self.registers.has(CR1, IE) && self.registers.has(IAPSR, EOP | WR_PG_DIS);
        Status { due: self.done_at.min(self.stalls_until), requests: [is_requested, false], ..Status::IDLE }
    }

    fn outlook(&self, future: &Future, register: usize, bits: u8) -> Outlook {
        match (register, bits) {
            (IAPSR, PUL | DUL) => future.while_busy(false, "but the keys that unlock it were not written"),
            (IAPSR | CR2 | NCR2, _) => self.end_outlook(future),
            _ => Outlook::Memory,
        }
    }

    fn interrupt(&self, future: &Future, _: usize) -> (bool, Outlook) {
        (future.may_have(&self.registers, CR1, IE), self.end_outlook(future))
    }

    fn summary(&self) -> String {
        let lock = |bit| if self.registers.has(IAPSR, bit) { "unlocked" } else { "locked" };
        let work = if self.done_at == Clocks::NEVER { "idle" } else { "programming" };
        format!("flash {}, EEPROM {}, {work}", lock(PUL), lock(DUL))
    }
}
