//! A simulator's command line. The single letters are µCsim's.

use std::path::PathBuf;

use blessim_core::backend::Engine;
use blessim_core::numbers::parse_oscillator;
use blessim_core::spelling::unknown;
use blessim_debug::sanitizers::KINDS;
use clap::ArgAction;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::choices::Choices;
use crate::error::{Result, fail};

/// The flags and images of a simulator.
#[derive(Clone, Debug, clap::Parser)]
#[command(args_override_self = true, disable_version_flag = true, about = None, long_about = None)]
pub struct Flags {
    /// Intel HEX files, .bin files and symbol files. IMAGE:ADDRESS moves an image up
    #[arg(value_name = "IMAGE")]
    pub(crate) images: Vec<PathBuf>,
    /// The chip; -H lists them
    #[arg(short = 't', value_name = "TYPE")]
    pub(crate) chip: Option<String>,
    /// The oscillator in hertz, as in 12M or 32.768k [default: 11059200]
    #[arg(short = 'X', value_name = "FREQUENCY", value_parser = parse_oscillator)]
    pub(crate) frequency: Option<f64>,
    /// Decide what RAM holds at power-up [default: 0]
    #[arg(short = 'R', value_name = "SEED")]
    pub(crate) seed: Option<u64>,
    /// Run a script before the images are loaded
    #[arg(short = 'C', value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// Run a command after the images are loaded; may be repeated
    #[arg(short = 'e', value_name = "COMMAND", allow_hyphen_values = true)]
    pub(crate) commands: Vec<String>,
    /// Start the firmware in the background
    #[arg(short = 'g')]
    pub(crate) go: bool,
    /// Start the firmware, and exit when it stops
    #[arg(short = 'G')]
    pub(crate) go_and_exit: bool,
    /// Start the firmware, with no console
    #[arg(short = 'E')]
    pub(crate) emulate: bool,
    /// Stop when main returns, and exit with its result
    #[arg(short = 'm')]
    pub(crate) main_result: bool,
    /// The simulator interface: if=MEMORY[ADDRESS],in=FILE,out=FILE
    #[arg(short = 'I', value_name = "SETTINGS")]
    pub(crate) simif: Vec<String>,
    /// A serial line: uart=N,in=FILE,out=FILE,port=PORT,iport=PORT,oport=PORT,baud=N,flow=off,raw
    #[arg(short = 'S', value_name = "SETTINGS")]
    pub(crate) serial: Vec<String>,
    /// Connect serial line 0 to a file, both ways
    #[arg(short = 's', value_name = "FILE")]
    pub(crate) serial_file: Option<String>,
    /// Connect serial line 0 to a TCP port
    #[arg(short = 'k', value_name = "[ADDRESS:]PORT")]
    pub(crate) serial_port: Option<String>,
    /// Connect a serial line to standard input and output, and start the firmware
    #[arg(short = 'U', value_name = "LINE")]
    pub(crate) serial_stdio: Option<u8>,
    /// Open the console on a terminal; - is standard input and output
    #[arg(short = 'c', value_name = "FILE")]
    pub(crate) console: Option<PathBuf>,
    /// Take consoles on a TCP port, and have none on standard input
    #[arg(short = 'Z', short_alias = 'r', value_name = "[ADDRESS:]PORT")]
    pub(crate) only_port: Option<String>,
    /// Take consoles on a TCP port as well
    #[arg(short = 'z', value_name = "[ADDRESS:]PORT")]
    pub(crate) also_port: Option<String>,
    /// The prompt
    #[arg(short = 'p', value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) prompt: Option<String>,
    /// Prompt with one NUL byte
    #[arg(short = 'P')]
    pub(crate) null_prompt: bool,
    /// Leave out load lines, timings and colour
    #[arg(short = 'q')]
    pub(crate) quiet: bool,
    /// Like `quiet`, but with colour.
    #[arg(skip)]
    pub(crate) terse: bool,
    /// What depends on the name that the program was started by.
    #[arg(skip)]
    pub(crate) choices: Choices,
    /// Use no colour
    #[arg(short = 'b')]
    pub(crate) plain: bool,
    /// Use colour even on a pipe
    #[arg(short = 'A')]
    pub(crate) force_colour: bool,
    /// Use colours for a light background
    #[arg(short = 'l')]
    pub(crate) light: bool,
    /// Choose colours, as in prompt=b:white:blue,error=#ff8000
    #[arg(short = 'o', value_name = "COLOURS")]
    pub(crate) colours: Vec<String>,
    /// Ring the bell at a breakpoint
    #[arg(short = 'B')]
    pub(crate) beep: bool,
    /// Report each interrupt that is taken
    #[arg(short = 'V')]
    pub(crate) verbose: bool,
    /// Show the registers after each instruction
    #[arg(short = 'J')]
    pub(crate) trace: bool,
    /// How many cells `var` can hand out
    #[arg(short = 'a', value_name = "COUNT", default_value_t = 256, value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    pub(crate) variables: u32,
    /// Accepted: scripts can always write program memory
    #[arg(short = 'w')]
    pub(crate) writable_flash: bool,
    /// With nowelcome, leave out the banner
    #[arg(short = 'D', value_name = "WORD", value_parser = ["nowelcome"])]
    pub(crate) define: Option<String>,
    #[arg(short = 'u', hide = true, value_parser = left_out)]
    display: Option<String>,
    #[arg(short = 'd', hide = true, value_parser = left_out)]
    gdb: Option<String>,
    /// The board file, which says what is wired to the chip
    #[arg(long, value_name = "FILE")]
    pub(crate) board: Option<PathBuf>,
    /// Put a device on the bus, as in acia@0x80 or ctc@0x88,clock=1M; may be repeated
    #[arg(long, value_name = "DEVICE@PORT[,SETTINGS]")]
    pub(crate) attach: Vec<String>,
    /// The cell that selects a bank of an image above 64 KiB, its bits, and where the banks appear
    #[arg(long, value_name = "CELL[&MASK][,FIRST-LAST]")]
    pub(crate) banks: Option<String>,
    /// Stop at uninitialised values, clobbered registers, races with handlers and functions that are entered twice
    #[arg(long)]
    pub(crate) sanitize: bool,
    /// Pass over a sanitizer's finding, as in race:ticks; may be repeated
    #[arg(long, value_name = "KIND:NAME", value_parser = parse_allowed)]
    pub(crate) allow: Vec<(String, String)>,
    /// Which tier runs the firmware; no result depends on it [default: auto]
    #[arg(long, value_parser = engine_parser())]
    pub(crate) engine: Option<Engine>,
    /// List the chips
    #[arg(short = 'H')]
    pub(crate) list_chips: bool,
    /// Print the version
    #[arg(short = 'v', long, action = ArgAction::SetTrue)]
    pub(crate) version: bool,
}

impl Flags {
    /// Switches the sanitizers on if they are `wanted`, and allows the findings with these kinds and names.
    pub fn sanitize(&mut self, wanted: bool, allowed: impl IntoIterator<Item = (String, String)>) {
        self.sanitize |= wanted;
        self.allow.extend(allowed);
    }
}

fn parse_allowed(text: &str) -> std::result::Result<(String, String), String> {
    let (kind, name) = text.split_once(':').filter(|(_, name)| !name.is_empty()).ok_or("write KIND:NAME")?;
    if KINDS.contains(&kind) { Ok((kind.into(), name.into())) } else { Err(unknown("sanitizer", kind, KINDS)) }
}

/// Reads the value of `--engine`.
pub fn engine_parser() -> impl TypedValueParser<Value = Engine> {
    PossibleValuesParser::new(["auto", "interpret", "compile"]).map(|name| match &*name {
        "interpret" => Engine::Interpret,
        "compile" => Engine::Compile,
        _ => Engine::Auto,
    })
}

fn left_out(_: &str) -> std::result::Result<String, &'static str> {
    Err("this flag of µCsim is left out of blessim")
}

/// The keys and values of a list such as `in=a,out=b,raw`.
pub(crate) fn settings(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.split(',').filter(|item| !item.is_empty()).map(|item| item.split_once('=').unwrap_or((item, "")))
}

/// Reads a switch in any of its spellings.
pub(crate) fn parse_switch(text: &str) -> Result<bool> {
    match &*text.to_lowercase() {
        "1" | "t" | "true" | "y" | "yes" | "on" => Ok(true),
        "0" | "f" | "false" | "n" | "no" | "off" => Ok(false),
        _ => fail!("`{text}` is neither on nor off"),
    }
}
