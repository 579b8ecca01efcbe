//! What stands around the CPU: its interrupt lines, and the devices on its ports.

mod forecast;
mod parts;

use std::ops::Range;

use blessim_core::circuit::ChipPort;
use blessim_core::forecast::Forecast;
use blessim_core::{
    Access, Action, Area, AreaInfo, Board, Bus, Cell, Clocks, DeviceSetting, Hardware, Name, Reading, Register, Regs,
    Request, Space, marks,
};

use self::parts::{INT_PIN, PINS, PartsLink};
use crate::chips::Chip;
use crate::cpu::{
    FAR_ADDRESS, FAR_PAGES, HANDLER, I, IFF1, IFF2, IM, INPUTS, INT, LAST, NEXTREG, Notice, OUTPUTS, REFRESH, ROM, SP,
    last,
};
use crate::devices::{Devices, sm83};
use crate::far_memory::FarMemory;
use crate::interrupt::Entry;
use crate::registers::{self, BYTE_NAMES, HALTED, INNER, INNER_NAMES, LONG_NAMES, PAIR_NAMES, REGS8, REGS16, REGS24};
use crate::{ports, timing};

/// The line of the maskable interrupt. Its byte is what the device puts on the bus, or on the SM83 the bits of IF.
pub const IRQ: &str = "irq";
/// The line of the non-maskable interrupt.
pub const NMI: &str = "nmi";

/// All 16 MiB of the eZ80's memory. It starts with [`ROM`].
const FAR: Area = Area::View(4);

#[derive(Clone)]
pub struct BoardZ80 {
    chip: Chip,
    devices: Devices,
    parts: PartsLink,
    far: FarMemory,
    /// The bytes of the interrupts that a script has raised. Each is held until it is taken.
    raised: Vec<u8>,
    nmi: bool,
    /// Whether a script has ever raised the maskable interrupt, and the other one.
    is_scripted: [bool; 2],
    pause: Option<Pause>,
    /// Where each running handler's return address is, outermost first.
    handlers: Vec<u32>,
    /// Whether nothing has run since the reset.
    fresh: bool,
    due: Clocks,
}

/// Why the CPU runs no instructions.
#[derive(Clone, Copy)]
struct Pause {
    /// `Halt`, `Sleep` or `Lock`.
    cause: Notice,
    /// The program counter, once the instruction is over. A script that moves it ends the pause.
    pc: Option<u32>,
    /// Whether the instruction came straight after EI.
    after_ei: bool,
}

impl Pause {
    fn holds_at(self, pc: u32) -> bool {
        self.pc.is_none_or(|paused| paused == pc)
    }
}

impl BoardZ80 {
    pub fn new(chip: Chip) -> Self {
        let devices = Devices::new(chip);
        Self {
            chip,
            devices,
            parts: PartsLink::default(),
            far: FarMemory::default(),
            raised: Vec::new(),
            nmi: false,
            is_scripted: [false; 2],
            pause: None,
            handlers: Vec::new(),
            fresh: true,
            due: Clocks::NEVER,
        }
    }

    fn is_far(&self, space: Space) -> bool {
        space == FAR_PAGES && self.chip == Chip::Ez80
    }

    /// Whether the INT pin is active, and heeded.
    fn int_pin(&self) -> bool {
        self.devices.heeds_int() && (!self.raised.is_empty() || self.devices.drive_int() || self.parts.0[INT_PIN])
    }

    /// Whether a maskable interrupt is requested.
    fn requested(&self, bus: &Bus) -> bool {
        if self.chip == Chip::Sm83 {
            return sm83::pending(bus) != 0;
        }
        self.int_pin() || self.devices.internal_vector().is_some()
    }

    /// Brings the devices up to now, and works out when the CPU must next stop for them.
    fn update(&mut self, bus: &mut Bus) {
        let mut next_event = self.devices.advance(bus);
        if !bus.wiring.circuit.is_empty() {
            let (has_fallen, due) = self.parts.follow(bus);
            (self.nmi, next_event) = (self.nmi || has_fallen, next_event.min(due));
        }
        bus.regs[INT] = self.requested(bus).into();
        bus.regs[HANDLER] = self.handlers.last().copied().unwrap_or(u32::MAX);
        let urgent = match self.pause {
            Some(pause) => pause.pc.is_none(),
            None => self.nmi || bus.regs[INT] & bus.regs[IFF1] != 0,
        };
        self.due = if urgent { bus.now } else { next_event };
    }

    /// Whether a pause goes on.
    fn sleeps(&self, bus: &Bus, pause: Pause) -> bool {
        let requested = bus.regs[INT] != 0;
        let wakes = match (self.chip, pause.cause) {
            (_, Notice::Lock) => false,
            (Chip::Sm83, Notice::Sleep) => sm83::key_pressed(bus),
            // These end even if the interrupt is not taken.
            (Chip::Sm83, _) | (_, Notice::Sleep) => self.nmi || requested,
            _ => self.nmi || requested && bus.regs[IFF1] != 0,
        };
        !wakes && pause.holds_at(bus.pc)
    }

    /// The interrupt that the CPU takes now, if any.
    fn accept(&mut self, bus: &mut Bus) -> Option<Entry> {
        let last = bus.regs[LAST];
        if last & last::PREFIX == 0 && std::mem::take(&mut self.nmi) {
            return Some(Entry::NonMaskable);
        }
        if bus.regs[INT] & bus.regs[IFF1] == 0 || last & (last::EI | last::RETN | last::PREFIX) != 0 {
            return None;
        }
        if self.chip == Chip::Sm83 {
            return Some(Entry::Restart(sm83::acknowledge(bus)));
        }
        if !self.int_pin() {
            return self.devices.internal_vector().map(Entry::Vector);
        }
        let byte = if self.raised.is_empty() { self.devices.acknowledge(bus) } else { self.raised.remove(0) };
        Some([Entry::Opcode(byte), Entry::Restart(0x38), Entry::Vector(byte)][bus.regs[IM] as usize])
    }

    /// Every way into a handler that the interrupt mode has.
    fn entries(&self, bus: &Bus) -> Vec<Entry> {
        let table = || (0..=u8::MAX).step_by(2).map(Entry::Vector);
        let mut entries: Vec<_> = match (self.chip, bus.regs[IM]) {
            (Chip::Sm83, _) => return (0x40..=0x60).step_by(8).map(Entry::Restart).collect(),
            (_, 0) => (0x08..=0x38).step_by(8).map(|address| Entry::Opcode(0xc7 | address)).collect(),
            (_, 1) => vec![Entry::Restart(0x38)],
            _ => table().collect(),
        };
        // The Z180's own devices use a table in every mode.
        entries.extend(table().filter(|_| self.chip == Chip::Z180 && bus.regs[IM] != 2));
        entries.insert(0, Entry::NonMaskable);
        entries
    }

    /// The way to the handler at `vector`.
    fn entry_to(&self, bus: &Bus, vector: u32) -> Option<Entry> {
        self.entries(bus).into_iter().find(|&entry| forecast::handler(bus, entry) == Some(vector))
    }

    fn begin_handler(&mut self, bus: &Bus, entry: Entry) {
        // Mode 0 has a handler only if it finds RST or CALL.
        if !matches!(entry, Entry::Opcode(opcode) if opcode & 0xc7 != 0xc7 && opcode != 0xcd) {
            let frame = ROM.wrap(bus.regs[SP].wrapping_sub(2));
            // A handler whose frame the stack has left behind has ended some other way.
            self.handlers.truncate(self.handlers.partition_point(|&outer| outer > frame));
            self.handlers.push(frame);
        }
    }

    fn decide(&mut self, bus: &mut Bus) -> Action {
        if std::mem::take(&mut self.fresh) && self.chip == Chip::Sm83 && bus.pc == 0 && sm83::has_cartridge(bus) {
            return Action::Restart(sm83::CARTRIDGE_ENTRY);
        }
        if let Some(pause) = self.pause.take() {
            if self.sleeps(bus, pause) {
                self.pause = Some(Pause { pc: Some(bus.pc), ..pause });
                return Action::Sleep(self.idle_cycle());
            }
            let at_once = pause.cause == Notice::Halt && pause.pc.is_none();
            if self.chip == Chip::Sm83 && at_once && bus.regs[IFF1] == 0 {
                return Action::Interrupt(Entry::Stutter.encode(bus.get(ROM, bus.pc)));
            }
            // After EI the same bug makes the handler return to the HALT itself.
            if self.chip == Chip::Sm83 && at_once && pause.after_ei {
                return Action::Restart(ROM.wrap(bus.pc.wrapping_sub(1)));
            }
        }
        let Some(entry) = self.accept(bus) else { return Action::Run };
        self.begin_handler(bus, entry);
        Action::Interrupt(entry.encode(bus.get(ROM, bus.pc)))
    }

    /// The clocks of the fetch that a halted CPU repeats.
    fn idle_cycle(&self) -> u32 {
        timing::of(self.chip, timing::PREFIX).into()
    }

    /// Notices the simulator interface and scripted answers at full port addresses.
    fn decode_named_ports(bus: &mut Bus) {
        let answered = bus.wiring.answers.range((INPUTS, 0x100)..(INPUTS, INPUTS.size())).map(|(&cell, _)| cell);
        let simif = bus.wiring.simif.cell().filter(|&(space, port)| matches!(space, INPUTS | OUTPUTS) && port > 0xff);
        if simif.is_none() && bus.wiring.answers.is_empty() {
            return;
        }
        for (space, port) in answered.chain(simif).collect::<Vec<_>>() {
            ports::decode_fully(bus, space, port);
        }
    }
}

impl Board for BoardZ80 {
    fn areas(&self) -> Vec<AreaInfo> {
        let space = |space: Space, name, start| AreaInfo {
            area: Area::Space(space),
            name,
            start,
            size: space.size() - start,
            width: 8,
            listed: true,
        };
        let view = |area, name, names: &[&str], width| AreaInfo {
            area,
            name,
            start: 0,
            size: names.len() as u32,
            width,
            listed: area != INNER,
        };
        let mut areas = vec![space(ROM, "rom", 0)];
        if self.chip == Chip::Sm83 {
            areas.push(space(ROM, "xram", 0x8000));
        } else {
            areas.extend([space(INPUTS, "inputs", 0), space(OUTPUTS, "outputs", 0)]);
        }
        areas.extend((self.chip == Chip::Z80n).then(|| space(NEXTREG, "nextreg", 0)));
        areas.push(view(REGS8, "regs8", &BYTE_NAMES, 8));
        areas.push(view(REGS16, "regs16", &PAIR_NAMES, 16));
        areas.push(view(INNER, "cpu_0_cfg", &INNER_NAMES, 16));
        if self.chip == Chip::Ez80 {
            let far = AreaInfo { area: FAR, name: "far", start: 0, size: 1 << 24, width: 8, listed: false };
            let unlisted = [view(REGS24, "regs24", &LONG_NAMES, 24), space(FAR_PAGES, "far_pages", 0), far];
            areas.extend(unlisted.map(|area| AreaInfo { listed: false, ..area }));
        }
        areas
    }

    fn names(&self) -> Vec<Name> {
        registers::names(self.chip)
    }

    fn ports(&self) -> Vec<ChipPort> {
        if self.chip == Chip::Sm83 { Vec::new() } else { PINS.into() }
    }

    fn reset(&mut self, bus: &mut Bus) -> u32 {
        registers::reset(self.chip, bus.regs);
        self.devices.reset(bus);
        if self.chip == Chip::Sm83 {
            sm83::reset(bus);
        }
        (self.raised, self.nmi, self.pause, self.handlers) = Default::default();
        self.fresh = true;
        self.update(bus);
        0
    }

    fn claim(&self, claim: &mut dyn FnMut(Space, Range<u32>, u8)) {
        for run in self.devices.ports().flat_map(|ports| ports.runs()) {
            claim(INPUTS, run.clone(), marks::DEVICE_READ);
            claim(OUTPUTS, run, marks::DEVICE_WRITE);
        }
        if self.chip == Chip::Sm83 {
            sm83::REGISTERS.into_iter().for_each(|at| claim(ROM, at..at + 1, marks::DEVICE_WRITE));
        }
        if self.chip == Chip::Ez80 {
            claim(FAR_PAGES, 1..FAR_PAGES.size(), marks::DEVICE_READ | marks::DEVICE_WRITE);
        }
    }

    fn read(&mut self, bus: &mut Bus, space: Space, address: u32, _: Access) -> Reading {
        if self.is_far(space) {
            return Reading::steady(self.far.get(bus.regs[FAR_ADDRESS]));
        }
        self.update(bus);
        let answer = if space == INPUTS { self.devices.read(bus, address) } else { None };
        let reading = answer.unwrap_or_else(|| Reading::steady(bus.get(space, address)));
        // A steady reading has changed nothing.
        if reading.steady_until == Clocks::ZERO {
            self.update(bus);
        }
        reading
    }

    fn write(&mut self, bus: &mut Bus, space: Space, address: u32, value: u8) {
        if self.is_far(space) {
            return self.far.set(bus.regs[FAR_ADDRESS], value);
        }
        bus.set(space, address, value);
        self.devices.advance(bus);
        if space == OUTPUTS {
            self.devices.write(bus, address, value);
        }
        self.update(bus);
    }

    fn notify(&mut self, bus: &mut Bus, what: u32, value: u32) -> u32 {
        self.devices.advance(bus);
        match Notice::from_repr(what) {
            Some(cause @ (Notice::Halt | Notice::Sleep | Notice::Lock)) => {
                self.pause = Some(Pause { cause, pc: None, after_ei: value != 0 })
            }
            Some(Notice::Returned) => {
                self.handlers.pop();
                if value != 0 {
                    self.devices.end_service();
                }
            }
            Some(Notice::Trap) => self.devices.trap(value),
            Some(Notice::Enabled) | None => {}
        }
        self.update(bus);
        0
    }

    fn due(&self) -> Clocks {
        self.due
    }

    fn notice(&mut self, bus: &mut Bus) {
        Self::decode_named_ports(bus);
        self.devices.make_due();
        self.sync(bus);
    }

    fn sync(&mut self, bus: &mut Bus) {
        if !bus.wiring.circuit.is_empty() {
            self.update(bus);
        }
    }

    fn attend(&mut self, bus: &mut Bus) -> Action {
        self.update(bus);
        let was_paused = self.pause.is_some();
        let action = self.decide(bus);
        if was_paused || action != Action::Run {
            self.update(bus);
        }
        action
    }

    fn slept(&mut self, bus: &mut Bus, clocks: Clocks) {
        if self.chip != Chip::Sm83 && self.pause.is_some_and(|pause| pause.cause == Notice::Halt) {
            let fetches = clocks.0 / u64::from(self.idle_cycle());
            bus.regs[REFRESH] = bus.regs[REFRESH].wrapping_add(fetches as u32);
        }
    }

    fn in_interrupt(&self) -> bool {
        !self.handlers.is_empty()
    }

    fn interrupt_mask(&self, regs: &Regs) -> u64 {
        regs[IFF1].into()
    }

    fn peek(&mut self, bus: &mut Bus, cell: Cell) -> u32 {
        match cell.area {
            Area::Space(INPUTS) if self.devices.ports().any(|ports| ports.register(cell.address).is_some()) => {
                self.update(bus);
                self.devices.peek(bus, cell.address).map_or(0, u32::from)
            }
            Area::Space(space) => bus.get(space, cell.address).into(),
            FAR if cell.address < ROM.size() => bus.get(ROM, cell.address).into(),
            FAR => self.far.get(cell.address).into(),
            _ if cell == HALTED => {
                self.pause.filter(|pause| pause.holds_at(bus.pc)).map_or(0, |pause| pause.cause as u32)
            }
            _ => registers::peek(self.chip, bus.regs, cell),
        }
    }

    fn poke(&mut self, bus: &mut Bus, cell: Cell, value: u32) {
        match cell.area {
            Area::Space(INPUTS) => ports::set_input(bus, cell.address, value as u8),
            Area::Space(OUTPUTS) => self.write(bus, OUTPUTS, cell.address, value as u8),
            Area::Space(space) => bus.set(space, cell.address, value as u8),
            FAR if cell.address < ROM.size() => bus.set(ROM, cell.address, value as u8),
            FAR => self.far.set(cell.address, value as u8),
            _ if cell == HALTED => {
                let cause =
                    [Notice::Halt, Notice::Sleep, Notice::Lock].into_iter().find(|&cause| cause as u32 == value);
                self.pause = cause.map(|cause| Pause { cause, pc: Some(bus.pc), after_ei: false });
            }
            _ => registers::poke(self.chip, bus.regs, cell, value),
        }
    }

    fn forecast(&self) -> &dyn Forecast {
        self
    }

    fn backing(&self, _: &Bus, cell: Cell) -> Option<(Space, u32)> {
        (cell.area == FAR && cell.address < ROM.size()).then_some((ROM, cell.address))
    }

    fn registers(&mut self, bus: &mut Bus) -> Vec<Register> {
        registers::list(self.chip, bus.regs)
    }

    fn hardware(&mut self, bus: &mut Bus) -> Vec<Hardware> {
        self.devices.make_due();
        self.update(bus);
        let [iff1, iff2, mode, i, int] = [IFF1, IFF2, IM, I, INT].map(|reg| bus.regs[reg]);
        let (nmi, halted) = (u8::from(self.nmi), self.peek(bus, HALTED));
        let report = if self.chip == Chip::Sm83 {
            format!("IME={iff1} {} halted={halted}\n", sm83::report(bus))
        } else {
            format!("IFF1={iff1} IFF2={iff2} IM={mode} I={i:#04x} INT={int} NMI={nmi} halted={halted}\n")
        };
        [Hardware { name: "cpu", id: 0, report }].into_iter().chain(self.devices.list(bus.now)).collect()
    }

    fn configure(
        &mut self,
        bus: &mut Bus,
        name: &str,
        id: Option<u8>,
        settings: &[DeviceSetting],
    ) -> Result<(), String> {
        if self.chip == Chip::Sm83 {
            return Err(format!("{name} cannot be attached: the SM83 has no ports"));
        }
        self.devices.make_due();
        self.devices.advance(bus);
        self.devices.configure(bus, name, id, settings)?;
        self.devices.make_due();
        self.update(bus);
        Ok(())
    }

    fn interrupt_lines(&self) -> &'static [&'static str] {
        if self.chip == Chip::Sm83 { &[IRQ] } else { &[IRQ, NMI] }
    }

    fn vectors(&self, bus: &Bus) -> Vec<u32> {
        self.entries(bus).into_iter().filter_map(|entry| forecast::handler(bus, entry)).collect()
    }

    fn begin_interrupt(&mut self, bus: &mut Bus, vector: u32) -> Option<u32> {
        let entry = self.entry_to(bus, vector)?;
        self.pause = None;
        self.begin_handler(bus, entry);
        self.update(bus);
        Some(entry.encode(bus.get(ROM, bus.pc)))
    }

    fn accepts_interrupt(&self, bus: &Bus, vector: u32) -> bool {
        let is_open = bus.regs[IFF1] != 0 && bus.regs[LAST] & (last::EI | last::RETN | last::PREFIX) == 0;
        match self.entry_to(bus, vector) {
            Some(Entry::NonMaskable) => bus.regs[LAST] & last::PREFIX == 0,
            Some(_) if self.chip == Chip::Sm83 => is_open && sm83::is_enabled(bus, vector),
            entry => is_open && entry.is_some(),
        }
    }

    fn request(&mut self, bus: &mut Bus, Request { line, byte }: Request) {
        self.is_scripted[usize::from(line == NMI)] = true;
        if line == NMI {
            self.nmi = true;
        } else if self.chip == Chip::Sm83 {
            sm83::raise(bus, byte);
        } else if !self.raised.contains(&byte) {
            self.raised.push(byte);
        }
        self.update(bus);
    }
}
