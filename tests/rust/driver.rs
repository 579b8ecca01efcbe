//! The driver, judged from outside. Its messages are under baseline in tests/driver.

mod banks;
mod blessing;
mod blocks;
mod builds;
mod caching;
mod endings;
mod existing;
mod fuzzing;
mod hardware;
mod init;
mod insight;
mod library;
mod linking;
mod mutation;
mod portable;
mod release;
mod running;
mod scripts;
mod source;
mod verdicts;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A suite in a scratch folder, whose name has to be quoted.
struct Suite(tempfile::TempDir);

impl Suite {
    fn new() -> Self {
        Self(tempfile::Builder::new().prefix("a suite ").tempdir().unwrap())
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn put(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Every file under a folder.
    fn files(&self, folder: impl AsRef<Path>) -> BTreeMap<PathBuf, Vec<u8>> {
        let paths = fs::read_dir(self.path(folder)).unwrap().map(|entry| entry.unwrap().path());
        paths
            .flat_map(
                |path| if path.is_dir() { self.files(path) } else { [(path.clone(), fs::read(path).unwrap())].into() },
            )
            .collect()
    }

    /// Writes a shell script called `sdcc`, in which that name is the real one. Gives a `PATH` that finds it first.
    fn wrap_sdcc(&self, script: &str) -> String {
        let path = std::env::var("PATH").unwrap();
        self.put("bin/sdcc", format!("#!/bin/sh\nPATH='{path}'\n{script}\n"));
        fs::set_permissions(self.path("bin/sdcc"), PermissionsExt::from_mode(0o755)).unwrap();
        format!("{}:{path}", self.path("bin").display())
    }

    /// Runs commands that must succeed. `$ROOT` is the repository.
    #[track_caller]
    fn shell(&self, commands: &str) {
        let mut shell = Command::new("sh");
        shell.args(["-ec", commands]).current_dir(&self.0).stdin(Stdio::null()).env("ROOT", env!("CARGO_MANIFEST_DIR"));
        for role in ["AUTHOR", "COMMITTER"] {
            shell.env(format!("GIT_{role}_NAME"), "Test").env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        check(&mut shell, 0, "");
    }

    fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_blessim"));
        command.current_dir(&self.0).args(args.split_whitespace()).stdin(Stdio::null());
        command
    }

    /// Runs blessim, expects a status and some words, and gives all that it printed.
    #[track_caller]
    fn check(&self, args: &str, status: i32, words: &str) -> String {
        check(&mut self.command(args), status, words)
    }
}

#[track_caller]
fn check(command: &mut Command, status: i32, words: &str) -> String {
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.code() == Some(status) && said.contains(words), "{command:?}: {}\n{said}", output.status);
    said
}

/// An 8051 image that prints some text, and then runs some more code.
fn image(text: &str, end: &[u8]) -> String {
    let prints = text.bytes().flat_map(|byte| [0x74, b'p', 0xf0, 0x74, byte, 0xf0]);
    let code: Vec<_> = [0x90, 0xff, 0xff].into_iter().chain(prints).chain(end.iter().copied()).collect();
    let record = |(at, data): (usize, &[u8])| {
        let bytes = [&[data.len() as u8, (at >> 4) as u8, (at << 4) as u8, 0], data].concat();
        let sum = bytes.iter().fold(0u8, |sum, &byte| sum.wrapping_sub(byte));
        format!(":{}{sum:02X}\n", bytes.iter().map(|byte| format!("{byte:02X}")).collect::<String>())
    };
    code.chunks(16).enumerate().map(record).chain([":00000001FF\n".into()]).collect()
}

/// `sjmp .`
const REST: &[u8] = &[0x80, 0xfe];
