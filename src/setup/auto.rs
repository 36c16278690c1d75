//! The marketplace plugin's one-time setup: it chains the status line, which a plugin cannot declare.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::SetupLock;
use super::binary::Placement;
use super::edit::Edit;
use super::entries::{self, Line, Wanted};
use super::install::Planner;
use super::plan::{Plan, Step};
use super::receipt::Receipt;
use crate::config::Config;
use crate::env::Dirs;
use crate::error::hint_of;
use crate::host::claude::Claude;
use crate::host::{Host, Scope};
use crate::settings::atomic::{self, Access};
use crate::settings::file;
use crate::shell::StatusLine;

/// Of conversations that start together, those that do not get the lock leave the job to the one that did.
const PATIENCE: Duration = Duration::from_millis(100);

pub(super) fn folder(dirs: &Dirs) -> PathBuf {
    dirs.data.join("auto-setup")
}

/// Exists once setup has been tried, or declined, for this Claude Code folder.
pub(super) fn marker(dirs: &Dirs) -> PathBuf {
    folder(dirs).join(super::key_of(&Claude.folder(dirs)))
}

/// Sets up if that has never been tried. Returns what to tell the user.
///
/// Nobody reads a headless run's message, so it waits in the marker file for a run that `is_watched`.
pub fn run_once(dirs: &Dirs, project: &Path, is_watched: bool) -> Result<Option<String>> {
    let marker = marker(dirs);
    let is_done = || marker.metadata().is_ok_and(|marker| marker.len() == 0 || !is_watched);
    if is_done() {
        return Ok(None);
    }
    let Ok(lock) = SetupLock::take_within(dirs, PATIENCE) else { return Ok(None) };
    if is_done() {
        return Ok(None);
    }
    let waiting = std::fs::read_to_string(&marker).ok();
    atomic::write(&marker, b"", Access::Keep)?;
    if waiting.is_some() {
        return Ok(waiting);
    }
    let message = set_up(dirs, project, &lock).unwrap_or_else(|error| {
        let hint =
            hint_of(&error).filter(|hint| !hint.contains('\n')).map(|hint| format!(" ({hint})")).unwrap_or_default();
        Some(format!(
            "ctx did not set up its status line: {error:#}{hint}. Notices work without it; `ctx install` tries again."
        ))
    });
    if let Some(message) = message.as_ref().filter(|_| !is_watched) {
        atomic::write(&marker, message.as_bytes(), Access::Keep)?;
    }
    Ok(message)
}

fn set_up(dirs: &Dirs, project: &Path, lock: &SetupLock) -> Result<Option<String>> {
    let placement = Placement::choose(dirs)?;
    let planner = Planner { dirs, project, config: &Config::default(), placement: &placement };
    let target = planner.target(&Claude, Scope::User)?;
    let document = file::read(&target.path)?.unwrap_or_default();
    let line = entries::status_line(&document);
    // Any sign of an earlier install means that the line is as the user wants it.
    if Receipt::find(dirs, &target.path).is_some()
        || entries::has_hooks(&document)
        || line.as_ref().is_some_and(|line| *line != StatusLine::Foreign)
    {
        return Ok(None);
    }
    let wanted = Wanted { hooks: None, line: Some(Line::default()), ..planner.hooks_only(&target) };
    let mut plan = Plan::default();
    plan.add(Step::PlaceBinary(placement.clone()), dirs);
    plan.add(Step::Settings(Box::new(Edit::prepare(&target, Some(wanted), dirs)?)), dirs);
    plan.apply(dirs, lock)?;
    let change = if line.is_some() {
        "now reads along with your status line, which looks the same"
    } else {
        "added its status line"
    };
    let program = placement.typed(dirs);
    Ok(Some(format!("ctx {change} ({}, backed up first). To undo it: {program} uninstall", dirs.show(&target.path))))
}
