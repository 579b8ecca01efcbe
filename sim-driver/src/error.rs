//! Why something could not be done at all.

use std::fmt::Display;
use std::path::Path;

use blessim_host::slashed;
use serde::{Deserialize, Serialize};

/// A message for the user that names the file at fault.
#[derive(Clone, Debug, Deserialize, Serialize, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn at(path: &Path, what: impl Display) -> Self {
        Self(format!("{}: {what}", slashed(path)))
    }
}

impl From<walkdir::Error> for Error {
    fn from(error: walkdir::Error) -> Self {
        match error.path().zip(error.io_error()) {
            Some((path, cause)) => Self::at(path, cause),
            None => Self(error.to_string()),
        }
    }
}

/// Adds the path to an error that lacks it.
pub trait At<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Display> At<T> for Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|error| Error::at(path.as_ref(), error))
    }
}
