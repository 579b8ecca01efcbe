//! A register that must be given two keys in a row.

use crate::Clocks;

/// What a write to the register was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    /// The first key.
    First,
    /// The second, in time after the first.
    Opened,
    /// Anything else.
    Wrong,
}

/// A lock that opens when its two keys are written in a row. Any other write closes it.
#[derive(Clone, Copy, Debug)]
pub struct KeyLock {
    keys: [u8; 2],
    /// When the first key came, if that was the last write.
    first_at: Option<Clocks>,
    opened_at: Option<Clocks>,
}

impl KeyLock {
    /// A closed lock.
    pub const fn new(keys: [u8; 2]) -> Self {
        Self { keys, first_at: None, opened_at: None }
    }

    /// The register is written. The second key may come up to `gap` after the first.
    pub fn write(&mut self, now: Clocks, byte: u8, gap: Clocks) -> Key {
        let follows_first = self.first_at.is_some_and(|first| now - first <= gap);
        self.close();
        if follows_first && byte == self.keys[1] {
            self.opened_at = Some(now);
            Key::Opened
        } else if byte == self.keys[0] {
            self.first_at = Some(now);
            Key::First
        } else {
            Key::Wrong
        }
    }

    /// When it was opened, if it is open.
    pub fn opened_at(&self) -> Option<Clocks> {
        self.opened_at
    }

    /// Whether a [`Self::write`] of `byte` would change nothing.
    pub fn ignores(&self, byte: u8, gap: Clocks) -> bool {
        match self.first_at {
            Some(_) => gap == Clocks::NEVER && byte == self.keys[0] && byte != self.keys[1],
            None => self.opened_at.is_none() && byte != self.keys[0],
        }
    }

    /// Closes it, and forgets a first key.
    pub fn close(&mut self) {
        *self = Self::new(self.keys);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_second_key_must_follow_the_first_in_time() {
        let mut lock = KeyLock::new([0xaa, 0x55]);
        let writes = [(0, 0x55), (1, 0xaa), (5, 0x55), (6, 0xaa), (7, 0xaa), (10, 0x55)];
        let keys = writes.map(|(now, byte)| lock.write(Clocks(now), byte, Clocks(3)));
        assert_eq!(keys, [Key::Wrong, Key::First, Key::Wrong, Key::First, Key::First, Key::Opened]);
        assert_eq!(lock.opened_at(), Some(Clocks(10)));
        lock.write(Clocks(11), 0x55, Clocks(3));
        assert_eq!(lock.opened_at(), None);
    }
}
