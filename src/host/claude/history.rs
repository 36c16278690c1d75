//! Where Claude Code keeps its conversations.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::fs::{has_extension, list};
use crate::host::transcript::Transcript;

/// Subagents' transcripts lie deeper, except in old versions, which name them `agent-`.
pub fn transcripts(folder: &Path) -> impl Iterator<Item = PathBuf> {
    list(&folder.join("projects")).flat_map(|project| list(&project)).filter(|path| has_extension(path, "jsonl"))
}

pub fn project_of(transcript: &Path) -> Option<PathBuf> {
    #[derive(Deserialize)]
    struct Line {
        cwd: PathBuf,
    }
    let mut project = None;
    let first = |line: &[u8], _| {
        project = serde_json::from_slice::<Line>(line).ok().map(|line| line.cwd);
        project.is_none()
    };
    Transcript::open(transcript).ok()?.read_lines(0, first).ok()?;
    project
}
