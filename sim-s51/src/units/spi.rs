//! An SPI master.

use blessim_core::Clocks;
use blessim_core::chip::{Field, Formula, Keys, Result};
use blessim_core::units::{SpiFormat, SpiMaster};

use super::pin::{Pin, Pins};
use super::table::{just, keep, none, table};
use super::unit::{Io, Unit, Write};

table! {
    struct Layout {
        /// Whether it is switched on, as a master.
        enable: Formula,
        /// A write sends a byte, and a read gives the last one that came in.
        data: Field,
        /// The clocks in a bit.
        divider: Formula,
        cpol: Formula = just(0),
        cpha: Formula = just(0),
        lsb_first: Formula = just(0),
        sck: Pin,
        mosi: Pin,
        miso: Pin,
        /// It is low during each byte, unless `select_level` is 0 or 1.
        select: Pin = none(),
        select_level: Formula = just(-1),
        /// Whether a second byte can wait its turn.
        buffered: bool = false,
        /// Whether a read of `data` sends a byte too, and whether any access to it clears `flag`.
        read_sends: Formula = just(0),
        access_clears: Formula = just(0),
        /// They are set at the end of each byte, and by a write for which there is no room.
        flag: Field,
        collision: Field = none(),
        /// These show its state.
        busy: Field = none(),
        idle: Vec<Field> = none(),
        buffer_full: Field = none(),
        buffer_empty: Field = none(),
        unread: Field = none(),
    }
}

#[derive(Clone)]
pub struct Spi {
    layout: &'static Layout,
    master: SpiMaster,
    waiting: Option<u8>,
    /// When `select` rises: a clock after the last edge of a byte, so that a slave sees that edge.
    deselects_at: Clocks,
}

impl Spi {
    pub fn read(keys: &Keys) -> Result<Self> {
        Ok(Self { layout: keep(Layout::of(keys)?), master: SpiMaster::IDLE, waiting: None, deselects_at: Clocks::ZERO })
    }

    fn access(&mut self, io: &mut Io, sends: Option<u8>) {
        let layout = self.layout;
        if layout.access_clears.holds(io.values) {
            layout.flag.put(io.values, false);
        }
        let has_room = self.waiting.is_none() && (layout.buffered || !self.master.is_busy());
        if has_room {
            self.waiting = sends;
        }
        io.raise(layout.collision, sends.is_some() && !has_room);
    }
}

impl Unit for Spi {
    fn pins(&self) -> Pins {
        self.layout.sck.possible | self.layout.mosi.possible | self.layout.select.possible
    }

    fn sync(&mut self, io: &mut Io) {
        let layout = self.layout;
        if let Some(byte) = self.master.advance(io.now, io.is_high(io.plan.reads)) {
            layout.data.set(io.values, byte);
            layout.flag.put(io.values, true);
            layout.unread.put(io.values, true);
        }
    }

    fn plan(&mut self, io: &mut Io) {
        let (layout, values) = (self.layout, &mut *io.values);
        let (is_enabled, cpol) = (layout.enable.holds(values), layout.cpol.holds(values));
        if !is_enabled {
            (self.master, self.waiting) = (SpiMaster::IDLE, None);
        } else if let Some(byte) = self.waiting.take_if(|_| !self.master.is_busy()) {
            let format = SpiFormat { cpol, cpha: layout.cpha.holds(values), lsb_first: layout.lsb_first.holds(values) };
            self.master.start(io.now, byte, format, layout.divider.value(values).max(2) as u64);
            self.deselects_at = self.master.end() + Clocks(1);
        }
        let is_busy = self.master.is_busy() || self.waiting.is_some();
        layout.busy.put(values, is_busy);
        layout.idle.iter().for_each(|idle| idle.put(values, !is_busy));
        layout.buffer_full.put(values, self.waiting.is_some());
        layout.buffer_empty.put(values, self.waiting.is_none());
        if !is_enabled {
            return;
        }
        let next = self.master.next();
        io.plan.book(next);
        io.plan.book_urgent(self.master.end());
        io.plan.reads = layout.miso.get(values);
        io.plan.drive(layout.sck.get(values), self.master.sck(cpol), next);
        io.plan.drive(layout.mosi.get(values), self.master.mosi(), next);
        let (is_high, until) = match layout.select_level.value(values) {
            ..0 if io.now < self.deselects_at => (false, self.deselects_at),
            level => (level != 0, Clocks::NEVER),
        };
        io.plan.drive(layout.select.get(values), is_high, until);
        // MISO is an input, whatever its latch holds.
        io.plan.drive(io.plan.reads, true, Clocks::NEVER);
    }

    fn forgets(&self, index: u32) -> bool {
        index == self.layout.data.index
    }

    fn written(&mut self, io: &mut Io, write: Write) {
        if write.touches(self.layout.data) {
            write.undo(io.values);
            self.access(io, Some(write.value));
        }
    }

    fn was_read(&mut self, io: &mut Io, index: u32) -> bool {
        let layout = self.layout;
        if index == layout.data.index {
            layout.unread.put(io.values, false);
            self.access(io, layout.read_sends.holds(io.values).then_some(0xff));
        }
        index == layout.data.index
    }
}
