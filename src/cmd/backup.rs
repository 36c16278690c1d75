//! `ctx backup`

use anyhow::Result;

use super::{cli, ui};
use crate::config::Config;
use crate::env::Env;
use crate::error::hinted;
use crate::fs::settings;
use crate::host::json_hooks;
use crate::setup::backup::{self, Backup, Backups, ON_REQUEST};
use crate::setup::planner::Planner;
use crate::text;

pub fn run(verb: &cli::Backup) -> Result<()> {
    let env = match verb {
        cli::Backup::Diff { secrets, .. } | cli::Backup::Restore { consent: cli::Consent { secrets, .. }, .. } => {
            secrets.env()?
        }
        cli::Backup::Create | cli::Backup::List { .. } => Env::capture()?,
    };
    let backups = Backups::load(&env).all;
    match *verb {
        cli::Backup::Create => create(&env)?,
        cli::Backup::List { json: true } => {
            let rows = backups.iter().map(|backup| {
                serde_json::json!({"id": backup.id, "path": backup.path, "taken_at": backup.taken_at, "before": backup.before, "file": backup.file(&env)})
            });
            ui::say_data(&format!("{:#}", serde_json::json!({"backups": rows.collect::<Vec<_>>()})));
        }
        cli::Backup::List { .. } if backups.is_empty() => ui::say("There are no backups."),
        cli::Backup::List { .. } => {
            for backup in &backups {
                let taken = jiff::Timestamp::from_second(backup.taken_at as i64).unwrap_or_default();
                let is_original =
                    backups.iter().find(|first| first.path == backup.path).is_some_and(|first| first.id == backup.id);
                let mark = if is_original { "  (the oldest: always kept)" } else { "" };
                let occasion = format!(
                    "{} {}",
                    if backup.before == ON_REQUEST { "on" } else { "before" },
                    text::printable(&backup.before)
                );
                ui::say(format!("{:>3}  {taken}  {occasion:<16}  {}{mark}", backup.id, env.show(&backup.path)));
            }
        }
        cli::Backup::Diff { id, .. } => {
            let backup = find(&backups, id)?;
            let (saved, current) = texts(backup, &env)?;
            ui::say(format!(
                "{} {} backup {}",
                env.show(&backup.path),
                if saved == current { "is the same as" } else { "has changed since" },
                backup.id
            ));
            ui::show_diff(&json_hooks::diff(&saved, &current, &env));
        }
        cli::Backup::Restore { id, consent } => {
            let backup = find(&backups, id)?;
            let (saved, current) = texts(backup, &env)?;
            ui::say(format!("Restore backup {} to {}", backup.id, env.show(&backup.path)));
            ui::show_diff(&json_hooks::diff(&current, &saved, &env));
            if ui::agree(consent, "Restore it?", true)? {
                backup::restore(&env, backup)?;
                ui::say("Restored. What was there is now the newest backup.");
            }
        }
    }
    Ok(())
}

/// Backs up every settings file that applies here or that ctx has a record of.
fn create(env: &Env) -> Result<()> {
    let (project, config) = (super::current_folder()?, Config::default());
    let planner = Planner::new(env, &project, &config)?;
    let mut sites = planner.sites();
    sites.retain(|site| site.host.profile().settings.is_some() && site.path.exists());
    if sites.is_empty() {
        return Err(hinted("there are no settings to back up", "start your agent once, or run `ctx install`"));
    }
    let (Planner { receipts, .. }, _lock) = planner.locked()?;
    let mut backups = Backups::load(env);
    for path in sites.iter().map(|site| &site.path) {
        let (bytes, earlier) =
            (settings::read_bytes(path)?.unwrap_or_default(), backups.latest(path).map(|backup| backup.id));
        let id = backups.take(path, &bytes, ON_REQUEST, receipts.of(path))?;
        ui::say(format!(
            "{} {} backup {id}",
            env.show(path),
            if Some(id) == earlier { "is the same as" } else { "is saved as" }
        ));
    }
    Ok(())
}

fn find(backups: &[Backup], id: Option<u64>) -> Result<&Backup> {
    let found = backups.iter().rfind(|backup| id.is_none_or(|id| backup.id == id));
    found.ok_or_else(|| hinted("there is no such backup", "`ctx backup list` shows those there are"))
}

/// The backup's text and the file's, for display.
fn texts(backup: &Backup, env: &Env) -> Result<(String, String)> {
    let lossy = |bytes: Vec<u8>| text::decode(&bytes).text.into_owned();
    Ok((lossy(backup.bytes(env)?), lossy(settings::read_bytes(&backup.path)?.unwrap_or_default())))
}
