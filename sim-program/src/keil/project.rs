//! The sources of a project on this machine, from the paths that its tools had on another.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use blessim_host::real_path;

use super::c51::C51;
use super::command::Command;
use super::files::is_output_folder;
use super::library;
use super::records::{spellings, text_of};
use super::units::{Unit, base_name};
use crate::declarations::{Header, Preprocessor, Translation, tokens};
use crate::foreign_files::{entries_of, find_in, is_named, parts_of, read_source_bytes};
use crate::project::Tree;
use crate::toolchain::{Compiler, Toolchain};

/// The extensions of µVision's project files.
const PROJECTS: [&str; 3] = ["uvproj", "uvprojx", "uv2"];
const ASSEMBLER: [&str; 4] = ["a51", "asm", "s", "src"];

pub(super) struct Project {
    /// The folders that recorded paths may start from, likeliest first.
    starts: Vec<PathBuf>,
    /// The project files that were found, likeliest first.
    settings: Vec<PathBuf>,
    /// All that lies below the first of `starts`.
    tree: Tree,
}

impl Project {
    /// The project of one of the linker's files.
    pub fn of(product: &Path) -> Self {
        let product = real_path(product).unwrap_or_else(|_| product.into());
        let above: Vec<_> = product.ancestors().skip(1).take(3).map(PathBuf::from).collect();
        let is_project = |path: &PathBuf| has_extension(path, &PROJECTS);
        let mut settings: Vec<_> = above.iter().flat_map(|folder| entries_of(folder)).filter(is_project).collect();
        let has_output_folder = above.first().is_some_and(|folder| is_output_folder(folder));
        if settings.is_empty() && has_output_folder {
            // The project may have a folder of its own, beside the linker's.
            let beside = above.get(1).map_or(Vec::new(), |parent| entries_of(parent));
            settings.extend(beside.iter().flat_map(|folder| entries_of(folder)).filter(is_project));
        }
        let own = settings
            .first()
            .and_then(|path| path.parent())
            .or(above.get(usize::from(has_output_folder)).map(|it| &**it));
        let starts: Vec<_> = own.map(PathBuf::from).into_iter().chain(above).collect();
        Self { tree: Tree::new(starts.first().unwrap_or(&product)), starts, settings }
    }

    /// The commands that the project file gives for the target that has some output. A map records none.
    pub fn commands(&self, output: &str) -> Vec<Command> {
        let is_own = |target: &&str| elements(target, "OutputName").any(|name| name.eq_ignore_ascii_case(output));
        let commands = |path: &PathBuf| {
            let text = text_of(&read_source_bytes(path).ok()?);
            let target = text.split("<TargetName>").find(is_own)?;
            let setting = |name| elements(target, "C51").flat_map(|it| elements(it, name)).next().unwrap_or_default();
            let model =
                ["SMALL", "COMPACT", "LARGE"][elements(target, "MemoryModel").next()?.parse::<usize>().ok()? % 3];
            let defines = setting("Define").split([',', ' ']).collect::<Vec<_>>().join(",");
            let line = format!("{model} DEFINE({defines}) INCDIR({})", setting("IncludePath"));
            let command = |source: &str| Command { line: line.clone(), source: source.into(), headers: Vec::new() };
            Some(elements(target, "FilePath").map(command).collect())
        };
        self.settings.iter().find_map(commands).unwrap_or_default()
    }

    /// The source of a unit.
    pub fn source_of(&self, unit: &Unit) -> Option<PathBuf> {
        let find = |path: &str| self.find(path).or_else(|| self.search(path));
        if base_name(&unit.source).contains('.') {
            return find(&unit.source);
        }
        ASSEMBLER.iter().find_map(|extension| find(&format!("{}.{extension}", unit.source)))
    }

    /// What a recorded path stands for. If it leads nowhere, its end may.
    pub fn find(&self, recorded: &str) -> Option<PathBuf> {
        spellings(recorded).iter().find_map(|path| {
            let parts: Vec<_> = parts_of(path).collect();
            let from = |first: usize| self.starts.iter().find_map(|start| find_in(start, &parts[first..].join("/")));
            let whole = Some(PathBuf::from(path)).filter(|path| path.is_absolute() && path.exists());
            let is_relative = !path.contains(':') && !path.starts_with(['/', '\\']);
            let firsts = (0..parts.len()).filter(|&first| if first == 0 { is_relative } else { parts[first] != ".." });
            real_path(firsts.filter_map(from).chain(whole).next()?).ok()
        })
    }

    /// The only file in the project that has the base name of a recorded path.
    fn search(&self, recorded: &str) -> Option<PathBuf> {
        let names = spellings(base_name(recorded));
        let mut found = self.tree.files().iter().filter(|path| names.iter().any(|name| is_named(path, name)));
        found.next().filter(|_| found.next().is_none()).cloned()
    }

    /// Preprocesses the source of each of some units, as their compiler did.
    pub fn translate<'a>(&self, units: &[&Unit<'a>], toolchain: &dyn Toolchain) -> Vec<Translation> {
        let fallback = |name: &str| library::header(name).or_else(|| self.search(name).map(Header::File));
        let (mut preprocessor, mut last_folders) = (Preprocessor::new(toolchain, &fallback), None);
        let translate = |unit: &&Unit<'a>| {
            let folders = unit.command.map_or(Vec::new(), |command| command.arguments(&["INCDIR", "ID"], &[';']));
            if last_folders.as_ref() != Some(&folders) {
                let found = folders.iter().filter_map(|folder| self.find(folder.trim_matches('"')));
                preprocessor.folders = self.starts.iter().take(1).cloned().chain(found).collect();
                last_folders = Some(folders);
            }
            preprocessor.defines = defines(unit.command, toolchain.compiler());
            self.source_of(unit).map_or_else(Translation::default, |source| preprocessor.run(&source))
        };
        units.iter().map(translate).collect()
    }
}

/// Preprocesses a header for a program that Keil's compiler has built. `flags` may have `-DNAME=TEXT` and `-IFOLDER`.
pub fn preprocess_header(path: &Path, flags: &[String], working_folder: &Path) -> Translation {
    let values = |flag| flags.iter().filter_map(move |given| given.strip_prefix(flag));
    let mut preprocessor = Preprocessor::new(&C51, &library::header);
    preprocessor.defines = defines(None, Compiler::KeilC51).into_iter().chain(values("-D").map(String::from)).collect();
    preprocessor.folders = values("-I").map(|folder| working_folder.join(folder)).collect();
    preprocessor.run(path)
}

/// The names in the declarations of some preprocessed C that have a keyword.
pub(super) fn declared_with(keyword: &str, text: &str) -> HashSet<String> {
    let statements = text.lines().filter(|line| !line.starts_with('#')).flat_map(|line| line.split([';', '{', '(']));
    let mut names = HashSet::new();
    for statement in statements.filter(|statement| statement.contains(keyword)) {
        // A keyword ahead of a star is about what the pointer points to.
        let words: Vec<_> = tokens(statement.rsplit('*').next().unwrap_or_default()).collect();
        names.extend(words.iter().filter(|_| words.contains(&keyword)).map(|&word| word.to_owned()));
    }
    names
}

/// The macros that the compiler and its command line define.
fn defines(command: Option<&Command>, compiler: Compiler) -> Vec<String> {
    let model = ["COMPACT", "LARGE"].iter().position(|model| command.is_some_and(|command| command.has(model)));
    let own = match compiler {
        Compiler::KeilC51 => format!("__C51__=960 __CX51__=960 __KEIL__ __MODEL__={}", model.map_or(0, |n| n + 1)),
        Compiler::Sdcc => "__SDCC __SDCC_mcs51".into(),
    };
    let given = command.map_or(Vec::new(), |command| command.arguments(&["DEFINE", "DF"], &[',']));
    // Quotes keep a value together on the command line.
    let unquoted = |define: &str| define.replace("\\\"", "\0").replace('"', "").replace('\0', "\"");
    own.split(' ').chain(["__STDC__"]).chain(given).map(unquoted).collect()
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// The text of each element of some XML that has a name.
fn elements<'a>(text: &'a str, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let (open, close) = (format!("<{name}>"), format!("</{name}>"));
    let texts: Vec<_> = text.split(&open).skip(1).filter_map(|rest| Some(rest.split_once(&close)?.0.trim())).collect();
    texts.into_iter()
}
