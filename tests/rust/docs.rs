//! Every example in the manual is run. docs/contributing.md lists the kinds of block.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::console::{Desk, Ran};
use crate::support::have;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The fenced blocks of a page: the line at which each starts, its info string and its text.
fn blocks(page: &str) -> Result<Vec<(usize, &str, String)>, String> {
    let (mut blocks, mut lines, mut before) = (Vec::new(), (1..).zip(page.lines()), "");
    while let Some((number, line)) = lines.next() {
        if let Some(info) = line.strip_prefix("```") {
            let text = lines.by_ref().map(|(_, line)| line).take_while(|line| *line != "```");
            blocks.push((number, info, text.map(|line| format!("{line}\n")).collect()));
        } else if before.is_empty() && line.starts_with("    ") || line.contains("```") || line.contains("~~~") {
            return Err(format!("{number}: a block needs a fence of backticks in the first column"));
        }
        before = line;
    }
    Ok(blocks)
}

/// Compares a text with what a page shows of it. `...` stands for any text, and on a line of its
/// own for any lines.
fn compare(text: &str, shown: &str) -> Result<(), String> {
    let pattern = shown.lines().map(|line| match line.trim() {
        "..." => "(.*\n)*".into(),
        _ => line.trim_end().split("...").map(regex::escape).collect::<Vec<_>>().join(".*") + " *\n",
    });
    let pattern = Regex::new(&format!("^{}$", pattern.collect::<String>())).unwrap();
    if pattern.is_match(text) { Ok(()) } else { Err(format!("the page shows\n{shown}but there is\n{text}")) }
}

/// Follows one page from top to bottom, in a scratch folder.
struct Reader {
    desk: Desk,
    /// Whether a file was saved after the last command.
    has_unused_file: bool,
}

impl Reader {
    /// Runs a command. It must print what is shown, if anything is, and fail only if that says so.
    fn run(&mut self, command: &str, input: &str, shown: &str) -> Result<(), String> {
        self.has_unused_file = false;
        self.desk.write(".command", format!("exec 2>&1; ROOT='{ROOT}'\n{command}"));
        let Ran { status, stdout, .. } = self.desk.run("sh -e .command", input);
        if !shown.is_empty() {
            compare(&stdout, shown)?;
        }
        match status == i32::from(shown.lines().any(|line| line.starts_with("FAIL"))) {
            true => Ok(()),
            false => Err(format!("`{command}` ended with {status}:\n{stdout}")),
        }
    }

    /// Runs the `$` lines, and types the `0>` lines into them. A console echoes what comes from a pipe.
    fn session(&mut self, text: &str) -> Result<(), String> {
        text.strip_prefix("$ ").ok_or("a session starts with `$`")?.split("\n$ ").try_for_each(|step| {
            let (command, rest) = step.split_once('\n').unwrap_or((step, ""));
            let input: Vec<_> = rest.lines().filter_map(|line| line.strip_prefix("0> ")).collect();
            let shown = if input.len() == rest.lines().count() { "" } else { rest };
            self.run(command, &input.join("\n"), &format!("\n{shown}").replace("\n0> ", "\n")[1..])
        })
    }

    fn save(&mut self, name: &str, text: &str) -> Result<(), String> {
        self.has_unused_file = true;
        fs::create_dir_all(self.desk.path(name).parent().unwrap()).unwrap();
        fs::write(self.desk.path(name), text).map_err(|error| error.to_string())
    }

    fn check(&mut self, info: &str, text: &str) -> Result<(), String> {
        match info.splitn(3, ' ').collect::<Vec<_>>()[..] {
            ["console"] => self.session(text),
            ["sh"] => text.lines().try_for_each(|line| match line.strip_prefix("make ") {
                Some(goals) => self.run(&format!("make -n -C \"$ROOT\" {goals}"), "", ""),
                None => Err(format!("`{line}` is not a command of make")),
            }),
            [_, "saved-as", rest] => match rest.split_once(" then ") {
                Some((name, command)) => self.save(name, text).and_then(|()| self.run(command, "", "")),
                None => self.save(rest, text),
            },
            ["diff", "applied-to", name] => {
                let side = |sign| text.lines().filter_map(|line| line.strip_prefix(sign)).collect::<Vec<_>>();
                let file = self.desk.read(name);
                let (head, tail) = file.split_once(&side('-').join("\n")).ok_or("the old lines are not there")?;
                self.save(name, &format!("{head}{}{tail}", side('+').join("\n")))
            }
            [_, "input-to", command] => self.run(command, text, ""),
            [_, "output-of", command] => self.run(command, "", text),
            [_, "part-of", name] => {
                let file = fs::read_to_string(Path::new(ROOT).join(name)).map_err(|error| error.to_string())?;
                compare(&file, &format!("...\n{text}...\n"))
            }
            _ => Err(format!("no test covers a block of the kind `{info}`")),
        }
    }
}

/// Checks a page, in a folder that the shell script `setup` has prepared.
fn follow(page: &str, setup: &str) -> Result<(), String> {
    let mut reader = Reader { desk: Desk::new(), has_unused_file: false };
    reader.run(setup, "", "").map_err(|error| format!(" its setup failed: {error}"))?;
    for (line, info, text) in blocks(page)? {
        reader.check(info, &text).map_err(|error| format!("{line}: {error}"))?;
    }
    if reader.has_unused_file { Err(" no command follows the last file".into()) } else { Ok(()) }
}

fn pages() -> Vec<PathBuf> {
    let folders = [PathBuf::from(ROOT), Path::new(ROOT).join("docs")];
    let files = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap()).map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|end| end == "md")).collect()
}

fn setup(page: &Path) -> String {
    let script = Path::new(ROOT).join("tests/_docs").join(page.with_extension("sh").file_name().unwrap());
    fs::read_to_string(script).unwrap_or_default()
}

#[test]
fn examples_run() {
    if !have("sdcc") {
        return;
    }
    // The references have tests of their own, and the architecture's one block is a picture.
    let pages = pages()
        .into_iter()
        .filter(|page| !["commands.md", "parts.md", "ARCHITECTURE.md"].iter().any(|name| page.ends_with(name)));
    let only = std::env::var("BLESSIM_PAGE").ok();
    let pages: Vec<_> = pages.filter(|page| only.as_ref().is_none_or(|name| page.ends_with(name))).collect();
    assert!(!pages.is_empty(), "BLESSIM_PAGE must be the name of a page, such as boards.md");
    let failures = pages.into_iter().filter_map(|page| {
        let error = follow(&fs::read_to_string(&page).unwrap(), &setup(&page)).err()?;
        Some(format!("{}:{error}", page.display()))
    });
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn examples_of_settings_are_accepted() {
    let (desk, page) = (Desk::new(), fs::read_to_string(Path::new(ROOT).join("docs/settings.md")).unwrap());
    let tables = page.split("| Key | Example | Meaning |\n|---|---|---|\n").skip(1);
    let rows: Vec<_> = tables.flat_map(|table| table.lines().take_while(|row| !row.is_empty())).collect();
    assert!(!rows.is_empty());
    fs::create_dir_all(desk.path("tests/s51/t")).unwrap();
    desk.write("blessim.toml", "[config.small]\nmcu = 's51'");
    desk.run("sh", "mkdir src build; touch src/a.c build/fw.ihx tests/s51/t/main.c tests/s51/t/kit.toml").shows(&[]);
    for row in rows {
        let cells: Vec<_> = row.split('`').collect();
        desk.write("tests/s51/t/test.toml", format!("{} = {}", cells[1], cells[3]));
        desk.run("blessim test --list", "").shows(&["s51/t"]);
    }
    desk.write("tests/s51/t/test.toml", "limit = 'soon'");
    assert_ne!(desk.run("blessim test --list", "").status, 0);
}

#[test]
fn wrong_examples_fail() {
    assert_eq!(follow("```console\n$ echo one two; echo three\none ...\n...\n```\n", ""), Ok(()));
    for page in [
        "```\nrun\n```",
        "Text\n\n    run",
        "```console\n$ echo one\ntwo\n```",
        "```console\n$ echo one; echo two\none\n```",
        "```console\n$ echo FAILED\nFAILED\n```",
        "```console\n$ blessim s51\n0> no such command\n```",
        "```text input-to blessim s51\nno such command\n```",
        "```text part-of Cargo.toml\n[no such table]\n```",
        "```c saved-as unused.c\n```",
        "```sh\nmake no-such-goal\n```",
    ] {
        assert!(follow(page, "").is_err(), "{page}");
    }
}

#[test]
fn links_lead_somewhere() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for page in pages() {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |wanted: regex::Match| {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            assert!(target.exists() && found.get(2).is_none_or(has_heading), "{}: {}", page.display(), &found[0]);
        }
    }
}

#[test]
fn reference_pages_are_up_to_date() {
    for (name, page) in
        [("commands.md", blessim_console::reference()), ("parts.md", blessim_parts::manual::reference())]
    {
        let path = Path::new(ROOT).join("docs").join(name);
        if std::env::var_os("BLESS").is_some() {
            fs::write(&path, &page).unwrap();
        }
        assert!(fs::read_to_string(path).unwrap() == page, "run `BLESS=1 cargo test reference_page`");
    }
}

#[test]
fn examples_of_the_reference_run() {
    if !have("sdcc") {
        return;
    }
    let (desk, page) = (Desk::new(), blessim_console::reference());
    desk.run("sh -e", format!("ROOT='{ROOT}'\n{}", setup(Path::new("commands.md")))).shows(&[]);
    let examples: Vec<_> = page.split("For example:\n\n").skip(1).collect();
    assert_eq!(examples.len(), page.matches("\n### ").count());
    for example in examples.into_iter().map(|text| text.split("\n\n").next().unwrap()) {
        let simulator = match example.contains("irq") || example.contains("nmi") {
            true => "z80",
            false => "s51 -e 'tbreak main' -e run firmware.ihx",
        };
        let ran = desk.run(&format!("blessim {simulator} -q"), example);
        assert!(ran.status == 0 && ran.stderr.is_empty(), "{example}\n{ran:#?}");
    }
}
