//! Files as they were saved on another machine: paths from Windows, and text in any encoding.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::{fs, io};

use blessim_core::image::read_file;
use encoding_rs::Encoding;

/// The text of a source file. Unless that is Unicode, its encoding is guessed.
pub fn read_source(path: &Path) -> io::Result<String> {
    Ok(decode(&read_source_bytes(path)?).into_owned())
}

/// The bytes of a source file, without a byte order mark. UTF-16 is turned into UTF-8.
pub(crate) fn read_source_bytes(path: &Path) -> io::Result<Vec<u8>> {
    read_file(path).map(without_mark)
}

/// The same for the contents of a file.
pub(crate) fn without_mark(bytes: Vec<u8>) -> Vec<u8> {
    match Encoding::for_bom(&bytes) {
        Some((encoding, _)) => encoding.decode(&bytes).0.into_owned().into(),
        None => bytes,
    }
}

/// Text in UTF-8, or else in the encoding that it looks most like.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map(Cow::from).unwrap_or_else(|_| {
        let mut detector = chardetng::EncodingDetector::new();
        detector.feed(bytes, true);
        detector.guess(None, false).decode(bytes).0
    })
}

/// What a relative path leads to from a folder, whatever its separators and the case of its letters.
pub fn find_in(folder: &Path, path: &str) -> Option<PathBuf> {
    let exact = folder.join(path.replace('\\', "/"));
    if exact.exists() {
        return Some(exact);
    }
    parts_of(path).try_fold(folder.to_owned(), |folder, name| {
        let exact = Some(folder.join(name)).filter(|path| path.exists());
        exact.or_else(|| entries_of(&folder).into_iter().find(|entry| is_named(entry, name)))
    })
}

/// The names between the separators of a path.
pub(crate) fn parts_of(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split(['/', '\\']).filter(|name| !matches!(*name, "" | "."))
}

/// Whether a path ends in a name, in any case.
pub(crate) fn is_named(path: &Path, name: &str) -> bool {
    path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name))
}

/// All that is in a folder, in order.
pub(crate) fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder.join(".")).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| folder.join(entry.file_name())).collect();
    paths.sort();
    paths
}

#[cfg(test)]
mod tests {
    use encoding_rs::{BIG5, EUC_KR, GBK, SHIFT_JIS, UTF_8, WINDOWS_1251, WINDOWS_1252};

    use super::*;

    #[test]
    fn the_encoding_of_a_source_is_told_from_its_comments() {
        for (encoding, comment) in [
            (GBK, "初始化定时器，每毫秒中断一次"),
            (BIG5, "初始化計時器，每毫秒中斷一次"),
            (SHIFT_JIS, "タイマーを初期化する"),
            (EUC_KR, "타이머를 초기화합니다"),
            (WINDOWS_1251, "настройка таймера и прерываний"),
            (WINDOWS_1252, "Zähler für die Größe zurücksetzen"),
            (UTF_8, "5 µs"),
        ] {
            let source = format!("TMOD = 1; // {comment}\r\n");
            assert_eq!(decode(&encoding.encode(&source).0), source);
        }
    }
}
