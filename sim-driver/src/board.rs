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
    /// Whether it gives the oscillator's frequency.
    pub has_clock: bool,
}

impl Board {
    pub fn read(folder: &Path, path: String, families: Families) -> Result<Self> {
        // Messages call the file as the user would, with no way down to the test and up again.
        let (mut start, mut rest) = (folder, path.as_str());
        while let (Some(parent), Some(_), Some(after)) = (start.parent(), start.file_name(), rest.strip_prefix("../")) {
            (start, rest) = (parent, after);
        }
        let plan = BoardPlan::read(&folder.join(&path), slashed(&start.join(rest)).as_ref()).map_err(Error)?;
        let family = plan.model(families).map_err(Error)?.map(|(family, _)| family);
        Ok(Self { family, has_clock: plan.clock().is_some(), path })
    }
}
