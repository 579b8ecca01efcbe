//! The shape of memory, and the page tables that compiled code reads.
//!
//! Compiled code checks no bounds. So whatever it relies on is copied from the machine and checked
//! here, where no CPU, board or change of the map can reach it.

use std::sync::Arc;

use blessim_core::memory::{Map, Paging};
use blessim_core::{Cpu, Reg, Regs, Space};

use crate::gauge::Gauge;
use crate::variables::Variable;

/// The shape of memory that code is compiled for. Every space lies inside an array of `size` bytes.
pub struct Layout {
    spaces: &'static [Space],
    code: Space,
    paging: Vec<Paging>,
    size: usize,
    /// For each space, where its pages start in [`Memory::pages`].
    first_pages: Vec<usize>,
    /// The bits that each register can hold.
    register_bits: Regs,
    gauge: Gauge,
}

impl Layout {
    pub fn spaces(&self) -> &'static [Space] {
        self.spaces
    }

    #[inline]
    pub fn code(&self) -> Space {
        self.code
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// # Panics
    /// If the space is not one of this layout's, so that no code is made for it.
    pub fn paging(&self, space: Space) -> Paging {
        assert!(self.spaces.contains(&space), "an instruction uses a space that its CPU does not have");
        self.paging[space.index()]
    }

    /// Where the pages of a paged space start in [`Memory::pages`].
    pub fn first_page(&self, space: Space) -> usize {
        self.first_pages[space.index()]
    }

    #[inline]
    pub fn gauge(&self) -> Gauge {
        self.gauge
    }

    /// The bits that a variable can hold.
    pub fn bits(&self, variable: Variable) -> u32 {
        match variable {
            Variable::Reg(reg) => self.register_bits[reg],
            Variable::Cell(..) => 0xff,
        }
    }

    pub fn describes(&self, map: &Map) -> bool {
        self.size == map.size() && self.paging == map.paging()
    }
}

/// A layout, and the pages of its paged spaces. Every page lies inside the array.
pub struct Memory {
    layout: Arc<Layout>,
    pages: Vec<u32>,
}

impl Default for Memory {
    fn default() -> Self {
        let (spaces, paging, size, first_pages, register_bits, gauge) = Default::default();
        let layout = Layout { spaces, code: Space::first(0), paging, size, first_pages, register_bits, gauge };
        Self { layout: Arc::new(layout), pages: Vec::new() }
    }
}

impl Memory {
    /// `None` if compiled code could not address this memory. [`Memory::follow`] fills in the pages.
    pub fn of(cpu: &dyn Cpu, map: &Map) -> Option<Self> {
        let (spaces, paging, size) = (cpu.spaces(), map.paging().to_vec(), map.size());
        // Cranelift's offsets have 32 bits and a sign, and a page's number is multiplied by four.
        if spaces.len() != paging.len() || size > i32::MAX as usize / 4 {
            return None;
        }
        let (mut first_pages, mut pages) = (Vec::new(), 0);
        for (index, (space, paging)) in spaces.iter().zip(&paging).enumerate() {
            let fits = space.home(0) as u64 + u64::from(space.size()) <= size as u64;
            if space.index() != index || !fits || paging.shift.is_some_and(|it| u32::from(it) > space.size().ilog2()) {
                return None;
            }
            first_pages.push(pages);
            pages += paging.shift.map_or(0, |shift| space.size() as usize >> shift);
        }
        let register_bits = Regs(std::array::from_fn(|number| cpu.register_bits(Reg(number as u8))));
        let gauge = Gauge { ticking: cpu.ticking().first().copied() };
        let layout = Layout { spaces, code: cpu.code(), paging, size, first_pages, register_bits, gauge };
        Some(Self { layout: Arc::new(layout), pages: vec![0; pages] })
    }

    #[inline]
    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    /// Copies the pages of a map that the layout describes.
    pub fn follow(&mut self, map: &Map) {
        for &space in self.layout.spaces {
            let Some(shift) = self.layout.paging(space).shift else { continue };
            let pages = map.pages(space);
            let highest = pages.iter().fold(0, |highest, &start| start.max(highest));
            assert!(highest as usize <= self.layout.size - (1 << shift), "a page lies outside memory");
            self.pages[self.layout.first_page(space)..][..space.size() as usize >> shift].copy_from_slice(pages);
        }
    }

    /// Where each page starts.
    #[inline]
    pub fn pages(&self) -> &[u32] {
        &self.pages
    }
}
