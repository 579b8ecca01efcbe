//! `blessim mutate --debug`: the console on one mutant.

use std::fs;
use std::process::ExitCode;

use blessim_host::slashed;

use super::firmware::in_words;
use super::mutant::Mutant;
use super::trial::{Products, Trials};
use super::witness::Witness;
use crate::error::{At, Error, Result};
use crate::report::visible;
use crate::run::{self, Context, Launch, Observed};

/// Opens it in the first test that reaches the mutant, or else in the first that is built from its file.
pub fn open(context: &Context, trials: &Trials, witnesses: &[Witness], mutant: &Mutant) -> Result<ExitCode> {
    let mut witnesses: Vec<_> = witnesses.iter().filter(|witness| witness.holds(mutant)).collect();
    witnesses.sort_by_key(|witness| witness.parts_reaching(mutant).is_empty());
    let mut products = Products::default();
    let mut built =
        witnesses.into_iter().filter_map(|it| Some((it, trials.build(it, mutant, &mut products).transpose()?)));
    let (witness, built) = built.next().ok_or_else(|| Error(format!("{} compiles to the same code", mutant.id)))?;
    let (mut images, _) = built.map_err(in_words)?;

    // The console lists a copy of the file that has the change.
    let (sources, out) = (context.suite.scratch()?, context.suite.scratch()?);
    let name = mutant.file.path.file_name().unwrap_or_default();
    let copy = sources.path().join(name);
    fs::write(&copy, mutant.source()).at(&copy)?;
    let sources = images.values_mut().flat_map(|image| &mut image.sources);
    sources.filter(|source| **source == slashed(&mutant.file.path)).for_each(|source| *source = slashed(&copy));

    let mut run = witness.run_of(&[], &images);
    // A Makefile may build several programs, which are not loaded together.
    run.substitutes.retain(|name, _| !run.by_make || images.keys().next() == Some(name));
    let launch = Launch::of(context, &run, out.path(), &mut Observed::default()).map_err(in_words)?;
    let scripts = run.scripts.iter().map(|script| format!("; exec \"{script}\""));
    let hint = format!("break {}:{}{}", name.display(), mutant.start.0, scripts.collect::<String>());
    let reach = if witness.parts_reaching(mutant).is_empty() { "does not reach it" } else { "reaches it" };
    println!("{}: {}", mutant.place(), mutant.description);
    println!(
        "{}",
        visible(format!("This is the machine of {}, which {reach}. Try: {hint}", witness.name(None)).as_bytes())
    );
    Ok(run::embedding(context, &launch).debug())
}
