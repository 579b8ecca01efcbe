//! From a mutant to an image, with as little of the compiler's time as can be.
//!
//! Only the changed function is compiled, and its code is put into that of the whole file. Where that is not sure to be
//! right, the whole file is compiled.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::firmware::{Firmware, Module};
use super::mutant::{File, Mutant};
use super::plain::Plain;
use crate::build::{Assembly, Object, Relinked, Unit};
use crate::error::Error;
use crate::once::Once;
use crate::result::Failure;

/// What the mutants of one file or function share. Each key starts with the identity of a unit.
pub struct Workshop {
    views: Once<(u128, PathBuf), Arc<Plain>>,
    originals: Once<u128, Result<Arc<Assembly>, Failure>>,
    /// The function whose body starts at an offset, compiled without the others.
    functions: Once<(u128, usize), Option<Arc<Assembly>>>,
}

/// The object of a unit that a mutant has changed.
pub struct Changed {
    object: Object,
    shift: Shift,
}

/// How a change moves what it does not touch.
#[derive(Clone, Default, Hash, PartialEq, Eq)]
pub struct Shift {
    /// The labels of the functions that take other room and time. With none, all do.
    pub functions: Vec<String>,
    pub moves_variables: bool,
}

/// The objects of one mutant, by the identities of their units. There is none where the code stays the same.
pub type Objects = HashMap<u128, Result<Option<Changed>, Failure>>;

fn modules_with<'a>(firmware: &'a Firmware, file: &'a File) -> impl Iterator<Item = &'a Module<'a>> {
    firmware.modules.iter().filter(|module| module.unit.files.contains(&file.path))
}

impl Workshop {
    pub fn new() -> Self {
        Self { views: Once::new(), originals: Once::new(), functions: Once::new() }
    }

    /// A file as a unit sees it.
    pub fn view(&self, unit: &Unit, file: &File) -> Arc<Plain> {
        let parse = || Plain::new(&file.text, unit.compiled_lines(&file.path), &unit.preprocessed).into();
        self.views.get(&(unit.identity, file.path.clone()), parse)
    }

    fn original(&self, unit: &Unit) -> Result<Arc<Assembly>, Failure> {
        self.originals.get(&unit.identity, || {
            let source = File::read(&unit.files[0])?;
            unit.compile(&source.path, &source.text).map(Arc::new)
        })
    }

    /// Fails unless compiling a module as it is gives the object that was linked.
    pub fn check(&self, firmware: &Firmware, Module { unit, object }: &Module) -> Result<(), Failure> {
        let again = unit.assemble(&*self.original(unit)?)?;
        let has_date = |file: &PathBuf| {
            let text = std::fs::read(file).unwrap_or_default();
            text.windows(8).any(|word| word == b"__DATE__" || word == b"__TIME__")
        };
        if firmware.relinker.has_code_of(*object, &again, unit.files.iter().any(has_date)) {
            return Ok(());
        }
        let advice = "Put the build's SDCC first on the PATH. Unless `build` is one call of make or there is a \
                      compile_commands.json, give the build's flags as `cflags`";
        Err(Error(format!("compiling it gives other code than its build did\n{advice}")).into())
    }

    /// The assembly of a unit with a mutant in it, unless its code is the same.
    fn compile(&self, unit: &Unit, mutant: &Mutant) -> Result<Option<Assembly>, Failure> {
        let (file, whole, plain) = (&mutant.file, self.original(unit)?, self.view(unit, &mutant.file));
        let is_changed =
            |body: &Range<usize>| body.start < mutant.change.bytes.start && mutant.change.bytes.end < body.end;
        let Some(kept) = plain.functions.iter().position(|function| is_changed(&function.body)) else {
            return Ok(None);
        };
        let function = &plain.functions[kept];
        if file.path == unit.files[0] && !function.is_inline && plain.functions.len() > 1 && !whole.has_dwarf() {
            let [head, tail] = plain.around(&file.text, kept);
            let compile = |body: &[u8]| unit.compile(&file.path, &[&head, body, &tail].concat());
            let before = self.functions.get(&(unit.identity, function.body.start), || {
                compile(&file.text[function.body.clone()]).ok().filter(|it| it.has_functions_of(&whole)).map(Arc::new)
            });
            if let Some(before) = before {
                let after = compile(&mutant.applied_to(function.body.clone()))?;
                if after.means_the_same(&before) {
                    return Ok(None);
                } else if let Some(changed) = whole.with_change(&before, &after) {
                    return Ok(Some(changed));
                }
            }
        }
        Ok(Some(unit.compile(&file.path, &mutant.source())?).filter(|changed| !changed.means_the_same(&whole)))
    }

    fn change(&self, unit: &Unit, mutant: &Mutant) -> Result<Option<Changed>, Failure> {
        let Some(assembly) = self.compile(unit, mutant)? else { return Ok(None) };
        let whole = self.original(unit)?;
        let shift =
            Shift { functions: whole.functions_unlike(&assembly), moves_variables: !whole.has_variables_of(&assembly) };
        Ok(Some(Changed { object: unit.assemble(&assembly)?, shift }))
    }

    /// A firmware with a mutant in it, unless that leaves it as it is.
    pub fn build(
        &self,
        firmware: &Firmware,
        mutant: &Mutant,
        objects: &mut Objects,
    ) -> Result<Option<(Relinked, Shift)>, Failure> {
        for Module { unit, .. } in modules_with(firmware, &mutant.file) {
            objects.entry(unit.identity).or_insert_with(|| self.change(unit, mutant));
        }
        let (mut replaced, mut shift) = (Vec::new(), Shift::default());
        for module in modules_with(firmware, &mutant.file) {
            if let Some(changed) = objects[&module.unit.identity].as_ref().map_err(Failure::clone)? {
                replaced.push((module.object, &changed.object));
                shift.functions.extend_from_slice(&changed.shift.functions);
                shift.moves_variables |= changed.shift.moves_variables;
            }
        }
        if replaced.is_empty() {
            return Ok(None);
        }
        let image = firmware.relinker.link(&replaced, &firmware.files)?;
        Ok((image.bytes != firmware.original.bytes).then_some((image, shift)))
    }

    /// A firmware that does just what it did, and in which the code of a file is moved as a change would move it.
    pub fn build_shifted(&self, firmware: &Firmware, file: &File, shift: &Shift) -> Result<Relinked, Failure> {
        let is_padded = |label: &str| shift.functions.is_empty() || shift.functions.iter().any(|it| it == label);
        let shifted = |Module { unit, object }: &Module| {
            Ok((*object, unit.assemble(&self.original(unit)?.shifted(is_padded, shift.moves_variables))?))
        };
        let objects = modules_with(firmware, file).map(shifted).collect::<Result<Vec<_>, Failure>>()?;
        firmware
            .relinker
            .link(&Vec::from_iter(objects.iter().map(|(number, object)| (*number, object))), &firmware.files)
    }
}
