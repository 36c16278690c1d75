//! Private copies of settings files, taken before every change.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::receipt::Receipt;
use crate::env::{self, Dirs};
use crate::settings::atomic::{self, Access};
use crate::settings::file;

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

pub(super) fn folder(dirs: &Dirs) -> PathBuf {
    dirs.data.join("backups")
}

impl Backup {
    /// The copy itself: the same bytes, so any tool can read it.
    pub fn file(&self, dirs: &Dirs) -> PathBuf {
        folder(dirs).join(format!("{:06}.json", self.id))
    }

    pub fn bytes(&self, dirs: &Dirs) -> Result<Vec<u8>> {
        file::read_bytes(&self.file(dirs))?.with_context(|| format!("the file of backup {} is gone", self.id))
    }
}

/// Oldest first.
pub fn list(dirs: &Dirs) -> Vec<Backup> {
    let files = fs::read_dir(folder(dirs)).into_iter().flatten().flatten().map(|entry| entry.path());
    let abouts = files.filter(|path| path.extension().is_some_and(|extension| extension == ABOUT));
    let mut backups: Vec<Backup> = abouts.filter_map(|path| super::load(&path).ok()?).collect();
    backups.sort_by_key(|backup| backup.id);
    backups
}

pub fn take(dirs: &Dirs, path: &Path, bytes: &[u8], before: &str) -> Result<()> {
    let all = list(dirs);
    let own: Vec<_> = all.iter().filter(|backup| backup.path == path).collect();
    if own.last().is_some_and(|latest| latest.bytes(dirs).is_ok_and(|saved| saved == bytes)) {
        return Ok(());
    }
    let mut backup = Backup {
        id: all.last().map_or(1, |latest| latest.id + 1),
        path: path.to_owned(),
        taken_at: env::now_ms() / 1000,
        before: before.to_owned(),
        receipt: Receipt::find(dirs, path),
    };
    // A copy whose description is lost is still somebody's settings.
    while backup.file(dirs).exists() {
        backup.id += 1;
    }
    atomic::write(&backup.file(dirs), bytes, Access::Keep)?;
    super::store(&backup.file(dirs).with_extension(ABOUT), &backup)?;
    for old in own.iter().skip(1).rev().skip(KEEP - 1) {
        atomic::remove(&old.file(dirs).with_extension(ABOUT))?;
        atomic::remove(&old.file(dirs))?;
    }
    Ok(())
}

/// Puts the backup's bytes back, after backing up what is there now.
pub fn restore(dirs: &Dirs, backup: &Backup) -> Result<()> {
    let bytes = backup.bytes(dirs)?;
    if let Some(reason) = file::obstacle(&backup.path) {
        let hint = format!("copy {} to where that file is managed", backup.file(dirs).display());
        return Err(crate::error::hinted(format!("could not restore {}: {reason}", backup.path.display()), hint));
    }
    let _locks = (super::SetupLock::take(dirs)?, file::HostLock::take(&backup.path)?);
    file::retry_while_changing(&backup.path, || {
        let current = file::read_bytes(&backup.path)?;
        if let Some(current) = &current {
            take(dirs, &backup.path, current, "restore")?;
        }
        match &backup.receipt {
            Some(receipt) => receipt.save(dirs)?,
            None => Receipt::discard(dirs, &backup.path)?,
        }
        file::swap(&backup.path, current.as_deref(), Some(&bytes))
    })
}
