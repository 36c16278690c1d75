//! Puts the binary's folder on PATH, on request, and records how to take it off again.

#[cfg(unix)]
mod profile;
#[cfg(windows)]
mod registry;

use std::path::PathBuf;

use anyhow::Result;

use super::stored;
use crate::env::Env;

#[cfg(unix)]
pub use profile::PathChange;
#[cfg(windows)]
pub use registry::PathChange;

pub(super) fn receipt(env: &Env) -> PathBuf {
    env.data.join("path.json")
}

impl PathChange {
    pub fn recorded(env: &Env) -> Option<Self> {
        stored::load(&receipt(env)).ok()?
    }

    /// Only one change is on record, so an earlier one is undone first.
    fn record(&self, env: &Env) -> Result<()> {
        // A file of that name that is no such record is not ctx's to overwrite.
        if let Some(earlier) = stored::load::<Self>(&receipt(env))? {
            earlier.revert()?;
        }
        stored::store(&receipt(env), self)
    }
}
