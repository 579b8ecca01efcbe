//! The test that `blessim init` starts a suite with.

use std::path::Path;

use blessim_core::backend::Factory;

use crate::driver::{Driver, Request};
use crate::error::{Error, Result};
use crate::report::describe;
use crate::result::Failure;
use crate::run::Options;
use crate::{Families, contents, files, new};

/// Tests that ask less and less of the firmware: each has the name of its file, its text and what it shows.
const ATTEMPTS: [(&str, &str, &str); 3] = [
    (
        contents::SETTINGS,
        "# The firmware must neither crash nor get stuck. To compare what it prints too, take out `baseline`.\n\
         run_for = \"100 ms\"\nbaseline = \"none\"\n",
        "the firmware runs for 100 ms",
    ),
    (
        contents::SETTINGS,
        "# The firmware must end well. To compare what it prints too, take out `baseline`.\n\
         limit = \"100 ms\"\nbaseline = \"none\"\n",
        "the firmware runs to its end",
    ),
    (
        "test.cmd",
        "# Each block starts from a machine that has run to main.\ntest \"reaches main\"\n  assert PC == main\nend\n",
        "the firmware reaches main",
    ),
];

/// Writes the first of the attempts that passes, or else the first. Says whether it passes, and what the user is told.
pub fn create(root: &Path, families: Families, backend: Factory, can_run: bool) -> Result<(bool, String)> {
    let names = (1..).map(|n| if n == 1 { "starts".into() } else { format!("starts-{n}") });
    let is_free =
        |name: &String| ["tests", "baselines"].iter().all(|top| Path::new(top).join(name).symlink_metadata().is_err());
    let name = names.into_iter().find(is_free).expect("there is no end of names");
    let folder = Path::new("tests").join(&name);
    let write = |file: &str, text: &str| new::write_all(Path::new(""), vec![(folder.join(file), text.into())]);
    let (next, mut first_failure) = (format!("To run it: blessim test {name}\n"), None);
    if can_run {
        let driver = Driver::open(root, families, backend, Options::default())?;
        for (file, text, shows) in ATTEMPTS {
            let created = write(file, text)?;
            let failure = run(&driver, &folder)?;
            let Some(failure) = failure else {
                let obstacle = first_failure
                    .filter(|_| file != contents::SETTINGS)
                    .map(|it| format!("It does not get through 100 ms yet: {it}\n"));
                return Ok((
                    true,
                    format!("{created}The test passes: {shows}.\n{}{next}", obstacle.unwrap_or_default()),
                ));
            };
            files::remove(&folder)?;
            first_failure.get_or_insert(describe(&failure));
            if matches!(failure, Failure::Build(_) | Failure::Unusable(_)) {
                break;
            }
        }
    }
    let failure = first_failure.map(|failure| format!("The test fails: {failure}\n")).unwrap_or_default();
    Ok((false, format!("{}{failure}{next}", write(ATTEMPTS[0].0, ATTEMPTS[0].1)?)))
}

/// The first failure of the test in a folder.
fn run(driver: &Driver, folder: &Path) -> Result<Option<Failure>> {
    let tests = driver.tests()?;
    let test =
        tests.iter().find(|test| test.folder == folder).ok_or_else(|| Error::at(folder, "is not found as a test"))?;
    Ok(driver.run(test, &Request::default())?.cases.into_iter().rev().find_map(|case| case.failures.into_iter().next()))
}
