//! Private copies of settings files, taken before every change.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::receipt::{Receipt, Receipts, left_to_a_later_ctx};
use super::stored;
use crate::env::{self, Env};
use crate::error::hinted;
use crate::fs::atomic::{self, Access};
use crate::fs::{has_extension, is_same_file, settings};

/// Per settings file, besides its first.
const KEEP: usize = 20;
pub const BEFORE_A_RESTORE: &str = "restore";
pub const ON_REQUEST: &str = "request";
const ABOUT: &str = "about";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Backup {
    pub id: u64,
    /// The settings file that it is a copy of.
    pub path: PathBuf,
    /// Unix seconds.
    pub taken_at: u64,
    /// The command that was about to change the file, or [`ON_REQUEST`].
    pub before: String,
    /// What ctx had done to those bytes, so that it can still be undone after a restore.
    pub receipt: Option<Receipt>,
}

pub(super) fn folder(env: &Env) -> PathBuf {
    env.data.join("backups")
}

impl Backup {
    /// The copy itself: the same bytes, so any tool can read it.
    pub fn file(&self, env: &Env) -> PathBuf {
        folder(env).join(format!("{:06}.json", self.id))
    }

    pub fn is_of(&self, settings: &Path) -> bool {
        is_same_file(&self.path, settings)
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

/// The descriptions of all backups, read once however many files a command changes.
pub struct Backups<'e> {
    env: &'e Env,
    /// Oldest first.
    pub all: Vec<Backup>,
}

impl<'e> Backups<'e> {
    pub fn load(env: &'e Env) -> Self {
        let abouts = crate::fs::list(&folder(env)).filter(|path| has_extension(path, ABOUT));
        let backups = abouts.filter_map(|path| stored::load::<Backup>(&path).ok()?);
        let mut all: Vec<_> = backups.filter(|backup| backup.file(env).exists()).collect();
        all.sort_by_key(|backup| backup.id);
        Self { env, all }
    }

    pub fn latest(&self, path: &Path) -> Option<&Backup> {
        self.all.iter().rfind(|backup| backup.is_of(path))
    }

    /// The caller holds the setup lock. Returns the number of the backup, which is an earlier one if it has these bytes.
    pub fn take(&mut self, path: &Path, bytes: &[u8], before: &str, receipt: Option<&Receipt>) -> Result<u64> {
        let env = self.env;
        if let Some(same) = self.latest(path).filter(|latest| latest.bytes(env).is_ok_and(|saved| saved == bytes)) {
            return Ok(same.id);
        }
        let mut backup = Backup {
            id: self.all.last().map_or(1, |latest| latest.id + 1),
            path: path.to_owned(),
            taken_at: env::clock_ms() / 1000,
            before: before.to_owned(),
            receipt: receipt.cloned(),
        };
        // A file with no description that ctx can read is still somebody's.
        let is_foreign = |about: &Path| stored::load::<Backup>(about).is_err();
        while backup.file(env).exists() || is_foreign(&backup.file(env).with_extension(ABOUT)) {
            backup.id += 1;
        }
        stored::store(&backup.file(env).with_extension(ABOUT), &backup)?;
        atomic::write(&backup.file(env), bytes, Access::Keep)?;
        let own: Vec<_> = self.all.iter().filter(|backup| backup.is_of(path)).collect();
        // Two files that have since been linked into one each keep their first.
        let is_a_first = |old: &Backup| own.iter().find(|it| it.path == old.path).is_some_and(|it| it.id == old.id);
        for old in own.iter().rev().filter(|old| !is_a_first(old)).skip(KEEP - 1) {
            atomic::remove(&old.file(env))?;
            atomic::remove(&old.file(env).with_extension(ABOUT))?;
        }
        let id = backup.id;
        self.all.push(backup);
        Ok(id)
    }
}

/// Puts the backup's bytes back, after backing up what is there now.
pub fn restore(env: &Env, backup: &Backup) -> Result<()> {
    let bytes = backup.bytes(env)?;
    if let Some(reason) = settings::obstacle(&backup.path) {
        let hint = format!("copy {} to where that file is managed", backup.file(env).display());
        return Err(hinted(format!("could not restore {}: {reason}", backup.path.display()), hint));
    }
    // Writing there would make a new project under the old name.
    if let Some(folder) = backup.path.ancestors().nth(2).filter(|folder| !folder.exists()) {
        let hint = format!("if you moved that folder, copy {} to the file's new place", backup.file(env).display());
        return Err(hinted(format!("could not restore {}: {} is gone", backup.path.display(), folder.display()), hint));
    }
    let _locks = (super::SetupLock::take(env)?, settings::HostLock::take(&backup.path)?);
    let mut receipts = Receipts::load(env, &[]);
    if receipts.is_for_a_later_ctx(&backup.path) {
        return Err(left_to_a_later_ctx(&backup.path));
    }
    receipts.record_moves(env)?;
    let receipt = receipts.of(&backup.path);
    settings::retry_while_changing(&backup.path, || {
        let current = settings::read_bytes(&backup.path)?;
        if let Some(current) = &current {
            Backups::load(env).take(&backup.path, current, BEFORE_A_RESTORE, receipt)?;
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
