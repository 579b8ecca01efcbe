//! Building the image of a project's own make or CMake again, without that build and away from its folders.
//!
//! Each source is compiled with the command that the build gave it, and linked by the script that SDCC left.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use blessim_host::{real_path, slashed};
use blessim_program::project::Compilation;
use blessim_program::{Compiler, declarations};

use super::{Firmware, Module, in_words};
use crate::build::{LinkerScript, Recipe, Relinker, Unit, beside_image, has_debug_info};
use crate::error::{Error, Result};
use crate::existing;
use crate::files::extension;
use crate::plan::{Run, rebase_flags};
use crate::relative::relative;
use crate::result::Failure;
use crate::run::Context;

/// The flags that are left out together with their values: they name what the build writes.
const OUTPUTS: [&str; 4] = ["-o", "-MF", "-MT", "-MQ"];
/// The flags whose values are words of their own, and may look like the names of sources.
const WITH_VALUES: [&str; 4] = ["--include", "--peep-file", "-D", "-l"];

pub fn firmware<'a>(context: &'a Context, run: &Run, image: &Path) -> Result<Firmware<'a>, Failure> {
    let refuse = |why: &str| Failure::from(Error(format!("{} {why}", slashed(&context.suite.shown(image)))));
    let program = existing::program_of(run, image, context.projects.compilations(run, &mut Vec::new())?);
    if program.toolchain().compiler() != Compiler::Sdcc {
        return Err(refuse("was built by Keil C51, which blessim cannot run to build mutants"));
    }
    let modules = program.modules().map_err(Error)?;
    let map = modules.iter().filter_map(|module| module.products.last()).find(|path| extension(path) == "map");
    let map =
        map.ok_or_else(|| refuse("is a ready image: the files of its build are not found, so it cannot be rebuilt"))?;
    let text = fs::read(map.with_extension("lk")).map_err(|_| {
        refuse("cannot be linked again: have the build keep the .lk file that SDCC writes beside the .map")
    })?;

    let own_objects: Vec<_> = modules.iter().map(object_of).collect();
    let compiled_in = modules.iter().filter_map(|module| Some(&*module.compilation.as_ref()?.folder));
    let count_found = |folder: &&Path| {
        LinkerScript::new(folder, &text).objects().filter(|object| folder.join(object).is_file()).count()
    };
    // The linker does not record where it ran. Of equally good folders, the nearest is taken.
    let folders: Vec<_> = map.ancestors().skip(1).chain(compiled_in).collect();
    let folder = folders.into_iter().rev().max_by_key(count_found).unwrap_or(map);
    let script = LinkerScript::new(folder, &text);
    let locate = |object: &str| {
        let moved =
            || own_objects.iter().flatten().find(|own| own.file_name() == Path::new(object).file_name()).cloned();
        let lost = || refuse(&format!("cannot be linked again: have the build keep {object}"));
        real_path(folder.join(object)).ok().or_else(moved).ok_or_else(lost)
    };
    let mut objects = script.objects().map(locate).collect::<Result<Vec<_>, _>>()?;
    // The members of the project's own libraries are linked by name, so that they can be replaced.
    let members: Vec<_> = own_objects.iter().flatten().filter(|own| !objects.contains(own)).cloned().collect();
    objects.extend(members);

    let recipe = |folder: &Path, flags| {
        Recipe::new(folder, &format!("{}/", relative(folder, &context.suite.real_root)), run.model, flags)
    };
    let is_c = |module: &&blessim_program::Module| module.files.first().is_some_and(|file| extension(file) == "c");
    let is_debug =
        |module| object_of(module).and_then(|object| fs::read(object).ok()).is_some_and(|it| has_debug_info(&it));
    let beside = [(beside_image(declarations::EXTENSION), program.preprocessed().into_bytes())].into();
    let are_all_debug = modules.iter().filter(is_c).all(is_debug);
    let relinker =
        Relinker::new(&context.builder, &recipe(folder, Vec::new()), &script, &objects, beside, are_all_debug)?;

    let (mut rebuilt, mut obstacles) = (Vec::new(), Vec::new());
    for module in modules.iter().filter(is_c) {
        let rebuild = || {
            let path = object_of(module).ok_or_else(|| Error("the build has not kept its object file".into()))?;
            let object = objects.iter().position(|linked| *linked == path).unwrap_or_default();
            let command = module.compilation.clone().unwrap_or_else(|| guess(run, &module.files, &path, folder));
            let source = command.file.as_deref().map(slashed).unwrap_or_default();
            let recipe = recipe(&real_path(&command.folder).unwrap_or(command.folder.clone()), flags_of(&command));
            let unit = Unit::new(&context.builder, &recipe, &source, is_debug(module)).map_err(in_words)?;
            Ok(Module { unit, object })
        };
        match rebuild() {
            Ok(module) => rebuilt.push(module),
            Err(error) => obstacles.push((module.files[0].clone(), error)),
        }
    }
    Firmware::new(relinker, rebuilt, obstacles, modules.into_iter().flat_map(|module| module.files).collect())
}

fn object_of(module: &blessim_program::Module) -> Option<PathBuf> {
    let compiled = module.products.first().filter(|path| ["lst", "rel"].contains(&&*extension(path)))?;
    real_path(compiled.with_extension("rel")).ok()
}

/// The flags of a command that decide its code.
fn flags_of(command: &Compilation) -> Vec<String> {
    let (mut words, mut flags) = (command.arguments.iter().skip_while(|word| !word.starts_with('-')), Vec::new());
    while let Some(word) = words.next() {
        let writes_files = ["-M", "-Wp-M", "-Wp,-M", "-o", "--dump"].iter().any(|start| word.starts_with(start));
        if OUTPUTS.contains(&word.as_str()) {
            words.next();
        } else if WITH_VALUES.contains(&word.as_str()) {
            flags.extend([word].into_iter().chain(words.next()).cloned());
        } else if !writes_files
            && !["-c", "-S", "-V", "--debug"].contains(&word.as_str())
            && !word.starts_with("-m")
            && (word.starts_with('-') || !["c", "rel", "lib"].contains(&&*extension(word)))
        {
            flags.push(word.clone());
        }
    }
    rebase_flags(&flags, "")
}

/// A command for a source whose own is not known: what its object records, the test's `cflags`, and the folders of its
/// headers. It is used only if it gives the same object.
fn guess(run: &Run, files: &[PathBuf], object: &Path, folder: &Path) -> Compilation {
    let text = fs::read_to_string(object).unwrap_or_default();
    let recorded = text.lines().filter_map(|line| line.strip_prefix("O ")).flat_map(str::split_whitespace);
    let mut arguments: Vec<_> = recorded.filter(|word| word.starts_with("--")).map(String::from).collect();
    arguments.extend(text.contains("\nA .debug_").then(|| "--out-fmt-elf".into()));
    let test = real_path(&run.folder).unwrap_or_default();
    arguments.extend(rebase_flags(&run.cflags, &format!("{}/", relative(folder, &test))));
    let folders: BTreeSet<_> = files[1..].iter().filter_map(|header| header.parent()).collect();
    arguments.extend(folders.into_iter().map(|headers| format!("-I{}", relative(folder, headers))));
    Compilation { folder: folder.into(), file: Some(relative(folder, &files[0]).into()), arguments }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_flag_is_kept_that_writes_among_the_users_files() {
        let line = "sdcc -mz80 -MMD -Wp,-MF,a.d -MF a.d -I inc -D A=b.c --code-loc 0x200 -c src/a.c -o b/a.rel -ob/";
        let arguments = line.split(' ').map(String::from).collect();
        let flags = flags_of(&Compilation { folder: PathBuf::new(), file: None, arguments });
        assert_eq!(flags, ["-Iinc", "-D", "A=b.c", "--code-loc", "0x200"]);
    }
}
