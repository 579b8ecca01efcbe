//! Writes the tests' Keil project into the corpus that the argument names, as each of Keil's linkers would.

#[path = "../tests/rust/keil/meter.rs"]
mod meter;

use std::path::PathBuf;
use std::{env, fs, io};

use blessim_testing::keil::{bl51_map, lx51_map, omf2, omf51};

fn main() -> io::Result<()> {
    let (corpus, project) = (PathBuf::from(env::args_os().nth(1).expect("a folder is named")), meter::project());
    let [(_, first), (_, second)] = meter::sources();
    for (target, name, seed) in [
        ("omf", "bl51", omf51(&project)),
        ("omf", "lx51", omf2(&project)),
        ("map", "bl51", bl51_map(&project).into()),
        ("map", "lx51", lx51_map(&project).into()),
        ("source", "keil-1", first),
        ("source", "keil-2", second),
    ] {
        fs::create_dir_all(corpus.join(target))?;
        fs::write(corpus.join(target).join(name), seed)?;
    }
    Ok(())
}
