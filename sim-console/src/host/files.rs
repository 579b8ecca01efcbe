//! The files that a script names.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use blessim_core::image::{LARGEST_FILE as LARGEST, read_text};
use blessim_host::{NULL_DEVICE, can_name_a_file, describe_error};
use blessim_program::find_in;

use crate::error::{Error, Result, fail};

/// Where paths lead. By default, where they lead for the process.
#[derive(Default)]
pub struct Files {
    folder: PathBuf,
    /// The folder that `out/` stands for, if nothing else may be written.
    out: Option<PathBuf>,
    /// A file there that is deleted before any path first leads there.
    leftover: Option<&'static str>,
    has_used_out: Cell<bool>,
}

impl Files {
    pub fn confined(folder: PathBuf, out: PathBuf) -> Self {
        Self { folder, out: Some(out), ..Self::default() }
    }

    pub fn with_leftover(self, leftover: Option<&'static str>) -> Self {
        Self { leftover, ..self }
    }

    /// Whether any path has led into `out/`.
    pub fn has_used_out(&self) -> bool {
        self.has_used_out.get()
    }

    pub fn is_confined(&self) -> bool {
        self.out.is_some()
    }

    /// Whether `path` is the file that is always empty. A test may call it what Unix or Windows does.
    pub fn is_null(&self, path: &Path) -> bool {
        path == Path::new("/dev/null") || (self.is_confined() && path.as_os_str().eq_ignore_ascii_case("nul"))
    }

    /// Where `path` really is. A test finds its files on every system, with either separator and in any case.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        let exact = || self.folder.join(path);
        match &self.out {
            _ if self.is_null(path) => NULL_DEVICE.into(),
            Some(out) if let Some(rest) = inside_out(path) => {
                let is_first = !self.has_used_out.replace(true);
                if let Some(leftover) = self.leftover.filter(|_| is_first) {
                    _ = fs::remove_file(out.join(leftover));
                }
                out.join(rest)
            }
            Some(_) if !path.has_root() && !path.as_os_str().is_empty() => {
                path.to_str().and_then(|it| find_in(&self.folder, it)).unwrap_or_else(exact)
            }
            _ => exact(),
        }
    }

    /// What messages call `path`. Those of a test must not depend on where its suite lies.
    pub fn name<'a>(&self, path: &'a Path) -> &'a Path {
        if !self.is_confined() || !path.has_root() {
            return path;
        }
        path.strip_prefix(&self.folder).ok().or(path.file_name().map(Path::new)).unwrap_or(path)
    }

    /// Where `path` really is, if it may be read.
    pub fn readable(&self, path: &Path) -> Result<PathBuf> {
        let real = self.resolve(path);
        let failed = |error| self.failure("read", path, error);
        // A pipe or a terminal could keep a test waiting past its deadline.
        if self.is_confined() && !self.is_null(path) && !fs::metadata(&real).map_err(failed)?.is_file() {
            fail!("cannot read {}: a test reads only ordinary files", self.name(path).display());
        }
        Ok(real)
    }

    pub fn open(&self, path: &Path) -> Result<File> {
        File::open(self.readable(path)?).map_err(|error| self.failure("read", path, error))
    }

    pub fn read_text(&self, path: &Path) -> Result<String> {
        read_text(&self.readable(path)?).map_err(|error| self.failure("read", path, error))
    }

    pub fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(path)?
            .take(LARGEST + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| self.failure("read", path, error))?;
        if bytes.len() as u64 > LARGEST {
            fail!("{} is larger than the limit of {} MiB", self.name(path).display(), LARGEST >> 20);
        }
        Ok(bytes)
    }

    /// The names of the files in a folder of exactly this name, in order, but for hidden ones. It need not exist.
    pub fn list(&self, folder: &Path) -> Result<Vec<String>> {
        let real = self.folder.join(folder);
        if !real.is_dir() {
            return Ok(Vec::new());
        }
        let entries = fs::read_dir(real).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let entries = entries.map_err(|error| self.failure("read", folder, error))?;
        let mut names: Vec<_> = entries.iter().map(|it| it.file_name().to_string_lossy().into_owned()).collect();
        names.retain(|name| !name.starts_with('.'));
        names.sort_unstable();
        Ok(names)
    }

    pub fn create(&self, path: &Path, append: bool) -> Result<File> {
        let failed = |error| self.failure("write", path, error);
        let real = self.resolve(path);
        if self.is_null(path) {
            return File::options().write(true).open(real).map_err(failed);
        }
        if let Some(out) = &self.out {
            let mut way = real.ancestors().take_while(|step| step != out);
            let Some(name) = inside_out(path).filter(|_| !way.any(Path::is_symlink)) else {
                fail!("cannot write {}: a test writes only under out/", self.name(path).display());
            };
            can_name_a_file(&name).map_err(|why| failed(io::Error::other(why)))?;
            real.parent().map_or(Ok(()), fs::create_dir_all).map_err(failed)?;
        }
        File::options().create(true).write(true).append(append).truncate(!append).open(real).map_err(failed)
    }

    fn failure(&self, verb: &str, path: &Path, error: io::Error) -> Error {
        Error::new(format!("cannot {verb} {}: {}", self.name(path).display(), describe_error(&error)))
    }
}

/// What follows `out/`, if `path` starts so and never goes up.
fn inside_out(path: &Path) -> Option<PathBuf> {
    let path = PathBuf::from(path.to_string_lossy().replace('\\', "/"));
    let rest = path.strip_prefix(".").unwrap_or(&path).strip_prefix("out").ok()?;
    rest.components().all(|part| matches!(part, Component::Normal(_))).then(|| rest.into())
}
