//! Address spaces, and the map that says which byte stands behind each address.
//!
//! All bytes are in one array. Each space has its *home* there, and more chips may follow. A
//! space is flat, with every address at home, until part of it is decoded elsewhere.

use std::ops::Range;

/// An address space of a CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Space {
    index: u8,
    bits: u8,
    home: u32,
}

impl Space {
    /// The first space of a CPU, with addresses of this many bits.
    pub const fn first(bits: u8) -> Self {
        Self { index: 0, bits, home: 0 }
    }

    /// The space that is declared after this one.
    pub const fn then(self, bits: u8) -> Self {
        Self { index: self.index + 1, bits, home: self.end() }
    }

    /// Its place among the CPU's spaces.
    #[inline(always)]
    pub const fn index(self) -> usize {
        self.index as usize
    }

    /// How many addresses it has.
    #[inline(always)]
    pub const fn size(self) -> u32 {
        1 << self.bits
    }

    /// `address` without the bits that the space does not have.
    #[inline(always)]
    pub const fn wrap(self, address: u32) -> u32 {
        address & (self.size() - 1)
    }

    /// Where `address` lies in the array while the space is flat.
    #[inline(always)]
    pub const fn home(self, address: u32) -> usize {
        self.home as usize + self.wrap(address) as usize
    }

    /// The home of all its addresses.
    #[inline(always)]
    pub const fn homes(self) -> Range<usize> {
        self.home as usize..self.end() as usize
    }

    #[inline(always)]
    const fn end(self) -> u32 {
        self.home + self.size()
    }
}

/// A named run of bytes in the array.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Chip {
    pub name: String,
    pub bytes: Range<usize>,
}

/// A window whose contents follow some bits of a cell.
#[derive(Clone, Debug)]
pub struct Banker {
    /// The cell that selects the bank.
    pub switch: (Space, u32),
    /// Its bits that do.
    pub mask: u8,
    /// The space with the window.
    pub space: Space,
    /// The addresses of the window.
    pub window: Range<u32>,
    /// Where each bank starts in the array. Selecting one that is missing changes nothing.
    pub banks: Vec<Option<usize>>,
}

impl Banker {
    /// The bank that this value of the switch selects.
    pub fn selected(&self, switch: u8) -> usize {
        usize::from(switch & self.mask) >> self.mask.trailing_zeros()
    }
}

/// How a space is translated. Compiled code depends on this, but not on the pages' contents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Paging {
    /// The number of address bits inside a page; `None` while the space is flat.
    pub shift: Option<u8>,
    /// Whether some of its bytes may have a second address, here or in another space.
    pub aliased: bool,
}

/// Which byte of the array stands behind each address.
#[derive(Clone, Debug)]
pub struct Map {
    spaces: &'static [Space],
    paging: Vec<Paging>,
    /// For each space, where each of its pages starts. Every page lies inside the array.
    pages: Vec<Vec<u32>>,
    size: usize,
    flat: bool,
    pub(crate) chips: Vec<Chip>,
    pub(crate) bankers: Vec<Banker>,
}

impl Map {
    pub(crate) fn new(spaces: &'static [Space]) -> Self {
        Self {
            spaces,
            paging: vec![Paging::default(); spaces.len()],
            pages: vec![Vec::new(); spaces.len()],
            size: total(spaces),
            flat: true,
            chips: Vec::new(),
            bankers: Vec::new(),
        }
    }

    /// Where `address` lies in the array.
    #[inline(always)]
    pub fn locate(&self, space: Space, address: u32) -> usize {
        if self.flat { space.home(address) } else { self.look_up(space, address) }
    }

    #[inline]
    fn look_up(&self, space: Space, address: u32) -> usize {
        let Some(shift) = self.paging[space.index()].shift else { return space.home(address) };
        let address = space.wrap(address);
        (self.pages[space.index()][(address >> shift) as usize] + (address & ((1 << shift) - 1))) as usize
    }

    /// Puts the bytes from `start` on behind `window`.
    pub(crate) fn decode(&mut self, space: Space, window: Range<u32>, start: usize) {
        assert!(self.spaces.contains(&space) && window.end <= space.size());
        assert!(start.checked_add(window.len()).is_some_and(|end| end <= self.size));
        let alignment = (window.start | window.end | space.size()).trailing_zeros() as u8;
        let shift = self.split(space, alignment);
        let pages = &mut self.pages[space.index()][(window.start >> shift) as usize..(window.end >> shift) as usize];
        for (n, page) in pages.iter_mut().enumerate() {
            *page = (start + (n << shift)) as u32;
        }
        for other in self.spaces {
            let shared = other.homes().start < start + window.len() && start < other.homes().end;
            self.paging[other.index()].aliased |= shared || *other == space;
        }
        self.flat = false;
    }

    /// Makes the pages of `space` no larger than `shift` bits, and gives their size.
    fn split(&mut self, space: Space, shift: u8) -> u8 {
        match self.paging[space.index()].shift {
            Some(current) if current <= shift => current,
            _ => {
                let starts = (0..space.size()).step_by(1 << shift);
                self.pages[space.index()] = starts.map(|address| self.locate(space, address) as u32).collect();
                self.paging[space.index()].shift = Some(shift);
                shift
            }
        }
    }

    /// Lets the bankers that a cell switches follow its new value. Says whether there were any.
    #[inline]
    pub(crate) fn switch(&mut self, space: Space, address: u32, value: u8) -> bool {
        let mut switched = false;
        for n in 0..self.bankers.len() {
            let banker = &self.bankers[n];
            if banker.switch == (space, address)
                && let Some(&Some(start)) = banker.banks.get(banker.selected(value))
            {
                self.decode(banker.space, banker.window.clone(), start);
                switched = true;
            }
        }
        switched
    }

    /// Adds a chip at the end of the array, and gives the array's new size.
    pub(crate) fn grow(&mut self, name: String, size: usize) -> usize {
        self.chips.push(Chip { name, bytes: self.size..self.size + size });
        self.size += size;
        self.size
    }

    /// Whether every address is at home.
    pub fn is_flat(&self) -> bool {
        self.flat
    }

    /// How each space is translated.
    pub fn paging(&self) -> &[Paging] {
        &self.paging
    }

    /// Where each page of `space` starts; empty while it is flat.
    pub fn pages(&self, space: Space) -> &[u32] {
        &self.pages[space.index()]
    }

    /// The size of the array.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The chips: first the model's own, then those added since.
    pub fn chips(&self) -> &[Chip] {
        &self.chips
    }

    /// The banked windows.
    pub fn bankers(&self) -> &[Banker] {
        &self.bankers
    }
}

/// The size of all the homes together.
pub(crate) const fn total(spaces: &[Space]) -> usize {
    spaces[spaces.len() - 1].end() as usize
}
