//! Windows keeps the user's PATH in the registry.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::env::Env;
use crate::platform;

/// One entry at the front of the user's PATH.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PathChange {
    folder: String,
}

fn read() -> Result<String> {
    platform::user_path().context("could not read your PATH from the registry")
}

fn write(path: &str) -> Result<()> {
    platform::set_user_path(path).context("could not write your PATH to the registry")
}

impl PathChange {
    pub fn new(folder: &Path, _env: &Env) -> Self {
        Self { folder: folder.to_string_lossy().into_owned() }
    }

    /// What to do, in words that also serve someone who does it by hand.
    pub fn describe(&self, env: &Env) -> String {
        format!("add {} to {}", crate::text::printable(&self.folder), self.place(env))
    }

    pub fn place(&self, _env: &Env) -> String {
        "your account's Path variable".to_owned()
    }

    fn is_entry(&self, entry: &str) -> bool {
        entry.trim_end_matches('\\').to_lowercase() == self.folder.to_lowercase()
    }

    /// `None` if the variable cannot be read.
    fn is_there(&self) -> Option<bool> {
        Some(read().ok()?.split(';').any(|entry| self.is_entry(entry)))
    }

    pub fn is_made(&self) -> bool {
        self.is_there() == Some(true)
    }

    /// Whether it is missing, and ctx can make it.
    pub fn is_needed(&self) -> bool {
        self.is_there() == Some(false)
    }

    pub fn apply(&self, env: &Env) -> Result<()> {
        if !self.is_needed() {
            return Ok(());
        }
        self.record(env)?;
        let path = read()?;
        write(&format!("{}{}{path}", self.folder, if path.is_empty() { "" } else { ";" }))
    }

    pub fn revert(&self) -> Result<()> {
        let path = read()?;
        let mut entries: Vec<_> = path.split(';').collect();
        let Some(index) = entries.iter().position(|entry| self.is_entry(entry)) else { return Ok(()) };
        entries.remove(index);
        write(&entries.join(";"))
    }
}
