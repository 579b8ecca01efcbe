//! Keeping what goes into a baseline the same on every system: the names of files, and the words for errors.

use std::io::{self, ErrorKind};
use std::path::{Component, Path};

/// Why no file on Windows can have this relative path, if none can.
pub fn why_windows_forbids(path: &Path) -> Option<String> {
    path.components().find_map(|part| {
        let Component::Normal(name) = part else { return None };
        let name = name.to_string_lossy();
        let stem = name.split('.').next().unwrap_or_default().trim_end();
        if let Some(character) = name.chars().find(|&it| it < ' ' || r#"<>:"\|?*"#.contains(it)) {
            Some(format!("Windows allows no {character:?} in a name"))
        } else if name.ends_with(['.', ' ']) {
            Some("Windows allows no dot or space at the end of a name".into())
        } else {
            is_device(stem).then(|| format!("on Windows, `{stem}` is the name of a device"))
        }
    })
}

fn is_device(stem: &str) -> bool {
    matches!(
        stem.to_ascii_lowercase().as_bytes(),
        b"con" | b"prn" | b"aux" | b"nul" | [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']
    )
}

/// An error in the words that Linux has for it. Windows has others, and has them in the user's language.
pub fn describe_error(error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::NotFound => "No such file or directory (os error 2)".into(),
        ErrorKind::PermissionDenied => "Permission denied (os error 13)".into(),
        _ => error.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_forbids_devices_and_some_characters() {
        for name in
            ["aux", "logs/CON.txt", "com1.tar.gz", "nul .txt", "lpt9/a", "12:30", "a?", "a\tb", "end.", "end /a"]
        {
            assert!(why_windows_forbids(name.as_ref()).is_some(), "{name}");
        }
        for name in ["auxiliary", "a.con", "com10", "com", "../a b/µ@z80.txt", "./.hidden"] {
            assert_eq!(why_windows_forbids(name.as_ref()), None, "{name}");
        }
    }
}
