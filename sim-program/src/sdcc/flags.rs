//! What SDCC's preprocessor was told when it read one source: the macros and the folders of headers.

use std::path::{Path, PathBuf};

use blessim_core::image::read_text;
use blessim_host::{on_path, real_path};

use super::beside::portable;
use super::linker::Map;
use super::listing::Listing;
use crate::project::Compilation;

/// The files in which a project's flags are looked for when no command is known.
const BUILD_FILES: [&str; 5] = ["Makefile", "makefile", "GNUmakefile", "CMakeLists.txt", "platformio.ini"];
/// The flags that change types or conventions, and that no listing records.
const UNRECORDED: [&str; 3] = ["--fsigned-char", "--stack-auto", "--sdcccall"];

/// The flags of one source, and what else is known of how it was compiled.
pub(super) struct Flags<'a> {
    pub commands: Vec<&'a Compilation>,
    pub listing: &'a Listing<'a>,
    pub map: &'a Map<'a>,
    /// The port, unless the listing names it.
    pub port: &'a str,
    /// Whether the calling convention is better told from a `.cdb` than assumed.
    pub has_records: bool,
}

impl Flags<'_> {
    fn words(&self) -> impl Iterator<Item = &str> {
        let given = self.commands.iter().flat_map(|command| &command.arguments).map(String::as_str);
        self.listing.options.split(' ').chain(given)
    }

    fn has(&self, flag: &str) -> bool {
        self.words().any(|word| word == flag)
    }

    fn values(&self, flag: &'static str) -> impl Iterator<Item = &str> {
        self.commands.iter().flat_map(move |command| command.values(flag))
    }

    fn port(&self) -> &str {
        self.listing.options.split(' ').find_map(|word| word.strip_prefix("-m")).unwrap_or(self.port)
    }

    /// The macros, each as `NAME` or `NAME=TEXT`.
    pub fn defines(&self) -> Vec<String> {
        let mut numbers = self.listing.version.split('.').map_while(|number| number.parse::<u32>().ok());
        let version = [4, 2, 0].map(|default| numbers.next().unwrap_or(default));
        let ([major, minor, patch], is_8051) = (version, self.port() == "mcs51");
        let standard = self.words().filter_map(|word| word.strip_prefix("--std")).last().unwrap_or_default();
        let is_c23 = ["23", "2x", "2y"].iter().any(|year| standard.ends_with(year));
        let mut defines = vec![
            format!("__SDCC={major}_{minor}_{patch}"),
            format!("__SDCC_VERSION_MAJOR={major}"),
            format!("__SDCC_VERSION_MINOR={minor}"),
            format!("__SDCC_VERSION_PATCH={patch}"),
            format!("__SDCC_{}", self.port()),
            format!("__SDCC_CHAR_{}", if self.has("--fsigned-char") { "SIGNED" } else { "UNSIGNED" }),
            format!("__STDC_VERSION__={}L", if is_c23 { 202_311 } else { 201_112 }),
            "__STDC__".into(),
            "__STDC_HOSTED__=0".into(),
        ];
        defines.extend(is_8051.then(|| format!("SDCC={major}{minor}{patch}")));
        let model = self.words().filter_map(|word| word.strip_prefix("--model-")).last();
        let model = model.or(is_8051.then_some("small")).or((self.port() == "stm8").then_some("medium"));
        defines.extend(model.map(|model| format!("__SDCC_MODEL_{}", model.to_uppercase())));
        if !is_8051 || self.has("--stack-auto") || self.map.libraries.contains("-stack-auto") {
            defines.push("__SDCC_STACK_AUTO".into());
        }
        defines.extend(self.has("--xstack").then(|| "__SDCC_USE_XSTACK".into()));
        let recorded = self.listing.options.split_once("sdcccall(").and_then(|(_, rest)| rest.get(..1));
        let is_known = self.commands.iter().any(|command| command.file.is_some());
        let usual = (is_known || !self.has_records).then_some(if is_8051 || version < [4, 1, 12] { "0" } else { "1" });
        defines.extend(recorded.or(self.values("--sdcccall").last()).or(usual).map(|it| format!("__SDCCCALL={it}")));
        defines.extend(self.values("-D").map(String::from));
        defines.retain(|define| !self.values("-U").any(|name| define.split('=').next() == Some(name)));
        defines
    }

    /// The folders that `-I` names.
    pub fn folders(&self) -> Vec<PathBuf> {
        let folders = |command: &&Compilation| {
            Vec::from_iter(command.values("-I").map(|folder| command.folder.join(portable(folder))))
        };
        self.commands.iter().flat_map(folders).collect()
    }

    /// The folders of SDCC's own headers: beside the libraries that were linked, or else beside the `sdcc` on the `PATH`.
    pub fn system_folders(&self) -> Vec<PathBuf> {
        let linked = self.map.libraries.lines().chain(self.map.objects.iter().copied()).map(portable);
        let beside_libraries =
            linked.filter_map(|path| Some(path.ancestors().find(|it| it.ends_with("lib"))?.with_file_name("include")));
        let compiler = on_path("sdcc").and_then(|compiler| real_path(compiler).ok());
        // SDCC's installer for Windows has no share/.
        let beside_compiler =
            compiler.iter().flat_map(|it| ["../share/sdcc/include", "../include"].map(|way| it.with_file_name(way)));
        let found = beside_libraries.chain(beside_compiler).find(|folder| folder.join("sdcc-lib.h").is_file());
        let top = found.and_then(|folder| real_path(folder).ok());
        top.into_iter().flat_map(|top| [top.join(self.port()), top]).collect()
    }
}

/// Those flags in the build files between a source and the root that no other file records.
pub(super) fn written_in_build_files(source: &Path, root: &Path) -> Compilation {
    let folders = source.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
    let texts = folders.flat_map(|folder| BUILD_FILES.map(|name| read_text(&folder.join(name)).unwrap_or_default()));
    let mut arguments = Vec::new();
    for text in texts {
        let code = text.lines().filter_map(|line| line.split(['#', ';']).next());
        let words: Vec<_> = code.flat_map(|line| line.split([' ', '\t', '"', '=', '(', ')'])).chain([""]).collect();
        for pair in words.windows(2).filter(|pair| UNRECORDED.contains(&pair[0])) {
            arguments.extend(pair.iter().take(if pair[0] == "--sdcccall" { 2 } else { 1 }).map(|&word| word.into()));
        }
    }
    Compilation { folder: root.into(), file: None, arguments }
}
