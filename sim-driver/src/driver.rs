//! The driver as a library: open a suite, and run one test at a time.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use blessim_core::backend::Factory;
use blessim_host::real_path;

use crate::build::Overlay;
use crate::error::{At, Error, Result};
use crate::judge::{self, Judged};
use crate::plan::{Firmware, Run, Test};
use crate::run::{Context, Options};
use crate::suite::Suite;
use crate::{Families, discover};

/// Runs the tests of one suite. Many threads may share it.
///
/// This asks whether a suite notices a change to a header, and leaves the header as it is:
///
/// ```no_run
/// # fn check(families: blessim_driver::Families, backend: blessim_core::backend::Factory)
/// # -> Result<(), blessim_driver::Error> {
/// use blessim_driver::{Driver, Options, Request};
///
/// let driver = Driver::open("firmware", families, backend, Options::default())?;
/// let mut request = Request::default();
/// request.overlay.replace("firmware/src/limits.h", "#define LIMIT 81\n")?;
/// for (number, test) in driver.tests()?.iter().enumerate() {
///     request.out = Some(format!("mutant/{number}").into());
///     if !driver.run(test, &request)?.has_passed() {
///         println!("{} notices", test.name);
///     }
/// }
/// # Ok(()) }
/// ```
pub struct Driver(Context);

/// How one run of a test differs from what `blessim test` does. By default, it does not.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Other contents for some files. A test is built with them even if it has a pinned image.
    /// Those that its build does not read have no effect.
    pub overlay: Overlay,
    /// The folder for the outputs, in place of the test's `out/`. It must be empty or not exist yet.
    /// Runs with folders of their own write nothing among the tests, and one test can have many at once.
    pub out: Option<PathBuf>,
}

impl Driver {
    /// Opens the suite that a file or a folder is in.
    pub fn open(path: impl AsRef<Path>, families: Families, backend: Factory, options: Options) -> Result<Self> {
        let suite = Suite::around(&real_path(&path).at(&path)?, families)?;
        Ok(Self::new(suite.into(), backend, options))
    }

    pub(crate) fn new(suite: Arc<Suite>, backend: Factory, options: Options) -> Self {
        Self(Context::new(suite, backend, options))
    }

    pub(crate) fn context(&self) -> &Context {
        &self.0
    }

    /// The suite's tests, in name order. One whose settings are unusable is among them, and fails when it is run.
    pub fn tests(&self) -> Result<Vec<Test>> {
        Ok(discover::discover(&self.0.suite)?.tests)
    }

    /// Runs the projects' own builds that some tests need, one at a time, so that none disturbs a test that is running.
    /// A failure is kept for the tests.
    pub fn build(&self, tests: &[Test]) {
        self.0.projects.build_all(&Vec::from_iter(tests.iter().flat_map(|test| test.runs.iter().flatten())));
    }

    /// Builds a test, runs it under each of its configurations, and judges it. No baseline is changed.
    ///
    /// All that goes wrong with the test is in its cases. An error means that the request cannot be
    /// met: a Makefile takes no overlay, and neither it nor an outside simulator can write elsewhere than in `out/`.
    pub fn run(&self, test: &Test, request: &Request) -> Result<Judged> {
        if request.overlay.is_empty() && request.out.is_none() {
            return Ok(judge::test(&self.0, test, None));
        }
        let mut test = test.clone();
        test.runs.iter_mut().flatten().try_for_each(|run| request.apply_to(run))?;
        if let Some(out) = &request.out {
            fs::create_dir_all(out).at(out)?;
            if fs::read_dir(out).at(out)?.next().is_some() {
                return Err(Error::at(out, "the folder for the outputs is not empty"));
            }
        }
        let mut judged = judge::test(&self.0, &test, request.out.as_deref());
        judged.cases.iter_mut().for_each(|case| case.remedy = None);
        Ok(judged)
    }
}

impl Request {
    fn apply_to(&self, run: &mut Run) -> Result<()> {
        if run.by_make && !self.overlay.is_empty() {
            return Err(Error::at(&run.folder, "a test with a Makefile cannot take an overlay"));
        }
        let images = if let Firmware::Images(images) = &run.firmware { &images[..] } else { &[] };
        let mut unbuilt = images.iter().chain(&run.scripts).map(|file| run.folder.join(file));
        if let Some(file) = unbuilt.find(|file| self.overlay.contents_of(file).is_some()) {
            return Err(Error::at(&file, "an overlay replaces only what a build reads"));
        }
        run.overlay = self.overlay.clone();
        if let Some(out) = &self.out {
            if run.is_outside() {
                return Err(Error::at(&run.folder, "make and outside simulators can write only to the test's out/"));
            }
            run.out = out.join(run.out.strip_prefix(run.folder.join("out")).at(&run.out)?);
        }
        Ok(())
    }
}
