//! Finding SDCC, and running its tools.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use blessim_host::{PATH_LIST_SEPARATOR, real_path};

use super::recipe::{Recipe, VARIABLES};
use crate::error::{At, Result};
use crate::files;
use crate::process::{self, End, Finished, on_path};
use crate::result::Failure;

pub const HEADER: &str = include_str!("../../include/blessim.h");
pub const HEADER_NAME: &str = "blessim.h";
/// What messages and stored files say in place of a scratch folder, whose name is never the same twice.
pub const SCRATCH: &str = "BUILD";
/// Raised whenever the same inputs would be built or stored in another way.
const METHOD: &str = "5";
const TIMEOUT: Duration = Duration::from_secs(600);
const OUTPUT_CAP: u64 = 256 << 20;

pub struct Sdcc {
    program: PathBuf,
    /// Changes with the compiler, and is found without starting it.
    pub identity: String,
    version: OnceLock<String>,
}

impl Sdcc {
    pub fn find() -> Option<Self> {
        let program = on_path("sdcc")?;
        let variables = VARIABLES.iter().chain(&["SDCC_HOME"]).map(|name| std::env::var(name).unwrap_or_default());
        let own = [METHOD.into(), HEADER.into(), program.display().to_string(), files::stamp(&program)];
        let identity = files::hash(own.into_iter().chain(variables)).to_string();
        Some(Self { program, identity, version: OnceLock::new() })
    }

    /// All that it says to `--version`.
    pub fn version(&self) -> &str {
        let ask = || process::run(Command::new(&self.program).arg("--version"), TIMEOUT, OUTPUT_CAP);
        self.version.get_or_init(|| ask().map(|finished| finished.text()).unwrap_or_default())
    }

    /// Such as "SDCC 4.2.0".
    pub fn release(&self) -> String {
        let is_number = |word: &&str| word.starts_with(char::is_numeric) && word.contains('.');
        self.version().split_whitespace().find(is_number).map_or("SDCC".into(), |number| format!("SDCC {number}"))
    }

    pub fn assembler(&self, recipe: &Recipe) -> PathBuf {
        self.tool(recipe.port().assembler)
    }

    /// It is called `sdldz80` where the assembler is `sdasz80`, but plain `sdld` for the 8051.
    pub fn linker(&self, recipe: &Recipe) -> PathBuf {
        self.tool(recipe.port().assembler.replace("sdas", "sdld").trim_end_matches("8051"))
    }

    /// The tool that belongs to this compiler, even if the `PATH` has another, or only a link to the compiler.
    fn tool(&self, name: &str) -> PathBuf {
        let compilers = real_path(&self.program).into_iter().chain([self.program.clone()]);
        let mut beside = compilers.map(|compiler| compiler.with_file_name(format!("{name}{EXE_SUFFIX}")));
        beside.find(|path| path.is_file()).or_else(|| on_path(name)).unwrap_or(name.into())
    }
}

/// Runs tools in a recipe's folder, for one step whose files go to one scratch folder.
pub struct Tools<'a> {
    sdcc: &'a Sdcc,
    recipe: &'a Recipe,
    /// The scratch folder, as a path from the recipe's folder.
    pub scratch: String,
}

impl<'a> Tools<'a> {
    pub fn new(sdcc: &'a Sdcc, recipe: &'a Recipe, scratch: String) -> Self {
        Self { sdcc, recipe, scratch }
    }

    /// A file in the scratch folder, as the tools are told of it.
    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.scratch)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        fs::write(self.recipe.folder.join(self.path(name)), bytes).at(name)
    }

    /// A file in the scratch folder, or nothing if no tool has written it.
    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        Ok(files::optional(fs::read(self.recipe.folder.join(self.path(name)))).at(name)?.unwrap_or_default())
    }

    /// SDCC with the recipe's flags. It gets none of those that make the preprocessor write among the sources.
    pub fn sdcc(&self) -> Command {
        let mut command = Command::new(&self.sdcc.program);
        command.arg(format!("-m{}", self.recipe.port().name_in(self.sdcc.version())));
        command.args(self.recipe.cflags.iter().filter(|flag| !["--debug", "-MD", "-MMD"].contains(&flag.as_str())));
        for variable in VARIABLES {
            let folders = self.recipe.environment.iter().filter(|folder| folder.variable == variable);
            let folders: Vec<_> = folders.map(|folder| folder.path.as_str()).collect();
            command.envs((!folders.is_empty()).then(|| (variable, folders.join(PATH_LIST_SEPARATOR))));
        }
        command
    }

    /// The same, with `blessim.h` on the include path.
    pub fn compiler(&self) -> Result<Command> {
        self.write(HEADER_NAME, HEADER)?;
        let mut command = self.sdcc();
        command.arg(format!("-I{}", self.scratch));
        Ok(command)
    }

    /// Runs a tool, and gives what it printed whatever its status.
    pub fn start(&self, command: &mut Command) -> Result<Finished, Failure> {
        let finished = process::run(command.current_dir(&self.recipe.folder), TIMEOUT, OUTPUT_CAP)?;
        match finished.end {
            End::Exited(_) => Ok(finished),
            End::TimedOut | End::OverCap => Err(Failure::Build(format!("gave up on {}", process::show(command)))),
        }
    }

    /// Runs a tool that must succeed, and logs the command and its warnings.
    pub fn run(&self, command: &mut Command, log: &mut Vec<String>) -> Result<(), Failure> {
        log.push(self.tidy(&process::show(command)));
        let finished = self.start(command)?;
        let said = self.tidy(&finished.text());
        // The linker leaves its status at 0 after it has reported overlapping areas as an error.
        if !finished.succeeded() || said.contains("?ASlink-Error") {
            return Err(Failure::Build(said));
        }
        log.extend(Some(said).filter(|said| !said.is_empty()));
        Ok(())
    }

    /// Text without the name of the scratch folder.
    pub fn tidy(&self, text: &str) -> String {
        text.replace(&self.scratch, SCRATCH).trim().into()
    }
}
