//! Puts the binary's folder on PATH, on request, and records how to take it off again.

#[cfg(unix)]
mod profile;
#[cfg(windows)]
mod registry;

use anyhow::Result;

use crate::env::Dirs;

#[cfg(unix)]
pub use profile::PathChange;
#[cfg(windows)]
pub use registry::PathChange;

pub(super) const RECEIPT: &str = "path.json";

impl PathChange {
    pub fn recorded(dirs: &Dirs) -> Option<Self> {
        super::load(&dirs.data.join(RECEIPT)).ok()?
    }

    /// Only one change is on record, so an earlier one is undone first.
    fn record(&self, dirs: &Dirs) -> Result<()> {
        if let Some(earlier) = Self::recorded(dirs) {
            earlier.revert()?;
        }
        super::store(&dirs.data.join(RECEIPT), self)
    }
}
