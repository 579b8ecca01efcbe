//! From a recipe's objects to an image, with whatever a test needs and its sources lack.

use std::collections::BTreeSet;
use std::path::Path;

use blessim_program::sdcc::{MISSING, PLACEHOLDERS};
use blessim_program::{Program, declarations};

use super::compile::Compiler;
use super::line_symbols::Tagger;
use super::linker_script::LinkerScript;
use super::object::{Object, Origin, PARTS};
use super::order::{self, START_UP, defines_main};
use super::placeholders::Placeholders;
use super::products::{self, IMAGE, beside_image};
use super::recipe::{Recipe, folders_in, is_sdccs_own};
use super::record::{Products, Record};
use super::sdcc::{HEADER_NAME, Tools};
use crate::error::Result;
use crate::files::extension;
use crate::process::as_operand;
use crate::result::Failure;

const PUTCHAR: &str = "#define BLESSIM_PUTCHAR\n#define BLESSIM_NO_EXIT\n#include \"blessim.h\"\n";
const LIBRARY: &str = "blessim.lib";

/// Builds a whole recipe, in a scratch folder.
pub fn build(compiler: &Compiler, scratch: &Path, log: &mut Vec<String>) -> Result<(Record, Products), Failure> {
    let built = build_once(compiler, scratch, log)?;
    if compiler.is_debug || compiler.recipe.port().toolchain.has_fixed_locals() {
        return Ok(built);
    }
    // The listings of the other ports have no locals, and `--debug` seldom changes their code.
    let scratch = compiler.cache.suite.scratch()?;
    let with_debug = build_once(&Compiler { is_debug: true, ..*compiler }, scratch.path(), &mut Vec::new()).ok();
    Ok(with_debug.filter(|(_, products)| products.get(IMAGE) == built.1.get(IMAGE)).unwrap_or(built))
}

/// The same with the compiler's own choice of `--debug`. The files of the link stay in the folder.
pub fn build_once(compiler: &Compiler, scratch: &Path, log: &mut Vec<String>) -> Result<(Record, Products), Failure> {
    let recipe = compiler.recipe;
    let before = Record::new(recipe, [], BTreeSet::new())?;
    let objects = objects(compiler, log)?;
    let steps = || objects.iter().map(|object| &object.record);
    let mut headers: BTreeSet<_> = steps().flat_map(|step| step.headers.iter().cloned()).collect();
    let mut known: Vec<_> = steps().flat_map(|step| step.inputs.keys().cloned()).collect();
    let has_header = known.iter().chain(&headers).any(|path| Path::new(path).ends_with(HEADER_NAME));

    let tools = compiler.tools(scratch);
    let link = Link { compiler, tools: &tools, objects: &objects, has_header, ignores_code_size: false };
    let script = match link.run(log) {
        // --debug makes 8051 code a little longer, and the limit is meant for a release.
        Err(_) if compiler.is_debug && recipe.has_flag("--code-size") && link.run_without_debug().is_ok() => {
            Link { ignores_code_size: true, ..link }.run(log)
        }
        linked => linked,
    }?;

    let read = script.libraries().into_iter().chain(script.objects().map(String::from));
    let read = read.filter(|path| !path.starts_with(&tools.scratch));
    let (users, sdccs): (Vec<_>, Vec<_>) = read.partition(|path| is_users(path, recipe));
    known.extend(users.iter().map(|path| recipe.name_of(path)));
    if recipe.has_flag("-L") {
        // A library in such a folder comes before SDCC's of the same name.
        headers.extend(script.library_names().filter(|name| name != LIBRARY));
    }
    let mut record = Record::new(recipe, &known, headers)?;
    record.compiler = compiler.sdcc.release();
    record.simif = has_header || objects.iter().all(|object| object.origin != Origin::C);
    record.toolchain.extend(steps().flat_map(|step| step.toolchain.clone()));
    sdccs.iter().for_each(|path| record.depend_on(path.as_ref()));
    before.check_unedited(recipe)?;
    steps().try_for_each(|step| record.check_agrees_with(step))?;
    Ok((record, products::collect(scratch, compiler.is_debug)?))
}

/// The objects of a recipe's sources, in the order given.
pub fn objects(compiler: &Compiler, log: &mut Vec<String>) -> Result<Vec<Object>, Failure> {
    let mut objects = Vec::new();
    for source in &compiler.recipe.sources {
        let Some(mut object) = compiler.object(source, log)? else { continue };
        object.source.clone_from(source);
        object.is_ordered = !compiler.recipe.unordered.contains(source);
        tell_apart(&mut object, &objects)?;
        objects.push(object);
    }
    Ok(objects)
}

/// Whether the linker has found a file where the user sent it, and not among SDCC's own.
fn is_users(path: &str, recipe: &Recipe) -> bool {
    let environment = recipe.environment.iter().map(|folder| folder.path.as_str());
    let mut named = folders_in(&recipe.cflags).chain(environment).chain(recipe.sources.iter().map(String::as_str));
    let path = Path::new(path);
    !path.has_root() || (!is_sdccs_own(path) && named.any(|start| path.starts_with(start)))
}

/// Renames an object's files and its module where an earlier one has the same, as for `a/util.c` and `b/util.c`.
fn tell_apart(object: &mut Object, earlier: &[Object]) -> Result<()> {
    while earlier.iter().any(|other| other.stem == object.stem) {
        object.stem.push('_');
    }
    let mut name = object.module.name.clone();
    while earlier.iter().any(|other| other.has_named_module() && other.module.name == name) {
        name.push('_');
    }
    if object.has_named_module() && name != object.module.name { object.rename_module(name) } else { Ok(()) }
}

struct Link<'a> {
    compiler: &'a Compiler<'a>,
    tools: &'a Tools<'a>,
    /// The user's, in the order given.
    objects: &'a [Object],
    /// Whether any of them includes `blessim.h`.
    has_header: bool,
    ignores_code_size: bool,
}

impl<'a> Link<'a> {
    fn recipe(&self) -> &'a Recipe {
        self.compiler.recipe
    }

    /// Links, and again for as long as there is something to add that the last attempt lacked.
    fn run(&self, log: &mut Vec<String>) -> Result<LinkerScript<'a>, Failure> {
        let section = |object: &Object| Some(declarations::section(&object.module.name, object.preprocessed.as_ref()?));
        let sections: String = self.objects.iter().filter_map(section).collect();
        self.tools.write(&beside_image(declarations::EXTENSION), &sections)?;
        let program = Program::of_sections(&sections, self.recipe().model);

        let (mut placeholders, mut areas) = (Placeholders::default(), BTreeSet::new());
        // Start-up code in assembler may have an entry of its own.
        let is_all_c = self.recipe().sources.iter().all(|source| ["c", "h"].contains(&&*extension(source)));
        let lacks_main = is_all_c && !self.objects.iter().any(defines_main);
        // Only a link tells whether a library brings one.
        let mut may_lack_main = lacks_main && self.recipe().has_flag("-l");
        if lacks_main && !may_lack_main {
            placeholders.add_main(&program);
        }
        let mut tagger = Tagger::default();
        self.objects.iter().try_for_each(|object| self.write(object, &mut tagger))?;
        if self.has_header {
            // From a library, so that the firmware's own putchar comes first.
            let putchar = self.compiler.generated("blessim-putchar", PUTCHAR, log)?;
            self.tools.write(LIBRARY, "blessim-putchar.rel\n")?;
            self.write(&putchar, &mut tagger)?;
        }
        loop {
            let mut added = Vec::new();
            if !placeholders.text.is_empty() {
                added.push(self.compiler.generated(PLACEHOLDERS, &placeholders.text, log)?);
                self.tools.write(&beside_image(MISSING), placeholders.functions.join("\n"))?;
            }
            added.extend(self.objects.first().filter(|_| !areas.is_empty()).map(|first| declaring(&areas, first)));
            added.iter().try_for_each(|object| self.write(object, &mut tagger))?;
            let linked = self.link(self.objects.iter().chain(&added).collect(), log);
            let script = LinkerScript::new(&self.recipe().folder, &self.tools.read(&beside_image("lk"))?);
            if std::mem::take(&mut may_lack_main) && !script.missing().has_main {
                placeholders.add_main(&program);
                continue;
            }
            let Err(failure) = linked else { return Ok(script) };

            let (missing, known_areas) = (script.missing(), areas.len());
            areas.extend(missing.areas);
            if !placeholders.add_missing(&missing.symbols, &program, &sections) && areas.len() == known_areas {
                return Err(failure);
            }
            // Only the attempt that counts is logged.
            log.pop();
        }
    }

    /// Makes the same link of objects that are compiled without `--debug`, and keeps nothing of it.
    fn run_without_debug(&self) -> Result<(), Failure> {
        let (compiler, log) = (&Compiler { is_debug: false, ..*self.compiler }, &mut Vec::new());
        let scratch = compiler.cache.suite.scratch()?;
        Link { compiler, tools: &compiler.tools(scratch.path()), objects: &objects(compiler, log)?, ..*self }
            .run(log)
            .map(drop)
    }

    fn write(&self, object: &Object, tagger: &mut Tagger) -> Result<()> {
        let tagged = tagger.tag(&object.parts[0], object.is_compiled());
        let mut parts = PARTS.iter().zip([&tagged, &object.parts[1], &object.parts[2]]);
        parts.try_for_each(|(kind, bytes)| self.tools.write(&format!("{}.{kind}", object.stem), bytes))
    }

    fn link(&self, mut objects: Vec<&Object>, log: &mut Vec<String>) -> Result<(), Failure> {
        let recipe = self.recipe();
        if let Some(first) = order::first(&objects, recipe.has_flag("--no-std-crt0")) {
            objects[..=first].rotate_right(1);
        }
        let mut command = self.tools.sdcc();
        command.args(self.compiler.is_debug.then_some("--debug"));
        let is_bare = objects.iter().all(|object| !defines_main(object) && object.origin != Origin::C);
        if is_bare || objects.iter().any(|object| object.stem == START_UP) {
            command.arg("--no-std-crt0");
        }
        if is_bare && !recipe.has_flag("--code-loc") {
            command.args(["--code-loc", &recipe.model.sizes().flash.map_or(0, |flash| flash.start).to_string()]);
        }
        if is_bare {
            // Listings hold the labels that are not global.
            command.arg("-Wl-u");
        }
        if self.ignores_code_size {
            command.args(["--code-size", "0"]);
        }
        command.args(&recipe.link_flags).args(["-Wl-j", "-o", &self.tools.path(IMAGE)]);
        command.args(objects.iter().map(|object| self.tools.path(&format!("{}.rel", object.stem))));
        command.args(recipe.sources.iter().filter(|source| extension(source) == "lib").map(|it| as_operand(it)));
        if self.has_header {
            command.args(["-L", &self.tools.scratch, "-l", LIBRARY]);
        }
        self.tools.run(&mut command, log)
    }
}

/// An object that only declares some areas, in the format of another.
fn declaring(areas: &BTreeSet<String>, other: &Object) -> Object {
    let text = String::from_utf8_lossy(&other.parts[0]);
    // Such as XH3: the radix, the byte order and the size of an address.
    let format = text.lines().find(|line| !line.starts_with(';')).unwrap_or_default();
    let head = format!("{format}\nH {:X} areas 0 global symbols\n", areas.len());
    let text = areas.iter().fold(head, |text, area| format!("{text}A {area} size 0 flags 0 addr 0\n"));
    Object::new("blessim-areas", Origin::Assembler, [text.into(), Vec::new(), Vec::new()])
}
