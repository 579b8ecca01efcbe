//! A finding as a failure of a test.

use blessim_debug::findings::Finding;
use blessim_host::{real_path, slashed};

use super::Context;
use crate::plan::Run;
use crate::process::quote;
use crate::result::Failure;

/// Gives its files the paths that lead there from the working folder, and adds the command that stops at it.
pub(super) fn failure(context: &Context, run: &Run, block: Option<&str>, mut finding: Finding) -> Failure {
    let here = real_path(".").unwrap_or_default();
    for site in &mut finding.sites {
        site.path = site.path.take().and_then(|path| real_path(run.folder.join(path)).ok());
        if let Some(path) = site.path.as_ref().and_then(|path| path.strip_prefix(&here).ok()) {
            site.name = slashed(path);
        }
    }
    // A Makefile may run any number of images, and the debugger would not know which is meant.
    let command = (!run.is_outside()).then(|| {
        let name = run.folder.strip_prefix(context.suite.tests()).ok().filter(|_| here == context.suite.real_root);
        let mut test = slashed(name.unwrap_or(&run.folder));
        test.extend(run.config.iter().map(|config| format!("@{config}")));
        test.extend(block.map(|block| format!("::{block}")));
        quote(["blessim", "debug", &test, "--stop-at", &finding.id()])
    });
    Failure::Finding(finding.into(), command)
}
