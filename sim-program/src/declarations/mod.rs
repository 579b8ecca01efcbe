//! What only the C sources say: prototypes, enumerators and macros.
//!
//! They are read from the output of a preprocessor: SDCC's, which a build keeps beside the image, or our [`Preprocessor`].

mod arithmetic;
mod body;
mod chunks;
mod dialect;
mod keil;
mod macros;
mod preprocess;
mod reader;
mod tokens;
mod typing;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub use self::arithmetic::Number;
pub use self::body::Body;
use self::dialect::Dialect;
use self::macros::Macros;
pub use self::preprocess::{Header, Preprocessor, Translation};
use self::reader::{Reader, Unit};
pub(crate) use self::tokens::group;
pub use self::tokens::{quoted_length, tokens, unescape};
pub(crate) use self::typing::{add_types, complete};
use crate::symbols::Unknown;
use crate::toolchain::Toolchain;
use crate::types::{Enumeration, Record, Storage, Type};

/// The flags that make SDCC write a source's text as it is wanted here.
pub const PREPROCESS: [&str; 2] = ["-E", "-Wp-dD"];
/// The extension of the file beside an image that has the text of its modules.
pub const EXTENSION: &str = "decl";
/// What starts each module in that file. The number is the format's version.
const MODULE_MARK: &str = "#pragma blessim 1 module ";

/// The first line of a module whose flags are not known. A script's declarations come before its own.
pub(crate) const GUESSED: &str = "#pragma blessim guessed\n";

/// One module's part of the file of declarations, from what the preprocessor wrote.
pub fn section(module: &str, preprocessed: &str) -> String {
    // Line markers hold the paths of the host.
    let is_marker = |line: &str| line.starts_with("# ") || line.starts_with("#line ");
    let lines = preprocessed.lines().map(str::trim).filter(|line| !line.is_empty() && !is_marker(line));
    lines.fold(format!("{MODULE_MARK}{module}\n"), |text, line| text + line + "\n")
}

/// A variable or a function, as the sources declare it.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Declaration {
    pub ty: Type,
    pub storage: Option<Storage>,
    pub is_static: bool,
    pub inline: bool,
    /// What the function's definition holds, if this is that.
    pub body: Option<Body>,
}

/// What the preprocessor makes of one use of a macro.
#[derive(Clone, Debug, PartialEq)]
pub struct Expansion {
    /// Its tokens, with a space between each two. No macro of its module is left in it.
    pub text: String,
    /// What the compiler makes of that, if it is a constant number.
    pub value: Option<Number>,
}

/// The preprocessed text of a module or a header, which is parsed when it is first needed.
#[derive(Default)]
pub(crate) struct Preprocessed {
    /// Empty for a header.
    module: String,
    text: String,
    /// Whether it was preprocessed with the flags that built the image.
    as_built: bool,
    macros: OnceLock<Macros>,
    unit: OnceLock<Unit>,
    /// By function, as far as they have been asked for.
    locals: Mutex<HashMap<String, Locals>>,
}

/// The types of a function's parameters and locals, and the structs that only these declare.
type Locals = (HashMap<String, Type>, Vec<Arc<Record>>);

impl Preprocessed {
    pub fn header(text: String, as_built: bool) -> Self {
        Self { text, as_built, ..Self::default() }
    }

    /// The modules in a text of [`section`]s.
    pub fn modules(text: &str) -> Vec<Self> {
        let sections = text.split(MODULE_MARK).skip(1).filter_map(|section| section.split_once('\n'));
        sections
            .map(|(module, text)| Self { module: module.trim().into(), ..Self::header(text.into(), true) })
            .collect()
    }

    fn macros(&self) -> &Macros {
        self.macros.get_or_init(|| Macros::parse(&self.text))
    }

    fn unit(&self, toolchain: &dyn Toolchain) -> &Unit {
        self.unit.get_or_init(|| {
            let mut unit = Unit::new(Dialect::of(self.macros(), toolchain.compiler()));
            let defaults = dialect::default_attributes(self.macros(), self.as_built);
            Reader::new(&mut unit, &[], toolchain).read(&tokens::code(&self.text), &defaults);
            unit
        })
    }

    /// Saves parsing a text that does not hold a name, and searching one that has been parsed.
    fn may_have(&self, name: &str) -> bool {
        self.unit.get().is_some() || self.text.contains(name)
    }
}

/// The headers that scripts have named, newest first, and the modules of the images.
#[derive(Clone, Copy)]
pub(crate) struct Declarations<'a> {
    pub headers: &'a [Preprocessed],
    pub modules: &'a [Preprocessed],
    pub toolchain: &'a dyn Toolchain,
}

impl<'a> Declarations<'a> {
    fn texts(self) -> impl Iterator<Item = &'a Preprocessed> + Clone {
        self.headers.iter().chain(self.modules)
    }

    /// Reads declarations that may use the types and macros of all the others, and the structs of `tags`.
    /// The error is the declaration that cannot be read.
    pub fn read(self, text: &str, tags: HashMap<String, Type>) -> Result<Preprocessed, String> {
        let mut words: Vec<String> = tokens(text).map(String::from).collect();
        for known in self.texts() {
            words = known.macros().expand(&words).unwrap_or(words);
        }
        let built = Unit::with_tags(tags, Dialect::of(&Macros::default(), self.toolchain.compiler()));
        let outer: Vec<_> = self.texts().map(|known| known.unit(self.toolchain)).chain([&built]).collect();
        let mut unit = Unit::new(outer[0].dialect);
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        match Reader::new(&mut unit, &outer, self.toolchain).read(&words, &[]) {
            Some(unread) => Err(unread),
            None => Ok(Preprocessed { unit: unit.into(), ..Preprocessed::header(text.into(), false) }),
        }
    }

    /// The type that C writes so.
    pub fn parse_type(self, text: &str, tags: HashMap<String, Type>) -> Option<Type> {
        self.read(&format!("typedef {text} __type"), tags).ok()?.unit.get()?.lasting_typedef("__type")
    }

    /// Every declaration, with its module and its name.
    pub fn all(self) -> impl Iterator<Item = (&'a str, &'a str, &'a Declaration)> {
        self.texts().flat_map(move |text| {
            let declarations = text.unit(self.toolchain).declarations.iter();
            declarations.map(|(name, declaration)| (&*text.module, &**name, declaration))
        })
    }

    /// The declarations of `name`: first that of `module`, then a script's, then other modules'.
    pub fn of(self, name: &'a str, module: &'a str) -> impl Iterator<Item = &'a Declaration> {
        let is_own = move |text: &&Preprocessed| !module.is_empty() && text.module == module;
        let is_first = move |text: &&Preprocessed| is_own(text) && !text.text.starts_with(GUESSED);
        let others = self.modules.iter().filter(move |text| !is_own(text));
        let guessed = self.modules.iter().filter(move |text| is_own(text) && !is_first(text));
        let texts = self.modules.iter().filter(is_first).chain(self.headers).chain(guessed).chain(others);
        texts.filter(move |text| text.may_have(name)).filter_map(move |text| {
            let declaration = text.unit(self.toolchain).declarations.get(name)?;
            let is_visible = !declaration.is_static || module.is_empty() || text.module.is_empty() || is_own(&text);
            is_visible.then_some(declaration)
        })
    }

    /// A name that the blocks of the function give several types has none.
    fn locals_of(self, function: &str, module: &str) -> Locals {
        let Some(text) = self.modules.iter().find(|text| text.module == module) else { return Locals::default() };
        let outer = text.unit(self.toolchain);
        let mut known = text.locals.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(function.into()).or_insert_with(|| self.read_locals(function, outer)).clone()
    }

    fn read_locals(self, function: &str, outer: &Unit) -> Locals {
        let definition = outer.declarations.get(function);
        let Some(Declaration { ty: Type::Function(signature), body: Some(body), .. }) = definition else {
            return Locals::default();
        };
        let parameters = signature.parameters.iter().flatten();
        let mut all: Vec<_> = parameters.filter_map(|it| Some((it.name.clone()?, it.ty.clone()))).collect();
        let mut unit = Unit::new(outer.dialect);
        for declaration in &body.declarations {
            Reader::new(&mut unit, &[outer], self.toolchain).read(&Vec::from_iter(tokens(declaration)), &[]);
            all.extend(unit.declarations.drain().map(|(name, declaration)| (name, declaration.ty)));
        }
        let is_certain = |(name, ty): &&(String, Type)| {
            all.iter().all(|(other, its)| other != name || ty.size() == its.size() && ty.is_laid_out_like(its))
        };
        (all.iter().filter(is_certain).cloned().collect(), unit.into_records())
    }

    /// Whether a macro takes the place of the calls of a function.
    pub fn has_macro_for_calls_of(self, name: &str) -> bool {
        self.texts().any(|text| text.may_have(name) && text.macros().replaces_calls_of(name))
    }

    /// The name of every enumerator.
    pub fn enumerators(self) -> impl Iterator<Item = &'a str> {
        self.texts().flat_map(move |text| text.unit(self.toolchain).enumerators.keys()).map(String::as_str)
    }

    /// The value and the type of the enumerator `name` or `module::name`.
    pub fn enumerator(self, path: &str) -> Result<Option<(i64, Arc<Enumeration>)>, Unknown> {
        let find = |text: &Preprocessed, name: &str| Ok(text.unit(self.toolchain).enumerators.get(name).cloned());
        self.agreed(path, find, |a, b| (a.0 == b.0).then_some(a))
    }

    /// Expands `NAME`, `module::NAME` or `NAME(ARGUMENTS)`.
    pub fn expand(self, used: &str) -> Result<Option<Expansion>, Unknown> {
        let (path, arguments) = used.split_at(used.find('(').unwrap_or(used.len()));
        let find = |text: &Preprocessed, name: &str| {
            if !text.macros().has(name) {
                return Ok(None);
            }
            let used = format!("{name}{arguments}");
            let expanded = text.macros().expand_text(&used).map_err(Unknown::BadMacro)?;
            let expanded: Vec<_> = expanded.iter().map(String::as_str).collect();
            if tokens(&used).eq(expanded.iter().copied()) {
                return Ok(None);
            }
            // A text of numbers alone needs no declarations.
            let has_names = expanded.iter().any(|token| tokens::is_name(token));
            let outer = Vec::from_iter(has_names.then(|| text.unit(self.toolchain)));
            let dialect = Dialect::of(text.macros(), self.toolchain.compiler());
            let value = Reader::new(&mut Unit::new(dialect), &outer, self.toolchain).fold(&expanded);
            let is_closed = tokens::group(&expanded) == expanded.len();
            Ok(Some((Expansion { text: expanded.join(" "), value }, is_closed)))
        };
        let join = |(a, a_is_closed): (Expansion, bool), (b, b_is_closed): (Expansion, bool)| {
            let agree = match a.value.zip(b.value) {
                // `5` and `(5)` agree, but `2+3` does not agree with them.
                Some((x, y)) => x.is_equal_to(y) && (a.text == b.text || a_is_closed && b_is_closed),
                // A module may lack what it takes to fold the text, such as the length of an array.
                None => a.text == b.text,
            };
            agree.then_some((Expansion { value: a.value.or(b.value), ..a }, a_is_closed))
        };
        Ok(self.agreed(path.trim(), find, join)?.map(|(expansion, _)| expansion))
    }

    /// What `find` gives for `name` or `module::name`, if `join` can make one answer of those of all modules.
    fn agreed<T>(
        self,
        path: &str,
        find: impl Fn(&Preprocessed, &str) -> Result<Option<T>, Unknown>,
        join: impl Fn(T, T) -> Option<T>,
    ) -> Result<Option<T>, Unknown> {
        let (module, name) = path.rsplit_once("::").unwrap_or(("", path));
        let mut found = Vec::new();
        for text in self.texts().filter(|text| (module.is_empty() || text.module == module) && text.may_have(name)) {
            match find(text, name)? {
                // A script's own header has the last word.
                Some(answer) if text.module.is_empty() => return Ok(Some(answer)),
                answer => found.extend(answer.map(|answer| (&text.module, answer))),
            }
        }
        let choices = found.iter().map(|(module, _)| format!("{module}::{name}")).collect();
        let mut answers = found.into_iter().map(|(_, answer)| answer);
        let Some(first) = answers.next() else { return Ok(None) };
        answers.try_fold(first, join).map(Some).ok_or_else(|| Unknown::Ambiguous { name: path.into(), choices })
    }
}

#[cfg(test)]
mod tests;
