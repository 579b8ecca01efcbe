//! A link that has been made once, by the driver or by a project's own build, and is made again with other objects.
//!
//! It follows the `.lk` file that SDCC left. Each link has its own folder of objects, as the linker writes beside them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use blessim_host::slashed;
use blessim_program::declarations;
use blessim_program::sdcc::MISSING;
use tempfile::TempDir;

use super::line_symbols::{self, Tagger};
use super::linker_script::LinkerScript;
use super::object::{Object, Origin, PARTS};
use super::products::{self, GENERATED, IMAGE, UNPLACED, beside_image};
use super::recipe::Recipe;
use super::record::Products;
use super::sdcc::{SCRATCH, Tools};
use super::{Builder, Built, link};
use crate::error::{At, Result};
use crate::files;
use crate::result::Failure;

/// No link has tagged more objects than this.
const TAGGED: usize = 1 << 20;

/// What it takes to link an image again.
pub struct Relinker<'a> {
    builder: &'a Builder,
    recipe: Recipe,
    /// The lines of the script, but for the objects and the output.
    options: String,
    is_elf: bool,
    objects: Vec<Object>,
    /// The files that go beside each image, and that the linker does not write.
    beside: Products,
    /// Whether all its C was compiled with `--debug`.
    pub is_debug: bool,
    may_use_simif: bool,
    /// Where the driver's own link was made. It holds a library that the script names.
    _scratch: Option<TempDir>,
    /// A folder with the files of `objects`, which the links share.
    stock: OnceLock<Result<TempDir>>,
}

/// An image that is deleted when it is dropped.
pub struct Relinked {
    pub built: Built,
    /// The contents of its file.
    pub bytes: Vec<u8>,
}

impl<'a> Relinker<'a> {
    /// That of an image that the driver builds, and for each C source the number of its object.
    pub fn of_recipe(builder: &'a Builder, recipe: &Recipe) -> Result<(Self, Vec<(String, usize)>), Failure> {
        let usual = builder.cached(recipe, &mut Vec::new())?.record;
        let is_debug = !recipe.is_release || usual.products.contains_key(&beside_image("cdb"));
        let (compiler, scratch) = (builder.compiler(recipe, is_debug)?, builder.cache.suite.scratch()?);
        let (_, mut products) = link::build_once(&compiler, scratch.path(), &mut Vec::new())?;
        products.retain(|name, _| [declarations::EXTENSION, MISSING].contains(&&*files::extension(name)));

        let script = LinkerScript::new(&recipe.folder, &compiler.tools(scratch.path()).read(&beside_image("lk"))?);
        let objects: Vec<_> = script.objects().map(|path| recipe.folder.join(path)).collect();
        let relinker = Self::new(builder, recipe, &script, &objects, products, is_debug)?;
        let compiled = link::objects(&compiler, &mut Vec::new())?.into_iter().filter(|it| it.origin == Origin::C);
        let numbered = |it: Object| Some((it.source, relinker.objects.iter().position(|own| own.stem == it.stem)?));
        let sources = compiled.filter_map(numbered).collect();
        Ok((Self { may_use_simif: usual.simif, _scratch: Some(scratch), ..relinker }, sources))
    }

    /// That of a script, with the paths of its objects and the files that go beside the image.
    pub fn new(
        builder: &'a Builder,
        recipe: &Recipe,
        script: &LinkerScript,
        paths: &[PathBuf],
        beside: Products,
        is_debug: bool,
    ) -> Result<Self> {
        let mut objects = Vec::<Object>::new();
        for path in paths {
            let mut stem = path.file_stem().unwrap_or_default().to_string_lossy().replace(' ', "_");
            while objects.iter().any(|other| other.stem == stem) {
                stem.push('_');
            }
            let object = line_symbols::without_assembler_lines(fs::read(path).at(path)?);
            let [listing, records] = ["lst", "adb"].map(|kind| fs::read(path.with_extension(kind)).unwrap_or_default());
            objects.push(Object::new(&stem, Origin::Ready, [object, listing, records]));
        }
        // All scratch folders are side by side, so the options are the same in each.
        let options = script.options(builder.cache.suite.scratch()?.path())?;
        let (recipe, is_elf) = (recipe.clone(), script.is_for_elf());
        Ok(Self {
            builder,
            recipe,
            options,
            is_elf,
            objects,
            beside,
            is_debug,
            may_use_simif: true,
            _scratch: None,
            stock: OnceLock::new(),
        })
    }

    /// Whether an object has the code of the one of some number. With `by_size`, only the sizes of its areas count.
    pub fn has_code_of(&self, number: usize, object: &Object, by_size: bool) -> bool {
        let counts = |line: &&[u8]| line.starts_with(b"A ") || line.starts_with(b"T ") && !by_size;
        let [own, theirs] = [&self.objects[number], object]
            .map(|it| it.parts[0].split(|&byte| byte == b'\n').filter(counts).map(<[u8]>::trim_ascii));
        own.eq(theirs)
    }

    /// Links it with some objects in place of those of their numbers. `sources` are the files that go into the image.
    pub fn link(&self, replaced: &[(usize, &Object)], sources: &[PathBuf]) -> Result<Relinked, Failure> {
        let scratch = self.builder.cache.suite.scratch()?;
        let recipe = Recipe { folder: scratch.path().into(), ..self.recipe.clone() };
        let (sdcc, linked) = (self.builder.compiler(&recipe, self.is_debug)?.sdcc, scratch.path().join(SCRATCH));
        fs::create_dir(&linked).at(&linked)?;
        let tools = Tools::new(sdcc, &recipe, SCRATCH.into());

        let (format, image) = if self.is_elf { ("-E", beside_image("elf")) } else { ("-i", IMAGE.into()) };
        let mut script = format!("{}-j\n{format} {}\n", self.options, tools.path(&image));
        let (mut tagger, mut blank_listings) = (Tagger::after(TAGGED), Vec::new());
        for (number, own) in self.objects.iter().enumerate() {
            match replaced.iter().find(|it| it.0 == number) {
                Some((_, other)) => write_parts(&in_place_of(own, other, &mut tagger)?, &linked)?,
                None => {
                    // The linker spends half of its time on putting addresses into listings, and fails if one is
                    // missing. Where those addresses are not needed, it gets a blank listing and the image the real one.
                    let needs_addresses = self.is_debug || !own.module.is_placed_by_symbols();
                    for (kind, name) in PARTS.map(|kind| (kind, format!("{}.{kind}", own.stem))) {
                        if kind != "lst" || needs_addresses {
                            self.provide(&name, &linked)?;
                        } else {
                            self.provide(&name, scratch.path())?;
                            tools.write(&name, "")?;
                            blank_listings.push(linked.join(name));
                        }
                    }
                }
            }
            script += &tools.path(&format!("{}.rel\n", own.stem));
        }
        tools.write(&beside_image("lk"), script + "\n-e\n")?;
        let mut linker = Command::new(sdcc.linker(&recipe));
        tools.run(linker.args(["-nf", &tools.path(&beside_image("lk"))]), &mut Vec::new())?;

        for listing in blank_listings {
            files::remove(&listing)?;
            files::remove(&listing.with_extension("rst"))?;
        }
        if !self.is_debug {
            self.objects.iter().try_for_each(|object| keep_listing(&linked, &object.stem, scratch.path()))?;
        }
        let mut products = products::collect(&linked, self.is_debug)?;
        products.insert(image.clone(), tools.read(&image)?);
        files::remove(&linked)?;
        for (name, bytes) in products.iter().chain(&self.beside) {
            fs::write(scratch.path().join(name), bytes).at(name)?;
        }
        let built = Built {
            image: slashed(&scratch.path().join(&image)),
            may_use_simif: self.may_use_simif,
            sources: sources.iter().map(|path| slashed(path)).collect(),
            note: None,
            scratch: Some(scratch.into()),
        };
        Ok(Relinked { built, bytes: products.remove(&image).unwrap_or_default() })
    }

    /// Puts a file of one of its own objects into a folder.
    fn provide(&self, name: &str, folder: &Path) -> Result<()> {
        let stock = self.stock.get_or_init(|| {
            let stock = self.builder.cache.suite.scratch()?;
            self.objects.iter().try_for_each(|object| write_parts(object, stock.path())).map(|()| stock)
        });
        let (from, to) = (stock.as_ref().map_err(Clone::clone)?.path().join(name), folder.join(name));
        fs::hard_link(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop)).at(name)
    }
}

fn write_parts(object: &Object, folder: &Path) -> Result<()> {
    let paths = PARTS.map(|kind| folder.join(format!("{}.{kind}", object.stem)));
    paths.iter().zip(&object.parts).try_for_each(|(path, bytes)| fs::write(path, bytes).at(path))
}

/// Moves the listing that the linker has written for an object, or else the files that stand for it. They are long, and
/// are not worth trimming.
fn keep_listing(linked: &Path, stem: &str, folder: &Path) -> Result<()> {
    if stem.starts_with(GENERATED) {
        return Ok(());
    }
    let keep = |kind: &str| {
        let name = format!("{stem}.{kind}");
        files::optional(fs::rename(linked.join(&name), folder.join(&name))).at(&name)
    };
    match keep("rst")? {
        Some(()) => UNPLACED.iter().try_for_each(|kind| files::remove(&linked.join(format!("{stem}.{kind}")))),
        None => UNPLACED.iter().try_for_each(|kind| keep(kind).map(drop)),
    }
}

/// An object with the names that another has in its link.
fn in_place_of(linked: &Object, object: &Object, tagger: &mut Tagger) -> Result<Object> {
    let mut object = Object::new(&linked.stem, Origin::C, object.parts.clone());
    if object.module.name != linked.module.name {
        object.rename_module(linked.module.name.clone())?;
    }
    object.parts[0] = tagger.tag(&object.parts[0], true);
    Ok(object)
}
