//! A test under one configuration, as something that may notice a mutant: what each part of it reaches.

use std::collections::BTreeMap;
use std::time::Duration;

use blessim_debug::coverage::Coverage;

use super::firmware::Images;
use super::mutant::Mutant;
use crate::build::Built;
use crate::error::{Error, Result};
use crate::judge::{self, Judged};
use crate::plan::{Run, Test};
use crate::report::describe;
use crate::result::{Case, Failure, Verdict};
use crate::run::Context;

/// The simulated time that a test is first given. It grows by `SLACK` until the test fits, and once more for mutants.
const FIRST_LIMIT: Duration = Duration::from_secs(1);
const SLACK: u32 = 10;
/// Each part of a test runs alone once, and finding its coverage takes time for each line of the firmware. So a test
/// has only as many parts as make up this many lines for each mutant that it reaches.
const LINES_FOR_A_MUTANT: usize = 64;

/// Images in place of a run's own.
pub type Substitutes = BTreeMap<String, Built>;

pub struct Witness<'a> {
    /// The name of the test.
    test: String,
    pub run: Run,
    pub images: Images<'a>,
    pub parts: Vec<Part>,
}

/// Some `test` blocks that can run without the others or, with none, the whole test.
pub struct Part {
    pub blocks: Vec<String>,
    coverage: Coverage,
}

impl Part {
    fn reaches(&self, mutant: &Mutant) -> bool {
        // The lines of an inline function may be counted as its callers'.
        let Some(file) = self.coverage.0.get(&mutant.file.path).filter(|_| !mutant.function.is_inline) else {
            return true;
        };
        let has_run =
            |lines: &std::ops::RangeInclusive<u32>| file.lines.range(lines.clone()).map(|(_, &n)| n > 0).max();
        mutant.change.lines.iter().find_map(has_run).unwrap_or(true)
    }
}

fn coverage_of(judged: &Judged) -> Coverage {
    let mut coverage = Coverage::default();
    judged.cases.iter().for_each(|case| coverage.add(&case.analysis.coverage));
    coverage
}

impl<'a> Witness<'a> {
    /// One that has not run yet.
    pub fn new(test: &Test, run: &Run, images: Images<'a>) -> Self {
        let substitutes = images.iter().map(|(name, it)| (name.clone(), it.original.built.clone())).collect();
        let run = Run { substitutes, build: None, ..run.clone() };
        Self { test: test.name.clone(), run, images, parts: Vec::new() }
    }

    /// Its name in reports, or that of one of its blocks.
    pub fn name(&self, block: Option<&str>) -> String {
        let (test, config) = (self.test.clone(), self.run.config.clone());
        Case { test, config, block: block.map(String::from), ..Case::default() }.name()
    }

    /// Runs it as it is, in a context that measures coverage. Fails if it does not pass with its images built again.
    pub fn measure(&mut self, context: &Context, mutants: &[Mutant]) -> Result<()> {
        let (own_limit, none) = (self.run.limit, Substitutes::new());
        self.run.limit = own_limit.min(FIRST_LIMIT.max(self.run.run_for.unwrap_or_default().saturating_mul(2)));
        let whole = loop {
            let judged = self.judge(context, &[], &none)?;
            let is_cut = failures(&judged).any(|failure| matches!(failure, Failure::Limit(..)));
            let was_own = self.run.limit == own_limit;
            self.run.limit = own_limit.min(self.run.limit.saturating_mul(SLACK));
            if !is_cut || was_own {
                break judged;
            }
        };
        if !whole.has_passed() {
            let failed = whole.cases.iter().rfind(|case| case.verdict == Verdict::Failed);
            let why = failed.and_then(|case| case.failures.first()).map(describe).unwrap_or_default();
            return Err(Error(format!("it passes with its stored image, but not with one that is built now: {why}")));
        }
        // Only simulated time is to catch a mutant. The host's stops one that no count of clocks would.
        let taken = whole.cases.iter().map(|case| case.time).max().unwrap_or_default();
        self.run.timeout = self.run.timeout.max(taken.saturating_mul(SLACK));
        let all = Part { blocks: Vec::new(), coverage: coverage_of(&whole) };
        let lines: usize = all.coverage.0.values().map(|file| file.lines.len()).sum();
        let reached = mutants.iter().filter(|mutant| self.holds(mutant) && all.reaches(mutant)).count();
        let parts = self.split(context, &whole, reached * LINES_FOR_A_MUTANT / lines.max(1))?;
        self.parts = if parts.is_empty() { vec![all] } else { parts };
        Ok(())
    }

    /// Its parts, up to some number. It has none if a baseline or an `ending` is about all its blocks together, or if
    /// one needs another to have run.
    fn split(&self, context: &Context, whole: &Judged, most: usize) -> Result<Vec<Part>> {
        let passed = whole.cases.iter().filter(|case| case.verdict == Verdict::Passed);
        let blocks: Vec<_> = passed.filter_map(|case| case.block.clone()).collect();
        if blocks.len().min(most) < 2
            || self.run.is_outside()
            || self.run.ending.is_some()
            || self.run.baseline.as_ref().is_some_and(|it| it.exists())
        {
            return Ok(Vec::new());
        }
        let mut parts = Vec::new();
        for blocks in blocks.chunks(blocks.len().div_ceil(most)) {
            let judged = self.judge(context, blocks, &Substitutes::new())?;
            let has_run = |block: &String| judged.cases.iter().any(|case| case.block.as_ref() == Some(block));
            if !judged.has_passed() || !blocks.iter().all(has_run) {
                return Ok(Vec::new());
            }
            parts.push(Part { blocks: blocks.into(), coverage: coverage_of(&judged) });
        }
        Ok(parts)
    }

    /// Whether a mutant is in one of its images.
    pub fn holds(&self, mutant: &Mutant) -> bool {
        self.images.iter().any(|(_, firmware)| firmware.files.contains(&mutant.file.path))
    }

    pub fn parts_reaching(&self, mutant: &Mutant) -> Vec<&Part> {
        self.parts.iter().filter(|part| self.holds(mutant) && part.reaches(mutant)).collect()
    }

    /// The run of some blocks, or with none of all, on other images.
    pub fn run_of(&self, blocks: &[String], substitutes: &Substitutes) -> Run {
        let mut run = self.run.clone();
        run.substitutes.extend(substitutes.clone());
        if !blocks.is_empty() {
            (run.blocks, run.baseline) = (blocks.into(), None);
        }
        run
    }

    /// Carries that run out. Its outputs are kept only where another program writes them, in the test's `out/`.
    pub fn judge(&self, context: &Context, blocks: &[String], substitutes: &Substitutes) -> Result<Judged> {
        let mut run = self.run_of(blocks, substitutes);
        let scratch = (!run.is_outside()).then(|| context.suite.scratch()).transpose()?;
        let out = scratch.as_ref().map(|scratch| scratch.path());
        run.out = out.map_or(run.out, Into::into);
        let test = Test { name: self.test.clone(), folder: run.folder.clone(), runs: Ok(vec![run]) };
        Ok(judge::test(context, &test, out))
    }
}

pub fn failures(judged: &Judged) -> impl Iterator<Item = &Failure> {
    judged.cases.iter().filter(|case| case.verdict == Verdict::Failed).flat_map(|case| &case.failures)
}
