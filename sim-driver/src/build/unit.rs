//! One C source with its flags, which is compiled again and again with other contents for one of its files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use blessim_host::real_path;

use super::assembly::Assembly;
use super::compile::{FOR_THE_LINKER, FOR_THE_PREPROCESSOR};
use super::object::{Object, Origin, PARTS, stem_of};
use super::overlay::{self, Overlay};
use super::recipe::{Recipe, is_sdccs_own};
use super::sdcc::SCRATCH;
use super::{Builder, line_symbols, preprocessed};
use crate::error::{At, Result};
use crate::files;
use crate::process::as_operand;
use crate::result::Failure;

/// A translation unit.
pub struct Unit<'a> {
    builder: &'a Builder,
    /// It has one source.
    recipe: Recipe,
    is_debug: bool,
    /// What the preprocessor makes of it.
    pub preprocessed: Vec<u8>,
    /// The resolved paths of the source, and then of the user's headers that it includes.
    pub files: Vec<PathBuf>,
    /// Two units with the same identity give the same code, however their files are changed.
    pub identity: u128,
    /// All that the tools may read, as the recipe names it.
    inputs: Vec<String>,
}

impl<'a> Unit<'a> {
    /// That of one of a recipe's sources.
    pub fn new(builder: &'a Builder, recipe: &Recipe, source: &str, is_debug: bool) -> Result<Self, Failure> {
        // Code that a change has made unreachable is warned of, and is no error.
        let recipe = recipe.step(&[source.into()], &[&FOR_THE_LINKER[..], &["--Werror"]].concat());
        let (preprocessed, record) = builder.compiler(&recipe, is_debug)?.preprocess(source, &recipe)?;
        let headers: BTreeSet<_> = preprocessed::headers(&preprocessed).map(|(path, _)| path).collect();
        let headers = headers.iter().filter_map(|path| resolve(&recipe, path));
        let files: Vec<_> = [real_path(recipe.folder.join(source)).at(source)?].into_iter().chain(headers).collect();
        let inputs = overlay::inputs_of(&recipe, &record, BTreeSet::new())?;
        let flags = recipe.step(&[], &FOR_THE_PREPROCESSOR).command();
        let identity =
            files::hash([format!("{:?}", (flags, &files, preprocessed::code_hash(&preprocessed), is_debug))]);
        Ok(Self { builder, recipe, is_debug, preprocessed, files, identity, inputs })
    }

    /// The numbers of the lines of one of its files that the preprocessor leaves more of than a semicolon.
    pub fn compiled_lines(&self, file: &Path) -> BTreeSet<u32> {
        let (mut lines, mut last) = (BTreeSet::new(), (String::new(), false));
        preprocessed::each_line(&self.preprocessed, |path, number, line| {
            if last.0 != path {
                last = (path.into(), resolve(&self.recipe, path).is_some_and(|path| path == file));
            }
            lines.extend(u32::try_from(number).ok().filter(|_| last.1 && line.trim_ascii() != b";"));
        });
        lines
    }

    /// Compiles it with other contents for one file, which have no byte order mark.
    pub fn compile(&self, file: &Path, contents: &[u8]) -> Result<Assembly, Failure> {
        let source = &self.recipe.sources[0];
        let mut overlay = Overlay::default();
        // The copy of a source has another absolute path, which `__FILE__` must not show.
        let is_moved = file == self.files[0] && Path::new(source).has_root();
        let name = if is_moved { format!("#line 1 \"{}\"\n", source.replace('\\', "\\\\")) } else { String::new() };
        overlay.replace(file, [name.as_bytes(), contents].concat())?;
        let scratch = self.builder.cache.suite.scratch()?;
        let staged = overlay.stage(&self.recipe, &self.inputs, &self.builder.cache, scratch.path())?;
        let compiler = self.builder.compiler(&staged, self.is_debug)?;
        let tools = compiler.tools(scratch.path());

        let [assembly, records] = ["asm", "adb"].map(|kind| format!("{}.{kind}", stem_of(source)));
        let mut command = tools.compiler()?;
        command.args(self.is_debug.then_some("--debug"));
        command.args(["-S", &as_operand(&staged.sources[0]), "-o", &tools.path(&assembly)]);
        tools.run(&mut command, &mut Vec::new())?;
        let text = tools.read(&assembly)?;
        Ok(Assembly::new(line_symbols::escape_file_names(&text).unwrap_or(text), tools.read(&records)?))
    }

    pub fn assemble(&self, assembly: &Assembly) -> Result<Object, Failure> {
        let scratch = self.builder.cache.suite.scratch()?;
        let compiler = self.builder.compiler(&self.recipe, self.is_debug)?;
        let tools = compiler.tools(scratch.path());
        let [object, listing, _] = PARTS.map(|kind| format!("module.{kind}"));
        tools.write("module.asm", &assembly.text)?;
        let mut command = compiler.assembler(false);
        tools.run(command.args([tools.path(&object), tools.path("module.asm")]), &mut Vec::new())?;
        Ok(Object::new("module", Origin::C, [tools.read(&object)?, tools.read(&listing)?, assembly.records.clone()]))
    }
}

/// The file of the user's that the preprocessor calls `path`.
fn resolve(recipe: &Recipe, path: &str) -> Option<PathBuf> {
    let path = Path::new(path);
    real_path(recipe.folder.join(path)).ok().filter(|_| !path.starts_with(SCRATCH) && !is_sdccs_own(path))
}
