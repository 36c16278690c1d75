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
use crate::{doctor, text};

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
                    backups.iter().find(|first| first.is_of(&backup.path)).is_some_and(|first| first.id == backup.id);
                let mark = if is_original { "*" } else { " " };
                let occasion = format!(
                    "{} {}",
                    if backup.before == ON_REQUEST { "on" } else { "before" },
                    text::printable(&backup.before)
                );
                let row = format!("{:>3}{mark} {taken}  {occasion:<16}  {}", backup.id, env.show(&backup.path));
                ui::say_verbatim(row);
            }
            ui::say("* The oldest of its file, which is always kept.");
        }
        cli::Backup::Diff { id, .. } => {
            let backup = find(&backups, id, &env)?;
            let (saved, current) = texts(backup, &env)?;
            ui::say(format!(
                "{} {} backup {}",
                env.show(&backup.path),
                if saved == current { "is the same as" } else { "has changed since" },
                backup.id
            ));
            ui::show_diff(&json_hooks::diff(&backup.path, &saved, &current, &env));
        }
        cli::Backup::Restore { id, consent } => {
            let backup = find(&backups, id, &env)?;
            let (saved, current) = texts(backup, &env)?;
            ui::say(format!("Restore backup {} to {}", backup.id, env.show(&backup.path)));
            ui::show_diff(&json_hooks::diff(&backup.path, &current, &saved, &env));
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
    let project = super::current_folder()?;
    let config = Config::default();
    let planner = Planner::new(env, &project, &config)?;
    let mut sites = planner.sites_and_side_files();
    sites.retain(|site| json_hooks::Shape::of(site).is_some() && site.path.exists());
    if sites.is_empty() {
        return Err(hinted("there are no settings to back up", "start your agent once, or run `ctx install`"));
    }
    let (Planner { receipts, .. }, _lock) = planner.locked()?;
    let mut backups = Backups::load(env);
    for path in sites.iter().map(|site| &site.path) {
        let bytes = settings::read_bytes(path)?.unwrap_or_default();
        let earlier = backups.latest(path).map(|backup| backup.id);
        let id = backups.take(path, &bytes, ON_REQUEST, receipts.of(path))?;
        ui::say(format!(
            "{} {} backup {id}",
            env.show(path),
            if Some(id) == earlier { "is the same as" } else { "is saved as" }
        ));
    }
    Ok(())
}

/// The newest backup of the file that doctor finds has lost the most, if any has lost settings.
fn of_the_lost_file(env: &Env) -> Result<Option<u64>> {
    let project = super::current_folder()?;
    let config = Config::default();
    let planner = Planner::new(env, &project, &config)?;
    let backups = Backups::load(env);
    let losses = planner
        .sites()
        .into_iter()
        .filter(|site| site.path.ancestors().nth(2).is_some_and(std::path::Path::exists))
        .filter_map(|site| {
            // A file that is missing or cannot be parsed has lost everything.
            let document = settings::peek(&site.path).unwrap_or_default();
            let loss = doctor::since_the_backup(&site, &document, &planner, &backups)?;
            Some((loss.severity, backups.latest(&site.path)?.id))
        });
    Ok(losses.max().map(|(_, id)| id))
}

fn find<'b>(backups: &'b [Backup], id: Option<u64>, env: &Env) -> Result<&'b Backup> {
    let id = if id.is_some() { id } else { of_the_lost_file(env)? };
    let found = backups.iter().rfind(|backup| id.is_none_or(|id| backup.id == id));
    found.ok_or_else(|| hinted("there is no such backup", "`ctx backup list` shows those there are"))
}

/// The backup's text and the file's, for display.
fn texts(backup: &Backup, env: &Env) -> Result<(String, String)> {
    let lossy = |bytes: Vec<u8>| text::decode(&bytes).text.into_owned();
    Ok((lossy(backup.bytes(env)?), lossy(settings::read_bytes(&backup.path)?.unwrap_or_default())))
}
