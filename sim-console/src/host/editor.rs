//! Line editing on a terminal, with history, completion and hints.

use std::borrow::Cow;
use std::path::{PathBuf, is_separator};

use anstyle::Style;
use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::{Hint, Hinter};
use rustyline::history::FileHistory;
use rustyline::validate::Validator;
use rustyline::{ColorMode, CompletionType, Config, Context, Helper};

use super::{Palette, Role};

/// What may stand at the end of a line that is being typed.
#[derive(Default)]
pub struct Expected {
    pub words: Vec<&'static str>,
    pub file: bool,
    pub memory: bool,
    pub name: bool,
    /// The arguments that are still to come.
    pub usage: String,
}

/// What the editor completes.
pub struct Vocabulary {
    pub names: Vec<String>,
    pub memories: Vec<String>,
    /// What may follow the start of a line.
    pub expected: Box<dyn Fn(&str) -> Expected>,
}

pub struct Editor {
    editor: rustyline::Editor<Assistant, FileHistory>,
    history: Option<PathBuf>,
}

impl Editor {
    pub fn new() -> Option<Self> {
        // Without a palette the assistant adds no colour.
        let config = Config::builder().completion_type(CompletionType::List).color_mode(ColorMode::Forced);
        let mut editor = rustyline::Editor::with_config(config.max_history_size(2000).ok()?.build()).ok()?;
        let folder = blessim_host::state_folder().map(|state| state.join("blessim"));
        // A history that cannot be kept is no reason to refuse the user a prompt.
        let history =
            folder.filter(|folder| std::fs::create_dir_all(folder).is_ok()).map(|folder| folder.join("history"));
        let _ = history.as_ref().map(|path| editor.load_history(path));
        Some(Self { editor, history })
    }

    /// The next line: nothing at the end of input, and no text after Ctrl-C.
    pub fn read(&mut self, prompt: &str, vocabulary: Vocabulary, colours: Option<Palette>) -> Option<Option<String>> {
        self.editor.set_helper(Some(Assistant { vocabulary, colours, files: FilenameCompleter::new() }));
        let plain = format!("0{prompt}");
        let (number, prompt) = (paint(colours, Role::ConsoleNumber, "0"), paint(colours, Role::Prompt, prompt));
        match self.editor.readline(&(plain, number + &prompt)) {
            Ok(line) => {
                if self.editor.add_history_entry(&line).is_ok_and(|added| added) {
                    let _ = self.history.as_ref().map(|path| self.editor.append_history(path));
                }
                Some(Some(line))
            }
            Err(ReadlineError::Interrupted) => Some(None),
            Err(_) => None,
        }
    }
}

fn paint(colours: Option<Palette>, role: Role, text: &str) -> String {
    let style = colours.map(|palette| palette.style(role)).unwrap_or_default();
    format!("{style}{text}{style:#}")
}

struct Assistant {
    vocabulary: Vocabulary,
    colours: Option<Palette>,
    files: FilenameCompleter,
}

impl Completer for Assistant {
    type Candidate = Pair;

    fn complete(&self, line: &str, position: usize, _: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        let typed = &line[..position];
        let before = typed.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
        let Expected { words, file, memory, name, .. } = (self.vocabulary.expected)(typed);
        if file {
            let (start, mut paths) = self.files.complete_path(line, position)?;
            if line[..start].ends_with('"') && position == line.len() {
                paths
                    .iter_mut()
                    .filter(|path| !path.replacement.ends_with(is_separator))
                    .for_each(|path| path.replacement.push('"'));
            }
            return Ok((start, paths));
        }
        let (memories, names) =
            (self.vocabulary.memories.iter().filter(|_| memory), self.vocabulary.names.iter().filter(|_| name));
        let all = words.into_iter().chain(memories.chain(names).map(String::as_str));
        let mut fitting: Vec<_> = all.filter(|word| word.starts_with(&typed[before.len()..])).collect();
        fitting.sort_unstable();
        fitting.dedup();
        Ok((
            before.len(),
            fitting.into_iter().map(|word| Pair { display: word.into(), replacement: word.into() }).collect(),
        ))
    }
}

/// The rest of a command's name, which the right arrow accepts, or the arguments still to come.
struct Suggestion {
    text: String,
    acceptable: bool,
}

impl Hint for Suggestion {
    fn display(&self) -> &str {
        &self.text
    }

    fn completion(&self) -> Option<&str> {
        self.acceptable.then_some(&self.text)
    }
}

impl Hinter for Assistant {
    type Hint = Suggestion;

    fn hint(&self, line: &str, position: usize, _: &Context) -> Option<Suggestion> {
        // Without colour a hint would look like what was typed.
        if position < line.len() || self.colours.is_none() {
            return None;
        }
        let Expected { words, usage, .. } = (self.vocabulary.expected)(line);
        let word = line.rsplit([' ', ';']).next().filter(|word| !word.is_empty());
        let Some(word) = word else { return Some(Suggestion { text: usage, acceptable: false }) };
        match words.iter().filter_map(|known| known.strip_prefix(word)).collect::<Vec<_>>()[..] {
            [rest] => Some(Suggestion { text: rest.into(), acceptable: true }),
            _ => None,
        }
    }
}

impl Highlighter for Assistant {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        paint(self.colours, Role::Command, line).into()
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        let dimmed = Style::new().dimmed();
        format!("{dimmed}{hint}{dimmed:#}").into()
    }
}

impl Validator for Assistant {}

impl Helper for Assistant {}
