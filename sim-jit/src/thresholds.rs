//! When to compile, and how much. No result depends on any of this.

/// The figures that decide what `auto` compiles, and when. Time is counted in interpreted instructions.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    /// The time lost to interpreting after which a region is compiled.
    pub patience: u64,
    /// So much more for each instruction compiled in vain, which bounds what compiling can waste.
    pub patience_per_instruction: u64,
    /// The time between two reviews, at which compiling starts or its result is taken.
    pub review_interval: i64,
    /// How many jumps to an address make it start a region.
    pub hot: u32,
    /// How many make a region follow a jump there.
    pub warm: u32,
    /// The instructions in the first region. Later ones grow with the code that is compiled.
    pub first_region: usize,
    /// The most instructions in a region.
    pub largest_region: usize,
    /// The most instructions that are kept compiled.
    pub cache: usize,
    /// In a slice of fewer instructions than this, interpreting its ends would take much of the time.
    pub short_slice: u64,
    /// How many slices are measured together.
    pub sample: u64,
    /// Take a region this many reviews after it was begun, and wait for it if need be. That makes
    /// the tier of each instruction the same in every run. With `None` it is taken when it is ready.
    pub install_after: Option<u32>,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            // Most tests end sooner. Compiling a region takes longer than this, but on a thread of its own.
            patience: 300_000,
            patience_per_instruction: 1000,
            review_interval: 2000,
            hot: 16,
            warm: 2,
            first_region: 300,
            largest_region: 3500,
            cache: 130_000,
            short_slice: 3000,
            sample: 256,
            install_after: None,
        }
    }
}
