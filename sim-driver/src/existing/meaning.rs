//! Whether an edit of a source can have changed the image.
//!
//! If it cannot, a build gives the same bytes, and there is no new image to commit along with the edit.

use std::collections::HashSet;
use std::sync::LazyLock;

use blessim_program::declarations::tokens;
use regex::bytes::{Captures, Regex};

static COMMENT_OR_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s-u)//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"#).expect("the pattern is valid")
});

/// Some C with a space for each comment, and with its continued lines joined.
pub fn without_comments(text: &[u8]) -> String {
    let kept = COMMENT_OR_TEXT
        .replace_all(text, |found: &Captures| found.get(1).map_or(&b" "[..], |it| it.as_bytes()).to_vec());
    // Each byte stays itself, whatever the encoding.
    let text: String =
        kept.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&kept).iter().map(|&byte| char::from(byte)).collect();
    text.replace('\r', "").replace("\\\n", "")
}

/// The tokens of each directive, and of each declaration or definition at file scope.
fn parts(text: &str) -> Vec<Vec<&str>> {
    let (mut parts, mut open, mut depth) = (Vec::new(), Vec::new(), 0);
    for line in text.lines() {
        if line.trim_start().starts_with('#') && open.is_empty() {
            let mut part: Vec<_> = tokens(line).collect();
            // In `#define A(x)`, unlike in `#define A (x)`, the bracket opens the parameters.
            if let ["#", "define", name, "(", ..] = part[..]
                && line.split_once('(').is_some_and(|(head, _)| head.ends_with(name))
            {
                part.push("with parameters");
            }
            parts.push(part);
            continue;
        }
        for token in tokens(line) {
            open.push(token);
            depth += i32::from(token == "{") - i32::from(token == "}");
            if depth == 0 && matches!(token, ";" | "}") {
                parts.push(std::mem::take(&mut open));
            }
        }
    }
    parts.push(open);
    parts
}

/// Whether a part only declares a name that `is_used` denies.
fn is_idle(part: &[&str], is_used: &dyn Fn(&str) -> bool) -> bool {
    let before = |ends: &[&str]| part.windows(2).find(|pair| ends.contains(&pair[1])).map(|pair| pair[0]);
    let name = match part {
        ["#", "define", name, ..] => Some(*name),
        _ if part.contains(&"=") || part.contains(&"{") || declares_several(part) => None,
        ["extern" | "typedef", ..] => before(&["(", "[", ";"]),
        [.., ")", ";"] => before(&["("]).filter(|&name| name != part[0]),
        _ => None,
    };
    // The compiler and its own headers read such names, and those are not among the sources.
    name.is_some_and(|name| !name.starts_with('_') && name != "NDEBUG" && !is_used(name))
}

/// Whether a declaration has a comma outside its brackets.
fn declares_several(part: &[&str]) -> bool {
    let mut depth = 0;
    part.iter().any(|&token| {
        depth += i32::from(token == "(") - i32::from(token == ")");
        depth == 0 && token == ","
    })
}

/// Whether two versions of a file differ in more than comments, spacing and names that nothing uses.
/// `sources` are the present texts of all the image's files, this one included.
pub fn may_differ(old: &[u8], new: &[u8], sources: &[Vec<u8>]) -> bool {
    let [old, new] = [old, new].map(without_comments);
    let [old, new] = [parts(&old), parts(&new)];
    if old == new {
        return false;
    }
    let sources: Vec<_> = sources.iter().map(|text| without_comments(text)).collect();
    let (mut once, mut twice) = (HashSet::new(), HashSet::new());
    for token in sources.iter().flat_map(|text| text.lines()).flat_map(tokens) {
        if !once.insert(token) {
            twice.insert(token);
        }
    }
    let declared_now = |name: &str| new.iter().flatten().any(|token| *token == name);
    // `PIN_ ## n` uses `PIN_LED` without naming it.
    let may_be_pasted = |name: &str| {
        let halves = || (1..name.len()).filter_map(|at| name.split_at_checked(at));
        once.contains("##")
            && halves().any(|(start, _)| once.contains(start))
            && halves().any(|(_, end)| once.contains(end))
    };
    let is_used =
        |name: &str| twice.contains(name) || once.contains(name) && !declared_now(name) || may_be_pasted(name);
    old.iter().filter(|part| !is_idle(part, &is_used)).ne(new.iter().filter(|part| !is_idle(part, &is_used)))
}

/// Whether two versions of a file in an unknown language differ in more than spacing and blank lines.
pub fn has_other_words(old: &[u8], new: &[u8]) -> bool {
    fn lines(text: &[u8]) -> impl Iterator<Item = Vec<&[u8]>> {
        let lines = text.split(|&byte| byte == b'\n').map(|line| line.split(u8::is_ascii_whitespace));
        lines.map(|words| Vec::from_iter(words.filter(|word| !word.is_empty()))).filter(|words| !words.is_empty())
    }
    lines(old).ne(lines(new))
}

/// Each line of a makefile, with the recipe under it. Comments and lists of phony targets are left out.
fn makefile_parts(text: &[u8]) -> Vec<String> {
    let mut parts = Vec::<String>::new();
    let text = String::from_utf8_lossy(text).replace('\r', "").replace("\\\n", " ");
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#')) {
        let words = line.split_whitespace().collect::<Vec<_>>().join(" ");
        match parts.last_mut() {
            Some(rule) if line.starts_with('\t') => *rule += &format!("\n{words}"),
            _ => parts.push(words),
        }
    }
    parts.retain(|part| !part.starts_with(".PHONY"));
    parts
}

/// Whether two versions of a makefile differ in more than comments, spacing and new rules such as that of `make flash`.
pub fn may_build_otherwise(old: &[u8], new: &[u8]) -> bool {
    let (old, mut new) = (makefile_parts(old), makefile_parts(new));
    let is_in_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
    let known: HashSet<_> = old.iter().flat_map(|part| part.split(|c| !is_in_name(c))).collect();
    let mut follows_rule = false;
    new.retain(|part| {
        let Some((target, _)) = part.split_once(':').filter(|(_, rest)| !rest.starts_with(['=', ':'])) else {
            return true;
        };
        // The first rule is the one that plain `make` makes.
        let is_idle = follows_rule && target.trim().chars().all(is_in_name) && !known.contains(target.trim());
        follows_rule = true;
        !is_idle
    });
    old != new
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_can_reach_the_build_counts() {
        let old = "FLAGS := -DA=1\nall: fw.ihx\nfw.ihx: fw.c\n\tsdcc $(FLAGS) $<\n";
        for (from, to, differs) in [
            ("all:", "# The default.\n.PHONY: all\nall:  ", false),
            ("$<\n", "$<\nflash: fw.ihx\n\tstcgal $<\n", false),
            ("A=1", "A=2", true),
            ("$<\n", "$<\nMORE:=1\n", true),
            ("$<\n", "$<\n\tpatch $@\n", true),
            ("$<\n", "$<\nall: FLAGS += -DB\n", true),
            ("all:", "other: fw.c\nall:", true),
        ] {
            assert_eq!(may_build_otherwise(old.as_bytes(), old.replace(from, to).as_bytes()), differs, "{to}");
        }
    }

    #[test]
    fn a_script_has_no_comments_of_c() {
        let old = "rm obj/*\nsdcc -DM=0 main.c\nrm obj/*/x\n";
        for (from, to, differs) in [("\n", " \r\n\n", false), ("M=0", "M=1", true), ("*\n", "* ", true)] {
            assert_eq!(has_other_words(old.as_bytes(), old.replace(from, to).as_bytes()), differs, "{to}");
        }
    }

    #[test]
    fn only_what_can_reach_the_code_counts() {
        let old = "#define LIMIT 5\n#define SPARE 1\nstruct s { char a; };\nchar *url = \"a//b\";\nint f(int);\n";
        for (from, to, differs) in [
            ("LIMIT 5", "LIMIT   5 /* was 4 */ // really", false),
            ("\n", "\r\n", false),
            ("SPARE 1", "SPARE 2", false),
            ("#define SPARE 1\n", "", false),
            ("int f(int);", "int f(int);\nvoid g(void);\nextern char h[2];", false),
            ("LIMIT 5", "LIMIT 6", true),
            ("#define LIMIT 5\n", "", true),
            ("char a;", "char a, b;", true),
            ("a//b", "a//c", true),
            ("int f(int);", "int f(long);", true),
            ("int f(int);", "int f(int);\nchar unused;", true),
        ] {
            let new = old.replace(from, to);
            let sources = [new.clone().into(), b"int main(void) { return f(LIMIT); }".to_vec()];
            assert_eq!(may_differ(old.as_bytes(), new.as_bytes(), &sources), differs, "{to}");
        }
    }

    #[test]
    fn a_name_may_matter_although_no_source_repeats_it() {
        let main = b"#define PIN(n) PIN_ ## n\nint main(void) { return PIN(LED) + used + CALL(1); }";
        for (old, new, differs) in [
            ("#define PIN_LED 1", "#define PIN_LED 2", true),
            ("#define PIN_KEY 1", "#define PIN_KEY 2", false),
            ("", "#define NDEBUG", true),
            ("extern char used, spare;", "extern long used, spare;", true),
            ("#define CALL(x) f", "#define CALL (x) f", true),
        ] {
            assert_eq!(may_differ(old.as_bytes(), new.as_bytes(), &[new.into(), main.into()]), differs, "{new}");
        }
    }
}
