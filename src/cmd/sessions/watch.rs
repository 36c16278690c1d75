//! `ctx sessions --watch`: the newest conversations that fit the terminal, drawn again each second.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::Result;
use console::{Key, Term, style};

use super::{Opener, note_of_damage, table};
use crate::cmd::ui;
use crate::conversation::catalog;
use crate::env::Env;
use crate::error::hinted;
use crate::setup::accounts;

const PAUSE: Duration = Duration::from_secs(1);
/// The heading, the footer and the line that the cursor rests on.
const FRAME_ROWS: usize = 3;

pub fn run(folder: Option<&Path>) -> Result<()> {
    if !io::stdout().is_terminal() {
        return Err(hinted("--watch needs a terminal to draw on", "leave it out, or use --json"));
    }
    let (terminal, (stop, stopped)) = (Term::stdout(), mpsc::channel());
    let keyboard = terminal.clone();
    // Reading a key is what puts the terminal into raw mode, so only this thread may end the view.
    std::thread::spawn(move || {
        while keyboard.read_key_raw().is_ok_and(|key| !matches!(key, Key::Char('q') | Key::Escape | Key::CtrlC)) {}
        stop.send(())
    });
    terminal.clear_screen()?;
    loop {
        let (height, width) = terminal.size();
        let lines = frame(folder, usize::from(height).saturating_sub(FRAME_ROWS).max(1), width.into());
        // Each line is written over the last frame's, which does not flicker as clearing the screen would.
        let lines: String = lines.iter().map(|line| format!("\x1b[2K{line}\r\n")).collect();
        let _ = write!(&terminal, "\x1b[H{lines}\x1b[J");
        if stopped.recv_timeout(PAUSE) != Err(RecvTimeoutError::Timeout) {
            return Ok(());
        }
    }
}

fn frame(folder: Option<&Path>, most_rows: usize, width: usize) -> Vec<String> {
    let env = match Env::capture() {
        Ok(env) => env,
        Err(error) => return vec![error.to_string()],
    };
    let (accounts, mut opener) = (accounts::all(&env), Opener::new(folder, &env));
    let listed = catalog::list(&accounts, &opener.store);
    let ids = table::ShortIds::among(&listed);
    let rows = listed.iter().filter_map(|listed| opener.open(listed)).flat_map(|it| table::rows(&it, &ids, &env));
    let mut lines = table::lay_out(&rows.take(most_rows).collect::<Vec<_>>(), folder.is_none(), width);
    lines.push(format!("{} {}", style("Press q to quit.").dim(), note_of_damage(opener.damaged).unwrap_or_default()));
    lines.iter().map(|line| ui::fit(line, width)).collect()
}
