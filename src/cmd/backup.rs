//! `ctx backup`

use anyhow::Result;

use super::{cli, ui};
use crate::env::Env;
use crate::error::hinted;
use crate::fs::settings;
use crate::setup::backup::{self, Backup};
use crate::text;

pub fn run(verb: &cli::Backup) -> Result<()> {
    let env = Env::capture()?;
    let backups = backup::list(&env);
    match *verb {
        cli::Backup::List { json: true } => {
            let rows = backups.iter().map(|backup| {
                serde_json::json!({"id": backup.id, "path": backup.path, "taken_at": backup.taken_at, "before": backup.before, "file": backup.file(&env)})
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
                    env.show(&backup.path)
                ));
            }
        }
        cli::Backup::Diff { id } => {
            let backup = find(&backups, id)?;
            let (saved, current) = texts(backup, &env)?;
            ui::say(format!(
                "{} {} backup {}",
                env.show(&backup.path),
                if saved == current { "is the same as" } else { "has changed since" },
                backup.id
            ));
            ui::show_diff(&text::diff(&saved, &current));
        }
        cli::Backup::Restore { id, consent } => {
            let backup = find(&backups, id)?;
            let (saved, current) = texts(backup, &env)?;
            ui::say(format!("Restore backup {} to {}", backup.id, env.show(&backup.path)));
            ui::show_diff(&text::diff(&current, &saved));
            if ui::agree(consent, "Restore it?", true)? {
                backup::restore(&env, backup)?;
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
fn texts(backup: &Backup, env: &Env) -> Result<(String, String)> {
    let lossy = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    Ok((lossy(backup.bytes(env)?), lossy(settings::read_bytes(&backup.path)?.unwrap_or_default())))
}
