//! Reading what the preprocessor has written.

use crate::files;

/// A line such as `# 1 "stdio.h" 1 3 4`: the next line is that line of that file. The flag 1 means that the file is
/// entered, and 3 that it is a system header. Since SDCC 4.3 it is `#line 1 "stdio.h" 3 4`, and never has the flag 1.
struct Marker {
    line: u64,
    path: String,
    /// Whether the file is entered here, by an `#include`.
    is_entered: bool,
    /// Whether it was found in a folder of system headers.
    is_system: bool,
}

fn marker(line: &[u8]) -> Option<Marker> {
    let is_directive = line.starts_with(b"#line ");
    let text = String::from_utf8_lossy(line.strip_prefix(b"# ").or(line.strip_prefix(b"#line "))?);
    let (line, rest) = text.split_once(" \"")?;
    let (path, flags) = rest.rsplit_once('"')?;
    let (is_entered, is_system) = (if is_directive { line == "1" } else { flags.contains('1') }, flags.contains('3'));
    Some(Marker { line: line.parse().ok()?, path: path.replace("\\\\", "/"), is_entered, is_system })
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n')
}

/// The paths of the files that were included, each with whether it is a system header.
pub fn headers(text: &[u8]) -> impl Iterator<Item = (String, bool)> {
    let mut markers = lines(text).filter_map(marker);
    let source = markers.next().map(|first| first.path).unwrap_or_default();
    markers
        .filter(move |marker| marker.is_entered && marker.path != source && !marker.path.starts_with('<'))
        .map(|marker| (marker.path, marker.is_system))
}

/// Shows each line that is not empty, with the path of its file and its number there.
pub fn each_line(text: &[u8], mut show: impl FnMut(&str, u64, &[u8])) {
    let (mut path, mut number) = (String::new(), 0);
    for line in lines(text) {
        if let Some(marker) = marker(line) {
            (path, number) = (marker.path, marker.line);
            continue;
        }
        if !line.trim_ascii().is_empty() {
            show(&path, number, line);
        }
        number = number.wrapping_add(1);
    }
}

/// A hash of all that reaches the object file: each line of code, its number and its file's name.
///
/// Folders and the definitions of macros do not, so tests that reach a source by different paths, or
/// define macros that it does not use, share its object.
pub fn code_hash(text: &[u8]) -> String {
    let mut parts = Vec::new();
    each_line(text, |path, number, line| {
        if !line.starts_with(b"#define ") && !line.starts_with(b"#undef ") {
            let file = path.rsplit('/').next().unwrap_or_default();
            parts.push([format!("{file}:{number}:").as_bytes(), line].concat());
        }
    });
    files::hash(parts).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_and_its_place_decide_an_object() {
        let original = code_hash(b"# 1 \"../a.c\"\n#define A 1\nchar *s = \"\xe9\";\n");
        assert_eq!(original, code_hash(b"# 1 \"<command-line>\"\n#define B\n# 2 \"../../a.c\"\nchar *s = \"\xe9\";\n"));
        assert_ne!(original, code_hash(b"# 1 \"../a.c\"\nchar *s = \"\xe9\";\n"));
        assert_ne!(original, code_hash(b"# 2 \"../b.c\"\nchar *s = \"\xe9\";\n"));
        assert_ne!(original, code_hash(b"# 2 \"../a.c\"\nchar *s = \"\xe8\";\n"));
    }

    #[test]
    fn headers_are_the_files_that_are_entered() {
        let text = b"# 1 \"a.c\"\n# 1 \"/usr/x.h\" 1 3 4\n# 2 \"a.c\" 2\n# 7 \"parser.y\"\n";
        assert_eq!(headers(text).collect::<Vec<_>>(), [("/usr/x.h".into(), true)]);
        let text = b"#line 0 \"a.c\"\n#line 1 \"a.c\"\n#line 1 \"x.h\"\n#line 2 \"a.c\"\n#line 7 \"parser.y\"\n";
        assert_eq!(headers(text).collect::<Vec<_>>(), [("x.h".into(), false)]);
    }
}
