//! The symbols by which `--debug` marks lines, such as `C$util.h$3$1_0$4` and `A$main$120`.
//!
//! They are global and do not name their module, so two modules that include one header, or that
//! have files of one name, would not link. Each module's get a tag for the link, and lose it in the `.cdb`.
//! So does the debug symbol of a Z80 port, which is global although the port's own symbol is not.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

/// A pattern over bytes, in which `^` and `$` match at each line.
pub fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?m-u){text}")).expect("the pattern is valid")
}

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(S ([ACG])\$\S+)( Def\w+)"));
static ASSEMBLER_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^S A\$\S+ Def.*\n"));
static TAGGED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(L:([ACG])\$\S+)\$(compiled|written)[0-9]+(:.*\n?)"));
static IN_ASSEMBLY: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^\s*|\.globl\s+)C\$(\S+)(\$\d+\$\d+_\d+\$\d+)"));
static ODD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[^A-Za-z0-9_.]"));
static ESCAPED: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\$([0-9a-f]{2})"));

/// Tags the objects of one link.
#[derive(Default)]
pub struct Tagger {
    objects: usize,
    /// The value that each debug symbol of a global was first given.
    globals: HashMap<Vec<u8>, Vec<u8>>,
}

impl Tagger {
    /// One for objects that join so many which are tagged already.
    pub fn after(objects: usize) -> Self {
        Self { objects, ..Self::default() }
    }

    /// An object file in which the symbols that could collide end in a number of its own.
    pub fn tag(&mut self, object: &[u8], is_compiled: bool) -> Vec<u8> {
        self.objects += 1;
        let tag = format!("${}{}", if is_compiled { "compiled" } else { "written" }, self.objects);
        let tagged = |found: &Captures| {
            let (symbol, value) = (&found[1], &found[3]);
            let agrees = &found[2] == b"G" && self.globals.entry(symbol.into()).or_insert(value.into()) == value;
            [symbol, if agrees { b"" } else { tag.as_bytes() }, value].concat()
        };
        DEFINITION.replace_all(object, tagged).into()
    }
}

/// Whether an object file was compiled from C with `--debug`, for a `.cdb` or for DWARF.
pub fn has_debug_info(object: &[u8]) -> bool {
    object.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"S C$") || line.starts_with(b"A .debug_"))
}

/// An object without the symbols of the compiler's assembler text, which take most of the linker's time.
/// Relocations name symbols by their order, so each gives way to a mention of one that every object has.
pub fn without_assembler_lines(object: Vec<u8>) -> Vec<u8> {
    if has_debug_info(&object) { ASSEMBLER_LINE.replace_all(&object, b"S .__.ABS. Ref0\n").into() } else { object }
}

/// A `.cdb` with the records that SDCC would have written, but for those of the compiler's assembler text, which is not kept.
pub fn untag(cdb: &[u8]) -> Vec<u8> {
    let unescape =
        |found: &Captures| u8::from_str_radix(&String::from_utf8_lossy(&found[1]), 16).into_iter().collect::<Vec<_>>();
    let restore = |found: &Captures| match (&found[2], &found[3]) {
        (b"A", b"compiled") => Vec::new(),
        _ => [&ESCAPED.replace_all(&found[1], unescape), &found[4]].concat(),
    };
    TAGGED.replace_all(cdb, restore).into()
}

/// The compiler's assembler text with what no symbol can hold written as `$$` and two digits, if that changes it.
pub fn escape_file_names(assembly: &[u8]) -> Option<Vec<u8>> {
    let escaped = IN_ASSEMBLY.replace_all(assembly, |found: &Captures| {
        let file = ODD.replace_all(&found[2], |odd: &Captures| format!("$${:02x}", odd[0][0]));
        [&found[1], b"C$", &file, &found[3]].concat()
    });
    (*escaped != *assembly).then(|| escaped.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_and_an_escape_last_only_for_the_link() {
        assert_eq!(escape_file_names(b"\tC$a.c$3$1_0$4 ==.\n"), None);
        assert_eq!(escape_file_names(b"\tC$a+b.c$3$1_0$4 ==.\n").unwrap(), b"\tC$a$$2bb.c$3$1_0$4 ==.\n");
        let object = Tagger::default().tag(b"S G$f$0$0 Def0001\nS C$a$$2bb.c$3$1_0$4 Def0002\n", true);
        assert_eq!(object, b"S G$f$0$0 Def0001\nS C$a$$2bb.c$3$1_0$4$compiled1 Def0002\n");
        let cdb = b"L:A$a$9$compiled7:62\nL:C$a$$2bb.c$3$1_0$4$compiled7:62\nL:A$b$9$written8:70\nL:G$f$0$0:62\n";
        assert_eq!(untag(cdb), b"L:C$a+b.c$3$1_0$4:62\nL:A$b$9:70\nL:G$f$0$0:62\n");
    }
}
