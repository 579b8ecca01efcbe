//! Finding the image that a project's build makes.

use std::path::{Path, PathBuf};

use blessim_core::Model;
use blessim_program::Program;

use super::guess::{Guess, Guesses};
use super::project::Project;
use crate::existing::{self, modified};
use crate::plan::BuildCommand;

/// The lower this is, the likelier that an image is the project's main one.
pub fn rank(image: &Path) -> (bool, bool, usize) {
    let path = image.to_string_lossy().to_lowercase();
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_aside = ["test", "boot", "eeprom"].iter().any(|word| name.contains(word));
    (is_aside, !["main.", "firmware.", "fw.", "app."].iter().any(|start| name.starts_with(start)), image.iter().count())
}

pub fn build(project: &Project, guesses: &mut Guesses) {
    let Some(Guess { value: text, .. }) = &guesses.build else { return };
    let outcome =
        existing::run_command(&project.root, &BuildCommand { text: text.clone(), folder: project.root.clone() });
    guesses.failure = outcome.failure.map(|how| format!("`{text}` {how}\n{}", outcome.said));
}

/// Looks for the image, unless it is where it was expected. The copy that is made of it to ship is preferred.
pub fn find(project: &Project, guesses: &mut Guesses) {
    if guesses.build.is_none() {
        return;
    }
    // The build has made new files.
    let project = &Project::new(&project.root);
    let expected = guesses.image.as_ref().map(|image| project.root.join(&image.value));
    let linked: Vec<_> =
        project.files(&guesses.folder, &["ihx", "hex"]).filter(|it| it.with_extension("map").is_file()).collect();
    let found = linked.iter().copied().min_by_key(|image| rank(image)).cloned();
    let renamed = || project.files(&guesses.folder, &["hex", "ihx"]).min_by_key(|image| rank(image)).cloned();
    let is_built = guesses.missing_tool.is_none() && guesses.failure.is_none();
    let others = || found.or_else(renamed).filter(|_| is_built || expected.is_none());
    let Some(mut image) = expected.clone().filter(|path| path.is_file()).or_else(others) else {
        if expected.is_none() {
            guesses.image = Some(Guess::new("build/firmware.ihx".into(), "none was found, so correct this"));
            guesses.failure.get_or_insert("No image was found. Set `image` to the one that the build makes".into());
        }
        return;
    };
    let name = image.with_extension("hex").file_name().unwrap_or_default().to_owned();
    // The debug files are found from a copy in the same folder, or in one above.
    let mut copies =
        image.ancestors().skip(1).take(3).filter(|folder| folder.starts_with(&guesses.folder)).map(|it| it.join(&name));
    image = copies.find(|copy| modified(copy) >= modified(&image)).unwrap_or(image.clone());
    let mut stems: Vec<PathBuf> = linked.iter().map(|image| image.with_extension("")).collect();
    stems.dedup();
    let why = if stems.len() > 1 {
        format!("one of {} that the build links", stems.len())
    } else {
        "what the build makes".into()
    };
    guesses.image = Some(Guess::new(project.shown(&image), why));
}

/// Takes the sources that are compiled from the image's debug files, if the build does not tell. Any chip will do for that.
pub fn add_sources(project: &Project, guesses: &mut Guesses, model: &'static Model) {
    if let Some(image) = guesses.image.as_ref().filter(|_| guesses.compiled.is_empty()) {
        let mut program = Program::new(model);
        program.add_image(&project.root.join(&image.value));
        guesses
            .compiled
            .extend(program.modules().into_iter().flatten().filter_map(|module| module.files.into_iter().next()));
    }
}

/// An image with no build and no sources for SDCC.
pub fn alone(project: &Project) -> Option<Guesses> {
    let image = project.files(&project.root, &["hex", "ihx"]).min_by_key(|image| rank(image))?;
    Some(Guesses {
        kind: "an image with no build".into(),
        folder: project.root.clone(),
        image: Some(Guess::new(project.shown(image), "the likeliest here")),
        ..Guesses::default()
    })
}
