//! The firmware's output, as text in the editor's debug console.

use std::io::{self, Write};

/// A stream of bytes that is passed on as text. Firmware sends a character of UTF-8 one byte at a time, so the start
/// of a character waits for its end.
pub struct Printer<F: Fn(&str)> {
    show: F,
    waiting: Vec<u8>,
}

impl<F: Fn(&str)> Printer<F> {
    pub fn new(show: F) -> Self {
        Self { show, waiting: Vec::new() }
    }

    fn show_first(&mut self, count: usize) {
        if count > 0 {
            (self.show)(&String::from_utf8_lossy(self.waiting.drain(..count).as_slice()));
        }
    }
}

impl<F: Fn(&str)> Write for Printer<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.waiting.extend(bytes);
        let tail = self.waiting.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let is_unfinished = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        self.show_first(self.waiting.len() - if is_unfinished { tail.len() } else { 0 });
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<F: Fn(&str)> Drop for Printer<F> {
    fn drop(&mut self) {
        self.show_first(self.waiting.len());
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn characters_that_come_byte_by_byte_are_shown_whole() {
        let shown = RefCell::new(Vec::new());
        let mut printer = Printer::new(|text| shown.borrow_mut().push(text.to_owned()));
        for &byte in "°C温".as_bytes().iter().chain(b"\xff\xc2") {
            printer.write_all(&[byte]).unwrap();
        }
        drop(printer);
        assert_eq!(shown.take(), ["°", "C", "温", "\u{fffd}", "\u{fffd}"]);
    }
}
