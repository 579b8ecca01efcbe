//! From one source to one object file. The preprocessor's output and the object are both cached.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use blessim_program::declarations;
use regex::bytes::{NoExpand, Regex};

use super::cache::{Cache, OBJECTS, PREPROCESSED, Stored};
use super::object::{Object, Origin, PARTS, stem_of};
use super::recipe::{Recipe, folders_in, is_sdccs_own};
use super::record::{Products, Record};
use super::sdcc::{HEADER, SCRATCH, Sdcc, Tools};
use super::{inputs, line_symbols, preprocessed};
use crate::error::{At, Error, Result};
use crate::files::extension;
use crate::process::as_operand;
use crate::result::Failure;

/// How the flags start that only the linker heeds.
pub const FOR_THE_LINKER: [&str; 3] = ["-L", "-l", "-Wl"];
/// The same for those whose whole effect is in the preprocessor's output.
pub const FOR_THE_PREPROCESSOR: [&str; 4] = ["-I", "-D", "-U", "-Wp"];
const TEXT: &str = "text";

/// Makes the objects of one recipe.
pub struct Compiler<'a> {
    pub sdcc: &'a Sdcc,
    pub cache: &'a Cache,
    pub recipe: &'a Recipe,
    /// Whether C is compiled with `--debug`.
    pub is_debug: bool,
}

impl Compiler<'_> {
    /// The object of one of the recipe's sources, unless it is of a kind that has none.
    pub fn object(&self, source: &str, log: &mut Vec<String>) -> Result<Option<Object>, Failure> {
        Ok(Some(match extension(source).as_str() {
            "c" => self.compile(source, log)?,
            "asm" | "s" => self.assemble(source, log)?,
            "rel" => Object::ready(self.recipe, source)?,
            "lib" | "h" | "inc" => return Ok(None),
            _ => return Err(Error(format!("{source} is not C, assembler, an object file or a library")).into()),
        }))
    }

    /// The object of some C that the driver has written.
    pub fn generated(&self, name: &str, text: &str, log: &mut Vec<String>) -> Result<Object, Failure> {
        let step = self.recipe.step(&[], &FOR_THE_LINKER);
        let stored = self.cached(OBJECTS, &[name.into(), text.into()], &step, |tools| {
            let record =
                Record::new(&step, [], inputs::mentioned(name.as_ref(), HEADER.as_ref()).into_iter().collect())?;
            let source = format!("{name}.c");
            tools.write(&source, text)?;
            Ok((record, self.run_compiler(tools, &tools.path(&source), log)?))
        })?;
        Ok(Object::stored(name, Origin::Generated, stored)?)
    }

    pub fn tools(&self, scratch: &Path) -> Tools<'_> {
        Tools::new(self.sdcc, self.recipe, self.cache.way_to(scratch, self.recipe))
    }

    fn cached(
        &self,
        kind: &str,
        key: &[String],
        step: &Recipe,
        make: impl FnOnce(&Tools) -> Result<(Record, Products), Failure>,
    ) -> Result<Stored, Failure> {
        // The version keeps the objects of two compilers apart, even behind one wrapper script.
        let key = [key, &[self.sdcc.identity.clone(), self.sdcc.version().into(), self.is_debug.to_string()]].concat();
        self.cache.get(kind, &key, step, |scratch| {
            let (record, products) = make(&self.tools(scratch))?;
            record.check_unedited(step)?;
            Ok((record, products))
        })
    }

    /// What the preprocessor makes of the source of a step, and the record of what it read.
    pub fn preprocess(&self, source: &str, step: &Recipe) -> Result<(Vec<u8>, Record), Failure> {
        let before = Record::new(step, [], BTreeSet::new())?;
        let stored = self.cached(PREPROCESSED, &[before.text()?], step, |tools| {
            let finished = tools.start(tools.compiler()?.args(declarations::PREPROCESS).arg(as_operand(source)))?;
            if !finished.succeeded() {
                return Err(Failure::Build(tools.tidy(&String::from_utf8_lossy(&finished.stderr))));
            }
            let scratch = Regex::new(&regex::escape(&tools.scratch)).at(source)?;
            let text = scratch.replace_all(&finished.stdout, NoExpand(SCRATCH.as_bytes())).into_owned();
            let record = record_of_headers(step, &text)?;
            before.check_unedited(step)?;
            Ok((record, [(TEXT.into(), text)].into()))
        })?;
        Ok((stored.read(TEXT)?, stored.record))
    }

    fn compile(&self, source: &str, log: &mut Vec<String>) -> Result<Object, Failure> {
        let preprocessing = self.recipe.step(&[source.into()], &FOR_THE_LINKER);
        let (text, headers) = self.preprocess(source, &preprocessing)?;

        let mut step = preprocessing.step(&[], &FOR_THE_PREPROCESSOR);
        step.environment.clear();
        let stored = self.cached(OBJECTS, &[stem_of(source), preprocessed::code_hash(&text)], &step, |tools| {
            // Inline assembler may include files.
            let record = Record::new(&step, [], inputs::mentioned(source.as_ref(), &text).into_iter().collect())?;
            let products = self.run_compiler(tools, &as_operand(source), log)?;
            headers.check_unedited(&preprocessing)?;
            Ok((record, products))
        })?;
        let object = Object::stored(&stem_of(source), Origin::C, stored)?;
        Ok(Object { preprocessed: Some(String::from_utf8_lossy(&text).into()), record: headers, ..object })
    }

    fn run_compiler(&self, tools: &Tools, source: &str, log: &mut Vec<String>) -> Result<Products, Failure> {
        let stem = stem_of(source);
        let [object, assembly] = ["rel", "asm"].map(|kind| format!("{stem}.{kind}"));
        let mut command = tools.compiler()?;
        command.args(self.is_debug.then_some("--debug"));
        if let Err(failure) = tools.run(command.args(["-c", source, "-o", &tools.path(&object)]), log) {
            // --debug puts the names of files into symbols, and the assembler refuses some, such as a+b.c.
            let Some(mended) = line_symbols::escape_file_names(&tools.read(&assembly)?) else { return Err(failure) };
            // The compiler may have failed too, and left half a file.
            if !tools.start(tools.compiler()?.args(["-S", source, "-o", &tools.path("blessim-plain.asm")]))?.succeeded()
            {
                return Err(failure);
            }
            tools.write(&assembly, mended)?;
            tools.run(self.assembler(true).args([tools.path(&object), tools.path(&assembly)]), log)?;
        }
        Ok(products(tools, &stem)?)
    }

    fn assemble(&self, source: &str, log: &mut Vec<String>) -> Result<Object, Failure> {
        let (stem, step) = (stem_of(source), self.recipe.step(&[source.into()], &["-l", "-Wl", "-D", "-U"]));
        let mut record = Record::new(&step, [], BTreeSet::new())?;
        let stored = self.cached(OBJECTS, &[record.text()?], &step, |tools| {
            let own_folder = source.rsplit_once('/').map(|(folder, _)| folder);
            let folders = own_folder.into_iter().chain(folders_in(&self.recipe.cflags));
            let mut command = self.assembler(true);
            command.args(folders.map(|folder| format!("-I{folder}")));
            tools.run(command.args([tools.path(&format!("{stem}.rel")), as_operand(source)]), log)?;
            record.depend_on(command.get_program().as_ref());
            Ok((record, products(tools, &stem)?))
        })?;
        Ok(Object::stored(&stem, Origin::Assembler, stored)?)
    }

    /// With `marks_lines`, each line of assembler gets a debug symbol, as it does when SDCC runs the assembler.
    pub fn assembler(&self, marks_lines: bool) -> Command {
        let mut command = Command::new(self.sdcc.assembler(self.recipe));
        let passed_on = self.recipe.cflags.iter().filter_map(|flag| flag.strip_prefix("-Wa"));
        command.arg(if marks_lines { "-plosgffwy" } else { "-plosgffw" });
        command.args(passed_on.flat_map(|flags| flags.split(',')).filter(|flag| !flag.is_empty()));
        command
    }
}

fn products(tools: &Tools, stem: &str) -> Result<Products> {
    PARTS.iter().map(|kind| Ok((format!("object.{kind}"), tools.read(&format!("{stem}.{kind}"))?))).collect()
}

/// The record of a step of the preprocessor that has written `text`.
fn record_of_headers(step: &Recipe, text: &[u8]) -> Result<Record> {
    let (mut names, mut known, mut sdccs) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    for (path, is_system) in preprocessed::headers(text) {
        // SDCC_INCLUDE and -isystem make system headers of the user's too.
        let is_sdccs = is_system && is_sdccs_own(path.as_ref());
        if is_sdccs || Path::new(&path).starts_with(SCRATCH) {
            names.extend(endings(&path).last());
        } else {
            known.insert(step.name_of(&path));
        }
        sdccs.extend(is_sdccs.then_some(path));
    }
    // A header whose name comes from a macro may have been asked for by any ending of its path.
    let mentioned = inputs::search(step, &known, &names)?.names;
    for name in known.iter().filter(|name| !endings(name).any(|ending| mentioned.contains(&ending))) {
        names.extend(endings(name));
    }
    let mut record = Record::new(step, &known, names)?;
    sdccs.iter().for_each(|path| record.depend_on(path.as_ref()));
    Ok(record)
}

/// `a/b/c.h`, `b/c.h` and `c.h`.
fn endings(path: &str) -> impl Iterator<Item = String> {
    [0].into_iter().chain(path.match_indices('/').map(|(at, _)| at + 1)).map(|start| path[start..].into())
}
