//! What ctx did to one settings file, saved before it does it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Target;
use crate::env::Dirs;
use crate::host::{self, Scope};
use crate::settings::atomic;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub host: String,
    pub scope: Scope,
    pub path: PathBuf,
    /// The file without ctx, with the user's edits up to the last install. `None` if ctx created it.
    pub original: Option<String>,
    /// Digests of the texts that differ from `original` by ctx's changes alone.
    pub written: Vec<String>,
    pub has_line: bool,
    /// The command that ctx's status line was given to keep.
    pub chained: Option<String>,
    pub claims: BTreeSet<Claim>,
    pub created_folder: bool,
}

/// A setting of the host's own that ctx has changed, and will put back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Claim {
    TokenReminder,
    OutputStyle,
    NotesPermission,
}

pub(super) fn folder(dirs: &Dirs) -> PathBuf {
    dirs.data.join("receipts")
}

fn file(dirs: &Dirs, settings: &Path) -> PathBuf {
    folder(dirs).join(format!("{}.json", super::key_of(settings)))
}

impl Receipt {
    /// A receipt that cannot be read counts as none: the entries say enough to be removed without one.
    pub fn find(dirs: &Dirs, settings: &Path) -> Option<Self> {
        super::load(&file(dirs, settings)).ok()?
    }

    pub fn all(dirs: &Dirs) -> Vec<Self> {
        let files = fs::read_dir(folder(dirs)).into_iter().flatten().flatten().map(|entry| entry.path());
        let files = files.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
        let mut receipts: Vec<Self> = files.filter_map(|path| super::load(&path).ok()?).collect();
        receipts.sort_by(|a, b| a.path.cmp(&b.path));
        receipts
    }

    pub fn target(&self) -> Option<Target> {
        Some(Target { host: host::named(&self.host)?, scope: self.scope, path: self.path.clone() })
    }

    pub fn save(&self, dirs: &Dirs) -> Result<()> {
        super::store(&file(dirs, &self.path), self)
    }

    pub fn discard(dirs: &Dirs, settings: &Path) -> Result<()> {
        atomic::remove(&file(dirs, settings))
    }
}
