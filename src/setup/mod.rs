//! Installing and reverting. A host says what it wants, the planner compares that with the receipts and the disk,
//! and the difference is a plan: a value that is shown, and then applied action by action.
//!
//! Every action can be repeated, and its receipt is saved before it, so a run that is killed anywhere is finished by
//! running it again.

pub mod accounts;
pub mod backup;
pub mod binary;
pub mod choices;
pub mod first_run;
pub mod limit;
pub mod owned_files;
pub mod package;
pub mod patch;
pub mod plan;
pub mod planner;
pub mod purge;
pub mod receipt;
pub mod remembered;
mod search_path;
pub mod self_test;
pub mod stored;
mod trim;
pub mod uninstall;

use std::fs::File;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::env::Env;
use crate::platform;

/// Keeps other runs of ctx from changing anything until it is dropped.
pub struct SetupLock(#[expect(dead_code, reason = "held for its lock")] File);

impl SetupLock {
    const FILE: &str = "setup.lock";
    const TIMEOUT: Duration = Duration::from_secs(20);

    pub fn take(env: &Env) -> Result<Self> {
        Self::take_within(env, Self::TIMEOUT)
    }

    pub fn take_within(env: &Env, timeout: Duration) -> Result<Self> {
        let path = env.data.join(Self::FILE);
        let lock = || {
            platform::create_private_folder(&env.data)?;
            let file = platform::private_file().write(true).create(true).truncate(false).open(&path)?;
            platform::lock_within(&file, timeout).map(|()| Self(file))
        };
        lock().with_context(|| format!("could not lock {}", path.display()))
    }
}
