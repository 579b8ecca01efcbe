//! `blessim dap`: the Debug Adapter Protocol, through which editors debug firmware.
//!
//! `wire` reads and writes messages, and `launch` starts a session of the console. `adapter` is that session's
//! operator. It passes each request on to `breakpoints`, `motion`, `frames`, `variables`, `evaluate` or `memory`.

mod adapter;
mod breakpoints;
mod evaluate;
mod frames;
mod launch;
mod memory;
mod motion;
mod printer;
mod variables;
mod wire;

use std::cell::RefCell;
use std::io::{Read, Write};
use std::rc::Rc;

use blessim_console::{Controls, Ending, Occasion, Operator};
use blessim_core::Family;
use blessim_core::backend::Factory;
use blessim_debug::Error;
use serde_json::json;

use crate::adapter::Adapter;
use crate::launch::Launch;
use crate::printer::Printer;
use crate::wire::{Client, Request};

/// The adapter, as a session holds it.
struct Shared(Rc<RefCell<Adapter>>);

impl Operator for Shared {
    fn attend(&mut self, controls: &mut dyn Controls, occasion: Occasion) {
        self.0.borrow_mut().attend(controls, occasion);
    }
}

/// Serves one client, until it disconnects or its input ends.
pub fn serve(
    input: impl Read + Send + 'static,
    output: impl Write + 'static,
    families: &'static [&'static Family],
    backend: Factory,
) {
    let client = Rc::new(Client::new(input, output));
    let adapter = Rc::new(RefCell::new(Adapter::new(client.clone())));
    while !adapter.borrow().is_disconnected()
        && let Ok(request) = client.requests().recv()
    {
        if request.command != "launch" || request.flaw.is_some() {
            adapter.borrow_mut().serve(None, &request);
            continue;
        }
        match Launch::new(&request, families, backend) {
            Ok(launch) => run(&client, &adapter, request, launch),
            Err(error) => client.respond(&request, Err(error)),
        }
    }
}

/// Runs a session to its end.
fn run(client: &Rc<Client>, adapter: &Rc<RefCell<Adapter>>, request: Request, launch: Launch) {
    adapter.borrow_mut().expect_start(request, &launch);
    let [stdout, stderr] = ["stdout", "stderr"].map(|category| {
        let client = client.clone();
        Box::new(Printer::new(move |text| client.print(category, text)))
    });
    let outcome = launch.run(stdout, stderr, Box::new(Shared(adapter.clone())));
    if let Some(request) = adapter.borrow_mut().take_unanswered_launch() {
        return client.respond(&request, Err(Error::new(outcome.ending)));
    }
    if outcome.ending != Ending::Finished {
        client.print("stderr", &format!("error: {}\n", outcome.ending));
    }
    client.event("exited", json!({ "exitCode": outcome.exit_code() }));
    client.event("terminated", json!({}));
}
