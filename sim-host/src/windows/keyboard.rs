//! The keys of a console, as the bytes that a terminal on Unix would give.
//!
//! Windows can collect a line itself, but only in a call that waits for it and cannot be taken back. That call
//! would take the next line away from the line editor.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::time::Duration;

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};

const CTRL_D: char = '\x04';
const BACKSPACE: char = '\x08';
const CTRL_Z: char = '\x1a';

#[derive(Default)]
pub struct Keyboard {
    /// Whether each key is passed on at once and unechoed.
    pub is_unbuffered: bool,
    /// What has been typed since the last Enter.
    line: String,
}

impl Keyboard {
    pub fn has_news(&self) -> bool {
        // An error shows again when the event is read.
        event::poll(Duration::ZERO).unwrap_or(true)
    }

    pub fn is_between_lines(&self) -> bool {
        self.line.is_empty()
    }

    /// Adds at most one line to `bytes`, without waiting. Says whether more may come.
    pub fn receive(&mut self, bytes: &mut VecDeque<u8>) -> bool {
        while self.has_news() {
            let Ok(event) = event::read() else { return false };
            let Some(typed) = character_of(event) else { continue };
            match typed {
                _ if self.is_unbuffered => bytes.extend(typed.to_string().bytes()),
                CTRL_D | CTRL_Z if self.line.is_empty() => return false,
                '\r' | '\n' => {
                    echo("\n");
                    bytes.extend(std::mem::take(&mut self.line).bytes().chain([b'\n']));
                    break;
                }
                BACKSPACE => echo(self.line.pop().map_or("", |_| "\x08 \x08")),
                _ if typed.is_control() => {}
                _ => {
                    self.line.push(typed);
                    echo(&typed.to_string());
                }
            }
        }
        true
    }
}

fn character_of(event: Event) -> Option<char> {
    let KeyEvent { code, modifiers, .. } = event.as_key_press_event()?;
    // AltGr comes as Ctrl and Alt together.
    let has_control = modifiers.contains(KeyModifiers::CONTROL) && !modifiers.contains(KeyModifiers::ALT);
    Some(match code {
        KeyCode::Char(typed) if has_control => (typed as u8 & 0x1f).into(),
        KeyCode::Char(typed) => typed,
        KeyCode::Enter => '\r',
        KeyCode::Backspace => BACKSPACE,
        KeyCode::Tab => '\t',
        KeyCode::Esc => '\x1b',
        _ => return None,
    })
}

/// Standard error is the stream that is least often redirected.
fn echo(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}
