//! `blessim link`: the names under which the program stands in for µCsim.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use blessim_core::Family;
use blessim_host::{is_link_to, own_program};

#[derive(clap::Args)]
pub struct LinkArgs {
    /// The folder to put the links in, such as one at the start of PATH
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl LinkArgs {
    pub fn run(&self, families: &[&Family]) -> Result<(), String> {
        self.link(families).map_err(|error| format!("cannot make the links in {}: {error}", self.folder.display()))
    }

    fn link(&self, families: &[&Family]) -> io::Result<()> {
        let program = own_program()?;
        let names = families.iter().flat_map(|family| family.links);
        let links: Vec<_> = names.map(|name| self.folder.join(format!("{name}{EXE_SUFFIX}"))).collect();
        // Only a link to some copy of this program may be replaced: anything else may be µCsim itself.
        if let Some(taken) = links.iter().find(|link| link.symlink_metadata().is_ok() && !is_link_to(link, &program)) {
            return Err(io::Error::other(format!("{} is already there, and is no link to blessim", taken.display())));
        }
        fs::create_dir_all(&self.folder)?;
        for link in &links {
            blessim_host::link(&program, link)?;
            writeln!(io::stdout(), "{} -> {}", link.display(), program.display())?;
        }
        Ok(())
    }
}
