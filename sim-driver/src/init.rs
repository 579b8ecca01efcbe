//! `blessim init`: a suite for a project that exists already.

mod chip;
mod clock;
mod cmake;
mod first_test;
mod guess;
mod images;
mod keil;
mod loose;
mod make;
mod platformio;
mod project;

use std::fmt::Write as _;
use std::io::Write;
use std::path::Path;

use blessim_core::backend::Factory;
use blessim_core::{Family, Model};

use self::guess::{Guess, Guesses};
use self::project::Project;
use crate::Families;
use crate::error::{At, Error, Result};
use crate::new::{self, FOR_GIT};
use crate::options::InitArgs;
use crate::{files, suite};

/// The kinds of project, in the order in which they are preferred. Each says what it can of one folder.
const KINDS: [fn(&Project, &Path) -> Option<Guesses>; 4] = [make::guess, cmake::guess, platformio::guess, keil::guess];

/// Says whether the first test passes.
pub fn create(args: &InitArgs, families: Families, backend: Factory) -> Result<bool> {
    let root = suite::here()?;
    if Path::new(suite::SETTINGS).symlink_metadata().is_ok() {
        return Err(Error::at(
            Path::new(suite::SETTINGS),
            "exists already, and was left as it is; edit it, or delete it to start again",
        ));
    }
    let given = args.chip.as_ref().map(|name| Family::of_chip(families, name, &root).map_err(Error)).transpose()?;
    let project = Project::new(&root);
    let mut guesses = choose(&project)?;
    if let Some(build) = guesses.build.as_ref().filter(|_| guesses.missing_tool.is_none() && !args.no_build) {
        say(&format!("running {}\n", build.value))?;
        images::build(&project, &mut guesses);
    }
    images::find(&project, &mut guesses);
    images::add_sources(&project, &mut guesses, &families[0].models[0]);
    loose::take_over(&project, &mut guesses);
    let chip = match given.zip(args.chip.clone()) {
        Some(((family, model), name)) => chip::Chip { family, model, name: Guess::new(name, "from --chip") },
        None => chip::guess(&project, &guesses, families)?,
    };
    let clock = clock::guess(&project, &guesses, chip.model);

    let (settings, told) = describe(&guesses, &chip, clock);
    say(&told)?;
    // If there is no place for tests, no settings are left behind to refuse a second try.
    files::create_under(Path::new(""), Path::new("tests"))?;
    let for_git = FOR_GIT.into_iter().filter(|(path, _)| Path::new(path).symlink_metadata().is_err());
    let wanted = [(suite::SETTINGS, &*settings)].into_iter().chain(for_git);
    say(&new::write_all(Path::new(""), wanted.map(|(path, text)| (path.into(), text.into())).collect())?)?;
    let can_run = guesses.failure.is_none() && !(args.no_build && guesses.build.is_some());
    let (passes, report) = first_test::create(&root, families, backend, can_run)?;
    let failure = guesses.failure.iter().map(|failure| format!("{failure}\n"));
    let advice =
        guesses.failure.as_ref().map_or("", |_| "Mend the build first, and then check `image` in blessim.toml.\n");
    say(&(failure.collect::<String>() + advice + &report))?;
    // A test that --no-build has kept from running has not failed.
    Ok(if can_run { passes } else { guesses.failure.is_none() })
}

fn say(text: &str) -> Result<()> {
    anstream::stdout().write_all(&crate::report::without_commands(text.as_bytes())).at("the terminal")
}

/// The build that is nearest to the root, preferring one whose tool is installed.
fn choose(project: &Project) -> Result<Guesses> {
    let in_folder = |folder: &Path| {
        let found: Vec<_> = KINDS.iter().filter_map(|guess| guess(project, folder)).collect();
        found.into_iter().min_by_key(|guesses| guesses.missing_tool.is_some())
    };
    let mut folders = project.folders_with_builds().into_iter();
    let found = folders.by_ref().find_map(|folder| in_folder(&folder));
    let others: Vec<_> =
        folders.filter(|other| found.as_ref().is_some_and(|it| !other.starts_with(&it.folder))).collect();
    let mut guesses = found.or_else(|| loose::guess(project)).or_else(|| images::alone(project)).ok_or_else(|| {
        let kinds =
            "a Makefile or a CMakeLists.txt for SDCC, a platformio.ini, a Keil project, an image, or C with a main";
        Error(format!("found no firmware here: looked for {kinds}\n`blessim new NAME` starts a suite from nothing"))
    })?;
    if let Some(first) = others.first() {
        let (count, first) = (others.len(), project.shown(first));
        guesses.notes.push(format!(
            "{count} more of the folders have build files, such as {first}; `blessim init` can be run in each"
        ));
    }
    Ok(guesses)
}

/// The text of `blessim.toml`, and what the user is told of it.
fn describe(guesses: &Guesses, chip: &chip::Chip, clock: Guess<Option<String>>) -> (String, String) {
    let (mut settings, mut told) = (String::new(), format!("found {}\n", guesses.kind));
    let mut tell = |what: &str, value: &str, why: &str| _ = writeln!(told, "  {what:<8} {value}  ({why})");
    let mut set = |key: &str, value: toml::Value, is_in_force: bool| {
        _ = writeln!(settings, "{}{key} = {value}", if is_in_force { "" } else { "# " });
    };
    let is_default = |model: &Model| std::ptr::eq(model, &chip.family.models[0]);
    tell("chip", &chip.name.value, &chip.name.why);
    tell("clock", clock.value.as_deref().unwrap_or("the chip's default"), &clock.why);
    if is_default(chip.model) && chip.name.value == chip.model.names[0] {
        set("mcu", chip.family.name.into(), true);
    } else {
        set("chip", chip.name.value.as_str().into(), true);
    }
    if let Some(clock) = clock.value {
        set("clock", clock.into(), true);
    }
    let uses_image = guesses.sources.is_none();
    for (key, guess, is_in_force) in
        [("build", &guesses.build, uses_image && guesses.missing_tool.is_none()), ("image", &guesses.image, uses_image)]
    {
        if let Some(Guess { value, why }) = guess {
            set(key, value.as_str().into(), is_in_force);
            if is_in_force {
                tell(key, value, why);
            }
        }
    }
    if let Some(Guess { value, why }) = &guesses.sources {
        tell("sources", &value.join(" "), why);
        set("sources", value.clone().into(), true);
    }
    if !guesses.cflags.is_empty() && (!uses_image || guesses.build.is_none() || guesses.missing_tool.is_some()) {
        tell("cflags", &guesses.cflags.join(" "), "for the sources' headers and macros");
        set("cflags", guesses.cflags.clone().into(), true);
    }
    told.extend(guesses.notes.iter().map(|note| format!("note: {note}\n")));
    (settings, told)
}
