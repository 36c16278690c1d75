//! The files in which setup keeps its records.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::fs::atomic::{self, Access};
use crate::platform;

/// The format of everything that setup stores. A fixture of each lies in `tests/formats`.
const VERSION: u64 = 1;

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let read = || {
        // A receipt holds a whole settings file, escaped.
        let Some(bytes) = platform::read_bounded(path, 8 * crate::fs::settings::MAX_BYTES)? else { return Ok(None) };
        let stored: serde_json::Value = serde_json::from_slice(&bytes)?;
        if stored["version"] != VERSION {
            bail!("it was written by a later release of ctx");
        }
        Ok(Some(serde_json::from_value(stored)?))
    };
    read().with_context(|| format!("could not read {}", path.display()))
}

pub fn store<T: Serialize>(path: &Path, content: &T) -> Result<()> {
    #[derive(Serialize)]
    struct Stored<'a, T> {
        version: u64,
        #[serde(flatten)]
        content: &'a T,
    }
    let text = serde_json::to_string_pretty(&Stored { version: VERSION, content })? + "\n";
    atomic::write(path, text.as_bytes(), Access::Keep)
}
