//! Asking make how it compiles each source. A Makefile leaves no `compile_commands.json`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use blessim_program::project::Compilation;

use crate::files::extension;
use crate::plan::BuildCommand;
use crate::process;

const TIMEOUT: Duration = Duration::from_secs(20);
const OUTPUT_CAP: u64 = 64 << 20;

/// The commands of a build from scratch, each with the folder that it runs in.
#[derive(Default)]
pub struct DryRun(Vec<(PathBuf, Vec<String>)>);

impl DryRun {
    /// They are known only if the build is one call of make. Nothing is built.
    pub fn of(build: &BuildCommand) -> Self {
        let is_one_call = !build.text.contains([';', '&', '|', '<', '>', '`', '$', '\n']);
        let words = blessim_host::split_words(&build.text).filter(|_| is_one_call).unwrap_or_default();
        let Some((make, arguments)) =
            words.split_first().filter(|(first, _)| ["make", "gmake"].contains(&first.as_str()))
        else {
            return Self::default();
        };
        let mut command = Command::new(make);
        command.args(["--dry-run", "--always-make", "--keep-going", "--print-directory"]).args(arguments).arg("-j1");
        let finished = process::run(command.env("LC_ALL", "C").current_dir(&build.folder), TIMEOUT, OUTPUT_CAP);
        finished
            .map(|finished| Self::read(&String::from_utf8_lossy(&finished.stdout), &build.folder))
            .unwrap_or_default()
    }

    fn read(output: &str, top: &Path) -> Self {
        let (mut folders, mut commands) = (Vec::<PathBuf>::new(), Vec::new());
        for line in output.replace("\\\n", " ").lines() {
            if let Some((_, folder)) = line.split_once(": Entering directory ") {
                folders.push(folder.trim_matches(['\'', '`']).into());
            } else if line.contains(": Leaving directory ") {
                folders.pop();
            } else {
                let mut folder = folders.last().map_or(top, PathBuf::as_path).to_owned();
                let words = blessim_host::split_words(&line.replace("; ", " ; ")).unwrap_or_default();
                for command in words.split(|word| ["&&", "||", ";", "|"].contains(&word.as_str())) {
                    match command {
                        [cd, to] if cd == "cd" => folder.push(to),
                        [first, ..] if !["echo", "printf"].contains(&first.as_str()) => {
                            commands.push((folder.clone(), command.into()))
                        }
                        _ => {}
                    }
                }
            }
        }
        Self(commands)
    }

    /// The folder and the words of each.
    pub fn commands(&self) -> impl Iterator<Item = (&Path, &[String])> {
        self.0.iter().map(|(folder, words)| (&**folder, &words[..]))
    }

    /// Those that compile or link with SDCC. A tool such as `ccache` may stand before its name.
    pub fn calls_of_sdcc(&self) -> impl Iterator<Item = Compilation> {
        let is_sdcc =
            |word: &String| Path::new(word).file_stem().is_some_and(|name| name.to_string_lossy().ends_with("sdcc"));
        self.commands().filter_map(move |(folder, words)| {
            let arguments = &words[words.iter().take(2).position(is_sdcc)? + 1..];
            let is_redirection = |word: &String| word.trim_start_matches(['1', '2', '&']).starts_with('>');
            let arguments = arguments.split(is_redirection).next()?;
            if arguments.iter().any(|word| ["-E", "-M", "-MM"].contains(&word.as_str())) {
                return None;
            }
            let file = arguments.iter().find(|word| !word.starts_with('-') && extension(word) == "c");
            Some(Compilation { folder: folder.into(), file: file.map(PathBuf::from), arguments: arguments.into() })
        })
    }

    /// Those of them that compile a source.
    pub fn compilations(&self) -> Vec<Compilation> {
        self.calls_of_sdcc().filter(|call| call.file.is_some()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_source_is_found_with_its_folder_and_its_flags() {
        let output = "\
make: Entering directory '/p'
echo sdcc quiet.c
sdcc -M src/a.c > a.d
mkdir -p b; sdcc -DNAME='\"a b\"' \\
  -c src/a.c -o b/a.rel
make[1]: Entering directory '/p/lib'
cd uart && ccache /opt/bin/sdcc -I.. -c u.c 2> u.log
make[1]: Leaving directory '/p/lib'
gcc tool.c
sdcc main.c b/a.rel
sdcc b/a.rel
";
        let show = |it: Compilation| format!("{} {:?}", it.folder.join(it.file.unwrap()).display(), it.arguments[0]);
        let compilations = DryRun::read(output, Path::new("/")).compilations();
        assert_eq!(compilations[1].arguments, ["-I..", "-c", "u.c"]);
        let found: Vec<_> = compilations.into_iter().map(show).collect();
        assert_eq!(found, [r#"/p/src/a.c "-DNAME=\"a b\"""#, r#"/p/lib/uart/u.c "-I..""#, r#"/p/main.c "main.c""#]);
    }
}
