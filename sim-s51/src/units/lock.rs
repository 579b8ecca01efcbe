//! Registers that can only be written just after two keys: timed access, and WCH's safe mode.

use blessim_core::Clocks;
use blessim_core::chip::{Field, Keys, Result};
use blessim_core::units::KeyLock;

use super::table::{keep, none, table};
use super::unit::{Io, Unit, Write};

table! {
    struct Layout {
        register: Field,
        keys: [u8; 2],
        /// The most clocks from the first key to the second, and from the second to the end of a write.
        gap: u64 = u64::MAX,
        window: u64,
        /// Whether the first write closes it again.
        once: bool = false,
        protects: Vec<Field>,
        /// It reads as 1 while the lock is open.
        open: Field = none(),
    }
}

#[derive(Clone)]
pub struct WriteLock {
    layout: &'static Layout,
    lock: KeyLock,
}

impl WriteLock {
    pub fn read(keys: &Keys) -> Result<Self> {
        let layout = keep(Layout::of(keys)?);
        Ok(Self { layout, lock: KeyLock::new(layout.keys) })
    }

    /// The first moment at which a write is too late, if that is after `now`.
    fn closes_at(&self, now: Clocks) -> Option<Clocks> {
        self.lock.opened_at().map(|opened| opened + Clocks(self.layout.window) + Clocks(1)).filter(|&at| at > now)
    }
}

impl Unit for WriteLock {
    fn changes(&self, index: u32) -> bool {
        index == self.layout.open.index
    }

    fn guard(&mut self, now: Clocks, index: u32) -> u8 {
        let protected = self.layout.protects.iter().filter(|field| field.index == index);
        let protected = protected.fold(0, |bits, field| bits | field.mask);
        if protected == 0 || self.closes_at(now).is_none() {
            return protected;
        }
        if self.layout.once {
            self.lock.close();
        }
        0
    }

    /// WCH's delay loops increment the register, only to pass the time.
    fn ignores(&self, _: u32, value: u8) -> bool {
        self.lock.ignores(value, Clocks(self.layout.gap))
    }

    fn ignores_pins(&self) -> bool {
        true
    }

    fn written(&mut self, io: &mut Io, write: Write) {
        if write.touches(self.layout.register) {
            self.lock.write(io.now, write.value, Clocks(self.layout.gap));
        }
    }

    fn plan(&mut self, io: &mut Io) {
        let closes_at = self.closes_at(io.now).filter(|_| self.layout.open.exists());
        self.layout.open.put(io.values, closes_at.is_some());
        io.plan.book_flag(closes_at.unwrap_or(Clocks::NEVER));
    }
}
