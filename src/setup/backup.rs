//! Private copies of settings files, taken before every change.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::receipt::{Receipt, Receipts};
use super::stored;
use crate::env::{self, Env};
use crate::fs::atomic::{self, Access};
use crate::fs::{has_extension, settings};

/// Per settings file, besides its first.
const KEEP: usize = 20;
const ABOUT: &str = "about";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Backup {
    pub id: u64,
    /// The settings file that it is a copy of.
    pub path: PathBuf,
    /// Unix seconds.
    pub taken_at: u64,
    /// The command that was about to change the file.
    pub before: String,
    /// What ctx had done to those bytes, so that it can still be undone after a restore.
    receipt: Option<Receipt>,
}

pub(super) fn folder(env: &Env) -> PathBuf {
    env.data.join("backups")
}

impl Backup {
    /// The copy itself: the same bytes, so any tool can read it.
    pub fn file(&self, env: &Env) -> PathBuf {
        folder(env).join(format!("{:06}.json", self.id))
    }

    pub fn bytes(&self, env: &Env) -> Result<Vec<u8>> {
        settings::read_bytes(&self.file(env))?.with_context(|| format!("the file of backup {} is gone", self.id))
    }
}

/// Whether a file in the folder of backups is a description, or the copy that one describes.
pub(super) fn is_own(path: &Path) -> bool {
    let is_described = matches!(stored::load::<Backup>(&path.with_extension(ABOUT)), Ok(Some(_)));
    is_described && (has_extension(path, ABOUT) || has_extension(path, "json"))
}

/// Oldest first.
pub fn list(env: &Env) -> Vec<Backup> {
    let abouts = crate::fs::list(&folder(env)).filter(|path| has_extension(path, ABOUT));
    let backups = abouts.filter_map(|path| stored::load::<Backup>(&path).ok()?);
    let mut backups: Vec<_> = backups.filter(|backup| backup.file(env).exists()).collect();
    backups.sort_by_key(|backup| backup.id);
    backups
}

pub fn take(env: &Env, path: &Path, bytes: &[u8], before: &str, receipt: Option<&Receipt>) -> Result<()> {
    let all = list(env);
    let own: Vec<_> = all.iter().filter(|backup| backup.path == path).collect();
    if own.last().is_some_and(|latest| latest.bytes(env).is_ok_and(|saved| saved == bytes)) {
        return Ok(());
    }
    let mut backup = Backup {
        id: all.last().map_or(1, |latest| latest.id + 1),
        path: path.to_owned(),
        taken_at: env::clock_ms() / 1000,
        before: before.to_owned(),
        receipt: receipt.cloned(),
    };
    // A copy whose description is lost is still somebody's settings.
    while backup.file(env).exists() {
        backup.id += 1;
    }
    stored::store(&backup.file(env).with_extension(ABOUT), &backup)?;
    atomic::write(&backup.file(env), bytes, Access::Keep)?;
    for old in own.iter().skip(1).rev().skip(KEEP - 1) {
        atomic::remove(&old.file(env))?;
        atomic::remove(&old.file(env).with_extension(ABOUT))?;
    }
    Ok(())
}

/// Puts the backup's bytes back, after backing up what is there now.
pub fn restore(env: &Env, backup: &Backup) -> Result<()> {
    let bytes = backup.bytes(env)?;
    if let Some(reason) = settings::obstacle(&backup.path) {
        let hint = format!("copy {} to where that file is managed", backup.file(env).display());
        return Err(crate::error::hinted(format!("could not restore {}: {reason}", backup.path.display()), hint));
    }
    let _locks = (super::SetupLock::take(env)?, settings::HostLock::take(&backup.path)?);
    let receipts = Receipts::load(env, &[]);
    let receipt = receipts.of(&backup.path);
    settings::retry_while_changing(&backup.path, || {
        let current = settings::read_bytes(&backup.path)?;
        if let Some(current) = &current {
            take(env, &backup.path, current, "restore", receipt)?;
        }
        match &backup.receipt {
            Some(saved) => {
                Receipt { stored_at: receipt.and_then(|now| now.stored_at.clone()), ..saved.clone() }.save(env)?
            }
            None => receipt.map_or(Ok(()), Receipt::discard)?,
        }
        settings::swap(&backup.path, current.as_deref(), Some(&bytes))
    })
}
