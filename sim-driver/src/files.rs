//! Reading and writing folders, without ever writing through a symbolic link.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File, FileType};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

pub use blessim_host::{lock, slashed};
use sha2::{Digest, Sha256};
use tempfile::TempPath;

use crate::error::{At, Error, Result};

/// The contents of a folder, by path within it.
pub type Files = BTreeMap<PathBuf, Arc<[u8]>>;

/// How the name of a file that is still being written starts.
const PARTIAL: &str = ".blessim-partial-";

pub fn is_partial(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(PARTIAL.as_bytes())
}

/// Turns "not found" into `None`, and nothing else.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// The extension in lower case, or nothing.
pub fn extension(path: impl AsRef<Path>) -> String {
    path.as_ref().extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// 128 bits of the SHA-256 of some parts, each after its length. Pins depend on this.
pub fn hash(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> u128 {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize()[..16].iter().fold(0, |number, &byte| number << 8 | u128::from(byte))
}

/// A file's size and date, or nothing if it is not there.
pub fn stamp(path: &Path) -> String {
    let stamp = |metadata: fs::Metadata| {
        let date = metadata.modified().ok().and_then(|date| date.duration_since(std::time::UNIX_EPOCH).ok());
        format!("{} {}", metadata.len(), date.unwrap_or_default().as_nanos())
    };
    fs::metadata(path).map(stamp).unwrap_or_default()
}

/// The same bytes with each CR LF as LF.
pub fn with_unix_line_ends(bytes: &[u8]) -> Vec<u8> {
    let kept = bytes.iter().enumerate().filter(|&(at, _)| !bytes[at..].starts_with(b"\r\n"));
    kept.map(|(_, &byte)| byte).collect()
}

/// Reads every file under a folder that is whole.
pub fn read_all(folder: &Path, cap: u64) -> Result<Files> {
    let (mut files, mut total, mut waiting) = (Files::new(), 0, vec![(folder.to_owned(), PathBuf::new())]);
    while let Some((inner, within)) = waiting.pop() {
        for entry in fs::read_dir(&inner).at(&inner)? {
            let entry = entry.at(&inner)?;
            let (name, path, kind) = (entry.file_name(), entry.path(), entry.file_type().at(&inner)?);
            if is_partial(&name) {
                continue;
            } else if kind.is_dir() {
                waiting.push((path, within.join(name)));
                continue;
            }
            // Reading a pipe or a device might never end.
            if !kind.is_file() && !fs::metadata(&path).at(&path)?.is_file() {
                return Err(Error::at(&path, "not an ordinary file"));
            }
            let bytes = read_up_to(&path, (cap - total).saturating_add(1)).at(&path)?;
            total += bytes.len() as u64;
            if total > cap {
                return Err(Error::at(folder, format!("holds more than the {cap} bytes of max_output")));
            }
            files.insert(within.join(name), bytes.into());
        }
    }
    Ok(files)
}

fn read_up_to(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    // Most outputs fit, and asking for the size first would take longer.
    let mut bytes = Vec::with_capacity(4096);
    File::open(path)?.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Puts a new file in the place of an ordinary one or of none, unless that has the same contents.
pub fn renew(path: &Path, bytes: &[u8]) -> Result<()> {
    match optional(read_up_to(path, bytes.len() as u64 + 1)) {
        Ok(Some(old)) if old == bytes => return Ok(()),
        Ok(None) => {}
        _ => remove(path)?,
    }
    File::create_new(path).and_then(|mut file| file.write_all(bytes)).at(path)
}

/// Deletes a file, a link or a whole folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match optional(fs::symlink_metadata(path)).at(path)? {
        Some(metadata) if metadata.is_dir() => fs::remove_dir_all(path).at(path),
        Some(_) => fs::remove_file(path).at(path),
        None => Ok(()),
    }
}

/// Makes `folder` a real folder that holds only what `is_kept`. A link in its place is removed, not followed.
pub fn empty_folder(folder: &Path, is_kept: impl Fn(&Path, FileType) -> bool) -> Result<()> {
    if !fs::symlink_metadata(folder).is_ok_and(|metadata| metadata.is_dir()) {
        remove(folder)?;
        return fs::create_dir(folder).at(folder);
    }
    for entry in fs::read_dir(folder).at(folder)? {
        let (path, kind) = entry.and_then(|entry| Ok((entry.path(), entry.file_type()?))).at(folder)?;
        if !is_kept(&path, kind) {
            remove(&path)?;
        }
    }
    Ok(())
}

/// Creates a folder under `base`, and refuses a way there that could lead anywhere else.
pub fn create_under(base: &Path, folder: &Path) -> Result<()> {
    let mut path = base.to_owned();
    for component in folder.strip_prefix(base).at(folder)?.components() {
        let Component::Normal(name) = component else {
            return Err(Error::at(folder, "leads out of the suite"));
        };
        path.push(name);
        match fs::create_dir(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            created => created.at(&path)?,
        }
        let kind = fs::symlink_metadata(&path).at(&path)?.file_type();
        if kind.is_symlink() {
            return Err(Error::at(&path, "a symbolic link, and nothing is written through one"));
        } else if !kind.is_dir() {
            return Err(Error::at(&path, "not a folder"));
        }
    }
    Ok(())
}

/// A file's next contents, safely on the disk but not yet in its place.
pub struct Staged {
    partial: TempPath,
    path: PathBuf,
}

impl Staged {
    /// Writes into `folder`, where the file stays behind if the driver is killed.
    pub fn new(folder: &Path, path: PathBuf, bytes: &[u8]) -> Result<Self> {
        // Opened by hand for the permissions of an ordinary file.
        let created = tempfile::Builder::new().prefix(PARTIAL).make_in(folder, |path| File::create_new(path));
        let (mut file, partial) = created.at(&path)?.into_parts();
        file.write_all(bytes).and_then(|()| file.sync_data()).at(&path)?;
        Ok(Self { partial, path })
    }

    pub fn commit(self) -> Result<()> {
        match self.partial.persist(&self.path) {
            Err(failed) if failed.error.kind() == ErrorKind::CrossesDevices => {
                let bytes = fs::read(&failed.path).at(&self.path)?;
                let beside = Self::new(self.path.parent().unwrap_or(&self.path), self.path.clone(), &bytes)?;
                beside.partial.persist(&self.path).at(&self.path)
            }
            renamed => renamed.at(&self.path),
        }
    }
}

/// Replaces a file atomically.
pub fn replace(folder: &Path, name: &str, bytes: &[u8]) -> Result<()> {
    Staged::new(folder, folder.join(name), bytes)?.commit()
}
