//! The receiver of modes 1 to 3, which looks at RXD sixteen times in a bit.

/// The samples of each bit that vote on it.
const VOTES: std::ops::RangeInclusive<u64> = 7..=9;
/// The bit after the data: the stop bit in mode 1, and the ninth in modes 2 and 3.
const NINTH: u64 = 9;

/// What a frame has brought.
pub enum Received {
    /// The data, and the bit after it.
    Data(u8, bool),
    /// In modes 2 and 3, the stop bit.
    Stop(bool),
}

#[derive(Clone, Copy)]
pub enum Receiver {
    /// It waits for RXD to fall, and last saw this level.
    Hunting(bool),
    /// It saw a start bit begin `age` samples ago.
    Framing { age: u64, bits: u16, ones: u8 },
}

impl Receiver {
    pub const IDLE: Self = Self::Hunting(true);

    /// Whether it would notice a start bit now.
    #[inline]
    pub fn is_idle(&self) -> bool {
        matches!(self, Self::Hunting(true))
    }

    /// Whether it has begun a frame and not yet given its data.
    pub fn holds_data(&self) -> bool {
        matches!(self, Self::Framing { age, .. } if *age < 16 * NINTH + VOTES.end())
    }

    /// Takes `samples` samples of one level, and gives what the last brought. They are no more
    /// than `samples_to_result` allows.
    pub fn sample(&mut self, mut samples: u64, level: bool, enabled: bool, long: bool) -> Option<Received> {
        let mut received = None;
        while samples > 0 {
            let Self::Framing { age, bits, ones } = self else {
                if !self.is_idle() || level || !enabled {
                    *self = Self::Hunting(level);
                    break;
                }
                (*self, samples) = (Self::Framing { age: 0, bits: 0, ones: 0 }, samples - 1);
                continue;
            };
            // Go as far as the last vote on the bit that is being decided.
            let bit = (*age + 16 - VOTES.end()) / 16;
            let (first, last) = (16 * bit + VOTES.start(), 16 * bit + VOTES.end());
            let reached = last.min(*age + samples);
            *ones += u8::from(level) * (reached + 1).saturating_sub(first.max(*age + 1)) as u8;
            (samples, *age) = (samples - (reached - *age), reached);
            if reached == last {
                let high = std::mem::take(ones) >= 2;
                *bits |= u16::from(high) << bit;
                if bit >= NINTH {
                    received = Some(if bit == NINTH {
                        Received::Data((*bits >> 1) as u8, high)
                    } else {
                        Received::Stop(high)
                    });
                }
                if bit == 0 && high || bit >= NINTH + u64::from(long) {
                    *self = Self::Hunting(level);
                }
            }
        }
        received
    }

    /// How many samples must be taken before a result, if RXD stays at `level`.
    pub fn samples_to_result(&self, level: bool, enabled: bool) -> Option<u64> {
        let data = 16 * NINTH + VOTES.end();
        match *self {
            Self::Hunting(last) => (last && !level && enabled).then_some(data + 1),
            Self::Framing { age, .. } => Some(if age < data { data } else { data + 16 } - age),
        }
    }
}
