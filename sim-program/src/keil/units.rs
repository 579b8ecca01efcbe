//! The modules that have sources, each with the command that compiled it and the name that C knows it by.

use super::command::Command;
use super::link::{Link, Module, Name, Procedure};
use super::records::spellings;
use crate::foreign_files::parts_of;

/// A module that is from no library.
pub(super) struct Unit<'a> {
    pub module: &'a Module,
    /// What stands for it in `module::name`.
    pub name: String,
    /// The path of its source from the project's folder, or only its name.
    pub source: String,
    pub command: Option<&'a Command>,
}

/// A function of C.
pub(super) struct Definition<'a> {
    pub procedure: &'a Procedure,
    /// Its symbol, which has its name in the right case.
    pub symbol: &'a Name,
}

pub(super) fn base_name(path: &str) -> &str {
    parts_of(path).next_back().unwrap_or_default()
}

pub(super) fn stem(path: &str) -> &str {
    base_name(path).rsplit_once('.').map_or(base_name(path), |(stem, _)| stem)
}

/// The stem of a source, made a name as SDCC makes it: `_12864` for `12864.c`.
fn module_name(source: &str) -> String {
    let name = stem(&spellings(source).swap_remove(0)).replace(|c: char| !c.is_alphanumeric(), "_");
    if name.starts_with(|c: char| c.is_ascii_digit()) { format!("_{name}") } else { name }
}

/// The units of a link, in its order. `commands` may be in any.
pub(super) fn units<'a>(link: &'a Link, commands: &'a [Command]) -> Vec<Unit<'a>> {
    let mut unused: Vec<_> = commands.iter().filter(|command| !command.source.is_empty()).collect();
    let unit = |module: &'a Module| {
        let source = module.source.as_deref()?;
        let is_own = |command: &&Command| {
            let own = if base_name(source).contains('.') { base_name } else { stem };
            own(&command.source).eq_ignore_ascii_case(base_name(source))
        };
        let command = unused.iter().position(is_own).map(|n| unused.remove(n));
        // BL51 has put the name in upper case, and it is more often in lower.
        let is_upper = !source.contains(|c: char| c.is_ascii_lowercase());
        let guess = || if is_upper { source.to_ascii_lowercase() } else { source.into() };
        let source = command.map_or_else(guess, |command| command.source.clone());
        Some(Unit { module, name: module_name(&source), source, command })
    };
    link.modules.iter().filter_map(unit).collect()
}

impl<'a> Unit<'a> {
    /// The functions that it defines.
    pub fn definitions(&self) -> Vec<Definition<'a>> {
        let labels = self.module.names.iter().filter(|name| name.is_code() && !is_made_up(&name.text));
        let labels: Vec<_> = labels.filter(|_| self.module.is_c()).collect();
        let definition = |procedure: &'a Procedure| {
            let start = procedure.start.unwrap_or(procedure.lines.first()?.address);
            let is_called = |label: &&&Name| match &*procedure.name {
                "" => label.address == start,
                name => label.text.eq_ignore_ascii_case(name),
            };
            let symbol = labels.iter().filter(is_called).min_by_key(|label| label.address.abs_diff(start))?;
            Some(Definition { procedure, symbol }).filter(|_| !procedure.lines.is_empty())
        };
        self.module.procedures.iter().filter_map(definition).collect()
    }
}

impl Definition<'_> {
    /// Its name in C. The linker's has `_` ahead of that if it takes arguments in registers, and `_?` if it is reentrant.
    pub fn name(&self, link: &Link) -> &str {
        let (text, has_parameters) = (&*self.symbol.text, !self.procedure.parameters.is_empty());
        let plain = || text.strip_prefix('_').filter(|_| has_parameters && !link.is_sdccs());
        text.strip_prefix("_?").or_else(plain).unwrap_or(text)
    }
}

/// Whether the compiler has made a name up: for the debugger, for the reset vector, for the first value of a local, or
/// for shared code.
pub(super) fn is_made_up(text: &str) -> bool {
    matches!(text, "_ICE_DUMMY_" | "?C_STARTUP")
        || ["_?ix1", "?L?"].iter().any(|start| text.starts_with(start))
        || is_of_shared_code(text)
}

/// Whether a name is the optimiser's label for code that it has taken out of several functions: `L?0012` or `Com001A`.
pub(super) fn is_of_shared_code(text: &str) -> bool {
    let is_number =
        |digits: &str| digits.len() == 4 && digits.bytes().all(|it| matches!(it, b'0'..=b'9' | b'A'..=b'F'));
    text.starts_with("L?") || text.strip_prefix("Com").is_some_and(is_number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_may_start_as_a_label_of_shared_code_does() {
        assert_eq!(["Com001A", "L?0012", "Compare", "ComFeed"].map(is_of_shared_code), [true, true, false, false]);
    }
}
