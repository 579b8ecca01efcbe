//! What git knows of a file. Outside a repository, or without git, that is nothing.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use super::dates::modified;

/// The seconds that may lie between a move of `HEAD` and the files that it writes.
const CHECKING_OUT: u64 = 3;
/// The same for a clone, which writes every file.
const CLONING: u64 = 60;

/// What git prints when it is run in the folder of `file`.
fn git(file: &Path, arguments: &[&dyn AsRef<OsStr>]) -> Option<Vec<u8>> {
    let mut command = Command::new("git");
    command.args(["--no-optional-locks", "--literal-pathspecs"]).args(arguments.iter().map(|it| it.as_ref()));
    command.current_dir(file.parent()?).output().ok().filter(|output| output.status.success()).map(|it| it.stdout)
}

/// The one line that it prints.
fn git_line(file: &Path, arguments: &[&dyn AsRef<OsStr>]) -> Option<String> {
    Some(String::from_utf8(git(file, arguments)?).ok()?.trim().into())
}

/// Whether a file is as the last commit has it.
pub fn is_committed(file: &Path) -> bool {
    git(file, &[&"status", &"--porcelain", &"--untracked-files=all", &"--ignored", &"--", &file])
        .is_some_and(|changes| changes.is_empty())
}

/// Whether a file is what the last commit gives, once git has converted its line ends as it is set to.
pub fn is_unchanged(file: &Path) -> bool {
    git(file, &[&"diff", &"--quiet", &"HEAD", &"--", &file]).is_some()
}

/// Whether a file is in a repository in which git, here or on another machine, may convert its line ends.
pub fn may_convert(file: &Path) -> bool {
    git(file, &[&"check-attr", &"text", &"--", &file]).is_some_and(|said| !said.trim_ascii().ends_with(b": unset"))
}

/// The last commit that changed any of some files.
pub fn last_commit(files: &[PathBuf]) -> Option<String> {
    commits(files, "-1", "HEAD")
}

/// The commits after one that changed any of some files, the oldest first.
pub fn commits_after(files: &[PathBuf], commit: &str) -> Vec<String> {
    commits(files, "--reverse", &format!("{commit}..HEAD")).unwrap_or_default().lines().map(String::from).collect()
}

/// Those in a range that changed any of some files, one on each line.
fn commits(files: &[PathBuf], option: &str, range: &str) -> Option<String> {
    let mut arguments: Vec<&dyn AsRef<OsStr>> = vec![&"rev-list", &option, &range, &"--"];
    arguments.extend(files.iter().map(|file| file as &dyn AsRef<OsStr>));
    git_line(files.first()?, &arguments)
}

/// The files of a commit that the work tree at `root` no longer has under the same path, by their paths from there.
pub fn deleted_since(root: &Path, commit: &str) -> Vec<String> {
    let names =
        git(&root.join(".git"), &[&"diff", &"--name-only", &"-z", &"--no-renames", &"--diff-filter=D", &commit, &"--"]);
    let names = String::from_utf8_lossy(&names.unwrap_or_default()).into_owned();
    // Git also lists a file that is still there, and that it has been told to forget.
    names.split_terminator('\0').filter(|name| !root.join(name).exists()).map(String::from).collect()
}

/// The commit that the repository of `file` was at when that of `outer` was at `commit`. For a file of a submodule, that
/// is another commit. Nothing, if the first repository was no part of the second.
pub fn matching_commit(file: &Path, outer: &Path, commit: &str) -> Option<String> {
    let root_of = |file: &Path| git_line(file, &[&"rev-parse", &"--show-toplevel"]).map(PathBuf::from);
    let root = root_of(file)?;
    if root == root_of(outer)? {
        return Some(commit.into());
    }
    let above = matching_commit(&root, outer, commit)?;
    git_line(&root, &[&"rev-parse", &"--verify", &format!("{above}:./{}", root.file_name()?.to_str()?)])
}

/// Whether a commit is where the history of a shallow clone ends. It then seems to have added every file.
pub fn is_cut_at(file: &Path, commit: &str) -> bool {
    git(file, &[&"rev-parse", &"--is-shallow-repository"]).is_some_and(|said| said.starts_with(b"true"))
        && git(file, &[&"rev-parse", &"--verify", &format!("{commit}^")]).is_none()
}

/// The last commit that `HEAD` has in common with a branch or a commit, in the repository that a file is in.
pub fn fork_point(file: &Path, reference: &str) -> Option<String> {
    git_line(file, &[&"merge-base", &"--end-of-options", &reference, &"HEAD"])
}

/// A file as a commit has it.
pub fn contents(file: &Path, commit: &str) -> Option<Vec<u8>> {
    contents_in(file.parent()?, file.file_name()?.to_str()?, commit)
}

/// The same for a path from a folder. Of that path, nothing need be left.
pub fn contents_in(folder: &Path, name: &str, commit: &str) -> Option<Vec<u8>> {
    git(&folder.join(".git"), &[&"cat-file", &"blob", &format!("{commit}:./{name}")])
}

/// The commits that the work tree has been at, newest first.
pub struct Moves(Vec<Move>);

struct Move {
    commit: String,
    second: u64,
    /// Such as `clone`, `checkout` or `commit`.
    action: String,
}

fn second_of(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

impl Moves {
    /// Those of the repository that a file is in.
    pub fn around(file: &Path) -> Self {
        let log = git(file, &[&"log", &"--walk-reflogs", &"--date=unix", &"--format=%H %gd %gs", &"HEAD"]);
        let parse = |line: &str| {
            let (commit, rest) = line.split_once(" HEAD@{")?;
            let (second, action) = rest.split_once("} ")?;
            Some(Move { commit: commit.into(), second: second.parse().ok()?, action: action.into() })
        };
        Self(String::from_utf8_lossy(&log.unwrap_or_default()).lines().filter_map(parse).collect())
    }

    /// Whether a file has its date from one of them. A reset is left out, as it may have undone an edit that was built.
    pub fn have_dated(&self, file: &Path) -> bool {
        let Some(date) = modified(file).map(second_of) else { return false };
        let is_cause = |(n, it): (usize, &Move)| {
            let time = if n + 1 == self.0.len() { CLONING } else { CHECKING_OUT };
            let writes_files = !it.action.starts_with("commit") && !it.action.starts_with("reset");
            writes_files && (it.second.saturating_sub(CHECKING_OUT)..=it.second + time).contains(&date)
        };
        self.0.iter().enumerate().any(is_cause)
    }

    /// The commits that the work tree may have been at, as moves are dated to the second. Before the first, it is that one.
    pub fn commits_at(&self, time: SystemTime) -> impl Iterator<Item = &str> {
        let second = second_of(time);
        let before = self.0.iter().find(|it| it.second < second).or(self.0.last());
        self.0.iter().filter(move |it| it.second == second).chain(before).map(|it| it.commit.as_str())
    }
}
