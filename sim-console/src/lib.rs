//! µCsim's commands, flags and output formats, on the debugger and the test language.
//!
//! [`simulate`] runs a session on the process's streams, and an [`Embedding`] runs one on any thread.
//! Each module uses only those before it in this list.
//!
//! - `host` is the world outside: files, terminals, sockets and serial lines.
//! - `console` is the state that commands work on, and `show` has µCsim's formats.
//! - `dispatch` runs one command, `lines` a line or a script, and `repl` what comes from terminals.
//!   `attend` hands the session to an [`Operator`], such as the debug adapter.
//! - `run` resumes the debugger and serves it at each pause.
//! - `commands` is the table of commands, a slice in each file.
//! - `start`, `embed` and `operated` put a session together.

/// Writes a line to the console that the command came from.
macro_rules! say {
    ($console:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $console.out.answer().line(&text)
    }};
}

mod attend;
mod captured;
mod choices;
mod commands;
mod console;
mod dispatch;
mod embed;
mod findings;
mod flags;
mod header;
mod host;
mod lines;
mod operated;
mod outcome;
mod read_only;
mod repl;
mod run;
mod scripting;
mod settings;
mod show;
mod start;
mod unattended;

pub use blessim_debug::endings::Expected;
use blessim_debug::error;
pub use blessim_debug::time::parse_time;
pub use blessim_script::{Case, Results, Verdict, matches_glob};
pub use captured::Captured;
pub use commands::{flame_graph, profile_table, reference};
pub use console::analysis::AnalysisOptions;
pub use console::operator::{Controls, Occasion, Operator};
pub use embed::{Embedding, parse_flags};
pub use flags::{Flags, engine_parser};
pub use operated::operate;
pub use outcome::{Analysis, Cause, Ending, Location, Outcome, Whereabouts};
pub use start::simulate;
