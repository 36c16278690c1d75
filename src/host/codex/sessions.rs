//! Finds the rollouts of an account.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::fs::{has_extension, list};
use crate::host::transcript::Transcript;

#[derive(Deserialize)]
struct FirstLine {
    payload: Header,
}

#[derive(Deserialize)]
pub struct Header {
    pub cwd: PathBuf,
    /// What started the conversation: a word, or an object that describes a subagent.
    #[serde(default)]
    source: Value,
}

pub fn header(rollout: &Path) -> Option<Header> {
    let mut first = None;
    let keep = |line: &[u8], _| {
        first = serde_json::from_slice::<FirstLine>(line).ok();
        false
    };
    Transcript::open(rollout).ok()?.read_lines(0, keep).ok()?;
    Some(first?.payload)
}

/// They are filed by year, month and day.
pub fn of_main_agents(home: &Path) -> Vec<PathBuf> {
    let below = |folder: PathBuf| list(&folder);
    let files = list(&home.join("sessions")).flat_map(below).flat_map(below).flat_map(below);
    let is_main = |file: &PathBuf| header(file).is_some_and(|header| header.source.get("subagent").is_none());
    files.filter(|file| has_extension(file, "jsonl")).filter(is_main).collect()
}
