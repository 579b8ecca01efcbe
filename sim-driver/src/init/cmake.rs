//! Projects with a `CMakeLists.txt`.

use std::path::Path;

use blessim_host::slashed;

use super::guess::{Guess, Guesses};
use super::project::{Project, code, missing};
use crate::process::quote;

pub fn guess(project: &Project, folder: &Path) -> Option<Guesses> {
    let list = Some(folder.join("CMakeLists.txt")).filter(|path| path.is_file())?;
    let text = |file: &Path| code(file, &["#"]).to_lowercase();
    let chooses_sdcc = |file: &Path| text(file).contains("cmake_c_compiler") && text(file).contains("sdcc");
    let toolchain =
        project.files(folder, &["cmake"]).filter(|file| chooses_sdcc(file)).min_by_key(|it| it.iter().count());
    if toolchain.is_none() && !chooses_sdcc(&list) {
        return None;
    }
    let is_included =
        |file: &Path| file.file_stem().is_some_and(|it| text(&list).contains(&it.to_string_lossy().to_lowercase()));
    let flag = toolchain.filter(|file| !chooses_sdcc(&list) && !is_included(file)).map(|file| {
        // CMake looks for it from the folder of the sources.
        format!("-DCMAKE_TOOLCHAIN_FILE={}", slashed(file.strip_prefix(folder).unwrap_or(file)))
    });
    let configured =
        project.files(folder, &["txt"]).find(|file| file.ends_with("CMakeCache.txt")).and_then(|it| it.parent());
    let (source, build) = (project.shown(folder), project.shown(configured.unwrap_or(&folder.join("build"))));
    let configure = quote(["cmake", "-S", &source, "-B", &build].into_iter().chain(flag.as_deref()));
    let lists = project.files(folder, &["txt"]).filter(|file| file.ends_with("CMakeLists.txt") && **file != list);
    Some(Guesses {
        kind: format!("a CMake project, {}", project.shown(&list)),
        folder: folder.into(),
        build: Some(Guess::new(
            format!("{configure} && {}", quote(["cmake", "--build", &build])),
            "the usual two steps",
        )),
        missing_tool: missing("cmake").or(missing("sdcc")),
        clues: [&list].into_iter().chain(toolchain).chain(lists.take(8)).map(|file| project.clue(file)).collect(),
        ..Guesses::default()
    })
}
