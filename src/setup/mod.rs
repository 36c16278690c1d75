//! Installing and reverting: a plan is built as a value, shown, and then applied step by step.
//!
//! Every step can be repeated, and a receipt is saved before each change to a settings file,
//! so a run that is killed anywhere is finished by running it again.

pub mod auto;
pub mod backup;
pub mod binary;
pub mod edit;
pub mod entries;
pub mod folder;
pub mod install;
pub mod peers;
pub mod plan;
pub mod receipt;
pub mod search_path;
pub mod self_test;
pub mod uninstall;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::env::Dirs;
use crate::host::{self, Host, Scope};
use crate::platform;
use crate::settings::atomic::{self, Access};

/// One settings file of one host.
#[derive(Clone)]
pub struct Target {
    pub host: &'static dyn Host,
    pub scope: Scope,
    pub path: PathBuf,
}

impl Target {
    pub fn new(host: &'static dyn Host, scope: Scope, dirs: &Dirs, project: &Path) -> Option<Self> {
        host.settings_file(scope, dirs, project).map(|path| Self { host, scope, path })
    }

    /// Every file that applies in `project`. In the home folder two scopes name one file, which is listed once.
    pub fn all(dirs: &Dirs, project: &Path) -> Vec<Self> {
        let mut targets: Vec<Self> = Vec::new();
        for target in host::ALL
            .into_iter()
            .flat_map(|host| Scope::ALL.map(|scope| Self::new(host, scope, dirs, project)))
            .flatten()
        {
            if !targets.iter().any(|known| is_same_file(&known.path, &target.path)) {
                targets.push(target);
            }
        }
        targets
    }
}

/// Also for files that do not exist yet.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let resolve = |path: &Path| {
        path.ancestors().find_map(|known| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?)))
    };
    a == b || resolve(a).is_some_and(|a| Some(a) == resolve(b))
}

/// Keeps other runs of ctx from changing anything until it is dropped.
pub struct SetupLock(#[expect(dead_code, reason = "held for its lock")] File);

impl SetupLock {
    const FILE: &str = "setup.lock";
    const PATIENCE: Duration = Duration::from_secs(20);

    pub fn take(dirs: &Dirs) -> Result<Self> {
        Self::take_within(dirs, Self::PATIENCE)
    }

    pub fn take_within(dirs: &Dirs, patience: Duration) -> Result<Self> {
        let path = dirs.data.join(Self::FILE);
        let lock = || {
            platform::create_private_folder(&dirs.data)?;
            let file = platform::private_file().write(true).create(true).truncate(false).open(&path)?;
            platform::lock_within(&file, patience).map(|()| Self(file))
        };
        lock().with_context(|| format!("could not lock {}", path.display()))
    }
}

fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// A file name that stands for `path`.
fn key_of(path: &Path) -> String {
    digest(path.as_os_str().as_encoded_bytes())[..16].to_owned()
}

/// The format of everything that setup stores. A fixture of each lies in `tests/formats`.
const VERSION: u64 = 1;

fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let read = || {
        // A receipt holds a whole settings file, escaped.
        let Some(bytes) = platform::read_bounded(path, 8 * crate::settings::file::MAX_BYTES)? else { return Ok(None) };
        let stored: serde_json::Value = serde_json::from_slice(&bytes)?;
        if stored["version"] != VERSION {
            bail!("it was written by a later release of ctx");
        }
        Ok(Some(serde_json::from_value(stored)?))
    };
    read().with_context(|| format!("could not read {}", path.display()))
}

fn store<T: Serialize>(path: &Path, content: &T) -> Result<()> {
    #[derive(Serialize)]
    struct Stored<'a, T> {
        version: u64,
        #[serde(flatten)]
        content: &'a T,
    }
    let text = serde_json::to_string_pretty(&Stored { version: VERSION, content })? + "\n";
    atomic::write(path, text.as_bytes(), Access::Keep)
}
