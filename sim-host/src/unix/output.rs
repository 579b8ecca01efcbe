//! The standard output streams.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;

/// Standard output, with no buffer. It takes any bytes.
pub fn stdout() -> io::Result<Box<dyn Write>> {
    Ok(Box::new(File::from(io::stdout().as_fd().try_clone_to_owned()?)))
}

/// Standard error, with no buffer. It takes any bytes.
pub fn stderr() -> io::Result<Box<dyn Write>> {
    Ok(Box::new(io::stderr()))
}

/// Has the terminal act on the escape sequences for colours, and says whether it will.
pub fn enable_colours() -> bool {
    true
}
