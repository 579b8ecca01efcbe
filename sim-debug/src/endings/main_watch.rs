//! Noticing that `main` returns, or that the firmware exits.
//!
//! Start-up code may call `main`, and then its return address tells. But it may also jump there,
//! and then only the return instructions that `main` can reach tell.

use std::collections::BTreeSet;

use blessim_core::{Goal, Stop};
use blessim_program::declarations::Body;
use blessim_program::{Compiler, Program, Type, Unwinder};

use crate::machine_stops::Exit;
use crate::{Hook, Reason, Stops, Target, Trigger, Verdict};

/// What the return of `main` does. Each does all that the one before it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum OnReturn {
    /// Nothing, and no symbols are read to find `main`.
    #[default]
    Ignore,
    /// The result of an `int main` is posted as an [`Exit`].
    Report,
    /// The run ends too, with [`Reason::Requested`].
    Stop,
    /// The result register counts as a status, whatever the type of `main`.
    StopWithResult,
}

/// A note that `main` has returned a type that cannot be taken for a status.
pub struct NoStatus;

/// The hook that watches `main`.
#[derive(Clone, Default)]
pub struct MainWatch {
    on_return: OnReturn,
    entry: Option<u32>,
    /// Its entry or, while it runs, the addresses at which it may have ended.
    traps: BTreeSet<u32>,
    /// While it runs, what the stack pointer is at those if it has.
    stack: Option<u32>,
    /// Both as they were when it returned, unless it has been entered again.
    returned: Option<(BTreeSet<u32>, u32)>,
    /// Where the firmware last asked the simulator to stop or exit.
    stopped_at: Option<u32>,
}

impl MainWatch {
    /// Asks for at least so much.
    pub fn watch(&mut self, target: &mut Target, on_return: OnReturn) {
        self.on_return = self.on_return.max(on_return);
        self.program_changed(target);
    }

    /// Whether `main` has returned.
    pub fn has_returned(&self) -> bool {
        self.returned.is_some()
    }

    /// Where the firmware last asked the simulator to stop or exit.
    pub fn stopped_at(&self) -> Option<u32> {
        self.stopped_at
    }

    /// What `main` has just left in the result register, if that would be a failure and nothing tells whether it is one.
    pub fn doubtful_result(&self, target: &Target) -> Option<u32> {
        if !self.has_returned() {
            return None;
        }
        // A `main` in assembler has no type even with debug files, and no convention for a result.
        let is_doubtful =
            self.on_return != OnReturn::StopWithResult && (!target.program.has_debug_info() || self.is_untyped(target));
        is_doubtful.then(|| result(target)).filter(|&result| result != 0)
    }

    /// Whether only a listing tells of `main`, and its source was not found.
    fn is_untyped(&self, Target { program, .. }: &Target) -> bool {
        self.entry.and_then(|entry| program.function_at(entry)).is_some()
            && program.symbol("main").is_ok_and(|main| main.ty.is_none())
    }

    /// Without symbols the return cannot be seen, so this is the status to take when a session ends.
    pub fn unseen_status(&self, target: &Target) -> Option<u8> {
        (self.on_return == OnReturn::StopWithResult && self.entry.is_none()).then(|| status(target))
    }

    /// Looks at where the firmware is, and says whether `main` has just ended the run.
    fn ends_run(&mut self, target: &mut Target) -> bool {
        let Some(entry) = self.entry else { return false };
        let (pc, stack) = (target.machine.pc(), target.machine.stack_pointer());
        if pc == entry && self.stack.is_none() {
            let Target { machine, program, .. } = target;
            let frame = machine.frame();
            let (exits, stack) =
                match machine.calls_before(frame.return_address).iter().any(|call| call.1 == Some(entry)) {
                    true => ([frame.return_address].into(), frame.stack_pointer),
                    false => (Unwinder::default().returns_from(machine, program, entry), stack),
                };
            self.returned = None;
            self.set_traps(target, exits, Some(stack));
        }
        if self.stack != Some(stack) || !self.traps.contains(&pc) {
            return false;
        }
        self.returned = Some((self.traps.clone(), stack));
        self.set_traps(target, [entry].into(), None);
        let result = target.program.function_at(entry).filter(|_| !self.is_untyped(target)).map(|main| &main.result);
        // Any other type comes back in other registers.
        if result.is_some_and(|ty| ![0, 2].contains(&ty.size())) {
            target.post(NoStatus);
        } else if result.is_some_and(|ty| !matches!(ty, Type::Void)) && !leaves_no_result(&target.program)
            || self.on_return == OnReturn::StopWithResult
        {
            target.post(Exit(status(target)));
        }
        self.on_return >= OnReturn::Stop || is_stack_empty(target)
    }

    fn set_traps(&mut self, target: &mut Target, traps: BTreeSet<u32>, stack: Option<u32>) {
        self.stack = stack;
        traps.iter().for_each(|&trap| target.traps.hold_lasting(Trigger::Fetch(trap)));
        let old = std::mem::replace(&mut self.traps, traps);
        old.into_iter().for_each(|trap| target.traps.release_lasting(Trigger::Fetch(trap)));
    }
}

/// Whether the stack is at the end of RAM, so that a return would pop from where there is no memory.
fn is_stack_empty(Target { machine, .. }: &Target) -> bool {
    let (stack, ram) = (machine.stack(), machine.model().sizes().ram);
    !stack.grows_up && ram == Some(machine.stack_pointer().wrapping_add_signed(stack.top))
}

/// Keil's sources often have `main()`, which is `int`, with no `return`. It then leaves whatever its registers hold.
fn leaves_no_result(program: &Program) -> bool {
    let returns = |body: &Body| body.mentions.iter().chain(&body.calls).any(|word| word == "return");
    program.toolchain().compiler() == Compiler::KeilC51
        && program.declarations_of("main", "").find_map(|main| main.body.as_ref()).is_some_and(|body| !returns(body))
}

fn result(target: &Target) -> u32 {
    target.program.toolchain().int_result(&target.machine)
}

/// A status has one byte, and 256 must not pass for 0.
fn status(target: &Target) -> u8 {
    let result = result(target);
    if result != 0 && result as u8 == 0 { u8::MAX } else { result as u8 }
}

impl Hook for MainWatch {
    fn start(&mut self, target: &mut Target, _: &mut Goal) -> Verdict {
        self.ends_run(target).then_some(Reason::Requested).into()
    }

    fn after(&mut self, target: &mut Target, stops: &mut Stops) -> Verdict {
        if stops.list.iter().any(|stop| matches!(stop, Stop::Requested | Stop::Exit(_))) {
            self.stopped_at = Some(target.machine.pc());
        }
        if !stops.at_trap() || !self.ends_run(target) {
            return Verdict::Go;
        }
        stops.list.retain(|&stop| stop != Stop::Breakpoint);
        Verdict::Stop(Reason::Requested)
    }

    fn program_changed(&mut self, target: &mut Target) {
        if self.on_return == OnReturn::Ignore {
            return;
        }
        let entry = target.program.address_of("main").map(|main| target.machine.code().wrap(main));
        if entry != self.entry {
            (self.entry, self.returned) = (entry, None);
            self.set_traps(target, entry.into_iter().collect(), None);
        }
    }

    /// The machine may have gone back into `main`.
    fn time_changed(&mut self, target: &mut Target) {
        self.stopped_at = None;
        if let Some((exits, stack)) = self.returned.take() {
            self.set_traps(target, exits, Some(stack));
        }
    }

    fn is_lasting(&self) -> bool {
        true
    }
}
