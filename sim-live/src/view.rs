//! The whole screen.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Offset, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Paragraph};

use crate::panels::{self, Panel};
use crate::session::Session;

/// The fewest rows that the serial line's panel gets, including its border.
const SERIAL_ROWS: u16 = 3;

/// Draws the screen. Returns the number and the area of each key of the board, for the mouse.
pub fn draw(frame: &mut Frame, session: &mut Session) -> Vec<(usize, Rect)> {
    let one = Constraint::Length(1);
    let [top, middle, notice, help] = Layout::vertical([one, Constraint::Fill(1), one, one]).areas(frame.area());
    frame.render_widget(status(session), top);
    frame.render_widget(session.notice.as_str().yellow(), notice);
    let tab = if session.is_typing { "Tab: type on the board" } else { "Tab: type on the serial line" };
    frame.render_widget(format!("^C: quit  ^P: pause  ^R: restart  Alt-key: hold  {tab}").dim(), help);

    let board = Rect { height: middle.height.saturating_sub(SERIAL_ROWS), ..middle };
    let panels = panels::all(&mut session.debugger.target.machine, &session.controls, board.as_size());
    let (key_areas, bottom) = draw_panels(frame, panels, board);
    if bottom > board.bottom() && session.notice.is_empty() {
        frame.render_widget("Some parts are cut off: make the terminal larger".yellow(), notice);
    }
    let y = bottom.min(board.bottom());
    draw_serial(frame, session, Rect { y, height: middle.bottom() - y, ..middle });
    key_areas
}

fn status(session: &Session) -> Line<'static> {
    let target = &session.debugger.target;
    let state = match session.speed {
        _ if session.is_paused => "paused".into(),
        ..0.95 => format!("{:.0} % of real time", session.speed * 100.0),
        _ => String::new(),
    };
    let facts =
        format!("  {} at {} MHz  {:.1} s  ", target.machine.model().names[0], target.frequency() / 1e6, target.now());
    Line::from_iter([session.title.clone().bold(), facts.into(), state.yellow()])
}

fn framed(title: &str) -> Block<'_> {
    Block::bordered().border_type(BorderType::Rounded).title(title)
}

/// Sets the panels like words on a page. Gives where their keys are, and the row under the last.
fn draw_panels(frame: &mut Frame, panels: Vec<Panel>, room: Rect) -> (Vec<(usize, Rect)>, u16) {
    let (mut x, mut y, mut bottom, mut key_areas) = (room.x, room.y, room.y, Vec::new());
    for Panel { title, lines, keys } in panels {
        let width = lines.iter().map(Line::width).chain([title.len()]).max().unwrap_or(0).min(1000) as u16 + 2;
        if x + width > room.right() {
            (x, y) = (room.x, bottom);
        }
        let area = Rect::new(x, y, width, lines.len().min(1000) as u16 + 2);
        frame.render_widget(Paragraph::new(lines).block(framed(&title)), area.intersection(room));
        let inside = Offset { x: i32::from(x) + 1, y: i32::from(y) + 1 };
        key_areas.extend(keys.into_iter().map(|(key, place)| (key, place.offset(inside).intersection(room))));
        (x, bottom) = (area.right() + 1, bottom.max(area.bottom()));
    }
    (key_areas, bottom)
}

fn draw_serial(frame: &mut Frame, session: &Session, area: Rect) {
    let block = framed("serial").border_style(if session.is_typing { Style::new().bold() } else { Style::new().dim() });
    let inside = block.inner(area);
    let mut rows = Vec::new();
    for line in &session.lines {
        let characters: Vec<_> = String::from_utf8_lossy(line).chars().collect();
        rows.extend(characters.chunks(inside.width.max(1).into()).map(|row| Line::from(String::from_iter(row))));
        if characters.is_empty() {
            rows.push(Line::default());
        }
    }
    rows.drain(..rows.len().saturating_sub(inside.height.into()));
    if let Some(last) = rows.last().filter(|_| session.is_typing) {
        frame.set_cursor_position((inside.x + last.width() as u16, inside.y + rows.len() as u16 - 1));
    }
    frame.render_widget(Paragraph::new(rows).block(block), area);
}
