//! `blessim new`.

mod function;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use blessim_host::real_path;
use blessim_program::Program;

pub use self::function::seems_to_define;
use crate::Families;
use crate::build::{Builder, Mode};
use crate::contents::{self, Contents};
use crate::discover;
use crate::error::{At, Error, Result};
use crate::existing::Projects;
use crate::files::{self, slashed};
use crate::line_ends::NO_CONVERSION;
use crate::options::NewArgs;
use crate::plan::Firmware;
use crate::process::quote;
use crate::report::describe;
use crate::result::Failure;
use crate::suite::{self, Suite};

const MAIN: &str = r#"#include <blessim.h>

int main(void)
{
    printf("6 * 7 = %d\n", 6 * 7);
    exit(0);
}
"#;

const SCRIPT: &str = "test.cmd";

/// What `MAIN` prints.
const PRINTED: &str = "6 * 7 = 42\n";

/// What git needs to be told, and in which folder. A file that is there already is left alone.
pub const FOR_GIT: [(&str, &str); 3] = [
    ("tests/.gitignore", "out/\n"),
    ("tests/.gitattributes", NO_CONVERSION),
    ("baselines/.gitattributes", NO_CONVERSION),
];

pub fn create(args: &NewArgs, families: Families) -> Result<()> {
    let here = suite::here()?;
    let suite = Arc::new(Suite::open(Suite::root_of(&here).unwrap_or(&here), families)?);
    let given = Path::new(&args.name);
    let name = slashed(&given.strip_prefix("tests").unwrap_or(given).components().collect::<std::path::PathBuf>());
    let is_plain = |part| matches!(part, Component::Normal(part) if !part.to_string_lossy().starts_with(['_', '.']));
    if name.is_empty() || !Path::new(&name).components().all(is_plain) {
        return Err(Error("a test's name is a path under tests/, no part of which starts with _ or a dot".into()));
    }
    let (folder, baseline) = (suite.tests().join(&name), suite.baselines().join(&name));
    if name.split('/').any(|part| part == "out") {
        return Err(Error::at(&folder, discover::NAMED_OUT));
    }
    if let Some(why) = blessim_host::why_windows_forbids(name.as_ref()) {
        return Err(Error::at(&folder, format!("{why}; choose another name")));
    }
    if let Some(taken) = [&folder, &baseline].into_iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(Error::at(taken, "exists already"));
    }
    for above in folder.ancestors().take_while(|&above| above != suite.tests()).filter(|above| above.is_dir()) {
        if Contents::of(above)?.is_test(above)? {
            return Err(Error::at(above, "is a test, so its subfolders are its data"));
        }
    }

    let names: Vec<_> = families.iter().map(|family| family.name).collect();
    if let Some(mcu) = args.mcu.as_ref().filter(|mcu| !names.contains(&mcu.as_str())) {
        return Err(Error(format!("unknown mcu `{mcu}`, expected one of {}", names.join(", "))));
    }
    let is_settled = name.starts_with("core/")
        || name.split('/').any(|part| names.contains(&part))
        || suite.settings.mcu.is_some()
        || suite.settings.configs.is_some();
    let mcu = args.mcu.as_deref().or(names.first().copied().filter(|_| !is_settled));
    let mut settings: String = mcu.iter().map(|mcu| format!("mcu = \"{mcu}\"\n")).collect();
    let is_first = !suite.tests().exists();
    let mut created = Vec::new();
    if let Some(function) = &args.function {
        let (sources, script) = for_function(&suite, &folder, &settings, function, &args.sources)?;
        settings += &sources;
        created.push((folder.join(SCRIPT), script));
    } else {
        // The suite's defaults would put other firmware in the place of the new source.
        if suite.settings.sources.is_some() || suite.settings.image.is_some() {
            settings += "sources = [\"main.c\"]\n";
        }
        if suite.settings.baseline.is_some() {
            settings += "baseline = \"shared\"\n";
        }
        created.extend([(folder.join("main.c"), MAIN.into()), (baseline.join("stdout"), PRINTED.into())]);
    }
    created.extend((!settings.is_empty()).then(|| (folder.join(contents::SETTINGS), settings)));
    if is_first {
        created.extend(
            FOR_GIT.map(|(path, text)| (suite.root.join(path), text.into())).into_iter().filter(|it| !it.0.exists()),
        );
    }
    let said = write_all(&suite.root, created)?;
    let command = quote(["blessim", "test", &slashed(&folder)]);
    writeln!(std::io::stdout(), "{said}To run it: {command}").at("the terminal")
}

/// Writes new files under `root`, and gives a line for each.
pub fn write_all(root: &Path, files: Vec<(PathBuf, String)>) -> Result<String> {
    let mut said = String::new();
    for (path, text) in files {
        files::create_under(root, path.parent().unwrap_or(root))?;
        File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())).at(&path)?;
        said += &format!("created {}\n", slashed(&path));
    }
    Ok(said)
}

/// The settings that name a function's sources, and its first script. Nothing is left on the disk.
fn for_function(
    suite: &Arc<Suite>,
    folder: &Path,
    settings: &str,
    name: &str,
    given: &[PathBuf],
) -> Result<(String, String)> {
    let up = "../".repeat(folder.strip_prefix(&suite.root).map_or(0, |within| within.components().count()));
    let setting = |files: &[PathBuf]| {
        let from_test = |file: &PathBuf| {
            let real = real_path(file).at(file)?;
            Ok(real
                .strip_prefix(&suite.real_root)
                .map_or_else(|_| slashed(&real), |within| up.clone() + &slashed(within)))
        };
        Ok::<_, Error>(format!(
            "sources = {}\n",
            toml::Value::from(files.iter().map(from_test).collect::<Result<Vec<_>>>()?)
        ))
    };
    let sources = if !given.is_empty() {
        setting(given)?
    } else if suite.settings.sources.is_some() || suite.settings.image.is_some() {
        String::new()
    } else {
        setting(&[function::defining_file(&suite.real_root, name)?])?
    };
    let made: Vec<_> = folder.ancestors().take_while(|&above| above != suite.root && !above.exists()).collect();
    files::create_under(&suite.root, folder)?;
    let written = fs::write(folder.join(contents::SETTINGS), format!("{settings}{sources}")).at(folder);
    let outcome = written.and_then(|()| Ok((sources, function::script(&built(suite, folder)?, name)?)));
    files::remove(&folder.join(contents::SETTINGS))?;
    made.into_iter().try_for_each(|folder| fs::remove_dir(folder).at(folder))?;
    outcome
}

/// Builds the test in a folder, under its first configuration.
fn built(suite: &Arc<Suite>, folder: &Path) -> Result<Program> {
    let tests = discover::discover(suite)?.tests;
    let test = tests.iter().find(|test| test.folder == folder).ok_or_else(|| Error::at(folder, "is no test"))?;
    let run = &test.runs.as_ref().map_err(|failure| Error(describe(failure)))?[0];
    let in_words = |failure: Failure| Error(describe(&failure));
    let mut program = Program::new(run.model);
    program
        .set_compilations(Projects::new(suite.clone(), Mode::Build).prepare(run, &mut Vec::new()).map_err(in_words)?);
    match &run.firmware {
        Firmware::Images(images) => images.iter().for_each(|image| program.add_image(&folder.join(image))),
        Firmware::Sources { paths, unordered } => {
            let (builder, recipe) = (Builder::new(suite.clone(), Mode::Build), run.recipe(paths, unordered, &[]));
            program.add_image(
                &folder.join(builder.build(&recipe, run.variant(), &mut Vec::new()).map_err(in_words)?.image),
            );
        }
    }
    Ok(program)
}
