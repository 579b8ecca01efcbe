//! All that blessim does differently on Unix and on Windows. No other crate asks which system it runs on.
//!
//! `unix/` and `windows/` have the same modules, with the same items in them.

mod names;
mod paths;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use names::{describe_error, why_windows_forbids};
pub use paths::{in_resolved_folder, on_path, own_program, real_path, slashed};
pub use system::ctrl_c;
pub use system::files::{NULL_DEVICE, PATH_LIST_SEPARATOR, can_name_a_file, lock, state_folder, touch_folder};
pub use system::input::{Awaited, Source, wait};
pub use system::links::{is_called, is_link_to, link};
pub use system::output::{enable_colours, stderr, stdout};
pub use system::process::{ProcessTree, quote, shell, split_words, with_large_stack};
#[cfg(unix)]
use unix as system;
#[cfg(windows)]
use windows as system;

/// The size of the main thread's stack on Linux, which the limits of nesting in scripts are made for.
pub const STACK: usize = 8 << 20;

/// The most bytes that are taken from a [`Source`] at once.
const BLOCK: usize = 16 << 10;
