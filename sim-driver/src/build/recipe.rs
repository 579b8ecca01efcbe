//! What to build, and where the tools look for its files.

use std::path::{Path, PathBuf};

use blessim_core::Model;
use blessim_host::{PATH_LIST_SEPARATOR, slashed};
use blessim_program::sdcc::{self, Port};

/// The flags of one letter that take a value.
const WITH_VALUES: [&str; 5] = ["-I", "-L", "-l", "-D", "-U"];
/// What to build. Paths are relative to `folder`, in which the tools run.
#[derive(Clone)]
pub struct Recipe {
    pub folder: PathBuf,
    /// The way from `folder` to the suite's root, ending in a slash.
    pub up: String,
    pub model: &'static Model,
    pub sources: Vec<String>,
    /// Those of `sources` that nobody has put in order: a wildcard or a look at the folder found them.
    pub unordered: Vec<String>,
    pub cflags: Vec<String>,
    /// Whether the image must be the one that a build without `--debug` gives.
    pub is_release: bool,
    /// What the chip's memories ask of the linker.
    pub link_flags: Vec<String>,
    pub environment: Vec<SearchedFolder>,
}

/// A folder in which an environment variable has SDCC look for files.
#[derive(Clone)]
pub struct SearchedFolder {
    pub variable: &'static str,
    /// What records call it, such as `$CPATH`, so that a pin holds wherever the folder is.
    pub label: String,
    pub path: String,
}

/// The variable whose folders are searched after SDCC's own.
pub const SEARCHED_LAST: &str = "C_INCLUDE_PATH";
pub const VARIABLES: [&str; 4] = ["SDCC_INCLUDE", "SDCC_LIB", "CPATH", SEARCHED_LAST];

/// The folders that the environment names, apart from SDCC's own.
fn environment() -> Vec<SearchedFolder> {
    let mut folders = Vec::new();
    for variable in VARIABLES {
        let value = std::env::var(variable).unwrap_or_default();
        let most = if variable.starts_with("SDCC") { 1 } else { usize::MAX };
        for (n, path) in value.splitn(most, PATH_LIST_SEPARATOR).enumerate().filter(|_| !value.is_empty()) {
            let label = if n == 0 { format!("${variable}") } else { format!("${variable}:{}", n + 1) };
            let path = if path.is_empty() { ".".into() } else { slashed(path.as_ref()) };
            folders.push(SearchedFolder { variable, label, path });
        }
    }
    folders
}

/// Whether a file or a folder is among the headers and libraries that come with SDCC.
pub fn is_sdccs_own(path: &Path) -> bool {
    // They are in share/sdcc/include, share/sdcc/lib and share/sdcc/non-free.
    let is_top = |folder: &Path| {
        ["include", "lib", "non-free"].iter().any(|name| folder.ends_with(name))
            && folder.with_file_name("include").join("sdcc-lib.h").is_file()
    };
    path.has_root() && path.ancestors().any(|folder| is_top(folder) || folder.join("sdcc-lib.h").is_file())
}

/// The folders that `-I` and `-L` name.
pub fn folders_in(flags: &[String]) -> impl Iterator<Item = &str> {
    let folders = flags.iter().filter_map(|flag| flag.strip_prefix("-I").or(flag.strip_prefix("-L")));
    folders.map(|folder| folder.trim_end_matches('/'))
}

impl Recipe {
    /// A recipe with no sources yet.
    pub fn new(folder: &Path, up: &str, model: &'static Model, cflags: Vec<String>) -> Self {
        let parts = model.build();
        let wanted = sdcc::port(model).toolchain.link_flags(&parts.board.areas(), &model.sizes()).into_iter();
        let is_given = |name: &str| cflags.iter().any(|flag| flag.starts_with(name));
        Self {
            folder: folder.into(),
            up: up.into(),
            model,
            sources: Vec::new(),
            unordered: Vec::new(),
            link_flags: wanted.filter(|[name, _]| !is_given(name)).flatten().collect(),
            cflags,
            is_release: false,
            environment: environment(),
        }
    }

    pub fn port(&self) -> &'static Port {
        sdcc::port(self.model)
    }

    /// All that decides the result, but for the contents of files and the compiler.
    pub fn command(&self) -> Vec<String> {
        let release = Vec::from_iter(self.is_release.then(|| "(release)".into()));
        [&[format!("-m{}", self.port().name)][..], &self.cflags, &self.sources, &self.link_flags, &release].concat()
    }

    pub fn has_flag(&self, name: &str) -> bool {
        self.cflags.iter().any(|flag| flag.starts_with(name))
    }

    /// One step of the build: it reads `sources`, and does not depend on the flags that start with any of `ignored`.
    pub fn step(&self, sources: &[String], ignored: &[&str]) -> Self {
        // The value of a flag may be a word of its own, as in `-l m`.
        let mut is_value = false;
        let counts = |flag: &&String| {
            let follows_ignored = std::mem::replace(
                &mut is_value,
                WITH_VALUES.contains(&flag.as_str()) && ignored.contains(&flag.as_str()),
            );
            !follows_ignored && !ignored.iter().any(|start| flag.starts_with(start))
        };
        Self {
            sources: sources.to_vec(),
            unordered: Vec::new(),
            cflags: self.cflags.iter().filter(counts).cloned().collect(),
            link_flags: Vec::new(),
            is_release: false,
            ..self.clone()
        }
    }

    /// What a record calls the file that a tool has opened by this path.
    pub fn name_of(&self, path: &str) -> String {
        let labelled = self.environment.iter().find_map(|folder| {
            let rest = path.strip_prefix(folder.path.trim_end_matches('/'))?.strip_prefix('/')?;
            Some(format!("{}/{}", folder.label, rest.trim_start_matches('/')))
        });
        labelled.unwrap_or_else(|| path.into())
    }

    /// The path from `folder` of the file that a record calls `name`.
    pub fn path_of(&self, name: &str) -> String {
        let labelled = self.environment.iter().find_map(|folder| {
            Some(format!("{}/{}", folder.path, name.strip_prefix(&folder.label)?.strip_prefix('/')?))
        });
        labelled.unwrap_or_else(|| name.into())
    }
}
