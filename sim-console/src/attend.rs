//! Handing the session to its operator, if it has one.

use std::io::Write;

use blessim_debug::Debugger;
use blessim_debug::eval::Scope;

use crate::console::Console;
use crate::console::operator::{Controls, Occasion, Seat};
use crate::dispatch::on_sink;
use crate::host::Reader;
use crate::lines::run_script;
use crate::outcome::Ending;
use crate::read_only::only_reads;

/// Calls the operator. While it is attending already, nothing happens.
pub fn attend(console: &mut Console, occasion: impl FnOnce(&mut Console) -> Occasion) {
    if matches!(console.operator, Seat::Waiting(_))
        && !console.over
        && let Seat::Waiting(mut operator) = std::mem::replace(&mut console.operator, Seat::Attending)
    {
        let occasion = occasion(console);
        console.out.flush();
        operator.attend(console, occasion);
        console.operator = Seat::Waiting(operator);
    }
}

impl Controls for Console {
    fn debugger(&mut self) -> &mut Debugger {
        &mut self.debugger
    }

    fn scope(&mut self) -> &mut dyn Scope {
        self
    }

    fn type_in(&mut self, text: &str, answers: Box<dyn Write>, errors: Box<dyn Write>) -> bool {
        let (answers, errors) = (self.out.open("the answers", answers), self.out.open("the errors", errors));
        let outer = std::mem::replace(&mut self.out.errors, errors);
        // The person sees the source, so locals hide globals.
        let was_in_use = std::mem::replace(&mut self.source.in_use, true);
        let goes_on = self.in_mid_run(|console| {
            let typed = Reader::silent("console", text.into());
            if on_sink(console, answers, |console| blessim_script::aside(console, |it| run_script(it, typed)))
                .unwrap_or(false)
            {
                console.end(Ending::Finished);
            }
            console.runs.resume == Some(true)
        });
        (self.out.errors, self.source.in_use) = (outer, was_in_use);
        [answers, errors].into_iter().for_each(|sink| self.out.close(sink));
        self.out.flush();
        goes_on
    }

    fn only_reads(&self, text: &str) -> bool {
        only_reads(self, text)
    }

    fn quit(&mut self) {
        self.end(Ending::Finished);
    }

    fn is_over(&self) -> bool {
        self.over
    }
}
