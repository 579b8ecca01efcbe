//! Which tests a command line asks for.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use blessim_host::real_path;

use crate::Families;
use crate::error::{At, Error, Result};
use crate::files::{self, slashed};
use crate::options::Shard;
use crate::plan::{Run, Test};
use crate::suite::{Suite, here};

/// One argument: the tests that it names, and the configuration after its `@`.
struct Filter {
    text: String,
    tests: Vec<bool>,
    config: Option<String>,
    /// The `test` blocks after its `::`.
    blocks: Option<String>,
}

/// The arguments that select tests.
pub struct Selection {
    /// Each argument, and its path if it is one.
    arguments: Vec<(String, Option<PathBuf>)>,
    configs: Vec<String>,
}

impl Selection {
    /// Also opens the suite that the paths, or else the working folder, are in.
    pub fn new(filters: &[String], configs: &[String], families: Families) -> Result<(Suite, Self)> {
        let here = here()?;
        let mut arguments: Vec<_> = filters.iter().map(|text| (text.clone(), resolve(split_blocks(text).0))).collect();
        let paths: Vec<_> = arguments.iter().filter_map(|(_, path)| path.as_deref()).collect();
        let suite = Suite::around(paths.first().unwrap_or(&here.as_path()), families)?;
        if paths.iter().any(|path| Suite::root_of(path) != Some(&suite.real_root)) {
            return Err(Error("the paths are in different suites; run one suite at a time".into()));
        }
        if arguments.is_empty() && here.starts_with(suite.real_root.join("tests")) {
            arguments.push((".".into(), Some(here)));
        }
        Ok((suite, Self { arguments, configs: configs.to_vec() }))
    }

    /// Whether it may leave out some of a test's configurations.
    pub fn may_split_tests(&self) -> bool {
        !self.configs.is_empty()
            || self.arguments.iter().any(|(text, _)| text.contains('@'))
            || self.blocks().next().is_some()
    }

    /// The names of the `test` blocks that it asks for.
    pub fn blocks(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().filter_map(|(text, _)| split_blocks(text).1)
    }

    /// Keeps the selected tests and runs. With `whole`, runs that share a baseline stay together.
    /// An argument that matches nothing is an error.
    pub fn apply(&self, suite: &Suite, tests: Vec<Test>, whole: bool) -> Result<Vec<Test>> {
        let filters: Vec<_> = self.arguments.iter().map(|(text, path)| filter(suite, &tests, text, path)).collect();
        let mut idle: BTreeSet<_> = filters.iter().map(|filter| &filter.text).chain(&self.configs).collect();
        let mut selected = Vec::new();
        for (at, mut test) in tests.into_iter().enumerate() {
            // A test that cannot be planned might have had any configuration.
            let mut wanted = |run: Option<&Run>| {
                let under = |config: &String| run.is_none_or(|run| run.variant() == config);
                let configs: Vec<_> = self.configs.iter().filter(|config| under(config)).collect();
                let hits = filters.iter().filter(|filter| filter.selects(at, run));
                let hits: Vec<_> = hits.map(|filter| &filter.text).collect();
                let wanted =
                    (filters.is_empty() || !hits.is_empty()) && (self.configs.is_empty() || !configs.is_empty());
                if wanted {
                    idle.retain(|text| !hits.contains(text) && !configs.contains(text));
                }
                wanted
            };
            let keep = match &mut test.runs {
                Err(_) => wanted(None),
                Ok(runs) => {
                    let chosen: Vec<_> = runs.iter().filter(|run| wanted(Some(run))).collect();
                    let outs: Vec<_> = chosen.iter().map(|run| run.out.clone()).collect();
                    let shared: Vec<_> =
                        chosen.iter().filter_map(|run| run.baseline.clone()).filter(|_| whole).collect();
                    runs.retain(|run| outs.contains(&run.out) || run.baseline.iter().any(|it| shared.contains(it)));
                    for run in runs.iter_mut() {
                        let hits = filters.iter().filter(|filter| filter.selects(at, Some(run)));
                        run.blocks =
                            hits.map(|filter| filter.blocks.clone()).collect::<Option<_>>().unwrap_or_default();
                        // The output of some blocks says nothing about that of all.
                        run.baseline.take_if(|_| !run.blocks.is_empty());
                    }
                    !runs.is_empty()
                }
            };
            selected.extend(keep.then_some(test));
        }
        match idle.first() {
            Some(text) => Err(Error(format!("no test matches \"{text}\""))),
            None if selected.is_empty() => {
                Err(Error::at(&suite.tests(), "there are no tests; `blessim new` starts one"))
            }
            None => Ok(selected),
        }
    }
}

impl Filter {
    fn selects(&self, test: usize, run: Option<&Run>) -> bool {
        let has_blocks = |run: &Run| !run.scripts.is_empty() && !run.is_outside();
        self.tests[test]
            && run.is_none_or(|run| {
                self.config.iter().all(|config| run.variant() == config) && (self.blocks.is_none() || has_blocks(run))
            })
    }
}

/// Parts `PATH::NAME`, or `PATH: NAME` as reports write it. With no path, any test may hold the block.
fn split_blocks(text: &str) -> (&str, Option<&str>) {
    let at = ["::", ": "].into_iter().filter_map(|sign| text.find(sign)).min().filter(|_| !Path::new(text).exists());
    at.map_or((text, None), |at| (if at == 0 { "*" } else { &text[..at] }, Some(&text[at + 2..])))
}

/// The path that an argument names, if it is the root of a suite or among its tests or baselines.
fn resolve(text: &str) -> Option<PathBuf> {
    let path = real_path(text).or_else(|_| real_path(text.rsplit_once('@').unwrap_or_default().0)).ok()?;
    name_of(Suite::root_of(&path)?, &path).is_some().then_some(path)
}

fn name_of(root: &Path, path: &Path) -> Option<String> {
    let within = ["tests", "baselines"].iter().find_map(|folder| path.strip_prefix(root.join(folder)).ok());
    within.map(slashed).or((path == root).then(String::new))
}

fn is_under(name: &str, folder: &str) -> bool {
    Path::new(name).starts_with(folder)
}

fn filter(suite: &Suite, tests: &[Test], argument: &str, path: &Option<PathBuf>) -> Filter {
    let (text, blocks) = split_blocks(argument);
    let place = path.as_ref().and_then(|path| name_of(&suite.real_root, path));
    let matching = |wanted: &str| {
        let glob = glob::Pattern::new(wanted).ok();
        let exact = |name: &str| is_under(name, wanted) || (place.is_some() && is_under(wanted, name));
        let loose = |name: &str| name.contains(wanted) || glob.as_ref().is_some_and(|glob| glob.matches(name));
        // A whole name selects that test alone, and not every longer name too.
        let is_exact = place.is_some() || tests.iter().any(|test| exact(&test.name));
        let hits: Vec<_> =
            tests.iter().map(|test| if is_exact { exact(&test.name) } else { loose(&test.name) }).collect();
        hits.contains(&true).then_some(hits)
    };
    let whole = match (&place, text.rsplit_once('@')) {
        (Some(place), Some((_, config))) if !Path::new(text).exists() => format!("{place}@{config}"),
        (place, _) => place.as_deref().unwrap_or(text).to_owned(),
    };
    let under_config = || {
        let (name, config) = whole.rsplit_once('@')?;
        Some((matching(name)?, config.split('/').next().map(String::from)))
    };
    // An empty argument is most likely a variable that was never set.
    let found = matching(&whole).filter(|_| !text.is_empty()).map(|tests| (tests, None)).or_else(under_config);
    let (tests, config) = found.unwrap_or_else(|| (vec![false; tests.len()], None));
    Filter { text: argument.into(), tests, config, blocks: blocks.map(String::from) }
}

impl Shard {
    /// Depends on the name alone, so adding a test moves no other.
    pub fn holds(self, name: &str) -> bool {
        files::hash([name]) % u128::from(self.of) + 1 == u128::from(self.number)
    }
}

const FAILED: &str = "failed-1.json";

/// The tests that failed the last time they ran.
pub fn last_failed(suite: &Suite) -> Result<BTreeSet<String>> {
    let path = suite.cache().join(FAILED);
    let bytes = files::optional(fs::read(&path)).at(&path)?;
    bytes.map_or(Ok(BTreeSet::new()), |bytes| serde_json::from_slice(&bytes).at(&path))
}

/// Records whether each test that ran has failed.
pub fn remember(suite: &Suite, ran: &[(&str, bool)]) -> Result<()> {
    let _lock = files::lock(&suite.cache());
    let before = last_failed(suite).ok();
    let mut failed = before.clone().unwrap_or_default();
    for &(name, has_failed) in ran {
        _ = if has_failed { failed.insert(name.into()) } else { failed.remove(name) };
    }
    if before.as_ref() == Some(&failed) {
        return Ok(());
    }
    files::replace(&suite.create_in_cache("")?, FAILED, &serde_json::to_vec(&failed).at(FAILED)?)
}
