//! One piece of a round. What it gives depends only on its seed and on what was known when the round began.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use blessim_debug::guidance::{Edge, Edges, Trace};
use rustc_hash::{FxHashMap, FxHashSet};

use super::field::{Field, Input};
use super::knowledge::{Feature, Find, Knowledge, Match};
use super::mutate::mutate;
use super::random::Random;
use super::solve::{self, Reach};

/// A job ends after so many inputs, or when they have taken so many instructions. Rounds must be short even where
/// inputs are slow, as only a new round can build on a find.
const MUTATIONS: usize = 256;
const TRACED_MUTATIONS: usize = 24;
const INSTRUCTIONS: u64 = 200_000;
/// The same for a job that solves, and how many matches in a row it follows.
const MOST_CANDIDATES: u64 = 2048;
const SOLVING_INSTRUCTIONS: u64 = 16_000_000;
const DEEPEST: usize = 32;
/// The sum of a checksum looks like a comparison that can be solved without end, and must leave the others their turn.
const MOST_AT_ONE_SITE: u64 = 192;
/// Bytes are shortened to this length before they are solved, in pieces of at least that.
const SHORT: usize = 24;
const LEAST_CUT: usize = 4;
/// How many inputs are made from one before another is picked.
const INPUTS_PER_PARENT: usize = 8;
/// How often the search tries to bring one match about, and how many checksums it mends in one input.
const MOST_TRIES: u8 = 3;
const MOST_REPAIRS: usize = 6;

/// The block that is being searched. A run gives nothing if the input fails.
pub trait Subject {
    /// Starts a job. Between its inputs, only these pages of memory are put back.
    fn begin(&mut self, known: &Arc<Edges>, pages: &[usize]);

    /// Runs an input, and gives the edges that it takes and that are not known.
    fn run(&mut self, input: &Input) -> Option<Vec<Edge>>;

    /// Runs an input slowly, and gives all that it does.
    fn trace(&mut self, input: &Input) -> Option<Trace>;

    /// How many instructions the job has run.
    fn instructions(&self) -> u64;

    /// The pages that are not as they were when the job began.
    fn changed_pages(&mut self) -> Vec<usize>;
}

#[derive(Clone)]
pub enum Job {
    /// Runs these inputs.
    Given(Arc<[Input]>),
    /// Runs random changes of the known inputs.
    Mutate,
    /// The same with traces, which see more and let checksums be mended.
    MutateAndRepair,
    /// Tries to turn the comparisons that a known input fails.
    Solve(Arc<Input>),
}

/// What has come of a job.
#[derive(Default)]
pub struct JobResult {
    pub inputs: u64,
    pub finds: Vec<Find>,
    /// What is to be known without an input being kept for it.
    pub features: Vec<Feature>,
    pub words: Vec<Vec<u8>>,
    pub pages: Vec<usize>,
    /// The input that failed, and so ended it.
    pub failure: Option<Input>,
}

/// What every job of a round works with.
#[derive(Clone, Copy)]
pub struct Shared<'a> {
    pub fields: &'a [Field],
    pub knowledge: &'a Knowledge,
    pub is_stopped: &'a AtomicBool,
}

impl Job {
    pub fn run(&self, subject: &mut dyn Subject, shared: Shared, seed: [u64; 2]) -> JobResult {
        let mut pages = shared.knowledge.pages.clone();
        loop {
            subject.begin(&shared.knowledge.edges, &pages);
            let (random, (result, seen_edges, seen_features, attempts, spent, candidates)) =
                (Random::new(seed), Default::default());
            let mut worker =
                Worker { subject, shared, random, result, seen_edges, seen_features, attempts, spent, candidates };
            _ = match self {
                Self::Given(inputs) => worker.given(inputs),
                Self::Mutate => worker.mutate(),
                Self::MutateAndRepair => worker.mutate_and_repair(),
                Self::Solve(input) => worker.solve(input),
            };
            let (result, known) = (worker.result, pages.len());
            add_pages(&mut pages, subject.changed_pages());
            // If a page has changed that was not put back, one input may have seen what another left.
            if pages.len() == known || result.inputs <= 1 {
                return JobResult { pages, ..result };
            }
        }
    }
}

/// Adds to a list of pages of memory those that it lacks.
pub fn add_pages(pages: &mut Vec<usize>, more: Vec<usize>) {
    for page in more {
        if !pages.contains(&page) {
            pages.push(page);
        }
    }
}

/// A job that is under way. Each method gives nothing once the job is over.
struct Worker<'a> {
    subject: &'a mut dyn Subject,
    shared: Shared<'a>,
    random: Random,
    result: JobResult,
    /// The new edges and features that it has a find for.
    seen_edges: Edges,
    seen_features: FxHashSet<Feature>,
    /// How often it has tried for each match, and how many inputs it has spent on each site.
    attempts: FxHashMap<Match, u8>,
    spent: FxHashMap<u32, u64>,
    /// The inputs that it has made to bring a match about.
    candidates: FxHashSet<Input>,
}

impl Worker<'_> {
    fn given(&mut self, inputs: &[Input]) -> Option<()> {
        inputs.iter().try_for_each(|input| self.run(input))
    }

    fn has_room(&self) -> bool {
        self.subject.instructions() < INSTRUCTIONS
    }

    fn mutate(&mut self) -> Option<()> {
        let (Shared { fields, knowledge, .. }, mut input) = (self.shared, Input::new());
        for _ in 0..MUTATIONS / INPUTS_PER_PARENT {
            let parent = knowledge.pick(&mut self.random);
            for _ in 0..INPUTS_PER_PARENT {
                input.clone_from(parent);
                mutate(&mut input, fields, knowledge, &mut self.random);
                self.run(&input)?;
                if !self.has_room() {
                    return None;
                }
            }
        }
        Some(())
    }

    fn mutate_and_repair(&mut self) -> Option<()> {
        let Shared { fields, knowledge, .. } = self.shared;
        for _ in 0..TRACED_MUTATIONS / INPUTS_PER_PARENT {
            let parent = knowledge.pick(&mut self.random);
            let checksums = solve::checksums(&self.trace(parent)?);
            // Nearly every change to a message with a checksum is turned away, unless it is mended.
            for _ in 0..if checksums.is_empty() { INPUTS_PER_PARENT } else { 4 * INPUTS_PER_PARENT } {
                let mut input = parent.clone();
                mutate(&mut input, fields, knowledge, &mut self.random);
                self.trace_and_repair(input, &checksums)?;
                if !self.has_room() {
                    return None;
                }
            }
        }
        Some(())
    }

    fn solve(&mut self, input: &Input) -> Option<()> {
        let trace = self.trace(input)?;
        // The input is kept already.
        self.result.features.extend(self.result.finds.pop().into_iter().flat_map(|find| find.features));
        self.trace_and_repair(input.clone(), &FxHashSet::default())?;
        let (input, trace) = self.shortened(input.clone(), trace)?;
        self.solve_traced(&input, &trace, 0)
    }

    /// Cuts out the bytes that get an input no further. Each would slow every trace, and be tried in vain.
    fn shortened(&mut self, mut input: Input, mut trace: Trace) -> Option<(Input, Trace)> {
        let reach = Reach::of(&trace);
        for (n, field) in self.shared.fields.iter().enumerate() {
            let mut size = input[n].len() / 2;
            while size >= LEAST_CUT && self.subject.instructions() < SOLVING_INSTRUCTIONS / 4 {
                let mut end = input[n].len();
                while end >= size && input[n].len() > SHORT {
                    let mut shorter = input.clone();
                    shorter[n].drain(end - size..end);
                    end -= size;
                    if field.holds(&shorter[n])
                        && let own = self.trace(&shorter)?
                        && Reach::of(&own) == reach
                    {
                        (input, trace) = (shorter, own);
                    }
                }
                size /= 2;
            }
        }
        Some((input, trace))
    }

    /// An input that gets through one comparison is solved at once, so a whole word takes one job and not many rounds.
    fn solve_traced(&mut self, input: &Input, trace: &Trace, depth: usize) -> Option<()> {
        let Shared { fields, knowledge, .. } = self.shared;
        let (checksums, mut misses) = (solve::checksums(trace), solve::misses(trace));
        misses.sort_by_cached_key(|miss| (Reverse(miss.streak.len()), !miss.is_seen_in(input)));
        for miss in misses {
            let mut tries = (0..MOST_TRIES).map(|number| Feature::Tried(miss.wanted, number));
            let Some(this_try) = tries.find(|&it| knowledge.is_new(it)) else { continue };
            let matched = Feature::Matched(miss.wanted);
            // A loop makes the same comparison with many values, and a few of them are enough.
            let count = self.attempts.entry(miss.wanted).or_default();
            if !knowledge.is_new(matched)
                || self.seen_features.contains(&matched)
                || *count >= if depth == 0 { 3 } else { 1 }
            {
                continue;
            }
            *count += 1;
            let spent = *self.spent.entry(miss.wanted.site).or_default();
            if spent > MOST_AT_ONE_SITE {
                continue;
            }
            let before = self.result.inputs;
            self.result.features.push(this_try);
            for candidate in miss.candidates(fields, input) {
                if self.result.inputs >= MOST_CANDIDATES || self.subject.instructions() >= SOLVING_INSTRUCTIONS {
                    return None;
                }
                // Several misses often ask for the same change.
                if self.candidates.insert(candidate.clone()) {
                    self.trace_and_repair(candidate, &checksums)?;
                }
                if !miss.streak.is_empty() && self.seen_features.contains(&matched) {
                    break;
                }
            }
            self.spent.insert(miss.wanted.site, spent + self.result.inputs - before);
            if let Some(find) = self.result.finds.iter().rfind(|find| find.features.contains(&matched)) {
                let next = find.input.clone();
                self.result.words.push(miss.word());
                // Only text is compared in a loop, and so with no constant.
                let longer = solve::with_longer_word(fields, input, &next).filter(|_| !miss.is_constant);
                for next in [next].into_iter().chain(longer).filter(|_| depth < DEEPEST) {
                    let trace = self.trace(&next)?;
                    self.solve_traced(&next, &trace, depth + 1)?;
                }
            }
        }
        Some(())
    }

    fn trace_and_repair(&mut self, mut input: Input, checksums: &FxHashSet<u32>) -> Option<()> {
        let knowledge = self.shared.knowledge;
        let is_checksum = |site| checksums.contains(&site) || knowledge.has_matched_often(site);
        for _ in 0..=MOST_REPAIRS {
            let trace = self.trace(&input)?;
            let Some(repaired) = solve::repaired(self.shared.fields, &input, &trace, is_checksum) else { break };
            input = repaired;
        }
        Some(())
    }

    fn run(&mut self, input: &Input) -> Option<()> {
        let edges = self.attempt(input, |subject| subject.run(input))?;
        self.keep(input, edges, Vec::new());
        Some(())
    }

    fn trace(&mut self, input: &Input) -> Option<Trace> {
        let (trace, knowledge) = (self.attempt(input, |subject| subject.trace(input))?, self.shared.knowledge);
        let edges = trace.edges.iter().map(|&(edge, _)| edge).filter(|edge| !knowledge.edges.contains(edge));
        self.keep(input, edges.collect(), solve::features(&trace, input, |feature| knowledge.is_new(feature)));
        Some(trace)
    }

    fn attempt<T>(&mut self, input: &Input, run: impl FnOnce(&mut dyn Subject) -> Option<T>) -> Option<T> {
        if self.shared.is_stopped.load(Relaxed) {
            return None;
        }
        self.result.inputs += 1;
        let passed = run(self.subject);
        self.result.failure = passed.is_none().then(|| input.clone());
        passed
    }

    fn keep(&mut self, input: &Input, mut edges: Vec<Edge>, mut features: Vec<Feature>) {
        edges.retain(|&edge| self.seen_edges.insert(edge));
        features.retain(|&feature| self.seen_features.insert(feature));
        if !edges.is_empty()
            || !features.is_empty()
            || self.shared.knowledge.corpus.is_empty() && self.result.inputs == 1
        {
            self.result.finds.push(Find { input: input.clone(), edges, features });
        }
    }
}
