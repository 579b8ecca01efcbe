//! Messages of the Debug Adapter Protocol: JSON, each after a header that gives its length.

use std::cell::{Cell, RefCell};
use std::io::{BufRead, BufReader, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, PoisonError};

use blessim_debug::error::clip;
use blessim_debug::{Error, PauseButton, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// The most bytes in a message, and in a line of its header.
const LONGEST_MESSAGE: u64 = 16 << 20;
const LONGEST_HEADER: u64 = 1024;

/// What a client asks for.
#[derive(Default)]
pub struct Request {
    seq: i64,
    pub command: String,
    arguments: Value,
    /// What is wrong with the message, if it is not a valid request.
    pub flaw: Option<String>,
}

/// The fields that every request must have. It is deserialised only to check that they are there.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
#[allow(dead_code)]
enum Proper {
    Request { seq: i64, command: String },
}

impl Request {
    fn flawed(why: impl ToString) -> Self {
        Self { flaw: Some(why.to_string()), ..Self::default() }
    }

    fn parse(bytes: &[u8]) -> Self {
        let message: Value = match serde_json::from_slice(bytes) {
            Ok(message) => message,
            Err(error) => return Self::flawed(format!("this is not JSON: {error}")),
        };
        Self {
            seq: message["seq"].as_i64().unwrap_or(0),
            command: message["command"].as_str().unwrap_or_default().into(),
            arguments: Some(&message["arguments"]).filter(|it| !it.is_null()).cloned().unwrap_or(json!({})),
            flaw: Proper::deserialize(&message).err().map(|error| format!("this is no request: {error}")),
        }
    }

    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.arguments).map_err(|error| Error::new(format!("{}: {error}", clip(&self.command))))
    }
}

/// Reads one message. Gives nothing at the end of the input.
fn read(input: &mut impl BufRead) -> Option<Request> {
    let (mut length, mut has_header) = (None, false);
    loop {
        let mut line = Vec::new();
        input.take(LONGEST_HEADER).read_until(b'\n', &mut line).ok().filter(|&count| count > 0)?;
        let line = String::from_utf8_lossy(&line).trim().to_lowercase();
        if line.is_empty() && has_header {
            break;
        }
        has_header |= !line.is_empty();
        // What a client has left of a message with a wrong length may stand before the name.
        length = line.rsplit_once("content-length:").map_or(length, |(_, number)| number.trim().parse::<u64>().ok());
    }
    let Some(length) = length else { return Some(Request::flawed("the message has no Content-Length")) };
    if length > LONGEST_MESSAGE {
        return Some(Request::flawed("the message is larger than the limit of 16 MiB"));
    }
    let mut bytes = vec![0; length as usize];
    input.read_exact(&mut bytes).ok().map(|()| Request::parse(&bytes))
}

/// The client. Its requests are read on a thread of their own, so that they can interrupt a run.
pub struct Client {
    requests: Receiver<Request>,
    output: RefCell<Box<dyn Write>>,
    last_seq: Cell<i64>,
    /// Set when a request has come, or the input has ended.
    pub has_request: Arc<AtomicBool>,
    /// What stops the command of the debug console that is running, if one is.
    pause_button: Arc<Mutex<Option<PauseButton>>>,
}

impl Client {
    pub fn new(input: impl Read + Send + 'static, output: impl Write + 'static) -> Self {
        let (sender, requests) = channel();
        let output = RefCell::new(Box::new(output) as _);
        let client =
            Self { requests, output, last_seq: 0.into(), has_request: Arc::default(), pause_button: Arc::default() };
        let (has_request, pause_button) = (client.has_request.clone(), client.pause_button.clone());
        let press =
            move || pause_button.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(PauseButton::press);
        std::thread::spawn(move || {
            let mut input = BufReader::new(input);
            while let Some(request) = read(&mut input) {
                if ["pause", "terminate", "disconnect"].contains(&&*request.command) {
                    press();
                }
                _ = sender.send(request);
                has_request.store(true, Ordering::Relaxed);
            }
            drop(sender);
            press();
            has_request.store(true, Ordering::Relaxed);
        });
        client
    }

    pub fn requests(&self) -> &Receiver<Request> {
        &self.requests
    }

    pub fn set_pause_button(&self, button: Option<PauseButton>) {
        *self.pause_button.lock().unwrap_or_else(PoisonError::into_inner) = button;
    }

    pub fn respond(&self, request: &Request, outcome: Result<Value>) {
        let mut response = json!({ "type": "response", "request_seq": request.seq, "command": request.command });
        response["success"] = outcome.is_ok().into();
        response["body"] = outcome.unwrap_or_else(|error| {
            response["message"] = error.to_string().into();
            // The text is a variable, as braces in a format would be taken for names.
            let is_shown = request.command == "launch";
            json!({ "error": { "id": 1, "format": "{why}", "variables": { "why": error.to_string() }, "showUser": is_shown } })
        });
        self.send(response);
    }

    pub fn event(&self, event: &str, body: Value) {
        self.send(json!({ "type": "event", "event": event, "body": body }));
    }

    /// Shows text in the debug console.
    pub fn print(&self, category: &str, text: &str) {
        self.event("output", json!({ "category": category, "output": text }));
    }

    /// Errors are ignored: if the client has gone, its input ends too, and that ends the session.
    fn send(&self, mut message: Value) {
        self.last_seq.set(self.last_seq.get() + 1);
        message["seq"] = self.last_seq.get().into();
        drop_nulls(&mut message);
        let (text, mut output) = (message.to_string(), self.output.borrow_mut());
        _ = output.write_all(format!("Content-Length: {}\r\n\r\n{text}", text.len()).as_bytes());
        _ = output.flush();
    }
}

/// The protocol leaves out what is not known. Only `dataId` may be null.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => {
            fields.retain(|name, field| !field.is_null() || name == "dataId");
            fields.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}
