//! What is known of a firmware: its symbols, types, functions and lines, and where its code can go.
//!
//! A [`Program`] is filled by a [`format::Reader`] of an image's debug files. Its [`Toolchain`] says how the compiler
//! lays C out on the CPU. [`Unwinder`] and [`flow`] work out the rest from the code itself.

mod availability;
mod byte_order;
mod cache;
mod code_map;
mod convention;
mod copies;
pub mod declarations;
mod elf;
pub mod flow;
mod foreign_files;
pub mod format;
mod index;
pub mod keil;
mod known;
mod last_statement;
mod line_ranges;
mod lines;
mod parsed;
pub mod project;
mod routine;
pub mod sdcc;
mod second_stack;
mod sources;
mod statements;
mod stores;
mod symbols;
mod toolchain;
pub mod types;
mod unwind;

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use blessim_core::image::Image;
use blessim_core::{Architecture, Cell, Model, Names};

pub use availability::Absence;
pub use byte_order::ByteOrder;
pub use cache::Cache;
pub use code_map::{CodeMap, registers_of};
pub use convention::{BankSelect, Callee, Convention, Trampoline};
pub use foreign_files::{find_in, read_source};
pub use format::Module;
pub use known::code_in;
pub use last_statement::LastStatement;
pub use line_ranges::{LineRange, LineRanges};
pub use lines::{Language, Line, Lines};
pub use second_stack::SecondStack;
pub use sources::{SearchPath, SourceFile};
pub use statements::LineTokens;
pub use symbols::{Function, Local, Location, Scope, Segment, Symbol, Unknown};
pub use toolchain::{Compiler, Toolchain};
pub use types::{Storage, Type};
pub use unwind::{Activation, Link, Unwinder};

use crate::declarations::{Declaration, Declarations, Expansion, Preprocessed};
use crate::format::{Loaded, Reader};
use crate::index::Index;
use crate::known::{Known, LazyReader};
use crate::project::Compilation;
use crate::types::{Enumeration, Pointer, Signature};

/// The debug information of the images that a machine has loaded. Nothing is read until something is asked for.
pub struct Program {
    model: &'static Model,
    /// The paths of the images, oldest first, and a reader for each.
    images: Vec<PathBuf>,
    readers: Vec<Arc<LazyReader>>,
    compilations: Arc<[Compilation]>,
    /// What scripts have declared, newest first.
    headers: Vec<Preprocessed>,
    known: Arc<Known>,
    /// Where the first image's reader is to come from.
    cache: Option<Cache>,
    /// That image, while its reader is one that other programs may have too.
    shared: Option<Loaded>,
    /// What was shared before. Types that were handed out last only as long as this.
    retired: Option<(Arc<LazyReader>, Arc<Known>)>,
}

impl Program {
    /// A program with no symbols yet, and the toolchain that is usual for a chip.
    pub fn new(model: &'static Model) -> Self {
        let (images, readers, compilations, headers, known, cache, shared, retired) = Default::default();
        Self { model, images, readers, compilations, headers, known, cache, shared, retired }
    }

    /// A program that has declarations, from [`declarations::section`]s, and no image yet.
    pub fn of_sections(text: &str, model: &'static Model) -> Self {
        let known = Known { modules: Arc::<[_]>::from(Preprocessed::modules(text)).into(), ..Known::default() };
        Self { known: known.into(), ..Self::new(model) }
    }

    /// Says how the sources were compiled, for the images that are added from now on.
    pub fn set_compilations(&mut self, compilations: Arc<[Compilation]>) {
        self.compilations = compilations;
    }

    /// Shares what is read of the first image with the other programs that have this cache.
    pub fn set_cache(&mut self, cache: Option<Cache>) {
        self.cache = cache;
    }

    /// Takes in the debug information of the file at `path`, on trust. It is read when it is first needed.
    pub fn add_image(&mut self, path: &Path) {
        self.add_loaded_image(path, None);
    }

    /// The same, but only as far as it belongs to `image`, the bytes that were loaded from there.
    pub fn add_loaded_image(&mut self, path: &Path, image: Option<Image>) {
        let (model, compilations) = (self.model, self.compilations.clone());
        let loaded = Loaded { path: path.into(), image: image.map(Arc::new), model, compilations };
        match self.cache.take().filter(|_| self.images.is_empty() && self.headers.is_empty()) {
            Some(cache) => {
                let (reader, known) = cache.get(&loaded);
                self.add_lazy_reader(path, reader);
                (self.known, self.shared) = (known, Some(loaded));
            }
            None => self.add_lazy_reader(path, known::open(loaded)),
        }
    }

    /// Takes in debug information in a format of the caller's own.
    pub fn add_reader(&mut self, path: &Path, reader: Box<dyn Reader>) {
        self.add_lazy_reader(path, Arc::new(LazyLock::new(Box::new(|| reader))));
    }

    fn add_lazy_reader(&mut self, path: &Path, reader: Arc<LazyReader>) {
        self.stop_sharing();
        if let Some(n) = self.images.iter().position(|known| known.with_extension("") == path.with_extension("")) {
            self.images.remove(n);
            self.readers.remove(n);
        }
        self.known = Arc::default();
        self.images.push(path.into());
        self.readers.push(reader);
    }

    /// Gives the first image a reader of its own. A declaration can complete a struct, and other programs must not see that.
    fn stop_sharing(&mut self) {
        if let Some((loaded, reader)) = self.shared.take().zip(self.readers.first_mut()) {
            self.retired = Some((std::mem::replace(reader, known::open(loaded)), std::mem::take(&mut self.known)));
        }
    }

    /// How many images' debug information it has.
    pub fn image_count(&self) -> usize {
        self.images.len()
    }

    /// Forgets all but the oldest `count` of them.
    pub fn keep_images(&mut self, count: usize) {
        if count < self.images.len() {
            self.images.truncate(count);
            self.readers.truncate(count);
            self.known = Arc::default();
        }
    }

    /// Takes in a preprocessed header. `as_built` says that the image's own flags were used.
    pub fn add_header(&mut self, text: String, as_built: bool) {
        self.stop_sharing();
        self.headers.insert(0, Preprocessed::header(text, as_built));
    }

    /// Takes in declarations that may use the types and macros of the headers and modules, or gives
    /// the one that cannot be read.
    pub fn declare(&mut self, text: &str) -> Result<(), String> {
        self.stop_sharing();
        let header = self.c().read(text, self.index().tagged())?;
        self.headers.insert(0, header);
        Ok(())
    }

    /// What was loaded last is what is in memory, so it comes first.
    fn readers(&self) -> impl Iterator<Item = &dyn Reader> {
        self.readers.iter().rev().map(|reader| &****reader)
    }

    /// What the debug files say by themselves.
    fn bare_index(&self) -> &Index {
        self.known.bare_index.get_or_init(|| Index::new(self.readers().map(Reader::contents)))
    }

    /// The same with the types that only the sources have, which take far longer to read.
    fn index(&self) -> &Index {
        if self.bare_index().all.untyped_modules.is_empty() {
            return self.bare_index();
        }
        let typed = |reader: &dyn Reader| {
            let mut contents = reader.contents();
            declarations::add_types(&mut contents, self.c());
            contents
        };
        self.known.index.get_or_init(|| Index::new(self.readers().map(typed)))
    }

    fn c(&self) -> Declarations<'_> {
        let read = || self.known.parsed.get(self.readers().map(Reader::preprocessed).collect(), self.toolchain());
        Declarations {
            headers: &self.headers,
            modules: self.known.modules.get_or_init(read),
            toolchain: self.toolchain(),
        }
    }

    /// The CPU that it was built for.
    pub fn architecture(&self) -> &'static dyn Architecture {
        self.model.architecture
    }

    /// Whether an image came with more than the linker's names.
    pub fn has_debug_info(&self) -> bool {
        self.readers().any(Reader::has_debug_info)
    }

    /// Whether the debug files have no types for a module, as when it was compiled without `--debug`.
    pub fn is_untyped(&self, module: &str) -> bool {
        self.bare_index().all.untyped_modules.contains(module)
    }

    /// The first address of the room that the linker has set aside for the stack.
    pub fn stack_start(&self) -> Option<u32> {
        self.segments().iter().find(|segment| segment.is_stack).map(|stack| stack.addresses.start)
    }

    /// How the compiler of its newest image lays C out.
    pub fn toolchain(&self) -> &'static dyn Toolchain {
        let usual = || sdcc::port(self.model).toolchain;
        *self.known.toolchain.get_or_init(|| self.readers().next().map_or_else(usual, Reader::toolchain))
    }

    /// The paths of its images, oldest first.
    pub fn images(&self) -> &[PathBuf] {
        &self.images
    }

    /// What its images were built from, or why a file that tells of that cannot be read.
    pub fn modules(&self) -> Result<Vec<Module>, String> {
        Ok(self.readers().map(Reader::modules).collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// The preprocessed C of its images, as [`declarations::section`]s.
    pub fn preprocessed(&self) -> String {
        self.readers().map(Reader::preprocessed).collect()
    }

    /// Why some files beside the image were not used.
    pub fn problems(&self) -> &[String] {
        &self.bare_index().all.problems
    }

    /// Every symbol.
    pub fn symbols(&self) -> &[Symbol] {
        &self.index().all.symbols
    }

    /// The same without reading any source, so that some may lack their types.
    pub fn bare_symbols(&self) -> &[Symbol] {
        &self.bare_index().all.symbols
    }

    /// The address of what [`Self::symbol`] finds. No source is read.
    pub fn address_of(&self, name: &str) -> Option<u32> {
        self.bare_index().symbol(name).ok().map(|symbol| symbol.address)
    }

    /// Every symbol with exactly this name, in any scope.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &Symbol> + Clone + use<'_> {
        self.index().named(name)
    }

    /// Looks up `name`, `_name`, `module::name` or `function::name`. A global hides statics.
    /// Two locals of one function and one name are `function::name::1` and `function::name::2`.
    pub fn symbol(&self, name: &str) -> Result<&Symbol, Unknown> {
        self.index().symbol(name)
    }

    /// The symbols that start at the nearest cell at or below `cell`, the best known first.
    pub fn symbols_before(&self, cell: Cell) -> impl Iterator<Item = &Symbol> {
        self.index().symbols_before(cell)
    }

    /// The symbol that starts at `cell`. An overlaid cell has many owners, and so no name. No source is read, so it
    /// may lack its type.
    pub fn symbol_at(&self, cell: Cell) -> Option<&Symbol> {
        let symbol = self.bare_index().symbols_before(cell).next().filter(|symbol| symbol.cell == Some(cell))?;
        self.segment_at(cell).is_none_or(|segment| !segment.overlaid).then_some(symbol)
    }

    /// The linker's areas. Reading these alone is quick.
    pub fn segments(&self) -> &[Segment] {
        self.known.segments.get_or_init(|| self.readers().flat_map(Reader::segments).collect())
    }

    /// The linker's area that holds `cell`.
    pub fn segment_at(&self, cell: Cell) -> Option<&Segment> {
        self.segments().iter().find(|segment| {
            segment.addresses.contains(&cell.address)
                && self.toolchain().cell(segment.storage, cell.address) == Some(cell)
        })
    }

    /// Whether a symbol is from one of the compiler's libraries.
    pub fn is_library(&self, symbol: &Symbol) -> bool {
        let modules = &self.index().all.modules;
        !modules.is_empty() && !modules.contains(&symbol.module) && symbol.ty.is_none() && symbol.scope == Scope::Global
    }

    /// The functions that the sources call and do not define. Without any, nothing else is read.
    pub fn undefined_functions(&self) -> Vec<&Symbol> {
        let names = self.readers().take(1).flat_map(Reader::undefined_functions);
        names.filter_map(|name| self.symbol(&name).ok()).collect()
    }

    /// The address after the last that the linker has used in any of these kinds of storage.
    pub fn end_of(&self, storages: &[Storage]) -> u32 {
        let used = self.segments().iter().filter(|segment| storages.contains(&segment.storage));
        used.map(|segment| segment.addresses.end).max().unwrap_or(0)
    }

    /// The first address of the page that `__pdata` is in. With no such variable, start-up code leaves the last selected.
    pub fn page(&self) -> u32 {
        self.end_of(&[Storage::Paged]).wrapping_sub(1) & 0xff00
    }

    /// The cell that a pointer's value points to.
    pub fn target(&self, pointer: &Pointer, value: u32) -> Option<Cell> {
        let (storage, address) =
            pointer.storage.map_or_else(|| self.toolchain().untag(value), |storage| (storage, value));
        self.toolchain().cell(storage, if storage == Storage::Paged { self.page() + address } else { address })
    }

    /// The value of a pointer to a cell, if such a pointer can reach it.
    pub fn pointer_to(&self, pointer: &Pointer, cell: Cell) -> Option<u32> {
        let value = match pointer.storage {
            None => self.toolchain().tag(cell)?,
            Some(Storage::Paged) => cell.address & 0xff,
            Some(_) => cell.address,
        };
        (self.target(pointer, value) == Some(cell)).then_some(value)
    }

    /// The C functions, in order of address.
    pub fn functions(&self) -> &[Function] {
        &self.index().all.functions
    }

    /// The C function that holds a code address.
    pub fn function_at(&self, address: u32) -> Option<&Function> {
        self.index().function_at(address)
    }

    /// The same with all its locals. Where the debug files leave some out, this reads the function's source.
    pub fn function_with_locals_at(&self, address: u32) -> Option<&Function> {
        let (function, untyped) = (self.function_at(address)?, &self.index().all.untyped_locals);
        let all = self.known.completed.get_or_init(|| untyped.keys().map(|&entry| (entry, OnceLock::new())).collect());
        let entry = function.addresses.start;
        let complete = || declarations::complete(function, &untyped[&entry], self.c());
        Some(all.get(&entry).map_or(function, |completed| &completed.get_or_init(complete).0))
    }

    /// The first address of that function.
    pub fn entry_of(&self, address: u32) -> Option<u32> {
        self.function_at(address).map(|function| function.addresses.start)
    }

    fn lines(&self, language: Language) -> &Lines {
        let read = || Lines::new(self.readers().flat_map(|reader| reader.lines(language)).collect());
        self.known.lines[language as usize].get_or_init(read)
    }

    /// The lines of C.
    pub fn c_lines(&self) -> &Lines {
        self.lines(Language::C)
    }

    /// The lines of assembler, the compiler's included.
    pub fn assembler_lines(&self) -> &Lines {
        self.lines(Language::Assembler)
    }

    /// The line of C that a code address belongs to.
    pub fn line_at(&self, address: u32) -> Option<&Line> {
        let (function, lines) = (self.function_at(address)?, self.c_lines());
        // The record of a function's first line can be missing, when its last line has the same label.
        let inside = |line: &&Line| function.addresses.contains(&line.address);
        lines.before(address).filter(inside).or_else(|| lines.all().iter().find(inside))
    }

    /// The type that C writes so.
    pub fn parse_type(&self, text: &str) -> Option<Type> {
        self.c().parse_type(text, self.index().tagged())
    }

    /// Every declaration, with its module and its name.
    pub fn declarations(&self) -> impl Iterator<Item = (&str, &str, &Declaration)> {
        self.c().all()
    }

    /// The declarations of `name`: first that of `module`, then a script's, then other modules'.
    pub fn declarations_of<'a>(&'a self, name: &'a str, module: &'a str) -> impl Iterator<Item = &'a Declaration> {
        self.c().of(name, module)
    }

    /// The declaration of a symbol at file scope. Of a function's, it is one with a prototype.
    pub fn declaration<'a>(&'a self, symbol: &'a Symbol) -> Option<&'a Declaration> {
        let module = if symbol.is_placeholder() { "" } else { &symbol.module };
        self.declarations_of(&symbol.name, module).find(|declaration| match &declaration.ty {
            _ if matches!(symbol.scope, Scope::Local(_)) => false,
            Type::Function(signature) => signature.parameters.is_some(),
            _ => true,
        })
    }

    /// A function's prototype: the sources', unless the debug files have one that contradicts it.
    pub fn prototype(&self, symbol: &Symbol) -> Option<Arc<Signature>> {
        let types = [self.declaration(symbol).map(|declaration| &declaration.ty), symbol.ty.as_ref()];
        let [declared, built] = types.map(|ty| match ty? {
            Type::Function(signature) if signature.parameters.is_some() => Some(signature),
            _ => None,
        });
        declared.filter(|declared| built.is_none_or(|built| declared.is_called_like(built))).or(built).cloned()
    }

    /// The linker's name for a function, which may tell how it is called.
    pub fn linker_name<'a>(&'a self, symbol: &'a Symbol) -> &'a str {
        self.index().all.linker_names.get(&(symbol.address, symbol.name.clone())).unwrap_or(&symbol.name)
    }

    /// A symbol's type: the sources', which has more names in it, unless the debug files contradict it.
    pub fn type_of(&self, symbol: &Symbol) -> Option<Type> {
        match (self.declaration(symbol).map(|declaration| &declaration.ty), &symbol.ty) {
            (Some(declared), Some(built)) if !declared.is_laid_out_like(built) && !symbol.is_placeholder() => {
                Some(built.clone())
            }
            (declared, built) => declared.or(built.as_ref()).cloned(),
        }
    }

    /// Whether a local keeps its value between calls, if the debug files or the sources tell.
    pub fn is_static_local(&self, local: &Symbol) -> Option<bool> {
        let Scope::Local(function) = &local.scope else { return None };
        let body = || self.declarations_of(function, &local.module).find_map(|it| it.body.as_ref());
        // A macro may hide the word in a file as it was written, so its absence there says nothing.
        let is_written_static = || {
            let statics = self.known.static_locals.get_or_init(|| sources::static_locals(self));
            statics.contains(&[&local.module, function, &local.name].map(String::clone)).then_some(true)
        };
        local.is_static.or_else(|| Some(body()?.statics.contains(&local.name))).or_else(is_written_static)
    }

    /// Whether the calls of `name` or `module::name` are expanded where they stand.
    pub fn is_inlined(&self, name: &str) -> bool {
        let (module, last) = name.rsplit_once("::").unwrap_or(("", name));
        let module = self.symbol(name).map_or(module, |symbol| &symbol.module);
        self.declarations_of(last, module).any(|declaration| declaration.inline)
            || self.c().has_macro_for_calls_of(last)
    }

    /// The name of every enumerator.
    pub fn enumerators(&self) -> impl Iterator<Item = &str> {
        self.c().enumerators()
    }

    /// The value and the type of the enumerator `name` or `module::name`, if there is one.
    pub fn enumerator(&self, name: &str) -> Result<Option<(i64, Arc<Enumeration>)>, Unknown> {
        self.c().enumerator(name)
    }

    /// What C's preprocessor makes of `NAME`, `module::NAME` or `NAME(ARGUMENTS)`, if that is a use of a macro.
    pub fn expand(&self, used: &str) -> Result<Option<Expansion>, Unknown> {
        self.c().expand(used)
    }
}

impl Names for Program {
    fn name(&self, cell: Cell, bit: Option<u8>) -> Option<&str> {
        let cell = match bit {
            Some(bit) => self.architecture().bit_cell(cell, bit)?,
            None => cell,
        };
        self.symbol_at(cell).map(|symbol| &*symbol.name)
    }
}
