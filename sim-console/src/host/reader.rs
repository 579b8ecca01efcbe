//! Lines, however they were saved.

use std::sync::Arc;

use blessim_script::{LONGEST_LINE, Line};

use crate::host::Feed;

/// Cuts a feed into lines that end in LF, CR LF or CR. Of a line that is too long it hands on one byte more
/// than the limit, so that the line is refused.
pub struct Reader {
    pub feed: Feed,
    /// Whether a script's lines are shown as they run.
    pub echo: bool,
    pub name: Arc<str>,
    number: usize,
    after_cr: bool,
}

impl Reader {
    pub fn new(name: &str, feed: Feed) -> Self {
        Self { feed, echo: true, name: name.into(), number: 0, after_cr: false }
    }

    pub fn silent(name: &str, text: String) -> Self {
        Self { echo: false, ..Self::new(name, Feed::whole(text.into())) }
    }

    pub fn is_exhausted(&self) -> bool {
        self.feed.arrived.is_empty() && self.feed.is_closed()
    }

    /// Whether there is room for more input.
    pub fn wants_more(&self) -> bool {
        self.feed.arrived.len() <= LONGEST_LINE
    }

    /// Whether a whole line has arrived.
    pub fn has_line(&mut self) -> bool {
        let (length, arrived) = (self.length(), self.feed.arrived.len());
        length < arrived || length > LONGEST_LINE || (length > 0 && self.feed.is_closed())
    }

    /// As much of the next line as has arrived.
    pub fn upcoming(&mut self) -> Vec<u8> {
        let length = self.length();
        self.feed.arrived.range(..length).copied().collect()
    }

    pub fn next_line(&mut self) -> Option<Line> {
        if !self.has_line() {
            return None;
        }
        let length = self.length();
        let bytes: Vec<_> = self.feed.arrived.drain(..length).collect();
        self.after_cr = self.feed.arrived.pop_front() == Some(b'\r');
        self.number += 1;
        if length > LONGEST_LINE {
            // What follows may be the rest of this line, and may never end.
            self.feed = Feed::default();
        }
        let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').trim_end_matches('\x1a').into();
        Some(Line { file: self.name.clone(), number: self.number, text })
    }

    fn length(&mut self) -> usize {
        let arrived = &mut self.feed.arrived;
        if !arrived.is_empty() && std::mem::take(&mut self.after_cr) {
            arrived.pop_front_if(|byte| *byte == b'\n');
        }
        arrived.iter().position(|byte| matches!(byte, b'\r' | b'\n')).unwrap_or(arrived.len())
    }
}
