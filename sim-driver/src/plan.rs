//! From a folder and its settings to the runs that make up a test.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use blessim_console::Flags;
use blessim_core::{Family, Model, chip};
use blessim_host::real_path;

use crate::board::Board;
use crate::build::{Built, Overlay, Recipe};
use crate::compare::Rules;
use crate::contents::{self, Contents};
use crate::error::{At, Error, Result};
use crate::files::{extension, slashed};
use crate::portable::as_on_disk;
use crate::result::Failure;
use crate::settings::{Settings, Sharing};
use crate::suite::Suite;
use crate::xfail::Xfail;

const LIMIT: Duration = Duration::from_secs(600);
const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_OUTPUT: u64 = 16 << 20;

/// A folder under `tests/` with something to run.
#[derive(Clone)]
pub struct Test {
    /// Its path under `tests/`.
    pub name: String,
    /// Its folder, from the working folder.
    pub folder: PathBuf,
    /// One for each configuration, or the reason why none can start.
    pub(crate) runs: Result<Vec<Run>, Failure>,
}

/// A test under one configuration. Paths given as text are relative to `folder`.
#[derive(Clone)]
pub struct Run {
    pub config: Option<String>,
    pub folder: PathBuf,
    /// The way from `folder` to the root, ending in a slash.
    pub up: String,
    pub out: PathBuf,
    pub baseline: Option<PathBuf>,
    pub family: &'static Family,
    pub model: &'static Model,
    pub board: Option<Board>,
    pub firmware: Firmware,
    pub build: Option<BuildCommand>,
    /// Whether its images are known to have no debug files, so that none need be looked for.
    pub has_bare_images: bool,
    /// Whether its sources are built without `--debug`.
    pub is_release: bool,
    pub cflags: Vec<String>,
    pub overlay: Overlay,
    /// Images that run in place of its own, by the name of a ready image or of a Makefile's target. That of `sources` has none.
    pub substitutes: BTreeMap<String, Built>,
    /// The simulator's arguments as the user wrote them, and as our own simulator reads them.
    pub args: Vec<String>,
    pub flags: Flags,
    pub scripts: Vec<String>,
    /// The `test` blocks that are selected, if not all are.
    pub blocks: Vec<String>,
    pub by_make: bool,
    pub simulator: Option<Vec<String>>,
    pub simif: Option<bool>,
    pub echo: bool,
    pub plain_registers: Vec<String>,
    pub sanitize: Option<bool>,
    /// The kinds and the names of the findings that are allowed.
    pub allowed: Vec<(String, String)>,
    pub run_for: Option<Duration>,
    pub ending: Option<blessim_console::Expected>,
    pub limit: Duration,
    pub timeout: Duration,
    pub max_output: u64,
    pub status: u8,
    /// Whether firmware that comes to rest before it exits has failed, although 0 is the status expected.
    pub must_exit: bool,
    pub errors: usize,
    pub xfail: Option<Xfail>,
    pub rules: Rules,
}

#[derive(Clone)]
pub enum Firmware {
    Sources {
        paths: Vec<String>,
        /// Those that a wildcard or a look at the folder found, and that nobody has put in order.
        unordered: Vec<String>,
    },
    Images(Vec<String>),
}

/// A project's own command that builds its firmware.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct BuildCommand {
    /// As a shell takes it.
    pub text: String,
    /// The resolved folder of the file that gives it.
    pub folder: PathBuf,
}

impl Firmware {
    pub fn paths(&self) -> &[String] {
        let (Self::Sources { paths, .. } | Self::Images(paths)) = self;
        paths
    }
}

impl Run {
    /// Whether another program writes its outputs, which then knows of `out/` alone.
    pub fn is_outside(&self) -> bool {
        self.by_make || self.simulator.is_some()
    }

    /// How to build some sources for it, with some more flags.
    pub fn recipe(&self, sources: &[String], unordered: &[String], flags: &[String]) -> Recipe {
        let recipe = Recipe::new(&self.folder, &self.up, self.model, [&self.cflags, flags].concat());
        Recipe { sources: sources.into(), unordered: unordered.into(), is_release: self.is_release, ..recipe }
    }

    /// Whether it runs under the sanitizers, if those are `wanted` for all tests that do not say.
    pub fn is_sanitized(&self, wanted: bool) -> bool {
        self.sanitize.unwrap_or(wanted)
    }

    /// The reason, if the run as a whole is known to be wrong.
    pub fn excuse(&self) -> Option<&String> {
        self.xfail.as_ref()?.of_run()
    }

    /// The name that its pin is kept under.
    pub fn variant(&self) -> &str {
        self.config.as_deref().unwrap_or(self.family.name)
    }
}

/// Settings, and the way from the test's folder to the folder that their paths start in.
type Layer<'a> = (&'a Settings, &'a str);

/// What a test's runs have in common.
struct Planner<'a> {
    suite: &'a Suite,
    name: &'a str,
    folder: PathBuf,
    up: String,
    contents: &'a Contents,
    own: Settings,
}

pub fn runs(suite: &Suite, name: &str, contents: &Contents) -> Result<Vec<Run>> {
    let folder = suite.tests().join(name);
    let own = match contents.has_settings {
        true => Settings::load(&folder.join(contents::SETTINGS), &suite.settings, suite.families)?,
        false => Settings::default(),
    };
    let up = "../".repeat(name.split('/').count() + 1);
    let planner = Planner { suite, name, folder, up, contents, own };
    let configs = planner.configs();
    let runs_under = |name: &&String| configs.contains(&Some(name.as_str()));
    if let Some(idle) = planner.own.config.keys().find(|name| !runs_under(name)) {
        let path = planner.folder.join(contents::SETTINGS);
        return Err(Error::at(&path, format!("[config.{idle}] has no effect, because `configs` does not list it")));
    }
    let mut runs = configs.iter().map(|&config| planner.run(config, configs.len() > 1)).collect::<Result<Vec<_>>>()?;
    share_excused_blocks(&mut runs);
    Ok(runs)
}

/// If each run that shares a baseline has a block that is known to fail, the baseline holds one of those
/// failures. So the output of all such blocks is left out for all of the runs.
fn share_excused_blocks(runs: &mut [Run]) {
    for at in 0..runs.len() {
        let sharing = runs.iter().filter(|run| run.baseline == runs[at].baseline && run.excuse().is_none());
        if sharing.clone().all(|run| !run.rules.excused_blocks.is_empty()) {
            let named = sharing.filter_map(|run| run.xfail.as_ref()).flat_map(Xfail::blocks);
            runs[at].rules.excused_blocks = named.collect();
        }
    }
}

/// The simulators that the tests of core/ run on in every suite. Any other joins them once it has a folder of
/// tests, so that a release with a new family leaves stored suites as they are.
const ALWAYS_IN_CORE: [&str; 2] = ["s51", "z80"];

impl Planner<'_> {
    fn family(&self, name: &str) -> Option<&'static Family> {
        self.suite.families.iter().copied().find(|family| family.name == name)
    }

    fn family_in_path(&self) -> Option<&'static Family> {
        self.name.rsplit('/').find_map(|part| self.family(part))
    }

    fn configs(&self) -> Vec<Option<&str>> {
        let has_chip = || self.board(None).is_ok_and(|board| board.is_some_and(|board| board.family.is_some()));
        let on_all = self.name.starts_with("core/") && self.own.mcu.is_none() && self.family_in_path().is_none();
        let on_all = on_all && !has_chip();
        let listed = self.own.configs.as_ref().or(self.suite.settings.configs.as_ref());
        let mut names: Vec<_> = listed.iter().flat_map(|list| list.get_ref()).map(|name| &name.get_ref()[..]).collect();
        if on_all && self.own.configs.is_none() {
            // The suite's default list may leave simulators out, and core/ runs on them all.
            let covered: Vec<_> = names.iter().filter_map(|&name| self.mcu(Some(name))).map(|mcu| mcu.name).collect();
            let is_used = |name: &&str| ALWAYS_IN_CORE.contains(name) || self.suite.tests().join(name).is_dir();
            let used = self.suite.families.iter().map(|family| family.name).filter(is_used);
            names.extend(used.filter(|name| !covered.contains(name)));
        }
        if names.is_empty() { vec![None] } else { names.into_iter().map(Some).collect() }
    }

    /// The layers that apply, strongest first; the suite's defaults are not among them.
    fn layers(&self, config: Option<&str>) -> Vec<Layer<'_>> {
        let own = config.and_then(|name| self.own.config.get(name)).map(|layer| (layer.get_ref(), ""));
        let shared = config.and_then(|name| self.suite.settings.config.get(name));
        let shared = shared.map(|layer| (layer.get_ref(), self.up.as_str()));
        own.into_iter().chain([(&self.own, "")]).chain(shared).collect()
    }

    fn mcu(&self, config: Option<&str>) -> Option<&'static Family> {
        self.own_mcu(config).or_else(|| self.family(self.suite.settings.mcu.as_ref()?.get_ref()))
    }

    /// The same, but for the suite's default.
    fn own_mcu(&self, config: Option<&str>) -> Option<&'static Family> {
        let named = |settings: &Settings| self.family(settings.mcu.as_ref()?.get_ref());
        let chosen = self.layers(config).into_iter().find_map(|(settings, _)| named(settings));
        chosen.or_else(|| self.family(config?)).or_else(|| self.family_in_path())
    }

    /// The board that the test or its configuration names, or else the one in its folder, or else the suite's.
    fn board(&self, config: Option<&str>) -> Result<Option<Board>> {
        let named = |(settings, base): Layer| {
            settings.board.as_ref().map(|path| (!path.is_empty()).then(|| self.locate(path, base)))
        };
        let path = self.layers(config).into_iter().find_map(named);
        let path = path.or_else(|| self.contents.has_board.then(|| Some(contents::BOARD.into())));
        let path = path.or_else(|| named((&self.suite.settings, &self.up))).flatten();
        let board = path.map(|path| Board::read(&self.folder, path, self.suite.families)).transpose()?;
        match (board.as_ref().and_then(|board| board.family), self.own_mcu(config)) {
            (Some(ours), Some(other)) if ours.name != other.name => {
                let why = format!("its board has a chip of {}, but the test is for {}", ours.name, other.name);
                Err(Error::at(&self.folder, why))
            }
            _ => Ok(board),
        }
    }

    /// A list: the configuration's items and the test's, or the suite's if the test gives none.
    fn list<T: Clone>(&self, config: Option<&str>, get: impl Fn(Layer) -> Option<Vec<T>>) -> Vec<T> {
        let default = get((&self.own, "")).is_none().then_some((&self.suite.settings, self.up.as_str()));
        default.into_iter().chain(self.layers(config).into_iter().rev()).filter_map(get).flatten().collect()
    }

    /// The simulator's flags for `board`, `chip` and `clock`. The suite's chip and clock give way to the board's.
    fn hardware_args(&self, config: Option<&str>, family: &Family, board: Option<&Board>) -> Vec<String> {
        let layers = |board_has_one: bool| {
            let default = (!board_has_one).then_some((&self.suite.settings, self.up.as_str()));
            let is_for_family = |(it, _): &Layer| it.mcu.as_ref().is_none_or(|mcu| mcu.get_ref() == family.name);
            self.layers(config).into_iter().chain(default).filter(is_for_family)
        };
        let chip = layers(board.is_some_and(|board| board.family.is_some())).find_map(|(settings, base)| {
            let name = settings.chip.as_ref()?.get_ref();
            Some(if chip::is_file(name) { rebase(name, base) } else { name.clone() })
        });
        let clock = layers(board.is_some_and(|board| board.has_clock)).find_map(|(it, _)| Some(it.clock.clone()?.0));
        let flags = [("--board", board.map(|board| board.path.clone())), ("-t", chip), ("-X", clock)];
        flags.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?])).flatten().collect()
    }

    fn run(&self, config: Option<&str>, several: bool) -> Result<Run> {
        let mut layers = self.layers(config);
        layers.push((&self.suite.settings, &self.up));
        macro_rules! setting {
            ($key:ident) => {
                layers.iter().find_map(|(settings, _)| settings.$key.clone())
            };
        }
        let board = self.board(config)?;
        let family = board.as_ref().and_then(|board| board.family).or_else(|| self.mcu(config)).ok_or_else(|| {
            let names: Vec<_> = self.suite.families.iter().map(|family| family.name).collect();
            let advice = "set `mcu` in test.toml or blessim.toml, or put the test under a folder named";
            Error::at(&self.folder, format!("no MCU is given: {advice} {}", names.join(" or ")))
        })?;
        let mut args = self.list(config, |(settings, _)| settings.args.clone());
        args.splice(..0, self.hardware_args(config, family, board.as_ref()));
        let (flags, model) = blessim_console::parse_flags(family, &args, &self.folder).at(&self.folder)?;
        let out = self.folder.join("out");
        let run_for = setting!(run_for).map(|time| time.0);
        let (firmware, build) = (self.firmware(&layers)?, self.build(&layers)?);
        let run = Run {
            config: config.map(String::from),
            folder: self.folder.clone(),
            up: self.up.clone(),
            out: config.filter(|_| several).map_or(out.clone(), |config| out.join(config)),
            baseline: self.baseline(setting!(baseline).unwrap_or_default(), config.unwrap_or(family.name)),
            family,
            model,
            board,
            has_bare_images: build.is_none() && self.has_bare_images(&firmware),
            firmware,
            build,
            is_release: setting!(release).unwrap_or(false),
            cflags: self.list(config, |(settings, base)| Some(rebase_flags(settings.cflags.as_ref()?, base))),
            overlay: Overlay::default(),
            substitutes: BTreeMap::new(),
            args,
            flags,
            scripts: self.contents.scripts.clone(),
            blocks: Vec::new(),
            by_make: self.contents.makefile.is_some(),
            simulator: layers.iter().find_map(|&(settings, base)| {
                let mut words = settings.simulator.clone()?.0;
                if words[0].contains(['/', '\\']) {
                    words[0] = rebase(&words[0], base);
                }
                Some(words)
            }),
            simif: setting!(simif),
            echo: setting!(echo).unwrap_or(true),
            plain_registers: self.list(config, |(settings, _)| settings.plain_registers.clone()),
            sanitize: setting!(sanitize),
            allowed: layers.iter().flat_map(|(settings, _)| settings.allow.findings()).collect(),
            run_for,
            // A status other than 0 says that the firmware exits, even before `run_for` is over.
            ending: setting!(ending).map(|ending| ending.0).or_else(|| {
                let exits = run_for.is_some() && self.contents.scripts.is_empty() && setting!(status)? != 0;
                exits.then_some(blessim_console::Expected::Exit)
            }),
            limit: setting!(limit).map_or(LIMIT + run_for.unwrap_or_default(), |time| time.0),
            timeout: setting!(timeout).map_or(TIMEOUT, |time| time.0),
            max_output: setting!(max_output).unwrap_or(MAX_OUTPUT),
            status: setting!(status).unwrap_or(0),
            // With no baseline, nothing else could tell a hang or a crash from success.
            must_exit: run_for.is_none()
                && setting!(status).map_or(matches!(setting!(baseline), Some(Sharing::None)), |status| status == 0),
            errors: setting!(errors).unwrap_or(0),
            xfail: setting!(xfail),
            rules: Rules {
                redactions: self.list(config, |(settings, _)| settings.redact.clone()),
                ignore_spacing: setting!(ignore_spacing).unwrap_or(false),
                tolerance: setting!(tolerance),
                excused_blocks: setting!(xfail).as_ref().map(Xfail::blocks).unwrap_or_default(),
            },
        };
        let paths = run.firmware.paths();
        if let Some(path) = paths.iter().find(|path| starts_in_out(path)) {
            return Err(Error::at(&self.folder, format!("{path} is in out/, which every run empties")));
        } else if paths.is_empty() && run.scripts.is_empty() && !gives_work(&run.args) && !run.by_make {
            return Err(Error::at(&self.folder, "nothing to run: no sources, no image and no script"));
        }
        Ok(run)
    }

    fn baseline(&self, sharing: Sharing, variant: &str) -> Option<PathBuf> {
        let suffix = match sharing {
            Sharing::Shared => String::new(),
            Sharing::PerConfig => format!("@{variant}"),
            Sharing::None => return None,
        };
        Some(match self.contents.own_baselines().next() {
            Some(_) => self.folder.join(format!("baseline{suffix}")),
            None => self.suite.baselines().join(format!("{}{suffix}", self.name)),
        })
    }

    /// The suite's `build` is for images, and for the suite's own `sources`. A test that has other firmware needs none of it.
    fn build(&self, layers: &[Layer]) -> Result<Option<BuildCommand>> {
        let found = layers.iter().find_map(|&(settings, base)| Some((settings.build.as_ref()?, base)));
        let Some((text, base)) = found.filter(|(text, _)| !text.trim().is_empty()) else { return Ok(None) };
        let named = layers.iter().find(|(it, _)| it.image.is_some() || it.sources.is_some());
        let is_needed = base.is_empty()
            || named
                .map_or(self.contents.sources.is_empty() && self.contents.images.is_empty(), |(settings, own_base)| {
                    settings.image.is_some() || !own_base.is_empty()
                });
        let folder =
            if base.is_empty() { real_path(&self.folder).at(&self.folder)? } else { self.suite.real_root.clone() };
        Ok(is_needed.then(|| BuildCommand { text: text.clone(), folder }))
    }

    fn firmware(&self, layers: &[Layer]) -> Result<Firmware> {
        // An image beside sources may have been built from an older version of them.
        let own = match self.contents.sources.is_empty() {
            true => Firmware::Images(self.contents.images.clone()),
            false => {
                Firmware::Sources { paths: self.contents.sources.clone(), unordered: self.contents.sources.clone() }
            }
        };
        let Some(&(settings, base)) = layers.iter().find(|(it, _)| it.image.is_some() || it.sources.is_some()) else {
            return Ok(own);
        };
        let mut paths: Vec<_> = settings.image.iter().map(|image| self.locate(image.get_ref(), base)).collect();
        let mut unordered = Vec::new();
        for pattern in settings.sources.iter().flatten().map(|pattern| self.locate(pattern, base)) {
            let mut matches = self.expand(&pattern)?;
            matches.retain(|path| !paths.contains(path));
            unordered.extend(matches.iter().filter(|&path| *path != pattern).cloned());
            paths.extend(matches);
        }
        // A test may pass over its own firmware, but the suite's settings must not do that for it.
        let real = |path: &String| real_path(self.folder.join(path)).ok();
        if !base.is_empty()
            && self.contents.makefile.is_none()
            && let Some(idle) = own.paths().iter().find(|own| paths.iter().all(|path| real(path) != real(own)))
        {
            let why = "would never run, as blessim.toml names other firmware; set `sources` or `image` in test.toml";
            return Err(Error::at(&self.folder.join(idle), why));
        }
        Ok(if settings.image.is_some() || paths.is_empty() {
            Firmware::Images(paths)
        } else {
            Firmware::Sources { paths, unordered }
        })
    }

    /// Whether the images are `.ihx` files in the test's folder, and no file there can hold their debug information.
    fn has_bare_images(&self, firmware: &Firmware) -> bool {
        let Contents { images, has_others, makefile, .. } = self.contents;
        let is_own = |image: &String| images.contains(image) && extension(image) == "ihx";
        let are_own = matches!(firmware, Firmware::Images(named) if !named.is_empty() && named.iter().all(is_own));
        are_own && !has_others && makefile.is_none()
    }

    /// The way from the test's folder to a file that a setting names.
    fn locate(&self, path: &str, base: &str) -> String {
        as_on_disk(&self.folder, rebase(path, base))
    }

    fn expand(&self, pattern: &str) -> Result<Vec<String>> {
        if self.folder.join(pattern).is_file() {
            return Ok(vec![pattern.into()]);
        }
        let full = Path::new(&glob::Pattern::escape(&self.folder.to_string_lossy())).join(pattern);
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let mut paths = Vec::new();
        for path in glob::glob_with(&full.to_string_lossy(), options).at(&self.folder)? {
            let path = path.at(&self.folder)?;
            paths.push(slashed(path.strip_prefix(&self.folder).unwrap_or(&path)));
        }
        if paths.is_empty() {
            return Err(Error::at(&self.folder, format!("no file matches \"{pattern}\" in `sources`")));
        }
        Ok(paths)
    }
}

/// Whether a simulator's arguments have a command or an image among them.
pub fn gives_work(args: &[String]) -> bool {
    args.iter().any(|arg| arg.starts_with("-e") || arg.starts_with("-C") || ["ihx", "hex"].contains(&&*extension(arg)))
}

fn starts_in_out(path: &str) -> bool {
    Path::new(path).components().find(|part| *part != Component::CurDir).is_some_and(|part| part.as_os_str() == "out")
}

/// Either separator may be written, on every system.
fn rebase(path: &str, base: &str) -> String {
    let path = path.replace('\\', "/");
    if Path::new(&path).has_root() { path } else { format!("{base}{path}") }
}

/// Joins each `-I` and `-L` to its folder, as seen from the test.
pub fn rebase_flags(flags: &[String], base: &str) -> Vec<String> {
    let mut flags = flags.iter();
    let mut rebased = Vec::new();
    while let Some(flag) = flags.next() {
        rebased.push(match flag.split_at_checked(2) {
            Some((option @ ("-I" | "-L"), "")) => format!("{option}{}", rebase(flags.next().map_or("", |s| s), base)),
            Some((option @ ("-I" | "-L"), folder)) => format!("{option}{}", rebase(folder, base)),
            _ => flag.clone(),
        });
    }
    rebased
}
