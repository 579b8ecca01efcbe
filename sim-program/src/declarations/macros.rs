//! The macros that `-dD` leaves in preprocessed text, and what they expand to.

use std::collections::HashMap;

use rustc_hash::FxHashMap;

use super::tokens::{group, tokens};

/// Expansion gives up after this many tokens, or with arguments nested this deep.
const MOST_TOKENS: usize = 100_000;
const DEEPEST: usize = 64;
/// A long token counts as one more for each so many bytes.
const BYTES_PER_TOKEN: usize = 64;

/// The macros that are defined at the end of a text: each name, and what follows it.
#[derive(Default)]
pub(super) struct Macros(FxHashMap<String, String>);

impl Macros {
    pub fn parse(text: &str) -> Self {
        let mut macros = Self::default();
        for line in text.lines() {
            if let Some(definition) = line.strip_prefix("#define ") {
                macros.define(definition);
            } else if let Some(name) = line.strip_prefix("#undef ") {
                macros.undefine(name);
            }
        }
        macros
    }

    /// Takes what follows `#define`.
    pub fn define(&mut self, definition: &str) {
        let name = tokens(definition).next().filter(|name| definition.starts_with(name)).unwrap_or_default();
        self.0.insert(name.into(), definition[name.len()..].into());
    }

    pub fn undefine(&mut self, name: &str) {
        self.0.remove(name.trim());
    }

    pub fn takes_arguments(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|rest| rest.starts_with('('))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The text of a macro without parameters.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).filter(|rest| !rest.starts_with('(')).map(|text| text.trim())
    }

    /// Whether `name(…)` becomes something that does not call `name`.
    pub fn replaces_calls_of(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|rest| rest.starts_with('(') && tokens(rest).all(|token| token != name))
    }

    /// `input` with its macros expanded as C's preprocessor would, or why it cannot be.
    pub fn expand(&self, input: &[impl AsRef<str>]) -> Result<Vec<String>, String> {
        let input = input.iter().map(|text| Token::new(text.as_ref(), true)).collect();
        let output = Expander { macros: self, active: Vec::new(), spent: 0, depth: 0 }.expand(input)?;
        Ok(output.into_iter().map(|token| token.text).collect())
    }

    /// The same for a text, whose spacing shows where a macro makes a string of it.
    pub fn expand_text(&self, text: &str) -> Result<Vec<String>, String> {
        let output = Expander { macros: self, active: Vec::new(), spent: 0, depth: 0 }.expand(Token::all(text))?;
        Ok(output.into_iter().map(|token| token.text).collect())
    }
}

#[derive(Clone)]
struct Token {
    text: String,
    follows_space: bool,
    /// Whether it was met inside the macro of its own name, and so is never expanded.
    is_final: bool,
}

impl Token {
    fn new(text: &str, follows_space: bool) -> Self {
        Self { text: text.into(), follows_space, is_final: false }
    }

    fn all(text: &str) -> Vec<Self> {
        let mut rest = text;
        let token = |text: &str| {
            let token = Self::new(text, rest.starts_with(char::is_whitespace));
            rest = &rest.trim_start()[text.len()..];
            token
        };
        tokens(text).map(token).collect()
    }
}

struct Expander<'a> {
    macros: &'a Macros,
    /// The macros whose replacements are being read, outermost first.
    active: Vec<&'a str>,
    spent: usize,
    depth: usize,
}

/// What is still to be read, last first. `None` is the end of the innermost active macro's replacement.
type Input = Vec<Option<Token>>;

impl Expander<'_> {
    fn expand(&mut self, input: Vec<Token>) -> Result<Vec<Token>, String> {
        let (mut input, mut output): (Input, Vec<Token>) = (input.into_iter().rev().map(Some).collect(), Vec::new());
        while let Some(token) = self.take(&mut input) {
            let next = input.iter().rev().flatten().next().map_or("", |next| &next.text);
            // The parts of `module::name` are not this module's.
            let is_free = !token.is_final && next != "::" && output.last().is_none_or(|last| last.text != "::");
            let found = self.macros.0.get_key_value(&token.text).filter(|_| is_free);
            let (name, mut replacement) = match found.map(|(name, text)| (name, text, text.strip_prefix('('))) {
                Some((name, text, None)) => (name, self.substitute(&Token::all(text), &HashMap::new())?),
                Some((name, _, Some(definition))) if next == "(" => {
                    let (parameters, text) = definition.split_once(')').unwrap_or_default();
                    let arguments = self.arguments(name, parameters, &mut input)?;
                    (name, self.substitute(&Token::all(text), &arguments)?)
                }
                _ => {
                    output.push(token);
                    continue;
                }
            };
            if let Some(first) = replacement.first_mut() {
                first.follows_space = token.follows_space;
            }
            self.active.push(name);
            input.push(None);
            input.extend(replacement.into_iter().rev().map(Some));
        }
        Ok(output)
    }

    fn take(&mut self, input: &mut Input) -> Option<Token> {
        loop {
            match input.pop()? {
                Some(token) => {
                    return Some(Token { is_final: token.is_final || self.active.contains(&&*token.text), ..token });
                }
                None => _ = self.active.pop(),
            }
        }
    }

    /// Takes the bracketed arguments of a use of the macro `name`, and gives each to its parameter.
    fn arguments<'p>(
        &mut self,
        name: &str,
        parameters: &'p str,
        input: &mut Input,
    ) -> Result<HashMap<&'p str, Vec<Token>>, String> {
        let mut parameters: Vec<_> = parameters.split_terminator(',').map(str::trim).collect();
        let rest = parameters.pop_if(|last| last.ends_with("...")).map(|last| last.trim_end_matches("...").trim());
        let (mut arguments, mut depth, wanted) = (vec![Vec::new()], 0, parameters.len());
        self.take(input);
        loop {
            let token = self.take(input).ok_or_else(|| format!("the arguments of {name} have no closing bracket"))?;
            depth += i32::from(token.text == "(") - i32::from(token.text == ")");
            if depth < 0 {
                break;
            } else if token.text == "," && depth == 0 && (rest.is_none() || arguments.len() <= wanted) {
                arguments.push(Vec::new());
            } else if let Some(argument) = arguments.last_mut() {
                argument.push(token);
            }
        }
        let given = if wanted == 0 && arguments.len() == 1 && arguments[0].is_empty() { 0 } else { arguments.len() };
        if given < wanted || given > wanted && rest.is_none() {
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(format!("the macro {name} takes {wanted} argument{plural}, not {given}"));
        }
        parameters.extend(rest.map(|rest| if rest.is_empty() { "__VA_ARGS__" } else { rest }));
        arguments.resize(parameters.len(), Vec::new());
        Ok(parameters.into_iter().zip(arguments).collect())
    }

    /// A macro's text with its arguments put in, and `#` and `##` carried out.
    fn substitute(&mut self, text: &[Token], arguments: &HashMap<&str, Vec<Token>>) -> Result<Vec<Token>, String> {
        self.depth += 1;
        let words: Vec<_> = text.iter().map(|token| &*token.text).collect();
        // `joinable` says that the last token of the output is the left side of a `##`.
        let (mut output, mut at, mut joinable) = (Vec::<Token>::new(), 0, false);
        while at < text.len() {
            if self.spent > MOST_TOKENS || self.depth > DEEPEST {
                return Err("this macro expands to too much, or nests too deep".into());
            }
            let joins_last = words[at] == "##" && at + 1 < text.len();
            at += usize::from(joins_last);
            let (first, next) = (at, words.get(at + 1).copied().unwrap_or_default());
            let mut piece = match (words[at], arguments.get(words[at])) {
                ("#", _) if let Some(argument) = arguments.get(next) => {
                    at += 1;
                    vec![Token::new(&quoted(argument), false)]
                }
                ("__VA_OPT__", _) if next == "(" => {
                    at += group(&words[at + 1..]);
                    let has_more = arguments.get("__VA_ARGS__").is_some_and(|more| !more.is_empty());
                    self.substitute(text.get(first + 2..at).filter(|_| has_more).unwrap_or_default(), arguments)?
                }
                (_, Some(argument)) if joins_last || next == "##" => argument.clone(),
                (_, Some(argument)) => self.expand(argument.clone())?,
                (_, None) => vec![text[at].clone()],
            };
            at += 1;
            // `#` and `##` can double the length of one token again and again.
            self.spent += 1 + piece.iter().map(|token| 1 + token.text.len() / BYTES_PER_TOKEN).sum::<usize>();
            let is_empty = piece.is_empty();
            match (output.last_mut().filter(|_| joins_last && joinable), piece.first_mut()) {
                // GNU's `, ## __VA_ARGS__` drops the comma if nothing follows, and joins nothing.
                (Some(last), None) if last.text == "," => _ = output.pop(),
                (Some(last), Some(_)) if last.text != "," => {
                    *last = Token::new(&format!("{}{}", last.text, piece.remove(0).text), last.follows_space);
                }
                (_, Some(token)) => token.follows_space = text[first].follows_space,
                _ => {}
            }
            joinable = !is_empty || joins_last && joinable;
            output.extend(piece);
        }
        self.depth -= 1;
        Ok(output)
    }
}

/// The string literal that `#` makes of an argument.
fn quoted(argument: &[Token]) -> String {
    let mut text = String::new();
    for token in argument {
        if token.follows_space && !text.is_empty() {
            text.push(' ');
        }
        text += &token.text.replace('\\', "\\\\").replace('"', "\\\"");
    }
    format!("\"{text}\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(definitions: &[&str], text: &str) -> Result<String, String> {
        let definitions: String = definitions.iter().map(|definition| format!("#define {definition}\n")).collect();
        Macros::parse(&definitions).expand_text(text).map(|tokens| tokens.concat())
    }

    /// The expected texts are what the host's `cpp` gives.
    #[test]
    fn expansion_follows_the_rules_of_c() {
        let cases: &[(&[&str], &str, &str)] = &[
            (&["SUM 2+3"], "SUM*2", "2+3*2"),
            (&["ALIAS TWICE", "TWICE(x) (x+x)"], "ALIAS(1)", "(1+1)"),
            (&["F(x) [x]"], "F + F(F((1,2)))", "F+[[(1,2)]]"),
            (&["a a+b", "b a"], "a", "a+a"),
            (&["ID(x) x", "n n+1"], "ID(ID(n))", "n+1"),
            (&["f(a) a*g", "g(a) f(a)"], "f(2)(9)", "2*9*g"),
            (&["S(x) #x", "X(x) S(x)", "V 1. 2"], "X(V) S(V+ \"a\")", r#""1. 2""V+ \"a\"""#),
            (&["CAT(a,b,c) 0+a ## b ## c", "P1 7"], "CAT(P,,1) CAT(,,2) CAT(,,)", "0+70+20+"),
            (&["N P ## 1", "P1 7"], "N", "7"),
            (&["THIRD(a,b,c,...) c", "COUNT(...) THIRD(__VA_ARGS__,2,1,0)"], "COUNT(x) COUNT(x,y)", "12"),
            (&["L(f,...) f(0 __VA_OPT__(,) __VA_ARGS__)"], "L(g) L(g,1,2)", "g(0)g(0,1,2)"),
            (&["L(f,more...) f(0, ## more)"], "L(g) L(g,1)", "g(0)g(0,1)"),
            (&["NONE() 5"], "NONE()", "5"),
        ];
        for (definitions, text, expected) in cases {
            assert_eq!(expand(definitions, text).as_deref(), Ok(*expected), "{text}");
        }
    }

    #[test]
    fn a_bad_use_is_an_error() {
        assert_eq!(expand(&["F(a,b) a"], "F(1)").unwrap_err(), "the macro F takes 2 arguments, not 1");
        assert_eq!(expand(&["F() 1"], "F(,)").unwrap_err(), "the macro F takes 0 arguments, not 2");
        assert!(expand(&["F(a) a"], "F(1").unwrap_err().contains("no closing bracket"));
        let nested = format!("{}1{}", "D(".repeat(40), ")".repeat(40));
        assert!(expand(&["D(a) a a"], &nested).unwrap_err().contains("too much"));
        assert!(expand(&["D(a) JOIN(a)", "JOIN(a) a ## a"], &nested).unwrap_err().contains("too much"));
    }
}
