//! What a session finds out for the test driver: coverage, a profile, and who wrote some bytes of output.

use std::path::PathBuf;
use std::sync::Arc;

use blessim_core::{Clocks, Event};
use blessim_debug::causes::Origin;
use blessim_debug::measurements::Measurements;
use blessim_program::Cache;
use blessim_program::project::Compilation;
use blessim_script::Fuzzing;

use crate::console::Console;
use crate::console::source::explain;
use crate::outcome::{Cause, Ending};

/// What a session is asked to find out while it runs.
#[derive(Clone, Debug, Default)]
pub struct AnalysisOptions {
    /// The files that the image was built from, if they are known.
    pub sources: Vec<PathBuf>,
    /// How the sources of a ready image were compiled, as far as its own files may not tell.
    pub compilations: Arc<[Compilation]>,
    /// The debug files that other sessions have read.
    pub debug_files: Option<Cache>,
    /// Whether to measure coverage.
    pub coverage: bool,
    /// Whether to take a profile.
    pub profile: bool,
    /// Outputs, each with the offset of a byte whose cause is wanted. The session ends when all are found.
    pub bytes: Vec<(PathBuf, u64)>,
    /// What is done with `fuzz` blocks.
    pub fuzzing: Fuzzing,
}

/// What has just had the chance to write.
#[derive(Clone, Copy)]
pub enum Suspect {
    Event(Event),
    LastInstruction,
    /// The instruction that was running just before this clock.
    InstructionBefore(Clocks),
    /// A display, whose picture had stood long enough at this clock.
    Display(Clocks),
    Script,
    /// Nothing more will be written.
    End,
}

/// Starts to find out what is asked.
pub fn start_analysis(console: &mut Console, options: AnalysisOptions) {
    let AnalysisOptions { sources, compilations, debug_files, coverage, profile, bytes, fuzzing } = options;
    console.script.set_fuzzing(fuzzing);
    console.source.wanted_bytes = bytes;
    let (measurements, target) = console.debugger.hook::<Measurements>();
    target.program.set_compilations(compilations);
    target.program.set_cache(debug_files);
    let search_path = target.code_map.search_path_mut();
    (search_path.files, search_path.working_folder) = (sources, console.files.resolve("".as_ref()));
    measurements.measure_coverage(target, coverage);
    measurements.measure_profile(target, profile);
}

/// The session ends.
pub fn finish_analysis(console: &mut Console) {
    find_causes(console, Suspect::Script);
    find_causes(console, Suspect::End);
    let (measurements, target) = console.debugger.hook::<Measurements>();
    console.outcome.analysis.coverage = measurements.coverage(target);
    console.outcome.analysis.profile = measurements.profile(target);
}

/// Blames the suspect for the wanted bytes that have been written since the last call.
#[inline]
pub fn find_causes(console: &mut Console, suspect: Suspect) {
    let is_settled = |console: &Console, (file, offset): &(PathBuf, u64)| {
        matches!(suspect, Suspect::End) || console.out.length(file) > Some(*offset)
    };
    while let Some(n) = console.source.wanted_bytes.iter().position(|byte| is_settled(console, byte)) {
        blame(console, n, suspect);
    }
}

#[cold]
fn blame(console: &mut Console, wanted: usize, suspect: Suspect) {
    let ((file, _), target) = (console.source.wanted_bytes.remove(wanted), &mut console.debugger.target);
    let (verb, origin) = match suspect {
        Suspect::Event(event) => ("written by the firmware", Origin::of_event(target, event)),
        Suspect::LastInstruction => ("written by the firmware", Origin::of_last_instruction(target)),
        Suspect::InstructionBefore(clocks) => ("written by the firmware", Origin::before(target, clocks)),
        Suspect::Display(clocks) => ("seen on the display, with the firmware", Origin::before(target, clocks)),
        Suspect::Script => ("written by the script, with the firmware stopped", Origin::now(target)),
        Suspect::End => ("never written: the run ended", Origin::now(target)),
    };
    let (clocks, position) = (origin.clocks, origin.position());
    let how = format!("{verb} at clock {clocks} ({:.6} s), in {position}", target.machine.timebase().seconds(clocks));
    console.outcome.analysis.causes.push(Cause { file, how, lines: explain(&origin) });
    if console.source.wanted_bytes.is_empty() {
        console.end(Ending::Finished);
    }
}
