//! The standard output streams. Files and pipes get the same bytes as on Unix, with no CR added.

use std::fs::File;
use std::io::{self, Write};
use std::os::windows::io::AsHandle;

use encoding_rs::{Decoder, UTF_8};
use winapi_util::console::{self, Console};

/// Standard output, with no buffer. It takes any bytes.
pub fn stdout() -> io::Result<Box<dyn Write>> {
    open(io::stdout())
}

/// Standard error, with no buffer. It takes any bytes.
pub fn stderr() -> io::Result<Box<dyn Write>> {
    open(io::stderr())
}

/// Has the terminal act on the escape sequences for colours, and says whether it will.
pub fn enable_colours() -> bool {
    let mut consoles = [Console::stdout(), Console::stderr()].into_iter().flatten();
    consoles.all(|mut console| console.set_virtual_terminal_processing(true).is_ok())
}

fn open(stream: impl AsHandle + Write + 'static) -> io::Result<Box<dyn Write>> {
    let file = File::from(stream.as_handle().try_clone_to_owned()?);
    Ok(match console::mode(&file) {
        Ok(_) => Box::new(Screen { stream, decoder: UTF_8.new_decoder_without_bom_handling() }),
        Err(_) => Box::new(file),
    })
}

/// A console. It takes only text, so bytes of the firmware's that are not UTF-8 are shown as `�`.
struct Screen<W> {
    stream: W,
    decoder: Decoder,
}

impl<W: Write> Write for Screen<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut text = String::with_capacity(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let (_, taken, _) = self.decoder.decode_to_string(bytes, &mut text, false);
        self.stream.write_all(text.as_bytes())?;
        self.stream.flush().map(|()| taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
