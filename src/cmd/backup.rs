//! `ctx backup`

use anyhow::Result;

use super::{cli, ui};
use crate::env::Dirs;
use crate::error::hinted;
use crate::settings::file;
use crate::setup::backup::{self, Backup};
use crate::text;

pub fn run(verb: &cli::Backup) -> Result<()> {
    let dirs = Dirs::find()?;
    let backups = backup::list(&dirs);
    match *verb {
        cli::Backup::List { json: true } => {
            let rows = backups.iter().map(|backup| {
                serde_json::json!({"id": backup.id, "path": backup.path, "taken_at": backup.taken_at, "before": backup.before, "file": backup.file(&dirs)})
            });
            ui::say(format!("{:#}", serde_json::json!({"backups": rows.collect::<Vec<_>>()})));
        }
        cli::Backup::List { .. } if backups.is_empty() => ui::say("There are no backups."),
        cli::Backup::List { .. } => {
            for backup in &backups {
                let taken = jiff::Timestamp::from_second(backup.taken_at as i64).unwrap_or_default();
                let is_original =
                    backups.iter().find(|first| first.path == backup.path).is_some_and(|first| first.id == backup.id);
                let mark = if is_original { "  (the oldest: always kept)" } else { "" };
                ui::say(format!(
                    "{:>3}  {taken}  before {:<9}  {}{mark}",
                    backup.id,
                    backup.before,
                    dirs.show(&backup.path)
                ));
            }
        }
        cli::Backup::Diff { id } => {
            let backup = find(&backups, id)?;
            let (saved, current) = texts(backup, &dirs)?;
            ui::say(format!(
                "{} {} backup {}",
                dirs.show(&backup.path),
                if saved == current { "is the same as" } else { "has changed since" },
                backup.id
            ));
            ui::show_diff(&text::diff(&saved, &current));
        }
        cli::Backup::Restore { id, consent } => {
            let backup = find(&backups, id)?;
            let (saved, current) = texts(backup, &dirs)?;
            ui::say(format!("Restore backup {} to {}", backup.id, dirs.show(&backup.path)));
            ui::show_diff(&text::diff(&current, &saved));
            if ui::agree(consent, "Restore it?")? {
                backup::restore(&dirs, backup)?;
                ui::say("Restored. What was there is now the newest backup.");
            }
        }
    }
    Ok(())
}

fn find(backups: &[Backup], id: Option<u64>) -> Result<&Backup> {
    let found = backups.iter().rfind(|backup| id.is_none_or(|id| backup.id == id));
    found.ok_or_else(|| hinted("there is no such backup", "`ctx backup list` shows those there are"))
}

/// The backup's text and the file's, for display.
fn texts(backup: &Backup, dirs: &Dirs) -> Result<(String, String)> {
    let lossy = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    Ok((lossy(backup.bytes(dirs)?), lossy(file::read_bytes(&backup.path)?.unwrap_or_default())))
}
