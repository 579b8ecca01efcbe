//! The search of one block, shared by the sessions of several threads.
//!
//! It goes in rounds. The jobs of a round all start from the same knowledge, and their results are taken in in the
//! order of the jobs. So the course of a search does not depend on how many threads there are, or on their speed.

use std::collections::VecDeque;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::field::{Field, Input};
use super::job::{Job, JobResult, Shared, Subject, add_pages};
use super::knowledge::Knowledge;
use super::sample::Sample;
use super::{BlockId, FoundFile};

/// The jobs in a round, of which so many at most solve, and so many repair.
const JOBS: usize = 48;
const SOLVING: usize = 16;
const REPAIRING: usize = 3;
/// Traces are slow, so only one job repairs once so many rounds have found nothing.
const PATIENCE: usize = 4;
/// The inputs in one job of the first round.
const GIVEN: usize = 64;

/// A search. Each session that is given it takes part when it comes to the block.
pub struct Search {
    /// The block.
    pub block: BlockId,
    seed: u64,
    most_inputs: u64,
    is_stopped: AtomicBool,
    is_aborted: AtomicBool,
    rounds: Mutex<Rounds>,
    /// Told of each new round, and of the end.
    news: Condvar,
}

/// How far a search has come.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// How many inputs have run.
    pub inputs: u64,
    /// How many of them are kept.
    pub kept: usize,
    /// How many edges they have taken.
    pub edges: usize,
    /// Whether those were all the inputs that there are.
    pub is_whole: bool,
    /// Whether one has failed.
    pub has_failed: bool,
    /// The file for that one, unless it is stored already.
    pub found: Option<FoundFile>,
}

#[derive(Default)]
struct Rounds {
    knowledge: Arc<Knowledge>,
    /// The kept inputs that have not been solved, the most promising first.
    unsolved: VecDeque<Arc<Input>>,
    jobs: Vec<Job>,
    /// One for each job that has been handed out.
    results: Vec<Option<JobResult>>,
    /// How many jobs the earlier rounds had.
    earlier_jobs: usize,
    /// How many rounds have passed since the last find.
    rounds_without_find: usize,
    is_exhaustive: bool,
    is_over: bool,
    /// The number of the job whose failure counts.
    failed_job: Option<usize>,
    progress: Progress,
}

impl fmt::Debug for Search {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Search").field("block", &self.block).finish_non_exhaustive()
    }
}

impl Search {
    /// One that ends by itself at the first failure, or with the job that reaches `most_inputs`.
    pub fn new(block: BlockId, seed: u64, most_inputs: u64) -> Self {
        let (is_stopped, is_aborted, rounds, news) = Default::default();
        Self { block, seed, most_inputs, is_stopped, is_aborted, rounds, news }
    }

    /// Ends it after the inputs that are running. A failure is still shrunk.
    pub fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
    }

    /// The same, but nothing is shrunk or waited for.
    pub fn abort(&self) {
        self.stop();
        let _rounds = self.lock();
        self.is_aborted.store(true, Relaxed);
        self.news.notify_all();
    }

    pub(crate) fn is_aborted(&self) -> bool {
        self.is_aborted.load(Relaxed)
    }

    /// How far it has come.
    pub fn progress(&self) -> Progress {
        let rounds = self.lock();
        let running: u64 = rounds.results.iter().flatten().map(|result| result.inputs).sum();
        Progress { inputs: rounds.progress.inputs + running, ..rounds.progress.clone() }
    }

    pub(crate) fn set_found(&self, found: Option<FoundFile>) {
        let progress = &mut self.lock().progress;
        progress.has_failed = true;
        progress.found = found.or(progress.found.take());
    }

    fn lock(&self) -> MutexGuard<'_, Rounds> {
        self.rounds.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs jobs until the search is over. Gives the input that failed, if it was this caller that ran it.
    pub(crate) fn take_part(&self, subject: &mut dyn Subject, fields: &[Field], stored: &[Input]) -> Option<Input> {
        let mut failure = None;
        let mut rounds = self.lock();
        if rounds.jobs.is_empty() && !rounds.is_over {
            let Sample { inputs, is_whole } = Sample::of(fields);
            rounds.jobs = stored.chunks(GIVEN).chain(inputs.chunks(GIVEN)).map(|it| Job::Given(it.into())).collect();
            rounds.is_exhaustive = is_whole;
        }
        while !rounds.is_over && !self.is_aborted() {
            let place = rounds.results.len();
            let Some(job) = rounds.jobs.get(place).cloned() else {
                rounds = self.news.wait(rounds).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            rounds.results.push(None);
            let (number, knowledge) = (rounds.earlier_jobs + place, rounds.knowledge.clone());
            drop(rounds);
            let shared = Shared { fields, knowledge: &knowledge, is_stopped: &self.is_stopped };
            let result = job.run(subject, shared, [self.seed, number as u64]);
            drop(knowledge);
            rounds = self.lock();
            if let Some(input) = &result.failure {
                failure = Some((number, input.clone()));
                let handed_out = rounds.results.len();
                rounds.jobs.truncate(handed_out);
            }
            rounds.results[place] = Some(result);
            if rounds.results.len() == rounds.jobs.len() && rounds.results.iter().all(Option::is_some) {
                rounds.finish(self.most_inputs, self.is_stopped.load(Relaxed));
                self.news.notify_all();
            }
        }
        failure.filter(|(number, _)| !rounds.is_over || rounds.failed_job == Some(*number)).map(|(_, input)| input)
    }
}

impl Rounds {
    /// Takes in the results of a round, and plans the next.
    fn finish(&mut self, most_inputs: u64, is_stopped: bool) {
        let results = std::mem::take(&mut self.results);
        let mut left = results.len();
        for result in results.into_iter().flatten() {
            self.failed_job = result.failure.is_some().then_some(self.earlier_jobs);
            self.take_in(result);
            (self.earlier_jobs, left) = (self.earlier_jobs + 1, left - 1);
            self.is_over = self.failed_job.is_some() || self.progress.inputs >= most_inputs;
            if self.is_over {
                break;
            }
        }
        self.progress.is_whole = self.is_exhaustive && left == 0 && !is_stopped && self.failed_job.is_none();
        self.is_over |= self.is_exhaustive || is_stopped;
        (self.progress.kept, self.progress.edges) = (self.knowledge.corpus.len(), self.knowledge.edges.len());
        self.jobs = self.unsolved.drain(..self.unsolved.len().min(SOLVING)).map(Job::Solve).collect();
        // While there is much to solve, one find leads to the next, and short rounds get there sooner.
        let size = if self.jobs.is_empty() { JOBS } else { self.jobs.len() + JOBS / 6 };
        self.rounds_without_find = if self.jobs.is_empty() { self.rounds_without_find + 1 } else { 0 };
        self.jobs.extend(std::iter::repeat_n(
            Job::MutateAndRepair,
            if self.rounds_without_find < PATIENCE { REPAIRING } else { 1 },
        ));
        self.jobs.resize(size, Job::Mutate);
    }

    fn take_in(&mut self, JobResult { inputs, finds, features, words, pages, .. }: JobResult) {
        self.progress.inputs += inputs;
        let knowledge = Arc::make_mut(&mut self.knowledge);
        features.into_iter().for_each(|feature| _ = knowledge.add_feature(feature));
        words.into_iter().for_each(|word| knowledge.add_word(word));
        add_pages(&mut knowledge.pages, pages);
        for find in finds {
            match knowledge.add_find(find).zip(knowledge.corpus.last().cloned()) {
                Some((true, input)) => self.unsolved.push_front(input),
                Some((false, input)) => self.unsolved.push_back(input),
                None => {}
            }
        }
    }
}
