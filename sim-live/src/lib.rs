//! `blessim run`: firmware and its board, in real time on a terminal.

mod controls;
mod input;
mod panels;
mod session;
mod view;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use blessim_core::backend::{Engine, Factory};
use blessim_core::numbers::parse_oscillator;
use blessim_core::{Family, Setup};
use blessim_debug::Debugger;
use blessim_parts::assemble;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, DisableMouseCapture, EnableMouseCapture};
use ratatui::crossterm::execute;

use crate::session::Session;

/// How often the screen is drawn.
const FRAME: Duration = Duration::from_millis(20);

/// The arguments of `blessim run`.
#[derive(clap::Args)]
pub struct RunArgs {
    /// The board file
    #[arg(long, value_name = "FILE")]
    board: Option<PathBuf>,
    /// The chip, in place of the board file's
    #[arg(short = 't', value_name = "CHIP")]
    chip: Option<String>,
    /// The oscillator, in place of the board file's
    #[arg(short = 'X', value_name = "FREQUENCY", value_parser = parse_oscillator)]
    frequency: Option<f64>,
    /// The firmware
    image: PathBuf,
}

impl RunArgs {
    /// Runs until the user quits.
    pub fn run(self, families: &[&Family], backend: Factory) -> Result<(), String> {
        let mut session = Session::new(self.switch_on(families, backend)?, self.image.display().to_string());
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            return Err("`blessim run` needs a terminal; `blessim test` runs firmware without one".into());
        }
        let outcome = ratatui::run(|terminal| {
            execute!(io::stdout(), EnableMouseCapture)?;
            let outcome = watch(terminal, &mut session);
            execute!(io::stdout(), DisableMouseCapture).and(outcome)
        });
        outcome.map_err(|error| format!("the terminal failed: {error}"))
    }

    fn switch_on(&self, families: &[&Family], backend: Factory) -> Result<Debugger, String> {
        let setup = Setup { frequency: self.frequency, backend: backend(Engine::Auto), ..Setup::default() };
        let machine = assemble(families, self.chip.as_deref(), self.board.as_deref(), setup)?;
        let mut debugger = Debugger::new(machine);
        debugger.load(&self.image).map_err(|error| error.to_string())?;
        Ok(debugger)
    }
}

fn watch(terminal: &mut DefaultTerminal, session: &mut Session) -> io::Result<()> {
    let (mut last, mut key_areas) = (Instant::now(), Vec::new());
    loop {
        let now = Instant::now();
        session.advance(now - std::mem::replace(&mut last, now));
        terminal.draw(|frame| key_areas = view::draw(frame, session))?;
        while event::poll(FRAME.saturating_sub(last.elapsed()))? {
            if input::take(session, &key_areas, event::read()?).is_break() {
                return Ok(());
            }
        }
    }
}
