//! Trying one mutant: the parts of the tests that reach it run in order, until one notices.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::control;
use super::firmware::in_words;
use super::mutant::{Mutant, Outcome, Status};
use super::witness::{Part, Substitutes, Witness, failures};
use super::workshop::{Objects, Shift, Workshop};
use crate::build::Built;
use crate::error::{Error, Result};
use crate::judge::Judged;
use crate::once::Once;
use crate::report::describe;
use crate::result::{Case, Failure, Verdict};
use crate::run::Context;

/// One part runs first. Each later run has this many times as many, as it takes time to load an image.
const GROWTH: usize = 4;

/// The cases that fail when a witness runs on a control. Nothing, if that cannot be built.
type Control = Option<Arc<[Case]>>;

pub struct Trials<'a> {
    context: &'a Context,
    workshop: &'a Workshop,
    witnesses: &'a [Witness<'a>],
    /// By the name of a witness, and by the file that is moved and how.
    controls: Once<(String, PathBuf, Shift), Result<Control>>,
}

/// What has been built for one mutant.
#[derive(Default)]
pub struct Products {
    objects: Objects,
    /// By the image that each stands in for.
    images: HashMap<String, Result<Option<(Built, Shift)>, Failure>>,
}

/// The failure of a case that tells of its script, and not of what the firmware does.
fn mishap(case: &Case) -> Option<&Failure> {
    use Failure::{Differs, Mistake, ScriptErrors, Unusable};
    // A command that cannot be carried out also changes the output.
    let is_only_mistaken =
        case.has_mistakes && case.failures.iter().all(|it| matches!(it, ScriptErrors { .. } | Differs(..)));
    case.failures.first().filter(|first| is_only_mistaken || matches!(first, Mistake(_) | Unusable(_)))
}

/// Fails if a run went wrong for a reason that is neither the mutant's nor the script's, as its verdict is then unknown.
fn check_host(judged: &Judged, mutant: &Mutant) -> Result<()> {
    use Failure::{Build, Panic, UnreadableBaseline};
    match failures(judged).find(|failure| matches!(failure, Build(_) | Panic(_) | UnreadableBaseline(_))) {
        Some(failure) => Err(Error(format!("{} cannot be tried: {}", mutant.id, describe(failure)))),
        None => Ok(()),
    }
}

fn first_line(failure: &Failure) -> String {
    describe(failure).lines().next().unwrap_or_default().into()
}

impl<'a> Trials<'a> {
    pub fn new(context: &'a Context, workshop: &'a Workshop, witnesses: &'a [Witness<'a>]) -> Self {
        Self { context, workshop, witnesses, controls: Once::new() }
    }

    pub fn run(&self, mutant: &Mutant) -> Result<Outcome> {
        let reaching: Vec<_> = self.witnesses.iter().map(|witness| (witness, witness.parts_reaching(mutant))).collect();
        let reaching: Vec<_> = reaching.into_iter().filter(|(_, parts)| !parts.is_empty()).collect();
        if mutant.is_marked || reaching.is_empty() {
            return Ok(if mutant.is_marked { Status::Marked } else { Status::Unreached }.into());
        }
        let (mut outcome, mut products) = (Outcome::from(Status::Same), Products::default());
        for (witness, parts) in &reaching {
            let blocks = blocks_of(parts);
            outcome.reached_by.extend(blocks.iter().map(|block| witness.name(Some(block))));
            outcome.reached_by.extend(blocks.is_empty().then(|| witness.name(None)));
        }
        for (witness, parts) in &reaching {
            match self.build(witness, mutant, &mut products) {
                Ok(None) => {}
                Ok(Some((images, shift))) => self.run_parts(witness, parts, mutant, &images, &shift, &mut outcome)?,
                Err(Failure::Build(said)) if said.is_empty() => {
                    return Err(Error(format!("{} cannot be built: SDCC failed and said nothing", mutant.id)));
                }
                Err(Failure::Build(said)) if outcome.status == Status::Same => {
                    let error = said.lines().find(|line| line.to_lowercase().contains("error"));
                    (outcome.status, outcome.reason) = (Status::Unbuilt, error.unwrap_or(&said).into());
                }
                Err(Failure::Build(_)) => {}
                Err(failure) => return Err(in_words(failure)),
            }
            if outcome.caught_by.is_some() {
                break;
            }
        }
        Ok(outcome)
    }

    /// The images of a witness that a mutant changes, if there are any.
    pub fn build(
        &self,
        witness: &Witness,
        mutant: &Mutant,
        products: &mut Products,
    ) -> Result<Option<(Substitutes, Shift)>, Failure> {
        let (mut substitutes, mut shift) = (Substitutes::new(), None);
        for (name, firmware) in &witness.images {
            let built = products.images.entry(firmware.original.built.image.clone()).or_insert_with(|| {
                let built = self.workshop.build(firmware, mutant, &mut products.objects)?;
                Ok(built.map(|(image, shift)| (image.built, shift)))
            });
            if let Some((image, own_shift)) = built.clone()? {
                substitutes.insert(name.clone(), image);
                shift.get_or_insert(own_shift);
            }
        }
        Ok(shift.map(|shift| (substitutes, shift)))
    }

    fn run_parts(
        &self,
        witness: &Witness,
        mut parts: &[&Part],
        mutant: &Mutant,
        images: &Substitutes,
        shift: &Shift,
        outcome: &mut Outcome,
    ) -> Result<()> {
        if !matches!(outcome.status, Status::Survived | Status::Untestable) {
            (outcome.status, outcome.reason) = (Status::Survived, String::new());
        }
        let mut count = 1;
        while !parts.is_empty() && outcome.caught_by.is_none() {
            let (now, later) = parts.split_at(count.min(parts.len()));
            let judged = witness.judge(self.context, &blocks_of(now), images)?;
            if !judged.has_passed() {
                check_host(&judged, mutant)?;
                weigh(&judged, &self.control(witness, mutant, shift)?, outcome);
            }
            (parts, count) = (later, count * GROWTH);
        }
        Ok(())
    }

    /// The cases of a witness that fail when the code is only moved. Most tests do not mind if all of the file's is.
    fn control(&self, witness: &Witness, mutant: &Mutant, shift: &Shift) -> Result<Arc<[Case]>> {
        let failed = |shift: &Shift| {
            self.controls.get(&(witness.name(None), mutant.file.path.clone(), shift.clone()), || {
                let holding = witness.images.iter().filter(|(_, firmware)| firmware.files.contains(&mutant.file.path));
                let mut images = Substitutes::new();
                for (name, firmware) in holding {
                    match self.workshop.build_shifted(firmware, &mutant.file, shift) {
                        Ok(image) => _ = images.insert(name.clone(), image.built),
                        // The memory is full.
                        Err(Failure::Build(_)) => return Ok(None),
                        Err(failure) => return Err(in_words(failure)),
                    }
                }
                let cases = witness.judge(self.context, &[], &images)?.cases.into_iter();
                Ok(Some(cases.filter(|case| case.verdict == Verdict::Failed).collect()))
            })
        };
        match failed(&Shift { functions: Vec::new(), ..shift.clone() })? {
            Some(cases) if cases.is_empty() => Ok(cases),
            _ if let Some(cases) = failed(shift)? => Ok(cases),
            // The RAM may be full where the code is not.
            _ => Ok(failed(&Shift { moves_variables: false, ..shift.clone() })?.unwrap_or_default()),
        }
    }
}

fn blocks_of(parts: &[&Part]) -> Vec<String> {
    parts.iter().flat_map(|part| part.blocks.clone()).collect()
}

/// Decides what a run that has failed says of its mutant.
fn weigh(judged: &Judged, control: &[Case], outcome: &mut Outcome) {
    let failed = || judged.cases.iter().filter(|case| case.verdict == Verdict::Failed);
    // A block that fails changes all that its test prints.
    let has_block = failed().any(|case| case.block.is_some());
    let has_hung = failures(judged).any(|failure| matches!(failure, Failure::Limit(..) | Failure::Timeout(..)));
    for case in failed().filter(|case| case.block.is_some() == has_block) {
        // A known wrong result that comes right is no check.
        let mut telling = case.failures.iter().filter(|failure| !matches!(failure, Failure::UnexpectedPass(_)));
        if let Some(mishap) = mishap(case).filter(|_| !has_hung) {
            (outcome.status, outcome.reason) = (Status::Untestable, format!("{}: {}", case.name(), first_line(mishap)));
        } else if let Some(failure) = telling.clone().find(|failure| !control::explains(control, case, failure)) {
            outcome.status = if has_hung { Status::Hung } else { Status::Caught };
            outcome.reason = if has_hung { "it does not end".into() } else { first_line(failure) };
            outcome.caught_by = Some(case.name());
            return;
        } else if telling.next().is_some() && outcome.status == Status::Survived {
            outcome.reason = format!("{} fails, but only as it does when the code is merely moved", case.name());
        }
    }
}
