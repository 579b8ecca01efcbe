//! One test of a suite, for a debugger.

use blessim_console::{Embedding, parse_flags};
use blessim_core::backend::Factory;

use crate::error::{Error, Result};
use crate::options::DebugArgs;
use crate::report::describe;
use crate::result::Failure;
use crate::run::{self, Context, Launch, Observed, Options, Wanted};
use crate::select::Selection;
use crate::{Families, discover};

/// Builds the test that `args` name, and lends out its session. `flags` follow the test's own.
pub fn with_test<T>(
    args: &DebugArgs,
    flags: &[String],
    families: Families,
    backend: Factory,
    body: impl FnOnce(Embedding) -> T,
) -> Result<T> {
    let (suite, selection) = Selection::new(std::slice::from_ref(&args.test), args.config.as_slice(), families)?;
    let tests = selection.apply(&suite, discover::discover(&suite)?.tests, false)?;
    let [test] = &tests[..] else {
        let names: Vec<_> = tests.iter().take(10).map(|test| test.name.as_str()).collect();
        return Err(Error(format!(
            "\"{}\" matches {} tests; name one, such as {}",
            args.test,
            tests.len(),
            names.join(", ")
        )));
    };
    let in_words = |failure: &Failure| Error(describe(failure));
    let runs = &test.runs.as_ref().map_err(in_words)?[..1];
    let kind = args.stop_at.as_ref().and_then(|id| id.split(':').next());
    let sanitizers = args.sanitize || kind.is_some_and(|kind| blessim_debug::sanitizers::KINDS.contains(&kind));
    let wanted = Wanted { sanitizers, ..Wanted::default() };
    let context = Context::new(suite.into(), backend, Options { engine: args.engine, wanted, ..Options::default() });
    run::prepare(&test.folder.join("out"), runs)?;
    let launch = Launch::of(&context, &runs[0], &runs[0].out, &mut Observed::default());
    let launch = launch.map_err(|failure| in_words(&failure))?;
    let (flags, _) = parse_flags(runs[0].family, &[launch.args, flags].concat(), &runs[0].folder).map_err(Error)?;
    Ok(body(run::embedding(&context, &launch.with_flags(&flags))))
}
