//! The root of a suite, and its settings.

use std::fs;
use std::path::{Path, PathBuf};

use blessim_host::real_path;

use crate::Families;
use crate::error::{At, Error, Result};
use crate::files;
use crate::settings::Settings;

pub const SETTINGS: &str = "blessim.toml";

pub struct Suite {
    /// Relative where that is short, so that every path made from it can be shown to the user.
    pub root: PathBuf,
    /// The same with every link resolved.
    pub real_root: PathBuf,
    pub settings: Settings,
    pub families: Families,
}

impl Suite {
    /// The root of the suite that a resolved path is in.
    pub fn root_of(path: &Path) -> Option<&Path> {
        let marked = path.ancestors().find(|folder| folder.join(SETTINGS).exists());
        // Inside a marked suite, a folder that happens to be called tests starts no other suite.
        let inside = |root: &&Path| ["tests", "baselines"].iter().any(|name| path.starts_with(root.join(name)));
        let nearest = || path.ancestors().find(|&folder| Some(folder) == marked || folder.join("tests").is_dir());
        marked.filter(inside).or_else(nearest)
    }

    /// Opens the suite around a resolved path.
    pub fn around(path: &Path, families: Families) -> Result<Self> {
        let missing = || {
            Error(format!(
                "no suite: neither this folder nor one above it has {SETTINGS} or tests/; `blessim new NAME` starts one"
            ))
        };
        Self::open(Self::root_of(path).ok_or_else(missing)?, families)
    }

    /// Opens the suite at a resolved path.
    pub fn open(real_root: &Path, families: Families) -> Result<Self> {
        let here = here()?;
        let root = match (real_root.strip_prefix(&here), here.strip_prefix(real_root)) {
            (Ok(down), _) => down.to_owned(),
            (_, Ok(up)) => up.iter().map(|_| "..").collect(),
            _ => real_root.to_owned(),
        };
        let path = root.join(SETTINGS);
        let settings = match files::optional(fs::symlink_metadata(&path)).at(&path)? {
            Some(_) => Settings::load(&path, &Settings::default(), families)?,
            None => {
                let mut names = fs::read_dir(real_root).at(real_root)?.flatten().map(|entry| entry.file_name());
                if let Some(name) = names.find(|name| is_meant_as(&name.to_string_lossy(), SETTINGS)) {
                    return Err(ignored(&root.join(name), SETTINGS));
                }
                Settings::default()
            }
        };
        Ok(Self { root, real_root: real_root.to_owned(), settings, families })
    }

    pub fn tests(&self) -> PathBuf {
        self.root.join("tests")
    }

    pub fn baselines(&self) -> PathBuf {
        self.root.join("baselines")
    }

    /// A resolved path as the user is shown it.
    pub fn shown(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.real_root).map_or(path.into(), |within| self.root.join(within))
    }

    /// Where builds and the list of failures are kept. It can be deleted at any time.
    pub fn cache(&self) -> PathBuf {
        self.root.join(".blessim")
    }

    /// Creates a folder in the cache, which hides itself from git.
    pub fn create_in_cache(&self, name: &str) -> Result<PathBuf> {
        let folder = self.cache().join(name);
        files::create_under(&self.root, &folder)?;
        if !self.cache().join(".gitignore").exists() {
            files::replace(&self.cache(), ".gitignore", b"*\n")?;
        }
        Ok(folder)
    }

    /// Where the next contents of files in `folder` are written first. That is in the cache if it can
    /// be, so that a killed driver leaves nothing in a folder that the user commits.
    pub fn staging_for(&self, folder: &Path) -> PathBuf {
        self.create_in_cache("scratch").unwrap_or_else(|_| folder.into())
    }

    /// A folder that is deleted when it is dropped.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        let parent = self.create_in_cache("scratch")?;
        tempfile::Builder::new().prefix("").tempdir_in(&parent).at(parent)
    }
}

/// The working folder, resolved.
pub fn here() -> Result<PathBuf> {
    real_path(".").at("the working folder")
}

/// Whether a name is `proper`, or what Windows and its editors may make of that.
pub fn is_meant_as(name: &str, proper: &str) -> bool {
    name.to_ascii_lowercase().trim_end_matches(".txt") == proper
}

pub fn ignored(path: &Path, proper: &str) -> Error {
    Error::at(path, format!("would be ignored; call it {proper}"))
}
