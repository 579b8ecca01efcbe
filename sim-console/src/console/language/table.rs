//! How a name, an abbreviation or half a line leads to a command.

use super::{Command, Word};
use crate::console::language::syntax::split;
use crate::error::{Error, ambiguous};
use crate::host::Expected;

/// A word of a command's name, and the words that can follow it.
#[derive(Default)]
pub struct Entry {
    pub names: Vec<&'static str>,
    pub command: Option<&'static Command>,
    pub children: Vec<Entry>,
    ucsim: bool,
}

/// Every word that a command line can start with, and the names of the options.
pub struct Grammar {
    /// The entry before any word.
    pub root: Entry,
    pub options: Vec<&'static str>,
}

impl Entry {
    /// The entry before any word of these commands.
    pub fn of(commands: impl Iterator<Item = &'static Command>) -> Self {
        let mut root = Self::default();
        for command in commands {
            let words = command.name.split_ascii_whitespace();
            words.fold(&mut root, |entry, word| entry.insert(word, !command.own)).command = Some(command);
        }
        root
    }

    fn insert(&mut self, word: &'static str, ucsim: bool) -> &mut Entry {
        let names = || word.split(['|']);
        let title = names().next();
        // The commands that share a word are mostly listed together.
        let n = self.children.iter().rposition(|child| child.names.first().copied() == title).unwrap_or_else(|| {
            self.children.push(Entry::default());
            self.children.len() - 1
        });
        let child = &mut self.children[n];
        for name in names() {
            if !child.names.contains(&name) {
                child.names.push(name);
            }
        }
        child.ucsim |= ucsim;
        child
    }

    /// The entries that `word` may stand for after this one.
    pub fn meanings(&self, word: &str) -> Vec<&Entry> {
        if let Some(exact) = self.children.iter().find(|child| child.names.contains(&word)) {
            return vec![exact];
        }
        let mut meanings: Vec<_> =
            self.children.iter().filter(|child| child.names.iter().any(|name| name.starts_with(word))).collect();
        if meanings.iter().any(|entry| entry.ucsim) {
            meanings.retain(|entry| entry.ucsim);
        }
        meanings
    }

    pub fn words(&self) -> impl Iterator<Item = &'static str> {
        self.children.iter().map(|child| child.names[0])
    }

    /// Follows as many of `words` as lead somewhere, and says how many did.
    pub fn follow(&self, words: &[Word]) -> (&Entry, usize) {
        match words.first().map(|word| self.meanings(word.text)).as_deref() {
            Some([child]) => {
                let (entry, count) = child.follow(&words[1..]);
                (entry, count + 1)
            }
            _ => (self, 0),
        }
    }

    /// Why `word` leads nowhere from here.
    pub fn refuse(&self, word: Word) -> Error {
        match &self.meanings(word.text)[..] {
            [] => Error::unknown("command", word.text, self.children.iter().flat_map(|child| &child.names).copied()),
            meanings => ambiguous(word.text, meanings.iter().map(|entry| entry.names[0])),
        }
        .at(word.at)
    }

    /// The commands that start with this entry's words.
    pub fn commands(&self) -> Vec<&'static Command> {
        self.command.into_iter().chain(self.children.iter().flat_map(Entry::commands)).collect()
    }
}

/// What may stand at the end of a line that is being typed.
pub fn expected(Grammar { root, options }: &Grammar, line: &str) -> Expected {
    let mut from = 0;
    let mut words = loop {
        match split(line, from) {
            Ok((_, Some(next))) => from = next,
            Ok((words, None)) => break words,
            Err(_) => return Expected { file: true, ..Expected::default() },
        }
    };
    let partial = words.pop_if(|word| word.end() == line.len());
    if partial.iter().chain(words.last()).any(|word| word.text.starts_with('>')) {
        return Expected { file: true, ..Expected::default() };
    }
    let (mut entry, mut count) = root.follow(&words);
    if entry.command.is_some_and(|command| command.usage.contains("[COMMAND")) {
        entry = root.follow(&words[count..]).0;
        return Expected { words: entry.words().collect(), ..Expected::default() };
    }
    count = words[count..].iter().filter(|word| !word.text.starts_with('/')).count();
    let mut expected = Expected { words: entry.words().filter(|_| count == 0).collect(), ..Expected::default() };
    let Some(command) = entry.command else {
        // With no command, the line may be an expression.
        let expression = std::ptr::eq(entry, root) && (partial.is_some() || count > 0);
        return Expected { memory: expression, name: expression, ..expected };
    };
    for form in command.usage.split(" | ") {
        let slots: Vec<_> = form.split_ascii_whitespace().filter(|slot| !slot.starts_with("[/")).collect();
        let Some(slot) = slots.get(count).or(slots.last().filter(|slot| slot.contains("..."))) else { continue };
        if expected.usage.is_empty() {
            expected.usage = slots.get(count..).unwrap_or_default().join(" ");
        }
        match slot.trim_matches(['[', ']', '.']) {
            "FILE" => expected.file = true,
            "MEMORY" | "CHIP" => expected.memory = true,
            "EXPRESSION" | "CELL" => (expected.memory, expected.name) = (true, true),
            "OPTION" => expected.words.extend(options),
            words if words.starts_with(char::is_lowercase) => expected.words.extend(words.split('|')),
            _ => expected.name = true,
        }
    }
    expected
}
