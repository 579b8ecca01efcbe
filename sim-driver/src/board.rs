//! What planning a run needs of its board file. The simulator reads the rest.

use std::path::Path;

use blessim_core::Family;
use blessim_host::slashed;
use blessim_parts::BoardPlan;

use crate::Families;
use crate::error::{Error, Result};

/// A run's board file.
#[derive(Clone)]
pub struct Board {
    /// From the test's folder.
    pub path: String,
    /// The simulator that has its chip, if it names one.
    pub family: Option<&'static Family>,
}

impl Board {
    pub fn read(folder: &Path, path: String, families: Families) -> Result<Self> {
        // Messages call the file as the user would, with no way down to the test and up again.
        let (mut start, mut rest) = (folder, path.as_str());
        while let (Some(parent), Some(_), Some(after)) = (start.parent(), start.file_name(), rest.strip_prefix("../")) {
            (start, rest) = (parent, after);
        }
        let chip = BoardPlan::read(&folder.join(&path), slashed(&start.join(rest)).as_ref())
            .and_then(|plan| plan.model(families));
        Ok(Self { family: chip.map_err(Error)?.map(|(family, _)| family), path })
    }
}
