//! Compiling a region and calling it. All `unsafe` code of the project is here.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use blessim_core::backend::{Meter, Target};
use blessim_core::{Reg, Regs};
use cranelift_codegen::ir::{AbiParam, types};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;
use rustc_hash::FxHashSet;

use crate::assumptions::Assumptions;
use crate::divide::{self, Part, divide};
use crate::emit::{Doors, emit};
use crate::frame::{Exit, Frame};
use crate::gather::gather;
use crate::layout::{Layout, Memory};
use crate::plan::Plan;
use crate::survey::Survey;
use crate::translate::translate;

/// It gives the number of the exit that it has taken.
type Function = unsafe extern "C" fn(*mut Frame, *mut Regs, *mut u8, *const u8) -> u32;

/// A compiled region.
pub struct Region {
    pub doors: Doors,
    /// The address of each instruction.
    pub covers: Vec<u32>,
    /// See [`Part::own`].
    pub own: Option<FxHashSet<u32>>,
    pub assumptions: Assumptions,
    /// What it was compiled for.
    layout: Arc<Layout>,
    function: Function,
    _code: Code,
}

impl Region {
    /// Compiles what a survey asks for, and hands over each region for as long as `deliver` says that it is wanted.
    /// If anything goes wrong this gives `None`, as the interpreter can do without.
    pub fn compile(survey: &Survey, mut deliver: impl FnMut(Self) -> bool) -> Option<()> {
        let compile_all = || {
            let gathered = gather(survey);
            let parts = divide(&gathered, survey.thresholds.largest_region);
            let exits = &divide::exits(&parts) | &survey.exits;
            for part in &parts {
                if !deliver(Self::compile_part(&Plan::new(survey, &part.code, &exits), part)?) {
                    break;
                }
            }
            Some(())
        };
        panic::catch_unwind(AssertUnwindSafe(compile_all)).ok().flatten()
    }

    fn compile_part(plan: &Plan, part: &Part) -> Option<Self> {
        let ((function, assumptions), layout) = (translate(plan), plan.survey.layout.clone());
        let mut doors = Doors::default();
        let (code, start) = Code::generate(|builder| doors = emit(function, &layout, builder))?;
        // SAFETY: the function was declared with this signature in the host's C convention.
        let function = unsafe { std::mem::transmute::<*const u8, Function>(start) };
        let (covers, own) = (part.code.keys().copied().collect(), part.own.clone());
        Some(Self { doors, covers, own, assumptions, layout, function, _code: code })
    }
}

/// The machine, while it goes from one region to the next.
pub struct Runner<'a, 'b> {
    frame: Frame<'a, 'b>,
    regs: *mut Regs,
    bytes: *mut u8,
    marks: *const u8,
}

impl<'a, 'b> Runner<'a, 'b> {
    #[inline(always)]
    pub fn new(memory: &'a Memory, target: &'a mut Target<'b>, meter: Meter) -> Self {
        let (state, layout) = (&mut *target.state, &**memory.layout());
        assert!(state.bytes().len() == layout.size() && target.marks.len() == layout.size());
        let (regs, bytes, marks) = (&raw mut state.regs, state.bytes_mut().as_mut_ptr(), target.marks.as_ptr());
        let frame = Frame {
            gauge: layout.gauge().filled(meter.fuel),
            tally: meter.tally,
            pc: state.pc,
            first_entry: 0,
            entries: std::ptr::null(),
            pages: memory.pages().as_ptr(),
            target,
            layout,
            spare: 0,
            panic: None,
        };
        Self { frame, regs, bytes, marks }
    }

    #[inline(always)]
    pub fn pc(&self) -> u32 {
        self.frame.pc
    }

    #[inline(always)]
    pub fn mode(&self) -> u32 {
        self.frame.target.state.regs[Reg::MODE]
    }

    /// Runs a region from the program counter. `entries` has the number of the entry at each address.
    #[inline(always)]
    pub fn call(&mut self, region: &Region, first_entry: u32, entries: &[u32]) -> Exit {
        let frame = &mut self.frame;
        assert!(std::ptr::eq(frame.layout, &*region.layout) && entries.len() == frame.layout.code().size() as usize);
        (frame.first_entry, frame.entries) = (first_entry, entries.as_ptr());
        // SAFETY: the code touches only what it is given here, whatever the CPU and the board do.
        // - It wraps every address to its space, or checks that a span of them lies inside. Compiling
        //   panics at a space that the layout does not have or a register that `Regs` does not have.
        // - A `Layout` has each space inside its size, and a `Memory` each page. The checks here and in
        //   `new` make that the size of `bytes` and `marks`, and put the code space inside `entries`.
        // - The code stands still while a device has the machine. A `Bus` cannot move the registers,
        //   the bytes or the marks, and the pages are not the map's but copies in the `Memory`.
        // - A device's panic is caught before it reaches the code.
        // - The executable memory lives as long as `region`.
        let number = unsafe { (region.function)(frame, self.regs, self.bytes, self.marks) };
        let way_out = &region.doors.exits[number as usize];
        frame.gauge += way_out.uncounted.gauge;
        frame.tally.0 = frame.tally.0.wrapping_add_signed(way_out.uncounted.tally);
        frame.pc = way_out.address.unwrap_or(frame.pc);
        if frame.spare == 0 && frame.panic.is_none() { way_out.exit } else { Exit::Short }
    }

    /// Gives the machine back.
    #[inline(always)]
    pub fn finish(self) -> Meter {
        let Frame { gauge, tally, pc, target, layout, spare, panic, .. } = self.frame;
        if let Some(panic) = panic {
            panic::resume_unwind(panic);
        }
        target.state.pc = pc;
        Meter { fuel: layout.gauge().empty(gauge, &mut target.state.regs) + spare, tally }
    }
}

/// Owns executable memory.
struct Code(Option<JITModule>);

impl Code {
    /// Compiles a function of four pointers, and says where it starts. `None` if the host has no
    /// back end or refuses executable memory, or if Cranelift refuses the function.
    fn generate(fill: impl FnOnce(&mut FunctionBuilder)) -> Option<(Self, *const u8)> {
        let mut flags = settings::builder();
        let choices = [
            // Cranelift's optimiser would take a third of the time, to find little that is not done already.
            ("opt_level", "none"),
            ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
            ("unwind_info", "false"),
            // A frame of more than a page must not step over the guard page of the stack.
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
        ];
        choices.iter().for_each(|(name, value)| flags.set(name, value).expect("Cranelift has this setting"));
        let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        let mut code = Self(None);
        let module =
            code.0.insert(JITModule::new(JITBuilder::with_isa(isa, cranelift_module::default_libcall_names())));

        let mut context = module.make_context();
        context.func.signature.params = vec![AbiParam::new(module.target_config().pointer_type()); 4];
        context.func.signature.returns = vec![AbiParam::new(types::I32)];
        let mut scratch = FunctionBuilderContext::new();
        let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
        fill(&mut builder);
        builder.finalize(module.target_config());

        let id = module.declare_anonymous_function(&context.func.signature).ok()?;
        module.define_function(id, &mut context).ok()?;
        module.finalize_definitions().ok()?;
        let start = module.get_finalized_function(id);
        Some((code, start))
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Some(module) = self.0.take() {
            // SAFETY: the only pointer into the module is the `function` of the region that goes with it.
            unsafe { module.free_memory() };
        }
    }
}

#[cfg(test)]
mod tests {
    use cranelift_codegen::ir::{InstBuilder, StackSlotData, StackSlotKind};

    use super::*;

    /// Whether a function with this many slots of 1 GiB in its frame compiles.
    fn compiles(slots: usize) -> bool {
        let generated = Code::generate(|b| {
            let start = b.create_block();
            b.append_block_params_for_function_params(start);
            b.switch_to_block(start);
            (0..slots).for_each(|_| {
                _ = b.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 1 << 30, 0))
            });
            let zero = b.ins().iconst(types::I32, 0);
            b.ins().return_(&[zero]);
            b.seal_all_blocks();
        });
        generated.is_some()
    }

    #[test]
    fn an_error_of_cranelift_is_no_panic() {
        assert!(compiles(0));
        assert!(!compiles(8));
    }
}
