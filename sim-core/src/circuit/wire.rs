//! Nets, and the wires that join a part to them.
//!
//! Every net has a pull-up, and is low while anything pulls it low.

/// One bit for each net of a board.
pub type Nets = u128;

/// A part's connection to a net, perhaps through an inverter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wire {
    pub(crate) net: u8,
    pub(crate) is_inverted: bool,
}

impl Wire {
    /// Tied to the supply. Driving it does nothing.
    pub const HIGH: Self = Self { net: 0, is_inverted: false };
    /// Tied to ground. Driving it does nothing.
    pub const LOW: Self = Self { net: 0, is_inverted: true };

    /// A plain connection to a net.
    pub fn new(net: u8) -> Self {
        Self { net, is_inverted: false }
    }

    /// The same connection through one more inverter.
    pub fn inverted(self) -> Self {
        Self { is_inverted: !self.is_inverted, ..self }
    }

    /// Whether it goes through an inverter.
    pub fn is_inverted(self) -> bool {
        self.is_inverted
    }

    /// Its net, as a set of one.
    #[inline]
    pub fn nets(self) -> Nets {
        let bit = Nets::from(1u64 << self.net % 64);
        if self.net < 64 { bit } else { bit << 64 }
    }

    /// Whether its net is in a set.
    #[inline]
    pub fn is_in(self, nets: Nets) -> bool {
        // A shift of 128 bits takes several of the host's instructions.
        let half = if self.net < 64 { nets as u64 } else { (nets >> 64) as u64 };
        half >> self.net % 64 & 1 != 0
    }

    /// The nets of several wires.
    pub fn nets_of<'a>(wires: impl IntoIterator<Item = &'a Self>) -> Nets {
        wires.into_iter().fold(0, |nets, wire| nets | wire.nets())
    }

    /// Its level at the part, when the nets in `high` are high.
    #[inline]
    pub fn is_high(self, high: Nets) -> bool {
        self.is_in(high) != self.is_inverted
    }
}
